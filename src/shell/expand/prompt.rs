//! Prompts and `${x@P}`: bash's backslash escapes, and then the expansions of a here-document.

use crate::shell::state::computed::bash_version;
use crate::shell::state::{Flow, Shell};
use crate::shell::syntax::Parser;
use crate::shell::syntax::escapes::{self, Dialect};
use crate::sys::fs::base_name;
use crate::sys::resources;
use crate::sys::users::Accounts;

impl Shell {
    /// A text that does not parse stays as it is.
    pub fn expand_template(&mut self, text: &[u8]) -> Flow<Vec<u8>> {
        match Parser::template(text, self) {
            Some(word) => self.deeper(|shell| shell.expand_to_vec(&word)),
            None => Ok(text.to_vec()),
        }
    }

    pub fn expand_prompt(&mut self, mut text: &[u8]) -> Flow<Vec<u8>> {
        let mut template = Vec::new();
        while let Some(&byte) = text.split_off_first() {
            let meaning = if byte == b'\\' { self.prompt_escape(&mut text) } else { None };
            let Some(meaning) = meaning else {
                template.push(byte);
                continue;
            };
            // A directory's name must not be run.
            for byte in meaning {
                template.extend(b"$`\\".contains(&byte).then_some(b'\\'));
                template.push(byte);
            }
        }
        self.expand_template(&template)
    }

    /// Takes what follows a backslash, if that means anything.
    fn prompt_escape(&self, text: &mut &[u8]) -> Option<Vec<u8>> {
        let time = |format: &[u8]| {
            self.run.userland.time(format, None, self.exported_text(b"TZ").as_deref())
        };
        let (letter, mut rest) = text.split_first()?;
        let meaning = match letter {
            b'a' | b'e' | b'n' | b'r' | b'\\' | b'0'..=b'7' => {
                let mut decoded = Vec::new();
                rest = escapes::decode_one(text, Dialect::Quotes, &mut decoded);
                decoded
            }
            b'[' | b']' => Vec::new(),
            b'$' => vec![if resources::effective_user() == 0 { b'#' } else { b'$' }],
            b'd' => time(b"%a %b %d"),
            b't' => time(b"%H:%M:%S"),
            b'T' => time(b"%I:%M:%S"),
            b'@' => time(b"%I:%M %p"),
            b'A' => time(b"%H:%M"),
            b'D' => {
                let inside = rest.strip_prefix(b"{")?;
                let (format, after) =
                    inside.split_at(inside.iter().position(|&byte| byte == b'}')?);
                rest = &after[1..];
                time(if format.is_empty() { b"%X" } else { format })
            }
            b'H' => resources::host_name(),
            b'h' => resources::host_name().into_iter().take_while(|&byte| byte != b'.').collect(),
            b'u' => Accounts::users().name_of(resources::user()).unwrap_or_default().to_vec(),
            b's' => b"bash".to_vec(),
            b'v' | b'V' => {
                let version = bash_version();
                let parts = version.split(['.', '(']).take(if *letter == b'v' { 2 } else { 3 });
                parts.collect::<Vec<_>>().join(".").into()
            }
            b'w' => self.with_tilde(self.state.files.directory()),
            b'W' => match &self.with_tilde(self.state.files.directory())[..] {
                b"/" => b"/".to_vec(),
                directory => base_name(directory).to_vec(),
            },
            _ => return None,
        };
        *text = rest;
        Some(meaning)
    }

    /// The path with `~` for the home directory.
    pub fn with_tilde(&self, path: &[u8]) -> Vec<u8> {
        let home = self.named_text("HOME").filter(|home| home.len() > 1);
        match home.and_then(|home| path.strip_prefix(&*home)) {
            Some(rest @ ([] | [b'/', ..])) => [b"~", rest].concat(),
            _ => path.to_vec(),
        }
    }
}
