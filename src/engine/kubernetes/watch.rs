//! The changes of some pods, as the server reports them: one line of JSON each.

use crate::engine::client::{MAX_REPLY, Reply};
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::socket::shutdown;
use serde_json::Value;
use std::io::{self, BufRead, Read};
use std::net::Shutdown;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

pub enum Change {
    /// As the pod is now.
    Updated(Value),
    /// As the pod was last.
    Deleted(Value),
    None,
    /// The server reports no more. That is no failure: it limits how long a watch lasts.
    Ended,
}

pub struct Watch {
    changes: Receiver<Change>,
    connection: Handle,
}

impl Watch {
    pub(super) fn start(reply: Reply) -> io::Result<Self> {
        let connection = reply.stream.get_ref().as_handle().try_clone_to_owned()?;
        let head = reply.head.clone();
        let mut body = head.body(reply.into_stream(None))?;
        let (report, changes) = mpsc::sync_channel(16);
        thread::Builder::new().spawn(move || {
            while read_change(&mut body).is_some_and(|change| report.send(change).is_ok()) {}
        })?;
        Ok(Self { changes, connection })
    }

    pub fn next(&self, patience: Duration) -> Change {
        self.changes.recv_timeout(patience).unwrap_or_else(|error| match error {
            RecvTimeoutError::Timeout => Change::None,
            RecvTimeoutError::Disconnected => Change::Ended,
        })
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = shutdown(self.connection.as_handle(), Shutdown::Both);
    }
}

fn read_change(body: &mut impl BufRead) -> Option<Change> {
    let mut line = Vec::new();
    body.take(MAX_REPLY as u64).read_until(b'\n', &mut line).ok()?;
    let mut event: Value = serde_json::from_slice(&line).ok()?;
    let pod = event.get_mut("object")?.take();
    match event["type"].as_str()? {
        "ADDED" | "MODIFIED" => Some(Change::Updated(pod)),
        "DELETED" => Some(Change::Deleted(pod)),
        _ => None,
    }
}
