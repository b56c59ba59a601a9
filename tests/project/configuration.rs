//! `config.cue` and the `config` commands.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::USER_CONFIG;
use crate::support::Sandbox;

const EITHER: &str = r#"cmds: [{name: "x", script: "echo $INVOWK_RUNTIME", runtimes: [{name: "native"}, {name: "virtual-sh"}]}]"#;
const PREFERS_VIRTUAL: &str = r#"default_runtime: "virtual-sh""#;

#[test]
fn only_the_users_file_or_a_named_one_is_read() {
    let sandbox = Sandbox::with_invowkfile(EITHER);
    sandbox.write("config.cue", PREFERS_VIRTUAL);
    sandbox.run(["cmd", "x"]).prints("native\n");
    sandbox.run(["-c", "config.cue", "cmd", "x"]).prints("virtual-sh\n");
    sandbox.write(USER_CONFIG, r#"default_runtime: "virtual""#);
    sandbox.run(["cmd", "x"]).prints("virtual-sh\n");
    let elsewhere = sandbox.path("xdg");
    let sandbox = sandbox.env("XDG_CONFIG_HOME", elsewhere);
    sandbox.run(["cmd", "x"]).prints("native\n");
    sandbox.write("xdg/invowk/config.cue", PREFERS_VIRTUAL);
    sandbox.run(["cmd", "x"]).prints("virtual-sh\n");
}

#[test]
fn a_bad_configuration_stops_the_command_at_its_place() {
    let sandbox = Sandbox::with_invowkfile(EITHER);
    for args in [&["cmd", "x"][..], &["config", "show"], &["validate"], &["module", "list"]] {
        sandbox.run([&["-c", "gone.cue"], args].concat()).fails(1, &["gone.cue"]);
    }
    for (text, phrase) in [
        (r#"default_runtime: "contaner""#, "did you mean `container`?"),
        (r#"container_engine: "lxc""#, "podman, docker"),
        ("ui: verbos: true", "did you mean `verbose`?"),
        (r#"ui: color_scheme: "blue""#, "auto, dark, light"),
        (r#"container: auto_provision: strict: "true""#, "true or false"),
        (
            "virtual: utilities: enabled: true, virtual_shell: enable_uroot_utils: true",
            "one setting",
        ),
        (r#"includes: [{path: "m.invowkmod"}]"#, "absolute"),
        (r#"includes: [{path: "/a/m"}]"#, ".invowkmod"),
        (r#"includes: [{path: "/m.invowkmod", alias: ""}]"#, "must not be blank"),
        (
            r#"includes: [{path: "/m.invowkmod"}, {path: "/./m.invowkmod"}]"#,
            "duplicate include path",
        ),
        (
            r#"includes: [{path: "/m.invowkmod", alias: "a"}, {path: "/n.invowkmod", alias: "a"}]"#,
            "duplicate include alias",
        ),
        (
            r#"includes: [{path: "/a/m.invowkmod", alias: "a"}, {path: "/b/m.invowkmod"}]"#,
            "each needs an `alias`",
        ),
    ] {
        sandbox.write(USER_CONFIG, text);
        sandbox.run(["cmd", "x"]).fails(1, &["config.cue:1:", phrase]);
    }
}

#[test]
fn a_dump_loads_as_the_same_configuration() {
    let sandbox = Sandbox::new();
    sandbox.run(["config", "show"]).shows(&[
        "(using defaults)",
        "container first (unset)",
        "ui.verbose: false",
    ]);
    sandbox.write(
        USER_CONFIG,
        r#"container_engine: "docker", default_runtime: "container", llm: {provider: "any"}
        includes: [{path: "/a \"b\"/m.invowkmod", alias: "a"}]
        virtual_shell: enable_uroot_utils: false
        ui: {color_scheme: "light", verbose: true, interactive: true}
        container: auto_provision: {enabled: false, strict: true, binary_path: "/b", cache_dir: "/c",
            inherit_includes: false, includes: [{path: "/n.invowkmod"}]}"#,
    );
    sandbox
        .run(["config", "show"])
        .shows(&["container_engine: docker", "virtual.utilities.enabled: false"]);
    sandbox.write("dump.cue", sandbox.run(["config", "dump"]).stdout);
    let load = |name| {
        let mut config = ivk::project::Config::load(Some(&sandbox.path(name))).unwrap();
        config.path = None;
        config
    };
    assert_eq!(load("dump.cue"), load(USER_CONFIG));
}

#[test]
fn init_writes_the_defaults_once_and_leaves_the_choices_open() {
    let sandbox = Sandbox::new();
    let (file, modules) =
        (sandbox.home().join(".config/invowk/config.cue"), sandbox.home().join(".invowk/cmds"));
    sandbox.run(["config", "path"]).shows(&[file.to_str().unwrap(), modules.to_str().unwrap()]);
    sandbox.run(["config", "init"]).shows(&["Created default configuration"]);
    assert!(modules.is_dir());
    sandbox.run(["config", "show"]).shows(&[
        file.to_str().unwrap(),
        "container first (unset)",
        "answers first (unset)",
    ]);
    sandbox.write(&file, PREFERS_VIRTUAL);
    sandbox.run(["config", "init"]).shows(&["Kept"]);
    assert_eq!(sandbox.read(&file), PREFERS_VIRTUAL);
}

#[test]
fn set_changes_one_value_and_no_other_byte() {
    let sandbox = Sandbox::new();
    for (before, key, value, after) in [
        (
            "ui: {\n  verbose: true\n}",
            "ui.interactive",
            "true",
            "ui: {\n  interactive: true\n  verbose: true\n}",
        ),
        ("ui: {verbose: true}", "ui.interactive", "true", "ui: {interactive: true, verbose: true}"),
        (
            "// top\nui: {\n\tverbose: false // why\n}\n",
            "ui.verbose",
            "1",
            "// top\nui: {\n\tverbose: true // why\n}\n",
        ),
        (
            "\u{feff}// é\r\ncontainer_engine: \"typo\"\r\n",
            "container_engine",
            "docker",
            "\u{feff}// é\r\ncontainer_engine: \"docker\"\r\n",
        ),
        (
            "ui: verbose: true\r\n// end",
            "ui.color_scheme",
            "dark",
            "ui: verbose: true\r\n// end\r\nui: color_scheme: \"dark\"\r\n",
        ),
        (
            "virtual_shell: enable_uroot_utils: true\n",
            "virtual.utilities.enabled",
            "false",
            "virtual_shell: enable_uroot_utils: false\n",
        ),
        ("", "virtual_shell.enable_uroot_utils", "0", "virtual_shell: enable_uroot_utils: false\n"),
    ] {
        sandbox.write("c.cue", before);
        sandbox
            .run(["config", "set", key, value, "-c", "c.cue"])
            .prints(format!("Set {key} = {value}\n"));
        assert_eq!(sandbox.read("c.cue"), after);
    }
}

#[test]
fn set_creates_the_file_and_keeps_a_link_and_a_mode() {
    let sandbox = Sandbox::with_invowkfile(EITHER);
    sandbox.run(["config", "set", "default_runtime", "virtual-sh"]).shows(&["Set"]);
    sandbox.run(["cmd", "x"]).prints("virtual-sh\n");
    let (link, real) = (sandbox.path(USER_CONFIG), sandbox.path("dotfile.cue"));
    fs::rename(&link, &real).and_then(|()| symlink(&real, &link)).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o600)).unwrap();
    sandbox.run(["config", "set", "default_runtime", "native"]).shows(&["Set"]);
    assert_eq!(sandbox.read(&real), "default_runtime: \"native\"\n");
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_refused_set_leaves_the_file_alone() {
    let sandbox = Sandbox::new();
    for (text, key, value, phrase) in [
        ("", "ui.verbos", "true", "did you mean `ui.verbose`?"),
        ("", "ui.verbose", "ture", "did you mean `true`?"),
        ("", "container_engine", "lxc", "podman, docker"),
        ("ui: {", "ui.verbose", "true", "config.cue:1:"),
        ("typo: 1", "ui.verbose", "true", "unknown field `typo`"),
        ("ui: {verbose: false, interactive: verbose}", "ui.verbose", "true", "not a plain value"),
    ] {
        sandbox.write(USER_CONFIG, text);
        sandbox.run(["config", "set", key, value]).fails(1, &[phrase]);
        assert_eq!(sandbox.read(USER_CONFIG), text);
    }
}
