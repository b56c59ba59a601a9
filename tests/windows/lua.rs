//! `virtual-lua`, whose C library would change line ends, and unwinds in Windows' own way.

use crate::Project;

fn lua(fields: &str, script: &str) -> Project {
    Project::new(&format!(
        r##"cmds: [{{name: "x", runtimes: [{{name: "virtual-lua", {fields}}}], script: #"""
{script}
"""#}}]"##
    ))
}

#[test]
fn a_script_has_arguments_modules_files_and_commands() {
    let project = lua(
        "",
        r#"local file = assert(io.open([[lib\né.txt]], "w"))
        file:write("a\nb\r\n"):close()
        print(require("lib.word"), ..., io.read("l"), invowk.path("@work/x") == invowk.env.WHERE)
        print((invowk.capture.wc("-c", "lib/né.txt")), invowk.cmd.cat())"#,
    );
    project.write("lib/word.lua", "return 'required'\r\n");
    let line = r"printf 'one\r\ntwo\n' | WHERE=$PWD/x ivk x -- 'a é'";
    project.sh(line).prints("required\ta é\tone\ttrue\ntwo\n5 lib/né.txt\n\t0\n");
    assert_eq!(project.read("lib/né.txt"), "a\nb\r\n");
}

#[test]
fn errors_are_caught_or_end_the_script() {
    let script = r#"print(pcall(error, "caught"), (pcall(invowk.path, "no")))
        print(coroutine.wrap(function() coroutine.yield(string.format("%d %g", 1 << 40, 1e100)) end)())
        error("fatal")"#;
    let outcome = lua("", script).run(&["x"]);
    outcome.fails(1, "fatal");
    assert_eq!(outcome.stdout, "false\tfalse\n1099511627776 1e+100\n");
}

#[test]
fn limits_and_the_policy_hold() {
    lua("cpu_limit: 100000", "while true do end").run(&["x"]).fails(1, "CPU limit");
    let hungry = "local t = {} for i = 1, 1e9 do t[i] = i end";
    lua(r#"memory_limit: "4M""#, hungry).run(&["x"]).fails(1, "memory limit");
    let project = lua("", r"assert(io.open([[..\outside\secret]]))");
    project.write("../outside/secret", "");
    project.run(&["x"]).fails(1, "denied");
}
