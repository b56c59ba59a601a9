//! Pulls and registry logins, against a mock engine.

use crate::mock::{Mock, chunked, reply};
use crate::support::{Outcome, SYSTEM_PATH, Sandbox};
use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use serde_json::{Value, json};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

const REFUSED: &str = "the mock creates nothing";

/// An engine that lacks the image until it has answered a pull with these lines, and then refuses.
pub fn lacking_images(socket: &Path, progress: &str) -> Mock {
    let (progress, has_pulled) = (chunked(progress), AtomicBool::new(false));
    Mock::answering(socket, move |request| match &request.line {
        line if line.ends_with("/_ping") => reply(200, "Api-Version: 1.41\r\n", "OK"),
        line if line.contains("/images/create") => {
            has_pulled.store(true, Ordering::SeqCst);
            progress.clone()
        }
        line if line.contains("/build") => reply(500, "", REFUSED),
        line if line.contains("/containers/create") && has_pulled.swap(false, Ordering::SeqCst) => {
            reply(500, "", REFUSED)
        }
        _ => reply(404, "", r#"{"message": "no such thing"}"#),
    })
}

pub fn declare(sandbox: &Sandbox, setting: &str) {
    let runtime = format!(r#"{{name: "container", {setting}}}"#);
    sandbox.write(
        "invowkfile.cue",
        format!(r#"cmds: [{{name: "x", script: "true", runtimes: [{runtime}]}}]"#),
    );
}

struct Pull {
    sandbox: Sandbox,
    engine: Mock,
}

impl Pull {
    fn new(progress: &str) -> Self {
        let sandbox = Sandbox::new();
        let engine = lacking_images(&sandbox.home().join("engine"), progress);
        let path = format!("{}:{SYSTEM_PATH}", sandbox.path("bin").display());
        Self { sandbox: sandbox.env("DOCKER_HOST", engine.address()).env("PATH", path), engine }
    }

    fn configure(&self, config: impl ToString) {
        self.sandbox.write("../home/.docker/config.json", config.to_string());
    }

    fn helper(&self, name: &str, script: &str) {
        self.sandbox.write_executable(
            format!("bin/docker-credential-{name}"),
            format!("#!/bin/sh\n{script}"),
        );
    }

    fn run(&self, image: &str) -> Outcome {
        declare(&self.sandbox, &format!("image: {image:?}"));
        self.sandbox.run(["cmd", "x"])
    }

    /// The login that a pull of this image sends, and stderr. The run must get past the pull.
    fn login(&self, image: &str) -> (Value, String) {
        let outcome = self.run(image);
        outcome.fails(1, &[REFUSED]);
        (self.header("/images/create", "X-Registry-Auth"), outcome.err())
    }

    fn header(&self, path: &str, name: &str) -> Value {
        let request = self.engine.requests(path).pop().unwrap();
        let decode = |text| serde_json::from_slice(&URL_SAFE.decode(text).unwrap()).unwrap();
        request.header(name).map(decode).unwrap_or_default()
    }
}

#[test]
fn a_pull_that_fails_after_its_200_shows_progress_once_and_the_error() {
    let layer = r#"{"status":"Downloading","id":"abc","progressDetail":{"current":1,"total":9}}"#;
    let pull = Pull::new(&format!(
        "{layer}\r\n{layer}\r\n{{\"errorDetail\":{{\"message\":\"disk is full\"}}}}"
    ));
    let outcome = pull.run("busybox");
    outcome.fails(1, &["cannot pull busybox: disk is full"]);
    assert_eq!(outcome.err().matches("abc: Downloading").count(), 1);
    assert_eq!(pull.engine.requests("/containers/create").len(), 1);
}

#[test]
fn exactly_one_tag_or_digest_is_asked_for() {
    let pull = Pull::new("");
    let digest = "0f".repeat(32);
    for (image, query) in [
        ("busybox", "fromImage=busybox&tag=latest"),
        ("localhost:5000/a/b", "fromImage=localhost%3A5000%2Fa%2Fb&tag=latest"),
        ("localhost:5000/a:1.2", "fromImage=localhost%3A5000%2Fa&tag=1.2"),
        (&format!("a:1@sha256:{digest}"), &format!("fromImage=a&tag=sha256%3A{digest}")),
    ] {
        pull.run(image).fails(1, &[REFUSED]);
        assert_eq!(
            pull.engine.requests("/images/create").pop().unwrap().line,
            format!("POST /v1.41/images/create?{query}")
        );
    }
}

#[test]
fn a_credential_store_is_asked_even_if_it_chatters() {
    let pull = Pull::new("");
    pull.configure(
        json!({"auths": {}, "credsStore": "all", "credHelpers": {"own.example": "own"}}),
    );
    pull.helper("all", r#"echo noise >&2; printf '{"Username":"%s","Secret":"%s"}' "$1" "$(cat)""#);
    pull.helper("own", r#"echo '{"Username":"<token>","Secret":"t"}'"#);
    let hub = "https://index.docker.io/v1/";
    assert_eq!(
        pull.login("a/b").0,
        json!({"username": "get", "password": hub, "serveraddress": hub})
    );
    assert_eq!(
        pull.login("own.example/a").0,
        json!({"identitytoken": "t", "serveraddress": "own.example"})
    );
}

#[test]
fn trouble_with_logins_is_a_warning_and_the_pull_goes_on() {
    let pull = Pull::new("");
    pull.configure(json!({"credsStore": "odd"}));
    let warns = |phrase: &str| {
        let (login, stderr) = pull.login("a");
        assert!(login.is_null() && stderr.contains(phrase), "{login} {stderr}");
    };
    warns("warning: the credential helper docker-credential-odd is not installed");
    pull.helper("odd", "echo locked; exit 1");
    warns("docker-credential-odd failed: locked");
    pull.helper("odd", "echo credentials not found in native keychain; exit 1");
    assert!(!pull.login("a").1.contains("its login"));
    pull.configure("{ broken");
    warns("config.json");
}

#[test]
fn a_written_login_goes_only_to_its_own_registry() {
    let pull = Pull::new("");
    let auths = json!({"https://one.example/v2/": {"auth": STANDARD.encode("me:p:?>~")}});
    pull.configure(format!("\u{feff}{}", json!({"auths": auths})));
    let login = json!({"username": "me", "password": "p:?>~", "serveraddress": "one.example"});
    assert_eq!(pull.login("one.example/a").0, login);
    assert_eq!(pull.login("two.example/a").0, Value::Null);
    pull.sandbox.write("Containerfile", "ARG AT=two.example\nFROM $AT/a");
    declare(&pull.sandbox, r#"containerfile: "Containerfile""#);
    pull.sandbox.run(["cmd", "x"]).fails(1, &[REFUSED]);
    assert_eq!(pull.header("/build", "X-Registry-Config"), Value::Null);
    pull.sandbox.write("Containerfile", "FROM --platform=linux one.example/a AS b\nFROM c");
    declare(&pull.sandbox, r#"containerfile: "Containerfile""#);
    pull.sandbox.run(["cmd", "x"]).fails(1, &["cannot build Containerfile", REFUSED]);
    assert_eq!(pull.header("/build", "X-Registry-Config"), json!({"one.example": login}));
}

#[test]
fn a_login_for_a_namespace_goes_only_to_images_beneath_it() {
    let pull = Pull::new("");
    let login = |user: &str| json!({"auth": STANDARD.encode(format!("{user}:p"))});
    pull.configure(json!({"auths": {
        "one.example": login("all"),
        "one.example/a": login("a"),
        "one.example/a/b": login("b"),
        "two.example/a": login("two"),
        "docker.io/library/c": login("hub"),
    }}));
    for (image, user) in [
        ("one.example/a/b:1", Some("b")),
        ("one.example/a/bc", Some("a")),
        ("one.example/c", Some("all")),
        ("two.example/b", None),
        ("c", Some("hub")),
    ] {
        assert_eq!(pull.login(image).0["username"].as_str(), user, "{image}");
    }
    pull.sandbox.write("Containerfile", "FROM two.example/b\nFROM two.example/a/c");
    declare(&pull.sandbox, r#"containerfile: "Containerfile""#);
    pull.sandbox.run(["cmd", "x"]).fails(1, &[REFUSED]);
    assert_eq!(pull.header("/build", "X-Registry-Config")["two.example"]["username"], "two");
}

#[test]
fn a_signal_ends_a_pull_that_has_stalled() {
    let sandbox = Sandbox::new();
    let engine = Mock::answering(&sandbox.home().join("engine"), |request| match &request.line {
        line if line.ends_with("/_ping") => reply(200, "", "OK"),
        line if line.contains("/images/create") => String::new(),
        _ => reply(404, "", ""),
    });
    declare(&sandbox, r#"image: "a""#);
    let sandbox = sandbox.env("DOCKER_HOST", engine.address());
    let running = sandbox.start(["cmd", "x"]);
    running.wait_for_stderr("Pulling a");
    running.signal(rustix::process::Signal::INT);
    running.finish().fails(-2, &[]);
    assert_eq!(std::fs::read_dir(sandbox.tmp()).unwrap().count(), 0);
}
