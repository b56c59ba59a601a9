//! The whole of `ivk cmd`, from Rust.

use crate::support::{self, Sandbox};
use crate::{Shared, standard};
use ivk::ErrorKind;
use ivk::project::{Config, Project};
use ivk::run::{Event, Outcome, Request, Runner, State, Summary};
use ivk::runtime::{Cancel, IoContext, Output};
use serde_json::json;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

pub fn discover(sandbox: &Sandbox) -> Project {
    ivk::use_binary(support::binary());
    Project::discover(&sandbox.dir(), &Config::default()).unwrap()
}

pub fn run(runner: &Runner<'_>, name: &str) -> Summary {
    runner.run(&runner.plan(name, &Request::default()).unwrap(), &Cancel::new()).unwrap()
}

#[test]
fn a_command_runs_with_its_needs_and_its_finally_on_the_callers_streams() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "a", "script": "echo one"},
        {"name": "b", "script": "echo two >&2"},
        {"name": "top", "needs": ["a", "b"], "script": "echo $1; exit 3", "finally": "echo tidy"},
    ]));
    let project = discover(&sandbox);
    let registry = standard();
    let events = Mutex::new(Vec::new());
    let listen = |event: Event<'_>| {
        events.lock().unwrap().push(match event {
            Event::Started(step) => format!("{} started", step.label()),
            Event::Ended(step, report) => format!("{} {}", step.label(), report.state().name()),
            _ => return,
        })
    };
    let stdout = Shared::default();
    let mut runner = Runner::new(&project, &registry);
    runner.jobs = Some(2);
    runner.on_event = &listen;
    runner.io.stdout = Output::writer(stdout.clone());
    runner.io.stderr = Output::Capture;
    let mut request = Request::default();
    request.args.push("three".into());
    let summary = runner.run(&runner.plan("top", &request).unwrap(), &Cancel::new()).unwrap();

    assert_eq!((summary.status, summary.state()), (3, State::Failed));
    assert_eq!(*stdout.0.lock().unwrap(), b"[a] one\nthree\ntidy\n");
    assert!(matches!(&summary.reports[1].outcome, Outcome::Ran(b) if b.stderr == b"two\n"));
    let mut events = events.into_inner().unwrap();
    events[..4].sort();
    assert_eq!(events, ["a ran", "a started", "b ran", "b started", "top started", "top failed"]);
}

#[test]
fn cancelling_stops_the_graph_and_still_cleans_up() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "slow", "script": "echo >up; sleep 999", "finally": "echo $IVK_EXIT_CODE >status"},
        {"name": "top", "needs": ["slow"], "script": "echo >ran"},
    ]));
    let project = discover(&sandbox);
    let registry = standard();
    let runner = Runner::new(&project, &registry);
    let plan = runner.plan("top", &Request::default()).unwrap();
    let cancel = Cancel::new();
    let summary = std::thread::scope(|scope| {
        let running = scope.spawn(|| runner.run(&plan, &cancel).unwrap());
        sandbox.wait_for_line("up");
        cancel.cancel();
        running.join().unwrap()
    });
    let states: Vec<_> = summary.reports.iter().map(|report| report.state()).collect();
    assert_eq!(states, [State::Stopped, State::NotStarted]);
    assert_eq!(sandbox.read("status"), "143\n");
}

#[test]
fn nothing_starts_after_a_listener_has_cancelled_or_panicked() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "server", "service": {"ready": "true"}, "script": "sleep 999"},
        {"name": "first", "needs": ["server"], "script": ":"},
        {"name": "top", "needs": ["first"], "script": "echo >ran"},
    ]));
    let project = discover(&sandbox);
    let registry = standard();
    for panics in [false, true] {
        let cancel = Cancel::new();
        let listen = |event: Event<'_>| {
            if matches!(event, Event::Ended(step, _) if step.label() == "first") {
                assert!(!panics, "the listener fails");
                cancel.cancel();
            }
        };
        let mut runner = Runner::new(&project, &registry);
        runner.jobs = Some(2);
        runner.on_event = &listen;
        let plan = runner.plan("top", &Request::default()).unwrap();
        let ended = catch_unwind(AssertUnwindSafe(|| runner.run(&plan, &cancel).unwrap()));
        let last = ended.ok().map(|summary| (summary.status, summary.reports[2].state()));
        assert_eq!(last, (!panics).then_some((143, State::NotStarted)));
        assert!(!sandbox.dir().join("ran").exists());
    }
}

#[test]
fn the_config_of_the_project_chooses_the_runtime() {
    let runtimes = json!([{"name": "native"}, {"name": "virtual"}]);
    let sandbox =
        Sandbox::with_commands(json!([{"name": "a", "script": ":", "runtimes": runtimes}]));
    let mut config = Config::default();
    config.default_runtime = Some("virtual".into());
    let project = Project::discover(&sandbox.dir(), &config).unwrap();
    let registry = standard();
    let plan = Runner::new(&project, &registry).plan("a", &Request::default()).unwrap();
    assert_eq!(plan.root().context.as_ref().unwrap().runtime.kind.name(), "virtual");
}

#[test]
fn errors_have_a_kind_and_a_location() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "x", "script": "true", "args": [{"name": "a", "description": "A", "required": true}]},
        {"name": "y", "script": "true", "depends_on": {"tools": [{"alternatives": ["absent"]}]}},
    ]));
    let project = discover(&sandbox);
    let registry = standard();
    let mut runner = Runner::new(&project, &registry);
    runner.io = IoContext::capture();
    let refusal = |name| runner.plan(name, &Request::default()).err().unwrap().kind();
    assert_eq!(refusal("nope"), ErrorKind::NotFound);
    assert_eq!(refusal("@nope x"), ErrorKind::NotFound);
    assert_eq!(refusal("x"), ErrorKind::InvalidRequest);
    let Outcome::Error(error) = &run(&runner, "y").reports[0].outcome else { panic!("it ran") };
    assert_eq!(error.kind(), ErrorKind::MissingDependency);

    let error = Project::discover(&sandbox.path("typo"), &Config::default()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io);

    sandbox.write("invowkfile.cue", "cmds: [\n{name: \"x\", scirpt: \"true\"}]");
    let error = Project::discover(&sandbox.dir(), &Config::default()).unwrap_err();
    let location = error.problems()[0].location.as_ref().unwrap();
    assert_eq!((error.kind(), location.line, location.column), (ErrorKind::InvalidFile, 2, 13));
}

#[test]
fn several_commands_run_in_order_once_the_caller_confirms() {
    let sandbox = Sandbox::with_commands(json!([
        {"name": "a", "script": "echo a >>log"},
        {"name": "b", "script": "echo $V >>log", "confirm": "Write ${V}?",
            "env": {"vars": {"V": {"script": "echo b"}}}},
    ]));
    let project = discover(&sandbox);
    let registry = standard();
    let mut runner = Runner::new(&project, &registry);
    let plan = runner.plan_all(&["b", "a"], &Request::default()).unwrap();
    assert_eq!(runner.run(&plan, &Cancel::new()).unwrap().status, 1);
    runner.confirm = &|question| Ok(question == "Write b?");
    assert_eq!(runner.run(&plan, &Cancel::new()).unwrap().status, 0);
    assert_eq!(sandbox.read("log"), "b\na\n");
}
