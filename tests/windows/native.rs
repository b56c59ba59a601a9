//! The host's shells.

use crate::{Outcome, Project, finish, system_directory};

fn native(script: &str) -> Project {
    Project::new(&format!(
        r##"cmds: [{{name: "x", runtimes: [{{name: "native"}}], script: #"""
{script}
"""#}}]"##
    ))
}

fn in_powershell(script: &str, arguments: &[&str]) -> Outcome {
    with_powershell(&native(script), arguments)
}

/// `IVK_TEST_POWERSHELL` names the directory of PowerShell 7, where that is not on `PATH`.
fn with_powershell(project: &Project, arguments: &[&str]) -> Outcome {
    let dashes = &["--"][..usize::from(arguments.iter().any(|it| it.starts_with('-')))];
    let mut command = project.command(&[&["cmd", "x"], dashes, arguments].concat());
    if let Ok(directory) = std::env::var("IVK_TEST_POWERSHELL") {
        command.env("PATH", format!("{directory};{}", system_directory().display()));
    }
    finish(command.spawn().unwrap())
}

#[test]
fn powershell_gets_each_argument_as_text() {
    let script = r#"$args | ForEach-Object { "<$_>" }; "é".Length"#;
    in_powershell(script, &["a b", "", "$(exit 9)", "q\"q"])
        .prints("<a b>\n<>\n<$(exit 9)>\n<q\"q>\n1\n");
}

#[test]
fn powershell_gives_its_exit_code_and_stops_at_a_failure() {
    let exited = in_powershell("'before'; exit 23", &[]);
    assert_eq!((exited.status, &*exited.stdout), (23, "before\n"));
    let stopped = in_powershell("'before'\ncmd /c exit 5\n'after'", &[]);
    assert_eq!((stopped.status, &*stopped.stdout), (5, "before\n"));
}

#[test]
fn without_powershell_the_shell_is_cmd() {
    let project = Project::new(
        r#"cmds: [{
            name: "x", runtimes: [{name: "native"}], strict: false
            script: "echo first %1\necho second\nexit /b 3"
        }]"#,
    );
    let mut command = project.command(&["cmd", "x", "--", "word"]);
    let outcome = finish(command.env("PATH", system_directory()).spawn().unwrap());
    assert_eq!((outcome.status, &*outcome.stdout), (3, "first word\nsecond\n"), "{outcome:?}");
}

#[test]
fn a_script_for_bash_runs_in_our_own_shell() {
    native("#!/bin/bash\necho \"${BASH_VERSION:+bash} $1\"")
        .run(&["x", "--", "a b"])
        .prints("bash a b\n");
}

#[test]
fn an_exit_code_above_255_is_still_a_failure() {
    Project::new("").sh("cmd /c 'exit 256'; echo $?").prints("255\n");
}

#[test]
fn powershell_splits_an_argument_at_its_colon_only_for_a_parameter() {
    let arguments = ["-p:Name=1", "it's \u{2019}; exit 9"];
    in_powershell(r#"$args[0]; $args[1].Length; $args.Count"#, &arguments)
        .prints("-p:Name=1\n14\n2\n");
    in_powershell("param($p)\n$p", &arguments[..1]).prints("Name=1\n");
}

#[test]
fn a_condition_in_powershell_that_says_false_does_not_hold() {
    for (condition, printed) in
        [("Test-Path absent", "ran\n"), ("Test-Path .", ""), ("cmd /c exit 1", "ran\n")]
    {
        let project = Project::new(&format!(
            r#"cmds: [{{name: "x", runtimes: [{{name: "native"}}], skip_if: "{condition}", script: "'ran'"}}]"#
        ));
        with_powershell(&project, &[]).prints(printed);
    }
}

#[test]
fn a_service_is_not_ready_while_powershell_says_false() {
    let project = Project::new(
        r#"cmds: [
            {name: "db", runtimes: [{name: "native"}], script: "Start-Sleep 600"
                service: ready: "Add-Content asked 1; @(Get-Content asked).Count -eq 2"},
            {name: "x", needs: ["db"], script: "wc -l <asked >count"},
        ]"#,
    );
    let outcome = with_powershell(&project, &[]);
    assert_eq!((outcome.status, &*project.read("count")), (0, "2\n"), "{outcome:?}");
}
