//! Modules as ZIP files. What is written appears whole or not at all.

use crate::sys::fs::{Follow, Status, create_new, status};
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::lock::Lock;
use super::selection::{self, Selection};
use super::{MANIFEST, Module, SUFFIX, VENDOR_DIRECTORY, tree};
use crate::error::{Context, Error, Result};
use crate::project::paths;
use crate::sys::temp::{self, Durability, Temporary};

/// The most that an archive may hold, packed or unpacked.
pub const SIZE_LIMIT: u64 = 256 << 20;
const ENTRY_LIMIT: usize = 50_000;

pub struct Packed {
    pub size: usize,
    /// Each path that stayed behind, from the module's directory, and why.
    pub left_out: Vec<(PathBuf, &'static str)>,
    /// The dotenv files that it holds, since git tracks them or a command needs them.
    pub dotenv: Vec<PathBuf>,
}

/// Writes the module to `output`. The same files give the same bytes.
pub fn pack(module: &Module, output: &Path) -> Result<Packed> {
    check_replaceable(module, output)?;
    check_is_whole(module)?;
    let (Selection { names, left_out }, dotenv) = selection::select(module, output)?;
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let mut total = 0;
    for (count, relative) in names.iter().enumerate() {
        let path = module.directory.join(relative);
        let packing = || format!("cannot archive {}", path.display());
        let found = status(&path, Follow::Yes).context(packing)?;
        total += if found.is_file() { found.size } else { 0 };
        check_limits(count + 1, total)?;
        add(&mut zip, module, relative, &found).context(packing)?;
    }
    let writing = || format!("cannot write {}", output.display());
    let bytes = zip.finish().context(writing)?.into_inner();
    temp::replace_file(output, &bytes, Durability::Synced).context(writing)?;
    Ok(Packed { size: bytes.len(), left_out, dotenv })
}

/// Only its parent's lock file says what a vendored copy lacks, and that would stay behind.
fn check_is_whole(module: &Module) -> Result<()> {
    let vendor = module.directory.parent().filter(|it| it.ends_with(VENDOR_DIRECTORY));
    let Some(parent) = vendor.and_then(Path::parent) else { return Ok(()) };
    let lock = Lock::read(parent)?;
    let own = lock.entries.iter().filter(|entry| entry.module_id == module.manifest.id);
    match own.flat_map(|entry| &entry.left_out).next() {
        Some(part) => {
            Err(Error::new(format!("this vendored copy is not the whole module: {part}"))
                .hint("archive the module that requires it, or a checkout with plain files"))
        }
        None => Ok(()),
    }
}

/// Only an earlier archive gives way to a new one. Inside the module, any other is its content.
fn check_replaceable(module: &Module, output: &Path) -> Result<()> {
    let Ok(found) = status(output, Follow::Yes) else { return Ok(()) };
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let is_inside = real(output).starts_with(real(&module.directory));
    let opened = found.is_file().then(|| File::open(output).ok()).flatten();
    let zip = opened.and_then(|file| ZipArchive::new(BufReader::new(file)).ok());
    let manifest = format!("{}{SUFFIX}/{MANIFEST}", module.manifest.id);
    let why = match zip {
        Some(zip) if !is_inside || zip.index_for_name(&manifest).is_some() => return Ok(()),
        _ if is_inside => "it is one of the module's own files",
        // As `mktemp` leaves it.
        _ if found.is_file() && found.size == 0 => return Ok(()),
        _ => "it is not a ZIP file",
    };
    let error = Error::new(format!("cannot overwrite {}: {why}", output.display()));
    Err(error.hint("name another file with --output"))
}

fn add(
    zip: &mut ZipWriter<Cursor<Vec<u8>>>,
    module: &Module,
    relative: &Path,
    found: &Status,
) -> io::Result<()> {
    let inside = relative.to_str().ok_or_else(|| io::Error::other("its name is not UTF-8"))?;
    let name = format!("{}{SUFFIX}/{inside}", module.manifest.id);
    let options = SimpleFileOptions::default().unix_permissions(found.mode_for_linux() & 0o777);
    if found.is_directory() {
        return Ok(zip.add_directory(name, options)?);
    }
    zip.start_file(name, options)?;
    io::copy(&mut File::open(module.directory.join(relative))?, zip).map(drop)
}

pub(super) fn check_limits(entries: usize, size: u64) -> Result<()> {
    let limit = match (entries > ENTRY_LIMIT, size > SIZE_LIMIT) {
        (true, _) => format!("{ENTRY_LIMIT} entries"),
        (_, true) => format!("{} MiB", SIZE_LIMIT >> 20),
        _ => return Ok(()),
    };
    Err(Error::new(format!("the module is over the archive limit of {limit}")))
}

/// Installs the archive's first module in `parent`. It is unpacked aside and checked first.
pub fn install(archive: impl Read + Seek, parent: &Path, overwrite: bool) -> Result<Module> {
    let mut zip = ZipArchive::new(BufReader::new(archive)).context(|| "not a valid ZIP file")?;
    let (name, entries) = module_entries(&zip)?;
    let destination = parent.join(&name);
    let exists = destination.symlink_metadata().is_ok();
    if exists && !overwrite {
        let error = Error::new(format!("{} already exists", destination.display()));
        return Err(error.hint("pass --overwrite to replace it"));
    }
    let installing = || format!("cannot install {}", destination.display());
    fs::create_dir_all(parent).context(installing)?;
    let aside = Temporary::directory_in(parent, ".ivk-import-").context(installing)?;
    for (index, path) in entries {
        unpack(&mut zip, index, &aside.path().join(&path))
            .context(|| format!("cannot unpack {}", path.display()))?;
    }
    let unpacked = aside.path().join(&name);
    let module = Module::load(&unpacked)?;
    module.check_commands()?;
    if exists {
        tree::trade_places(&unpacked, &destination).context(installing)?;
    } else {
        fs::rename(&unpacked, &destination).context(installing)?;
    }
    Ok(Module { directory: destination, ..module })
}

/// The directory name of the first module, and the index and path of each entry under it.
fn module_entries(zip: &ZipArchive<impl Read + Seek>) -> Result<(String, Vec<(usize, PathBuf)>)> {
    let (mut module, mut entries, mut size) = (None, Vec::new(), 0_u64);
    // An entry also makes the directories above it, whether or not the archive lists them.
    let mut made = HashMap::new();
    for index in 0..zip.len() {
        let entry = zip.by_index_data(index).context(|| "not a valid ZIP file")?;
        let name = entry.name().context(|| "not a valid ZIP file")?.replace('\\', "/");
        paths::check_contained(&name)
            .map_err(|why| Error::new(format!("invalid path in ZIP: {name:?} {why}")))?;
        let top = name.trim_start_matches("./").split_once('/').map(|(top, _)| top);
        if let Some(top) = top.filter(|top| top.ends_with(SUFFIX))
            && module.get_or_insert_with(|| top.to_owned()) == top
        {
            size = size.saturating_add(entry.size());
            let path = PathBuf::from(name);
            note_with_parents(&path, &mut made);
            check_limits(made.len().max(entries.len() + 1), size)?;
            entries.push((index, path));
        }
    }
    let none = || {
        Error::new(format!("no valid module found in ZIP: it has no top-level *{SUFFIX} directory"))
    };
    Ok((module.ok_or_else(none)?, entries))
}

/// Each file or directory is kept as its parent's number and its own name, so that a deep path
/// takes no more memory than its length.
fn note_with_parents(path: &Path, made: &mut HashMap<(usize, OsString), usize>) {
    let mut parent = 0;
    for name in path.iter().filter(|name| *name != ".") {
        let next = made.len() + 1;
        parent = *made.entry((parent, name.to_owned())).or_insert(next);
    }
}

/// Only directories and plain files are made, so no entry can lead another out of the module.
fn unpack(zip: &mut ZipArchive<impl Read + Seek>, index: usize, path: &Path) -> io::Result<()> {
    let mut entry = zip.by_index(index)?;
    if entry.is_dir() {
        return fs::create_dir_all(path);
    }
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mode = entry
        .unix_mode()
        .filter(|_| !entry.is_symlink())
        .map_or(0o644, |mode| mode & 0o755 | 0o600);
    let mut file = create_new(path, mode)?;
    let declared = entry.size();
    if io::copy(&mut entry.by_ref().take(declared + 1), &mut file)? > declared {
        return Err(io::Error::other("it is larger than the archive says"));
    }
    Ok(())
}
