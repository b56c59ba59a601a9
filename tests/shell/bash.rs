//! What bash's scripts need that cannot be compared with bash in `cases/`.

use crate::sh;
use crate::support::Sandbox;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, UdpSocket};

#[test]
fn a_tcp_path_is_a_connection_for_built_ins_and_programs() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let server = std::thread::spawn(move || {
        let (mut peer, _) = listener.accept().unwrap();
        let mut line = String::new();
        BufReader::new(&peer).read_line(&mut line).unwrap();
        writeln!(peer, "got {line}and more").unwrap();
    });
    let outcome = sh(&format!(
        "exec 3<>/dev/tcp/127.0.0.1/{port}; echo ping >&3; read -r x <&3; echo $x; /bin/cat <&3"
    ));
    assert_eq!(outcome.out(), "got ping\nand more\n", "{}", outcome.err());
    server.join().unwrap();
}

#[test]
fn a_udp_path_sends_datagrams() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = socket.local_addr().unwrap().port();
    assert_eq!(sh(&format!("echo count:1 >/dev/udp/127.0.0.1/{port}")).status, 0);
    let mut datagram = [0; 64];
    let length = socket.recv(&mut datagram).unwrap();
    assert_eq!(&datagram[..length], b"count:1\n");
}

#[test]
fn a_connection_that_fails_names_its_cause() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    drop(listener);
    for (port, cause) in [(port.to_string(), "refused"), ("70000".into(), "up to 65535")] {
        let outcome = sh(&format!("true </dev/tcp/127.0.0.1/{port}"));
        assert_eq!(outcome.status, 1);
        assert!(outcome.err().contains(cause), "{}", outcome.err());
    }
}

#[test]
fn a_match_past_the_limit_ends_the_script() {
    let outcome = sh(r#"printf -v text %0200d 0; regex='^(0*)*(0*)*(0*)*\1\2\3x'
        if [[ $text =~ $regex ]]; then echo match; else echo no match; fi"#);
    assert_eq!((outcome.status, outcome.out().as_str()), (2, ""));
    assert!(outcome.err().contains("limit"), "{}", outcome.err());
}

#[test]
fn a_machine_without_bash_runs_it_with_this_shell() {
    let outcome = sh("PATH=/nowhere; bash -c 'echo ${BASH_VERSINFO[0]}'");
    assert_eq!(outcome.out(), "5\n", "{}", outcome.err());
}

#[test]
fn a_commands_script_knows_that_it_is_the_main_one() {
    const SCRIPT: &str = "#!/bin/bash\n[[ ${BASH_SOURCE[0]} == \"$0\" ]] && echo \"${0##*/}\"\n";
    let sandbox = Sandbox::new();
    sandbox.write("tool.sh", SCRIPT);
    for (script, name) in [("./tool.sh", "tool.sh\n"), (SCRIPT, "invowk\n")] {
        let implementation = format!(
            r#"{{script: {script:?}, runtimes: [{{name: "virtual"}}], platforms: [{{name: "linux"}}, {{name: "macos"}}]}}"#
        );
        sandbox.write(
            "invowkfile.cue",
            format!(r#"cmds: [{{name: "a", implementations: [{implementation}]}}]"#),
        );
        let outcome = sandbox.run(["cmd", "a"]);
        assert_eq!(outcome.out(), name, "{}", outcome.err());
    }
}
