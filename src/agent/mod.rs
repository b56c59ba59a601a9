//! What runs inside a container, and the framed protocol in which ivk speaks to it.
//!
//! The agent is a Linux ivk for the engine's architecture. One stream of `frames` carries all that
//! a run needs, so any engine that can start it with a stdin and a stdout can serve every feature.

pub mod channels;
pub mod files;
pub mod frames;
#[cfg(fuzzing)]
pub mod fuzzing;
#[cfg(target_os = "linux")]
mod inside;
pub mod layer;
pub mod message;
pub mod ownership;
pub mod places;
pub mod removal;
pub mod reopened;
pub mod small_files;

use crate::error::{Error, Result};
use std::ffi::OsString;

pub type Role = fn(&[OsString]) -> Result<u8>;

/// The roles that `ivk internal container-…` has inside a container.
pub fn role(name: &str) -> Option<Role> {
    match name {
        #[cfg(target_os = "linux")]
        "agent" => Some(inside::agent),
        #[cfg(target_os = "linux")]
        "job" => Some(inside::job),
        #[cfg(target_os = "linux")]
        "await-port" => Some(inside::await_port),
        #[cfg(target_os = "linux")]
        "reclaim" => Some(inside::reclaim),
        #[cfg(target_os = "linux")]
        "pod" => Some(inside::pod),
        #[cfg(target_os = "linux")]
        "install" => Some(inside::install),
        #[cfg(target_os = "linux")]
        "hosts" => Some(inside::hosts),
        _ => None,
    }
}

/// The role of a stand-in in a copied workspace, whose path is its name.
pub fn stand_in(path: &str) -> Option<Role> {
    match path.strip_prefix(places::BINARIES)? {
        #[cfg(target_os = "linux")]
        "/rm" => Some(inside::stand_in::rm),
        #[cfg(target_os = "linux")]
        "/find" => Some(inside::stand_in::find),
        _ => None,
    }
}

pub fn misused_role() -> Error {
    Error::new("this role is for ivk's own use")
}
