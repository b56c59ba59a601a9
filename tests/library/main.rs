//! The runtime layer, as a program that depends on the crate uses it.

#[path = "../support/mod.rs"]
mod support;

#[cfg(feature = "lua")]
mod lua;
mod pipeline;
mod seam;
mod streams;

use ivk::project::{Config, Invowkfile};
use ivk::runtime::{
    DefaultEnvBuilder, EnvBuilder, ExecutionContext, ExecutionResult, Input, IoContext,
    MockEnvBuilder, NativeRuntime, Output, Registry, Runtime, RuntimeChoice, RuntimeType,
    get_interactive_runtime,
};
use serde_json::json;
use std::io::{Cursor, Write};
use std::sync::{Arc, Mutex};
use support::{Sandbox, in_each_runtime, is_alive};

fn context(sandbox: &Sandbox) -> ExecutionContext {
    ivk::use_binary(support::binary());
    let file = Arc::new(Invowkfile::load(sandbox.path("invowkfile.cue")).unwrap());
    let mut context = ExecutionContext::new(&file, "x", RuntimeChoice::Default).unwrap();
    context.io = IoContext::capture();
    context
}

fn standard() -> Registry {
    Registry::standard(&Config::default())
}

/// Prints its command's first argument, reversed.
struct Mirror {
    is_available: bool,
}

impl Runtime for Mirror {
    fn name(&self) -> &str {
        "mirror"
    }

    fn available(&self) -> bool {
        self.is_available
    }

    fn validate(&self, context: &ExecutionContext) -> ivk::Result<()> {
        if context.args.is_empty() { Err(ivk::Error::new("nothing to mirror")) } else { Ok(()) }
    }

    fn execute(&self, context: &ExecutionContext) -> ivk::Result<ExecutionResult> {
        let reversed: String = context.args[0].to_string_lossy().chars().rev().collect();
        context.io.with_descriptors(|[_, stdout, _]| {
            rustix::io::write(stdout, reversed.as_bytes()).unwrap();
            Ok(ExecutionResult::exited(3))
        })
    }
}

#[test]
fn a_runtime_of_the_callers_own_goes_through_the_same_steps() {
    let sandbox = Sandbox::with_script("mirror", "unused", json!({}));
    let (mut registry, mut context) = (standard(), context(&sandbox));
    let kind = RuntimeType::from_name("mirror");
    let failure = |registry: &Registry, context: &ExecutionContext| {
        registry.execute(context).unwrap_err().to_string()
    };
    assert!(failure(&registry, &context).contains("`mirror` is not available"));
    registry.register(kind.clone(), Mirror { is_available: false });
    assert!(failure(&registry, &context).contains("not available on this machine"));
    registry.register(kind.clone(), Mirror { is_available: true });
    assert_eq!(failure(&registry, &context), "nothing to mirror");
    context.bind([("", ""); 0], ["abc"]).unwrap();
    assert_eq!(
        registry.execute(&context).unwrap(),
        ExecutionResult { stdout: b"cba".into(), ..ExecutionResult::exited(3) }
    );
    context.io = IoContext::inherit();
    assert_eq!(registry.execute_capture(&context).unwrap().stdout, b"cba");
    assert!(get_interactive_runtime(registry.get(&kind).unwrap()).is_none());
}

#[test]
fn a_job_gets_the_whole_state_without_a_copy_of_the_caller() {
    let script = r#"set -E; trap 'echo failed' ERR; readonly text="it's"; list=(a 'b c')
        inner() { { echo "$text ${list[1]} ${FUNCNAME[*]} $1"; false; } & wait; }
        outer() { inner word; }; outer
        (kill $BASHPID; echo no) || echo $?"#;
    let sandbox = Sandbox::with_script("virtual", script, json!({"strict": false}));
    let result = standard().execute(&context(&sandbox)).unwrap();
    assert_eq!(String::from_utf8_lossy(&result.stdout), "it's b c inner outer word\nfailed\n143\n");
}

#[test]
fn a_job_can_signal_its_script() {
    let script = "(kill $$) & sleep 99; echo went on";
    let sandbox = Sandbox::with_script("virtual", script, json!({}));
    let result = standard().execute(&context(&sandbox)).unwrap();
    assert_eq!((result.exit_code, result.stdout, result.stderr), (143, vec![], vec![]));
}

#[test]
fn the_standard_runtimes_capture_and_are_interactive() {
    ivk::use_binary(support::binary());
    for kind in [RuntimeType::Native, RuntimeType::Virtual, RuntimeType::Container] {
        let registry = standard();
        let runtime = registry.get(&kind).unwrap();
        assert!(runtime.as_capturing().is_some() && runtime.as_interactive().is_some(), "{kind}");
    }
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Vec<u8>>>);

impl Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn the_callers_own_streams_carry_any_amount() {
    in_each_runtime(|runtime| {
        let sandbox = Sandbox::with_script(runtime, "cat; echo done >&2; exit 2", json!({}));
        let (input, output) = (b"\xfeline\n".repeat(300_000), Shared::default());
        let mut context = context(&sandbox);
        context.io.stdin = Input::reader(Cursor::new(input.clone()));
        context.io.stdout = Output::writer(output.clone());
        let result = standard().execute(&context).unwrap();
        assert_eq!(
            result,
            ExecutionResult { stderr: b"done\n".into(), ..ExecutionResult::exited(2) }
        );
        assert!(*output.0.lock().unwrap() == input);
    });
}

#[test]
fn capture_has_a_limit() {
    in_each_runtime(|runtime| {
        let sandbox = Sandbox::with_script(runtime, "/usr/bin/yes", json!({}));
        let error = standard().execute_capture(&context(&sandbox)).unwrap_err();
        assert!(error.to_string().contains("capture limit of 256 MiB"), "{error}");
    });
}

#[test]
fn cancelling_one_run_ends_its_tree_and_no_other() {
    in_each_runtime(|runtime| {
        let script = r#"/bin/sh -c 'setsid /bin/sh -c "echo \$\$ >pid; exec sleep 99" &'; while :; do sleep 1; done"#;
        let sandboxes = [(); 2].map(|()| Sandbox::with_script(runtime, script, json!({})));
        let (registry, contexts) = (standard(), sandboxes.each_ref().map(context));
        std::thread::scope(|scope| {
            let runs = contexts
                .each_ref()
                .map(|context| scope.spawn(|| registry.execute(context).unwrap()));
            let pids = sandboxes.each_ref().map(|sandbox| sandbox.wait_for_line("pid"));
            for (index, run) in runs.into_iter().enumerate() {
                assert!(is_alive(&pids[index]));
                contexts[index].cancel.cancel();
                assert_eq!(run.join().unwrap().exit_code, 143);
                assert!(!is_alive(&pids[index]));
            }
        });
        std::fs::remove_file(sandboxes[0].path("pid")).unwrap();
        assert_eq!(registry.execute(&contexts[0]).unwrap().exit_code, 143);
        assert!(!sandboxes[0].path("pid").exists());
    });
}

#[test]
fn a_script_leaves_its_caller_as_it_was() {
    let state = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let kept = status
            .lines()
            .filter(|line| ["Umask", "SigIgn", "SigCgt"].iter().any(|name| line.starts_with(name)));
        let files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
        (
            kept.collect::<String>(),
            std::env::current_dir().unwrap(),
            std::env::var_os("LEAK"),
            files,
        )
    };
    in_each_runtime(|runtime| {
        for (ending, status) in [
            ("kill $$; sleep 9", 143),
            ("exec /bin/sh -c 'exit 6'", 6),
            // A native script's child has the script for its parent.
            ("/bin/sh -c 'kill $PPID'; exit 1", if runtime == "native" { 143 } else { 1 }),
        ] {
            let script =
                format!("cd /; umask 077; export LEAK=1; trap '' USR2; ulimit -n 99; {ending}");
            let (sandbox, before) = (Sandbox::with_script(runtime, &script, json!({})), state());
            let exit_code = standard().execute(&context(&sandbox)).unwrap().exit_code;
            assert_eq!(exit_code, status, "{ending}");
            assert_eq!(state(), before);
        }
    });
}

#[test]
fn a_builder_decides_the_environment() {
    let sandbox = Sandbox::with_script(
        "native",
        "echo \"$A,$HOME,$V\"",
        json!({"env": {"vars": {"V": "${A}"}}}),
    );
    let (mut registry, context) = (Registry::new(), context(&sandbox));
    registry.register(
        RuntimeType::Native,
        NativeRuntime::new().with_shell("dash").with_env_builder(MockEnvBuilder::new([("A", "1")])),
    );
    assert_eq!(registry.execute(&context).unwrap().stdout, b"1,,\n");
    assert_eq!(registry.available(), [RuntimeType::Native]);
    let built =
        DefaultEnvBuilder::with_host([("A".into(), "2".into())].into()).build(&context).unwrap();
    assert_eq!(built[std::ffi::OsStr::new("V")], "2");
}

#[test]
fn a_prepared_command_cleans_up_when_it_is_dropped() {
    let sandbox = Sandbox::with_script("native", "#!/bin/sh\necho prepared", json!({}));
    let registry = standard();
    let runtime = get_interactive_runtime(registry.get(&RuntimeType::Native).unwrap()).unwrap();
    let prepared = runtime.prepare_interactive(&context(&sandbox)).unwrap();
    let script = std::path::PathBuf::from(&prepared.argv[1]);
    assert_eq!(
        sandbox.command(&prepared.program).args(&prepared.argv[1..]).output().unwrap().stdout,
        b"prepared\n"
    );
    drop(prepared);
    assert!(!script.exists());
}
