//! `set`, `shift` and `shopt`.

use super::flags::Flags;
use super::{Outcome, Words, misused, number, print_line};
use crate::shell::state::options::{Options, Row};
use crate::shell::state::{Shell, Unwind, show};

pub struct Switches<'a> {
    pub operands: Words<'a>,
    /// `--` was given, so the operands replace the arguments even if there are none.
    separated: bool,
    /// A bare `-o`, or with `false` a bare `+o`.
    listing: Option<bool>,
}

/// Reads the options of `set` or, with `invoked`, those of `sh` itself.
pub fn parse_switches<'a>(
    words: Words<'a>,
    options: &mut Options,
    invoked: bool,
) -> Result<Switches<'a>, String> {
    let mut switches = Switches { operands: words, separated: false, listing: None };
    while let [[sign @ (b'-' | b'+'), letters @ ..], rest @ ..] = switches.operands {
        let on = *sign == b'-';
        switches.operands = rest;
        match letters {
            [] | b"-" if on => {
                switches.separated = !letters.is_empty();
                if letters.is_empty() && !invoked {
                    options.set(Options(Options::XTRACE.0 | Options::VERBOSE.0), false);
                }
                return Ok(switches);
            }
            b"-posix" if invoked => {
                options.set(Options::POSIX, true);
                continue;
            }
            b"-login" if invoked => {
                options.set(Options::LOGIN, true);
                continue;
            }
            // The first is never read, and `Shell::begin` looks for the second.
            b"-norc" | b"-noprofile" if invoked => continue,
            [b'-', ..] => return Err(format!("unknown option -{}", show(letters))),
            _ => {}
        }
        for &letter in letters {
            let option = match letter {
                b'o' | b'O' if letter == b'o' || invoked => {
                    let Some(name) = switches.operands.split_off_first() else {
                        switches.listing = Some(on);
                        continue;
                    };
                    let rows: &[Row] = if letter == b'o' { &Options::SET } else { &Options::SHOPT };
                    Options::named(rows, name)
                        .ok_or_else(|| format!("unknown option `{}`", show(name)))?
                }
                b'c' if invoked => {
                    options.set(Options::FROM_ARGUMENT, true);
                    continue;
                }
                b's' if invoked => Options::FROM_STDIN,
                b'i' if invoked => Options::INTERACTIVE,
                b'l' if invoked => Options::LOGIN,
                _ => Options::lettered(letter).ok_or_else(|| {
                    format!("unknown option {}{}", char::from(*sign), letter.escape_ascii())
                })?,
            };
            options.set(option, on);
        }
    }
    Ok(switches)
}

pub fn set(shell: &mut Shell, words: Words<'_>) -> Outcome {
    if words.is_empty() {
        return super::show::all_variables(shell);
    }
    let mut options = shell.state.options;
    let switches = parse_switches(words, &mut options, false).or_else(misused)?;
    if shell.state.options.has(Options::POSIX) && !options.has(Options::POSIX) {
        shell.leave_posix_mode();
    }
    shell.state.options = options;
    if let Some(readable) = switches.listing {
        Options::SET.iter().try_for_each(|row| {
            print_option(shell, row, (!readable).then_some(["set +o", "set -o"]))
        })?;
    }
    if switches.separated || !switches.operands.is_empty() {
        shell.set_arguments(switches.operands);
    }
    if options.has(Options::NOEXEC) && !options.has(Options::INTERACTIVE) {
        shell.status = 0;
        return Err(Unwind::Exit.into());
    }
    Ok(0)
}

/// As a table, or as one of two commands: for off and for on.
fn print_option(
    shell: &Shell,
    &(name, _, option): &Row,
    commands: Option<[&str; 2]>,
) -> Outcome<()> {
    let on = shell.state.options.has(option);
    let line = match commands {
        Some(commands) => format!("{} {name}", commands[usize::from(on)]),
        None => format!("{name:15}\t{}", if on { "on" } else { "off" }),
    };
    print_line(shell, &[line.as_bytes()]).map(drop)
}

pub fn shift(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let count = match words {
        [] | [b"--"] => 1,
        [word] | [b"--", word] => number(word)?,
        _ => return misused("too many arguments"),
    };
    match usize::try_from(count) {
        Ok(count) if count <= shell.arguments.len() => shell.arguments.first += count,
        _ if shell.state.options.has(Options::SHIFT_VERBOSE) => {
            shell.warn(format_args!("shift: there are not {count} arguments"));
            return Ok(1);
        }
        _ => return Ok(1),
    }
    Ok(0)
}

pub fn shopt(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "opqsu")?;
    let (rows, commands): (&[Row], _) = match flags.has(b'o') {
        true => (&Options::SET, ["set +o", "set -o"]),
        false => (&Options::SHOPT, ["shopt -u", "shopt -s"]),
    };
    let commands = flags.has(b'p').then_some(commands);
    let wanted = (flags.has(b's') || flags.has(b'u')).then(|| flags.has(b's'));
    if flags.operands.is_empty() {
        let mut listed =
            rows.iter().filter(|row| wanted.is_none_or(|on| on == shell.state.options.has(row.2)));
        listed.try_for_each(|row| print_option(shell, row, commands))?;
    }
    let mut all_on = true;
    for &name in flags.operands {
        let row = rows.iter().find(|row| row.0.as_bytes() == name);
        match (row, wanted) {
            (None, _) => shell.warn(format_args!("shopt: unknown option `{}`", show(name))),
            (Some(row), Some(on)) => shell.state.options.set(row.2, on),
            (Some(row), None) if !flags.has(b'q') => print_option(shell, row, commands)?,
            (Some(_), None) => {}
        }
        all_on &= row.is_some_and(|row| wanted.is_some() || shell.state.options.has(row.2));
    }
    Ok((!all_on).into())
}
