//! The graph, freshness, the cache and watching.

use crate::{Project, finish, wait_until};

const BUILD: &str = r#"cmds: [{
    name: "build", sources: ["src/**/*.txt"], outputs: ["out"], cache: true
    script: "mkdir -p out; cat src/*/*.txt >out/all; echo >>runs"
}]"#;

#[test]
fn parallel_needs_are_labelled_and_a_failure_is_named() {
    let project = Project::new(
        r#"cmds: [
            {name: "a", script: ": >a; until [ -e b ]; do sleep 0.1; done; echo from a"},
            {name: "b", script: ": >b; until [ -e a ]; do sleep 0.1; done; echo from b"},
            {name: "both", needs: ["a", "b"], script: "exit 4"},
        ]"#,
    );
    let outcome = project.run(&["both", "--jobs", "2"]);
    let mut lines: Vec<_> = outcome.stdout.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, ["[a] from a", "[b] from b"]);
    outcome.fails(4, "`both`");
}

#[test]
fn a_command_is_skipped_until_a_source_changes_and_restored_from_the_cache() {
    let project = Project::new(BUILD);
    for (source, runs) in [("one\n", 1), ("one\n", 1), ("two\n", 2), ("one\n", 2)] {
        project.write("src/deep/a.txt", source);
        let outcome = project.run(&["build"]);
        assert_eq!(outcome.status, 0, "{outcome:?}");
        assert_eq!((project.read("out/all"), project.read("runs").len()), (source.into(), runs));
    }
}

#[test]
fn a_command_with_no_cache_is_skipped_too() {
    let project = Project::new(
        r#"cmds: [{name: "a", sources: ["in"], outputs: ["out"], script: "cp in out; echo ran"}]"#,
    );
    for (source, printed) in [(Some("one"), "ran\n"), (None, ""), (Some("two"), "ran\n")] {
        source.inspect(|source| project.write("in", source));
        project.run(&["a"]).prints(printed);
    }
}

#[test]
fn a_watch_hears_an_edit_in_a_directory_that_was_there_before() {
    let project = Project::new(BUILD);
    project.write("src/deep/a.txt", "one\n");
    let mut ivk = project.command(&["build", "--watch"]).spawn().unwrap();
    wait_until("the first run", || project.read("runs").len() == 1);
    project.write("src/deep/a.txt", "two\n");
    wait_until("the second run", || project.read("out/all") == "two\n");
    ivk.kill().unwrap();
    finish(ivk);
}

#[test]
fn a_glob_may_have_backslashes_and_any_letter_case() {
    for glob in [r"src\*.txt", "SRC/A*.TXT", r"${PWD}\**\a\[1].txt"] {
        let project = Project::new(&format!(
            r##"cmds: [{{name: "a", sources: ["invowkfile.cue", #"{glob}"#], script: "cat src/*"}}]"##
        ));
        for text in ["one", "other"] {
            project.write("src/a[1].txt", text);
            project.run(&["a"]).prints(text);
            project.run(&["a"]).prints("");
        }
    }
}

#[test]
fn a_project_is_the_same_in_any_letter_case() {
    let project =
        Project::new(r#"cmds: [{name: "a", sources: ["*.cue"], script: "echo ${PWD##*/}"}]"#);
    project.run(&["--ivk-dir", &project.spelled(".").to_ascii_lowercase(), "a"]).prints("Work\n");
    project.run(&["a"]).prints("");
}

#[test]
fn a_restore_spares_what_is_excluded_in_any_spelling() {
    let project = Project::new(
        r#"cmds: [{name: "a", sources: ["*.cue"], outputs: ["out", "!OUT/Keep", "!out\\too"]
            cache: true, script: "mkdir -p out; echo made >out/file; echo >>runs"}]"#,
    );
    let line = "ivk a; rm out/file; echo 1 >out/keep; echo 2 >out/too; ivk a; cat out/* runs";
    project.sh(line).prints("made\n1\n2\n\n");
}

#[test]
fn deep_sub_projects_are_found_from_above_and_from_inside() {
    let project = Project::new(
        r#"projects: ["libs/*"]
        project_cmds: [{name: "show", script: "echo ${PWD##*/}"}]"#,
    );
    project.write("libs/a/invowkfile.cue", "");
    project.sh("ivk '@*' show; cd libs/a; ivk show").prints("a\na\n");
}
