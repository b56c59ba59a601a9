//! Linux's own calls on files. Each has a fallback in `unix`, for old kernels and sandboxes.

use crate::sys::fs::{Entry, Follow, Kind, Name, Time};
use crate::sys::handle::{Handle, HandleRef};
use crate::sys::unix::fs::{lookup, raw_mode};
use rustix::fs::{self, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use rustix::path::Arg;
use std::io::{self, Read};
use std::os::fd::AsRawFd;

pub const OPEN_PATH: OFlags = OFlags::PATH;

/// When the file was made, if its file system records that.
pub fn birth(name: Name<'_>, follow: Follow) -> Option<Time> {
    let wanted = fs::StatxFlags::BTIME;
    let found = fs::statx(name.at(), name.path, lookup(follow), wanted).ok()?;
    let time =
        Time { seconds: found.stx_btime.tv_sec, nanoseconds: found.stx_btime.tv_nsec.into() };
    (found.stx_mask & wanted.bits() != 0).then_some(time)
}

/// Since Linux 5.6.
pub fn open_without_links(name: Name<'_>) -> Result<Handle, Errno> {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    fs::openat2(name.at(), name.path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

/// Follows no link. Since Linux 6.6.
pub fn set_mode_of_name(name: Name<'_>, mode: u32) -> Result<(), Errno> {
    /// `fchmodat2`, on every architecture.
    const NUMBER: libc::c_long = 452;
    name.path.into_with_c_str(|path| {
        let directory = name.at().as_raw_fd();
        // SAFETY: the call only reads the path, which outlives it.
        match unsafe {
            libc::syscall(NUMBER, directory, path.as_ptr(), mode, libc::AT_SYMLINK_NOFOLLOW)
        } {
            0 => Ok(()),
            _ => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
        }
    })
}

/// `mode` includes the kind.
pub fn make_special(name: Name<'_>, mode: u32, device: u64) -> io::Result<()> {
    let kind = fs::FileType::from_raw_mode(mode);
    Ok(fs::mknodat(name.at(), name.path, kind, raw_mode(mode), device)?)
}

/// All of an open directory but `.` and `..`, in its own order.
pub fn entries(directory: HandleRef<'_>) -> io::Result<Vec<Entry>> {
    // On the stack, every page of it would be touched, however small the directory.
    let mut buffer = Vec::<u8>::with_capacity(32 * 1024);
    let mut reader = fs::RawDir::new(directory, buffer.spare_capacity_mut());
    let mut entries = Vec::new();
    while let Some(entry) = reader.next() {
        let entry = entry?;
        let name = entry.file_name().to_bytes();
        if name != b"." && name != b".." {
            let kind = Kind::from_raw_mode(entry.file_type().as_raw_mode());
            entries.push(Entry { name: name.to_vec(), kind, inode: entry.ino() });
        }
    }
    Ok(entries)
}

/// Where an open directory is now, if `/proc` is there to say.
pub fn path_of(directory: HandleRef<'_>) -> Option<Vec<u8>> {
    let link = format!("/proc/self/fd/{}", directory.as_raw_fd());
    let path = fs::readlink(link, Vec::new()).ok()?.into_bytes();
    (path.starts_with(b"/") && !path.ends_with(b" (deleted)")).then_some(path)
}

pub fn dates_its_directories(directory: HandleRef<'_>) -> bool {
    const ZFS: u32 = 0x2fc1_2fc1;
    const KNOWN: [u32; 7] = [
        libc::EXT4_SUPER_MAGIC as u32,
        libc::XFS_SUPER_MAGIC as u32,
        libc::BTRFS_SUPER_MAGIC as u32,
        libc::F2FS_SUPER_MAGIC as u32,
        libc::TMPFS_MAGIC as u32,
        libc::OVERLAYFS_SUPER_MAGIC as u32,
        ZFS,
    ];
    fs::fstatfs(directory).is_ok_and(|system| KNOWN.contains(&(system.f_type as u32)))
}

/// Copies at this offset of both files, or at their own. Zero at the end, and where it cannot.
pub fn copy_in_kernel(
    from: HandleRef<'_>,
    to: HandleRef<'_>,
    offset: Option<u64>,
    most: usize,
) -> usize {
    fs::copy_file_range(from, { offset }.as_mut(), to, { offset }.as_mut(), most).unwrap_or(0)
}

pub fn process_umask() -> Option<u32> {
    umask_from_proc().or_else(umask_from_child)
}

/// Since Linux 4.7.
fn umask_from_proc() -> Option<u32> {
    let mut head = [0; 128];
    let length = std::fs::File::open("/proc/self/status").ok()?.read(&mut head).ok()?;
    let text = String::from_utf8_lossy(&head[..length]);
    u32::from_str_radix(text.split_once("\nUmask:")?.1.lines().next()?.trim(), 8).ok()
}

fn umask_from_child() -> Option<u32> {
    // With no flags this is `fork` without SIGCHLD, which a library's caller never notices.
    // SAFETY: the call takes no pointer, and the child goes on as after `fork`.
    let fork = || unsafe { libc::syscall(libc::SYS_clone, 0usize, 0usize, 0usize, 0usize, 0usize) };
    crate::sys::unix::child::umask_of_copy(|| fork() as i32)
}
