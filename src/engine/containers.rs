//! The engine's calls on containers, and on commands started in them.

use super::client::{Client, Failure, optional};
use super::images::bare_id;
use super::stream::Attached;
use super::{Attachment, EngineKind};
use crate::http::percent_encode;
use crate::sys::terminal::Size;
use base64::Engine as _;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// A file or directory of the engine's machine that appears in a container.
#[derive(Debug, Clone)]
pub struct Mount {
    pub source: PathBuf,
    pub target: String,
    pub read_only: bool,
}

impl Mount {
    /// Podman writes a mount out as a line of CSV, without quoting. A bind is split at colons.
    fn needs_bind(&self) -> bool {
        let text = format!("{}{}", self.source.display(), self.target);
        text.contains([',', '"']) && !text.contains(':')
    }
}

/// One published port. An empty host port is any.
#[derive(Debug, Clone)]
pub struct PortBinding {
    pub address: String,
    /// A port, or a range to pick one from.
    pub host: String,
    /// Such as `80/tcp`.
    pub inside: String,
}

#[derive(Debug, Clone, Default)]
pub struct ContainerSpec {
    pub image: String,
    pub platform: Option<String>,
    /// In place of the image's.
    pub user: Option<String>,
    /// Rootless Podman is to show the caller's files under the caller's own ids.
    pub keeps_ids: bool,
    /// In place of the engine's default one.
    pub network: Option<Attachment>,
    /// In thousandths of a processor.
    pub cpu: Option<u64>,
    /// In bytes, with no swap besides.
    pub memory: Option<u64>,
    /// Takes the place of the image's ENTRYPOINT and CMD.
    pub command: Vec<String>,
    pub labels: Vec<(&'static str, String)>,
    pub mounts: Vec<Mount>,
    /// As for `docker run -v`, with absolute paths.
    pub volumes: Vec<String>,
    pub ports: Vec<PortBinding>,
    /// Its input ends when the attached client goes, and the engine removes it once it ends.
    pub transient: bool,
}

impl ContainerSpec {
    fn to_json(&self) -> Value {
        let (binds, mounts): (Vec<_>, Vec<_>) = self.mounts.iter().partition(|it| it.needs_bind());
        let binds = binds.into_iter().map(|Mount { source, target, read_only }| {
            format!("{}:{target}:{}", source.display(), if *read_only { "ro" } else { "rw" })
        });
        let mounts = mounts.into_iter().map(|Mount { source, target, read_only }| {
            let source = source.to_string_lossy();
            json!({"Type": "bind", "Source": source, "Target": target, "ReadOnly": read_only})
        });
        let mut bindings = BTreeMap::<_, Vec<_>>::new();
        for PortBinding { address, host, inside } in &self.ports {
            bindings.entry(inside).or_default().push(json!({"HostIp": address, "HostPort": host}));
        }
        let exposed: Map<_, _> = bindings.keys().map(|&port| (port.clone(), json!({}))).collect();
        let labels = self.labels.iter().map(|(name, value)| (name.to_string(), json!(value)));
        // The alternative, `:z`, would relabel the user's files.
        let selinux = Path::new("/sys/fs/selinux/enforce").exists().then_some("label=disable");
        let network = self.network.as_ref();
        let named = network.filter(|it| it.alias.is_some());
        let endpoints: Map<_, _> =
            named.iter().map(|it| (it.network.clone(), it.endpoint())).collect();
        json!({
            "Image": self.image,
            // An entrypoint of our own also drops the image's CMD.
            "Entrypoint": self.command,
            // The image's is for its own command.
            "StopSignal": "SIGTERM",
            "User": self.user.as_deref().unwrap_or_default(),
            "NetworkingConfig": {"EndpointsConfig": endpoints},
            "Labels": labels.collect::<Map<_, _>>(),
            "ExposedPorts": exposed,
            "OpenStdin": self.transient,
            "StdinOnce": self.transient,
            "AttachStdin": self.transient,
            "AttachStdout": self.transient,
            "AttachStderr": self.transient,
            "HostConfig": {
                "Mounts": mounts.collect::<Vec<_>>(),
                "Binds": binds.chain(self.volumes.clone()).collect::<Vec<_>>(),
                // Ours is the init, also where the engine is set to add one.
                "Init": false,
                "PortBindings": bindings,
                "NetworkMode": network.map_or("", |it| &it.network),
                "UsernsMode": if self.keeps_ids { "keep-id" } else { "" },
                "NanoCpus": self.cpu.unwrap_or(0) * 1_000_000,
                "Memory": self.memory.unwrap_or(0),
                "MemorySwap": self.memory.unwrap_or(0),
                "AutoRemove": self.transient,
                "LogConfig": {"Type": "none"},
                "SecurityOpt": selinux.as_slice(),
            },
        })
    }
}

/// What the engine says of a container.
pub struct Container(Value);

impl Container {
    pub fn id(&self) -> &str {
        self.0["Id"].as_str().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.0["Name"].as_str().unwrap_or_default().trim_start_matches('/')
    }

    pub fn image_id(&self) -> &str {
        bare_id(&self.0["Image"])
    }

    /// The file in which the engine keeps the names of its images, and which it replaces to change
    /// one. `None` unless we can read it and find this container's image there.
    pub fn image_index(&self, kind: EngineKind) -> Option<String> {
        let storage = &self.0["GraphDriver"];
        let driver = storage["Name"].as_str()?;
        // It is ROOT/DRIVER/LAYER/diff.
        let root = Path::new(storage["Data"]["UpperDir"].as_str()?).ancestors().nth(3)?;
        let index = root.join(match kind {
            EngineKind::Docker => format!("image/{driver}/repositories.json"),
            EngineKind::Podman => format!("{driver}-images/images.json"),
        });
        memchr::memmem::find(&std::fs::read(&index).ok()?, self.image_id().as_bytes())?;
        index.into_os_string().into_string().ok()
    }

    /// The pid of its first process, as the engine's machine knows it.
    pub fn pid(&self) -> Option<i64> {
        self.0["State"]["Pid"].as_i64().filter(|&pid| pid > 0)
    }

    pub fn is_running(&self) -> bool {
        self.0["State"]["Running"] == true
    }

    pub fn is_paused(&self) -> bool {
        self.0["State"]["Paused"] == true
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.0["Config"]["Labels"][name].as_str()
    }

    pub fn mounts(&self) -> impl Iterator<Item = Mount> {
        self.0["Mounts"].as_array().into_iter().flatten().filter_map(|mount| {
            Some(Mount {
                source: mount["Source"].as_str().filter(|source| !source.is_empty())?.into(),
                target: mount["Destination"].as_str()?.into(),
                read_only: mount["RW"] == false,
            })
        })
    }
}

/// A command to start in a running container.
#[derive(Default)]
pub struct Exec {
    pub command: Vec<String>,
    /// Each is `NAME=value`.
    pub environment: Vec<String>,
    pub as_root: bool,
    pub terminal: bool,
}

impl Client<'_> {
    pub fn create(&self, name: &str, spec: &ContainerSpec) -> Result<(), Failure> {
        let mut path = format!("/containers/create?name={}", percent_encode(name));
        path.extend(spec.platform.iter().map(|it| format!("&platform={}", percent_encode(it))));
        let mut body = spec.to_json();
        let proxies = self.proxy_variables().into_iter();
        body["Env"] = proxies.map(|(name, value)| format!("{name}={value}")).collect();
        self.send(self.request("POST", &path), Some(&body)).map(drop)
    }

    pub fn start(&self, container: &str) -> Result<(), Failure> {
        self.call("POST", &of(container, "/start")).map(drop)
    }

    pub fn inspect(&self, container: &str) -> Result<Option<Container>, Failure> {
        let reply = optional(self.call("GET", &of(container, "/json")))?;
        reply.map(|reply| reply.json().map(Container)).transpose()
    }

    /// Kills it if it runs, and removes it with its anonymous volumes.
    pub fn remove(&self, container: &str) -> Result<(), Failure> {
        // Podman would wait out the stop timeout before it kills.
        let _ = self.call("POST", &of(container, "/kill"));
        self.call("DELETE", &of(container, "?force=1&v=1")).map(drop)
    }

    pub fn attach(&self, container: &str) -> Result<Attached, Failure> {
        let path = of(container, "/attach?stream=1&stdin=1&stdout=1&stderr=1&detachKeys=");
        self.upgrade(&path, None, false)
    }

    /// Starts the command, and gives its id and its streams.
    pub fn exec(&self, container: &str, exec: &Exec) -> Result<(String, Attached), Failure> {
        let body = json!({
            "Cmd": exec.command,
            "Env": exec.environment,
            "User": if exec.as_root { "0:0" } else { "" },
            "Tty": exec.terminal,
            "AttachStdin": true,
            "AttachStdout": true,
            "AttachStderr": true,
            // Docker's exec cannot do without keys. Nobody types these, and no data holds them.
            "DetachKeys": "ctrl-^,ctrl-_,ctrl-_,i,v,k,ctrl-],d,e,t,a,c,h,ctrl-_,ctrl-]",
        });
        let made = self.send(self.request("POST", &of(container, "/exec")), Some(&body))?.json()?;
        let id = percent_encode(made["Id"].as_str().unwrap_or_default());
        let start = json!({"Detach": false, "Tty": exec.terminal});
        let streams = self.upgrade(&format!("/exec/{id}/start"), Some(&start), exec.terminal)?;
        Ok((id, streams))
    }

    /// Waits for the command's exit code, which Podman shows as 0 until it is known.
    pub fn exit_code(&self, exec: &str) -> Result<u8, Failure> {
        let mut pause = Duration::from_millis(1);
        loop {
            let state = self.call("GET", &format!("/exec/{exec}/json"))?.json()?;
            if state["Running"] != true {
                let unknown = || Failure { status: None, message: "no exit code is known".into() };
                let code = state["ExitCode"].as_u64().and_then(|code| code.try_into().ok());
                return code.ok_or_else(unknown);
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(100));
        }
    }

    pub fn resize(&self, exec: &str, size: Size) -> Result<(), Failure> {
        self.call("POST", &format!("/exec/{exec}/resize?h={}&w={}", size.rows, size.columns))?;
        Ok(())
    }

    /// Unpacks the tar archive that `fill` writes at the container's root.
    pub fn upload(
        &self,
        container: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Failure> {
        self.send_archive(self.request("PUT", &of(container, "/archive?path=%2F")), fill).map(drop)
    }

    /// When this path in the container was last modified, if it exists.
    pub fn modified(&self, container: &str, path: &str) -> Result<Option<SystemTime>, Failure> {
        let path = of(container, &format!("/archive?path={}", percent_encode(path)));
        Ok(optional(self.call("HEAD", &path))?.and_then(|reply| {
            let encoded = reply.head.headers.get("X-Docker-Container-Path-Stat")?;
            // Docker uses base64's standard alphabet, and Podman the one for URLs.
            let encoded = encoded.replace('-', "+").replace('_', "/");
            let json = base64::engine::general_purpose::STANDARD.decode(encoded).ok()?;
            let stat: Value = serde_json::from_slice(&json).ok()?;
            let time: jiff::Timestamp = stat["mtime"].as_str()?.parse().ok()?;
            SystemTime::UNIX_EPOCH.checked_add(time.as_duration().try_into().ok()?)
        }))
    }

    fn upgrade(&self, path: &str, body: Option<&Value>, tty: bool) -> Result<Attached, Failure> {
        let head = self.request("POST", path).header("Connection", "Upgrade");
        Ok(Attached::after(self.send(head.header("Upgrade", "tcp"), body)?, tty))
    }
}

fn of(container: &str, rest: &str) -> String {
    format!("/containers/{}{rest}", percent_encode(container))
}
