//! `validate`, and the files that `init` and `module create` write.

use crate::support::Sandbox;
use crate::{Dialect, manifest, saying, write_module};

#[test]
fn a_path_names_a_file_a_directory_or_a_module() {
    let sandbox = Sandbox::new();
    sandbox.write("p/invowkfile.cue", saying("a", "a")).write("tasks.cue", saying("a", "a"));
    write_module(&sandbox, "", "m", &saying("b", "b"));
    sandbox.write("lib.invowkmod/invowkmod.cue", manifest("lib"));
    for path in ["p", "p/invowkfile.cue", "tasks.cue"] {
        sandbox.run(["validate", path]).shows(&["Invowkfile is valid (1 command(s))"]);
    }
    for path in
        ["m.invowkmod/", "m.invowkmod/invowkmod.cue", "m.invowkmod/invowkfile.cue", "lib.invowkmod"]
    {
        sandbox.run(["validate", path]).shows(&["Module is valid"]);
    }
    sandbox
        .run(["validate"])
        .shows(&["Workspace is valid: 1 source(s) discovered, 1 command(s) found"]);
    for path in ["gone.cue", "gone.invowkmod", "../tmp"] {
        sandbox.run(["validate", path]).fails(1, &[path.trim_start_matches("../")]);
    }
}

#[test]
fn nothing_to_validate_is_a_failure() {
    Sandbox::new().run(["validate"]).fails(1, &["no invowkfile.cue or module found"]);
}

#[test]
fn faults_that_do_not_stop_loading_are_all_found() {
    let sandbox = Sandbox::with_invowkfile(format!(
        r#"cmds: [
{{name: "a", script: "true", runtimes: [{{name: "virtaul"}}]}},
{{name: "b", script: "true\nif x; then", runtimes: [{{name: "virtual-sh"}}]}},
{{name: "c", script: "true", finally: "(", runtimes: [{{name: "virtual"}}]}},
{{name: "d", needs: ["fin"]}},
{{name: "e", needs: ["e"]}},
{},
{{name: "fine", script: "echo ran"}}]"#,
        Dialect::Old.command("f", "native", "./gone.sh", "")
    ));
    write_module(
        &sandbox,
        "",
        "m",
        r#"cmds: [{name: "g", script: file: "lost.sh"}, {name: "h", script: file: "bad.sh", runtimes: [{name: "virtual"}]}]"#,
    );
    sandbox.write("m.invowkmod/bad.sh", "true\n  fi\n");
    sandbox.run(["cmd", "fine"]).prints("ran\n");
    sandbox.run(["validate"]).fails(
        1,
        &[
            ":2:40: command `a`: unknown runtime `virtaul`",
            "(script of `b`):2:",
            "(script of `c`):1:",
            ":5:21:",
            "did you mean `fine`?",
            "cycle",
            "./gone.sh does not exist",
            "lost.sh",
            "bad.sh:2:3:",
            "8 issue(s)",
        ],
    );
}

#[test]
fn only_scripts_for_the_embedded_shell_must_suit_it() {
    let sandbox = Sandbox::with_invowkfile(
        r#"cmds: [{name: "a", script: "if ("}, {name: "b", script: "print(1)", runtimes: [{name: "virtual-lua"}]}]"#,
    );
    sandbox.run(["validate"]).shows(&["2 command(s)"]);
    let python = r##"cmds: [{name: "c", script: "#!/usr/bin/python3\npass", runtimes: [{name: "virtual-sh"}]}]"##;
    sandbox.write("invowkfile.cue", python).run(["validate"]).fails(1, &["`c`", "python3"]);
}

#[test]
fn one_file_is_judged_alone_but_may_need_its_neighbours() {
    let sandbox = Sandbox::with_invowkfile(r#"cmds: [{name: "a", needs: ["@m b"]}]"#);
    write_module(&sandbox, "", "m", &saying("b", "b"));
    write_module(&sandbox, "", "broken", "cmds: 1");
    sandbox.run(["validate", "invowkfile.cue"]).shows(&["valid"]);
    sandbox.run(["validate", "m.invowkmod"]).shows(&["valid"]);
    sandbox.run(["validate"]).fails(1, &["broken.invowkmod"]);
}

#[test]
fn an_interpreter_that_overrides_a_shebang_is_a_warning() {
    let sandbox = Sandbox::new();
    write_module(
        &sandbox,
        "",
        "m",
        r#"cmds: [{name: "a", script: {file: "s/build", interpreter: "python3"}}]"#,
    );
    let outcome = sandbox.write("m.invowkmod/s/build", "#!/bin/sh\n").run(["validate"]);
    assert!(outcome.status == 0 && outcome.err().contains("s/build"), "{outcome:?}");
}

#[test]
fn each_template_is_valid_and_runs() {
    for template in ["default", "minimal", "full"] {
        let sandbox = Sandbox::new();
        sandbox
            .run(["init", "-t", template])
            .shows(&[sandbox.path("invowkfile.cue").to_str().unwrap()]);
        sandbox.run(["validate"]).shows(&["valid"]);
        sandbox.run(["cmd", "hello"]).prints("Hello, World!\n");
        sandbox.run(["cmd", "hello", "-r", "virtual-sh", "--", "Ada"]).prints("Hello, Ada!\n");
        if template == "full" {
            sandbox
                .run(["cmd", "hello", "formal", "Ada", "--title", "Ms."])
                .prints("Good day, Ms. Ada!\n");
            sandbox.run(["cmd", "hello", "all"]).prints("Hello, World!\nHello, everyone!\n");
        }
    }
}

#[test]
fn init_replaces_a_file_only_by_force() {
    let sandbox = Sandbox::with_invowkfile("mine");
    sandbox.run(["init"]).fails(1, &["already exists"]);
    sandbox.run(["init", "-f", "-t", "huge"]).fails(1, &["huge"]);
    sandbox.run(["init", "other.cue"]).shows(&["other.cue"]);
    assert_eq!(sandbox.read("invowkfile.cue"), "mine");
    sandbox.run(["init", "--force"]).shows(&["Created"]);
    assert_eq!(sandbox.read("invowkfile.cue"), sandbox.read("other.cue"));
}

#[test]
fn a_created_module_is_valid_and_runs() {
    let sandbox = Sandbox::new();
    sandbox.run(["module", "create", "tools"]).shows(&["tools.invowkmod"]);
    sandbox.run(["cmd", "hello"]).prints("Hello from tools!\n");
    sandbox.run(["module", "create", "tools"]).fails(1, &["already exists"]);
    let description = "say \"\\(hi)\"\n";
    sandbox
        .run([
            "module",
            "create",
            "t",
            "-g",
            "com.example.t",
            "-p",
            "new/dir",
            "--scripts",
            "-d",
            description,
        ])
        .shows(&["created"]);
    assert!(sandbox.path("new/dir/com.example.t.invowkmod/scripts/.gitkeep").is_file());
    let exported = sandbox.run(["export", "new/dir/com.example.t.invowkmod/invowkmod.cue"]);
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&exported.stdout).unwrap()["description"],
        description
    );
    for name in ["my-tools", "../up", "invowkfile", "a..b"] {
        sandbox.run(["module", "create", name]).fails(1, &[name]);
    }
}
