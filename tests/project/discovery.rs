//! Where commands are found, and what is left out.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown, symlink};

use crate::support::{self, Sandbox};
use crate::{GLOBAL_MODULES, USER_CONFIG, manifest, run_in, saying, write_module};

const WHO: &str = r#"cmds: [{name: "who", script: "echo $INVOWK_SOURCE"}]"#;

#[test]
fn the_nearest_directory_upwards_is_the_project() {
    let sandbox = Sandbox::with_invowkfile(saying("x", "outer"));
    sandbox.write("a/b/c/file", "");
    run_in(&sandbox, "a/b/c", &["cmd", "x"]).prints("outer\n");
    sandbox.write("a/invowkfile", saying("x", "bare"));
    run_in(&sandbox, "a/b/c", &["cmd", "x"]).prints("bare\n");
    sandbox.write("a/invowkfile.cue", saying("x", "inner"));
    run_in(&sandbox, "a/b/c", &["cmd", "x"]).prints("inner\n");
    write_module(&sandbox, "a/b", "m", &saying("x", "module"));
    run_in(&sandbox, "a/b/c", &["cmd", "x"]).prints("module\n");
}

#[test]
fn a_directory_named_invowkfile_is_no_project() {
    let sandbox = Sandbox::with_invowkfile(saying("x", "outer"));
    sandbox.write("pkg/invowkfile/parse.go", "");
    run_in(&sandbox, "pkg", &["cmd", "x"]).prints("outer\n");
}

#[test]
fn a_strangers_project_above_is_refused() {
    let Some(()) = support::root() else { return };
    let sandbox = Sandbox::with_invowkfile(saying("x", "ran"));
    sandbox.write("sub/file", "");
    let module = write_module(&sandbox, "", "m", WHO);
    for planted in [sandbox.dir(), sandbox.path("invowkfile.cue"), module.into()] {
        chown(&planted, Some(4242), None).unwrap();
        run_in(&sandbox, "sub", &["cmd", "x"]).fails(1, &["another user (4242)"]);
        sandbox.run(["cmd", "x"]).prints("ran\n");
        chown(sandbox.path("sub"), Some(4242), None).unwrap();
        run_in(&sandbox, "sub", &["cmd", "x"]).prints("ran\n");
        for path in [planted, sandbox.path("sub")] {
            chown(path, Some(0), None).unwrap();
        }
    }
}

#[test]
fn in_a_directory_open_to_all_a_strangers_files_are_refused() {
    let Some(()) = support::root() else { return };
    let sandbox = Sandbox::with_invowkfile(saying("x", "ran"));
    sandbox.write("invowkmod.cue", manifest("own"));
    let module = write_module(&sandbox, "", "m", WHO);
    fs::set_permissions(sandbox.dir(), fs::Permissions::from_mode(0o1777)).unwrap();
    for planted in [sandbox.path("invowkfile.cue"), sandbox.path("invowkmod.cue"), module.into()] {
        sandbox.run(["cmd", "x"]).prints("ran\n");
        chown(&planted, Some(4242), None).unwrap();
        sandbox.run(["cmd", "x"]).fails(1, &["another user (4242)", "anyone can write"]);
        chown(&planted, Some(0), None).unwrap();
    }
}

#[test]
fn nothing_runs_in_the_place_of_a_faulty_module() {
    let commands = r#"cmds: [{name: "ship", script: ":"}, {name: "clean cache", script: ":"
        flags: [{name: "all", description: "d"}]}]"#;
    for (file, text, fault) in [
        ("CON", String::new(), "Windows reserves"),
        ("invowkmod.cue", manifest("other"), "must match the folder name"),
        ("invowkfile.cue", format!("{commands}\nwrokdir: 1"), "wrokdir"),
        ("invowkfile.cue", format!("{commands} }}"), "invowkfile.cue:2:"),
    ] {
        let sandbox = Sandbox::with_invowkfile(
            r#"cmds: [{name: "clean", script: "echo everything $@"}, {name: "all", script: "echo all"},
                {name: "new", needs: ["@m ship"]}, {name: "old", needs: ["m ship"]}]"#,
        );
        write_module(&sandbox, GLOBAL_MODULES, "m", &saying("ship", "global"));
        write_module(&sandbox, "", "m", commands);
        sandbox.write(format!("m.invowkmod/{file}"), text);
        for words in ["@m ship", "m ship", "ship", "clean cache", "new", "old"] {
            sandbox.run(["cmd"].into_iter().chain(words.split(' '))).fails(1, &[fault]);
        }
        sandbox.run(["cmd", "all"]).prints("all\n");
        sandbox.run(["cmd", "@invowkfile", "clean", "cache"]).prints("everything cache\n");
    }
}

#[test]
fn an_editors_lock_is_no_fault() {
    let sandbox = Sandbox::new();
    write_module(&sandbox, "", "m", WHO);
    symlink("me@host.1234", sandbox.path("m.invowkmod/.#invowkfile.cue")).unwrap();
    sandbox.run(["cmd", "who"]).prints("m\n");
    symlink("..", sandbox.path("m.invowkmod/.#out")).unwrap();
    sandbox.run(["cmd", "who"]).fails(1, &["symbolic links"]);
}

#[test]
fn inside_a_module_its_invowkfile_is_the_modules() {
    let sandbox = Sandbox::new();
    write_module(&sandbox, "", "m", r#"cmds: [{name: "x", script: file: "s/x.sh"}]"#);
    sandbox.write("m.invowkmod/s/x.sh", "echo $INVOWK_SOURCE");
    run_in(&sandbox, "m.invowkmod/s", &["cmd", "x"]).prints("m\n");
    run_in(&sandbox, "m.invowkmod", &["cmd", "@invowkfile", "x"]).prints("m\n");
    symlink("s", sandbox.path("m.invowkmod/link")).unwrap();
    run_in(&sandbox, "m.invowkmod", &["cmd", "x"]).prints("invowkfile\n");
    run_in(&sandbox, "m.invowkmod", &["validate"]).fails(1, &["symbolic links"]);
    fs::rename(sandbox.path("m.invowkmod"), sandbox.path("checkout")).unwrap();
    run_in(&sandbox, "checkout", &["cmd", "x"]).prints("invowkfile\n");
}

#[test]
fn a_name_in_two_sources_needs_its_source() {
    let sandbox = Sandbox::with_invowkfile(WHO);
    write_module(&sandbox, "", "com.example.tools", WHO);
    sandbox.run(["cmd", "who"]).fails(1, &["ambiguous", "@invowkfile", "@com.example.tools"]);
    for source in ["invowkfile", "invowkfile.cue"] {
        sandbox.run(["cmd", "-f", source, "who"]).prints("invowkfile\n");
    }
    for source in ["@com.example.tools", "@com.example.tools.invowkmod"] {
        sandbox.run(["cmd", source, "who"]).prints("com.example.tools\n");
    }
}

#[test]
fn an_include_is_known_by_its_alias() {
    let sandbox = Sandbox::new();
    let (one, two) =
        (write_module(&sandbox, "../one", "m", WHO), write_module(&sandbox, "../two", "m", WHO));
    sandbox.write(USER_CONFIG, format!(r#"includes: [{{path: "{one}"}}]"#));
    sandbox.run(["cmd", "who"]).prints("m\n");
    sandbox.write(
        USER_CONFIG,
        format!(r#"includes: [{{path: "{one}", alias: "a"}}, {{path: "{two}/", alias: "b"}}]"#),
    );
    sandbox.run(["cmd", "@b", "who"]).prints("b\n");
    sandbox.run(["cmd", "@m", "who"]).fails(1, &["source `m` not found"]);
}

#[test]
fn one_module_reached_twice_loads_once() {
    let sandbox = Sandbox::new();
    let (local, copy) =
        (write_module(&sandbox, "", "m", WHO), write_module(&sandbox, "../copy", "m", WHO));
    for (include, source) in [
        (format!(r#""{local}""#), "m\n"),
        (format!(r#""{copy}""#), "m\n"),
        (format!(r#""{local}", alias: "a""#), "a\n"),
    ] {
        sandbox.write(USER_CONFIG, format!("includes: [{{path: {include}}}]"));
        sandbox.run(["cmd", "who"]).prints(source);
    }
}

#[test]
fn different_modules_with_one_name_stop_everything() {
    let sandbox = Sandbox::with_invowkfile(saying("x", "ran"));
    let (local, other) = (
        write_module(&sandbox, "", "m", WHO),
        write_module(&sandbox, "../other", "m", &saying("y", "y")),
    );
    sandbox.write(USER_CONFIG, format!(r#"includes: [{{path: "{other}"}}]"#));
    sandbox.run(["cmd", "x"]).fails(1, &["module name collision", &local, &other]);
}

#[test]
fn global_modules_apply_everywhere_and_yield_to_local_ones() {
    let sandbox = Sandbox::new();
    write_module(&sandbox, GLOBAL_MODULES, "m", &saying("x", "global"));
    sandbox.write(format!("{GLOBAL_MODULES}/invowkfile.cue"), saying("loose", "loose"));
    sandbox.run(["cmd", "x"]).prints("global\n");
    sandbox.run(["cmd", "loose"]).fails(1, &["not found"]);
    write_module(&sandbox, "", "m", &saying("x", "local"));
    sandbox.run(["cmd", "x"]).prints("local\n");
}

#[test]
fn provisioned_modules_come_from_a_manifest_or_else_a_path() {
    for prefix in ["INVOWK_MODULE", "INVOWK_GLOBAL_MODULE"] {
        let (list, manifest) = (format!("{prefix}_PATH"), format!("{prefix}_MANIFEST"));
        let sandbox = Sandbox::new();
        let one = write_module(&sandbox, "../one", "one", WHO);
        write_module(&sandbox, "../many", "two", WHO);
        let many = sandbox.path("../many");
        let sandbox = sandbox.env(&list, format!("{one}:{}", many.display())).env(&manifest, " ");
        sandbox.run(["cmd", "@one", "who"]).prints("one\n");
        sandbox.run(["cmd", "@two", "who"]).prints("two\n");
        let sandbox =
            sandbox.env(&manifest, format!(r#"[{{"path": "{one}", "command_namespace": "n"}}]"#));
        sandbox.run(["cmd", "who"]).prints("n\n");
        sandbox.env(&manifest, "[{").run(["validate"]).fails(1, &[&manifest]);
    }
}

/// Damages a good module, and expects it to be left out, and the rest to work.
#[track_caller]
fn skips(code: &str, phrase: &str, damage: impl FnOnce(&Sandbox)) {
    let sandbox = Sandbox::with_invowkfile(saying("x", "ran"));
    write_module(&sandbox, "", "m", WHO);
    damage(&sandbox);
    sandbox.run(["cmd", "x"]).prints("ran\n");
    sandbox.run(["cmd", "who"]).fails(1, &[phrase]);
    sandbox.run(["validate"]).fails(1, &[&format!("[{code}]"), phrase]);
}

#[test]
fn a_module_with_a_bad_layout_is_left_out() {
    let code = "module_load_skipped";
    let path = |sandbox: &Sandbox, name: &str| sandbox.path("m.invowkmod").join(name);
    skips(code, "missing required invowkmod.cue", |s| {
        fs::remove_file(path(s, "invowkmod.cue")).unwrap()
    });
    skips(code, "symbolic links", |s| symlink("invowkmod.cue", path(s, "link")).unwrap());
    skips(code, "nested modules", |s| fs::create_dir_all(path(s, "a/n.invowkmod")).unwrap());
    skips(code, "Windows reserves", |s| _ = s.write(path(s, "a/Com1.txt"), ""));
    skips(code, "must be a regular file", |s| {
        fs::remove_file(path(s, "invowkfile.cue"))
            .and_then(|()| fs::create_dir(path(s, "invowkfile.cue")))
            .unwrap();
    });
    skips("invowkfile_parse_skipped", "m.invowkmod/invowkfile.cue:1:", |s| {
        _ = s.write(path(s, "invowkfile.cue"), "cmds: 1")
    });
    skips("module_symlink_skipped", "cannot be a symbolic link", |s| {
        fs::rename(path(s, ""), s.path("real"))
            .and_then(|()| symlink("real", s.path("m.invowkmod")))
            .unwrap();
    });
    skips("reserved_module_name_skipped", "reserved", |s| {
        fs::rename(path(s, ""), s.path("invowkfile.invowkmod")).unwrap()
    });
    skips("include_not_module", "/gone/m.invowkmod", |s| {
        s.write(USER_CONFIG, r#"includes: [{path: "/gone/m.invowkmod"}]"#);
        fs::remove_dir_all(path(s, "")).unwrap();
    });
}

#[test]
fn a_module_with_a_bad_manifest_is_left_out() {
    let requiring = |entry: &str| format!("{}requires: [{{{entry}}}]", manifest("m"));
    for (text, phrase) in [
        (manifest("other"), "must match the folder name"),
        (r#"module: "m""#.into(), "missing required field `version`"),
        (manifest("m").replace("1.0.0", "v1.0.0"), "is not a version"),
        (manifest("m").replace("1.0.0", "1.01.0"), "is not a version"),
        (manifest("m").replace("1.0.0", "1.0.0+5"), "is not a version"),
        (manifest("m") + r#"licence: "MIT""#, "did you mean `license`?"),
        (requiring(r#"git_url: "http://h/r", version: "1""#), "must start with https://"),
        (requiring(r#"git_url: "https://h/../r", version: "1""#), "`..`"),
        (requiring(r#"git_url: "git@h:r", version: "latest""#), "is not a constraint"),
        (requiring(r#"git_url: "git@h:r", version: ">=1.2", path: "/p""#), "relative"),
    ] {
        skips("module_load_skipped", phrase, |sandbox| {
            _ = sandbox.write("m.invowkmod/invowkmod.cue", text)
        });
    }
}

#[test]
fn a_directory_whose_name_is_no_id_is_ignored_in_silence() {
    let sandbox = Sandbox::with_invowkfile(saying("x", "ran"));
    sandbox.write("my-tools.invowkmod/invowkmod.cue", "nonsense!").write("file.invowkmod", "");
    sandbox.run(["validate"]).shows(&["1 source(s)"]);
}

#[test]
fn args_with_subcommands_in_a_module_stop_everything() {
    let sandbox = Sandbox::with_invowkfile(saying("x", "ran"));
    let commands = r#"cmds: [{name: "a", script: "x", args: [{name: "n", description: "d"}]}, {name: "a b", script: "x"}]"#;
    write_module(&sandbox, "", "m", commands);
    sandbox.run(["cmd", "x"]).fails(1, &["has both args and subcommands"]);
}

#[test]
fn module_list_shows_libraries_and_survives_a_broken_invowkfile() {
    let sandbox = Sandbox::new();
    sandbox.run(["module", "list"]).prints("No modules found\n");
    sandbox
        .write("lib.invowkmod/invowkmod.cue", manifest("lib"))
        .write("invowkfile.cue", "cmds: 1");
    let global = write_module(&sandbox, GLOBAL_MODULES, "g", WHO);
    let listed = sandbox.run(["mod", "list"]);
    let expected = format!(
        "Found 2 module(s)\n  lib 1.0.0 (local, library)\n    {}\n  g 1.0.0 (global)\n    {global}\n",
        sandbox.path("lib.invowkmod").display()
    );
    assert_eq!((listed.status, listed.out()), (0, expected));
    assert!(listed.err().contains("warning: invowkfile.cue:1:7"), "{listed:?}");
}
