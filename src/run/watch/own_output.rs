//! Knows the files that our own output goes to. Each run changes them, so they must bring none.

use crate::sys::fs::{Flags, Follow, Place, Status};
use crate::sys::handle::AsHandle;
use crate::sys::stream;

/// How the first line of a watch begins, and its line when it falls idle.
pub const FIRST_WORDS: &str = "Watch mode: initial execution of";
pub const IDLE_WORDS: &str = "Watching for changes (Ctrl+C to stop)...";

/// The files that stdout and stderr are redirected to.
#[derive(Default)]
pub struct Redirections(Vec<(u64, u64)>);

impl Redirections {
    pub fn find() -> Self {
        let streams = [stream::stdout(), stream::stderr()].into_iter();
        let files = streams.filter_map(|stream| Status::of(stream).ok()).filter(Status::is_file);
        Self(files.map(|status| status.identity()).collect())
    }

    pub fn lead_to(&self, status: &Status) -> bool {
        self.0.contains(&status.identity())
    }
}

/// Behind a pipe, as with `tee`, only its text gives such a file away.
pub fn is_transcript(path: &[u8]) -> bool {
    let place = Place::absolute(path);
    let Some(status) = place.status(Follow::Yes).ok().filter(Status::is_file) else { return false };
    let Ok(file) = place.open(Flags::RDONLY | Flags::NONBLOCK, Follow::Yes) else { return false };
    let has_at = |offset: u64, text: &str| {
        let mut found = vec![0; text.len()];
        stream::read_at(file.as_handle(), &mut found, offset).is_ok() && found == text.as_bytes()
    };
    let last_line = format!("→ {IDLE_WORDS}\n");
    has_at(0, &format!("→ {FIRST_WORDS}"))
        || has_at(status.size.saturating_sub(last_line.len() as u64), &last_line)
}
