//! The `ivk` binary: the library's command line, with the parts of `sys` that a library must not
//! choose for its caller.
#![cfg_attr(unix, no_main)]

#[cfg(unix)]
#[allow(unsafe_code)]
#[path = "sys/entry.rs"]
mod entry;

#[cfg(all(target_arch = "x86_64", target_env = "musl"))]
#[allow(unsafe_code)]
#[path = "sys/memory.rs"]
mod memory;

#[global_allocator]
static ALLOCATOR: ivk::Allocator = ivk::Allocator;

#[cfg(windows)]
fn main() -> std::process::ExitCode {
    ivk::main(std::env::args_os().collect()).into()
}
