//! An engine on another machine: its transports, and the workspace that is copied there and back.

use crate::case::{Case, PERSISTENT};
use crate::engines::{self, Engine};
use crate::support::{self, Outcome, Running, wait_until};
use rustix::process::Signal;
use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

/// Runs the check with a fresh container and with a persistent one.
fn in_both_lifetimes(check: impl Fn(Case)) {
    let Some(engine) = engines::remote() else { return };
    check(Case::new(engine, ""));
    check(Case::new(engine, PERSISTENT));
}

/// A line of the host's shell without our variables, whose `ivk` finds the rig's `ssh`.
fn over(case: &Case, transport: &str, line: &str) -> Outcome {
    let rig = case.engine.socket.parent().unwrap().display();
    case.host_shell(&format!("unset DOCKER_TLS_VERIFY; . {rig}/{transport}.env; {line}"))
}

fn logins(engine: &Engine) -> usize {
    let log = fs::read_to_string(engine.socket.with_file_name("log/sshd")).unwrap();
    log.matches("Accepted publickey").count()
}

/// Starts a script that waits for a line of input between its two halves.
fn pause_between(case: &Case, before: &str, after: &str) -> Running {
    let running = case.start(&format!("{before}; echo waiting; read x; {after}"));
    running.wait_for_stdout("waiting\n");
    running
}

#[test]
fn each_transport_carries_a_run_and_its_files() {
    in_both_lifetimes(|case| {
        for transport in ["tcp", "tls"] {
            let line = format!(
                "echo in >a; echo {transport} | ivk 'cat a - | tee b; exit 6'; echo $?; cat b"
            );
            over(&case, transport, &line).prints(format!("in\n{transport}\n6\nin\n{transport}\n"));
        }
    });
}

/// The only test that uses `ssh`, so that it can count the logins.
#[test]
fn ssh_logs_in_once_for_a_whole_graph_and_leaves_nothing() {
    let Some(engine) = engines::remote() else { return };
    let case = Case::new(engine, "");
    let (name, image) = (&case.name, case.busybox());
    let runtimes = format!(r#"runtimes: [{{name: "container", {image}}}]"#);
    let part = |n| {
        format!(
            r#"{{name: "p{n}", script: "mkdir -p out; echo {n} >out/{n}", outputs: ["out/{n}"], {runtimes}}}"#
        )
    };
    let parts: Vec<_> = (1..=12).map(part).collect();
    let needs: Vec<_> = (1..=12).map(|n| format!("p{n}")).collect();
    let all =
        format!(r#"{{name: "{name}", needs: {needs:?}, script: "ls out | wc -l", {runtimes}}}"#);
    case.sandbox.write("invowkfile.cue", format!("cmds: [{}, {all}]", parts.join(",")));
    case.sandbox.write(".gitignore", "out\n");
    let before = logins(engine);
    let outcome = over(&case, "ssh", r#""$0" cmd $1"#);
    assert!(outcome.status == 0 && outcome.out().ends_with("12\n"), "{outcome:?}");
    case.leaves_nothing();
    assert_eq!(logins(engine) - before, 1);

    case.declare("", &case.busybox());
    // A socket that the address names, and an sshd that forwards none.
    over(&case, "ssh", "DOCKER_HOST=$DOCKER_HOST/run/docker.sock; ivk 'echo named'")
        .prints("named\n");
    let strict = r#"#!/bin/sh
        for word; do shift; case $word in *:/var/run/docker.sock) word=${word%:*}:/none ;; esac; set -- "$@" "$word"; done
        PATH=${PATH#*:} exec ssh "$@""#;
    case.sandbox.write_executable("../home/bin/ssh", strict);
    let before = logins(engine);
    over(&case, "ssh", "PATH=~/bin:$PATH; echo in | ivk 'cat; echo x >made'; cat made")
        .prints("in\nx\n");
    assert_eq!(logins(engine) - before, 1);
    over(&case, "ssh", "DOCKER_HOST=ssh://nobody-here@${DOCKER_HOST#*@}; ivk true")
        .fails(1, &["ssh failed", "Permission denied"]);
    case.leaves_nothing();
}

#[test]
fn tls_names_what_is_wrong_with_the_certificates() {
    let Some(engine) = engines::remote() else { return };
    let case = Case::new(engine, "");
    let with = |files: &str| {
        let copy = "mkdir -p ~/c; cd $DOCKER_CERT_PATH";
        over(
            &case,
            "tls",
            &format!("rm -rf ~/c; ({copy}; {files}); DOCKER_CERT_PATH=~/c; ivk 'echo ran'"),
        )
    };
    with("cp ca.pem ~/c").fails(1, &["TLS failed"]);
    with("cp cert.pem key.pem ~/c; cp cert.pem ~/c/ca.pem")
        .fails(1, &["TLS failed", "UnknownIssuer"]);
    with("cp ca.pem cert.pem ~/c").fails(1, &["TLS needs", "key.pem"]);
    with("cp ca.pem cert.pem ~/c; echo x >~/c/key.pem")
        .fails(1, &["key is encrypted, or is not in PEM"]);
}

#[test]
fn the_flag_wins_over_the_variable_and_that_over_the_config() {
    let Some(engine) = engines::remote() else { return };
    let case = Case::new(engine, "");
    let engine_in = |line: &str| {
        let outcome =
            case.host_shell(&format!(r#"{line} cmd $1 --dry-run | sed -n 's/^ *Engine: *//p'"#));
        outcome.out()
    };
    case.configure(r#"container_engine: "ssh://config""#);
    assert_eq!(engine_in(r#""$0""#), "ssh://config\n");
    assert_eq!(engine_in(r#"IVK_ENGINE=ssh://variable "$0""#), "ssh://variable\n");
    assert_eq!(
        engine_in(r#"IVK_ENGINE=ssh://variable "$0" --ivk-engine ssh://flag"#),
        "ssh://flag\n"
    );
    case.run_with(&["--ivk-engine", "dokcer"]).fails(1, &["--ivk-engine", "docker"]);
    case.run_with(&["--ivk-engine", "podman", "true"]).fails(1, &["it is docker"]);
    case.run_with(&["--ivk-engine", "ssh://-oProxyCommand=x", "true"])
        .fails(1, &["not of the form"]);
}

#[test]
fn what_git_ignores_stays_here_unless_the_graph_declares_it() {
    let Some(engine) = engines::remote() else { return };
    let case = Case::new(engine, "");
    case.declare(r#"sources: ["gen/**/*.h"]"#, &case.busybox());
    for name in [".env", ".git/config", "gen/a/x.h", "gen/a/x.o", "gen/b/y.o", "src/main.c"] {
        case.sandbox.write(name, "12345");
    }
    case.sandbox.write(".gitignore", ".env\ngen\n");
    let sent = ". ./.gitignore ./gen ./gen/a ./gen/a/x.h ./invowkfile.cue ./src ./src/main.c\n";
    case.run("echo $(find . | grep -v '^./.ivk' | sort)").prints(sent);
    case.run_with(&["--dry-run", "--force"])
        .shows(&["4 files", &format!("copied to {}", case.address)]);
}

#[test]
fn all_that_a_script_makes_changes_or_removes_comes_back_after_a_failure_too() {
    in_both_lifetimes(|case| {
        let prepare = "mkdir -p gone/deep was-dir; touch gone/deep/x was-dir/x was-file keep
            echo aaaa >same; ln -s keep link; printf x >\"$(printf 'odd\\377\\n name')\"";
        case.host_shell(prepare).prints("");
        let script = "test -L link && rm -r gone was-dir was-file odd* link
            echo file >was-dir; mkdir -p was-file empty; ln -s /etc/passwd link
            cp -p same /tmp/s; echo bbbb >same; touch -r /tmp/s same
            echo new >run; chmod 4755 run; mkfifo pipe; exit 3";
        case.run(script).exits(3, "");
        let look = "set -f; echo $(ls -AF); cat was-dir same; readlink link; stat -c %a run";
        let listing = "empty/ invowkfile.cue keep link@ run* same was-dir was-file/";
        case.host_shell(look).prints(format!("{listing}\nfile\nbbbb\n/etc/passwd\n755\n"));
    });
}

#[test]
fn a_file_that_changed_on_both_sides_is_an_error_that_loses_neither() {
    in_both_lifetimes(|case| {
        case.host_shell("for f in both removed deleted alike; do echo old >$f; done").prints("");
        let theirs = "for f in both deleted new only; do echo theirs >$f; done; echo same >alike; rm removed";
        let running = pause_between(&case, theirs, "true");
        case.host_shell(
            "for f in both removed new; do echo ours >$f; done; echo same >alike; rm deleted",
        )
        .prints("");
        let outcome = running.feed("\n").finish();
        assert_eq!(outcome.status, 1, "{outcome:?}");
        let named = |name: &&str| outcome.err().contains(&format!("`{name}`"));
        let named: Vec<_> = ["alike", "both", "deleted", "new", "only", "removed"]
            .into_iter()
            .filter(named)
            .collect();
        assert_eq!(named, ["both", "deleted", "new", "removed"]);
        case.host_shell(
            "echo $(cat both removed new only); cd .ivk-conflicts-*; grep -r theirs | sort",
        )
        .prints("ours ours ours theirs\nboth:theirs\ndeleted:theirs\nnew:theirs\n");
        case.run("echo $(cat both removed new; ls -A)")
            .prints("ours ours ours alike both invowkfile.cue new only removed\n");
    });
}

#[test]
fn nothing_comes_back_through_a_link_or_into_the_repository() {
    in_both_lifetimes(|case| {
        case.sandbox
            .write(".gitignore", "out\n.env\n")
            .write(".git/config", "ours")
            .write(".env", "secret");
        case.host_shell("mkdir ~/outside; ln -s ~/outside out").prints("");
        case.run("mkdir -p out .git/hooks; echo x | tee out/x .git/config >.git/hooks/pre-commit")
            .fails(1, &["`out/x`", "`.git/config`"]);
        case.host_shell("ls ~/outside; ls .git; cat .git/config").prints("config\nours");
        let outcome = case.run("test ! -e .git && echo more >>.env");
        assert!(outcome.status == 0 && outcome.err().contains("old version"), "{outcome:?}");
        assert_eq!(case.sandbox.read(outcome.err().split_whitespace().last().unwrap()), "secret");
    });
}

#[test]
fn too_much_is_refused_and_changes_no_file() {
    let Some(engine) = engines::remote() else { return };
    let case = Case::new(engine, "");
    case.run("echo x >small; truncate -s 17G huge").fails(1, &["limit of 16 GiB", "huge"]);
    case.host_shell("ls -A").prints("invowkfile.cue\n");
}

#[test]
fn a_transfer_that_is_cut_changes_no_file() {
    let Some(engine) = engines::remote() else { return };
    let case = Case::new(engine, "");
    case.sandbox.write("a", "old");
    let names = || fs::read_dir(case.sandbox.dir()).unwrap().count();
    for signal in [Signal::INT, Signal::KILL] {
        let running = case.start("echo new >a; truncate -s 8G b; rm invowkfile.cue");
        wait_until("the transfer to begin", || names() == 3);
        running.signal(signal);
        assert_ne!(running.finish().status, 0);
        assert_eq!(case.sandbox.read("a"), "old");
        case.leaves_nothing();
    }
    case.run("true").prints("");
    assert_eq!(names(), 2);
}

#[test]
fn a_persistent_container_gets_only_what_changed() {
    let Some(engine) = engines::remote() else { return };
    let case = Case::new(engine, PERSISTENT);
    case.sandbox.write(".gitignore", "built\n").write("a", "1").write("b", "1").write("c", "1");
    let stamps = "stat -c '%n %i %z' b built/x";
    let before = case.run(&format!("mkdir built; echo x >built/x; {stamps}")).out();
    case.host_shell("cp -p a ../a; printf 2 >a; touch -r ../a a; rm c; echo 3 >d").prints("");
    case.run(&format!("{stamps}; cat a d; ls c 2>/dev/null; true")).prints(format!("{before}23\n"));
    case.host_shell("rm -r built").prints("");
    case.run("echo *").prints("a b d invowkfile.cue\n");
    // A new container's emptiness is no script's doing, nor is a lost manifest a reason to differ.
    engine.ask(&["rm", "-f", &case.container()]);
    case.run("echo *").prints("a b d invowkfile.cue\n");
    case.host_shell("rm -r b ~/.local/state/invowk/copies").prints("");
    case.run("echo *").prints("a d invowkfile.cue\n");
}

#[test]
fn runs_that_share_a_persistent_container_keep_each_others_work() {
    let Some(engine) = engines::remote() else { return };
    let case = Case::new(engine, PERSISTENT);
    let first = pause_between(&case, "echo 1 >first", "echo 2 >>first; cat second");
    case.run("echo other >second").prints("");
    first.feed("\n").finish().prints("waiting\nother\n");
    case.host_shell("cat first second").prints("1\n2\nother\n");
}

#[test]
fn a_port_is_published_on_this_machine() {
    let Some(engine) = engines::remote() else { return };
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let case = Case::new(engine, &format!(r#"ports: ["{port}:80"]"#));
    let listening = "nc -ll -p 80 -e cat & until netstat -ltn | grep -q :80; do sleep 0.05; done";
    let running = pause_between(&case, listening, "true");
    let bytes: Vec<u8> = (0..3_000_000_u32).map(|n| (n % 251) as u8).collect();
    let client = TcpStream::connect(("127.0.0.1", port)).unwrap();
    let mut echo = Vec::new();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (&client).write_all(&bytes).and(client.shutdown(std::net::Shutdown::Write)).unwrap()
        });
        (&client).read_to_end(&mut echo).unwrap();
    });
    assert!(echo == bytes, "{} bytes came back", echo.len());
    running.feed("\n").finish().prints("waiting\n");
}

#[test]
fn what_needs_this_machine_is_refused_by_name() {
    let Some(engine) = engines::remote() else { return };
    Case::new(engine, r#"volumes: ["./data:/data"]"#)
        .run("true")
        .fails(1, &["`volumes`", "./data"]);
    Case::new(engine, r#"ports: ["53:53/udp"]"#).run("true").fails(1, &["`ports`", "udp"]);
    let case = Case::new(engine, "");
    case.configure("container: auto_provision: enabled: false");
    case.run("true").fails(1, &["cannot see the workspace", "auto_provision"]);
}

#[test]
fn a_volume_in_the_workspace_stays_there() {
    let Some(engine) = engines::remote() else { return };
    let case = Case::new(engine, r#"volumes: ["modules:/workspace/web/modules"]"#);
    case.sandbox.write("web/modules/ours", "");
    case.run("touch web/modules/theirs web/made; ls web/modules").prints("theirs\n");
    case.host_shell("ls web/made web/modules/*").prints("web/made\nweb/modules/ours\n");
}

#[test]
fn an_agent_for_the_engines_architecture_is_found_beside_ivk() {
    let Some(engine) = engines::docker() else { return };
    let mut case = Case::new(engine, "");
    case.copy_binary();
    let (other, machine) =
        if cfg!(target_arch = "x86_64") { ("aarch64", 183) } else { ("x86_64", 62) };
    let version = format!(r#"{{"Arch": "{other}"}}"#);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    case.address = format!("tcp://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut head = [0; 8192];
            let count = client.read(&mut head).unwrap_or(0);
            let is_create = String::from_utf8_lossy(&head[..count]).contains("/create");
            let (status, body) =
                if is_create { (500, "got as far as create") } else { (200, &*version) };
            let _ = write!(
                client,
                "HTTP/1.1 {status} X\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
    case.configure("container: auto_provision: strict: true");
    case.run("true").fails(1, &["another architecture", &format!("ivk-agent-linux-{other}")]);
    let mut head = fs::read(support::binary()).unwrap()[..4096].to_vec();
    head[18] = machine;
    case.sandbox.write(format!("../libexec/ivk/ivk-agent-linux-{other}"), head);
    case.run("true").fails(1, &["got as far as create"]);
}

on_each_engine! {
    fn cpu_and_memory_are_the_containers_limits(engine) {
        let case = Case::new(engine, r#"cpu: 0.5, memory: "64Mi""#);
        let limits = "cd /sys/fs/cgroup; cat memory.max cpu.max memory/memory.limit_in_bytes cpu/cpu.cfs_quota_us";
        case.run(&format!("({limits}) 2>/dev/null | cut -d' ' -f1")).prints("67108864\n50000\n");
        for (setting, why) in [("cpu: 0", "`cpu`"), (r#"cpu: "lots""#, "`cpu`"), (r#"memory: "64""#, "6 MiB")] {
            Case::new(engine, setting).run("true").fails(1, &[why]);
        }
    }
}
