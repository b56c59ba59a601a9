//! What a script gets in a container: arguments, variables, streams, directory, volumes and ports.

use crate::case::{Case, PERSISTENT};
use crate::support::{Running, wait_until};
use std::ffi::OsStr;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;

on_each_engine! {
    fn arguments_arrive_exactly(engine) {
        let case = Case::new(engine, "");
        case.run_with(&["--", r#"printf '<%s>' "$0" "$@""#, "p q", "", "$x*", "--", "-h"])
            .prints("<invowk><p q><><$x*><--><-h>");
        case.leaves_nothing();
    }

    fn bytes_that_are_not_text_survive_in_variables_arguments_and_the_directory(engine) {
        for settings in ["", PERSISTENT] {
            let case = Case::new(engine, settings);
            let directory = case.sandbox.path(OsStr::from_bytes(b"a\xfe:b,c"));
            case.sandbox.write(directory.join("invowkfile.cue"), case.sandbox.read("invowkfile.cue"));
            case.sandbox.write(directory.join(OsStr::from_bytes(b"f\xfe")), "");
            let mut command = case.ivk(&["--ivk-env-inherit-allow", "V", "--", r#"echo "$V" "$1" f*"#]);
            command.current_dir(directory).env("V", OsStr::from_bytes(b"v\xfe")).arg(OsStr::from_bytes(b"\xfe"));
            Running::start(command).close_stdin().finish().prints(b"v\xfe \xfe f\xfe\n");
        }
    }

    fn the_engine_never_learns_a_value_and_the_host_lends_none(engine) {
        let case = Case::new(engine, "");
        let mut command = case.ivk(&["-E", "SECRET=hunter2", "--", r#"echo "$SECRET,${LEAK-unset}"; read x"#]);
        command.env("LEAK", "1");
        let running = Running::start(command);
        running.wait_for_stdout("hunter2,unset\n");
        let told = case.inspect();
        assert!(told.contains(&case.name) && !told.contains("hunter2"), "{told}");
        running.feed("\n").finish().prints("hunter2,unset\n");
    }

    fn each_stream_gets_its_exact_bytes_while_the_script_runs(engine) {
        let case = Case::new(engine, "");
        let running = case.start(r"printf '\1\0?'; echo e >&2; read x; exit 3");
        running.wait_for_stdout("\x01\0?");
        running.wait_for_stderr("e\n");
        let outcome = running.close_stdin().finish();
        assert_eq!((outcome.status, outcome.out(), outcome.err()), (3, "\x01\0?".into(), "e\n".into()));
    }

    fn input_reaches_the_script_and_ends(engine) {
        let case = Case::new(engine, PERSISTENT);
        case.start("sort; echo end").feed("b\na\n").finish().prints("a\nb\nend\n");
        let mut random = fastrand::Rng::with_seed(5);
        let bytes: Vec<u8> = (0..6 << 20).map(|_| random.u8(..)).collect();
        case.start("cat").feed(&bytes).finish().prints(&bytes);
        case.start("head -c 3").feed(&bytes).finish().prints(&bytes[..3]);
        case.host_shell("ivk 'cat; echo end' <&-").prints("end\n");
    }

    fn a_slow_reader_gets_every_line(engine) {
        let case = Case::new(engine, "");
        let mut child = case.ivk(&["--", "seq 500000"]).stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut stdout, mut text) = (child.stdout.take().unwrap(), Vec::new());
        while (&mut stdout).take(30_000).read_to_end(&mut text).unwrap() > 0 {
            std::thread::sleep(std::time::Duration::from_millis(3));
        }
        assert!(text == (1..=500_000).map(|n| format!("{n}\n")).collect::<String>().into_bytes());
        assert!(child.wait().unwrap().success());
    }

    fn output_behaves_as_on_the_host(engine) {
        let case = Case::new(engine, PERSISTENT);
        let alternating = "for n in 1 2 3; do echo o$n; echo e$n >&2; done";
        case.host_shell(&format!("ivk '{alternating}' 2>&1")).prints("o1\ne1\no2\ne2\no3\ne3\n");
        case.host_shell("{ ivk yes; echo $? >status; } | head -n 1; cat status").prints("y\n141\n");
        case.host_shell("ivk 'echo x' >/dev/full").fails(1, &["No space left"]);
    }

    fn a_script_runs_once_whatever_its_code(engine) {
        let case = Case::new(engine, "");
        for code in [125, 126] {
            case.run(&format!("echo {code} >>log; exit {code}")).exits(code, "");
        }
        case.run("kill -KILL $$").exits(137, "");
        assert_eq!(case.sandbox.read("log"), "125\n126\n");
    }

    fn the_workdir_is_mapped_into_the_container(engine) {
        let case = Case::new(engine, PERSISTENT);
        case.sandbox.write("sub/file", "");
        let inside = case.sandbox.path("sub").display().to_string();
        for (workdir, expected) in [("sub", "/workspace/sub\n"), (&inside, "/workspace/sub\n"), ("/opt/new", "/opt/new\n")] {
            case.run_with(&["-w", workdir, "--", "pwd"]).prints(expected);
        }
        case.host_shell("cd sub; ivk 'echo $IVK_CALLER_DIR'").prints("/workspace/sub\n");
        case.run_with(&["-w", "gone", "--", "pwd"]).fails(1, &["invalid working directory", "gone"]);
        case.run_with(&["-w", "../up", "--", "pwd"]).fails(1, &["../up", "outside"]);
    }

    fn interpreters_get_a_file_that_is_never_in_the_project(engine) {
        let case = Case::new(engine, "");
        let settings = format!("{}, {PERSISTENT}", case.busybox());
        case.declare(r##"script: "#!/bin/awk -f\nBEGIN { print ARGV[1]; system(\"ls -A\") }""##, &settings);
        case.run("word").prints("word\ninvowkfile.cue\n");
        case.sandbox.write("tools/a.sh", "#!/usr/bin/env ash\necho $0 $1");
        let runtimes = format!(r#"runtimes: [{{name: "container", {settings}}}]"#);
        let implementation = format!(r#"{{script: "tools/a.sh", {runtimes}, platforms: [{{name: "linux"}}]}}"#);
        let command = format!("{{name: {:?}, implementations: [{implementation}]}}", case.name);
        case.sandbox.write("invowkfile.cue", format!("cmds: [{command}]"));
        case.run("word").prints("/workspace/tools/a.sh word\n");
        case.sandbox.write("tools/a.sh", "\u{feff}#!/bin/sh\r\necho $1\r\n");
        case.run("word").prints("word\n");
        case.sandbox.write("tools/a.sh", format!("# {}\necho $1; ls /tmp | wc -l", "x".repeat(300_000)));
        case.run("long").prints("long\n1\n");
        case.sandbox.write("tools/a.sh", "#!/usr/bin/env python3\n");
        case.run("").fails(1, &["interpreter 'python3' not found"]);
    }

    #[local]
    fn volumes_start_at_the_project_and_keep_their_options(engine) {
        let case = Case::new(engine, r#"volumes: ["./data:/data:ro,exec", "./new:/new"]"#);
        case.sandbox.write("data/file", "content\n").write("elsewhere/file", "");
        let mut command = case.ivk(&["--", "cat /data/file; touch /data/x 2>/dev/null || echo ro; : >/new/made"]);
        command.current_dir(case.sandbox.path("elsewhere"));
        Running::start(command).close_stdin().finish().prints("content\nro\n");
        assert!(case.sandbox.path("new/made").exists());
    }

    #[local]
    fn a_missing_source_is_refused_or_named_where_a_directory_cannot_be_meant(engine) {
        let case = Case::new(engine, r#"volumes: ["./app.json:/app.json:ro"]"#);
        case.run("echo ran").fails(1, &["app.json does not exist"]);
        assert!(!case.sandbox.path("app.json").exists());
        case.declare("", &format!(r#"{}, volumes: ["./app.json:/app.json"]"#, case.busybox()));
        case.run("exit 3").fails(3, &["`./app.json` is missing, and is made as a directory"]);
    }

    #[local]
    fn a_volume_that_links_to_a_sensitive_path_is_refused(engine) {
        let case = Case::new(engine, r#"volumes: ["./keys:/keys"]"#);
        let keys = case.sandbox.home().join(".ssh");
        case.sandbox.write(keys.join("id"), "");
        std::os::unix::fs::symlink(keys, case.sandbox.path("keys")).unwrap();
        case.run("echo ran").fails(1, &["./keys", "sensitive path"]);
        case.leaves_nothing();
    }

    fn dependencies_are_probed_in_the_image_and_finally_runs_there(engine) {
        let case = Case::new(engine, "");
        let needs = |tool: &str| format!("{}, depends_on: tools: [{{alternatives: [{tool:?}]}}]", case.busybox());
        case.declare(r#"finally: "echo after $(cd /invowk/bin; ls i*)""#, &needs("hexdump"));
        case.run("exit 4").exits(4, "after invowk ivk\n");
        case.declare("", &needs("cargo"));
        case.run("echo ran").fails(1, &["cargo", "container"]);
        case.leaves_nothing();
    }
}

/// Podman's ports are in its own network namespace, out of the test's reach.
#[test]
fn a_published_port_answers_and_is_free_again_when_ivk_ends() {
    let Some(engine) = crate::engines::docker() else { return };
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let case = Case::new(engine, &format!(r#"ports: ["{port}:80"]"#));
    let running = case.start("nc -ll -p 80 -e echo hello & read x");
    wait_until("an answer", || {
        let mut answer = String::new();
        let _ = TcpStream::connect(("127.0.0.1", port))
            .map(|mut it| it.flush().and(it.read_to_string(&mut answer)));
        answer == "hello\n"
    });
    assert_eq!(engine.ask(&["port", &case.container()]), format!("80/tcp -> 127.0.0.1:{port}"));
    case.run("echo ran").fails(1, &["cannot start a container", &port.to_string()]);
    running.feed("\n").finish().prints("");
    case.run("echo again").prints("again\n");
}
