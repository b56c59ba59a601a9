//! Every word of a command line is read by something, or refused.

use crate::support::Sandbox;
use serde_json::json;

#[test]
fn a_mistyped_subcommand_does_not_run_its_parent() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "db", "script": "echo parent \"$@\""},
        {"name": "db status", "script": "echo fine"},
    ]));
    sandbox.cmd("db stauts").fails(1, &["no subcommand `stauts`", "`db status`"]);
    sandbox.cmd("db -- stauts").prints("parent stauts\n");
}

#[test]
fn words_are_refused_unless_something_reads_them() {
    let run = |script: &str, fields| Sandbox::with_script("native", script, fields).cmd("x a");
    run("echo ran", json!({})).fails(1, &["takes no arguments", "`x -- a`"]);
    run("echo ran | awk '{print $1}'", json!({})).fails(1, &["takes no arguments"]);
    Sandbox::with_script("native", ":", json!({})).cmd("x A=1").fails(1, &["`-E A=1`"]);
    run("echo $1", json!({})).prints("a\n");
    run("printenv ARG1", json!({})).prints("a\n");
    run("echo $A", json!({"env": {"vars": {"A": "${ARG1}"}}})).prints("a\n");
    run(":", json!({"finally": "echo $1"})).prints("a\n");
    run("#!/usr/bin/env python3\nimport sys; print(sys.argv[1])", json!({})).prints("a\n");
    Sandbox::with_script("native", "echo ran", json!({})).cmd("x -- a").prints("ran\n");
}

#[test]
fn the_usual_flags_are_ours_unless_the_command_owns_them() {
    let force = json!([{"name": "force", "description": "Why"}]);
    let sandbox = Sandbox::with_commands(json!([
        {"name": "x", "script": "echo ran"},
        {"name": "own", "script": "echo $INVOWK_FLAG_FORCE", "flags": force},
    ]));
    sandbox.cmd("x --dry-run").shows(&["Dry Run"]);
    sandbox.cmd("--jobs 2 --force x").prints("ran\n");
    sandbox.cmd("own --force why").prints("why\n");
    sandbox.cmd("--force=why own").prints("why\n");
    sandbox.cmd("x --json").fails(1, &["`--ivk-json`"]);
}

#[test]
fn a_flag_that_nothing_would_take_up_is_refused() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "x", "script": "echo ran"},
        {"name": "all", "needs": ["x"]},
    ]));
    for words in ["all -w sub", "all -r container", "x --ivk-container-name box"] {
        sandbox.cmd(words).fails(1, &["has no effect"]);
    }
    sandbox.cmd("all -- a").fails(1, &["takes no arguments"]);
}

fn toolbox() -> Sandbox {
    let letters =
        json!([{"name": "force", "short": "f", "type": "bool"}, {"name": "count", "short": "c"}]);
    Sandbox::with_commands(json!([
        {"name": "test:unit.v2", "aliases": ["unit"], "script": "echo $INVOWK_CMD_NAME"},
        {"name": "inner", "hidden": true, "script": "echo inner"},
        {"name": "pytest", "passthrough": true, "script": "echo \"$A\" \"$@\""},
        {"name": "push", "flags": letters, "script": "echo $INVOWK_FLAG_FORCE $INVOWK_FLAG_COUNT"},
        {"name": "validate", "args": [{"name": "what", "choices": ["all", "few"]}], "script": "echo own"},
    ]))
}

#[test]
fn a_command_runs_without_cmd_unless_a_built_in_has_its_name() {
    let sandbox = toolbox();
    sandbox.run(["unit"]).prints("test:unit.v2\n");
    sandbox.run(["--dry-run", "inner"]).shows(&["Dry Run"]);
    sandbox.run(["help", "push"]).shows(&["--count"]);
    sandbox.run(["compeltion"]).fails(1, &["did you mean `completion`"]);
    let hidden = sandbox.run(["validate"]);
    assert!(hidden.out().contains("valid") && hidden.err().contains("`ivk cmd validate`"));
    sandbox.cmd("validate all").prints("own\n");
    sandbox.cmd("validate some").fails(1, &["not one of all, few"]);
}

#[test]
fn a_bare_ivk_runs_the_default_or_lists() {
    let listing = toolbox().run::<&str>([]);
    assert!(listing.out().contains("pytest") && !listing.out().contains("inner"), "{listing:?}");
    let file = |default: &str| {
        let command = json!({"name": "x", "script": "echo $INVOWK_RUNTIME"});
        let root =
            json!({"default": default, "runtimes": [{"name": "virtual"}], "cmds": [command]});
        Sandbox::with_invowkfile(root.to_string())
    };
    file("x").run::<&str>([]).prints("virtual\n");
    file("x").run(["--dry-run"]).shows(&["Dry Run"]);
    file("y").run(["validate"]).fails(1, &["invowkfile.cue:1:", "`y` not found"]);
}

#[test]
fn a_command_may_own_our_letters_or_every_word() {
    let sandbox = toolbox();
    sandbox.run(["push", "-f", "-c", "3"]).prints("true 3\n");
    sandbox.run(["push", "-f", "--nope"]).fails(1, &["unknown flag `--nope`"]);
    let words = "-E A=a pytest -v -c x --help + inner -- --ivk-force";
    sandbox.run(words.split(' ')).prints("a -v -c x --help + inner -- --ivk-force\n");
}

#[test]
fn completion_knows_bare_names_aliases_and_choices() {
    let sandbox = toolbox();
    let offers = |words: &str| sandbox.run(format!("__completeNoDesc {words}").split(' '));
    offers("p").prints("push\npytest\n:4\n");
    offers("un").prints("unit\n:4\n");
    offers("cmd inn").prints(":4\n");
    offers("cmd validate ").prints("all\nfew\n:4\n");
    offers("unit + push --co").prints("--count\n:4\n");
}

#[test]
fn an_alias_names_one_command() {
    let commands =
        json!([{"name": "a", "aliases": ["b"], "script": ":"}, {"name": "b", "script": ":"}]);
    Sandbox::with_commands(commands).cmd("a").fails(1, &["invowkfile.cue:1:", "already names"]);
}
