//! Variables whose value a script prints, and `${NAME}` in other fields.

use crate::support::{Sandbox, in_each_runtime};
use serde_json::{Value, json};

fn project(vars: Value, commands: Value) -> Sandbox {
    Sandbox::with_invowkfile(json!({"env": {"vars": vars}, "cmds": commands}).to_string())
}

#[test]
fn a_variables_script_runs_only_for_a_run_and_again_only_after_work() {
    in_each_runtime(|runtime| {
        let vars =
            json!({"TAG": "v${V}", "FILE": "version", "V": {"script": "echo >>asked; cat $FILE"}});
        let sandbox = project(
            vars,
            json!([
                {"name": "a", "script": "echo $V >a", "workdir": "sub", "sources": ["f"]},
                {"name": "x", "needs": ["a"], "script": "echo $TAG", "finally": ":", "runtimes": [{"name": runtime}]},
                {"name": "other", "script": ":", "env": {"vars": {"W": {"script": "exit 1"}}}},
            ]),
        );
        sandbox.write("version", " 1\n\n").write("sub/f", "");
        for words in ["cmd", "validate", "x --dry-run", "__complete x -", "x -E V=0"] {
            sandbox.run(words.split(' ')).shows(&[]);
        }
        assert!(!sandbox.path("asked").exists());
        assert_eq!(sandbox.cmd("x").out(), "v1\n");
        assert_eq!(sandbox.read("asked"), "\n\n");
        sandbox.write("asked", "").cmd("x").shows(&["v1"]);
        assert_eq!(sandbox.read("asked"), "\n");
        sandbox.write("version", "2").cmd("x").shows(&["v2"]);
        assert_eq!(sandbox.read("sub/a"), "2\n");
    });
}

#[test]
fn a_failed_script_stops_the_run() {
    for (script, why) in [
        ("echo no tags >&2; false; echo 1", "exit code 1: no tags"),
        ("ivk cmd x", "has this same variable"),
        ("echo $W", "form a cycle"),
    ] {
        let env = json!({"vars": {"V": {"script": script}, "W": "${V}"}});
        let sandbox = project(
            json!({}),
            json!([
                {"name": "a", "script": ":"},
                {"name": "x", "needs": ["a"], "script": "touch ran", "env": env},
            ]),
        );
        sandbox.cmd("x").fails(1, &["invowkfile.cue:1:", why]);
        assert!(!sandbox.path("ran").exists());
    }
}

#[test]
fn a_workdir_an_image_and_volumes_are_expanded() {
    let container =
        json!({"name": "container", "image": "app:${TAG}", "volumes": ["${FROM}:/data"]});
    let sandbox = project(
        json!({"SUB": {"script": "echo sub"}}),
        json!([
            {"name": "x", "workdir": "${IVK_PROJECT_DIR}/${SUB}", "script": "echo ${PWD##*/}"},
            {"name": "boxed", "script": ":", "runtimes": [container]},
        ]),
    );
    sandbox.write("sub/f", "").cmd("x").prints("sub\n");
    sandbox.cmd("boxed --dry-run -E TAG=7 -E FROM=./sub").shows(&["app:7"]);
    sandbox.cmd("boxed --dry-run -E TAG=7 -E FROM=/proc").fails(1, &["sensitive"]);
    sandbox.cmd("boxed --dry-run -E TAG=* -E FROM=./sub").fails(1, &["no image's name"]);
    sandbox.cmd("boxed --dry-run").fails(1, &["invowkfile.cue:1:", "`TAG` is not set"]);
}

#[test]
fn a_script_runs_once_when_the_first_command_that_has_it_starts() {
    let env = json!({"vars": {"V": {"script": "echo >>asked; sleep 0.1; cat version"}}});
    let sandbox = project(
        json!({}),
        json!([
            {"name": "bump", "script": "echo 2 >version"},
            {"name": "tag", "script": "echo $V >tag", "env": env},
            {"name": "note", "script": "echo $V >note", "env": env},
            {"name": "both", "needs": ["tag", "note"]},
        ]),
    );
    sandbox.write("version", "1").cmd("bump both --jobs 2").shows(&[]);
    assert_eq!(["tag", "note", "asked"].map(|name| sandbox.read(name)), ["2\n", "2\n", "\n"]);
}

fn with_bump(version: Value) -> Sandbox {
    let sandbox = project(
        json!({"V": version, "TAG": "v${V}"}),
        json!([
            {"name": "bump", "script": "echo $((V + 1)) >version"},
            {"name": "group", "needs": ["bump"]},
            {"name": "tag", "needs": ["group"], "script": "echo $TAG"},
            {"name": "say", "script": "echo $1"},
            {"name": "passing", "steps": ["bump", {"cmd": "say", "args": ["${TAG}"]}]},
            {"name": "inside", "needs": ["bump"], "workdir": "${V}", "script": ":"},
            {"name": "build", "outputs": ["app"], "script": "echo $V >app"},
            {"name": "pack", "needs": ["build"], "script": "cat app"},
        ]),
    );
    sandbox.write("version", "1").write("1/f", "");
    sandbox
}

#[test]
fn a_variable_follows_the_work_that_a_command_waits_for() {
    let run = |words: &str| with_bump(json!({"script": "cat version"})).cmd(words);
    run("tag").prints("v2\n");
    with_bump(json!({"script": "cat version"}))
        .write("version", "\u{feff}1")
        .cmd("tag")
        .prints("v2\n");
    run("build bump pack").prints("2\n");
    run("passing").fails(1, &["`${TAG}` was settled before the run"]);
    run("inside").fails(1, &["`${V}` was settled before the run"]);
}

#[test]
fn a_variable_that_is_once_or_made_up_keeps_its_value() {
    let once = json!({"script": "cat version", "once": true});
    with_bump(once.clone()).cmd("tag").prints("v1\n");
    with_bump(once).cmd("passing").prints("v1\n");
    let dated = "date >/dev/null; cat version";
    with_bump(json!({"script": dated})).cmd("tag").fails(1, &["`once: true`", "`once: false`"]);
    with_bump(json!({"script": "date >/dev/null; echo 7"})).cmd("tag").prints("v7\n");
    let commands = json!([
        {"name": "a", "script": "echo $V >a"},
        {"name": "b", "needs": ["a"], "script": "echo $V | cmp - a"},
    ]);
    for script in [
        "date +%s%N",
        "date -u '+%F %N'",
        "TZ=UTC /bin/date --iso-8601=ns",
        "mktemp -d ${NOWHERE:-.}/XXXXXX",
    ] {
        project(json!({"V": {"script": script}}), commands.clone()).cmd("b").prints("");
    }
    with_bump(json!({"script": dated, "once": false})).cmd("tag").prints("v2\n");
}

#[test]
fn a_command_does_not_run_with_another_value_than_was_confirmed() {
    let sandbox = project(
        json!({"V": {"script": "cat version # keep up to date"}}),
        json!([
            {"name": "bump", "script": "echo 2 >version"},
            {"name": "publish", "confirm": "Publish ${V}?", "script": "echo published $V"},
        ]),
    );
    let terminal =
        crate::support::Terminal::start(sandbox.write("version", "1").ivk(["bump", "publish"]));
    terminal.wait_for("Publish 1?");
    terminal.type_keys("y\n");
    let (status, shown) = terminal.finish();
    assert!(status == 1 && shown.contains("was settled before the run"), "{shown}");
    sandbox.write("version", "1").cmd("bump publish --yes").prints("published 2\n");
}

#[test]
fn a_refused_input_of_a_need_is_shown_as_written() {
    let sandbox = project(
        json!({"TOKEN": {"script": "echo hunter$((1 + 1))"}}),
        json!([
            {"name": "login", "args": [{"name": "pin", "type": "int"}], "script": ":"},
            {"name": "x", "needs": [{"cmd": "login", "args": ["${TOKEN}"]}]},
        ]),
    );
    let said = sandbox.cmd("x").err();
    assert!(said.contains("`${TOKEN}`") && !said.contains("hunter2"), "{said}");
}
