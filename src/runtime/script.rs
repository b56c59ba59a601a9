//! A script's text, and the program that its `interpreter` or its `#!` line names.

pub use super::interpreter::Interpreter;
use crate::error::{Error, Result};
use crate::project::{Command, Invowkfile, Script, names::VARIABLE};
pub use crate::shell::line::{SCRIPT_NAME, shell_line, shell_quote, temporary_copy};
use crate::shell::saved;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// With `-c`, runs the file that follows `$0`, and so keeps its text out of the process list.
pub const SOURCE_FILE: &str = r#"_ivk_script=$1; shift; . "$_ivk_script""#;

/// Around a script, these make the first failure of a cmdlet or a program its end and its status.
const POWERSHELL_STRICT: [&[u8]; 2] = [
    b"$ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true; try { . { ",
    b"\n} @args } catch { if ($_.Exception.ExitCode) { exit $_.Exception.ExitCode }; throw }\n",
];

/// Whether a script stops at its first failure.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Strictness {
    #[default]
    Off,
    /// By default or by the root's word, which says nothing about other languages.
    IfShell,
    Required,
}

pub struct LoadedScript {
    pub strictness: Strictness,
    pub text: Vec<u8>,
    /// The file that the text is from.
    pub file: Option<PathBuf>,
    /// Whether that file holds exactly this text, so that an interpreter can be given it.
    pub file_is_usable: bool,
    pub explicit: Option<Interpreter>,
    pub shebang: Option<Interpreter>,
}

impl LoadedScript {
    pub fn load(script: &Script, interpreter: Option<&str>, owner: &Invowkfile) -> Result<Self> {
        let loaded = script.load(owner)?;
        let first_line = loaded.text.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let shebang = crate::shell::shebang::line(first_line.trim_ascii());
        let script = Self {
            strictness: Strictness::Off,
            explicit: interpreter.and_then(Interpreter::parse),
            shebang: shebang.and_then(|line| Interpreter::parse(&String::from_utf8_lossy(line))),
            file_is_usable: loaded.file.is_some() && !loaded.cleaned,
            file: loaded.file,
            text: loaded.text,
        };
        script.check_encoding().map(|()| script)
    }

    /// A host's shell would run such a text as garbage.
    fn check_encoding(&self) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let interpreter = self.interpreter();
        if saved::is_utf16(&self.text) && !interpreter.is_some_and(Interpreter::is_powershell) {
            let why = saved::UTF_16;
            return Err(Error::new(format!("cannot run script file {}: {why}", file.display())));
        }
        if interpreter.is_none_or(Interpreter::is_posix_shell)
            && self.text.contains(&b'\r')
            && let Err(error) = crate::shell::check(&self.text)
            && error.message == saved::STRAY_RETURN
        {
            return Err(Error::new(error.message).at(file, &self.text, error.offset));
        }
        Ok(())
    }

    /// Makes this reader stop at the script's first failure, if that is wanted.
    pub fn apply_strictness(&mut self, reader: &mut Interpreter) -> Result<()> {
        match self.strictness {
            Strictness::Off => {}
            _ if reader.is_posix_shell() => reader.add_errexit(),
            _ if reader.is_powershell() && !saved::is_utf16(&self.text) => {
                let [before, after] = POWERSHELL_STRICT;
                self.text = [before, &self.text, after].concat();
                self.file_is_usable = false;
            }
            Strictness::IfShell => {}
            Strictness::Required => {
                return Err(Error::new(format!("`strict` cannot hold under `{reader}`"))
                    .hint("it is for POSIX shells and PowerShell"));
            }
        }
        Ok(())
    }

    /// A warning, if the `#!` line names another program than `interpreter` does.
    pub fn overridden_shebang(&self) -> Option<String> {
        let explicit = self.explicit.as_ref()?;
        let shebang = self.shebang.as_ref()?;
        let script = self.file.as_ref().map_or("the script".into(), |file| file.to_string_lossy());
        ((explicit.name(), &explicit.args) != (shebang.name(), &shebang.args)).then(|| {
            format!("interpreter `{explicit}` takes precedence over `#!{shebang}` in {script}")
        })
    }

    /// The variables that the text may name.
    pub fn names(&self) -> BTreeSet<&str> {
        names(&self.text).collect()
    }

    /// `None` means the runtime's own shell.
    pub fn interpreter(&self) -> Option<&Interpreter> {
        self.explicit.as_ref().or(self.shebang.as_ref())
    }
}

/// Every word of a text that could be a variable's name. Each language has its own ways to read
/// one, so this does not look at what surrounds the word.
pub fn names(text: &[u8]) -> impl Iterator<Item = &str> {
    let words = text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    words.filter_map(|word| str::from_utf8(word).ok()).filter(|word| VARIABLE.fits(word))
}

pub(super) fn syntax_error(
    script: &LoadedScript,
    owner: &Invowkfile,
    command: &Command,
    message: &str,
    offset: usize,
) -> Error {
    let inline =
        || PathBuf::from(format!("{} (script of `{}`)", owner.path.display(), command.name));
    let place = script.file.clone().unwrap_or_else(inline);
    Error::new(format!("script syntax error: {message}")).at(&place, &script.text, offset)
}
