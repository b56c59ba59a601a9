//! `steps`, needs with inputs, `skip_if`, and several commands on one line.

use crate::support::{Sandbox, in_each_runtime};
use serde_json::{Value, json};

/// Each command that has no script and no steps logs its name and inputs.
fn project(commands: Value) -> Sandbox {
    let mut commands = commands;
    for command in commands.as_array_mut().unwrap() {
        if command["script"].is_null() && command["steps"].is_null() {
            command["script"] =
                "echo $INVOWK_CMD_NAME $INVOWK_ARG_TO $INVOWK_FLAG_MODE >>log".into();
        }
    }
    Sandbox::with_commands(commands)
}

fn log_of(sandbox: &Sandbox, words: &str) -> String {
    sandbox.write("log", "").run(words.split(' ')).shows(&[]);
    sandbox.read("log").trim().replace('\n', ", ")
}

#[test]
fn steps_run_in_order_and_their_needs_wait_too() {
    let sandbox = project(json!([
        {"name": "check", "script": "sleep 0.1; echo check >>log"},
        {"name": "clean", "script": "sleep 0.1; echo clean >>log"},
        {"name": "build"},
        {"name": "test", "needs": ["build"]},
        {"name": "release", "needs": ["check"], "steps": ["clean", "test"], "script": "echo end >>log"},
        {"name": "both", "needs": ["test", "release"]},
    ]));
    assert_eq!(log_of(&sandbox, "release --jobs 4"), "check, clean, build, test, end");
    assert_eq!(log_of(&sandbox, "both --jobs 4"), "check, clean, build, test, end, both");
    assert_eq!(log_of(&sandbox, "release --ivk-no-needs"), "clean, test, end");
}

#[test]
fn a_failed_step_ends_the_sequence() {
    let sandbox = project(json!([
        {"name": "test", "script": "exit 3"},
        {"name": "upload"},
        {"name": "release", "steps": ["test", "upload"]},
    ]));
    sandbox.cmd("release").fails(3, &["`test`"]);
    assert!(!sandbox.path("log").exists());
}

#[test]
fn a_cycle_or_a_contradiction_runs_nothing() {
    let sandbox = project(json!([
        {"name": "a"}, {"name": "b"},
        {"name": "ab", "steps": ["a", "b"]},
        {"name": "ba", "steps": ["b", "a"]},
        {"name": "both", "needs": ["ab", "ba"]},
        {"name": "ring", "aliases": ["r"], "steps": ["a", "r"]},
    ]));
    sandbox.cmd("both").fails(1, &["cycle", "`ba`"]);
    sandbox.cmd("ring").fails(1, &["invowkfile.cue:1:", "cycle: ring -> ring"]);
    assert!(!sandbox.path("log").exists());
}

fn with_build(more: Value) -> Sandbox {
    let mode = json!({"name": "mode", "short": "f", "choices": ["debug", "fast"], "default_value": "debug"});
    let build = json!({"name": "build", "flags": [mode], "args": [{"name": "to"}]});
    project(json!([build, {"name": "lint"}, {"name": "test", "needs": ["lint"]}, more]))
}

#[test]
fn a_command_runs_once_for_each_set_of_inputs() {
    let sandbox = with_build(json!({"name": "all", "args": [{"name": "to"}], "steps": [
        "build",
        {"cmd": "build", "flags": {"mode": "debug"}},
        {"cmd": "build", "flags": {"mode": "${MODE}"}, "args": ["${INVOWK_ARG_TO}"]},
        {"cmd": "build", "flags": {"mode": "fast"}, "args": [64]},
    ]}));
    assert_eq!(log_of(&sandbox, "all 64 -E MODE=fast"), "build debug, build 64 fast");
    sandbox.cmd("all 64 -E MODE=slow").fails(1, &["invowkfile.cue:1:", "not one of debug, fast"]);
    sandbox.cmd("all 64").fails(1, &["`MODE` is not set"]);
    sandbox.run(["validate"]).shows(&["valid"]);
}

#[test]
fn inputs_that_a_need_would_not_take_are_refused() {
    for (need, why) in [
        (json!({"cmd": "build", "flags": {"mdoe": "fast"}}), "did you mean `mode`"),
        (json!({"cmd": "build", "args": ["a", "b"]}), "too many arguments"),
        (json!({"cmd": "lint", "args": ["a"]}), "takes no arguments"),
    ] {
        let sandbox = with_build(json!({"name": "x", "needs": [need]}));
        sandbox.cmd("x").fails(1, &[why]);
        sandbox.run(["validate"]).fails(1, &[why]);
    }
}

#[test]
fn several_commands_run_in_order_and_share_their_needs() {
    let sandbox = with_build(json!({"name": "sum", "script": "echo \"$@\" >>log"}));
    assert_eq!(log_of(&sandbox, "lint test"), "lint, test");
    assert_eq!(log_of(&sandbox, "build x86 -f fast test"), "build x86 fast, lint, test");
    assert_eq!(
        log_of(&sandbox, "cmd test + build + build arm"),
        "lint, test, build debug, build arm debug"
    );
    assert_eq!(log_of(&sandbox, "sum 1 + 2 + lint"), "1 + 2, lint");
    assert_eq!(log_of(&sandbox, "sum -- + lint"), "+ lint");
    sandbox.write("log", "").run(["lint", "tset"]).fails(1, &["did you mean `test`"]);
    sandbox.run(["build", "+", "tset"]).fails(1, &["`tset` not found"]);
    sandbox.run(["lint", "test", "--dry-run"]).shows(&[
        "Command: lint",
        "Command: test",
        "1. lint",
        "2. test",
    ]);
    assert_eq!(sandbox.read("log"), "");
}

#[test]
fn skip_if_runs_after_the_needs_with_the_commands_variables() {
    in_each_runtime(|runtime| {
        let sandbox = project(json!([
            {"name": "mark", "script": "touch $MARK"},
            {"name": "x", "needs": ["mark"], "skip_if": "test -e $DONE", "finally": "echo tidy >>log",
                "env": {"vars": {"DONE": "done"}}, "runtimes": [{"name": runtime}]},
        ]));
        assert_eq!(log_of(&sandbox, "x -E MARK=other"), "x, tidy");
        assert_eq!(log_of(&sandbox, "x -E MARK=done"), "");
        sandbox.cmd("x -E MARK=done --ivk-json").shows(&["\"skipped\""]);
    });
}

#[test]
fn skip_if_leaves_out_a_commands_steps() {
    let sandbox =
        project(json!([{"name": "a"}, {"name": "x", "steps": ["a"], "skip_if": "test -e done"}]));
    assert_eq!(log_of(&sandbox, "x"), "a");
    sandbox.write("done", "");
    assert_eq!(log_of(&sandbox, "x"), "");
    sandbox.cmd("x --dry-run").shows(&["skip_if test -e done"]);
}

#[test]
fn a_word_that_may_be_either_an_argument_or_a_command_is_refused() {
    let run = |script: &str| with_build(json!({"name": "x", "script": script})).run(["x", "lint"]);
    for script in ["eval :", ". /dev/null", "#!/usr/bin/env python3\nprint(1)"] {
        run(script).fails(1, &["`x + lint`", "`x -- lint`"]);
    }
    run("echo $1").prints("lint\n");
    let trapping = with_build(json!({"name": "x", "script": "trap 'echo x >>log' EXIT"}));
    assert_eq!(log_of(&trapping, "x lint"), "x, lint");
}

#[test]
fn a_slip_in_skip_if_is_seen() {
    let run = |test: &str| project(json!([{"name": "x", "skip_if": test}])).cmd("x");
    assert!(run("! gti diff").err().contains("gti"));
    run("if then").fails(1, &["`skip_if` does not parse"]);
}

#[test]
fn a_signal_during_skip_if_or_a_variables_script_ends_the_run() {
    let waiting = "echo up >up; exec sleep 99";
    let computed = json!({"vars": {"V": {"script": waiting}}});
    for fields in [json!({"skip_if": waiting}), json!({"env": computed, "workdir": "${V}"})] {
        let sandbox = Sandbox::with_script("native", "echo ran", fields);
        let running = sandbox.start(["x"]);
        sandbox.wait_for_line("up");
        running.signal(rustix::process::Signal::TERM);
        running.finish().exits(143, "");
    }
}

#[test]
fn an_order_that_takes_a_second_run_is_refused() {
    let sandbox = project(json!([
        {"name": "dump"}, {"name": "migrate"}, {"name": "clean"},
        {"name": "upload", "needs": ["dump"]},
        {"name": "upgrade", "steps": ["migrate", "dump"]},
    ]));
    for words in ["dump upgrade", "upload upgrade"] {
        sandbox
            .cmd(words)
            .fails(1, &["cycle", "you named", "`upgrade` put `dump` after `migrate`"]);
    }
    for words in ["dump clean dump", "dump dump", "upload clean dump", "upgrade migrate"] {
        sandbox.cmd(words).fails(1, &["has run already"]);
    }
    assert!(!sandbox.path("log").exists());
    assert_eq!(log_of(&sandbox, "upload dump"), "dump, upload");
    assert_eq!(log_of(&sandbox, "upgrade upload"), "migrate, dump, upload");
}

#[test]
fn validate_finds_an_order_that_cannot_be_kept() {
    let with = |steps: Value| {
        project(json!([
            {"name": "a"}, {"name": "b"}, {"name": "ba", "steps": ["b", "a"]},
            {"name": "x", "steps": steps},
        ]))
    };
    for steps in [json!(["a", "ba"]), json!(["a", "b", "a"]), json!(["a", "a"])] {
        let sandbox = with(steps);
        sandbox.cmd("x").fails(1, &["`x`", "runs once"]);
        sandbox.run(["validate"]).fails(1, &["invowkfile.cue:1:", "`x`", "runs once"]);
    }
    with(json!(["a", "b"])).run(["validate"]).shows(&["valid"]);
}

#[test]
fn skip_if_beside_steps_is_judged_in_its_turn() {
    let sandbox = project(json!([
        {"name": "gen"}, {"name": "fin"},
        {"name": "db", "service": {"ready": "true"}, "script": "echo db >>log; exec sleep 99"},
        {"name": "needy", "needs": ["gen"], "skip_if": "test ! -s log", "steps": ["fin"]},
        {"name": "plain", "skip_if": "test ! -s log", "steps": ["fin"]},
        {"name": "late", "skip_if": "test -s log", "steps": ["db", "fin"], "script": "echo late >>log"},
        {"name": "user", "needs": ["fin"]},
        {"name": "asks", "skip_if": "true", "confirm": "Sure?", "steps": ["fin"]},
        {"name": "broken", "needs": ["gen"], "skip_if": "if then", "steps": ["fin"]},
    ]));
    assert_eq!(log_of(&sandbox, "needy"), "gen, fin");
    assert_eq!(log_of(&sandbox, "gen plain"), "gen, fin");
    assert_eq!(log_of(&sandbox, "gen late"), "gen");
    assert_eq!(log_of(&sandbox, "plain user"), "fin, user");
    assert_eq!(log_of(&sandbox, "asks plain"), "");
    assert_eq!(log_of(&sandbox, "gen asks plain --yes"), "gen, fin");
    sandbox.write("log", "").cmd("asks gen plain").fails(1, &["`plain`", "no longer holds"]);
    sandbox.write("log", "").cmd("broken").fails(1, &["`broken`", "syntax error"]);
    assert_eq!(sandbox.read("log"), "gen\n");
}

#[test]
fn skip_if_beside_only_needs_is_judged_in_its_turn() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "gen", "script": "echo gen >>log"},
        {"name": "fin", "script": "echo fin >>log"},
        {"name": "group", "skip_if": "test ! -s log", "needs": ["fin"]},
    ]));
    assert_eq!(log_of(&sandbox, "group"), "");
    assert_eq!(log_of(&sandbox, "gen group"), "gen, fin");
}

#[test]
fn inputs_are_passed_on_as_they_came() {
    let sandbox = project(json!([
        {"name": "b", "script": r#"echo $INVOWK_FLAG_MODE $INVOWK_FLAG_N $# "$1" >>log"#,
            "args": [{"name": "files", "variadic": true}],
            "flags": [{"name": "mode", "default_value": "debug"}, {"name": "n", "type": "int", "default_value": "4"}]},
        {"name": "w", "args": [{"name": "f", "variadic": true}],
            "flags": [{"name": "mode"}, {"name": "n", "type": "int"}],
            "steps": [{"cmd": "b", "args": ["${INVOWK_ARG_F}"],
                "flags": {"mode": "${INVOWK_FLAG_MODE}", "n": "${INVOWK_FLAG_N}"}}]},
        {"name": "one", "args": [{"name": "f"}], "steps": [{"cmd": "b", "args": ["${INVOWK_ARG_F}"]}]},
    ]));
    assert_eq!(log_of(&sandbox, "w"), "debug 4 0");
    assert_eq!(log_of(&sandbox, "one"), "debug 4 0");
    assert_eq!(log_of(&sandbox, "w x + w x --n 0"), "debug 4 1 x, debug 0 1 x");
    sandbox.write("log", "").run(["w", "--mode", "fast", "a b", "c"]).shows(&[]);
    assert_eq!(sandbox.read("log"), "fast 4 2 a b\n");
}

#[test]
fn another_programs_flag_is_not_taken_for_a_runtime() {
    project(json!([{"name": "test"}])).cmd("test -run X").fails(1, &["`-run`", "`--`"]);
}

#[test]
fn deeply_nested_steps_make_a_graph_of_their_own_size() {
    const DEPTH: usize = 3000;
    for is_inner_first in [false, true] {
        let mut commands = vec![json!({"name": "setup"}), json!({"name": format!("c{DEPTH}")})];
        for level in 0..DEPTH {
            let mut steps = [format!("leaf{level}"), format!("c{}", level + 1)];
            steps.rotate_left(is_inner_first.into());
            commands.push(json!({"name": format!("leaf{level}"), "needs": ["setup"]}));
            commands.push(json!({"name": format!("c{level}"), "steps": steps}));
        }
        let sandbox = project(commands.into());
        let project = ivk::project::Project::discover(&sandbox.dir(), &Default::default()).unwrap();
        let registry = ivk::runtime::Registry::standard(&Default::default());
        let plan = ivk::run::Runner::new(&project, &registry).plan("c0", &Default::default());
        let edges: usize = plan.unwrap().steps.iter().map(|step| step.needs.len()).sum();
        assert!(edges < 5 * DEPTH, "{edges}");
        sandbox.run(["validate"]).shows(&["valid"]);
    }
}
