//! The kubeconfig, with Windows' paths and programs.

use crate::{Project, finish};
use ring::signature::{Ed25519KeyPair, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, mpsc};

/// A token is sent only over TLS. The certificate holds a key, and the least that DER asks for.
#[expect(deprecated, reason = "ivk uses the same provider")]
fn tls() -> Arc<ServerConfig> {
    let private = Ed25519KeyPair::generate_pkcs8(&ring::rand::SystemRandom::new()).unwrap();
    let pair = Ed25519KeyPair::from_pkcs8(private.as_ref()).unwrap();
    let sequence =
        |parts: &[&[u8]]| [vec![0x30, parts.concat().len() as u8], parts.concat()].concat();
    let (ed25519, empty) = (sequence(&[&[6, 3, 43, 101, 112]]), sequence(&[]));
    let key = sequence(&[&ed25519, &[3, 33, 0], pair.public_key().as_ref()]);
    let version_and_serial = [0xA0, 3, 2, 1, 2, 2, 1, 1];
    let signed = sequence(&[&version_and_serial, &ed25519, &empty, &empty, &empty, &key]);
    let certificate = sequence(&[&signed, &ed25519, &[3, 1, 0]]);
    let private = PrivateKeyDer::Pkcs8(private.as_ref().to_vec().into());
    let config =
        ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    config.with_single_cert(vec![certificate.into()], private).unwrap().into()
}

/// Forbids every request, and passes on its lines. Gives its URL.
fn forbidding_server(lines: mpsc::Sender<String>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let tls = tls();
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut client = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), socket);
            let head = BufReader::new(&mut client).lines().map_while(Result::ok);
            head.take_while(|line| !line.is_empty()).for_each(|line| _ = lines.send(line));
            let body = r#"{"kind":"Status","code":403,"message":"go away"}"#;
            let head = format!("HTTP/1.1 403 Forbidden\r\nContent-Length: {}", body.len());
            let _ = write!(client, "{head}\r\nConnection: close\r\n\r\n{body}");
        }
    });
    url
}

#[test]
fn listed_files_name_token_files_and_plugins_in_either_spelling() {
    let (sender, lines) = mpsc::channel();
    let server = forbidding_server(sender);
    let project = Project::new("");
    let cluster = format!(
        "current-context: a\r\ncontexts: [{{name: a, context: {{cluster: c, user: u}}}}]\r\n\
         clusters: [{{name: c, cluster: {{server: '{server}', insecure-skip-tls-verify: true}}}}]\r\n"
    );
    project.write("one/config", &cluster);
    project.write("two/keys/token", "from-file\r\n");
    project.write("two/bin/login.cmd", "@echo {\"status\": {\"token\": \"%~1-%WORD%\"}}\r\n");
    let exec = |command: &str| {
        format!(
            "exec: {{apiVersion: client.authentication.k8s.io/v1, command: '{command}', \
             args: [a], env: [{{name: WORD, value: b}}]}}"
        )
    };
    let absolute = |name| project.path(name).display().to_string();
    for (user, token) in [
        (r"tokenFile: keys\token".into(), "from-file"),
        (format!("tokenFile: '{}'", absolute("two/keys/token")), "from-file"),
        (exec(r".\bin\login.cmd"), "a-b"),
        (exec(&absolute("two/bin/login")), "a-b"),
        (exec("login"), "a-b"),
    ] {
        project.write("two/config", &format!("users:\r\n- name: u\r\n  user:\r\n    {user}\r\n"));
        let mut ivk = project.command(&["container", "list", "--ivk-engine", "kubernetes"]);
        ivk.env("KUBECONFIG", ["one/config", "absent", "two/config"].map(absolute).join(";"));
        finish(ivk.env("PATH", absolute("two/bin")).spawn().unwrap()).fails(1, "go away");
        let heard: Vec<_> = lines.try_iter().collect();
        assert!(
            heard.iter().any(|it| it.ends_with(&format!("Bearer {token}"))),
            "{user}: {heard:?}"
        );
    }
}
