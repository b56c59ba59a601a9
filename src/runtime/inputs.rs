//! A command's flags and arguments: checking them, and the variables that carry them.

use crate::error::{Error, ErrorKind, Result};
use crate::project::{Arg, Command, Flag, ValueType};
use crate::sys::os_str::OsStrExt;
use std::ffi::{OsStr, OsString};

/// Flags by their long names. The last of a name wins.
type Flags = [(String, OsString)];

/// Says which values are not known yet, and so pass.
type IsUnknown<'a> = &'a dyn Fn(&OsStr) -> bool;

pub(crate) fn check(
    command: &Command,
    flags: &Flags,
    args: &[OsString],
    is_unknown: IsUnknown<'_>,
) -> Result<()> {
    let names = || command.flags.iter().map(|flag| flag.name.as_str());
    let unknown =
        flags.iter().filter(|(name, _)| names().all(|known| known != name)).map(|(name, _)| {
            Error::new(format!("unknown flag `--{name}` for command `{}`", command.name))
                .suggest(name, names())
        });
    let invalid = command
        .flags
        .iter()
        .filter(|flag| !given(flags, flag).is_some_and(is_unknown))
        .filter_map(|flag| check_flag(command, flag, given(flags, flag)).err());
    Error::all(unknown.chain(invalid).chain(check_args(command, args, is_unknown).err()))
        .map_err(|error| error.with_kind(ErrorKind::InvalidRequest))
}

fn given<'a>(flags: &'a Flags, flag: &Flag) -> Option<&'a OsStr> {
    flags.iter().rfind(|(name, _)| *name == flag.name).map(|(_, value)| value.as_os_str())
}

fn check_flag(command: &Command, flag: &Flag, value: Option<&OsStr>) -> Result<()> {
    let command = &command.name;
    let name = &flag.name;
    let value = match value {
        _ if flag.required && value.is_none_or(OsStr::is_empty) => {
            return Err(Error::new(format!(
                "required flag `--{name}` of command `{command}` is not set"
            )));
        }
        Some(value)
            if !value.is_empty() || flag.kind != ValueType::String || !flag.choices.is_empty() =>
        {
            value
        }
        _ => return Ok(()),
    };
    let checked = normal_form(flag.kind, value)
        .ok_or_else(|| format!("is not a valid {}", flag.kind.name()))
        .and_then(|normal| {
            check_choice(value, &flag.choices).or_else(|_| check_choice(&normal, &flag.choices))?;
            flag.kind.check(normal.as_bytes(), flag.validation.as_deref())
        });
    checked.map_err(|why| {
        let value = value.display();
        Error::new(format!(
            "invalid value for flag `--{name}` of command `{command}`: `{value}` {why}"
        ))
    })
}

fn check_args(command: &Command, values: &[OsString], is_unknown: IsUnknown<'_>) -> Result<()> {
    let Some(last) = command.args.last() else { return Ok(()) };
    let name = &command.name;
    let usage = || format!("usage: ivk cmd {name} {}", Arg::usage(&command.args));
    let missing = command.args.iter().skip(values.len()).filter(|arg| arg.required);
    let missing: Vec<_> = missing.map(|arg| format!("`{}`", arg.name)).collect();
    if !missing.is_empty() {
        let missing = missing.join(", ");
        return Err(Error::new(format!(
            "missing required arguments of command `{name}`: {missing}"
        ))
        .hint(usage()));
    }
    if let Some(extra) = values.get(command.args.len()).filter(|_| !last.variadic) {
        let extra = extra.display();
        let most = command.args.len();
        let message = format!(
            "too many arguments for command `{name}`: it takes {most}, and `{extra}` is one more"
        );
        return Err(Error::new(message).hint(usage()));
    }
    let declared = command.args.iter().chain(std::iter::repeat(last));
    Error::all(values.iter().zip(declared).filter(|(value, _)| !is_unknown(value)).filter_map(
        |(value, arg)| {
            let checked = check_choice(value, &arg.choices);
            let why =
                checked.and(arg.kind.check(value.as_bytes(), arg.validation.as_deref())).err()?;
            let arg = &arg.name;
            let value = value.display();
            Some(Error::new(format!(
                "invalid value for argument `{arg}` of command `{name}`: `{value}` {why}"
            )))
        },
    ))
}

fn check_choice(value: &OsStr, choices: &[String]) -> Result<(), String> {
    if choices.is_empty() || choices.iter().any(|choice| value == choice.as_str()) {
        return Ok(());
    }
    Err(format!("is not one of {}", choices.join(", ")))
}

/// The `ARG…`, `INVOWK_ARG_…` and `INVOWK_FLAG_…` variables.
pub(crate) fn variables(
    command: &Command,
    flags: &Flags,
    args: &[OsString],
) -> Vec<(OsString, OsString)> {
    let mut variables = Vec::new();
    let mut set = |name: String, value: &OsStr| variables.push((name.into(), value.to_owned()));
    set("ARGC".into(), args.len().to_string().as_ref());
    (1..).zip(args).for_each(|(number, value)| set(format!("ARG{number}"), value));
    for (index, arg) in command.args.iter().enumerate() {
        let name = variable_name("INVOWK_ARG_", &arg.name);
        let default = arg.default_value.as_ref().map(OsString::from);
        let values =
            args.get(index..).filter(|rest| !rest.is_empty()).unwrap_or(default.as_slice());
        if arg.variadic {
            set(format!("{name}_COUNT"), values.len().to_string().as_ref());
            (1..).zip(values).for_each(|(number, value)| set(format!("{name}_{number}"), value));
            set(name, &values.join(" ".as_ref()));
        } else if let Some(value) = values.first() {
            set(name, value);
        }
    }
    for flag in &command.flags {
        let absent = match flag.kind {
            ValueType::String => "",
            ValueType::Bool => "false",
            ValueType::Int | ValueType::Float => "0",
        };
        let value =
            given(flags, flag).unwrap_or(flag.default_value.as_deref().unwrap_or(absent).as_ref());
        set(
            variable_name("INVOWK_FLAG_", &flag.name),
            normal_form(flag.kind, value).as_deref().unwrap_or(value),
        );
    }
    variables
}

pub(crate) fn variable_name(prefix: &str, name: &str) -> String {
    format!("{prefix}{}", name.to_ascii_uppercase().replace('-', "_"))
}

/// A flag's value as the script sees it; `None` if it is not of the type.
fn normal_form(kind: ValueType, value: &OsStr) -> Option<OsString> {
    let text = || value.to_str();
    Some(match kind {
        ValueType::String => value.into(),
        ValueType::Bool => parse_bool(value)?.to_string().into(),
        ValueType::Int => parse_integer(text()?)?.to_string().into(),
        ValueType::Float => float_text(text()?)?.into(),
    })
}

pub(crate) fn parse_bool(value: &OsStr) -> Option<bool> {
    match value.to_str()? {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(false),
        _ => None,
    }
}

/// Takes a sign, `0x`, `0o`, `0b` and `_` between digits. Leading zeros are decimal.
fn parse_integer(text: &str) -> Option<i64> {
    let (sign, rest) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let (radix, digits) = match rest.get(..2) {
        Some("0x" | "0X") => (16, &rest[2..]),
        Some("0o" | "0O") => (8, &rest[2..]),
        Some("0b" | "0B") => (2, &rest[2..]),
        _ => (10, rest),
    };
    let is_group =
        |group: &str| !group.is_empty() && group.chars().all(|digit| digit.is_digit(radix));
    digits.split('_').all(is_group).then_some(())?;
    i64::from_str_radix(&format!("{sign}{}", digits.replace('_', "")), radix).ok()
}

/// The shortest text that reads back as the same number, with an exponent only if one was typed.
fn float_text(typed: &str) -> Option<String> {
    ValueType::Float.check(typed.as_bytes(), None).ok()?;
    let number: f64 = typed.parse().ok()?;
    let scientific = format!("{number:e}");
    let parts = scientific
        .split_once('e')
        .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)));
    Some(match parts {
        Some((digits, power @ (..-4 | 6..))) if typed.contains(['e', 'E']) => {
            format!("{digits}e{power:+03}")
        }
        _ if number.is_infinite() => if number > 0.0 { "+Inf" } else { "-Inf" }.into(),
        _ => number.to_string(),
    })
}
