//! `ivk container`. It sees all that is on an engine, so a proxy hides what other tests have made.

use crate::case::{Case, PERSISTENT};
use crate::mock::Mock;
use crate::support::{Outcome, Running};
use serde_json::Value;

/// Lists only what comes from the image with this label.
fn narrow_lists(case: &mut Case) -> Mock {
    let filter = format!("filters=%7B%22label%22%3A%5B%22owner%3D{}%22%5D%7D", case.name);
    let socket = case.sandbox.home().join("proxy");
    let proxy = Mock::before(&case.engine.socket, &socket, 1 << 16, move |request| {
        if let Some((path, _)) = request.line.split_once("/networks?") {
            request.line = format!("{path}/networks?{filter}");
        } else if request.line.ends_with("/images/json") {
            request.line += &format!("?{filter}");
        } else if request.line.contains("/containers/json?") {
            request.line += &format!("&{filter}");
        }
    });
    case.address = proxy.address();
    proxy
}

fn container(case: &Case, words: &[&str]) -> Outcome {
    let mut command = case.sandbox.ivk([&["container"], words].concat());
    command.current_dir("/").env("DOCKER_HOST", &case.address);
    Running::start(command).close_stdin().finish()
}

/// The state of each container, and whether each image is outdated.
fn states(case: &Case) -> Vec<String> {
    let listed: Value =
        serde_json::from_str(&container(case, &["list", "--ivk-json"]).out()).unwrap();
    let field = |list: &str, name: &'static str| {
        listed[list]
            .as_array()
            .unwrap()
            .iter()
            .map(move |row| row[name].to_string().replace('"', ""))
    };
    let mut states: Vec<_> =
        field("containers", "state").chain(field("images", "outdated")).collect();
    states.sort();
    states
}

fn build(case: &Case, edition: &str, settings: &str) {
    let base = case.engine.image("busybox");
    case.sandbox.write(
        "Containerfile",
        format!("FROM {base}\nLABEL owner={} edition={edition}", case.name),
    );
    case.declare("", &format!(r#"containerfile: "Containerfile", {settings}"#));
    case.run("echo ran").shows(&["ran\n"]);
}

on_each_engine! {
    #[docker_api]
    fn what_is_listed_can_be_removed_and_nothing_else(engine) {
        let mut case = Case::new(engine, "");
        let _proxy = narrow_lists(&mut case);
        container(&case, &["list"]).prints("No persistent containers or built images\n");
        build(&case, "1", PERSISTENT);
        let name = case.container();
        let listing = container(&case, &["list"]);
        listing.shows(&[&name, "running", &case.sandbox.path("Containerfile").display().to_string()]);
        let image = listing.out().lines().last().unwrap().split(' ').next().unwrap().to_owned();
        container(&case, &["remove", &name, &engine.image("busybox")]).fails(1, &["is no persistent container"]);
        container(&case, &["remove", &image]).fails(1, &[&format!("`{name}` uses it")]);
        assert_eq!(states(&case), ["false", "running"]);
        container(&case, &["remove", &image, &name]).prints(format!("Removed {name}\nRemoved {image}\n"));
        assert!(states(&case).is_empty());
        let state = case.sandbox.home().join(".local/state/invowk");
        assert_eq!(["containers", "images"].map(|it| state.join(it).read_dir().unwrap().count()), [0, 0]);
    }

    #[local]
    fn pruning_keeps_what_a_run_can_still_use(engine) {
        let mut case = Case::new(engine, "");
        let _proxy = narrow_lists(&mut case);
        build(&case, "1", "");
        case.leaves_nothing();
        build(&case, "2", PERSISTENT);
        engine.ask(&["stop", &case.container()]);
        assert_eq!(states(&case), ["exited", "false", "true"]);
        container(&case, &["prune"]).shows(&["Removed invowk-"]);
        assert_eq!(states(&case), ["exited", "false"]);
        container(&case, &["prune"]).prints("Nothing to remove\n");
        container(&case, &["prune", "--all"]).shows(&["Removed"]);
        assert!(states(&case).is_empty());
        build(&case, "3", PERSISTENT);
        std::fs::remove_dir_all(case.sandbox.dir()).unwrap();
        container(&case, &["prune"]).shows(&["Removed"]);
        assert!(states(&case).is_empty());
    }
}
