//! The back end for a Unix that is not Linux. It also builds on Linux, where it can be tested.

mod fs;
mod io;
mod process;
mod watchdog;

pub use fs::*;
pub use io::*;
pub use process::*;

/// The processors that we may run on.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
