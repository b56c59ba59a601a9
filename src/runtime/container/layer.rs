//! Puts our binary and the user's modules into a container, without building an image.

use super::agent_binary::{self, Architecture};
use crate::agent::layer::{StagedLayer, unpack};
use crate::agent::places;
use crate::agent::removal::{STAND_IN, WATCHED};
use crate::compact_sort::CompactSort;
use crate::engine::{sha256_hex, tar_header};
use crate::error::{Context, Result};
use crate::project::module::secrets::{is_public, tools_own};
use crate::project::module::tree;
use crate::project::{Config, Provisioned, ProvisionedModules, provisioned_modules};
use crate::runtime::ExecutionContext;
use crate::sys;
use crate::sys::fs::{Follow, Status, status};
use crate::sys::os_str::OsStrExt;
use serde_json::{Value, json};
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use tar::{Builder, EntryType};

/// For included and for global modules: their directory, and how their variables begin.
const MODULE_DIRECTORIES: [(&str, &str); 2] =
    [(places::MODULES, "INVOWK_MODULE"), (places::GLOBAL_MODULES, "INVOWK_GLOBAL_MODULE")];

const SHORT_NAME: &str = "/invowk/bin/ivk";

/// Makes ivk and the configured modules appear under `/invowk` in a container.
#[derive(Debug)]
pub struct LayerProvisioner {
    config: Config,
    modules: OnceLock<ProvisionedModules>,
}

impl LayerProvisioner {
    /// Provisions as `container.auto_provision` says. Nothing is read until a container needs it.
    pub fn new(config: &Config) -> Self {
        Self { config: config.clone(), modules: OnceLock::new() }
    }

    pub(super) fn config(&self) -> &Config {
        &self.config
    }

    pub(super) fn is_strict(&self) -> bool {
        self.config.auto_provision.strict
    }

    /// Where the files of persistent containers go. Not a cache: a running one needs them.
    pub(super) fn state_directory(&self) -> Option<PathBuf> {
        let usual = || sys::dirs::state().map(|state| state.join("invowk"));
        let configured = self.config.auto_provision.cache_dir.clone();
        configured.or_else(usual).or_else(|| sys::temp::private_directory().ok())
    }

    /// For an engine of this architecture. `None` where provisioning is switched off.
    pub(super) fn layer(&self, architecture: Architecture) -> Result<Option<Layer<'_>>> {
        let settings = &self.config.auto_provision;
        if !settings.enabled {
            return Ok(None);
        }
        let binary = match &settings.binary_path {
            Some(path) => {
                std::path::absolute(path).context(|| "cannot find the binary to provision")?
            }
            None => agent_binary::find(&architecture)?,
        };
        Ok(Some(Layer { binary, architecture, modules: self.modules() }))
    }

    fn modules(&self) -> &[Provisioned] {
        &self.found().sent
    }

    pub(super) fn warn_of_private_modules(&self, context: &ExecutionContext) {
        for module in &self.found().private {
            context.warn(format_args!(
                "the container lacks {}, which other users may not read; `chmod -R o+rX` lets it in",
                module.display()
            ));
        }
    }

    fn found(&self) -> &ProvisionedModules {
        self.modules.get_or_init(|| provisioned_modules(&self.config))
    }

    /// What tells the ivk inside where the modules are.
    pub(super) fn variables(&self) -> Vec<String> {
        let mut variables = Vec::new();
        for (global, (directory, prefix)) in [false, true].into_iter().zip(MODULE_DIRECTORIES) {
            let mut modules: Vec<_> =
                self.modules().iter().filter(|it| it.global == global).collect();
            modules.compact_sort_by_key(|module| &module.namespace);
            let entry = |it| json!({"path": place_of(it), "command_namespace": it.namespace});
            let manifest: Value = modules.into_iter().map(entry).collect();
            variables.push(format!("{prefix}_PATH={directory}"));
            variables.push(format!("{prefix}_MANIFEST={manifest}"));
        }
        variables
    }
}

pub struct Layer<'a> {
    pub binary: PathBuf,
    architecture: Architecture,
    modules: &'a [Provisioned],
}

impl Layer<'_> {
    /// Fails, saying why, if the binary could not run in an arbitrary image.
    pub fn check(&self) -> Result<()> {
        agent_binary::check(&self.binary, &self.architecture)
    }

    /// Each file or directory of the host to mount, and its place inside. The modules are copied
    /// into `scratch` first, since a mount of their own directories would show all that is there.
    pub fn mounts(&self, scratch: Option<&Path>) -> io::Result<Vec<(PathBuf, String)>> {
        let mut mounts =
            [places::BINARY, SHORT_NAME].map(|name| (self.binary.clone(), name.into())).to_vec();
        if self.modules.is_empty() {
            return Ok(mounts);
        }
        let copies = scratch
            .ok_or_else(|| io::Error::other("there is no temporary directory"))?
            .join("layer");
        let mut archive = Builder::new(Vec::new());
        self.append_modules(&mut archive)?;
        unpack(&mut &archive.into_inner()?[..], &copies)?;
        mounts.extend(
            self.modules.iter().map(place_of).map(|place| (copies.join(&place[1..]), place)),
        );
        Ok(mounts)
    }

    /// Changes whenever any of the contents does. It reads no file.
    pub fn stamp(&self, salt: &str) -> io::Result<String> {
        let mut facts = salt.to_owned();
        let mut note = |place: &Path, it: &Status| {
            let _ = write!(
                facts,
                " {} {} {} {}",
                place.display(),
                it.size,
                it.changed.seconds,
                it.changed.nanoseconds
            );
        };
        note(places::BINARY.as_ref(), &status(&self.binary, Follow::Yes)?);
        self.visit(&mut |_, place, metadata| {
            note(place, metadata);
            Ok(())
        })?;
        Ok(sha256_hex(&[facts.as_bytes()]))
    }

    /// Writes a tar archive to unpack at a container's root. Any user may read what it holds.
    pub fn write_archive(&self, stamp: &str, out: &mut dyn Write) -> io::Result<()> {
        self.archive(stamp, None, true, out)
    }

    /// For a pod, whose loader may have brought the binary.
    pub fn write_archive_for_pod(
        &self,
        stamp: &str,
        has_binary: bool,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        self.archive(stamp, Some(&[]), has_binary, out)
    }

    /// The whole, with the directories that a copied workspace needs. Any user may write those.
    pub fn write_archive_for_copy(&self, stamp: &str, out: &mut dyn Write) -> io::Result<()> {
        let for_id = Path::new(places::COPY_ID).parent().unwrap_or(places::LAYER.as_ref());
        self.archive(stamp, Some(&[places::WORKSPACE.as_ref(), for_id]), true, out)
    }

    /// `for_copy` has the directories that any user may write, if the workspace is a copy.
    fn archive(
        &self,
        stamp: &str,
        for_copy: Option<&[&Path]>,
        has_binary: bool,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut archive = Builder::new(out);
        self.append_modules(&mut archive)?;
        append_directory(&mut archive, places::BINARIES.as_ref(), 0o755)?;
        if let Some(open) = for_copy {
            open.iter().try_for_each(|it| append_directory(&mut archive, it, 0o777))?;
            for name in WATCHED {
                let place = format!("{}/{name}", places::BINARIES);
                let size = STAND_IN.len() as u64;
                append_file(&mut archive, place.as_ref(), 0o755, size, STAND_IN.as_bytes())?;
            }
        }
        if has_binary {
            let binary = File::open(&self.binary)?;
            let size = binary.metadata()?.len();
            append_file(&mut archive, places::BINARY.as_ref(), 0o755, size, binary)?;
        }
        let size = stamp.len() as u64;
        append_file(&mut archive, places::STAMP.as_ref(), 0o644, size, stamp.as_bytes())?;
        let mut link = tar_header(EntryType::Symlink, 0o777, 1, 0);
        archive.append_link(&mut link, member_name(SHORT_NAME.as_ref()), places::BINARY)?;
        archive.finish()
    }

    fn append_modules(&self, archive: &mut Builder<impl Write>) -> io::Result<()> {
        let roots = MODULE_DIRECTORIES.map(|(directory, _)| directory);
        let holders =
            self.modules.iter().filter_map(|it| Some(Path::new(&place_of(it)).parent()?.into()));
        for directory in [places::LAYER].into_iter().chain(roots).map(PathBuf::from).chain(holders)
        {
            append_directory(archive, &directory, 0o755)?;
        }
        self.visit(&mut |source, place, metadata| {
            let mode = metadata.mode_for_linux() & 0o755;
            match metadata.is_directory() {
                // The copy's owner has to fill it, and to remove it later.
                true => append_directory(archive, place, mode | 0o700),
                false => append_file(archive, place, mode, metadata.size, File::open(source)?),
            }
        })
    }

    /// Brings a directory that containers mount as `/invowk` up to date. They may be running.
    pub fn copy_to(&self, directory: &Path, stamp: &str) -> io::Result<()> {
        let stamp_name = places::in_layer(places::STAMP);
        if fs::read(directory.join(stamp_name)).is_ok_and(|found| found == stamp.as_bytes()) {
            return Ok(());
        }
        let mut archive = Vec::new();
        self.write_archive(stamp, &mut archive)?;
        StagedLayer::unpack(&mut &archive[..], directory)?.install()
    }

    /// Calls `each` with the source, place and status of all that a container gets of the modules:
    /// no history, no editor's or dotenv file, and nothing that other users may not read.
    fn visit(
        &self,
        each: &mut dyn FnMut(&Path, &Path, &Status) -> io::Result<()>,
    ) -> io::Result<()> {
        for module in self.modules {
            let mut shared = vec![PathBuf::new()];
            let walked = tree::walk(&module.directory, |relative, kind| {
                let is_shared = (kind.is_dir()
                    || kind.is_file() && !module.dotenv.contain(relative))
                    && !relative.ends_with(".git")
                    && tools_own(relative).is_none()
                    && status(&module.directory.join(relative), Follow::Yes)
                        .is_ok_and(|it| is_public(&it));
                shared.extend(is_shared.then(|| relative.to_owned()));
                is_shared
            });
            walked.map_err(io::Error::other)?;
            let place = PathBuf::from(place_of(module));
            for relative in shared {
                let source = module.directory.join(&relative);
                each(&source, &place.join(relative), &status(&source, Follow::Yes)?)?;
            }
        }
        Ok(())
    }
}

fn member_name(place: &Path) -> &Path {
    place.strip_prefix("/").unwrap_or(place)
}

fn append_directory(archive: &mut Builder<impl Write>, place: &Path, mode: u32) -> io::Result<()> {
    archive.append_data(
        &mut tar_header(EntryType::Directory, mode, 1, 0),
        member_name(place),
        io::empty(),
    )
}

/// The header holds even if the file changes its length meanwhile.
fn append_file(
    archive: &mut Builder<impl Write>,
    place: &Path,
    mode: u32,
    size: u64,
    content: impl Read,
) -> io::Result<()> {
    let content = content.chain(io::repeat(0)).take(size);
    archive.append_data(
        &mut tar_header(EntryType::Regular, mode, 1, size),
        member_name(place),
        content,
    )
}

fn place_of(module: &Provisioned) -> String {
    let source = module.directory.as_os_str().as_bytes();
    let hash = sha256_hex(&[source, module.namespace.as_bytes()]);
    let name = module.directory.file_name().unwrap_or_default().display();
    format!("{}/p{}/{name}", MODULE_DIRECTORIES[usize::from(module.global)].0, &hash[..12])
}
