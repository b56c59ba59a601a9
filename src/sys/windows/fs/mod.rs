//! The calls on a name in a directory, and on an open file.
//!
//! Each call asks where the open directory is now, and goes on by path. So unlike on Unix, a link
//! that appears between the policy's check and the access is followed.

mod lock;
mod status;

pub use super::names::root_length;
use super::names::{self, locate, native, normal};
use super::stream::Class;
pub use lock::lockable;
pub use status::{entries, status_of};

use super::errno::{Errno, checked, lacks};
use super::handle::{AsHandle, Handle, HandleRef};
use super::os_str::{OsStrExt, wide};
use crate::sys::fs::{Access, Flags, Follow, Kind, Name, Status, Time};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::windows::fs::{FileExt, FileTypeExt, OpenOptionsExt};
use std::path::Path;
use windows_sys::Win32::Storage::FileSystem::*;

const ANY_PIPE: &[u8] = b"//./pipe/";

fn link_flag(follow: Follow) -> u32 {
    if follow == Follow::No { FILE_FLAG_OPEN_REPARSE_POINT } else { 0 }
}

/// Opens a file or a directory for these rights on its attributes.
pub(super) fn open_for(access: u32, path: &Path, follow: Follow) -> io::Result<File> {
    let flags = FILE_FLAG_BACKUP_SEMANTICS | link_flag(follow);
    File::options().access_mode(FILE_READ_ATTRIBUTES | access).custom_flags(flags).open(path)
}

fn bytes(path: &Path) -> Vec<u8> {
    normal(path.as_os_str().as_bytes()).into_owned()
}

pub fn status(name: Name<'_>, follow: Follow) -> io::Result<Status> {
    if name.path == b"/dev/null" {
        return Ok(status::of_stream(Kind::CharacterDevice));
    } else if name.path == ANY_PIPE {
        return Ok(status::of_stream(Kind::Fifo));
    }
    let path = locate(name)?;
    let wants_directory = name.path.ends_with(b"/") || name.path.ends_with(b"/.");
    let follow = if wants_directory { Follow::Yes } else { follow };
    let found = status_of(open_for(0, path.components().as_path(), follow)?.as_handle())?;
    if wants_directory && !found.is_directory() { Err(Errno::NOTDIR.into()) } else { Ok(found) }
}

pub fn birth(name: Name<'_>, follow: Follow) -> Option<Time> {
    status::birth_of(open_for(0, &locate(name).ok()?, follow).ok()?.as_handle())
}

/// A file can be executed if it is named as a program, or begins as one or as a script does.
pub fn check_access(name: Name<'_>, access: Access) -> io::Result<()> {
    let found = status(name, Follow::Yes)?;
    let mut allowed = found.mode >> 6;
    if found.is_file() && access.0 & !allowed & Access::EXEC_OK.0 != 0 {
        let mut start = [0; 2];
        let _ = File::open(locate(name)?)?.read(&mut start)?;
        allowed |= u32::from(matches!(&start, b"#!" | b"MZ"));
    }
    if access.0 & !allowed == 0 { Ok(()) } else { Err(Errno::ACCESS.into()) }
}

pub fn read_link(name: Name<'_>) -> io::Result<Vec<u8>> {
    if !status(name, Follow::No)?.is_symlink() {
        return Err(Errno::INVAL.into());
    }
    Ok(bytes(&fs::read_link(locate(name)?)?))
}

pub fn open(name: Name<'_>, flags: Flags, follow: Follow, mode: u32) -> io::Result<File> {
    let path = locate(name)?;
    let existing = status(name, follow).map(|found| found.kind);
    let writes = flags.intersects(Flags::WRONLY | Flags::RDWR);
    match existing {
        Ok(_) if flags.contains(Flags::CREATE | Flags::EXCL) => return Err(Errno::EXIST.into()),
        Ok(Kind::Symlink) => return Err(Errno::LOOP.into()),
        Ok(Kind::Directory) if writes => return Err(Errno::ISDIR.into()),
        Ok(Kind::Directory) if flags.contains(Flags::PATH) => return open_for(0, &path, follow),
        Ok(Kind::Directory) => return open_for(FILE_LIST_DIRECTORY, &path, follow),
        Ok(_) if flags.contains(Flags::DIRECTORY) => return Err(Errno::NOTDIR.into()),
        Err(error) if !flags.contains(Flags::CREATE) => return Err(error),
        _ => {}
    }
    let mut options = File::options();
    options.read(!flags.contains(Flags::WRONLY));
    options.write(writes || flags.contains(Flags::CREATE)).append(flags.contains(Flags::APPEND));
    options
        .create(flags.contains(Flags::CREATE))
        .create_new(flags.contains(Flags::CREATE | Flags::EXCL));
    options.truncate(flags.contains(Flags::TRUNC) && matches!(existing, Ok(Kind::RegularFile)));
    if existing.is_err() && mode & 0o200 == 0 {
        options.attributes(FILE_ATTRIBUTE_READONLY);
    }
    options.open(path)
}

/// Opens a directory, and fails if a link lies on the way.
pub fn open_without_links(name: Name<'_>) -> io::Result<Handle> {
    let path = normal(name.path);
    let ends = (root_length(&path) + 1..=path.len())
        .filter(|&end| path.get(end).is_none_or(|&byte| byte == b'/'));
    for end in ends {
        let above = Name { path: crate::sys::fs::trim_slashes(&path[..end]), ..name };
        if status(above, Follow::No)?.is_symlink() {
            return Err(Errno::LOOP.into());
        }
    }
    Ok(open(name, Flags::PATH | Flags::DIRECTORY, Follow::Yes, 0)?.into())
}

/// It gets the access list of its parent.
pub fn make_directory(name: Name<'_>, _: u32) -> io::Result<()> {
    fs::create_dir(locate(name)?)
        .map_err(|error| status(name, Follow::No).map_or(error, |_| Errno::EXIST.into()))
}

pub fn make_special(_: Name<'_>, _: Kind, _: u64, _: u32) -> io::Result<()> {
    Err(lacks("FIFOs or device files"))
}

pub fn make_symlink(target: &[u8], name: Name<'_>) -> io::Result<()> {
    let link = locate(name)?;
    let target = native(target)?;
    if link.with_file_name("").join(&target).is_dir() {
        std::os::windows::fs::symlink_dir(target, &link)?;
    } else {
        std::os::windows::fs::symlink_file(target, &link)?;
    }
    // Wine reports success and makes nothing.
    link.symlink_metadata().map(drop).map_err(|_| Errno::PERM.into())
}

pub fn make_hard_link(original: Name<'_>, follow: Follow, name: Name<'_>) -> io::Result<()> {
    let original = open_for(0, &locate(original)?, follow)?;
    fs::hard_link(names::final_path(original.as_handle())?, locate(name)?)
}

pub fn rename(from: Name<'_>, to: Name<'_>) -> io::Result<()> {
    let source = locate(from)?;
    let target = locate(to)?;
    match fs::rename(&source, &target) {
        // Not every file system can replace a file that is open, but such a file can be moved aside.
        Err(error)
            if error.kind() == io::ErrorKind::PermissionDenied
                && source.is_file()
                && target.is_file() =>
        {
            let aside =
                target.with_file_name(format!(".ivk-{}", crate::sys::temp::random_hex::<6>()?));
            fs::rename(&target, &aside).map_err(|_| error)?;
            fs::rename(&source, &target).inspect_err(|_| _ = fs::rename(&aside, &target))?;
            remove_file(Name { directory: None, path: &bytes(&aside) })
        }
        renamed => renamed,
    }
}

/// Renames only if nothing is at `to`.
pub fn rename_to_new(from: Name<'_>, to: Name<'_>) -> io::Result<()> {
    let from = wide(locate(from)?.as_os_str())?;
    // SAFETY: both names end in NUL.
    checked(unsafe { MoveFileExW(from.as_ptr(), wide(locate(to)?.as_os_str())?.as_ptr(), 0) })
}

/// Two names cannot be swapped in one step.
pub fn exchange(_: Name<'_>, _: Name<'_>) -> io::Result<()> {
    Err(Errno::INVAL.into())
}

/// As on Unix, that a file is read-only does not keep it.
pub fn remove_file(name: Name<'_>) -> io::Result<()> {
    let path = locate(name)?;
    let found = path.symlink_metadata()?;
    if found.file_type().is_symlink_dir() {
        return fs::remove_dir(path);
    } else if found.is_dir() {
        return Err(Errno::ISDIR.into());
    } else if found.permissions().readonly() {
        set_mode(name, 0o644, Follow::No)?;
    }
    fs::remove_file(path)
}

pub fn remove_directory(name: Name<'_>) -> io::Result<()> {
    if !status(name, Follow::No)?.is_directory() {
        return Err(Errno::NOTDIR.into());
    }
    fs::remove_dir(locate(name)?)
}

/// Of a mode, only the owner's permission to write a file has a counterpart.
pub fn set_mode(name: Name<'_>, mode: u32, follow: Follow) -> io::Result<()> {
    let file = open_for(FILE_WRITE_ATTRIBUTES, &locate(name)?, follow)?;
    let found = file.metadata()?;
    let mut permissions = found.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    if found.is_file() && permissions != found.permissions() {
        file.set_permissions(permissions)
    } else {
        Ok(())
    }
}

pub fn set_mode_of(file: HandleRef<'_>, mode: u32) -> io::Result<()> {
    set_mode(Name { directory: None, path: &bytes(&names::final_path(file)?) }, mode, Follow::No)
}

/// Every file is the user's, and stays so.
pub fn set_owner(_: Name<'_>, owner: Option<u32>, group: Option<u32>, _: Follow) -> io::Result<()> {
    keep_owner(owner, group)
}

pub fn set_owner_of(_: HandleRef<'_>, owner: Option<u32>, group: Option<u32>) -> io::Result<()> {
    keep_owner(owner, group)
}

fn keep_owner(owner: Option<u32>, group: Option<u32>) -> io::Result<()> {
    let is_kept = [owner, group].into_iter().flatten().all(|id| id == super::resources::USER);
    if is_kept { Ok(()) } else { Err(Errno::PERM.into()) }
}

pub fn set_times(name: Name<'_>, times: [Time; 2], follow: Follow) -> io::Result<()> {
    write_times(open_for(FILE_WRITE_ATTRIBUTES, &locate(name)?, follow)?.as_handle(), times)
}

pub fn set_times_of(file: HandleRef<'_>, times: [Time; 2]) -> io::Result<()> {
    // A handle that was opened for reading may not.
    write_times(file, times).or_else(|_| {
        write_times(
            open_for(FILE_WRITE_ATTRIBUTES, &names::final_path(file)?, Follow::No)?.as_handle(),
            times,
        )
    })
}

fn write_times(file: HandleRef<'_>, times: [Time; 2]) -> io::Result<()> {
    let [accessed, modified] = times.map(status::ticks);
    let info =
        FILE_BASIC_INFO { LastAccessTime: accessed, LastWriteTime: modified, ..Default::default() };
    let size = size_of_val(&info) as u32;
    // SAFETY: the call reads one record.
    checked(unsafe {
        SetFileInformationByHandle(file.raw(), FileBasicInfo, (&raw const info).cast(), size)
    })
}

pub fn current_directory() -> io::Result<Vec<u8>> {
    Ok(bytes(&std::env::current_dir()?))
}

/// Windows keeps the letter case that was typed, which would give one project several names.
pub fn correct_current_directory() {
    let real =
        open_for(0, ".".as_ref(), Follow::Yes).and_then(|it| names::final_path(it.as_handle()));
    let folded = |path: &Path| path.to_string_lossy().to_uppercase();
    if let (Ok(typed), Ok(real)) = (std::env::current_dir(), real)
        && folded(&typed) == folded(&real)
    {
        let _ = std::env::set_current_dir(real);
    }
}

/// Where an open directory is now.
pub fn path_of(directory: HandleRef<'_>) -> Option<Vec<u8>> {
    names::final_path(directory).ok().map(|path| bytes(&path))
}

/// No file system is known to change a directory's times with every change to its names.
pub fn dates_its_directories(_: impl AsHandle) -> bool {
    false
}

/// There is no umask.
pub fn process_umask() -> Option<u32> {
    None
}

/// The major and the minor number of a device.
pub fn split_device(device: u64) -> (u32, u32) {
    ((device >> 32) as u32, device as u32)
}

pub fn join_device(major: u32, minor: u32) -> u64 {
    u64::from(major) << 32 | u64::from(minor)
}

pub fn is_null_device(status: &Status) -> bool {
    status.kind == Kind::CharacterDevice && status.special == 0
}

/// No file is reported to have holes.
pub fn data_after(_: &File, _: u64) -> io::Result<Option<std::ops::Range<u64>>> {
    Err(io::ErrorKind::Unsupported.into())
}

/// The kernel copies nothing.
pub fn copy_range(_: &File, _: &File, _: u64, _: usize) -> usize {
    0
}

pub fn write_all_at(file: &File, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        let count = file.seek_write(bytes, offset)?;
        bytes = &bytes[count..];
        offset += count as u64;
    }
    Ok(())
}

/// Closes a file that was written.
pub fn close(file: File) -> io::Result<()> {
    use std::os::windows::io::IntoRawHandle;
    // SAFETY: the handle was ours alone, and is not used again.
    checked(unsafe { windows_sys::Win32::Foundation::CloseHandle(file.into_raw_handle()) })
}

/// A path with the same status as one of this process's handles. Only a file's can be opened.
pub fn link_to(handle: HandleRef<'_>) -> Vec<u8> {
    match Class::of(handle) {
        Class::Console | Class::Device => b"/dev/null".into(),
        Class::File => path_of(handle).unwrap_or_default(),
        _ => ANY_PIPE.into(),
    }
}
