//! A umask of one's own, in a process whose umask must never change.
//!
//! The kernel applies the process's mask to all that we create. Where ours is looser, whoever
//! creates a file puts the missing bits back.

use crate::sys::os;
use std::sync::{Arc, OnceLock};

#[derive(Clone, Default)]
pub struct Umask {
    own: Option<u32>,
    process: Arc<OnceLock<u32>>,
}

impl Umask {
    /// The mask, if it has been set and so may differ from the process's.
    pub fn own(&self) -> Option<u32> {
        self.own
    }

    pub fn get(&self) -> u32 {
        self.own.unwrap_or_else(|| self.process())
    }

    /// The same process, with nothing masked.
    pub fn cleared(&self) -> Self {
        Self { own: Some(0), process: self.process.clone() }
    }

    pub fn set(&mut self, mask: u32) {
        self.own = Some(mask & 0o777);
    }

    /// The mode to ask for, and whether the kernel will give less than that.
    pub(super) fn apply(&self, mode: u32) -> (u32, bool) {
        match self.own {
            None => (mode, false),
            Some(own) => (mode & !own, mode & !own & self.process() != 0),
        }
    }

    fn process(&self) -> u32 {
        *crate::sys::fork::get_or_init(&self.process, || os::fs::process_umask().unwrap_or(0o022))
    }
}
