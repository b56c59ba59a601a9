//! `invowkmod.lock.cue`, in versions 1.0 and 2.0, and the cache that its entries point into.

use crate::compact_sort::CompactSort;
use std::env;
use std::path::{Path, PathBuf};

use super::left_out::LeftOut;
use super::manifest::check_git_url;
use super::{Requirement, SUFFIX, VENDOR_DIRECTORY, difference, tree, version};
use crate::cue::{Document, Field, quote};
use crate::error::{Error, Result};
use crate::project::decode::{Reader, not_blank};
use crate::project::{names, paths};
use crate::redact::split_login;
use crate::sys::dirs;

pub const LOCK_FILE: &str = "invowkmod.lock.cue";

/// Where the cache keeps the copies whose place another has taken, by their hashes.
const REPLACED: &str = ".replaced";

const HEADER: &str = "\
// invowkmod.lock.cue - Auto-generated lock file for module dependencies
// DO NOT EDIT MANUALLY
";

#[derive(Debug, Clone, Default)]
pub struct Lock {
    /// `None` where there is no file.
    pub generated: Option<String>,
    pub entries: Vec<Locked>,
    pub is_version_1: bool,
    /// Some entry lacks a field that invowk has come to demand, or its URL holds a secret.
    pub needs_rewriting: bool,
}

/// One requirement, as it was resolved.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Locked {
    pub key: String,
    pub requirement: Requirement,
    /// The tag, as it is spelled.
    pub resolved_version: String,
    pub git_commit: String,
    pub namespace: String,
    pub module_id: String,
    pub source_id: String,
    /// Version 1.0 has none.
    pub content_hash: Option<String>,
    /// The commit's links, submodules and LFS files. invowk neither writes nor reads these.
    pub left_out: Vec<LeftOut>,
}

impl Lock {
    /// A directory's lock file, which is empty if there is none.
    pub fn read(directory: &Path) -> Result<Self> {
        let path = directory.join(LOCK_FILE);
        if !path.exists() {
            return Ok(Self::default());
        }
        let document = Document::read(path.clone())
            .map_err(|error| merge_conflict(&path).unwrap_or(error).hiding_logins())?;
        let mut reader = Reader::new(&document);
        let root = reader.root();
        let (mut has_hashes, mut generated, mut modules) = (None, None, Vec::new());
        for field in reader.fields(root) {
            match field.name {
                "version" => {
                    has_hashes = Some(reader.choice(field, &[("1.0", false), ("2.0", true)]));
                }
                "generated" => generated = Some(reader.checked(field, 64, check_time)),
                "modules" => modules = reader.fields(field).collect(),
                _ => {}
            }
        }
        let has_hashes = reader.required(root, "version", has_hashes);
        let lock = Self {
            generated: Some(reader.required(root, "generated", generated).into()),
            entries: modules.iter().map(|&field| entry(&mut reader, field, has_hashes)).collect(),
            is_version_1: !has_hashes,
            needs_rewriting: modules.iter().any(|it| {
                it.value.get("command_source_id").is_none() || split_login(it.name).1.is_some()
            }),
        };
        reader.finish().map_err(Error::hiding_logins)?;
        Ok(lock)
    }

    pub fn entry(&self, key: &str) -> Option<&Locked> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    /// Fails unless the requirement has an entry, with a version and an alias that it asks for.
    pub fn check_fits(&self, requirement: &Requirement) -> Result<()> {
        let key = requirement.key();
        Err(Error::new(match self.entry(&key) {
            None => format!("{key} is missing from lock file"),
            Some(locked) if !locked.satisfies(requirement) => {
                let tag = &locked.resolved_version;
                format!("{key} is locked at {tag}, which is not {}", requirement.constraint)
            }
            Some(locked) if locked.requirement.alias != requirement.alias => {
                format!("{key} is locked as `{}`, and its alias has changed", locked.source_id)
            }
            Some(_) => return Ok(()),
        }))
    }

    /// Whether writing these entries would change nothing that counts.
    pub fn has_exactly(&self, entries: &[Locked]) -> bool {
        !self.is_version_1
            && !self.needs_rewriting
            && entries.len() == self.entries.len()
            && entries.iter().all(|entry| self.entries.contains(entry))
    }
}

fn merge_conflict(path: &Path) -> Option<Error> {
    let text = std::fs::read(path).ok()?;
    let start = memchr::memmem::find(&text, b"\n<<<<<<<")? + 1;
    let error = Error::new("the lock file has a merge conflict").at(path, &text, start);
    let hint = format!("keep one side, as `git checkout --ours {LOCK_FILE}` does");
    Some(error.hint(hint + ", and run `ivk module sync`"))
}

/// The text of a lock file, byte for byte as invowk writes it. `generated` defaults to now.
pub fn render(entries: &[Locked], generated: Option<&str>) -> String {
    let generated = quote(&generated.map_or_else(now, String::from));
    let mut sorted: Vec<_> = entries.iter().collect();
    sorted.compact_sort_by_key(|entry| &entry.key);
    let body: String = sorted.into_iter().map(render_entry).collect();
    let line_end = if body.is_empty() { "" } else { "\n" };
    format!("{HEADER}\nversion: \"2.0\"\ngenerated: {generated}\n\nmodules: {{{line_end}{body}}}\n")
}

/// In local time and whole seconds.
fn now() -> String {
    let now = jiff::Timestamp::now();
    let offset = jiff::tz::TimeZone::system().to_offset(now);
    format!("{:.0}", now.display_with_offset(offset)).replace("+00:00", "Z")
}

fn render_entry(entry: &Locked) -> String {
    let fields = [
        ("git_url:", entry.requirement.git_url.as_str()),
        ("version:", &entry.requirement.constraint),
        ("resolved_version:", &entry.resolved_version),
        ("git_commit:", &entry.git_commit),
        ("alias:", &entry.requirement.alias),
        ("path:", &entry.requirement.path),
        ("namespace:", &entry.namespace),
        ("command_source_id:", &entry.source_id),
        ("module_id:", &entry.module_id),
        ("content_hash:", entry.content_hash.as_deref().unwrap_or_default()),
    ];
    let mut text = format!("\t{}: {{\n", quote(&entry.key));
    for (label, value) in fields.into_iter().filter(|(_, value)| !value.is_empty()) {
        text += &format!("\t\t{label:<17} {}\n", quote(value));
    }
    if !entry.left_out.is_empty() {
        let paths: Vec<_> = entry.left_out.iter().map(|part| quote(&part.to_lock())).collect();
        text += &format!("\t\t{:<17} [{}]\n", "left_out:", paths.join(", "));
    }
    text + "\t}\n"
}

fn entry<'a>(reader: &mut Reader<'a>, of: Field<'a>, has_hashes: bool) -> Locked {
    let mut locked = Locked { key: split_login(of.name).0, ..Locked::default() };
    let (mut url, mut module_id, mut source_id, mut alias) = (None, None, None, None);
    for field in reader.fields(of).filter(|field| field.value.as_str() != Some("")) {
        match field.name {
            "git_url" => url = Some(reader.checked(field, 2048, check_git_url)),
            "version" => locked.requirement.constraint = reader.text(field, 256),
            "resolved_version" => {
                locked.resolved_version = reader.checked(field, 256, paths::check_contained).into();
            }
            "git_commit" => locked.git_commit = reader.text(field, 64),
            "path" => {
                locked.requirement.path =
                    reader.checked(field, 4096, paths::check_contained).into();
            }
            "namespace" => locked.namespace = reader.checked(field, 1024, not_blank).into(),
            "alias" => alias = Some(reader.name(field, &names::SOURCE)),
            "command_source_id" => source_id = Some(reader.name(field, &names::SOURCE)),
            "module_id" => module_id = Some(reader.checked(field, 256, names::check_module_id)),
            "content_hash" => {
                locked.content_hash = Some(reader.checked(field, 256, check_hash).into())
            }
            "left_out" => {
                locked.left_out =
                    reader.list(field, |reader, item| LeftOut::from_lock(&reader.text(item, 4096)));
            }
            _ => {}
        }
    }
    locked.requirement.git_url = split_login(reader.required(of, "git_url", url)).0;
    locked.requirement.alias = alias.unwrap_or_default().into();
    if has_hashes {
        reader.required(of, "module_id", module_id);
        reader.required(of, "content_hash", locked.content_hash.as_deref());
    }
    let in_namespace = locked.namespace.split('@').next().filter(|id| !id.is_empty());
    let in_address = locked.requirement.name_in_address();
    let id = module_id.or(in_namespace).unwrap_or(in_address);
    let source = source_id.or(alias).or(module_id).unwrap_or(in_address);
    Locked { module_id: id.into(), source_id: source.into(), ..locked.clone() }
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

/// Where downloads are kept.
pub fn download_directory() -> Option<PathBuf> {
    if let Some(bundle) = crate::project::bundle::current() {
        return Some(bundle.downloaded_modules());
    }
    let chosen = env::var_os("INVOWK_MODULES_PATH").and_then(|path| std::path::absolute(path).ok());
    chosen.or_else(|| Some(dirs::home()?.join(".invowk/modules")))
}

impl Locked {
    /// An entry that has no hash yet.
    pub fn new(requirement: &Requirement, tag: &str, commit: &str, module_id: &str) -> Self {
        let alias = Some(requirement.alias.clone()).filter(|alias| !alias.is_empty());
        Self {
            key: requirement.key(),
            requirement: requirement.without_login(),
            resolved_version: tag.into(),
            git_commit: commit.into(),
            namespace: alias.clone().unwrap_or_else(|| format!("{module_id}@{tag}")),
            module_id: module_id.into(),
            source_id: alias.unwrap_or_else(|| module_id.into()),
            content_hash: None,
            left_out: Vec::new(),
        }
    }

    pub fn directory_name(&self) -> String {
        format!("{}{SUFFIX}", self.module_id)
    }

    /// Whether the locked version is one that the requirement asks for.
    pub fn satisfies(&self, requirement: &Requirement) -> bool {
        self.requirement.constraint == requirement.constraint
            || version::admits(&requirement.constraint, &self.resolved_version)
    }

    /// Fails unless this version suits the dependency `requirer`, which requires it too.
    pub fn check_suits(&self, requirer: &str, requirement: &Requirement) -> Result<()> {
        if self.satisfies(requirement) {
            return Ok(());
        }
        let (Self { key, resolved_version: tag, .. }, wanted) = (self, &requirement.constraint);
        Err(Error::new(format!(
            "version conflict: module `{requirer}` requires {key} {wanted}, which {tag} is not"
        )))
    }

    pub fn vendored(&self, parent: &Path) -> PathBuf {
        parent.join(VENDOR_DIRECTORY).join(self.directory_name())
    }

    /// Where it may be: in the parent, and then in the cache.
    pub fn copies(&self, parent: &Path) -> impl Iterator<Item = PathBuf> {
        [self.vendored(parent)].into_iter().chain(self.cached())
    }

    /// Where a copy with this hash goes when another takes its place. A project that has locked it
    /// finds it there, though its tag has moved.
    pub fn replaced(&self, hash: &str) -> Option<PathBuf> {
        let digits = hash.trim_start_matches("sha256:").to_ascii_lowercase();
        Some(download_directory()?.join(REPLACED).join(digits).join(self.directory_name()))
    }

    /// Where a download goes if the usual place has the same files with other modes.
    pub fn with_own_modes(&self) -> Option<PathBuf> {
        let content = format!("{} {}", self.content_hash.as_ref()?, self.git_commit);
        self.replaced(&crate::engine::sha256_hex(&[content.as_bytes()]))
    }

    /// Where a download of this version is kept. It may not be there.
    pub fn cached(&self) -> Option<PathBuf> {
        let replaced = self.content_hash.as_ref().and_then(|hash| self.replaced(hash));
        if let Some(path) = self.with_own_modes().into_iter().chain(replaced).find(|it| it.exists())
        {
            return Some(path);
        }
        let mut path = download_directory()?.join(self.url_as_path()).join(&self.resolved_version);
        path.extend(Path::new(&self.requirement.clean_path()).parent());
        path.push(self.directory_name());
        Some(path)
    }

    /// Where invowk keeps the repository. It may not be there.
    pub fn invowks_clone(&self) -> Option<PathBuf> {
        Some(download_directory()?.join("sources").join(self.url_as_path()).join(".git"))
    }

    fn url_as_path(&self) -> PathBuf {
        let url =
            self.requirement.git_url.trim_start_matches("https://").trim_start_matches("git@");
        url.trim_end_matches(".git").split(['/', ':']).filter(|part| !part.is_empty()).collect()
    }

    /// Whether the copy has the recorded hash, where there is one.
    pub fn matches(&self, copy: &Path, history: tree::History) -> Result<bool> {
        Ok(self.content_hash.is_none() || self.has_hash(&tree::content_hash(copy, history)?))
    }

    pub fn has_hash(&self, hash: &str) -> bool {
        self.content_hash.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(hash))
    }

    /// invowk leaves a `.git` in the copy of a whole repository, which the hash may or may not
    /// cover. This gives the form that has the hash.
    pub fn matching_form(&self, copy: &Path) -> Option<tree::History> {
        let forms = [tree::History::Included, tree::History::Excluded];
        forms.into_iter().find(|&form| self.matches(copy, form).unwrap_or(false))
    }

    pub fn verify(&self, copy: &Path) -> Result<()> {
        if self.matches(copy, tree::History::Included)? { Ok(()) } else { Err(self.mismatch(copy)) }
    }

    pub fn verify_cached(&self, copy: &Path) -> Result<tree::History> {
        match self.matching_form(copy) {
            Some(form) => Ok(form),
            None => self.verify(copy).map(|()| tree::History::Included),
        }
    }

    pub fn mismatch(&self, copy: &Path) -> Error {
        let (path, how) = (copy.display(), self.difference(copy));
        Error::new(format!("integrity check failed for {path}: content hash mismatch; {how}"))
    }

    /// For a copy that lacks the recorded hash.
    pub fn difference(&self, copy: &Path) -> String {
        let expected = self.content_hash.as_deref().unwrap_or_default();
        if difference::is_line_ends(copy, expected) {
            return "its line ends have become CR LF, as git's core.autocrlf makes them".into();
        }
        let original = self.cached().filter(|cached| cached != copy);
        original
            .and_then(|original| {
                difference::between(&original, self.matching_form(&original)?, copy)
            })
            .or_else(|| difference::from_hash(copy, expected))
            .unwrap_or_else(|| "it has no files".into())
    }
}
