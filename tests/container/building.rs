//! Images that are built from a containerfile.

use crate::case::{Case, PERSISTENT};
use crate::engines::Engine;
use crate::support::{Outcome, Running, Sandbox};
use serde_json::json;

const SETTING: &str = r#"containerfile: "build/Containerfile""#;

fn project(engine: &'static Engine, instructions: &str) -> Case {
    let case = Case::new(engine, "");
    case.declare("", SETTING);
    write(&case, instructions);
    case
}

fn write(case: &Case, instructions: &str) {
    let base = case.engine.image("busybox");
    case.sandbox.write("build/Containerfile", format!("FROM {base}\n{instructions}\n"));
}

fn builds(outcome: &Outcome) -> usize {
    outcome.err().matches("FROM ").count()
}

on_each_engine! {
    #[docker_api]
    fn an_image_is_built_when_it_is_absent_edited_or_forced(engine) {
        let case = project(engine, "ENV V=one");
        let first = case.run("echo $V");
        assert_eq!((first.out(), builds(&first)), ("one\n".into(), 1), "{first:?}");
        case.run("echo $V").prints("one\n");
        write(&case, "ENV V=two");
        case.run("echo $V").shows(&["two\n"]);
        case.declare(r#"finally: "true""#, &format!(r#"{SETTING}, depends_on: tools: [{{alternatives: ["sh"]}}]"#));
        let forced = case.run_with(&["--ivk-force-rebuild", "--", "echo $V"]);
        assert_eq!((forced.out(), builds(&forced)), ("two\n".into(), 1), "{forced:?}");
    }

    #[docker_api]
    fn an_image_follows_what_it_copies_and_its_base_and_keeps_the_cache(engine) {
        let case = Case::new(engine, "");
        case.declare("", SETTING);
        let base = engine.import_edition(&case.name, "one");
        let slow_step = "RUN cat /proc/sys/kernel/random/uuid >/stamp";
        case.sandbox.write("build/Containerfile", format!("FROM {base}\n{slow_step}\nCOPY src /src/\nCOPY link /linked"));
        case.sandbox.write("src/a", "1\n").write(".dockerignore", "**/*.log\nnotes").write("target", "x\n");
        std::os::unix::fs::symlink("target", case.sandbox.path("link")).unwrap();
        let stamp = case.run("cat /stamp").out();
        case.sandbox.write("src/a", "1\n").write("src/a.log", "").write("notes", "");
        case.run("cat /src/a").prints("1\n");
        case.sandbox.write("src/a", "2\n");
        assert_eq!(case.run("cat /src/a /stamp").out(), format!("2\n{stamp}"));
        case.sandbox.write("target", "y\n");
        assert_eq!(case.run("cat /linked").out(), "y\n");
        engine.import_edition(&case.name, "two");
        assert_eq!(case.run("echo $EDITION").out(), "two\n");
    }

    #[docker_api]
    fn a_persistent_container_is_refused_once_its_image_is_built_anew(engine) {
        let case = project(engine, "COPY version /\nRUN cat /proc/sys/kernel/random/uuid >/stamp");
        case.declare("", &format!("{SETTING}, {PERSISTENT}"));
        case.sandbox.write("version", "1\n");
        case.run("cat /version").shows(&["1\n"]);
        case.sandbox.write("unrelated", "");
        case.run("cat /version").prints("1\n");
        case.sandbox.write("version", "2\n");
        case.run("cat /version").fails(1, &["no longer names", "rm -f"]);
        case.sandbox.write("version", "1\n");
        case.run("cat /version").prints("1\n");
        case.run_with(&["--ivk-force-rebuild", "--", "true"]).fails(1, &["FROM ", "no longer names"]);
    }

    fn a_command_is_stale_once_its_image_is_another(engine) {
        let case = Case::new(engine, "");
        let image = engine.import_edition(&case.name, "one");
        case.declare(r#"sources: ["*.cue"], outputs: ["out"], script: "echo $EDITION >>out""#, &format!("image: {image:?}"));
        let run_twice = || (0..2).for_each(|_| assert_eq!(case.run_with(&[]).status, 0));
        run_twice();
        engine.import_edition(&case.name, "two");
        run_twice();
        assert_eq!(case.sandbox.read("out"), "one\ntwo\n");
    }

    #[docker_api]
    fn the_ignore_file_decides_what_the_build_sees(engine) {
        let case = project(engine, "COPY . /context");
        let rules = "\u{feff}# secrets\r\n/secret \r\n**/*.log\n\ndocs\n!docs/keep.md\nbuild\n*.cue\n.dockerignore\n**.tmp\n";
        case.sandbox.write(".dockerignore", rules);
        let long = format!("sub/{}", "n".repeat(150));
        for name in ["secret", "sub/secret", "a.log", "sub/b.log", "docs/keep.md", "docs/other.md", "sub/c.tmp", &long] {
            case.sandbox.write(name, "");
        }
        std::os::unix::fs::symlink("/nowhere", case.sandbox.path("link")).unwrap();
        let outcome = case.run("cd /context; find * ! -type d | sort");
        assert_eq!(outcome.out(), format!("docs/keep.md\nlink\n{long}\nsub/secret\n"), "{outcome:?}");
    }

    #[local]
    fn each_engine_prefers_its_own_ignore_file(engine) {
        let case = project(engine, "COPY sub /context");
        case.sandbox.write(".dockerignore", "sub/[!p]");
        case.sandbox.write(".containerignore", "sub/[!d]\n.containerignore");
        for name in ["sub/!", "sub/d", "sub/p", "sub/z"] {
            case.sandbox.write(name, "");
        }
        let outcome = case.run("ls /context");
        assert_eq!(outcome.out(), format!("{}\nz\n", &engine.name[..1]), "{outcome:?}");
    }

    #[docker_api]
    fn a_failed_build_is_an_error_with_its_output(engine) {
        let case = project(engine, "RUN echo $((6 * 7)); exit 3");
        case.run("echo ran").fails(1, &["42\n", "cannot build build/Containerfile"]);
        write(&case, "NONSENSE here");
        case.run("echo ran").fails(1, &["cannot build", "NONSENSE"]);
        case.leaves_nothing();
    }
}

#[test]
fn a_file_that_needs_buildkit_goes_to_the_docker_program() {
    let Some(engine) = crate::engines::docker() else { return };
    let case = project(engine, "RUN \\\n  --mount=type=cache,target=/c true");
    let run = || {
        let mut command = case.ivk(&["--", "echo ran"]);
        command.env("PATH", case.sandbox.path("bin")).env("BUILDX_BUILDER", "elsewhere");
        Running::start(command).close_stdin().finish()
    };
    run().fails(1, &["needs BuildKit for `RUN --mount`", "no docker program"]);
    write(&case, "ARG TARGETARCH");
    run().fails(1, &["needs BuildKit for `ARG TARGETARCH`"]);
    write(&case, "FROM --platform=${BUILDPLATFORM} scratch");
    run().fails(1, &["needs BuildKit for `FROM --platform=${BUILDPLATFORM}`"]);
    case.sandbox.write_executable(
        "bin/docker",
        "#!/bin/sh\necho \"$DOCKER_BUILDKIT $DOCKER_HOST $1$BUILDX_BUILDER\" >&2; exit 1",
    );
    run().fails(1, &[&format!("1 {} build\n", case.address), "`docker build` failed"]);
}

#[test]
fn a_watch_wakes_for_the_containerfile_and_what_it_copies() {
    let Some(engine) = crate::engines::docker() else { return };
    let case = project(engine, "COPY conf /conf");
    case.declare(r#"sources: ["*.cue"], script: "echo saw $(cat /conf/*)""#, SETTING);
    case.sandbox.write("conf/a", "one\n");
    let running = Running::start(case.ivk(&["-W"]));
    running.wait_for_stdout("saw one\n");
    case.sandbox.write("conf/b", "two\n");
    running.wait_for_stdout("saw one two\n");
    write(&case, "COPY . /conf\nRUN rm -r /conf/* && echo three >/conf/a");
    running.wait_for_stdout("saw three\n");
    write(&case, "COPY . /all\nRUN mkdir /conf && cat /all/n* >/conf/a || echo none >/conf/a");
    running.wait_for_stdout("saw none\n");
    case.sandbox.write("new", "four\n");
    running.wait_for_stdout("saw four\n");
}

#[test]
fn dockers_proxy_settings_reach_builds_and_scripts() {
    let Some(engine) = crate::engines::docker() else { return };
    let case = project(engine, "RUN echo $HTTP_PROXY $no_proxy >/seen");
    let configure = |proxies: serde_json::Value| {
        case.sandbox.write("../home/.docker/config.json", json!({"proxies": proxies}).to_string());
    };
    let usual = json!({"httpProxy": "http://a.invalid", "noProxy": "b,c"});
    configure(json!({"default": usual}));
    let script = "cat /seen; echo $http_proxy $NO_PROXY";
    assert_eq!(case.run(script).out(), "http://a.invalid b,c\n".repeat(2));
    configure(json!({"default": usual, &case.address: {"noProxy": "own"}}));
    case.run("echo $http_proxy $NO_PROXY").prints("own\n");
}

#[test]
fn an_image_that_cannot_be_had_is_refused_before_any_request() {
    for (setting, phrase) in [
        (r#"containerfile: "Nofile""#, "containerfile not found at"),
        (
            r#"image: "MCR.microsoft.com/windows/servercore""#,
            "windows container images are not supported",
        ),
    ] {
        let sandbox = Sandbox::new();
        let engine = crate::pulling::lacking_images(&sandbox.home().join("engine"), "");
        crate::pulling::declare(&sandbox, setting);
        sandbox.env("DOCKER_HOST", engine.address()).run(["cmd", "x"]).fails(1, &[phrase]);
        assert!(engine.requests("").is_empty());
    }
}
