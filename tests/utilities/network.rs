//! `curl` and `wget`, against the host's and on loopback servers.

use crate::compare::{Comparison, bare};
use crate::server;
use crate::support::{self, Running, Sandbox};
use rustix::net::{self, AddressFamily, SocketType};
use rustix::process::Signal;
use std::net::SocketAddr;

/// `$U` and `$V` are two servers, and `$CLOSED` a port of ours on which nothing listens.
#[track_caller]
fn same_downloads(program: &str, scripts: &str) {
    let Some(_) = support::program(program) else { return };
    let closed = net::socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
    net::bind(&closed, &SocketAddr::from(([127, 0, 0, 1], 0))).unwrap();
    let address = SocketAddr::try_from(net::getsockname(&closed).unwrap()).unwrap();
    let mut comparison = Comparison::new();
    comparison.file(
        "servers",
        format!(
            "U={} V={} CLOSED=http://{address}",
            server::http(b"0123456789"),
            server::http(b"other")
        ),
    );
    for (index, script) in scripts.trim().lines().enumerate() {
        comparison.case(format!(". ./servers; mkdir {index}; cd {index}; {}; s=$?; /bin/grep -rs . | /usr/bin/sort; exit $s", script.trim()));
    }
    comparison.check();
}

#[test]
fn curl_downloads_as_the_host_does() {
    same_downloads(
        "curl",
        r#"
        curl -fsSL $U/file $U/chunked
        curl -fsSL -o out "$U/301?/file"; curl -sO $U/file?x=1; curl -s --create-dirs -o a/b/c $U/file
        curl -s --output-dir . -o one -o two $U/file $V/file $U/file
        curl -s "$U/301?/file" -w ' %{http_code} %{redirect_url}\n'
        curl -sL "$U/301?a/../file" -o /dev/null -w '%{url_effective} %{num_redirects} %{size_download}'
        curl -s $U/missing
        curl -fs -o out $U/missing
        curl -fsS $U/missing
        curl -s --fail-with-body $U/missing
        curl -sI $U/file; curl -siL "$U/303?/file"; curl -s -D head $U/file
        curl -s -H 'X-Test: a b' -u me:secret $U/echo; curl -s -X DELETE $U/echo?q
        echo 'c=3' >f; curl -s -d a=1 -d @f $U/echo; curl -s --data-binary @- $U/echo <f; curl -s --json '{}' $U/echo
        curl -sL -d a=1 "$U/301?/echo" "$U/307?/echo"; curl -s -X POST $U/echo
        curl -sL -H 'Authorization: token' -H 'X-Test: kept' "$U/301?/echo" "$U/301?$V/echo"
        curl -sL --max-redirs 3 -w '%{http_code}' $U/loop
        curl -fs --retry 2 --retry-delay 1 $U/flaky
        printf 0123 >f; curl -s -C - -o f $U/file; curl -s -r 7- $U/file
        curl -s $U/short
        curl -s $U/silent
        curl -s -m 0.2 $U/stall >/dev/null
        curl -s -w '%{http_code}' $CLOSED
        curl -s -o no/where $U/file
        curl -s --proto =https --tlsv1.2 $U/file
        http_proxy=$V curl -s $U/file; curl -s -x $V $U/file; http_proxy=$V no_proxy=x,127.0.0.1 curl -s $U/file
        curl -s ${U#http://}/file; curl -4 -s#f localhost:${U##*:}/file
        curl -s
        echo old >f; curl -fs -o f $U/unchanged; curl -s -o f $U/silent
        curl -sL -X PUT -d a=1 "$U/301?/echo" "$U/303?/echo" "$U/307?/echo"
        curl -s --compressed $U/gzip $U/file
        curl -s -H '' -H 'X-Empty;' $U/header?X-; curl -s -H Accept: $U/header?Accept; curl -s -A '' $U/header?User
        echo 'X-Test: f' >h; curl -s -H @h -b a=1 $U/echo $U/header?Cookie
        curl -s $U/count $U/count $V/count; curl -sL "$U/301?/count"
        curl -s --retry 1 --retry-max-time 9 $U/later
        curl -s -o a $U/file -o b --url $V/file
        curl -sL "http://me:a%40b@${U#http://}/301?$U/echo" "http://me:x@${U#http://}/301?$V/echo"
        curl -s --digest -u me:x $U/Digest; curl -s --anyauth -u me:x $U/Basic
        printf 'machine other login no\nmachine 127.0.0.1\n login me password "a b"\n' >.netrc; HOME=$PWD curl -sn $U/echo; curl -s --netrc-file .netrc $U/echo
        printf '# note\nheader = "X-Test: rc"\n-s\n' >.curlrc; CURL_HOME=$PWD curl $U/echo; HOME=$PWD curl -q -s $U/echo
        echo 'a b&c' >f; curl -s --data-urlencode 'x=1 ~é' --data-urlencode y@f --data-urlencode =z= $U/echo; curl -sG -d a=1 $U/echo?b
        echo up >f; curl -s -T f $U/echo -T f "$U/307?/echo"; curl -s -T none $U/echo
        seq 300000 >f; curl -s -H Expect: -T f $U/echo | md5sum; rm f
        echo up >f.txt; cp f.txt g; curl -s -F a=1 -F b=@f.txt -F 'c=<g' -F 'd=@g;type=x/y;filename=n' -F e=@g --form-string 'f=@;' $U/echo | sed 's/--[-0-9a-f]*/--/g'
        curl -sOJR $U/named; stat -c %Y a*; curl -sOJ $U/named
        curl -fs --fail-early $U/missing $U/file
        curl -s --remove-on-error -o f $U/short
        curl -sv $U/file 2>&1 >/dev/null | grep -E '^(<|> GET)'
        http_proxy=${V#http://}/ curl -s $U/file
        "#,
    );
}

#[test]
fn wget_downloads_as_the_host_does() {
    same_downloads(
        "wget",
        r#"
        wget -qO- $U/file "$U/301?/chunked"
        wget -q $U/file; wget -q $U/file; wget -q -nc $V/file; wget -q $U/a%20b $U
        wget -q -O out $U/file $V/file; wget -q -P a/b $U/file
        wget -q $U/missing
        wget -q --spider $U/file
        wget -qO- --header 'X-Test: a' --post-data a=1 $U/echo
        printf 0123 >file; wget -qc $U/file; wget -qc $U/file
        wget -qO- --max-redirect 2 $U/loop
        wget -qO- -t 1 -T 0.2 $U/stall >/dev/null
        wget -qO- -t 2 --waitretry 0 $U/silent
        wget -qO- $CLOSED
        http_proxy=$V wget -qO- $U/file; http_proxy=${V#http://}/ wget -qO- $U/file
        echo old >f; wget -q -O f $U/missing $U/file
        wget -qO- -T 1m $U/enter; wget -q --content-disposition "$U/301?/file"; wget -q --post-file none $U/echo 2>/dev/null
        wget -qO- --user me --password x $U/echo $U/Digest; wget -qO- --user me --password x $U/Basic
        echo 'machine 127.0.0.1 login me password x' >.netrc; HOME=$PWD wget -qO- $U/Basic
        wget -qO- $U/Basic
        wget -q --waitretry 0 -O- $U/breaking; wget -q --waitretry 0 $U/breaking
        wget -q $U/named; wget -q --content-disposition $U/named; stat -c %Y *
        printf 'header = X-Test: rc\r\nquiet = on\n' >rc; WGETRC=$PWD/rc wget -O- $U/echo; wget -qO- -e http_proxy=$V $U/file
        wget -qS --spider $U/file 2>&1
        "#,
    );
}

#[test]
fn https_needs_a_certificate_from_a_trusted_authority() {
    let sandbox = Sandbox::new();
    let Some(url) = server::https(&sandbox, b"secret\n") else { return };
    let sandbox = sandbox.env("U", url).env("PLAIN", server::http(b""));
    bare(&sandbox, "curl -fsS $U/file").fails(60, &["certificate"]);
    bare(&sandbox, "wget -O- $U/file").fails(5, &["certificate"]);
    let trusting =
        "curl --cacert ca.pem $U/file; SSL_CERT_FILE=ca.pem wget -qO- $U/file; curl -k $U/file";
    bare(&sandbox, trusting).prints("secret\n".repeat(3));
    bare(&sandbox, r#"curl -kL --proto =https "$U/301?$PLAIN/file""#).fails(1, &["https"]);
}

#[test]
fn a_certificate_that_is_its_own_authority_is_left_to_the_host() {
    let sandbox = Sandbox::new();
    let (Some(url), Some(_)) =
        (server::https_as(&sandbox, "ca", b"text"), support::program("curl"))
    else {
        return;
    };
    let script = format!("curl -sS --cacert ca.pem {url}/file");
    bare(&sandbox, &script).fails(60, &["certificate"]);
    sandbox.sh(&script).prints("text");
}

#[test]
fn replies_are_framed_as_the_standard_says() {
    let sandbox = Sandbox::new();
    let folded = b"HTTP/1.1 200 OK\r\nX: a\r\n b\r\nTransfer-Encoding: chunked\r\n\r\n2;name=a-long-extension-of-a-chunk\r\nhi\r\n0\r\n\r\n";
    bare(&sandbox, &format!("curl -s {}", server::raw(folded, false))).prints("hi");
    let reset = server::raw(b"HTTP/1.1 200 OK\r\n\r\npart", true);
    bare(&sandbox, &format!("curl -sS -o f {reset}")).fails(56, &["reset"]);
    bare(&sandbox, &format!("wget -t 1 -O f {reset}")).fails(4, &["reset"]);
    let encoded =
        server::raw(b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\nplain text, no less", false);
    bare(&sandbox, &format!("curl -sS --compressed {encoded}")).fails(61, &["decode"]);
}

#[test]
fn curl_reaches_a_socket_in_the_file_system() {
    let sandbox = Sandbox::new();
    sandbox.write("d/f", "");
    server::local(&sandbox.path("d/s"), b"local");
    bare(&sandbox, "cd d; curl -s --unix-socket s http://engine/file http://engine/count")
        .prints("local2");
}

#[test]
fn curl_shows_a_certificate_and_keeps_to_its_version_of_tls() {
    let sandbox = Sandbox::new();
    let (Some(_), Some(openssl)) = (server::https(&sandbox, b""), support::program("openssl"))
    else {
        return;
    };
    sandbox.write("page", "text");
    let mut command = sandbox.command(openssl);
    command.args("s_server -accept 127.0.0.1:0 -tls1_2 -Verify 1 -CAfile ca.pem -cert server.pem -key server.key -WWW".split(' '));
    command
        .stdout(std::fs::File::create(sandbox.path("log")).unwrap())
        .stderr(std::process::Stdio::null());
    let mut server = command.spawn().unwrap();
    support::wait_until("the server listens", || sandbox.read("log").contains("ACCEPT"));
    let url = format!("https://{}/page", sandbox.read("log").split_whitespace().last().unwrap());
    let outcomes = [
        "--cert server.pem --key server.key",
        "",
        "--tlsv1.3 -E server.pem --key server.key",
    ]
    .map(|options| {
        bare(
            &sandbox,
            &format!("mkdir -p roots; cp ca.pem roots; SSL_CERT_DIR=roots curl -s {options} {url}"),
        )
    });
    server.kill().and_then(|()| server.wait()).unwrap();
    assert_eq!(
        outcomes.map(|outcome| (outcome.status, outcome.out())),
        [(0, "text".into()), (35, String::new()), (35, String::new())]
    );
}

#[test]
fn progress_shows_only_on_a_terminal() {
    let sandbox = Sandbox::new().env("U", server::http(b"0123456789"));
    let on_terminal =
        |script| support::Terminal::start(sandbox.ivk(["sh", "-c", script])).finish().1;
    assert!(on_terminal("curl -o f $U/file").contains("100.0%"));
    assert!(on_terminal("wget -q --show-progress $U/file").contains("100.0%"));
    assert_eq!(on_terminal("curl -s -o f $U/file; curl $U/file").trim(), "0123456789");
    bare(&sandbox, "curl -o f $U/file").prints("");
}

#[test]
fn a_header_stays_one_header() {
    let sandbox = Sandbox::new().env("U", server::http(b""));
    bare(&sandbox, r#"curl -H "$(printf 'A: b\r\nX-Test: c')" $U/echo"#).fails(2, &["one line"]);
}

#[test]
fn a_signal_ends_a_stalled_download() {
    let sandbox = Sandbox::new().env("U", server::http(b""));
    let running = sandbox.start(["sh", "-c", "trap 'exit 7' TERM; curl $U/stall"]);
    running.wait_for_stdout("part");
    running.signal_group(Signal::TERM);
    assert_eq!(running.finish().status, 7);
}

#[test]
fn a_release_is_downloaded_verified_and_unpacked_in_an_empty_root() {
    let (Some(binary), Some(())) = (support::static_binary(), support::root()) else { return };
    let sandbox = Sandbox::new();
    sandbox.write("tool-1/bin/tool", "version=1\n");
    let digest = sandbox.sh("/bin/tar czf release tool-1; /usr/bin/sha256sum <release").out();
    let Some(url) = server::https(&sandbox, &std::fs::read(sandbox.path("release")).unwrap())
    else {
        return;
    };
    sandbox.write("root/ca.pem", sandbox.read("ca.pem"));
    sandbox.sh(&format!("/bin/cp '{}' root/ivk", binary.display())).prints("");
    let script = r#"
        set -e; mkdir -p /tmp /opt/tool; cd "$(mktemp -d -p /tmp)"
        curl -fsSL --retry 3 --cacert /ca.pem -o tool.tgz "$1/301?/file" 2>/dev/null
        echo "$2  tool.tgz" | sha256sum -c
        tar -xzf tool.tgz --strip-components=1 -C /opt/tool
        sed -i s/1/2/ /opt/tool/bin/tool; install -D /opt/tool/bin/tool /usr/bin/tool
        cd /; rm -rf /tmp/*; cat /usr/bin/tool; ls -A /tmp; id -u; date -d @0"#;
    let mut chroot = sandbox.command("/usr/sbin/chroot");
    chroot.args(["root", "/ivk", "sh", "-c", script, "install", &url, &digest[..64]]);
    Running::start(chroot)
        .close_stdin()
        .finish()
        .prints("tool.tgz: OK\nversion=2\n0\nThu Jan  1 00:00:00 UTC 1970\n");
}
