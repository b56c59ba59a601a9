//! A command's flags and positional arguments, and the values that they accept.

use crate::cue::re2;

/// One entry of `flags`.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Flag {
    /// The long name, without dashes.
    pub name: String,
    /// One line for help, or nothing.
    pub description: String,
    /// The one-letter alias.
    pub short: Option<char>,
    /// The type of its value.
    pub kind: ValueType,
    /// Whether it must be given.
    pub required: bool,
    /// The value when it is absent.
    pub default_value: Option<String>,
    /// A regular expression that must be found in its value.
    pub validation: Option<String>,
    /// The values that it may have; if empty, any.
    pub choices: Vec<String>,
}

/// One entry of `args`.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Arg {
    /// What help and the environment call it.
    pub name: String,
    /// One line for help, or nothing.
    pub description: String,
    /// The type of its value; never `Bool`.
    pub kind: ValueType,
    /// Whether it must be given.
    pub required: bool,
    /// The value when it is absent.
    pub default_value: Option<String>,
    /// A regular expression that must be found in its value.
    pub validation: Option<String>,
    /// The values that it may have; if empty, any.
    pub choices: Vec<String>,
    /// Whether it takes all remaining positionals.
    pub variadic: bool,
}

/// The type of a flag or an argument.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ValueType {
    /// Anything.
    #[default]
    String,
    /// Decimal digits, perhaps after a minus sign.
    Int,
    /// A floating-point number, such as `1e3`, `.5` or `inf`.
    Float,
    /// `true` or `false`.
    Bool,
}

impl ValueType {
    pub(super) const NAMES: [(&str, Self); 4] = [
        ("string", Self::String),
        ("int", Self::Int),
        ("float", Self::Float),
        ("bool", Self::Bool),
    ];

    /// The name in an invowkfile.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    /// Checks a value against this type and a regular expression.
    ///
    /// # Errors
    /// Why the value is refused, as the end of a sentence that starts with the value.
    pub fn check(self, value: &[u8], validation: Option<&str>) -> Result<(), String> {
        let expected = match self {
            Self::Int if !is_integer(value) => "an integer",
            Self::Float if !is_float(value) => "a number",
            Self::Bool if value != b"true" && value != b"false" => "true or false",
            _ => return validation.map_or(Ok(()), |pattern| check_pattern(pattern, value)),
        };
        Err(format!("is not compatible with type {}: expected {expected}", self.name()))
    }
}

fn check_pattern(pattern: &str, value: &[u8]) -> Result<(), String> {
    match re2::is_match(pattern, value) {
        Ok(true) => Ok(()),
        Ok(false) => Err(format!("does not match required pattern `{pattern}`")),
        Err(why) => Err(format!("cannot be checked against the pattern `{pattern}`: {why}")),
    }
}

fn is_integer(value: &[u8]) -> bool {
    let digits = value.strip_prefix(b"-").unwrap_or(value);
    !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
}

fn is_float(value: &[u8]) -> bool {
    let number = str::from_utf8(value).ok().and_then(|text| text.parse::<f64>().ok());
    // Digits that round to infinity are out of range; the word `inf` is not.
    number.is_some_and(|number| number.is_finite() || !value.iter().any(u8::is_ascii_digit))
}

impl Arg {
    /// As a usage line shows them: `<required> [optional] [many]...`.
    pub(crate) fn usage(args: &[Self]) -> String {
        let shown = |arg: &Self| {
            let (open, close) = if arg.required { ('<', '>') } else { ('[', ']') };
            format!("{open}{}{close}{}", arg.name, if arg.variadic { "..." } else { "" })
        };
        args.iter().map(shown).collect::<Vec<_>>().join(" ")
    }
}
