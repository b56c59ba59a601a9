//! Pods that do start: under a strict profile, kept between runs, as services, and by the hundred.

use super::case;
use crate::case::{Case, PERSISTENT};
use crate::support::{Outcome, Running, wait_until};
use rustix::process::Signal;
use serde_json::json;
use std::collections::BTreeSet;

#[test]
fn any_image_runs_where_the_restricted_profile_is_enforced() {
    let Some(case) = case("") else { return };
    case.namespace().label("pod-security.kubernetes.io/enforce", "restricted");
    for (image, settings) in [("empty", ""), ("busybox", PERSISTENT)] {
        case.declare("", &format!("image: {:?}, {settings}", case.engine.image(image)));
        case.sandbox.write("given", image);
        case.run("test $(id -u) != 0 && touch ~/own && cat given >made").prints("");
        assert_eq!(case.sandbox.read("made"), image);
    }
    case.declare("", &format!(r#"{}, user: "0""#, case.busybox()));
    case.run("echo ran").fails(1, &["restricted"]);
}

#[test]
fn the_node_selector_decides_the_node() {
    let Some(case) = case("") else { return };
    for node in ["node1", "node2"] {
        case.configure(&format!(
            r#"kubernetes: node_selector: "kubernetes.io/hostname": {node:?}"#
        ));
        case.run("ip route").shows(&[&format!("10.98.{}.0/24", &node[4..])]);
    }
}

#[test]
fn a_persistent_pod_is_kept_until_it_is_deleted_and_refused_once_declared_otherwise() {
    let Some(case) = case(PERSISTENT) else { return };
    let count_runs = "echo >>/tmp/runs; wc -l </tmp/runs";
    case.run(count_runs).prints("1\n");
    case.run(count_runs).prints("2\n");
    case.namespace().delete(&format!("pods/{}", case.container()));
    case.run(count_runs).prints("1\n");
    case.declare("", &format!("image: {:?}, {PERSISTENT}", case.engine.image("user")));
    case.run(count_runs).fails(1, &["image"]);
    case.declare("", &format!(r#"{}, persistent: name: "absent""#, case.busybox()));
    case.run(count_runs).fails(1, &["absent", "does not exist"]);
}

#[test]
fn a_persistent_pod_is_listed_keeps_its_settings_and_is_removed() {
    let Some(case) = case(r#"persistent: {name: "kept", create_if_missing: true}"#) else { return };
    let container = |words: &str| case.host_shell(&format!(r#""$binary" container {words}"#));
    case.run("touch /tmp/mark").prints("");
    container("list").shows(&["kept", "running", &case.engine.image("busybox")]);
    for (key, value) in [("service_account", r#""ivk""#), ("node_selector", r#"disk: "ssd""#)] {
        case.configure(&format!("kubernetes: {key}: {value}"));
        case.run("echo ran").fails(1, &[key, "container remove kept"]);
    }
    case.configure("");
    container("remove other").fails(1, &["is no persistent container"]);
    container("remove kept").prints("Removed kept\n");
    case.run("ls /tmp").prints("");
    container("remove kept").prints("Removed kept\n");
    case.leaves_nothing();
}

#[test]
fn a_named_volume_is_a_claim() {
    let Some(case) = case(r#"volumes: ["cache:/cache", "cache:/workspace/seen:ro"]"#) else {
        return;
    };
    // Each node has a `/var/lib` of its own.
    case.configure(r#"kubernetes: node_selector: "kubernetes.io/hostname": "node1""#);
    case.run("echo ran").fails(1, &["no PersistentVolumeClaim `cache`"]);
    let (namespace, name) = (case.namespace(), &case.name);
    let (size, modes) = (json!({"storage": "1Mi"}), ["ReadWriteOnce"]);
    let place = json!({"path": format!("/var/lib/{name}"), "type": "DirectoryOrCreate"});
    let volume = json!({"capacity": size, "accessModes": modes, "hostPath": place});
    let volume = json!({"metadata": {"name": name}, "spec": volume});
    namespace.expect("POST", "/api/v1/persistentvolumes", volume);
    let claim = json!({"resources": {"requests": size}, "accessModes": modes, "volumeName": name});
    namespace
        .create("persistentvolumeclaims", json!({"metadata": {"name": "cache"}, "spec": claim}));
    wait_until("the claim to be bound", || {
        namespace.list("persistentvolumeclaims")[0]["status"]["phase"] == "Bound"
    });
    case.run("echo kept >/cache/file").shows(&[]);
    case.run("cat seen/file; touch seen/x 2>/dev/null || echo read-only")
        .prints("kept\nread-only\n");
    assert!(!case.sandbox.path("seen/file").exists());
}

#[test]
fn pods_that_run_together_get_the_open_files_that_they_need() {
    let Some(case) = case("") else { return };
    let parts: Vec<_> = (0..8).map(|n| format!("p{n}")).collect();
    let command = |name| format!(r#"{{name: {name:?}, script: "echo {name} is up; sleep 999"}},"#);
    let commands: String = parts.iter().map(command).collect();
    let runtimes = format!(r#"runtimes: [{{name: "container", {}}}]"#, case.busybox());
    let text = format!(r#"{runtimes}, cmds: [{commands} {{name: "all", needs: {parts:?}}}]"#);
    case.sandbox.write("invowkfile.cue", text);
    let mut limited = case.sandbox.command("/bin/sh");
    limited.args(["-c", r#"ulimit -Sn 64; exec "$0" all --jobs 8"#]).arg(&case.binary);
    let running = Running::start(limited).close_stdin();
    parts.iter().for_each(|name| running.wait_for_stdout(&format!("{name} is up\n")));
    running.signal(Signal::TERM);
    assert_eq!(running.finish().status, 143);
    case.leaves_nothing();
}

/// Ten chains of ten, in which each adds its number to the output of the one before.
fn declare_graph(case: &Case) {
    let runtimes = format!(r#"runtimes: [{{name: "container", {}}}]"#, case.busybox());
    let command = |n: usize| {
        let (needs, input) = match n.checked_sub(10) {
            Some(before) => (format!(r#""c{before}""#), format!("out/{before}")),
            None => (String::new(), "seed".into()),
        };
        let script = format!(
            "if test -e hold-{n}; then echo held; sleep 999; fi; \
             mkdir -p out; echo $(cat {input}) {n} >out/{n}; echo ran {n}"
        );
        format!(
            r#"{{name: "c{n}", needs: [{needs}], sources: ["seed"], outputs: ["out/{n}"], script: {script:?}, {runtimes}}},"#
        )
    };
    let commands: String = (0..100).map(command).collect();
    let ends: Vec<_> = (90..100).map(|n| format!("c{n}")).collect();
    let text = format!("cmds: [{commands} {{name: {:?}, needs: {ends:?}}}]", case.name);
    case.sandbox.write("invowkfile.cue", text).write(".gitignore", "out\n").write("seed", "s");
}

fn numbers_that_ran(outcome: &Outcome) -> Vec<usize> {
    let text = outcome.out();
    let mut numbers: Vec<_> =
        text.lines().filter_map(|line| line.split_once("ran ")?.1.parse().ok()).collect();
    numbers.sort_unstable();
    numbers
}

#[test]
fn a_graph_of_a_hundred_runs_over_two_nodes_and_goes_on_where_a_killed_pod_stopped_it() {
    let Some(case) = case("") else { return };
    declare_graph(&case);
    case.sandbox.write("hold-55", "");
    let running = Running::start(case.ivk(&["--keep-going"])).close_stdin();
    let left = [55, 65, 75, 85, 95];
    let done: Vec<_> = (0..100).filter(|n| !left.contains(n)).collect();
    // Step by step, as the deadline for one wait is not made for a hundred pods.
    done.iter().filter(|&&n| n < 50).for_each(|n| running.wait_for_stdout(&format!("ran {n}\n")));
    running.wait_for_stdout("held\n");
    let namespace = case.namespace();
    namespace.delete(&format!("pods/{}", namespace.pods_of("c55")[0]));
    done.iter().for_each(|n| running.wait_for_stdout(&format!("ran {n}\n")));
    let first = running.finish();
    assert!(
        first.status == 1 && first.err().contains("c55") && first.err().contains("deleted"),
        "{first:?}"
    );
    assert_eq!(numbers_that_ran(&first), done);

    std::fs::remove_file(case.sandbox.path("hold-55")).unwrap();
    let second = case.run_with(&[]);
    assert_eq!((second.status, numbers_that_ran(&second)), (0, left.into()), "{second:?}");
    for chain in 0..10 {
        let numbers: String = (chain..100).step_by(10).map(|n| format!(" {n}")).collect();
        assert_eq!(case.sandbox.read(format!("out/9{chain}")), format!("s{numbers}\n"));
    }
    wait_until("pods to have started on both nodes", || {
        let started = namespace.list("events?fieldSelector=reason%3DStarted");
        started.iter().map(|it| it["source"]["host"].as_str()).collect::<BTreeSet<_>>().len() == 2
    });
    case.leaves_nothing();
}
