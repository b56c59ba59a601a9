//! What runs, and what does not, when the manifest, the lock file and the copies disagree.

use super::{App, LOCK, MANIFEST};
use crate::{GLOBAL_MODULES, saying, write_module};

/// Releases `user`, which requires `base` ^1 and has these commands.
fn release_user(app: &App, commands: &str) {
    let host = &app.server.host;
    host.write(format!("user.git/{MANIFEST}"), app.requiring("user", &[("base", "^1")]));
    host.write("user.git/invowkfile.cue", format!("cmds: [{commands}]"));
    app.tag("user", "1");
}

const NEEDING: &str = r#"{name: "use", needs: ["@base base"]}"#;

#[test]
fn nothing_runs_in_the_place_of_a_module_that_is_not_fetched_or_not_locked() {
    let Some(app) = App::new() else { return };
    app.release("a", "1");
    app.module("add ~a~ 1").shows(&["resolved"]);
    app.forget_cache();
    let own = r#"cmds: [{name: "own", script: "echo own"}, {name: "ci", needs: ["@a a"]}]"#;
    app.sandbox.write("invowkfile.cue", own);
    write_module(&app.sandbox, GLOBAL_MODULES, "a", &saying("a", "global"));
    write_module(&app.sandbox, GLOBAL_MODULES, "old", &saying("a", "old"));
    for phrase in ["is not fetched", "missing from lock file"] {
        for words in ["a", "ci", "cmd @a a", "unknown", "validate", "bundle -o kit"] {
            app.sandbox.run(words.split(' ')).fails(1, &[phrase, "ivk module sync"]);
        }
        assert!(app.sandbox.run(["cmd"]).err().contains("ivk module sync"));
        app.sandbox.sh("ivk own; ivk cmd @old a; rm -f *.lock.cue").prints("own\nold\n");
    }
    app.module("sync").shows(&[]);
    app.sandbox.cmd("ci").prints("1\n");
}

#[test]
fn a_lock_that_no_longer_fits_runs_nothing_until_a_sync() {
    for command in ["sync", "vendor"] {
        let Some(app) = App::new() else { return };
        app.release("a", "1");
        app.release("a", "2");
        app.require(&[("a", "1")]);
        app.module(command).shows(&[]);
        app.require(&[("a", "2")]);
        for word in ["a", "validate"] {
            app.sandbox.run([word]).fails(1, &["locked at 1, which is not 2", "ivk module sync"]);
        }
        assert!(app.module("deps").err().contains("which is not 2"));
        app.module("sync").shows(&["(was 1)"]);
        app.sandbox.cmd("a").prints("2\n");
        app.sandbox.write(MANIFEST, app.sandbox.read(MANIFEST).replace('{', "{alias: \"b\", "));
        app.sandbox.run(["cmd", "@b", "a"]).fails(1, &["its alias has changed"]);
    }
}

#[test]
fn a_merge_conflict_in_the_lock_is_named() {
    let Some(app) = App::new() else { return };
    app.require(&[("a", "1")]);
    app.sandbox.write(LOCK, "version: \"2.0\"\n<<<<<<< HEAD\na: 1\n=======\n>>>>>>> other\n");
    app.refuses("sync", &["merge conflict", "invowkmod.lock.cue:2:"]);
    app.sandbox.run(["cmd", "@a", "a"]).fails(1, &["merge conflict"]);
}

#[test]
fn a_manifest_that_does_not_load_still_keeps_the_locked_ids() {
    let Some(app) = App::new() else { return };
    app.release("a", "1");
    app.module("add ~a~ 1").shows(&["resolved"]);
    write_module(&app.sandbox, GLOBAL_MODULES, "a", &saying("a", "global"));
    app.sandbox.write(MANIFEST, app.sandbox.read(MANIFEST) + "typo: 1");
    app.sandbox.run(["cmd", "@a", "a"]).fails(1, &["unknown field `typo`"]);
    app.sandbox.cmd("own").prints("own\n");
}

#[test]
fn a_dependencys_constraint_holds_unless_the_project_overrides_it() {
    let Some(app) = App::new() else { return };
    app.release("base", "1");
    app.release("base", "2");
    release_user(&app, NEEDING);
    let conflict = ["`user` requires ~base~ ^1, which 2 is not"];
    app.module("add ~base~ 2").shows(&[]);
    let with_second = app.sandbox.read(LOCK);
    app.refuses("add ~user~ 1", &conflict);
    app.module("remove base").shows(&[]);
    app.module("add ~user~ 1").shows(&[]);
    app.refuses("add ~base~ 2", &conflict);

    // As invowk would have locked it.
    app.require(&[("base", ">=1"), ("user", "1")]);
    let second = with_second.split_once("modules:").unwrap().1;
    app.sandbox.write(LOCK, format!("{}modules:{second}", app.sandbox.read(LOCK)));
    for words in ["sync", "update", "vendor"] {
        let outcome = app.module(words);
        assert!(outcome.status == 0 && outcome.err().contains("version conflict"), "{outcome:?}");
    }
    app.sandbox.cmd("use").prints("2\n");
    app.require(&[("base", "^1"), ("user", "1")]);
    app.module("sync").shows(&[]);
    app.sandbox.cmd("use").prints("1\n");
}

#[test]
fn a_module_finds_its_dependency_under_the_projects_alias() {
    let Some(app) = App::new() else { return };
    app.release("base", "1");
    release_user(&app, NEEDING);
    write_module(&app.sandbox, "", "base", &saying("base", "another"));
    app.module("add ~base~ 1 --alias b").shows(&[]);
    app.module("add ~user~ 1").shows(&[]);
    app.sandbox.cmd("use").prints("1\n");
}

#[test]
fn a_dependencys_script_calls_the_commands_of_the_project() {
    let Some(app) = App::new() else { return };
    app.release("base", "1");
    let script = r#"script: "ivk cmd @base base; ivk own; ivk twin""#;
    let embedded = r#"runtimes: [{name: "virtual-sh", allowed_binaries: ["ivk"]}]"#;
    release_user(
        &app,
        &format!(
            r#"{{name: "native", {script}}}, {{name: "embedded", {script}, {embedded}}},
            {{name: "twin", script: "echo its own"}}"#
        ),
    );
    write_module(&app.sandbox, "", "local", &saying("twin", "another"));
    app.require(&[("base", "1"), ("user", "1")]);
    for command in ["sync", "vendor"] {
        app.module(command).shows(&[]);
        for name in ["native", "embedded"] {
            app.sandbox.cmd(name).prints("1\nown\nits own\n");
        }
    }
}

#[test]
fn an_earlier_module_does_not_answer_for_a_requirement_that_is_not_fetched() {
    let Some(app) = App::new() else { return };
    write_module(&app.sandbox, "", "base", &saying("base", "another"));
    write_module(&app.sandbox, "", "user", &format!("cmds: [{NEEDING}]"));
    let manifest = app.requiring("user", &[("base", "^1")]);
    app.sandbox.write(format!("user.invowkmod/{MANIFEST}"), manifest);
    app.sandbox.cmd("own").fails(1, &["in the place of the required `base`", "module sync"]);
}
