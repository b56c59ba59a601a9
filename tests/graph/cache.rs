//! The local cache.

use crate::engines;
use crate::support::{Running, Sandbox, in_each_runtime};
use ivk::project::{CacheConfig, Config, Project};
use ivk::run::{Outcome, Request, Runner};
use ivk::runtime::{
    Cancel, ExecutionContext, ExecutionResult, IoContext, Registry, Runtime, RuntimeType,
    VirtualRuntime,
};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Counts its runs in the project's `log`, and leaves one of each kind of output.
const SCRIPT: &str = r#"echo >>log; rm -rf out; mkdir -p out/empty out/deep
    v=$(cat in); echo $v >out/deep/only-$v; echo $v >out/tool; chmod 750 out/tool
    seq 40000 >out/large; echo $v >>out/large; ln -s tool out/link; chmod 555 out/deep
    echo made $v; echo careful >&2"#;

pub fn cached(runtime: &str, script: &str, mut fields: Value) -> Sandbox {
    fields["cache"] = true.into();
    fields["sources"] = fields.get("sources").cloned().unwrap_or(json!(["in"]));
    let sandbox = Sandbox::with_script(runtime, script, fields);
    sandbox.write("in", "1").write("log", "");
    sandbox
}

pub fn project() -> Sandbox {
    cached(
        "native",
        &format!("chmod -R u+w out 2>/dev/null || :; {SCRIPT}"),
        json!({"outputs": ["out"]}),
    )
}

pub fn runs(sandbox: &Sandbox) -> usize {
    sandbox.read("log").len()
}

/// Every output with its kind, mode, link and content.
pub fn outputs(sandbox: &Sandbox) -> String {
    let mut find = sandbox.command("sh");
    find.args([
        "-c",
        "find out -printf '%p %y %m %l\\n' | sort; find out -type f | sort | xargs cksum",
    ]);
    Running::start(find).finish().out()
}

#[track_caller]
pub fn makes(sandbox: &Sandbox, version: &str) {
    let outcome = sandbox.write("in", version).cmd("x");
    assert_eq!(
        (outcome.status, outcome.out(), outcome.err()),
        (0, format!("made {version}\n"), "careful\n".into())
    );
}

pub fn files_in(directory: PathBuf) -> Vec<PathBuf> {
    fs::read_dir(directory).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

/// For one run of [`project`]: its entry, the small files, what it printed, and the large file.
pub fn stored_files(cache: PathBuf) -> Vec<PathBuf> {
    let mut blobs = files_in(cache.join("cas"));
    blobs.sort_by_key(|blob| blob.metadata().unwrap().len());
    [files_in(cache.join("ac")), blobs].concat()
}

#[test]
fn an_earlier_result_comes_back_whole_with_what_it_printed() {
    let sandbox = project();
    makes(&sandbox, "1");
    let first = outputs(&sandbox);
    makes(&sandbox, "2");
    sandbox.write("in", "1").cmd("x --ivk-dry-run").shows(&["x: restore"]);
    makes(&sandbox, "1");
    assert_eq!((runs(&sandbox), outputs(&sandbox)), (2, first));
    sandbox.cmd("x").prints("");
    let report: Value =
        serde_json::from_slice(&sandbox.write("in", "2").cmd("x --ivk-json").stdout).unwrap();
    assert_eq!(
        [&report["status"], &report["stdout"], &report["stderr"]],
        ["restored", "made 2\n", "careful\n"]
    );
    sandbox.cmd("x --ivk-force").shows(&["made 2"]);
    assert_eq!(runs(&sandbox), 3);
}

#[test]
fn another_clone_restores_a_graph_in_every_runtime() {
    let mut runtimes =
        vec![json!({"name": "native"}), json!({"name": "virtual"}), json!({"name": "virtual-sh"})];
    let engine = engines::docker();
    runtimes.extend(
        engine.map(|engine| json!({"name": "container", "image": engine.image("busybox")})),
    );
    let command = |(index, runtime): (usize, &Value)| {
        json!({"name": format!("n{index}"), "cache": true, "sources": ["in"], "outputs": [format!("out/{index}")],
            "runtimes": [runtime], "env": {"vars": {"TO": "${PWD}/out"}},
            "script": format!("echo >>log; mkdir -p out; cat in >$TO/{index}; echo said")})
    };
    let mut commands: Vec<_> = runtimes.iter().enumerate().map(command).collect();
    let needs: Value = commands.iter().map(|command| command["name"].clone()).collect();
    commands.push(json!({"name": "x", "needs": needs, "cache": true, "sources": ["other"], "script": "echo >>log; cat out/*"}));
    let cache = tempfile::tempdir().unwrap();
    for expected_runs in [commands.len(), 0] {
        let address = engine.map(|engine| engine.address()).unwrap_or_default();
        let clone = Sandbox::with_commands(commands.clone().into())
            .env("IVK_CACHE_DIR", cache.path())
            .env("DOCKER_HOST", address);
        let outcome =
            clone.write("in", "a").write("other", "").write("log", "").cmd("x --ivk-jobs 2");
        outcome.shows(&["[n1] said\n", &"a".repeat(runtimes.len())]);
        assert_eq!((runs(&clone), clone.read("out/2")), (expected_runs, "a".into()));
    }
}

#[test]
fn an_undeclared_variable_is_not_inherited_and_a_declared_one_counts() {
    in_each_runtime(|runtime| {
        let fields = json!({"runtimes": [{"name": runtime, "env_inherit_mode": "all", "env_inherit_allow": ["LISTED"]}]});
        let mut sandbox = cached(runtime, "echo $NAMED; /bin/sh ./show", fields)
            .env("OTHER", "leak")
            .env("LC_ALL", "C");
        sandbox.write("show", "echo $LISTED $OTHER $LC_ALL");
        for (named, listed) in [("a", "b"), ("c", "b"), ("c", "d")] {
            sandbox = sandbox.env("NAMED", named).env("LISTED", listed);
            sandbox.cmd("x").prints(format!("{named}\n{listed} C\n"));
        }
    });
}

#[test]
fn a_changed_tool_is_a_miss() {
    let fields =
        json!({"outputs": ["out"], "depends_on": {"tools": [{"alternatives": ["compile"]}]}});
    let sandbox = cached("native", "echo >>log; compile >out", fields);
    let path = format!("{}:/usr/bin:/bin", sandbox.home().display());
    let sandbox = sandbox.env("PATH", path);
    for (version, expected_runs) in [("1", 1), ("2", 2), ("1", 2)] {
        sandbox.write_executable(
            sandbox.home().join("compile"),
            format!("#!/bin/sh\nprintf {version}"),
        );
        sandbox.write("out", "").cmd("x").prints("");
        assert_eq!((runs(&sandbox), sandbox.read("out")), (expected_runs, version.into()));
    }
}

#[test]
fn a_formatter_never_gets_another_texts_result() {
    let fields = json!({"sources": ["src/*.c"], "outputs": ["src"]});
    let sandbox = cached("native", "echo >>log; sed -i s/ugly/neat/ src/a.c", fields);
    for (code, notes, expected_runs) in [("1", "a", 1), ("2", "a", 2), ("1", "b", 3), ("1", "a", 3)]
    {
        sandbox
            .write("src/a.c", format!("ugly {code}"))
            .write("src/notes", notes)
            .cmd("x")
            .prints("");
        assert_eq!(
            [sandbox.read("src/a.c"), sandbox.read("src/notes")],
            [format!("neat {code}"), notes.into()]
        );
        assert_eq!(runs(&sandbox), expected_runs);
    }
}

#[test]
fn a_product_that_git_ignores_is_no_input() {
    let sandbox = cached(
        "native",
        "echo ran >>.git/log; cp in out",
        json!({"sources": ["**"], "outputs": ["out"]}),
    );
    sandbox.write(".gitignore", "out").write(".git/log", "");
    ["1", "2", "1"].iter().for_each(|version| sandbox.write("in", version).cmd("x").prints(""));
    assert_eq!([sandbox.read(".git/log"), sandbox.read("out")], ["ran\nran\n", "1"]);
}

#[test]
fn restoring_touches_nothing_outside_the_outputs() {
    let fields = json!({"outputs": ["out", "!**/*.keep"]});
    let sandbox =
        cached("native", "echo >>log; mkdir -p out/sub; cp in out/a; cp in out/sub/b", fields);
    sandbox.cmd("x").prints("");
    let traps = "mkdir far; echo mine >far/b; echo mine >hard; rm -r out/*; ln hard out/a; ln -s ../far out/sub
        mkdir out/old; echo >out/old/gone; echo mine >out/old/x.keep";
    sandbox.sh(traps).prints("");
    (0..2).for_each(|_| sandbox.cmd("x").prints(""));
    sandbox.sh("cat far/b hard out/old/* out/a out/sub/b").prints("mine\nmine\nmine\n11");
    sandbox.cmd("x --ivk-dry-run").shows(&["x: skip"]);
    assert_eq!(runs(&sandbox), 1);
}

#[test]
fn what_could_not_come_back_whole_is_not_stored() {
    for (before, script, reason) in [
        (":", "mkdir -p out/.git", "`out/.git` is neither"),
        (":", "mkdir -p out; mkfifo out/pipe", "special file"),
        (":", ":", "output `out` is missing"),
        ("mkdir far; ln -s far out", "cp in out/a", "`out` is a link"),
        (":", "seq 100000 >out", "size limit"),
    ] {
        let sandbox =
            cached("native", script, json!({"outputs": ["out"]})).env("IVK_CACHE_MAX_SIZE", "100K");
        sandbox.sh(before).prints("");
        sandbox.cmd("x").fails(0, &["`x` cannot be cached", reason]);
        sandbox.run(["cache", "show"]).shows(&["Entries: 0"]);
    }
}

#[test]
fn a_neighbours_output_is_neither_stored_nor_removed() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "wide", "cache": true, "sources": ["in"], "outputs": ["out"], "script": "mkdir -p out; cp in out/a"},
        {"name": "narrow", "sources": ["other"], "outputs": ["out/b"], "script": "mkdir -p out; cp other out/b"},
        {"name": "x", "needs": ["narrow", "wide"]},
    ]));
    sandbox.write("in", "1").write("other", "2").cmd("wide").prints("");
    for _ in 0..2 {
        sandbox.cmd("x --ivk-jobs 1").fails(0, &["`out/b` is also among the outputs of `narrow`"]);
        assert_eq!([sandbox.read("out/a"), sandbox.read("out/b")], ["1", "2"]);
        sandbox.write("out/a", "");
    }
}

#[test]
fn a_command_with_two_sets_of_inputs_keeps_both() {
    let call = |mode| json!({"cmd": "build", "args": [mode]});
    let sandbox = Sandbox::with_commands(json!([
        {"name": "build", "args": [{"name": "mode"}], "cache": true, "sources": ["in"], "outputs": ["out-${INVOWK_ARG_MODE}"],
            "script": "echo >>log; cp in out-$1"},
        {"name": "lint", "args": [{"name": "mode"}], "sources": ["in"], "script": "echo >>log"},
        {"name": "x", "needs": [call("debug"), call("release"), {"cmd": "lint", "args": ["a"]}, {"cmd": "lint", "args": ["b"]}]},
    ]));
    sandbox.write("in", "1");
    for removal in [":", ":", "rm out-*"] {
        sandbox.sh(removal).prints("");
        sandbox.cmd("x").prints("");
        assert_eq!(
            (runs(&sandbox), sandbox.read("out-debug"), sandbox.read("out-release")),
            (4, "1".into(), "1".into())
        );
    }
}

#[test]
fn neither_a_failure_nor_a_disturbed_run_is_stored() {
    for script in ["exit 3", "echo 2 >in"] {
        let sandbox = cached("native", script, json!({}));
        let _ = sandbox.cmd("x");
        sandbox.run(["cache", "show"]).shows(&["Entries: 0"]);
    }
}

#[test]
fn any_damaged_file_is_a_miss_that_mends_it() {
    for index in 0..4 {
        let sandbox = project();
        makes(&sandbox, "1");
        let whole = outputs(&sandbox);
        let file = &stored_files(sandbox.home().join(".cache/ivk/cache"))[index];
        let mut bytes = fs::read(file).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(file, bytes).unwrap();
        for _ in 0..2 {
            makes(sandbox.write("out/large", ""), "1");
            assert_eq!((runs(&sandbox), &outputs(&sandbox)), (2, &whole));
        }
    }
}

#[test]
fn the_size_limit_drops_what_was_used_longest_ago() {
    let script = "echo >>log; { seq 17000; cat in; } >out";
    let sandbox =
        cached("native", script, json!({"outputs": ["out"]})).env("IVK_CACHE_MAX_SIZE", "500K");
    for version in 2..12 {
        for version in [1, version] {
            sandbox.write("in", version.to_string()).cmd("x").prints("");
        }
        let blobs = files_in(sandbox.home().join(".cache/ivk/cache/cas"));
        assert!(blobs.iter().map(|blob| blob.metadata().unwrap().len()).sum::<u64>() <= 500 << 10);
    }
    assert_eq!(runs(&sandbox), 11);
    sandbox.write("in", "2").cmd("x").prints("");
    assert_eq!(runs(&sandbox), 12);
}

#[test]
fn clear_removes_only_the_caches_own_files() {
    let sandbox = project();
    let directory = sandbox.path("shelf");
    let sandbox = sandbox.env("IVK_CACHE_DIR", &directory);
    makes(sandbox.write("shelf/mine", "a").write("shelf/cas/mine", "b"), "1");
    sandbox.run(["cache", "show"]).shows(&[
        directory.to_str().unwrap(),
        "Entries: 1",
        "of 10.0 GiB",
        "Shared: none",
    ]);
    sandbox.run(["cache", "clear"]).shows(&["Removed"]);
    sandbox.sh("find shelf -type f | sort").prints("shelf/cas/mine\nshelf/mine\n");
}

#[test]
fn a_stalled_reader_does_not_hold_off_a_signal() {
    let sandbox = cached("native", "echo $PPID >pid; seq 1000000", json!({}));
    let (_reader, writer) = std::io::pipe().unwrap();
    let mut child = sandbox
        .ivk(["cmd", "x"])
        .stdout(writer)
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    sandbox.wait_for_line("pid");
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), Signal::TERM).unwrap();
    crate::support::wait_until("its end", || child.try_wait().unwrap().is_some());
    assert!(!child.wait().unwrap().success());
}

#[test]
fn settings_without_a_meaning_are_refused() {
    Sandbox::with_script("native", "true", json!({"cache": true}))
        .cmd("x")
        .fails(1, &["invowkfile.cue:1:", "`sources`"]);
    for (name, value) in [
        ("IVK_CACHE_URL", "cache.example"),
        ("IVK_CACHE_WRITE", "maybe"),
        ("IVK_CACHE_MAX_SIZE", "big"),
    ] {
        project().env(name, value).cmd("x").fails(1, &[name]);
    }
}

/// A runtime that knows its fingerprint only once it has run something, like an image to be pulled.
struct Pulling(Arc<AtomicBool>);

impl Runtime for Pulling {
    fn name(&self) -> &str {
        "pulling"
    }

    fn available(&self) -> bool {
        true
    }

    fn validate(&self, _: &ExecutionContext) -> ivk::Result<()> {
        Ok(())
    }

    fn execute(&self, context: &ExecutionContext) -> ivk::Result<ExecutionResult> {
        self.0.store(true, Ordering::Relaxed);
        VirtualRuntime::new().execute(context)
    }

    fn fingerprint(&self, _: &ExecutionContext) -> ivk::Result<Vec<u8>> {
        self.0.load(Ordering::Relaxed).then(|| b"id".into()).ok_or(ivk::Error::new("not yet"))
    }
}

#[test]
fn the_library_restores_too() {
    // The records go to this process's own cache directory, so the work is done by a child.
    let Some(directory) = std::env::var_os("PROJECT_FOR_LIBRARY") else {
        let sandbox =
            cached("virtual", "echo >>log; cp in out; echo said", json!({"outputs": ["out"]}));
        let mut child = sandbox.command(std::env::current_exe().unwrap());
        child
            .args(["--exact", "cache::the_library_restores_too"])
            .env("PROJECT_FOR_LIBRARY", sandbox.dir());
        Running::start(child).finish().shows(&["1 passed"]);
        assert_eq!((runs(&sandbox), files_in(sandbox.path("kept/ac")).len()), (1, 1));
        return;
    };
    let directory = PathBuf::from(directory);
    let config = Config::default();
    let project = Project::discover(&directory, &config).unwrap();
    let mut registry = Registry::standard(&config);
    let has_image = Arc::new(AtomicBool::new(false));
    registry.register(RuntimeType::Virtual, Pulling(has_image.clone()));
    let mut runner = Runner::new(&project, &registry);
    let mut cache = CacheConfig::default();
    cache.directory = Some(directory.join("kept"));
    runner.cache = Some(cache);
    runner.io = IoContext::capture();
    let run =
        || runner.run(&runner.plan("x", &Request::default()).unwrap(), &Cancel::new()).unwrap();
    assert!(matches!(run().reports[0].outcome, Outcome::Ran(_)));
    fs::remove_file(directory.join("out")).unwrap();
    has_image.store(false, Ordering::Relaxed);
    assert!(
        matches!(&run().reports[0].outcome, Outcome::Restored(result) if result.stdout == b"said\n")
    );
}

#[test]
fn another_image_behind_the_same_tag_is_a_miss() {
    let Some(engine) = engines::docker() else { return };
    let image = engine.import_edition("cached", "1");
    let fields = json!({"outputs": ["out"], "runtimes": [{"name": "container", "image": image}]});
    let sandbox =
        cached("container", "echo >>log; cp in out", fields).env("DOCKER_HOST", engine.address());
    for (edition, expected_runs) in [("1", 1), ("2", 2)] {
        engine.import_edition("cached", edition);
        (0..2).for_each(|_| sandbox.write("out", "").cmd("x").prints(""));
        assert_eq!((runs(&sandbox), sandbox.read("out")), (expected_runs, "1".into()));
    }
}
