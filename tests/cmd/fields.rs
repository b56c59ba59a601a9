//! Every field that loads takes effect or is refused, for each kind of command and runtime.
//!
//! The lists of fields come from ivk's own messages, so a new field fails here until it has a row.

use crate::support::{Outcome, Sandbox};
use serde_json::{Value, json};

const RUNTIMES: [&str; 3] = ["native", "virtual", "virtual-sh"];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Shorthand,
    LongForm,
    OnlyNeeds,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Level {
    Root,
    Command,
    Implementation,
    Runtime,
}

/// The script of `x` or, where that has only needs, of its need. It prints all that a field of
/// the table can change.
const SCRIPT: &str = r#"echo "${PWD##*/} $V $KEPT $INVOWK_FLAG_F $INVOWK_ARG_A"
false
echo on"#;

struct Row {
    field: &'static str,
    value: Value,
    /// Other fields of the same struct, which both projects get.
    beside: Value,
    /// Run in the embedded shell, in the project; its output is compared.
    probe: &'static str,
}

fn row(field: &'static str, value: Value) -> Row {
    Row { field, value, beside: json!({}), probe: "ivk cmd x" }
}

impl Row {
    fn probe(self, probe: &'static str) -> Self {
        Self { probe, ..self }
    }

    fn beside(self, beside: Value) -> Self {
        Self { beside, ..self }
    }
}

fn rows(kind: Kind) -> Vec<Row> {
    let parameter = |name| json!([{"name": name, "description": "It", "default_value": "d"}]);
    let failing_check = json!({"custom_checks": [{"name": "never", "script": "exit 3"}]});
    vec![
        row("description", json!("Words")).probe("ivk cmd"),
        row("category", json!("Words")).probe("ivk cmd"),
        row("env", json!({"vars": {"V": "v"}})),
        row("workdir", json!("sub")),
        row("strict", json!(kind == Kind::LongForm)),
        row("timeout", json!("1ns")),
        row("depends_on", failing_check),
        row("depends_on", json!({"tools": [{"alternatives": ["nosuch"]}]})),
        row("depends_on", json!({"filepaths": [{"alternatives": ["nosuch"]}]})),
        row("steps", json!(["other"])).probe("ivk cmd x --ivk-dry-run"),
        row("skip_if", json!("true")),
        row("confirm", json!("Sure?")),
        row("service", json!({"ready": "false"})),
        row("aliases", json!(["y"])).probe("ivk cmd y"),
        row("hidden", json!(true)).probe("ivk cmd"),
        row("passthrough", json!(true)).probe("ivk cmd x --ivk-dry-run"),
        row("default", json!("x")).probe("ivk"),
        row("projects", json!(["sub"])).probe(": >sub/invowkfile.cue; ivk @sub x"),
        row("project_cmds", json!([{"name": "y", "script": "echo y"}]))
            .beside(json!({"projects": ["sub"]}))
            .probe(": >sub/invowkfile.cue; ivk @sub y"),
        row("name", json!("renamed")),
        row("uses", json!(["nosuch"])),
        row("finally", json!("echo finally")),
        row("flags", parameter("f")),
        row("args", parameter("a")),
        row("sources", json!(["sub"])).beside(lenient(kind)).probe("ivk cmd x; ivk cmd x"),
        row("outputs", json!(["out"]))
            .beside(merged(lenient(kind), &json!({"sources": ["sub"]})))
            .probe(": >out; ivk cmd x; rm out; ivk cmd x"),
        row("cache", json!(true))
            .beside(json!({"sources": ["sub"]}))
            .probe("ivk cmd x --ivk-dry-run"),
        row("env_inherit_mode", json!("none")),
        row("env_inherit_allow", json!(["KEPT"])).beside(json!({"env_inherit_mode": "allow"})),
        row("env_inherit_allow", json!(["KEPT"])).beside(json!({"env_inherit_mode": "none"})),
        row("env_inherit_deny", json!(["KEPT"])),
        row("interpreter", json!("sh -x")),
        row("allowed_binaries", json!(["true"])).probe("ivk cmd x --ivk-dry-run"),
        row("binary_lookup_mode", json!("strict")).probe("ivk cmd x --ivk-dry-run"),
    ]
}

/// Without these there is no command to try, or they have tests of their own that wait for events.
const TRIED_ELSEWHERE: &[&str] = &[
    "cmds",
    "script",
    "runtimes",
    "platforms",
    "implementations",
    "needs",
    "watch",
    "default_shell",
];

/// Lets the script succeed, so that it is recorded.
fn lenient(kind: Kind) -> Value {
    if kind == Kind::Shorthand { json!({"strict": false}) } else { json!({}) }
}

fn merged(mut value: Value, more: &Value) -> Value {
    for (name, field) in more.as_object().into_iter().flatten() {
        value[name] = field.clone();
    }
    value
}

/// A project with these fields at this level.
fn project(kind: Kind, runtime: &str, level: Level, fields: &Value) -> Sandbox {
    let at = |here: Level, value: Value| if here == level { merged(value, fields) } else { value };
    let runtimes = json!([at(Level::Runtime, json!({"name": runtime}))]);
    let body = json!({"script": SCRIPT, "runtimes": runtimes});
    let implementation = merged(body.clone(), &json!({"platforms": [{"name": "linux"}]}));
    let command = match kind {
        Kind::Shorthand => body.clone(),
        Kind::LongForm => json!({"implementations": [at(Level::Implementation, implementation)]}),
        Kind::OnlyNeeds => json!({"needs": ["need"]}),
    };
    let commands = [
        at(Level::Command, merged(command, &json!({"name": "x"}))),
        merged(body.clone(), &json!({"name": "need"})),
        merged(body, &json!({"name": "other"})),
    ];
    let file = at(Level::Root, json!({"cmds": commands}));
    let sandbox = Sandbox::with_invowkfile(file.to_string()).env("KEPT", "kept");
    sandbox.write("sub/f", "");
    sandbox
}

/// The fields that ivk lists when it meets an unknown one.
fn known_fields(kind: Kind, runtime: &str, level: Level) -> Vec<String> {
    let said = project(kind, runtime, level, &json!({"zzzzzzzz": 1})).cmd("x").err();
    let list = said.split("the fields here are ").nth(1).and_then(|rest| rest.lines().next());
    list.unwrap_or_else(|| panic!("{said}")).split(", ").map(String::from).collect()
}

/// What the probe showed, without what differs from one sandbox or run to the next.
fn observed(sandbox: &Sandbox, outcome: &Outcome) -> String {
    let root = sandbox.dir().parent().unwrap().display().to_string();
    let text = (outcome.out() + &outcome.err()).replace(&root, "");
    text.replace(|character: char| character.is_ascii_digit(), "")
}

fn check_level(kind: Kind, runtime: &str, level: Level) {
    let rows = rows(kind);
    for field in known_fields(kind, runtime, level) {
        let mut own = rows.iter().filter(|row| row.field == field).peekable();
        assert!(own.peek().is_some() || TRIED_ELSEWHERE.contains(&&*field), "no row for `{field}`");
        for row in own {
            let with_field = merged(row.beside.clone(), &json!({row.field: row.value}));
            let [without, with] = [&row.beside, &with_field].map(|fields| {
                let sandbox = project(kind, runtime, level, fields);
                observed(&sandbox, &sandbox.sh(row.probe))
            });
            assert_ne!(without, with, "`{field}` is ignored: {kind:?}, {runtime}, {level:?}");
        }
    }
}

fn check(kind: Kind, levels: &[Level]) {
    for runtime in RUNTIMES {
        levels.iter().for_each(|&level| check_level(kind, runtime, level));
    }
}

#[test]
fn in_the_shorthand() {
    check(Kind::Shorthand, &[Level::Root, Level::Command, Level::Runtime]);
}

#[test]
fn in_the_long_form() {
    check(Kind::LongForm, &[Level::Root, Level::Command, Level::Implementation, Level::Runtime]);
}

#[test]
fn in_a_command_that_has_only_needs() {
    check(Kind::OnlyNeeds, &[Level::Root, Level::Command]);
}

#[test]
fn strict_is_refused_where_it_cannot_hold() {
    let script = "#!/usr/bin/env python3\nprint('ran')";
    Sandbox::with_script("native", script, json!({})).cmd("x").prints("ran\n");
    let strict = Sandbox::with_script("native", script, json!({"strict": true}));
    strict.cmd("x").fails(1, &["`strict` cannot hold"]);
}
