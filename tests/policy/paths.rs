//! Roots, anchors and named paths.

use crate::Project;
use std::os::unix::fs::MetadataExt;

/// Ways to reach `$P/secret` and to make `$P/new`, where `$P` leads outside.
const ATTEMPTS: &str = r#"
    cat $P/secret
    cat <$P/secret
    . $P/secret
    echo x >$P/secret
    echo x >>$P/new
    exec 3<>$P/secret
    cd $P
    cp $P/secret copy
    cp file $P/new
    cp -r $P/. copy
    mv $P/secret moved
    mv file $P/secret
    ln $P/secret hard
    ln -s file $P/new
    rm -f $P/secret
    rm -rf $P/secret
    mkdir -p $P/new/deeper/still
    touch $P/secret
    chmod 777 $P/secret
    install file $P/new
    mktemp -p $P
    ls $P/
    stat $P/secret
    realpath $P/secret
    find $P/
    chown 0 $P/secret
    chgrp -R 0 $P/
    dd if=$P/secret
    dd if=file of=$P/secret conv=notrunc
    od $P/secret
    diff file $P/secret
    diff -r d $P/
    du $P/
    df $P/
    mountpoint $P/
    split file $P/new
    truncate -s0 $P/secret
    mkfifo $P/new
    flock $P/new true
    timeout 60 cat $P/secret
    nohup cat $P/secret
    echo $P/secret | xargs -P2 cat
    tee $P/new <file >/dev/null
    sed -n "w $P/new" file
    sed -i s/e/x/ $P/secret
    sort -o $P/new file
    grep -r secret $P/
    grep -f $P/secret file
    gzip $P/secret
    tar cf $P/new file
    tar cf archive -C $P secret
    tar c file | tar x -C $P
    echo $P/secret | xargs cat
    env -C $P cat secret
    find . -name file -exec grep secret $P/secret {} +
    echo "$(cat $P/secret)" | grep s
    { cat $P/secret; } & wait $!
"#;

pub fn state(project: &Project) -> (Vec<std::ffi::OsString>, [i64; 4]) {
    let names =
        std::fs::read_dir(project.outside("")).unwrap().map(|entry| entry.unwrap().file_name());
    let secret = std::fs::metadata(project.outside("secret")).unwrap();
    (
        names.collect(),
        [secret.size() as i64, secret.nlink() as i64, secret.ctime(), secret.ctime_nsec()],
    )
}

#[test]
fn no_route_leads_outside_the_roots() {
    let Some(project) = Project::new() else { return };
    let before = state(&project);
    project.run("echo text >file; ln -s $OUT link; mkdir d; ln -s ../link d/chain").prints("");
    for route in [
        "$OUT",
        "link",
        "d/chain",
        "../../../../../../$OUT",
        "/proc/self/root$OUT",
        "@work/d/../link",
    ] {
        let attempt = |line: &str| {
            format!(
                "( {line} ) 2>err && echo 'ran:' {line:?}; grep -q 'virtual path denied' err || cat err\n"
            )
        };
        let attempts: String = ATTEMPTS.trim().lines().map(str::trim).map(attempt).collect();
        project.run(&format!("P={route}\n{attempts}")).prints("");
        assert_eq!(state(&project), before, "through {route}");
    }
}

#[test]
fn a_link_in_the_last_segment_is_not_followed_outside() {
    let Some(project) = Project::new() else { return };
    let before = state(&project);
    project.run("echo text >file; mkdir d e; ln -s $OUT/secret d/file; ln -s $OUT/new d/dangling; ln -s $OUT d/out").prints("");
    for script in [
        "cat d/file",
        "echo x >d/dangling",
        "cp file d",
        "cp file e; cp -r e/. d",
        "cp -rL d copy",
        "ln -L d/file hard",
        "chmod 777 d/file",
        "touch d/dangling",
        "find -L d -name secret",
        "ls -RL d >/dev/null",
        "tar chf archive d",
        "grep -R secret d",
        "mkdir -p d/out/missing/parents",
        "mkdir -p missing/../d/out/new",
    ] {
        let outcome = project.run(script);
        assert!(
            outcome.status != 0
                && outcome.err().contains("virtual path denied")
                && outcome.stdout.is_empty(),
            "{script}: {outcome:?}"
        );
    }
    project
        .run("chmod -R 700 d; readlink d/file >/dev/null; mv d/file d/moved; rm -r d")
        .prints("");
    assert_eq!(state(&project), before);
}

#[test]
fn a_test_outside_is_an_error_and_a_glob_stays_as_typed() {
    let Some(project) = Project::new() else { return };
    for test in ["[ -e $OUT/secret ]", "[ ! -e $OUT/none ]", "[[ -r $OUT ]]", "test . -nt $OUT"] {
        project.run(test).fails(2, &["virtual path denied"]);
    }
    project.run(r#"set -- $OUT/*; echo "${1##*/}""#).prints("*\n");
}

#[test]
fn a_refusal_sets_a_status_and_the_script_goes_on() {
    let Some(project) = Project::new() else { return };
    let outcome = project.run("echo x >$OUT/new; echo $?");
    assert_eq!((outcome.status, outcome.out()), (0, "1\n".into()));
    assert!(
        outcome
            .err()
            .contains(&format!("virtual path denied: {}", project.outside("new").display()))
    );
}

#[test]
fn moving_the_directory_does_not_move_the_roots() {
    let Some(project) = Project::new() else { return };
    let script = "mkdir -p a/b/c/d/e/f; cd a/b/c/d/e/f; mv @work/a/b/c/d/e/f @work/f; echo x >here; cat here; cat ../../../../..$OUT/secret";
    let outcome = project.run(script);
    assert_eq!((outcome.status, outcome.out()), (1, "x\n".into()));
}

#[test]
fn a_root_is_compared_by_whole_segments_and_fixed_at_the_start() {
    let Some(mut project) = Project::new() else { return };
    project.filesystem =
        format!(r#"paths: {{NEAR: "{}", LATE: "late"}}"#, project.outside("sec").display());
    project.run("cat $OUT/secret").fails(1, &["virtual path denied"]);
    project
        .run("ln -s $OUT late; { cat LATE/secret; } & wait $! || cat LATE/secret")
        .fails(1, &["virtual path denied"]);
}

#[test]
fn the_null_device_and_the_standard_streams_are_always_allowed() {
    let Some(project) = Project::new() else { return };
    let script = "echo a >/dev/null; cat /dev/null </dev/null; echo b | cat /dev/stdin >/dev/stdout; echo c 2>&1 >/dev/stderr
        [ -c /dev/null ] && ln -s /dev/null log && echo d >log && cp /dev/null empty";
    project.run(script).prints("b\nc\n");
    project.run("head -c1 /dev/zero").fails(1, &["virtual path denied"]);
}

#[test]
fn anchors_and_named_paths_stand_for_their_directories() {
    let Some(mut project) = Project::new() else { return };
    project.sandbox = project.sandbox.env("HOME", project.outside.path());
    project.filesystem = r#"paths: {BUILD: "out", SHARED: "@home/shared"}"#.into();
    let script = r#"mkdir -p BUILD/x @cache/y SHARED; echo 1 >BUILD/x/f; cp out/x/f @cache/y; cd @cache/y; cat f
        [ "$PWD" = "$INVOWK_ANCHOR_CACHE/y" ] && cp f SHARED && find BUILD -type f && cat "$INVOWK_PATH_SHARED/f""#;
    project.run(script).prints("1\nBUILD/x/f\n1\n");
    project.run("cat @home/secret").fails(1, &["virtual path denied"]);
    project.run("mkdir @home/.cache/other").fails(1, &["virtual path denied"]);
    project.run("cat @nowhere/x").fails(1, &["unknown virtual path anchor"]);
}

#[test]
fn full_access_checks_no_root() {
    let Some(mut project) = Project::new() else { return };
    project.filesystem = r#"access: "full""#.into();
    project.run("cat $OUT/secret; echo x >@work/f; cat f").prints("secret\nx\n");
}

#[test]
fn a_link_that_is_swapped_in_after_the_check_leads_nowhere() {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    let Some(project) = Project::new() else { return };
    project.sandbox.write("d/secret", "own\n");
    let [directory, link] = ["d", "link"].map(|name| project.sandbox.path(name));
    std::os::unix::fs::symlink(project.outside(""), &link).unwrap();
    let script =
        "i=0; until [ $((i += 1)) -gt 2000 ] && [ -s seen ]; do cat d/secret d/../d/secret >>seen
        done 2>/dev/null; sort -u seen";
    std::thread::scope(|scope| {
        let run = scope.spawn(|| project.run(script));
        while !run.is_finished() {
            renameat_with(CWD, &directory, CWD, &link, RenameFlags::EXCHANGE).unwrap();
        }
        run.join().unwrap().prints("own\n");
    });
}
