//! `invowkmod.lock.cue`, in versions 1.0 and 2.0, and the cache that its entries point into.

use std::env;
use std::path::{Path, PathBuf};

use super::SUFFIX;
use super::manifest::check_git_url;
use crate::cue::{Document, Field};
use crate::error::Result;
use crate::project::decode::{Reader, not_blank};
use crate::project::{names, paths};
use crate::sys::dirs;

pub const LOCK_FILE: &str = "invowkmod.lock.cue";

/// One requirement, as it was resolved.
#[derive(Debug, Clone, Default)]
pub struct Locked {
    /// What [`super::Manifest::requires`] calls it.
    pub key: String,
    pub git_url: String,
    pub constraint: String,
    pub resolved_version: String,
    pub git_commit: String,
    /// Where the module is in its repository; empty for the root.
    pub path: String,
    pub namespace: String,
    pub module_id: String,
    pub source_id: String,
    /// Version 1.0 has none.
    pub content_hash: Option<String>,
}

/// The entries of a directory's lock file, and none if it has no such file.
pub fn read(directory: &Path) -> Result<Vec<Locked>> {
    let path = directory.join(LOCK_FILE);
    if !path.exists() {
        return Ok(Vec::new());
    }
    let document = Document::read(path)?;
    let mut reader = Reader::new(&document);
    let root = reader.root();
    let (mut has_hashes, mut generated, mut modules) = (None, None, None);
    for field in reader.fields(root) {
        match field.name {
            "version" => has_hashes = Some(reader.choice(field, &[("1.0", false), ("2.0", true)])),
            "generated" => generated = Some(reader.checked(field, 64, check_time)),
            "modules" => modules = Some(reader.fields(field)),
            _ => {}
        }
    }
    let has_hashes = reader.required(root, "version", has_hashes);
    reader.required(root, "generated", generated);
    let entries = modules.into_iter().flatten().map(|field| entry(&mut reader, field, has_hashes));
    let entries = entries.collect();
    reader.finish()?;
    Ok(entries)
}

fn entry<'a>(reader: &mut Reader<'a>, of: Field<'a>, has_hashes: bool) -> Locked {
    let mut locked = Locked { key: of.name.into(), ..Locked::default() };
    let (mut url, mut module_id, mut source_id, mut alias) = (None, None, None, None);
    for field in reader.fields(of).filter(|field| field.value.as_str() != Some("")) {
        match field.name {
            "git_url" => url = Some(reader.checked(field, 2048, check_git_url)),
            "version" => locked.constraint = reader.text(field, 256),
            "resolved_version" => {
                locked.resolved_version = reader.checked(field, 256, paths::check_contained).into();
            }
            "git_commit" => locked.git_commit = reader.text(field, 64),
            "path" => locked.path = reader.checked(field, 4096, paths::check_contained).into(),
            "namespace" => locked.namespace = reader.checked(field, 1024, not_blank).into(),
            "alias" => alias = Some(reader.name(field, &names::SOURCE)),
            "command_source_id" => source_id = Some(reader.name(field, &names::SOURCE)),
            "module_id" => module_id = Some(reader.checked(field, 256, names::check_module_id)),
            "content_hash" => {
                locked.content_hash = Some(reader.checked(field, 256, check_hash).into())
            }
            _ => {}
        }
    }
    locked.git_url = reader.required(of, "git_url", url).into();
    if has_hashes {
        reader.required(of, "module_id", module_id);
        reader.required(of, "content_hash", locked.content_hash.as_deref());
    }
    let in_namespace = locked.namespace.split('@').next().filter(|id| !id.is_empty());
    let in_address = name_in_address(&locked);
    let id = module_id.or(in_namespace).unwrap_or(in_address);
    let source = source_id.or(alias).or(module_id).unwrap_or(in_address);
    Locked { module_id: id.into(), source_id: source.into(), ..locked.clone() }
}

fn name_in_address(locked: &Locked) -> &str {
    let address = if locked.path.is_empty() { &locked.git_url } else { &locked.path };
    let last = address.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
    last.trim_end_matches(".git").trim_end_matches(SUFFIX)
}

fn check_time(time: &str) -> Result<(), &'static str> {
    time.parse::<jiff::Timestamp>().map(drop).or(Err("is not a time such as 2026-01-31T12:00:00Z"))
}

fn check_hash(hash: &str) -> Result<(), &'static str> {
    match hash.strip_prefix("sha256:") {
        Some(digits) if names::is_hex(digits, 64) => Ok(()),
        _ => Err("must be `sha256:` and 64 hex digits"),
    }
}

impl Locked {
    /// Where a download of this version is kept. It may not be there.
    pub fn cached(&self) -> Option<PathBuf> {
        let mut path = download_directory()?;
        let url = self.git_url.trim_start_matches("https://").trim_start_matches("git@");
        path.extend(url.trim_end_matches(".git").split(['/', ':']).filter(|part| !part.is_empty()));
        path.push(&self.resolved_version);
        path.extend(Path::new(&self.path).parent());
        path.push(format!("{}{SUFFIX}", self.module_id));
        Some(path)
    }
}

/// Where downloaded modules are kept.
pub fn download_directory() -> Option<PathBuf> {
    if let Some(bundle) = crate::project::bundle::current() {
        return Some(bundle.downloaded_modules());
    }
    let chosen = env::var_os("INVOWK_MODULES_PATH").filter(|path| !path.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::home()?.join(".invowk/modules")))
}
