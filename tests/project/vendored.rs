//! Lock files, vendored and cached modules, and which sources a file may refer to.

use std::fs;

use crate::support::{Running, Sandbox};
use crate::{Dialect, GLOBAL_MODULES, manifest, run_in, saying, write_module};

const URL: &str = "https://example.com/org/dep.invowkmod.git";
const VENDOR: &str = "app.invowkmod/invowk_modules";
const LOCK: &str = "app.invowkmod/invowkmod.lock.cue";

/// The content hash, by the host's own tools.
pub fn hash(sandbox: &Sandbox, directory: &str) -> String {
    let script = r#"cd "$0" && find . -type f | cut -c3- | LC_ALL=C sort |
        while read -r f; do printf '%s:%s\n' "${#f}" "$f"; cat "$f"; done | sha256sum"#;
    let mut command = sandbox.command("/bin/sh");
    command.args(["-c", script, directory]);
    format!("sha256:{}", &Running::start(command).close_stdin().finish().out()[..64])
}

fn requiring(id: &str, urls: &[&str]) -> String {
    let entries: String =
        urls.iter().map(|url| format!(r#"{{git_url: "{url}", version: "^1.0.0"}},"#)).collect();
    format!("{}requires: [{entries}]", manifest(id))
}

fn lock(version: &str, fields: &str) -> String {
    format!(
        r#"version: "{version}", generated: "2026-01-31T12:00:00Z", modules: {{"{URL}": {{
        git_url: "{URL}", version: "^1.0.0", resolved_version: "v1.2.3", future_field: 1
        git_commit: "0123456789abcdef0123456789abcdef01234567", namespace: "dep@v1.2.3", {fields}}}}}"#
    )
}

fn write_lock(sandbox: &Sandbox, copy: &str, fields: &str) {
    let hash = hash(sandbox, copy);
    sandbox.write(
        LOCK,
        lock("2.0", &format!(r#"module_id: "dep", content_hash: "{hash}", {fields}"#)),
    );
}

/// `app` requires `dep`, whose copy is under `parent`. Gives the copy's path too.
fn app_with_dependency(parent: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::with_invowkfile(saying("root", "root"));
    write_module(&sandbox, "", "app", &saying("main", "main"));
    sandbox.write("app.invowkmod/invowkmod.cue", requiring("app", &[URL]));
    let copy = write_module(&sandbox, parent, "dep", &saying("who", "$INVOWK_SOURCE"));
    for name in ["a.txt", "a/b", ".git/HEAD"] {
        sandbox.write(format!("{copy}/{name}"), name);
    }
    write_lock(&sandbox, &copy, r#"command_source_id: "dep""#);
    (sandbox, copy)
}

#[test]
fn a_vendored_module_runs_under_its_locked_source_id() {
    let (sandbox, copy) = app_with_dependency(VENDOR);
    sandbox.run(["cmd", "who"]).prints("dep\n");
    run_in(&sandbox, "app.invowkmod", &["cmd", "who"]).prints("dep\n");
    for (fields, source) in
        [(r#"alias: "a", command_source_id: "s""#, "s\n"), (r#"alias: "a""#, "a\n"), ("", "dep\n")]
    {
        write_lock(&sandbox, &copy, fields);
        let alias = if fields.is_empty() { "{" } else { r#"{alias: "a", "# };
        sandbox.write("app.invowkmod/invowkmod.cue", requiring("app", &[URL]).replace('{', alias));
        sandbox.run(["cmd", "who"]).prints(source);
    }
}

#[test]
fn a_checkout_under_another_name_still_has_its_dependencies() {
    let (sandbox, _) = app_with_dependency(VENDOR);
    fs::rename(sandbox.path("app.invowkmod"), sandbox.path("checkout")).unwrap();
    run_in(&sandbox, "checkout", &["cmd", "who"]).prints("dep\n");
}

#[test]
fn a_first_version_lock_has_no_hash_to_check() {
    let (sandbox, _) = app_with_dependency(VENDOR);
    sandbox.write(LOCK, lock("1.0", ""));
    sandbox.run(["cmd", "who"]).prints("dep\n");
}

#[test]
fn a_changed_copy_takes_only_itself_and_its_parent_away() {
    let (sandbox, copy) = app_with_dependency(VENDOR);
    sandbox.write(format!("{copy}/.git/HEAD"), "changed");
    for name in ["who", "main"] {
        sandbox
            .run(["cmd", name])
            .fails(1, &["content hash mismatch", "left out", "ivk module vendor"]);
    }
    sandbox.run(["cmd", "root"]).prints("root\n");
    sandbox.run(["validate", "app.invowkmod"]).fails(1, &["content hash mismatch"]);
}

#[test]
fn a_copy_that_is_not_required_and_locked_is_left_out() {
    let check = |sandbox: &Sandbox, phrase: &str| {
        sandbox.run(["cmd", "who"]).fails(1, &["`who`"]);
        sandbox.run(["cmd", "main"]).prints("main\n");
        sandbox.run(["validate"]).fails(1, &[phrase]);
    };
    let (sandbox, copy) = app_with_dependency(VENDOR);
    let good = sandbox.read(LOCK);
    for (text, phrase) in [
        (lock("3.0", ""), "1.0, 2.0"),
        (lock("2.0", r#"module_id: "dep""#), "missing required field `content_hash`"),
        (good.replace("2026-01-31T12:00:00Z", "today"), "is not a time"),
        (good.replace("\"v1.2.3\"", "\"../../x\""), "`..`"),
    ] {
        check(sandbox.write(LOCK, text), phrase);
    }
    fs::remove_file(sandbox.path(LOCK)).unwrap();
    check(&sandbox, "[vendored_undeclared_skipped]");
    sandbox.write(LOCK, &good).write("app.invowkmod/invowkmod.cue", manifest("app"));
    check(&sandbox, "[vendored_undeclared_skipped]");

    let mirror = "https://example.com/mirror.git";
    sandbox.write("app.invowkmod/invowkmod.cue", requiring("app", &[URL, mirror]));
    sandbox.write(LOCK, format!("{good}\n{}", good.replace(URL, mirror)));
    check(&sandbox, "[vendored_ambiguous_lock_skipped]");

    sandbox.write(
        format!("{copy}/invowkmod.cue"),
        requiring("dep", &["https://example.com/third.git"]),
    );
    write_lock(&sandbox, &copy, "");
    check(&sandbox, "[vendored_transitive_skipped]");
}

#[test]
fn a_dependencys_own_vendored_modules_are_not_read() {
    let (sandbox, copy) = app_with_dependency(VENDOR);
    write_module(&sandbox, &format!("{copy}/invowk_modules"), "deep", &saying("deep", "deep"));
    write_lock(&sandbox, &copy, "");
    sandbox.run(["cmd", "who"]).prints("dep\n");
    sandbox.run(["cmd", "deep"]).fails(1, &["are not read", "not found"]);
}

#[test]
fn a_module_vendored_by_two_parents_loads_once() {
    let (sandbox, _) = app_with_dependency(VENDOR);
    let mut copy = sandbox.command("cp");
    copy.args(["-r", "app.invowkmod", "twin.invowkmod"]);
    Running::start(copy).finish().prints("");
    sandbox.write("twin.invowkmod/invowkmod.cue", requiring("twin", &[URL]));
    sandbox.run(["cmd", "who"]).prints("dep\n");
}

#[test]
fn a_locked_module_loads_from_the_cache_if_its_hash_holds() {
    let place = "example.com/org/dep.invowkmod/v1.2.3";
    let (sandbox, copy) = app_with_dependency(&format!("../home/.invowk/modules/{place}"));
    sandbox.run(["cmd", "who"]).prints("dep\n");
    run_in(&sandbox, "app.invowkmod", &["module", "deps"]).shows(&[
        "dep@v1.2.3",
        URL,
        "Commit: 0123456789ab\n",
        &copy,
    ]);
    let moved = sandbox.path("../cache");
    fs::rename(sandbox.path("../home/.invowk/modules"), &moved).unwrap();
    sandbox.run(["cmd", "who"]).fails(1, &["not found"]);
    let sandbox = sandbox.env("INVOWK_MODULES_PATH", moved);
    sandbox.run(["cmd", "who"]).prints("dep\n");
    sandbox.write(format!("../cache/{place}/dep.invowkmod/extra"), "");
    sandbox.run(["cmd", "who"]).fails(1, &["content hash mismatch"]);
    sandbox.run(["cmd", "main"]).prints("main\n");
    sandbox.write(LOCK, lock("1.0", ""));
    sandbox.run(["cmd", "who"]).fails(1, &["not found"]);
}

#[test]
fn a_module_refers_to_itself_global_modules_and_what_it_requires() {
    let (sandbox, _) = app_with_dependency(VENDOR);
    write_module(&sandbox, GLOBAL_MODULES, "everywhere", &saying("g", "g"));
    write_module(&sandbox, "", "sibling", &saying("s", "s"));
    let attempt = |file: &str, alternatives: &str| {
        let fields = format!("depends_on: cmds: [{{alternatives: [{alternatives}]}}]");
        let command = Dialect::Old.command("try", "native", "echo ran", &fields);
        sandbox
            .write(file, format!(r#"cmds: [{command}, {{name: "own thing", script: "false"}}]"#));
        sandbox.run(["cmd", "try"])
    };
    let in_module = |alternatives| attempt("app.invowkmod/invowkfile.cue", alternatives);
    for allowed in [
        r#""own thing""#,
        r#""@app own thing""#,
        r#""@dep who""#,
        r#""dep who""#,
        r#""@everywhere g""#,
        r#""@sibling s", "@dep who""#,
    ] {
        in_module(allowed).prints("ran\n");
    }
    for forbidden in [r#""@sibling s""#, r#""sibling s""#, r#""@invowkfile root""#] {
        in_module(forbidden).fails(1, &["not accessible from module `app`"]);
    }
    in_module(r#""who""#).fails(1, &["not found in source `app`", "`@dep who`"]);
    in_module(r#""@dep whom""#).fails(1, &["not found in source `dep`", "did you mean `who`?"]);
    in_module(r#""@nowhere who""#).fails(1, &["source `nowhere` not found"]);
    sandbox.write("app.invowkmod/invowkfile.cue", saying("main", "main"));
    attempt("invowkfile.cue", r#""@sibling s""#).prints("ran\n");
}
