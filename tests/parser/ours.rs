//! The outline of our parser's tree.

use crate::shell::syntax::tree::{Command, Connector};
use crate::shell::syntax::{Input, Parser, Unbound};

pub fn outline(script: &str) -> String {
    let mut input = Input::script(script.as_bytes());
    std::iter::from_fn(|| input.next_command(&mut Unbound).unwrap()).map(|line| of(&line)).collect()
}

fn of(command: &Command) -> String {
    let optional = |command: Option<&Command>| command.map(of).unwrap_or_default();
    match command {
        Command::Simple(simple) => format!(
            "{}={}>{};",
            simple.assignments.len(),
            simple.words.len(),
            simple.redirects.len()
        ),
        Command::Assign { assignments, .. } => format!("{}=0>0;", assignments.len()),
        Command::Sequence(commands) => commands.iter().map(of).collect(),
        Command::AndOr(first, rest) => rest.iter().fold(of(first), |text, (connector, next)| {
            text + if *connector == Connector::And { "&&" } else { "||" } + &of(next)
        }),
        Command::Not(command) => format!("!{}", of(command)),
        Command::Pipeline(stages) => stages.iter().map(of).collect::<Vec<_>>().join("|"),
        Command::Background(stages) => {
            stages.iter().map(|stage| of(&stage.command)).collect::<Vec<_>>().join("|") + "&"
        }
        Command::Subshell(command, _) => format!("({})", of(command)),
        Command::Redirected { command, redirects, .. } => {
            of(command) + &">".repeat(redirects.len())
        }
        Command::If { branches, otherwise } => {
            let branches = branches
                .iter()
                .map(|(condition, body)| format!("if({})({})", of(condition), of(body)));
            format!("{}else({})", branches.collect::<String>(), optional(otherwise.as_deref()))
        }
        Command::While(looped) => {
            format!("loop {}({})({})", looped.until, of(&looped.condition), of(&looped.body))
        }
        Command::For(looped) => format!("for {}({})", looped.words.len(), of(&looped.body)),
        Command::Case(case) => {
            let arms = case
                .arms
                .iter()
                .map(|arm| format!("{}({})", arm.patterns.len(), optional(arm.body.as_ref())));
            format!("case({})", arms.collect::<String>())
        }
        Command::Function(function) => {
            let body = function.body.get_or_init(|| Parser::function_body(function, &mut Unbound));
            format!("{}({})", function.name.escape_ascii(), of(body))
        }
        _ => "an extension".into(),
    }
}
