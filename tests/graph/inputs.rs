//! What counts as a command's input, and runs that meet one another.

use crate::support::{Running, Sandbox, in_each_runtime, is_alive, wait_until};
use rustix::process::Signal;
use serde_json::{Value, json};

#[track_caller]
fn runs_once(sandbox: &Sandbox, words: &str) {
    sandbox.cmd(words).prints("ran\n");
    sandbox.cmd(words).prints("");
}

fn with_sources(sources: Value) -> Sandbox {
    let fields = json!({"sources": sources, "env": {"vars": {"PLACE": "lib"}}});
    Sandbox::with_script("native", "echo ran", fields)
}

#[test]
fn each_form_of_glob_notices_its_file() {
    for (glob, file) in [
        ("*.app", "x.app/Contents/main"),
        ("crates/*/", "crates/one/lib.rs"),
        ("routes/[slug]/*.vue", "routes/[slug]/index.vue"),
        ("{{cookie}}/*", "{{cookie}}/setup.py"),
        ("shard{1..4}", "shard3"),
        ("*.@(yml|yaml)", "ci.yaml"),
        ("${PLACE}/*", "lib/a"),
        ("${PWD}/${UNSET:-top}", "top"),
        ("~/conf", "../home/conf"),
        ("alias/../beside", "far/beside"),
    ] {
        let sandbox = with_sources(json!([glob, "other"]));
        sandbox.write("other", "").write("far/away/x", "").sh("ln -s far/away alias").prints("");
        runs_once(sandbox.write(file, "1"), "x");
        runs_once(sandbox.write(file, "2"), "x");
        sandbox.run(["validate"]).shows(&[]);
        assert!(!sandbox.cmd("x --ivk-dry-run").out().contains("matches nothing"), "{glob}");
    }
}

#[test]
fn an_exclusion_holds_in_sources_and_outputs() {
    let fields = json!({"sources": ["src", "!**/*.log"], "outputs": ["out", "!out/cache"]});
    let sandbox = Sandbox::with_script("native", "echo ran; mkdir -p out", fields);
    runs_once(sandbox.write("src/a", ""), "x");
    sandbox
        .write("src/a.log", "")
        .write("src/.a.swp", "")
        .write("out/cache/a", "")
        .cmd("x")
        .prints("");
    runs_once(sandbox.write("out/a", ""), "x");
}

#[test]
fn validate_and_the_dry_run_name_what_has_no_effect() {
    for (fields, remark) in [
        (json!({"sources": ["invowkfile.cue", "scr/**"]}), "`scr/**` in `sources` matches nothing"),
        (
            json!({"watch": {"patterns": ["scr/**"]}}),
            "`scr/**` in `watch.patterns` matches nothing",
        ),
        (json!({"outputs": ["key"]}), "`outputs` but no `sources`"),
        (json!({"sources": ["${NOWHERE}/a"]}), "`NOWHERE` is not set"),
        (json!({"sources": ["*/../a"]}), "`..` cannot follow a wildcard"),
    ] {
        let sandbox = Sandbox::with_script("native", "true", fields);
        let validated = sandbox.run(["validate"]);
        assert!(validated.err().contains(remark), "{validated:?}");
        sandbox.cmd("x --ivk-dry-run").shows(&[remark]);
    }
}

#[test]
fn a_need_counts_by_its_outputs_or_else_by_its_inputs() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "make", "script": "head -c1 spec >table", "outputs": ["table"]},
        {"name": "opaque", "script": "true", "sources": ["lib"]},
        {"name": "both", "needs": ["make", "opaque"], "script": "true"},
        {"name": "x", "needs": ["both"], "sources": ["main"], "script": "echo ran"},
    ]));
    runs_once(sandbox.write("spec", "a1").write("lib", "").write("main", ""), "x");
    sandbox.write("spec", "a2").cmd("x").prints("");
    runs_once(sandbox.write("spec", "b1"), "x");
    runs_once(sandbox.write("lib", "2"), "x");
    sandbox.write("table", "c").cmd("x --ivk-no-needs").prints("ran\n");
    runs_once(&sandbox, "x");
}

#[test]
fn a_needs_output_that_changes_during_the_run_is_not_recorded() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "make", "script": "cp spec table", "sources": ["spec"], "outputs": ["table"]},
        {"name": "x", "needs": ["make"], "sources": ["spec"], "script": "echo ran; . ./then"},
    ]));
    sandbox.write("spec", "").write("then", "echo other >table").cmd("x").prints("ran\n");
    runs_once(sandbox.write("then", ""), "x");
}

#[test]
fn the_policy_counts() {
    let sandbox = Sandbox::new();
    for allowed in [json!([]), json!(["cc"])] {
        let runtime = json!({"name": "virtual-sh", "allowed_binaries": allowed});
        let command =
            json!({"name": "x", "script": "echo ran", "sources": ["in"], "runtimes": [runtime]});
        runs_once(
            sandbox.write("in", "").write("invowkfile.cue", json!({"cmds": [command]}).to_string()),
            "x",
        );
    }
}

#[test]
fn a_formatter_runs_again_when_the_old_text_returns() {
    for outputs in [json!([]), json!(["text"])] {
        let script = "if grep -q ugly text; then echo neat >text; fi";
        let sandbox = Sandbox::with_script(
            "native",
            script,
            json!({"sources": ["text"], "outputs": outputs}),
        );
        for _ in 0..2 {
            sandbox.write("text", "ugly").cmd("x").prints("");
            assert_eq!(sandbox.read("text"), "neat\n");
        }
    }
}

#[test]
fn a_directory_is_entered_once_and_its_other_names_still_count() {
    let sandbox = with_sources(json!(["tree/**/*.c", "tree/**/named/*.h"]));
    let links = "for i in $(seq 40); do mkdir -p tree/$i; echo $i >tree/$i/a.c; echo >tree/$i/a.h
        for name in left right; do ln -s ../$((i - 1)) tree/$i/$name; done; done; ln -s 7 tree/named";
    sandbox.sh(links).prints("");
    runs_once(&sandbox, "x");
    for change in ["ln -sfn ../3 tree/9/left", "echo 2 >tree/7/a.h"] {
        sandbox.sh(change).prints("");
        runs_once(&sandbox, "x");
    }
}

#[test]
fn the_records_are_no_source() {
    let sandbox = with_sources(json!(["**"]));
    let cache = sandbox.path("cache");
    runs_once(&sandbox.env("XDG_CACHE_HOME", cache), "x");
}

#[test]
fn reading_sources_hears_the_timeout() {
    let sandbox = Sandbox::with_script(
        "native",
        "echo ran",
        json!({"sources": ["huge"], "timeout": "200ms"}),
    );
    std::fs::File::create(sandbox.path("huge")).unwrap().set_len(1 << 40).unwrap();
    sandbox.cmd("x").fails(124, &["timed out"]);
}

fn held(runtime: &str) -> (Sandbox, Running) {
    let script = "/bin/sh -c 'echo $$ >pid; echo ran; until [ -e go ]; do sleep 0.01; done'; true";
    let sandbox = Sandbox::with_script(runtime, script, json!({"sources": ["in"]}));
    let first = sandbox.write("in", "").start(["cmd", "x"]);
    first.wait_for_stdout("ran");
    (sandbox, first)
}

#[test]
fn a_second_run_waits_and_judges_again() {
    let (sandbox, first) = held("native");
    let [second, stopped] = [(); 2].map(|()| sandbox.start(["cmd", "x"]));
    [&second, &stopped]
        .iter()
        .for_each(|each| each.wait_for_stderr("waiting for another run of `x`"));
    stopped.signal(Signal::TERM);
    stopped.finish().fails(143, &[]);
    sandbox.write("go", "");
    first.finish().prints("ran\n");
    second.finish().fails(0, &["waiting"]);
}

#[test]
fn a_command_that_calls_itself_does_not_wait_for_itself() {
    let script = r#"if [ $# = 0 ]; then ivk cmd x inner; else echo "$1"; fi"#;
    let sandbox = Sandbox::with_script("native", script, json!({"sources": ["in"]}));
    sandbox.write("in", "").cmd("x").prints("inner\n");
}

#[test]
fn a_script_does_not_outlive_a_killed_ivk() {
    in_each_runtime(|runtime| {
        let (sandbox, running) = held(runtime);
        running.signal(Signal::KILL);
        let pid = sandbox.wait_for_line("pid");
        wait_until("the script's end", || !is_alive(&pid));
    });
}

#[test]
fn a_script_that_calls_ivk_follows_the_whole_invowkfile() {
    let sandbox = Sandbox::new();
    for word in ["one", "two"] {
        let commands = json!([
            {"name": "x", "sources": ["in"], "script": "echo $(ivk cmd helper)"},
            {"name": "helper", "script": format!("echo {word}")},
        ]);
        sandbox.write("in", "").write("invowkfile.cue", json!({"cmds": commands}).to_string());
        sandbox.cmd("x").prints(format!("{word}\n"));
        sandbox.cmd("x").prints("");
    }
}

#[test]
fn a_script_that_calls_ivk_follows_what_the_called_commands_read_and_make() {
    let calls =
        ["ivk make lib", "ivk cmd 'make lib' -E A=$B", "x=lib; ivk make $x", "ivk", "ivk outer"];
    for call in calls {
        let file = json!({"default": "make lib", "cmds": [
            {"name": "x", "sources": ["in"], "script": format!("{call}; cat lib")},
            {"name": "outer", "script": "ivk make lib"},
            {"name": "table", "sources": ["spec"], "outputs": ["table"], "script": "cp spec table"},
            {"name": "make lib", "needs": ["table"], "sources": ["table"], "outputs": ["lib"],
                "script": "echo $(cat table) $MODE >lib"},
        ]});
        let sandbox = Sandbox::with_invowkfile(file.to_string());
        for word in ["one", "two"] {
            sandbox.write("in", "").write("spec", word).cmd("x").prints(format!("{word}\n"));
            sandbox.cmd("x").prints("");
        }
        sandbox.sh("rm lib; ivk x; MODE=fast ivk x").prints("two\ntwo fast\n");
    }
}

#[test]
fn a_script_is_not_skipped_where_its_call_decides_the_files() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "x", "sources": ["in"], "script": "FILE=other ivk show"},
        {"name": "show", "sources": ["${FILE:-in}"], "script": "cat $FILE"},
    ]));
    sandbox.write("in", "").write("other", "one").cmd("x").prints("one");
    sandbox.write("other", "two").cmd("x").prints("two");
}

#[test]
fn a_terminal_is_told_of_an_absent_source_and_an_output_that_was_not_made() {
    let fields = json!({"sources": ["in", "cofnig"], "outputs": ["never"]});
    let sandbox = Sandbox::with_script("native", "true", fields);
    let (status, shown) =
        crate::support::Terminal::start(sandbox.write("in", "").ivk(["cmd", "x"])).finish();
    assert!(status == 0 && shown.contains("`cofnig`") && shown.contains("`never`"), "{shown}");
}

#[test]
fn a_need_that_leaves_no_outputs_counts_by_its_inputs() {
    let project = |need: Value| {
        let report = json!({"name": "x", "needs": ["need"], "sources": ["in"], "script": "cat db"});
        json!({"cmds": [report, need]}).to_string()
    };
    let sandbox = Sandbox::new();
    for word in ["one", "two"] {
        let need = json!({"name": "need", "script": format!("echo {word} >db")});
        sandbox.write("in", "").write("invowkfile.cue", project(need));
        sandbox.sh("ivk x; ivk x").prints(format!("{word}\n"));
    }
    sandbox.write("invowkfile.cue", project(json!({"name": "need", "script": "cat >db"})));
    sandbox.sh("echo 1 | ivk x; echo 2 | ivk x").prints("1\n2\n");
    let unbuilt = json!({"name": "need", "sources": ["db"], "outputs": ["dist"], "skip_if": "true", "script": ":"});
    sandbox.write("invowkfile.cue", project(unbuilt));
    sandbox.sh("echo 3 >db; ivk x; ivk x; echo 4 >db; ivk x").prints("3\n4\n");
}

#[test]
fn a_script_that_calls_ivk_in_another_project_is_never_skipped() {
    for script in ["cd other; ivk make", "ivk --ivk-dir=other make", "d=other; cd $d; ivk make"] {
        let sandbox =
            Sandbox::with_commands(json!([{"name": "x", "sources": ["src"], "script": script}]));
        sandbox.write("other/invowkfile.cue", r#"cmds: [{name: "make", script: "cat in"}]"#);
        sandbox.write("src", "");
        for content in ["1", "2"] {
            sandbox.write("other/in", content).cmd("x").prints(content);
        }
    }
}
