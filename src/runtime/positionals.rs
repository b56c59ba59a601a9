//! Whether a command has any use for the words after its name.

use super::script::{self, Interpreter};
use super::{ExecutionContext, RuntimeType, environment};
use crate::shell::{self, Reads};

/// What other languages call a script's arguments, or read them with.
const ARGUMENT_LISTS: [&str; 6] = ["argv", "ARGV", "args", "arg", "argparse", "param"];

impl ExecutionContext {
    /// Whether anything looks at the positionals. Only inline shell text can say no.
    pub(crate) fn reads_arguments(&self) -> Reads {
        let command = &self.command;
        let calls = command.needs.iter().chain(&command.steps).map(|call| call.inputs());
        let values = self.env_levels().into_iter().flat_map(|level| &level.vars);
        let mut texts = calls.chain(command.confirm.clone()).chain(values.map(|it| it.1.clone()));
        if texts.any(|text| script::names(text.as_bytes()).any(environment::is_positional)) {
            return Reads::Surely;
        }
        let others = command.finally.iter().chain(&command.skip_if);
        let others = others.map(|script| self.with_script(script.clone()).script_reads_arguments());
        others.fold(self.script_reads_arguments(), Reads::max)
    }

    fn script_reads_arguments(&self) -> Reads {
        let Ok(script) = self.script() else { return Reads::Perhaps };
        let default_shell = self.invowkfile.default_shell.as_deref().and_then(Interpreter::parse);
        let default_shell = default_shell.or(cfg!(windows).then(|| Interpreter::named("pwsh")));
        let own_shell = default_shell.filter(|_| self.runtime.kind == RuntimeType::Native);
        let reader = script.interpreter().or(own_shell.as_ref());
        let is_shell = reader.is_none_or(Interpreter::is_posix_shell)
            && !matches!(self.runtime.kind, RuntimeType::Custom(_));
        let names_them =
            |name| environment::is_positional(name) || !is_shell && ARGUMENT_LISTS.contains(&name);
        match is_shell {
            _ if script::names(&script.text).any(names_them) => Reads::Surely,
            false => Reads::Perhaps,
            true if script.file.is_some() => {
                shell::reads_arguments(&script.text).max(Reads::Perhaps)
            }
            true => shell::reads_arguments(&script.text),
        }
    }
}
