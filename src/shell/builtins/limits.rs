//! `umask`, `ulimit` and `times`.

use super::flags::Flags;
use super::{Outcome, Words, failed, misused, print_line};
use crate::shell::exec::minutes_and_seconds;
use crate::shell::files::ModeChange;
use crate::shell::state::{Shell, show};
use crate::sys::fs::Errno;
use crate::sys::process::{Resource, Rlimit};
use crate::sys::resources::{self, processor_times};

pub fn umask(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "pS")?;
    let umask = &mut shell.state.files.umask;
    let Some(word) = flags.operands.first() else {
        let allowed = !umask.get();
        let class = |(name, shift): (char, u32)| {
            let letters = [('r', 4), ('w', 2), ('x', 1)]
                .into_iter()
                .filter(|(_, bit)| allowed >> shift & bit != 0);
            [name, '='].into_iter().chain(letters.map(|(letter, _)| letter)).collect::<String>()
        };
        let shown = if flags.has(b'S') {
            [('u', 6), ('g', 3), ('o', 0)].map(class).join(",")
        } else {
            format!("{:04o}", !allowed)
        };
        return print_line(
            shell,
            &[if flags.has(b'p') { b"umask " } else { b"" }, shown.as_bytes()],
        );
    };
    let mask = match word.first() {
        Some(b'0'..=b'9') => str::from_utf8(word)
            .ok()
            .and_then(|digits| u32::from_str_radix(digits, 8).ok())
            .filter(|&mask| mask <= 0o7777),
        _ => ModeChange::parse(word).map(|change| !change.apply(!umask.get() & 0o777, false, 0)),
    };
    let Some(mask) = mask else { return failed(format!("`{}` is not a mode", show(word))) };
    umask.set(mask);
    Ok(0)
}

/// The option's letter, the resource, its unit in bytes or 1, and what it limits.
const LIMITS: [(u8, Resource, u64, &str); 10] = [
    (b'c', Resource::Core, 512, "core file size (blocks)"),
    (b'd', Resource::Data, 1024, "data segment (kbytes)"),
    (b'f', Resource::Fsize, 512, "file size (blocks)"),
    (b'l', Resource::Memlock, 1024, "locked memory (kbytes)"),
    (b'm', Resource::Rss, 1024, "resident memory (kbytes)"),
    (b'n', Resource::Nofile, 1, "open files"),
    (b's', Resource::Stack, 1024, "stack size (kbytes)"),
    (b't', Resource::Cpu, 1, "processor time (seconds)"),
    (b'u', Resource::Nproc, 1, "processes"),
    (b'v', Resource::As, 1024, "virtual memory (kbytes)"),
];

/// Limits are kept for host programs. They bind the shell itself only where it is the process.
pub fn ulimit(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "HSacdflmnstuv")?;
    let mut chosen: Vec<_> =
        LIMITS.iter().filter(|limit| flags.has(limit.0) || flags.has(b'a')).collect();
    if chosen.is_empty() {
        chosen.push(&LIMITS[2]);
    }
    match (flags.operands, &chosen[..]) {
        ([], _) => {}
        ([word], [(_, resource, unit, _)]) => {
            return set_limit(shell, &flags, *resource, parse_limit(word, *unit)?);
        }
        _ => return misused("it sets one limit at a time"),
    }
    for &&(letter, resource, unit, meaning) in &chosen {
        let limit = current(shell, resource);
        let value = if flags.has(b'H') && !flags.has(b'S') { limit.maximum } else { limit.current };
        let label = if chosen.len() > 1 {
            format!("{meaning:28}(-{}) ", char::from(letter))
        } else {
            String::new()
        };
        print_line(
            shell,
            &[
                label.as_bytes(),
                value.map_or("unlimited".into(), |value| (value / unit).to_string()).as_bytes(),
            ],
        )?;
    }
    Ok(0)
}

fn current(shell: &Shell, resource: Resource) -> Rlimit {
    let kept = shell.state.definitions.limits.iter().find(|(kept, _)| *kept == resource);
    kept.map_or_else(|| resources::limit(resource), |(_, limit)| *limit)
}

fn parse_limit(word: &[u8], unit: u64) -> Outcome<Option<u64>> {
    match str::from_utf8(word).ok().and_then(|digits| digits.parse::<u64>().ok()?.checked_mul(unit))
    {
        None if word != b"unlimited" => failed(format!("`{}` is not a limit", show(word))),
        value => Ok(value),
    }
}

fn set_limit(
    shell: &mut Shell,
    flags: &Flags<'_>,
    resource: Resource,
    value: Option<u64>,
) -> Outcome {
    let old = current(shell, resource);
    let new = Rlimit {
        current: if flags.has(b'S') || !flags.has(b'H') { value } else { old.current },
        maximum: if flags.has(b'H') || !flags.has(b'S') { value } else { old.maximum },
    };
    let size = |limit: Option<u64>| limit.unwrap_or(u64::MAX);
    if shell.is_the_process() {
        shell.flush();
        resources::set_limit(resource, new)?;
        return Ok(0);
    } else if size(new.current) > size(new.maximum) {
        return Err(std::io::Error::from(Errno::INVAL).into());
    } else if size(new.maximum) > size(old.maximum) && resources::effective_user() != 0 {
        return Err(std::io::Error::from(Errno::PERM).into());
    }
    let limits = &mut shell.definitions_mut().limits;
    limits.retain(|(kept, _)| *kept != resource);
    limits.push((resource, new));
    Ok(0)
}

pub fn times(shell: &mut Shell, _: Words<'_>) -> Outcome {
    let lines =
        processor_times().map(|(user, system)| [user, system].map(minutes_and_seconds).join(" "));
    print_line(shell, &[lines.join("\n").as_bytes()])
}
