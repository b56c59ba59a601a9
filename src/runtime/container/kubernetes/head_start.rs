//! Attaches to a new pod as soon as it runs, which its node reports up to a second later.

use super::pod::Pod;
use crate::engine::kubernetes::{Api, PodStream};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// No node starts a container sooner.
const EARLIEST: Duration = Duration::from_millis(100);
/// It takes this long to see that a pod's volumes are there.
const VOLUMES: Duration = Duration::from_millis(300);
/// The tries grow apart, so that a start loses at most this part of its time.
const PAUSE_DIVISOR: u32 = 12;
/// After that, a second is no longer worth the requests.
const LATEST: Duration = Duration::from_secs(10);

pub struct HeadStart<'a> {
    /// Only one pod of a run at a time is tried, to spare the API server.
    _turn: MutexGuard<'a, ()>,
    scheduled: Option<Instant>,
    /// Counted from then.
    due: Duration,
}

impl<'a> HeadStart<'a> {
    pub fn claim(turn: &'a Mutex<()>, has_volumes: bool) -> Option<Self> {
        let due = if has_volumes { EARLIEST + VOLUMES } else { EARLIEST };
        Some(Self { _turn: turn.try_lock().ok()?, scheduled: None, due })
    }

    /// How long it is until the next try, if one is planned.
    pub fn pause(&self) -> Option<Duration> {
        Some(self.due.saturating_sub(self.scheduled?.elapsed())).filter(|_| self.due < LATEST)
    }

    /// The node refuses while the container is not running, and that has no effect on it.
    pub fn try_attach(&mut self, api: &Api, pod: &Pod) -> Option<PodStream> {
        if !pod.is_scheduled() {
            return None;
        }
        let scheduled = *self.scheduled.get_or_insert_with(Instant::now);
        self.pause().filter(Duration::is_zero)?;
        let stream = api.attach(pod.name()).ok();
        self.due = scheduled.elapsed() + scheduled.elapsed() / PAUSE_DIVISOR;
        stream
    }
}
