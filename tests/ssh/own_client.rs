//! The command line of `ivk host`.

use crate::host::{Client, Host, run};
use crate::support::{Running, Sandbox};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

#[test]
fn further_arguments_reach_the_host_as_they_are() {
    let host = Host::start();
    let mut call = host.ivk();
    call.args(["true; printf '<%s>'", "p q", "", "$x*;", "it's", "--help"]);
    call.arg(OsStr::from_bytes(b"\xfe%\\n"));
    run(call).prints(b"<p q><><$x*;><it's><--help><\xfe%\\n>");
}

#[test]
fn outside_a_container_it_says_what_is_needed() {
    Sandbox::new().run(["host", "true"]).fails(1, &["INVOWK_SSH_TOKEN", "enable_host_ssh"]);
}

#[test]
fn faults_of_the_call_are_named() {
    let mut host = Host::start();
    run(host.ivk()).fails(1, &["COMMAND"]);
    host.call(Client::Ivk, &":".repeat(40_000)).fails(1, &["limit of 32768 bytes"]);
    let mut call = host.command(Client::Ivk, "true");
    call.env("INVOWK_SSH_PORT", "22a");
    run(call).fails(1, &["INVOWK_SSH_PORT", "22a"]);
    host.token = "wrong".into();
    host.call(Client::Ivk, "true").fails(1, &["refused INVOWK_SSH_TOKEN"]);
}

#[test]
fn a_command_at_the_limit_runs() {
    let host = Host::start();
    let mut call = host.ivk();
    call.arg(format!("{:32768}", "echo ok"));
    run(call).prints("ok\n");
}

#[test]
fn it_ends_quietly_when_its_reader_does() {
    let host = Host::start();
    let call = host.ivk();
    let mut shell = host.sandbox.command("sh");
    shell
        .args(["-c", r#"{ "$0" host yes; echo $? >status; } | head -n 1"#])
        .arg(call.get_program());
    shell.envs(call.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Running::start(shell).finish().prints("y\n");
    assert_eq!(host.sandbox.read("status"), "141\n");
}

/// The output then often arrives in one piece with the reply to the request.
#[test]
fn a_quick_command_returns_though_stdin_stays_open() {
    let host = Host::start();
    for _ in 0..20 {
        Running::start(host.command(Client::Ivk, "echo quick")).finish().prints("quick\n");
    }
}

#[test]
fn an_error_in_reading_stdin_is_not_taken_for_its_end() {
    let host = Host::start();
    let with_stdin = |redirection: &str| {
        let call = host.ivk();
        let mut shell = host.sandbox.command("sh");
        shell.args(["-c", &format!(r#""$0" host 'cat && echo whole' {redirection}"#)]);
        shell.arg(call.get_program());
        shell.envs(call.get_envs().filter_map(|(name, value)| Some((name, value?))));
        run(shell)
    };
    for redirection in ["0>file", "<.", "</proc/self/mem"] {
        with_stdin(redirection).fails(1, &["cannot read standard input"]);
    }
    with_stdin("0>/dev/null").prints("whole\n");
}
