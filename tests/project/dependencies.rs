//! `depends_on` on the host.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::thread;

use rustix::process::Signal;

use crate::support::{self, Outcome, Running, Sandbox, Terminal};
use crate::{Dialect, run_in, write_module};

fn requiring(depends_on: &str) -> String {
    format!(r#"cmds: [{{name: "x", script: "echo ran", depends_on: {{{depends_on}}}}}]"#)
}

fn attempt(sandbox: &Sandbox, depends_on: &str) -> Outcome {
    sandbox.write("invowkfile.cue", requiring(depends_on)).run(["cmd", "x"])
}

fn capability(name: &str) -> String {
    format!(r#"capabilities: [{{alternatives: ["{name}"]}}]"#)
}

#[test]
fn every_level_and_passive_kind_is_reported_together() {
    for (dialect, runtime) in Dialect::ON_HOST {
        let fields = r#"depends_on: {filepaths: [{alternatives: ["no-file"]}], cmds: [{alternatives: ["no-command"]}]
            custom_checks: [{name: "c", check_script: ": >touched"}]}"#;
        let command = dialect.command("x", runtime, "echo ran", fields);
        let command =
            command.replace("runtimes:", &format!("depends_on: {}, runtimes:", capability("tty")));
        let sandbox = Sandbox::with_invowkfile(format!(
            r#"cmds: [{command}]
            depends_on: {{tools: [{{alternatives: ["no-tool", "nor-this"]}}], env_vars: [{{alternatives: [{{name: "NO_VAR"}}]}}]}}"#
        ));
        sandbox
            .run(["cmd", "x"])
            .fails(1, &["`x`", "no-file", "no-command", "no-tool", "nor-this", "NO_VAR", "tty"]);
        assert!(
            !sandbox.path("touched").exists(),
            "a custom check ran without what it may rely on"
        );
        sandbox.run(["cmd", "x", "--ivk-dry-run"]).shows(&["echo ran"]);
    }
}

#[test]
fn one_alternative_is_enough_and_a_command_is_never_run() {
    for (dialect, runtime) in Dialect::ON_HOST {
        let fields = r#"depends_on: {tools: [{alternatives: ["no-tool", "sh"]}], cmds: [{alternatives: ["none", "other"]}]
            filepaths: [{alternatives: ["none", "invowkfile.cue"], readable: true}]
            env_vars: [{alternatives: [{name: "NONE"}, {name: "HOME"}]}]
            custom_checks: [{alternatives: [{name: "a", check_script: "false"}, {name: "b", check_script: "true"},
                {name: "c", check_script: ": >touched"}]}]}"#;
        let commands = [
            dialect.command("x", runtime, "echo ran", fields),
            dialect.command("other", runtime, "echo no", ""),
        ];
        let sandbox = Sandbox::with_invowkfile(format!("cmds: [{}]", commands.join(",")));
        sandbox.run(["cmd", "x"]).prints("ran\n");
        assert!(!sandbox.path("touched").exists());
    }
}

#[test]
fn variables_are_the_callers_and_their_values_are_never_shown() {
    let sandbox = Sandbox::new().env("EMPTY", "").env("TOKEN", "hunter2");
    let variable = |fields: &str| format!("env_vars: [{{alternatives: [{{{fields}}}]}}]");
    attempt(&sandbox, &variable(r#"name: "EMPTY""#)).prints("ran\n");
    attempt(&sandbox, &variable(r#"name: "TOKEN", validation: "r\\d$""#)).prints("ran\n");
    let refused = attempt(&sandbox, &variable(r#"name: "TOKEN", validation: "^gh_""#));
    refused.fails(1, &["TOKEN", "^gh_"]);
    assert!(!refused.err().contains("hunter2"));
    sandbox
        .write("invowkfile.cue", requiring(&variable(r#"name: "A""#)) + r#", env: vars: A: "1""#);
    sandbox.run(["cmd", "x", "-E", "A=1"]).fails(1, &["`A`: not set"]);
}

#[test]
fn paths_start_at_the_invowkfile_and_need_their_permissions() {
    let Some(()) = support::root() else { return };
    let sandbox = Sandbox::new();
    let needs = r#"filepaths: [{alternatives: ["data"], readable: true, writable: true, executable: true}]"#;
    write_module(&sandbox, "", "m", &requiring(needs));
    sandbox.write("data", "").run(["cmd", "x"]).fails(1, &["`data`: does not exist"]);
    sandbox
        .write("m.invowkmod/data", "")
        .run(["cmd", "x"])
        .fails(1, &["missing permissions: execute"]);
    sandbox.write_executable("m.invowkmod/data", "").run(["cmd", "x"]).prints("ran\n");
    sandbox.write_executable("ivk", std::fs::read(support::binary()).unwrap());
    let mut as_nobody = sandbox.command(sandbox.path("ivk"));
    as_nobody.args(["cmd", "x"]).uid(65534).gid(65534);
    Running::start(as_nobody).finish().fails(1, &["missing permissions: write\n"]);
}

#[test]
fn a_custom_check_is_judged_by_its_code_and_trimmed_output() {
    let sandbox = Sandbox::new();
    for spelling in
        ["check_script: $", "script: content: $", r#"script: {content: $, interpreter: "env sh"}"#]
    {
        let check = |script: &str, fields: &str| {
            format!(
                r#"custom_checks: [{{name: "c", {}, {fields}}}]"#,
                spelling.replace('$', &format!("{script:?}"))
            )
        };
        attempt(&sandbox, &check("echo hidden; exit 3", "expected_code: 3")).prints("ran\n");
        attempt(&sandbox, &check("exit 3", ""))
            .fails(1, &["`c`: returned exit code 3, expected 0"]);
        attempt(&sandbox, &check("echo ' a'; echo b >&2", r#"expected_output: "^a\nb$""#))
            .prints("ran\n");
        attempt(&sandbox, &check("echo 1.2", r#"expected_output: "^2""#))
            .fails(1, &["\"1.2\"", "`^2`"]);
    }
}

#[test]
fn all_custom_checks_are_reported() {
    let checks = r#"custom_checks: [{name: "one", check_script: "false"},
        {name: "two", script: {content: "x", interpreter: "no-such-program"}}]"#;
    attempt(&Sandbox::new(), checks).fails(1, &["`one`", "`two`", "no-such-program"]);
}

#[test]
fn a_custom_check_has_the_projects_directory_the_callers_environment_and_no_input() {
    let script = r#""test -f here && test \"$A\" = raw && test -z \"$(/bin/cat)$*\"""#;
    for spelling in ["check_script", "script: content"] {
        let checks = format!(r#"custom_checks: [{{name: "c", {spelling}: {script}}}]"#);
        let root = r#", env: {vars: A: "declared"}, workdir: "..", default_shell: "bash""#;
        let sandbox = Sandbox::with_invowkfile(requiring(&checks) + root).env("A", "raw");
        sandbox.write("here", "").write("sub/f", "");
        run_in(&sandbox, "sub", &["cmd", "x"]).prints("ran\n");
        let mut command = sandbox.ivk(["cmd", "x", "-E", "A=flag", "--", "argument"]);
        command.current_dir(sandbox.path("sub"));
        Running::start(command).feed("input").finish().prints("ran\n");
    }
}

#[test]
fn a_timeout_or_a_signal_ends_a_check_and_the_script_never_starts() {
    let checks = r#"custom_checks: [{name: "c", check_script: "echo $$ >pid; exec sleep 99"}]"#;
    let sandbox = Sandbox::with_invowkfile(requiring(checks));
    let running = sandbox.start(["cmd", "x"]);
    let pid = sandbox.wait_for_line("pid");
    running.signal(Signal::TERM);
    running.finish().exits(143, "");
    assert!(!support::is_alive(&pid));
    sandbox.write(
        "invowkfile.cue",
        requiring(checks).replace("depends_on", r#"timeout: "100ms", depends_on"#),
    );
    sandbox.run(["cmd", "x"]).fails(124, &["timed out"]);
}

#[test]
fn the_tty_capability_needs_a_terminal() {
    let sandbox = Sandbox::with_invowkfile(requiring(&capability("tty")));
    assert_eq!(Terminal::start(sandbox.ivk(["cmd", "x"])).finish(), (0, "ran\r\n".into()));
}

#[test]
fn the_containers_capability_needs_an_engine_that_answers() {
    let sandbox = Sandbox::new();
    let path = sandbox.path("bin");
    let sandbox = sandbox.env("PATH", path);
    attempt(&sandbox, &capability("containers")).fails(1, &["neither podman nor docker"]);
    sandbox.write_executable("bin/podman", "#!/bin/sh\nexit 1");
    attempt(&sandbox, &capability("containers")).fails(1, &["neither podman nor docker"]);
    sandbox.write_executable("bin/docker", "#!/bin/sh\necho noise; test $1 = version");
    attempt(&sandbox, &capability("containers")).prints("ran\n");
}

#[test]
fn the_network_capability_needs_an_address_beyond_loopback() {
    let (Some(()), Some(unshare), Some(busybox)) =
        (support::root(), support::program("unshare"), support::program("busybox"))
    else {
        return;
    };
    let sandbox = Sandbox::with_invowkfile(requiring(&capability("local-area-network")));
    let in_own_network = |setup: &str| {
        let mut command = sandbox.command(&unshare);
        let script = format!(
            r#"ip() {{ "$1" ip "${{@:2}}"; }}; set -e; B=$1; ip $B link set lo up; {setup} exec "$0" cmd x"#
        );
        command.args(["--net", "bash", "-c", &script]).arg(support::binary()).arg(&busybox);
        Running::start(command).close_stdin().finish()
    };
    let interface = |address| {
        format!(
            "ip $B link add b type bridge; ip $B addr add {address} dev b; ip $B link set b up;"
        )
    };
    in_own_network("").fails(1, &["local-area-network"]);
    in_own_network(&interface("169.254.7.7/16")).fails(1, &["local-area-network"]);
    in_own_network(&interface("192.0.2.1/24")).prints("ran\n");
}

/// Answers one request with this status, and gives its request line.
fn serve_once(status: u16) -> (String, thread::JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let server = thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let head =
            BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let head: Vec<_> = head.collect();
        write!(stream, "HTTP/1.1 {status} X\r\nContent-Length: 0\r\n\r\n").unwrap();
        head[0].clone()
    });
    (url, server)
}

#[test]
fn the_internet_capability_is_one_request_that_honours_proxies() {
    let probing = |url: &str| {
        Sandbox::with_invowkfile(requiring(&capability("internet"))).env("IVK_INTERNET_PROBE", url)
    };
    let (url, server) = serve_once(404);
    probing(&format!("{url}/probe")).run(["cmd", "x"]).prints("ran\n");
    assert_eq!(server.join().unwrap(), "GET /probe HTTP/1.1");
    probing(&url).run(["cmd", "x"]).fails(1, &["`internet`", &url]);
    let (inside, server) = serve_once(204);
    Sandbox::new().run(["internal", "probe", "internet", &inside]).prints("");
    server.join().unwrap();
    let (proxy, server) = serve_once(502);
    probing(&url).env("http_proxy", proxy).run(["cmd", "x"]).fails(1, &["`internet`"]);
    assert!(server.join().unwrap().contains(url.trim_start_matches("http://")));
}

#[test]
fn a_signal_ends_the_wait_for_a_silent_probe() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let sandbox =
        Sandbox::with_invowkfile(requiring(&capability("internet"))).env("IVK_INTERNET_PROBE", url);
    let running = sandbox.start(["cmd", "x"]);
    let _connection = listener.accept().unwrap();
    running.signal(Signal::TERM);
    running.finish().exits(143, "");
}

#[test]
fn a_graphs_guards_are_checked_before_any_need_starts() {
    let tools = serde_json::json!({"tools": [{"alternatives": ["nosuch"]}]});
    let check =
        serde_json::json!({"custom_checks": [{"name": "clean", "script": "cat why; false"}]});
    let sandbox = Sandbox::with_commands(serde_json::json!([
        {"name": "upload", "script": "touch uploaded"},
        {"name": "scripted", "needs": ["upload"], "script": ":", "depends_on": tools},
        {"name": "group", "needs": ["upload"], "depends_on": check},
    ]));
    sandbox.write("why", "commit first").write("sub/f", "");
    sandbox.cmd("scripted").fails(1, &["tool `nosuch`"]);
    sandbox.sh("cd sub; ivk cmd group").fails(1, &["check `clean`", "commit first"]);
    assert!(!sandbox.path("uploaded").exists());
}
