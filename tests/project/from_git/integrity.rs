//! What is fetched is what was committed and locked.

use super::{App, LOCK, MANIFEST};
use crate::vendored::hash;

#[test]
fn a_moved_tag_is_an_error_until_the_module_is_added_again() {
    let Some(app) = App::new() else { return };
    app.release("a", "v1.0.0");
    app.module("add ~a~ 1").shows(&["resolved"]);
    app.module("vendor").shows(&["Vendored"]);
    app.author("a", "", "a", "moved");
    app.tag("a", "v1.0.0");
    for words in ["update", "vendor --update"] {
        app.refuses(words, &["the tag v1.0.0 has moved"]);
    }
    app.sandbox.sh(&format!("mv {} ../kept", super::CACHE)).prints("");
    for words in ["sync", "vendor", "tidy"] {
        app.refuses(words, &["the tag v1.0.0 has moved"]);
    }
    app.sandbox.sh(&format!("rm -r invowk_modules {0}; mv ../kept {0}", super::CACHE)).prints("");
    app.module("remove a").prints("Removed a@v1.0.0\n");
    app.module("add ~a~ 1").shows(&["resolved"]);
    app.sandbox.cmd("a").prints("moved\n");
}

#[test]
fn changed_content_is_an_error() {
    let Some(app) = App::new() else { return };
    app.release("a", "1");
    app.author("mono", "b.invowkmod", "b", "b");
    app.tag("mono", "1");
    app.module("add ~a~ 1").shows(&["resolved"]);
    app.module("add ~mono~ 1 --path b.invowkmod").shows(&["resolved"]);
    app.module("vendor").shows(&["Vendored 2"]);
    for copy in ["a/1/a.invowkmod", "mono/1/b.invowkmod"] {
        app.sandbox.write(app.cached(copy) + "/extra", "");
        for words in ["sync", "vendor"] {
            app.refuses(words, &["content hash mismatch", "delete that copy"]);
        }
        app.forget_cache();
        app.module("sync").shows(&["up to date"]);
    }
    let hash = hash(&app.sandbox, "invowk_modules/b.invowkmod");
    app.sandbox.write(LOCK, app.sandbox.read(LOCK).replace(&hash[7..], &"0".repeat(64)));
    app.forget_cache();
    app.refuses("sync", &["content hash mismatch"]);
}

#[test]
fn invowks_copy_of_a_whole_repository_serves_with_or_without_its_history() {
    let Some(app) = App::new() else { return };
    app.release("a", "1");
    app.module("add ~a~ 1").shows(&["resolved"]);
    let copy = app.cached("a/1/a.invowkmod");
    let portable = app.sandbox.read(LOCK);
    let without = hash(&app.sandbox, &copy);
    app.sandbox.write(format!("{copy}/.git/HEAD"), "one clone's");
    app.sandbox.cmd("a").prints("1\n");
    let with_history = portable.replace(&without, &hash(&app.sandbox, &copy));
    for (lock, has_history) in [(&portable, false), (&with_history, true)] {
        app.sandbox.write(LOCK, lock);
        app.module("vendor").shows(&["up to date"]);
        assert_eq!(app.sandbox.path("invowk_modules/a.invowkmod/.git").exists(), has_history);
        app.sandbox.cmd("a").prints("1\n");
    }
    app.sandbox.write(format!("{copy}/.git/HEAD"), "another's");
    assert!(app.module("vendor").err().contains("content_hash is rewritten"));
    assert_eq!(app.sandbox.read(LOCK), portable);
    app.sandbox.cmd("a").prints("1\n");
}

#[test]
fn files_are_the_commits_blobs_whatever_git_is_set_to_do() {
    let Some(mut app) = App::new() else { return };
    app.author("a", "", "a", "a");
    app.server.shell(
        r"cd a.git; printf 'x\n' >tool; chmod +x tool; ln -s tool link; : >'odd name'
        echo '* text eol=crlf export-ignore filter=upper' >.gitattributes",
    );
    app.tag("a", "1");
    let marker = app.sandbox.path("hooked");
    app.sandbox.write_executable(
        "../home/hooks/reference-transaction",
        format!("#!/bin/sh\n: >{marker:?}"),
    );
    let config =
        "[core]\nautocrlf = true\nhooksPath = ~/hooks\n[filter \"upper\"]\nsmudge = tr a-z A-Z\n";
    app.sandbox.write("../home/.gitconfig", config);
    let callers = app.sandbox.path("callers");
    app.sandbox = app.sandbox.env("GIT_DIR", &callers).env("GIT_OBJECT_DIRECTORY", &callers);
    assert!(app.module("add ~a~ 1").err().contains("link is a link or a submodule"));
    app.module("vendor").shows(&["Vendored"]);
    app.sandbox
        .sh("cd invowk_modules/*; cat tool 'odd name'; test -x tool && test ! -x 'odd name' -a ! -L link")
        .prints("x\n");
    assert!(!marker.exists() && !callers.exists());
}

#[test]
fn what_is_no_sound_module_is_refused_and_not_cached() {
    let Some(app) = App::new() else { return };
    app.author("a", "x.invowkmod", "a", "a");
    app.tag("a", "latest");
    app.refuses("add ~a~ 1", &["no version tags found"]);
    app.tag("a", "1");
    app.refuses("add ~a~ 1 --path x.invowkmod", &["must end in a.invowkmod"]);
    app.refuses("add ~a~ 1 --path none", &["has no none/invowkmod.cue"]);
    app.author("a", "", "a", "a");
    app.server.shell("rm -r a.git/x.invowkmod; echo 'cmds: 1' >a.git/invowkfile.cue");
    app.tag("a", "2");
    app.refuses("add ~a~ 2", &["takes a list"]);
    for name in ["..", ".git"] {
        app.server.shell(&format!(
            r"cd a.git; tree=$({{ git ls-tree HEAD; printf '040000 tree %s\t{name}\n' $(git rev-parse HEAD:); }} | git mktree)
            git tag -f 3 $(git commit-tree -m odd $tree)"
        ));
        app.refuses("add ~a~ 3", &["invalid path in the repository"]);
    }
    assert!(!app.sandbox.path(app.cached("a")).exists());

    for repository in ["one", "two"] {
        app.server.host.write(format!("{repository}.git/{MANIFEST}"), crate::manifest("library"));
        app.tag(repository, "1");
    }
    app.module("add ~one~ 1").shows(&["library@1"]);
    app.refuses("add ~two~ 1 --alias other", &["canonical module collision"]);
}

#[test]
fn a_write_that_fails_undoes_those_before_it() {
    let Some(app) = App::new() else { return };
    app.release("a", "1");
    app.require(&[("a", "1")]);
    app.sandbox.write("invowk_modules", "a file");
    app.refuses("vendor", &["cannot write in"]);

    // The manifest leads to a directory whose path leaves no room for a temporary name.
    let mut deep = app.sandbox.home();
    while deep.as_os_str().len() < 4090 {
        deep.push("d".repeat((4090 - deep.as_os_str().len()).min(200)));
    }
    app.sandbox.write(deep.join("m"), crate::manifest("app"));
    std::fs::remove_file(app.sandbox.path(MANIFEST)).unwrap();
    std::os::unix::fs::symlink(deep.join("m"), app.sandbox.path(MANIFEST)).unwrap();
    app.refuses("add ~a~ 1", &["cannot write", MANIFEST]);
}
