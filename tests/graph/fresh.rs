//! Skipping a command whose sources, outputs and definition have not changed.

use crate::support::{Running, Sandbox};
use rustix::process::Signal;
use serde_json::json;
use std::fs::{self, File};
use std::path::PathBuf;

const SCRIPT: &str =
    "echo ran; mkdir -p out; cat src/*.c >app; echo 1 >out/a; echo 2 >out/b; . ./then";

/// A project that has just been built.
fn built() -> Sandbox {
    let fields = json!({"sources": ["src/**/*.c"], "outputs": ["app", "out"], "env": {"files": [".env"], "vars": {"V": "1"}}});
    let sandbox = Sandbox::with_script("native", SCRIPT, fields);
    sandbox
        .write("src/a.c", "a")
        .write("src/deep/b.c", "b")
        .write(".env", "TOKEN=hunter2")
        .write("then", "");
    runs_once(&sandbox, "x");
    sandbox
}

#[track_caller]
fn runs_once(sandbox: &Sandbox, words: &str) {
    sandbox.cmd(words).prints("ran\n");
    sandbox.cmd(words).prints("");
}

fn record(sandbox: &Sandbox) -> PathBuf {
    fs::read_dir(sandbox.home().join(".cache/ivk/records")).unwrap().next().unwrap().unwrap().path()
}

#[test]
fn each_kind_of_change_runs_it_again() {
    let sandbox = built();
    let edit = |from: &str, to: &str| {
        _ = sandbox.write("invowkfile.cue", sandbox.read("invowkfile.cue").replace(from, to))
    };
    let remove = |name: &str| fs::remove_file(sandbox.path(name)).unwrap();
    let changes: [(&str, &dyn Fn()); 9] = [
        ("source `src/deep/b.c` changed", &|| _ = sandbox.write("src/deep/b.c", "B")),
        ("source `src/new.c` is new", &|| _ = sandbox.write("src/new.c", "")),
        ("source `src/new.c` is missing", &|| remove("src/new.c")),
        ("output `app` is missing", &|| remove("app")),
        ("output `out/b` is missing", &|| remove("out/b")),
        ("output `app` changed", &|| _ = sandbox.write("app", "z")),
        ("script", &|| edit("echo 1", "echo 3")),
        ("environment", &|| edit(r#""V":"1""#, r#""V":"2""#)),
        ("environment", &|| _ = sandbox.write(".env", "TOKEN=other")),
    ];
    for (reason, change) in changes {
        change();
        sandbox.cmd("x --ivk-dry-run").shows(&["x: run", reason]);
        runs_once(&sandbox, "x");
    }
    for words in ["x argument", "x -E A=1", "x"] {
        runs_once(&sandbox, words);
    }
    sandbox.cmd("x --ivk-force").prints("ran\n");
    sandbox.cmd("x --ivk-dry-run").shows(&["x: skip"]);
}

#[test]
fn a_change_is_noticed_when_no_directory_is_listed_any_more() {
    let fields = json!({"sources": ["src/**/*.c", "later/x", "l*/*.h"], "outputs": ["out"]});
    let sandbox = Sandbox::with_script("native", "echo ran; mkdir -p out; : >out/a", fields);
    sandbox.write("src/a.c", "a").write("src/b.c", "b").write("src/deep/er/notes", "");
    std::os::unix::fs::symlink("../far/away", sandbox.path("src/link")).unwrap();
    runs_once(&sandbox, "x");
    for change in [
        "echo >src/deep/er/c.c",
        "printf A >src/a.c",
        "mv src/b.c src/b.txt",
        "mkdir -p far/away; echo >far/away/d.c",
        "mkdir later; echo >later/x",
        "echo >later/e.h",
        "chmod +x src/a.c",
        "echo >out/extra",
        "rm out/a",
    ] {
        // The first run after all has settled leaves its statuses in the record.
        std::thread::sleep(std::time::Duration::from_millis(50));
        (0..2).for_each(|_| sandbox.cmd("x").prints(""));
        sandbox.sh(change).prints("");
        runs_once(&sandbox, "x");
    }
}

#[test]
fn content_decides_and_not_time() {
    let sandbox = built();
    let set_time = |time| File::open(sandbox.path("src/a.c")).unwrap().set_modified(time).unwrap();
    set_time(std::time::UNIX_EPOCH);
    sandbox.write("src/notes.txt", "").write("app", sandbox.read("app")).cmd("x").prints("");
    // Old enough for its metadata to be believed.
    std::thread::sleep(std::time::Duration::from_millis(50));
    sandbox.cmd("x").prints("");
    sandbox.write("src/a.c", "A");
    set_time(std::time::UNIX_EPOCH);
    runs_once(&sandbox, "x");
    sandbox.env("FROM_HOST", "1").cmd("x").prints("");
}

#[test]
fn only_a_success_is_recorded() {
    let sandbox = built();
    sandbox.write("then", "exit 3").cmd("x --ivk-force").exits(3, "ran\n");
    runs_once(sandbox.write("then", ""), "x");
    for (then, signal) in [("", Signal::KILL), ("trap 'exit 0' TERM;", Signal::TERM)] {
        let running = sandbox.write("then", format!("{then} sleep 99 & echo ready; wait")).start([
            "cmd",
            "x",
            "--ivk-force",
        ]);
        running.wait_for_stdout("ready");
        running.signal_group(signal);
        let _ = running.finish();
        runs_once(sandbox.write("then", ""), "x");
    }
}

#[test]
fn a_source_edited_during_the_run_runs_it_again() {
    let sandbox = built();
    sandbox.write("then", "echo edited >src/a.c").cmd("x --ivk-force").prints("ran\n");
    runs_once(sandbox.write("then", ""), "x");
}

#[test]
fn a_damaged_or_unusable_cache_only_makes_it_run() {
    let sandbox = built();
    let whole = fs::read(record(&sandbox)).unwrap();
    assert!(!whole.windows(7).any(|part| part == b"hunter2"));
    for damaged in [&whole[..whole.len() / 2], b"", &[b"x", &whole[..]].concat()] {
        fs::write(record(&sandbox), damaged).unwrap();
        runs_once(&sandbox, "x");
    }
    let sandbox = sandbox.env("XDG_CACHE_HOME", "/dev/null/cache");
    (0..2).for_each(|_| sandbox.cmd("x").prints("ran\n"));
}

#[test]
fn two_ivks_at_once_leave_a_whole_record() {
    let sandbox = built();
    let all: Vec<Running> = (0..8).map(|_| sandbox.start(["cmd", "x", "--ivk-force"])).collect();
    all.into_iter().for_each(|running| running.finish().shows(&["ran\n"]));
    assert!(!sandbox.cmd("x --ivk-dry-run").out().contains("no recorded success"));
    assert_eq!(fs::read_dir(record(&sandbox).parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn with_no_matching_source_or_a_missing_output_it_always_runs() {
    for fields in [
        json!({"sources": ["nothing/**"]}),
        json!({"outputs": ["in"]}),
        json!({"sources": ["in"], "outputs": ["never"]}),
    ] {
        let sandbox = Sandbox::with_script("native", "echo ran", fields);
        (0..2).for_each(|_| sandbox.write("in", "").cmd("x").prints("ran\n"));
    }
}

#[test]
fn globs_reach_upwards_through_links_and_into_named_directories() {
    for glob in ["../lib", "../lib/*.{c,h}", "./link/**", "**", "li?k/x.c", "../l*/x*"] {
        let sandbox = Sandbox::with_script(
            "native",
            "echo ran; date +%N >made",
            json!({"workdir": "app", "sources": [glob], "outputs": ["made"]}),
        );
        sandbox.write("lib/x.c", "1").write("app/main", "");
        for (target, link) in [("../lib", "app/link"), (".", "lib/loop"), ("gone", "lib/broken.c")]
        {
            std::os::unix::fs::symlink(target, sandbox.path(link)).unwrap();
        }
        runs_once(&sandbox, "x");
        runs_once(sandbox.write("lib/x.c", "2"), "x");
    }
}
