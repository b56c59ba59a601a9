//! What a release may hold that its hash passes over.

use super::App;

#[test]
fn a_release_that_changes_only_a_link_or_a_mode_makes_work_stale() {
    let Some(app) = App::new() else { return };
    app.author("a", "", "a", "a");
    app.server.shell(
        r#"cd a.git; echo one >1; echo two >2; ln -s 1 now; echo >hook
        echo 'cmds: [{name: "make", sources: ["1"], outputs: ["${IVK_PROJECT_DIR}/out"], cache: true,
            script: "{ cat now; test ! -x hook || echo hook; } >$IVK_PROJECT_DIR/out"}]' >invowkfile.cue"#,
    );
    app.tag("a", "1.0");
    app.module("add ~a~ ^1").shows(&[]);
    app.module("vendor").shows(&[]);
    let releases = [
        ("1.0", ":", "one\n"),
        ("1.1", "ln -sf 2 now", "two\n"),
        ("1.2", "chmod +x hook", "two\nhook\n"),
    ];
    for (tag, change, made) in releases {
        if tag != "1.0" {
            app.server.shell(&format!("cd a.git; {change}"));
            app.tag("a", tag);
        }
        app.module("update").shows(&[]);
        app.sandbox.sh("ivk make </dev/null 2>/dev/null; cat out").prints(made);
    }
}

#[test]
fn an_invowkfile_may_be_a_link_within_its_module() {
    let Some(app) = App::new() else { return };
    for (id, target) in [("a", "tasks.cue"), ("b", "../tasks.cue")] {
        app.author(id, "", id, id);
        app.server.shell(&format!(
            "cd {id}.git; mv invowkfile.cue tasks.cue; ln -s {target} invowkfile.cue"
        ));
        app.tag(id, "1");
        app.module(&format!("add ~{id}~ 1")).shows(&[]);
    }
    app.sandbox.sh("ivk a 2>/dev/null").prints("a\n");
    let validated = app.sandbox.sh("ivk validate 2>&1");
    assert!(
        validated.status == 1 && validated.out().contains("lacks its commands"),
        "{validated:?}"
    );
}

#[test]
fn vendor_names_what_would_not_survive_a_commit() {
    let Some(app) = App::new() else { return };
    app.author("a", "", "a", "a");
    app.server.shell(
        "cd a.git; echo .env >.gitignore; echo A=1 >.env; git init -q; git add -f .env
        echo '*.bat text eol=crlf' >.gitattributes",
    );
    app.tag("a", "1");
    app.module("add ~a~ 1").shows(&[]);
    let warnings = || app.module("vendor").err().to_owned();
    assert!(warnings().contains("git add -f") && warnings().contains("line ends"));
    app.sandbox.sh("git init -q; git add -f invowk_modules").prints("");
    assert!(!warnings().contains("git add -f"));
}
