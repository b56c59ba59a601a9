//! How a script's failures reach its stderr and its status.

use crate::sys::handle::Handle;
use crate::sys::relay::Sink;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

/// Tells of failures on the script's stderr, and remembers them. Clones share that.
#[derive(Clone)]
pub struct Reporter(Arc<Failures>);

struct Failures {
    stderr: Handle,
    has_told: AtomicBool,
    /// The first write or close that has failed.
    loss: OnceLock<String>,
}

impl Reporter {
    pub fn new(stderr: Handle) -> Self {
        Self(Arc::new(Failures { stderr, has_told: false.into(), loss: OnceLock::new() }))
    }

    pub fn say(&self, text: &[u8]) {
        let _ = Sink::new(&self.0.stderr).write_all(text);
    }

    pub fn fail(&self, message: impl AsRef<[u8]>) {
        self.0.has_told.store(true, Ordering::Relaxed);
        self.say(&[b"lua: ", message.as_ref(), b"\n"].concat());
    }

    /// Lost output fails the script, even if `pcall` or a finalizer swallows the error.
    pub fn note_loss(&self, message: String) {
        let _ = self.0.loss.set(message);
    }

    /// The script's status, once its files are closed.
    pub fn finish(&self) -> u8 {
        if self.0.has_told.load(Ordering::Relaxed) {
            return 1;
        }
        self.0.loss.get().inspect(|loss| self.fail(loss)).is_some().into()
    }

    /// Loses no output, since none is buffered.
    pub fn exit(&self, message: &str) -> ! {
        self.fail(message);
        std::process::exit(1)
    }
}
