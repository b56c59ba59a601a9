//! The ten levels, inheritance, dotenv files and the working directory.

use crate::support::{Outcome, Running, Sandbox, in_each_runtime};
use serde_json::json;

#[test]
fn each_level_beats_the_ones_before_it() {
    in_each_runtime(|runtime| {
        for top in 1..=10 {
            let env = |file: usize| {
                let vars = if top >= file + 3 {
                    json!({"INVOWK_RUNTIME_V": (file + 3).to_string(), "ARGC": (file + 3).to_string()})
                } else {
                    json!({})
                };
                json!({"files": [format!("{file}.env?")], "vars": vars})
            };
            let implementation = json!({"script": "echo $INVOWK_RUNTIME_V $ARGC", "env": env(4), "runtimes": [{"name": runtime}], "platforms": [{"name": "linux"}]});
            let file = json!({"env": env(2), "cmds": [{"name": "x", "env": env(3), "implementations": [implementation]}]});
            let sandbox = Sandbox::with_invowkfile(file.to_string()).env("INVOWK_RUNTIME_V", "1");
            for level in [2, 3, 4, 9].into_iter().filter(|&level| level <= top) {
                sandbox.write(
                    format!("{level}.env"),
                    format!("INVOWK_RUNTIME_V={level}\nARGC={level}"),
                );
            }
            let given = if top == 10 { "-E INVOWK_RUNTIME_V=10 -E ARGC=10" } else { "" };
            // Level 8 sets only its own names, such as ARGC.
            let expected = match top {
                ..=8 => format!("{} 0\n", top.min(7)),
                _ => format!("{top} {top}\n"),
            };
            sandbox.cmd(&format!("x {given} -e 9.env?")).prints(expected);
        }
    });
}

#[test]
fn inheritance_follows_the_mode_and_both_lists() {
    in_each_runtime(|runtime| {
        let runtimes = json!({"runtimes": [{"name": runtime, "env_inherit_deny": ["C"]}]});
        let sandbox =
            Sandbox::with_script(runtime, "echo \"$A,$B,$C,$ARG7,$INVOWK_FLAG_Z,$ARGS\"", runtimes);
        let names = ["A", "B", "C", "ARG7", "INVOWK_FLAG_Z", "ARGS"];
        let sandbox = names.into_iter().fold(sandbox, |sandbox, name| sandbox.env(name, "1"));
        sandbox.cmd("x").prints("1,1,,,,1\n");
        sandbox.cmd("x --ivk-env-inherit-mode none").prints(",,,,,\n");
        sandbox.cmd("x --ivk-env-inherit-deny A").prints(",1,,,,1\n");
        sandbox.cmd("x --ivk-env-inherit-allow B --ivk-env-inherit-allow C --ivk-env-inherit-allow ARG7").prints(",1,,,,\n");
        sandbox.cmd("x --ivk-env-inherit-mode some").fails(1, &["`some`"]);
        sandbox.cmd("x --ivk-env-inherit-allow A,B").fails(1, &["`A,B`"]);
        sandbox.cmd("x -E =1").fails(1, &["malformed"]);
    });
}

fn dotenv(text: impl AsRef<[u8]>) -> Outcome {
    let sandbox = Sandbox::with_script(
        "native",
        r#"printf '<%s>' "${A-unset}" "${B-unset}""#,
        json!({"env": {"files": [".env"]}}),
    );
    sandbox.write(".env", text).cmd("x")
}

#[test]
fn dotenv_files_are_read_as_people_write_them() {
    for (text, values) in [
        ("\u{feff}A=1\r\n\r\n# note\r\nB=\"2\"\r\n", "<1><2>"),
        ("A=1\rB=2", "<1><2>"),
        ("A=k$9${B}#z\nB=\"x # y\" # it's", "<k$9${B}#z><x # y>"),
        ("A=\"one \r\ntwo\"\r\nB='a\n\nb' # c", "<one \ntwo><a\n\nb>"),
        ("  export A = b c # note\nexport\tB= # note", "<b c><>"),
        ("A=x=y\nA=again\nB=#x", "<again><#x>"),
        (r#"A="\n\t\\\"\$\q""#, "<\n\t\\\"$\\q><unset>"),
        ("A=\"say \"hi\" twice\"\nB='it's'", "<say \"hi\" twice><it's>"),
        (r"A='it'\''s' # note", "<it's><unset>"),
        (r#"A='it'"'"'s'"#, "<it's><unset>"),
        (r#"A="{"k": "v"}""#, r#"<{"k": "v"}><unset>"#),
        ("A=\"C:\\dir\\\"\nB=\"\"", "<C:\\dir\\><>"),
    ] {
        dotenv(text).prints(values);
    }
}

#[test]
fn a_bad_dotenv_line_is_placed_but_not_shown() {
    for (text, why) in [
        ("A=1\nhunter2", ".env:2: invalid format"),
        ("\n\n=hunter2", ".env:3: empty variable name"),
        ("a b=hunter2", ".env:1: invalid variable name"),
        ("A=\"hunter2\nB=\"x\"", ".env:1: unterminated double quote"),
        ("A='x\ny'\nB='hunter2", ".env:3: unterminated single quote"),
        ("A=\"a\"hunter2\"b\"", ".env:1: ambiguous quotes"),
        ("A\0=\0", "UTF-16"),
    ] {
        let outcome = dotenv(text);
        outcome.fails(1, &[why]);
        assert!(!outcome.err().contains("hunter2"));
    }
    dotenv(vec![b'#'; 6 << 20]).fails(1, &["limit of 5 MiB"]);
}

#[test]
fn only_absence_is_forgiven_in_an_optional_file() {
    let sandbox = Sandbox::with_script("native", "echo ran", json!({}));
    sandbox.write("d/f", "").cmd("x -e gone?").prints("ran\n");
    sandbox.cmd("x -e gone").fails(1, &["failed to read env file", "gone"]);
    sandbox.cmd("x -e d?").fails(1, &["failed to read env file"]);
}

#[test]
fn braced_variables_expand_from_the_levels_below() {
    let vars = json!({"A": "${HOST}/x $HOST ${NOPE:-} ${NOPE:-${FILE}} $${HOST} ${EMPTY:-d}"});
    let env = json!({"env": {"files": [".env.${STAGE}?", "${KIND:-base}.env"], "vars": vars}});
    let sandbox =
        Sandbox::with_script("native", r#"echo "$A""#, env).env("HOST", "h").env("EMPTY", "");
    sandbox.write("base.env", "").write(".env.prod", "FILE=f");
    sandbox.cmd("x -E STAGE=prod").prints("h/x $HOST  f ${HOST} d\n");
    sandbox.cmd("x -E STAGE=prod --ivk-env-inherit-mode none").shows(&["h/x"]);
    sandbox.cmd("x --ivk-env-inherit-deny HOST").fails(1, &["`HOST` is on the deny list"]);
    sandbox.cmd("x").fails(1, &["invowkfile.cue:1:", "variable `A`: `FILE` is not set"]);
    sandbox.cmd("x -E A=mine").prints("mine\n");
    sandbox.cmd("x -E KIND=../up").fails(1, &["`..`"]);
    Sandbox::with_script("native", "true", json!({"env": {"files": ["${NOPE}.env"]}}))
        .cmd("x")
        .fails(1, &["`NOPE` is not set"]);
}

#[test]
fn the_workdir_starts_at_the_invowkfile_as_it_was_found() {
    in_each_runtime(|runtime| {
        let sandbox = Sandbox::with_script(
            runtime,
            r#"here=$(pwd -P); echo "${here#*/work} ${IVK_CALLER_DIR#*/work}""#,
            json!({}),
        );
        sandbox.write("b/deep/f", "");
        std::os::unix::fs::symlink("../invowkfile.cue", sandbox.path("b/invowkfile.cue")).unwrap();
        let from = |directory: &str, words: &[&str]| {
            let mut command = sandbox.ivk([&["cmd", "x"], words].concat());
            command.current_dir(sandbox.path(directory));
            Running::start(command).finish()
        };
        from("b/deep", &[]).prints("/b /b/deep\n");
        from("b", &["-w", "deep"]).prints("/b/deep /b\n");
        from("b", &["-w", "gone"]).fails(1, &["working directory", "b/gone", "No such file"]);
        from("b", &["-w", "deep/f"]).fails(1, &["working directory", "Not a directory"]);
    });
}

#[test]
fn a_script_calls_ivk_by_either_name_and_passes_on_no_input() {
    in_each_runtime(|runtime| {
        let runtimes = json!([{"name": runtime}]);
        let sandbox = Sandbox::with_commands(json!([
            {"name": "outer", "script": "invowk cmd inner; ivk cmd inner b; : $1", "runtimes": runtimes},
            {"name": "inner", "script": "echo \"$INVOWK_CMD_NAME $ARG1 $ARG2\"", "runtimes": runtimes},
        ]));
        sandbox.cmd("outer p q").prints("inner  \ninner b \n");
        sandbox.cmd("outer --ivk-env-inherit-mode none").prints("inner  \ninner b \n");
    });
}

#[test]
fn only_a_policy_brings_anchors_and_named_paths() {
    let filesystem = json!({"filesystem": {"paths": {"OUT": "out", "DEEP": "@cache/deep"}}});
    let script = r#"echo "${INVOWK_ANCHOR_WORK##*/} ${INVOWK_PATH_OUT#*/work/} ${INVOWK_PATH_DEEP#*/home/}""#;
    let in_runtime = |name: &str| {
        let implementation = json!({"script": script, "runtimes": [{"name": name}], "platforms": [{"name": "linux", "virtual": filesystem}]});
        Sandbox::with_commands(json!([{"name": "x", "implementations": [implementation]}]))
            .cmd("x -E INVOWK_ANCHOR_WORK=/mine")
    };
    in_runtime("virtual-sh").prints("work out .cache/invowk/deep\n");
    in_runtime("virtual").prints("mine  \n");
}

fn with_vars(vars: serde_json::Value, script: &str) -> Sandbox {
    Sandbox::with_script("native", script, json!({"env": {"vars": vars}, "workdir": "sub"}))
}

#[test]
fn a_variable_sees_its_neighbours_the_overrides_and_the_scripts_directory() {
    let vars = json!({"A": "${B}/a", "B": "${C}/b", "C": "c:${C:-}", "D": "${PWD}"});
    let sandbox = with_vars(vars, r#"echo "$A"; [ "$D" = "$PWD" ]"#).env("PWD", "/");
    sandbox.write("sub/f", "").cmd("x").prints("c:/b/a\n");
    sandbox.cmd("x -E B=mine").prints("mine/a\n");
    sandbox.env("C", "host").cmd("x").prints("c:host/b/a\n");
}

#[test]
fn a_reference_that_cannot_be_resolved_runs_nothing() {
    let doubling: serde_json::Map<_, _> = (0..40)
        .map(|n| (format!("V{n}"), format!("${{V{0}:-xx}}${{V{0}:-xx}}", n + 1).into()))
        .collect();
    for (vars, why) in [
        (json!({"A": "${B}", "B": "${A}"}), "cycle: A -> B -> A"),
        (json!({"A": "${A}"}), "`A` is not set"),
        (json!({"A": "${HOME%/*}"}), "`${HOME%/*}` is not a form"),
        (json!({"A": "${HOME"}), "not closed"),
        (doubling.into(), "limit of 16 MiB"),
    ] {
        let sandbox = Sandbox::with_commands(json!([
            {"name": "first", "script": "touch ran"},
            {"name": "x", "needs": ["first"], "script": ":", "env": {"vars": vars}},
        ]));
        sandbox.cmd("x").fails(1, &["invowkfile.cue:1:", why]);
        assert!(!sandbox.path("ran").exists());
    }
    with_vars(json!({"A": "${B:?}"}), ":").run(["validate"]).fails(1, &["`${B:?}`"]);
}

#[test]
fn overrides_and_force_hold_in_a_nested_call() {
    in_each_runtime(|runtime| {
        let outer = "ivk cmd middle; A=script ivk cmd inner; ivk cmd inner -E B=own";
        let sandbox = Sandbox::with_invowkfile(
            json!({"env": {"vars": {"A": "file", "B": "file"}}, "cmds": [
                {"name": "outer", "script": outer, "runtimes": [{"name": runtime}]},
                {"name": "middle", "script": "ivk cmd inner"},
                {"name": "inner", "script": "echo $A $B"},
                {"name": "again", "script": "ivk cmd once", "runtimes": [{"name": runtime}]},
                {"name": "once", "script": "echo ran >>log", "sources": ["invowkfile.cue"]},
            ]})
            .to_string(),
        );
        sandbox.write("b.env", "B=b").cmd("outer -E A=a -e b.env").prints("a b\nscript b\na own\n");
        for words in ["again", "again", "again --ivk-force"] {
            sandbox.cmd(words).shows(&[]);
        }
        assert_eq!(sandbox.read("log"), "ran\nran\n");
    });
}

fn with_fifo() -> Sandbox {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "first", "script": "echo $KEY >seen", "sources": ["invowkfile.cue"]},
        {"name": "x", "needs": ["first"], "script": "cat seen", "finally": "echo $KEY"},
    ]));
    sandbox.sh("mkfifo secrets").prints("");
    sandbox
}

#[test]
fn one_write_to_a_fifo_serves_the_whole_run() {
    let sandbox = with_fifo();
    let running = sandbox.start(["cmd", "x", "-e", "secrets"]).close_stdin();
    sandbox.write("secrets", "KEY=v");
    assert_eq!(running.finish().out(), "v\nv\n");
}

#[test]
fn waiting_for_a_fifo_can_be_interrupted() {
    let sandbox = with_fifo();
    let running = sandbox.start(["cmd", "x", "-e", "secrets"]).close_stdin();
    let _writer = std::fs::File::create(sandbox.path("secrets")).unwrap();
    running.signal(rustix::process::Signal::TERM);
    running.finish().fails(143, &[]);
    assert!(!sandbox.path("seen").exists());
}

#[test]
fn a_need_may_write_its_dependants_dotenv_file() {
    let env = json!({"files": ["made.env"], "vars": {"B": "${A}"}});
    let sandbox = Sandbox::with_commands(json!([
        {"name": "make", "script": "echo A=$NEXT >made.env"},
        {"name": "x", "needs": ["make"], "script": "echo $B", "env": env},
    ]));
    assert_eq!(sandbox.cmd("x -E NEXT=1").out(), "1\n");
    assert_eq!(sandbox.cmd("x -E NEXT=2").out(), "2\n");
}

#[test]
fn a_long_list_arrives_as_positionals() {
    let args = json!({"args": [{"name": "files", "description": "Files", "variadic": true}]});
    let run = |script: &str, count: usize| {
        let files = (0..count).map(|number| format!("a/long/way/to/file-{number:05}"));
        let words = ["cmd".to_owned(), "x".into()].into_iter().chain(files);
        Sandbox::with_script("native", script, args.clone()).run(words)
    };
    run("echo $# $INVOWK_ARG_FILES_COUNT", 6000).prints("6000 6000\n");
    run("echo $# $ARG2", 30_000).prints("30000 a/long/way/to/file-00001\n");
    let named = run("echo $# ${INVOWK_ARG_FILES-unset}", 6000);
    assert!(
        named.out() == "6000 unset\n" && named.err().contains("`INVOWK_ARG_FILES`"),
        "{named:?}"
    );
}
