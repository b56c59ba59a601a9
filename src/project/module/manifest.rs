//! `invowkmod.cue`.

use std::collections::BTreeSet;
use std::path::Path;

use super::MANIFEST;
use super::version::{check_constraint, check_version};
use crate::cue::{Document, Field};
use crate::error::{Error, Result};
use crate::project::decode::Reader;
use crate::project::{names, paths};
use crate::redact::split_login;

const FIELDS: [&str; 7] =
    ["module", "version", "description", "author", "license", "repository", "requires"];

const URL_LIMIT: usize = 2048;
const VERSION_LIMIT: usize = 64;
const PATH_LIMIT: usize = 4096;

#[derive(Debug, Clone, Default)]
pub struct Manifest {
    pub id: String,
    pub version: String,
    /// As written, in order.
    pub requirements: Vec<Requirement>,
    /// The [key](Requirement::key) of each.
    pub requires: BTreeSet<String>,
}

/// An entry of `requires`. What it does not give is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Requirement {
    /// It holds no secret, so it may be shown and written anywhere.
    pub git_url: String,
    /// The `user:password` or token that the URL was written with.
    pub login: Option<String>,
    pub constraint: String,
    pub alias: String,
    pub path: String,
}

impl Manifest {
    /// Reads a directory's manifest, which must have the id that is given.
    pub fn read(directory: &Path, expected_id: Option<&str>) -> Result<Self> {
        Self::decode(&Self::document(directory)?, expected_id)
    }

    pub(super) fn document(directory: &Path) -> Result<Document> {
        Document::read(directory.join(MANIFEST)).map_err(Error::hiding_logins)
    }

    pub(super) fn decode(document: &Document, expected_id: Option<&str>) -> Result<Self> {
        let mut reader = Reader::new(document);
        let root = reader.root();
        let (mut id, mut version, mut requirements) = (None, None, Vec::new());
        for field in reader.fields(root) {
            match field.name {
                "module" => id = Some(module_id(&mut reader, field, expected_id)),
                "version" => version = Some(reader.checked(field, VERSION_LIMIT, check_version)),
                "description" => _ = reader.string(field, 10240),
                "author" => _ = reader.string(field, 256),
                "license" => _ = reader.string(field, 128),
                "repository" => _ = reader.checked(field, URL_LIMIT, check_git_url),
                "requires" => requirements = reader.list(field, requirement),
                _ => reader.unknown(field, &FIELDS),
            }
        }
        let id = reader.required(root, "module", id).into();
        let version = reader.required(root, "version", version).into();
        reader.finish().map_err(Error::hiding_logins)?;
        let requires = requirements.iter().map(Requirement::key).collect();
        Ok(Self { id, version, requirements, requires })
    }

    /// The requirements that count: the first of those with one key.
    pub fn distinct_requirements(&self) -> Vec<Requirement> {
        let mut keys = BTreeSet::new();
        self.requirements.iter().filter(|each| keys.insert(each.key())).cloned().collect()
    }
}

impl Requirement {
    /// One that has only its URL yet.
    pub fn at(url: &str) -> Self {
        let (git_url, login) = split_login(url);
        Self { git_url, login: login.map(String::from), ..Self::default() }
    }

    pub fn without_login(&self) -> Self {
        Self { login: None, ..self.clone() }
    }

    /// What the lock file calls it: the URL, then `#` and the path if any.
    pub fn key(&self) -> String {
        match self.clean_path().as_str() {
            "" => self.git_url.clone(),
            path => format!("{}#{path}", self.git_url),
        }
    }

    /// The source id that it is likely to have, before a fetch has told the module's id.
    pub fn presumed_id(&self) -> &str {
        if self.alias.is_empty() { self.name_in_address() } else { &self.alias }
    }

    pub(super) fn name_in_address(&self) -> &str {
        let address = if self.path.is_empty() { &self.git_url } else { &self.path };
        let last = address.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
        last.trim_end_matches(".git").trim_end_matches(super::SUFFIX)
    }

    /// Where the module is in its repository, with `/`; empty for the root.
    pub fn clean_path(&self) -> String {
        let names = self.path.split(['/', '\\']).filter(|name| !matches!(*name, "" | "."));
        names.collect::<Vec<_>>().join("/")
    }

    /// Holds one from the command line to the rules of a manifest.
    pub fn check(&self) -> Result<()> {
        let check = |what, value: &str, limit, rule: fn(&str) -> Result<(), &'static str>| {
            let verdict = if value.len() > limit { Err("is too long") } else { rule(value) };
            verdict.map_err(|why| Error::new(format!("the {what} {value:?} {why}")).hiding_logins())
        };
        check("URL", &self.git_url, URL_LIMIT, check_git_url)?;
        check("version", &self.constraint, VERSION_LIMIT, check_constraint)?;
        if !self.path.is_empty() {
            check("path", &self.path, PATH_LIMIT, paths::check_contained)?;
        }
        if !self.alias.is_empty() && !names::SOURCE.fits(&self.alias) {
            let rule = names::SOURCE.rule;
            return Err(Error::new(format!("the alias {:?} must be {rule}", self.alias)));
        }
        Ok(())
    }
}

fn module_id<'a>(reader: &mut Reader<'a>, field: Field<'a>, expected: Option<&str>) -> &'a str {
    let id = reader.checked(field, 256, names::check_module_id);
    if let Some(expected) = expected.filter(|&expected| !id.is_empty() && id != expected) {
        reader
            .refuse(field, format_args!("is `{id}`, but must match the folder name, `{expected}`"));
    }
    id
}

fn requirement<'a>(reader: &mut Reader<'a>, of: Field<'a>) -> Requirement {
    let (mut url, mut version, mut alias, mut path) = (None, None, "", "");
    for field in reader.fields(of) {
        match field.name {
            "git_url" => url = Some(reader.checked(field, URL_LIMIT, check_git_url)),
            "version" => version = Some(reader.checked(field, VERSION_LIMIT, check_constraint)),
            "alias" => alias = reader.name(field, &names::SOURCE),
            "path" => path = reader.checked(field, PATH_LIMIT, paths::check_contained),
            _ => reader.unknown(field, &["git_url", "version", "alias", "path"]),
        }
    }
    Requirement {
        constraint: reader.required(of, "version", version).into(),
        alias: alias.into(),
        path: path.into(),
        ..Requirement::at(reader.required(of, "git_url", url))
    }
}

pub(super) fn check_git_url(url: &str) -> Result<(), &'static str> {
    if !["https://", "git@", "ssh://"].iter().any(|scheme| url.starts_with(scheme)) {
        return Err("must start with https://, git@ or ssh://");
    }
    // The URL becomes a path in the cache.
    if url.split(['/', '\\', ':', '@']).any(|part| part == "..") {
        Err("must not contain `..`")
    } else {
        Ok(())
    }
}
