//! `wait`, `jobs`, `fg`, `bg`, `disown` and `kill`.

use super::declare::invalid_name;
use super::flags::Flags;
use super::trap::{list_signals, signal_named};
use super::{Failure, Outcome, Words, failed, misused, print_line};
use crate::shell::exec::{Job, Process};
use crate::shell::state::options::Options;
use crate::shell::state::value::integer;
use crate::shell::state::{Shell, show};
use crate::shell::syntax::{Context, is_name};
use crate::sys::UniquePid;
use crate::sys::describe;
use crate::sys::fs::Errno;
use crate::sys::handle::AsHandle;
use crate::sys::process::{Exit, group_of};
use crate::sys::signal::{Disposition, Signal, probe, route};
use crate::sys::stream;
use crate::sys::terminal::Foreground;
use std::io;
use std::sync::Arc;

/// The job that `%1`, `%%` or `%name` stands for.
fn job_named<'a>(shell: &'a Shell, word: &[u8]) -> Outcome<&'a Arc<Job>> {
    let name = word.strip_prefix(b"%").unwrap_or(word);
    let mut jobs = shell.jobs.all.iter().rev().filter_map(|job| Some((job, job.listed_text()?)));
    let found = match (name, integer(name)) {
        (b"" | b"%" | b"+", _) => jobs.next(),
        (b"-", _) => jobs.take(2).last(),
        (_, Some(number)) => jobs.find(|(job, _)| job.number as i64 == number),
        ([b'?', part @ ..], _) => jobs.find(|(_, text)| {
            part.is_empty() || text.windows(part.len()).any(|window| window == part)
        }),
        _ => jobs.find(|(_, text)| text.starts_with(name)),
    };
    let missing = || Failure::Message(127, format!("{}: no such job", show(word)).into());
    found.map(|(job, _)| job).ok_or_else(missing)
}

/// The pids that a job's name or a number stands for.
fn pids(shell: &Shell, word: &[u8]) -> Outcome<Vec<i32>> {
    if word.starts_with(b"%") {
        return Ok(job_named(shell, word)?.processes.iter().map(|process| process.pid).collect());
    }
    match integer(word).and_then(|pid| i32::try_from(pid).ok()) {
        Some(pid) => Ok(vec![pid]),
        None => failed(format!("`{}` is neither a pid nor a job", show(word))),
    }
}

fn has_any(job: &Job, pids: &[i32]) -> bool {
    job.processes.iter().any(|process| pids.contains(&process.pid))
}

fn all_pids(shell: &Shell, words: Words<'_>) -> Outcome<Vec<i32>> {
    Ok(words.iter().map(|word| pids(shell, word)).collect::<Outcome<Vec<_>>>()?.concat())
}

pub fn wait(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "np:")?;
    let pipefail = shell.state.options.has(Options::PIPEFAIL);
    let status_of = |job: &Job| job.exit(pipefail).map_or(127, Exit::status);
    if flags.has(b'n') {
        let pids = all_pids(shell, flags.operands)?;
        let ended = shell.wait_for_job(&|job| {
            job.is_outstanding() && (pids.is_empty() || has_any(job, &pids))
        })?;
        let Some(job) = ended.map(|index| shell.jobs.all.remove(index)) else { return Ok(127) };
        if let Some((name, last)) = flags.value(b'p').zip(job.processes.last()) {
            if !is_name(name) {
                return invalid_name(name);
            }
            let slot = shell.variable(name);
            shell.set_text(slot, last.pid.to_string().as_bytes())?;
        }
        return Ok(status_of(&job));
    } else if flags.has(b'p') {
        return misused("-p needs -n");
    }
    while flags.operands.is_empty()
        && let Some(index) =
            shell.wait_for_job(&|job| job.is_outstanding() || job.is_finishing_input())?
    {
        shell.jobs.all.remove(index);
    }
    let mut status = 0;
    for word in flags.operands {
        let pids = pids(shell, word)?;
        if let Some(ended) = shell.wait_for_substitution(&pids)? {
            status = ended;
            continue;
        }
        status = shell.wait_for_job(&|job| has_any(job, &pids))?.map_or(127, |index| {
            // It can be waited for again, but is no longer listed.
            shell.jobs.all[index].mark_awaited();
            status_of(&shell.jobs.all[index])
        });
    }
    Ok(status)
}

pub fn jobs(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "lpr")?;
    let chosen = all_pids(shell, flags.operands)?;
    shell.jobs.reap();
    let listed: Vec<_> =
        shell.jobs.all.iter().filter_map(|job| Some((job, job.listed_text()?))).collect();
    for (index, &(job, text)) in listed.iter().enumerate() {
        let exit = job.exit(shell.state.options.has(Options::PIPEFAIL));
        if flags.has(b'r') && exit.is_some() || !chosen.is_empty() && !has_any(job, &chosen) {
            continue;
        }
        // A job's end is reported once, even by a subshell.
        exit.inspect(|_| job.mark_reported());
        let pid = job.processes[0].pid;
        if flags.has(b'p') {
            // A bare pid reads as a running job's. A failed one's is there for `wait` to be given.
            if exit != Some(Exit::Code(0)) {
                print_line(shell, &[pid.to_string().as_bytes()])?;
            }
            continue;
        }
        let state = match exit {
            None => "Running".into(),
            Some(Exit::Code(0)) => "Done".into(),
            Some(exit) => format!("Done({})", exit.status()),
        };
        let mark = ["+", "-"].get(listed.len() - 1 - index).unwrap_or(&" ");
        let pid = if flags.has(b'l') { format!("{pid} ") } else { String::new() };
        print_line(shell, &[format!("[{}] {mark} {pid}{state:24}", job.number).as_bytes(), text])?;
    }
    Ok(0)
}

/// The job for `fg` or `bg`, and its process group.
fn controlled_job(shell: &Shell, words: Words<'_>) -> Outcome<(Arc<Job>, i32)> {
    let name = match Flags::parse(words, "")?.operands {
        [] => &b"%%"[..],
        [name] => *name,
        _ => return misused("it takes one job"),
    };
    let job = job_named(shell, name)?;
    match job.group.filter(|_| job.level == shell.state.level) {
        Some(group) => Ok((job.clone(), group)),
        None => failed(format!("{}: this shell did not start it under `set -m`", show(name))),
    }
}

pub fn background(shell: &mut Shell, words: Words<'_>) -> Outcome {
    shell.jobs.reap();
    let (_, group) = controlled_job(shell, words)?;
    send(shell, Some(Signal::CONT), -group)?;
    Ok(0)
}

pub fn foreground(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let (job, group) = controlled_job(shell, words)?;
    print_line(shell, &[job.listed_text().unwrap_or_default()])?;
    shell.settle_output()?;
    let _terminal = (!shell.run.pid_is_foreign).then(|| Foreground::give_to(group));
    // It may have ended already.
    let _ = send(shell, Some(Signal::CONT), -group);
    shell.wait_for_job(&|other| other.group == job.group)?;
    job.mark_awaited();
    Ok(job.exit(shell.state.options.has(Options::PIPEFAIL)).map_or(127, Exit::status))
}

pub fn disown(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "ah")?;
    let chosen = all_pids(
        shell,
        if flags.operands.is_empty() && !flags.has(b'a') { &[b"%%"] } else { flags.operands },
    )?;
    let level = shell.state.level;
    shell.jobs.all.retain(|job| {
        flags.has(b'h') || job.level != level || !flags.has(b'a') && !has_any(job, &chosen)
    });
    Ok(0)
}

pub fn kill(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let (name, targets): (&[u8], _) = match words {
        [b"-l" | b"-L", names @ ..] => return list_signals(shell, names),
        [b"-s" | b"-n", name, targets @ ..] => (name, targets),
        [[b'-', name @ ..], targets @ ..] if name != b"-" => (name, targets),
        targets => (b"TERM", targets),
    };
    let signal = match signal_named(name) {
        None if name != b"0" => return failed(format!("`{}` is not a signal", show(name))),
        signal => signal,
    };
    let targets = if let [b"--", rest @ ..] = targets { rest } else { targets };
    if targets.is_empty() {
        return misused("it needs a pid or a job");
    }
    shell.settle_output()?;
    shell.jobs.reap();
    let mut status = 0;
    for target in targets {
        let pids = pids(shell, target)
            .or_else(|_| failed(format!("{}: no such process or job", show(target))))?;
        let job = target.starts_with(b"%").then(|| job_named(shell, target).ok()).flatten();
        let pids = job.and_then(|job| job.group).map_or(pids, |group| vec![-group]);
        let sent: Vec<_> = pids.into_iter().map(|pid| send(shell, signal, pid)).collect();
        if let Some(Err(error)) = sent.last().filter(|_| sent.iter().all(Result::is_err)) {
            shell.warn(format_args!("kill: {}: {}", show(target), describe(error)));
            status = 1;
        }
    }
    Ok(status)
}

/// With no signal it only checks that one could be sent.
fn send(shell: &Shell, signal: Option<Signal>, pid: i32) -> io::Result<()> {
    if let Some(substitution) = shell.substitutions.iter().find(|worker| worker.id == pid) {
        return substitution.signal(signal);
    } else if let Some(pending) = shell.signals_of_subshell(pid) {
        signal.into_iter().for_each(|signal| pending.set(pending.get().with(signal)));
        return Ok(());
    }
    let own_child = processes(shell).filter(|process| process.pid == pid).last();
    match (signal, own_child) {
        // Its number may be another process's by now.
        (_, Some(child)) if child.exit().is_some() => Err(Errno::SRCH.into()),
        (Some(signal), Some(_)) => signal.send(pid),
        (Some(signal), None) if leads_running_job(shell, pid.wrapping_neg()) => signal.send(pid),
        (Some(signal), None) => send_to_other(shell, signal, pid),
        (None, _) => probe(as_script(shell, pid).map_or(pid, UniquePid::for_system)),
    }
}

/// The script's `$$`, if that is what `pid` is.
fn as_script(shell: &Shell, pid: i32) -> Option<&UniquePid> {
    shell.run.pid.get().filter(|own| own.number == pid)
}

fn leads_running_job(shell: &Shell, group: i32) -> bool {
    shell.jobs.all.iter().any(|job| job.group == Some(group) && !job.has_ended())
}

fn processes(shell: &Shell) -> impl Iterator<Item = &Process> {
    shell.jobs.all.iter().flat_map(|job| &job.processes)
}

/// Nothing is sent to a library's caller, or under a policy to anyone outside the script.
fn send_to_other(shell: &Shell, signal: Signal, pid: i32) -> io::Result<()> {
    let run = &shell.run;
    let confined = shell.state.files.policy().is_some();
    let own_group = pid == 0 || Some(pid) == group_of(0).map(|group| -group);
    let script = as_script(shell, pid);
    let is_script = script.is_some();
    let is_here = pid == std::process::id() as i32 || (is_script && !run.owns_process);
    if is_here && (signal.kills() || !run.owns_process) {
        let uncatchable = matches!(signal, Signal::KILL | Signal::PIPE);
        // That fails for a signal that has been ignored from the start.
        if !run.owns_process || uncatchable || route(signal, Disposition::Catch) {
            shell.signal_script(signal);
        }
    } else if let Some(line) = run.line_to_script.get().filter(|_| is_script && signal.kills()) {
        stream::write(line.as_handle(), &[signal.number() as u8]).map_err(|_| Errno::SRCH)?;
    } else if own_group && (!run.owns_process || run.pid_is_foreign || confined) {
        processes(shell)
            .filter(|job| job.exit().is_none())
            .for_each(|job| _ = signal.send(job.pid));
        run.mailbox.post(signal);
    } else if run.pid_is_foreign && (is_script || pid == -1) || confined && !is_script {
        return Err(Errno::PERM.into());
    } else {
        signal.send(script.map_or(pid, UniquePid::for_system))?;
    }
    Ok(())
}
