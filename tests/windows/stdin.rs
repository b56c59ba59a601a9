//! A piped or redirected stdin: as an input of freshness, and among several commands.

use crate::Project;

fn with_sources(script: &str) -> Project {
    let project = Project::new(&format!(
        r#"cmds: [{{name: "x", sources: ["src"], outputs: ["out"], script: "{script}"}}]"#
    ));
    project.write("src", "");
    project
}

fn readers(script: &str, top: &str) -> Project {
    Project::new(&format!(
        r#"_reader: script: "{{ {script}; }} >$INVOWK_CMD_NAME"
        cmds: [_reader & {{name: "a"}}, _reader & {{name: "b"}}, _reader & {{name: "c"}}, {top}]"#
    ))
}

#[test]
fn a_script_that_reads_it_is_never_fresh() {
    let line = "x() { ivk x; cat out; }; echo c >c
        x; echo a | x; echo b | x; x <c; : | x; { sleep 1; echo d; } | x";
    with_sources("cat >out").sh(line).prints("a\nb\nc\nd\n");
}

#[test]
fn a_script_that_does_not_read_it_stays_fresh_and_leaves_it() {
    let each = "while read n; do ivk x; echo $n; done";
    let line = format!("seq 2 | {each}; rm out; seq 2 >list; {each} <list");
    with_sources("echo ran; : >out").sh(&line).prints("ran\n1\n2\nran\n1\n2\n");
}

#[test]
fn commands_side_by_side_each_get_all_of_it() {
    let project = readers("cat", r#"{name: "all", needs: ["a", "b", "c"]}"#);
    for run in ["cat in | ivk all --jobs 3", "cat in | ivk all --jobs 1", "ivk all <in"] {
        let line = format!("seq 30000 >in; {run}; for f in a b c; do cmp in $f; rm $f; done");
        project.sh(&line).prints("");
    }
}

#[test]
fn a_command_reads_on_where_those_before_it_stopped() {
    let top = r#"{name: "all", needs: ["a", "b"], steps: ["c"]}"#;
    let project = readers("read line; echo $line", top);
    let run = "{ ivk all; cat a b c -; }";
    for line in [format!("seq 3 | {run}"), format!("seq 3 >in; {run} <in")] {
        project.sh(&line).prints("1\n1\n2\n3\n");
    }
}
