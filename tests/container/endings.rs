//! However a run ends, the code is right and nothing is left.

use crate::case::{Case, PERSISTENT};
use crate::relay::Relay;
use crate::support::{is_alive, wait_until};
use rustix::process::Signal;
use std::time::Duration;

const WAITS: &str = "echo up; sleep 99";
const COUNT_SLEEPERS: &str = "ps -o comm | grep -c '^sleep'; true";

on_each_engine! {
    fn a_signal_ends_the_script_and_its_container(engine) {
        let case = Case::new(engine, "");
        for (signal, status) in [(Signal::INT, -2), (Signal::TERM, 143), (Signal::KILL, -9)] {
            let running = case.start(WAITS);
            running.wait_for_stdout("up\n");
            running.signal_group(signal);
            running.finish().exits(status, "up\n");
            case.leaves_nothing();
        }
    }

    fn a_timeout_ends_the_script_and_its_container(engine) {
        let case = Case::new(engine, "");
        case.declare(r#"timeout: "2s""#, &case.busybox());
        case.run("sleep 99").fails(124, &["timed out"]);
        case.leaves_nothing();
    }

    fn one_interrupt_reaches_the_trap_even_behind_unread_input(engine) {
        let case = Case::new(engine, PERSISTENT);
        let script = "trap 'echo caught; sleep 0.2; exit 5' INT; echo up; while :; do sleep 0.1; done";
        let running = case.start(script).feed(vec![0; 8 << 20]);
        running.wait_for_stdout("up\n");
        running.signal_group(Signal::INT);
        running.finish().exits(5, "up\ncaught\n");
    }

    fn a_stopped_run_leaves_no_process_in_a_persistent_container(engine) {
        let case = Case::new(engine, PERSISTENT);
        let running = case.start("setsid sleep 99 & echo up; sleep 99");
        running.wait_for_stdout("up\n");
        running.signal(Signal::TERM);
        running.finish().exits(143, "up\n");
        case.run(COUNT_SLEEPERS).prints("0\n");

        let running = case.start("trap '' TERM; setsid sleep 999 & echo up; sleep 999");
        running.wait_for_stdout("up\n");
        running.signal(Signal::KILL);
        running.finish().exits(-9, "up\n");
        wait_until("the sleepers to end", || case.run(COUNT_SLEEPERS).out() == "0\n");
    }

    #[docker_api]
    fn a_container_that_is_killed_is_an_error_and_not_a_code(engine) {
        let case = Case::new(engine, "");
        let running = case.start("echo up >&2; sleep 99");
        running.wait_for_stderr("up\n");
        engine.ask(&["kill", &case.container()]);
        running.finish().fails(1, &["lost the script's container"]);
        case.leaves_nothing();
    }

    #[elsewhere]
    fn a_connection_that_is_cut_is_an_error_and_the_script_runs_once(engine) {
        let mut case = Case::new(engine, "");
        let relay = Relay::insert(&mut case, Duration::ZERO);
        let running = case.start("echo x >made; echo up >&2; sleep 999");
        running.wait_for_stderr("up\n");
        relay.cut();
        let outcome = running.finish();
        outcome.fails(1, &["lost the script's container"]);
        assert_eq!(outcome.err().matches("up\n").count(), 1, "{outcome:?}");
        assert!(!case.sandbox.path("made").exists());
        case.leaves_nothing();
    }

    #[elsewhere]
    fn a_later_interrupt_ends_the_run_only_if_the_container_is_silent(engine) {
        let mut case = Case::new(engine, "");
        let relay = Relay::insert(&mut case, Duration::ZERO);
        let running = case.start("trap 'echo $((n += 1))' INT; echo 0; while :; do sleep 0.1; done");
        running.wait_for_stdout("0\n");
        let interrupt = || {
            running.signal(Signal::INT);
            std::thread::sleep(Duration::from_millis(2100));
        };
        for answer in ["1\n", "2\n"] {
            interrupt();
            running.wait_for_stdout(answer);
        }
        let silence = relay.silence();
        wait_until("ivk to end", || {
            interrupt();
            !is_alive(&running.pid().as_raw_nonzero().to_string())
        });
        drop(silence);
        running.wait_for_stderr("does not answer");
        assert_eq!(running.finish().status, -2);
        case.leaves_nothing();
    }

    #[elsewhere]
    fn memory_that_runs_out_is_named(engine) {
        let case = Case::new(engine, r#"memory: "96Mi""#);
        let outcome = case.run("exec tail /dev/zero");
        assert!(outcome.status != 0 && outcome.err().contains("ran out of memory"), "{outcome:?}");
        case.leaves_nothing();
    }

    fn a_background_process_does_not_hold_a_fresh_run(engine) {
        let case = Case::new(engine, "");
        case.run("sleep 999 & echo up").prints("up\n");
        case.leaves_nothing();
    }
}

#[test]
fn a_timeout_kills_a_script_that_ignores_term_and_whose_output_nobody_reads() {
    let Some(engine) = crate::engines::docker() else { return };
    let case = Case::new(engine, PERSISTENT);
    case.run("").prints("");
    case.declare(r#"timeout: "1s""#, &format!("{}, {PERSISTENT}", case.busybox()));
    let stuck = "{ ivk 'trap \"\" TERM; sleep 999 & yes'; echo $? >status; } 2>/dev/null |
        until [ -s status ]; do sleep 0.1; done; cat status";
    case.host_shell(stuck).prints("124\n");
    case.declare("", &format!("{}, {PERSISTENT}", case.busybox()));
    case.run(COUNT_SLEEPERS).prints("0\n");
}
