//! Two runs at once are kept apart.

use crate::{Project, finish, wait_until};
use std::fs::File;
use std::process::Child;

const UNTIL_GO: &str = "until [ -e go ]; do sleep 0.1; done";

/// Starts an ivk, and returns once it has said that it waits.
fn start_waiting(project: &Project, words: &[&str], message: &str) -> Child {
    let line = format!("ivk {} >>said 2>&1", words.join(" "));
    File::create(project.path("said")).unwrap();
    let child = project.command(&["sh", "-c", &line]).spawn().unwrap();
    wait_until(message, || project.read("said").contains(message));
    child
}

#[test]
fn a_second_run_of_a_command_waits_and_is_then_up_to_date() {
    let project = Project::new(&format!(
        r#"cmds: [{{name: "a", sources: ["in"], outputs: ["out"], cache: true
            script: "echo >>runs; {UNTIL_GO}; cp in out"}}]"#
    ));
    project.write("in", "text");
    let first = project.command(&["a"]).spawn().unwrap();
    wait_until("the first run", || project.read("runs") == "\n");
    let second = start_waiting(&project, &["a"], "waiting for another run");
    project.write("go", "");
    assert_eq!([first, second].map(|ivk| finish(ivk).status), [0, 0]);
    assert_eq!((&*project.read("runs"), &*project.read("out")), ("\n", "text"));
}

#[test]
fn a_directory_has_one_lock_however_it_is_spelled() {
    let project = Project::new("");
    project.write("a.invowkmod/invowkmod.cue", "module: \"a\"\nversion: \"1.0.0\"\n");
    let hold = format!("flock A.INVOWKMOD -c 'echo >held; {UNTIL_GO}'");
    let holder = project.command(&["sh", "-c", &hold]).spawn().unwrap();
    wait_until("the lock", || project.read("held") == "\n");
    project.sh("flock -n a.invowkmod true; echo $?; flock -n . true; echo $?").prints("1\n0\n");

    let words = ["module", "vendor", "a.invowkmod"];
    let mut vendor = start_waiting(&project, &words, "Waiting for another ivk");
    assert!(vendor.try_wait().unwrap().is_none());
    project.write("go", "");
    assert_eq!([holder, vendor].map(|ivk| finish(ivk).status), [0, 0], "{}", project.read("said"));
}

#[test]
fn nobody_waits_for_their_own_lock() {
    let project = Project::new("");
    project.sh("exec 9>lock; flock -s 9 && flock -n 9 && flock -n 9 && echo held").prints("held\n");
    project.write("invowkmod.cue", "module: \"a\"\nversion: \"1.0.0\"\n");
    let outcome = project.run(&["module", "sync"]);
    assert_eq!(outcome.status, 0, "{outcome:?}");
}
