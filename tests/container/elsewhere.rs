//! A Docker on another machine: its transports, and what it refuses.

use crate::case::{Case, in_both_lifetimes};
use crate::engines::{self, Engine};
use crate::support::{self, Outcome, wait_until};
use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;

/// A line of the host's shell without our variables, whose `ivk` finds the rig's `ssh`.
fn over(case: &Case, transport: &str, line: &str) -> Outcome {
    let rig = case.engine.socket.parent().unwrap().display();
    case.host_shell(&format!("unset DOCKER_TLS_VERIFY; . {rig}/{transport}.env; {line}"))
}

fn logins(engine: &Engine) -> usize {
    let log = fs::read_to_string(engine.socket.with_file_name("log/sshd")).unwrap();
    log.matches("Accepted publickey").count()
}

#[test]
fn each_transport_carries_a_run_and_its_files() {
    let Some(engine) = engines::remote() else { return };
    in_both_lifetimes(engine, |case| {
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
    let killed = r#""$0" cmd $1 -- 'echo up; sleep 999' >~/up & until [ -s ~/up ]; do sleep 0.05; done; kill -KILL $!"#;
    over(&case, "ssh", killed).prints("");
    wait_until("the container to go", || case.containers().is_empty());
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
        if !engine.is_local() {
            Case::new(engine, r#"memory: "8Mi""#).run("true").fails(1, &["`memory` must be at least 16Mi"]);
        }
        let case = Case::new(engine, r#"cpu: 0.5, memory: "64Mi""#);
        let limits = "cd /sys/fs/cgroup; cat memory.max cpu.max memory/memory.limit_in_bytes cpu/cpu.cfs_quota_us";
        case.run(&format!("({limits}) 2>/dev/null | cut -d' ' -f1")).prints("67108864\n50000\n");
        for (setting, why) in [("cpu: 0", "`cpu`"), (r#"cpu: "lots""#, "`cpu`"), (r#"memory: "64""#, "6 MiB")] {
            Case::new(engine, setting).run("true").fails(1, &[why]);
        }
    }
}
