//! Starts a program, with exactly the handles that it was asked to have.
//!
//! Descriptors above 2 travel in the table that Microsoft's C library reads at start-up, so they
//! reach ivk itself and programs written in C.

use super::command_line::CommandLine;
use super::errno::{checked, lacks};
use super::handle::{AsHandle, Handle, HandleRef};
use super::os_str::{OsStrExt, wide};
use super::pty::Console;
use super::{names, stream};
use crate::sys::fs::Name;
use crate::sys::process::{Directory, Group, Spawn, Strings};
use std::collections::BTreeMap;
use std::ffi::{OsStr, c_void};
use std::io;
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use windows_sys::Win32::Foundation::*;
use windows_sys::Win32::System::Threading::*;

/// In the C library's table: this descriptor is open.
const OPEN: u8 = 1;
/// Ours, in the same table. The C library takes it for a device.
const SOCKET: u8 = 0x40;

/// Windows' own libraries fail without these, so every program gets them.
const ESSENTIAL: [&str; 5] = ["SystemRoot", "SystemDrive", "windir", "ComSpec", "PATHEXT"];

/// Gives the process and its id. It starts inside `job`, so nothing of it can escape that.
pub(super) fn create(
    spawn: &Spawn<'_>,
    job: Option<HandleRef<'_>>,
    console: Option<&Console>,
) -> io::Result<(Handle, i32)> {
    if !spawn.limits.is_empty() {
        return Err(lacks("resource limits"));
    }
    let directory = match spawn.directory {
        Directory::Ours => std::env::current_dir()?,
        Directory::Path(path) => {
            names::locate(Name { directory: None, path: path.as_os_str().as_bytes() })?
        }
        Directory::Open(open) => names::locate(Name { directory: Some(open), path: b"." })?,
    };
    let variables = variables(&spawn.environment)?;
    let path = variables.get("PATH").map_or("", |(_, value)| value);
    let program =
        names::with_extension(directory.join(names::native(spawn.program.as_os_str().as_bytes())?));
    let command = CommandLine::new(program, &texts(&spawn.words)?, path.as_ref())?;

    let handles = inheritable(spawn, console)?;
    let listed: Vec<HANDLE> = handles.values().map(|(handle, _)| handle.raw()).collect();
    let jobs: Vec<HANDLE> = job.iter().map(|job| job.raw()).collect();
    let mut table = descriptor_table(&handles);
    let mut attributes = Attributes::new()?;
    // SAFETY: both lists outlive the attributes' use, and a console is passed by its value.
    unsafe {
        attributes.set(
            PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
            listed.as_ptr().cast(),
            size_of_val(&listed[..]),
        )?;
        attributes.set(
            PROC_THREAD_ATTRIBUTE_JOB_LIST,
            jobs.as_ptr().cast(),
            size_of_val(&jobs[..]),
        )?;
        if let Some(console) = console.and_then(Console::id) {
            attributes.set(
                PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE,
                console as _,
                size_of_val(&console),
            )?;
        }
    }
    let standard = |number| handles.get(&number).map_or(null_mut(), |(handle, _)| handle.raw());
    let startup = STARTUPINFOEXW {
        StartupInfo: STARTUPINFOW {
            cb: size_of::<STARTUPINFOEXW>() as u32,
            dwFlags: STARTF_USESTDHANDLES,
            hStdInput: standard(0),
            hStdOutput: standard(1),
            hStdError: standard(2),
            cbReserved2: table.len() as u16,
            lpReserved2: table.as_mut_ptr(),
            ..Default::default()
        },
        lpAttributeList: attributes.list(),
    };
    let group = match spawn.group {
        Group::Ours | Group::OnTerminal => 0,
        Group::Own | Group::Of(_) => CREATE_NEW_PROCESS_GROUP,
        Group::Detached => CREATE_NO_WINDOW,
    };
    let mut started = PROCESS_INFORMATION::default();
    // SAFETY: every text ends in NUL and outlives the call, which gives two new handles.
    unsafe {
        checked(CreateProcessW(
            wide(command.program.as_os_str())?.as_ptr(),
            wide(command.line.as_ref())?.as_mut_ptr(),
            null(),
            null(),
            (!listed.is_empty()).into(),
            CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT | group,
            environment_block(&variables)?.as_ptr().cast(),
            wide(directory.as_os_str())?.as_ptr(),
            &startup.StartupInfo,
            &mut started,
        ))?;
        drop(Handle::returned(started.hThread));
        Ok((Handle::returned(started.hProcess)?, started.dwProcessId as i32))
    }
}

fn texts(strings: &Strings) -> io::Result<Vec<String>> {
    let ends = strings.starts.iter().skip(1).copied().chain([strings.bytes.len()]);
    let text = |(&start, end): (&usize, usize)| {
        String::from_utf8(strings.bytes[start..end - 1].to_vec())
            .map_err(|_| lacks("way to pass an argument or variable that is not UTF-8"))
    };
    strings.starts.iter().zip(ends).map(text).collect()
}

/// By their names in upper case, which is also the order that Windows wants.
fn variables(environment: &Strings) -> io::Result<BTreeMap<String, (String, String)>> {
    let essential =
        ESSENTIAL.iter().filter_map(|name| Some(format!("{name}={}", std::env::var(name).ok()?)));
    let mut variables = BTreeMap::new();
    for entry in essential.chain(texts(environment)?) {
        let Some((name, value)) = entry.split_once('=') else { continue };
        let key = name.to_uppercase();
        let value = if key == "PATH" { native_search_path(value) } else { value.into() };
        // Of two spellings, the one that the script has changed counts.
        let is_inherited = std::env::var(name).is_ok_and(|inherited| inherited == value);
        if !is_inherited || !variables.contains_key(&key) {
            variables.insert(key, (name.into(), value));
        }
    }
    Ok(variables)
}

/// A script may have joined its directories with colons.
fn native_search_path(path: &str) -> String {
    let directories = names::split_search_path(path.as_bytes());
    let native = directories.filter_map(|directory| names::native(directory).ok());
    native.map(|directory: PathBuf| directory.display().to_string()).collect::<Vec<_>>().join(";")
}

fn environment_block(variables: &BTreeMap<String, (String, String)>) -> io::Result<Vec<u16>> {
    let mut block = Vec::new();
    for (name, value) in variables.values() {
        block.extend(wide(OsStr::new(&format!("{name}={value}")))?);
    }
    block.extend([0, 0]);
    Ok(block)
}

/// Copies that a child can inherit, by number, each with whether it is a socket.
fn inheritable(
    spawn: &Spawn<'_>,
    console: Option<&Console>,
) -> io::Result<BTreeMap<i32, (Handle, bool)>> {
    let mut sources: BTreeMap<_, _> =
        (0..3).map(|number| (number, inherited(number as u32))).collect();
    sources.extend(spawn.descriptors.iter().copied());
    let mut handles = BTreeMap::new();
    for (number, source) in sources {
        // With no handle of its own, a standard stream is the child's console.
        let Some(source) =
            source.filter(|&it| console.is_none_or(|console| !console.has_slave(it)))
        else {
            continue;
        };
        let mut copy = null_mut();
        // SAFETY: the call writes one new handle.
        let copy = unsafe {
            let process = GetCurrentProcess();
            checked(DuplicateHandle(
                process,
                source.raw(),
                process,
                &mut copy,
                0,
                1,
                DUPLICATE_SAME_ACCESS,
            ))?;
            Handle::returned(copy)?
        };
        handles.insert(number, (copy, source.is_socket));
    }
    Ok(handles)
}

/// A count, a byte of flags for each descriptor, and a handle for each.
fn descriptor_table(handles: &BTreeMap<i32, (Handle, bool)>) -> Vec<u8> {
    let count = handles.keys().next_back().map_or(0, |last| last + 1);
    let flags = |number| {
        handles.get(&number).map_or(0, |&(_, is_socket)| OPEN | if is_socket { SOCKET } else { 0 })
    };
    let value = |number| {
        handles.get(&number).map_or(usize::MAX, |(handle, _)| handle.as_handle().raw() as usize)
    };
    let mut table = count.to_ne_bytes().to_vec();
    table.extend((0..count).map(flags));
    table.extend((0..count).flat_map(|number| value(number).to_ne_bytes()));
    table
}

/// The handle that this process was started with under this number.
pub fn inherited(number: u32) -> Option<HandleRef<'static>> {
    let listed = listed_at_start(number as usize);
    let standard =
        [stream::stdin, stream::stdout, stream::stderr].get(number as usize).map(|get| get());
    let handle = listed.filter(|it| it.is_socket).or(standard).or(listed)?;
    // SAFETY: the call writes one integer, and fails for a value that is no handle.
    let is_open = unsafe { GetHandleInformation(handle.raw(), &mut 0) } != 0;
    (is_open && handle.raw() != INVALID_HANDLE_VALUE).then_some(handle)
}

fn listed_at_start(number: usize) -> Option<HandleRef<'static>> {
    let mut startup = STARTUPINFOW::default();
    // SAFETY: the call writes one record, whose table lasts as long as the process.
    let table = unsafe {
        GetStartupInfoW(&mut startup);
        std::slice::from_raw_parts(startup.lpReserved2.as_ref()?, startup.cbReserved2.into())
    };
    let (count, rest) = table.split_first_chunk()?;
    let (flags, values) = rest.split_at_checked(u32::from_ne_bytes(*count) as usize)?;
    let flags = flags.get(number).filter(|&flags| flags & OPEN != 0)?;
    let value = usize::from_ne_bytes(*values.as_chunks().0.get(number)?);
    // SAFETY: nothing closes an inherited handle.
    let mut handle = unsafe { HandleRef::from_raw(value as HANDLE) };
    handle.is_socket = flags & SOCKET != 0 && stream::Class::of(handle) == stream::Class::Pipe;
    if handle.is_socket {
        // std starts Winsock only for a socket that it makes itself.
        let _ = std::net::UdpSocket::bind((std::net::Ipv4Addr::LOCALHOST, 0));
    }
    Some(handle)
}

struct Attributes(Vec<usize>);

impl Attributes {
    const MOST: u32 = 3;

    fn new() -> io::Result<Self> {
        let mut size = 0;
        // SAFETY: the first call only tells the size, and the second gets that much memory.
        unsafe {
            InitializeProcThreadAttributeList(null_mut(), Self::MOST, 0, &mut size);
            let mut memory = vec![0usize; size.div_ceil(size_of::<usize>())];
            checked(InitializeProcThreadAttributeList(
                memory.as_mut_ptr().cast(),
                Self::MOST,
                0,
                &mut size,
            ))?;
            Ok(Self(memory))
        }
    }

    fn list(&mut self) -> *mut c_void {
        self.0.as_mut_ptr().cast()
    }

    /// An empty value is left out.
    ///
    /// # Safety
    /// The value must be what this attribute takes, and last until the process has been made.
    unsafe fn set(&mut self, attribute: u32, value: *const c_void, size: usize) -> io::Result<()> {
        if size == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        checked(unsafe {
            UpdateProcThreadAttribute(
                self.list(),
                0,
                attribute as usize,
                value,
                size,
                null_mut(),
                null(),
            )
        })
    }
}

impl Drop for Attributes {
    fn drop(&mut self) {
        // SAFETY: the list was initialized.
        unsafe { DeleteProcThreadAttributeList(self.list()) };
    }
}
