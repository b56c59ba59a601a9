//! One graph over all three runtimes.

use crate::engines;
use crate::support::{Sandbox, is_alive};
use rustix::process::Signal;
use serde_json::{Value, json};

/// `pack` needs a virtual and a container command, which both need a native one.
fn project(boxed: Value) -> Option<Sandbox> {
    let engine = engines::docker()?;
    let mut css = json!({"name": "css", "needs": ["fetch"], "runtimes": [{"name": "container", "image": engine.image("busybox")}]});
    css.as_object_mut()?.extend(boxed.as_object()?.clone());
    let sandbox = Sandbox::with_commands(json!([
        {"name": "fetch", "script": "echo fetch >>log; cp in raw", "sources": ["in"], "outputs": ["raw"]},
        {"name": "js", "needs": ["fetch"], "script": ". ./js.sh", "runtimes": [{"name": "virtual"}]},
        css,
        {"name": "pack", "needs": ["js", "css"], "script": "cat css"},
    ]));
    sandbox.write("in", "one\n").write("js.sh", "");
    Some(sandbox.env("DOCKER_HOST", engine.address()))
}

#[test]
fn each_runs_once_and_then_only_after_a_change() {
    let css = json!({"script": "echo css >>log; cp raw css; printf 'a\\376'", "sources": ["raw"], "outputs": ["css"]});
    let Some(sandbox) = project(css) else { return };
    sandbox.cmd("pack --ivk-jobs 4").prints(b"[css] a\xfe\none\n");
    sandbox.cmd("pack --ivk-jobs 4").prints("one\n");
    sandbox.write("in", "two\n").cmd("pack --ivk-jobs 1").prints(b"a\xfetwo\n");
    assert_eq!(sandbox.read("log"), "fetch\ncss\nfetch\ncss\n");
}

#[test]
fn a_failure_in_the_container_ends_a_tree_on_the_host() {
    let css = json!({"script": "until [ -s pid ]; do sleep 0.1; done; exit 23", "finally": "echo $IVK_EXIT_CODE"});
    let Some(sandbox) = project(css) else { return };
    sandbox.write("js.sh", "/bin/sh -c 'echo $$ >pid; exec sleep 999'");
    sandbox.cmd("pack --ivk-jobs 2").failed_in("css", 23, "[css] 23\n");
    assert!(!is_alive(&sandbox.wait_for_line("pid")));
}

#[test]
fn a_failure_or_a_signal_on_the_host_ends_the_container_and_its_finally_runs() {
    let css =
        json!({"script": "echo >started; echo ready; sleep 999", "finally": "echo $IVK_EXIT_CODE"});
    let Some(sandbox) = project(css) else { return };
    sandbox.write("js.sh", "until [ -s started ]; do sleep 0.1; done; sleep 0.2; exit 4");
    sandbox.cmd("pack --ivk-jobs 2").failed_in("js", 4, "[css] ready\n[css] 143\n");
    let running = sandbox.write("js.sh", "").start(["cmd", "css"]);
    running.wait_for_stdout("ready");
    running.signal(Signal::TERM);
    running.finish().exits(143, "ready\n143\n");
}

#[test]
fn each_embedded_script_has_a_pid_of_its_own() {
    let script = "trap 'echo $$ >>pids; exit' USR1; kill -0 $$; [ $BASHPID = $$ ]
        { kill -0 $$ && echo $$ >job.$$; } & wait $!; [ $(cat job.$$) = $$ ]; kill -USR1 $$; false";
    let command = |name| json!({"name": name, "script": script, "finally": "rm job.$$", "runtimes": [{"name": "virtual"}]});
    let sandbox = Sandbox::with_commands(json!([
        command("a"), command("b"), command("c"), {"name": "all", "needs": ["a", "b", "c"]},
    ]));
    sandbox.run(["all", "--jobs", "2"]).prints("");
    let pids = sandbox.read("pids");
    assert_eq!(pids.lines().collect::<std::collections::BTreeSet<_>>().len(), 3, "{pids}");
}
