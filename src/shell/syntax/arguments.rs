//! Whether a script can look at the arguments that it was started with.

use super::{CommandId, Context, Input, Seen, Slot};

/// How sure it is that a script reads its arguments.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reads {
    #[default]
    Never,
    /// It runs text that cannot be seen from here, or sets arguments of its own.
    Perhaps,
    Surely,
}

pub fn reads_arguments(script: &[u8]) -> Reads {
    let mut input = Input::script(script);
    let mut search = Search { mentions_arguments: mentions_arguments(script), ..Search::default() };
    loop {
        match input.next_command(&mut search) {
            Ok(Some(_)) => {}
            Ok(None) => break,
            Err(_) => return Reads::Perhaps,
        }
    }
    match memchr::memmem::find(script, b"set --") {
        Some(_) => search.found.min(Reads::Perhaps),
        None => search.found,
    }
}

/// Anywhere, in quotes too.
fn mentions_arguments(script: &[u8]) -> bool {
    memchr::memchr_iter(b'$', script).any(|at| {
        let rest = &script[at + 1..];
        matches!(rest.strip_prefix(b"{").unwrap_or(rest), [b'1'..=b'9' | b'@' | b'*' | b'#', ..])
    })
}

#[derive(Default)]
struct Search {
    found: Reads,
    mentions_arguments: bool,
    /// A function has arguments of its own.
    open_functions: usize,
}

impl Search {
    fn note(&mut self, reads: Reads) {
        if self.open_functions == 0 {
            self.found = self.found.max(reads);
        }
    }
}

impl Context for Search {
    fn saw(&mut self, seen: Seen) {
        match seen {
            Seen::Arguments => self.note(Reads::Surely),
            Seen::FunctionStart => self.open_functions += 1,
            Seen::FunctionEnd => self.open_functions -= 1,
        }
    }

    fn variable(&mut self, name: &[u8]) -> Slot {
        if matches!(name, b"argv" | b"BASH_ARGV" | b"BASH_ARGC") {
            self.found = self.found.max(Reads::Perhaps);
        }
        Slot(0)
    }

    fn command(&mut self, name: &[u8]) -> CommandId {
        match name {
            b"shift" | b"getopts" => self.note(Reads::Surely),
            b"eval" | b"source" | b"." => self.note(Reads::Perhaps),
            b"trap" if self.mentions_arguments => self.note(Reads::Perhaps),
            _ => {}
        }
        CommandId(0)
    }
}

#[cfg(test)]
mod tests {
    use super::{Reads, reads_arguments};

    #[test]
    fn only_the_scripts_own_arguments_count() {
        for script in [
            r#"echo "$@""#,
            "echo ${1:-x}",
            "echo ${10}",
            "echo $(($# + 1))",
            "echo `echo $*`",
            "for each do :; done",
            "cat <<E\nit's $2\nE",
            "while getopts a o; do :; done",
            "i=1; echo ${!i}",
            r#"f() { echo "$1"; }; f "$1""#,
        ] {
            assert_eq!(reads_arguments(script.as_bytes()), Reads::Surely, "{script}");
        }
        for script in [". ./lib.sh", "trap 'rm $1' EXIT", "set -- a; echo $1"] {
            assert_eq!(reads_arguments(script.as_bytes()), Reads::Perhaps, "{script}");
        }
        for script in [
            "trap 'rm tmp' EXIT",
            "echo $0 $? $$ ${#name}",
            "awk '{print $1}' # $2",
            r#"echo "\$1""#,
            "cat <<'E'\n$1\nE",
            r#"f() { echo "$1"; shift; }; f a"#,
        ] {
            assert_eq!(reads_arguments(script.as_bytes()), Reads::Never, "{script}");
        }
    }
}
