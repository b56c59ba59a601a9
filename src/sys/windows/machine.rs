//! The size and the names of the machine.

use crate::sys::machine::Names;
use windows_sys::Wdk::System::SystemServices::RtlGetVersion;
use windows_sys::Win32::System::SystemInformation::{
    GlobalMemoryStatusEx, MEMORYSTATUSEX, OSVERSIONINFOW,
};

/// The processors that we may run on.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub use cores as installed_cores;
pub use cores as online_cores;

/// It is the same on every processor that Windows runs on.
pub fn page_size() -> usize {
    4096
}

/// The physical memory, in bytes.
pub fn memory() -> u64 {
    let mut status =
        MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the call writes one record.
    unsafe { GlobalMemoryStatusEx(&mut status) };
    status.ullTotalPhys
}

pub fn names() -> Names {
    let mut version = OSVERSIONINFOW {
        dwOSVersionInfoSize: size_of::<OSVERSIONINFOW>() as u32,
        ..Default::default()
    };
    // SAFETY: the call writes one record.
    unsafe { RtlGetVersion(&mut version) };
    Names {
        system: "Windows_NT".into(),
        host: super::resources::host_name(),
        release: format!("{}.{}", version.dwMajorVersion, version.dwMinorVersion).into(),
        version: version.dwBuildNumber.to_string().into(),
        machine: std::env::consts::ARCH.into(),
    }
}
