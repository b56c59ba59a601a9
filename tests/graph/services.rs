//! Services on the host: readiness, their lifetimes, and their failures.

use crate::support::{HOST_RUNTIMES, Sandbox, in_each_runtime, is_alive, wait_until};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::net::TcpListener;

/// It logs its start and its `finally`, and is ready once a child of it has written its pid.
fn service(name: &str, runtime: &str, needs: &[&str]) -> Value {
    let child = format!("/bin/sh -c 'echo $$ >{name}.pid; exec sleep 999'");
    json!({
        "name": name, "needs": needs, "runtimes": [{"name": runtime}],
        "service": {"ready": format!("test -s {name}.pid")},
        "script": format!("echo {name} >>log; {child} & wait"),
        "finally": format!("echo {name} down $IVK_EXIT_CODE >>log"),
    })
}

fn client(name: &str, needs: &[&str], script: &str) -> Value {
    json!({"name": name, "needs": needs, "script": format!("kill -0 $(cat db.pid); {script}")})
}

fn is_up(sandbox: &Sandbox, name: &str) -> bool {
    is_alive(&sandbox.wait_for_line(&format!("{name}.pid")))
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[test]
fn services_take_no_slot_and_stop_in_reverse_order_after_their_last_dependant() {
    in_each_runtime(|runtime| {
        let sandbox = Sandbox::with_commands(json!([
            service("db", runtime, &[]),
            service("api", runtime, &["db"]),
            client("seed", &["api"], "echo seed >>log"),
            client("test", &["seed"], "echo test >>log; cat"),
        ]));
        sandbox.start(["cmd", "test", "--ivk-jobs", "1"]).feed("input").finish().prints("input");
        assert_eq!(sandbox.read("log"), "db\napi\nseed\ntest\napi down 0\ndb down 0\n");
        assert!(!is_up(&sandbox, "db") && !is_up(&sandbox, "api"));
    });
}

#[test]
fn a_service_stops_while_unrelated_work_goes_on() {
    Sandbox::with_commands(json!([
        service("db", "native", &[]),
        client("test", &["db"], ""),
        {"name": "other", "script": "until grep -qs down log; do sleep 0.01; done"},
        {"name": "ci", "needs": ["db", "test", "other"]},
    ]))
    .cmd("ci --ivk-jobs 2")
    .prints("");
}

#[test]
fn it_outlasts_the_finally_of_a_dependant_that_failed_or_was_stopped() {
    for (script, status, code) in [("exit 3", 3, 0), ("echo up; sleep 999", 143, 143)] {
        let mut test = client("test", &["db"], script);
        test["finally"] = "sleep 0.1; kill -0 $(cat db.pid) && echo tidied >>log".into();
        let sandbox = Sandbox::with_commands(json!([service("db", "native", &[]), test]));
        let running = sandbox.start(["cmd", "test"]);
        if status == 143 {
            running.wait_for_stdout("up");
            running.signal(Signal::TERM);
        }
        assert_eq!(running.finish().status, status);
        assert_eq!(sandbox.read("log"), format!("db\ntidied\ndb down {code}\n"));
    }
}

#[test]
fn with_only_services_left_ivk_stays_until_ctrl_c() {
    let sandbox = Sandbox::with_commands(json!([
        service("db", HOST_RUNTIMES[0], &[]),
        service("web", HOST_RUNTIMES[1], &[]),
        client("seed", &["db"], ""),
        {"name": "dev", "needs": ["db", "web", "seed"]},
    ]));
    let running = sandbox.start(["cmd", "dev"]);
    running.wait_for_stderr("running until Ctrl-C: `db`, `web`\n");
    assert!(is_up(&sandbox, "db") && is_up(&sandbox, "web"));
    running.signal_group(Signal::INT);
    assert_eq!(running.finish().status, -2);
    assert!(!is_up(&sandbox, "db") && !is_up(&sandbox, "web"));
    assert_eq!(sandbox.read("log").matches("down 130").count(), 2);
}

#[test]
fn one_that_ends_early_or_is_never_ready_fails_the_run_with_its_last_output() {
    let ready = json!({"ready": "test -e up"});
    let never = json!({"ready": "echo refused; exit 2", "timeout": "1s"});
    in_each_runtime(|runtime| {
        for (check, script, status, phrase) in [
            (&ready, "exit 7", 7, "ended with exit code 7 before it was ready"),
            (&ready, "/bin/sleep 999 & echo $! >db.pid", 1, "must stay in the foreground"),
            (&ready, ": >up; until [ -e used ]; do sleep 0.01; done", 1, "while it was needed"),
            (&never, "sleep 999", 1, "not ready after 1s: its `ready` script ends with 2: refused"),
        ] {
            let sandbox = Sandbox::with_commands(json!([
                {
                    "name": "db", "service": check, "runtimes": [{"name": runtime}],
                    "script": format!("echo last words; {script}"),
                },
                {"name": "test", "needs": ["db"], "script": ": >used; sleep 999"},
            ]));
            let outcome = sandbox.cmd("test");
            let said = outcome.err();
            assert!(outcome.status == status && said.contains(phrase), "{outcome:?}");
            assert!(said.contains("its last output:\n    last words"), "{said}");
            assert_eq!(sandbox.path("used").exists(), phrase.contains("needed"));
            assert!(!script.contains("pid") || !is_up(&sandbox, "db"));
        }
    });
}

#[test]
fn a_port_makes_it_ready_unless_something_else_holds_it() {
    let port = free_port();
    let connect = format!("import socket; socket.create_connection(('127.0.0.1', {port}))");
    let listen = format!(
        "import socket, time; s = socket.create_server(('127.0.0.1', {port})); time.sleep(999)"
    );
    let sandbox = Sandbox::with_commands(json!([
        {"name": "web", "service": {"port": port}, "script": format!("python3 -c \"{listen}\"")},
        {"name": "test", "needs": ["web"], "script": format!("python3 -c \"{connect}\"; echo ok")},
    ]));
    sandbox.cmd("test").prints("ok\n");
    let _stale = TcpListener::bind(("127.0.0.1", port)).unwrap();
    sandbox.cmd("test").fails(1, &[&format!("port {port} is already in use")]);
}

#[test]
fn it_is_not_started_after_a_failure_and_goes_with_a_killed_ivk() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "setup", "script": "test -e fine"},
        service("db", "native", &["setup"]),
        client("test", &["db"], "echo up; sleep 999"),
    ]));
    sandbox.cmd("test --ivk-keep-going").failed_in("setup", 1, "");
    assert!(!sandbox.path("log").exists());
    let running = sandbox.write("fine", "").start(["cmd", "test"]);
    running.wait_for_stdout("up");
    running.signal(Signal::KILL);
    wait_until("the service's end", || !is_up(&sandbox, "db"));
}

#[test]
fn a_watch_restarts_it() {
    let mut web = service("web", "native", &[]);
    web["sources"] = json!(["site"]);
    let sandbox = Sandbox::with_commands(json!([web]));
    let _running = sandbox.write("site", "one").start(["cmd", "web", "-W"]);
    sandbox.wait_for_line("web.pid");
    sandbox.write("site", "two");
    wait_until("a restart", || sandbox.read("log").ends_with("down 143\nweb\n"));
}

#[test]
fn a_service_that_could_not_work_is_refused() {
    for (fields, phrase) in [
        (json!({"service": {}}), "exactly one of `ready` and `port`"),
        (json!({"service": {"port": 1, "ready": "true"}}), "exactly one of"),
        (json!({"service": {"port": 65536}}), "from 1 to 65535"),
        (json!({"service": {"redy": "true"}}), "did you mean `ready`?"),
        (json!({"service": {"port": 1}, "outputs": ["x"]}), "cannot have `outputs`"),
        (json!({"service": {"ready": "if"}}), "syntax error"),
    ] {
        Sandbox::with_script("virtual", "true", fields).run(["validate"]).fails(1, &[phrase]);
    }
    let scriptless = Sandbox::with_commands(json!([{"name": "x", "service": {"port": 1}}]));
    scriptless.run(["validate"]).fails(1, &["needs a `script`, unless it runs in a container"]);
}

#[test]
fn among_steps_it_serves_all_that_follow_and_as_a_steps_need_only_that_step() {
    let mut commands = json!([
        service("db", "native", &[]),
        client("seed", &["db"], ""),
        client("test", &[], "sleep 0.3; kill -0 $(cat db.pid); echo test >>log"),
        {"name": "later", "script": "until grep -qs down log; do sleep 0.01; done"},
        {"name": "ci", "steps": ["db", "seed", "test"]},
    ]);
    let sandbox = Sandbox::with_commands(commands.clone());
    sandbox.cmd("ci").prints("");
    assert_eq!(sandbox.read("log"), "db\ntest\ndb down 0\n");
    commands[4]["steps"] = json!(["seed", "later"]);
    Sandbox::with_commands(commands).cmd("ci").prints("");
}
