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
