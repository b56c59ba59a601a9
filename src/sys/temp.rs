//! Private files and directories, and replacing a file in one step.

use super::dirs;
use super::fs::{Follow, Place, Umask, create_new, status};
use crate::hex::hex;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// `2 * BYTES` hexadecimal digits that nobody can guess.
pub fn random_hex<const BYTES: usize>() -> io::Result<String> {
    let mut bytes = [0; BYTES];
    fill_random(&mut bytes)?;
    Ok(hex(&bytes))
}

/// Fills a buffer from the system's source of randomness.
pub fn fill_random(bytes: &mut [u8]) -> io::Result<()> {
    let source = ring::rand::SystemRandom::new();
    ring::rand::SecureRandom::fill(&source, bytes)
        .map_err(|_| io::Error::other("the system gives no random numbers"))
}

/// Tries each place where temporary files may go, and fails as the first one did.
fn in_temp<T>(make: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    make(&dirs::temp()).or_else(|error| {
        let others = [Some("/tmp".into()), dirs::runtime(), Some("/dev/shm".into()), dirs::home()];
        others.into_iter().flatten().find_map(|place| make(&place).ok()).ok_or(error)
    })
}

/// A file or directory that only the user can open, removed when this is dropped.
#[derive(Debug)]
pub struct Temporary(PathBuf);

impl Temporary {
    /// A file named `PREFIX<random>SUFFIX`, with mode 0700.
    pub fn file(prefix: &str, suffix: &str, content: &[u8]) -> io::Result<Self> {
        let name = format!("{prefix}{}{suffix}", random_hex::<6>()?);
        in_temp(|place| Ok(Self::write(place.join(&name), 0o700, content)?.0))
    }

    pub fn directory(prefix: &str) -> io::Result<Self> {
        in_temp(|place| Self::directory_in(place, prefix))
    }

    pub fn directory_in(parent: &Path, prefix: &str) -> io::Result<Self> {
        let path = parent.join(format!("{prefix}{}", random_hex::<6>()?));
        Place::of(&path).make_directory(0o700, &Umask::default())?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Renames it, after which it is no longer removed.
    pub fn keep_as(mut self, path: &Path) -> io::Result<()> {
        fs::rename(&self.0, path)?;
        self.0.clear();
        Ok(())
    }

    fn write(path: PathBuf, mode: u32, content: &[u8]) -> io::Result<(Self, File)> {
        let mut file = create_new(&path, mode)?;
        let made = Self(path);
        file.write_all(content)?;
        Ok((made, file))
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if !self.0.as_os_str().is_empty() {
            let _ = fs::remove_file(&self.0).or_else(|_| fs::remove_dir_all(&self.0));
        }
    }
}

/// A file for reading and writing, which is gone once it is closed.
pub fn nameless_file() -> io::Result<File> {
    let named = Temporary::file("ivk-", "", b"")?;
    File::options().read(true).write(true).open(named.path())
}

/// Whether a crash just after [`replace_file`] may leave the file damaged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    Synced,
    Cache,
}

/// Writes a file so that a reader sees all of the old content or all of the new. A link stays a
/// link, and the mode stays as it was.
pub fn replace_file(path: &Path, content: &[u8], durability: Durability) -> io::Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let aside = path.with_file_name(format!(".ivk-{}", random_hex::<6>()?));
    let old = status(&path, Follow::Yes).ok();
    let (made, file) =
        Temporary::write(aside, old.as_ref().map_or(0o666, |old| old.mode), content)?;
    if let Some(old) = old {
        super::fs::set_mode(&file, old.mode)?;
    }
    if durability == Durability::Synced {
        file.sync_all()?;
    }
    made.keep_as(&path)
}

/// A lasting directory that only the user can enter, for links and sockets. Its path is short.
pub fn private_directory() -> io::Result<PathBuf> {
    let user = super::resources::effective_user();
    let claim = |place: &Path| {
        let path = place.join(format!("ivk-{user}"));
        let is_ours = is_private_directory(&path).or_else(|_| {
            // Another ivk may make it first.
            let made = Place::of(&path).make_directory(0o700, &Umask::default());
            is_private_directory(&path).map_err(|error| made.err().unwrap_or(error))
        })?;
        if is_ours { Ok(path) } else { Err(io::ErrorKind::PermissionDenied.into()) }
    };
    dirs::runtime()
        .map_or_else(|| in_temp(claim), |place| claim(&place).or_else(|_| in_temp(claim)))
}

/// Whether it is the user's, and nobody else can enter it.
pub fn is_private_directory(path: &Path) -> io::Result<bool> {
    let found = status(path, Follow::No)?;
    // Windows has no modes, and a temporary directory for each user.
    Ok(found.is_directory()
        && found.owner == super::resources::effective_user()
        && (cfg!(windows) || found.mode & 0o077 == 0))
}

/// Makes `/tmp` on a machine that lacks it, once. Failing that, its use will fail.
pub fn provide_shared_directory() {
    static TRIED: std::sync::Once = std::sync::Once::new();
    TRIED.call_once(|| {
        if cfg!(unix) && fs::create_dir("/tmp").is_ok() {
            let _ = Place::absolute(b"/tmp").set_mode(0o1777);
        }
    });
}
