//! `timeout`, `flock`, `nohup`, `xargs -P` and `tail -F`.

use crate::compare::{Comparison, bare};
use crate::support::{Sandbox, Terminal, is_alive, wait_until};
use rustix::process::Signal;

#[test]
fn timeout_gives_gnus_statuses() {
    Comparison::new()
        .cases(
            r#"
            timeout 60 echo a; timeout 0 /bin/sh -c 'exit 3'
            echo a | timeout 1m cat; echo "[$(timeout 60 seq 2)]"
            timeout .01 sleep 60
            timeout -s sigterm 1e-12 /bin/sleep 60
            timeout --foreground -s SIGHUP .01 sleep 60
            timeout --preserve-status -s INT .01 sleep 60 & wait $!
            { timeout -s 9 .01 sleep 60; } 2>/dev/null; echo $?
            timeout -v .01 sleep 60
            timeout .05 timeout 60 sleep 60 | cat
            timeout 60 missing
            timeout 60 /
            timeout x true
            timeout -s NONE 1 true
            timeout 1
            "#,
        )
        .check();
}

#[test]
fn timeout_ends_the_whole_command_and_passes_signals_on() {
    let sandbox = Sandbox::new();
    bare(&sandbox, "timeout -s STOP -k .01 .01 sleep 60").exits(137, "");
    let running = sandbox.start(["sh", "-c", "timeout 600 sh -c 'sleep 600 & echo $! >pid; wait'"]);
    let pid = sandbox.wait_for_line("pid");
    running.signal(Signal::TERM);
    assert_eq!(running.close_stdin().finish().status, -15);
    wait_until("the grandchild has gone", || !is_alive(&pid));
}

#[test]
fn flock_and_nohup_are_as_their_namesakes() {
    Comparison::new()
        .cases(
            r#"
            flock lock echo a; flock lock -c 'exit 3'
            flock lock flock -n lock echo no
            flock lock flock -w .02 -E 7 lock echo no
            flock -s lock flock -sn lock echo shared
            exec 9>lock; flock 9; /usr/bin/flock -n lock /bin/true; echo $?; flock -u 9; flock -n lock true
            ( flock -n 9 && flock -n lock true ) 9>lock; echo $?; flock -n lock true
            flock . echo directory
            flock 8
            flock no/such true
            flock lock missing
            flock lock env missing
            echo 0 >n; for i in 1 2 3 4; do ( flock 9; v=$(cat n); echo $((v + 1)) >n ) 9>lock & done; wait; cat n
            nohup /bin/sh -c 'kill -HUP $$; echo alive'
            echo a | nohup cat; test -e nohup.out
            nohup missing
            nohup
            "#,
        )
        .check();
}

#[test]
fn xargs_runs_commands_side_by_side() {
    // Neither can open the FIFO until the other does.
    let meeting = r"mkfifo f; printf '%s\n' if=f of=f | timeout 60 xargs -P2 -n1 dd status=none";
    bare(&Sandbox::new(), meeting).prints("");
    Comparison::new()
        .cases(
            r#"
            seq 40 | xargs -P0 -n3 /bin/echo | sort
            seq 9 | xargs -P3 -I{} touch f{}; echo f?
            seq 4 | xargs -P2 -n1 test 3 !=
            seq 1 | xargs -P2 /bin/sh -c 'exit 255'
            seq 1 | xargs -P2 /bin/sh -c 'kill $$'
            seq 1 | xargs -P2 missing
            seq 2 | xargs -n1 --process-slot-var=SLOT /bin/sh -c 'echo $SLOT'
            echo a | xargs -s 4
            xargs -s 4
            "#,
        )
        .check();
}

#[test]
fn tail_follows_a_name_through_its_rotation() {
    let sandbox = Sandbox::new();
    let running = sandbox.start(["sh", "-c", "PATH=/nonexistent; tail -s .01 -F log"]);
    running.wait_for_stderr("No such file");
    sandbox.write("log", "first\n");
    running.wait_for_stdout("first\n");
    bare(&sandbox, "mv log log.1; echo second >log").prints("");
    running.wait_for_stdout("second\n");
    bare(&sandbox, "echo lost >>log.1; rm log").prints("");
    sandbox.write("log", "third\n");
    running.wait_for_stdout("third\n");
    running.signal(Signal::TERM);
    assert_eq!(running.close_stdin().finish().out(), "first\nsecond\nthird\n");
    bare(&sandbox, ": >out; { sleep .05; echo last >out; } & tail -s .01 -f --pid $! out")
        .prints("last\n");
}

#[test]
fn timeout_and_xargs_start_processes_inside_a_command_too() {
    let script = "timeout .01 sleep 600 || echo $?; seq 3 | xargs -P3 -n1 echo | sort";
    let sandbox = Sandbox::with_script("virtual-sh", script, serde_json::json!({}));
    sandbox.cmd("x").prints("124\n1\n2\n3\n");
}

#[test]
fn nohup_takes_a_command_off_the_terminal() {
    let sandbox = Sandbox::new();
    let script = "PATH=/nonexistent; nohup cat - missing; stat -c mode=%a nohup.out";
    let (_, screen) = Terminal::start(sandbox.ivk(["sh", "-c", script])).finish();
    assert!(screen.contains("appending output to 'nohup.out'") && screen.contains("mode=600"));
    assert!(!screen.contains("missing") && sandbox.read("nohup.out").contains("missing"));
}

#[test]
fn tty_names_the_terminal() {
    let sandbox = Sandbox::new();
    let script = r#"PATH=/nonexistent; tty -s && echo through >"$(tty)" && tty"#;
    let (_, screen) = Terminal::start(sandbox.ivk(["sh", "-c", script])).finish();
    assert!(screen.contains("through") && screen.contains("/dev/"), "{screen}");
}
