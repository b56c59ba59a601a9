//! Limits, and clients that do not follow the protocol.

use crate::host::{Client, Host};
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};

const VERSION: &[u8] = b"SSH-2.0-test\r\n";
const STRICT: &str = "curve25519-sha256,kex-strict-c-v00@openssh.com";
const CIPHER: &str = "chacha20-poly1305@openssh.com";
const IGNORE: &[u8] = b"\x02\0\0\0\0";

fn string(text: impl AsRef<[u8]>) -> Vec<u8> {
    [&(text.as_ref().len() as u32).to_be_bytes(), text.as_ref()].concat()
}

fn packet(payload: &[u8]) -> Vec<u8> {
    let padding = 16 - (payload.len() + 5) % 8;
    string([&[padding as u8], payload, &vec![0; padding]].concat())
}

fn offer(methods: &str, cipher: &str, guessed: bool) -> Vec<u8> {
    let lists = [methods, "ssh-ed25519", cipher, cipher, "", "", "none", "none", "", ""];
    packet(&[&[20; 17][..], &lists.map(string).concat(), &[guessed.into(), 0, 0, 0, 0]].concat())
}

fn public_value(value: &[u8]) -> Vec<u8> {
    packet(&[&[30][..], &string(value)].concat())
}

/// All that the server sends to a client that says this and then no more.
fn reply(host: &Host, parts: &[&[u8]]) -> String {
    let mut socket = UnixStream::connect(host.socket()).unwrap();
    let _ = socket.write_all(&parts.concat());
    let _ = socket.shutdown(Shutdown::Write);
    let mut reply = Vec::new();
    let _ = socket.read_to_end(&mut reply);
    String::from_utf8_lossy(&reply).into()
}

#[track_caller]
fn refuses(parts: &[&[u8]], phrase: &str) {
    let reply = reply(&Host::start(), parts);
    assert!(reply.contains(phrase), "no {phrase:?} in {reply:?}");
}

/// The host key's name appears in the offer, and then in the key and in the signature.
fn answers(parts: &[&[u8]]) -> bool {
    reply(&Host::start(), parts).matches("ssh-ed25519").count() == 3
}

fn handshake(host: &Host) -> ssh2::Session {
    let mut session = ssh2::Session::new().unwrap();
    session.set_tcp_stream(UnixStream::connect(host.socket()).unwrap());
    session.handshake().unwrap();
    session
}

#[test]
fn other_protocols_are_turned_away() {
    refuses(&[b"GET / HTTP/1.1\r\n"], "only SSH 2.0");
    refuses(&[b"SSH-1.5-old\r\n"], "only SSH 2.0");
    refuses(&[&[b'S'; 300]], "limit of 255 bytes");
}

#[test]
fn a_packet_is_judged_by_its_length_before_it_arrives() {
    refuses(&[VERSION, &[0xff; 4]], "limit of 262144 bytes");
    refuses(&[VERSION, &[0, 0, 0, 4]], "length is wrong");
    refuses(&[VERSION, &[0, 0, 0, 13]], "length is wrong");
    refuses(&[VERSION, &string([11; 12])], "padding is wrong");
    refuses(&[VERSION, &string([3; 12])], "padding is wrong");
}

#[test]
fn a_key_exchange_needs_our_algorithms_and_a_valid_point() {
    refuses(&[VERSION, &offer(STRICT, "aes128-ctr", false)], &format!("algorithm {CIPHER}"));
    refuses(&[VERSION, &packet(&[20; 20])], "cut short");
    for point in [&[0; 32][..], &[9; 31]] {
        refuses(
            &[VERSION, &offer(STRICT, CIPHER, false), &public_value(point)],
            "value is invalid",
        );
    }
}

#[test]
fn a_strict_key_exchange_allows_no_other_packet() {
    let (ignore, value) = (packet(IGNORE), public_value(&[9; 32]));
    let (strict, lax) = (offer(STRICT, CIPHER, false), offer("curve25519-sha256", CIPHER, false));
    assert!(answers(&[VERSION, &strict, &value]));
    assert!(answers(&[VERSION, &ignore, &lax, &ignore, &value]));
    refuses(&[VERSION, &ignore, &strict, &value], "must be the first packet");
    refuses(&[VERSION, &strict, &ignore, &value], "out of place");
}

#[test]
fn a_guessed_packet_counts_only_if_the_guess_was_right() {
    let (value, other) = (public_value(&[9; 32]), public_value(b"for another method"));
    assert!(answers(&[VERSION, &offer(STRICT, CIPHER, true), &value]));
    assert!(answers(&[VERSION, &offer(&format!("other,{STRICT}"), CIPHER, true), &other, &value]));
}

#[test]
fn nothing_is_served_in_the_clear() {
    let service = packet(&[&[5][..], &string("ssh-userauth")].concat());
    refuses(&[VERSION, &service], "out of place");
    refuses(&[VERSION, &packet(&[21])], "out of place");
}

#[test]
fn a_session_before_authentication_ends_the_connection() {
    let host = Host::start();
    for asks_first in [false, true] {
        let session = handshake(&host);
        if asks_first {
            assert_eq!(session.auth_methods("anyone").unwrap(), "password");
        }
        assert!(session.channel_session().is_err());
        assert!(session.userauth_password("anyone", &host.token).is_err());
    }
}

#[test]
fn a_connection_has_six_tries() {
    let host = Host::start();
    let logs_in_after = |failures| {
        let session = handshake(&host);
        (0..failures).for_each(|_| assert!(session.userauth_password("anyone", "no").is_err()));
        session.userauth_password("anyone", &host.token).is_ok()
    };
    assert!(logs_in_after(5));
    assert!(!logs_in_after(6));
}

#[test]
fn a_connection_has_ten_sessions_at_a_time() {
    let host = Host::start();
    let session = handshake(&host);
    session.userauth_password("anyone", &host.token).unwrap();
    let mut channels: Vec<_> = (0..10).map(|_| session.channel_session().unwrap()).collect();
    assert!(session.channel_session().is_err());
    channels.pop();
    let mut last = session.channel_session().unwrap();
    last.exec("echo room").unwrap();
    assert_eq!(std::io::read_to_string(last).unwrap(), "room\n");
}

#[test]
fn clients_without_the_token_lock_nobody_out() {
    let host = Host::start();
    let early = handshake(&host);
    early.userauth_password("anyone", &host.token).unwrap();
    let _silent: Vec<_> = (0..200).map(|_| UnixStream::connect(host.socket()).unwrap()).collect();
    host.call(Client::Ivk, "echo served").prints("served\n");
    assert!(early.channel_session().is_ok());
}

#[test]
fn connections_that_have_logged_in_are_limited() {
    let host = Host::start();
    let sessions: Vec<_> = (0..128).map(|_| handshake(&host)).collect();
    for session in &sessions {
        session.userauth_password("anyone", &host.token).unwrap();
    }
    assert!(reply(&host, &[]).contains("limit of 128 connections"));
    host.call(Client::Ivk, "true").fails(1, &["limit of 128 connections"]);
}

#[test]
fn damaged_handshakes_leave_the_server_serving() {
    static PANICKED: AtomicBool = AtomicBool::new(false);
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let in_server = panic.location().is_some_and(|place| !place.file().starts_with("tests"));
        PANICKED.fetch_or(in_server, Ordering::SeqCst);
        report(panic);
    }));
    let host = Host::start();
    let whole = [VERSION, &offer(STRICT, CIPHER, false), &public_value(&[9; 32]), &packet(&[21])];
    let mut random = fastrand::Rng::with_seed(4253);
    for _ in 0..300 {
        let mut bytes = [&whole.concat()[..], &[7; 64]].concat();
        let place = random.usize(..bytes.len());
        bytes[place] = random.u8(..);
        reply(&host, &[&bytes]);
        assert!(!PANICKED.load(Ordering::SeqCst), "{}", bytes.escape_ascii());
    }
    host.call(Client::Ivk, "echo served").prints("served\n");
}
