//! The run's stdin, for commands that run together.
//!
//! They share the descriptor, and nothing reads it on their behalf. So a script that reads gets the
//! input, and one that does not leaves it, as it must under `curl | sh`.

use crate::runtime::Input;
use crate::sys::fs::{Kind, Status};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::{stream, terminal};

/// A terminal is not shared: nobody could tell which command their keys go to.
pub(super) fn shared(input: &Input) -> Input {
    match descriptor(input) {
        Some(descriptor) if !terminal::is_terminal(descriptor) => input.clone(),
        _ => Input::Empty,
    }
}

/// Whether a pipe or a file holds bytes that nothing has read. It takes none of them.
pub(super) fn has_unread_bytes(input: &Input) -> bool {
    let Some(descriptor) = descriptor(input) else { return false };
    let Ok(status) = Status::of(descriptor) else { return false };
    match status.kind {
        Kind::RegularFile => stream::position(descriptor).is_ok_and(|at| at < status.size),
        Kind::Fifo => stream::Peeker::new()
            .and_then(|peeker| peeker.peek(descriptor, &mut Vec::with_capacity(1)))
            .is_ok_and(|length| length > Some(0)),
        _ => false,
    }
}

fn descriptor(input: &Input) -> Option<HandleRef<'_>> {
    match input {
        Input::Inherit => Some(stream::stdin()),
        Input::Descriptor(descriptor) => Some(descriptor.as_handle()),
        Input::Empty | Input::Reader(_) => None,
    }
}
