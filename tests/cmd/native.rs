//! The host's shells and interpreters.

use crate::support::{Sandbox, program};
use serde_json::{Value, json};

const WHICH_SHELL: &str = r#"readlink "/proc/$$/exe"; :"#;

fn with_default_shell(shell: &str, script: &str) -> Sandbox {
    Sandbox::with_invowkfile(
        json!({"default_shell": shell, "cmds": [{"name": "x", "script": script}]}).to_string(),
    )
}

fn with_implementation(script: Value, runtime: Value) -> Sandbox {
    let implementation =
        json!({"script": script, "runtimes": [runtime], "platforms": [{"name": "linux"}]});
    Sandbox::with_commands(json!([{"name": "x", "implementations": [implementation]}]))
}

#[test]
fn the_users_shell_runs_only_implementations_and_only_if_it_is_posix() {
    let with_shell = |shell: &str| {
        with_implementation(json!(WHICH_SHELL), json!({"name": "native"}))
            .env("SHELL", shell)
            .cmd("x")
    };
    with_shell("/bin/dash").shows(&["/dash"]);
    let shorthand = Sandbox::with_script("native", WHICH_SHELL, json!({}));
    shorthand.env("SHELL", "/bin/dash").cmd("x").shows(&["/bash"]);
    for unusable in ["/usr/bin/fish", "/gone/zsh", "/usr/sbin/nologin", ""] {
        with_shell(unusable).shows(&["/bash"]);
    }
}

#[test]
fn default_shell_wins_and_may_have_options() {
    with_default_shell("dash", WHICH_SHELL).env("SHELL", "/bin/bash").cmd("x").shows(&["/dash"]);
    with_default_shell("bash -e", "false; echo no").cmd("x").exits(1, "");
    with_default_shell("nosuch", "true").cmd("x").fails(1, &["shell `nosuch` not found"]);
}

#[test]
fn fish_works_as_the_shell() {
    let Some(fish) = program("fish") else { return };
    with_default_shell(fish.to_str().unwrap(), "count $argv; exit 3").cmd("x a b").exits(3, "2\n");
}

#[test]
fn powershell_works_as_the_shell_and_arguments_stay_text() {
    let Some(pwsh) = program("pwsh") else { return };
    let run = |script: &str| {
        with_default_shell(pwsh.to_str().unwrap(), script).run(["cmd", "x", "a; exit 9", "$b"])
    };
    run("Write-Output \"$env:INVOWK_CMD_NAME $($args -join '|')\"").prints("x a; exit 9|$b\n");
    run("/bin/sh -c 'exit 7'").exits(7, "");
    run("/bin/sh -c 'exit 6'; 'went on'").exits(6, "");
    run("Get-Item /nosuch; 'went on'").fails(1, &["nosuch"]);
    run("param($first, $second) $second").prints("$b\n");
}

#[test]
fn an_interpreter_gets_a_private_file_that_is_removed() {
    let text = "import os, sys\nprint(sys.argv[0][-3:], oct(os.stat(sys.argv[0]).st_mode)[-3:], sys.argv[1:])";
    for sandbox in [
        with_implementation(
            json!({"content": text, "interpreter": "python3 -B"}),
            json!({"name": "native"}),
        ),
        with_implementation(json!(text), json!({"name": "native", "interpreter": "python3"})),
        with_implementation(
            json!(format!("#!/usr/bin/env -S python3 -B\n{text}")),
            json!({"name": "native"}),
        ),
    ] {
        sandbox.cmd("x a").prints(".py 700 ['a']\n");
        let left =
            std::fs::read_dir(sandbox.tmp()).unwrap().map(|entry| entry.unwrap().file_name());
        assert!(left.into_iter().all(|name| name.to_string_lossy().starts_with("ivk-")));
    }
}

#[test]
fn an_explicit_interpreter_beats_the_shebang_with_a_warning() {
    let script = json!({"content": "#!/bin/nosuch\necho ok", "interpreter": "sh"});
    let outcome = with_implementation(script, json!({"name": "native"})).cmd("x");
    assert!(outcome.out() == "ok\n" && outcome.err().contains("takes precedence"), "{outcome:?}");
    Sandbox::with_script("native", "#!/usr/bin/env nosuch\n", json!({}))
        .cmd("x")
        .fails(1, &["interpreter `nosuch` not found"]);
}

#[test]
fn an_old_script_string_is_a_file_only_if_that_exists() {
    let sandbox = with_implementation(json!("./run.sh"), json!({"name": "native"}));
    sandbox.write("run.sh", "\u{feff}echo from file $1\r\n").cmd("x a").prints("from file a\n");
    let sandbox = with_implementation(json!("./run.sh --fast"), json!({"name": "native"}));
    sandbox
        .write_executable("run.sh", "#!/bin/sh\necho inline $1")
        .cmd("x")
        .prints("inline --fast\n");
}

#[test]
fn a_script_may_be_long_or_start_with_a_dash() {
    let long = format!("{}echo $0 $1", ": filler\n".repeat(40_000));
    Sandbox::with_script("native", &long, json!({})).cmd("x a").prints("invowk a\n");
    Sandbox::with_script("native", "-x 2>/dev/null || echo $?", json!({})).cmd("x").prints("127\n");
}

#[test]
fn the_virtual_runtime_refuses_a_bad_script_before_running_any_of_it() {
    Sandbox::with_script("virtual", "echo first\n  fi", json!({}))
        .cmd("x")
        .fails(1, &["syntax error", ":2:3"]);
    Sandbox::with_script("virtual-sh", "#!/usr/bin/python3\necho no", json!({}))
        .cmd("x")
        .fails(1, &["not allowed", "python3"]);
    Sandbox::with_script("virtual", "#!/usr/bin/python3\necho ok", json!({}))
        .cmd("x")
        .prints("ok\n");
}

#[test]
fn an_oversized_script_file_is_refused() {
    let implementation = json!({"script": "huge.sh", "runtimes": [{"name": "native"}], "platforms": [{"name": "linux"}]});
    let sandbox =
        Sandbox::with_commands(json!([{"name": "x", "implementations": [implementation]}]));
    std::fs::File::create(sandbox.path("huge.sh")).unwrap().set_len((256 << 20) + 1).unwrap();
    sandbox.cmd("x").fails(1, &["huge.sh", "limit of 256 MiB"]);
}
