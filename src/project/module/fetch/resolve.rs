//! From a requirement to a lock entry, and a checked copy in the cache.

use crate::compact_sort::CompactSort;
use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::address::{self, Token};
use super::git::{Git, Repository};
use super::leftovers::FetchDirectory;
use super::{Report, checkout};
use crate::error::{Context, Error, Result};
use crate::project::ROOT_SOURCE;
use crate::project::module::left_out::{self, Kind, LeftOut};
use crate::project::module::lock::{Lock, Locked, download_directory};
use crate::project::module::tree::{History, content_hash, executables, move_to, trade_places};
use crate::project::module::version::{self, Version};
use crate::project::module::{
    Manifest, Module, Requirement, SUFFIX, difference, id_in_name, linked,
};
use crate::utilities::ordered::ordered;

const FETCHES_AT_ONCE: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prefer {
    /// The locked version, while the requirement admits it. No remote is asked if it is cached.
    Locked,
    Newest,
}

pub struct Resolved {
    pub entry: Locked,
    pub copy: PathBuf,
    /// The form of the copy that has the entry's hash.
    pub history: History,
    pub requirements: Vec<Requirement>,
}

struct Fetched<'a> {
    commit: String,
    repository: Repository<'a>,
    aside: FetchDirectory,
}

pub struct Resolver<'a> {
    /// The module whose requirements these are.
    pub directory: &'a Path,
    pub git: &'a Git,
    pub report: &'a dyn Report,
    pub lock: &'a Lock,
    pub prefer: Prefer,
    /// What the user wrote, whose hosts may have `GIT_TOKEN`.
    pub chosen: &'a [Requirement],
}

impl Resolver<'_> {
    /// Side by side. The results are in order, and so are the errors.
    pub fn resolve_all(&self, requirements: &[Requirement]) -> Result<Vec<Resolved>> {
        let work = |index: usize, outcome: &mut Option<Result<Resolved>>| {
            let requirement = &requirements[index];
            let prefix = format!("{}: ", requirement.key());
            *outcome = Some(self.resolve(requirement).map_err(|error| error.prefixed(prefix)));
        };
        let mut outcomes = Vec::new();
        ordered(requirements.len(), FETCHES_AT_ONCE, work, |_, outcome| {
            outcomes.extend(outcome.take());
            self.git.check_not_stopped().map(ControlFlow::Continue)
        })?;
        Error::all(outcomes.iter().filter_map(|each| each.as_ref().err().cloned()))?;
        outcomes.into_iter().collect()
    }

    fn resolve(&self, requirement: &Requirement) -> Result<Resolved> {
        address::check(&requirement.git_url)?;
        if requirement.alias == ROOT_SOURCE {
            let why = "is reserved for the project's own commands";
            return Err(Error::new(format!("the alias `{ROOT_SOURCE}` {why}")));
        }
        let locked = self.lock.entry(&requirement.key());
        let kept = locked.filter(|it| self.prefer == Prefer::Locked && it.satisfies(requirement));
        if let Some(kept) = kept {
            return self.restore(requirement, kept);
        }
        let tags = {
            let (_aside, repository) = self.repository(requirement)?;
            self.report.progress(&format!("Listing the versions of {}", requirement.git_url));
            repository.tags()?
        };
        let names = || tags.keys().map(String::as_str);
        let locked_tag = locked.map(|locked| locked.resolved_version.as_str());
        let tag = version::choose(&requirement.constraint, names(), locked_tag)
            .ok_or_else(|| no_version(&requirement.constraint, names().collect()))?;
        let same = locked.filter(|it| Version::parse(&it.resolved_version) == Version::parse(tag));
        if let Some(same) = same {
            check_commit(same, &tags[tag])?;
            if same.resolved_version == tag {
                return self.restore(requirement, same);
            }
        }
        self.download(requirement, tag, same)
    }

    /// The locked version, from the cache, else the remote, else the vendored copy if that is sound.
    fn restore(&self, requirement: &Requirement, locked: &Locked) -> Result<Resolved> {
        let tag = &locked.resolved_version;
        let known = left_out::recall(locked).or_else(|| self.left_out_by_invowk(locked));
        let has_seen_commit = known.is_some();
        let entry = Locked {
            content_hash: locked.content_hash.clone(),
            left_out: known.unwrap_or_else(|| locked.left_out.clone()),
            ..Locked::new(requirement, tag, &locked.git_commit, &locked.module_id)
        };
        entry.copies(self.directory).try_for_each(|copy| self.clear_linked_copy(&entry, &copy))?;
        let cached = entry.cached().filter(|copy| copy.exists());
        // A hash shows neither a copy's modes, nor what it lacks.
        let is_in_doubt = cached.is_none() || !has_seen_commit;
        let found = match cached {
            Some(copy) => entry.matching_form(&copy).map(|history| (copy, history)),
            None => Some((entry.vendored(self.directory), History::Included))
                .filter(|(copy, history)| entry.matches(copy, *history).unwrap_or(false)),
        };
        if let Some((copy, history)) = found.filter(|_| entry.content_hash.is_some())
            && let Ok(module) = Module::load(&copy)
        {
            // A download would rewrite a hash that covers invowk's `.git`.
            if is_in_doubt && !(history == History::Included && copy.join(".git").exists()) {
                match self.fetch(requirement, tag) {
                    Ok(fetched) => return self.unpack(fetched, requirement, tag, Some(locked)),
                    Err(error) => self.warn_of_unchecked(&entry, &error)?,
                }
            }
            let requirements = module.manifest.requirements;
            return Ok(Resolved { entry, copy, history, requirements });
        }
        self.download(requirement, tag, Some(locked))
    }

    fn warn_of_unchecked(&self, entry: &Locked, error: &Error) -> Result<()> {
        self.git.check_not_stopped()?;
        let key = &entry.key;
        self.report.warn(&format!(
            "{key}: its copy serves, but may lack the commit's links and modes: {error}"
        ));
        Ok(())
    }

    /// An entry that invowk has written lists nothing, but its clone shows what the copy lacks.
    fn left_out_by_invowk(&self, locked: &Locked) -> Option<Vec<LeftOut>> {
        let clone = locked.invowks_clone().filter(|it| it.exists())?;
        let commit = &locked.git_commit;
        // Only then is it no option of git's.
        commit.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(())?;
        let path = locked.requirement.clean_path();
        checkout::left_out(&Repository::at(self.git, clone), commit, &path).ok()
    }

    /// The directory lies in the cache, so that what is made there can be renamed into place.
    fn repository<'r>(
        &'r self,
        requirement: &'r Requirement,
    ) -> Result<(FetchDirectory, Repository<'r>)> {
        let cache = download_directory().ok_or_else(homeless)?;
        let aside = FetchDirectory::new(&cache)
            .context(|| format!("cannot write in {}", cache.display()))?;
        let url = &requirement.git_url;
        let is_chosen =
            |it: &Requirement| address::authority(&it.git_url) == address::authority(url);
        let token = Token::written_in(requirement)
            .or_else(|| Token::for_url(url, self.chosen.iter().any(is_chosen)));
        let repository = Repository::create(self.git, aside.path().join("git"), url, token)?;
        Ok((aside, repository))
    }

    fn fetch<'r>(&'r self, requirement: &'r Requirement, tag: &str) -> Result<Fetched<'r>> {
        let (aside, repository) = self.repository(requirement)?;
        self.report.progress(&format!("Fetching {} {tag}", requirement.key()));
        Ok(Fetched { commit: repository.fetch(tag)?, repository, aside })
    }

    /// `locked` is what the lock file has for this same version.
    fn download(
        &self,
        requirement: &Requirement,
        tag: &str,
        locked: Option<&Locked>,
    ) -> Result<Resolved> {
        self.unpack(self.fetch(requirement, tag)?, requirement, tag, locked)
    }

    fn unpack(
        &self,
        Fetched { commit, repository, aside }: Fetched,
        requirement: &Requirement,
        tag: &str,
        locked: Option<&Locked>,
    ) -> Result<Resolved> {
        locked.map_or(Ok(()), |locked| check_commit(locked, &commit))?;
        let path = requirement.clean_path();
        let files = aside.path().join("files");
        let left_out = checkout::write(&repository, &commit, &path, &files)?;
        for gap in &left_out {
            let fate = match gap.kind {
                Kind::Link(_) => {
                    "which its commands get only if it leads to something in the module"
                }
                _ => "and is not fetched",
            };
            self.report.warn(&format!("{}: {gap}, {fate}", requirement.key()));
        }
        let module = validate(&files, &path)?;
        let mut entry = Locked::new(requirement, tag, &commit, &module.manifest.id);
        entry.left_out = left_out;
        let fresh_hash = content_hash(&module.directory, History::Included)?;
        let locked = locked.filter(|locked| locked.content_hash.is_some());
        if let Some(locked) = locked {
            self.check_content(locked, &fresh_hash)?;
        }
        entry.content_hash = Some(fresh_hash);
        let mut copy = entry.cached().ok_or_else(homeless)?;
        if entry.matching_form(&copy).is_some()
            && executables(&module.directory) != executables(&copy)
        {
            // Another project may have locked that one, before its tag moved.
            copy = entry.with_own_modes().ok_or_else(homeless)?;
        }
        self.install(&module.directory, &entry, &copy)?;
        if locked.is_none() {
            // invowk hashes the copy as it is, with any `.git` that it has left there.
            entry.content_hash = Some(content_hash(&copy, History::Included)?);
        }
        let history = entry.verify_cached(&copy)?;
        left_out::remember(&entry);
        Ok(Resolved { entry, copy, history, requirements: module.manifest.requirements })
    }

    /// A copy with the same files stays, since another project's hash may cover its `.git`. Any
    /// other is kept aside: it may hold what a command wrote, or be what another project has locked.
    fn install(&self, fresh: &Path, entry: &Locked, copy: &Path) -> Result<()> {
        let is_there = || entry.matching_form(copy).is_some() && Module::load(copy).is_ok();
        if is_there() {
            return Ok(());
        }
        let writing = || format!("cannot write {}", copy.display());
        if copy.symlink_metadata().is_err() {
            // Another ivk may have been first.
            let placed = move_to(fresh, copy);
            return if placed.is_err() && is_there() { Ok(()) } else { placed.context(writing) };
        }
        trade_places(fresh, copy).context(writing)?;
        let old = fresh;
        if let Some(how) = difference::between(copy, History::Included, old) {
            self.keep_aside(
                old,
                entry,
                format!("replaced {}, which differed ({how})", copy.display()),
            );
        }
        Ok(())
    }

    /// If it has changed. The next run makes it anew.
    fn clear_linked_copy(&self, entry: &Locked, source: &Path) -> Result<()> {
        let Some(copy) = linked::changed_copy(entry, source) else { return Ok(()) };
        let replacing = || format!("cannot replace {}", copy.display());
        // With only a link changed it has the locked hash, and would pass for the cached copy.
        let has_own_files = entry.matching_form(&copy).is_none();
        let message = format!("replaced {}, which differed", copy.display());
        if has_own_files && !self.keep_aside(&copy, entry, message) {
            return Err(Error::new(replacing()));
        }
        if copy.exists() { fs::remove_dir_all(&copy).context(replacing) } else { Ok(()) }
    }

    /// Says whether its files are kept.
    fn keep_aside(&self, old: &Path, entry: &Locked, mut message: String) -> bool {
        let kept = content_hash(old, History::Included).ok().and_then(|hash| entry.replaced(&hash));
        let kept = kept.filter(|kept| kept.exists() || move_to(old, kept).is_ok());
        if let Some(kept) = &kept {
            message += &format!("; it is kept as {}", kept.display());
        }
        self.report.warn(&message);
        kept.is_some()
    }

    /// For a download of the locked commit.
    fn check_content(&self, locked: &Locked, hash: &str) -> Result<()> {
        let Locked { key, resolved_version: tag, .. } = locked;
        let expected = locked.content_hash.as_deref().unwrap_or_default();
        if locked.has_hash(hash) {
            return Ok(());
        }
        if locked.requirement.clean_path().is_empty() && !locked.git_commit.is_empty() {
            self.report.warn(&format!(
                "{key}: {tag} has the locked commit, so its content_hash is rewritten; invowk's hash of a whole repository covers its .git"
            ));
            return Ok(());
        }
        let error = Error::new(format!(
            "content hash mismatch: {tag} is {hash} and the lock file has {expected}"
        ));
        Err(error.hint(ACCEPT))
    }
}

const ACCEPT: &str = "if you trust the change, `ivk module remove` the module and add it again";

fn homeless() -> Error {
    Error::new("there is no home directory for the cache of modules")
        .hint("name a directory in INVOWK_MODULES_PATH")
}

fn no_version(constraint: &str, mut tags: Vec<&str>) -> Error {
    if tags.is_empty() {
        return Error::new("no version tags found").hint("a release needs a tag such as v1.0.0");
    }
    tags.compact_sort_by_key(|tag| std::cmp::Reverse(Version::parse(tag)));
    tags.truncate(10);
    Error::new(format!("no version matches constraint {constraint}"))
        .hint(format!("the newest are {}", tags.join(", ")))
}

fn check_commit(locked: &Locked, commit: &str) -> Result<()> {
    let Locked { resolved_version: tag, git_commit: expected, .. } = locked;
    if expected.is_empty() || expected.eq_ignore_ascii_case(commit) {
        return Ok(());
    }
    let error = Error::new(format!(
        "the tag {tag} has moved: it is commit {commit} and the lock file has {expected}"
    ));
    Err(error.hint(ACCEPT))
}

/// Gives the files their module's name, and checks them as an import's are.
fn validate(files: &Path, path: &str) -> Result<Module> {
    let id = Manifest::read(files, None)?.id;
    if !path.is_empty() && id_in_name(path.as_ref()) != Some(&id) {
        return Err(Error::new(format!(
            "the module is `{id}`, so its path must end in {id}{SUFFIX}"
        )));
    }
    let named = files.with_file_name(format!("{id}{SUFFIX}"));
    fs::rename(files, &named).context(|| format!("cannot write {}", named.display()))?;
    let module = Module::load(&named)?;
    module.check_commands()?;
    Ok(module)
}
