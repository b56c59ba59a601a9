//! A script's text, and the program that its `interpreter` or its `#!` line names.

use crate::error::{Context, Result};
use crate::project::{Invowkfile, Script, names};
use crate::sys::temp::Temporary;
use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// Shells that read POSIX scripts and take `-c TEXT NAME ARG…`.
const POSIX_SHELLS: [&str; 8] = ["sh", "bash", "dash", "zsh", "ash", "ksh", "mksh", "yash"];

/// The `$0` of every script that a shell runs.
pub const SCRIPT_NAME: &str = "invowk";

/// Linux takes no argument longer than 128 KiB.
const LONGEST_INLINE: usize = 100 << 10;

pub struct LoadedScript {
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
        let shebang = first_line.trim_ascii().strip_prefix(b"#!");
        Ok(Self {
            explicit: interpreter.and_then(Interpreter::parse),
            shebang: shebang.and_then(|line| Interpreter::parse(&String::from_utf8_lossy(line))),
            file_is_usable: loaded.file.is_some() && !loaded.cleaned,
            file: loaded.file,
            text: loaded.text,
        })
    }

    /// A warning, if the `#!` line names another program than `interpreter` does.
    pub fn overridden_shebang(&self) -> Option<String> {
        let (explicit, shebang) = (self.explicit.as_ref()?, self.shebang.as_ref()?);
        let script = self.file.as_ref().map_or("the script".into(), |file| file.to_string_lossy());
        ((explicit.name(), &explicit.args) != (shebang.name(), &shebang.args)).then(|| {
            format!("interpreter `{explicit}` takes precedence over `#!{shebang}` in {script}")
        })
    }

    /// Every word of the text that could be a variable's name. Each language has its own ways to
    /// read one, so this does not look at what surrounds the word.
    pub fn names(&self) -> BTreeSet<&str> {
        let words = self.text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
        let words = words.filter_map(|word| str::from_utf8(word).ok());
        words.filter(|word| names::VARIABLE.fits(word)).collect()
    }

    /// `None` means the runtime's own shell.
    pub fn interpreter(&self) -> Option<&Interpreter> {
        self.explicit.as_ref().or(self.shebang.as_ref())
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Interpreter {
    pub program: String,
    pub args: Vec<String>,
}

impl Interpreter {
    /// Splits on blanks, and drops a leading `env` with its options.
    pub fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_whitespace().peekable();
        if words.next_if(|&word| word == "/usr/bin/env" || word == "/bin/env").is_some() {
            while words.next_if(|word| word.starts_with('-')).is_some() {}
        }
        let program = match words.peek()? {
            // Only `env` itself can set variables.
            assignment if assignment.contains('=') => "/usr/bin/env",
            _ => words.next()?,
        };
        Some(Self { program: program.into(), args: words.map(String::from).collect() })
    }

    /// The program without its directory or `.exe`.
    pub fn name(&self) -> &str {
        let name = self.program.rsplit('/').next().unwrap_or_default();
        name.strip_suffix(".exe").unwrap_or(name)
    }

    pub fn is_posix_shell(&self) -> bool {
        POSIX_SHELLS.contains(&self.name())
    }

    /// The ending that the language's files have. Some interpreters insist on it.
    pub fn suffix(&self) -> &'static str {
        match self.name().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "python" | "pypy" | "uv" => ".py",
            "ruby" => ".rb",
            "perl" => ".pl",
            "node" => ".js",
            "deno" | "bun" | "tsx" => ".ts",
            "sh" | "bash" => ".sh",
            "pwsh" | "powershell" => ".ps1",
            "Rscript" => ".R",
            "zsh" => ".zsh",
            "fish" => ".fish",
            "php" => ".php",
            "lua" => ".lua",
            "nu" => ".nu",
            "go" => ".go",
            _ => "",
        }
    }
}

impl std::fmt::Display for Interpreter {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}", self.program)?;
        self.args.iter().try_for_each(|arg| write!(out, " {arg}"))
    }
}

/// A private copy of a script, for a program that wants a file.
pub fn temporary_copy(text: &[u8], suffix: &str) -> Result<Temporary> {
    Temporary::file("invowk-script-", suffix, text)
        .context(|| "cannot write the script to a temporary file")
}

/// What to give a POSIX shell after `-c` so that it runs this text, and the file if that takes one.
pub fn shell_line(text: &[u8]) -> Result<(Vec<u8>, Option<Temporary>)> {
    if text.len() > LONGEST_INLINE || text.contains(&0) {
        let copy = temporary_copy(text, ".sh")?;
        let path = shell_quote(copy.path().as_os_str().as_bytes());
        return Ok(([b". ", &path[..]].concat(), Some(copy)));
    }
    // The shell would read a leading dash as an option.
    let blank = text.first().filter(|first| b"-+".contains(first)).map(|_| b' ');
    Ok(([blank.as_slice(), text].concat(), None))
}

/// One word of a POSIX shell that means exactly this text.
pub fn shell_quote(text: &[u8]) -> Vec<u8> {
    let parts: Vec<_> = text.split(|&byte| byte == b'\'').collect();
    [b"'", &parts.join(&b"'\\''"[..])[..], b"'"].concat()
}
