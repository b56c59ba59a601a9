//! A script as declared, and its text when the time comes to run it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::Invowkfile;
use super::paths;
use crate::error::{Context, Error, Result};
use crate::shell::saved;

/// Generous, as an installer may carry an archive after its text.
const FILE_LIMIT: u64 = 256 << 20;

/// The endings that make an old-dialect string look like a file name.
const EXTENSIONS: [&str; 10] = ["sh", "bash", "ps1", "bat", "cmd", "py", "rb", "pl", "zsh", "fish"];

/// A `script`, a `finally` or the body of a custom check.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Script {
    /// The text, or where it is.
    pub body: ScriptBody,
    /// The program and its arguments. `auto` is read as unset.
    pub interpreter: Option<String>,
}

/// Where a script's text is.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum ScriptBody {
    /// Here.
    Inline(String),
    /// In this file, relative to the invowkfile's directory.
    File(String),
    /// The old dialect's string: a file if it looks like a path and one is there, else inline.
    InlineOrFile(String),
}

impl Default for ScriptBody {
    fn default() -> Self {
        Self::Inline(String::new())
    }
}

/// A script that is ready to run.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ScriptText {
    /// Without a byte order mark, and with LF line ends.
    pub text: Vec<u8>,
    /// The absolute path that it was read from.
    pub file: Option<PathBuf>,
    /// Whether `text` differs from the file's bytes, so that an interpreter needs a copy.
    pub cleaned: bool,
}

impl Script {
    /// A script with this text.
    pub fn inline(text: impl Into<String>) -> Self {
        Self { body: ScriptBody::Inline(text.into()), interpreter: None }
    }

    /// The text, or the file's name.
    pub(crate) fn written(&self) -> &str {
        let (ScriptBody::Inline(text) | ScriptBody::File(text) | ScriptBody::InlineOrFile(text)) =
            &self.body;
        text
    }

    pub(crate) fn names_interpreter(&self) -> bool {
        self.interpreter.is_some() || self.written().trim_start().starts_with("#!")
    }

    /// The file that holds the script, if it is not inline. It may not exist.
    pub fn file(&self, owner: &Invowkfile) -> Option<PathBuf> {
        let locate = |name: &str| paths::clean(&owner.directory.join(name));
        match &self.body {
            ScriptBody::Inline(_) => None,
            ScriptBody::File(name) => Some(locate(&name.replace('\\', "/"))),
            ScriptBody::InlineOrFile(text) => {
                let name = Some(text.trim()).filter(|name| looks_like_path(name))?;
                Some(locate(name)).filter(|path| path.is_file() && !is_compiled(path))
            }
        }
    }

    /// The file that an old-dialect string can only have meant, where there is none.
    pub(crate) fn missing_file(&self, owner: &Invowkfile) -> Option<&str> {
        let ScriptBody::InlineOrFile(text) = &self.body else { return None };
        let is_plain =
            |name: &&str| !name.contains(|c: char| c.is_whitespace() || "$*?;|<>".contains(c));
        let name = Some(text.trim()).filter(|name| looks_like_path(name)).filter(is_plain)?;
        (!owner.directory.join(name).exists()).then_some(name)
    }

    /// Gives the script's text, reading its file if it has one.
    ///
    /// # Errors
    /// If the file cannot be read, or lies outside the module that names it.
    pub fn load(&self, owner: &Invowkfile) -> Result<ScriptText> {
        let Some(path) = self.file(owner) else {
            return Ok(ScriptText { text: self.written().into(), ..ScriptText::default() });
        };
        if owner.is_module && !path.starts_with(&owner.directory) {
            let path = path.display();
            let module = &owner.source;
            return Err(Error::new(format!("script file {path} is outside module `{module}`")));
        }
        let raw = crate::sys::read_file_within(&path, FILE_LIMIT)
            .context(|| format!("cannot read script file {}", path.display()))?;
        let text = if saved::is_utf16(&raw) { raw.clone() } else { saved::normalized(&raw).into() };
        Ok(ScriptText { cleaned: text != raw, text, file: Some(path) })
    }
}

/// `script: "/usr/bin/uptime"` means to run the program, not to read it.
fn is_compiled(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *b"\x7fELF"
}

fn looks_like_path(text: &str) -> bool {
    let has_extension = text.rsplit_once('.').is_some_and(|(_, ending)| {
        EXTENSIONS.iter().any(|extension| ending.eq_ignore_ascii_case(extension))
    });
    let has_prefix = ["./", "../", "/"].iter().any(|prefix| text.starts_with(prefix));
    (has_extension || has_prefix || text.as_bytes().get(1) == Some(&b':')) && !text.contains('\n')
}
