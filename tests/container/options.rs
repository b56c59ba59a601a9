//! `user`, `network`, `platform`, `build_args` and `target`.

use crate::case::{CALLER, Case, PERSISTENT};
use crate::support::{Running, Sandbox};

on_each_engine! {
    #[local]
    fn the_user_is_the_declared_one_or_the_caller(engine) {
        let mut case = Case::in_image(engine, "user", "");
        let Some(()) = case.drop_privileges() else { return };
        let declare = |settings: &str| case.declare("", &format!("image: {:?}, {settings}", engine.image("user")));
        case.run("touch made").fails(1, &["(4321) cannot write the workspace", r#"user: "caller""#]);
        case.run("exit 3").exits(3, "");
        declare(r#"user: "caller""#);
        case.run("touch made; id -u").prints(format!("{CALLER}\n"));
        declare(&format!(r#"user: "12:34", {PERSISTENT}"#));
        case.run("id -u; id -g").prints("12\n34\n");
        declare(PERSISTENT);
        case.run("true").fails(1, &[r#"user changed from "12:34" to the default"#]);
        declare(r#"user: "nobody-here""#);
        case.run("true").fails(1, &["nobody-here"]);
    }

    #[docker_api]
    fn the_network_is_the_declared_one(engine) {
        let case = Case::new(engine, r#"network: "none""#);
        case.run("ip -o address | grep -v -c ' lo '").exits(1, "0\n");
        case.declare("", &format!(r#"{}, network: "no-such-network""#, case.busybox()));
        let outcome = case.run("echo ran");
        outcome.fails(1, &["no-such-network"]);
        assert!(!outcome.err().contains("Pulling"), "{outcome:?}");
        case.leaves_nothing();
    }

    #[docker_api]
    fn the_declared_platform_wins_over_the_default(engine) {
        let own = engine.ask(&["image", "inspect", "-f", "{{.Architecture}}", &engine.image("busybox")]);
        let case = Case::new(engine, &format!(r#"platform: "linux/{own}""#));
        let mut command = case.ivk(&["--", "echo ran"]);
        command.env("DOCKER_DEFAULT_PLATFORM", "linux/s390x");
        Running::start(command).close_stdin().finish().prints("ran\n");
    }

    #[docker_api]
    fn build_arguments_and_the_target_each_make_another_image(engine) {
        let case = Case::new(engine, "");
        let text = "ARG BASE\nFROM $BASE AS first\nARG WORD=usual\nENV SAID=$WORD\nFROM first\nENV SAID=last";
        case.sandbox.write("Containerfile", text);
        let said = |arguments: &str, rest: &str| {
            let base = engine.image("busybox");
            case.declare("", &format!(r#"containerfile: "Containerfile", build_args: {{BASE: {base:?}, {arguments}}}, {rest}"#));
            case.run("echo $SAID")
        };
        assert_eq!(said("", "").out(), "last\n");
        assert_eq!(said("", r#"target: "first""#).out(), "usual\n");
        assert_eq!(said(r#"WORD: "a&b=c""#, r#"target: "first""#).out(), "a&b=c\n");
        said("", r#"target: "first""#).prints("usual\n");
        said("", r#"target: "typo""#).fails(1, &["typo"]);
    }
}

#[test]
fn a_setting_that_is_malformed_or_without_effect_is_refused_at_its_place() {
    for (settings, phrase) in [
        (r#"user: "a b""#, "USER:GROUP"),
        (r#"platform: "windows/amd64""#, "linux/ARCHITECTURE"),
        (r#"network: """#, "a network's name"),
        (r#"network: "host", ports: ["80"]"#, "`ports` has no effect on the network `host`"),
        (r#"target: "a""#, "`target` has no effect without `containerfile`"),
        (r#"build_args: A: "b""#, "`build_args` has no effect"),
        (r#"netwrk: "a""#, "did you mean `network`?"),
    ] {
        let sandbox = Sandbox::new();
        crate::pulling::declare(&sandbox, &format!(r#"image: "a", {settings}"#));
        sandbox.run(["cmd", "x"]).fails(1, &["invowkfile.cue:1:", phrase]);
    }
}

#[test]
fn the_dry_run_shows_each_setting() {
    let sandbox = Sandbox::new();
    sandbox.write("Containerfile", "");
    let settings = r#"containerfile: "Containerfile", user: "caller", network: "inner", platform: "linux/arm64"
        build_args: A: "b", target: "early", ports: ["8080:80"], volumes: ["./a:/a:ro"]"#;
    crate::pulling::declare(&sandbox, settings);
    sandbox.run(["cmd", "x", "--ivk-dry-run"]).shows(&[
        "User: caller",
        "Network: inner",
        "linux/arm64",
        "A=b",
        "Target: early",
        "127.0.0.1:8080:80/tcp",
        "./a:/a:ro",
    ]);
}
