//! How each dialect spells a script, the shorthand, and files as editors save them.

use crate::support::Sandbox;
use crate::{Dialect, write_module};

fn old(script: &str) -> String {
    format!("cmds: [{}]", Dialect::Old.command("x", "native", script, ""))
}

#[test]
fn both_dialects_run_on_both_host_runtimes_from_one_file() {
    let name = |index| format!("c{index}");
    let commands = Dialect::ON_HOST.iter().enumerate();
    let commands = commands.map(|(index, (dialect, runtime))| {
        dialect.command(&name(index), runtime, "echo $INVOWK_RUNTIME", "")
    });
    let sandbox =
        Sandbox::with_invowkfile(format!("cmds: [{}]", commands.collect::<Vec<_>>().join(",")));
    for (index, (_, runtime)) in Dialect::ON_HOST.iter().enumerate() {
        sandbox.run(["cmd", &name(index)]).prints(format!("{runtime}\n"));
    }
}

#[test]
fn an_old_string_is_a_file_only_where_that_file_exists() {
    let sandbox = Sandbox::new();
    sandbox
        .write("plain", "echo read")
        .write("s/Build.SH", "echo read")
        .write_executable("tool.sh", "#!/bin/sh\necho ran $1");
    for (script, output) in [
        ("./plain", "read\n"),
        (" s/Build.SH\n", "read\n"),
        ("./tool.sh --fast", "ran --fast\n"),
        ("sh tool.sh", "ran\n"),
        ("echo a\n./tool.sh", "a\nran\n"),
    ] {
        sandbox.write("invowkfile.cue", old(script));
        sandbox.run(["cmd", "x"]).prints(output);
    }
}

#[test]
fn an_old_string_that_names_a_compiled_program_runs_it() {
    Sandbox::with_invowkfile(old("/bin/echo")).run(["cmd", "x"]).prints("\n");
}

#[test]
fn a_shorthand_string_is_never_a_file() {
    let sandbox = Sandbox::with_invowkfile(r#"cmds: [{name: "x", script: "./plain.sh"}]"#);
    sandbox.write("plain.sh", "echo read");
    sandbox.run(["cmd", "x"]).fails(126, &["plain.sh"]);
}

#[test]
fn the_shorthand_takes_runtimes_and_a_timeout_and_suits_every_platform() {
    let sandbox = Sandbox::with_invowkfile(
        r#"cmds: [{name: "x", script: "echo $INVOWK_RUNTIME", timeout: "1m30s", runtimes: [{name: "virtual-sh"}]}]"#,
    );
    sandbox.run(["cmd", "x"]).prints("virtual-sh\n");
    sandbox.run(["cmd"]).shows(&["x  [virtual-sh]"]);
    sandbox.run(["cmd", "x", "--ivk-dry-run"]).shows(&["1m30s"]);
}

#[test]
fn the_interpreter_stands_on_the_script_or_on_the_runtime() {
    let sandbox = Sandbox::with_invowkfile(
        r#"cmds: [
        {name: "new", script: {content: "as text", interpreter: "cat"}},
        {name: "old", script: "as text", runtimes: [{name: "native", interpreter: "cat"}]},
        {name: "auto", script: {content: "echo by shell", interpreter: "auto"}}]"#,
    );
    sandbox.run(["cmd", "new"]).prints("as text");
    sandbox.run(["cmd", "old"]).prints("as text");
    sandbox.run(["cmd", "auto"]).prints("by shell\n");
}

#[test]
fn a_module_reads_its_own_script_files_and_no_others() {
    let sandbox = Sandbox::new();
    let commands = format!(
        r#"cmds: [{{name: "in", script: file: "s\\a.sh"}}, {{name: "gone", script: file: "gone.sh"}}, {}]"#,
        Dialect::Old.command("out", "native", "../outside.sh", "")
    );
    write_module(&sandbox, "", "m", &commands);
    sandbox.write("m.invowkmod/s/a.sh", "echo inside").write("outside.sh", "echo outside");
    sandbox.run(["cmd", "in"]).prints("inside\n");
    sandbox.run(["cmd", "gone"]).fails(1, &["gone.sh", "No such file"]);
    sandbox.run(["cmd", "out"]).fails(1, &["outside module `m`"]);
    sandbox.write(
        "m.invowkmod/invowkfile.cue",
        r#"cmds: [{name: "out", script: file: "../outside.sh"}]"#,
    );
    sandbox.run(["cmd", "out"]).fails(1, &["must not contain `..`"]);
}

#[test]
fn files_saved_on_windows_run_the_same() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let sandbox = Sandbox::with_invowkfile(windows(
        "cmds: [{\n\tname: \"x\"\n\tscript: \"\"\"\n\t\techo a\n\t\techo b\n\t\t\"\"\"\n}]\n",
    ));
    sandbox.run(["cmd", "x"]).prints("a\nb\n");
    sandbox.write("invowkfile.cue", old("./s.sh"));
    for script in ["echo a\necho b\n", "#!/bin/sh\necho a\necho b\n"] {
        sandbox.write("s.sh", windows(script));
        sandbox.run(["cmd", "x"]).prints("a\nb\n");
    }
    sandbox.write("s.sh", "true\necho 'a\r\nb'");
    sandbox.run(["cmd", "x"]).prints("a\r\nb\n");
}

#[test]
fn a_runtime_that_ivk_lacks_fails_only_when_it_is_chosen() {
    let sandbox = Sandbox::with_invowkfile(
        r#"cmds: [{name: "x", script: "echo ran", runtimes: [{name: "virtual-js"}, {name: "native"}]}]"#,
    );
    sandbox.run(["cmd", "x"]).prints("ran\n");
    sandbox.run(["cmd", "x", "-r", "virtual-js"]).fails(1, &["virtual-js", "not available"]);
}

#[test]
fn every_command_of_a_large_file_is_found_by_name() {
    let commands: String =
        (0..3000).map(|n| format!("{{name: \"c{n}\", script: \"echo {n}\"}},\n")).collect();
    let sandbox = Sandbox::with_invowkfile(format!("cmds: [{commands}]"));
    let file = ivk::project::Invowkfile::load(sandbox.path("invowkfile.cue")).unwrap();
    assert_eq!(file.names().len(), 3000);
    assert!(file.names().all(|name| file.command(name).unwrap().name == name));
    assert_eq!(file.command("c3000"), None);
    sandbox.run(["cmd", "c2999"]).prints("2999\n");
}
