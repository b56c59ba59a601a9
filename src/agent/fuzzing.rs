//! Reads any bytes as frames, and each frame as the message of its kind.

use super::frames::{Inbox, Kind};
use super::message::{self, Hello, Request, Streams};

/// A request that can be read must also read the same after it is written again.
pub fn fuzz(bytes: &[u8]) {
    let Ok(stream) = crate::sys::stream::holding(bytes) else { return };
    let mut inbox = Inbox::default();
    while let Ok(Some((kind, payload))) = inbox.receive(&stream) {
        match kind {
            Kind::Hello => drop(Hello::decode(payload)),
            Kind::Entry => drop(super::files::Entry::decode(payload)),
            Kind::Start => drop(Streams::decode(payload)),
            Kind::Resize => drop(message::decode_size(payload)),
            Kind::Exit => drop(message::decode_exit(payload)),
            Kind::Consumed => drop(message::decode_count(payload)),
            Kind::Request => {
                if let Ok(written) = Request::decode(payload).map(|request| request.encode()) {
                    assert_eq!(Request::decode(&written).unwrap().encode(), written);
                }
            }
            _ => {}
        }
    }
}
