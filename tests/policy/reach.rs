//! What stays out of reach even beneath a root, and names that are also anchors.

use crate::{Project, support};

const DENIED: &[&str] = &["virtual path denied"];

#[test]
fn a_name_from_a_glob_means_that_file() {
    let Some(mut project) = Project::new() else { return };
    project.filesystem = format!("paths: {{DATA: {:?}}}", project.outside(""));
    for name in ["DATA/f", "@work/f", "@types/f"] {
        project.sandbox.write(format!("stage/{name}"), "staged\n");
    }
    project
        .run("set -e; cd stage; cat */f; shopt -s globstar; cat **/f; grep -rh staged; rm -r *; ls")
        .prints("staged\n".repeat(9));
    assert!(project.outside("secret").exists() && project.sandbox.path("stage").exists());
}

#[test]
fn a_name_that_is_both_an_anchor_and_another_file_is_refused() {
    let Some(mut project) = Project::new() else { return };
    project.filesystem = format!(r#"paths: {{DATA: {:?}, SAME: "SAME"}}"#, project.outside(""));
    project.sandbox.write("stage/DATA/secret", "staged\n").write("SAME/f", "same\n");
    for script in ["ls | xargs rm -rf", "for f in $(ls); do rm -rf $f; done", "cat DATA/secret"] {
        let outcome = project.run(&format!("cd stage; {script}"));
        assert!(outcome.status != 0 && outcome.err().contains("write `./DATA`"), "{outcome:?}");
    }
    project
        .run("cat DATA/secret stage/DATA/secret SAME/f; echo S*")
        .prints("secret\nstaged\nsame\nSAME\n");
}

#[test]
fn nothing_runs_in_the_wrong_directory_after_a_refused_cd() {
    let Some(project) = Project::new() else { return };
    for script in
        ["cd $OUT; echo on", "pushd $OUT; echo on", "f() { command cd $OUT; }; f; echo on"]
    {
        project.run(script).fails(1, DENIED);
    }
    for script in [
        "cd $OUT || echo tested",
        "if ! cd $OUT; then echo tested; fi",
        "f() { cd $OUT; echo on; }; f || echo tested",
        "(cd $OUT; echo on) || echo tested",
    ] {
        project.run(&format!("exec 2>/dev/null; {script}")).prints("tested\n");
    }
    project.run("cd missing 2>/dev/null; echo on").prints("on\n");
}

#[test]
fn the_project_and_the_temporary_directory_stay() {
    let Some(project) = Project::new() else { return };
    let theirs = project.sandbox.tmp().join("theirs");
    project.sandbox.write(&theirs, "").write("mine", "");
    for script in [
        r#"rm -rf "$PWD/$TYPO""#,
        r#"rm -rf "$TMPDIR/$TYPO""#,
        "rm -rf @work/../work",
        r#"find "$PWD/$TYPO" -depth -print -delete"#,
        "ln -s $PWD @tmp/link; rm -rf @tmp/link/../work",
        "mv $PWD @tmp/moved",
        "mv @tmp moved",
    ] {
        project.run(script).fails(1, DENIED);
        assert!(theirs.exists() && project.sandbox.path("mine").exists(), "{script}");
    }
    project
        .run("mkdir -p @cache/a d/e && rm -r @cache d && find $PWD -name mine -delete")
        .prints("");
}

#[test]
fn ivks_own_files_are_read_only() {
    let Some(mut project) = Project::new() else { return };
    project.filesystem = r#"paths: {ALL: "@home"}"#.into();
    let private = format!("ivk-{}/bin/invowk", rustix::process::geteuid().as_raw());
    let home = project.sandbox.home();
    for (directory, name) in [
        (home.join(".config"), "invowk/config.cue"),
        (home.join(".local/state"), "invowk/containers/agent"),
        (home.clone(), ".invowk/cmds/note"),
        (home.join(".cache"), "ivk/records/one"),
        (project.sandbox.tmp(), &private),
        (project.sandbox.tmp(), "ivk-container-0a/run/token"),
    ] {
        let file = directory.join(name);
        project.sandbox.write(&file, "// ours\n").write(format!("planted/{name}"), "theirs\n");
        let top = name.split('/').next().unwrap();
        let attempts = [
            "echo x >$D/$N",
            "cd $D/${N%/*} && echo x >>${N##*/}",
            "rm $D/$N",
            "rm -r $D/$TOP",
            "find $D -name ${N##*/} -delete",
            "mv $D/$TOP moved",
            "mv planted/$N $D/$N",
            "cp -r planted/$TOP $D",
            "tar -c -C planted $N | tar -x -C $D",
            "ln $D/$N hard",
            "sed -i d $D/$N",
            "chmod -R a+w $D/$TOP",
        ];
        let attempt = |line| format!("({line}) 2>&1 | grep -q 'path denied' || echo '{line}'\n");
        let attempts = attempts.map(attempt).concat();
        let script = format!("D={directory:?} N={name} TOP={top}\n{attempts} cat $D/$N");
        project.run(&script).prints("// ours\n");
    }
    project.run("echo x >@config/mine && echo y >@state/mine && find @tmp >/dev/null").prints("");
}

#[test]
fn an_anchor_cannot_be_made_to_lead_elsewhere() {
    let Some(mut project) = Project::new() else { return };
    project.filesystem = r#"paths: {ALL: "@home"}"#.into();
    project.run("mkdir -p ALL/.cache d; ln -s $OUT d/invowk").prints("");
    for script in [
        "ln -s $OUT @cache",
        "mv d/invowk @cache",
        "cp -a d/. ALL/.cache",
        "mv -T d ALL/.cache",
        "mv d ALL/.config",
        "tar -c -C d invowk | tar -x -C ALL/.cache",
    ] {
        let outcome = project.run(script);
        assert!(outcome.status != 0 && outcome.err().contains(DENIED[0]), "{script}: {outcome:?}");
        assert!(!project.sandbox.home().join(".cache/invowk").is_symlink(), "{script}");
    }
}

#[test]
fn no_device_is_made() {
    let (Some(()), Some(project)) = (support::root(), Project::new()) else { return };
    project.sandbox.sh("tar -cf a.tar -C /dev zero; mkdir d; tar -xf a.tar -C d").prints("");
    for script in ["tar -xf a.tar", "cp -a d/zero zero"] {
        let outcome = project.run(script);
        assert!(outcome.status != 0 && outcome.err().contains(DENIED[0]), "{outcome:?}");
        assert!(!project.sandbox.path("zero").exists());
    }
}

#[test]
fn a_policy_that_is_listed_first_is_used() {
    let sandbox = support::Sandbox::with_invowkfile(
        r#"cmds: [{name: "x", script: "echo $INVOWK_RUNTIME"
            runtimes: [{name: "virtual-sh"}, {name: "native"}]}]"#,
    );
    sandbox.run(["cmd", "x"]).prints("virtual-sh\n");
    sandbox.run(["cmd", "x", "-r", "native"]).prints("native\n");
}

#[test]
fn awk_and_its_commands_are_under_the_policy() {
    let Some(project) = Project::new() else { return };
    let awk = |code: &str| project.run(&format!("awk -v out=$OUT 'BEGIN {{ {code} }}'"));
    project.run("awk 1 $OUT/secret").fails(2, DENIED);
    awk(r#"print >(out "/made")"#).fails(2, DENIED);
    awk(r#"print (getline <(out "/secret"))"#).prints("-1\n");
    awk(r#"exit system("cat $OUT/secret")"#).fails(1, DENIED);
    awk(r#"print | "tee $OUT/made >/dev/null"; exit close("tee $OUT/made >/dev/null")"#)
        .fails(1, DENIED);
    awk(r#""/bin/echo ran" | getline; exit close("/bin/echo ran")"#).fails(126, &["denied"]);
    assert!(!project.outside("made").exists());
}

#[test]
fn a_wrong_variable_removes_neither_the_invowkfile_nor_the_history() {
    let Some(mut project) = Project::new() else { return };
    let has = |project: &Project, name| project.sandbox.path(name).exists();
    project.sandbox.write(".git/objects/ab/cd", "").write("a", "").write("src/b", "");
    for script in [r#"rm -rf "$PWD/$TYPO"/*"#, r#"find "$PWD/$TYPO" -exec rm -rf {} +"#, "rm -f *"]
    {
        project.run(script).fails(1, DENIED);
        assert!(has(&project, "a") && has(&project, "src/b"), "{script}");
    }
    for script in [
        r#"find "$PWD/$TYPO" -type f -delete"#,
        "find . -delete",
        "rm -rf .git",
        "mv .git @tmp",
        "mv invowkfile.cue @tmp",
    ] {
        project.run(script).fails(1, DENIED);
        assert!(has(&project, "invowkfile.cue") && has(&project, ".git/objects/ab/cd"), "{script}");
    }
    let upkeep = "set -e; sed -i s/x/y/ invowkfile.cue; mkdir .git/hooks; ln -s a .git/hooks/b
        echo >>.git/config; touch .git/index.lock; rm .git/index.lock .git/hooks/b";
    project.run(upkeep).prints("");
    project.filesystem = r#"paths: {GIT: ".git"}"#.into();
    project.run("rm -r .git").prints("");
}

#[test]
fn a_removed_directory_still_leads_to_its_parent() {
    let Some(project) = Project::new() else { return };
    for removal in ["rm -rf ../build", "rm -rf $PWD"] {
        let gone = format!("mkdir -p build; cd build; {removal}");
        project
            .run(&format!("{gone}; mkdir ../build && cd ../build && touch f && ls"))
            .prints("f\n");
        project.run(&format!("{gone}; touch f")).fails(1, &["No such file"]);
        project.run(&format!("{gone}; cat ../../../../../../..$OUT/secret")).fails(1, DENIED);
    }
}
