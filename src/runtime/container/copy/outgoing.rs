//! Which of the project's files a container gets, and sending those that it lacks.

use super::manifest::{Known, Manifest};
use super::products::{Products, ToolDirectories, in_workspace, is_unchanged, repository_around};
use super::{WorkspaceCopy, staging};
use crate::agent::files::{self, Choice, Entry, Form, Receiver, Sender};
use crate::agent::frames::{Inbox, Kind, malformed};
use crate::agent::places;
use crate::agent::removal::Removal;
use crate::gitignore::GitIgnore;
use crate::runtime::ExecutionContext;
use crate::runtime::container::progress::Progress;
use crate::sys::fs::{self, Access, Follow, Place, is_within, parent, trim_slashes};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::os_str::OsStrExt;
use std::collections::HashMap;
use std::io;
use std::path::Path;

/// How many files a fresh container would get, and their size.
pub fn measure(context: &ExecutionContext, state: Option<&Path>) -> io::Result<(usize, u64)> {
    let root = Place::of(context.invowkfile.workspace()).open_directory(Follow::Yes)?;
    let chosen = choose(context, state, root.as_handle(), &Manifest::new()?, &|| Ok(()))?;
    let count = chosen.iter().filter(|entry| entry.form != Form::Directory).count();
    Ok((count, chosen.iter().map(|entry| entry.size).sum()))
}

/// Where volumes lie over the workspace. What they hold is not the project's.
pub fn mount_points(context: &ExecutionContext) -> Vec<Vec<u8>> {
    let targets =
        context.runtime.container.volumes.iter().map(|it| fs::clean(it.target.as_bytes()));
    let inner = targets.filter_map(|target| places::in_workspace(&target).map(Vec::from));
    inner.filter(|path| !path.is_empty()).collect()
}

/// All but what git ignores. Of that: what the graph declares, what the command cannot start
/// without, what containers have made, and what this one has already, until it is changed here.
fn choose(
    context: &ExecutionContext,
    state: Option<&Path>,
    root: HandleRef,
    manifest: &Manifest,
    check: &dyn Fn() -> io::Result<()>,
) -> io::Result<Vec<Entry>> {
    let workspace = context.invowkfile.workspace();
    let mut git = GitIgnore::new(workspace);
    let mount_points = mount_points(context);
    let mut needed = vec![context.effective_workdir()];
    needed.extend(context.script().ok().and_then(|script| script.file));
    let products = Products::of(workspace, state);
    let mut tools = ToolDirectories::new(workspace);
    let declared = context.graph_files.as_deref();
    let mut chosen = files::list(root, &mut |relative, is_directory| {
        check()?;
        if staging::is_ours(relative) || mount_points.iter().any(|it| it == relative) {
            return Ok(Choice::Skip);
        }
        let path = in_workspace(workspace, relative);
        let bytes = &fs::normal(path.as_os_str().as_bytes());
        // What a script has closed to us must not stop every later one.
        let is_open = || {
            let access =
                if is_directory { Access::READ_OK | Access::EXEC_OK } else { Access::READ_OK };
            path.is_symlink() || fs::check_access(&path, access).is_ok()
        };
        let is_taken = !git.ignores(&path, is_directory)
            || needed.iter().any(|it| it.starts_with(&path))
            || declared.is_some_and(|files| files.covers(bytes))
            || products.has(workspace, relative) && is_open()
            || manifest.shares(relative)
                && (is_directory && is_open()
                    || !is_directory && is_unchanged(workspace, relative, manifest.files[relative].ours)
                    // It would be of no use there with a part missing.
                    || tools.around(trim_slashes(parent(relative))).is_some()
                    || repository_around(relative).is_some());
        let is_searched = || {
            is_directory
                && (declared.is_some_and(|it| it.may_cover_inside(bytes))
                    || products.has_any_inside(relative) && is_open())
        };
        Ok(match is_taken {
            true => Choice::Take,
            false if is_searched() => Choice::Search,
            false => Choice::Skip,
        })
    })?;
    // A script would wait for ever at a FIFO whose other end is here.
    chosen.retain(|Entry { path, form, .. }| match form {
        Form::Fifo => manifest.shares(path),
        other => *other != Form::Device,
    });
    Ok(chosen)
}

impl WorkspaceCopy {
    pub(super) fn choose(&self, manifest: &Manifest) -> io::Result<Vec<Entry>> {
        let check = || self.interrupt.check();
        choose(&self.context, self.state.as_deref(), self.root.as_handle(), manifest, &check)
    }

    /// A directory that a running script has removed stays here until that script ends, if it holds
    /// files that were not sent. To send it again would undo the removal.
    pub(super) fn hold_back_removed(&self, chosen: &mut Vec<Entry>, calls: &[Removal]) {
        let removed: Vec<_> = calls.iter().filter(|it| it.is_recursive && !it.was_absent).collect();
        let holds_files = |path: &[u8]| {
            let directory = in_workspace(self.context.invowkfile.workspace(), path);
            directory.read_dir().is_ok_and(|mut entries| entries.next().is_some())
        };
        // What a directory holds comes right after it.
        let mut next = Vec::new();
        chosen.reverse();
        chosen.retain(|Entry { path, form, .. }| {
            let is_held_back = *form == Form::Directory
                && !self.manifest.files.contains_key(path)
                && removed.iter().any(|call| is_within(path, trim_slashes(&call.path)))
                && !is_within(&next, path)
                && holds_files(path);
            if !is_held_back {
                next.clone_from(path);
            }
            !is_held_back
        });
        chosen.reverse();
    }

    pub(super) fn send_changes(
        &mut self,
        mut chosen: Vec<Entry>,
        inbox: &mut Inbox,
    ) -> io::Result<()> {
        staging::settle_abandoned(self.context.invowkfile.workspace())?;
        let removed = self.surplus(&chosen);
        chosen.retain(|entry| {
            let known = self.manifest.files.get(&entry.path);
            known.is_none_or(|known| known.is_overruled() || known.ours != entry.stamp)
        });
        self.manifest.agreed = self.taken;
        if chosen.is_empty() && removed.is_empty() && !self.manifest.files.is_empty() {
            return self.save();
        }
        // If this is cut short, what it leaves must not pass for a script's work.
        let touched = removed.iter().chain(&chosen);
        touched.for_each(|entry| self.manifest.overrule(entry.path.clone(), entry.form));
        self.save()?;
        let sent = self.put(&removed, &chosen)?;
        for entry in removed.iter().chain(&chosen) {
            self.manifest.files.remove(&entry.path);
        }
        let mut receiver = Receiver::new(inbox, self.link.socket().as_handle());
        for (path, ours) in sent {
            let theirs = receiver.entry()?.filter(|it| it.path == path).ok_or_else(malformed)?;
            self.manifest
                .files
                .insert(path, Known { form: theirs.form, ours, theirs: theirs.stamp });
        }
        receiver.entry()?.map_or_else(|| self.save(), |_| Err(malformed()))
    }

    /// What the container has and should not, each before its directory. A volume's directory stays.
    fn surplus(&self, chosen: &[Entry]) -> Vec<Entry> {
        let forms: HashMap<_, _> = chosen.iter().map(|entry| (&entry.path, entry.form)).collect();
        let mount_points = mount_points(&self.context);
        let is_surplus = |(path, known): &(&Vec<u8>, &Known)| match forms.get(path) {
            Some(&form) => form != known.form,
            None => !mount_points.iter().any(|point| is_within(point, path)),
        };
        self.manifest
            .files
            .iter()
            .rev()
            .filter(is_surplus)
            .map(|(path, _)| Entry::gone(path))
            .collect()
    }

    /// Gives the path and the stamp of each that was still there.
    fn put(&self, removed: &[Entry], chosen: &[Entry]) -> io::Result<Vec<(Vec<u8>, u64)>> {
        let total = chosen.iter().map(|entry| entry.size).sum();
        let mut progress = Progress::new(&self.context.io, "Copying to the container", total);
        let mut write = |frames: &[u8]| self.link.send_frames(frames);
        let mut sender = Sender::new(&mut write);
        sender.frame(Kind::Put, &self.manifest.id)?;
        removed.iter().try_for_each(|entry| sender.entry(entry))?;
        let mut sent = Vec::with_capacity(chosen.len());
        for Entry { path, .. } in chosen {
            let opened = files::open(self.root.as_handle(), path);
            let entry = sender.file(path, opened, &mut |it| progress.add(it))?;
            sent.extend((entry.form != Form::Gone).then_some((entry.path, entry.stamp)));
        }
        sender.finish(Kind::Done, &[])?;
        Ok(sent)
    }
}
