//! `--transform`, which renames members with sed's `s` commands.

use crate::utilities::Result;
use crate::utilities::options::{show, usage};
use crate::utilities::text::sed::LoneSubstitution;
use std::io;

/// What a text is to a member, with the flag that chooses it.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Role {
    Name = b'r',
    SymlinkTarget = b's',
    HardLinkTarget = b'h',
}

/// Each command, with the flags of the roles that it applies to.
pub struct Transforms(Vec<(LoneSubstitution, Vec<u8>)>);

impl Transforms {
    pub fn parse<'t>(texts: impl Iterator<Item = &'t [u8]>, utf8: bool) -> Result<Self> {
        let mut commands = Vec::new();
        let mut defaults = b"rsh".to_vec();
        for text in texts {
            let wrong = |why: String| usage(format!("invalid transform '{}': {why}", show(text)));
            let mut rest = text;
            while !rest.is_empty() {
                if let Some(flags) = rest.strip_prefix(b"flags=") {
                    let end = memchr::memchr(b';', flags).unwrap_or(flags.len());
                    defaults = choose(Vec::new(), &flags[..end]).map_err(wrong)?;
                    rest = flags.get(end + 1..).unwrap_or_default();
                    continue;
                }
                let (command, flags) = LoneSubstitution::take(&mut rest, utf8).map_err(wrong)?;
                commands.push((command, choose(defaults.clone(), &flags).map_err(wrong)?));
            }
        }
        Ok(Self(commands))
    }

    pub fn apply(&self, role: Role, text: &[u8]) -> io::Result<Vec<u8>> {
        let mut text = text.to_vec();
        for (command, _) in self.0.iter().filter(|(_, roles)| roles.contains(&(role as u8))) {
            command.apply(&mut text)?;
        }
        Ok(text)
    }
}

/// A small letter adds a role, and a capital takes it away.
fn choose(mut roles: Vec<u8>, flags: &[u8]) -> std::result::Result<Vec<u8>, String> {
    for &flag in flags {
        match flag {
            b'r' | b's' | b'h' => roles.push(flag),
            b'R' | b'S' | b'H' => roles.retain(|&role| role != flag.to_ascii_lowercase()),
            _ => return Err(format!("unknown flag '{}'", flag.escape_ascii())),
        }
    }
    Ok(roles)
}
