//! `ivk tui` in a `virtual-sh` script can do no more than the script.

use crate::support::{Outcome, Sandbox};
use serde_json::json;

fn confined(script: &str) -> Outcome {
    let sandbox = Sandbox::with_invowkfile(format!(
        r#"cmds: [{{name: "it", script: {}, runtimes: [{{name: "virtual-sh", allowed_binaries: ["dash"]}}]}}]"#,
        json!(script)
    ));
    sandbox.write("own.csv", "a\nmine\n");
    sandbox.run(["cmd", "it"])
}

#[test]
fn spin_runs_only_what_the_script_could() {
    confined("ivk tui spin -- dash -c 'echo allowed'; ivk tui spin -- seq 1")
        .prints("allowed\n1\n");
    for script in [
        "ivk tui spin -- bash -c :",
        "env -i ivk tui spin -- bash -c :",
        "IVK_TUI_POLICY= invowk tui spin -- ivk sh -c :",
    ] {
        confined(script).fails(126, &["binary denied"]);
    }
}

#[test]
fn only_the_scripts_own_paths_are_read() {
    confined("ivk tui table --file own.csv").shows(&["mine"]);
    for prompt in ["table --file", "pager", "file"] {
        confined(&format!("ivk tui {prompt} /bin/sh")).fails(1, &["path denied"]);
    }
}

#[test]
fn a_prompt_is_sent_nowhere_but_to_the_usual_address() {
    confined("INVOWK_TUI_ADDR=http://127.0.0.2:1 INVOWK_TUI_TOKEN=x ivk tui input")
        .fails(1, &["loopback"]);
}

#[test]
fn the_file_picker_opens_the_directory_that_the_policy_checked() {
    for flag in ["", "-i"] {
        let sandbox = crate::window::sandbox();
        let script = "ivk tui file @work/inner >picked";
        sandbox.write(
            "invowkfile.cue",
            format!(
                r#"cmds: [{{name: "it", script: "{script}", runtimes: [{{name: "virtual-sh"}}]}}]"#
            ),
        );
        sandbox.write("inner/wanted", "");
        let window =
            crate::window::Window::open_in(sandbox, &format!("ivk {flag} cmd it >&2; cat picked"));
        window.sees("wanted").types("\r");
        assert_eq!(window.finish().1, "@work/inner/wanted\n");
    }
}
