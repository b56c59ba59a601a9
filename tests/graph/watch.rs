//! `--ivk-watch`.

use crate::support::{Running, Sandbox, in_each_runtime, is_alive, root, wait_until};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::fs;

const IDLE: &str = "Watching for changes";

/// A watch whose script counts its runs in a file outside the project.
struct Watched {
    sandbox: Sandbox,
    running: Running,
}

impl Watched {
    fn start(runtime: &str, script: &str, mut fields: Value) -> Self {
        fields["watch"]["debounce"] = "50ms".into();
        let sandbox =
            Sandbox::with_script(runtime, &format!("echo >>\"$HOME/runs\"; {script}"), fields);
        sandbox.write("src/a.c", "").write(sandbox.home().join("runs"), "");
        Self { running: sandbox.start(["cmd", "x", "-W"]), sandbox }
    }

    fn runs(&self) -> usize {
        self.sandbox.read(self.sandbox.home().join("runs")).len()
    }

    #[track_caller]
    fn runs_after(&self, change: impl FnOnce(&Sandbox)) {
        let before = self.runs();
        change(&self.sandbox);
        wait_until("another run", || self.runs() > before);
        self.settle();
    }

    /// Long enough for any run that is due to have started.
    fn settle(&self) {
        std::thread::sleep(std::time::Duration::from_millis(400));
    }

    fn stop(self) -> crate::support::Outcome {
        self.running.signal(Signal::INT);
        self.running.finish()
    }
}

#[test]
fn saves_by_rename_and_new_directories_each_bring_a_run() {
    let watched = Watched::start(
        "native",
        "exit 3",
        json!({"watch": {"patterns": ["src/**/*.c"], "clear_screen": true}}),
    );
    watched.running.wait_for_stdout(IDLE);
    for text in ["1", "2"] {
        watched.runs_after(|sandbox| {
            fs::rename(sandbox.write("new.tmp", text).path("new.tmp"), sandbox.path("src/a.c"))
                .unwrap()
        });
    }
    watched.runs_after(|sandbox| _ = sandbox.write("src/new/deep/b.c", ""));
    watched.runs_after(|sandbox| fs::remove_dir_all(sandbox.path("src")).unwrap());
    watched.runs_after(|sandbox| _ = sandbox.write("src/new/c.c", ""));
    watched
        .runs_after(|sandbox| fs::rename(sandbox.path("src/new"), sandbox.path("away")).unwrap());
    let outcome = watched.stop();
    outcome.shows(&["initial execution of 'x'", "\x1b[2J\x1b[H", "Detected 1 change(s)"]);
    assert!(outcome.err().contains("exited with code 3"));
}

#[test]
fn its_own_outputs_and_ignored_files_bring_none() {
    in_each_runtime(|runtime| {
        let fields = json!({"outputs": ["out/app"], "watch": {"patterns": ["**/*"], "ignore": ["**/*.log"]}});
        let watched = Watched::start(
            runtime,
            "mkdir -p out; cat src/a.c >out/app.tmp; mv out/app.tmp out/app",
            fields,
        );
        watched.running.wait_for_stdout(IDLE);
        for ignored in ["x.log", ".git/HEAD", "src/.a.c.swp", "web/node_modules/m/index.js"] {
            watched.sandbox.write(ignored, "");
        }
        watched.settle();
        assert_eq!(watched.runs(), 1);
    });
}

#[test]
fn renaming_a_directory_with_no_watched_file_brings_none() {
    let watched = Watched::start("native", "true", json!({"watch": {"patterns": ["**/*.c"]}}));
    watched.running.wait_for_stdout(IDLE);
    watched.runs_after(|sandbox| _ = sandbox.write("scratch/a.o", "").write("src/a.c", "1"));
    let runs = watched.runs();
    fs::rename(watched.sandbox.path("scratch"), watched.sandbox.path("dist")).unwrap();
    watched.settle();
    assert_eq!(watched.runs(), runs);
    watched
        .runs_after(|sandbox| fs::rename(sandbox.path("src"), sandbox.home().join("src")).unwrap());
}

#[test]
fn with_no_watch_field_it_watches_the_graphs_sources() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "x", "needs": ["build"]},
        {"name": "build", "script": "cat in; cp in out", "sources": ["in"], "outputs": ["out"]},
    ]));
    let running = sandbox.write("in", "one\n").start(["cmd", "x", "-W"]);
    running.wait_for_stdout(IDLE);
    sandbox.write("other", "").write("in", "two\n");
    running.wait_for_stdout("Detected 1 change(s). Re-executing 'x'...\ntwo\n");
}

#[test]
fn it_hears_the_sources_of_a_command_that_a_script_calls() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "x", "sources": ["own"], "script": "ivk build"},
        {"name": "build", "script": "cat in; cp in out", "sources": ["in"], "outputs": ["out"]},
    ]));
    let running = sandbox.write("own", "").write("in", "one\n").start(["cmd", "x", "-W"]);
    running.wait_for_stdout(IDLE);
    sandbox.write("in", "two\n");
    running.wait_for_stdout("Detected 1 change(s). Re-executing 'x'...\ntwo\n");
}

#[test]
fn each_run_reads_a_file_on_stdin_from_its_start() {
    let sandbox = Sandbox::with_script("native", "cat in -", json!({"sources": ["in"]}));
    sandbox.write("in", "one\n").write("data", "data\n");
    let data = fs::File::open(sandbox.path("data")).unwrap();
    let running = Running::with_stdin(sandbox.ivk(["cmd", "x", "-W"]), data);
    running.wait_for_stdout(IDLE);
    sandbox.write("in", "two\n");
    running.wait_for_stdout("two\ndata\n");
}

#[test]
fn each_run_reads_a_pipe_on_stdin_from_its_start() {
    in_each_runtime(|runtime| {
        for fields in [json!({"sources": ["in"]}), json!({"watch": {"patterns": ["in"]}})] {
            let sandbox = Sandbox::with_script(runtime, "cat in -", fields);
            let running = sandbox.write("in", "one\n").start(["cmd", "x", "-W"]);
            let running = running.feed("data\n").close_stdin();
            running.wait_for_stdout(IDLE);
            sandbox.write("in", "two\n");
            match cfg!(feature = "plain-unix") {
                true => running.wait_for_stderr("cannot give a pipe again"),
                false => running.wait_for_stdout("two\ndata\n"),
            }
        }
    });
}

#[test]
fn an_edit_during_a_run_waits_for_it_and_brings_one_more() {
    let script = "echo begun; until [ -e \"$HOME/go\" ]; do sleep 0.01; done";
    let watched = Watched::start("native", script, json!({"watch": {"patterns": ["src/*"]}}));
    watched.running.wait_for_stdout("begun");
    watched.sandbox.write("src/a.c", "1").write("src/b.c", "2");
    watched.settle();
    assert_eq!(watched.runs(), 1);
    watched.runs_after(|sandbox| _ = sandbox.write(sandbox.home().join("go"), ""));
    assert_eq!(watched.runs(), 2);
}

#[test]
fn restart_ends_the_old_tree_first() {
    in_each_runtime(|runtime| {
        let script = r#"if [ -s pid ] && kill -0 "$(cat pid)" 2>/dev/null; then echo overlap; fi
            setsid /bin/sh -c 'trap "sleep 0.3; exit" TERM; echo $$ >pid; sleep 99 & wait' & wait"#;
        let watched = Watched::start(
            runtime,
            script,
            json!({"watch": {"patterns": ["src/*"], "restart": true}}),
        );
        let first = watched.sandbox.wait_for_line("pid");
        watched.runs_after(|sandbox| _ = sandbox.write("src/a.c", "1"));
        assert!(!is_alive(&first));
        watched.running.signal(Signal::TERM);
        let outcome = watched.running.finish();
        assert!(outcome.status == 143 && !outcome.out().contains("overlap"), "{outcome:?}");
    });
}

#[test]
fn an_error_of_ours_ends_it_on_the_first_run() {
    let watched = Watched::start(
        "native",
        "true",
        json!({"env": {"files": ["gone"]}, "watch": {"patterns": ["*"]}}),
    );
    let outcome = watched.running.finish();
    assert!(outcome.status == 1 && outcome.err().contains("gone"), "{outcome:?}");
}

#[test]
fn the_kernels_limit_is_named() {
    let Some(()) = root() else { return };
    let sandbox = Sandbox::with_script("native", "true", json!({}));
    let mut limited = sandbox.write("a/b/c/f", "").command("unshare");
    // A user namespace has a limit of its own.
    limited.args([
        "-Ur",
        "sh",
        "-c",
        r#"echo 2 >/proc/sys/user/max_inotify_watches; exec "$0" cmd x -W"#,
    ]);
    limited.arg(crate::support::binary());
    Running::start(limited).finish().fails(1, &["max_user_watches"]);
}

fn idle(script: &str, fields: Value) -> Watched {
    let watched = Watched::start("native", script, fields);
    watched.running.wait_for_stdout(IDLE);
    watched
}

fn shell(line: &str) -> impl FnOnce(&Sandbox) {
    move |sandbox| sandbox.sh(line).prints("")
}

/// `watch` needs one of `patterns` and `restart`.
fn sourced(sources: Value) -> Value {
    json!({"sources": sources, "watch": {"restart": true}})
}

#[test]
fn it_hears_through_links_and_replaced_directories() {
    let watched =
        idle("true", sourced(json!(["src", "app/code/**", "node_modules/ours", ".git/HEAD"])));
    for line in [
        "mkdir -p v1/code v2/code; echo 1 >v1/code/a; echo 2 >v2/code/a; ln -s v1 now; ln -s now app",
        "echo 3 >v1/code/a",
        "ln -sfn v2 now",
        "echo 4 >v2/code/a",
        "mv v2 old; mv v1 v2",
        "echo 5 >v2/code/a",
        "ln -s ../later/file src/link",
        "mkdir later; echo 6 >later/file",
        "echo 7 >far; ln far src/hard",
        "echo 8 >>far",
        "mkdir -p node_modules/ours; echo >node_modules/ours/a",
        "mkdir .git; echo >.git/HEAD",
    ] {
        watched.runs_after(shell(line));
    }
}

#[test]
fn it_hears_after_the_kernels_queue_has_overflowed() {
    let watched = idle("true", sourced(json!(["src/*.c"])));
    let room: usize = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events")
        .unwrap()
        .trim()
        .parse()
        .unwrap();
    watched.runs_after(|sandbox| {
        watched.running.signal(Signal::STOP);
        (0..room.min(100_000))
            .for_each(|turn| _ = sandbox.write(format!("src/{}.o", turn % 2), ""));
        sandbox.write("src/a.c", "1");
        watched.running.signal(Signal::CONT);
    });
}

#[test]
fn without_sources_it_watches_all_that_git_does_not_ignore() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "x", "needs": ["lib"], "script": "cat main; mkdir -p target; date +%N >target/a", "watch": {"restart": true, "debounce": "20ms"}},
        {"name": "lib", "script": "true", "sources": ["lib.c"]},
    ]));
    sandbox
        .write("main", "one\n")
        .write("lib.c", "")
        .write(".gitignore", "/target\n")
        .write("said", "");
    let mut command = sandbox.command("sh");
    command.args(["-c", r#"exec "$0" cmd x -W >said 2>&1"#]).arg(crate::support::binary());
    let _running = Running::start(command);
    wait_until("the first run", || sandbox.read("said").contains(IDLE));
    sandbox.write("main", "two\n");
    wait_until("the second run to end", || {
        sandbox.read("said").contains(&format!("two\n→ {IDLE}"))
    });
    sandbox.write("main", "two\n").write("target/b", "");
    std::thread::sleep(std::time::Duration::from_millis(400));
    let said = sandbox.read("said");
    assert!(said.contains("**/*") && said.contains("lib.c"), "{said}");
    assert_eq!(said.matches("Re-executing").count(), 1, "{said}");
}

#[test]
fn a_script_that_rewrites_its_files_unchanged_comes_to_rest() {
    for fields in [
        json!({"watch": {"patterns": ["src"]}}),
        json!({"sources": ["src"], "watch": {"patterns": ["src"]}}),
    ] {
        let watched = idle("sed -i s/absent// src/a.c; chmod +r src/a.c", fields);
        (0..2).for_each(|_| watched.settle());
        assert!(watched.runs() <= 2);
    }
}

#[test]
fn a_file_that_a_need_formats_restarts_a_server_once() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "format", "sources": ["text"], "outputs": ["text"], "script": "sed -i s/ugly/neat/ text"},
        {"name": "x", "needs": ["format"], "script": "cat text; sleep 99", "watch": {"restart": true, "debounce": "20ms"}},
    ]));
    let running = sandbox.write("text", "ugly 0\n").start(["cmd", "x", "-W"]);
    for turn in 0..3 {
        running.wait_for_stdout(&format!("neat {turn}"));
        sandbox.write("text", format!("ugly {}\n", turn + 1));
    }
    running.wait_for_stdout("neat 3");
    running.signal(Signal::TERM);
    assert_eq!(running.finish().out().matches("Re-executing").count(), 3);
}

#[test]
fn it_loads_an_edited_invowkfile_and_outlasts_a_broken_one() {
    let text = |word: &str| {
        let watch = json!({"patterns": [word], "debounce": "20ms"});
        let command = json!({"name": "x", "script": format!("echo {word} $V"), "env": {"files": ["vars?"]}, "watch": watch});
        json!({"cmds": [command]}).to_string()
    };
    let sandbox = Sandbox::with_invowkfile(text("first"));
    let running = sandbox.start(["cmd", "x", "-W"]);
    running.wait_for_stdout(IDLE);
    sandbox.write("invowkfile.cue", "cmds: [{");
    running.wait_for_stderr("invowkfile.cue:1");
    sandbox.write("invowkfile.cue", text("second"));
    running.wait_for_stdout("\nsecond\n");
    sandbox.write("vars", "V=set");
    running.wait_for_stdout("second set");
}

#[test]
fn one_ctrl_c_ends_an_interactive_watch() {
    let sandbox = Sandbox::with_script("native", "echo ready; sleep 99", json!({}));
    let terminal = crate::support::Terminal::start(sandbox.ivk(["cmd", "x", "-i", "-W"]));
    terminal.wait_for("ready");
    terminal.type_keys("\x03");
    assert!([130, -2].contains(&terminal.finish().0));
}

#[test]
fn it_stays_flat_in_memory() {
    let fields = json!({"watch": {"patterns": ["turn"], "debounce": "1ms"}});
    let sandbox =
        Sandbox::with_script("virtual", "seq 30000 | sort | /bin/cat >/dev/null; cat turn", fields);
    let running = sandbox.write("turn", "").start(["cmd", "x", "-W"]);
    let kilobytes_after = |turns: std::ops::Range<u32>| {
        for turn in turns {
            sandbox.write("turn", format!("turn {turn}\n"));
            running.wait_for_stdout(&format!("turn {turn}\n"));
        }
        let status =
            fs::read_to_string(format!("/proc/{}/status", running.pid().as_raw_pid())).unwrap();
        let (_, rest) = status.split_once("RssAnon:").unwrap();
        rest.split_whitespace().next().unwrap().parse::<i64>().unwrap()
    };
    let early = kilobytes_after(0..20);
    let late = kilobytes_after(20..120);
    assert!(late - early < 5000, "from {early} to {late} KB");
}

#[test]
fn its_own_output_brings_no_run_through_a_pipe_either() {
    let fields = json!({"watch": {"patterns": ["*"], "debounce": "20ms"}});
    let sandbox = Sandbox::with_script("native", "echo ran", fields);
    let mut command = sandbox.write("old", "earlier\n").command("sh");
    command.args(["-c", r#""$0" cmd x -W | tee new | tee -a old"#]).arg(crate::support::binary());
    let running = Running::start(command);
    running.wait_for_stdout(IDLE);
    std::thread::sleep(std::time::Duration::from_millis(400));
    assert!(sandbox.read("new").matches("ran").count() <= 2);
}

#[test]
fn a_broken_dotenv_file_does_not_end_a_watch_that_restarts() {
    let fields =
        json!({"env": {"files": ["vars"]}, "watch": {"restart": true, "debounce": "20ms"}});
    let sandbox = Sandbox::with_script("native", "echo is $V; sleep 99", fields);
    let running = sandbox.write("vars", "V=1").start(["cmd", "x", "-W"]);
    running.wait_for_stdout("is 1");
    sandbox.write("vars", "bad");
    running.wait_for_stderr("vars:1");
    sandbox.write("vars", "V=2");
    running.wait_for_stdout("is 2");
}
