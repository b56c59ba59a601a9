//! Each way in which a cluster fails a run is an error that names it, and leaves nothing there.

use super::case;
use crate::support::wait_until;
use rustix::process::Signal;
use serde_json::json;

const WAITS: &str = "echo x >made; echo up >&2; sleep 999";

#[test]
fn a_pull_that_fails() {
    let Some(case) = case("") else { return };
    // Nothing listens there, in the cluster's own network.
    case.declare("", r#"image: "127.0.0.1:1/absent:1""#);
    case.run("echo ran").fails(1, &["127.0.0.1:1/absent:1", "connection refused"]);
    case.leaves_nothing();
}

#[test]
fn no_node_has_room_or_fits() {
    let Some(case) = case("cpu: 1000") else { return };
    case.configure(r#"kubernetes: wait_for_room: "1s""#);
    case.run("echo ran").fails(1, &["Insufficient cpu"]);
    case.declare("", &case.busybox());
    case.configure(r#"kubernetes: {wait_for_room: "1s", node_selector: disk: "none"}"#);
    case.run("echo ran").fails(1, &["didn't match", "`kubernetes.node_selector`"]);
    case.leaves_nothing();
}

#[test]
fn a_run_that_is_stopped_before_its_pod_starts() {
    let Some(case) = case("cpu: 1000") else { return };
    case.configure(r#"kubernetes: wait_for_room: "1h""#);
    for signal in [Signal::INT, Signal::KILL] {
        let running = case.start("echo ran");
        running.wait_for_stderr("Insufficient cpu");
        running.signal_group(signal);
        running.finish().fails(-signal.as_raw(), &[]);
        case.leaves_nothing();
    }
}

#[test]
fn a_job_or_its_pod_is_refused() {
    for counted in ["count/jobs.batch", "pods", "configmaps"] {
        let Some(case) = case("") else { return };
        let namespace = case.namespace();
        let quota = json!({"metadata": {"name": "none-at-all"}, "spec": {"hard": {counted: "0"}}});
        namespace.create("resourcequotas", quota);
        wait_until("the quota to hold", || {
            namespace.list("resourcequotas")[0]["status"]["used"].is_object()
        });
        case.configure(r#"kubernetes: wait_for_room: "1s""#);
        case.run("echo ran").fails(1, &["none-at-all"]);
        case.leaves_nothing();
    }
    let Some(case) = case("") else { return };
    case.configure(r#"kubernetes: service_account: "absent""#);
    case.run("echo ran").fails(1, &["absent", "not found"]);
    case.leaves_nothing();
}

#[test]
fn the_pod_is_deleted_or_evicted() {
    let Some(case) = case("") else { return };
    for how in ["deleted", "evicted"] {
        // A script that ends well on TERM has still not done its work.
        let running = case.start(&format!("trap 'exit 0' TERM; {WAITS} & wait"));
        running.wait_for_stderr("up\n");
        let pod = case.container();
        match how {
            "deleted" => case.namespace().delete(&format!("pods/{pod}")),
            _ => {
                let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}});
                case.namespace().create(&format!("pods/{pod}/eviction"), eviction);
            }
        }
        let outcome = running.finish();
        outcome.fails(1, &[how]);
        assert_eq!(outcome.err().matches("up\n").count(), 1, "{outcome:?}");
        assert!(!case.sandbox.path("made").exists());
        case.leaves_nothing();
    }
}

#[test]
fn what_a_cluster_cannot_do_is_refused_by_name() {
    let Some(case) = case("") else { return };
    for (settings, name) in [
        (r#"volumes: ["./data:/data"]"#, "`volumes`"),
        (r#"network: "none""#, "`network`"),
        (r#"user: "nobody""#, "`user`"),
        (r#"platform: "linux/s390x""#, "not s390x"),
        (r#"ports: ["53:53/udp"]"#, "`ports`"),
    ] {
        case.declare("", &format!("{}, {settings}", case.busybox()));
        case.run("echo ran").fails(1, &[name]);
    }
    case.sandbox.write("Containerfile", "FROM scratch");
    case.declare("", r#"containerfile: "Containerfile""#);
    case.run("echo ran").fails(1, &["`containerfile`"]);
    case.declare("", &case.busybox());
    case.configure("container: auto_provision: enabled: false");
    case.run("echo ran").fails(1, &["auto_provision"]);
    assert!(case.namespace().objects().is_empty());
}
