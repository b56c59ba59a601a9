//! Says to the engine what to mount and publish, in paths that mean to it what they mean to us.

use super::git;
use crate::agent::places;
use crate::engine::{Client, EngineKind, Mount, PortBinding, sha256_hex};
use crate::error::{Context, Error, Result};
use crate::project::{Invowkfile, Port, Volume, paths};
use crate::runtime::ExecutionContext;
use crate::sys::os_str::OsStrExt;
use std::fs;
use std::net::Ipv4Addr;
use std::net::TcpListener;
use std::path::{Path, PathBuf};

/// With less, the container dies before it can say why.
const LEAST_MEMORY_FOR_COPY: u64 = 16 << 20;

/// The engine's view of our files.
pub struct View<'a> {
    /// Our own container's mounts, if we run in one of this engine's.
    own_mounts: Option<Vec<Mount>>,
    /// A directory of ours for links to paths that the API cannot spell.
    links: Option<&'a Path>,
    kind: EngineKind,
}

impl<'a> View<'a> {
    pub fn new(client: &Client, links: Option<&'a Path>) -> Self {
        let own = own_container_id().and_then(|id| client.inspect(&id).ok()?);
        Self { own_mounts: own.map(|own| own.mounts().collect()), links, kind: client.kind() }
    }

    pub fn mount(&self, source: &Path, target: &str, read_only: bool) -> Result<Mount> {
        Ok(Mount { source: self.for_engine(source)?, target: target.into(), read_only })
    }

    pub fn workspace(&self, directory: &Path) -> Result<Mount> {
        self.mount(directory, places::WORKSPACE, false)
    }

    /// What git needs from outside the workspace, if the engine can see that.
    pub fn repository(&self, workspace: &Path) -> Option<Mount> {
        let (source, target) = git::outside_repository(workspace)?;
        self.mount(&source, target.to_str()?, true).ok()
    }

    /// As `source:target:options`.
    pub fn volume(&self, volume: &Volume, invowkfile: &Invowkfile) -> Result<String> {
        let path = is_path(volume).then(|| host_path(volume, invowkfile)).transpose()?;
        make_mount_point(&volume.target, path.as_deref(), invowkfile.workspace());
        let source = match path {
            Some(path) => self.for_engine(&path)?.display().to_string(),
            None => volume.source.clone(),
        };
        // Both are what Docker does anyway, and it refuses the words.
        let is_implied =
            |it: &str| self.kind == EngineKind::Docker && ["exec", "copy"].contains(&it);
        let options: Vec<_> =
            volume.options.iter().map(|it| &**it).filter(|it| !is_implied(it)).collect();
        Ok([source, volume.target.clone(), options.join(",")]
            .join(":")
            .trim_end_matches(':')
            .into())
    }

    /// JSON has no room for bytes that are not text, and the engines split at the others. They do
    /// follow links.
    fn for_engine(&self, ours: &Path) -> Result<PathBuf> {
        let path = self.translate(ours)?;
        // An engine for Windows knows its drives, but not the `\\?\` of a canonical path.
        if cfg!(windows) {
            return Ok(paths::clean(&path));
        }
        let is_plain = path.to_str().is_some_and(|text| !text.contains([':', ',', '"', '\n']));
        let Some(links) = self.links.filter(|_| !is_plain) else { return Ok(path) };
        let name = format!("link-{}", &sha256_hex(&[path.as_os_str().as_bytes()])[..12]);
        let link = links.join(&name);
        if !link.is_symlink() {
            crate::sys::fs::symlink(&path, &link)
                .context(|| format!("cannot make a link to {}", path.display()))?;
        }
        Ok(self.translate(links)?.join(name))
    }

    fn translate(&self, ours: &Path) -> Result<PathBuf> {
        let Some(mounts) = &self.own_mounts else { return Ok(ours.into()) };
        let real = fs::canonicalize(ours).unwrap_or_else(|_| ours.into());
        let holders =
            mounts.iter().filter_map(|it| Some((it, real.strip_prefix(&it.target).ok()?)));
        match holders.max_by_key(|(mount, _)| mount.target.len()) {
            Some((mount, rest)) => Ok(paths::clean(&mount.source.join(rest))),
            None => Err(Error::new(format!(
                "the container engine cannot see {}: ivk runs in a container, and that is on none \
                 of its mounts",
                ours.display()
            ))),
        }
    }
}

/// An engine mounts a container's `/etc/hostname` from a directory that is named by its id.
fn own_container_id() -> Option<String> {
    let table = fs::read("/proc/self/mountinfo").ok()?;
    let table = String::from_utf8_lossy(&table);
    let line = table.lines().find(|line| line.split(' ').nth(4) == Some("/etc/hostname"))?;
    let is_id = |name: &&str| name.len() == 64 && name.bytes().all(|it| it.is_ascii_hexdigit());
    line.split(' ').nth(3)?.rsplit('/').find(is_id).map(String::from)
}

/// Any other source is the name of one of the engine's volumes.
pub fn is_path(volume: &Volume) -> bool {
    volume.source.starts_with(['.', '~']) || volume.source.contains('/')
}

pub fn source_path(volume: &Volume, invowkfile: &Invowkfile) -> PathBuf {
    paths::clean(&invowkfile.directory.join(&volume.source))
}

/// The sources and the mount points that lie in the workspace, relative to it.
pub fn volumes_in_workspace(context: &ExecutionContext) -> Vec<PathBuf> {
    let workspace = context.invowkfile.workspace();
    let real_and_relative = |path: PathBuf| {
        let path = path.canonicalize().ok()?;
        Some(path.strip_prefix(workspace.canonicalize().ok()?).ok()?.to_owned())
    };
    let mut found = Vec::new();
    for volume in &context.runtime.container.volumes {
        found.extend(is_path(volume).then(|| source_path(volume, &context.invowkfile)));
        found.extend(mount_point(&volume.target, workspace));
    }
    found.into_iter().filter_map(real_and_relative).collect()
}

pub fn host_path(volume: &Volume, invowkfile: &Invowkfile) -> Result<PathBuf> {
    let workspace = invowkfile.workspace();
    let refuse = |why: &str| Error::new(format!("invalid volume `{}`: {why}", volume.source));
    if volume.source.starts_with('~') {
        return Err(refuse("`~` is not expanded").hint("write the absolute path"));
    }
    let path = source_path(volume, invowkfile);
    let is_read_only = volume.options.iter().any(|option| option == "ro");
    if is_read_only && matches!(path.try_exists(), Ok(false)) {
        return Err(refuse(&format!("{} does not exist", path.display())));
    }
    // Left to the engine, a missing directory would belong to root.
    if path.starts_with(workspace) && !path.exists() {
        fs::create_dir_all(&path).context(|| format!("cannot make {}", path.display()))?;
    }
    let real = fs::canonicalize(&path).unwrap_or(path);
    let is_ours = fs::canonicalize(workspace).is_ok_and(|workspace| real.starts_with(workspace));
    if !is_ours && Volume::is_sensitive(&real) {
        return Err(refuse(&format!("it leads to {}, a sensitive path", real.display())));
    }
    Ok(real)
}

/// The host's path for a target beneath `/workspace`.
fn mount_point(target: &str, workspace: &Path) -> Option<PathBuf> {
    Some(workspace.join(paths::clean(target.as_ref()).strip_prefix(places::WORKSPACE).ok()?))
}

/// So that the engine leaves no mount point of root's in the workspace.
fn make_mount_point(target: &str, source: Option<&Path>, workspace: &Path) {
    let Some(point) = mount_point(target, workspace) else { return };
    let _ = match (source.is_some_and(Path::is_file), point.parent()) {
        (true, Some(parent)) => {
            fs::create_dir_all(parent).and(fs::File::create_new(&point).map(drop))
        }
        _ => fs::create_dir_all(point),
    };
}

pub fn as_written(volume: &Volume) -> String {
    let parts = [&volume.source, &volume.target].into_iter().chain(&volume.options);
    parts.map(String::as_str).collect::<Vec<_>>().join(":")
}

/// Each as `ADDRESS:HOST:INSIDE/PROTOCOL`.
pub fn published(ports: &[Port]) -> Result<Vec<String>> {
    let all = ports.iter().map(bindings).collect::<Result<Vec<_>>>()?.concat();
    Ok(all.into_iter().map(|it| [it.address, it.host, it.inside].join(":")).collect())
}

/// One binding for each port inside.
pub fn bindings(port: &Port) -> Result<Vec<PortBinding>> {
    let hosts: Vec<String> = match (port.host.clone(), port.container.len()) {
        (None, count) => vec![String::new(); count],
        (Some(range), count) if range.len() == count => range.map(|it| it.to_string()).collect(),
        (Some(range), 1) => vec![format!("{}-{}", range.start(), range.end())],
        (Some(range), count) => {
            let sizes = format!("{} of the host for {count} inside", range.len());
            return Err(Error::new(format!("the ranges of a port differ in size: {sizes}")));
        }
    };
    let binding = |(inside, host)| PortBinding {
        address: port.address.unwrap_or(Ipv4Addr::LOCALHOST).to_string(),
        host,
        inside: format!("{inside}/{}", port.protocol),
    };
    Ok(port.container.clone().zip(hosts).map(binding).collect())
}

/// Refuses what only an engine that has our files and our network could do.
pub fn check_for_copy(context: &ExecutionContext, engine: impl std::fmt::Display) -> Result<()> {
    let config = &context.runtime.container;
    let refuse =
        |what: String| Error::new(format!("{what}: {engine} gets only a copy of the workspace"));
    if let Some(volume) = config.volumes.iter().find(|volume| is_path(volume)) {
        let what = format!("`volumes` cannot mount this machine's `{}`", volume.source);
        return Err(refuse(what).hint("use a named volume, or a path in the workspace as it is"));
    }
    if config.memory.is_some_and(|bytes| bytes < LEAST_MEMORY_FOR_COPY) {
        let mebibytes = LEAST_MEMORY_FOR_COPY >> 20;
        return Err(Error::new(format!(
            "`memory` must be at least {mebibytes}Mi on {engine}, where ivk's agent counts towards it"
        )));
    }
    let workspace = places::WORKSPACE.as_bytes();
    if config.volumes.iter().any(|it| crate::sys::fs::clean(it.target.as_bytes()) == workspace) {
        return Err(refuse(format!("`volumes` cannot cover {}", places::WORKSPACE)));
    }
    match config.ports.iter().find(|port| port.protocol != "tcp") {
        Some(port) => Err(Error::new(format!(
            "`ports` can bring only TCP from {engine}, not {}",
            port.protocol
        ))),
        None => Ok(()),
    }
}

/// For a container elsewhere: where its ports are published here, and which port each is inside.
pub fn listeners(context: &ExecutionContext) -> Result<Vec<(TcpListener, u16)>> {
    let mut listeners = Vec::new();
    for port in &context.runtime.container.ports {
        for (inside, PortBinding { address, host, .. }) in
            port.container.clone().zip(bindings(port)?)
        {
            let (first, last) = host.split_once('-').unwrap_or((&host, &host));
            let choices = first.parse().unwrap_or(0)..=last.parse().unwrap_or(0);
            let address = address.parse().unwrap_or(Ipv4Addr::LOCALHOST);
            let choices: Vec<_> =
                choices.map(|port| std::net::SocketAddr::from((address, port))).collect();
            let action = || format!("cannot publish port {inside} on {address}:{host}");
            let listener = TcpListener::bind(&choices[..]).context(action)?;
            listener.set_nonblocking(true).context(action)?;
            // The engine cannot be asked for it.
            if host.parse::<u16>().is_err() {
                let chosen = listener.local_addr().context(action)?;
                context.io.note(&format!("note: port {inside} is published on {chosen}\n"));
            }
            listeners.push((listener, inside));
        }
    }
    Ok(listeners)
}
