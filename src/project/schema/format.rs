//! Every field of an invowkfile. `tests/project/schema.rs` holds this to the decoder.

use super::Type::{
    AnyOf, Bool, FilledList, List, Map, Matching, Name, Number, Struct, Text, Whole, Words,
};
use super::{Definition, Field, Type};
use crate::project::names::{COMMAND, CONTAINER, PARAMETER, PATH_KEY, SOURCE, TOOL, VARIABLE};

pub(super) const ROOT: &str = "Invowkfile";

const fn optional(name: &'static str, kind: Type, about: &'static str) -> Field {
    Field { name, is_required: false, kind, about }
}

const fn required(name: &'static str, kind: Type, about: &'static str) -> Field {
    Field { name, is_required: true, kind, about }
}

const TEXTS: Type = List(&Text);
const SCRIPT: Type = AnyOf(&[Text, Struct("Script")]);
const SCALAR: Type = AnyOf(&[Text, Number, Bool]);
const CALLS: Type = List(&AnyOf(&[Text, Struct("Call")]));
const DURATION: Type = Matching(r"^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$");
const RUNTIMES: Type = FilledList(&AnyOf(&[
    Struct("Native"),
    Struct("Virtual"),
    Struct("VirtualSh"),
    Struct("VirtualLua"),
    Struct("Container"),
]));
const CAPABILITY: Type = Words(&["local-area-network", "internet", "containers", "tty"]);

/// What the root, a command and an implementation can each set.
static LEVEL: &[Field] = &[
    optional("env", Struct("Env"), "Variables"),
    optional("workdir", Text, "Where scripts run, from the invowkfile's directory"),
    optional("depends_on", Struct("DependsOn"), "What must be present on the host"),
    optional("strict", Bool, "Stop a shell script at its first failure"),
];

static INVOWKFILE: &[Field] = &[
    optional("cmds", FilledList(&Struct("Command")), "The commands"),
    optional("default", Text, "The command that a bare `ivk` runs"),
    optional("default_shell", Text, "The shell for native scripts"),
    optional("runtimes", RUNTIMES, "For each command that has a `script` and names none"),
    optional("projects", TEXTS, "Globs of directories that have an invowkfile of their own"),
    optional("project_cmds", FilledList(&Struct("Command")), "Commands that every sub-project has"),
    optional("name", Name(&SOURCE), "For a sub-project, in place of its directory's name"),
    optional("uses", TEXTS, "The sub-projects that this one depends on, which `@^ name` means"),
];

static COMMAND_FIELDS: &[Field] = &[
    required("name", Name(&COMMAND), "Blanks in it make a hierarchy"),
    optional("description", Text, "One line for the listing and for help"),
    optional("category", Text, "The heading that it is listed under"),
    optional("aliases", List(&Name(&COMMAND)), "Other names"),
    optional("hidden", Bool, "Leave it out of the listing and of completion"),
    optional("script", SCRIPT, "What to run, on every platform"),
    optional("runtimes", RUNTIMES, "Where `script` can run"),
    optional("timeout", DURATION, "How long `script` may take"),
    optional("implementations", FilledList(&Struct("Implementation")), "In place of `script`"),
    optional("flags", List(&Struct("Flag")), "Its own flags"),
    optional("args", List(&Struct("Arg")), "Its positional arguments"),
    optional("passthrough", Bool, "Give every word after its name to the script, flags too"),
    optional("needs", CALLS, "Commands to run first, side by side"),
    optional("steps", CALLS, "Commands to run one after another, after the needs"),
    optional("skip_if", SCRIPT, "Its success skips the command"),
    optional("confirm", Text, "A question to ask before anything runs"),
    optional("sources", TEXTS, "Globs of the files that it reads"),
    optional("outputs", TEXTS, "Globs of the files that it writes"),
    optional("cache", Bool, "Store its outputs, and restore them for the same inputs"),
    optional("finally", SCRIPT, "Runs afterwards, however the command ended"),
    optional("service", Struct("Service"), "Marks a command that does not end"),
    optional("watch", Struct("Watch"), "What `--ivk-watch` watches"),
];

static IMPLEMENTATION: &[Field] = &[
    optional("script", SCRIPT, "What to run. Only a service in a container may have none"),
    required("runtimes", RUNTIMES, "Where it can run"),
    required("platforms", FilledList(&Struct("Platform")), "The hosts that it is for"),
    optional("timeout", DURATION, "How long it may take"),
];

static SCRIPT_FIELDS: &[Field] = &[
    optional("content", Text, "The text"),
    optional("file", Text, "In a module, the file that has the text"),
    optional("interpreter", Text, "The program that reads it, with its arguments"),
];

static CALL: &[Field] = &[
    required("cmd", Text, "A command's name, or `@source name`"),
    optional("args", List(&SCALAR), "Its arguments"),
    optional("flags", Map(&PARAMETER, &SCALAR), "Its flags, by their long names"),
];

static SERVICE: &[Field] = &[
    optional("ready", SCRIPT, "It is ready once this succeeds"),
    optional("port", Whole { least: 1, most: 65535 }, "It is ready once this takes a connection"),
    optional("timeout", DURATION, "How long it may take to get ready; 60s if unset"),
];

static WATCH: &[Field] = &[
    optional("patterns", FilledList(&Text), "Globs to watch"),
    optional("ignore", TEXTS, "Globs to leave out"),
    optional("debounce", DURATION, "How long the files must be quiet before a run"),
    optional("clear_screen", Bool, "Clear the terminal before each further run"),
    optional("restart", Bool, "A change stops a run that has not ended"),
];

static ENV: &[Field] = &[
    optional("files", TEXTS, "Dotenv files. A final `?` marks one as optional"),
    optional("vars", Map(&VARIABLE, &AnyOf(&[Text, Struct("Computed")])), "Names and values"),
];

static COMPUTED: &[Field] = &[
    required("script", SCRIPT, "Its trimmed output is the value"),
    optional("once", Bool, "Keep the first value for the whole run"),
];

static PARAMETER_FIELDS: &[Field] = &[
    required("name", Name(&PARAMETER), "Its name"),
    optional("description", Text, "One line for help"),
    optional("required", Bool, "It must be given"),
    optional("default_value", Text, "Its value if it is not given"),
    optional("validation", Text, "A regular expression that a value must match"),
    optional("choices", FilledList(&SCALAR), "The values that it can have"),
];

static FLAG: &[Field] = &[
    optional("type", Words(&["string", "int", "float", "bool"]), "A string if unset"),
    optional("short", Matching("^[A-Za-gi-z]$"), "One letter"),
];

static ARG: &[Field] = &[
    optional("type", Words(&["string", "int", "float"]), "A string if unset"),
    optional("variadic", Bool, "It takes all remaining words"),
];

static PLATFORM: &[Field] = &[
    required("name", Words(&["linux", "macos", "windows"]), "The operating system"),
    optional("virtual", Struct("PlatformVirtual"), "For `virtual-sh` there"),
];

static PLATFORM_VIRTUAL: &[Field] =
    &[optional("filesystem", Struct("Filesystem"), "The files that a script may use")];

static FILESYSTEM: &[Field] = &[
    optional("access", Words(&["restricted", "full"]), "Restricted if unset"),
    optional("paths", Map(&PATH_KEY, &Text), "Further places that are permitted"),
];

static INHERITANCE: &[Field] = &[
    optional("env_inherit_mode", Words(&["none", "allow", "all"]), "Which host variables it sees"),
    optional("env_inherit_allow", List(&Name(&VARIABLE)), "Those that mode `allow` keeps"),
    optional("env_inherit_deny", List(&Name(&VARIABLE)), "Those that are never kept"),
];

static INTERPRETER: &[Field] =
    &[optional("interpreter", Text, "The program that reads the script")];

static POLICY: &[Field] = &[
    optional("allowed_binaries", TEXTS, "The host programs that it may start"),
    optional(
        "binary_lookup_mode",
        Words(&["host", "strict"]),
        "Search PATH, or the system's places",
    ),
];

static NATIVE: &[Field] = &[required("name", Words(&["native"]), "The host's shell")];
static VIRTUAL: &[Field] = &[required("name", Words(&["virtual"]), "The embedded shell")];
static VIRTUAL_SH: &[Field] =
    &[required("name", Words(&["virtual-sh"]), "The embedded shell, under a policy")];

static VIRTUAL_LUA: &[Field] = &[
    required("name", Words(&["virtual-lua"]), "Lua, under a policy"),
    optional("cpu_limit", Whole { least: 0, most: i64::MAX }, "Instructions"),
    optional("memory_limit", Matching("^[0-9]+([kKmMgG][bB]?)?$"), "Such as 64K or 2GB"),
];

static CONTAINER_FIELDS: &[Field] = &[
    required("name", Words(&["container"]), "A Linux container"),
    optional("image", Text, "The image to run"),
    optional("containerfile", Text, "In place of `image`, the file to build it from"),
    optional("volumes", TEXTS, "Mounts besides the workspace"),
    optional("ports", TEXTS, "Ports to publish"),
    optional("enable_host_ssh", Bool, "Let the script call back to the host"),
    optional("persistent", Struct("Persistent"), "Keep the container between runs"),
    optional("depends_on", Struct("DependsOn"), "What must be present inside"),
    optional("user", Text, "Who the script runs as. `caller` is you"),
    optional("network", Text, "The network to join"),
    optional("platform", Text, "Such as linux/arm64"),
    optional("build_args", Map(&VARIABLE, &Text), "For `containerfile`"),
    optional("target", Text, "The stage of `containerfile` to build"),
    optional(
        "cpu",
        AnyOf(&[Number, Text]),
        "The most processors that it may use, such as 2 or 500m",
    ),
    optional("memory", Text, "The most memory that it may use, such as 512Mi"),
];

static PERSISTENT: &[Field] = &[
    optional("name", Name(&CONTAINER), "If unset, derived from the command"),
    optional("create_if_missing", Bool, "Create it when there is none"),
];

static DEPENDS_ON: &[Field] = &[
    optional("tools", List(&Struct("Tools")), "Programs in PATH"),
    optional("cmds", List(&Struct("Commands")), "Commands that must exist"),
    optional("filepaths", List(&Struct("Paths")), "Files and directories"),
    optional("capabilities", List(&Struct("Capabilities")), "What the machine can do"),
    optional("env_vars", List(&Struct("Variables")), "Variables that must be set"),
    optional("custom_checks", List(&AnyOf(&[Struct("Check"), Struct("Checks")])), "Scripts"),
];

const fn alternatives(kind: &'static Type) -> Field {
    required("alternatives", FilledList(kind), "One of them must hold")
}

static TOOLS: &[Field] = &[alternatives(&Name(&TOOL))];
static ANY_TEXT: &[Field] = &[alternatives(&Text)];
static CAPABILITIES: &[Field] = &[alternatives(&CAPABILITY)];
static VARIABLES: &[Field] = &[alternatives(&Struct("Variable"))];
static CHECKS: &[Field] = &[alternatives(&Struct("Check"))];

static PERMISSIONS: &[Field] = &[
    optional("readable", Bool, "It can be read"),
    optional("writable", Bool, "It can be written"),
    optional("executable", Bool, "It can be executed"),
];

static VARIABLE_CHECK: &[Field] = &[
    required("name", Name(&VARIABLE), "The variable"),
    optional("validation", Text, "A regular expression that its value must match"),
];

static CHECK: &[Field] = &[
    required("name", Text, "Its name in messages"),
    optional("script", SCRIPT, "What to run"),
    optional("check_script", Text, "In place of `script`, text for the host's `sh`"),
    optional("expected_code", Whole { least: 0, most: 255 }, "0 if unset"),
    optional("expected_output", Text, "A regular expression that its output must match"),
];

pub(super) static DEFINITIONS: &[Definition] = &[
    Definition { name: ROOT, fields: &[INVOWKFILE, LEVEL] },
    Definition { name: "Command", fields: &[COMMAND_FIELDS, LEVEL] },
    Definition { name: "Implementation", fields: &[IMPLEMENTATION, LEVEL] },
    Definition { name: "Script", fields: &[SCRIPT_FIELDS] },
    Definition { name: "Call", fields: &[CALL] },
    Definition { name: "Service", fields: &[SERVICE] },
    Definition { name: "Watch", fields: &[WATCH] },
    Definition { name: "Env", fields: &[ENV] },
    Definition { name: "Computed", fields: &[COMPUTED] },
    Definition { name: "Flag", fields: &[PARAMETER_FIELDS, FLAG] },
    Definition { name: "Arg", fields: &[PARAMETER_FIELDS, ARG] },
    Definition { name: "Platform", fields: &[PLATFORM] },
    Definition { name: "PlatformVirtual", fields: &[PLATFORM_VIRTUAL] },
    Definition { name: "Filesystem", fields: &[FILESYSTEM] },
    Definition { name: "Native", fields: &[NATIVE, INTERPRETER, INHERITANCE] },
    Definition { name: "Virtual", fields: &[VIRTUAL, INHERITANCE] },
    Definition { name: "VirtualSh", fields: &[VIRTUAL_SH, POLICY, INHERITANCE] },
    Definition { name: "VirtualLua", fields: &[VIRTUAL_LUA, POLICY, INHERITANCE] },
    Definition { name: "Container", fields: &[CONTAINER_FIELDS, INTERPRETER, INHERITANCE] },
    Definition { name: "Persistent", fields: &[PERSISTENT] },
    Definition { name: "DependsOn", fields: &[DEPENDS_ON] },
    Definition { name: "Tools", fields: &[TOOLS] },
    Definition { name: "Commands", fields: &[ANY_TEXT] },
    Definition { name: "Paths", fields: &[ANY_TEXT, PERMISSIONS] },
    Definition { name: "Capabilities", fields: &[CAPABILITIES] },
    Definition { name: "Variables", fields: &[VARIABLES] },
    Definition { name: "Variable", fields: &[VARIABLE_CHECK] },
    Definition { name: "Checks", fields: &[CHECKS] },
    Definition { name: "Check", fields: &[CHECK] },
];
