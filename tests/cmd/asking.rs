//! `confirm`, and required values that are asked for.

use crate::support::{Sandbox, Terminal};
use serde_json::json;

fn project() -> Sandbox {
    Sandbox::with_commands(json!([
        {"name": "build", "script": "touch built"},
        {"name": "publish", "confirm": "Publish ${V}?", "env": {"vars": {"V": "1.0"}}, "script": "touch sent"},
        {"name": "release", "steps": ["build", "publish"]},
        {"name": "greet", "script": "echo \"<$1 $INVOWK_FLAG_HOW>\"",
            "args": [{"name": "who", "required": true}],
            "flags": [{"name": "how", "required": true, "choices": ["loudly", "softly"]}]},
    ]))
}

#[test]
fn confirm_is_asked_before_anything_runs() {
    for (keys, status) in [("\r", 1), ("no\r", 1), ("\x04", 1), ("y\r", 0)] {
        let sandbox = project();
        let terminal = Terminal::start(sandbox.ivk(["release"]));
        terminal.wait_for("Publish 1.0? [y/N]");
        assert!(!sandbox.path("built").exists());
        terminal.type_keys(keys);
        assert_eq!(terminal.finish().0, status);
        assert_eq!(sandbox.path("sent").exists(), status == 0);
    }
}

#[test]
fn with_no_terminal_only_the_flag_answers() {
    let sandbox = project();
    sandbox.start(["release"]).feed("y\n").finish().fails(1, &["Publish 1.0?", "--ivk-yes"]);
    assert!(!sandbox.path("built").exists());
    sandbox.run(["release", "--yes"]).shows(&[]);
    assert!(sandbox.path("sent").exists());
}

#[test]
fn a_missing_required_value_is_asked_for_on_a_terminal() {
    let sandbox = project();
    sandbox.run(["greet"]).fails(1, &["`who`", "`--how`"]);
    let terminal = Terminal::start(sandbox.ivk(["greet"]));
    terminal.wait_for("<who>");
    terminal.type_keys("Ada\r");
    terminal.wait_for("softly");
    terminal.type_keys("soft\r");
    let (status, text) = terminal.finish();
    assert!(status == 0 && text.contains("<Ada softly>"), "{text}");
}

#[test]
fn a_check_that_fails_comes_before_the_question() {
    let checks = json!({"custom_checks": [{"name": "on-main", "script": {"content": "false"}}]});
    let fields = json!({"confirm": "Release?", "depends_on": checks});
    Sandbox::with_script("native", ":", fields).cmd("x").fails(1, &["on-main"]);
}
