//! Background jobs, and subshells that are processes, in `ivk sh` and as a command's script.

use crate::sh;
use crate::support::{Outcome, Running, Sandbox, binary, program, root};
use serde_json::json;

/// The process is the shell's alone in one, and has threads and reapers in the other.
fn both_ways(script: &str) -> [Outcome; 2] {
    [sh(script), Sandbox::with_script("virtual", script, json!({"strict": false})).cmd("x")]
}

fn both_print(script: &str, expected: &str) {
    both_ways(script).iter().for_each(|outcome| outcome.prints(expected));
}

#[test]
fn a_job_starts_no_program_and_so_is_sent_no_state() {
    let Some(strace) = program("strace") else { return };
    let sandbox = Sandbox::new();
    let script = "big=$(seq 99999); f() { echo ${#big}; }; f & wait";
    let mut command = sandbox.command(strace);
    command.args(["-f", "-o", "calls", "-e", "trace=execve"]);
    command.arg(binary()).args(["sh", "-c", script]);
    Running::start(command).close_stdin().finish().prints("588887\n");
    let calls = sandbox.read("calls");
    assert_eq!(calls.matches("execve(").count(), 1, "{calls}");
}

#[test]
fn jobs_start_safely_beside_busy_threads() {
    let script = "seq 99999 | sed s/1/2/ | { for n in $(seq 60); do
            { case $n in *[0-9]) echo $n | rev;; esac; } & read -r line
        done; wait; } | wc -l";
    both_print(script, "60\n");
}

#[test]
fn a_job_keeps_no_pipe_open_that_is_not_its_own() {
    let script =
        "mkfifo hold; { echo a; sleep 0; } | { { : <hold; } <&- >&- & cat; } | cat; : >hold";
    both_print(script, "a\n");
}

#[test]
fn an_ended_job_is_reaped_whatever_the_shell_is_doing() {
    for job in ["/bin/true &", "(:) &", ": | : &"] {
        for pause in ["sleep 0.01", ":", "/bin/sleep 0.01"] {
            both_print(&format!("{job} while [ -d /proc/$! ]; do {pause}; done"), "");
        }
    }
    both_print("pid=$(sleep 0.01 >&- & echo $!); while [ -d /proc/$pid ]; do sleep 0.01; done", "");
    both_print("yes | { : & while [ -d /proc/$! ]; do sleep 0.01; done; }", "");
}

#[test]
fn an_ended_job_leaves_the_list_but_a_failure_can_still_be_waited_for() {
    both_print("true & until [ -z \"$(jobs -r)\" ]; do :; done; jobs -p | wc -l", "0\n");
    let script = "(exit 3) & until [ -z \"$(jobs -r)\" ]; do :; done
        for pid in $(jobs -p); do echo listed; done; jobs -p | wc -l; wait $pid; echo $?";
    both_print(script, "listed\n0\n3\n");
    both_print("sleep 60 & wc -l < <(jobs -p); kill %1", "1\n");
}

#[test]
fn more_jobs_than_descriptors_can_be_waited_for() {
    sh("ulimit -n 40; for n in $(seq 80); do sleep 0.2 & done; wait -n; wait; echo $?")
        .prints("0\n");
}

#[test]
fn bashpid_names_each_subshell_to_any_program() {
    for kill in ["kill", "/bin/kill"] {
        both_print(&format!("({kill} $BASHPID; echo no); echo $?"), "143\n");
        both_print(&format!("x=$(echo a; {kill} $BASHPID; echo b); echo $x $?"), "a 143\n");
        both_print(
            &format!("{{ me=$BASHPID; {kill} $me & sleep 60; }} | cat; echo $PIPESTATUS"),
            "143\n",
        );
    }
    let all = "echo $BASHPID; (echo $BASHPID); echo $(echo $BASHPID); echo $BASHPID | cat; cat <(echo $BASHPID)";
    both_print(&format!("{{ {all}; }} | sort -u | wc -l; echo $(($$ == BASHPID))"), "5\n1\n");
    both_print("(eval 'kill $BASH''PID'; echo no); echo $?", "143\n");
}

#[test]
fn under_set_m_a_job_leads_its_own_group() {
    let job = "{ /bin/sleep 60 & echo $! >child; wait; } &";
    for kill in ["kill -- -$!", "kill %1"] {
        let script = format!(
            "set -m; {job} until [ -s child ]; do sleep 0.01; done; {kill}; wait $!; echo $?
             while grep -qs '^State:.[^Z]' /proc/$(cat child)/status; do sleep 0.01; done"
        );
        both_print(&script, "143\n");
    }
    both_print("set -m; sleep 60 | sleep 60 & kill -- -$(jobs -p); wait $!; echo $?", "143\n");
    both_print("set -m; (exit 4) & fg %1; echo $?", "(exit 4)\n4\n");
    sh("true & fg").fails(1, &["did not start it under `set -m`"]);
}

#[test]
fn a_jobs_signal_to_the_script_reaches_only_its_trap() {
    let script = "trap 'echo trap' HUP; mkfifo sent
        { : <sent; kill -HUP $$; : >sent; } &
        { : >sent; : <sent; sleep 0.1; echo finished; } | cat; echo after";
    both_print(script, "finished\ntrap\nafter\n");
}

#[test]
fn as_pid_1_nothing_stays_a_zombie() {
    let (Some(()), Some(unshare)) = (root(), program("unshare")) else { return };
    let script = "/bin/true; (sleep 0 &); /bin/sh -c 'true &'; { :; } & /bin/true &
        until [ $(ls -d /proc/[0-9]* | wc -l) = 2 ]; do sleep 0.01; done; echo clean";
    let sandbox = Sandbox::with_script("virtual", script, json!({"strict": false}));
    for words in [&["sh", "-c", script][..], &["cmd", "x"]] {
        let mut command = sandbox.command(&unshare);
        command.args(["--pid", "--fork", "--kill-child", "--mount-proc"]).arg(binary()).args(words);
        Running::start(command).close_stdin().finish().prints("clean\n");
    }
}

#[test]
fn what_cannot_be_started_ends_the_script() {
    let (Some(()), Some(setpriv)) = (root(), program("setpriv")) else { return };
    for command in [
        "x=$(/bin/echo a)",
        "/bin/echo a | wc -l",
        "{ :; } &",
        "yes | head -1",
        "if /bin/true; then :; fi",
    ] {
        let sandbox = Sandbox::new();
        let mut limited = sandbox.command(&setpriv);
        limited.args([
            "--reuid=54329",
            "--regid=54329",
            "--clear-groups",
            "/proc/self/fd/0",
            "sh",
            "-c",
        ]);
        limited.arg(format!("ulimit -u 1\n{command}\necho no")).current_dir("/");
        let output = limited.stdin(std::fs::File::open(binary()).unwrap()).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(
            (output.status.code(), &output.stdout[..]),
            (Some(2), &b""[..]),
            "{command}: {message}"
        );
        assert!(message.contains("cannot start"), "{message}");
    }
}

#[test]
fn a_program_that_is_busy_for_a_moment_still_runs() {
    both_print("cp /bin/echo new; exec 3>>new; sleep 0.05 & exec 3>&-; ./new ran; :", "ran\n");
}
