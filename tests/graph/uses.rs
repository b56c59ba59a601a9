//! A used project that has nothing to build.

use crate::support::Sandbox;
use serde_json::json;

/// `b` uses `a`, which has this invowkfile.
fn packages(used: &str) -> Sandbox {
    let sandbox = Sandbox::with_invowkfile(r#"projects: ["p/*"]"#);
    let own = json!({"uses": ["a"], "cmds": [
        {"name": "build", "needs": ["@^ build"], "sources": ["src"], "outputs": ["dist"],
            "cache": true, "script": "echo >>runs; cp ../a/src dist"},
        {"name": "types", "needs": ["@^ build"], "sources": ["src"], "outputs": ["types"], "script": ": >types"},
        {"name": "test", "needs": ["types"], "sources": ["src"], "script": "cp ../a/src tested"},
        {"name": "edit", "script": "echo 9 >../a/src"},
        {"name": "before", "needs": ["build"], "script": ":"},
        {"name": "after", "needs": ["build"], "script": ":"},
    ]});
    sandbox.write("p/b/invowkfile.cue", own.to_string()).write("p/b/src", "");
    sandbox.write("p/a/invowkfile.cue", used).write("p/a/src", "1\n");
    sandbox.write("p/a/.gitignore", "*.log\n");
    sandbox
}

#[test]
fn it_counts_by_its_files() {
    for used in [
        "",
        r#"cmds: [{name: "build", script: ":"}]"#,
        r#"cmds: [{name: "build", sources: ["src"], outputs: ["dist"], skip_if: "true", script: "false"}]"#,
    ] {
        let sandbox = packages(used);
        let run = |words: &str, file: &str| {
            sandbox.cmd(&format!("@b {words}")).shows(&[]);
            sandbox.read(format!("p/b/{file}"))
        };
        assert_eq!(run("build", "dist") + &run("test", "tested"), "1\n1\n");
        sandbox.write("p/a/x.log", "");
        assert_eq!(run("build", "runs"), "\n", "{used}");
        sandbox.write("p/a/src", "2\n");
        assert_eq!(run("build", "dist") + &run("test", "tested"), "2\n2\n", "{used}");
    }
}

#[test]
fn an_edit_between_steps_is_noticed() {
    let sandbox = packages("");
    sandbox.cmd("@b before edit after").shows(&[]);
    assert_eq!(sandbox.read("p/b/dist"), "9\n");
}

#[test]
fn it_is_watched() {
    let sandbox = packages("");
    let running = sandbox.start(["cmd", "@b", "build", "-W"]);
    running.wait_for_stdout("Watching for changes");
    sandbox.write("p/a/src", "2\n");
    crate::support::wait_until("another run", || sandbox.read("p/b/dist") == "2\n");
}
