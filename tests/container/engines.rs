//! The real engines, with images made from busybox. What the suite made goes when it ends.

use crate::support::{self, Outcome, Running};
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, OnceLock};

/// Waits for the suite to end, then removes what carries its label.
const JANITOR: &str = r#"cat >/dev/null
docker ps -aq --filter "label=$0" | xargs -r docker rm -fv
docker images -q --filter "label=$0" | uniq | xargs -r docker rmi -f"#;

pub struct Engine {
    pub name: &'static str,
    pub socket: PathBuf,
    /// For one on another machine: what leads ivk there. `DOCKER_HOST` comes first.
    pub variables: Vec<(String, String)>,
    images: Mutex<BTreeMap<&'static str, String>>,
    /// Tidies up when its stdin closes, which is when this process ends.
    _keeper: Child,
}

pub fn docker() -> Option<&'static Engine> {
    static ENGINE: OnceLock<Option<Engine>> = OnceLock::new();
    needs()?;
    let engine = ENGINE.get_or_init(|| {
        let named = std::env::var("DOCKER_HOST").unwrap_or("unix:///var/run/docker.sock".into());
        let socket = PathBuf::from(named.strip_prefix("unix://")?);
        std::os::unix::net::UnixStream::connect(&socket).ok()?;
        let janitor = keeper(Command::new("sh").args(["-c", JANITOR, &label()]), Stdio::null());
        Some(Engine {
            name: "docker",
            socket,
            variables: Vec::new(),
            images: Mutex::default(),
            _keeper: janitor,
        })
    });
    engine.as_ref().or_else(|| support::skip("Docker is not running"))
}

pub fn podman() -> Option<&'static Engine> {
    static ENGINE: OnceLock<Option<Engine>> = OnceLock::new();
    needs().and_then(|()| support::program("podman")).and_then(|_| support::root())?;
    let engine = ENGINE.get_or_init(|| {
        let mut service = keeper(&mut Command::new(script("podman-service")), Stdio::piped());
        let socket = announced_directory(&mut service)?.join("socket");
        Some(Engine {
            name: "podman",
            socket,
            variables: Vec::new(),
            images: Mutex::default(),
            _keeper: service,
        })
    });
    engine.as_ref().or_else(|| support::skip("Podman's service does not start"))
}

/// A Docker that sees none of the tests' files, reached over TLS.
pub fn remote() -> Option<&'static Engine> {
    static ENGINE: OnceLock<Option<Engine>> = OnceLock::new();
    needs().and_then(|()| support::program("socat")).and_then(|_| support::root())?;
    let engine = ENGINE.get_or_init(|| {
        let mut service =
            keeper(Command::new(script("remote-docker")).arg(std::env::temp_dir()), Stdio::piped());
        let directory = announced_directory(&mut service)?;
        let line = std::fs::read_to_string(directory.join("tls.env")).unwrap();
        let pairs = line.split_whitespace().filter_map(|word| word.split_once('='));
        let variables =
            pairs.map(|(name, value)| (name.into(), value.trim_matches('\'').into())).collect();
        Some(Engine {
            name: "remote",
            socket: directory.join("socket"),
            variables,
            images: Mutex::default(),
            _keeper: service,
        })
    });
    engine.as_ref().or_else(|| support::skip("the remote Docker does not start"))
}

/// Two nodes. Each `Case` has a namespace there, and a kubeconfig of its own.
pub fn kubernetes() -> Option<&'static Engine> {
    static ENGINE: OnceLock<Option<Engine>> = OnceLock::new();
    support::static_binary()
        .and_then(|_| support::program("busybox"))
        .and_then(|_| support::root())?;
    let engine = ENGINE.get_or_init(|| {
        let mut service =
            keeper(Command::new(script("kube-cluster")).env("NODES", "2"), Stdio::piped());
        let variables = [("DOCKER_HOST", "unix:///nonexistent"), ("IVK_ENGINE", "kubernetes")];
        Some(Engine {
            name: "kubernetes",
            socket: announced_directory(&mut service)?.join("socket"),
            variables: variables.map(|(name, value)| (name.into(), value.into())).into(),
            images: Mutex::default(),
            _keeper: service,
        })
    });
    engine.as_ref().or_else(|| support::skip("the Kubernetes cluster does not start"))
}

fn announced_directory(service: &mut Child) -> Option<PathBuf> {
    match BufReader::new(service.stdout.take().unwrap()).lines().next() {
        Some(Ok(directory)) => Some(directory.into()),
        _ => service.wait().ok().and(None),
    }
}

fn needs() -> Option<()> {
    support::static_binary()?;
    support::program("busybox")?;
    support::program("docker").map(drop)
}

fn keeper(command: &mut Command, stdout: Stdio) -> Child {
    let command = command.stdin(Stdio::piped()).stdout(stdout).stderr(Stdio::null());
    command.process_group(0).spawn().unwrap()
}

pub fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts").join(name)
}

fn label() -> String {
    format!("ivk.test={}", std::process::id())
}

impl Engine {
    pub fn is_local(&self) -> bool {
        self.variables.is_empty()
    }

    pub fn is_kubernetes(&self) -> bool {
        self.name == "kubernetes"
    }

    pub fn address(&self) -> String {
        format!("unix://{}", self.socket.display())
    }

    /// Runs the `docker` program on this engine, and gives its stdout trimmed.
    #[track_caller]
    pub fn ask(&self, arguments: &[&str]) -> String {
        let outcome = self.run(Command::new("docker").args(arguments));
        assert_eq!(outcome.status, 0, "docker {arguments:?}: {outcome:?}");
        outcome.out().trim().into()
    }

    pub fn run(&self, command: &mut Command) -> Outcome {
        let mut command = std::mem::replace(command, Command::new(""));
        command.env("DOCKER_HOST", self.address());
        Running::start(command).close_stdin().finish()
    }

    /// `busybox`; `user`, the same with USER, ENTRYPOINT, CMD and ENV; `empty`, with no file; or
    /// `redis`, which runs that.
    pub fn image(&self, kind: &'static str) -> String {
        let mut images = self.images.lock().unwrap();
        images.entry(kind).or_insert_with(|| self.import(kind)).clone()
    }

    /// A busybox that only this test uses, with this value in `EDITION`. It may replace another.
    pub fn import_edition(&self, test: &str, edition: &str) -> String {
        let name = format!("ivk-test-{test}:own");
        if self.is_kubernetes() {
            let config = format!(r#"{{"Env": ["PATH=/usr/bin:/bin", "EDITION={edition}"]}}"#);
            self.import_on_nodes(&name, r#""$0""#, "busybox-image", Some(&config));
            return name;
        }
        let mut command = Command::new("sh");
        command.args(["-c", r#""$0" | docker import "$@""#]).arg(script("busybox-image"));
        command.args([
            "-c",
            &format!("LABEL {}", label()),
            "-c",
            &format!("ENV EDITION={edition}"),
        ]);
        let outcome = self.run(command.args(["-", &name]));
        assert_eq!(outcome.status, 0, "{outcome:?}");
        name
    }

    /// `files` is a line that prints them, with the script `source` as its `$0`.
    fn import_on_nodes(&self, name: &str, files: &str, source: &str, config: Option<&str>) {
        let mut command = Command::new("sh");
        command
            .args(["-c", &format!("{files} | \"$@\"")])
            .args([source, "kube-cluster"].map(script));
        command.arg("import").arg(self.socket.parent().unwrap()).arg(name).args(config);
        self.run(&mut command).prints("");
    }

    fn import(&self, kind: &str) -> String {
        let name = format!("ivk-test-{}:{kind}", std::process::id());
        let files = if kind == "empty" { "tar -c -T /dev/null" } else { "\"$0\"" };
        let source = if kind == "redis" { "redis-image" } else { "busybox-image" };
        if self.is_kubernetes() {
            let user = r#"{"User": "4321:4321", "Entrypoint": ["false"], "Cmd": ["no"], "Env": ["PATH=/opt/x:/bin"]}"#;
            let redis = r#"{"Entrypoint": ["redis-server"], "Cmd": ["--protected-mode", "no"], "WorkingDir": "/tmp", "StopSignal": "SIGINT", "Env": ["PATH=/usr/bin:/bin"]}"#;
            let config = [("user", user), ("redis", redis)].into_iter().find(|it| it.0 == kind);
            self.import_on_nodes(&name, files, source, config.map(|it| it.1));
            return name;
        }
        let changes: &[&str] = match kind {
            "user" => &[
                "USER 4321:4321",
                "ENTRYPOINT [\"false\"]",
                "CMD [\"no\"]",
                "ENV PATH=/opt/x:/bin",
            ],
            "redis" => &[
                "ENTRYPOINT [\"redis-server\"]",
                "CMD [\"--protected-mode\", \"no\"]",
                "WORKDIR /tmp",
            ],
            _ => &[],
        };
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{files} | docker import \"$@\"")]).arg(script(source));
        for change in [&*format!("LABEL {}", label())].iter().chain(changes) {
            command.args(["-c", change]);
        }
        let outcome = self.run(command.args(["-", &name]));
        assert_eq!(outcome.status, 0, "{outcome:?}");
        if kind == "redis" {
            // Docker's import has no word for this.
            let build = r#"printf 'FROM %s\nSTOPSIGNAL SIGINT' "$0" | DOCKER_BUILDKIT=0 docker build -t "$0" -"#;
            let outcome = self.run(Command::new("sh").args(["-c", build, &name]));
            assert_eq!(outcome.status, 0, "{outcome:?}");
        }
        name
    }
}
