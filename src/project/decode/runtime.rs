//! The entries of `runtimes`.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::Reader;
use super::reader::not_blank;
use super::values::PATH_LIMIT;
use crate::cue::{Field, Kind, Value};
use crate::error::{Error, Result};
use crate::project::{
    ContainerConfig, InheritMode, Os, Persistent, RuntimeConfig, RuntimeType, Setting, names, paths,
};

const COMMON: [&str; 4] = ["name", "env_inherit_mode", "env_inherit_allow", "env_inherit_deny"];

/// Each other field, and the runtimes that take it.
const PARTICULAR: [(&str, &[&str]); 19] = [
    ("interpreter", &["native", "container"]),
    ("allowed_binaries", &["virtual-sh", "virtual-lua"]),
    ("binary_lookup_mode", &["virtual-sh", "virtual-lua"]),
    ("cpu_limit", &["virtual-lua"]),
    ("memory_limit", &["virtual-lua"]),
    ("image", &["container"]),
    ("containerfile", &["container"]),
    ("volumes", &["container"]),
    ("ports", &["container"]),
    ("enable_host_ssh", &["container"]),
    ("persistent", &["container"]),
    ("user", &["container"]),
    ("network", &["container"]),
    ("platform", &["container"]),
    ("build_args", &["container"]),
    ("target", &["container"]),
    ("cpu", &["container"]),
    ("memory", &["container"]),
    ("depends_on", &["container"]),
];

/// The platforms, as bits, for which a command has each runtime so far.
#[derive(Default)]
pub(super) struct Coverage<'a> {
    /// Those of the implementation being read.
    current: u8,
    native: u8,
    embedded: u8,
    container: u8,
    custom: BTreeMap<&'a str, u8>,
}

impl<'a> Coverage<'a> {
    pub fn start_implementation(&mut self, platforms: &[Os]) {
        self.current = platforms.iter().fold(0, |bits, &os| bits | 1 << os as u8);
    }

    /// Says whether the platform is new to this implementation.
    pub fn add_platform(&mut self, os: Os) -> bool {
        let before = self.current;
        self.current |= 1 << os as u8;
        self.current != before
    }

    /// Gives a platform for which the runtime was there already.
    fn add_runtime(&mut self, kind: &RuntimeType, name: &'a str) -> Option<Os> {
        let covered = match kind {
            RuntimeType::Native => &mut self.native,
            RuntimeType::Virtual => &mut self.embedded,
            RuntimeType::Container => &mut self.container,
            RuntimeType::Custom(_) => self.custom.entry(name).or_default(),
        };
        let repeated = *covered & self.current;
        *covered |= self.current;
        Os::ALL.get(repeated.trailing_zeros() as usize).copied()
    }
}

impl<'a> Reader<'a> {
    pub(super) fn runtimes(
        &mut self,
        of: Field<'a>,
        script_has_interpreter: bool,
        coverage: &mut Coverage<'a>,
    ) -> Vec<RuntimeConfig> {
        self.filled_list(of, |reader, item| {
            let runtime = reader.runtime(item, coverage);
            if script_has_interpreter && runtime.interpreter.is_some() {
                let why = format_args!("entry and `script` both set `interpreter`: keep one");
                reader.refuse(item, why);
            }
            runtime
        })
    }

    fn runtime(&mut self, of: Field<'a>, coverage: &mut Coverage<'a>) -> RuntimeConfig {
        let name = of
            .value
            .get("name")
            .map(|value| self.name(Field { name: "name", value, ..of }, &names::SOURCE));
        let spelled = name.unwrap_or_default();
        let kind = RuntimeType::built_in(spelled)
            .unwrap_or_else(|| RuntimeType::Custom(self.own(spelled)));
        let mut runtime = RuntimeConfig::blank(kind, self.own(spelled));
        // A name one edit from one of ours is a misspelling, and is told so at its first field.
        let is_foreign = matches!(runtime.kind, RuntimeType::Custom(_))
            && name.is_some_and(|name| {
                RuntimeType::NAMES.iter().all(|ours| strsim::osa_distance(name, ours) > 1)
            });
        for field in self.fields(of) {
            match field.name {
                "name" => {}
                "env_inherit_mode" => {
                    runtime.env_inherit_mode = Some(self.choice(field, &InheritMode::NAMES))
                }
                "env_inherit_allow" => runtime.env_inherit_allow = self.variable_names(field),
                "env_inherit_deny" => runtime.env_inherit_deny = self.variable_names(field),
                "depends_on" if is_foreign => runtime.container.depends_on = self.depends_on(field),
                _ if is_foreign => self.keep_setting(field, &mut runtime),
                _ if self.belongs(field, name) => self.particular(field, &mut runtime),
                _ => {}
            }
        }
        self.required(of, "name", name);
        if runtime.env_inherit_mode == Some(InheritMode::None)
            && let Some(list) = of.value.get("env_inherit_allow")
            && list.items().next().is_some()
        {
            let error = Error::new("`env_inherit_allow` has no effect in the mode `none`");
            self.report(list.offset(), error.hint("use the mode `allow`"));
        }
        let ContainerConfig { image, containerfile, .. } = &runtime.container;
        if runtime.kind == RuntimeType::Container && image.is_some() == containerfile.is_some() {
            self.refuse(
                of,
                format_args!("entry `container` needs exactly one of `image` and `containerfile`"),
            );
        }
        if runtime.kind == RuntimeType::Container {
            self.check_docker_options(of);
        }
        if let Some(os) = coverage.add_runtime(&runtime.kind, spelled).filter(|_| name.is_some()) {
            let message =
                format!("duplicate platform+runtime combination: {} with {spelled}", os.name());
            self.report(of.value.offset(), Error::new(message));
        }
        runtime
    }

    fn keep_setting(&self, field: Field<'a>, runtime: &mut RuntimeConfig) {
        if self.keeps() {
            runtime.settings.insert(field.name.into(), setting(field.value));
        }
    }

    fn variable_names(&mut self, field: Field<'a>) -> Vec<String> {
        self.list(field, |reader, item| reader.owned_name(item, &names::VARIABLE))
    }

    /// Whether this runtime takes the field; a fault if not.
    fn belongs(&mut self, field: Field<'a>, runtime: Option<&str>) -> bool {
        let Some((_, takers)) = PARTICULAR.iter().find(|(name, _)| *name == field.name) else {
            let fits = |takers: &[&str]| runtime.is_none_or(|name| takers.contains(&name));
            let own = PARTICULAR.iter().filter(|(_, takers)| fits(takers)).map(|(name, _)| *name);
            self.unknown(field, &COMMON.into_iter().chain(own).collect::<Vec<_>>());
            return false;
        };
        let Some(runtime) = runtime.filter(|name| !takers.contains(name)) else { return true };
        let name = field.name;
        let list = takers.join(" or ");
        let error =
            Error::new(format!("`{name}` is only valid for the {list} runtime, not `{runtime}`"));
        self.report(field.offset, error.suggest(runtime, takers.iter().copied()));
        false
    }

    fn particular(&mut self, field: Field<'a>, runtime: &mut RuntimeConfig) {
        let container = &mut runtime.container;
        match field.name {
            "interpreter" => runtime.interpreter = self.interpreter(field),
            "allowed_binaries" => {
                runtime.allowed_binaries =
                    self.list(field, |reader, item| reader.text(item, PATH_LIMIT));
            }
            "binary_lookup_mode" => {
                runtime.strict_binary_lookup =
                    self.choice(field, &[("host", false), ("strict", true)]);
            }
            "cpu_limit" => {
                self.natural(field, i64::MAX);
                self.keep_setting(field, runtime);
            }
            "memory_limit" => {
                self.checked(field, 32, check_memory_limit);
                self.keep_setting(field, runtime);
            }
            "image" => container.image = Some(self.image(field)),
            "containerfile" => {
                let depth = self.depth;
                let name = self.checked(field, PATH_LIMIT, |path| check_containerfile(path, depth));
                container.containerfile = Some(self.own(name));
            }
            "volumes" => {
                container.volumes =
                    self.parsed_list(field, PATH_LIMIT, |text| !text.contains("${"));
                let texts = field.value.items().filter_map(|item| item.as_str());
                for text in texts.filter(|text| text.contains("${")) {
                    self.keep(&mut container.unexpanded_volumes, self.own(text));
                }
            }
            "ports" => container.ports = self.parsed_list(field, 256, |_| true),
            "enable_host_ssh" => container.enable_host_ssh = self.bool(field),
            "persistent" => container.persistent = Some(self.persistent(field)),
            "user" | "network" | "platform" | "build_args" | "target" | "cpu" | "memory" => {
                self.docker_option(field, container)
            }
            _ => container.depends_on = self.depends_on(field),
        }
    }

    fn image(&mut self, field: Field<'a>) -> String {
        let Some(image) = self.string(field, 512) else { return String::new() };
        if !image.contains("${") {
            let name = names::without_digest(image);
            self.require_shape(name, field.value.offset(), "image", &names::IMAGE);
        }
        self.own(image)
    }

    fn parsed_list<T: FromStr<Err = Error>>(
        &mut self,
        of: Field<'a>,
        limit: usize,
        is_wanted: fn(&str) -> bool,
    ) -> Vec<T> {
        let items = self.list(of, |reader, item| {
            match reader.string(item, limit).filter(|text| is_wanted(text))?.parse() {
                Ok(parsed) => reader.keeps().then_some(parsed),
                Err(error) => {
                    reader.report(item.value.offset(), error);
                    None
                }
            }
        });
        items.into_iter().flatten().collect()
    }

    fn persistent(&mut self, of: Field<'a>) -> Persistent {
        let mut persistent = Persistent::default();
        for field in self.fields(of) {
            match field.name {
                "name" => persistent.name = Some(self.owned_name(field, &names::CONTAINER)),
                "create_if_missing" => persistent.create_if_missing = self.bool(field),
                _ => self.unknown(field, &["name", "create_if_missing"]),
            }
        }
        persistent
    }
}

fn setting(value: Value<'_>) -> Setting {
    match value.kind() {
        Kind::List => value.items().map(setting).collect(),
        Kind::Struct => value.fields().map(|field| (field.name, setting(field.value))).collect(),
        Kind::String | Kind::Bytes => value.text().into(),
        _ => value.text().parse().unwrap_or_else(|_| value.text().into()),
    }
}

fn check_memory_limit(limit: &str) -> Result<(), &'static str> {
    let unit = limit.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_unit = |known: &&str| unit.eq_ignore_ascii_case(known);
    let is_size = unit != limit && ["", "k", "kb", "m", "mb", "g", "gb"].iter().any(is_unit);
    if is_size { Ok(()) } else { Err("is not a size such as 4096, 64K or 2GB") }
}

fn check_containerfile(path: &str, depth: usize) -> Result<(), &'static str> {
    not_blank(path)?;
    paths::check_within(path, depth)?;
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let is_portable = (1..=255).contains(&name.len())
        && !name.contains(|c: char| c.is_control() || "<>:\"?*|".contains(c))
        && !name.ends_with(['.', ' '])
        && !paths::is_windows_device(name.as_bytes());
    if is_portable { Ok(()) } else { Err("must end in a file name that every system allows") }
}
