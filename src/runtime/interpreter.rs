//! The program that an `interpreter`, a `#!` line or a `default_shell` names.

/// Shells that read POSIX scripts and take `-c TEXT NAME ARG…`.
const POSIX_SHELLS: [&str; 8] = ["sh", "bash", "dash", "zsh", "ash", "ksh", "mksh", "yash"];

const MULTI_CALL_PROGRAMS: [&str; 4] = ["busybox", "toybox", "ivk", "invowk"];

const ENV: &str = "/usr/bin/env";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Interpreter {
    /// Options and assignments for `env`, which then has to start the program.
    pub env_words: Vec<String>,
    pub program: String,
    pub args: Vec<String>,
}

impl Interpreter {
    pub fn named(program: impl Into<String>) -> Self {
        Self { env_words: Vec::new(), program: program.into(), args: Vec::new() }
    }

    /// Splits on blanks outside quotes, and looks through a leading `env`.
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.trim();
        let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        if ![ENV, "/bin/env", "env"].contains(&first) {
            let mut words = split(line, false).into_iter();
            let program = words.next()?;
            return Some(Self { args: words.collect(), ..Self::named(program) });
        }
        let rest = rest.trim_start();
        let rest = rest.strip_prefix("-S").or(rest.strip_prefix("--split-string=")).unwrap_or(rest);
        if rest.contains("${") {
            // Only `env` itself expands that.
            return Some(Self { args: vec!["-S".into(), rest.into()], ..Self::named(ENV) });
        }
        let mut words = split(rest, true).into_iter().peekable();
        let mut env_words = Vec::new();
        while let Some(word) = words.next_if(|word| word.starts_with('-') || word.contains('=')) {
            let takes_value = ["-u", "--unset", "-C", "--chdir"].contains(&word.as_str());
            env_words.push(word);
            env_words.extend(words.next_if(|_| takes_value));
        }
        Some(Self { env_words, program: words.next()?, args: words.collect() })
    }

    /// The program that is started, and its arguments.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let env = (!self.env_words.is_empty()).then_some(ENV);
        let rest = self.env_words.iter().chain([&self.program]).chain(&self.args);
        env.into_iter().chain(rest.map(String::as_str))
    }

    /// The program without its directory or `.exe`; for `busybox sh` and the like, the shell.
    pub fn name(&self) -> &str {
        if self.has_applet() { &self.args[0] } else { self.file_name() }
    }

    /// The arguments after [`Self::name`].
    pub fn options(&self) -> &[String] {
        &self.args[usize::from(self.has_applet())..]
    }

    fn has_applet(&self) -> bool {
        MULTI_CALL_PROGRAMS.contains(&self.file_name())
            && self.args.first().is_some_and(|first| POSIX_SHELLS.contains(&first.as_str()))
    }

    fn file_name(&self) -> &str {
        let name = self.program.rsplit(['/', '\\']).next().unwrap_or_default();
        name.strip_suffix(".exe").unwrap_or(name)
    }

    pub fn is_posix_shell(&self) -> bool {
        POSIX_SHELLS.contains(&self.name())
    }

    pub fn is_powershell(&self) -> bool {
        matches!(self.name(), "pwsh" | "powershell")
    }

    /// Gives a POSIX shell `-e`: after its long options, which bash wants first, and before a `+e`.
    pub fn add_errexit(&mut self) {
        let is_long = |arg: &&String| arg.starts_with("--") && arg.len() > 2;
        let following = self.options().iter().skip_while(is_long).count();
        self.args.insert(self.args.len() - following, "-e".into());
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
        out.write_str(&self.words().collect::<Vec<_>>().join(" "))
    }
}

/// With `for_env`, backslashes and `#` mean what they do to `env -S`; otherwise they are text, as
/// in a Windows path.
fn split(line: &str, for_env: bool) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\\', None | Some('"')) if for_env => match characters.next() {
                Some('_') if quote.is_none() => words.extend(word.take()),
                escaped => word.get_or_insert_default().extend(escaped.map(unescape)),
            },
            ('#', None) if for_env && word.is_none() => break,
            ('\'' | '"', None) if characters.as_str().contains(character) => {
                word.get_or_insert_default();
                quote = Some(character);
            }
            _ if quote == Some(character) => quote = None,
            (_, None) if character.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}

fn unescape(letter: char) -> char {
    match letter {
        '_' => ' ',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::Interpreter;

    #[test]
    fn a_line_is_split_as_env_would() {
        for (line, words) in [
            ("/bin/sh -e", "/bin/sh|-e"),
            (r#""C:\My Tools\py.exe" -u"#, r"C:\My Tools\py.exe|-u"),
            (r#"/usr/bin/env -S awk -v 'a=x y' -v b="p\tq" -f"#, "awk|-v|a=x y|-v|b=p\tq|-f"),
            (r"/usr/bin/env -Sperl\_-w '' # note", "perl|-w|"),
            ("/usr/bin/env -S -u A B=1 bash -x", "/usr/bin/env|-u|A|B=1|bash|-x"),
            ("/usr/bin/env -S ${HOME}/py -u", "/usr/bin/env|-S| ${HOME}/py -u"),
        ] {
            let interpreter = Interpreter::parse(line).unwrap();
            assert_eq!(interpreter.words().collect::<Vec<_>>().join("|"), words);
        }
    }
}
