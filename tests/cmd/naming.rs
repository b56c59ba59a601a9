//! Which command and runtime some words choose.

use crate::support::Sandbox;
use serde_json::json;

fn project() -> Sandbox {
    let echo = |name: &str| {
        json!({"name": name, "script": format!("echo \"{name}: $* $INVOWK_FLAG_FAST $INVOWK_SOURCE\""),
            "flags": [{"name": "fast", "type": "bool", "description": "d"}]})
    };
    let sandbox =
        Sandbox::with_commands(["test", "test unit", "db migrate up", "deploy"].map(echo).into());
    sandbox.write("tools.invowkmod/invowkmod.cue", "module: \"tools\"\nversion: \"1.0.0\"");
    sandbox.write(
        "tools.invowkmod/invowkfile.cue",
        json!({"cmds": [echo("deploy"), echo("lint all")]}).to_string(),
    );
    sandbox
}

#[test]
fn the_longest_run_of_words_is_the_name() {
    let sandbox = project();
    sandbox.cmd("test unit a").prints("test unit: a false invowkfile\n");
    sandbox.cmd("test -- other").prints("test: other false invowkfile\n");
    sandbox.cmd("test -- unit").prints("test: unit false invowkfile\n");
    sandbox.cmd("test --fast unit").prints("test unit:  true invowkfile\n");
    sandbox.run(["cmd", "test unit", "--fast"]).prints("test unit:  true invowkfile\n");
}

#[test]
fn spare_spaces_in_a_name_need_not_be_typed() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "test ", "script": "echo test $1", "args": [{"name": "a", "description": "d"}]},
        {"name": "db  seed", "script": "echo seed $#"},
        {"name": "lint", "script": "echo lint $#"},
    ]));
    sandbox.cmd("test a").prints("test a\n");
    sandbox.cmd("db seed").prints("seed 0\n");
    sandbox.run(["cmd", "lint", ""]).prints("lint 1\n");
    let twins = ["a b", "a  b"].map(|name| json!({"name": name, "script": "true"}));
    Sandbox::with_commands(twins.into()).cmd("a b").fails(1, &["duplicate command name"]);
}

#[test]
fn every_flag_works_on_every_route_to_a_source() {
    let sandbox = project();
    for route in [
        "@tools deploy",
        "@tools.invowkmod deploy",
        "-f tools deploy",
        "tools deploy",
        "deploy -f tools",
        "-f tools @invowkfile deploy",
    ] {
        sandbox.cmd(&format!("{route} --fast a -E A=1")).prints("deploy: a true tools\n");
    }
    sandbox.cmd("deploy --fast -f invowkfile.cue").prints("deploy:  true invowkfile\n");
    sandbox.run(["cmd", "tools lint all", "a"]).prints("lint all: a false tools\n");
    sandbox.cmd("lint all").prints("lint all:  false tools\n");
}

#[test]
fn a_wrong_name_says_what_there_is() {
    let sandbox = project();
    sandbox.cmd("deploy").fails(1, &["ambiguous", "@invowkfile deploy", "@tools deploy"]);
    sandbox.cmd("tset").fails(1, &["`tset` not found", "did you mean `test`"]);
    sandbox.cmd("db migrat up").fails(1, &["`db migrat` not found", "did you mean `db migrate`"]);
    sandbox.cmd("@tools test").fails(1, &["`test` not found in source `tools`"]);
    sandbox.cmd("@nope test").fails(1, &["source `nope` not found", "invowkfile, tools"]);
    Sandbox::new().cmd("").fails(1, &["no commands found", "ivk init"]);
}

#[test]
fn a_prefix_shows_its_group() {
    project().cmd("db").shows(&["migrate up"]);
}

#[test]
fn the_runtime_is_the_forced_one_then_the_configured_one_then_native() {
    let offering = |name: &str, runtimes| json!({"name": name, "script": "echo $INVOWK_RUNTIME", "runtimes": runtimes});
    let sandbox = Sandbox::with_commands(json!([
        offering("x", json!([{"name": "virtual-sh"}, {"name": "native"}, {"name": "virtual-js"}])),
        offering("open", json!([{"name": "virtual"}, {"name": "native"}])),
        offering("boxed", json!([{"name": "container", "image": "none"}, {"name": "native"}])),
    ]));
    sandbox.cmd("x").prints("virtual-sh\n");
    sandbox.cmd("open").prints("native\n");
    sandbox.cmd("x -r virtual").prints("virtual-sh\n");
    sandbox.cmd("x -r virtual-js").fails(1, &["`virtual-js` is not available"]);
    sandbox.cmd("x -r container").fails(1, &["`container` is not allowed", "virtual-sh, native"]);
    sandbox.cmd("boxed --ivk-dry-run").shows(&["Runtime: container"]);
    sandbox.write("c.cue", "default_runtime: \"virtual-sh\"");
    sandbox.cmd("open -c c.cue").prints("virtual\n");
    sandbox
        .cmd("-c c.cue")
        .shows(&["x      [virtual-sh*, native, virtual-js]", "boxed  [container*, native]"]);
}

#[test]
fn a_command_for_another_system_says_which() {
    let implementation = json!({"script": "dir", "runtimes": [{"name": "native"}], "platforms": [{"name": "windows"}]});
    let sandbox =
        Sandbox::with_commands(json!([{"name": "x", "implementations": [implementation]}]));
    sandbox.cmd("x").fails(1, &["`x` is not supported on linux", "windows"]);
    sandbox.cmd("").shows(&["  x  (windows)\n"]);
}
