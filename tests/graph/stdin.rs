//! A piped or redirected stdin: as an input of freshness, and among several commands.

use crate::engines;
use crate::support::{Outcome, Running, Sandbox, binary, in_each_runtime};
use serde_json::{Value, json};
use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

fn shell(sandbox: &Sandbox, line: &str) -> Outcome {
    let mut shell = sandbox.command("/bin/sh");
    shell.args(["-c", &format!("ivk() {{ \"$0\" \"$@\"; }}; {line}")]).arg(binary());
    Running::without_input(shell).finish()
}

fn cached(runtime: &str, script: &str) -> Sandbox {
    let fields = json!({"sources": ["src"], "outputs": ["out"], "cache": true});
    let sandbox = Sandbox::with_script(runtime, script, fields);
    sandbox.write("src", "").write("c", "c\n").write("d", "d\n");
    sandbox
}

#[test]
fn a_script_that_reads_stdin_is_neither_fresh_nor_cached() {
    let check = |runtime: &str, script: &str| {
        let line = "x() { ivk x; cat out; }
            x </dev/null; echo a | x; echo b | x; x <c; x <d; x; { sleep 0.3; echo e; } | x";
        shell(&cached(runtime, script), line).prints("a\nb\nc\nd\ne\n");
    };
    in_each_runtime(|runtime| check(runtime, "cat >out"));
    check("native", "cat /dev/stdin >out");
    check("virtual-lua", "io.open('out', 'w'):write(io.read('a')):close()");
}

#[test]
fn a_script_that_does_not_read_stays_fresh_and_leaves_the_input() {
    in_each_runtime(|runtime| {
        let sandbox = cached(runtime, "echo >>runs; : >out");
        let with_idle_pipe = || {
            let (reader, _writer) = std::io::pipe().unwrap();
            Running::with_stdin(sandbox.ivk(["x"]), reader).finish().prints("");
        };
        with_idle_pipe();
        with_idle_pipe();
        shell(&sandbox, "rm out; ivk x </dev/null").prints("");
        with_idle_pipe();
        assert_eq!(sandbox.read("runs"), "\n");
        let each = "while read n; do ivk x; echo $n; done";
        let line = format!("seq 3 >list; {each} <list; rm out; seq 3 | {each}");
        shell(&sandbox, &line).prints("1\n2\n3\n1\n2\n3\n");
        assert_eq!(sandbox.read("runs"), "\n\n");
        shell(&sandbox, "seq 2 | { ivk x --force; cat; }").prints("1\n2\n");
    });
}

#[test]
fn a_socket_is_a_pipe_like_any_other() {
    let sandbox = cached("native", "read line; echo $line >out");
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    ours.write_all(b"a\nb\n").unwrap();
    for expected in ["a\n", "b\n"] {
        let stdin = OwnedFd::from(theirs.try_clone().unwrap());
        Running::with_stdin(sandbox.ivk(["x"]), stdin).finish().prints("");
        assert_eq!(sandbox.read("out"), expected);
    }
}

fn readers(runtime: &str, script: &str, top: Value) -> Sandbox {
    let script = format!("{{ {script}; }} >$INVOWK_CMD_NAME");
    let reader = |name| json!({"name": name, "script": script, "runtimes": [{"name": runtime}]});
    Sandbox::with_commands(json!([reader("a"), reader("b"), reader("c"), top]))
}

#[test]
fn commands_side_by_side_each_get_all_of_it() {
    in_each_runtime(|runtime| {
        let sandbox = readers(runtime, "cat", json!({"name": "all", "needs": ["a", "b", "c"]}));
        for run in ["cat in | ivk all --jobs 3", "cat in | ivk all --jobs 1", "ivk all <in"] {
            let line = format!("seq 30000 >in; {run}; for f in a b c; do cmp in $f; rm $f; done");
            shell(&sandbox, &line).prints("");
        }
    });
}

#[test]
fn a_command_reads_on_where_those_before_it_stopped() {
    in_each_runtime(|runtime| {
        let top = json!({"name": "all", "needs": ["a", "b"], "steps": ["c"]});
        let sandbox = readers(runtime, "read line; echo $line", top);
        let run = "{ ivk all; cat a b c -; }";
        for line in [format!("seq 3 | {run}"), format!("seq 3 >in; {run} <in")] {
            shell(&sandbox, &line).prints("1\n1\n2\n3\n");
        }
    });
}

#[test]
fn a_second_reader_of_a_huge_pipe_is_refused() {
    let sandbox = readers("native", "wc -c", json!({"name": "all", "needs": ["a", "b"]}));
    shell(&sandbox, "head -c 68000000 /dev/zero | ivk all --jobs 1")
        .fails(1, &["stdin to `b`", "limit of 64 MiB"]);
}

#[test]
#[cfg(feature = "plain-unix")]
fn a_pipe_that_cannot_be_shared_fails_the_run_if_it_is_read_beside_others() {
    let run = |script: &str, top: Value| {
        let sandbox = readers("native", script, top);
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(b"line\n").unwrap();
        drop(writer);
        Running::with_stdin(sandbox.ivk(["all"]), reader).finish()
    };
    let side_by_side = json!({"name": "all", "needs": ["a", "b"], "script": "cat"});
    run("cat", side_by_side.clone()).fails(1, &["cannot give one pipe to several"]);
    run(":", side_by_side).prints("line\n");
    run("cat", json!({"name": "all", "steps": ["a", "b"]})).prints("");
}

#[test]
fn all_this_holds_in_a_container() {
    let Some(engine) = engines::podman() else { return };
    let runtimes = json!([{"name": "container", "image": engine.image("busybox")}]);
    let boxed = |name: &str, script: &str| json!({"name": name, "script": script, "sources": ["src"], "runtimes": runtimes});
    let sandbox = Sandbox::with_commands(json!([
        boxed("a", "cat >a"), boxed("b", "cat >b"), boxed("deaf", "echo ran"),
        {"name": "both", "needs": ["a", "b"]},
    ]));
    let sandbox = sandbox.env("IVK_ENGINE", engine.address());
    let line = "for n in 2 9000; do seq $n >in; cat in | ivk both; cmp in a; cmp in b; done
        seq 2 | while read n; do ivk deaf; echo $n; done";
    shell(sandbox.write("src", ""), line).prints("ran\n1\n2\n");
}
