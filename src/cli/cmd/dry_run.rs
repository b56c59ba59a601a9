//! `--ivk-dry-run`: what would run, in what order, and why.
//!
//! It shows no value from the host or from a dotenv file.

use crate::cli::output::{print, stdout_palette};
use crate::error::Result;
use crate::project::{Os, ReadyCheck, Service};
use crate::run::unfetched::Unfetched;
use crate::run::{Forecast, Plan, Runner, Step};
use crate::runtime::script::Strictness;
use crate::runtime::{ExecutionContext, Fact, Registry, environment};
use crate::tui::Role;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::fmt::{self, Write};

/// The facts about one command, from which both the text and the JSON are made.
struct Details {
    settings: Vec<Fact>,
    policy: Vec<Fact>,
    script_file: Option<String>,
    script: String,
    interpreter: String,
    injected: BTreeMap<String, String>,
    user_defined: BTreeMap<String, String>,
    /// Each name in `env.vars`, and each of `env.files`, with the level that sets it.
    declared: BTreeMap<String, &'static str>,
    files: Vec<(String, &'static str)>,
    /// The script of each variable that has one.
    computed: BTreeMap<String, String>,
}

pub fn show(runner: &Runner<'_>, plan: &Plan, is_json: bool) -> Result<u8> {
    let mut unfetched = Unfetched::default();
    plan.steps
        .iter()
        .try_for_each(|step| unfetched.check(runner.project, runner.registry, step))?;
    let mut order: Vec<_> = plan.steps.iter().zip(runner.forecast(plan)).collect();
    order.retain(|(step, _)| !step.is_condition());
    let details = |step: &Step| {
        step.context.as_deref().map(|context| Details::of(runner.registry, context)).transpose()
    };
    let root = plan.root();
    let mut text = String::new();
    if is_json {
        return print(format!("{:#}\n", to_json(root, &order, details(root)?))).map(|()| 0);
    }
    let palette = stdout_palette();
    let _ = writeln!(text, "{}", palette.paint(Role::Heading, "Dry Run"));
    for step in plan.steps.iter().filter(|step| step.is_root) {
        // The order of the whole run stands once, with the command that ends it.
        let order = if std::ptr::eq(step, root) { &order[..] } else { &[] };
        let _ = write_text(&mut text, step, order, details(step)?);
    }
    let note = "Note: dependency validation is not performed in dry-run mode.";
    let _ = writeln!(text, "\n  {}", palette.paint(Role::Muted, note));
    print(text).map(|()| 0)
}

impl Details {
    fn of(registry: &Registry, context: &ExecutionContext) -> Result<Self> {
        let described = registry.get_for_context(context)?.describe(context)?;
        let script_file = context.implementation.script.file(&context.invowkfile);
        // A script file may be what one of the needs writes.
        let script = context.script().ok();
        let interpreter = match script
            .as_ref()
            .map_or([&None; 2], |script| [&script.explicit, &script.shebang])
        {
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
            settings: [settings(context), described.settings].concat(),
            policy: described.policy,
            script: script
                .map(|script| String::from_utf8_lossy(&script.text).into())
                .unwrap_or_default(),
            script_file: script_file.map(|path| path.display().to_string()),
            interpreter: described.interpreter.unwrap_or(interpreter),
            injected,
            user_defined,
            declared: levels
                .iter()
                .flat_map(|&(env, level)| env.names().map(move |name| (name.into(), level)))
                .collect(),
            computed: levels
                .iter()
                .flat_map(|(env, _)| &env.scripts)
                .map(|(name, script)| (name.clone(), script.written().into()))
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

fn settings(context: &ExecutionContext) -> Vec<Fact> {
    let mut rows = vec![
        Fact::new("runtime", "Runtime", &context.runtime.name),
        Fact::new("platform", "Platform", Os::HOST.name()),
        Fact::new("workdir", "WorkDir", context.effective_workdir().display()),
    ];
    let timeout = context.implementation.timeout.as_ref();
    rows.extend(timeout.map(|timeout| Fact::new("timeout", "Timeout", timeout)));
    rows.extend(context.command.cache.then(|| Fact::new("cache", "Cache", true)));
    rows.push(Fact::new("strict", "Strict", context.strictness() != Strictness::Off));
    if let Some(Service { ready, timeout }) = &context.command.service {
        let ready = match ready {
            ReadyCheck::Port(port) => format!("port {port}"),
            ReadyCheck::Script(script) => {
                let text = script.load(&context.invowkfile).unwrap_or_default().text;
                format!("`{}`", String::from_utf8_lossy(text.trim_ascii()))
            }
        };
        rows.push(Fact::new("service", "Service", format!("ready by {ready} within {timeout}")));
    }
    rows
}

type Order<'a> = [(&'a Step, Forecast)];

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
    writeln!(out, "\n  Command: {}\n  Source: {}", root.label(), root.invowkfile.source)?;
    for Fact { heading, value, .. } in details.iter().flat_map(|details| &details.settings) {
        writeln!(out, "  {heading}: {value}")?;
    }
    if order.len() > 1 || !root.command.sources.is_empty() {
        let row = |(number, (step, forecast)): (usize, &(&Step, Forecast))| {
            format!(
                "{number}. {}: {}, as {}",
                step.label(),
                forecast.action.name(),
                forecast.reason
            )
        };
        section(out, "Order:", &mut (1..).zip(order).map(row))?;
    }
    let gates = |(step, _): &(&Step, Forecast)| {
        let command = &step.command;
        let skip_if = command.skip_if.as_ref().map(|it| format!("skip_if {}", it.written().trim()));
        let confirm = command.confirm.as_ref().map(|question| format!("confirm \"{question}\""));
        let label = step.label();
        confirm.into_iter().chain(skip_if).map(move |text| format!("{label}: {text}"))
    };
    section(out, "Conditions:", &mut order.iter().flat_map(gates))?;
    let mut remarks = order.iter().flat_map(|(step, forecast)| {
        forecast.remarks.iter().map(|remark| format!("{}: {remark}", step.label()))
    });
    section(out, "Warnings:", &mut remarks)?;
    if let Some(details) = details {
        let assignment = |(name, value): (&String, &String)| format!("{name}={value}");
        section(
            out,
            "Virtual Safety:",
            &mut details.policy.iter().map(|fact| format!("{}: {}", fact.heading, fact.value)),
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
        let computed = |(name, script): (&String, &String)| format!("{name}=$({})", script.trim());
        section(out, "Environment (computed):", &mut details.computed.iter().map(computed))?;
        section(
            out,
            "Environment (user-defined):",
            &mut details.user_defined.iter().map(assignment),
        )?;
    }
    Ok(())
}

fn to_json(root: &Step, order: &Order<'_>, details: Option<Details>) -> Value {
    let commands = order.iter().map(|(step, forecast)| {
        let runtime = step.context.as_ref().map(|context| &context.runtime.name);
        json!({"name": step.command.name, "source": step.invowkfile.source, "runtime": runtime,
            "label": step.label(), "needs": step.command.needs, "steps": step.command.steps,
            "confirm": step.command.confirm,
            "skip_if": step.command.skip_if.as_ref().map(|script| script.written()),
            "action": forecast.action.name(),
            "reason": forecast.reason, "warnings": forecast.remarks})
    });
    let mut object = Map::new();
    let mut set = |key: &str, value: Value| object.insert(key.into(), value);
    set("command", root.command.name.as_str().into());
    set("source", root.invowkfile.source.as_str().into());
    set("commands", commands.collect());
    if let Some(details) = details {
        for fact in details.settings.into_iter().chain(details.policy) {
            if !fact.value.is_empty() {
                set(&fact.key, fact.value.into());
            }
        }
        set("script", details.script.into());
        set("script_file", details.script_file.into());
        set("interpreter", details.interpreter.into());
        set("env", details.injected.into_iter().chain(details.user_defined).collect());
        set("env_declared", details.declared.into_iter().collect());
        set("env_scripts", details.computed.into_iter().collect());
        set("env_files", details.files.into_iter().map(|(file, _)| file).collect());
    }
    object.into()
}
