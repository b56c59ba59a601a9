//! The policy of a `virtual-sh` or `virtual-lua` command, from its declarations and the user's directories.

use crate::error::{Context, Error, Result};
use crate::project::module::MANIFEST;
use crate::project::{Config, INVOWKFILE, Os};
use crate::runtime::{EnvBuilder, Environment, ExecutionContext, Fact};
use crate::shell::files::Files;
use crate::shell::policy::{
    Paths, Policy, Roots, STRICT_PATH, search_directories, split_first_segment,
};
use crate::sys::fs::{self, Follow};
use crate::sys::os_str::{OsStrExt, OsStringExt};
use crate::sys::{dirs, resources};
use crate::utilities::userland;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// An embedded script's variables, and its view of the file system.
pub fn surroundings(
    context: &ExecutionContext,
    env_builder: &dyn EnvBuilder,
    utilities: bool,
    is_confined: bool,
) -> Result<(Environment, Files)> {
    let workdir = context.effective_workdir();
    let mut environment = env_builder.build(context)?;
    let policy = is_confined.then(|| policy(context, &workdir, utilities, &mut environment));
    let files = Files::new(workdir.as_os_str().as_bytes(), policy.transpose()?)
        .context(|| format!("invalid working directory {}", workdir.display()))?;
    Ok((environment, files))
}

/// The anchors that this machine has. A script may name `@home`, but it is no root.
fn anchors(workdir: &Path) -> Vec<(&'static str, Vec<u8>)> {
    // Windows has one directory for several kinds.
    let ours = |directory: Option<PathBuf>, kind| {
        let ours = directory?.join("invowk");
        Some(if cfg!(windows) { ours.join(kind) } else { ours })
    };
    let all = [
        ("home", dirs::home()),
        ("tmp", Some(dirs::temp())),
        ("work", Some(workdir.into())),
        ("config", ours(dirs::config(), "config")),
        ("data", ours(dirs::data(), "data")),
        ("cache", ours(dirs::cache(), "cache")),
        ("state", ours(dirs::state(), "state")),
    ];
    all.into_iter()
        .filter_map(|(name, path)| Some((name, fs::normal(path?.as_os_str().as_bytes()).into())))
        .collect()
}

/// What decides what ivk does in later runs and for other projects.
fn own_files() -> Vec<Vec<u8>> {
    let beneath = |directory: Option<PathBuf>, name: &str| Some(directory?.join(name));
    let mut own = vec![
        Config::default_path(),
        beneath(dirs::home(), ".invowk"),
        beneath(dirs::cache(), "ivk"),
        std::env::var_os("IVK_CACHE_DIR").and_then(|path| std::path::absolute(path).ok()),
        beneath(dirs::state(), "invowk/containers"),
    ];
    let private = format!("ivk-{}", resources::effective_user());
    let mut temporary = vec![Some(dirs::temp()), Some("/tmp".into()), dirs::runtime()];
    temporary.dedup();
    for directory in temporary {
        let names = [&private, "ivk-container-*", "invowk-script-*"];
        own.extend(names.map(|name| beneath(directory.clone(), name)));
    }
    own.into_iter().flatten().map(|path| path.into_os_string().into_encoded_bytes()).collect()
}

/// Also adds the variables that tell the script where the anchors and its named paths are.
fn policy(
    context: &ExecutionContext,
    workdir: &Path,
    has_utilities: bool,
    environment: &mut Environment,
) -> Result<Policy> {
    let filesystem = context.implementation.platform(Os::HOST).map(|platform| &platform.filesystem);
    let base = context.invowkfile.directory.as_os_str().as_bytes();
    let workspace = context.invowkfile.workspace().as_os_str().as_bytes();
    let anchors = anchors(workdir);
    let workdir = workdir.as_os_str().as_bytes();
    let mut paths = Paths {
        roots: vec![base.to_vec(), workspace.to_vec(), b"/tmp".into()],
        kept: vec![base.to_vec(), workspace.to_vec(), b"/tmp".into()],
        declarations: vec![
            context.invowkfile.path.as_os_str().as_bytes().to_vec(),
            fs::join(base, MANIFEST.as_bytes()),
            fs::join(workspace, INVOWKFILE.as_bytes()),
        ],
        histories: vec![fs::join(base, b".git"), fs::join(workspace, b".git")],
        anchors: Vec::new(),
        own: own_files(),
    };
    let mut names = Vec::new();
    let mut export = |name: String, path: &[u8]| {
        environment.insert(name.into(), OsString::from_vec(path.into()))
    };
    export("INVOWK_STATE_BIN_PATH".into(), b"");
    for (name, path) in &anchors {
        export(["INVOWK_ANCHOR_", &name.to_ascii_uppercase()].concat(), path);
        names.push((["@", name].concat().into_bytes(), path.clone()));
        paths.roots.extend((*name != "home").then(|| path.clone()));
        let is_kept = *name == "tmp" || *name == "work" && !fs::is_within(&fs::clean(path), base);
        if is_kept { paths.kept.push(path.clone()) } else { paths.anchors.push(path.clone()) }
    }
    for (key, written) in filesystem.iter().flat_map(|filesystem| &filesystem.paths) {
        let path = fs::resolve(b"/", &locate(key, written, base, &anchors)?, Follow::Yes).path;
        export(format!("INVOWK_PATH_{key}"), &path);
        names.push((key.clone().into_bytes(), path.clone()));
        paths.roots.push(path);
    }
    let path = match environment.get(OsStr::new("PATH")) {
        Some(path) if !context.runtime.strict_binary_lookup => path.as_bytes(),
        _ => STRICT_PATH,
    };
    let is_restricted = filesystem.is_none_or(|filesystem| !filesystem.full_access);
    let mut policy = Policy {
        search: search_directories(path, workdir),
        roots: is_restricted.then(|| Roots::new(paths)),
        names,
        ..Policy::default()
    };
    for entry in &context.runtime.allowed_binaries {
        allow(&mut policy, entry.as_bytes(), workdir, has_utilities);
    }
    Ok(policy)
}

/// Adds an entry of `allowed_binaries`. A relative path is fixed now, so that `cd` cannot move it.
fn allow(policy: &mut Policy, entry: &[u8], workdir: &[u8], has_utilities: bool) {
    let (first, rest) = split_first_segment(entry);
    if fs::has_separator(entry) {
        let path = policy.named(first).map_or(entry.to_vec(), |named| [named, rest].concat());
        policy.programs.push(fs::clean(&fs::join(workdir, &path)));
    } else if has_utilities && userland().utility(entry).is_some() {
        policy.utilities.push(entry.to_vec());
    } else {
        policy.programs.push(entry.to_vec());
    }
}

fn locate(key: &str, written: &str, base: &[u8], anchors: &[(&str, Vec<u8>)]) -> Result<Vec<u8>> {
    let Some(anchored) = written.strip_prefix('@') else {
        return Ok(fs::join(base, written.as_bytes()));
    };
    let (anchor, rest) = anchored.split_at(anchored.find('/').unwrap_or(anchored.len()));
    let found = anchors.iter().find(|(name, _)| *name == anchor).ok_or_else(|| {
        let known: Vec<_> = anchors.iter().map(|(name, _)| *name).collect();
        Error::new(format!("unknown virtual path anchor `@{anchor}` in path `{key}`"))
            .hint(format!("the anchors here are: @{}", known.join(", @")))
    })?;
    Ok([&found.1, rest.as_bytes()].concat())
}

/// The policy's rows in the dry run.
pub fn describe(context: &ExecutionContext) -> Vec<Fact> {
    let runtime = &context.runtime;
    let platform = context.implementation.platform(Os::HOST).filter(|_| runtime.has_policy());
    let Some(filesystem) = platform.map(|platform| &platform.filesystem) else { return Vec::new() };
    let listed = |items: &[String], none: &str| {
        if items.is_empty() { none.into() } else { items.join(", ") }
    };
    let lookup = if runtime.strict_binary_lookup { "strict" } else { "host" };
    let access = if filesystem.full_access { "full" } else { "restricted" };
    let paths = filesystem.paths.iter().map(|(name, path)| format!("{name}={path}"));
    vec![
        Fact::new("hostbinaries", "HostBinaries", listed(&runtime.allowed_binaries, "deny-all")),
        Fact::new("binarylookupmode", "BinaryLookupMode", lookup),
        Fact::new("", "VirtualFilesystem", ""),
        Fact::new("access", "  Access", access),
        Fact::new("paths", "  Paths", listed(&paths.collect::<Vec<_>>(), "none")),
    ]
}
