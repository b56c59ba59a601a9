//! ivk and the modules inside any image, and what happens where they cannot be put there.

use crate::case::{Case, PERSISTENT};
use crate::support::wait_until;
use rustix::process::Signal;

const OFF: &str = "container: auto_provision: enabled: false";

/// Writes a global module whose command `greet` prints this word.
pub fn write_module(case: &Case, word: &str) {
    let module = case.sandbox.home().join(".invowk/cmds/tools.invowkmod");
    case.sandbox.write(module.join("invowkmod.cue"), "module: \"tools\"\nversion: \"1.0.0\"");
    case.sandbox.write(
        module.join("invowkfile.cue"),
        format!("cmds: [{{name: \"greet\", script: \"echo {word}\"}}]"),
    );
}

fn use_binary(case: &Case, path: &str, strict: bool) {
    case.configure(&format!(
        "container: auto_provision: {{binary_path: {path:?}, strict: {strict}}}"
    ));
}

on_each_engine! {
    fn an_images_user_and_path_are_kept_and_its_entrypoint_is_not(engine) {
        for settings in ["", PERSISTENT] {
            let case = Case::in_image(engine, "user", settings);
            case.run("echo $(id -u) $PATH >/dev/stdout").prints("4321 /invowk/bin:/opt/x:/bin\n");
        }
    }

    fn ivk_is_the_shell_and_the_utilities_of_an_empty_image(engine) {
        let case = Case::in_image(engine, "empty", "");
        case.run(r#"echo ok; printf 'b\na\n' | sort; ls; echo "$0""#).prints("ok\na\nb\ninvowkfile.cue\ninvowk\n");
    }

    #[local]
    fn a_script_calls_the_modules_commands_and_cannot_change_them(engine) {
        let case = Case::new(engine, "");
        write_module(&case, "hello");
        let script = "invowk cmd greet; ivk cmd greet
            for file in /invowk/bin/invowk /invowk/global-modules/*/*/invowkfile.cue; do
                [ -f $file ] && ! touch $file 2>/dev/null && echo read-only
            done";
        case.run(script).prints("hello\nhello\nread-only\nread-only\n");
    }

    fn a_modules_secrets_stay_on_the_host(engine) {
        for settings in ["", PERSISTENT] {
            let case = Case::new(engine, settings);
            write_module(&case, "hello");
            let module = case.sandbox.home().join(".invowk/cmds/tools.invowkmod");
            let commands = r#"env: files: ["keys?", "conf/${STAGE}.vars?"], cmds: [{name: "x", script: ":"}]"#;
            case.sandbox.write(module.join("invowkfile.cue"), commands);
            for name in [".git/config", ".env", "a/.env.local", "keys", "conf/prod.vars", "private", "closed/f", "tool"] {
                case.sandbox.write(module.join(name), "");
            }
            case.host_shell(&format!("cd {module:?}; chmod 640 private; chmod 700 closed; chmod 744 tool")).prints("");
            case.run("cd /invowk/global-modules/*/*; find . -type f | sort; stat -c %a tool")
                .prints("./invowkfile.cue\n./invowkmod.cue\n./tool\n744\n");
        }
    }

    #[local]
    fn a_binary_that_cannot_run_there_is_named(engine) {
        let case = Case::new(engine, "");
        use_binary(&case, "/bin/dash", true);
        case.run("echo ran").fails(1, &["provisioning failed", "/bin/dash is dynamically linked"]);
        let mut foreign = std::fs::read("/bin/dash").unwrap();
        foreign[18] = 243;
        let path = case.sandbox.write("foreign", foreign).path("foreign").display().to_string();
        use_binary(&case, &path, true);
        case.run("echo ran").fails(1, &["provisioning failed", "another architecture"]);
        use_binary(&case, &path, false);
        let outcome = case.run("echo ran; [ ! -e /invowk ]");
        assert!(outcome.err().contains("warning: Container provisioning failed"), "{outcome:?}");
        outcome.shows(&["ran\n"]);
        case.leaves_nothing();
    }

    #[local]
    fn a_binary_that_fails_inside_is_passed_over_and_the_script_runs_once(engine) {
        let case = Case::new(engine, "");
        use_binary(&case, &crate::support::program("busybox").unwrap().display().to_string(), false);
        let outcome = case.run("echo ran | tee -a log");
        assert!(outcome.err().contains("does not run in the container: invowk: applet not found"), "{outcome:?}");
        outcome.shows(&["ran\n"]);
        assert_eq!(case.sandbox.read("log"), "ran\n");
        case.leaves_nothing();
    }

    #[local]
    fn scripts_run_without_provisioning(engine) {
        let case = Case::new(engine, PERSISTENT);
        case.configure(OFF);
        let outcome = case.start("sort; pwd; echo $INVOWK_RUNTIME >&2; ls /invowk 2>/dev/null || exit 7").feed("b\na\n").finish();
        assert_eq!((outcome.status, outcome.out(), outcome.err()), (7, "a\nb\n/workspace\n".into(), "container\n".into()));
        case.run_with(&["-w", "gone", "--", "pwd"]).fails(1, &["invalid working directory", "gone"]);
        let running = case.start("sleep 99 & echo up; sleep 99");
        running.wait_for_stdout("up\n");
        running.signal(Signal::TERM);
        running.finish().exits(143, "up\n");
        wait_until("the sleepers to end", || case.run("ps | grep -c 'slee[p] 99$'").out() == "0\n");
        case.declare(r##"script: "#!/bin/awk -f\nBEGIN { print ARGV[1] }""##, &format!("{}, {PERSISTENT}", case.busybox()));
        case.run("word").prints("word\n");
    }

    #[local]
    fn a_script_files_text_is_on_no_command_line(engine) {
        for config in ["", OFF] {
            let case = Case::new(engine, "");
            case.configure(config);
            let script = "# hunter2\ncat /proc/[0-9]*/cmdline 2>/dev/null | grep -c 'hunter[2]' || env | grep -c 'hunter[2]' || true";
            case.sandbox.write("run.sh", script).write("invowkmod.cue", "module: \"m\"\nversion: \"1.0.0\"");
            case.declare(r#"script: file: "run.sh""#, &case.busybox());
            case.run_with(&[]).prints("0\n0\n");
        }
    }

    #[local]
    fn a_fresh_container_without_provisioning_is_removed(engine) {
        let case = Case::new(engine, "");
        case.configure(OFF);
        let running = case.start("echo up; sleep 99");
        running.wait_for_stdout("up\n");
        running.signal(Signal::KILL);
        case.leaves_nothing();
        let empty = Case::in_image(engine, "empty", "");
        empty.configure(OFF);
        empty.run("echo ran").fails(1, &["/bin/sh"]);
        empty.leaves_nothing();
    }
}
