//! What ivk learns of an image, of which a cluster tells little.

use super::case;
use crate::case::Case;
use crate::engines::script;
use crate::support::{self, Running, wait_until};
use serde_json::json;
use std::net::TcpListener;

/// One store, served at the same port on our loopback and on the cluster's.
fn serve_registry(case: &Case, host: &str) -> Option<[Running; 2]> {
    let program = support::program("docker-registry")?;
    let home = case.sandbox.home();
    let storage = json!({"filesystem": {"rootdirectory": home.join("registry")}});
    let config = json!({"version": "0.1", "storage": storage, "http": {"addr": host}});
    case.sandbox.write(home.join("registry.yml"), config.to_string());
    let mut inside = case.sandbox.command(script("kube-cluster"));
    inside.arg("enter").arg(case.engine.socket.parent()?).arg(&program);
    Some([case.sandbox.command(&program), inside].map(|mut command| {
        command.arg("serve").arg(home.join("registry.yml"));
        let server = Running::start(command);
        server.wait_for_stderr("listening on");
        server
    }))
}

#[test]
fn a_node_pulls_a_service_whose_command_comes_from_the_registry() {
    let Some(case) = support::program("redis-cli").and_then(|_| case("")) else { return };
    let host = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let Some([ours, _theirs]) = serve_registry(&case, &host) else { return };
    let (image, local) = (format!("{host}/team/redis:1"), case.engine.image("redis"));
    let node = case.namespace().file("node1/containerd.sock");
    let push = format!("images push --plain-http {image} docker.io/library/{local}");
    wait_until("the push to succeed", || {
        case.host_shell(&format!("ctr -a {node:?} -n k8s.io {push}")).status == 0
    });
    let runtimes = format!(r#"runtimes: [{{name: "container", image: {image:?}}}]"#);
    let text = format!(
        r#"cmds: [
            {{name: "db", service: port: 6379, {runtimes}}},
            {{name: {:?}, needs: ["db"], script: "redis-cli -h db config get dir", {runtimes}}},
        ]"#,
        case.name
    );
    case.sandbox.write("invowkfile.cue", text);
    case.run_with(&[]).shows(&["/tmp\n", "Received SIGINT"]);
    drop(ours);
    case.run_with(&[]).fails(1, &["ENTRYPOINT", "`script`"]);
    case.leaves_nothing();
}

#[test]
fn an_image_with_a_shell_needs_no_volume_until_its_tag_moves_to_one_without() {
    let Some(case) = case("") else { return };
    let image = case.engine.import_edition("bootstrap", "1");
    case.declare("", &format!("image: {image:?}"));
    let line = "echo ran >>log; grep -c ' /workspace ' /proc/mounts; true";
    case.run(line).prints("1\n");
    case.run(line).prints("0\n");
    let mut import = std::process::Command::new("sh");
    import.args(["-c", r#"tar -c -T /dev/null | "$0" import "$@""#]).arg(script("kube-cluster"));
    case.engine.run(import.arg(case.engine.socket.parent().unwrap()).arg(&image)).prints("");
    case.run(line).prints("1\n");
    assert_eq!(case.sandbox.read("log"), "ran\n".repeat(3));
    wait_until("the pods to go", || case.namespace().objects().is_empty());
}
