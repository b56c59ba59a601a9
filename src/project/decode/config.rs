//! `config.cue`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Reader;
use super::values::PATH_LIMIT;
use crate::cue::Field;
use crate::error::Error;
use crate::project::cache::{CacheConfig, check_url, parse_size};
use crate::project::{
    AutoProvision, ColorScheme, Config, EngineChoice, Include, KubernetesConfig, RuntimeType,
    module, paths,
};

pub const COLOR_SCHEMES: [(&str, ColorScheme); 3] =
    [("auto", ColorScheme::Auto), ("dark", ColorScheme::Dark), ("light", ColorScheme::Light)];

const FIELDS: &[&str] = &[
    "container_engine",
    "default_runtime",
    "includes",
    "virtual",
    "virtual_shell",
    "ui",
    "container",
    "cache",
    "kubernetes",
    "llm",
];

const PROVISION_FIELDS: [&str; 6] =
    ["enabled", "strict", "binary_path", "includes", "inherit_includes", "cache_dir"];

const KUBERNETES_FIELDS: [&str; 5] =
    ["context", "namespace", "service_account", "node_selector", "wait_for_room"];

impl<'a> Reader<'a> {
    fn engine(&mut self, field: Field<'a>) -> Option<EngineChoice> {
        let word = self.string(field, usize::MAX)?;
        let choice = EngineChoice::parse_preference(word);
        if choice.is_none() {
            let message =
                format!("`{}` takes {}, not `{word}`", field.name, EngineChoice::accepted());
            self.report(
                field.value.offset(),
                Error::new(message).suggest(word, EngineChoice::NAMES),
            );
        }
        choice
    }

    pub fn config(&mut self) -> Config {
        let mut config = Config::default();
        let mut old_utilities = None;
        let mut utilities = None;
        let switch = |reader: &mut Self, field: Field<'a>| (reader.bool(field), field.offset);
        for field in self.fields(self.root()) {
            match field.name {
                "container_engine" => config.container_engine = self.engine(field),
                "default_runtime" => {
                    let name = self.choice(field, &RuntimeType::NAMES.map(|name| (name, name)));
                    config.default_runtime = Some(name.into());
                }
                "includes" => config.includes = self.includes(field),
                "virtual_shell" => {
                    old_utilities = self.only_field(field, "enable_uroot_utils", switch)
                }
                "virtual" => {
                    let enabled = |reader: &mut Self, of| reader.only_field(of, "enabled", switch);
                    utilities = self.only_field(field, "utilities", enabled).flatten();
                }
                "ui" => self.ui(field, &mut config),
                "container" => {
                    let found = self.only_field(field, "auto_provision", Self::auto_provision);
                    config.auto_provision = found.unwrap_or_default();
                }
                "cache" => self.cache_settings(field, &mut config.cache),
                "kubernetes" => self.kubernetes(field, &mut config.kubernetes),
                "llm" => _ = self.fields(field),
                _ => self.unknown(field, FIELDS),
            }
        }
        if let Some((_, offset)) = utilities.and(old_utilities) {
            let message = "`virtual_shell.enable_uroot_utils` and `virtual.utilities.enabled` are one setting";
            self.report(offset, Error::new(message).hint("keep one of them"));
        }
        config.utilities = utilities.or(old_utilities).is_none_or(|(enabled, _)| enabled);
        config
    }

    fn ui(&mut self, of: Field<'a>, config: &mut Config) {
        for field in self.fields(of) {
            match field.name {
                "color_scheme" => config.color_scheme = self.choice(field, &COLOR_SCHEMES),
                "verbose" => config.verbose = self.bool(field),
                "interactive" => config.interactive = self.bool(field),
                _ => self.unknown(field, &["color_scheme", "verbose", "interactive"]),
            }
        }
    }

    fn cache_settings(&mut self, of: Field<'a>, cache: &mut CacheConfig) {
        for field in self.fields(of) {
            match field.name {
                "url" => {
                    let check = |url: &str| if url.is_empty() { Ok(()) } else { check_url(url) };
                    let url = self.checked(field, PATH_LIMIT, check);
                    cache.url = Some(url.into()).filter(|_| !url.is_empty());
                }
                "write" => cache.write = self.bool(field),
                "max_size" => {
                    self.checked(field, 32, |text| {
                        parse_size(text).map(|size| cache.max_size = size)
                    });
                }
                _ => self.unknown(field, &["url", "write", "max_size"]),
            }
        }
    }

    fn kubernetes(&mut self, of: Field<'a>, settings: &mut KubernetesConfig) {
        for field in self.fields(of) {
            match field.name {
                "context" => settings.context = self.optional_text(field, PATH_LIMIT),
                "namespace" => settings.namespace = self.optional_text(field, 63),
                "service_account" => settings.service_account = self.optional_text(field, 253),
                "node_selector" => {
                    for label in self.fields(field) {
                        let value = self.string(label, 63).unwrap_or_default();
                        settings.node_selector.insert(label.name.into(), value.into());
                    }
                }
                "wait_for_room" => settings.wait_for_room = self.duration(field),
                _ => self.unknown(field, &KUBERNETES_FIELDS),
            }
        }
    }

    fn auto_provision(&mut self, of: Field<'a>) -> AutoProvision {
        let mut provision = AutoProvision::default();
        for field in self.fields(of) {
            match field.name {
                "enabled" => provision.enabled = self.bool(field),
                "strict" => provision.strict = self.bool(field),
                "binary_path" => {
                    provision.binary_path = self.optional_text(field, PATH_LIMIT).map(Into::into)
                }
                "includes" => provision.includes = self.includes(field),
                "inherit_includes" => provision.inherit_includes = self.bool(field),
                "cache_dir" => {
                    provision.cache_dir = self.optional_text(field, PATH_LIMIT).map(Into::into)
                }
                _ => self.unknown(field, &PROVISION_FIELDS),
            }
        }
        provision
    }

    fn includes(&mut self, of: Field<'a>) -> Vec<Include> {
        let includes = self.list(of, Self::include);
        let mut paths = BTreeSet::new();
        let mut aliases = BTreeSet::new();
        let mut namesakes = BTreeMap::new();
        for (include, value) in includes.iter().zip(of.value.items()) {
            let Include { path, alias } = include;
            let namesake = namesakes.insert(path.file_name(), include);
            let fault = if !paths.insert(path) {
                format!("duplicate include path {}", path.display())
            } else if let Some(alias) = alias.as_ref().filter(|&alias| !aliases.insert(alias)) {
                format!("duplicate include alias `{alias}`")
            } else if let Some(other) =
                namesake.filter(|other| other.alias.is_none() || alias.is_none())
            {
                format!(
                    "{} and {} have one name, so each needs an `alias`",
                    other.path.display(),
                    path.display()
                )
            } else {
                continue;
            };
            self.report(value.offset(), Error::new(fault));
        }
        includes
    }

    fn include(&mut self, of: Field<'a>) -> Include {
        let mut path = None;
        let mut alias = None;
        for field in self.fields(of) {
            match field.name {
                "path" => path = Some(self.checked(field, PATH_LIMIT, check_include_path)),
                "alias" => alias = Some(self.line(field, 256)),
                _ => self.unknown(field, &["path", "alias"]),
            }
        }
        Include { path: paths::clean(Path::new(self.required(of, "path", path))), alias }
    }
}

fn check_include_path(path: &str) -> Result<(), &'static str> {
    match Path::new(path) {
        path if !path.is_absolute() => Err("must be an absolute path"),
        path if module::id_in_name(path).is_none() => Err("must end in `<module id>.invowkmod`"),
        _ => Ok(()),
    }
}
