//! What works for a native command without a thought, and takes work in a container.

use crate::case::{Case, PERSISTENT, UNTIL_RELEASED};
use crate::support::{self, Running, wait_until};
use rustix::process::Signal;

const UNPROVISIONED: &str = "container: auto_provision: enabled: false";

fn git(case: &Case, line: &str) {
    let git = "git -c user.name=t -c user.email=t@example.invalid -c protocol.file.allow=always";
    let outcome = case.host_shell(&format!("set -e; {}", line.replace("GIT", git)));
    assert_eq!(outcome.status, 0, "{outcome:?}");
}

on_each_engine! {
    fn a_script_stops_and_continues_with_ivk(engine) {
        for config in [""].into_iter().chain(engine.is_local().then_some(UNPROVISIONED)) {
            let case = Case::new(engine, "");
            case.configure(config);
            let running = case.start(&format!("echo up; {UNTIL_RELEASED}; echo done"));
            running.wait_for_stdout("up\n");
            let container = case.container();
            let is_stopped = || case.exec(&container, &["ps", "-o", "stat,comm"]).out().lines().any(|line| line.starts_with('T') && line.ends_with(" sh"));
            running.signal(Signal::TSTP);
            wait_until("the script to stop", is_stopped);
            let state = format!("/proc/{}/stat", running.pid().as_raw_nonzero());
            wait_until("ivk to stop", || std::fs::read_to_string(&state).unwrap().contains(") T "));
            case.release();
            running.signal(Signal::CONT);
            running.finish().prints("up\ndone\n");
        }
    }

    fn a_file_on_stdin_goes_on_where_the_script_stopped(engine) {
        let case = Case::new(engine, PERSISTENT);
        let script = r#"seq 500000 >list; { ivk 'read a; sleep 0.1; echo $a'; ivk true; ivk 'read b; echo $b'; wc -l; } <list
            seq 3 >list; while read n; do ivk "sleep 0.1; echo $n"; done <list; { ivk 'wc -l'; wc -l; } <list"#;
        case.host_shell(script).prints("1\n2\n499998\n1\n2\n3\n3\n0\n");
    }

    fn a_pipe_on_stdin_keeps_what_the_script_has_not_read(engine) {
        let case = Case::new(engine, PERSISTENT);
        let script = r#"seq 500000 | { ivk 'read a; sleep 0.1; echo $a'; ivk 'sleep 0.1'; ivk 'wc -l'; }"#;
        case.host_shell(script).prints("1\n499999\n");
    }

    #[local]
    fn the_repository_of_a_worktree_or_submodule_is_there_to_read(engine) {
        let Some(_) = support::program("git") else { return };
        let case = Case::new(engine, "");
        git(&case, "GIT init -q; GIT add .; GIT commit -qm one; GIT worktree add -q -b side ../side
            GIT init -q ../super; cd ../super; GIT submodule -q add ../work sub");
        let read = r#"'read _ own <.git; cat $own/HEAD; touch $own/x 2>/dev/null || echo read-only'"#;
        case.host_shell(&format!("cd ../side; ivk {read}")).prints("ref: refs/heads/side\nread-only\n");
        case.host_shell(&format!("cd ../super/sub; ivk {read}")).shows(&["ref: refs/heads/", "read-only"]);
        // The repository does not know this copy of the link.
        case.host_shell(&format!("cp -r ../side ../copy; cd ../copy; ivk {read} 2>/dev/null")).prints("read-only\n");
    }

    fn a_container_command_that_calls_another_is_told_why_not(engine) {
        let case = Case::new(engine, "");
        let outcome = case.run("ivk cmd $INVOWK_CMD_NAME");
        outcome.fails(1, &["from inside another", "`needs`"]);
        assert!(!outcome.err().contains("systemctl"), "{outcome:?}");
    }

    fn a_comma_in_the_users_directories_is_no_obstacle(engine) {
        for settings in ["enable_host_ssh: true".into(), format!("enable_host_ssh: true, {PERSISTENT}")] {
            let case = Case::new(engine, &settings);
            let odd = case.sandbox.home().join("doe, \"jo\"");
            case.sandbox.write(odd.join("a,b/invowkfile.cue"), case.sandbox.read("invowkfile.cue"));
            let mut command = case.ivk(&["--", "ls; ivk host 'echo reached'"]);
            command.current_dir(odd.join("a,b")).env("HOME", &odd).env("TMPDIR", &odd);
            Running::start(command).close_stdin().finish().prints("invowkfile.cue\nreached\n");
        }
    }
}
