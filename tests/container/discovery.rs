//! Which engine is used, and with which version of its API. The machine's own sockets are hidden.

use crate::mock::{Mock, reply};
use crate::pulling::declare;
use crate::support::{self, Outcome, Running, Sandbox};
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;

/// Answers a ping with these headers, and a creation with its name and the request's line.
fn engine(socket: &Path, name: &'static str, headers: &'static str) -> Mock {
    Mock::answering(socket, move |request| match &request.line {
        line if line.ends_with("/_ping") => reply(200, headers, "OK"),
        line if line.contains("/create") => reply(500, "", &format!("{name} got {line}")),
        _ => reply(404, "", ""),
    })
}

fn project() -> Option<Sandbox> {
    support::root()?;
    let sandbox = Sandbox::new();
    declare(&sandbox, r#"image: "a""#);
    let own = sandbox.home().join("run");
    Some(sandbox.env("XDG_RUNTIME_DIR", own))
}

fn run(sandbox: &Sandbox, variables: &[(&str, &str)]) -> Outcome {
    let mut command = sandbox.command("unshare");
    command.args(["-m", "sh", "-c", r#"mount -t tmpfs none /run && exec "$0" cmd x"#]);
    command.arg(support::binary()).envs(variables.iter().copied());
    Running::start(command).close_stdin().finish()
}

#[test]
fn the_api_version_is_the_lower_of_ours_and_the_engines() {
    let Some(sandbox) = project() else { return };
    for (headers, version) in [
        ("Api-Version: 1.41\r\n", "v1.41"),
        ("Api-Version:\r\n\t1.40\r\n", "v1.40"),
        ("Api-Version: 1.100\r\n", "v1.44"),
    ] {
        let mock = engine(&sandbox.home().join(version), "it", headers);
        run(&sandbox, &[("DOCKER_HOST", &mock.address())])
            .fails(1, &[&format!("it got POST /{version}/")]);
        assert_eq!(mock.requests("")[0].line, "GET /_ping");
    }
}

#[test]
fn with_no_engine_every_place_is_listed_with_how_to_start_one() {
    let Some(sandbox) = project() else { return };
    let places = [
        "/var/run/docker.sock",
        "home/run/docker.sock",
        "home/run/podman/podman.sock",
        "systemctl",
    ];
    run(&sandbox, &[]).fails(1, &places);
    sandbox.write("../home/.config/invowk/config.cue", r#"container_engine: "podman""#);
    run(&sandbox, &[]).fails(1, &["container engine 'podman' is not available"]);
}

#[test]
fn engines_are_tried_in_order_and_the_preferred_kind_wins() {
    let Some(sandbox) = project() else { return };
    let home = sandbox.home();
    let _rootless =
        engine(&home.join("run/podman/podman.sock"), "rootless", "Libpod-Api-Version: 4\r\n");
    run(&sandbox, &[]).fails(1, &["rootless got"]);

    let context = engine(&home.join("context"), "context", "");
    // The SHA-256 of `abc`.
    let id = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let meta = format!(r#"{{"Endpoints": {{"docker": {{"Host": {:?}}}}}}}"#, context.address());
    sandbox.write(home.join(format!(".docker/contexts/meta/{id}/meta.json")), meta);
    run(&sandbox, &[("DOCKER_CONTEXT", "abc")]).fails(1, &["context got"]);
    sandbox.write(home.join(".docker/config.json"), r#"{"currentContext": "abc"}"#);
    run(&sandbox, &[]).fails(1, &["context got"]);
    run(&sandbox, &[("DOCKER_CONTEXT", "typo")]).fails(1, &["Docker context `typo`"]);

    let named = engine(&home.join("named"), "named", "");
    run(&sandbox, &[("DOCKER_HOST", &named.address())]).fails(1, &["named got"]);
    sandbox.write(home.join(".config/invowk/config.cue"), r#"container_engine: "podman""#);
    run(&sandbox, &[("DOCKER_HOST", &named.address())]).fails(1, &["named got"]);
    let both = [("DOCKER_HOST", &*context.address()), ("CONTAINER_HOST", &named.address())];
    run(&sandbox, &both).fails(1, &["named got"]);
    let _docker = engine(&home.join("run/docker.sock"), "docker", "");
    run(&sandbox, &[("DOCKER_CONTEXT", "default")]).fails(1, &["rootless got"]);
}

#[test]
fn a_named_engine_is_the_only_one_tried() {
    let Some(sandbox) = project() else { return };
    let silent = Mock::answering(&sandbox.home().join("silent"), |_| String::new());
    let live = engine(&sandbox.home().join("run/docker.sock"), "live", "");
    let down = format!("unix://{}/down", sandbox.home().display());
    run(&sandbox, &[("DOCKER_HOST", &silent.address())])
        .fails(1, &["(DOCKER_HOST): no answer within"]);
    run(&sandbox, &[("CONTAINER_HOST", &down)]).fails(1, &["not available", "(CONTAINER_HOST)"]);
    run(&sandbox, &[("DOCKER_HOST", &down), ("CONTAINER_HOST", &live.address())])
        .fails(1, &["(DOCKER_HOST)"]);
    assert!(live.requests("").is_empty());
}

#[test]
fn plain_tcp_is_never_spoken_where_tls_is_asked_for() {
    let Some(sandbox) = project() else { return };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("tcp://{}", listener.local_addr().unwrap());
    run(&sandbox, &[("DOCKER_HOST", &address), ("DOCKER_TLS_VERIFY", "1")])
        .fails(1, &["TLS needs", "ca.pem"]);
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn a_request_over_tcp_names_its_host() {
    let Some(sandbox) = project() else { return };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap();
    let server = std::thread::spawn(move || {
        let mut streams = listener.incoming().flatten();
        streams.find_map(|stream| BufReader::new(stream).lines().nth(1)?.ok())
    });
    run(&sandbox, &[("DOCKER_HOST", &format!("tcp://{host}"))]).fails(1, &["not available"]);
    assert_eq!(server.join().unwrap(), Some(format!("Host: {host}")));
}

#[test]
fn a_reply_that_is_cut_or_is_not_http_is_an_error() {
    let Some(sandbox) = project() else { return };
    for (index, (answer, phrase)) in
        [("HTTP/1.1 200", "closed before"), ("hello\r\n\r\n", "not HTTP")].into_iter().enumerate()
    {
        let mock = Mock::answering(&sandbox.home().join(index.to_string()), move |request| {
            if request.line.ends_with("/_ping") { reply(200, "", "OK") } else { answer.into() }
        });
        run(&sandbox, &[("DOCKER_HOST", &mock.address())])
            .fails(1, &["connection to the engine failed", phrase]);
    }
}
