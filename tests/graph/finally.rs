//! `finally` runs once, however the command ended.

use crate::support::{Sandbox, Terminal, in_each_runtime};
use rustix::process::Signal;
use serde_json::json;

const CLEANUP: &str = "sleep 0.4; echo \"cleaned $IVK_EXIT_CODE\"";

#[test]
fn it_sees_the_status_and_keeps_it() {
    in_each_runtime(|runtime| {
        let run = |script: &str, finally: &str| {
            Sandbox::with_script(runtime, script, json!({"finally": finally})).cmd("x")
        };
        run("true", CLEANUP).prints("cleaned 0\n");
        run("exit 3", CLEANUP).exits(3, "cleaned 3\n");
        run("exit 3", "exit 4").exits(3, "");
        run("true", "exit 4").exits(4, "");
        let late = Sandbox::with_script(
            runtime,
            "sleep 99",
            json!({"finally": CLEANUP, "timeout": "200ms"}),
        )
        .cmd("x");
        assert_eq!((late.status, late.out().as_str()), (124, "cleaned 124\n"));
    });
}

#[test]
fn it_runs_to_its_end_after_a_signal() {
    in_each_runtime(|runtime| {
        for (signal, status, ending) in [(Signal::INT, 130, -2), (Signal::TERM, 143, 143)] {
            let sandbox = Sandbox::with_script(
                runtime,
                "/bin/sh -c 'echo ready; exec sleep 99'",
                json!({"finally": CLEANUP}),
            );
            let running = sandbox.start(["cmd", "x"]);
            running.wait_for_stdout("ready");
            running.signal_group(signal);
            running.finish().exits(ending, format!("ready\ncleaned {status}\n"));
        }
    });
}

#[test]
fn a_second_ctrl_c_ends_it() {
    in_each_runtime(|runtime| {
        let finally = json!({"finally": "trap '' INT; echo cleaning; sleep 999"});
        let sandbox =
            Sandbox::with_script(runtime, "/bin/sh -c 'echo ready; exec sleep 999'", finally);
        let terminal = Terminal::start(sandbox.ivk(["cmd", "x"]));
        for text in ["ready", "cleaning"] {
            terminal.wait_for(text);
            terminal.type_keys("\x03");
        }
        assert_eq!(terminal.finish().0, -2);
    });
}

#[test]
fn another_commands_failure_does_not_cut_it_short() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "top", "needs": ["tidy", "bad"]},
        {"name": "tidy", "script": "true", "finally": format!("touch started; {CLEANUP}")},
        {"name": "bad", "script": "until [ -e started ]; do sleep 0.01; done; exit 5"},
    ]));
    sandbox.cmd("top --ivk-jobs 2").failed_in("bad", 5, "[tidy] cleaned 0\n");
}

#[test]
fn it_does_not_run_for_a_command_that_never_started() {
    let sandbox = Sandbox::with_script(
        "native",
        "true",
        json!({"finally": "echo cleaned", "sources": ["in"]}),
    );
    sandbox.write("in", "").cmd("x").prints("cleaned\n");
    sandbox.cmd("x").prints("");
    let needs_tool =
        json!({"finally": "echo cleaned", "depends_on": {"tools": [{"alternatives": ["nosuch"]}]}});
    Sandbox::with_script("native", "true", needs_tool).cmd("x").fails(1, &["nosuch"]);
    Sandbox::with_script("virtual", "echo ran", json!({"finally": "fi"}))
        .cmd("x")
        .fails(1, &["syntax error"]);
}
