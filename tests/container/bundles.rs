//! Bundles with images, made on one engine and run on the other.

use crate::case::{Case, PERSISTENT};
use crate::engines::{self, Engine};
use crate::support::{Outcome, Running, Sandbox};

fn bundle(case: &Case, flags: &[&str]) -> Vec<u8> {
    let mut command = case.sandbox.ivk([&["bundle", "-o", "kit"], flags].concat());
    command.env("DOCKER_HOST", &case.address);
    let outcome = Running::start(command).close_stdin().finish();
    assert_eq!(outcome.status, 0, "{outcome:?}");
    std::fs::read(case.sandbox.path("kit")).unwrap()
}

fn run(case: &Case, machine: &Sandbox, engine: &Engine, script: &str) -> Outcome {
    let mut command = machine.command(case.sandbox.path("kit"));
    command.env("DOCKER_HOST", engine.address()).args([&case.name, "--", script]);
    Running::start(command).close_stdin().finish()
}

#[test]
fn a_bundle_brings_its_image_to_an_engine_that_has_never_seen_it() {
    let (Some(docker), Some(podman)) = (engines::docker(), engines::podman()) else { return };
    for (source, target) in [(docker, podman), (podman, docker)] {
        let case = Case::new(source, "");
        let image = source.import_edition(&case.name, "bundled");
        case.sandbox.write("data", "file\n");
        case.declare("", &format!("image: {image:?}"));
        let machine = Sandbox::new();
        bundle(&case, &[]);
        run(&case, &machine, target, "true").fails(1, &["does not pull", "--images"]);
        let first = bundle(&case, &["--images"]);
        case.sandbox.run(["bundle", "--list", "kit"]).shows(&[&image]);
        // The name means another image there.
        target.import_edition(&case.name, "local");
        let outcome = run(&case, &machine, target, "echo $EDITION; cat data");
        assert_eq!((outcome.status, &*outcome.out()), (0, "bundled\nfile\n"), "{outcome:?}");
        assert!(outcome.err().starts_with("Loading "), "{outcome:?}");
        run(&case, &machine, target, "echo $EDITION").prints("bundled\n");
        assert!(first == bundle(&case, &["--images"]), "{} gave other bytes", source.name);
    }
}

#[test]
fn a_containerfile_is_built_when_the_bundle_is_made_and_never_after() {
    let (Some(docker), Some(podman)) = (engines::docker(), engines::podman()) else { return };
    let case = Case::new(docker, "");
    let recipe = format!("FROM {}\nENV MADE={}\n", docker.image("busybox"), case.name);
    case.sandbox.write("Containerfile", recipe);
    case.declare("", &format!(r#"containerfile: "Containerfile", {PERSISTENT}"#));
    let machine = Sandbox::new();
    bundle(&case, &[]);
    run(&case, &machine, podman, "true").fails(1, &["does not build"]);
    bundle(&case, &["--images"]);
    assert_eq!(run(&case, &machine, podman, "echo $MADE >/kept").status, 0);
    run(&case, &machine, podman, "cat /kept").prints(format!("{}\n", case.name));
    let filter = format!("label=dev.invowk.command.namespace={}", case.name);
    let container = podman.ask(&["ps", "-aq", "--filter", &filter]);
    podman.ask(&["kill", &container]);
}
