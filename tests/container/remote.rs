//! Engines that do not share our files, split their streams, or die: a proxy before a real one.

use crate::case::{Case, PERSISTENT};
use crate::mock::{Mock, Request};
use crate::provisioning::write_module;
use crate::support::{self, Running};
use serde_json::Value;
use std::net::{Shutdown, TcpListener};
use std::os::unix::net::UnixStream;
use std::{io, thread};

/// Has each mount come from where `source` says for its target, if it says.
fn with_mounts(
    case: &mut Case,
    piece: usize,
    source: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
) -> Mock {
    let change = move |request: &mut Request| {
        if request.line.contains("/containers/create") {
            let mut spec: Value = serde_json::from_slice(&request.body).unwrap();
            let mounts = spec["HostConfig"]["Mounts"].as_array_mut().unwrap();
            mounts.retain_mut(|mount| match source(mount["Target"].as_str().unwrap()) {
                Some(source) => (mount["Source"] = source.into(), mount["Source"] != "").1,
                None => true,
            });
            request.body = spec.to_string().into();
        }
    };
    let proxy =
        Mock::before(&case.engine.socket, &case.sandbox.home().join("proxy"), piece, change);
    case.address = proxy.address();
    proxy
}

fn without_our_files(case: &mut Case, piece: usize) -> Mock {
    with_mounts(case, piece, |target| target.starts_with("/invowk").then(String::new))
}

/// The project through sshfs, as some virtual machines get it.
struct Share(std::path::PathBuf);

impl Share {
    fn mount(case: &Case) -> Self {
        case.sandbox
            .write_executable("../home/ssh", "#!/bin/sh\nexec /usr/lib/openssh/sftp-server");
        let mount =
            "mkdir ~/share && sshfs -o ssh_command=$HOME/ssh none:$PWD ~/share >/dev/null 2>&1";
        case.host_shell(mount).prints("");
        Self(case.sandbox.home().join("share"))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let _ = std::process::Command::new("umount").arg("-l").arg(&self.0).status();
    }
}

on_each_engine! {
    #[local]
    fn ivk_is_uploaded_where_only_the_workspace_is_shared(engine) {
        for settings in ["", PERSISTENT] {
            let mut case = Case::new(engine, settings);
            let proxy = without_our_files(&mut case, 1 << 16);
            write_module(&case, "hello");
            let bytes = "\x10\x11 and more\n".repeat(200_000);
            case.start("ivk cmd greet; cat; exit 6").feed(&bytes).finish().exits(6, format!("hello\n{bytes}"));
            write_module(&case, "changed");
            case.run("ivk cmd greet").prints("changed\n");
            assert_eq!(proxy.requests("PUT").len(), 2);
        }
    }

    #[local]
    fn frames_that_arrive_a_byte_at_a_time_keep_their_streams(engine) {
        let mut case = Case::new(engine, "");
        let _proxy = with_mounts(&mut case, 1, |target| (target == "/invowk/run").then(String::new));
        for config in ["", "container: auto_provision: enabled: false"] {
            case.configure(config);
            let running = case.start(r"printf '\1\0?'; echo e >&2; read x; exit 3");
            running.wait_for_stdout("\x01\0?");
            running.wait_for_stderr("e\n");
            let outcome = running.close_stdin().finish();
            assert_eq!((outcome.status, outcome.out(), outcome.err()), (3, "\x01\0?".into(), "e\n".into()));
        }
        case.leaves_nothing();
    }

    #[local]
    fn an_engine_with_another_directory_in_the_workspaces_place_gets_a_copy(engine) {
        for (settings, config) in [("", ""), (PERSISTENT, ""), ("", "container: auto_provision: enabled: false")] {
            let mut case = Case::new(engine, settings);
            case.configure(config);
            case.sandbox.write("../home/copy/invowkfile.cue", case.sandbox.read("invowkfile.cue"));
            case.host_shell("touch -d 2001-01-01 ../home/copy").prints("");
            let copy = case.sandbox.home().join("copy").display().to_string();
            let _proxy = with_mounts(&mut case, 4096, move |target| (target == "/workspace").then(|| copy.clone()));
            if config.is_empty() {
                case.host_shell("ivk 'echo 1 >made'; ivk 'echo 2 >>made'; cat made; ls ../home/copy").prints("1\n2\ninvowkfile.cue\n");
            } else {
                case.run("echo ran").fails(1, &["cannot see the workspace"]);
                case.leaves_nothing();
            }
        }
    }

    #[local]
    fn a_container_goes_although_its_engine_was_away_for_a_while(engine) {
        let mut case = Case::new(engine, "");
        let socket = case.sandbox.home().join("proxy");
        let away = case.sandbox.home().join("away");
        let (here, there) = (socket.clone(), away.clone());
        let proxy = Mock::before(&engine.socket, &socket, 4096, move |request| {
            if request.line.contains("/attach") {
                std::fs::rename(&here, &there).unwrap();
            }
        });
        case.address = proxy.address();
        case.run("echo ran").fails(1, &["connection to the engine failed"]);
        support::wait_until("the sweeper to set to work", || std::fs::read_dir(case.sandbox.tmp()).unwrap().count() == 0);
        assert_eq!(case.containers().len(), 1);
        std::fs::rename(away, socket).unwrap();
        case.leaves_nothing();
    }

    #[local]
    fn an_engine_that_dies_during_a_run_is_an_error(engine) {
        let mut case = Case::new(engine, "");
        let proxy = with_mounts(&mut case, 4096, |_| None);
        let running = case.start("echo up | tee -a log >&2; sleep 999");
        running.wait_for_stderr("up\n");
        proxy.cut();
        running.finish().fails(1, &["lost the script's container"]);
        case.leaves_nothing();
        assert_eq!(case.sandbox.read("log"), "up\n");
    }

    #[local]
    fn ivk_in_a_container_of_the_engine_translates_its_paths(engine) {
        let case = Case::new(engine, "");
        let run = |directory: &str| {
            let mounts = [
                format!("{}:/engine", engine.socket.display()),
                format!("{}:/ivk:ro", case.binary.display()),
                format!("{}:/outer", case.sandbox.dir().parent().unwrap().display()),
            ];
            let script = format!("cp /outer/work/* /tmp; cd {directory}; /ivk cmd {} -- ls 2>&1; echo $?", case.name);
            let mut command = std::process::Command::new("docker");
            command.args(["run", "--rm", "--network=none", "-e", "DOCKER_HOST=unix:///engine"]);
            command.args(mounts.iter().flat_map(|mount| ["-v", mount]));
            engine.run(command.args([&engine.image("busybox"), "sh", "-c", &script])).out()
        };
        assert_eq!(run("/outer/work"), "invowkfile.cue\n0\n");
        assert_eq!(run("/tmp"), "invowkfile.cue\n0\n");
        case.leaves_nothing();
    }
}

#[test]
fn an_engine_is_reached_over_tcp() {
    let Some(engine) = crate::engines::docker() else { return };
    let mut case = Case::new(engine, "");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    case.address = format!("tcp://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = UnixStream::connect(&engine.socket).unwrap();
            let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
            thread::spawn(move || {
                (io::copy(&mut &client, &mut &server), server.shutdown(Shutdown::Write))
            });
        }
    });
    Running::start(case.ivk(&["--", "cat; exit 6"])).feed("in\n").finish().exits(6, "in\n");
    case.leaves_nothing();
}

/// Podman's service has a mount namespace of its own, and would not see the share.
#[test]
fn a_share_with_times_of_its_own_is_the_workspace() {
    let Some(_) = support::root().and(support::program("sshfs")) else { return };
    let Some(engine) = crate::engines::docker() else { return };
    let mut case = Case::new(engine, "");
    let share = Share::mount(&case);
    let source = share.0.display().to_string();
    let _proxy = with_mounts(&mut case, 4096, move |target| {
        (target == "/workspace").then(|| source.clone())
    });
    for config in ["", "container: auto_provision: enabled: false"] {
        case.configure(config);
        case.run("cat *.cue >/dev/null && echo ran").prints("ran\n");
    }
    assert_eq!(std::fs::read_dir(case.sandbox.dir()).unwrap().count(), 1);
    case.leaves_nothing();
}
