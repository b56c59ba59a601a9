//! The runtime as a library: captured output, threads and cancellation.

use crate::case::{Case, PERSISTENT};
use ivk::project::{Config, Invowkfile};
use ivk::runtime::{
    CapturingRuntime, ContainerRuntime, Engine, ExecutionContext, Input, IoContext,
    LayerProvisioner, Runtime, RuntimeChoice,
};
use std::sync::Arc;
use std::thread;

fn runtime(case: &Case) -> ContainerRuntime {
    ivk::use_binary(&case.binary);
    let mut config = Config::default();
    config.auto_provision.cache_dir = Some(case.sandbox.home());
    ContainerRuntime::from_parts(Engine::at(&case.address), LayerProvisioner::new(&config))
}

fn context(case: &Case, script: &str) -> ExecutionContext {
    let file = Arc::new(Invowkfile::load(case.sandbox.path("invowkfile.cue")).unwrap());
    let mut context = ExecutionContext::new(&file, &case.name, RuntimeChoice::Default).unwrap();
    (context.args, context.io) = (vec![script.into()], IoContext::capture());
    context
}

on_each_engine! {
    #[local]
    fn threads_share_one_runtime_and_each_is_cancelled_alone(engine) {
        let case = Case::new(engine, PERSISTENT);
        let runtime = runtime(&case);
        assert_eq!(Engine::at(&case.address).kind().unwrap().to_string(), engine.name);
        let sleeper = context(&case, "echo up >started; sleep 999");
        thread::scope(|scope| {
            let sleeping = scope.spawn(|| runtime.execute(&sleeper).unwrap());
            let workers = [1, 2, 3].map(|code| {
                let mut context = context(&case, &format!("cat; echo e >&2; exit {code}"));
                context.io.stdin = Input::reader(&b"in"[..]);
                (code, scope.spawn({ let runtime = &runtime; move || runtime.execute_capture(&context) }))
            });
            case.sandbox.wait_for_line("started");
            sleeper.cancel.cancel();
            assert_eq!(sleeping.join().unwrap().exit_code, 143);
            for (code, worker) in workers {
                let result = worker.join().unwrap().unwrap();
                assert_eq!((result.exit_code, &*result.stdout, &*result.stderr), (code, &b"in"[..], &b"e\n"[..]));
            }
        });
    }
}
