//! Containers that are kept between runs, and the agent in them.

use crate::case::{Case, PERSISTENT, UNTIL_RELEASED};
use crate::mock::Mock;
use crate::provisioning::write_module;
use crate::support::wait_until;
use std::fs;
use std::path::PathBuf;

const COUNT_RUNS: &str = "echo >>/tmp/runs; wc -l </tmp/runs";

fn homes(case: &Case) -> Vec<PathBuf> {
    let root = case.sandbox.home().join(".local/state/invowk/containers");
    fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path()).collect()
}

on_each_engine! {
    #[local]
    fn a_warm_run_keeps_state_gets_pipes_and_asks_the_engine_only_for_its_image(engine) {
        let mut case = Case::new(engine, PERSISTENT);
        let proxy = Mock::before(&engine.socket, &case.sandbox.home().join("proxy"), 4096, |_| {});
        case.address = proxy.address();
        case.run(COUNT_RUNS).prints("1\n");
        let asked = proxy.requests("").len();
        case.run(COUNT_RUNS).prints("2\n");
        case.run("exit 6").exits(6, "");
        let descriptors = "for n in 0 1 2; do [ -p /proc/$$/fd/$n ] || exit; done; ls /proc/$$/fd; true";
        case.host_shell(&format!("ivk '{descriptors}' <. 7<. >out; cat out")).prints("0\n1\n2\n");
        let later = &proxy.requests("")[asked..];
        assert!(later.len() <= 3 && later.iter().all(|it| it.line.starts_with("GET /images/")), "{later:?}");
        assert!(case.container().starts_with(&format!("invowk-{}-", case.name)));
    }

    #[local]
    fn the_agent_gives_no_job_to_a_process_of_the_container(engine) {
        let case = Case::new(engine, PERSISTENT);
        // The five are init, the agent, this job, its reaper and the job that waits.
        let script = r#"until [ $(pidof invowk | wc -w) = 5 ]; do sleep 0.05; done
            before=$(pidof invowk)
            DOCKER_HOST=unix:///invowk/agent/socket ivk cmd "$INVOWK_CMD_NAME" 2>&1 | grep -c agent/socket
            [ "$(pidof invowk)" = "$before" ]"#;
        case.run(script).prints("1\n");
    }

    #[local]
    fn only_the_containers_own_agent_gets_a_script(engine) {
        let case = Case::new(engine, PERSISTENT);
        case.run("").prints("");
        let name = case.container();
        let socket = || engine.ask(&["exec", &name, "sh", "-c", "stat -c %i /invowk/agent/socket; true"]);
        let first = socket();
        engine.ask(&["exec", "-d", "-e", "AGENT=second", &name, "/invowk/bin/invowk", "internal", "container-agent"]);
        wait_until("the second agent", || ![&first, ""].contains(&&*socket()));
        case.run("echo ${AGENT-own}").prints("own\n");
        engine.ask(&["restart", &name]);
        case.run("echo ${AGENT-own}").prints("own\n");
        case.run("pidof invowk | grep -qw 1 && tr '\\0' ' ' </proc/$PPID/cmdline").shows(&["accept"]);
    }

    #[docker_api]
    fn a_container_whose_image_was_replaced_is_refused(engine) {
        let case = Case::new(engine, "");
        let image = engine.import_edition(&case.name, "one");
        case.declare("", &format!("image: {image:?}, {PERSISTENT}"));
        case.run("echo $EDITION").prints("one\n");
        let mut foreign = case.ivk(&["--", "echo ran"]);
        foreign.env("DOCKER_DEFAULT_PLATFORM", "linux/s390x");
        crate::support::Running::start(foreign).close_stdin().finish().fails(1, &["not linux/s390x", "rm -f"]);
        // Other tests change the engine's images, so a run that need not ask may take a while to come.
        wait_until("the engine's index to be noted", || {
            let Some(verified) = homes(&case).first().map(|home| home.join("verified")) else { return !engine.is_local() };
            case.run("true").prints("");
            fs::read_to_string(&verified).unwrap().lines().nth(5).is_none_or(|stamp| !stamp.is_empty())
                || fs::read_to_string(&verified).unwrap().ends_with('\n')
        });
        engine.import_edition(&case.name, "two");
        case.run("echo $EDITION").fails(1, &["no longer names", &format!("rm -f {}", case.container())]);
    }

    #[local]
    fn a_container_whose_mounted_files_were_replaced_is_refused_until_it_restarts(engine) {
        for config in ["", "container: auto_provision: enabled: false"] {
            let case = Case::new(engine, &format!(r#"{PERSISTENT}, volumes: ["./dist:/dist", "./conf:/conf"]"#));
            case.configure(config);
            case.sandbox.write("conf", "1\n");
            case.run("cat /conf").prints("1\n");
            case.sandbox.write("conf", "2\n");
            case.run("cat /conf").prints("2\n");
            for (change, name) in [("sed -i s/2/3/ conf", "./conf"), ("rm -r dist", "./dist")] {
                case.host_shell(change).prints("");
                case.run("cat /conf").fails(1, &[name, "replaced", "restart", "rm -f"]);
                engine.ask(&["restart", &case.container()]);
                case.run("cat /conf | tee /dist/copy").prints("3\n");
            }
            assert_eq!(case.sandbox.read("dist/copy"), "3\n");
        }
    }

    fn runs_that_start_at_once_share_one_container(engine) {
        let case = Case::new(engine, PERSISTENT);
        let meet = "until [ $(ls /tmp | wc -l) = 8 ]; do sleep 0.1; done";
        let runs: Vec<_> = (0..8).map(|n| case.start(&format!(": >/tmp/{n}; {meet}; echo {n}; exit {n}"))).collect();
        for (n, running) in (0..).zip(runs) {
            running.finish().exits(n, format!("{n}\n"));
        }
        assert_eq!(case.containers().len(), 1);
    }

    fn a_daemon_outlives_its_run_and_may_go_on_writing(engine) {
        let case = Case::new(engine, PERSISTENT);
        case.run(&format!("({UNTIL_RELEASED}; seq 99999 && echo done >done) &")).prints("");
        case.release();
        case.run("until [ -s done ]; do sleep 0.05; done").prints("");
        assert_eq!(case.sandbox.read("done"), "done\n");
    }

    #[docker_api]
    fn a_container_that_was_stopped_paused_or_removed_is_handled(engine) {
        let case = Case::new(engine, PERSISTENT);
        case.run(COUNT_RUNS).prints("1\n");
        let name = case.container();
        engine.ask(&["stop", &name]);
        case.run(COUNT_RUNS).prints("2\n");
        engine.ask(&["pause", &name]);
        let program = if engine.name == "podman" { "podman" } else { "docker" };
        case.run(COUNT_RUNS).fails(1, &["is paused", &format!("{program} unpause {name}")]);
        engine.ask(&["unpause", &name]);
        case.run(COUNT_RUNS).prints("3\n");
        engine.ask(&["rm", "-f", &name]);
        case.declare("", &format!("{}, persistent: {{name: \"other-{}\", create_if_missing: true}}", case.busybox(), case.name));
        case.run(COUNT_RUNS).prints("1\n");
        assert_eq!(homes(&case).len(), usize::from(engine.is_local()), "the removed container's files stay");
    }

    fn a_new_binary_and_new_modules_reach_a_running_container(engine) {
        let mut case = Case::new(engine, PERSISTENT);
        case.run(COUNT_RUNS).prints("1\n");
        case.copy_binary();
        case.host_shell("printf upgraded >>../home/.tail; cat ../home/ivk ../home/.tail >../home/new").prints("");
        case.host_shell("chmod +x ../home/new; mv ../home/new ../home/ivk").prints("");
        case.run("tail -c 8 /invowk/bin/invowk; tail -c 8 /proc/$PPID/exe").prints("upgradedupgraded");
        for word in ["first", "again"] {
            write_module(&case, word);
            case.run("invowk cmd greet").prints(format!("{word}\n"));
        }
        case.run(COUNT_RUNS).prints("2\n");
    }

    #[local]
    fn the_engine_starts_the_job_when_the_socket_is_gone(engine) {
        let case = Case::new(engine, PERSISTENT);
        case.run("rm /invowk/agent/socket").prints("");
        case.start("cat; exit 6").feed("\x10\x11 stays\n").finish().exits(6, "\x10\x11 stays\n");
        let running = case.start("echo up; sleep 999");
        running.wait_for_stdout("up\n");
        running.signal(rustix::process::Signal::KILL);
        wait_until("the sleeper to end", || case.run("ps -o comm | grep -c ^sleep").out() == "0\n");
    }

    #[local]
    fn a_container_whose_files_were_deleted_still_runs_scripts_and_says_how_to_mend_it(engine) {
        let case = Case::new(engine, PERSISTENT);
        case.run(COUNT_RUNS).prints("1\n");
        fs::remove_dir_all(&homes(&case)[0]).unwrap();
        let (outcome, name) = (case.run(COUNT_RUNS), case.container());
        assert!(outcome.out() == "2\n" && outcome.err().contains(&format!("restart {name}")), "{outcome:?}");
        engine.ask(&["restart", &name]);
        case.run(COUNT_RUNS).prints("3\n");
    }

    #[local]
    fn a_changed_declaration_is_named_and_other_changes_are_none(engine) {
        let case = Case::new(engine, &format!(r#"{PERSISTENT}, volumes: ["./a:/a", "./b:/b"]"#));
        case.run(COUNT_RUNS).prints("1\n");
        let image = case.busybox();
        let same = format!(r#"{image}, {PERSISTENT}, volumes: ["./b:/b", "./a:/a"], enable_host_ssh: true"#);
        case.declare(r#"env: vars: A: "b", workdir: "a""#, &same);
        case.run(COUNT_RUNS).prints("2\n");
        case.declare("", &format!(r#"{image}, {PERSISTENT}, volumes: ["./a:/a"]"#));
        let change = r#"volumes changed from ["./a:/a","./b:/b"] to ["./a:/a"]"#;
        case.run(COUNT_RUNS).fails(1, &["different runtime configuration", change, "rm -f"]);
    }

    #[local]
    fn a_container_of_the_users_own_is_used_only_by_the_flag(engine) {
        let case = Case::new(engine, "");
        let name = format!("own-{}", case.name);
        let by_flag = || case.run_with(&["--ivk-container-name", &name, "--", "ls; ls /invowk 2>/dev/null || exit 3"]);
        by_flag().fails(1, &[&name, "does not exist"]);
        let label = format!("dev.invowk.command.namespace={}", case.name);
        let volume = format!("{}:/workspace", case.sandbox.dir().display());
        engine.ask(&["create", "--name", &name, "-l", &label, "-v", &volume, &engine.image("busybox"), "sleep", "999"]);
        by_flag().fails(1, &["exists but is not running"]);
        engine.ask(&["start", &name]);
        by_flag().exits(3, "invowkfile.cue\n");
        case.declare("", &format!("{}, persistent: name: {name:?}", case.busybox()));
        case.run("echo ran").fails(1, &["not managed by invowk"]);
    }

    #[docker_api]
    fn a_container_of_the_users_own_need_not_have_a_workspace(engine) {
        let case = Case::new(engine, "");
        let (name, label) = (format!("own-{}", case.name), format!("dev.invowk.command.namespace={}", case.name));
        engine.ask(&["run", "-d", "--name", &name, "-l", &label, &engine.image("busybox"), "sleep", "999"]);
        let by_flag = || case.run_with(&["--ivk-container-name", &name, "--", "pwd"]);
        by_flag().fails(1, &["invalid working directory /workspace"]);
        case.declare(r#"workdir: "/bin""#, &case.busybox());
        by_flag().prints("/bin\n");
    }

    fn a_deep_home_and_temporary_directory_still_share_sockets(engine) {
        for settings in ["enable_host_ssh: true".into(), format!("enable_host_ssh: true, {PERSISTENT}")] {
            let case = Case::new(engine, &settings);
            let deep = case.sandbox.home().join("d".repeat(120));
            fs::create_dir(&deep).unwrap();
            let mut command = case.ivk(&["--", "ivk host 'echo reached'"]);
            command.env("HOME", &deep).env("TMPDIR", &deep);
            crate::support::Running::start(command).close_stdin().finish().prints("reached\n");
        }
    }
}

#[test]
fn a_dry_run_names_the_container_without_an_engine() {
    let runtime = r#"{name: "container", image: "x", persistent: create_if_missing: true}"#;
    let text = format!(r#"cmds: [{{name: "Build It", script: "true", runtimes: [{runtime}]}}]"#);
    let sandbox = crate::support::Sandbox::with_invowkfile(text);
    sandbox.run(["cmd", "--ivk-dry-run", "Build", "It"]).shows(&[
        "persistent",
        "invowk-build-it-",
        "derived",
    ]);
}
