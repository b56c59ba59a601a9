//! Jobs, signals and process trees.

use crate::{Project, finish, wait_until};
use std::os::windows::process::CommandExt;

/// A grandchild that says who it is, and holds our pipes for as long as it lives.
const GRANDCHILD: &str = r#"ivk sh -c 'ivk sh -c \"echo \\$\\$ >pid; sleep 600\"; :'"#;

fn has_ended(project: &Project) -> bool {
    let pid = project.read("pid");
    assert!(pid.ends_with('\n'));
    project.sh(&format!("kill -0 {pid}")).status != 0
}

#[test]
fn a_timeout_ends_the_whole_tree() {
    let project =
        Project::new(&format!(r#"cmds: [{{name: "x", timeout: "10s", script: "{GRANDCHILD}"}}]"#));
    project.run(&["x"]).fails(124, "timed out");
    assert!(has_ended(&project));
}

#[test]
fn a_killed_ivk_takes_the_tree_with_it() {
    let project = Project::new(&format!(r#"cmds: [{{name: "x", script: "{GRANDCHILD}"}}]"#));
    let mut ivk = project.command(&["x"]).spawn().unwrap();
    wait_until("the grandchild", || project.read("pid").ends_with('\n'));
    assert!(!has_ended(&project));
    ivk.kill().unwrap();
    finish(ivk);
    wait_until("the grandchild's end", || has_ended(&project));
}

#[test]
fn a_job_outlives_a_command_that_has_ended() {
    let project = Project::new(
        r#"cmds: [{name: "x", script: "{ until [ -e go ]; do sleep 0.1; done; echo on >after; } >/dev/null 2>&1 &"}]"#,
    );
    // Under Wine, a console's host would hold our pipes for as long as the job has the console.
    const DETACHED_PROCESS: u32 = 8;
    finish(project.command(&["x"]).creation_flags(DETACHED_PROCESS).spawn().unwrap()).prints("");
    project.write("go", "");
    wait_until("the job", || project.read("after") == "on\n");
}

#[test]
fn a_job_can_be_waited_for_killed_and_trap_its_signal() {
    let script = r#"{ exit 7; } & wait $!; echo $?
        sleep 600 & kill $!; wait $!; echo $?
        { trap 'echo trapped; exit 3' TERM; : >ready; while :; do sleep 0.1; done; } &
        until [ -e ready ]; do sleep 0.1; done; kill $!; wait $!; echo $?
        cat <(echo substituted)"#;
    Project::new("").sh(script).prints("7\n143\ntrapped\n3\nsubstituted\n");
}

#[test]
fn an_interrupted_command_still_cleans_up() {
    let project = Project::new(
        r#"cmds: [{name: "x", script: "echo >started; sleep 600", finally: "echo $IVK_EXIT_CODE"}]"#,
    );
    let ivk = project.command(&["x"]).spawn().unwrap();
    wait_until("the script", || project.read("started") == "\n");
    project.sh(&format!("kill -INT {}", ivk.id())).prints("");
    let outcome = finish(ivk);
    assert_eq!((outcome.status as u32, &*outcome.stdout), (0xC000_013A, "130\n"));
}
