//! A command that does not end, and how to tell that it takes requests.

use super::{Script, TimeSpan};

/// A command's `service`.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Service {
    /// Its dependants start once this holds.
    pub ready: ReadyCheck,
    /// How long that may take.
    pub timeout: TimeSpan,
}

/// What shows that a service is ready. It is tried where the service runs.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum ReadyCheck {
    /// This script ends with 0.
    Script(Script),
    /// This TCP port takes a connection on the loopback address.
    Port(u16),
}
