//! The streams of commands that run together, and the summary.

use crate::logging;
use crate::support::{Outcome, Running, Sandbox, Terminal, binary, in_each_runtime, is_alive};
use rustix::process::Signal;
use serde_json::{Value, json};

pub fn together(one: &str, other: &str, top: &str) -> Sandbox {
    Sandbox::with_commands(json!([
        logging("top", &["a", "bb"], top),
        logging("a", &[], one),
        logging("bb", &[], other)
    ]))
}

#[test]
fn lines_stay_whole_and_no_byte_is_lost() {
    let script = |letter: char| {
        format!(
            "for i in 1 2 3; do head -c 300000 /dev/zero | tr '\\0' {letter}; echo; done; printf '\\376' >&2; printf end"
        )
    };
    let outcome = together(&script('x'), &script('y'), "echo last").cmd("top --ivk-jobs 2");
    let out = outcome.out();
    for (label, letter) in [("[a] ", "x"), ("[bb] ", "y")] {
        let lines: Vec<_> = out.lines().filter_map(|line| line.strip_prefix(label)).collect();
        let long = letter.repeat(300_000);
        assert!(lines == [&long, &long, &long, "end"], "{label}");
    }
    assert!(out.ends_with("end\nlast\n") && out.lines().count() == 9);
    assert!(
        [&b"[a] \xfe\n[bb] \xfe\n"[..], b"[bb] \xfe\n[a] \xfe\n"].contains(&&outcome.stderr[..])
    );
}

#[test]
fn a_line_appears_before_its_command_ends() {
    let sandbox = together("echo early; until [ -e go ]; do sleep 0.01; done", "", "");
    let running = sandbox.start(["cmd", "top", "--ivk-jobs", "2"]);
    running.wait_for_stdout("[a] early\n");
    sandbox.write("go", "");
    running.finish().prints("[a] early\n");
}

#[test]
fn the_command_that_reads_piped_input_gets_it() {
    in_each_runtime(|runtime| {
        let sandbox = Sandbox::with_commands(json!([
            {"name": "top", "needs": ["reads", "other"]},
            {"name": "reads", "script": "cat", "runtimes": [{"name": runtime}]},
            {"name": "other", "script": "true"},
        ]));
        let running = sandbox.start(["cmd", "top", "--ivk-jobs", "2"]);
        running.feed("input").finish().prints("[reads] input\n");
    });
}

#[test]
fn input_that_no_command_reads_is_left() {
    let line = r#"echo rest | { "$0" cmd top --ivk-jobs 2; cat; }"#;
    start_line(&together("", "", ""), line).finish().prints("rest\n");
}

#[test]
fn commands_that_run_together_do_not_read_the_terminal() {
    let sandbox = together("cat", "cat", "");
    assert_eq!(Terminal::start(sandbox.ivk(["cmd", "top", "--ivk-jobs", "2"])).finish().0, 0);
}

#[test]
fn a_parallel_needs_daemon_lives_on_and_keeps_its_output() {
    let daemon = "/bin/sh -c 'until [ -e go ]; do sleep 0.01; done; echo late; printf last' & echo $! >pid; echo up";
    let sandbox = together(daemon, "", "");
    let running = start_line(&sandbox, r#"{ "$0" cmd top --ivk-jobs 2; echo >ended; } | cat"#);
    sandbox.wait_for_line("ended");
    assert!(is_alive(&sandbox.wait_for_line("pid")));
    sandbox.write("go", "");
    running.finish().prints("[a] up\n[a] late\n[a] last\n");
}

#[test]
fn a_daemon_survives_the_reader_of_its_output() {
    let daemon = "/bin/sh -c 'until [ -e go ]; do sleep 0.01; done; seq 100000 && echo survived >state' 2>&- & echo up";
    let sandbox = together(daemon, "", "");
    let line = r#""$0" cmd top --ivk-jobs 2 2>/dev/null | head -1"#;
    start_line(&sandbox, line).finish().prints("[a] up\n");
    assert_eq!(sandbox.write("go", "").wait_for_line("state"), "survived");
}

#[test]
fn a_terminal_gets_a_summary() {
    let sandbox = together("", "", "[ -t 1 ] && exit 3").env("NO_COLOR", "1");
    let (status, screen) = Terminal::start(sandbox.ivk(["cmd", "top"])).finish();
    assert!(
        status == 3
            && screen.lines().any(|row| row.starts_with("failed top") && row.ends_with("exit 3"))
            && screen.contains("2 ran, 1 failed in "),
        "{screen}"
    );
}

/// Runs a line of the host's shell, in which `$0` is ivk.
fn start_line(sandbox: &Sandbox, line: &str) -> Running {
    let mut shell = sandbox.command("/bin/bash");
    shell.args(["-c", line]).arg(binary());
    Running::start(shell).close_stdin()
}

fn run_line(sandbox: &Sandbox, line: &str) -> Outcome {
    start_line(sandbox, line).finish()
}

#[test]
fn a_failed_graph_names_the_command_in_a_log_and_in_json() {
    let sandbox = together("exit 3", "sleep 100", "");
    let outcome = sandbox.cmd("top --ivk-jobs 2");
    assert_eq!(outcome.err(), "error: command `a` failed with exit code 3\n");
    let outcome = sandbox.cmd("top --ivk-jobs 2 --ivk-json");
    let summary: Value = serde_json::from_slice(&outcome.stdout).unwrap();
    assert_eq!([&summary["status"], &summary["exit_code"]], [&json!("failed"), &json!(3)]);
}

#[test]
fn commands_end_when_their_reader_goes() {
    let sandbox = together("yes", "yes", "");
    let line = r#""$0" cmd top --ivk-jobs 2 2>err | head -c 1; exit ${PIPESTATUS[0]}"#;
    run_line(&sandbox, line).exits(141, "[");
}

#[test]
fn lost_output_fails_the_run_and_starts_no_dependant() {
    let sandbox = together("echo one", "echo two", "");
    run_line(&sandbox, r#""$0" cmd top --ivk-jobs 2 >/dev/full"#).fails(1, &["No space left"]);
    assert!(!sandbox.read("log").contains("top"));
}

#[test]
fn a_signal_or_a_timeout_ends_a_run_whose_reader_has_stalled() {
    const STALLED: &str = r#"mkfifo out; exec "$0" cmd top --ivk-jobs 2 1<>out 2>&1"#;
    in_each_runtime(|runtime| {
        let timeout = if runtime == "native" { "1s" } else { "1h" };
        let sandbox = Sandbox::with_commands(json!([
            {"name": "top", "needs": ["a", "b"]},
            {"name": "a", "script": "yes", "timeout": timeout},
            {
                "name": "b", "runtimes": [{"name": runtime}],
                "script": "echo >started; yes", "finally": "seq 999999; echo >tidied",
            },
        ]));
        let running = start_line(&sandbox, STALLED);
        if runtime == "native" {
            return running.finish().exits(124, "");
        }
        sandbox.wait_for_line("started");
        running.signal(Signal::TERM);
        running.finish().exits(143, "");
        assert!(sandbox.path("tidied").exists());
    });
}

#[test]
fn a_slow_reader_loses_nothing_of_a_failed_run() {
    let sandbox = together("seq 30000; exit 3", "", "");
    let line = r#""$0" cmd top --ivk-jobs 2 2>err | { sleep 3; tail -n 1; }"#;
    run_line(&sandbox, line).prints("[a] 30000\n");
}

#[test]
fn a_command_that_finds_no_slot_is_named() {
    let sandbox = together("sleep 100", "", "");
    let running = sandbox.start(["cmd", "top", "--ivk-jobs", "1"]);
    running.wait_for_stderr("waiting for a free slot: `bb` (--ivk-jobs is 1)");
}

#[test]
fn many_jobs_fit_a_low_limit_on_open_files_which_scripts_keep() {
    let names: Vec<_> = (0..60).map(|number| format!("c{number}")).collect();
    let mut commands: Vec<_> =
        names.iter().map(|name| logging(name, &[], "sleep 0.1; ulimit -n >>limits")).collect();
    commands.push(json!({"name": "all", "needs": names}));
    let sandbox = Sandbox::with_commands(commands.into());
    for option in ["-Sn", "-n"] {
        run_line(&sandbox, &format!(r#"ulimit {option} 200; "$0" cmd all --ivk-jobs 60"#))
            .prints("");
    }
    assert_eq!(sandbox.read("limits"), "200\n".repeat(120));
}

#[test]
fn prompts_take_turns_and_hold_back_other_output() {
    let second =
        "until [ -e open ]; do sleep 0.01; done; echo chatter; echo >said; ivk tui confirm Second";
    let sandbox = together("ivk tui confirm First", second, "").env("NO_COLOR", "1");
    let terminal = Terminal::start(sandbox.ivk(["cmd", "top", "--ivk-jobs", "2"]));
    terminal.wait_for("First");
    sandbox.write("open", "").wait_for_line("said");
    assert!(!terminal.text().contains("chatter"));
    terminal.type_keys("y");
    terminal.wait_for("Second");
    terminal.type_keys("y");
    let (status, screen) = terminal.finish();
    assert!(status == 0 && screen.contains("[bb] chatter"), "{screen}");
}

#[test]
fn ctrl_c_stops_the_script_that_called_ivk() {
    in_each_runtime(|runtime| {
        let sandbox = Sandbox::with_script(runtime, "echo ready; sleep 100", json!({}));
        let running = start_line(&sandbox, r#""$0" cmd x; echo went on"#);
        running.wait_for_stdout("ready");
        running.signal_group(Signal::INT);
        running.finish().exits(-2, "ready\n");
    });
}

#[test]
fn term_reaches_children_that_are_being_forked_but_not_those_of_its_trap() {
    let script = "trap 'sleep 0.2 && echo tidied; exit 1' TERM
        { for i in $(seq 200); do (sleep 4; echo missed) & echo >>up; done; wait; } &
        wait";
    let sandbox = Sandbox::with_script("native", script, json!({}));
    let running = sandbox.start(["cmd", "x"]);
    sandbox.wait_for_line("up");
    running.signal(Signal::TERM);
    assert_eq!(running.finish().out(), "tidied\n");
}

#[test]
fn a_filter_that_ends_just_after_its_script_loses_nothing() {
    let sandbox = together("", "exec > >(sleep 0.1; cat); echo late", "");
    assert!(sandbox.cmd("top --ivk-jobs 2").out().contains("[bb] late\n"));
}
