//! The size and the names of the machine.

pub use super::os::machine::*;

/// What `uname` tells.
pub struct Names {
    pub system: Vec<u8>,
    pub host: Vec<u8>,
    pub release: Vec<u8>,
    pub version: Vec<u8>,
    pub machine: Vec<u8>,
}
