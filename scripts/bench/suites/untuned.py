"""Work that the other suites leave out: jobs, large state, many patterns, digests and downloads."""

import random
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import Bench, Row

FUNCTION = """f{n}() {{
    local name="$1" kind=${{2:-plain}}
    if [ -z "$name" ]; then
        echo "usage: f{n} NAME" >&2
        return 1
    fi
    case $name in *.txt | *.md) printf '%s\\n' "${{name%.*}}" ;; esac
}}
"""

# Each is held against dash with the host's programs.
POSIX = {
    "a library of 3,000 functions": ". ./library.sh; f7 a.txt",
    "jobs beside 3,000 functions": ". ./library.sh; for n in $(seq 100); do f1 a & done; wait",
    "jobs beside a large variable": "x=$(cat prose); f() { :; }; for n in $(seq 100); do f & done; wait",
    "a growing list of arguments": 'for n in $(seq 1500); do set -- "$@" "a$n"; done; echo $#',
    "cat into a program": "for n in $(seq 50); do cat small | /usr/bin/wc -l; done",
    "yes through 50 stages": f"yes{' | cat' * 50} | head -n 1",
    "grep -Ff, 50,000 patterns": "grep -cFf patterns prose",
    "grep -xFf, 50,000 patterns": "grep -cvxFf patterns prose",
    "grep -i beyond ASCII": "LC_ALL=C.UTF-8 grep -ic ÉTÖ accents",
    "grep, classes beyond ASCII": "LC_ALL=C.UTF-8 grep -c '^[[:upper:]][[:alpha:]]* .*é.$' accents",
    "wc -mwL": "LC_ALL=C.UTF-8 wc -mwL accents",
    "sort in UTF-8": "LC_ALL=C.UTF-8 sort accents",
    "grep -iFf, 200 patterns": "tail -n 200 patterns >few; grep -ciFf few prose",
    "awk, the characters of a long line": "head -c 500000 prose | tr -d '\\n'"
    " | awk '{ for (i = 1; i <= length($0); i++) n += substr($0, i, 1) == \"e\" } END { print n }'",
    "awk, lists by key": "head -n 30000 left | awk -F, '{ k = $1 % 9; a[k] = a[k] \",\" $2 } END { print a[1] }'",
    "diff -w": "sed '0~50s/e/ E/' prose | diff -w prose - | wc -l",
    "join": "join -t, left right",
    "seq -f": "seq -f %05g 200000",
    "md5sum": "md5sum prose accents",
    "sha1sum": "sha1sum prose accents",
    "curl, 20 calls": 'for n in $(seq 20); do curl -sS --cacert cert.pem "$SERVER/10"; done',
    "curl, 200 URLs": 'curl -sS --cacert cert.pem $(seq -f "$SERVER/%g" 200)',
    "curl, 100 MB": 'curl -sS --cacert cert.pem "$SERVER/100000000" | wc -c',
}
# These do little but start processes.
KERNELS_WORK = {
    "jobs in an empty shell": "f() { :; }; for n in $(seq 200); do f & done; wait",
    "programs as jobs": "for n in $(seq 100); do /bin/true & done; wait",
}
BASH = {
    "one element in a subshell": "a=({1..100000}); for n in {1..50}; do (a[5]=x); done; echo ${a[5]}",
    "windows of an array": 'a=({1..4000}); for ((n = 0; n < 4000; n += 10)); do echo "${a[@]:n:10}"; done',
    "times in printf": "for n in {1..5000}; do printf '%(%F %T)T\\n' $n; done",
}


class Zeros(BaseHTTPRequestHandler):
    """Answers `/N` with N bytes."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    block = memoryview(bytes(1 << 20))

    def do_GET(self) -> None:
        length = int(self.path[1:])
        self.send_response_only(200)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        for sent in range(0, length, len(self.block)):
            self.wfile.write(self.block[: length - sent])


@contextmanager
def https_server(bench: Bench) -> Iterator[str]:
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem"
    subject = "-subj /CN=bench -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    bench.run(["sh", "-c", f"openssl req -x509 {key} {subject} -out cert.pem 2>openssl.log"])
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(bench.directory / "cert.pem", bench.directory / "key.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Zeros) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def write_inputs(bench: Bench) -> None:
    rng = random.Random(3)

    def words(count: int, shortest: int, longest: int) -> list[str]:
        return ["".join(rng.choices("etaoinshrdlucmfwypvbgk", k=rng.randint(shortest, longest))) for _ in range(count)]

    known = words(20_000, 2, 11)
    prose = "".join(f"{' '.join(rng.choices(known, k=rng.randint(3, 15))).capitalize()}.\n" for _ in range(100_000))
    bench.write("prose", prose)
    bench.write("small", prose[:4000])
    bench.write("accents", prose.translate(str.maketrans("eokE", "éö語É")))
    bench.write("patterns", "".join(f"{word}\n" for word in [*words(49_900, 7, 14), *prose.splitlines()[:100]]))
    bench.write("library.sh", "".join(FUNCTION.format(n=n) for n in range(3000)))
    for name in ("left", "right"):
        keys = sorted(rng.sample(range(300_000), 150_000))
        bench.write(name, "".join(f"{key:06},{rng.choice(known)},{rng.choice(known)}\n" for key in keys))


def compare(bench: Bench, scripts: dict[str, str], shell: str, may_tie: bool = False) -> Iterator[Row]:
    for name, script in scripts.items():
        yield from bench.compare(name, [bench.ivk, "sh", "-c", script], {shell: [shell, "-c", script]}, may_tie=may_tie)


def run(bench: Bench) -> None:
    write_inputs(bench)
    with https_server(bench) as address:
        bench.env["SERVER"] = address
        rows = [*compare(bench, POSIX, "dash"), *compare(bench, KERNELS_WORK, "dash", may_tie=True)]
    bench.goal("The untuned: jobs, large state, patterns, downloads", 2, [*rows, *compare(bench, BASH, "bash")])
