//! An `s` command outside any script, as `tar --transform` takes it.

use super::arguments;
use super::script::{Part, Substitution};
use super::substitute::substitute;
use crate::utilities::options::take_number;
use crate::utilities::regex::{Flags, Regex};
use std::io;

pub struct LoneSubstitution {
    regex: Regex,
    substitution: Substitution,
    utf8: bool,
}

impl LoneSubstitution {
    /// Takes one command and the `;` after it. Gives the flags that are not about matching.
    pub fn take(rest: &mut &[u8], utf8: bool) -> Result<(Self, Vec<u8>), String> {
        *rest = rest.strip_prefix(b"s").ok_or("it must begin with s")?;
        let [pattern, replacement] =
            arguments::delimited_pair(rest, true).ok_or("a delimiter is missing")?;
        let mut substitution = Substitution {
            replacement: arguments::replacement(&replacement, true),
            occurrence: 1,
            ..Substitution::default()
        };
        let mut flags = Flags { utf8, ..Flags::default() };
        let mut others = Vec::new();
        loop {
            if let Some(occurrence) = take_number(rest) {
                substitution.occurrence = occurrence.max(1);
            }
            match rest.split_off_first() {
                None | Some(b';') => break,
                Some(b'g') => substitution.is_global = true,
                Some(b'i') => flags.ignore_case = true,
                Some(b'x') => flags.extended = true,
                Some(&other) => others.push(other),
            }
        }
        let regex = Regex::new(&pattern, flags)?;
        let is_absent = |part: &Part| matches!(part, Part::Group(group) if *group > regex.groups());
        if substitution.replacement.iter().any(is_absent) {
            return Err("it refers to a group that it lacks".into());
        }
        Ok((Self { regex, substitution, utf8 }, others))
    }

    pub fn apply(&self, text: &mut Vec<u8>) -> io::Result<()> {
        let mut made = Vec::new();
        if substitute(&self.substitution, &mut self.regex.matcher(), text, &mut made, self.utf8)? {
            *text = made;
        }
        Ok(())
    }
}
