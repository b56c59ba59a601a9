//! A loopback HTTP or HTTPS server whose answers depend only on the request.

use crate::support::{Running, Sandbox};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Serves until the test process ends. `/file` is `file`. Gives the URL.
pub fn http(file: &[u8]) -> String {
    serve(file, None)
}

/// The same with a certificate from a new authority, which is left in `ca.pem`.
pub fn https(sandbox: &Sandbox, file: &[u8]) -> Option<String> {
    https_as(sandbox, "server", file)
}

/// `identity` is `server`, or `ca` for the authority's own certificate.
pub fn https_as(sandbox: &Sandbox, identity: &str, file: &[u8]) -> Option<String> {
    crate::support::program("openssl")?;
    let mut openssl = sandbox.command("sh");
    let script = r#"
        new() { openssl req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 "$@" 2>/dev/null; }
        new -subj /CN=authority -keyout ca.key -out ca.pem -addext subjectAltName=IP:127.0.0.1
        new -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"#;
    openssl.args(["-ec", script]);
    Running::start(openssl).close_stdin().finish().prints("");
    let chain =
        vec![CertificateDer::from_pem_file(sandbox.path(format!("{identity}.pem"))).unwrap()];
    let key = PrivateKeyDer::from_pem_file(sandbox.path(format!("{identity}.key"))).unwrap();
    #[expect(deprecated, reason = "it is the only provider in the build")]
    let provider = rustls::crypto::ring::default_provider();
    let config = rustls::ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .unwrap();
    Some(serve(file, Some(config.into())))
}

/// Serves on a socket in the file system.
pub fn local(path: &std::path::Path, file: &[u8]) {
    let listener = std::os::unix::net::UnixListener::bind(path).unwrap();
    let site = Site { file: file.to_vec(), visits: AtomicUsize::new(0) };
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|stream| drop(site.answer(stream)))
    });
}

/// Answers every request with these bytes, and then resets the connection or closes it.
pub fn raw(reply: &'static [u8], resets: bool) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(reply);
            if resets {
                rustix::net::sockopt::set_socket_linger(&stream, Some(Default::default())).unwrap();
            }
        }
    });
    url
}

fn serve(file: &[u8], tls: Option<Arc<rustls::ServerConfig>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!(
        "{}://{}",
        if tls.is_some() { "https" } else { "http" },
        listener.local_addr().unwrap()
    );
    let site = Arc::new(Site { file: file.to_vec(), visits: AtomicUsize::new(0) });
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (site, tls) = (site.clone(), tls.clone());
            std::thread::spawn(move || match tls {
                Some(config) => site.answer(rustls::StreamOwned::new(
                    rustls::ServerConnection::new(config).unwrap(),
                    stream,
                )),
                None => site.answer(stream),
            });
        }
    });
    url
}

struct Site {
    file: Vec<u8>,
    visits: AtomicUsize,
}

impl Site {
    fn answer(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        let mut served = 1;
        while self.answer_one(&mut stream, served)? {
            served += 1;
        }
        Ok(())
    }

    /// Says whether the connection stays open. `served` counts its requests.
    fn answer_one(
        &self,
        stream: &mut BufReader<impl Read + Write>,
        served: usize,
    ) -> io::Result<bool> {
        let head: Vec<_> = stream
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let [method, target, _] =
            head.first().map_or(Vec::new(), |line| line.split(' ').collect())[..]
        else {
            return Ok(false);
        };
        let header = |name: &str| {
            let mut fields = head.iter().filter_map(|line| line.split_once(": "));
            fields.find(|field| field.0.eq_ignore_ascii_case(name)).map_or("", |field| field.1)
        };
        let mut body = vec![0; header("content-length").parse().unwrap_or(0)];
        stream.read_exact(&mut body)?;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let from =
            header("range").trim_start_matches("bytes=").trim_end_matches('-').parse::<usize>();
        let (status, extra, body) = match (path, from) {
            ("/file" | "/a%20b", Ok(from)) if from >= self.file.len() => (416, String::new(), Vec::new()),
            ("/file", Ok(from)) => {
                let range = format!("content-range: bytes {from}-{}/{}\r\n", self.file.len() - 1, self.file.len());
                (206, range, self.file[from..].to_vec())
            }
            ("/file" | "/a%20b" | "/", _) => (200, String::new(), self.file.clone()),
            ("/echo", _) => {
                let shown = ["authorization", "x-test", "content-type"].map(header).join("|");
                (200, String::new(), [format!("{method}|{query}|{shown}|").as_bytes(), &body].concat())
            }
            ("/301" | "/303" | "/307", _) => (path[1..].parse().unwrap(), format!("location: {query}\r\n"), b"moved".to_vec()),
            ("/loop", _) => (302, "location: loop\r\n".into(), Vec::new()),
            ("/flaky", _) if self.visits.fetch_add(1, Ordering::Relaxed).is_multiple_of(2) => (503, String::new(), Vec::new()),
            ("/flaky", _) => (200, String::new(), b"at last".to_vec()),
            ("/silent", _) => return Ok(false),
            ("/count", _) => (200, String::new(), served.to_string().into()),
            ("/unchanged", _) => (304, String::new(), Vec::new()),
            ("/later", _) => (503, "Retry-After: 3000\r\n".into(), b"busy".to_vec()),
            ("/header", _) => (200, String::new(), head.iter().filter(|line| line.starts_with(query)).flat_map(|line| line.bytes()).collect()),
            ("/named", _) => {
                let fields = "Content-Disposition: attachment; filename=\"../a; b\"\r\nLast-Modified: Sun, 06 Nov 1994 08:49:37 GMT\r\n";
                (200, fields.into(), self.file.clone())
            }
            ("/gzip", _) => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
                encoder.write_all(&self.file)?;
                (200, "Content-Encoding: gzip\r\n".into(), encoder.finish()?)
            }
            ("/enter", _) => {
                let cookies = ["a=1", "b=2; Path=/elsewhere", "c=3; Secure", "d=4; Max-Age=0", "e=5; Domain=example.com"];
                let fields: String = cookies.map(|cookie| format!("Set-Cookie: {cookie}\r\n")).concat();
                (302, fields + "Location: /header?Cookie\r\n", Vec::new())
            }
            ("/Basic" | "/Digest", _) if header("authorization").is_empty() => {
                (401, format!("WWW-Authenticate: {} realm=\"a, b\", nonce=\"n\"\r\n", &path[1..]), Vec::new())
            }
            ("/Basic" | "/Digest", _) => {
                let answer = header("authorization");
                (200, String::new(), answer.split(", ").find(|part| part.starts_with("response")).unwrap_or(answer).into())
            }
            // Each connection gives four bytes more.
            ("/breaking", from) => {
                let from = from.unwrap_or(0);
                let length = self.file.len();
                let status = if from == 0 { "200 OK".into() } else { format!("206 Part\r\nContent-Range: bytes {from}-{}/{length}", length - 1) };
                write!(stream.get_mut(), "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n", length - from)?;
                return stream.get_mut().write_all(&self.file[from..length.min(from + 4)]).map(|()| false);
            }
            ("/chunked", _) => return stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\nconnection: close\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n").map(|()| false),
            ("/short" | "/stall", _) => {
                stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\npart")?;
                return if path == "/stall" { stream.fill_buf().map(|_| false) } else { Ok(false) };
            }
            _ if path.starts_with("http:") => (200, String::new(), b"from the proxy".to_vec()),
            _ => (404, String::new(), b"no such page".to_vec()),
        };
        let stream = stream.get_mut();
        let status = ureq::http::StatusCode::from_u16(status).unwrap();
        stream.write_all(
            format!("HTTP/1.1 {status}\r\n{extra}Content-Length: {}\r\n\r\n", body.len())
                .as_bytes(),
        )?;
        stream.write_all(if method == "HEAD" { b"" } else { &body })?;
        stream.flush().map(|()| true)
    }
}
