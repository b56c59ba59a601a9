//! Carries a helper's stdin and stdout through the engine, and offers them as one local socket.

use crate::agent::frames::send_all;
use crate::engine::{Attached, Stream};
use crate::sys::handle::AsHandle;
use crate::sys::relay::{Sink, relay};
use crate::sys::socket::{LocalStream, shutdown};
use crate::sys::{self, lock};
use std::io;
use std::net::Shutdown;
use std::sync::{Arc, Mutex};
use std::thread;

/// How much of a helper's first output is kept, in case it is the reason why it did not start.
const REMEMBERED: usize = 1000;

/// Closing the socket closes the engine's stream, and ends the threads that join the two.
pub struct Tunnel {
    pub socket: LocalStream,
    first_words: Arc<Mutex<Vec<u8>>>,
}

impl Tunnel {
    pub fn open(attached: Attached) -> io::Result<Self> {
        let (socket, inner) = LocalStream::pair()?;
        let input = inner.try_clone()?;
        let engine = attached.as_handle().try_clone_to_owned()?;
        thread::Builder::new().spawn(move || {
            let _ = relay(input, &mut Sink::new(&engine), None);
            shutdown(engine.as_handle(), Shutdown::Both)
        })?;
        let first_words = Arc::<Mutex<Vec<u8>>>::default();
        let words = Arc::clone(&first_words);
        thread::Builder::new().spawn(move || {
            if let Err(error) = pass_output(attached, &inner, &words) {
                lock(&words).extend(sys::describe(&error).as_bytes());
            }
            shutdown(inner.as_handle(), Shutdown::Both)
        })?;
        Ok(Self { socket, first_words })
    }

    pub fn first_words(&self) -> String {
        String::from_utf8_lossy(&lock(&self.first_words)).trim().replace(char::is_control, " ")
    }
}

fn pass_output(mut from: Attached, to: &LocalStream, words: &Mutex<Vec<u8>>) -> io::Result<()> {
    let mut room = REMEMBERED;
    while let Some((stream, bytes)) = from.next()? {
        let kept = &bytes[..bytes.len().min(room)];
        lock(words).extend(kept);
        room -= kept.len();
        if stream == Stream::Stdout {
            send_all(to, bytes)?;
        }
    }
    Ok(())
}
