//! A persistent container that version 0.1.0 made keeps what is in it.

use crate::case::Case;
use serde_json::json;

/// Makes the container, its labels and its state directory as that version did. Nothing in it
/// counts as an agent today.
fn make_old_container(case: &Case, ports: &[&str]) {
    let engine = case.engine;
    let state = case.sandbox.home().join(".local/state/invowk/containers/old");
    case.sandbox
        .write(state.join("layer/stamp"), "old")
        .write(state.join("layer/agent/socket"), "");
    let image = engine.image("busybox");
    let declared =
        json!({"image": image, "workspace": case.sandbox.dir(), "volumes": [], "ports": ports});
    let labels = [
        "dev.invowk.managed=true".into(),
        "dev.invowk.persistent=true".into(),
        format!("dev.invowk.command.namespace={}", case.name),
        format!("dev.invowk.container.spec={}", "0".repeat(64)),
        format!("dev.ivk.declared={declared}"),
        format!("dev.ivk.layer={}", state.display()),
    ];
    let volumes = [
        format!("{}:/workspace", case.sandbox.dir().display()),
        format!("{}/layer:/invowk:ro", state.display()),
    ];
    let mut arguments = vec!["run", "-d", "--name", &case.name];
    arguments.extend(labels.iter().flat_map(|label| ["-l", label]));
    arguments.extend(volumes.iter().flat_map(|volume| ["-v", volume]));
    arguments.extend([&image, "sleep", "999"]);
    engine.ask(&arguments);
    engine.ask(&["exec", &case.name, "sh", "-c", "echo kept >/tmp/file"]);
}

fn declare(case: &Case, settings: &str) {
    case.declare("", &format!("{}, persistent: name: {:?}, {settings}", case.busybox(), case.name));
}

on_each_engine! {
    #[local]
    fn an_old_container_goes_on_working(engine) {
        let case = Case::new(engine, "");
        make_old_container(&case, &[]);
        declare(&case, "enable_host_ssh: true");
        case.run("cat /tmp/file; ivk host 'echo reached'").prints("kept\nreached\n");
    }

    #[local]
    fn an_old_container_with_ports_on_every_interface_is_refused_until_they_are_declared_so(engine) {
        let case = Case::new(engine, "");
        make_old_container(&case, &["8080:80/tcp"]);
        declare(&case, r#"ports: ["8080:80"]"#);
        case.run("cat /tmp/file").fails(1, &["0.0.0.0:8080:80", "127.0.0.1:8080:80", "declare it as it was", "rm -f"]);
        declare(&case, r#"ports: ["0.0.0.0:8080:80"]"#);
        case.run("cat /tmp/file").prints("kept\n");
    }
}
