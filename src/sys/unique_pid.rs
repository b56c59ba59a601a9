//! A pid for each of the scripts that share this process, since they name their files after it.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::Sender;

/// Above every pid of Linux and macOS.
const PID_LIMIT: u32 = 1 << 22;

/// A number that stands for this process, and that no other script or process has meanwhile.
#[derive(Debug)]
pub struct UniquePid {
    pub number: i32,
    /// The thread whose id it is ends when this is dropped.
    _thread: Option<Sender<()>>,
}

impl UniquePid {
    /// The first is the process's own.
    pub fn take() -> Self {
        static TAKEN: AtomicU32 = AtomicU32::new(0);
        let own = std::process::id();
        match TAKEN.fetch_add(1, Ordering::Relaxed) {
            0 => Self::of(own as i32),
            taken => Self::of_new_thread()
                .unwrap_or_else(|| Self::of((own + (1 + taken % 255) * PID_LIMIT) as i32)),
        }
    }

    /// One that is held elsewhere.
    pub fn of(number: i32) -> Self {
        Self { number, _thread: None }
    }

    /// What the system takes for it.
    pub fn for_system(&self) -> i32 {
        self.number % PID_LIMIT as i32
    }

    /// Linux takes a thread's id for that of its process, in `kill` and in `/proc`.
    #[cfg(target_os = "linux")]
    fn of_new_thread() -> Option<Self> {
        let (tell, told) = std::sync::mpsc::channel();
        let (thread, dropped) = std::sync::mpsc::channel();
        let hold = move || {
            let _ = tell.send(rustix::thread::gettid().as_raw_pid());
            dropped.recv()
        };
        std::thread::Builder::new().spawn(hold).ok()?;
        Some(Self { number: told.recv().ok()?, _thread: Some(thread) })
    }

    #[cfg(not(target_os = "linux"))]
    fn of_new_thread() -> Option<Self> {
        None
    }
}
