//! The `depends_on` of a container runtime, which is checked inside the container.

use crate::support::{Outcome, Sandbox, Terminal};
use crate::{USER_CONFIG, engines};

struct Inside {
    sandbox: Sandbox,
    image: String,
}

impl Inside {
    fn of(image: &'static str) -> Option<Self> {
        let engine = engines::docker()?;
        let sandbox = Sandbox::new().env("DOCKER_HOST", engine.address()).env("HOST_ONLY", "1");
        Some(Self { sandbox, image: engine.image(image) })
    }

    fn declare(&self, depends_on: &str) -> &Sandbox {
        let runtime =
            format!(r#"name: "container", image: "{}", depends_on: {{{depends_on}}}"#, self.image);
        let command = format!(
            r#"name: "x", script: "echo ran", env: vars: TOKEN: "it's 42", runtimes: [{{{runtime}}}]"#
        );
        self.sandbox.write("invowkfile.cue", format!("cmds: [{{{command}}}]"))
    }

    fn attempt(&self, depends_on: &str) -> Outcome {
        self.declare(depends_on).run(["cmd", "x"])
    }
}

const ALL_HOLD: &str = r##"
    env_vars: [{alternatives: [{name: "NONE"}, {name: "TOKEN", validation: "^it's \\d+$"}]}]
    tools: [{alternatives: ["none", "invowk"]}]
    filepaths: [{alternatives: ["it's $(none)", "invowkfile.cue"], readable: true}]
    capabilities: [{alternatives: ["containers", "local-area-network"]}]
    cmds: [{alternatives: ["none", "x"]}, {alternatives: ["@invowkfile x"]}]
    custom_checks: [
        {name: "a", check_script: "echo b >&2; echo \" a$#\"; exit 3", expected_code: 3, expected_output: "^a0\nb$"},
        {alternatives: [{name: "b", check_script: "if"}, {name: "c", script: content: "true"}, {name: "d", check_script: ": >touched"}]},
    ]"##;

#[test]
fn all_six_kinds_hold_with_the_images_shell_or_ours() {
    for image in ["busybox", "user", "empty"] {
        let Some(inside) = Inside::of(image) else { return };
        inside.attempt(ALL_HOLD).prints("ran\n");
        assert!(!inside.sandbox.path("touched").exists());
    }
}

#[test]
fn every_passive_failure_is_reported_and_no_custom_check_runs() {
    let Some(inside) = Inside::of("busybox") else { return };
    let outcome = inside.attempt(
        r#"env_vars: [{alternatives: [{name: "HOST_ONLY"}]}, {alternatives: [{name: "TOKEN", validation: "^x"}]}]
        tools: [{alternatives: ["bash", "sh"]}, {alternatives: ["no-tool", "nor-this"]}]
        filepaths: [{alternatives: ["/usr/lib"]}, {alternatives: ["invowkfile.cue"], readable: true, executable: true}]
        capabilities: [{alternatives: ["tty"]}, {alternatives: ["containers"]}]
        cmds: [{alternatives: ["no-command"]}]
        custom_checks: [{name: "c", check_script: ": >touched"}]"#,
    );
    outcome.fails(
        1,
        &[
            "in the container",
            "`HOST_ONLY`: not set",
            "`TOKEN`: its value does not match",
            "`no-tool`: not found",
            "`nor-this`: not found",
            "`/usr/lib`: does not exist",
            "`invowkfile.cue`: missing permissions: execute",
            "`tty`: not available",
            "`containers`: not available",
            "`no-command`: not found",
        ],
    );
    assert!(!outcome.err().contains("42") && !outcome.err().contains("bash"), "{outcome:?}");
    assert!(!inside.sandbox.path("touched").exists());
}

#[test]
fn custom_checks_share_one_container_and_fail_in_the_hosts_words() {
    let Some(inside) = Inside::of("busybox") else { return };
    let checks = r#"custom_checks: [
        {name: "leave", check_script: "echo kept >/note"},
        {name: "code", check_script: "exit 125"},
        {name: "find", script: {content: "BEGIN { getline note <\"/note\"; print note }", interpreter: "awk -f"}, expected_output: "^lost"}]"#;
    inside.attempt(checks).fails(
        1,
        &[
            "`code`: returned exit code 125, expected 0",
            "`find`: its output \"kept\" does not match",
        ],
    );
}

#[test]
fn without_provisioning_the_image_alone_answers() {
    let Some(inside) = Inside::of("busybox") else { return };
    inside.sandbox.write(USER_CONFIG, "container: auto_provision: enabled: false");
    let variable = |pattern| {
        format!(r#"env_vars: [{{alternatives: [{{name: "TOKEN", validation: "{pattern}"}}]}}]"#)
    };
    inside.attempt(&variable("[0-9]+$")).prints("ran\n");
    inside
        .attempt(&(variable("^[0-9]") + r#", cmds: [{alternatives: ["x"]}]"#))
        .fails(1, &["`TOKEN`", "not provisioned"]);
}

#[test]
fn the_internet_is_probed_from_inside() {
    let Some(mut inside) = Inside::of("busybox") else { return };
    let on_host = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    inside.sandbox = inside
        .sandbox
        .env("IVK_INTERNET_PROBE", format!("http://{}", on_host.local_addr().unwrap()));
    inside
        .attempt(r#"capabilities: [{alternatives: ["internet"]}]"#)
        .fails(1, &["`internet`: not available"]);
    on_host.set_nonblocking(true).unwrap();
    assert!(on_host.accept().is_err(), "the request came from the host");
}

#[test]
fn a_terminal_is_judged_by_the_run_that_would_follow() {
    let Some(inside) = Inside::of("busybox") else { return };
    let sandbox = inside.declare(r#"capabilities: [{alternatives: ["tty"]}]"#);
    assert_eq!(Terminal::start(sandbox.ivk(["cmd", "x"])).finish().0, 1);
    let (status, text) = Terminal::start(sandbox.ivk(["cmd", "x", "-i"])).finish();
    assert!(status == 0 && text.contains("ran"), "{text}");
}

#[test]
fn a_module_that_stays_outside_because_others_cannot_read_it_is_named() {
    let Some(inside) = Inside::of("busybox") else { return };
    let module =
        crate::write_module(&inside.sandbox, crate::GLOBAL_MODULES, "m", &crate::saying("y", "y"));
    for private in ["", "invowkfile.cue"] {
        inside
            .sandbox
            .sh(&format!("chmod -R o+rX {module}; chmod o= {module}/{private}"))
            .prints("");
        let outcome = inside.attempt("");
        outcome.shows(&["ran"]);
        assert!(
            outcome.err().contains("m.invowkmod, which other users may not read"),
            "{outcome:?}"
        );
    }
}
