//! Every status that a scan asked for, in order.
//!
//! A scan depends on nothing else, since a directory's stamp changes with its names. So while each
//! status stays the same, a new scan would find the same, and no directory need be listed.
//!
//! They are kept in groups by directory, from which the kernel finds a name sooner than from the
//! root. An empty name stands for the directory itself, and an empty directory for whole paths.

use crate::record::{Reader, Writer};
use crate::run::inputs::{Look, NO_STAMP, Scan, stamp_of, status_of};
use crate::sys::fs::{Flags, Follow, Place, Status, parent, trim_slashes};
use crate::sys::handle::AsHandle;

/// Empty if the scans met something whose stamp cannot be believed.
pub fn of(scans: &[Scan]) -> Vec<u8> {
    let mut groups = Writer::default();
    for scan in scans {
        let is_settled = |look: &Look| look.status.is_none_or(|it| scan.started.finds_settled(&it));
        if !scan.is_repeatable || !scan.looks.iter().all(is_settled) {
            return Vec::new();
        }
        let mut rest = &scan.looks[..];
        while !rest.is_empty() {
            let (directory, length) = next_group(rest);
            let group;
            (group, rest) = rest.split_at(length);
            groups.text(directory).each(group, |out, look| {
                let name = look.path.get(directory.len()..).unwrap_or_default();
                out.text(name).fixed(&look.status.as_ref().map_or(NO_STAMP, stamp_of))
            });
        }
    }
    groups.0
}

/// The directory for the first few looks, and their number. For one it is not worth opening.
fn next_group(looks: &[Look]) -> (&[u8], usize) {
    let Some(second) = looks.get(1) else { return (b"", 1) };
    let directory = parent(&second.path);
    let belongs = |look: &&Look| match look.status {
        Some(_) if look.path == trim_slashes(directory) => true,
        _ => look.path.len() > directory.len() && parent(&look.path) == directory,
    };
    let group = &looks[..looks.iter().take_while(belongs).count()];
    let is_there = group.iter().any(|look| look.status.is_some());
    if group.len() > 2 && is_there { (directory, group.len()) } else { (b"", 1) }
}

/// Whether there are any statuses, and each is as it was.
pub fn holds(stat_cache: &[u8]) -> bool {
    let mut fields = Reader(stat_cache);
    while !fields.0.is_empty() {
        if check_group(&mut fields).is_none() {
            return false;
        }
    }
    !stat_cache.is_empty()
}

fn check_group(fields: &mut Reader<'_>) -> Option<()> {
    let directory = match fields.text()? {
        [] => None,
        path => Some(Place::absolute(path).open(Flags::PATH, Follow::Yes).ok()?),
    };
    let check = |fields: &mut Reader<'_>| {
        let status = match (&directory, fields.text()?) {
            (None, path) => status_of(&Place::absolute(path)),
            (Some(directory), []) => Status::of(directory).map(Some),
            (Some(directory), name) => status_of(&Place::new(Some(directory.as_handle()), name)),
        };
        (status.ok()?.as_ref().map_or(NO_STAMP, stamp_of) == fields.fixed()?).then_some(())
    };
    fields.each(check).map(drop)
}
