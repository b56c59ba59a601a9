//! Signals, for a shell whose subshells and utilities share its process.

use crate::sh;
use crate::support::{Sandbox, Terminal};
use rustix::process::Signal;

const BLOCKERS: [&str; 8] = [
    "read line",
    "cat",
    "sleep 60",
    "while :; do :; done",
    "x=$(cat)",
    "cat | cat | wc -l",
    "yes | while :; do :; done",
    "mkfifo fifo; : <fifo",
];

#[test]
fn a_trap_runs_before_the_next_command_and_then_the_exit_trap() {
    sh("trap 'echo end' EXIT; trap 'echo got; exit 9' TERM; kill $$; echo no")
        .exits(9, "got\nend\n");
}

#[test]
fn a_signal_during_a_pipeline_ends_its_later_stages_only_if_it_ends_the_shell() {
    sh("trap 'echo got' TERM; { kill $$; echo a; sleep 0.01; echo b; } | cat")
        .prints("a\nb\ngot\n");
    sh("{ kill $$; echo a; } | wc -l").exits(-Signal::TERM.as_raw(), "");
}

#[test]
fn a_signal_ends_whatever_blocks_and_the_exit_trap_runs() {
    for blocker in BLOCKERS {
        let sandbox = Sandbox::new();
        let script = format!("trap 'echo end' EXIT; echo ready; {blocker}; echo no");
        let running = sandbox.start(["sh", "-c", &script]);
        running.wait_for_stdout("ready\n");
        running.signal(Signal::TERM);
        running.wait_for_stdout("end\n");
        running.finish().exits(-Signal::TERM.as_raw(), "ready\nend\n");
    }
}

#[test]
fn ctrl_c_reaches_a_subshells_trap_and_then_its_parents() {
    let script =
        "trap 'echo outer' INT; (trap 'echo inner; exit 5' INT; echo ready; sleep 60); echo $?";
    let running = Sandbox::new().start(["sh", "-c", script]);
    running.wait_for_stdout("ready\n");
    running.signal_group(Signal::INT);
    running.finish().prints("ready\ninner\nouter\n5\n");
}

#[test]
fn the_shell_dies_by_the_signal_itself() {
    sh("kill -KILL $$").exits(-Signal::KILL.as_raw(), "");
    sh("(kill $$; echo no); echo no").exits(-Signal::TERM.as_raw(), "");
}

#[test]
fn a_trap_ends_wait() {
    let script = "trap 'echo got' USR1; sleep 60 & job=$!
        while :; do kill -USR1 $$; sleep 0.01; done & sender=$!
        wait $job; status=$?; trap '' USR1; kill $job $sender; echo $status";
    assert!(sh(script).out().ends_with("got\n138\n"));
}

#[test]
fn on_a_terminal_it_prompts_and_survives_errors_and_ctrl_c() {
    let sandbox = Sandbox::new();
    let terminal = Terminal::start(sandbox.ivk(["sh"]));
    terminal.type_keys("echo ${missing?}\nif true\nthen echo $((6 * 7)); fi\n");
    terminal.wait_for("42");
    terminal.type_keys("echo $((7 * 8)); sleep 60\n");
    terminal.wait_for("56");
    terminal.type_keys("\x03exit 3\n");
    let (status, text) = terminal.finish();
    assert!(status == 3 && text.contains("$ ") && text.contains("> "), "{status}: {text}");
}

#[test]
fn read_s_hides_what_is_typed_and_restores_the_terminal() {
    let sandbox = Sandbox::new();
    let terminal = Terminal::start(sandbox.ivk(["sh", "-c", "read -sp 'Key: ' key; echo ${#key}"]));
    terminal.wait_for("Key: ");
    terminal.type_keys("secret\n");
    assert_eq!(terminal.finish(), (0, "Key: 6\r\n".into()));
}

#[test]
fn a_trapped_signal_to_the_shell_alone_lets_the_command_finish() {
    for command in [
        "(echo ready; read x; echo $x)",
        "{ echo ready; head -1; } | cat",
        "echo $(echo ready >&3; /bin/cat)",
    ] {
        let script = format!("trap 'echo trap' TERM; exec 3>&1; {command}; echo after");
        let running = Sandbox::new().start(["sh", "-c", &script]);
        running.wait_for_stdout("ready\n");
        running.signal(Signal::TERM);
        running.feed("line\n").close_stdin().finish().prints("ready\nline\ntrap\nafter\n");
    }
}

#[test]
fn a_trapped_signal_to_the_group_ends_the_command() {
    for command in [
        "(echo ready; sleep 60)",
        "{ echo ready; cat; } | cat",
        "x=$(echo ready >&3; while :; do :; done)",
    ] {
        let script = format!("trap 'echo trap' TERM; exec 3>&1; {command}; echo $?");
        let running = Sandbox::new().start(["sh", "-c", &script]);
        running.wait_for_stdout("ready\n");
        // As `timeout` does it.
        running.signal(Signal::TERM);
        running.signal_group(Signal::TERM);
        running.wait_for_stdout("143\n");
        assert!(running.finish().out().starts_with("ready\ntrap\n"));
    }
}

#[test]
fn an_interrupted_utility_leaves_no_temporary_file() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir d; truncate -s 20G d/big").prints("");
    let running = sandbox.start(["sh", "-c", "gzip d/big; echo no"]);
    let count = || std::fs::read_dir(sandbox.path("d")).unwrap().count();
    crate::support::wait_until("the temporary file", || count() == 2);
    running.signal(Signal::TERM);
    running.finish().exits(-Signal::TERM.as_raw(), "");
    assert_eq!(count(), 1);
}
