//! Tells a signal to every process of the console from one to us alone.

use crate::sys::signal::{Signal, SignalSet};
use std::io;

pub struct Witness;

impl Witness {
    /// Never comes here, where the signal itself says where it is from.
    pub const NEWS: Signal = Signal::URG;

    pub fn start(_: SignalSet) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn seen(&self) -> Option<SignalSet> {
        Some(super::signal::typed_signals())
    }
}
