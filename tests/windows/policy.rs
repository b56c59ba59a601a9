//! `virtual-sh`, against the ways in which Windows can name one file.

use crate::Project;

fn confined(script: &str) -> Project {
    let project = Project::new(&format!(
        r##"cmds: [{{name: "x", runtimes: [{{name: "virtual-sh"}}], script: #"{script}"#}}]"##
    ));
    project.write("../outside/secret", "secret\n");
    project
}

#[test]
fn the_project_is_open_in_any_letter_case() {
    confined("echo kept >Made; cat ../WORK/made; cat /dev/null; : >/tmp/f")
        .run(&["x"])
        .prints("kept\n");
}

#[test]
fn no_spelling_leads_outside() {
    for path in
        [r"..\outside\secret", "../OUTSIDE/secret", r"$PWD\..\outside/secret", "/Windows/win.ini"]
    {
        let outcome = confined(&format!(r#"cat "{path}""#)).run(&["x"]);
        outcome.fails(1, "denied");
        assert_eq!(outcome.stdout, "");
    }
}

#[test]
fn devices_and_streams_are_not_files() {
    for name in ["CON", "nul.txt", "sub/COM1", "f:stream", "f.", "//./pipe/x", "//?/GLOBALROOT/x"] {
        let outcome = confined(&format!("mkdir sub; echo text >'{name}'")).run(&["x"]);
        assert!(outcome.status != 0 && outcome.stderr.contains(name), "{name}: {outcome:?}");
    }
}

#[test]
fn the_project_cannot_be_removed_in_another_letter_case() {
    let project = confined("rm -rf ../WORK");
    project.run(&["x"]).fails(1, "denied");
    assert!(project.path("invowkfile.cue").exists());
}

/// Wine makes no junctions, but shows Unix's links as their targets, and so has none to test.
#[test]
#[ignore = "it needs real Windows"]
fn a_junction_does_not_lead_outside() {
    let project = confined("cat link/secret");
    let mut link = std::process::Command::new("cmd");
    link.args(["/c", "mklink", "/j"]).arg(project.path("link")).arg(project.path("../outside"));
    assert!(link.output().unwrap().status.success());
    assert_eq!(project.read("link/secret"), "secret\n");
    project.run(&["x"]).fails(1, "denied");
}
