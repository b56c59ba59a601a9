//! `env` and `printenv`.

use super::split_string::split_string;
use crate::shell::utility::{Program, Stop};
use crate::utilities::fs::report::Explain;
use crate::utilities::options::{Arguments, show, usage};
use crate::utilities::{Job, Result};

const SYNTAX: &str = "+ i|ignore-environment u|unset= 0|null C|chdir= S|split-string=";

type Words<'w> = &'w [&'w [u8]];

pub fn env(job: &mut Job<'_>) -> Result {
    let Some((mut args, text, rest)) = up_to_split_string(job.args) else {
        return run(job, &job.parse(SYNTAX)?);
    };
    let split = split_string(text, |name| job.shell.variable(&show(name)))?;
    let words: Vec<_> = split.iter().map(Vec::as_slice).chain(rest.iter().copied()).collect();
    let later = Arguments::parse(&words, SYNTAX)?;
    if later.has("S") {
        return Err(Stop::Unsupported("a second -S".into()));
    }
    args.options.extend(later.options);
    args.operands = later.operands;
    run(job, &args)
}

/// The options up to `-S`, its text, and the words after it, which may be the command's.
fn up_to_split_string<'w>(words: Words<'w>) -> Option<(Arguments<'w>, &'w [u8], Words<'w>)> {
    let may_be_it = |word: &&[u8]| word.starts_with(b"--s") || word.contains(&b'S');
    for count in words.iter().position(may_be_it)? + 1..=words.len() {
        match Arguments::parse(&words[..count], SYNTAX) {
            Ok(args) if let Some(text) = args.value("S") => {
                return Some((args, text, &words[count..]));
            }
            Ok(args) if !args.operands.is_empty() => break,
            _ => {}
        }
    }
    None
}

fn run(job: &mut Job<'_>, args: &Arguments<'_>) -> Result {
    let mut words = &args.operands[..];
    let starts_empty = words.first() == Some(&&b"-"[..]) && words.split_off_first().is_some();
    let mut environment =
        if starts_empty || args.has("i") { Vec::new() } else { job.shell.environment() };
    for name in args.values("u") {
        if name.is_empty() || name.contains(&b'=') {
            return Err(usage(format!("cannot unset '{}': Invalid argument", show(name))));
        }
        environment.retain(|variable| variable.0 != name);
    }
    while let [word, rest @ ..] = words
        && let Some(equals) = memchr::memchr(b'=', word)
    {
        let name = &word[..equals];
        let value = word[equals + 1..].to_vec();
        match environment.iter_mut().find(|variable| variable.0 == name) {
            Some(variable) => variable.1 = value,
            None => environment.push((name.to_vec(), value)),
        }
        words = rest;
    }
    let directory = args.value("C");
    match words {
        [] if directory.is_some() => Err(usage("-C needs a command")),
        [] => print(job, &environment, args.has("0")),
        _ if args.has("0") => Err(usage("-0 takes no command")),
        _ => {
            if let Some(path) = directory {
                let entered = job
                    .files
                    .clone()
                    .change_directory_physically(path)
                    .cannot("change directory to", path);
                let Some(()) = job.recover(entered)? else { return Ok(()) };
            }
            job.status = job.shell.run(&Program {
                words,
                environment: Some(&environment),
                directory,
                is_last: true,
                ..Program::default()
            })?;
            Ok(())
        }
    }
}

pub fn printenv(job: &mut Job<'_>) -> Result {
    let args = job.parse("+ 0|null")?;
    if args.operands.is_empty() {
        return print(job, &job.shell.environment(), args.has("0"));
    }
    for name in &args.operands {
        match job.shell.variable(&show(name)) {
            Some(value) => job.out.line(value, if args.has("0") { 0 } else { b'\n' })?,
            None => job.status = 1,
        }
    }
    Ok(())
}

fn print(job: &mut Job<'_>, environment: &[(Vec<u8>, Vec<u8>)], null: bool) -> Result {
    for (name, value) in environment {
        job.out.line(&[name, &b"="[..], value].concat(), if null { 0 } else { b'\n' })?;
    }
    Ok(())
}
