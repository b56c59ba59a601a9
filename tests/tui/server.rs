//! The prompt server of `ivk -i`, spoken to as a script would.

use crate::support::wait_until;
use crate::window::{Window, sandbox};
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

struct Server {
    window: Window,
    address: String,
    token: String,
}

fn interactive(script: &str) -> Window {
    let sandbox = sandbox();
    sandbox
        .write("invowkfile.cue", format!(r#"cmds: [{{name: "it", script: {}}}]"#, json!(script)));
    Window::open_in(sandbox, "exec ivk -i cmd it >&2")
}

impl Server {
    fn start() -> Self {
        let window =
            interactive("mkfifo end; echo $INVOWK_TUI_ADDR $INVOWK_TUI_TOKEN >where; read x <end");
        let line = window.sandbox.wait_for_line("where");
        let (url, token) = line.split_once(' ').unwrap();
        Self { address: url.strip_prefix("http://").unwrap().into(), token: token.into(), window }
    }

    fn send(&self, request: impl AsRef<[u8]>) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(request.as_ref()).unwrap();
        stream
    }

    fn head(&self, fields: &str) -> String {
        format!("POST /tui HTTP/1.1\r\nAuthorization: Bearer {}\r\n{fields}\r\n\r\n", self.token)
    }

    fn post(&self, body: &str) -> TcpStream {
        self.send(self.head(&format!("Content-Length: {}", body.len())) + body)
    }

    fn ask(&self, component: &str, options: Value) -> TcpStream {
        self.post(&json!({"component": component, "options": options}).to_string())
    }

    /// Gives what stays on the screen.
    fn end(self) -> String {
        self.window.sandbox.write("end", "\n");
        let (status, _, left) = self.window.finish();
        assert_eq!(status, 0);
        left
    }
}

fn reply(mut stream: TcpStream) -> (u16, String) {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    (text[9..12].parse().unwrap(), text.split_once("\r\n\r\n").unwrap().1.trim_end().into())
}

#[test]
fn each_component_gives_its_result() {
    let server = Server::start();
    server.window.sandbox.write("pick/me", "");
    let pick = server.window.sandbox.path("pick");
    for (component, options, keys, result) in [
        ("input", json!({"value": "a", "unknown": 1}), "b\r", json!({"value": "ab"})),
        ("textarea", json!({}), "a\rb\x04", json!({"value": "a\nb"})),
        ("confirm", json!({"default": true}), "\r", json!({"confirmed": true})),
        ("choose", json!({"options": ["a", "b"]}), "j\r", json!({"selected": ["b"]})),
        ("filter", json!({"options": ["a", "b"]}), "b\r", json!({"selected": ["b"]})),
        ("file", json!({"path": pick}), "\r", json!({"path": pick.join("me")})),
        (
            "table",
            json!({"columns": ["n"], "rows": [["1"], ["2"]]}),
            "j\r",
            json!({"selected_row": ["2"], "selected_index": 1}),
        ),
        ("pager", json!({"content": "text"}), "q", json!({})),
    ] {
        let call = server.ask(component, options);
        server.window.sees(" • ").types(keys);
        assert_eq!(reply(call), (200, json!({"result": result}).to_string()));
        wait_until("the prompt to go", || !server.window.screen().contents().contains(" • "));
    }
    assert_eq!(server.end(), "");
}

#[test]
fn some_components_ask_nothing() {
    let server = Server::start();
    let empty = (200, r#"{"result":{}}"#.into());
    assert_eq!(reply(server.ask("spin", json!({"title": "t"}))), empty);
    assert_eq!(
        reply(server.ask("write", json!({"text": "hi", "border": "normal", "padding": [0, 1]}))),
        empty
    );
    let table = server.ask("table", json!({"rows": [["1"]], "print": true}));
    assert_eq!(reply(table), (200, r#"{"result":{"selected_index":-1}}"#.into()));
    assert_eq!(server.end(), "┌────┐\n│ hi │\n└────┘\n╭───╮\n│ 1 │\n╰───╯");
}

#[test]
fn a_bad_request_gets_its_status_and_draws_nothing() {
    let server = Server::start();
    assert!(server.address.starts_with("127.0.0.1:") && server.token.len() == 64);
    let with_token = |token: &str| {
        server.send(format!("POST /tui HTTP/1.1\r\nAuthorization: Bearer {token}\r\n\r\n"))
    };
    let huge = " ".repeat((16 << 20) + 1);
    let chunked = server.head("Transfer-Encoding: chunked");
    for (call, status, phrase) in [
        (server.send("GET /health HTTP/1.1\r\n\r\n"), 200, "ok"),
        (server.send("GET /tui HTTP/1.1\r\n\r\n"), 405, "method not allowed"),
        (server.send("GET /other HTTP/1.1\r\n\r\n"), 404, "not found"),
        (server.send("POST /tui HTTP/1.1\r\n\r\n"), 401, "unauthorized"),
        (with_token(&server.token[1..]), 401, "unauthorized"),
        (with_token(&"0".repeat(64)), 401, "unauthorized"),
        (server.post("{"), 400, "invalid JSON"),
        (server.post(&"[".repeat(100_000)), 400, "invalid JSON"),
        (server.ask("style", json!({})), 400, "invalid component type"),
        (server.post(r#"{"component": "input"}"#), 200, "`options` must be"),
        (server.ask("input", json!({"width": -1})), 200, "`width` must be"),
        (server.ask("choose", json!({"options": ["a"], "cursor": ">"})), 200, "`cursor`"),
        (server.send("nonsense\r\n\r\n"), 400, "request line"),
        (server.send(server.head("Content-Length: 1\r\nContent-Length: 2")), 400, "Content-Length"),
        (server.send(server.head(&format!("X: {}", &huge[..70_000]))), 400, "limit of 64 KiB"),
        (server.send(server.head("Content-Length: 99999999999")), 413, "limit of 16 MiB"),
        (
            server.send(format!("{chunked}{:x}\r\n{huge}\r\n0\r\n\r\n", huge.len())),
            413,
            "limit of 16 MiB",
        ),
    ] {
        let got = reply(call);
        assert!(
            got.0 == status && got.1.contains(phrase),
            "expected {status} {phrase}, got {got:?}"
        );
    }
    assert_eq!(server.window.terminal.text(), "");
    server.end();
}

#[test]
fn stalled_clients_block_nobody() {
    let server = Server::start();
    let _stalled: Vec<_> = (0..300).map(|_| server.send("POST /tui HT")).collect();
    let _half_sent = server.send(server.head("Content-Length: 100") + "{");
    let call = server.ask("confirm", json!({"title": "Through?"}));
    server.window.sees("Through?").types("\x1b");
    assert_eq!(reply(call), (200, r#"{"cancelled":true}"#.into()));
    server.end();
}

#[test]
fn prompts_take_turns_and_one_closes_when_its_client_leaves() {
    let server = Server::start();
    let first = server.ask("input", json!({"title": "First"}));
    server.window.sees("First");
    let second = server.ask("input", json!({"title": "Second"}));
    assert!(!server.window.types("abc").sees("> abc").terminal.text().contains("Second"));
    first.shutdown(Shutdown::Write).unwrap();
    assert_eq!(reply(first), (408, r#"{"error":"request cancelled"}"#.into()));
    server.window.sees("Second").types("x\r");
    assert_eq!(reply(second), (200, r#"{"result":{"value":"x"}}"#.into()));
    assert_eq!(server.end(), "");
}

#[test]
fn the_end_of_the_command_closes_its_prompt() {
    let server = Server::start();
    let call = server.ask("pager", json!({"content": "Still here"}));
    server.window.sees("Still here");
    assert_eq!(server.end(), "");
    assert_eq!(reply(call), (503, r#"{"error":"server shutting down"}"#.into()));
}

#[test]
fn a_delegated_file_prompt_starts_where_the_script_is() {
    let window = interactive("mkdir -p a/b; echo >a/b/c; cd a; echo got $(ivk tui file b)");
    window.sees("> c").types("\r");
    assert_eq!(window.finish().2, "got b/c");
}

#[test]
fn one_token_can_queue_only_so_many_prompts() {
    let server = Server::start();
    let ask = || {
        let mut call = server.send(server.head("Expect: 100-continue\r\nContent-Length: 2"));
        let mut status = [0; 12];
        call.read_exact(&mut status).unwrap();
        (status.ends_with(b"100"), call)
    };
    let waiting: Vec<_> = (0..64).map(|_| ask()).collect();
    assert!(waiting.iter().all(|(is_admitted, _)| *is_admitted));
    let (status, body) = reply(server.ask("confirm", json!({})));
    assert!(status == 429 && body.contains("limit of 64"), "{status} {body}");
    drop(waiting);
    wait_until("a place to come free", || ask().0);
    server.end();
}
