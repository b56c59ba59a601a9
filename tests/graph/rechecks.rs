//! A need whose work a later step undoes.

use crate::support::Sandbox;
use serde_json::{Value, json};

fn project(more: Value) -> Sandbox {
    let mut commands = json!([
        {"name": "build", "sources": ["src"], "outputs": ["dist"], "script": "mkdir -p dist; cp src dist/app"},
        {"name": "clean", "script": "rm -rf dist"},
        {"name": "edit", "script": "echo 2 >src"},
        {"name": "idle", "script": ":"},
        {"name": "test", "needs": ["build"], "script": "test -e dist/app"},
        {"name": "pack", "needs": ["build"], "script": "cp dist/app packed"},
    ]);
    let list = commands.as_array_mut().unwrap();
    list.extend(more.as_array().unwrap().iter().cloned());
    for command in list {
        if let Some(script) = command["script"].as_str() {
            command["script"] = format!("echo $INVOWK_CMD_NAME >>log; {script}").into();
        }
    }
    Sandbox::with_commands(commands)
}

#[track_caller]
fn check(sandbox: &Sandbox, words: &str, log: &str, packed: &str) {
    sandbox.sh("rm -rf dist packed").prints("");
    sandbox.write("src", "1\n").write("log", "").cmd(words).shows(&[]);
    assert_eq!(sandbox.read("log").trim().replace('\n', " "), log, "{words}");
    assert_eq!(sandbox.read("packed"), packed, "{words}");
}

#[test]
fn a_need_runs_again_when_a_step_has_undone_it() {
    let sandbox = project(json!([
        {"name": "spoil", "script": "echo 0 >dist/app"},
        {"name": "release", "needs": ["build"], "steps": ["clean", "pack"]},
        {"name": "fresh", "steps": ["clean", "pack"]},
        {"name": "all", "needs": ["build"]},
        {"name": "tested", "needs": ["all"], "script": ":"},
        {"name": "packed", "needs": ["all"], "script": "cp dist/app packed"},
        {"name": "anew", "steps": ["idle", "clean", "packed"]},
        {"name": "wrapped", "steps": ["build"], "script": "cp dist/app packed"},
        {"name": "copy", "script": "cp dist/app packed"},
        {"name": "listed", "steps": ["build", "copy"]},
        {"name": "serve", "needs": ["build"], "service": {"ready": "test -e packed"},
            "script": "cp dist/app packed; exec sleep 99"},
        {"name": "e2e", "needs": ["serve"], "script": ":"},
    ]));
    check(&sandbox, "release", "build clean build pack", "1\n");
    sandbox.cmd("release --dry-run").shows(&["it runs again if a later step undoes its work"]);
    check(&sandbox, "fresh", "clean build pack", "1\n");
    check(&sandbox, "test fresh", "build test clean build pack", "1\n");
    check(&sandbox, "build fresh", "build clean build pack", "1\n");
    check(&sandbox, "tested anew", "build tested idle clean build packed", "1\n");
    check(&sandbox, "test clean wrapped", "build test clean build wrapped", "1\n");
    check(&sandbox, "test edit pack", "build test edit build pack", "2\n");
    check(&sandbox, "build spoil pack", "build spoil build pack", "1\n");
    check(&sandbox, "test clean listed", "build test clean build copy", "1\n");
    check(&sandbox, "test clean e2e", "build test clean build serve e2e", "1\n");
}

#[test]
fn work_that_stands_is_not_repeated() {
    let sandbox = project(json!([
        {"name": "sign", "needs": ["build"], "script": "echo signed >dist/app"},
        {"name": "tidy", "needs": ["build"], "steps": ["pack", "clean"], "script": ":"},
        {"name": "announce", "needs": ["tidy"], "script": ":"},
    ]));
    check(&sandbox, "test idle pack --force", "build test idle pack", "1\n");
    check(&sandbox, "sign idle pack", "build sign idle pack", "signed\n");
    check(&sandbox, "tidy", "build pack clean tidy", "1\n");
    check(&sandbox, "tidy idle announce", "build pack clean tidy idle announce", "1\n");
}

#[test]
fn what_rests_on_a_remade_need_follows_it() {
    let sandbox = project(json!([
        {"name": "link", "needs": ["build"], "outputs": ["linked"], "script": "cp dist/app linked"},
        {"name": "all", "needs": ["link"]},
        {"name": "ship", "needs": ["all"], "sources": ["invowkfile.cue"], "script": "cp linked packed"},
    ]));
    check(&sandbox, "ship", "build link ship", "1\n");
    check(&sandbox, "all edit ship", "build link edit build link ship", "2\n");
}

#[test]
fn a_need_that_fails_the_second_time_stops_its_dependants() {
    let sandbox = project(json!([{"name": "lose", "script": "rm src"}]));
    sandbox.write("src", "").cmd("test lose pack idle --keep-going").fails(1, &["`build`"]);
    assert_eq!(sandbox.read("log"), "build\ntest\nlose\nbuild\nidle\n");
}

#[test]
fn a_change_that_a_second_run_overwrites_is_not_relied_on() {
    let sandbox = project(json!([
        {"name": "sign", "needs": ["build"], "script": "echo signed >>dist/app"},
        {"name": "ship", "needs": ["sign"], "script": ":"},
    ]));
    check(&sandbox, "sign edit pack", "build sign edit build pack", "2\n");
    sandbox.write("src", "1\n").cmd("sign edit pack ship").fails(1, &["`ship` needs `sign`"]);
}

#[test]
fn what_cannot_run_twice_is_not_relied_on_once_its_needs_are_stale() {
    let sandbox = project(json!([
        {"name": "ship", "needs": ["test"], "script": "cp dist/app packed"},
        {"name": "sign", "needs": ["build"], "script": "echo signed >dist/app"},
        {"name": "spoil", "script": "echo 0 >dist/app"},
        {"name": "seed", "needs": ["serve"], "script": "echo seeded >dist/app"},
        {"name": "all", "needs": ["test"]},
        {"name": "ci", "steps": ["build", "test"]},
        {"name": "deploy", "needs": ["ci"], "script": ":"},
        {"name": "zip", "needs": ["test"], "outputs": ["zip"], "script": ": >zip"},
        {"name": "upload", "needs": ["zip"], "script": ":"},
        {"name": "serve", "needs": ["build"], "service": {"ready": "true"}, "script": "exec sleep 99"},
        {"name": "t1", "needs": ["serve"], "script": ":"},
        {"name": "t2", "needs": ["serve"], "script": ":"},
    ]));
    for (words, reliance, what) in [
        ("test edit ship", "`ship` needs `test`", "inputs"),
        ("test edit pack ship", "`ship` needs `test`", "inputs"),
        ("test clean ship", "`ship` needs `test`", "outputs"),
        ("test spoil ship", "`ship` needs `test`", "outputs"),
        ("test edit all", "`all` needs `test`", "inputs"),
        ("ci edit deploy", "`deploy` needs `ci`", "inputs"),
        ("zip edit upload", "`upload` needs `test`", "inputs"),
        ("t1 edit t2", "`t2` needs `serve`", "inputs"),
    ] {
        sandbox.write("src", "1\n").cmd(words).fails(1, &[reliance, &format!("{what} of `build`")]);
    }
    sandbox.cmd("seed t2").prints("");
    assert_eq!(sandbox.read("dist/app"), "seeded\n");
    check(&sandbox, "test idle ship", "build test idle ship", "1\n");
    check(&sandbox, "test sign ship", "build test sign ship", "signed\n");
    check(&sandbox, "test clean pack ship", "build test clean build pack ship", "1\n");
    check(&sandbox, "pack test clean all", "build pack test clean", "1\n");
    check(&sandbox, "edit test ship", "edit build test ship", "2\n");
}

#[test]
fn each_user_of_shared_outputs_gets_those_of_its_own_inputs() {
    let user = |name: &str, kind: &str| {
        let script = format!("sleep 0.1; cp dist {name}");
        json!({"name": name, "needs": [{"cmd": "make", "args": [kind]}], "script": script})
    };
    let sandbox = Sandbox::with_commands(json!([
        {"name": "make", "sources": ["src"], "outputs": ["dist"], "script": "echo $1 >dist"},
        user("a", "next"), user("b", "latest"), user("c", "next"),
        {"name": "all", "needs": ["a", "b", "c"]},
    ]));
    sandbox.write("src", "").sh("ivk all --jobs 4; cat a b c").prints("next\nlatest\nnext\n");
}

#[test]
fn a_formatters_change_to_an_output_stands() {
    let sandbox = project(json!([
        {"name": "format", "sources": ["dist"], "outputs": ["dist"], "script": "echo neat >dist/app"},
    ]));
    check(&sandbox, "build format pack", "build format pack", "neat\n");
}
