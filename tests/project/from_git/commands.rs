//! What each command does to the manifest, the lock file and the copies.

use super::{App, LOCK, MANIFEST};
use crate::manifest;
use crate::vendored::hash;

#[test]
fn a_module_of_a_monorepo_is_added_in_invowks_words_and_removed() {
    let Some(mut app) = App::new() else { return };
    app.sandbox = app.sandbox.env("TZ", "XYZ-5:30");
    app.author("mono", "mods/tools.invowkmod", "tools", "$INVOWK_SOURCE");
    app.author("mono", "other.invowkmod", "other", "other");
    let commit = app.tag("mono", "v1.2.3");
    app.refuses("add ~mono~ 1.2.3", &["ambiguous module source", "mods/tools.invowkmod"]);
    app.module("add ~mono~ ^1.0.0 --alias t --path ./mods\\tools.invowkmod")
        .shows(&["Module resolved"]);
    app.sandbox.cmd("tools").prints("t\n");

    let lock = app.sandbox.read(LOCK);
    let generated = lock.split('"').nth(3).unwrap();
    assert!(generated.len() == 25 && generated.ends_with("+05:30"), "{generated}");
    let hash = hash(&app.sandbox, &app.cached("mono/v1.2.3/mods/tools.invowkmod"));
    let expected = format!(
        r#"// invowkmod.lock.cue - Auto-generated lock file for module dependencies
// DO NOT EDIT MANUALLY

version: "2.0"
generated: "{generated}"

modules: {{
	"~mono~#mods/tools.invowkmod": {{
		git_url:          "~mono~"
		version:          "^1.0.0"
		resolved_version: "v1.2.3"
		git_commit:       "{commit}"
		alias:            "t"
		path:             "./mods\\tools.invowkmod"
		namespace:        "t"
		command_source_id: "t"
		module_id:        "tools"
		content_hash:     "{hash}"
	}}
}}
"#
    );
    assert_eq!(lock, app.expand(&expected));
    let block = r#"
requires: [
	{
		git_url: "~mono~"
		version: "^1.0.0"
		alias:   "t"
		path:    "./mods\\tools.invowkmod"
	},
]
"#;
    assert_eq!(app.sandbox.read(MANIFEST), manifest("app") + &app.expand(block));

    app.refuses("add ~mono~ 1.2.3 --path mods/tools.invowkmod", &["already exists"]);
    app.refuses("add ~mono~ 1.2.3 --path other.invowkmod --alias t", &["collision"]);
    app.module("add ~mono~ 1.2.3 --path other.invowkmod").shows(&["other@v1.2.3"]);
    app.refuses("remove tools", &["no module found matching"]);
    app.module("remove ~mono~").prints("Removed t\nRemoved other@v1.2.3\n");
    assert_eq!(app.sandbox.read(MANIFEST), manifest("app"));
    assert!(app.sandbox.read(LOCK).ends_with(&format!("\"{generated}\"\n\nmodules: {{}}\n")));
}

#[test]
fn sync_keeps_what_is_locked_even_offline_and_only_update_moves_it() {
    let Some(app) = App::new() else { return };
    app.release("a", "v1.0.0");
    app.release("b", "1.0.0");
    app.require(&[("a", "^1"), ("b", "^1"), ("a", "9")]);
    app.module("sync").shows(&["Fetching", "a@v1.0.0 → v1.0.0", "Lock file updated"]);
    for tag in ["v1.1.0", "v1.2.0-rc.1", "v2.0.0"] {
        app.release("a", tag);
    }
    app.release("b", "1.1.0");
    let lock = app.sandbox.read(LOCK) + "// untouched\n";
    app.sandbox.write(LOCK, &lock);
    let mut offline = app.command("sync");
    assert!(offline.env("PATH", "/nowhere").output().unwrap().status.success());
    app.forget_cache();
    app.module("sync").shows(&["up to date"]);
    assert_eq!(app.sandbox.read(LOCK), lock);

    app.module("update a").shows(&["a@v1.1.0"]);
    app.sandbox.cmd("a").prints("v1.1.0\n");
    app.sandbox.cmd("b").prints("1.0.0\n");
    app.require(&[("a", ">=2"), ("b", "^1")]);
    app.refuses("vendor", &["locked at v1.1.0"]);
    app.module("update").shows(&["a@v2.0.0", "b@1.1.0"]);
    app.require(&[("a", "<1.1")]);
    app.module("sync").shows(&["a@v1.0.0"]);
    app.sandbox.cmd("b").fails(1, &["not found"]);
    app.require(&[("a", "^3")]);
    app.refuses("sync", &["no version matches constraint ^3", "v2.0.0"]);
    app.require(&[]);
    app.module("sync").shows(&["No requires field found"]);
    assert!(app.sandbox.read(LOCK).ends_with("modules: {}\n"));
}

#[test]
fn with_nothing_required_nothing_is_made() {
    let Some(app) = App::new() else { return };
    let before = app.snapshot();
    for words in ["sync", "update", "tidy", "deps", "vendor --update --prune"] {
        app.module(words).shows(&[]);
        assert_eq!(app.snapshot(), before, "{words}");
    }
    app.require(&[("a", "1"), ("a.git/b", "1")]);
    app.module("remove ~a~").shows(&["Removed"]);
    assert_eq!(app.sandbox.read(MANIFEST), app.requiring("app", &[("a.git/b", "1")]));
    std::fs::remove_file(app.sandbox.path(MANIFEST)).unwrap();
    for words in ["add ~a~ 1", "sync", "tidy", "vendor"] {
        app.refuses(words, &[MANIFEST]);
    }
    assert_eq!(app.server.state().requests, 0);
}

#[test]
fn tidy_declares_what_dependencies_require_through_a_cycle() {
    let Some(app) = App::new() else { return };
    for (id, next) in [("a", "b"), ("b", "c"), ("c", "a")] {
        app.author(id, "", id, id);
        app.server.host.write(format!("{id}.git/{MANIFEST}"), app.requiring(id, &[(next, ">=1")]));
        app.tag(id, "v1.0.0");
    }
    app.require(&[("a", "1")]);
    app.refuses("sync", &["git_url: \"~b~\"", "module tidy"]);
    app.refuses("vendor", &["module tidy"]);
    app.module("tidy").shows(&["Added 2 missing"]);
    assert!(!app.sandbox.path(LOCK).exists());
    app.module("tidy").shows(&["nothing to tidy"]);
    app.module("sync").shows(&["c@v1.0.0"]);
    app.sandbox.cmd("c").prints("c\n");
}

#[test]
fn vendored_copies_are_made_updated_and_pruned() {
    let Some(app) = App::new() else { return };
    app.release("a", "v1.0.0");
    app.require(&[("a", "^1")]);
    app.module("vendor").shows(&["Lock file updated", "Vendored 1 module(s)"]);
    app.release("a", "v1.1.0");
    app.forget_cache();
    app.sandbox.cmd("a").prints("v1.0.0\n");
    app.sandbox.write("invowk_modules/old.invowkmod/f", "").write("invowk_modules/f.invowkmod", "");
    app.module("vendor --prune").shows(&["a@v1.0.0", "Pruned old.invowkmod"]);
    app.sandbox
        .sh("LC_ALL=C ls -A invowk_modules; rm invowk_modules/f.*")
        .prints(".gitattributes\na.invowkmod\nf.invowkmod\n");
    app.module("vendor --update").shows(&["a@v1.1.0"]);
    app.sandbox.cmd("a").prints("v1.1.0\n");
    app.release("a", "v1.2.0");
    app.module("update").shows(&["a@v1.2.0 → v1.2.0 (was v1.1.0)"]);
    app.sandbox.cmd("a").prints("v1.2.0\n");
    app.release("a", "v1.3.0");
    app.sandbox.write("invowk_modules/a.invowkmod/notes", "mine");
    assert!(app.module("update").err().contains("run `ivk module vendor`"));
    assert_eq!(app.sandbox.read("invowk_modules/a.invowkmod/notes"), "mine");
    app.require(&[("a", "^1"), ("b", "1")]);
    app.refuses("vendor", &["~b~ is missing from lock file"]);
}

#[test]
fn a_lock_of_version_one_is_upgraded_by_sync_alone() {
    let Some(app) = App::new() else { return };
    let commit = app.release("a", "v1.0.0");
    app.release("a", "v1.1.0");
    app.require(&[("a", "^1")]);
    let old = format!(
        r#"version: "1.0", generated: "2025-01-01T00:00:00Z", modules: "~a~": {{git_url: "~a~"
        version: "^1", resolved_version: "v1.0.0", git_commit: "{commit}", namespace: "a@v1.0.0"}}"#
    );
    app.sandbox.write(LOCK, app.expand(&old));
    for words in ["add ~b~ 1", "remove a", "update", "vendor"] {
        app.refuses(words, &["deprecated v1.0 format"]);
    }
    app.module("sync").shows(&["Lock file updated"]);
    app.sandbox.cmd("a").prints("v1.0.0\n");
}

#[test]
fn commands_at_once_keep_each_others_changes() {
    let Some(app) = App::new() else { return };
    app.release("a", "1");
    app.release("b", "1");
    app.server.state().waits_for = usize::MAX;
    let first = crate::support::Running::start(app.command("add ~a~ 1"));
    first.wait_for_stdout("Listing");
    let second = crate::support::Running::start(app.command("add ~b~ 1"));
    second.wait_for_stdout("Waiting for another ivk");
    app.server.state().waits_for = 0;
    first.finish().shows(&["resolved"]);
    second.finish().shows(&["resolved"]);
    app.module("deps").shows(&["Found 2"]);
}

#[test]
fn removing_a_module_names_those_that_require_it() {
    let Some(app) = App::new() else { return };
    app.release("b", "1");
    app.release("c", "1");
    app.server.host.write(format!("a.git/{MANIFEST}"), app.requiring("a", &[("b", "1")]));
    app.tag("a", "1");
    for is_cached in [true, false] {
        app.require(&[("a", "1"), ("b", "1"), ("c", "1")]);
        app.module("sync").shows(&["Lock file updated"]);
        if !is_cached {
            app.module("vendor").shows(&["Vendored"]);
            app.forget_cache();
        }
        app.module("remove c").prints("Removed c@1\n");
        let outcome = app.module("remove b");
        assert_eq!((outcome.status, &*outcome.out()), (0, "Removed b@1\n"));
        assert!(outcome.err().contains(&app.expand("a@1 requires ~b~")), "{outcome:?}");
    }
}

#[test]
fn a_modules_command_is_stale_after_an_update_and_in_another_project() {
    let Some(app) = App::new() else { return };
    let release = |tag: &str| {
        app.author("tools", "", "tools", "");
        let file = r#"cmds: [{name: "show", sources: ["*.cue"], script: "cat data"}]"#;
        app.server.host.write("tools.git/invowkfile.cue", file).write("tools.git/data", tag);
        app.tag("tools", tag);
    };
    release("v1.0.0");
    app.module("add ~tools~ ^1.0.0").shows(&[]);
    app.sandbox.sh("ivk show; ivk show").prints("v1.0.0");
    app.sandbox.sh("mkdir other; cp invowk*.cue other; cd other; ivk show").prints("v1.0.0");
    release("v1.1.0");
    app.module("update").shows(&[]);
    app.sandbox.cmd("show").prints("v1.1.0");
}

#[test]
fn update_locks_what_is_not_and_a_subdirectory_is_not_taken_for_an_empty_module() {
    let Some(app) = App::new() else { return };
    app.release("a", "1");
    app.require(&[("a", "1")]);
    app.module("update").shows(&["Lock file updated"]);
    app.sandbox.cmd("a").prints("1\n");
    app.sandbox.write("sub/file", "");
    for command in ["update", "deps", "sync"] {
        crate::run_in(&app.sandbox, "sub", &["module", command]).fails(1, &["run this in"]);
    }
}

#[test]
fn add_says_what_is_wrong_with_the_alias_the_path_or_the_project() {
    let Some(app) = App::new() else { return };
    app.author("mono", "a.invowkmod", "a", "a");
    app.tag("mono", "1");
    app.refuses("add ~mono~ 1", &["the module is in a.invowkmod", "--path a.invowkmod"]);
    app.refuses("add ~mono~ 1 --path a.invowkmod --alias invowkfile", &["is reserved"]);
    std::fs::remove_file(app.sandbox.path(MANIFEST)).unwrap();
    let refusal = app.module("add ~mono~ 1 --path a.invowkmod").err();
    app.sandbox.sh(refusal.split_once("such as: ").unwrap().1).prints("");
    app.module("add ~mono~ 1 --path a.invowkmod").shows(&["resolved"]);
}

#[test]
fn a_vendored_project_needs_neither_the_cache_nor_the_network() {
    let Some(app) = App::new() else { return };
    app.release("a", "1");
    app.release("b", "1");
    app.require(&[("a", "1"), ("b", "1")]);
    app.module("vendor").shows(&["Vendored 2"]);
    app.forget_cache();
    app.server.state().is_down = true;
    for words in ["sync", "vendor", "tidy"] {
        let outcome = app.module(words);
        assert!(outcome.status == 0 && outcome.err().contains("its copy serves"), "{outcome:?}");
    }
    let requests = app.server.state().requests;
    app.module("remove b").shows(&[]);
    app.sandbox.run(["validate"]).fails(1, &["vendor --prune"]);
    app.sandbox.cmd("a").prints("1\n");
    assert_eq!(app.server.state().requests, requests);
    app.module("vendor --prune").shows(&["Pruned b.invowkmod"]);
    app.sandbox.run(["validate"]).shows(&["valid"]);
}
