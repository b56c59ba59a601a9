//! The listing, help, dry runs, JSON and errors.

use crate::support::{Sandbox, Terminal};
use serde_json::{Value, json};

fn project() -> Sandbox {
    let sandbox = Sandbox::with_invowkfile(
        r#"env: {files: [".env"], vars: LEVEL: "root"}
        cmds: [
            {name: "ship", category: "ops", description: "Ship it", script: "echo shipped; printf '\\376' >&2; exit 3"},
            {
                name: "build", description: "Compile it", script: "touch built", timeout: "1m30s", workdir: "src"
                runtimes: [{name: "native"}, {name: "virtual-sh", allowed_binaries: ["cc"]}]
                env: vars: LEVEL: "command"
                flags: [{name: "opt", short: "O", type: "int", description: "How hard", default_value: "2"}]
                args: [{name: "goal", description: "What", required: true}, {name: "more", description: "Rest", variadic: true, type: "int"}]
            },
        ]"#,
    );
    sandbox.write(".env", "TOKEN=hunter2");
    sandbox.env("FROM_HOST", "hunter3")
}

#[test]
fn the_listing_is_sorted_and_grouped() {
    project().cmd("").prints(concat!(
        "Available Commands\n  (* = default runtime)\n\n",
        "  build <goal> [more]...  Compile it [native*, virtual-sh]\n",
        "  [ops]\n",
        "    ship                  Ship it\n",
    ));
}

#[test]
fn the_listing_names_only_the_platforms_that_tell_something() {
    let on = |name: &str, systems: &[&str]| {
        let platforms: Value = systems.iter().map(|name| json!({"name": name})).collect();
        let native =
            json!({"script": "true", "runtimes": [{"name": "native"}], "platforms": platforms});
        json!({"name": name, "implementations": [native]})
    };
    let list = |commands| Sandbox::with_commands(commands).cmd("");
    list(json!([on("a", &["linux"]), on("b", &["linux"])]))
        .prints("Available Commands\n\n  a\n  b\n");
    list(json!([on("a", &["linux"]), on("b", &["windows"])]))
        .shows(&["a  (linux)", "b  (windows)"]);
}

#[test]
fn a_narrow_terminal_gets_descriptions_wrapped_in_their_column() {
    let description = "word ".repeat(20) + "end";
    let fields = json!({"description": description, "aliases": ["y"]});
    let sandbox = Sandbox::with_script("native", "true", fields).env("NO_COLOR", "1");
    let (_, screen) = Terminal::start(sandbox.ivk(["cmd"])).finish();
    let expected =
        format!("  x, y  {}word\r\n        {}end\r\n", "word ".repeat(13), "word ".repeat(6));
    assert!(screen.ends_with(&expected), "{screen}");
}

#[test]
fn help_has_choices_and_leaves_our_own_flags_to_another_page() {
    let flag = json!({"name": "mode", "choices": ["debug", "release"], "default_value": "debug"});
    let help = Sandbox::with_script("native", "true", json!({"flags": [flag]})).cmd("x --help");
    help.shows(&["--mode string  (one of: debug, release) (default: \"debug\")", "`ivk help cmd`"]);
    assert!(help.out().lines().count() < 12, "{help:?}");
}

#[test]
fn help_shows_arguments_and_flags() {
    project().cmd("build --help").shows(&[
        "Run the 'build' command from ",
        "ivk cmd build <goal> [more]... [flags]",
        "goal  (required) - What",
        "more  (optional) [int] (variadic) - Rest",
        "-O, --opt int  How hard (default: \"2\")",
    ]);
    project().run(["help", "cmd", "build"]).shows(&["Run the 'build' command from "]);
    Sandbox::with_invowkfile("broken {").run(["help", "cmd"]).shows(&["--ivk-dry-run"]);
    Sandbox::with_invowkfile("broken {").cmd("--help").shows(&["--ivk-dry-run"]);
    Sandbox::new().run([""; 0]).shows(&["Usage:", "cmd"]);
    Sandbox::new().run(["--version"]).prints(concat!("ivk ", env!("CARGO_PKG_VERSION"), "\n"));
}

#[test]
fn a_dry_run_shows_the_plan_and_no_secret() {
    let sandbox = project();
    let plan = sandbox.cmd("build all --ivk-dry-run -E MINE=1 -r virtual-sh");
    plan.shows(&[
        "Command: build",
        "Runtime: virtual-sh",
        "Timeout: 1m30s",
        "/work/src\n",
        "HostBinaries: cc",
        "touch built",
        "INVOWK_ARG_GOAL=all",
        "INVOWK_FLAG_OPT=2",
        "LEVEL (command)",
        "file .env (root)",
        "MINE=<hidden>",
    ]);
    let data = sandbox.cmd("build all --ivk-dry-run --ivk-json");
    assert_eq!(serde_json::from_slice::<Value>(&data.stdout).unwrap()["script"], "touch built");
    assert!(!(plan.out() + &data.out()).contains("hunter") && !sandbox.path("src/built").exists());
}

#[test]
fn json_gives_the_listing_and_the_captured_result() {
    let listing: Value = serde_json::from_slice(&project().cmd("--ivk-json").stdout).unwrap();
    assert_eq!(listing["commands"][0]["runtimes"], json!(["native", "virtual-sh"]));
    assert_eq!(listing["commands"][0]["flags"][0]["default"], "2");
    let outcome = project().cmd("ship --ivk-json");
    let result: Value = serde_json::from_slice(&outcome.stdout).unwrap();
    assert_eq!((outcome.status, outcome.err().as_str()), (3, ""));
    assert_eq!(
        json!([result["exit_code"], result["stdout"], result["stderr_base64"]]),
        json!([3, "shipped\n", "/g=="])
    );
}

#[test]
fn verbose_says_what_runs() {
    Sandbox::with_script("native", "echo hi", json!({}))
        .run(["-v", "cmd", "x"])
        .prints("-> Running 'x'...\nhi\n");
}

#[test]
fn an_error_shows_its_line_and_has_colour_only_on_a_terminal() {
    let sandbox = Sandbox::with_invowkfile("cmds: [\n\t{name: \"x\", scirpt: \"true\"},\n]");
    let outcome = sandbox.cmd("x");
    outcome.fails(
        1,
        &[
            "invowkfile.cue:2:14: ",
            " 2 | \t{name: \"x\", scirpt: \"true\"},\n   | \t            ^\n",
            "did you mean `script`",
        ],
    );
    assert!(!outcome.err().contains('\x1b'));
    assert!(Terminal::start(sandbox.ivk(["cmd", "x"])).finish().1.contains('\x1b'));
    let sandbox = sandbox.env("NO_COLOR", "1");
    assert!(!Terminal::start(sandbox.ivk(["cmd", "x"])).finish().1.contains('\x1b'));
}

#[test]
fn a_group_is_listed_as_json() {
    let commands = ["db up", "db down", "dbx"].map(|name| json!({"name": name, "script": "true"}));
    let outcome = Sandbox::with_commands(json!(commands)).cmd("db --ivk-json");
    let listing: Value = serde_json::from_slice(&outcome.stdout).unwrap();
    let names: Vec<_> =
        listing["commands"].as_array().unwrap().iter().map(|it| &it["name"]).collect();
    assert_eq!(names, ["db down", "db up"]);
}
