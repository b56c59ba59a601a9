//! Reaching back from a container: host SSH, and the terminal and prompts of `-i`.

use crate::case::{Case, PERSISTENT};
use crate::support::{Terminal, wait_until};
use rustix::process::Signal;

fn interactive(case: &Case, script: &str) -> Terminal {
    Terminal::start(case.ivk(&["-i", "--", script]))
}

on_each_engine! {
    fn a_script_runs_a_command_on_the_host_only_when_that_is_enabled(engine) {
        for settings in ["", PERSISTENT] {
            let case = Case::in_image(engine, "user", &format!("enable_host_ssh: true, {settings}"));
            case.run("echo $INVOWK_SSH_HOST; echo in | ivk host 'cat; pwd; exit 9'")
                .exits(9, format!("127.0.0.1\nin\n{}\n", case.sandbox.dir().display()));
            case.declare("", &format!("image: {:?}, {settings}", engine.image("user")));
            case.run("env | grep -c ^INVOWK_SSH").exits(1, "0\n");
        }
    }

    fn host_calls_end_with_a_killed_ivk(engine) {
        let case = Case::new(engine, "enable_host_ssh: true");
        let running = case.start("ivk host '(setsid sleep 60 & echo $! >daemon); echo $$ >call; exec sleep 60'");
        let pids = ["daemon", "call"].map(|name| case.sandbox.wait_for_line(name));
        running.signal(Signal::KILL);
        wait_until("the call to end", || !pids.iter().any(|pid| crate::support::is_alive(pid)));
    }

    fn overrides_hold_in_an_ivk_that_is_called_on_the_host(engine) {
        let case = Case::new(engine, "enable_host_ssh: true");
        let inner = r#"cmds: [{name: "inner", env: vars: STAGE: "prod", script: "echo $STAGE $IVK_FORCE"}]"#;
        case.sandbox.write("inner/invowkfile.cue", inner);
        let script = format!("ivk host 'cd inner; {} cmd inner'", case.binary.display());
        case.run_with(&["-E", "STAGE=test", "--ivk-force", "--", &script]).prints("test 1\n");
    }

    fn a_script_gets_a_terminal_that_follows_the_users(engine) {
        for settings in ["", PERSISTENT] {
            let case = Case::new(engine, settings);
            let script = "echo $TERM $(stty size </dev/tty); read line; echo got $line
                until [ \"$(stty size)\" = '30 100' ]; do sleep 0.05; done; exit 7";
            let terminal = interactive(&case, script);
            terminal.wait_for("xterm-256color 24 80\r\n");
            terminal.type_keys("a\x10\x7fb\r");
            terminal.wait_for("got ab\r\n");
            terminal.resize(30, 100);
            assert_eq!(terminal.finish().0, 7);
        }
    }

    #[local]
    fn a_script_without_provisioning_gets_a_terminal(engine) {
        let case = Case::new(engine, "");
        case.configure("container: auto_provision: enabled: false");
        let terminal = interactive(&case, "echo ready; read line; echo $line $(stty size); exit 7");
        terminal.wait_for("ready\r\n");
        terminal.type_keys("size\r");
        terminal.wait_for("size 24 80\r\n");
        assert_eq!(terminal.finish().0, 7);
    }

    fn a_prompt_inside_a_substitution_is_answered_on_the_users_terminal(engine) {
        for settings in ["", PERSISTENT] {
            let case = Case::new(engine, settings);
            let script = r#"c=$(invowk tui choose red green); echo "chose $c"; wget -qO- $INVOWK_TUI_ADDR/health"#;
            let terminal = interactive(&case, script);
            terminal.wait_for("green");
            terminal.type_keys("j\r");
            let (status, text) = terminal.finish();
            assert!(status == 0 && text.contains("chose green\r\nok"), "{status}: {text:?}");
        }
    }

    fn an_interactive_run_that_is_stopped_leaves_nothing(engine) {
        let case = Case::new(engine, "");
        for (keys, status) in [("\x03", 130), ("\x1c", 130), ("", 143)] {
            let terminal = interactive(&case, "echo up; sleep 99");
            terminal.wait_for("up\r\n");
            if keys.is_empty() { terminal.signal(Signal::TERM) } else { terminal.type_keys(keys) }
            assert_eq!(terminal.finish().0, status);
            case.leaves_nothing();
        }
    }
}

#[test]
fn a_run_in_the_background_of_a_terminal_is_not_suspended_by_typing() {
    let Some(engine) = crate::engines::docker() else { return };
    let case = Case::new(engine, "");
    let mut shell = case.sandbox.command("/bin/bash");
    let line = r#"set -m; "$0" cmd "$1" -- 'echo up; until [ -e go ]; do sleep 0.05; done' & wait $!; echo "status $?""#;
    shell.args(["-c", line]).arg(&case.binary).arg(&case.name).env("DOCKER_HOST", &case.address);
    let terminal = Terminal::start(shell);
    terminal.wait_for("up");
    terminal.type_keys("typed\r");
    wait_until("the echo", || terminal.text().contains("typed"));
    case.sandbox.write("go", "");
    assert!(terminal.finish().1.contains("status 0"));
}
