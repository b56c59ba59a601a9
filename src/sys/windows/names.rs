//! From a script's paths to Windows' own.
//!
//! A script sees `C:/dir/file`, and may write either slash. `/tmp` is the temporary directory, and
//! any other path with no drive is on the drive of the directory that it starts from.

use crate::sys::fs::Name;
use crate::sys::fs::{Follow, parent};
use crate::sys::handle::AsHandle;
use crate::sys::handle::HandleRef;
use crate::sys::os::errno::Errno;
use crate::sys::os_str::OsStrExt;
use std::io;
use std::path::{Path, PathBuf};
use windows_sys::Win32::Storage::FileSystem::GetFinalPathNameByHandleW;

const DEVICES: [&str; 6] = ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"];
const PROGRAM_EXTENSIONS: &str = ".COM;.EXE;.BAT;.CMD";

pub const SEARCH_PATH_SEPARATOR: &str = ";";

pub fn is_separator(byte: u8) -> bool {
    matches!(byte, b'/' | b'\\')
}

/// How many bytes at the start of a path name its root: none in a relative one.
pub fn root_length(path: &[u8]) -> usize {
    match *path {
        [drive, b':', slash, ..] if drive.is_ascii_alphabetic() && is_separator(slash) => 3,
        // A share: two slashes, the server, and its name.
        [one, two, server, ..]
            if is_separator(one) && is_separator(two) && !is_separator(server) =>
        {
            let mut slashes = (2..path.len()).filter(|&index| is_separator(path[index]));
            slashes.nth(1).map_or(path.len(), |index| index + 1)
        }
        [slash, ..] => is_separator(slash).into(),
        [] => 0,
    }
}

/// With `/` for each separator, no `\\?\`, the drive in upper case, and `/tmp` where it really is.
pub fn normal(path: &[u8]) -> std::borrow::Cow<'_, [u8]> {
    let mut path: Vec<u8> =
        path.iter().map(|&byte| if byte == b'\\' { b'/' } else { byte }).collect();
    if path.starts_with(b"//?/UNC/") {
        path.drain(2..8);
    } else if path.starts_with(b"//?/") && root_length(&path[4..]) == 3 {
        path.drain(..4);
    } else if path == b"/tmp" || path.starts_with(b"/tmp/") {
        let temporary = std::env::temp_dir().display().to_string().replace('\\', "/");
        path.splice(..4, temporary.trim_end_matches('/').bytes());
    }
    if root_length(&path) == 3 {
        path[0].make_ascii_uppercase();
    }
    path.into()
}

/// Refuses a name that Windows would take for something else: a device, a stream of another file,
/// or the same name without its last dots and spaces.
pub fn native(path: &[u8]) -> io::Result<PathBuf> {
    match path {
        b"" => return Err(Errno::NOENT.into()),
        b"/dev/null" => return Ok(r"\\.\NUL".into()),
        b"/dev/tty" => return Ok("CONOUT$".into()),
        _ => {}
    }
    let path = normal(path);
    let text = str::from_utf8(&path).map_err(|_| refused("is not UTF-8"))?;
    if text.starts_with("//./") || text.starts_with("//?/") {
        return Err(refused("is that of a device"));
    }
    for name in
        text[root_length(&path)..].split('/').filter(|name| !matches!(*name, "" | "." | ".."))
    {
        if name.contains(':') {
            return Err(refused("holds a colon"));
        } else if name.ends_with(['.', ' ']) {
            return Err(refused("ends in a dot or a space"));
        } else if is_device(name) {
            return Err(refused("is that of a device"));
        }
    }
    Ok(text.replace('/', "\\").into())
}

/// A relative path from Linux, with `%XX` for each byte that would keep it from naming a file.
pub fn storable(path: &[u8]) -> std::borrow::Cow<'_, [u8]> {
    let escape = |name: &[u8]| {
        let text = str::from_utf8(name);
        let mut escaped = Vec::new();
        for (index, &byte) in name.iter().enumerate() {
            let is_refused = byte < b' '
                || br#"<>:"\|?*"#.contains(&byte)
                || index == 0 && text.is_ok_and(is_device)
                || index + 1 == name.len() && b". ".contains(&byte)
                || !byte.is_ascii() && text.is_err();
            match is_refused {
                true => escaped.extend(format!("%{byte:02X}").bytes()),
                false => escaped.push(byte),
            }
        }
        escaped
    };
    path.split(|&byte| byte == b'/').map(escape).collect::<Vec<_>>().join(&b'/').into()
}

fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    let is_number = |port: &str| port.chars().count() == 1 && "0123456789¹²³".contains(port);
    DEVICES.contains(&stem.as_str()) || port.is_some_and(is_number)
}

/// No such file can exist.
fn refused(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, format!("on Windows, no file has a name that {why}"))
}

/// The absolute path that a name stands for.
pub fn locate(name: Name<'_>) -> io::Result<PathBuf> {
    let path = native(name.path)?;
    if matches!(name.path, b"/dev/null" | b"/dev/tty") {
        return Ok(path);
    }
    match name.directory.filter(|_| !path.is_absolute()) {
        Some(directory) => std::path::absolute(final_path(directory)?.join(path)),
        None => std::path::absolute(path),
    }
}

/// Where an open file is now, in the letter case that it has on disk.
pub fn final_path(file: HandleRef<'_>) -> io::Result<PathBuf> {
    let mut units = vec![0u16; 260];
    loop {
        // SAFETY: the call writes at most as many units as it is told.
        let length = unsafe {
            GetFinalPathNameByHandleW(file.raw(), units.as_mut_ptr(), units.len() as u32, 0)
        };
        match length as usize {
            0 => return Err(io::Error::last_os_error()),
            length if length < units.len() => {
                return native(String::from_utf16_lossy(&units[..length]).as_bytes());
            }
            needed => units.resize(needed + 1, 0),
        }
    }
}

/// Windows separates with `;`, and scripts with `:`, which after one letter is a drive's.
pub fn split_search_path(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = Some(path);
    std::iter::from_fn(move || {
        let path = rest?;
        let root = root_length(path);
        let end = path[root..].iter().position(|byte| b":;".contains(byte)).map(|end| root + end);
        rest = end.map(|end| &path[end + 1..]);
        Some(&path[..end.unwrap_or(path.len())])
    })
}

/// Those of `PATHEXT` that can be started without asking the desktop how.
pub fn program_extensions() -> Vec<String> {
    let listed = std::env::var("PATHEXT").unwrap_or_else(|_| PROGRAM_EXTENSIONS.into());
    let can_start =
        |it: &&str| PROGRAM_EXTENSIONS.split(';').any(|known| known.eq_ignore_ascii_case(it));
    listed.split(';').filter(can_start).map(str::to_ascii_lowercase).collect()
}

pub fn has_program_extension(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    PROGRAM_EXTENSIONS.split(';').any(|known| extension.eq_ignore_ascii_case(&known[1..]))
}

/// The program that a path stands for: `npm.cmd` comes before the shell script `npm` beside it.
pub fn with_extension(path: PathBuf) -> PathBuf {
    if has_program_extension(&path) {
        return path;
    }
    let extended = |extension: String| PathBuf::from(format!("{}{extension}", path.display()));
    program_extensions().into_iter().map(extended).find(|file| file.is_file()).unwrap_or(path)
}

/// The file that running this path would start, if that has another name.
pub fn program_named(name: Name<'_>) -> Option<Vec<u8>> {
    let path = locate(name).ok()?;
    let program = with_extension(path.clone());
    let extension = program.as_os_str().as_bytes().strip_prefix(path.as_os_str().as_bytes())?;
    (!extension.is_empty()).then(|| [name.path, extension].concat())
}

/// Gives the last name of an absolute path as it is on disk, where another letter case or a short
/// name leads to the same file.
pub fn correct_name(path: &mut Vec<u8>) {
    let real = native(path)
        .and_then(|native| super::fs::open_for(0, &native, Follow::No))
        .and_then(|file| final_path(file.as_handle()));
    if let Some(name) = real.as_ref().ok().and_then(|real| real.file_name()) {
        path.truncate(parent(path).len());
        path.extend(name.as_bytes());
    }
}
