//! A write that fails, though it was buffered, does so before anything else has an effect.

use crate::support::Sandbox;

/// Runs a script after which descriptor 3 is a file with room for 512 bytes, of which the buffered
/// lines of `fill` take all. Gives its status, and whether `effect` came to exist.
fn on_a_full_disk(script: &str) -> (i32, bool) {
    let sandbox = Sandbox::new();
    let outcome = sandbox.sh(&format!(
        "trap '' XFSZ; ulimit -f 1; exec 3>full
         fill() {{ for n in {{1..64}}; do echo 1234567; done; }}
         {script}"
    ));
    assert!(outcome.err().contains("File too large"), "{script}: {}", outcome.err());
    assert_eq!(outcome.out(), "", "{script}");
    (outcome.status, sandbox.path("effect").exists())
}

#[test]
fn set_e_stops_before_the_next_effect() {
    for next in [
        "touch effect",
        "/bin/touch effect",
        ": >effect",
        "exec 3>&-; touch effect",
        "touch effect || true",
        "if touch effect; then :; fi",
        "x=$(touch effect) || true; touch effect",
        "(touch effect) || touch effect",
        "touch effect | cat",
        "touch effect & wait",
        "cat <(touch effect)",
        "set +e; touch effect",
        "echo done",
        "exit 0",
        ":",
    ] {
        let script = format!("set -e; fill >&3; echo more >&3; {next}");
        assert_eq!(on_a_full_disk(&script), (1, false), "{next}");
    }
    assert_eq!(on_a_full_disk("set -e; (fill; echo more) >&3; touch effect"), (1, false));
}

#[test]
fn the_exit_trap_still_runs_and_sees_the_failure() {
    let script = "set -e; trap '[ $? = 1 ] && touch effect' EXIT; fill >&3; echo more >&3";
    assert_eq!(on_a_full_disk(script), (1, true));
}

#[test]
fn whatever_looks_at_the_status_sees_the_failure() {
    for script in [
        "echo more >&3 && touch effect",
        "if printf more >&3; then touch effect; fi",
        "save() { echo more; }; save >&3 && touch effect",
        "echo more >&3; [ $? = 0 ] && touch effect",
        "trap 'exit 1' ERR; echo more >&3; touch effect",
    ] {
        assert!(!on_a_full_disk(&format!("fill >&3; {script}")).1, "{script}");
    }
}

#[test]
fn without_set_e_the_script_goes_on() {
    assert!(on_a_full_disk("fill >&3; echo more >&3; touch effect").1);
}
