//! The embedded shell and its utilities.

use crate::{BINARY, Project, finish};

#[test]
fn the_shorthand_is_the_embedded_shell() {
    let project = Project::new(
        r#"cmds: [{name: "x", script: "seq 3 | sed s/2/two/ | grep -v 3 | tr '\\n' ,; exit 0"}]"#,
    );
    project.run(&["x"]).prints("1,two,");
}

#[test]
fn awk_and_lua_run() {
    let project = Project::new(
        r#"cmds: [{name: "x", runtimes: [{name: "virtual-lua"}], script: "print(io.open('f'):read('a') + 1)"}]"#,
    );
    project.sh("seq 4 | awk '{ sum += $1 } END { print sum }' >f; ivk x").prints("11\n");
}

#[test]
fn a_path_may_have_a_drive_and_either_slash() {
    let project = Project::new("");
    project.write("a/b/f.txt", "text\n");
    let native = project.path("a/b").display().to_string();
    let script = format!(
        r#"cat 'a\b\f.txt' '{native}\f.txt' "$PWD/a/b/f.txt"; echo "$PWD"/a/*/*.txt
        cd '{native}'; pwd; cd '..\..'; pwd; realpath A/B/../b"#
    );
    let [file, inner, top] = ["a/b/f.txt", "a/b", "."].map(|name| project.spelled(name));
    project.sh(&script).prints(&format!("text\ntext\ntext\n{file}\n{inner}\n{top}\n{inner}\n"));
}

#[test]
fn the_null_device_and_the_temporary_directory_have_their_unix_names() {
    let project = Project::new("");
    let script = r#"echo lost >/dev/null; wc -c </dev/null; echo kept >/tmp/f
        made=$(mktemp -d); : >"$made/g"; ls "$made"; rm -r "$made"; ls /tmp"#;
    project.sh(script).prints("0\ng\nf\n");
    assert_eq!(project.read("../temp/f"), "kept\n");
}

#[test]
fn a_variable_of_the_host_is_there_as_it_is_spelled_and_in_upper_case() {
    let project = Project::new("");
    let script = r#"echo "$MixedCase $MIXEDCASE"; MixedCase=new; cmd /c 'echo %mixedcase%'"#;
    let mut command = project.command(&["sh", "-c", script]);
    finish(command.env("MixedCase", "old").spawn().unwrap()).prints("old old\nnew\n");
}

#[test]
fn names_and_arguments_are_unicode() {
    let project = Project::new("");
    project
        .sh("echo é >'日本 語.txt'; cat 日*; ivk sh -c 'echo \"$0\"' 日*")
        .prints("é\n日本 語.txt\n");
    assert_eq!(project.read("日本 語.txt"), "é\n");
    project.sh(r#"ivk sh -c : "$(printf '\377')""#).fails(126, "not UTF-8");
}

#[test]
fn every_argument_reaches_a_program_as_it_is() {
    let script =
        r#"ivk sh -c 'printf "<%s>" "$@"' name '' 'a b' 'q"q' 'end\' 'b\"c d\' '*' '%OS%'"#;
    Project::new("").sh(script).prints(r#"<><a b><q"q><end\><b\"c d\><*><%OS%>"#);
}

#[test]
fn programs_are_found_by_pathext_in_a_path_with_either_separator() {
    let project = Project::new("");
    project.write("bin/tool.cmd", "@echo batch %1\r\n@exit /b 7\r\n");
    project.write("bin/tool", "#!/bin/sh\necho script\n");
    std::fs::copy(BINARY, project.path("bin/copy.exe")).unwrap();
    let script = r#"PATH="$PWD/bin:$PATH"; tool word; echo $?; copy sh -c 'echo copied'"#;
    project.sh(script).prints("batch word\n7\ncopied\n");
}

#[test]
fn an_argument_of_a_batch_file_stays_text() {
    let project = Project::new("");
    project.write("show.cmd", "@echo %1\r\n");
    project.sh("./show 'a & echo run >made'").prints("\"a & echo run >made\"\n");
    assert!(!project.path("made").exists());
    project.sh("./show 'two\nlines'").fails(126, "line break");
}

#[test]
fn a_script_is_started_by_its_first_line() {
    let project = Project::new("");
    project.write("hello", "#!/usr/bin/env bash\r\nwords=(\"$@\"); echo \"${words[1]}\"\r\n");
    project.write("other", "#!/usr/bin/nonesuch\n");
    project.sh("./hello one 'two three'").prints("two three\n");
    project.sh("./other").fails(127, "interpreter");
}

#[test]
fn files_are_copied_packed_moved_and_removed() {
    let script = "mkdir -p d/e; seq 5000 >d/e/f; chmod a-w d/e/f; cp -a d c; tar -czf t.tgz c
        mkdir x; tar -C x -xf t.tgz; cmp d/e/f x/c/e/f; mv x/c y; sed -i 2,5000d t.txt
        find y -type f; rm -rf c d x y t.tgz; ls; cat t.txt";
    let project = Project::new("");
    project.write("t.txt", "1\n2\n");
    project.sh(&format!("set -e; {script}")).prints("y/e/f\ninvowkfile.cue\nt.txt\n1\n");
}

#[test]
fn an_archive_cannot_leave_its_target_by_a_backslash() {
    let project = Project::new("");
    let script = r": >f; tar -cf t.tar --transform 's,f,..\\out,' f; mkdir x; tar -C x -xf t.tar";
    project.sh(script).fails(2, "..");
    assert!(!project.path("out").exists());
}

#[test]
fn long_pipelines_stream_through_programs_and_stop() {
    let script = "seq 100000 | ivk sh -c cat | while read n; do echo $n; done | tail -n 1
        yes | ivk sh -c 'head -n 1'; big=$(ivk sh -c 'seq 100000'); echo ${#big}";
    Project::new("").sh(script).prints("100000\ny\n588894\n");
}
