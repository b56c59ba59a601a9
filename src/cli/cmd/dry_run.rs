//! `--ivk-dry-run`: what would run, in what order, and why.
//!
//! It shows no value from the host or from a dotenv file.

use crate::cli::output::{print, stdout_palette};
use crate::error::Result;
use crate::project::{Os, RuntimeType};
use crate::run::{Plan, Step, forecast};
use crate::runtime::{ExecutionContext, environment};
use crate::tui::Role;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::fmt::{self, Write};

/// The facts about one command, from which both the text and the JSON are made.
struct Details {
    /// Rows of a heading and its value.
    settings: Vec<(&'static str, String)>,
    policy: Vec<(&'static str, String)>,
    script_file: Option<String>,
    script: String,
    interpreter: String,
    injected: BTreeMap<String, String>,
    user_defined: BTreeMap<String, String>,
    /// Each name in `env.vars`, and each of `env.files`, with the level that sets it.
    declared: BTreeMap<String, &'static str>,
    files: Vec<(String, &'static str)>,
}

pub fn show(plan: &Plan, force: bool, is_json: bool) -> Result<u8> {
    let order: Vec<_> = plan.steps.iter().zip(forecast(plan, force)).collect();
    let details = plan.root().context.as_deref().map(Details::of).transpose()?;
    let mut text = String::new();
    let _ = if is_json {
        writeln!(text, "{:#}", to_json(plan.root(), &order, details))
    } else {
        write_text(&mut text, plan.root(), &order, details)
    };
    print(text).map(|()| 0)
}

impl Details {
    fn of(context: &ExecutionContext) -> Result<Self> {
        let script_file = context.implementation.script.file(&context.invowkfile);
        // A script file may be what one of the needs writes.
        let script = context.script().ok();
        let interpreter = match script
            .as_ref()
            .map_or([&None; 2], |script| [&script.explicit, &script.shebang])
        {
            _ if context.runtime.kind == RuntimeType::Virtual => "virtual shell".into(),
            [Some(explicit), _] => format!("explicit: {explicit}"),
            [_, Some(shebang)] => format!("shebang-detected: {shebang}"),
            _ => "default shell behavior".into(),
        };
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
        };
        let mut injected: BTreeMap<_, _> = environment::injected(context).map(text).collect();
        // `-E` is how a secret is passed, and a dry run is what people paste into a report.
        let without_value = |(name, _): &(std::ffi::OsString, _)| (name.clone(), "<hidden>".into());
        let is_ours = |(name, _): &(String, String)| {
            name.starts_with("INVOWK_") || injected.contains_key(name)
        };
        let (replaced, user_defined): (BTreeMap<_, _>, _) =
            context.env.vars.iter().map(without_value).map(text).partition(is_ours);
        injected.extend(replaced);
        let levels = [
            (&context.invowkfile.env, "root"),
            (&context.command.env, "command"),
            (&context.implementation.env, "implementation"),
        ];
        let files = levels
            .iter()
            .flat_map(|&(env, level)| env.files.iter().map(move |file| (file.clone(), level)));
        Ok(Self {
            settings: settings(context)?,
            policy: policy(context),
            script: script
                .map(|script| String::from_utf8_lossy(&script.text).into())
                .unwrap_or_default(),
            script_file: script_file.map(|path| path.display().to_string()),
            interpreter,
            injected,
            user_defined,
            declared: levels
                .iter()
                .flat_map(|&(env, level)| {
                    env.vars.iter().map(move |(name, _)| (name.clone(), level))
                })
                .collect(),
            files: files
                .chain(
                    context
                        .env
                        .files
                        .iter()
                        .map(|file| (file.display().to_string(), "command line")),
                )
                .collect(),
        })
    }
}

fn settings(context: &ExecutionContext) -> Result<Vec<(&'static str, String)>> {
    let mut rows = vec![
        ("Runtime", context.runtime.name.clone()),
        ("Platform", Os::HOST.name().into()),
        ("WorkDir", context.effective_workdir().display().to_string()),
    ];
    rows.extend(
        context.implementation.timeout.iter().map(|timeout| ("Timeout", timeout.to_string())),
    );
    if context.runtime.kind == RuntimeType::Container {
        let container = &context.runtime.container;
        rows.extend(container.image.iter().map(|image| ("Image", image.clone())));
        rows.extend(container.containerfile.iter().map(|file| ("Containerfile", file.clone())));
        let name = crate::runtime::container::Name::of(context)?;
        rows.push(("Container", if name.is_some() { "persistent" } else { "ephemeral" }.into()));
        if let Some(name) = name {
            let creates = container.persistent.as_ref().is_some_and(|it| it.create_if_missing);
            rows.push(("ContainerName", name.text));
            rows.push(("ContainerNameSource", name.origin.label().into()));
            rows.push(("CreateIfMissing", creates.to_string()));
        }
    }
    Ok(rows)
}

fn policy(context: &ExecutionContext) -> Vec<(&'static str, String)> {
    let (runtime, platform) = (&context.runtime, context.implementation.platform(Os::HOST));
    let Some(filesystem) =
        platform.map(|platform| &platform.filesystem).filter(|_| runtime.has_policy())
    else {
        return Vec::new();
    };
    let listed = |items: Vec<String>, none: &str| {
        if items.is_empty() { none.into() } else { items.join(", ") }
    };
    vec![
        ("HostBinaries", listed(runtime.allowed_binaries.clone(), "deny-all")),
        ("BinaryLookupMode", if runtime.strict_binary_lookup { "strict" } else { "host" }.into()),
        ("VirtualFilesystem", String::new()),
        ("  Access", if filesystem.full_access { "full" } else { "restricted" }.into()),
        (
            "  Paths",
            listed(
                filesystem.paths.iter().map(|(name, path)| format!("{name}={path}")).collect(),
                "none",
            ),
        ),
    ]
}

type Order<'a> = [(&'a Step, (&'static str, String))];

fn write_text(
    out: &mut String,
    root: &Step,
    order: &Order<'_>,
    details: Option<Details>,
) -> fmt::Result {
    let palette = stdout_palette();
    let section = |out: &mut String, heading: &str, lines: &mut dyn Iterator<Item = String>| {
        let mut lines = lines.peekable();
        if lines.peek().is_some() {
            writeln!(out, "\n  {}", palette.paint(Role::Heading, heading))?;
        }
        lines.try_for_each(|line| writeln!(out, "    {}", line.trim_end()))
    };
    writeln!(out, "{}\n", palette.paint(Role::Heading, "Dry Run"))?;
    writeln!(out, "  Command: {}\n  Source: {}", root.label(), root.invowkfile.source)?;
    for (heading, value) in details.iter().flat_map(|details| &details.settings) {
        writeln!(out, "  {heading}: {value}")?;
    }
    if order.len() > 1 || !root.command.sources.is_empty() {
        let row = |(number, (step, (action, reason))): (usize, &(&Step, (&str, String)))| {
            format!("{number}. {}: {action}, as {reason}", step.label())
        };
        section(out, "Order:", &mut (1..).zip(order).map(row))?;
    }
    if let Some(details) = details {
        let assignment = |(name, value): (&String, &String)| format!("{name}={value}");
        section(
            out,
            "Virtual Safety:",
            &mut details.policy.iter().map(|(heading, value)| format!("{heading}: {value}")),
        )?;
        let script = details.script_file.map_or(details.script, |file| format!("(file: {file})"));
        section(
            out,
            "Script:",
            &mut script
                .lines()
                .map(String::from)
                .chain([format!("Interpreter: {}", details.interpreter)]),
        )?;
        section(
            out,
            "Environment (INVOWK_* / ARG*):",
            &mut details.injected.iter().map(assignment),
        )?;
        let files = details.files.iter().map(|(file, level)| format!("file {file} ({level})"));
        section(
            out,
            "Environment (declared):",
            &mut files
                .chain(details.declared.iter().map(|(name, level)| format!("{name} ({level})"))),
        )?;
        section(
            out,
            "Environment (user-defined):",
            &mut details.user_defined.iter().map(assignment),
        )?;
    }
    writeln!(
        out,
        "\n  {}",
        palette.paint(Role::Muted, "Note: dependency validation is not performed in dry-run mode.")
    )
}

fn to_json(root: &Step, order: &Order<'_>, details: Option<Details>) -> Value {
    let commands = order.iter().map(|(step, (action, reason))| {
        let runtime = step.context.as_ref().map(|context| &context.runtime.name);
        json!({"name": step.command.name, "source": step.invowkfile.source, "runtime": runtime,
            "needs": step.command.needs, "action": action, "reason": reason})
    });
    let mut object = Map::new();
    let mut set = |key: &str, value: Value| object.insert(key.trim().to_lowercase(), value);
    set("command", root.command.name.as_str().into());
    set("source", root.invowkfile.source.as_str().into());
    set("commands", commands.collect());
    if let Some(details) = details {
        for (heading, value) in details
            .settings
            .into_iter()
            .chain(details.policy)
            .filter(|(_, value)| !value.is_empty())
        {
            set(heading, value.into());
        }
        set("script", details.script.into());
        set("script_file", details.script_file.into());
        set("interpreter", details.interpreter.into());
        set("env", details.injected.into_iter().chain(details.user_defined).collect());
        set("env_declared", details.declared.into_iter().collect());
        set("env_files", details.files.into_iter().map(|(file, _)| file).collect());
    }
    object.into()
}
