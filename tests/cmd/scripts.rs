//! `strict`, shell options, finding an interpreter, and script files as editors save them.

use crate::support::{Sandbox, in_each_runtime};
use serde_json::{Value, json};

const FAILS_FIRST: &str = "false\necho on";

fn long_form(runtime: &str, script: Value) -> Value {
    json!({"script": script, "runtimes": [{"name": runtime}], "platforms": [{"name": "linux"}]})
}

fn with_long_form(runtime: &str, script: Value) -> Sandbox {
    Sandbox::with_commands(json!([{"name": "x", "implementations": [long_form(runtime, script)]}]))
}

#[test]
fn the_nearest_word_on_strict_wins() {
    in_each_runtime(|runtime| {
        for (is_shorthand, levels, stops) in [
            (true, [None, None, None], true),
            (true, [Some(false), None, None], false),
            (true, [Some(false), Some(true), None], true),
            (false, [None, None, None], false),
            (false, [Some(true), None, None], true),
            (false, [Some(true), Some(false), None], false),
            (false, [None, Some(false), Some(true)], true),
        ] {
            let with_strict = |mut value: Value, level: usize| {
                levels[level].inspect(|&strict| value["strict"] = strict.into());
                value
            };
            let implementation = with_strict(long_form(runtime, FAILS_FIRST.into()), 2);
            let mut command = match is_shorthand {
                true => json!({"script": FAILS_FIRST, "runtimes": [{"name": runtime}]}),
                false => json!({"implementations": [implementation]}),
            };
            command["name"] = "x".into();
            command["finally"] = "false; echo tidy".into();
            let file = with_strict(json!({"cmds": [with_strict(command, 1)]}), 0);
            let outcome = Sandbox::with_invowkfile(file.to_string()).cmd("x");
            if stops { outcome.exits(1, "tidy\n") } else { outcome.prints("on\ntidy\n") }
        }
    });
}

#[test]
fn a_shells_options_hold_or_are_refused() {
    for runtime in ["native", "virtual", "virtual-sh"] {
        let run = |script: Value| with_long_form(runtime, script).cmd("x");
        run(format!("#!/bin/sh -e\n{FAILS_FIRST}").into()).exits(1, "");
        run(json!({"content": "false | true", "interpreter": "bash -o pipefail"})).exits(1, "");
        run("#!/usr/bin/env -S bash -O nullglob\necho no*thing".into()).prints("\n");
        let shorthand = |line: &str| {
            Sandbox::with_script(runtime, &format!("{line}\n{FAILS_FIRST}"), json!({})).cmd("x")
        };
        shorthand("#!/bin/bash --norc").exits(1, "");
        shorthand("#!/usr/bin/env -S ivk sh").exits(1, "");
        shorthand("#!/bin/sh +e").prints("on\n");
    }
    with_long_form("virtual", "#!/bin/bash -r\necho on".into()).cmd("x").fails(1, &["option -r"]);
}

#[test]
fn an_interpreter_is_found_in_the_commands_path() {
    let env = json!({"env": {"vars": {"PATH": "bin:${PATH}"}}, "depends_on": {"tools": [{"alternatives": ["own"]}]}});
    let sandbox = Sandbox::with_script("native", "#!/usr/bin/env -S cat 'a b' c\n", env);
    sandbox.write_executable("bin/own", "");
    sandbox.write_executable("bin/cat", "#!/bin/sh\necho \"$1,$2\"").cmd("x").prints("a b,c\n");
    let unset =
        Sandbox::with_script("native", "#!/usr/bin/env -S -u A sh\necho ${A-no}", json!({}));
    unset.env("A", "1").cmd("x").prints("no\n");
}

#[test]
fn a_script_files_text_is_on_no_command_line() {
    let sandbox = with_long_form("native", "./run.sh".into());
    sandbox.write("run.sh", "# hunter2\ntr -d '\\0' </proc/$$/cmdline; echo \" $0 $# $1\"");
    let outcome = sandbox.cmd("x a");
    assert!(outcome.out().ends_with(" invowk 1 a\n") && !outcome.out().contains("hunter2"));
}

#[test]
fn a_script_file_runs_as_the_clean_one_or_names_its_fault() {
    let utf16: Vec<_> = "\u{feff}echo a\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    in_each_runtime(|runtime| {
        let sandbox = with_long_form(runtime, "./run.sh".into());
        for words in [&["cmd", "x"][..], &["sh", "run.sh"], &["sh", "-c", ". ./run.sh"]] {
            for text in [
                "# note\recho a\r",
                "if :; then\r\n echo a\r\nfi\n",
                ": '\r'; echo a",
                ":\ncat >/dev/null <<E\nx\r\nE\necho a",
            ] {
                sandbox.write("run.sh", text).run(words).prints("a\n");
            }
            for (text, why) in [(&b":\necho a\r\n"[..], "carriage return"), (&utf16, "UTF-16")] {
                let outcome = sandbox.write("run.sh", text).run(words);
                assert!(outcome.out().is_empty() && outcome.err().contains(why), "{outcome:?}");
            }
        }
    });
    Sandbox::with_invowkfile(utf16).cmd("").fails(1, &["UTF-16"]);
}
