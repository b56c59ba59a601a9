//! What `curl` and `wget` read alike from their options, variables and files.

use crate::shell::files::Open;
use crate::shell::utility::Stop;
use crate::sys::fs::{self, Follow};
use crate::sys::os_str::OsStringExt;
use crate::utilities::options::{Arguments, number, show, usage};
use crate::utilities::{Job, Result};
use crate::web::{Client, Identity, IpFamily, Piece, Roots, url};
use std::cell::Cell;
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

/// Reads the files that options name, and knows whether the host's program could read them again.
pub struct Inputs<'i, 'a> {
    pub job: &'i Job<'a>,
    pub can_reread: Cell<bool>,
}

impl<'i, 'a> Inputs<'i, 'a> {
    pub fn new(job: &'i Job<'a>) -> Self {
        Self { job, can_reread: Cell::new(true) }
    }

    fn length_if_regular(&self, path: &[u8]) -> Option<u64> {
        let is_stream = path == b"-" || crate::shell::files::descriptor_named(path).is_some();
        let status = self.job.files.status(path, Follow::Yes).ok().filter(|_| !is_stream)?;
        status.is_file().then_some(status.size)
    }

    pub fn read(&self, path: &[u8]) -> Result<Vec<u8>> {
        self.can_reread.set(self.can_reread.get() && self.length_if_regular(path).is_some());
        self.job.read_whole(path)
    }

    /// A large regular file is read only as it is sent.
    pub fn piece(&self, path: &[u8]) -> Result<Piece> {
        let job = self.job;
        if self.length_if_regular(path).is_none_or(|length| length < 1 << 20) {
            return self.read(path).map(Piece::from);
        }
        let opened = job.open_file(path, Open::Read);
        job.require(path, opened).map(|opened| Piece::File(opened.file.into(), opened.size))
    }

    /// Hands the call over, unless input has been used up.
    pub fn unsupported(&self, what: &str) -> Stop {
        if self.can_reread.get() {
            Stop::Unsupported(what.into())
        } else {
            usage(format!("unsupported {what}"))
        }
    }

    pub fn identity(&self, certificate: &[u8], key: Option<&[u8]>) -> Result<Identity> {
        let chain = self.read(certificate)?;
        let key = key.map(|path| self.read(path)).transpose()?;
        Identity::from_pem(&chain, key.as_ref().unwrap_or(&chain)).ok_or_else(|| {
            self.unsupported("client certificate (it and its key must be plain PEM)")
        })
    }

    /// A file of the user's settings, if it is there. One that the policy hides is the host
    /// program's to read, where that may run.
    pub fn configuration(&self, path: &[u8]) -> Result<Option<Vec<u8>>> {
        match self.job.files.status(path, Follow::Yes) {
            Ok(status) if status.is_directory() => Ok(None),
            Ok(_) if path == b"/dev/null" => Ok(Some(Vec::new())),
            Ok(_) => self.read(path).map(Some),
            Err(_)
                if self.job.files.policy().is_some()
                    && fs::Place::absolute(path).status(Follow::Yes).is_ok()
                    && !path.starts_with(b"/etc/")
                    && self.job.can_defer_to_host() =>
            {
                Err(self.unsupported(&format!("file {}", show(path))))
            }
            Err(_) => Ok(None),
        }
    }

    /// The file of this name in the directory that a variable names.
    pub fn beneath(&self, variable: &str, name: &str) -> Option<Vec<u8>> {
        let directory = self.job.shell.variable(variable).filter(|path| !path.is_empty())?;
        Some(fs::join(directory, name.as_bytes()))
    }
}

/// A path of the shell's, for a thread that knows only the process's directory.
pub fn absolute(job: &Job<'_>, path: &[u8]) -> Result<PathBuf> {
    let resolved = job.require(path, job.files.resolve(path, Follow::Yes))?;
    Ok(OsString::from_vec(resolved.path).into())
}

/// `-4` and `-6` are read here.
pub fn client(job: &Job<'_>, args: &Arguments<'_>) -> Client {
    let mut client = Client::new(&|name| job.shell.variable(name).map(|value| show(value).into()));
    let bundle = if let Roots::File(path) = &mut client.tls.roots { Some(path) } else { None };
    for path in client.tls.directories.iter_mut().chain(bundle).filter(|path| path.is_relative()) {
        *path = absolute(job, path.as_os_str().as_encoded_bytes()).unwrap_or_default();
    }
    client.addresses = match args.last_of(&["4", "6"]) {
        Some("4") => IpFamily::Ipv4Only,
        Some(_) => IpFamily::Ipv6Only,
        None => IpFamily::Any,
    };
    client
}

/// Scripts ask for the version to learn whether the program is there.
pub fn print_version(job: &mut Job<'_>) -> Result {
    if job.can_defer_to_host() {
        return Err(Stop::Unsupported("option --version".into()));
    }
    let version = env!("CARGO_PKG_VERSION");
    Ok(writeln!(job.out, "{} (ivk {version})\nProtocols: http https", show(job.name))?)
}

/// An HTTP or HTTPS URL. One with no scheme is HTTP.
pub fn address(typed: &[u8]) -> Result<String> {
    let address = url::encode(typed);
    let address = match url::scheme(&address).as_deref() {
        None => format!("http://{address}"),
        Some(scheme @ ("http" | "https")) => format!("{scheme}{}", &address[scheme.len()..]),
        Some(scheme) => return Err(Stop::Unsupported(format!("protocol {scheme}"))),
    };
    if url::Parts::of(&address).is_some_and(|parts| parts.host.contains('%')) {
        return Err(Stop::Unsupported("international or scoped host name".into()));
    }
    Ok(url::without_dot_segments(&address))
}

/// The name or the value of a header. It is not shown, as it may hold a secret.
pub fn header_text(text: &[u8]) -> Result<String> {
    let text = str::from_utf8(text.trim_ascii()).ok();
    let text = text
        .filter(|text| !text.contains(|letter: char| letter.is_ascii_control() && letter != '\t'));
    text.map(String::from).ok_or_else(|| usage("a header must be one line of text"))
}

pub fn numeric<T: std::str::FromStr>(word: Option<&[u8]>) -> Result<Option<T>> {
    word.map(|word| number(word).ok_or_else(|| usage(format!("invalid number '{}'", show(word)))))
        .transpose()
}

/// A time in seconds. Zero is the same as none.
pub fn seconds(word: Option<&[u8]>) -> Result<Option<Duration>> {
    match numeric::<f64>(word)? {
        None | Some(0.0) => Ok(None),
        Some(seconds) if seconds > 0.0 => Ok(Some(Duration::from_secs_f64(seconds.min(1e9)))),
        Some(seconds) => Err(usage(format!("invalid time '{seconds}'"))),
    }
}

/// Gives our namesake's status to a file that cannot be read.
pub fn with_status<T>(status: u8, read: Result<T>) -> Result<T> {
    read.map_err(|stop| match stop {
        Stop::Io(error) if error.kind() == std::io::ErrorKind::Other => {
            Stop::Failed(status, error.to_string())
        }
        stop => stop,
    })
}
