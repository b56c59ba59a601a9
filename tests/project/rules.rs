//! Each rule of the file format. A bad file runs nothing, not even its good commands.

use crate::support::Sandbox;

const GOOD: &str = r#"{name: "good", script: "echo ran"}"#;

/// Puts each text in the place of `$` and expects a refusal with the phrase and a position.
#[track_caller]
fn refuses(template: &str, cases: &[(&str, &str)]) {
    let sandbox = Sandbox::new();
    for (text, phrase) in cases {
        sandbox.write("invowkfile.cue", template.replace("GOOD", GOOD).replace('$', text));
        sandbox.run(["cmd", "good"]).fails(1, &["invowkfile.cue:1:", phrase]);
    }
}

#[track_caller]
fn accepts(template: &str, cases: &[&str]) {
    let sandbox = Sandbox::new();
    for text in cases {
        sandbox.write("invowkfile.cue", template.replace("GOOD", GOOD).replace('$', text));
        sandbox.run(["cmd", "good"]).prints("ran\n");
    }
}

const ROOT: &str = "cmds: [GOOD], $";
const ENTRY: &str = "cmds: [GOOD, $]";
const COMMAND: &str = r#"cmds: [GOOD, {name: "x", script: "true", $}]"#;
const IMPLEMENTATION: &str = r#"cmds: [GOOD, {name: "x", implementations: [{$}]}]"#;
const SCRIPT: &str = r#"cmds: [GOOD, {name: "x", script: $}]"#;
const RUNTIME: &str = r#"cmds: [GOOD, {name: "x", script: "true", runtimes: [{$}]}]"#;
const CONTAINER: &str =
    r#"cmds: [GOOD, {name: "x", script: "true", runtimes: [{name: "container", image: "i", $}]}]"#;
const FLAG: &str = r#"cmds: [GOOD, {name: "x", script: "true", flags: [{description: "d", $}]}]"#;
const DEPENDS: &str = r#"cmds: [GOOD, {name: "x", script: "true", depends_on: {$}}]"#;

#[test]
fn the_root_is_closed() {
    refuses(
        ROOT,
        &[
            ("commands: []", "did you mean `cmds`?"),
            (r#"module: "m""#, "invowkmod.cue"),
            (r#"version: "1""#, "unknown field `version`"),
            (r#"description: "d""#, "unknown field `description`"),
            ("requires: []", "unknown field `requires`"),
            (r#"wrokdir: "a""#, "did you mean `workdir`?"),
            (r#"workdir: " ""#, "must not be blank"),
            (r#"default_shell: "a\nb""#, "must be one line"),
            ("env: []", "takes a struct, found list"),
        ],
    );
    refuses(
        "$",
        &[
            ("", "missing required field `cmds`"),
            ("cmds: []", "at least one"),
            ("[1]", "takes a struct"),
            ("cmds: {}", "takes a list"),
        ],
    );
    accepts(ROOT, &[r#"workdir: """#, r#"default_shell: "sh""#, "env: {}", "depends_on: {}"]);
}

#[test]
fn a_misspelt_field_is_one_error_with_its_place_and_the_nearest_name() {
    let sandbox = Sandbox::with_invowkfile("cmds: [\n\t{nmae: \"a\", script: \"true\"},\n]\n");
    let outcome = sandbox.run(["cmd"]);
    outcome.fails(1, &["invowkfile.cue:2:3: unknown field `nmae`", "did you mean `name`?"]);
    assert_eq!(outcome.err().matches("error:").count(), 1, "{outcome:?}");
}

#[test]
fn all_faults_are_reported_together_up_to_a_limit() {
    let sandbox = Sandbox::with_invowkfile(
        "cmds: [\n{name: \"a\", script: 1},\n{name: \"b\", script: \"x\", timeout: \"soon\"},\n]\nenv: vars: N: 1\n",
    );
    sandbox.run(["cmd"]).fails(1, &[":2:21: command `a`", ":3:35: command `b`", ":5:15: `N`"]);
    sandbox.write("invowkfile.cue", format!("cmds: [{}]", "1,".repeat(100_000)));
    sandbox.run(["cmd"]).fails(1, &["limit of 50 faults"]);
}

#[test]
fn a_fault_in_a_shared_value_is_reported_once() {
    let sandbox = Sandbox::with_invowkfile(
        r#"_env: {fils: []}
        cmds: [for n in ["a", "b", "c"] {name: n, script: "true", env: _env}]"#,
    );
    let outcome = sandbox.run(["cmd"]);
    outcome.fails(1, &["invowkfile.cue:1:8:", "`fils`"]);
    assert_eq!(outcome.err().matches("error:").count(), 1, "{outcome:?}");
}

#[test]
fn commands_have_a_name_and_something_to_run() {
    let long = format!(r#"{{name: "{}", script: "x"}}"#, "a".repeat(257));
    refuses(
        ENTRY,
        &[
            (r#"{script: "x"}"#, "missing required field `name`"),
            (r#"{name: "1st", script: "x"}"#, "a letter, then"),
            (r#"{name: "a/b", script: "x"}"#, "a letter, then"),
            (&long, "up to 255"),
            (r#"{name: "x"}"#, "needs `script`, `implementations`, `needs` or `steps`"),
            (r#"{name: "x", needs: []}"#, "needs `script`, `implementations`, `needs` or `steps`"),
            (r#"{name: "x", implementations: []}"#, "at least one"),
            (r#"{name: "x", needs: ["good"], finally: "y"}"#, "`finally` needs a `script`"),
            (r#"{name: "x", needs: ["good"], timeout: "1s"}"#, "`timeout` needs a `script`"),
            (r#"{name: "x", script: "y", implementations: []}"#, "cannot stand beside"),
            (r#""build""#, "takes a struct, found string"),
            (GOOD, "duplicate command name `good`"),
            (GOOD, "first defined here"),
        ],
    );
    accepts(ENTRY, &[r#"{name: "x", needs: ["good"]}"#, r#"{name: "A b-c_1", script: "x"}"#]);
}

#[test]
fn command_fields_are_checked() {
    let long = format!(r#"category: "{}""#, "é".repeat(257));
    refuses(
        COMMAND,
        &[
            (r#"description: """#, "must not be blank"),
            (r#"description: "a\nb""#, "must be one line"),
            (&long, "limit of 256 characters"),
            (r#"needs: ["@tools"]"#, "`@source name`"),
            (r#"needs: "good""#, "takes a list"),
            (r#"sources: ["src/[a"]"#, "`[` is not closed"),
            (r#"outputs: ["{a,b"]"#, "`{` is not closed"),
            (r#"outputs: [""]"#, "must not be empty"),
            ("watch: {}", "missing required field `patterns`"),
            ("watch: patterns: []", "at least one"),
            (r#"watch: {patterns: ["*"], debounce: "0s"}"#, "above zero"),
            (r#"watch: {patterns: ["*"], restart: "yes"}"#, "true or false"),
        ],
    );
    accepts(
        COMMAND,
        &[
            &format!(r#"category: "{}""#, "é".repeat(256)),
            r#"sources: ["**/*.{c,h}", "[]a]", "\\["], outputs: [], finally: {content: "x"}"#,
            "watch: restart: true",
            r#"watch: {patterns: ["*"], ignore: [], debounce: "1.5s", clear_screen: true}"#,
        ],
    );
}

#[test]
fn durations_are_numbers_with_units() {
    let template = COMMAND.replace('$', r#"timeout: "$""#);
    let bad = ["", "5", "s", "-1s", "1d", "1.s", ".5s", "1s ", "1.2.3s", "9999999999h"];
    refuses(&template, &bad.map(|text| (text, "is not a duration")));
    refuses(&template, &[("0m0s", "above zero")]);
    accepts(&template, &["1h30m", "0.5s", "10µs", "1us1ns", "250ms"]);
}

#[test]
fn a_command_with_args_has_no_subcommands() {
    let parent = r#"{name: "a b", script: "x", args: [{name: "n", description: "d"}]}"#;
    let template = ENTRY.replace('$', &format!(r#"{parent}, {{name: "$", script: "x"}}"#));
    refuses(
        &template,
        &[("a b c", "`a b` has both args and subcommands"), ("a b c d", "`a b c d`")],
    );
    accepts(&template, &["a", "a bc", "b a b"]);
}

#[test]
fn env_has_relative_files_and_string_variables() {
    let long = format!(r#"vars: A: "{}""#, "é".repeat(16385));
    let template = ROOT.replace('$', "env: $");
    refuses(
        &template,
        &[
            ("vars: A: 1", "takes a string, found int"),
            ("vars: A: true", "found bool"),
            (r#"vars: "a-b": "x""#, "not valid in `vars`"),
            (r#"vars: A: "\u0000""#, "NUL"),
            (&long, "32768 bytes"),
            (r#"files: ["?"]"#, "must not be empty"),
            (r#"files: ["/etc/x"]"#, "relative"),
            (r#"files: ["C:\\x"]"#, "relative"),
            (r#"files: ["a/../../x?"]"#, "`..`"),
        ],
    );
    accepts(&template, &[r#"files: ["a..b?", "sub/.env?"]"#, r#"vars: {"_a": "", B2: "x"}"#]);
}

#[test]
fn an_implementation_has_a_script_runtimes_and_platforms() {
    let (native, linux) = (r#"runtimes: [{name: "native"}]"#, r#"platforms: [{name: "linux"}]"#);
    let whole = format!(r#"script: "x", {native}, {linux}"#);
    let platform = |text: &str| format!(r#"script: "x", {native}, platforms: [{text}]"#);
    refuses(
        IMPLEMENTATION,
        &[
            (&format!("{native}, {linux}"), "missing required field `script`"),
            (&format!(r#"script: "x", {linux}"#), "missing required field `runtimes`"),
            (&format!(r#"script: "x", {native}"#), "missing required field `platforms`"),
            (&platform(""), "at least one"),
            (&platform(r#"{name: "macOS"}"#), "did you mean `macos`?"),
            (&platform(r#"{name: "linux"}, {name: "linux"}"#), "duplicate platform"),
            (
                &platform(r#"{name: "linux", virtual: filesystem: access: "all"}"#),
                "restricted, full",
            ),
            (&platform(r#"{name: "linux", virtual: filesystem: paths: out: "o"}"#), "a capital"),
            (
                &format!("{whole}}}, {{{whole}"),
                "duplicate platform+runtime combination: linux with native",
            ),
        ],
    );
    accepts(
        IMPLEMENTATION,
        &[
            &format!("{whole}}}, {{{}", platform(r#"{name: "macos"}"#)),
            &platform(
                r#"{name: "linux", virtual: filesystem: {access: "full", paths: OUT: "@cache/o"}}"#,
            ),
        ],
    );
}

#[test]
fn a_script_is_content_or_a_module_file() {
    refuses(
        SCRIPT,
        &[
            (r#""""#, "must not be blank"),
            ("[]", "takes a string, or a struct"),
            ("{}", "missing required field `content`"),
            (r#"{content: "a", file: "b"}"#, "not both"),
            (r#"{file: "b.sh"}"#, "requires a module"),
            (r#"{content: "a", interpreter: "sh; rm x"}"#, "without shell syntax"),
            (r#"{content: "a", interpreter: "/usr/bin/env"}"#, "names no program"),
            (
                r#"{content: "a", interpreter: "sh"}, runtimes: [{name: "native", interpreter: "sh"}]"#,
                "both set `interpreter`",
            ),
        ],
    );
    let template = SCRIPT.replace('$', r#"{content: "a", interpreter: "$"}"#);
    accepts(&template, &["auto", "python3.12", "uv run", "/usr/bin/env -S nu --stdin"]);
}

#[test]
fn runtime_fields_belong_to_their_runtimes() {
    refuses(
        RUNTIME,
        &[
            ("", "missing required field `name`"),
            (r#"name: "native", image: "i""#, "`image` is only valid for the container runtime"),
            (r#"name: "contaner", image: "i""#, "did you mean `container`?"),
            (r#"name: "native", depends_on: {}"#, "only valid for the container"),
            (r#"name: "virtual-sh", persistent: {}"#, "only valid for the container"),
            (r#"name: "virtual", interpreter: "sh""#, "only valid for the native or container"),
            (r#"name: "virtual", allowed_binaries: []"#, "only valid for the virtual-sh"),
            (r#"name: "virtual-sh", cpu_limit: 1"#, "only valid for the virtual-lua"),
            (r#"name: "virtual-sh", binary_lookup_mode: "x""#, "host, strict"),
            (r#"name: "virtual-lua", cpu_limit: -1"#, "whole number"),
            (r#"name: "virtual-lua", memory_limit: "1T""#, "is not a size"),
            (r#"name: "native", env_inherit_mode: "some""#, "none, allow, all"),
            (r#"name: "native", env_inherit_deny: ["A*"]"#, "not valid"),
            (r#"name: "container", imgae: "i""#, "did you mean `image`?"),
            (r#"name: "container""#, "exactly one of"),
            (r#"name: "container", image: "i", containerfile: "C""#, "exactly one of"),
            (r#"name: "container", image: "-i""#, "not valid in `image`"),
            (r#"name: "container", image: "i@sha256:12""#, "not valid in `image`"),
            (r#"name: "container", containerfile: "../C""#, "`..`"),
            (r#"name: "container", containerfile: "d/aux.txt""#, "every system allows"),
            (r#"name: "virtual"}, {name: "virtual-sh""#, "duplicate platform+runtime"),
        ],
    );
    accepts(
        RUNTIME,
        &[
            r#"name: "virtual-lua", cpu_limit: 0, memory_limit: "64Mb", allowed_binaries: ["*"]"#,
            r#"name: "native", env_inherit_allow: ["A"]"#,
            r#"name: "container", containerfile: "a..b/Containerfile""#,
            r#"name: "container", image: "alpine""#,
            &format!(r#"name: "container", image: "host:5000/a/b:1@sha256:{}""#, "0".repeat(64)),
            r#"name: "wasm""#,
        ],
    );
}

#[test]
fn volumes_and_ports_are_parsed() {
    let volume = CONTAINER.replace('$', r#"volumes: ["$"]"#);
    let sensitive = [
        "/etc/shadow:/x",
        "/PROC/1:/x",
        "/etc/../sys:/x",
        "/run/docker.sock:/x",
        "/home/a/.ssh/k:/x",
        "/var/lib/ci/.ssh:/x",
    ];
    refuses(&volume, &sensitive.map(|text| (text, "sensitive path")));
    refuses(
        &volume,
        &[
            ("a", "expected `host:container`"),
            ("a:b", "must be absolute"),
            ("./a:/b:rx", "unknown option"),
            ("a;b:/c", "';'"),
        ],
    );
    accepts(
        &volume,
        &["./a:/b", "cache:/b:RO,Z", "C:/a:/b:ro", "v:/b", "/devices:/b", "./a b:/c d"],
    );
    let port = CONTAINER.replace('$', r#"ports: ["$"]"#);
    let bad = [
        "",
        "0",
        "65536",
        "+80",
        ":80",
        "80:",
        "9-8",
        "80/icmp",
        "80 :80",
        "::1:80:80",
        "host:80:80",
    ];
    refuses(&port, &bad.map(|text| (text, "invalid port")));
    accepts(&port, &["80", "8080:80/UDP", "127.0.0.1:1-2:3-4/sctp", ":80:80"]);
    refuses(CONTAINER, &[(r#"persistent: name: "Big""#, "small letter")]);
}

#[test]
fn flags_have_free_and_distinct_names() {
    let second =
        |fields: &str| format!(r#"name: "a-b", short: "a"}}, {{description: "d", {fields}"#);
    refuses(
        FLAG,
        &[
            (r#"name: "help""#, "reserved"),
            (r#"name: "version""#, "reserved"),
            (r#"name: "ivk-x""#, "reserved"),
            (r#"name: "invowk-x""#, "reserved"),
            (r#"name: "i-x""#, "reserved"),
            (r#"name: "a b""#, "not valid"),
            (r#"name: "a", short: "h""#, "reserved"),
            (r#"name: "a", short: "ab""#, "one letter"),
            (r#"name: "a", variadic: true"#, "unknown field `variadic`"),
            (&second(r#"name: "a-b""#), "duplicate flag name"),
            (&second(r#"name: "A_B""#), "the same variable"),
            (&second(r#"name: "c", short: "a""#), "duplicate short alias"),
        ],
    );
    accepts(COMMAND, &[r#"flags: [{name: "a"}], args: [{name: "b"}]"#]);
    accepts(
        FLAG,
        &[r#"name: "a", short: "W""#, r#"name: "ivkx""#, &second(r#"name: "ab", short: "A""#)],
    );
}

#[test]
fn a_default_fits_its_type_and_pattern() {
    let template = FLAG.replace('$', r#"name: "n", $"#);
    refuses(
        &template,
        &[
            (r#"required: true, default_value: "a""#, "cannot be both required"),
            (r#"type: "int", default_value: 1"#, "takes a string"),
            (r#"type: "int", default_value: "1.0""#, "not compatible with type int"),
            (r#"type: "bool", default_value: "yes""#, "not compatible with type bool"),
            (r#"type: "float", default_value: "1e999""#, "not compatible with type float"),
            (r#"validation: "^a", default_value: "ba""#, "does not match"),
            (r#"validation: "^\\d", default_value: "٣""#, "does not match"),
            (r#"validation: "(a""#, "not a valid regular expression"),
            (r#"validation: "(?=a)""#, "not a valid regular expression"),
            (r#"validation: """#, "must not be empty"),
        ],
    );
    accepts(
        &template,
        &[
            r#"required: true, default_value: """#,
            r#"type: "int", default_value: "-99999999999999999999999""#,
            r#"type: "float", default_value: "-inf""#,
            r#"validation: "b", default_value: "abc""#,
        ],
    );
}

#[test]
fn patterns_have_the_syntax_of_go() {
    let matches = [
        (r"^v\d+(\.\d+)?$", "v1.2"),
        (r"^{a}b{,2}$", "{a}b{,2}"),
        (r"^[[a&&b]+$", "[&"),
        (r"^[\w-.]+[+--]$", "a-.,"),
        (r"^[]~~[:digit:]]{3}$", "]~1"),
        (r"^\Qa.*\E\<\/$", "a.*</"),
        (r"^\pL\p{^Greek}\x41\x{e9}$", "λaAé"),
        (r"(?i)^\bÉ?.\B[^\D]$", "x1"),
        (r"^(?P<n>a+)+$", "aaa"),
    ];
    let flags = matches.map(|(pattern, value)| {
        format!(r#"name: "n", validation: {pattern:?}, default_value: {value:?}"#)
    });
    accepts(FLAG, &flags.each_ref().map(String::as_str));
}

#[test]
fn arguments_are_ordered() {
    let template =
        COMMAND.replace('$', r#"args: [{name: "a", description: "d", $, description: "d"}]"#);
    refuses(
        &template,
        &[
            (r#"}, {name: "b", required: true"#, "required arguments must come before optional"),
            (r#"variadic: true}, {name: "b""#, "only the last argument can be variadic"),
            (r#"}, {name: "a""#, "duplicate argument name"),
            (r#"}, {name: "b", type: "bool""#, "string, int, float"),
        ],
    );
    accepts(&template, &[r#"required: true}, {name: "help", variadic: true"#]);
}

#[test]
fn dependencies_have_alternatives_of_their_kind() {
    refuses(
        DEPENDS,
        &[
            ("tool: []", "did you mean `tools`?"),
            (r#"tools: ["git"]"#, "takes a struct"),
            ("tools: [{}]", "missing required field `alternatives`"),
            ("tools: [{alternatives: []}]", "at least one"),
            (r#"tools: [{alternatives: ["a b"]}]"#, "not valid"),
            (r#"cmds: [{alternatives: ["@a"]}]"#, "`@source name`"),
            (r#"filepaths: [{alternatives: [""]}]"#, "must not be empty"),
            (r#"capabilities: [{alternatives: ["gpu"]}]"#, "local-area-network, internet"),
            (r#"env_vars: [{alternatives: [{name: "1A"}]}]"#, "not valid"),
            (r#"env_vars: [{alternatives: [{name: "A", validation: "["}]}]"#, "regular expression"),
            (r#"custom_checks: [{name: "c"}]"#, "missing required field `script`"),
            (
                r#"custom_checks: [{name: "c", check_script: "a", script: {content: "a"}}]"#,
                "not both",
            ),
            (r#"custom_checks: [{name: "c", check_script: "a", expected_code: 256}]"#, "0 to 255"),
            (
                r#"custom_checks: [{name: "c", alternatives: [{name: "c", check_script: "a"}]}]"#,
                "unknown field `name`",
            ),
        ],
    );
    accepts(
        DEPENDS,
        &[
            r#"tools: [{alternatives: ["g++", "7z"]}], cmds: [{alternatives: ["@a.b c d", "a.b c"]}]"#,
        ],
    );
}
