//! `wget`, without recursion. It logs one line for each file, as with `-nv`.

use super::destination::{self, Destination};
use super::progress::Progress;
use super::settings::{self, Inputs, header_text, numeric, with_status};
use super::transfer::{Cause, Failure, Outcome, Session, Transfer, Wishes};
use super::wgetrc::Commands;
use crate::sys::fs::{self, Follow};
use crate::utilities::options::{Arguments, show, usage};
use crate::utilities::{Job, Result};
use crate::web::{self, Authentication, Client, Head, Login, Netrc, Payload, Request, url};
use std::time::Duration;

const SYNTAX: &str = "q|quiet no-verbose O|output-document= P|directory-prefix= no-clobber c|continue \
    S|server-response spider t|tries= T|timeout= connect-timeout= read-timeout= waitretry= \
    retry-connrefused max-redirect= header= U|user-agent= referer= user|http-user= \
    password|http-password= auth-no-challenge post-data= post-file= no-check-certificate \
    ca-certificate= ca-directory= certificate= private-key= no-proxy https-only secure-protocol= \
    progress= show-progress no-hsts no-config no-cookies no-netrc no-use-server-timestamps \
    content-disposition e|execute= 4|inet4-only 6|inet6-only V|version";

struct Wget<'w> {
    args: &'w Arguments<'w>,
    session: Session,
    request: Request,
    tries: u64,
    longest_wait: Duration,
    /// Nothing has been read or done that the host's program could not do again.
    can_defer: bool,
}

/// One URL on its way into a destination, which under `-O` may hold others before it.
struct Document<'d, 'a> {
    url: &'d str,
    to: &'d mut Destination<'a>,
    /// How much of it is there.
    length: u64,
    is_alone: bool,
}

pub fn run(job: &mut Job<'_>) -> Result {
    job.syntax.set(SYNTAX);
    let spelled_out = |word: &&'_ [u8]| match *word {
        b"-nv" => Some(&b"--no-verbose"[..]),
        b"-nc" => Some(&b"--no-clobber"[..]),
        _ => None,
    };
    let words: Vec<_> = job.args.iter().map(|word| spelled_out(word).unwrap_or(word)).collect();
    let mut commands = Commands::default();
    let mut args = Arguments::parse(&words, SYNTAX)?;
    if args.has("V") {
        return settings::print_version(job);
    }
    args.expect_operands(1, usize::MAX)?;
    let urls =
        args.operands.iter().map(|typed| settings::address(typed)).collect::<Result<Vec<_>>>()?;
    let inputs = Inputs::new(job);
    if !args.has("no-config") {
        commands.read_files(&inputs)?;
    }
    args.values("e").try_for_each(|line| commands.add(&inputs, line))?;
    args.options.splice(..0, commands.0.iter().map(|(name, value)| (*name, &value[..])));
    if args.has("content-disposition")
        && !args.has("O")
        && (args.has("c") || args.has("no-clobber"))
    {
        return Err(inputs.unsupported("option --content-disposition with -c or -nc"));
    }
    let tries = args.value("t").map(|count| if count == b"inf" { b"0" } else { count });
    let mut wget = Wget {
        args: &args,
        session: Session::new(client(&inputs, &args)?),
        request: request(&inputs, &args)?,
        tries: numeric(tries)?.unwrap_or(20),
        longest_wait: period(args.value("waitretry").or(Some(b"10")))?.unwrap_or_default(),
        can_defer: inputs.can_reread.get(),
    };
    wget.download_all(job, &urls)
}

fn client(inputs: &Inputs<'_, '_>, args: &Arguments<'_>) -> Result<Client> {
    let mut client = settings::client(inputs.job, args);
    let floor = args.value("secure-protocol").unwrap_or(b"auto").to_ascii_lowercase();
    client.tls.needs_version_1_3 = match &floor[..] {
        b"tlsv1_3" => true,
        // We speak only TLS 1.2 and 1.3, with forward secrecy, so these are met.
        b"auto" | b"tlsv1" | b"tlsv1_1" | b"tlsv1_2" | b"pfs" => false,
        _ => return Err(inputs.unsupported("value of --secure-protocol")),
    };
    client.redirects = numeric(args.value("max-redirect"))?.or(client.redirects);
    client.https_only = args.has("https-only");
    let timeout = |name| args.last_of(&[name, "T"]).and_then(|last| args.value(last));
    client.connect_timeout = period(timeout("connect-timeout"))?;
    client.idle_timeout = period(timeout("read-timeout").or(Some(b"900")))?;
    for &(name, value) in &args.options {
        match name {
            "http_proxy" => client.proxies.http = Some(show(value).into()),
            "https_proxy" => client.proxies.https = Some(show(value).into()),
            "no_proxy" => client.proxies.exceptions = show(value).into(),
            "ca-directory" => client.tls.directories.push(settings::absolute(inputs.job, value)?),
            _ => {}
        }
    }
    if args.has("no-proxy") {
        client.proxies.exceptions = "*".into();
    }
    client.tls.trusts_anyone = args.has("no-check-certificate");
    if let Some(path) = args.value("ca-certificate") {
        client.tls.added = inputs.read(path)?;
    }
    if let Some(path) = args.value("certificate") {
        client.tls.identity = Some(inputs.identity(path, args.value("private-key"))?);
    }
    client.cookies = (!args.has("no-cookies")).then(Default::default);
    if !args.has("auth-no-challenge") {
        client.authentication = Authentication::Any;
    }
    if let Some(path) = inputs.beneath("HOME", ".netrc").filter(|_| !args.has("no-netrc")) {
        client.netrc = Netrc::parse(&inputs.configuration(&path)?.unwrap_or_default());
    }
    Ok(client)
}

fn request(inputs: &Inputs<'_, '_>, args: &Arguments<'_>) -> Result<Request> {
    let mut request = Request::get("");
    let given = [("U", "User-Agent"), ("referer", "Referer")];
    for (name, value) in given.iter().filter_map(|(option, name)| Some((name, args.value(option)?)))
    {
        request
            .headers
            .push((name.to_string(), Some(header_text(value)?).filter(|value| !value.is_empty())));
    }
    // An empty one takes back those before it.
    let lines: Vec<_> = args.values("header").collect();
    for line in lines.rsplit(|line| line.is_empty()).next().unwrap_or_default() {
        let line = header_text(line)?;
        let (name, value) = line
            .split_once(':')
            .ok_or_else(|| usage("a header must have the form 'Name: value'"))?;
        request.headers.retain(|field| !field.0.eq_ignore_ascii_case(name));
        request.add_header(name, value.trim());
    }
    request.login = args.value("user").map(|user| Login {
        user: user.into(),
        password: args.value("password").unwrap_or_default().into(),
    });
    let body = match (args.value("post-data"), args.value("post-file")) {
        (Some(_), Some(_)) => return Err(usage("cannot combine --post-data and --post-file")),
        (None, Some(path)) => Some(with_status(3, inputs.piece(path))?),
        (data, None) => data.map(Into::into),
    };
    if let Some(body) = body {
        request.method = "POST";
        request.body = Some(Payload::new("application/x-www-form-urlencoded", body));
    } else if args.has("spider") {
        request.method = "HEAD";
    }
    Ok(request)
}

impl Wget<'_> {
    fn log(&self, job: &mut Job<'_>, message: &str) -> Result {
        if self.args.has("q") { Ok(()) } else { job.note(message) }
    }

    fn download_all(&mut self, job: &mut Job<'_>, urls: &[String]) -> Result {
        let mut named = self.args.value("O").map(|path| Destination::new(path.into()));
        for (index, url) in urls.iter().enumerate() {
            let mut own = Destination::new(self.local_path(job, &local_name(url)));
            own.directory_mode = Some(0o777);
            let is_alone = named.is_none() || urls.len() == 1;
            let is_first = named.is_none() || index == 0;
            let to = named.as_mut().unwrap_or(&mut own);
            if self.args.has("no-clobber")
                && is_first
                && !to.is_stdout()
                && job.files.status(&to.path, Follow::No).is_ok()
            {
                self.log(job, &format!("'{}' is already there; not retrieving", show(&to.path)))?;
                if self.args.has("O") {
                    job.status = 1;
                    break;
                }
                continue;
            }
            let length =
                to.file_length(job).filter(|_| self.args.has("c") && is_first).unwrap_or(0);
            to.appends |= length > 0;
            if let Err(failure) = self.download(job, &mut Document { url, to, length, is_alone })? {
                // The lowest status counts, but 1 only if there is no other.
                let status = status(failure.cause);
                job.status = if job.status <= 1 || (status > 1 && status < job.status) {
                    status
                } else {
                    job.status
                };
                self.log(job, &failure.message)?;
            }
            self.can_defer = false;
        }
        Ok(())
    }

    /// A name that is taken gets a number, unless an option is about the old file.
    fn local_path(&self, job: &Job<'_>, name: &[u8]) -> Vec<u8> {
        let path =
            fs::join(self.args.value("P").filter(|path| !path.is_empty()).unwrap_or(b"."), name);
        let is_free = |path: &Vec<u8>| job.files.status(path, Follow::No).is_err();
        if ["c", "no-clobber", "O"].iter().any(|name| self.args.has(name)) || is_free(&path) {
            return path;
        }
        (1..)
            .map(|count| [&path, format!(".{count}").as_bytes()].concat())
            .find(is_free)
            .unwrap_or(path)
    }

    fn download<'a>(&mut self, job: &mut Job<'a>, document: &mut Document<'_, 'a>) -> Outcome<()> {
        let mut request = Request { url: document.url.into(), ..self.request.clone() };
        let mut tried = 0;
        loop {
            let mut ranged = request.clone();
            if document.length > 0 {
                ranged.add_header("Range", format!("bytes={}-", document.length));
            }
            let mut transfer = Transfer::start(job, &mut self.session, ranged, Wishes::default())?;
            let outcome = self.attempt(job, &mut transfer, document);
            transfer.end(&mut self.session);
            self.can_defer = false;
            tried += 1;
            match outcome? {
                // Some servers know no HEAD.
                Err(Failure { cause: Cause::Status(500 | 501), .. })
                    if request.method == "HEAD" =>
                {
                    request.method = "GET";
                    tried -= 1;
                    continue;
                }
                Err(failure) if tried != self.tries && self.is_transient(failure.cause) => {
                    self.log(job, &format!("{}; retrying", failure.message))?
                }
                outcome => return Ok(outcome),
            }
            job.shell.sleep(Duration::from_secs(tried).min(self.longest_wait))?;
        }
    }

    fn is_transient(&self, cause: Cause) -> bool {
        use web::Cause::{Connect, NoReply, Receive, Timeout, Truncated};
        match cause {
            Cause::Web(Connect) => self.args.has("retry-connrefused"),
            cause => matches!(
                cause,
                Cause::Web(Timeout | NoReply | Truncated | Receive) | Cause::Status(504)
            ),
        }
    }

    fn attempt<'a>(
        &self,
        job: &mut Job<'a>,
        transfer: &mut Transfer<'a>,
        document: &mut Document<'_, 'a>,
    ) -> Outcome<()> {
        let head = transfer.head(job)?;
        if let (Err(failure), true) = (&head, self.can_defer) {
            transfer.defer_on(job, failure, &self.request)?;
        }
        for line in
            show(&transfer.heads).lines().filter(|line| self.args.has("S") && !line.is_empty())
        {
            job.stderr.write_all(format!("  {line}\n").as_bytes())?;
        }
        match head {
            Ok(head) if head.status == 416 && document.length > 0 => Ok(Ok(())),
            Ok(head) if head.status >= 300 => Ok(Err(Failure::new(
                Cause::Status(head.status),
                format!("ERROR {}: {}", head.status, head.reason),
            ))),
            Ok(_) if self.args.has("spider") => Ok(Ok(())),
            Ok(head) if head.status == 204 && !self.args.has("O") => Ok(Ok(())),
            Ok(head) => self.save(job, transfer, &head, document),
            Err(failure) => Ok(Err(failure)),
        }
    }

    fn save<'a>(
        &self,
        job: &mut Job<'a>,
        transfer: &mut Transfer<'a>,
        head: &Head,
        document: &mut Document<'_, 'a>,
    ) -> Outcome<()> {
        let args = self.args;
        let to = &mut *document.to;
        let mut skip = 0;
        if document.length > 0 && !destination::continues_at(head, document.length) {
            if head.status == 206 {
                return Ok(Err(Failure::new(
                    Cause::Resume,
                    "the server sent another part than was asked for",
                )));
            } else if document.is_alone && to.file_length(job).is_some() {
                to.appends = false;
                document.length = 0;
            } else {
                skip = document.length;
            }
        }
        if args.has("content-disposition") && !args.has("O") && to.written == 0 {
            let name =
                destination::suggested_name(head, true).unwrap_or_else(|| local_name(&head.url));
            to.path = self.local_path(job, &name);
        }
        let is_shown = args.has("show-progress") || !(args.has("q") || args.has("no-verbose"));
        let progress =
            Progress::new(job, is_shown, to.is_stdout(), destination::announced_length(head));
        let before = to.written;
        let saved = match to.write(job, b"")? {
            Ok(()) => transfer.save(job, to, skip, progress)?,
            failed => failed,
        };
        document.length += to.written - before;
        let is_dated = saved.is_ok() && !args.has("no-use-server-timestamps");
        let closed = to.close(job, destination::modified(head).filter(|_| is_dated))?;
        to.appends = true;
        if saved.is_ok() && closed.is_ok() {
            self.log(job, &format!("'{}' saved [{}]", show(&to.path), document.length))?;
        }
        Ok(saved.and(closed))
    }
}

/// Percent-encoding is undone, except of what would make another path or drive a terminal.
fn local_name(address: &str) -> Vec<u8> {
    let name = Some(destination::remote_name(address))
        .filter(|name| !name.is_empty())
        .unwrap_or("index.html");
    let query = address.find('?').map_or("", |start| &address[start..]).replace('/', "%2F");
    match url::decode(&format!("{name}{query}"), |byte| byte != b'/' && !byte.is_ascii_control()) {
        dots if dots == b"." || dots == b".." => name.into(),
        name => name,
    }
}

/// Seconds, or a number with one of the units `s m h d w`.
fn period(word: Option<&[u8]>) -> Result<Option<Duration>> {
    let units = [(b's', 1), (b'm', 60), (b'h', 3600), (b'd', 86_400), (b'w', 604_800)];
    let in_unit = |&(letter, size): &(u8, u32)| Some((word?.strip_suffix(&[letter])?, size));
    match units.iter().find_map(in_unit) {
        Some((count, size)) => Ok(settings::seconds(Some(count))?.map(|one| one * size)),
        None => settings::seconds(word),
    }
}

fn status(cause: Cause) -> u8 {
    use web::Cause::{Certificate, Forbidden, Redirects, Roots, Unsupported, Url};
    match cause {
        Cause::Web(Url | Forbidden | Unsupported) => 1,
        Cause::Write => 3,
        Cause::Web(Certificate | Roots) => 5,
        Cause::Status(401) => 6,
        Cause::Status(_) | Cause::Resume | Cause::Web(Redirects) => 8,
        _ => 4,
    }
}
