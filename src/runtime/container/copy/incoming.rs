//! Fetches what has changed in the container. Nothing that it says is trusted, and no file of the
//! project changes before all have arrived.

use super::arrival::Arrival;
use super::missed::Missed;
use super::staging::{self, Staging};
use super::withheld::{Evidence, Withheld};
use super::{Script, WorkspaceCopy, text};
use crate::agent::files::{Entry, Form, Receiver, Sender, at};
use crate::agent::frames::{Inbox, Kind, malformed};
use crate::agent::removal::Removal;
use crate::error::{Context, Result};
use crate::runtime::container::progress::Progress;
use crate::sys::fs::Time;
use crate::sys::handle::AsHandle;
use std::collections::HashMap;
use std::io;

/// The most that one run brings back.
const MAX_BYTES: u64 = 16 << 30;
const MAX_PATH: usize = 4096;

pub fn action() -> &'static str {
    "cannot bring back the container's files"
}

impl WorkspaceCopy {
    /// A file that the container never got counts as changed here if it is newer than `since`.
    /// `script` is the one that has just ended, if these are its changes. Says whether there were any.
    pub(super) fn bring_changes(
        &mut self,
        listing: Vec<Entry>,
        since: Time,
        script: Option<&Script>,
        inbox: &mut Inbox,
    ) -> Result<bool> {
        let forms = check(&listing).context(action)?;
        let known = &self.manifest.files;
        let removed = known
            .iter()
            .rev()
            .filter(|(path, known)| !known.is_overruled() && !forms.contains_key(&path[..]));
        let removed: Vec<_> = removed.map(|(path, _)| path.clone()).collect();
        let weigh = |script: &Script| -> io::Result<(Withheld, Missed)> {
            let evidence = Evidence {
                context: &self.context,
                root: self.root.as_handle(),
                manifest: &self.manifest,
                commands: &script.commands,
                roles: &text::roles(&self.context, &script.commands),
                has_succeeded: script.has_succeeded,
                calls: &script.calls,
                has_own_rm: script.has_own_rm,
                is_there: &|path| forms.contains_key(path),
            };
            let missed = Missed::by(&evidence, self.state.as_deref())?;
            Ok((evidence.weigh(&missed.needed)?, missed))
        };
        let (withheld, missed) = script.map(weigh).transpose().context(action)?.unwrap_or_default();
        let context = self.context.clone();
        let report = || missed.report(&context, script.is_some_and(|it| it.has_succeeded));
        let mut changed = listing;
        changed.retain(|entry| {
            known.get(&entry.path).is_none_or(|it| !it.is_overruled() && it.theirs != entry.stamp)
        });
        if removed.is_empty() && changed.is_empty() && withheld.is_empty() {
            return report().map(|()| false);
        }
        let fetched = self.fetch(&mut changed, inbox);
        let staging = self.interrupt.check().and(fetched).and_then(|staging| {
            staging.as_ref().map(|it| it.name(&changed)).transpose()?;
            Ok(staging)
        });
        let staging = staging.context(|| format!("{}, so none has changed here", action()))?;
        let outcome = Arrival::new(self, staging, since, script.map(|it| &it.commands[..]))
            .apply(&withheld, &removed, &changed);
        self.save().context(action)?;
        outcome.and_then(|()| report()).map(|()| true)
    }

    /// Each goes into the result under its index, and its entry is brought up to date.
    fn fetch(&self, changed: &mut [Entry], inbox: &mut Inbox) -> io::Result<Option<Staging>> {
        let has_content = |entry: &Entry| entry.form != Form::Directory;
        let total = changed.iter().try_fold(0, add_size)?;
        if !changed.iter().any(has_content) {
            return Ok(None);
        }
        let mut staging = Staging::new(self.context.invowkfile.workspace())?;
        let mut write = |frames: &[u8]| self.link.send_frames(frames);
        let mut sender = Sender::new(&mut write);
        sender.frame(Kind::Get, &[])?;
        changed.iter().filter(|it| has_content(it)).try_for_each(|entry| sender.entry(entry))?;
        sender.finish(Kind::Done, &[])?;
        let mut progress = Progress::new(&self.context.io, "Copying from the container", total);
        let mut receiver = Receiver::new(inbox, self.link.socket().as_handle());
        let mut received = 0;
        for entry in &mut *changed {
            if has_content(entry) {
                let came = receiver.entry()?.filter(|it| it.path == entry.path);
                *entry = came.ok_or_else(malformed)?;
                received = add_size(received, entry)?;
                if !has_content(entry) {
                    // A process that still runs there has just replaced it.
                    entry.form = Form::Gone;
                }
            }
            let is_new = !self.manifest.files.contains_key(&entry.path);
            let mut fill =
                |to: &mut dyn io::Write| receiver.content(entry, to, &mut |it| progress.add(it));
            staging.add(entry, is_new, &mut fill).map_err(|error| at(&entry.path, &error))?;
            entry.target = Vec::new();
        }
        staging.finish(changed)?;
        receiver.entry()?.map_or(Ok(Some(staging)), |_| Err(malformed()))
    }
}

fn add_size(total: u64, entry: &Entry) -> io::Result<u64> {
    total.checked_add(entry.size).filter(|&total| total <= MAX_BYTES).ok_or_else(|| {
        let message = format!("with it they exceed the limit of {} GiB", MAX_BYTES >> 30);
        at(&entry.path, &io::Error::other(message))
    })
}

/// Each path must lead into the workspace, by directories that came before it.
fn check(listing: &[Entry]) -> io::Result<HashMap<&[u8], Form>> {
    let mut forms = HashMap::with_capacity(listing.len());
    for Entry { path, form, stamp, .. } in listing {
        // The path is Linux's. One that Windows would read otherwise is set aside on arrival.
        let above = &path[..memchr::memrchr(b'/', path).unwrap_or(0)];
        let is_sound = path.len() <= MAX_PATH
            && path.split(|&byte| byte == b'/').all(is_name)
            && !staging::is_ours(path)
            && (above.is_empty() || forms.get(above) == Some(&Form::Directory))
            && *form != Form::Gone
            && *stamp != 0;
        if !is_sound || forms.insert(&path[..], *form).is_some() {
            return Err(at(path, &io::Error::other("the workspace can have no file of that name")));
        }
    }
    Ok(forms)
}

pub fn sound_removal(entry: Entry) -> Option<Removal> {
    let path = entry.path.strip_suffix(b"/").unwrap_or(&entry.path);
    let is_sound = entry.path.is_empty() || path.split(|&byte| byte == b'/').all(is_name);
    Removal::from_entry(entry).filter(|_| is_sound)
}

fn is_name(name: &[u8]) -> bool {
    !(matches!(name, b"" | b"." | b"..") || name.contains(&0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_cannot_lead_out_of_the_workspace() {
        let entry = |path: &str, form| Entry { form, stamp: 1, ..Entry::gone(path.as_bytes()) };
        let with = |path| {
            let known =
                [entry("d", Form::Directory), entry("link", Form::Link), entry("f", Form::File)];
            check(&[&known[..], &[entry(path, Form::File)]].concat()).is_ok()
        };
        assert!(with("d/new") && with("..x"));
        for path in [
            "",
            "/etc/x",
            "..",
            "d/../../x",
            "d//x",
            "d/",
            "./x",
            "link/x",
            "f/x",
            "e/x",
            "f",
            "a\0",
        ] {
            assert!(!with(path), "{path:?}");
        }
    }
}
