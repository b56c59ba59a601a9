//! What ivk asks the user before a run: a `confirm`, and required values that were left out.

use crate::cli::output::eprint;
use crate::error::{Context, Error, Result};
use crate::project::ColorScheme;
use crate::run::Root;
use crate::runtime::Cancel;
use crate::runtime::interruptible::interruptible;
use crate::sys::lock;
use crate::tui::{self, Answer, Items, Options};
use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::sync::Mutex;

/// By question. A watch plans each of its runs anew, and asks only once.
static ANSWERS: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn confirm(question: &str, cancel: &Cancel) -> Result<bool> {
    if !has_terminal() {
        return Err(Error::new(format!("asks \"{question}\", and there is no terminal"))
            .hint("answer with `--ivk-yes`"));
    }
    let prompt = format!("{} [y/N] ", tui::text::label(question));
    let answer = remembered(&prompt, || line(&prompt, cancel))?;
    let is_yes = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
    if !is_yes {
        lock(&ANSWERS).remove(&prompt);
    }
    Ok(is_yes)
}

/// Without a terminal it adds nothing, and the check of the inputs says what is missing.
pub fn for_missing_values(root: &mut Root, scheme: ColorScheme, cancel: &Cancel) -> Result<()> {
    let command = std::sync::Arc::clone(&root.command);
    let value = |name: &str, description: &str, choices: &[String]| {
        let about =
            if description.is_empty() { String::new() } else { format!(" ({description})") };
        let title = tui::text::label(&format!("{} {name}{about}", command.name)).to_string();
        remembered(&title, || match choices {
            [] => line(&format!("{title}: "), cancel),
            _ => pick(&title, choices, scheme),
        })
    };
    for arg in command.args.iter().skip(root.args.len()).filter(|arg| arg.required) {
        if !has_terminal() {
            return Ok(());
        }
        let answer = value(&format!("<{}>", arg.name), &arg.description, &arg.choices)?;
        if answer.is_empty() {
            return Ok(());
        }
        root.args.push(answer.into());
    }
    for flag in command.flags.iter().filter(|flag| flag.required) {
        if root.flags.iter().all(|(name, _)| *name != flag.name) && has_terminal() {
            let answer = value(&format!("--{}", flag.name), &flag.description, &flag.choices)?;
            root.flags.push((flag.name.clone(), answer.into()));
        }
    }
    Ok(())
}

fn remembered(question: &str, ask: impl FnOnce() -> Result<String>) -> Result<String> {
    if let Some(answer) = lock(&ANSWERS).get(question) {
        return Ok(answer.clone());
    }
    let answer = ask()?;
    lock(&ANSWERS).insert(question.into(), answer.clone());
    Ok(answer)
}

fn line(prompt: &str, cancel: &Cancel) -> Result<String> {
    eprint(prompt);
    let read = || io::stdin().lines().next().transpose();
    let answer = interruptible(cancel, None, read).flatten();
    if !matches!(answer, Ok(Some(_))) {
        eprint("\n");
    }
    Ok(answer.context(|| "got no answer")?.unwrap_or_default())
}

fn pick(title: &str, choices: &[String], scheme: ColorScheme) -> Result<String> {
    let options = serde_json::json!({"title": title, "strict": true});
    match tui::ask_to_filter(Options(&options), Items::of(choices)?, scheme)? {
        Answer::Selected(picked) if !picked.is_empty() => {
            Ok(String::from_utf8_lossy(&picked[0]).into())
        }
        _ => Err(Error::new("user cancelled")),
    }
}
