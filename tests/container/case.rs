//! A project with one container command, whose name marks every container made for it.

use crate::cluster::Namespace;
use crate::engines::Engine;
use crate::support::{self, Outcome, Running, Sandbox, wait_until};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

pub const PERSISTENT: &str = "persistent: create_if_missing: true";

/// It goes by a file of the container's own, as a copied workspace would not show one of ours.
pub const UNTIL_RELEASED: &str = "until rm /dev/shm/go 2>/dev/null; do sleep 0.05; done";

/// A user other than root and any image's.
pub const CALLER: u32 = 23456;

const KUBECONFIG: &str = ".kube/config";

/// Runs the check with a fresh container and with a persistent one.
pub fn in_both_lifetimes(engine: &'static Engine, check: impl Fn(Case)) {
    check(Case::new(engine, ""));
    check(Case::new(engine, PERSISTENT));
}

pub struct Case {
    pub sandbox: Sandbox,
    pub engine: &'static Engine,
    pub name: String,
    pub binary: PathBuf,
    /// The engine's address as ivk is given it.
    pub address: String,
    is_unprivileged: bool,
    namespace: Option<Namespace>,
}

impl Case {
    /// The command evaluates its first argument, in busybox, with these runtime settings.
    pub fn new(engine: &'static Engine, settings: &str) -> Self {
        Self::in_image(engine, "busybox", settings)
    }

    pub fn in_image(engine: &'static Engine, image: &'static str, settings: &str) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let name = format!("t{}x{}", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        let binary = support::binary();
        let address =
            engine.variables.first().map_or_else(|| engine.address(), |host| host.1.clone());
        let sandbox = engine
            .variables
            .iter()
            .fold(Sandbox::new(), |sandbox, (name, value)| sandbox.env(name, value));
        let namespace = engine.is_kubernetes().then(|| Namespace::new(engine, &name));
        let kubeconfig = sandbox.home().join(KUBECONFIG);
        if let Some(namespace) = &namespace {
            let user = format!("token: {}", namespace.token);
            sandbox.write(&kubeconfig, namespace.kubeconfig(&namespace.server(), &user));
        }
        let sandbox = sandbox.env("KUBECONFIG", kubeconfig);
        let case =
            Self { sandbox, engine, name, binary, address, is_unprivileged: false, namespace };
        case.declare("", &format!("image: {:?}, {settings}", engine.image(image)));
        case
    }

    /// Rewrites the command, with these further fields and all of its runtime's settings.
    pub fn declare(&self, fields: &str, settings: &str) {
        let script = if fields.contains("script:") {
            ""
        } else {
            r#"strict: false, script: "line=$1; shift; eval \"$line\"","#
        };
        let name = &self.name;
        self.sandbox.write(
            "invowkfile.cue",
            format!("cmds: [{{name: {name:?}, {script} runtimes: [{{name: \"container\", {settings}}}], {fields}}}]"),
        );
    }

    /// The setting that names the busybox image.
    pub fn busybox(&self) -> String {
        format!("image: {:?}", self.engine.image("busybox"))
    }

    pub fn configure(&self, text: &str) {
        self.sandbox.write(self.sandbox.home().join(".config/invowk/config.cue"), text);
    }

    /// On Kubernetes.
    pub fn namespace(&self) -> &Namespace {
        self.namespace.as_ref().unwrap()
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.sandbox.home().join(KUBECONFIG)
    }

    /// Uses a copy of the binary, which the test may then change.
    pub fn copy_binary(&mut self) {
        self.binary = self.sandbox.home().join("ivk");
        let mut copy = self.sandbox.command("cp");
        copy.arg("--remove-destination").arg(support::binary()).arg(&self.binary);
        Running::start(copy).finish().prints("");
    }

    /// From now on ivk runs as `CALLER`, who owns the sandbox and is in the socket's group.
    pub fn drop_privileges(&mut self) -> Option<()> {
        support::root()?;
        self.copy_binary();
        let mut chown = self.sandbox.command("chown");
        chown.args(["-R", &CALLER.to_string()]).arg(self.sandbox.dir().parent()?);
        Running::start(chown).finish().prints("");
        self.is_unprivileged = true;
        Some(())
    }

    /// `ivk FLAGS cmd NAME`
    pub fn ivk(&self, flags: &[&str]) -> Command {
        let mut command = self.sandbox.command(&self.binary);
        command.env("DOCKER_HOST", &self.address).args(["cmd", &self.name]).args(flags);
        if self.is_unprivileged {
            command.uid(CALLER).gid(fs::metadata(&self.engine.socket).unwrap().gid());
        }
        command
    }

    pub fn start(&self, script: &str) -> Running {
        Running::start(self.ivk(&["--", script]))
    }

    /// Starts a script that waits for a line of input between its two halves.
    pub fn pause_between(&self, before: &str, after: &str) -> Running {
        let running = self.start(&format!("{before}; echo waiting; read x; {after}"));
        running.wait_for_stdout("waiting\n");
        running
    }

    pub fn run(&self, script: &str) -> Outcome {
        self.start(script).close_stdin().finish()
    }

    pub fn run_with(&self, flags: &[&str]) -> Outcome {
        Running::start(self.ivk(flags)).close_stdin().finish()
    }

    /// Runs a line of the host's shell, in which `ivk` runs a script in the container.
    pub fn host_shell(&self, line: &str) -> Outcome {
        let mut command = self.sandbox.command("/bin/sh");
        let function = r#"binary=$0 name=$1; ivk() { "$binary" cmd "$name" -- "$@"; }"#;
        command.args(["-c", &format!("{function}\n{line}")]).arg(&self.binary).arg(&self.name);
        command.env("DOCKER_HOST", &self.address);
        Running::start(command).close_stdin().finish()
    }

    /// Ends the wait of a script at `UNTIL_RELEASED`.
    pub fn release(&self) {
        // The container may end before the exec has.
        let _ = self.exec(&self.container(), &["touch", "/dev/shm/go"]);
    }

    /// Has the engine's own program run a command in a container.
    pub fn exec(&self, container: &str, words: &[&str]) -> Outcome {
        match &self.namespace {
            Some(it) => self.engine.run(it.kubectl().args(["exec", container, "--"]).args(words)),
            None => self.engine.run(Command::new("docker").args(["exec", container]).args(words)),
        }
    }

    /// All that the engine tells of the command's container.
    pub fn inspect(&self) -> String {
        match &self.namespace {
            Some(namespace) => serde_json::Value::from(namespace.objects()).to_string(),
            None => self.engine.ask(&["inspect", &self.container()]),
        }
    }

    /// The names of the command's containers.
    pub fn containers(&self) -> Vec<String> {
        if let Some(namespace) = &self.namespace {
            return namespace.pods_of(&self.name);
        }
        let filter = format!("label=dev.invowk.command.namespace={}", self.name);
        let mut listing = Command::new("docker");
        listing.args(["ps", "-a", "--format", "{{.Names}}", "--filter", &filter]);
        let outcome = self.engine.run(&mut listing);
        // Podman's listing fails if a container goes while it is being made.
        if outcome.status == 0 {
            outcome.out().lines().map(String::from).collect()
        } else {
            vec![outcome.err()]
        }
    }

    #[track_caller]
    pub fn container(&self) -> String {
        let [name] = self.containers().try_into().unwrap();
        name
    }

    pub fn remove_containers(&self) {
        if let Some(namespace) = &self.namespace {
            return ["jobs", "pods"].into_iter().for_each(|kind| namespace.delete(kind));
        }
        for name in self.containers() {
            let _ = self.engine.run(Command::new("docker").args(["kill", &name]));
            let _ = self.engine.run(Command::new("docker").args(["rm", "-fv", &name]));
        }
    }

    #[track_caller]
    pub fn leaves_nothing(&self) {
        wait_until("the containers to go", || match &self.namespace {
            Some(namespace) => namespace.objects().is_empty(),
            None => self.containers().is_empty(),
        });
        wait_until("the temporary files to go", || {
            fs::read_dir(self.sandbox.tmp()).unwrap().count() == 0
        });
    }
}

impl Drop for Case {
    fn drop(&mut self) {
        self.remove_containers();
    }
}
