//! Every status that a scan asked for, in order.
//!
//! A scan depends on nothing else, since a directory's stamp changes with its names. So while each
//! status stays the same, a new scan would find the same, and no directory need be listed.

use crate::record::{Reader, Writer};
use crate::run::inputs::{NO_STAMP, Scan, Stamp, stamp_of, status_of};
use crate::sys::fs::{Flags, Follow, Place, parent};
use crate::sys::handle::AsHandle;
use std::fs::File;

/// Empty if the scans met something whose stamp cannot be believed.
pub fn of(scans: &[Scan]) -> Vec<u8> {
    let mut steps = Writer::default();
    for scan in scans {
        for look in &scan.looks {
            if look.status.is_some_and(|status| !scan.started.finds_settled(&status)) {
                return Vec::new();
            }
            steps.text(&look.path).fixed(&look.status.as_ref().map_or(NO_STAMP, stamp_of));
        }
    }
    if scans.iter().all(|scan| scan.is_repeatable) { steps.0 } else { Vec::new() }
}

/// Whether there are any statuses, and each is as it was.
pub fn holds(stat_cache: &[u8]) -> bool {
    let mut fields = Reader(stat_cache);
    let mut steps = std::iter::from_fn(|| Some((fields.text()?, fields.fixed()?))).peekable();
    let mut open: Option<(&[u8], File)> = None;
    while let Some((path, stamp)) = steps.next() {
        // Names are found sooner from their directory than from the root.
        let directory = parent(path);
        if open.as_ref().is_none_or(|(known, _)| *known != directory)
            && steps.peek().is_some_and(|(next, _)| parent(next) == directory)
        {
            let opened = Place::absolute(directory).open(Flags::PATH, Follow::Yes);
            open = opened.ok().map(|handle| (directory, handle));
        }
        let place = match &open {
            Some((known, handle)) if *known == directory && known.len() < path.len() => {
                Place::new(Some(handle.as_handle()), &path[known.len()..])
            }
            _ => Place::absolute(path),
        };
        if !is_as_before(&place, &stamp) {
            return false;
        }
    }
    !stat_cache.is_empty()
}

fn is_as_before(place: &Place<'_>, stamp: &Stamp) -> bool {
    status_of(place).is_ok_and(|status| status.as_ref().map_or(NO_STAMP, stamp_of) == *stamp)
}
