//! `virtual-lua`: its libraries, its limits, and how it is stopped. Its policy is in `policy`.
#![cfg(feature = "lua")]

mod support;

use rustix::process::Signal;
use serde_json::{Value, json};
use support::{Outcome, Sandbox};

const ENDLESS_MATCH: &str = r#"string.find(("a"):rep(99), ("a*"):rep(30) .. "b")"#;
const ENDLESS_FINALIZER: &str =
    "setmetatable({}, {__gc = function() while true do end end}); collectgarbage()";

fn project(script: &str) -> Sandbox {
    Sandbox::with_script("virtual-lua", script, json!({}))
}

fn run(script: &str) -> Outcome {
    project(script).cmd("x")
}

fn with_entry(script: &str, mut entry: Value) -> Sandbox {
    entry["name"] = "virtual-lua".into();
    Sandbox::with_script("virtual-lua", script, json!({"runtimes": [entry]}))
}

#[test]
fn a_script_gets_its_arguments_and_variables() {
    let script = "print(_VERSION, arg.n, arg[0], arg[2], ...) print(os.getenv('V'), invowk.env.V)";
    project(script).env("V", "v").cmd("x a b").prints("Lua 5.5\t2\tnil\tb\ta\tb\nv\tv\n");
}

#[test]
fn an_error_names_its_line_and_is_status_1() {
    run("#!/usr/bin/env lua\n\nerror('boom')").fails(1, &["script:3: boom"]);
    run("error(setmetatable({}, {__tostring = function() return 'own' end}))").fails(1, &["own"]);
    run("\nio.write({})").fails(1, &["script:2:", "string expected, got table"]);
    run("print(type(select(2, pcall(invowk.path, 'x'))))").prints("string\n");
    for target in ["invowk.x", "invowk.env.X", "invowk.state.bin_path", "invowk.cmd.x"] {
        run(&format!("{target} = 1")).fails(1, &["is read-only"]);
    }
}

#[test]
fn what_is_not_lua_runs_nothing() {
    let broken = project("print('ran')\nif if");
    broken.cmd("x").fails(1, &["syntax error", ":2:"]);
    broken.run(["validate"]).fails(1, &["syntax error"]);
    run("#!/bin/sh\nprint(1)").fails(1, &["interpreter not allowed"]);
}

fn shorthand(mut command: Value) -> Outcome {
    command["name"] = "x".into();
    command["runtimes"] = json!([{"name": "virtual-lua"}]);
    Sandbox::with_commands(json!([command])).cmd("x")
}

#[test]
fn the_shorthand_fails_with_a_command_or_by_its_result() {
    let script = |text: &str| shorthand(json!({"script": text}));
    script("\ninvowk.cmd.cat('nope') error('went on')").fails(1, &["script:2: `cat` failed"]);
    script("invowk.cmd.git() error('went on')").fails(1, &["denied"]);
    script("print((pcall(invowk.cmd, 'false')))").prints("false\n");
    script("return false").fails(1, &[]);
    script("return 3").fails(3, &[]);
    script("return 6 / 2").fails(3, &[]);
    script("return 0.5").fails(1, &[]);
    script("return 256").fails(1, &[]);
    script("return io.open('nope')").fails(1, &["nope"]);
    shorthand(json!({"script": "return nil", "finally": "invowk.cmd('false')"})).fails(1, &[]);
    shorthand(json!({"script": "invowk.cmd('false') invowk.cmd.echo(1)", "strict": false}))
        .prints("1\n");
    let strict =
        Sandbox::with_script("virtual-lua", "invowk.cmd('false')", json!({"strict": true}));
    strict.cmd("x").fails(1, &["`false` failed"]);
}

#[test]
fn a_condition_is_judged_by_its_result() {
    let with = |condition: &str| shorthand(json!({"script": "print('ran')", "skip_if": condition}));
    with("return false").prints("ran\n");
    with("return os.getenv('UNSET')").prints("ran\n");
    with("if 2 < 1 then return true end").prints("ran\n");
    with("invowk.cmd('true')").prints("");
    with("return 1 < 2").prints("");
}

#[test]
fn the_libraries_do_not_mind_a_scripts_globals() {
    let script = r#"
        type, select, error, setmetatable, load = 1, 2, 3, 4, 5
        for name in pairs(io) do if name == "lines" then io.write(invowk.capture.echo("ok")) end end
    "#;
    run(script).prints("ok\n0");
}

#[test]
fn files_are_read_and_written_as_in_lua() {
    let script = r#"
        do
            local file <close> = assert(io.open("f", "w"))
            file:write("one\r\n", 2, " 0x10 -1.5e1\n"):write("three\n")
            file.write("rest")
            kept = file
        end
        print(io.type(kept), pcall(kept.read))
        local file = assert(io.open("f", "r+b"))
        print(file:read("l", "n", "n", "*n", 1, "L"))
        print(file:seek("cur"), file:read(2), file:write("ST") == file, file:read(0), file:read("a"))
        file = io.open("f", "a+")
        print(file:read(3), file:write("!"):close())
        for line in io.lines("f") do io.write("[", line, "]") end
        print(io.open("f", "w+"):read("a"), io.open("missing", "r+"))
        print(io.stdout:close())
    "#;
    run(script).prints(
        "closed file\tfalse\tattempt to use a closed file\n\
         one\t2\t16\t-15.0\t\n\tthree\n\n\
         25\tre\ttrue\tnil\t\n\
         one\ttrue\n\
         [one][2 0x10 -1.5e1][three][reST!]\tnil\tmissing: No such file or directory\t2\n\
         nil\tcannot close standard file\n",
    );
}

#[test]
fn a_failed_write_fails_the_script() {
    for script in [
        "print('x')",
        "io.open('/dev/stdout', 'w'):write('x')",
        "pcall(io.write, 'x')",
        "setmetatable({}, {__gc = function() print('x') end})",
    ] {
        project(script).sh("ivk cmd x >/dev/full").fails(1, &["cannot write stdout", "No space"]);
    }
    run("io.open('invowkfile.cue'):write('x')").fails(1, &["cannot write invowkfile.cue"]);
    project("while true do print('y') end").sh("ivk cmd x | head -1").prints("y\n");
}

#[test]
fn a_command_reads_on_from_where_the_script_has_got_to() {
    let sandbox =
        project("print(io.read()) invowk.cmd.head('-c0') print(io.read()) invowk.cmd.cat()");
    sandbox.write("in", "a\nb\nc\n");
    sandbox.sh("ivk cmd x <in; cat in | ivk cmd x").prints("a\nb\nc\n".repeat(2));
    project("io.read()").sh("printf 'a\\nb\\n' | { ivk cmd x; cat; }").prints("b\n");
}

#[test]
fn without_strict_commands_give_their_status_and_raise_nothing() {
    let script = r#"
        print(invowk.cmd("echo", "$HOME *", 1.5))
        print(invowk.cmd.sh("-c", "exit 7"))
        print(invowk.capture.sh("-c", "echo out; echo err >&2; kill -9 $$"))
        print(invowk.capture.nonesuch())
        print(#invowk.capture.seq(100000), (pcall(invowk.cmd.echo, nil)))
    "#;
    let entry = json!({"name": "virtual-lua", "allowed_binaries": ["sh"]});
    let implementation = json!({"script": {"content": format!("{script} return false")},
        "runtimes": [entry], "platforms": [{"name": "linux"}]});
    let command = json!({"name": "x", "implementations": [implementation]});
    Sandbox::with_commands(json!([command])).cmd("x").prints(
        "$HOME * 1.5\n0\n7\texit status 7\nout\n\terr\n\t137\n\
         \tnonesuch: not found\n\t126\n588895\tfalse\n",
    );
}

#[test]
fn modules_are_loaded_once() {
    let script = r#"
        print(require "a.b" == require "a.b", require "c", require "cycle")
        print(pcall(require, "bad"))
        print((pcall(require, "bad")), (pcall(require, "missing")))
    "#;
    let sandbox = project(script);
    sandbox
        .write("a/b.lua", "\u{feff}#!lua\r\nprint('b', ...)\r\nreturn {}")
        .write("c/init.lua", "");
    sandbox.write("cycle.lua", "return tostring(require 'cycle')").write("bad.lua", "error('no')");
    sandbox.cmd("x").prints("b\ntrue\ttrue\ttrue\nfalse\tbad.lua:1: no\nfalse\tfalse\n");
}

#[test]
fn nothing_outlasts_the_cpu_limit() {
    let limited = |script| with_entry(script, json!({"cpu_limit": 100_000}));
    for script in [
        "while true do end",
        "while true do pcall(function() while true do end end) end",
        "coroutine.resume(coroutine.create(function() while true do end end))",
        "function f(n) if n > 0 then coroutine.wrap(f)(n - 1) coroutine.wrap(f)(n - 1) end end f(60)",
        ENDLESS_MATCH,
        ENDLESS_FINALIZER,
    ] {
        limited(script).cmd("x").fails(1, &["CPU limit of 100000 exceeded"]);
    }
    limited("for i = 1, 90000 do end invowk.cmd.sleep(0.2) print('ok')").cmd("x").prints("ok\n");
    limited("return").cmd("x --dry-run").shows(&["cpu_limit", "100000", "deny-all"]);
}

#[test]
fn the_memory_limit_counts_live_bytes() {
    let limited = |script| with_entry(script, json!({"memory_limit": "1M"})).cmd("x");
    for script in [
        "local t = {} while true do t[#t + 1] = {} end",
        "pcall(string.rep, 'x', 2 << 20)",
        "coroutine.wrap(string.rep)('x', 2 << 20)",
        "invowk.capture.seq(1000000)",
    ] {
        limited(script).fails(1, &["memory limit of 1048576 exceeded"]);
    }
    let garbage =
        "local kept = ('k'):rep(400000) for i = 1, 2000 do local s = ('x'):rep(50000) end";
    limited(garbage).prints("");
    with_entry("return", json!({"memory_limit": "99999999999999G"}))
        .cmd("x")
        .fails(1, &["out of range"]);
}

#[test]
fn a_timeout_or_a_signal_stops_it_anywhere() {
    let stuck = ["while true do end", "io.read()", "invowk.cmd.sleep(999)", ENDLESS_MATCH];
    for script in stuck {
        let script = format!("print('began') pcall(function() {script} end) print('went on')");
        for (signal, status) in [(Signal::INT, -2), (Signal::TERM, 143)] {
            let sandbox = project(&script);
            let running = sandbox.start(["cmd", "x"]);
            running.wait_for_stdout("began");
            running.signal(signal);
            let outcome = running.finish();
            assert_eq!((outcome.status, &*outcome.out()), (status, "began\n"));
        }
    }
    let timed = Sandbox::with_script("virtual-lua", ENDLESS_MATCH, json!({"timeout": "100ms"}));
    assert_eq!(timed.cmd("x").status, 124);
}

/// A lone command runs in ivk's own process, and one with a `finally` in another.
#[test]
fn a_signal_reaches_what_earlier_commands_have_left_running() {
    let daemon = "(trap 'sleep 0.3; echo tidied >log; exit' TERM; echo >ready; sleep 999 & wait) &";
    for stuck in ["while true do io.write('') end", "invowk.cmd.sleep(999)", ENDLESS_MATCH] {
        for fields in [json!({}), json!({"finally": {"content": "print('finally')"}})] {
            let script = format!(
                "invowk.cmd('/bin/sh', '-c', [[{daemon}]]) print('began') {stuck} print('went on')"
            );
            let mut fields = fields;
            let printed = if fields == json!({}) { "began\n" } else { "began\nfinally\n" };
            fields["runtimes"] = json!([{"name": "virtual-lua", "allowed_binaries": ["*"]}]);
            let sandbox = Sandbox::with_script("virtual-lua", &script, fields);
            let running = sandbox.start(["cmd", "x"]);
            running.wait_for_stdout("began");
            sandbox.wait_for_line("ready");
            running.signal(Signal::TERM);
            running.finish().exits(143, printed);
            assert_eq!(sandbox.read("log"), "tidied\n");
        }
    }
}

#[test]
fn a_daemon_outlives_the_end_of_its_script_and_an_interrupt() {
    let start = "invowk.cmd('/bin/sh', '-c', 'sleep 99 >&- 2>&- & echo $! >pid') print('began')";
    for (rest, status) in [("", 0), ("while true do end", -2)] {
        let sandbox = with_entry(&format!("{start} {rest}"), json!({"allowed_binaries": ["*"]}));
        let running = sandbox.start(["cmd", "x"]);
        running.wait_for_stdout("began");
        if status != 0 {
            running.signal(Signal::INT);
        }
        assert_eq!(running.finish().status, status);
        sandbox.sh("sleep 0.2; kill $(cat pid)").prints("");
    }
}

#[test]
fn a_lone_script_needs_no_process_and_ends_as_one_would() {
    let sandbox = project("print('began') while true do end");
    for (signal, status) in [(Signal::HUP, 129), (Signal::QUIT, 131), (Signal::USR1, 138)] {
        let running = sandbox.start(["cmd", "x"]);
        running.wait_for_stdout("began");
        let pid = running.pid().as_raw_nonzero();
        let children = std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"));
        assert_eq!(children.unwrap_or_default(), "");
        running.signal(signal);
        running.finish().exits(status, "began\n");
    }
}

#[test]
fn it_runs_on_a_terminal() {
    let sandbox =
        project("io.write('name? ') print('hello ' .. io.read(), invowk.cmd.test('-t', 0))");
    let terminal = support::Terminal::start(sandbox.ivk(["cmd", "x", "-i"]));
    terminal.wait_for("name?");
    terminal.type_keys("you\r");
    let (status, text) = terminal.finish();
    assert!(status == 0 && text.contains("hello you\t0"), "{text}");
}

#[test]
fn a_script_file_outside_a_module_points_to_require() {
    let file = r#"cmds: [{name: "x", script: file: "r.lua", runtimes: [{name: "virtual-lua"}]}]"#;
    Sandbox::with_invowkfile(file).cmd("x").fails(1, &["in Lua `require("]);
}
