//! The shared cache, on a real nginx with WebDAV. Each sandbox is a machine of its own.

use crate::cache::{cached, files_in, makes, outputs, project, runs, stored_files};
use crate::support::{Running, Sandbox, program, wait_until};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::fs;
use std::io::{self, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;

struct Server {
    nginx: Running,
    files: Sandbox,
    port: u16,
}

impl Server {
    fn start() -> Option<Self> {
        let nginx = Some(PathBuf::from("/usr/sbin/nginx"))
            .filter(|it| it.exists())
            .or_else(|| program("nginx"))?;
        let files = Sandbox::new();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path temp;"));
        let user = if rustix::process::geteuid().is_root() { "user root;" } else { "" };
        let settings = format!(
            r#"{user} daemon off; master_process off; pid pid; events {{}}
            http {{ access_log requests; {}
                server {{ listen 127.0.0.1:{port}; root store; client_max_body_size 0;
                    dav_methods PUT; create_full_put_path on;
                    if ($http_authorization != "Bearer sesame") {{ return 401; }} }} }}"#,
            temporary.concat()
        );
        let mut command = files.write("nginx.conf", settings).command(nginx);
        command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(files.dir());
        let nginx = Running::start(command);
        files.wait_for_line("pid");
        Some(Self { nginx, files, port })
    }

    fn reader(&self, sandbox: Sandbox) -> Sandbox {
        sandbox
            .env("IVK_CACHE_URL", format!("http://127.0.0.1:{}/team/", self.port))
            .env("IVK_CACHE_TOKEN", "sesame")
    }

    fn writer(&self, sandbox: Sandbox) -> Sandbox {
        self.reader(sandbox).env("IVK_CACHE_WRITE", "1")
    }

    fn stored(&self, part: &str) -> Vec<PathBuf> {
        files_in(self.files.path("store/team").join(part))
    }
}

#[track_caller]
fn runs_with_one_warning(sandbox: &Sandbox, phrase: &str) {
    let before = runs(sandbox);
    let outcome = sandbox.cmd("x");
    let said = outcome.err();
    assert!(
        outcome.status == 0 && said.matches("warning").count() == 1 && said.contains(phrase),
        "{outcome:?}"
    );
    assert!(runs(sandbox) > before);
}

#[test]
fn a_cold_machine_gets_what_a_writer_made_and_a_reader_sends_nothing() {
    let Some(server) = Server::start() else { return };
    makes(&server.reader(project()), "1");
    assert!(!server.files.read("requests").contains("PUT"));
    let writer = server.writer(project());
    makes(&writer, "1");
    for blob in server.stored("cas") {
        let name = blob.file_name().unwrap().to_str().unwrap();
        writer.sh(&format!("sha256sum <{}", blob.display())).shows(&[name]);
    }
    let cold = server.reader(project());
    makes(&cold, "1");
    assert_eq!((runs(&cold), outputs(&cold)), (0, outputs(&writer)));
    // Now it is warm, and needs no server.
    drop(server);
    makes(cold.write("out/large", ""), "1");
    assert_eq!(runs(&cold), 0);
}

#[test]
fn the_configuration_can_name_the_server() {
    let Some(server) = Server::start() else { return };
    let sandbox = project().env("IVK_CACHE_TOKEN", "sesame");
    let url = format!("http://127.0.0.1:{}/team", server.port);
    for (key, value) in
        [("cache.url", &url[..]), ("cache.write", "true"), ("cache.max_size", "1GiB")]
    {
        sandbox.run(["config", "set", key, value]).shows(&[]);
    }
    sandbox.run(["cache", "show"]).shows(&[&url, "read and write", "of 1.0 GiB"]);
    makes(&sandbox, "1");
    assert_eq!(server.stored("ac").len(), 1);
}

#[test]
fn a_corrupt_or_cut_file_on_the_server_is_a_miss_that_a_writer_mends() {
    for index in 0..4 {
        let Some(server) = Server::start() else { return };
        let first = server.writer(project());
        makes(&first, "1");
        let file = &stored_files(server.files.path("store/team"))[index];
        let mut bytes = fs::read(file).unwrap();
        match index % 2 {
            0 => bytes[0] ^= 1,
            _ => _ = bytes.pop(),
        }
        fs::write(file, bytes).unwrap();
        runs_with_one_warning(&server.writer(project()), "damaged entry");
        let cold = server.reader(project());
        makes(&cold, "1");
        assert_eq!((runs(&cold), outputs(&cold)), (0, outputs(&first)));
    }
}

#[test]
fn a_cut_upload_leaves_no_entry() {
    let Some(server) = Server::start() else { return };
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/team", proxy.local_addr().unwrap());
    let port = server.port;
    std::thread::spawn(move || {
        for mut client in proxy.incoming().flatten() {
            let mut upstream = TcpStream::connect(("127.0.0.1", port)).unwrap();
            let [mut from, mut to] = [&upstream, &client].map(|stream| stream.try_clone().unwrap());
            std::thread::spawn(move || io::copy(&mut from, &mut to));
            let _ = io::copy(&mut (&mut client).take(100_000), &mut upstream);
            [client, upstream].iter().for_each(|stream| _ = stream.shutdown(Shutdown::Both));
        }
    });
    runs_with_one_warning(&server.writer(project()).env("IVK_CACHE_URL", url), "cannot be written");
    assert!(server.stored("ac").is_empty());
    makes(&server.reader(project()), "1");
}

fn graph() -> Sandbox {
    let command = |index| {
        json!({"name": format!("n{index}"), "cache": true, "sources": ["in"], "outputs": [format!("out/{index}")],
            "script": format!("echo >>log; mkdir -p out; seq 2000{index} >out/{index}")})
    };
    let needs: Value = (0..5).map(|index| format!("n{index}")).collect();
    let sandbox = Sandbox::with_commands(
        (0..5).map(command).chain([json!({"name": "x", "needs": needs})]).collect(),
    );
    sandbox.write("in", "").write("log", "");
    sandbox
}

#[test]
fn a_server_that_stalls_refuses_or_is_down_is_one_warning() {
    let Some(server) = Server::start() else { return };
    runs_with_one_warning(&server.writer(graph()).env("IVK_CACHE_TOKEN", "wrong"), "401");
    server.nginx.signal(Signal::STOP);
    runs_with_one_warning(&server.writer(graph()), "cannot be read");
    let down = server.writer(graph());
    drop(server);
    runs_with_one_warning(&down, "cannot be read");
}

#[test]
fn a_signal_does_not_wait_for_the_server() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let sandbox =
        project().env("IVK_CACHE_URL", format!("http://{}", silent.local_addr().unwrap()));
    let running = sandbox.start(["cmd", "x"]);
    let _connection = silent.accept().unwrap();
    running.signal(Signal::TERM);
    running.finish().exits(143, "");
    assert_eq!(runs(&sandbox), 0);
}

#[test]
fn an_entry_that_names_a_path_outside_the_outputs_is_refused() {
    let Some(server) = Server::start() else { return };
    let script = "echo >>log; mkdir -p out; ln -s .. out/a; cp in out/abcdefgh";
    let machine = || cached("native", script, json!({"outputs": ["out"]}));
    server.writer(machine()).cmd("x").prints("");
    let entry = &server.stored("ac")[0];
    let genuine = fs::read(entry).unwrap();
    let find = |text: &[u8]| genuine.windows(text.len()).position(|part| part == text).unwrap();
    for path in ["out/../stray", "out/a/strays", "pwned/strays", "../home/strr", "out/.git/cfg"] {
        let mut forged = genuine[..genuine.len() - 32].to_vec();
        forged[find(b"out/abcdefgh")..][..12].copy_from_slice(path.as_bytes());
        let sum = ring::digest::digest(&ring::digest::SHA256, &forged[find(b"ivk cache")..]);
        fs::write(entry, [&forged, sum.as_ref()].concat()).unwrap();
        let sandbox = server.reader(machine());
        runs_with_one_warning(&sandbox, "damaged entry");
        assert!(!sandbox.path(path).exists(), "{path}");
    }
}

#[test]
fn many_writers_at_once_leave_whole_entries() {
    let Some(server) = Server::start() else { return };
    let local = tempfile::tempdir().unwrap();
    let writers: Vec<_> =
        (0..6).map(|_| server.writer(graph()).env("IVK_CACHE_DIR", local.path())).collect();
    let all: Vec<_> = writers.iter().map(|writer| writer.start(["cmd", "x"])).collect();
    all.into_iter().for_each(|running| running.finish().prints(""));
    wait_until("the entries", || server.stored("ac").len() == 5);
    for cold in [server.reader(graph()), graph().env("IVK_CACHE_DIR", local.path())] {
        cold.cmd("x").prints("");
        assert_eq!((runs(&cold), outputs(&cold)), (0, outputs(&writers[0])));
    }
}
