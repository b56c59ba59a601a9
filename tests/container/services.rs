//! Debian's Redis as a service, which a command in another container reaches by name.

use crate::case::{Case, PERSISTENT, UNTIL_RELEASED};
use crate::engines::Engine;
use crate::support::{self, wait_until};
use rustix::process::Signal;
use serde_json::Value;

const ASKS: &str = "redis-cli -h key-store ping";

/// With a script, which Kubernetes needs.
const SERVICE: &str =
    r#"service: port: 6379, script: "redis-server --protected-mode no --dir /tmp""#;

/// The case's command needs a service, whose name is no host's name as it stands.
fn project(engine: &'static Engine, service: &str, settings: [&str; 2]) -> Option<Case> {
    support::program("redis-cli")?;
    let case = Case::new(engine, "");
    let image = engine.image("redis");
    let [of_service, of_test] =
        settings.map(|it| format!(r#"[{{name: "container", image: {image:?}, {it}}}]"#));
    let text = format!(
        r#"cmds: [
            {{name: "key store", runtimes: {of_service}, {service}}},
            {{name: {:?}, needs: ["key store"], runtimes: {of_test}, script: "eval \"$1\""}},
        ]"#,
        case.name
    );
    case.sandbox.write("invowkfile.cue", text);
    Some(case)
}

/// Runs the script after it has noted the names of what the run has made.
fn start(case: &Case, script: &str) -> (support::Running, Vec<String>) {
    let running = case.start(&format!("{ASKS}; {UNTIL_RELEASED}; {script}"));
    running.wait_for_stdout("PONG");
    if case.engine.is_kubernetes() {
        let objects = case.namespace().objects();
        let is_fresh = |it: &&Value| it["metadata"]["labels"]["dev.ivk.fresh"] == "true";
        let made: Vec<_> = objects.iter().filter(is_fresh).map(uid).collect();
        assert!(!made.is_empty(), "{objects:?}");
        return (running, made);
    }
    let own = case.container();
    let format = "{{range $name, $_ := .NetworkSettings.Networks}}{{$name}} {{end}}";
    let networks = case.engine.ask(&["inspect", "-f", format, &own]);
    let network = networks.split(' ').find(|name| name.starts_with("ivk-")).unwrap();
    let listed = case.engine.ask(&[
        "network",
        "inspect",
        "-f",
        "{{range .Containers}}{{.Name}} {{end}}",
        network,
    ]);
    let mut made: Vec<_> =
        listed.split(' ').filter(|it| it.starts_with("ivk-")).map(String::from).collect();
    assert!(made.iter().any(|name| *name != own), "{listed}");
    made.push(network.into());
    (running, made)
}

fn uid(object: &Value) -> String {
    object["metadata"]["uid"].to_string()
}

fn remaining(case: &Case, made: &[String]) -> usize {
    if case.engine.is_kubernetes() {
        // A cluster removes them in its own time.
        wait_until("all to go", || {
            !case.namespace().objects().iter().any(|it| made.contains(&uid(it)))
        });
        return 0;
    }
    let exists = |name: &&String| {
        let ask = |kind| {
            case.engine.run(std::process::Command::new("docker").args([kind, "inspect", name]))
        };
        ask("container").status == 0 || ask("network").status == 0
    };
    made.iter().filter(exists).count()
}

on_each_engine! {
    fn a_service_answers_by_name_and_nothing_is_left_however_the_run_ends(engine) {
        let Some(case) = project(engine, SERVICE, ["", ""]) else { return };
        for status in [0, 3] {
            let (running, made) = start(&case, &format!("exit {status}"));
            case.release();
            assert_eq!(running.finish().status, status);
            assert_eq!(remaining(&case, &made), 0);
        }
        for signal in [Signal::INT, Signal::KILL] {
            let (running, made) = start(&case, "");
            running.signal_group(signal);
            assert_ne!(running.finish().status, 0);
            wait_until("all to go", || remaining(&case, &made) == 0);
        }
        case.leaves_nothing();
    }

    #[docker_api]
    fn the_images_command_runs_in_its_directory_and_gets_its_stop_signal(engine) {
        let service = r#"service: ready: "redis-cli ping""#;
        let Some(case) = project(engine, service, ["", ""]) else { return };
        let outcome = case.run("redis-cli -h key-store config get dir");
        assert!(outcome.status == 0 && outcome.out().contains("/tmp\n"), "{outcome:?}");
        assert!(outcome.out().contains("Received SIGINT"), "{outcome:?}");
    }

    #[local]
    fn a_service_works_without_provisioning_and_beside_a_declared_network(engine) {
        let own = format!("own-{}", std::process::id());
        engine.ask(&["network", "create", &own]);
        let service = r#"service: port: 7000, script: "redis-server --port 7000 --protected-mode no""#;
        let Some(case) = project(engine, service, [&format!("network: {own:?}"), ""]) else { return };
        case.configure("container: auto_provision: enabled: false");
        let outcome = case.run("redis-cli -h key-store -p 7000 ping");
        engine.ask(&["network", "rm", &own]);
        assert!(outcome.status == 0 && outcome.out().contains("PONG"), "{outcome:?}");
    }

    fn a_persistent_container_joins_the_network_for_the_run(engine) {
        let Some(case) = project(engine, SERVICE, ["", PERSISTENT]) else { return };
        for _ in 0..2 {
            let (running, made) = start(&case, "");
            case.release();
            assert_eq!(running.finish().status, 0);
            assert_eq!((remaining(&case, &made), case.containers().len()), (0, 1));
        }
    }

    fn a_service_in_a_persistent_container_answers_by_name_in_each_run(engine) {
        let name = format!("service-{}", std::process::id());
        let kept = format!("persistent: {{name: {name:?}, create_if_missing: true}}");
        let Some(case) = project(engine, SERVICE, [&kept, ""]) else { return };
        let outcomes = [case.run(ASKS), case.run(ASKS)];
        let container = if engine.is_kubernetes() { case.namespace().pods_of("key store").remove(0) } else { name };
        let processes = case.exec(&container, &["ps", "-o", "comm"]).out();
        if !engine.is_kubernetes() {
            engine.ask(&["kill", &container]);
            engine.ask(&["rm", &container]);
        }
        assert!(outcomes.iter().all(|it| it.status == 0 && it.out().contains("PONG")), "{outcomes:?}");
        assert!(processes.contains("ps") && !processes.contains("redis"), "{processes}");
    }

    fn two_services_of_one_host_name_are_refused(engine) {
        let case = Case::new(engine, "");
        let runtimes = format!(r#"runtimes: [{{name: "container", {}}}]"#, case.busybox());
        let service = |name: &str| format!(r#"{{name: {name:?}, service: port: 80, script: "httpd -f", {runtimes}}}"#);
        let test = format!(r#"{{name: {:?}, needs: ["a:b", "a-b"], script: "true"}}"#, case.name);
        case.sandbox.write("invowkfile.cue", format!("cmds: [{}, {}, {test}]", service("a:b"), service("a-b")));
        case.run_with(&[]).fails(1, &["two services", "`a-b`"]);
    }

    fn a_service_that_ends_early_fails_the_run(engine) {
        let service = r#"service: port: 6379, script: "redis-server --no-such-option""#;
        let Some(case) = project(engine, service, ["", ""]) else { return };
        let outcome = case.run("echo ran >ran");
        assert!(outcome.status != 0 && outcome.err().contains("no-such-option"), "{outcome:?}");
        assert!(!case.sandbox.path("ran").exists());
    }
}
