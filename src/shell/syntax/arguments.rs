//! Whether a script can look at the arguments that it was started with.

use super::{CommandId, Context, Input, Seen, Slot};

/// These read the arguments, or run text that may.
const READERS: [&[u8]; 6] = [b"shift", b"getopts", b"eval", b"trap", b"source", b"."];

/// It errs towards yes, also for a script that does not parse.
pub fn reads_arguments(script: &[u8]) -> bool {
    let mut input = Input::script(script);
    let mut search = Search::default();
    loop {
        match input.next_command(&mut search) {
            Ok(Some(_)) => {}
            Ok(None) => return search.found,
            Err(_) => return true,
        }
    }
}

#[derive(Default)]
struct Search {
    found: bool,
    /// A function has arguments of its own.
    open_functions: usize,
}

impl Context for Search {
    fn saw(&mut self, seen: Seen) {
        match seen {
            Seen::Arguments => self.found |= self.open_functions == 0,
            Seen::FunctionStart => self.open_functions += 1,
            Seen::FunctionEnd => self.open_functions -= 1,
        }
    }

    fn variable(&mut self, name: &[u8]) -> Slot {
        self.found |= matches!(name, b"argv" | b"BASH_ARGV" | b"BASH_ARGC");
        Slot(0)
    }

    fn command(&mut self, name: &[u8]) -> CommandId {
        if READERS.contains(&name) {
            self.saw(Seen::Arguments);
        }
        CommandId(0)
    }

    fn has_aliases(&self) -> bool {
        false
    }

    fn alias(&self, _: &[u8]) -> Option<&[u8]> {
        None
    }

    fn fetch_line(&mut self, _: &mut Vec<u8>) {}
}

#[cfg(test)]
mod tests {
    use super::reads_arguments;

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
            ". ./lib.sh",
            "i=1; echo ${!i}",
            r#"f() { echo "$1"; }; f "$1""#,
        ] {
            assert!(reads_arguments(script.as_bytes()), "{script}");
        }
        for script in [
            "echo $0 $? $$ ${#name}",
            "awk '{print $1}' # $2",
            r#"echo "\$1""#,
            "cat <<'E'\n$1\nE",
            r#"f() { echo "$1"; shift; }; f a"#,
        ] {
            assert!(!reads_arguments(script.as_bytes()), "{script}");
        }
    }
}
