//! A root's `projects`.

use crate::support::{Outcome, Sandbox};
use serde_json::{Value, json};

const SAY: &str =
    r#"echo "$INVOWK_SOURCE $INVOWK_CMD_NAME ${PWD##*/} $A" >>"$IVK_PROJECT_DIR/log""#;

fn monorepo(globs: Value) -> Sandbox {
    let say = |name: &str, needs: Value| json!({"name": name, "script": SAY, "needs": needs});
    let root = json!({"projects": globs, "cmds": [say("test", json!(["@* test"])), say("setup", json!([]))]});
    let sandbox = Sandbox::with_invowkfile(root.to_string());
    let core = json!({"env": {"files": ["../../.env"]}, "cmds": [say("test", json!([])), say("pack", json!([]))]});
    let app = json!({"default": "test", "cmds": [say("test", json!(["@core test"]))]});
    sandbox.write(".env", "A=a").write("libs/docs/readme", "");
    sandbox.write("libs/core/invowkfile.cue", core.to_string());
    sandbox.write("libs/app/invowkfile.cue", app.to_string());
    sandbox
}

fn run_in(sandbox: &Sandbox, directory: &str, words: &str) -> Outcome {
    sandbox
        .write("log", "")
        .run(["--ivk-dir", directory].into_iter().chain(words.split_whitespace()))
}

fn log_of(sandbox: &Sandbox, directory: &str, words: &str) -> String {
    run_in(sandbox, directory, words).shows(&[]);
    sandbox.read("log").lines().map(str::trim).collect::<Vec<_>>().join(", ")
}

#[test]
fn each_project_is_a_source() {
    let sandbox = monorepo(json!(["libs/*"]));
    let both = "core test core a, app test app";
    assert_eq!(log_of(&sandbox, ".", "@core test pack"), "core test core a, core pack core a");
    assert_eq!(log_of(&sandbox, ".", "@* test"), both);
    assert_eq!(log_of(&sandbox, ".", "test"), format!("{both}, invowkfile test work"));
    run_in(&sandbox, ".", "@* tset").fails(1, &["any sub-project", "`test`"]);
    run_in(&sandbox, ".", "validate").shows(&["3 source(s)"]);
    run_in(&sandbox, ".", "validate libs/core").shows(&["valid (2 command(s))"]);
}

#[test]
fn inside_one_its_own_commands_need_no_prefix() {
    let sandbox = monorepo(json!(["libs/*"]));
    assert_eq!(log_of(&sandbox, "libs/app", ""), "core test core a, app test app");
    assert_eq!(log_of(&sandbox, "libs/core", "test"), "core test core a");
    assert_eq!(
        log_of(&sandbox, "libs/app", "setup @core pack"),
        "invowkfile setup work, core pack core a"
    );
    run_in(&sandbox, "libs/app", "pack").fails(1, &["did you mean `@core pack`"]);
}

#[test]
fn paths_climb_to_the_root_and_no_further() {
    let sandbox = monorepo(json!(["libs/*"]));
    let confined = json!({"runtimes": [{"name": "virtual-sh"}], "cmds": [{"name": "read", "script": "cat ../../.env"}]});
    sandbox.write("libs/safe/invowkfile.cue", confined.to_string()).cmd("@safe read").prints("A=a");
    let above = json!({"env": {"files": ["../../../x"]}, "cmds": [{"name": "x", "script": ":"}]});
    sandbox.write("libs/bad/invowkfile.cue", above.to_string());
    sandbox.cmd("setup").fails(1, &["libs/bad/invowkfile.cue:1:", "above the root"]);
}

#[test]
fn two_projects_cannot_have_one_name() {
    let twin = r#"cmds: [{name: "test", script: "echo $IVK_PROJECT_DIR"}]"#;
    let sandbox = monorepo(json!(["**"]));
    sandbox.write("node_modules/core/invowkfile.cue", twin).cmd("setup").prints("");
    sandbox
        .write("old/core/invowkfile.cue", twin)
        .cmd("setup")
        .fails(1, &["collision", "old/core"]);
    sandbox.write("old/core/invowkfile.cue", format!("name: \"old-core\"\n{twin}"));
    sandbox.cmd("@old-core test").shows(&["work"]);
    let sandbox = monorepo(json!(["**", "!old/*"]));
    sandbox.write("old/core/invowkfile.cue", twin).cmd("setup").prints("");
    run_in(&sandbox, "old/core", "test").shows(&["old/core"]);
    let hidden = monorepo(json!(["libs/*", "libs/.*/*"]));
    hidden.write("libs/.test/probe/invowkfile.cue", twin).cmd("@probe test").shows(&["work"]);
    let mistyped = monorepo(json!(["libs/*", "lbis/*"]));
    mistyped.run(["validate"]).fails(1, &["`lbis/*` matches no"]);
    let said = mistyped.cmd("@* test").err();
    assert!(said.contains("`lbis/*` matches no"), "{said}");
}

/// `app` uses `types`, which uses `core`. Each has the root's `build`, unless it is given its own.
fn with_shared_commands(core: Value) -> Sandbox {
    let build = json!({"name": "build", "aliases": ["b"], "needs": ["@^ build"], "script": SAY});
    let check = json!({"name": "check", "needs": ["@^ gen"], "script": SAY});
    let root = json!({"projects": ["libs/*"], "project_cmds": [build, check]});
    let sandbox = Sandbox::with_invowkfile(root.to_string());
    sandbox.write("libs/app/invowkfile.cue", r#"uses: ["types"], env: vars: A: "own""#);
    sandbox.write("libs/types/invowkfile.cue", r#"uses: ["core"]"#);
    sandbox
        .write("libs/core/invowkfile.cue", core.to_string())
        .write("libs/lone/invowkfile.cue", "");
    sandbox
}

#[test]
fn projects_share_commands_and_build_what_they_use_first() {
    let own = |name| json!({"name": name, "script": "echo own $INVOWK_CMD_NAME >>../../log"});
    let sandbox = with_shared_commands(json!({"cmds": [own("gen"), own("build")]}));
    let all = "own build, types build types, app build app own";
    assert_eq!(log_of(&sandbox, ".", "@app build"), all);
    assert_eq!(log_of(&sandbox, "libs/app", "b"), all);
    assert_eq!(log_of(&sandbox, "libs/app", "check"), "own gen, app check app own");
    assert_eq!(log_of(&sandbox, ".", "@lone check"), "lone check lone");
    assert_eq!(log_of(&sandbox, ".", "@* build").matches("build").count(), 4);
    run_in(&sandbox, ".", "validate").shows(&["valid"]);
}

#[test]
fn a_slip_in_uses_or_project_cmds_is_located() {
    for (core, phrases) in [
        (
            json!({"uses": ["app"]}),
            ["core/invowkfile.cue:1:", "cycle: app -> types -> core -> app"],
        ),
        (json!({"uses": ["lnoe"]}), ["core/invowkfile.cue:1:", "did you mean `lone`"]),
        (json!({"project_cmds": [{"name": "x", "script": ":"}]}), ["core/", "needs `projects`"]),
        (json!({}), ["invowkfile.cue:1:", "`gen` not found in any sub-project"]),
    ] {
        let sandbox = with_shared_commands(core);
        sandbox.cmd("@app check").fails(1, &[phrases[1], "invowkfile.cue:1:"]);
        sandbox.run(["validate"]).fails(1, &phrases);
    }
}

#[test]
fn what_could_have_no_effect_at_the_root_is_refused() {
    let root = |fields: &str| {
        let shared = r#"projects: ["p"], project_cmds: [{name: "test", script: ":"}]"#;
        let sandbox = Sandbox::with_invowkfile(format!("{shared}\n{fields}"));
        sandbox.write("p/invowkfile.cue", "").cmd("ci")
    };
    root(r#"env: vars: A: "a""#).fails(1, &["`env` applies to this file's `cmds`"]);
    root(r#"cmds: [{name: "ci", needs: ["@^ test"]}]"#).fails(1, &["write `@* test`"]);
}
