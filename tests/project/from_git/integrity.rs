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
    app.refuses("sync", &["the tag v1.0.0 has moved"]);
    app.sandbox.sh("ivk a; rm -r invowk_modules").prints("v1.0.0\n");
    for words in ["sync", "vendor", "tidy"] {
        app.refuses(words, &["the tag v1.0.0 has moved"]);
    }
    app.sandbox.sh(&format!("rm -r {0}; mv ../kept {0}", super::CACHE)).prints("");
    app.module("remove a").prints("Removed a@v1.0.0\n");
    app.module("add ~a~ 1").shows(&["resolved"]);
    app.sandbox.cmd("a").prints("moved\n");
}

#[test]
fn a_tag_that_has_moved_for_a_mode_alone_leaves_no_old_copy() {
    let Some(app) = App::new() else { return };
    app.author("a", "", "a", "a");
    app.server.shell(
        r#"cd a.git; : >tool; ln -s tool link; echo 'cmds: [{name: "a", script: "test -x tool || echo not"}]' >invowkfile.cue"#,
    );
    app.tag("a", "1");
    app.module("add ~a~ 1").shows(&[]);
    app.module("vendor").shows(&[]);
    app.sandbox.cmd("a").prints("not\n");
    app.sandbox.sh("mkdir other; cp *.cue other").prints("");
    app.sandbox.sh(&format!("cp -a {} ../teammates", super::CACHE)).prints("");
    app.server.shell("chmod +x a.git/tool");
    app.tag("a", "1");
    app.module("remove a").shows(&[]);
    app.module("add ~a~ 1").shows(&[]);
    app.sandbox.cmd("a").prints("");
    app.sandbox.sh("cd other; ivk a").prints("not\n");
    app.sandbox.sh(&format!("rm -r {0}; mv ../teammates {0}", super::CACHE)).prints("");
    app.sandbox.sh("chmod -x invowk_modules/*/tool; ivk a").prints("not\n");
    app.module("sync").shows(&[]);
    app.sandbox.sh("ivk a; rm -r invowk_modules; ivk a").prints("");
}

#[test]
fn a_changed_download_is_named_and_repaired_and_another_hash_is_an_error() {
    let Some(app) = App::new() else { return };
    app.release("a", "1");
    app.author("mono", "b.invowkmod", "b", "b");
    app.tag("mono", "1");
    app.module("add ~a~ 1").shows(&["resolved"]);
    app.module("add ~mono~ 1 --path b.invowkmod").shows(&["resolved"]);
    for (name, copy) in [("a", "a/1/a.invowkmod"), ("b", "mono/1/b.invowkmod")] {
        app.sandbox.write(app.cached(copy) + "/written", "result");
        app.sandbox.cmd(name).fails(1, &["content hash mismatch; added: written", "module sync"]);
        let warning = app.module("sync").err();
        assert!(warning.contains("(added: written)"), "{warning}");
        let kept = warning.split_once("kept as ").unwrap().1.trim_end();
        assert_eq!(app.sandbox.read(format!("{kept}/written")), "result");
        app.sandbox.cmd(name).shows(&[]);
    }
    app.module("vendor").shows(&["Vendored 2"]);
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
        r"cd a.git; printf 'x\n' >tool; chmod +x tool; ln -s tool link.md; : >'odd name'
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
    assert!(app.module("add ~a~ 1").err().contains("link.md is a symbolic link"));
    app.module("vendor").shows(&["Vendored"]);
    app.sandbox
        .sh("cd invowk_modules/*; cat tool 'odd name'; test -x tool && test ! -x 'odd name' -a ! -L link.md")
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

#[test]
fn what_is_not_fetched_is_named() {
    let Some(app) = App::new() else { return };
    for (id, script, phrase) in [
        ("a", "ln -s invowkmod.cue two.sh", "two.sh is a symbolic link"),
        ("b", "echo version https://git-lfs.github.com/spec/v1 >big", "big is in Git LFS"),
        ("c", "git init -q lib; git -C lib commit -q --allow-empty -m m", "lib is a submodule"),
    ] {
        app.author(id, "", id, id);
        app.server.shell(&format!("cd {id}.git; {script}; git init -q; git add -A 2>/dev/null"));
        app.tag(id, "1");
        assert!(app.module(&format!("add ~{id}~ 1")).err().contains(phrase));
    }
}

#[test]
fn a_command_that_may_need_what_is_not_fetched_does_not_start() {
    let Some(app) = App::new() else { return };
    app.author("a", "", "a", "a");
    let scripts = [
        ("each", "for it in steps/t*.sh; do sh $it; done", None),
        ("out", "for it in ${1:-extra}/*; do :; done", Some("extra/up is a symbolic link")),
        ("there", "cd $IVK_PROJECT_DIR; find . -name lib; echo one", None),
        ("inner", "sh tools/outer.sh", Some("lib is a submodule")),
        ("size", "wc -c <data/big", Some("data/big is in Git LFS")),
        ("alias", "cat more/big", Some("more/big is in Git LFS")),
        ("nested", "ivk own | sed s/own/one/", None),
        ("computed", r"cat $(printf 'd%sta/b%sg' a i | tr -d x)", Some("No such file")),
        ("subshell", "(cd $IVK_PROJECT_DIR && pwd); cp -r . /nowhere", Some("may need")),
        ("back", "cd $IVK_PROJECT_DIR; cd -; cp -r * /nowhere", Some("may need")),
        ("pattern", r#"echo one | grep . ; : "io.read(*a)""#, None),
        ("all", "find . -type f", Some("may need")),
        ("program", "perl -e 1", Some("`perl` finds its files by itself")),
        (
            "shipped",
            "here=$PWD; cd $IVK_PROJECT_DIR; : $here/tools/walk.py",
            Some("`tools/walk.py`"),
        ),
        ("outside", "cd $IVK_PROJECT_DIR; perl -e 1 && echo one", None),
        ("function", "say() { echo one; }; case a in b) ;; *) say; esac", None),
        ("suffix", "for it in *a; do :; done", Some("by `*a`")),
        ("default", "${PERL:-perl} -e 1", Some("finds its files")),
        ("text", r#"sh -ec "perl -e 1""#, Some("finds its files")),
        ("words", "echo 1 | xargs perl -e", Some("finds its files")),
        ("home", "top=$(pwd); cd $IVK_PROJECT_DIR; perl -e 1 $top", Some("finds its files")),
        ("hook", "sh .githooks/all", Some("lib is a submodule")),
        ("implied", "find -name none", Some("may need")),
        ("asks", "command -v perl >/dev/null; stage=data; echo one", None),
        ("one", "sh steps/one.sh", None),
        ("say", "echo one; test -n steps.txt # lib", None),
    ];
    let cmds = scripts.map(|(name, script, _)| format!("{{name: {name:?}, script: {script:?}}},"));
    app.server.shell(&format!(
        r#"cd a.git; echo 'cmds: [{}]' >invowkfile.cue; mkdir steps tools data extra; ln -s ../.. extra/up; ln -s data more
        echo echo one >steps/one.sh; ln -s one.sh steps/two.sh; ln -s invowkmod.cue README.md
        echo 'for it in "$here"/lib/*; do echo $it; done' >tools/outer.sh
        echo version https://git-lfs.github.com/spec/v1 >data/big; : >tools/walk.py
        mkdir .githooks; cp tools/outer.sh .githooks/all
        git init -q lib; git -C lib commit -q --allow-empty -m m; git init -q; git add -A 2>/dev/null"#,
        cmds.concat()
    ));
    app.tag("a", "1");
    app.module("add ~a~ 1").shows(&[]);
    for step in ["sync", "vendor"] {
        app.module(step).shows(&[]);
        for (name, _, refusal) in scripts {
            match refusal {
                Some(phrase) => app.sandbox.cmd(name).fails(1, &[phrase]),
                None => app.sandbox.cmd(name).prints("one\n"),
            }
        }
    }
    for change in ["ln -sf ../invowkmod.cue two.sh", "echo mine >notes"] {
        let steps = "$(find ~ -path '*/.linked/*' -name steps)";
        app.sandbox.sh(&format!("cd {steps} && {change}")).prints("");
        app.sandbox.cmd("each").fails(1, &["module sync"]);
        app.module("sync").shows(&[]);
        app.sandbox.cmd("each").prints("one\n");
    }
    app.sandbox.sh("find ~ -name notes -exec cat {} +").prints("mine\n");
    app.sandbox.sh(&format!("cp {LOCK} ../whole; sed -i /left_out/d {LOCK}")).prints("");
    app.forget_cache();
    app.sandbox.cmd("computed").fails(1, &["No such file"]);
    app.sandbox.sh(&format!("mv ../whole {LOCK}")).prints("");
    app.sandbox.sh("ivk size --dry-run").fails(1, &["Git LFS"]);
    app.sandbox.sh("find invowk_modules -type l").prints("");
    app.module("archive invowk_modules/a.invowkmod").fails(1, &["not the whole module"]);
}

#[cfg(feature = "lua")]
#[test]
fn a_lua_script_that_may_search_a_module_does_not_start_without_its_submodule() {
    let Some(app) = App::new() else { return };
    app.author("a", "", "a", "a");
    app.server.shell(
        r#"cd a.git; echo 'runtimes: [{name: "virtual-lua", allowed_binaries: ["make"]}]
        cmds: [{name: "walk", script: "invowk.cmd.find(invowk.path([[@work]]))"},
            {name: "plain", script: "print(([[one]]):find([[o]]) and invowk.capture.basename([[one]]):sub(1, 3))"}]' >invowkfile.cue
        git init -q lib; git -C lib commit -q --allow-empty -m m; git init -q; git add -A 2>/dev/null"#,
    );
    app.tag("a", "1");
    app.module("add ~a~ 1").shows(&[]);
    app.sandbox.cmd("walk").fails(1, &["`find` finds its files", "lib is a submodule"]);
    app.sandbox.cmd("plain").prints("one\n");
}

#[test]
fn an_entry_that_invowk_wrote_gains_its_links_from_invowks_clone() {
    let Some(app) = App::new() else { return };
    app.author("a", "", "a", "a");
    app.server.shell(
        r#"cd a.git; echo echo one >one.sh; ln -s one.sh two.sh
        echo 'cmds: [{name: "each", script: "for it in *.sh; do sh $it; done"},
            {name: "inner", script: "ls lib"}]' >invowkfile.cue
        printf '[submodule "l"]\n\tpath = lib\n' >.gitmodules
        git init -q lib; git -C lib commit -q --allow-empty -m m; git init -q; git add -A 2>/dev/null"#,
    );
    app.tag("a", "1");
    app.module("add ~a~ 1").shows(&[]);
    let whole = app.sandbox.read(LOCK);
    let as_invowk = format!("sed -i /left_out/d {LOCK}");
    let entry = |lock: &str| lock.split_once("modules:").unwrap().1.to_owned();
    app.module("vendor").shows(&[]);
    app.sandbox.sh(&as_invowk).prints("");
    app.sandbox.cmd("each").prints("one\none\n");
    app.forget_cache();
    app.module("sync").shows(&[]);
    assert_eq!(entry(&app.sandbox.read(LOCK)), entry(&whole));
    app.sandbox.sh(&format!("{as_invowk}; rm -r {}/.left-out", super::CACHE)).prints("");
    app.sandbox.cmd("inner").fails(1, &["lib is a submodule"]);
    let clone = app.cached("a").replace("/modules/", "/modules/sources/");
    let origin = app.server.host.path("a.git");
    app.sandbox.sh(&format!("git clone -q {origin:?} {clone}")).prints("");
    app.sandbox.sh(&format!("git -C {clone} checkout -q --detach")).prints("");
    app.sandbox.cmd("each").fails(1, &["two.sh is a symbolic link", "module sync"]);
    app.module("sync").shows(&[]);
    assert_eq!(entry(&app.sandbox.read(LOCK)), entry(&whole));
    app.sandbox.cmd("each").prints("one\none\n");
}

#[test]
fn a_changed_vendored_copy_is_described_and_hides_no_other() {
    let Some(app) = App::new() else { return };
    app.release("a", "1");
    app.release("b", "1");
    app.require(&[("a", "1"), ("b", "1")]);
    app.module("vendor").shows(&["Vendored 2"]);
    for (script, has_cache, phrase) in [
        ("echo >>invowkfile.cue", true, "changed: invowkfile.cue"),
        (": >.DS_Store", false, "added: .DS_Store"),
        (r"sed -i 's/$/\r/' invowkmod.cue", false, "CR LF"),
    ] {
        app.sandbox.sh(&format!("cd invowk_modules/a.invowkmod; {script}")).prints("");
        if !has_cache {
            app.forget_cache();
        }
        app.sandbox.cmd("a").fails(1, &[phrase]);
        app.sandbox.sh("ivk own; ivk b").prints("own\n1\n");
        let restored = app.module("vendor");
        assert!(restored.status == 0 && restored.err().contains(phrase), "{restored:?}");
    }
    let clone = "git init -q; git add -A; git -c user.name=n -c user.email=e commit -q -m m
        git clone -q -c core.autocrlf=true . ../clone; cd ../clone; ivk a";
    app.sandbox.sh(clone).prints("1\n");
}

#[test]
fn a_tag_that_has_moved_for_one_project_leaves_another_its_copy() {
    let Some(app) = App::new() else { return };
    app.release("a", "1");
    app.module("add ~a~ 1").shows(&["resolved"]);
    app.author("a", "", "a", "moved");
    app.tag("a", "1");
    app.sandbox.sh("mkdir other; cp invowkfile.cue invowkmod.cue other").prints("");
    crate::run_in(&app.sandbox, "other", &["module", "sync"]).shows(&["Lock file updated"]);
    app.sandbox.sh("ivk a; cd other; ivk a").prints("1\nmoved\n");
}
