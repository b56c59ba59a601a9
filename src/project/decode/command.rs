//! A command and its implementations.

use super::Reader;
use super::runtime::Coverage;
use super::values::PATH_LIMIT;
use crate::cue::Field;
use crate::error::Error;
use crate::project::{
    Command, Filesystem, Implementation, Os, Platform, RuntimeConfig, ScriptBody, Watch, names,
};

pub(super) const DESCRIPTION_LIMIT: usize = 10240;

const COMMAND_FIELDS: &[&str] = &[
    "name",
    "description",
    "category",
    "script",
    "runtimes",
    "timeout",
    "implementations",
    "needs",
    "steps",
    "skip_if",
    "confirm",
    "aliases",
    "hidden",
    "passthrough",
    "sources",
    "outputs",
    "cache",
    "finally",
    "env",
    "workdir",
    "depends_on",
    "flags",
    "args",
    "watch",
    "service",
    "strict",
];

const IMPLEMENTATION_FIELDS: [&str; 8] =
    ["script", "runtimes", "platforms", "env", "workdir", "depends_on", "timeout", "strict"];

const SYSTEMS: [(&str, Os); 3] = [
    (Os::Linux.name(), Os::Linux),
    (Os::Macos.name(), Os::Macos),
    (Os::Windows.name(), Os::Windows),
];

/// The fields that say what a command runs, which are judged together.
#[derive(Default)]
struct Body<'a> {
    implementations: Option<Field<'a>>,
    script: Option<Field<'a>>,
    runtimes: Option<Field<'a>>,
    timeout: Option<Field<'a>>,
    finally: Option<Field<'a>>,
    has_needs: bool,
}

impl<'a> Reader<'a> {
    pub fn command(&mut self, of: Field<'a>) -> Command {
        self.command = Some(of.value);
        let mut command = Command::default();
        let mut name = None;
        let mut body = Body::default();
        for field in self.fields(of) {
            match field.name {
                "name" => name = Some(field),
                "description" => command.description = Some(self.line(field, DESCRIPTION_LIMIT)),
                "category" => command.category = Some(self.line(field, 256)),
                "implementations" => body.implementations = Some(field),
                "script" => body.script = Some(field),
                "runtimes" => body.runtimes = Some(field),
                "timeout" => body.timeout = Some(field),
                "finally" => body.finally = Some(field),
                "needs" | "steps" => {
                    body.has_needs |= field.value.items().next().is_some();
                    let calls = self.list(field, Self::call);
                    if field.name == "needs" {
                        command.needs = calls
                    } else {
                        command.steps = calls
                    }
                }
                "skip_if" => command.skip_if = Some(self.script(field, ScriptBody::Inline)),
                "confirm" => command.confirm = Some(self.line(field, 1024)),
                "aliases" => {
                    self.last_aliases = Some(field.value);
                    command.aliases =
                        self.list(field, |reader, item| reader.owned_name(item, &names::COMMAND));
                }
                "hidden" => command.hidden = self.bool(field),
                "passthrough" => command.passthrough = self.bool(field),
                "sources" => command.sources = self.list(field, Self::glob),
                "outputs" => command.outputs = self.list(field, Self::glob),
                "cache" => command.cache = self.cache(of, field),
                "env" => command.env = self.env(field),
                "workdir" => command.workdir = self.workdir(field),
                "depends_on" => command.depends_on = self.depends_on(field),
                "flags" => command.flags = self.flags(field),
                "args" => command.args = self.args(field),
                "service" => command.service = self.service(of, field),
                "watch" => command.watch = Some(self.watch(field)),
                "strict" => command.strict = Some(self.bool(field)),
                _ => self.unknown(field, COMMAND_FIELDS),
            }
        }
        self.last_name = name.map(|field| field.value);
        let name = name.map(|field| self.owned_name(field, &names::COMMAND));
        command.name = self.required(of, "name", name);
        command.implementations = self.implementations(of, &body);
        command.finally = body.finally.map(|field| self.script(field, ScriptBody::Inline));
        self.command = None;
        command
    }

    fn cache(&mut self, command: Field<'a>, field: Field<'a>) -> bool {
        let is_on = self.bool(field);
        let has_sources =
            command.value.get("sources").is_some_and(|it| it.items().next().is_some());
        if is_on && !has_sources && command.value.get("service").is_none() {
            let error = Error::new("`cache` needs `sources` beside it");
            self.report(field.offset, error.hint("they say which stored result is the right one"));
        }
        is_on
    }

    fn implementations(&mut self, command: Field<'a>, body: &Body<'a>) -> Vec<Implementation> {
        if let Some(list) = body.implementations {
            let strays = [body.script, body.runtimes, body.timeout];
            self.misplaced(strays, "cannot stand beside `implementations`: move it into one");
            let mut coverage = Coverage::default();
            return self
                .filled_list(list, |reader, item| reader.implementation(item, &mut coverage));
        }
        if body.script.is_some() || self.may_run_entrypoint(command.value) {
            let implementation = self.shorthand(body);
            return self.alone(implementation);
        }
        if let Some(service) = command.value.get("service") {
            let error = Error::new("a service needs a `script`, unless it runs in a container");
            self.report(service.offset(), error);
        } else if body.has_needs {
            self.refuse_script_settings(command);
        } else if !command.value.fields().any(|field| !COMMAND_FIELDS.contains(&field.name)) {
            self.refuse(
                command,
                format_args!("entry needs `script`, `implementations`, `needs` or `steps`"),
            );
        }
        Vec::new()
    }

    /// In a command that only has needs these would be ignored, as the needs keep their own.
    fn refuse_script_settings(&mut self, command: Field<'a>) {
        let has = |name| command.value.get(name).is_some();
        let calls = ["needs", "steps"].into_iter().filter_map(|name| command.value.get(name));
        let has_inputs = calls.flat_map(|list| list.items()).any(|call| call.fields().count() > 1);
        let uses_variables = has("confirm") || has("skip_if") || has_inputs;
        for field in command.value.fields() {
            let is_filled = field.value.items().next().is_some();
            let is_ignored = match field.name {
                "runtimes" | "timeout" | "finally" | "strict" => true,
                "passthrough" => field.value.as_bool() == Some(true),
                "sources" | "outputs" => is_filled,
                "flags" | "args" => is_filled && !uses_variables,
                "env" => field.value.fields().next().is_some() && !uses_variables,
                "workdir" => !has("watch") && !has("skip_if"),
                _ => false,
            };
            if is_ignored {
                let error = Error::new(format!("`{}` needs a `script` beside it", field.name));
                self.report(field.offset, error.hint("it does not reach the command's needs"));
            }
        }
    }

    #[inline]
    fn misplaced(&mut self, fields: [Option<Field<'a>>; 3], why: &str) {
        for field in fields.iter().flatten() {
            self.report(field.offset, Error::new(format!("`{}` {why}", field.name)));
        }
    }

    fn shorthand(&mut self, body: &Body<'a>) -> Implementation {
        let mut implementation = Implementation {
            script: body
                .script
                .map(|field| self.script(field, ScriptBody::Inline))
                .unwrap_or_default(),
            runs_entrypoint: body.script.is_none(),
            timeout: body.timeout.map(|field| self.duration(field)),
            is_shorthand: true,
            ..Implementation::default()
        };
        for os in Os::ALL {
            self.keep(&mut implementation.platforms, Platform { os, ..Platform::default() });
        }
        // The root's have been checked there.
        let roots = || {
            let value = self.root().value.get("runtimes")?;
            Some(Field { name: "runtimes", offset: value.offset(), value })
        };
        if let Some(field) = body.runtimes.or_else(|| self.keeps().then(roots)?) {
            let has_interpreter = implementation.script.interpreter.is_some();
            implementation.runtimes = self.shorthand_runtimes(field, has_interpreter);
        } else {
            // A POSIX script must mean the same on Windows, whose own shell is another language.
            let has_no_shell = cfg!(windows) && self.root().value.get("default_shell").is_none();
            let native = match has_no_shell && !implementation.script.names_interpreter() {
                true => {
                    RuntimeConfig::blank(crate::project::RuntimeType::Virtual, self.own("virtual"))
                }
                false => RuntimeConfig::blank(Default::default(), self.own("native")),
            };
            implementation.runtimes = self.alone(native);
        }
        implementation
    }

    pub fn shorthand_runtimes(
        &mut self,
        of: Field<'a>,
        has_interpreter: bool,
    ) -> Vec<RuntimeConfig> {
        let mut coverage = Coverage::default();
        coverage.start_implementation(&Os::ALL);
        self.runtimes(of, has_interpreter, &mut coverage)
    }

    fn implementation(&mut self, of: Field<'a>, coverage: &mut Coverage<'a>) -> Implementation {
        let mut implementation = Implementation::default();
        let mut script = None;
        let mut runtimes = None;
        let mut platforms = None;
        coverage.start_implementation(&[]);
        for field in self.fields(of) {
            match field.name {
                "script" => script = Some(self.script(field, ScriptBody::InlineOrFile)),
                "runtimes" => runtimes = Some(field),
                "platforms" => {
                    platforms = Some(
                        self.filled_list(field, |reader, item| reader.platform(item, coverage)),
                    );
                }
                "env" => implementation.env = self.env(field),
                "workdir" => implementation.workdir = self.workdir(field),
                "depends_on" => implementation.depends_on = self.depends_on(field),
                "timeout" => implementation.timeout = Some(self.duration(field)),
                "strict" => implementation.strict = Some(self.bool(field)),
                _ => self.unknown(field, &IMPLEMENTATION_FIELDS),
            }
        }
        implementation.runs_entrypoint = script.is_none() && self.may_run_entrypoint(of.value);
        if !implementation.runs_entrypoint {
            implementation.script = self.required(of, "script", script);
        }
        implementation.platforms = self.required(of, "platforms", platforms);
        let has_interpreter = implementation.script.interpreter.is_some();
        let runtimes = runtimes.map(|field| self.runtimes(field, has_interpreter, coverage));
        implementation.runtimes = self.required(of, "runtimes", runtimes);
        implementation
    }

    fn platform(&mut self, of: Field<'a>, coverage: &mut Coverage<'a>) -> Platform {
        let mut filesystem = Filesystem::default();
        let mut os = None;
        for field in self.fields(of) {
            match field.name {
                "name" => os = Some(self.choice(field, &SYSTEMS)),
                "virtual" => {
                    filesystem =
                        self.only_field(field, "filesystem", Self::filesystem).unwrap_or_default()
                }
                _ => self.unknown(field, &["name", "virtual"]),
            }
        }
        let os = self.required(of, "name", os);
        if !coverage.add_platform(os)
            && of.value.get("name").and_then(|name| name.as_str()) == Some(os.name())
        {
            self.refuse(of, format_args!("has a duplicate platform `{}`", os.name()));
        }
        Platform { os, filesystem }
    }

    fn filesystem(&mut self, of: Field<'a>) -> Filesystem {
        let mut filesystem = Filesystem::default();
        for field in self.fields(of) {
            match field.name {
                "access" => {
                    filesystem.full_access =
                        self.choice(field, &[("restricted", false), ("full", true)]);
                }
                "paths" => {
                    for path in self.fields(field) {
                        self.require_shape(path.name, path.offset, "paths", &names::PATH_KEY);
                        let pair = (self.own(path.name), self.text(path, PATH_LIMIT));
                        self.keep(&mut filesystem.paths, pair);
                    }
                }
                _ => self.unknown(field, &["access", "paths"]),
            }
        }
        filesystem
    }

    fn watch(&mut self, of: Field<'a>) -> Watch {
        let mut watch = Watch::default();
        let mut patterns = None;
        for field in self.fields(of) {
            match field.name {
                "patterns" => patterns = Some(self.filled_list(field, Self::glob)),
                "ignore" => watch.ignore = self.list(field, Self::glob),
                "debounce" => watch.debounce = self.duration(field).length,
                "clear_screen" => watch.clear_screen = self.bool(field),
                "restart" => watch.restart = self.bool(field),
                _ => self
                    .unknown(field, &["patterns", "ignore", "debounce", "clear_screen", "restart"]),
            }
        }
        // `restart` is worth saying alone: the patterns are then the command's `sources`.
        watch.patterns = self.required(of, "patterns", patterns.or(watch.restart.then(Vec::new)));
        watch
    }
}
