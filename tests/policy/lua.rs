//! The same policy, met through Lua's `io`, `require` and commands.

use crate::Project;
use crate::paths::state;
use crate::support::Outcome;

impl Project {
    fn run_lua(&self, script: &str) -> Outcome {
        self.declare("virtual-lua", script).run(["cmd", "x"])
    }
}

/// Each attempt gives, or raises, its refusal.
const ATTEMPTS: &str = r#"
    local secret, new = P .. "/secret", P .. "/new"
    local function refusal(...) return (select(2, ...)) end
    local attempts = {
        function() return io.lines(secret) end,
        function() return io.input(secret) end,
        function() return io.output(new) end,
        function() return refusal(invowk.capture.cat(secret)) end,
        function() return refusal(invowk.capture.cp("file", new)) end,
        function() return refusal(invowk.capture.rm("-f", secret)) end,
        function() return refusal(invowk.capture.env("-C", P, "cat", "secret")) end,
    }
    for mode in ("r w a r+ w+ a+ rb"):gmatch("%S+") do
        attempts[#attempts + 1] = function() return refusal(io.open(secret, mode)) end
        attempts[#attempts + 1] = function() return refusal(io.open(new, mode)) end
    end
    for index, attempt in ipairs(attempts) do
        local _, said = pcall(attempt)
        if not tostring(said):find("virtual path denied") then print(P, index, said) end
    end
"#;

#[test]
fn no_route_leads_outside_the_roots() {
    let Some(project) = Project::new() else { return };
    let before = state(&project);
    project.run("echo text >file; ln -s $OUT link; mkdir d; ln -s ../link d/chain").prints("");
    let routes = r#"
        local out = os.getenv("OUT")
        local routes = {out, "link", "d/chain", "../../../../../.." .. out, "/proc/self/root" .. out, "@work/d/../link"}
    "#;
    project.run_lua(&format!("{routes} for _, P in ipairs(routes) do {ATTEMPTS} end")).prints("");
    assert_eq!(state(&project), before);
}

#[test]
fn a_named_path_or_full_access_leads_outside() {
    let Some(mut project) = Project::new() else { return };
    project.filesystem = format!("paths: DATA: {:?}", project.outside(""));
    let script = r#"print(io.open("DATA/secret"):read(), invowk.path("DATA/x/../y"))"#;
    project.run_lua(script).prints(format!("secret\t{}\n", project.outside("y").display()));
    project.run_lua(r#"invowk.path("OTHER/x")"#).fails(1, &["unknown virtual path"]);
    project.filesystem = r#"access: "full""#.into();
    project.run_lua(r#"print(io.open(invowk.env.OUT .. "/secret"):read())"#).prints("secret\n");
}

#[test]
fn require_stays_in_the_project_even_with_full_access() {
    let Some(mut project) = Project::new() else { return };
    project.filesystem = r#"access: "full""#.into();
    std::fs::write(project.outside("init.lua"), "print('ran')").unwrap();
    project.run("ln -s $OUT linked; ln -s $OUT/init.lua alias.lua").prints("");
    for name in ["linked", "linked.init", "alias"] {
        project.run_lua(&format!("require {name:?}")).fails(1, &["virtual path denied"]);
    }
    for name in ["../x", "..x", "a..b", "/etc/x", "a\\b", "c:x", ""] {
        project.run_lua(&format!("require {name:?}")).fails(1, &["invalid module name"]);
    }
}

#[test]
fn only_an_allowed_program_starts() {
    let Some(project) = Project::new().map(|project| project.allowing(&["tool"])) else { return };
    let path = format!("{}:/usr/bin:/bin", project.sandbox.path("own").display());
    let project = Project { sandbox: project.sandbox.env("PATH", path), ..project };
    project.sandbox.write_executable("own/other", "#!/bin/sh\n: >made\n");
    for call in [
        "invowk.cmd.other()",
        "invowk.cmd('own/other')",
        "invowk.cmd.env('other')",
        "invowk.cmd.sh('-c', 'other')",
        "invowk.cmd.curl('--version')",
    ] {
        let script = format!("assert({call} == 126)");
        project.run_lua(&script).fails(0, &["virtual host binary denied"]);
    }
    assert!(!project.sandbox.path("made").exists());
    project.sandbox.write_executable("own/tool", "#!/bin/sh\necho $INVOWK_STATE_BIN_PATH\n");
    let script = r#"
        assert(invowk.state.bin_path == "")
        assert(invowk.capture.tool() == invowk.state.bin_path .. "\n")
        print(invowk.state.bin_path)
    "#;
    project.run_lua(script).prints(format!("{}\n", project.sandbox.path("own/tool").display()));
}

#[test]
fn nothing_in_the_language_passes_by_the_policy() {
    let Some(project) = Project::new() else { return };
    let script = r#"
        print(dofile, loadfile, rawset, package, debug, io.popen, os.execute, os.remove, os.exit)
        print(load(string.dump(function() end), "x", "b"))
    "#;
    let absent = ["nil"; 9].join("\t");
    project.run_lua(script).shows(&[&absent, "nil\tattempt to load a binary chunk"]);
}
