//! Real repositories, served by `git http-backend` over HTTPS and by sshd, on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};

use crate::support::{self, Running, Sandbox};

/// How the server behaves, and what it has seen.
#[derive(Default)]
pub struct State {
    /// As `user:password`.
    pub demands: Option<String>,
    pub is_down: bool,
    pub cuts_packs: bool,
    /// No request is answered until this many have come.
    pub waits_for: usize,
    pub requests: usize,
    pub logins: Vec<String>,
}

pub struct Server {
    /// Its project directory holds the repositories.
    pub host: Sandbox,
    pub address: String,
    state: Mutex<State>,
}

impl Server {
    pub fn start() -> Option<Arc<Self>> {
        support::program("git").and(support::program("openssl"))?;
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let server = Arc::new(Self { host: Sandbox::new(), address, state: Mutex::default() });
        server.shell(
            "git config --global user.name A; git config --global user.email a@example.com
            openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test \
                -addext subjectAltName=IP:127.0.0.1 -keyout key -out certificate 2>/dev/null",
        );
        let tls = Arc::new(server.tls());
        let weak = Arc::downgrade(&server);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(server) = weak.upgrade() else { return };
                let connection = rustls::ServerConnection::new(tls.clone()).unwrap();
                stream.set_nodelay(true).unwrap();
                std::thread::spawn(move || {
                    server.answer(rustls::StreamOwned::new(connection, stream))
                });
            }
        });
        Some(server)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn certificate(&self) -> PathBuf {
        self.host.path("certificate")
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let mut command = self.host.command("/bin/sh");
        command.args(["-ec", script]);
        let outcome = Running::start(command).close_stdin().finish();
        assert_eq!(outcome.status, 0, "{outcome:?}");
        outcome.out().trim().into()
    }

    /// Starts an sshd that admits one key, and gives the text of a client's configuration.
    pub fn start_sshd(&self) -> Option<(Running, String)> {
        support::root().and(support::program("ssh"))?;
        let sshd = support::program("/usr/sbin/sshd")?;
        self.shell("mkdir -p /run/sshd; for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done");
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let here = self.host.dir().display().to_string();
        let settings = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {here}/host\nAuthorizedKeysFile {here}/user.pub
            StrictModes no\nPidFile none\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        );
        self.host.write("sshd_config", settings);
        self.host.write("known", format!("[127.0.0.1]:{port} {}", self.host.read("host.pub")));
        let mut command = self.host.command(sshd);
        command.args(["-D", "-e", "-f", &format!("{here}/sshd_config")]);
        let running = Running::start(command);
        running.wait_for_stderr("Server listening");
        let client = format!(
            "Host forge\nHostName 127.0.0.1\nPort {port}\nUser root\nIdentityFile {here}/user
            IdentitiesOnly yes\nUserKnownHostsFile {here}/known\n"
        );
        Some((running, client))
    }

    fn tls(&self) -> rustls::ServerConfig {
        let chain = vec![CertificateDer::from_pem_file(self.certificate()).unwrap()];
        let key = PrivateKeyDer::from_pem_file(self.host.path("key")).unwrap();
        #[expect(deprecated, reason = "it is the only provider in the build")]
        let provider = rustls::crypto::ring::default_provider();
        let versions = rustls::ServerConfig::builder_with_provider(provider.into());
        let builder = versions.with_safe_default_protocol_versions().unwrap();
        builder.with_no_client_auth().with_single_cert(chain, key).unwrap()
    }

    fn answer(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        let lines = stream.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let mut body = vec![0; header(&head, "Content-Length").parse().unwrap_or(0)];
        stream.read_exact(&mut body)?;
        let login = header(&head, "Authorization").strip_prefix("Basic ");
        let login = login.map(|it| String::from_utf8(BASE64_STANDARD.decode(it).unwrap()).unwrap());
        self.state().requests += 1;
        self.state().logins.extend(login.clone());
        support::wait_until("other requests", || {
            let state = self.state();
            state.requests >= state.waits_for
        });
        let demanded = self.state().demands.clone();
        let (status, reply) = if head.is_empty() || self.state().is_down {
            return Ok(());
        } else if demanded.is_some() && login != demanded {
            ("401 Unauthorized", b"WWW-Authenticate: Basic realm=\"git\"\r\n\r\n".to_vec())
        } else {
            let reply = self.backend(&head, &body);
            (if reply.starts_with(b"Status: 404") { "404 Not Found" } else { "200 OK" }, reply)
        };
        let length = reply.len() - memchr::memmem::find(&reply, b"\r\n\r\n").unwrap() - 4;
        let is_cut = self.state().cuts_packs && memchr::memmem::find(&reply, b"PACK").is_some();
        let stream = stream.get_mut();
        write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n")?;
        stream.write_all(&reply[..reply.len() - if is_cut { length / 2 } else { 0 }])?;
        stream.flush()
    }

    fn backend(&self, head: &[String], body: &[u8]) -> Vec<u8> {
        let words: Vec<_> = head[0].split(' ').collect();
        let (path, query) = words[1].split_once('?').unwrap_or((words[1], ""));
        let mut command = self.host.command("git");
        command.arg("http-backend").env("GIT_PROJECT_ROOT", self.host.dir()).envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REQUEST_METHOD", words[0]),
            ("PATH_INFO", path),
            ("QUERY_STRING", query),
            ("CONTENT_TYPE", header(head, "Content-Type")),
            ("HTTP_CONTENT_ENCODING", header(head, "Content-Encoding")),
            ("GIT_PROTOCOL", header(head, "Git-Protocol")),
        ]);
        Running::start(command).feed(body).finish().stdout
    }
}

fn header<'a>(head: &'a [String], name: &str) -> &'a str {
    head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default()
}
