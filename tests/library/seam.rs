//! A runtime that ivk has never heard of is a full one, just by being registered.

use crate::pipeline::{discover, run};
use crate::standard;
use crate::support::Sandbox;
use ivk::project::RuntimeConfig;
use ivk::run::{Action, Outcome, Request, Runner, State};
use ivk::runtime::{
    DeclaredScript, DefaultEnvBuilder, EnvBuilder, ExecutionContext, ExecutionResult, Fact,
    IoContext, Isolation, Layout, PreparedCommand, Registry, Runtime, RuntimeChoice, RuntimeType,
    Setting,
};
use ivk::{Error, Result};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Runs a script with `/bin/sh`. An image is a directory, which is the script's whole `PATH`.
struct Capsule {
    project: PathBuf,
}

impl Capsule {
    fn image(&self, context: &ExecutionContext) -> PathBuf {
        self.project.join(context.runtime.settings["image"].as_str().unwrap())
    }
}

impl Runtime for Capsule {
    fn name(&self) -> &str {
        "capsule"
    }

    fn available(&self) -> bool {
        true
    }

    fn setting_names(&self) -> &[&str] {
        &["image", "limits"]
    }

    fn check_setting(&self, name: &str, value: Option<&Setting>) -> Result<()> {
        match (name, value) {
            ("image", Some(Setting::String(_))) | ("limits", _) => Ok(()),
            _ => Err(Error::new("`image` takes a name")),
        }
    }

    fn check_script(&self, script: &DeclaredScript<'_>) -> Result<()> {
        if script.text().starts_with(b"sudo") { Err(Error::new("no sudo here")) } else { Ok(()) }
    }

    fn isolation(&self, _: &RuntimeConfig) -> Isolation {
        Isolation::Isolated
    }

    fn layout(&self, _: &RuntimeConfig) -> Option<Layout> {
        Some(Layout::new(&self.project))
    }

    fn fingerprint(&self, context: &ExecutionContext) -> Result<Vec<u8>> {
        Ok(std::fs::read(self.image(context).join("id")).unwrap_or_default())
    }

    fn validate(&self, _: &ExecutionContext) -> Result<()> {
        Ok(())
    }

    fn execute(&self, context: &ExecutionContext) -> Result<ExecutionResult> {
        let script = String::from_utf8(context.script_text()?).unwrap();
        let mut command = PreparedCommand::new("/bin/sh", ["sh", "-c", &script]);
        command.env = DefaultEnvBuilder::new().build(context)?;
        command.env.insert("PATH".into(), self.image(context).into());
        command.directory = Some(context.effective_workdir());
        command.run(context)
    }
}

fn registry(sandbox: &Sandbox) -> Registry {
    let mut registry = standard();
    registry.register(RuntimeType::from_name("capsule"), Capsule { project: sandbox.dir() });
    registry
}

fn with_entry(script: &str, entry: Value) -> Sandbox {
    Sandbox::with_commands(json!([
        {"name": "x", "script": script, "runtimes": [entry, {"name": "native"}]},
    ]))
}

#[test]
fn it_has_its_say_in_validate_and_before_a_run() {
    for (script, entry, fault) in [
        ("true", json!({"name": "capsule", "image": "one"}), None),
        ("true", json!({"name": "capsule", "image": 1}), Some("`image` takes a name")),
        ("true", json!({"name": "capsule"}), Some("`image` takes a name")),
        ("true", json!({"name": "capsule", "image": "a", "limit": 1}), Some("mean `limits`")),
        ("sudo x", json!({"name": "capsule", "image": "one"}), Some("no sudo here")),
    ] {
        let sandbox = with_entry(script, entry);
        let project = discover(&sandbox);
        let registry = registry(&sandbox);
        let runner = Runner::new(&project, &registry);
        let errors: Vec<_> = runner.validate().errors.iter().map(Error::to_string).collect();
        assert_eq!(errors.len(), usize::from(fault.is_some()), "{errors:?}");
        assert!(fault.is_none_or(|fault| errors[0].contains(fault)), "{errors:?}");
        if fault.is_some() && script == "true" {
            let refusal = runner.plan("x", &Request::default()).err().unwrap();
            assert!(refusal.problems()[0].location.is_some() && refusal.to_string() == errors[0]);
        }
    }
}

#[test]
fn the_dry_run_shows_its_settings() {
    let sandbox =
        with_entry("true", json!({"name": "capsule", "image": "one", "limits": [1, true]}));
    let project = discover(&sandbox);
    let registry = registry(&sandbox);
    let runner = Runner::new(&project, &registry);
    let plan = runner.plan("x", &Request::default()).unwrap();
    assert_eq!(runner.forecast(&plan)[0].action, Action::Run);
    let context = plan.root().context.as_deref().unwrap();
    let described = registry.get_for_context(context).unwrap().describe(context).unwrap();
    let expected = [Fact::new("image", "image", "one"), Fact::new("limits", "limits", "[1,true]")];
    assert_eq!(described.settings, expected);
}

#[test]
fn isolated_it_wins_when_listed_first_and_inherits_nothing() {
    let script = "echo $INVOWK_RUNTIME ${CARGO_PKG_NAME-unset} ${HOME-unset}";
    let sandbox = with_entry(script, json!({"name": "capsule", "image": "one"}));
    let project = discover(&sandbox);
    let registry = registry(&sandbox);
    let mut runner = Runner::new(&project, &registry);
    runner.io = IoContext::capture();
    let Outcome::Ran(result) = &run(&runner, "x").reports[0].outcome else { panic!("not run") };
    assert_eq!(result.stdout, b"capsule unset unset\n");

    let file = Arc::clone(&project.sources()[0]);
    let context = ExecutionContext::new(&file, "x", RuntimeChoice::Only("capsule")).unwrap();
    assert_eq!(registry.execute_capture(&context).unwrap().stdout, result.stdout);
}

#[test]
fn its_dependencies_are_checked_inside_it() {
    let depends_on = json!({"tools": [{"alternatives": ["cat"]}]});
    let sandbox =
        with_entry("true", json!({"name": "capsule", "image": "one", "depends_on": depends_on}));
    let project = discover(&sandbox);
    let registry = registry(&sandbox);
    let runner = Runner::new(&project, &registry);
    let Outcome::Error(error) = &run(&runner, "x").reports[0].outcome else { panic!("it ran") };
    assert!(error.to_string().contains("in the capsule:\n  - tool `cat`"), "{error}");
    sandbox.write_executable("one/cat", "");
    assert_eq!(run(&runner, "x").status, 0);
}

#[test]
fn as_a_need_it_is_skipped_until_its_settings_or_its_fingerprint_change() {
    let sandbox = Sandbox::new();
    let state_with = |image: &str| {
        let commands = json!({"cmds": [
            {
                "name": "build", "script": "echo built >out", "sources": ["in"], "outputs": ["out"],
                "runtimes": [{"name": "capsule", "image": image}],
            },
            {"name": "test", "needs": ["build"], "script": "grep -q built out"},
        ]});
        let project = discover(sandbox.write("invowkfile.cue", commands.to_string()));
        let summary = run(&Runner::new(&project, &registry(&sandbox)), "test");
        assert_eq!(summary.status, 0);
        summary.reports[0].state()
    };
    sandbox.write("in", "");
    let states = ["one", "one", "two", "two"].map(state_with);
    assert_eq!(states, [State::Ran, State::Skipped, State::Ran, State::Skipped]);
    sandbox.write("two/id", "new");
    assert_eq!(["two", "two"].map(state_with), [State::Ran, State::Skipped]);
}

/// Prints its settings.
struct Limited;

impl Runtime for Limited {
    fn name(&self) -> &str {
        "limited"
    }

    fn available(&self) -> bool {
        true
    }

    fn setting_names(&self) -> &[&str] {
        &["cpu_limit", "memory_limit"]
    }

    fn isolation(&self, _: &RuntimeConfig) -> Isolation {
        Isolation::Confined
    }

    fn validate(&self, _: &ExecutionContext) -> Result<()> {
        Ok(())
    }

    fn execute(&self, context: &ExecutionContext) -> Result<ExecutionResult> {
        let settings = json!(context.runtime.settings).to_string();
        PreparedCommand::new("/bin/echo", ["echo", &settings]).run(context)
    }
}

#[test]
fn a_language_arrives_by_registering_whether_or_not_the_format_has_its_name() {
    for name in ["virtual-lua", "virtual-js"] {
        let sandbox = with_entry("x", json!({"name": name, "cpu_limit": 5, "memory_limit": "1K"}));
        let project = discover(&sandbox);
        let mut registry = standard();
        registry.register(RuntimeType::from_name(name), Limited);
        let mut runner = Runner::new(&project, &registry);
        runner.io = IoContext::capture();
        assert!(runner.validate().errors.is_empty());
        let Outcome::Ran(result) = &run(&runner, "x").reports[0].outcome else { panic!("{name}") };
        assert_eq!(result.stdout, b"{\"cpu_limit\":5,\"memory_limit\":\"1K\"}\n");
    }
}

#[test]
fn run_and_cli_name_no_kind_of_runtime() {
    const KINDS: [&str; 14] = [
        "RuntimeType::Native",
        "RuntimeType::Virtual",
        "RuntimeType::Container",
        "RuntimeType::Custom",
        "NativeRuntime",
        "VirtualRuntime",
        "ContainerRuntime",
        "runtime::container",
        "runtime.container",
        "has_policy",
        "\"native\"",
        "\"virtual",
        "\"container\"",
        "virtual_shell",
    ];
    /// `ivk container` is that runtime's own subcommand.
    const EXEMPT: &str = "src/cli/container.rs";
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut pending = vec![root.join("src/run"), root.join("src/cli")];
    let mut files = 0;
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|ending| ending == "rs") && !path.ends_with(EXEMPT) {
            let text = std::fs::read_to_string(&path).unwrap();
            let named: Vec<_> = KINDS.iter().filter(|&kind| text.contains(kind)).collect();
            assert!(named.is_empty(), "{} names {named:?}", path.display());
            files += 1;
        }
    }
    assert!(files > 20);
}
