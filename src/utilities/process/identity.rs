//! `id`, `whoami`, `uname`, `arch`, `tty` and `nproc`.

use crate::sys::terminal::is_terminal;
use crate::sys::users::Accounts;
use crate::sys::{fs, machine, resources};
use crate::utilities::options::{number, show, usage};
use crate::utilities::{Job, Result};
use std::io::Write;

/// The real and the effective id of each, and the supplementary groups.
struct Identity {
    user: [u32; 2],
    group: [u32; 2],
    others: Vec<u32>,
}

impl Identity {
    fn own() -> Result<Self> {
        Ok(Self {
            user: [resources::user(), resources::effective_user()],
            group: [resources::group(), resources::effective_group()],
            others: resources::supplementary_groups()?,
        })
    }

    fn of(word: &[u8], users: &Accounts, groups: &Accounts) -> Option<Self> {
        let user = users.named(word).or_else(|| users.named(users.name_of(number(word)?)?))?;
        let joined = groups.all().iter().filter(|group| group.has_member(&user.name));
        Some(Self {
            user: [user.id; 2],
            group: [user.primary_group()?; 2],
            others: joined.map(|group| group.id).collect(),
        })
    }

    fn groups(&self, first: &[u32]) -> Vec<u32> {
        let mut all = Vec::new();
        for id in first.iter().chain(&self.others) {
            if !all.contains(id) {
                all.push(*id);
            }
        }
        all
    }
}

pub fn id(job: &mut Job<'_>) -> Result {
    let args = job.parse("u|user g|group G|groups n|name r|real")?;
    args.expect_operands(0, 1)?;
    let users = Accounts::users();
    let groups = Accounts::groups();
    if !args.has("u") || !args.operands.is_empty() {
        job.defer_to_name_service()?;
    }
    let who = match args.operands.first() {
        None => Identity::own()?,
        Some(word) => Identity::of(word, &users, &groups)
            .ok_or_else(|| job.unknown_account(format!("'{}': no such user", show(word))))?,
    };
    let which = usize::from(!args.has("r"));
    let (ids, accounts) = match ["u", "g", "G"].map(|name| args.has(name)) {
        [true, false, false] => (vec![who.user[which]], &users),
        [false, true, false] => (vec![who.group[which]], &groups),
        [false, false, true] => (who.groups(&who.group), &groups),
        [false, false, false] if !args.has("n") && !args.has("r") => {
            return Ok(writeln!(job.out, "{}", summary(&who, &users, &groups))?);
        }
        _ => return Err(usage("choose one of -u, -g and -G")),
    };
    let describe = |&id: &u32| match args.has("n") {
        true => name(job, accounts, id),
        false => Ok(id.to_string().into()),
    };
    let words = ids.iter().map(describe).collect::<Result<Vec<_>>>()?;
    Ok(job.out.line(&words.join(&b' '), b'\n')?)
}

fn name(job: &Job<'_>, accounts: &Accounts, id: u32) -> Result<Vec<u8>> {
    accounts
        .name_of(id)
        .map(Vec::from)
        .ok_or_else(|| job.unknown_account(format!("cannot find a name for the ID {id}")))
}

fn summary(who: &Identity, users: &Accounts, groups: &Accounts) -> String {
    let describe = |accounts: &Accounts, id| match accounts.name_of(id) {
        Some(name) => format!("{id}({})", show(name)),
        None => id.to_string(),
    };
    let mut text =
        format!("uid={} gid={}", describe(users, who.user[0]), describe(groups, who.group[0]));
    for (label, accounts, [real, effective]) in
        [("euid", users, who.user), ("egid", groups, who.group)]
    {
        if real != effective {
            text += &format!(" {label}={}", describe(accounts, effective));
        }
    }
    let all: Vec<_> =
        who.groups(&who.group[1..]).into_iter().map(|id| describe(groups, id)).collect();
    format!("{text} groups={}", all.join(","))
}

pub fn whoami(job: &mut Job<'_>) -> Result {
    job.parse("")?.expect_operands(0, 0)?;
    let name = name(job, &Accounts::users(), resources::effective_user())?;
    Ok(job.out.line(&name, b'\n')?)
}

pub fn uname(job: &mut Job<'_>) -> Result {
    let args = job.parse(
        "a|all s|kernel-name n|nodename r|kernel-release v|kernel-version m|machine p|processor \
         i|hardware-platform o|operating-system",
    )?;
    args.expect_operands(0, 0)?;
    let names = machine::names();
    let operating_system: &[u8] =
        if names.system == b"Linux" { b"GNU/Linux" } else { &names.system };
    let fields: [(&str, &[u8]); 8] = [
        ("s", &names.system),
        ("n", &names.host),
        ("r", &names.release),
        ("v", &names.version),
        ("m", &names.machine),
        ("p", b"unknown"),
        ("i", b"unknown"),
        ("o", operating_system),
    ];
    let is_shown = |name| match args.has("a") {
        true => !matches!(name, "p" | "i"),
        false => args.has(name) || (name == "s" && args.options.is_empty()),
    };
    let shown: Vec<_> =
        fields.iter().filter(|field| is_shown(field.0)).map(|field| field.1).collect();
    Ok(job.out.line(&shown.join(&b' '), b'\n')?)
}

pub fn arch(job: &mut Job<'_>) -> Result {
    job.parse("")?.expect_operands(0, 0)?;
    Ok(job.out.line(&machine::names().machine, b'\n')?)
}

pub fn tty(job: &mut Job<'_>) -> Result {
    let args = job.parse("s|silent|quiet")?;
    args.expect_operands(0, 0)?;
    let stdin = job.stdin()?;
    let name = match stdin.descriptor().filter(|&input| is_terminal(input)) {
        // Without `/proc` only its general name is known.
        Some(terminal) => fs::path_of(terminal).unwrap_or(b"/dev/tty".into()),
        None => {
            job.status = 1;
            b"not a tty".into()
        }
    };
    if args.has("s") { Ok(()) } else { Ok(job.out.line(&name, b'\n')?) }
}

pub fn nproc(job: &mut Job<'_>) -> Result {
    let args = job.parse("all ignore=")?;
    args.expect_operands(0, 0)?;
    let ignored = args.value("ignore").unwrap_or(b"0");
    let ignored: usize =
        number(ignored).ok_or_else(|| usage(format!("invalid number '{}'", show(ignored))))?;
    let setting = |name| {
        let first = job.shell.variable(name)?.split(|&byte| byte == b',').next()?;
        number(first.trim_ascii()).filter(|&count: &usize| count > 0)
    };
    let count = match args.has("all") {
        true => crate::sys::machine::installed_cores(),
        false => (setting("OMP_NUM_THREADS").unwrap_or_else(crate::sys::machine::cores))
            .min(setting("OMP_THREAD_LIMIT").unwrap_or(usize::MAX)),
    };
    Ok(writeln!(job.out, "{}", count.saturating_sub(ignored).max(1))?)
}
