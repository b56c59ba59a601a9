//! A caller's process is never copied, so here Lua runs in the ivk binary.

use crate::support::Sandbox;
use crate::{context, standard};
use ivk::runtime::{ExecutionResult, Input, RuntimeType, get_interactive_runtime};
use serde_json::json;

#[test]
fn it_captures_and_keeps_its_policy_and_limits() {
    let script = r#"
        io.stderr:write(..., io.read())
        print(invowk.capture.basename("a/b"), (io.open("/etc/passwd")))
        while true do end
    "#;
    let runtimes = json!({"runtimes": [{"name": "virtual-lua", "cpu_limit": 10_000}]});
    let sandbox = Sandbox::with_script("virtual-lua", script, runtimes);
    let mut context = context(&sandbox);
    context.bind([("", ""); 0], ["one "]).unwrap();
    context.io.stdin = Input::reader(&b"two \n"[..]);
    let expected = ExecutionResult {
        stdout: b"b\n\tnil\n".into(),
        stderr: b"one two lua: CPU limit of 10000 exceeded\n".into(),
        ..ExecutionResult::exited(1)
    };
    assert_eq!(standard().execute_capture(&context).unwrap(), expected);
}

#[test]
fn it_is_cancelled_inside_a_pattern_match() {
    let script =
        r#"io.open("began", "w"):write("yes\n"); ("a"):rep(99):find(("a*"):rep(30) .. "b")"#;
    let sandbox = Sandbox::with_script("virtual-lua", script, json!({}));
    let context = context(&sandbox);
    let registry = standard();
    let runtime = registry.get(&RuntimeType::from_name("virtual-lua")).unwrap();
    assert!(get_interactive_runtime(runtime).is_some());
    std::thread::scope(|scope| {
        let running = scope.spawn(|| registry.execute(&context).unwrap());
        sandbox.wait_for_line("began");
        context.cancel.cancel();
        assert_eq!(running.join().unwrap().exit_code, 143);
    });
}
