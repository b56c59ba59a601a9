//! `--ivk-keep-going`, `--ivk-output`, `--ivk-report` and the live line.

use crate::logging;
use crate::output::together;
use crate::support::{Sandbox, Terminal};
use serde_json::{Value, json};

/// Each prints a line, waits for the other's, and prints another.
fn interleaving() -> Sandbox {
    let script = |own: &str, other: &str, wait: &str| {
        format!(
            "echo {own}1; : >{own}; until [ -e {other} ]; do sleep 0.01; done; {wait} echo {own}2"
        )
    };
    together(&script("x", "y", ""), &script("y", "x", "sleep 0.5;"), "printf last; echo note >&2")
}

#[test]
fn keep_going_runs_all_that_does_not_depend_on_a_failure() {
    let sandbox = Sandbox::with_commands(json!([
        logging("a", &[], "exit 3"),
        logging("after", &["a"], ""),
        logging("b", &[], ""),
        logging("c", &["b"], "exit 4"),
        logging("top", &["after", "c"], ""),
    ]));
    let outcome = sandbox.cmd("top --ivk-jobs 1 --ivk-keep-going");
    outcome.fails(3, &["`a` failed with exit code 3", "`c` failed with exit code 4"]);
    assert_eq!(sandbox.read("log"), "a\nb\nc\n");
    sandbox.write("log", "").cmd("after + b --ivk-keep-going").failed_in("a", 3, "");
    assert_eq!(sandbox.read("log"), "a\nb\n");
}

#[test]
fn grouped_output_comes_whole_and_each_stream_stays_its_own() {
    let outcome = interleaving().cmd("top --ivk-jobs 2 --ivk-output grouped");
    let out = outcome.out();
    assert!(out.contains("--- a\nx1\nx2\n") && out.contains("--- bb\ny1\ny2\n"), "{out}");
    assert!(out.ends_with("last\n") && outcome.err().ends_with("note\n"), "{outcome:?}");
}

#[test]
fn grouped_output_is_folded_on_ci() {
    let run = |host| interleaving().env(host, "true").cmd("top --ivk-jobs 2 --ivk-output grouped");
    run("GITHUB_ACTIONS")
        .shows(&["::group::a\nx1\nx2\n::endgroup::\n", "::group::top\nlastnote\n::endgroup::\n"]);
    run("GITLAB_CI").shows(&["[collapsed=true]\r\x1b[0Ka\nx1\nx2\n\x1b[0Ksection_end:"]);
}

#[test]
fn prefixed_output_labels_a_command_that_runs_alone_too() {
    let sandbox = Sandbox::with_script("native", "cat", json!({}));
    let running = sandbox.start(["cmd", "x", "--ivk-output", "prefixed"]);
    running.feed("input").finish().prints("[x] input\n");
    sandbox.cmd("x --ivk-output tidy").fails(1, &["expected prefixed or grouped"]);
    sandbox.cmd("x --ivk-output grouped --ivk-json").fails(1, &["cannot be used together"]);
}

#[test]
fn a_report_is_written_beside_live_output_and_never_left_from_an_earlier_run() {
    let sandbox = together("", "", "echo live; exit 3");
    let report = || serde_json::from_str::<Value>(&sandbox.read("out.json")).unwrap();
    sandbox.cmd("top --ivk-report out.json").failed_in("top", 3, "live\n");
    assert_eq!([&report()["status"], &report()["commands"][0]["status"]], ["failed", "ran"]);
    sandbox.cmd("top -r absent --ivk-report out.json").fails(1, &["absent"]);
    assert_eq!([&report()["exit_code"], &report()["commands"]], [&json!(1), &json!([])]);
    std::fs::remove_file(sandbox.path("log")).unwrap();
    sandbox.cmd("top --ivk-report no/out.json").fails(1, &["cannot write the report"]);
    assert!(!sandbox.path("log").exists());
}

#[test]
fn an_error_before_planning_replaces_an_earlier_report() {
    let sandbox = together("", "", "");
    let replaces = |line: &str, cause: &str| {
        sandbox.write("out.json", r#"{"exit_code": 0}"#);
        sandbox.cmd(&format!("{line} --ivk-report out.json")).fails(1, &[cause]);
        let report: Value = serde_json::from_str(&sandbox.read("out.json")).unwrap();
        assert_eq!(report["exit_code"], 1, "{line}");
        assert!(report["error"].as_str().unwrap().contains(cause), "{report}");
    };
    replaces("absent", "absent");
    replaces("top --nonsense", "nonsense");
    replaces("top --ivk-jobs 0", "above 0");
    replaces("top --ivk-watch", "together");
    sandbox.write("invowkfile.cue", "cmds: [");
    replaces("top", "");
}

#[test]
fn a_terminal_shows_what_is_running_and_keeps_no_trace_of_it() {
    let waits = "until [ -e go ]; do sleep 0.01; done; echo done";
    let sandbox = together(waits, "", "echo alone").env("NO_COLOR", "1");
    let terminal = Terminal::start(sandbox.ivk(["cmd", "top", "--ivk-jobs", "2"]));
    terminal.wait_for("[1/3] a ");
    sandbox.write("go", "");
    let mut screen = vt100::Parser::default();
    screen.process(terminal.finish().1.as_bytes());
    let shown = screen.screen().contents();
    assert!(shown.starts_with("[a] done\nalone\nran a ") && !shown.contains("/3]"), "{shown}");
}
