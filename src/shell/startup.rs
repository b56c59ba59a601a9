//! What a new shell takes from its script's first line and from its environment.

use super::builtins::parse_switches;
use super::state::computed::Computed;
use super::state::options::{Options, Row};
use super::state::value::{Value, integer};
use super::state::variables::Attributes;
use super::state::{Flow, Shell};
use super::syntax::{Context, Input};
use crate::sys::fs::{Follow, base_name, join};

/// Whether the program, or the name that a login gives it, is bash.
pub fn is_bash(program: &[u8]) -> bool {
    matches!(base_name(program), b"bash" | b"-bash" | b"bash.exe")
}

fn is_for_bash(script: &[u8]) -> bool {
    Input::interpreter_words(script).any(is_bash)
}

impl Shell {
    /// Call once the script's first line is known. `switches` are the shell's own options, which
    /// win over the defaults of bash's rules.
    pub fn begin(&mut self, script: &[u8], switches: &[&[u8]]) -> Flow {
        if is_for_bash(script) && !self.state.options.has(Options::BASH) {
            self.state.options.adopt_bash_rules();
            let _ = parse_switches(switches, &mut self.state.options, true);
        }
        let options = self.state.options;
        if options.has(Options::BASH) && !options.has(Options::FROM_ARGUMENT | Options::FROM_STDIN)
        {
            self.name_the_file();
        }
        self.count_level();
        if self.state.options.has(Options::BASH) && self.named_text("POSIXLY_CORRECT").is_some() {
            self.state.options.set(Options::POSIX, true);
        }
        if self.state.options.has(Options::LOGIN) && !switches.contains(&&b"--noprofile"[..]) {
            self.run_profiles()?;
        }
        if self.state.options.has(Options::PRIVILEGED) {
            return Ok(());
        }
        self.import_options("SHELLOPTS", &Options::SET, Computed::SetOptions);
        self.import_options("BASHOPTS", &Options::SHOPT, Computed::ShoptOptions);
        self.import_functions();
        self.run_startup_file()
    }

    /// A caller's script counts as a file, so that `[[ $BASH_SOURCE == "$0" ]] && main` runs.
    fn name_the_file(&mut self) {
        if self.commands.name(self.file.0).is_empty() {
            self.file = self.command(&self.run.name.clone());
        }
    }

    fn count_level(&mut self) {
        const HIGHEST: i64 = 999;
        let outer = self.named_text("SHLVL").and_then(|text| integer(&text));
        let slot = self.variable(b"SHLVL");
        let variable = self.variables.get_mut(slot);
        variable.value =
            Value::Number(outer.filter(|level| (0..HIGHEST).contains(level)).unwrap_or(0) + 1);
        variable.attributes = Attributes::EXPORTED;
    }

    /// Turns on the options that an inherited variable lists. From then on it follows them.
    fn import_options(&mut self, name: &str, rows: &[Row], computed: Computed) {
        let Some(slot) = self.variables.find(name.as_bytes()) else { return };
        let old =
            std::mem::replace(&mut self.variables.get_mut(slot).value, Value::Computed(computed));
        for name in old.text().unwrap_or_default().split(|&byte| byte == b':') {
            if let Some(option) = Options::named(rows, name) {
                self.state.options.set(option, true);
            }
        }
    }

    /// `BASH_ENV`
    fn run_startup_file(&mut self) -> Flow {
        let options = self.state.options;
        if !options.follow_bash() || options.has(Options::INTERACTIVE) {
            return Ok(());
        }
        let Some(name) = self.named_text("BASH_ENV").map(Vec::from) else { return Ok(()) };
        let path = self.expand_template(&name)?;
        self.source_if_present(&path).map(drop)
    }

    fn run_profiles(&mut self) -> Flow {
        self.source_if_present(b"/etc/profile")?;
        let Some(home) = self.named_text("HOME").map(Vec::from) else { return Ok(()) };
        let names: &[&str] = match self.state.options.follow_bash() {
            true => &[".bash_profile", ".bash_login", ".profile"],
            false => &[".profile"],
        };
        for name in names {
            if self.source_if_present(&join(&home, name.as_bytes()))? {
                break;
            }
        }
        Ok(())
    }

    fn source_if_present(&mut self, path: &[u8]) -> Flow<bool> {
        let status = self.files().status(path, Follow::Yes);
        if status.is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound) {
            return Ok(false);
        }
        let source = super::builtins::find(b"source").expect("it is built in");
        self.run_builtin(source, &[b"source", b"--", path], false).map(|()| true)
    }
}
