//! The configuration as text: its keys, its form as CUE, and changing one key in a user's file.

use std::path::Path;

use super::decode::{COLOR_SCHEMES, Reader};
use super::{Config, EngineChoice, Include, RuntimeType, cache};
use crate::cue::{Document, Value, quote};
use crate::error::{Error, Result};

const UTILITIES: &str = "virtual.utilities.enabled";
const OLD_UTILITIES: &str = "virtual_shell.enable_uroot_utils";

/// One key of the configuration, with its value in effect.
#[derive(PartialEq)]
pub(crate) struct Setting {
    pub key: &'static str,
    /// As CUE. `None` for a key whose absence has a meaning of its own.
    pub value: Option<String>,
}

impl Config {
    pub(crate) fn settings(&self) -> Vec<Setting> {
        let switch = |on: bool| Some(on.to_string());
        let path =
            |path: Option<&Path>| Some(quote(&path.map(Path::to_string_lossy).unwrap_or_default()));
        let provision = &self.auto_provision;
        let kubernetes = &self.kubernetes;
        let name = |name: &Option<String>| Some(quote(name.as_deref().unwrap_or_default()));
        let label =
            |(name, value): (&String, &String)| format!("{}: {}", quote(name), quote(value));
        let labels: Vec<_> = kubernetes.node_selector.iter().map(label).collect();
        let settings = [
            ("container_engine", self.container_engine.as_ref().map(|it| quote(&it.to_string()))),
            ("default_runtime", self.default_runtime.as_deref().map(quote)),
            ("includes", Some(list(&self.includes))),
            (UTILITIES, switch(self.utilities)),
            ("ui.color_scheme", word_for(self.color_scheme, &COLOR_SCHEMES)),
            ("ui.verbose", switch(self.verbose)),
            ("ui.interactive", switch(self.interactive)),
            ("cache.url", Some(quote(self.cache.url.as_deref().unwrap_or_default()))),
            ("cache.write", switch(self.cache.write)),
            ("cache.max_size", Some(quote(&cache::exact_size(self.cache.max_size)))),
            ("container.auto_provision.enabled", switch(provision.enabled)),
            ("container.auto_provision.strict", switch(provision.strict)),
            ("container.auto_provision.binary_path", path(provision.binary_path.as_deref())),
            ("container.auto_provision.includes", Some(list(&provision.includes))),
            ("container.auto_provision.inherit_includes", switch(provision.inherit_includes)),
            ("container.auto_provision.cache_dir", path(provision.cache_dir.as_deref())),
            ("kubernetes.context", name(&kubernetes.context)),
            ("kubernetes.namespace", name(&kubernetes.namespace)),
            ("kubernetes.service_account", name(&kubernetes.service_account)),
            ("kubernetes.node_selector", Some(format!("{{{}}}", labels.join(", ")))),
            ("kubernetes.wait_for_room", Some(quote(&kubernetes.wait_for_room.text))),
        ];
        settings.into_iter().map(|(key, value)| Setting { key, value }).collect()
    }

    /// A file that loads as this configuration.
    pub(crate) fn to_cue(&self) -> String {
        let parent = |setting: &Setting| setting.key.rsplit_once('.').map(|(parent, _)| parent);
        let line = |Setting { key, value }: &Setting| match value {
            Some(value) => format!("{}: {value}", key.rsplit('.').next().unwrap_or(key)),
            None => format!("// {key}: {}", when_unset(key)),
        };
        let block = |settings: &[Setting]| {
            let lines = settings.iter().map(line).collect::<Vec<_>>().join("\n");
            match parent(&settings[0]) {
                Some(parent) => format!(
                    "\n{}: {{\n\t{}\n}}\n",
                    parent.replace('.', ": "),
                    lines.replace('\n', "\n\t")
                ),
                None => lines + "\n",
            }
        };
        self.settings().chunk_by(|a, b| parent(a) == parent(b)).map(block).collect()
    }
}

/// What applies while a key has no value.
pub(crate) fn when_unset(key: &str) -> &'static str {
    match key {
        "container_engine" => "podman or docker, whichever answers first",
        _ => "native, unless a command lists container first",
    }
}

fn word_for<T: PartialEq>(value: T, words: &[(&str, T)]) -> Option<String> {
    words.iter().find(|(_, known)| *known == value).map(|(word, _)| quote(word))
}

fn list(includes: &[Include]) -> String {
    let entry = |include: &Include| {
        let alias = include.alias.as_deref().map(|alias| format!(", alias: {}", quote(alias)));
        format!(
            "\n\t{{path: {}{}}},",
            quote(&include.path.to_string_lossy()),
            alias.unwrap_or_default()
        )
    };
    let entries: String = includes.iter().map(entry).collect();
    format!("[{entries}{}]", if entries.is_empty() { "" } else { "\n" })
}

/// The keys that [`with_setting`] changes.
pub(crate) const SETTABLE: [&str; 13] = [
    "container_engine",
    "default_runtime",
    "ui.color_scheme",
    "ui.verbose",
    "ui.interactive",
    "cache.url",
    "cache.write",
    "cache.max_size",
    "kubernetes.context",
    "kubernetes.namespace",
    "kubernetes.service_account",
    UTILITIES,
    OLD_UTILITIES,
];

/// What a key takes, if it is not a switch.
fn words(key: &str) -> Option<Vec<&'static str>> {
    match key {
        "container_engine" => Some(EngineChoice::NAMES.into()),
        "default_runtime" => Some(RuntimeType::NAMES.into()),
        "ui.color_scheme" => Some(COLOR_SCHEMES.map(|(word, _)| word).into()),
        _ => None,
    }
}

/// A value from the command line, as CUE.
fn literal(key: &str, value: &str) -> Result<String> {
    if !SETTABLE.contains(&key) {
        let error = Error::new(format!("unknown configuration key `{key}`"));
        return Err(error
            .hint(format!("the keys are {}", SETTABLE.join(", ")))
            .suggest(key, SETTABLE));
    }

    let invalid = |why| Error::new(format!("invalid value for {key}: it {why}"));
    match key {
        _ if key.starts_with("kubernetes.") => return Ok(quote(value)),
        "cache.url" if value.is_empty() => return Ok(quote(value)),
        "cache.url" => return cache::check_url(value).map(|()| quote(value)).map_err(invalid),
        "cache.max_size" => {
            let size = cache::parse_size(value).map_err(invalid)?;
            return Ok(quote(&cache::exact_size(size)));
        }
        _ => {}
    }

    let is_engine = key == "container_engine";
    let accepted = match (words(key), value) {
        _ if is_engine && EngineChoice::parse(value).is_some() => return Ok(quote(value)),
        (Some(words), _) if words.contains(&value) => return Ok(quote(value)),
        (None, "true" | "1") => return Ok("true".into()),
        (None, "false" | "0") => return Ok("false".into()),
        (words, _) => words.unwrap_or(vec!["true", "false"]),
    };
    let list = if is_engine { EngineChoice::accepted() } else { accepted.join(", ") };
    let message = format!("invalid value `{value}` for {key}: it takes {list}");
    Err(Error::new(message).suggest(value, accepted))
}

/// The text of a configuration file with one key changed, and every other byte as it was.
pub(crate) fn with_setting(document: &Document, key: &str, value: &str) -> Result<String> {
    let literal = literal(key, value)?;
    let is_utilities = [UTILITIES, OLD_UTILITIES].contains(&key);
    let spellings = if is_utilities { &[UTILITIES, OLD_UTILITIES][..] } else { &[key] };
    let present =
        spellings.iter().find_map(|key| key.split('.').try_fold(document.root(), Value::get));
    let mut text = document.source().to_owned();
    if let Some(old) = present {
        text.replace_range(old.span(), &literal);
    } else {
        let (offset, addition) = addition(document, key, &literal);
        text.insert_str(offset, &addition);
    }

    // The old value may have been computed, or shared with another key.
    let mut expected = Reader::new(document).config().settings();
    let changed = expected.iter_mut().filter(|setting| spellings.contains(&setting.key));
    changed.for_each(|setting| setting.value = Some(literal.clone()));
    match Document::evaluate(document.path(), text.as_str()) {
        Ok(edited) if Config::decode(&edited)?.settings() == expected => Ok(text),
        _ => {
            let message = format!("cannot set {key}: it is not a plain value in this file");
            Err(document
                .error(present.map_or(0, Value::offset), message)
                .hint("edit the file by hand"))
        }
    }
}

/// Where a new key goes, and its text: first in its parent's braces if it has any, else last.
fn addition(document: &Document, key: &str, literal: &str) -> (usize, String) {
    let text = document.source();
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    if let Some((parent, name)) = key.rsplit_once('.')
        && let Some(block) = parent.split('.').try_fold(document.root(), Value::get)
        && let Some(inside) = text[block.offset()..].strip_prefix('{')
    {
        let blanks = &inside[..inside.len() - inside.trim_start().len()];
        let field = match blanks.rsplit_once('\n') {
            Some((_, indent)) => format!("{newline}{indent}{name}: {literal}"),
            None => format!("{name}: {literal}, "),
        };
        return (block.offset() + 1, field);
    }
    let gap = if text.is_empty() || text.ends_with('\n') { "" } else { newline };
    (text.len(), format!("{gap}{}: {literal}{newline}", key.replace('.', ": ")))
}
