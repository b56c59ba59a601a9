//! A build's context: as a tar archive, and as a digest of the part that the build uses.

use super::ignore::Ignore;
use super::{EngineKind, Recipe};
use crate::compact_sort::CompactSort;
use crate::hex::hex;
use crate::shell::pattern::PathGlob;
use crate::sys;
use crate::sys::fs::{Follow, Status};
use crate::sys::os_str::{OsStrExt, OsStringExt};
use ring::digest::{self, SHA256};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use tar::{Builder, EntryType, Header};

/// The files of a recipe's directory that its ignore file allows.
pub struct BuildContext<'a> {
    recipe: &'a Recipe,
    ignore: Ignore,
    /// The engine's own name for an ignore file.
    ignore_file: &'static str,
}

/// Called with a path from the context's root. Says whether to enter a directory.
type Visit<'a> = dyn FnMut(&Path, &Status) -> io::Result<bool> + 'a;

impl<'a> BuildContext<'a> {
    pub fn open(recipe: &'a Recipe, kind: EngineKind) -> io::Result<Self> {
        let usual = match kind {
            EngineKind::Docker => [".dockerignore", ".containerignore"],
            EngineKind::Podman => [".containerignore", ".dockerignore"],
        };
        Ok(Self { recipe, ignore: read_ignore(recipe, usual)?, ignore_file: usual[0] })
    }

    /// The containerfile goes in any case.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let Recipe { directory, file, text, .. } = self.recipe;
        let mut archive = Builder::new(out);
        self.walk(&mut |path, status| {
            // With the rules, the engine drops a containerfile that they exclude once it has read it.
            if path == file || !self.holds(path) && !self.is_ignore_file(path) {
                return Ok(true);
            }
            if cfg!(windows) && status.is_file() && self.has_rules(path) {
                // The engine applies them again, and reads them as Linux does.
                let rules =
                    String::from_utf8_lossy(&fs::read(directory.join(path))?).replace('\\', "/");
                let mut header = tar_header(EntryType::Regular, 0o644, 0, rules.len() as u64);
                archive.append_data(&mut header, path, rules.as_bytes())?;
            } else {
                append(&mut archive, path, &directory.join(path), status)?;
            }
            Ok(true)
        })?;
        let mut header = tar_header(EntryType::Regular, 0o644, 0, text.len() as u64);
        archive.append_data(&mut header, file, &text[..])?;
        archive.finish()
    }

    /// Covers the names, modes and contents of all that the globs match or hold.
    pub fn digest(&self, globs: &[String], is_stopped: &dyn Fn() -> bool) -> io::Result<String> {
        let globs: Vec<_> =
            globs.iter().map(|glob| PathGlob::without_braces(glob.as_bytes())).collect();
        let matches = |path: &Path| globs.iter().any(|it| it.matches(path.as_os_str().as_bytes()));
        let mut digest = Digest { state: digest::Context::new(&SHA256), is_stopped };
        let mut follows_link = false;
        if !globs.is_empty() {
            self.walk(&mut |path, status| {
                let name = path.as_os_str().as_bytes();
                let is_used = path.ancestors().any(matches);
                let leads_on = globs.iter().any(|glob| glob.may_match_inside(name));
                follows_link |= status.is_symlink() && (leads_on || matches(path));
                if is_used && self.holds(path) {
                    digest.add(name, &self.recipe.directory.join(path), status)?;
                }
                Ok(is_used || leads_on)
            })?;
        }
        // A source that is a link stands for its target, which can be anywhere in the context.
        if follows_link && !matches("".as_ref()) {
            return self.digest(&[String::new()], is_stopped);
        }
        Ok(hex(digest.state.finish().as_ref()))
    }

    fn holds(&self, path: &Path) -> bool {
        !self.ignore.excludes(&path.to_string_lossy())
    }

    fn is_ignore_file(&self, path: &Path) -> bool {
        path == ".dockerignore" || path == self.ignore_file
    }

    fn has_rules(&self, path: &Path) -> bool {
        self.is_ignore_file(path) || path == self.recipe.file.with_added_extension("dockerignore")
    }

    /// In the order of names. An excluded directory is visited if it may hold an exception.
    fn walk(&self, visit: &mut Visit) -> io::Result<()> {
        let root = &self.recipe.directory;
        let mut pending = children(root, Path::new(""))?;
        while let Some(path) = pending.pop() {
            if !self.holds(&path)
                && !self.is_ignore_file(&path)
                && !self.ignore.may_keep_inside(&path.to_string_lossy())
            {
                continue;
            }
            let source = root.join(&path);
            let status = match crate::sys::fs::status(&source, Follow::No) {
                // Another command may be at work in the project.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                status => status.map_err(naming(&source))?,
            };
            if visit(&path, &status).map_err(naming(&source))? && status.is_directory() {
                pending.extend(children(root, &path)?);
            }
        }
        Ok(())
    }
}

struct Digest<'a> {
    state: digest::Context,
    is_stopped: &'a dyn Fn() -> bool,
}

impl Digest<'_> {
    fn add(&mut self, name: &[u8], source: &Path, status: &Status) -> io::Result<()> {
        self.write_all(name)?;
        if status.is_directory() {
            write!(self, "\0directory {}\0", status.mode)
        } else if status.is_symlink() {
            write!(self, "\0link {:?}\0", fs::read_link(source)?)
        } else if status.is_file() {
            write!(self, "\0file {} {}\0", status.mode, status.size)?;
            io::copy(&mut File::open(source)?, self).map(drop)
        } else {
            self.write_all(b"\0")
        }
    }
}

impl Write for Digest<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Asking costs a system call, so names and headings do not.
        if bytes.len() >= 4096 && (self.is_stopped)() {
            return Err(io::Error::other("interrupted"));
        }
        self.state.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn read_ignore(recipe: &Recipe, usual: [&str; 2]) -> io::Result<Ignore> {
    let specific = recipe.file.with_added_extension("dockerignore");
    for name in [&specific, Path::new(usual[0]), Path::new(usual[1])] {
        let path = recipe.directory.join(name);
        let text = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            text => text.map_err(naming(&path))?,
        };
        let refuse = |why: String| io::Error::other(format!("{}{why}", path.display()));
        // Read as UTF-8, it would exclude nothing.
        if text.contains(&0) {
            return Err(refuse(": it is UTF-16, and must be saved as UTF-8".into()));
        }
        let parsed = Ignore::parse(&String::from_utf8_lossy(&text));
        return parsed.map_err(|line| refuse(format!(":{line}: invalid pattern")));
    }
    Ok(Ignore::default())
}

/// In reverse order of name, for a stack.
fn children(root: &Path, directory: &Path) -> io::Result<Vec<PathBuf>> {
    let source = root.join(directory);
    // Patterns and archives have `/`, which is not what `Path::join` puts on Windows.
    let above = directory.as_os_str().as_bytes();
    let child = |name: OsString| OsString::from_vec(sys::fs::join(above, name.as_bytes())).into();
    let list = || fs::read_dir(&source)?.map(|it| Ok(child(it?.file_name()))).collect();
    let mut paths: Vec<PathBuf> = io::Result::map_err(list(), naming(&source))?;
    paths.compact_sort_by(|a, b| b.cmp(a));
    Ok(paths)
}

/// Sockets, pipes and devices are left out.
fn append(
    archive: &mut Builder<&mut dyn Write>,
    path: &Path,
    source: &Path,
    status: &Status,
) -> io::Result<()> {
    let modified = status.modified.seconds.max(0) as u64;
    let entry = |kind, size| tar_header(kind, status.mode_for_linux(), modified, size);
    if status.is_directory() {
        archive.append_data(&mut entry(EntryType::Directory, 0), path, io::empty())
    } else if status.is_symlink() {
        archive.append_link(&mut entry(EntryType::Symlink, 0), path, fs::read_link(source)?)
    } else if status.is_file() {
        // A file that changes meanwhile must still fill exactly what its header announces.
        let content = File::open(source)?.chain(io::repeat(0)).take(status.size);
        archive.append_data(&mut entry(EntryType::Regular, status.size), path, content)
    } else {
        Ok(())
    }
}

/// The header of an entry that root owns.
pub fn tar_header(kind: EntryType, mode: u32, modified: u64, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode & 0o7777);
    header.set_mtime(modified);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header
}

fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| {
        io::Error::new(error.kind(), format!("{}: {}", path.display(), sys::describe(&error)))
    }
}
