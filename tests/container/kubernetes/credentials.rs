//! The ways to prove who we are, and what is said when they fail.

use super::case;
use crate::case::Case;
use crate::cluster::ACCOUNT;
use crate::support::{Outcome, Running, wait_until};
use serde_json::json;

fn run_as(case: &Case, user: &str) -> Outcome {
    let namespace = case.namespace();
    case.sandbox.write(case.kubeconfig(), namespace.kubeconfig(&namespace.server(), user));
    case.run("echo ran")
}

/// Runs a line beside the kubeconfig, with the cluster's directory in `$rig`.
fn prepare(case: &Case, line: &str) -> String {
    let (rig, kubeconfig) = (case.namespace().file(""), case.kubeconfig());
    let outcome = case
        .host_shell(&format!("set -e; rig={rig:?}; cd {:?}; {line}", kubeconfig.parent().unwrap()));
    assert_eq!(outcome.status, 0, "{outcome:?}");
    outcome.out()
}

/// Writes `user.crt` and `user.key`.
fn certify(case: &Case, options: &str) {
    prepare(
        case,
        &format!(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={ACCOUNT} \
         -CA $rig/ca.crt -CAkey $rig/ca.key -keyout user.key -out user.crt {options}"
        ),
    );
}

const CERTIFICATE_FILES: &str = "{client-certificate: user.crt, client-key: user.key}";

#[test]
fn a_client_certificate_is_taken_inline_or_from_files_and_of_version_1_too() {
    let Some(case) = case("") else { return };
    certify(&case, "-addext basicConstraints=CA:FALSE");
    let inline = "echo \"{client-certificate-data: $(base64 -w0 user.crt), client-key-data: $(base64 -w0 user.key)}\"";
    run_as(&case, prepare(&case, inline).trim()).prints("ran\n");

    // From 3.2 on, OpenSSL has to be asked for that version.
    let old = format!(
        "openssl genrsa -traditional -out user.key 2048
        set -- -key user.key -subj /CN={ACCOUNT}; sign=\"-CA $rig/ca.crt -CAkey $rig/ca.key -out user.crt\"
        openssl req -x509v1 \"$@\" $sign || openssl req -new \"$@\" | openssl x509 -req -set_serial 7 $sign
        openssl x509 -in user.crt -noout -text"
    );
    assert!(prepare(&case, &old).contains("Version: 1"));
    run_as(&case, CERTIFICATE_FILES).prints("ran\n");
}

#[test]
fn a_token_comes_from_a_file_or_a_plugin_and_so_does_a_certificate() {
    let Some(case) = case("") else { return };
    let beside = |name| case.kubeconfig().with_file_name(name);
    let token = &case.namespace().token;
    case.sandbox.write(beside("token"), format!("{token}\n"));
    run_as(&case, "tokenFile: token").prints("ran\n");

    let plugin = r#"#!/bin/sh
        case $KUBERNETES_EXEC_INFO in *ExecCredential*) ;; *) exit 1 ;; esac
        echo "$1 $WORD" >>"$0.log"; cat "$0.json""#;
    case.sandbox.write_executable(beside("plugin"), plugin);
    certify(&case, "-addext basicConstraints=CA:FALSE");
    let [certificate, key] = ["user.crt", "user.key"].map(|name| case.sandbox.read(beside(name)));
    let answers = [
        ("v1", json!({"token": token})),
        ("v1beta1", json!({"clientCertificateData": certificate, "clientKeyData": key})),
    ];
    for (version, status) in answers {
        let version = format!("client.authentication.k8s.io/{version}");
        let answer = json!({"apiVersion": version, "kind": "ExecCredential", "status": status});
        case.sandbox.write(beside("plugin.json"), answer.to_string());
        let exec = json!({
            "apiVersion": version, "command": "./plugin", "args": ["a b"], "interactiveMode": "Never",
            "env": [{"name": "WORD", "value": "c"}],
        });
        run_as(&case, &format!("exec: {exec}")).prints("ran\n");
    }
    assert_eq!(case.sandbox.read(beside("plugin.log")), "a b c\na b c\n");
}

#[test]
fn a_plugin_is_asked_again_when_its_token_is_refused() {
    let Some(case) = case("") else { return };
    let answer = |token: &str| json!({"kind": "ExecCredential", "status": {"token": token}});
    let (stale, valid) = (answer("stale"), answer(&case.namespace().token));
    let line =
        format!("if [ -e ~/asked ]; then echo '{valid}'; else touch ~/asked; echo '{stale}'; fi");
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", line],
    });
    run_as(&case, &format!("exec: {exec}")).prints("ran\n");
}

#[test]
fn credentials_that_lapse_during_a_script_fail_the_next_and_leave_nothing() {
    let Some(case) = case("") else { return };
    let fields = r#"script: "echo waiting; read x; echo x >made", finally: "echo ran""#;
    case.declare(fields, &case.busybox());
    let running = Running::start(case.ivk(&[]));
    running.wait_for_stdout("waiting\n");
    let namespace = case.namespace();
    namespace.delete(&format!("serviceaccounts/{ACCOUNT}"));
    // The server believes a token for some seconds more.
    wait_until("the token to be refused", || {
        let mut asked = case.sandbox.command(namespace.file("kubectl"));
        asked.arg("--kubeconfig").arg(case.kubeconfig()).args(["get", "--raw", "/version"]);
        Running::start(asked).finish().status != 0
    });
    let outcome = running.feed("\n").finish();
    let is_named = outcome.err().contains("wrong or have expired");
    assert!(outcome.status == 1 && outcome.out() == "waiting\n" && is_named, "{outcome:?}");
    assert_eq!(case.sandbox.read("made"), "x\n");
    case.leaves_nothing();
}

#[test]
fn credentials_that_do_not_work_are_named() {
    let Some(case) = case("") else { return };
    let outcome = run_as(&case, "token: hunter2");
    outcome.fails(1, &["credentials"]);
    assert!(!outcome.err().contains("hunter2"), "{outcome:?}");
    run_as(&case, "{}").fails(1, &["system:anonymous"]);
    run_as(&case, "tokenFile: absent").fails(1, &["absent"]);
    let expired = format!(
        "openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout user.key -subj /CN={ACCOUNT} |
            openssl x509 -req -days 0 -set_serial 7 -CA $rig/ca.crt -CAkey $rig/ca.key -out user.crt
        while openssl x509 -in user.crt -checkend 0; do sleep 0.1; done; sleep 1"
    );
    prepare(&case, &expired);
    run_as(&case, CERTIFICATE_FILES).fails(1, &["credentials"]);
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never",
        "command": "sh", "args": ["-c", "echo log in first >&2; exit 1"],
    });
    run_as(&case, &format!("exec: {exec}")).fails(1, &["log in first"]);

    let namespace = case.namespace();
    let token = format!("token: {}", namespace.token);
    case.configure(r#"kubernetes: namespace: "default""#);
    run_as(&case, &token).fails(1, &["forbidden", "default"]);
    case.configure("");
    prepare(
        &case,
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=other -keyout other.key -out other.crt
        sed -i 's/certificate-authority: .*/certificate-authority: other.crt/' config",
    );
    case.run("echo ran").fails(1, &["certificate"]);
    assert!(namespace.objects().is_empty());
}

#[test]
fn ivk_in_a_pod_uses_the_pods_own_account() {
    let Some(case) = case("") else { return };
    let inner = format!(
        r#"cmds: [{{name: "inner", script: "cat given >made", runtimes: [{{name: "container", {}}}]}}]"#,
        case.busybox()
    );
    case.sandbox.write("inner/invowkfile.cue", inner).write("inner/given", "there and back");
    case.configure(&format!("kubernetes: service_account: {ACCOUNT:?}"));
    case.run("cd inner; ivk --ivk-engine kubernetes cmd inner").prints("");
    assert_eq!(case.sandbox.read("inner/made"), "there and back");
    case.leaves_nothing();
}
