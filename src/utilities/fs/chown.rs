//! `chown` and `chgrp`.

use super::describe::quoted;
use super::report::{Explain, Report, failure};
use super::walk::{Links, Node, Visitor, Walk};
use crate::shell::files::Files;
use crate::shell::utility::Stop;
use crate::sys::fs::{Follow, Kind, Status};
use crate::sys::users::Accounts;
use crate::utilities::options::{Arguments, invalid, show, usage};
use crate::utilities::{Job, Result};

const SYNTAX: &str = "R|recursive v|verbose c|changes f|silent|quiet reference= from= \
    h|no-dereference dereference H L P preserve-root no-preserve-root";

/// An id, with the name or number that a message shows for it.
type Account = Option<(u32, Vec<u8>)>;

#[derive(Default)]
struct Owners {
    user: Account,
    group: Account,
}

struct Names {
    users: Accounts,
    groups: Accounts,
}

struct Chown<'a> {
    files: &'a Files,
    names: Names,
    wanted: Owners,
    /// Only files that have these are changed.
    from: Option<Owners>,
    follow: Follow,
    recursive: bool,
    /// The last of `-v` and `-c`.
    tells: Option<&'static str>,
    silent: bool,
    /// The identity of `/`, under `--preserve-root`.
    spared: Option<(u64, u64)>,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let mut args = job.parse(SYNTAX)?;
    let is_chgrp = job.name == b"chgrp";
    let names = Names { users: Accounts::users(), groups: Accounts::groups() };
    let tells = args.last_of(&["v", "c"]);
    if tells.is_some() {
        job.defer_to_name_service()?;
    }
    args.expect_operands(if args.has("reference") { 1 } else { 2 }, usize::MAX)?;
    let mut wanted = match args.value("reference") {
        Some(path) => names.of(&job.files.status(path, Follow::Yes).cannot("stat", path)?),
        None if is_chgrp => {
            Owners { user: None, group: account(job, &names.groups, args.operands.remove(0))? }
        }
        None => names.parse(job, args.operands.remove(0))?,
    };
    wanted.user.take_if(|_| is_chgrp);
    let (links, follow) = treatment_of_links(&args)?;
    let spares_root = args.has("R")
        && args.last_of(&["preserve-root", "no-preserve-root"]) == Some("preserve-root");
    let root = spares_root.then(|| job.files.status(b"/", Follow::Yes).ok()).flatten();
    let chown = Chown {
        files: job.files,
        from: args.value("from").map(|word| names.parse(job, word)).transpose()?,
        names,
        wanted,
        follow,
        recursive: args.has("R"),
        tells,
        silent: args.has("f"),
        spared: root.map(|root| root.identity()),
    };
    let walk = Walk { links, ..Walk::default() };
    job.each_operand(&args.operands, |job, path| {
        match Node::operand(job.files, path, links).cannot("access", path) {
            Ok(root) => walk.run_shared(job, &root, &(), &chown, chown.silent),
            Err(error) => Report::Direct(job).excuse(error, chown.silent),
        }
    })
}

/// Which links the walk follows, and whether a change is made to a link's target.
fn treatment_of_links(args: &Arguments<'_>) -> Result<(Links, Follow)> {
    let asked = args.last_of(&["h", "dereference"]);
    let follow = if asked == Some("h") { Follow::No } else { Follow::Yes };
    match args.last_of(&["H", "L", "P"]) {
        _ if !args.has("R") && follow == Follow::No => Ok((Links::Never, follow)),
        _ if !args.has("R") => Ok((Links::Operands, follow)),
        Some("H") => Ok((Links::Operands, follow)),
        Some("L") => Ok((Links::Always, follow)),
        _ if asked == Some("dereference") => Err(usage("-R --dereference needs -H or -L")),
        _ => Ok((Links::Never, Follow::No)),
    }
}

fn account(job: &Job<'_>, accounts: &Accounts, word: &[u8]) -> Result<Account> {
    if word.is_empty() {
        return Ok(None);
    }
    match job.account_id(accounts, word)? {
        // To the system, this one means "no change".
        u32::MAX => Err(invalid("id", word)),
        id => Ok(Some((id, word.strip_prefix(b"+").unwrap_or(word).to_vec()))),
    }
}

impl Names {
    fn of(&self, status: &Status) -> Owners {
        Owners {
            user: Some((status.owner, self.users.name_or_number(status.owner))),
            group: Some((status.group, self.groups.name_or_number(status.group))),
        }
    }

    /// `USER`, `USER:GROUP`, `:GROUP`, or `USER:` for the user's login group.
    fn parse(&self, job: &mut Job<'_>, word: &[u8]) -> Result<Owners> {
        let dot = || memchr::memchr(b'.', word).filter(|_| self.users.named(word).is_none());
        let Some(at) = memchr::memchr(b':', word).or_else(dot) else {
            return Ok(Owners { user: account(job, &self.users, word)?, group: None });
        };
        let name = &word[..at];
        let user = account(job, &self.users, name)?;
        let mut group = account(job, &self.groups, &word[at + 1..])?;
        if user.is_some() && group.is_none() {
            let id = self.users.named(name).and_then(|user| user.primary_group());
            let id = id.ok_or_else(|| invalid("owner", word))?;
            group = Some((id, self.groups.name_or_number(id)));
        }
        if word[at] == b'.' {
            job.defer_to_name_service()?;
            job.note(format_args!("warning: '.' should be ':': '{}'", show(word)))?;
        }
        Ok(Owners { user, group })
    }
}

impl Owners {
    fn ids(&self) -> [Option<u32>; 2] {
        [&self.user, &self.group].map(|account| account.as_ref().map(|account| account.0))
    }

    fn hold_for(&self, status: &Status) -> bool {
        let [user, group] = self.ids();
        user.is_none_or(|id| id == status.owner) && group.is_none_or(|id| id == status.group)
    }

    /// Those of the two that `like` has.
    fn spell(&self, like: &Self) -> Vec<u8> {
        let pairs = [(&self.user, &like.user), (&self.group, &like.group)];
        let names = pairs.iter().filter_map(|(own, other)| other.as_ref().and(own.as_ref()));
        names.map(|account| &account.1[..]).collect::<Vec<_>>().join(&b':')
    }
}

impl Chown<'_> {
    fn change(&self, node: &Node<'_>, report: &mut Report<'_, '_>) -> Result {
        // By its whole path, so that the policy sees where a link leads.
        let relocated;
        let may_be_link = node.kind == Kind::Symlink || node.follow == Follow::Yes;
        let place = if may_be_link && node.follow != self.follow {
            relocated = self.files.locate(node.path, self.follow).cannot("access", node.path)?;
            &relocated
        } else {
            &node.place
        };
        let needs_status = self.from.is_some() || self.tells.is_some();
        let old = needs_status.then(|| place.status(self.follow).cannot("access", node.path));
        let old = old.transpose()?;
        let is_chosen = self.from.as_ref().zip(old).is_none_or(|(from, old)| from.hold_for(&old));
        if is_chosen {
            let [user, group] = self.wanted.ids();
            let changed = place.set_owner_through(user, group, self.follow);
            changed.cannot("change the owner of", node.path)?;
        }
        old.map_or(Ok(()), |old| self.tell(node.path, &old, is_chosen, report))
    }

    fn tell(
        &self,
        path: &[u8],
        old: &Status,
        is_chosen: bool,
        report: &mut Report<'_, '_>,
    ) -> Result {
        let wanted = &self.wanted;
        let is_group = wanted.user.is_none() && wanted.group.is_some();
        let what: &[u8] = if is_group { b"group of " } else { b"ownership of " };
        let name = quoted(path);
        let before = self.names.of(old).spell(wanted);
        let after = wanted.spell(wanted);
        match self.tells {
            Some(_) if is_chosen && !wanted.hold_for(old) => report.print(&[
                b"changed ",
                what,
                &name,
                b" from ",
                &before,
                b" to ",
                &after,
                b"\n",
            ]),
            Some("v") if after.is_empty() => report.print(&[what, &name, b" retained\n"]),
            Some("v") => {
                let kept = if is_chosen { &after } else { &before };
                report.print(&[what, &name, b" retained as ", kept, b"\n"])
            }
            _ => Ok(()),
        }
    }

    fn change_or_excuse(&self, node: &Node<'_>, report: &mut Report<'_, '_>) -> Result {
        self.change(node, report).or_else(|error: Stop| report.excuse(error, self.silent))
    }
}

impl Visitor for Chown<'_> {
    type Inside = ();

    fn visit(&self, node: &Node<'_>, _: &(), report: &mut Report<'_, '_>) -> Result<Option<()>> {
        if !self.recursive || !node.is_directory() {
            return self.change_or_excuse(node, report).map(|()| None);
        }
        if self.spared.is_some() && self.spared == Some(node.status()?.identity()) {
            return Err(failure(format!("'{}' is the root, which is preserved", show(node.path))));
        }
        Ok(Some(()))
    }

    /// A directory comes last, so that its new owner cannot alter it under the walk.
    fn leave(&self, node: &Node<'_>, _: &(), _: &(), report: &mut Report<'_, '_>) -> Result {
        self.change_or_excuse(node, report)
    }
}
