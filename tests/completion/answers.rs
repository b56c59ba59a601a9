//! What is offered at each place of a command line.

use crate::project;
use crate::support::Sandbox;

/// The words and the directive, for a line whose last word is at the cursor.
fn offered(sandbox: &Sandbox, line: &str) -> String {
    let outcome = sandbox.run(["__complete"].into_iter().chain(line.split(' ')));
    assert_eq!((outcome.status, outcome.err()), (0, String::new()));
    outcome.out().lines().map(|line| line.split('\t').next().unwrap()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let sandbox = project();
    for (line, expected) in cases {
        assert_eq!(offered(&sandbox, line), *expected, "after {line:?}");
    }
}

#[test]
fn subcommands_and_their_flags_come_from_the_table() {
    check(&[
        ("co", "config container completion :4"),
        ("in", "init :4"),
        ("-v -c file tui f", "filter file format :4"),
        ("mod ar", "archive :4"),
        ("help tui sp", "spin :4"),
        ("tui choose --no", "--no-limit :4"),
        ("tui choose -- --no", ":4"),
        ("--ver", "--version :4"),
        ("completion ", "bash zsh fish powershell :4"),
        ("completion bash ", ":4"),
        ("nonsense ", ":4"),
    ]);
}

#[test]
fn a_flag_is_followed_by_its_values() {
    check(&[
        ("tui style --border r", "rounded :4"),
        ("tui style --align=c", "center :4"),
        ("tui filter --fuzzy=", "true false :4"),
        ("tui input --title ", ":4"),
        ("tui pager --title --title ", ":0"),
        ("-vc ", ":0"),
        ("cmd -r c", "container :4"),
        ("cmd --ivk-workdir ", ":16"),
        ("cmd -f ", "invowkfile tools :4"),
    ]);
}

#[test]
fn commands_are_completed_a_word_at_a_time() {
    check(&[
        ("cmd ", "build bundle db lint tidy @invowkfile @tools :4"),
        ("cmd -r native db ", "migrate seed :4"),
        ("cmd @t", "@tools :4"),
        ("cmd @tools ", "lint tidy :4"),
        ("cmd -f tools ", "lint tidy :4"),
        ("cmd tools t", "tidy :4"),
        ("cmd missing ", ":4"),
    ]);
}

#[test]
fn a_command_brings_its_own_flags_and_arguments() {
    check(&[
        ("cmd build --r", "--release :4"),
        ("cmd bundle --r", ":4"),
        ("cmd build -t ", "linux macos :4"),
        ("cmd build --target=m", "macos :4"),
        ("cmd build --output ", ":0"),
        ("cmd build --output x --release ", "fast small :4"),
        ("cmd build fast ", ":4"),
        ("cmd db seed ", ":0"),
    ]);
}

#[test]
fn descriptions_follow_a_tab() {
    project().run(["__complete", "cmd", "db", ""]).prints("migrate\tMove on\nseed\n:4\n");
    project().run(["__completeNoDesc", "cmd", "db", ""]).prints("migrate\nseed\n:4\n");
    project()
        .run(["__complete", "cmd", "li"])
        .prints("lint\tIn 2 sources: put @SOURCE first\n:4\n");
}

#[test]
fn a_broken_file_is_passed_over_in_silence() {
    let sandbox = project();
    sandbox.write("invowkfile.cue", "cmds: [").write("../home/.config/invowk/config.cue", "{");
    assert_eq!(offered(&sandbox, "cmd t"), "tidy :4");
    assert_eq!(offered(&Sandbox::new(), "cmd --ivk-dry"), "--ivk-dry-run :4");
}

#[test]
fn an_unknown_shell_is_refused() {
    Sandbox::new().run(["completion", "csh"]).fails(1, &["csh", "powershell"]);
}
