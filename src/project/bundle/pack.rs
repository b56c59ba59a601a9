//! Chooses what goes into a bundle, and writes it. The same input gives the same bytes.

use super::format::{self, Content, Entry, Hashing, INDEX_LIMIT, Image, Index, Part};
use super::mark::{self, Role};
use super::{DOWNLOADED_MODULES, GLOBAL_MODULES, INCLUDES, PROJECT};
use crate::error::{Context, Error, Result};
use crate::project::module::secrets::DotenvFiles;
use crate::project::module::selection::{Selection, needed_by};
use crate::project::module::{MANIFEST, lock, tree};
use crate::project::{Include, Origin, Project};
use crate::sys::fs::{Follow, create_new, status};
use crate::sys::supervise::Cancel;
use crate::sys::temp::Temporary;
use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

const RUNNER_LIMIT: u64 = 1 << 30;

/// The files of a project and of its modules.
#[derive(Default)]
pub struct Contents {
    /// Each path in the bundle, and the file that it is a copy of.
    files: BTreeMap<PathBuf, PathBuf>,
    includes: Vec<Include>,
    /// The modules from outside the project's directory.
    pub outside: Vec<PathBuf>,
    pub left_out: Vec<(PathBuf, &'static str)>,
}

impl Contents {
    pub fn of(project: &Project, output: &Path) -> Result<Self> {
        Error::all(project.diagnostics().iter().map(|skipped| skipped.error.clone()))?;
        let none = || Error::new("there is no project here to bundle").hint("`ivk init` makes one");
        let root = project.root().ok_or_else(none)?;
        let first = project.sources().first().ok_or_else(none)?;
        let mut contents = Self::default();
        let mut needed: Vec<_> =
            project.sources().iter().flat_map(|file| needed_by(file)).collect();
        let dotenv = DotenvFiles::of_project(project, root);
        contents.add(root, PROJECT.into(), Selection::of(root, &first.path, &dotenv, output)?);
        for member in project.members() {
            let directory = &member.module.directory;
            needed.extend([MANIFEST, lock::LOCK_FILE].map(|name| directory.join(name)));
            let name = directory.file_name().unwrap_or_default();
            let place = match member.origin {
                Origin::Local | Origin::Vendored => {
                    // The configuration may have given it an alias.
                    if let (Origin::Local, Ok(inside)) =
                        (member.origin, directory.strip_prefix(root))
                        && member.source_id != member.module.manifest.id
                    {
                        contents.include(Path::new(PROJECT).join(inside), &member.source_id);
                    }
                    continue;
                }
                Origin::Global => Path::new(GLOBAL_MODULES).join(name),
                Origin::Included | Origin::Provisioned => {
                    let place = Path::new(INCLUDES).join(&member.source_id).join(name);
                    contents.include(place.clone(), &member.source_id);
                    place
                }
                Origin::Cached => {
                    let downloads = lock::download_directory().unwrap_or_default();
                    let inside = directory.strip_prefix(downloads).unwrap_or(name.as_ref());
                    Path::new(DOWNLOADED_MODULES).join(inside)
                }
            };
            let selection = match member.origin {
                Origin::Cached => everything_in(directory)?,
                _ => {
                    let dotenv = DotenvFiles::of(&member.module);
                    Selection::of(directory, &directory.join(MANIFEST), &dotenv, output)?
                }
            };
            contents.add(directory, place, selection);
            contents.outside.push(directory.clone());
        }
        let is_needed = |path: &Path| needed.iter().any(|needed| needed.starts_with(path));
        let missing = contents.left_out.iter().filter(|(path, _)| is_needed(path));
        Error::all(missing.map(|(path, reason)| {
            Error::new(format!("cannot bundle {}: it is needed, but {reason}", path.display()))
                .hint("a file that is to be shipped must be readable by all, and not ignored")
        }))?;
        Ok(contents)
    }

    fn include(&mut self, path: PathBuf, alias: &str) {
        self.includes.push(Include { path, alias: Some(alias.into()) });
    }

    fn add(&mut self, root: &Path, place: PathBuf, selection: Selection) {
        let parents = place.ancestors().filter(|parent| !parent.as_os_str().is_empty());
        // With the dot, a root that is a link counts as its directory.
        self.files.extend(parents.map(|parent| (parent.into(), root.join("."))));
        for name in selection.names.iter().filter(|name| !name.as_os_str().is_empty()) {
            let path = root.join(name);
            if !path.is_symlink() && path.is_file() && format::Bundle::is_one(&path) {
                self.left_out.push((path, "it is a bundle"));
            } else {
                self.files.insert(place.join(name), path);
            }
        }
        self.left_out.extend(selection.left_out.iter().map(|(name, why)| (root.join(name), *why)));
    }
}

/// A downloaded module's hash covers all of it.
fn everything_in(directory: &Path) -> Result<Selection> {
    let mut names = Vec::new();
    tree::walk(directory, |name, _| {
        names.push(name.into());
        true
    })?;
    Ok(Selection { names, left_out: Vec::new() })
}

/// A bundle that is being written aside. It appears whole or not at all.
pub struct Writer<'a> {
    output: &'a Path,
    aside: Temporary,
    out: Hashing<BufWriter<File>>,
    index: Index,
}

impl<'a> Writer<'a> {
    pub fn new(
        output: &'a Path,
        binary: &Path,
        contents: &Contents,
        cancel: &Cancel,
    ) -> Result<Self> {
        let (runner, digest) = read_runner(binary)?;
        let writing = || format!("cannot write {}", output.display());
        let parent = output.parent().unwrap_or(output);
        let aside = Temporary::directory_in(parent, ".ivk-bundle-").context(writing)?;
        let file = create_new(&aside.path().join("new"), 0o777).context(writing)?;
        let index = Index {
            runner: Part { offset: 0, length: runner.len() as u64, digest },
            includes: contents.includes.clone(),
            ..Index::default()
        };
        let mut writer = Self { output, aside, out: Hashing::new(BufWriter::new(file)), index };
        writer.out.write_all(&runner).context(writing)?;
        for (place, path) in &contents.files {
            if cancel.stopped_by().is_some() {
                return Err(Error::new("interrupted"));
            }
            let added = writer.add_entry(place, path);
            added.context(|| format!("cannot put {} into {}", path.display(), output.display()))?;
        }
        writer.index.body = writer.out.end_part();
        Ok(writer)
    }

    fn add_entry(&mut self, place: &Path, path: &Path) -> io::Result<()> {
        let text = |path: &Path| {
            path.to_str().map(String::from).ok_or_else(|| io::Error::other("its name is not UTF-8"))
        };
        let found = status(path, Follow::No)?;
        let content = if found.is_directory() {
            Content::Directory
        } else if found.is_symlink() {
            Content::Link(text(&fs::read_link(path)?)?)
        } else {
            let offset = self.out.written;
            let Part { length: size, digest, .. } = deflate(path, &mut self.out)?;
            let part = Part { offset, length: self.out.written - offset, digest };
            Content::File { part, size, is_executable: found.mode & 0o100 != 0 }
        };
        self.index.entries.push(Entry { path: text(place)?, content });
        Ok(())
    }

    /// `save` gives the image as a tar archive. It is called once for each id.
    pub fn add_image<R: Read>(
        &mut self,
        name: String,
        key: String,
        id: &str,
        save: impl FnOnce() -> Result<R>,
    ) -> Result<()> {
        if let Some(known) = self.index.images.iter_mut().find(|image| image.id == id) {
            if !known.keys.contains(&key) {
                known.keys.push(key);
            }
            return Ok(());
        }
        let copied = copy_without_times(save()?, &mut self.out);
        copied.context(|| format!("cannot put the image {name} into {}", self.output.display()))?;
        let part = self.out.end_part();
        self.index.images.push(Image { name, id: id.into(), keys: vec![key], part });
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        let index = self.index.encode();
        if index.len() as u64 > INDEX_LIMIT {
            return Err(Error::new("the bundle's list of files is over the limit of 256 MiB"));
        }
        let mut finish = || {
            self.out.write_all(&index)?;
            self.out.write_all(&format::trailer(&index))?;
            self.out.flush()?;
            self.out.inner.get_ref().sync_all()?;
            fs::rename(self.aside.path().join("new"), self.output)
        };
        finish().context(|| format!("cannot write {}", self.output.display()))
    }
}

/// Gives the length and the digest of the file as it was read.
fn deflate(path: &Path, out: impl Write) -> io::Result<Part> {
    let mut packer = Hashing::new(Blocks::new(DeflateEncoder::new(out, Compression::default())));
    io::copy(&mut File::open(path)?, &mut packer)?;
    let content = packer.end_part();
    packer.inner.end()?.finish().map(|_| content)
}

/// The binary as a bundle's start, and its digest as an unpacked runner.
fn read_runner(binary: &Path) -> Result<(Vec<u8>, String)> {
    let reading = || format!("cannot read {}", binary.display());
    let read = File::open(binary).and_then(|file| crate::sys::read_within(file, RUNNER_LIMIT));
    let mut runner = read.context(reading)?;
    let flaw = match mark::set_role(&mut runner, Role::Runner) {
        // The signature of any other kind of executable would not survive.
        _ if !runner.starts_with(b"\x7fELF") => "is not a Linux executable",
        None => "is not an ivk that can run bundles",
        Some(Role::Bundle) => "is a bundle itself",
        Some(_) => {
            let digest = format::digest_of(&runner[..]).context(reading)?;
            mark::set_role(&mut runner, Role::Bundle);
            return Ok((runner, digest));
        }
    };
    Err(Error::new(format!("{} {flaw}", binary.display()))
        .hint("name a static ivk for Linux with --binary"))
}

/// An engine stamps some members with the time of the request.
fn copy_without_times(archive: impl Read, out: impl Write) -> io::Result<()> {
    let mut archive = tar::Archive::new(archive);
    let mut copy = tar::Builder::new(Blocks::new(GzEncoder::new(out, Compression::default())));
    for member in archive.entries()? {
        let member = member?;
        let path = member.path()?.into_owned();
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(member.header().entry_type());
        header.set_mode(member.header().mode()?);
        header.set_size(member.size());
        header.set_mtime(0);
        match member.link_name()? {
            Some(target) => copy.append_link(&mut header, path, target)?,
            None => copy.append_data(&mut header, path, member)?,
        }
    }
    // A reply that is cut short fails here at the latest.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    copy.into_inner()?.end()?.finish().map(drop)
}

/// Passes bytes on in blocks of one size. What deflate writes depends on how its input is divided.
struct Blocks<W> {
    inner: W,
    block: Vec<u8>,
}

impl<W: Write> Blocks<W> {
    const SIZE: usize = 128 << 10;

    fn new(inner: W) -> Self {
        Self { inner, block: Vec::new() }
    }

    fn end(mut self) -> io::Result<W> {
        self.inner.write_all(&self.block).map(|()| self.inner)
    }
}

impl<W: Write> Write for Blocks<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.block.len() == Self::SIZE {
            self.inner.write_all(&self.block)?;
            self.block.clear();
        }
        let length = bytes.len().min(Self::SIZE - self.block.len());
        self.block.extend_from_slice(&bytes[..length]);
        Ok(length)
    }

    /// The last block waits for [`Self::end`].
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
