//! Pulls and logins against a real registry, on the loopback address of each engine.

use crate::case::Case;
use crate::engines::Engine;
use crate::support::{self, Running, wait_until};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::process::Command;

/// The user `me`, with the password `secret`.
const PASSWORDS: &str = "me:$2b$04$7fuNHYYcA7SAlbzunIy1Pu.SGGW1xQpFPNX4e4WaJ14Sb4yuJn3NG";

struct Registry {
    host: String,
    _server: Running,
}

impl Registry {
    fn start(case: &Case) -> Option<Self> {
        let program = support::program("docker-registry")?;
        support::root()?;
        // The service's own registries.conf allows plain HTTP there, in a network of its own.
        let host = match case.engine.name {
            "podman" => "127.0.0.1:5000".into(),
            _ => TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string(),
        };
        let home = case.sandbox.home();
        let config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": home.join("registry")}},
            "http": {"addr": host},
            "auth": {"htpasswd": {"realm": "test", "path": home.join("passwords")}},
        });
        case.sandbox
            .write("../home/passwords", PASSWORDS)
            .write("../home/registry.yml", config.to_string());
        let engine = UnixStream::connect(&case.engine.socket).unwrap();
        let pid = rustix::net::sockopt::socket_peercred(engine).unwrap().pid.as_raw_nonzero();
        let mut command = case.sandbox.command("nsenter");
        command
            .args(["-n", "-t", &pid.to_string()])
            .arg(program)
            .arg("serve")
            .arg(home.join("registry.yml"));
        let server = Running::start(command);
        server.wait_for_stderr("listening on");
        Some(Self { host, _server: server })
    }

    fn log_in(&self, case: &Case, file: &str, password: &str) {
        let login =
            json!({"auths": {&self.host: {"auth": STANDARD.encode(format!("me:{password}"))}}});
        case.sandbox.write(case.sandbox.home().join(file), login.to_string());
    }

    /// Leaves the image in the registry alone.
    fn publish(&self, case: &Case) -> String {
        let name = format!("{}/team/{}:1", self.host, case.name);
        case.engine.ask(&["tag", &case.engine.image("busybox"), &name]);
        self.log_in(case, "publisher/config.json", "secret");
        wait_until("the push to succeed", || {
            let mut push = Command::new("docker");
            push.env("DOCKER_CONFIG", case.sandbox.home().join("publisher")).args(["push", &name]);
            case.engine.run(&mut push).status == 0
        });
        case.engine.ask(&["rmi", &name]);
        name
    }
}

/// The engine's own file, and the other engine's.
fn login_files(engine: &Engine) -> [&'static str; 2] {
    let files = [".docker/config.json", ".config/containers/auth.json"];
    if engine.name == "docker" { files } else { [files[1], files[0]] }
}

on_each_engine! {
    #[local]
    fn pulls_and_builds_use_the_engines_own_login_first(engine) {
        let case = Case::new(engine, "");
        let Some(registry) = Registry::start(&case) else { return };
        let image = registry.publish(&case);
        let [own, other] = login_files(engine);
        case.declare("", &format!("image: {image:?}"));
        case.run("echo ran").fails(1, &["cannot pull"]);
        registry.log_in(&case, other, "secret");
        registry.log_in(&case, own, "stale");
        case.run("echo ran").fails(1, &["cannot pull"]);
        registry.log_in(&case, other, "stale");
        registry.log_in(&case, own, "secret");
        let pulled = case.run("echo ran");
        assert!(pulled.out() == "ran\n" && pulled.err().contains("Pulling"), "{pulled:?}");
        case.run("echo again").prints("again\n");

        let mut foreign = case.ivk(&["--", "echo ran"]);
        foreign.env("DOCKER_DEFAULT_PLATFORM", "linux/s390x");
        Running::start(foreign).close_stdin().finish().fails(1, &["Pulling", "s390x"]);

        case.leaves_nothing();
        engine.ask(&["rmi", &image]);
        case.sandbox.write("Containerfile", format!("ARG BASE={image}\nFROM $BASE\nENV V=built"));
        case.declare("", r#"containerfile: "Containerfile""#);
        case.run("echo $V").shows(&["built\n"]);
        // The base has appeared since the build began, and that is no reason for another.
        case.run("echo $V").prints("built\n");
    }
}
