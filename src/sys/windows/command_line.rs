//! From a program and its words to what `CreateProcess` takes, so that each word arrives as it is.

use super::errno::Errno;
use super::os_str::OsStrExt;
use crate::sys::process::find_program;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub struct CommandLine {
    pub program: PathBuf,
    pub line: String,
}

impl CommandLine {
    /// `path` is the `PATH` in which a script's interpreter is looked for.
    pub fn new(program: PathBuf, words: &[String], path: &OsStr) -> io::Result<Self> {
        let arguments = words.get(1..).unwrap_or_default();
        let has =
            |part: Option<&OsStr>, text| part.is_some_and(|part| part.eq_ignore_ascii_case(text));
        if has(program.extension(), "cmd") || has(program.extension(), "bat") {
            return batch_file(&program, arguments);
        }
        if let (true, [switches @ .., switch, text]) = (has(program.file_stem(), "cmd"), arguments)
            && switch.eq_ignore_ascii_case("/c")
        {
            // cmd has its own rules: with /s it takes what is between the outer quotes as it is.
            return Ok(Self {
                program,
                line: format!("cmd {} /s /c \"{text}\"", joined(switches)),
            });
        }
        if has(program.extension(), "exe") || has(program.extension(), "com") {
            return Ok(Self { program, line: joined(words) });
        }
        let mut head = Vec::new();
        std::fs::File::open(&program)?.take(256).read_to_end(&mut head)?;
        match head.strip_prefix(b"#!") {
            Some(line) => script(&program, line, arguments, path),
            None if head.starts_with(b"MZ") => Ok(Self { program, line: joined(words) }),
            None => Err(Errno::NOEXEC.into()),
        }
    }
}

/// Unix's directories mean nothing here, so an interpreter is found by its name. Our own shell
/// stands in for `sh` and `bash`, since Windows' `bash` starts another system.
fn script(file: &Path, head: &[u8], arguments: &[String], path: &OsStr) -> io::Result<CommandLine> {
    let head = String::from_utf8_lossy(head);
    let is_launcher = |word: &&str| *word == "-S" || word.rsplit('/').next() == Some("env");
    let mut words: Vec<String> = (head.lines().next().unwrap_or_default().split_whitespace())
        .skip_while(is_launcher)
        .map(String::from)
        .collect();
    let first = words.first_mut().ok_or(Errno::NOEXEC)?;
    *first = first.rsplit('/').next().unwrap_or_default().into();
    let interpreter = match first.as_str() {
        "sh" | "bash" => crate::sys::own_binary()?,
        name => find_program(name, path).ok_or(Errno::NOENT)?,
    };
    words.push(String::from_utf8_lossy(file.as_os_str().as_bytes()).replace('\\', "/"));
    words.extend_from_slice(arguments);
    if interpreter.extension().is_none() {
        return Err(Errno::LOOP.into());
    }
    CommandLine::new(interpreter, &words, path)
}

/// By the rules of Microsoft's C library, which nearly every program reads its words with.
fn joined(words: &[String]) -> String {
    let quoted = |word: &String| match word.is_empty() || word.contains([' ', '\t', '\n', '"']) {
        true => quote(word, "\\\""),
        false => word.clone(),
    };
    words.iter().map(quoted).collect::<Vec<_>>().join(" ")
}

/// Backslashes are doubled only before a quote.
fn quote(word: &str, inner_quote: &str) -> String {
    let doubled = |piece: &str| format!("{piece}{}", &piece[piece.trim_end_matches('\\').len()..]);
    format!("\"{}\"", word.split('"').map(doubled).collect::<Vec<_>>().join(inner_quote))
}

/// cmd reads the line before the file does, and would act on what is in a word.
fn batch_file(file: &Path, arguments: &[String]) -> io::Result<CommandLine> {
    let mut words = vec![file.to_string_lossy().replace('/', "\\")];
    words.extend_from_slice(arguments);
    if words.iter().any(|word| word.contains(['\r', '\n'])) {
        let message = "a batch file cannot be given an argument with a line break";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    }
    let protected = |word: &String| {
        let is_plain = |letter: char| letter.is_alphanumeric() || "#$*+-./:?@\\_".contains(letter);
        match !word.is_empty() && word.chars().all(is_plain) {
            true => word.clone(),
            // An empty slice of a variable after each percent sign keeps it from naming one.
            false => quote(word, "\"\"").replace('%', "%%cd:~,%"),
        }
    };
    let text = words.iter().map(protected).collect::<Vec<_>>().join(" ");
    let program = super::system_directory().join("cmd.exe");
    Ok(CommandLine { program, line: format!("cmd /e:on /v:off /d /s /c \"{text}\"") })
}
