"""Output through the PTY of `-i`, and calls from a container back to the host."""

import getpass
import json
import os
import pty
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import Bench, Row, Words
from suites.containers import docker

ROUNDS = 5

# The command, the line that its file repeats, and how often.
OUTPUTS = {
    "40 MB of lines": ("cat text", b"x" * 79, 500_000),
    "20 MB of coloured words": ("cat text", b"\x1b[1;32mpassed\x1b[0m " * 10, 110_000),
    "200,000 small writes": ("dd if=text bs=20 status=none", b"y" * 19, 200_000),
    "one line": ("cat text", b"hello", 1),
}

CALLS = {"host call, one line": "echo hello", "host call, 100 KB": "seq 18000"}
CALL_ROUNDS = 20
# The algorithms of ivk's server. OpenSSH's default key exchange costs it far more.
LEAN = ["-oKexAlgorithms=curve25519-sha256", "-oCiphers=chacha20-poly1305@openssh.com"]


def on_terminal(bench: Bench, words: Words) -> tuple[float, int]:
    """The seconds that a command takes on a terminal that only counts, and the bytes shown."""
    master, slave = pty.openpty()
    counter = subprocess.Popen(["wc", "-c"], stdin=master, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    start = time.perf_counter()
    command = ["setsid", "--ctty", *words]
    subprocess.run(command, cwd=bench.directory, env=bench.env, stdin=slave, stdout=slave, stderr=slave, check=True)
    seconds = time.perf_counter() - start
    os.close(slave)
    os.close(master)
    return seconds, int(counter.communicate()[0])


def pty_row(bench: Bench, name: str, line: str, content: bytes) -> Row:
    bench.write("text", content)
    bench.write("invowkfile.cue", f'cmds: [{{name: "show", script: "{line}"}}]')
    contestants: Mapping[str, Words] = {
        "ivk": [bench.ivk, "-i", "cmd", "show"],
        "script": ["script", "-qec", line, "/dev/null"],
    }
    times: dict[str, list[float]] = {each: [] for each in contestants}
    for _ in range(ROUNDS):
        for contestant, words in contestants.items():
            seconds, shown = on_terminal(bench, words)
            if shown != len(content) + content.count(b"\n"):
                raise SystemExit(f"{name}: {contestant} showed {shown} bytes")
            times[contestant].append(seconds)
    return bench.measured(name, statistics.median(times["ivk"]), {"script": statistics.median(times["script"])})


@contextmanager
def local_sshd(bench: Bench) -> Iterator[Words]:
    """Starts OpenSSH's server on loopback, for one new key, and gives the client's words."""
    directory = bench.directory
    for key in ("host_key", "user_key"):
        bench.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key])
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
    settings = [
        f"ListenAddress=127.0.0.1:{port}",
        f"HostKey={directory}/host_key",
        f"AuthorizedKeysFile={directory}/user_key.pub",
        "AuthenticationMethods=publickey",
        "StrictModes=no",
        "PidFile=none",
        # The user's own start-up files are no part of ssh's time.
        f"SetEnv=HOME={bench.env['HOME']}",
    ]
    words = ["/usr/sbin/sshd", "-De", "-f", "/dev/null", *(f"-o{setting}" for setting in settings)]
    with (directory / "sshd.log").open("w+") as log, subprocess.Popen(words, stderr=log) as server:
        try:
            while "listening" not in Path(log.name).read_text():
                if server.poll() is not None:
                    raise SystemExit(f"sshd did not start: {Path(log.name).read_text()}")
                time.sleep(0.01)
            options = ["StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "LogLevel=ERROR", "BatchMode=yes"]
            client = ["ssh", "-F", "/dev/null", "-i", "user_key", "-p", str(port), *(f"-o{each}" for each in options)]
            yield [*client, f"{getpass.getuser()}@127.0.0.1"]
        finally:
            server.terminate()


@contextmanager
def caller(bench: Bench, image: str) -> Iterator[Callable[[str], bytes]]:
    """Starts a container that makes one `ivk host` call for each line that it is sent."""
    script = 'while read -r line; do ivk host "$line" </dev/null || exit; echo end; done'
    runtime = f'{{name: "container", image: "{image}", enable_host_ssh: true}}'
    bench.write("invowkfile.cue", f'cmds: [{{name: "call", script: {json.dumps(script)}, runtimes: [{runtime}]}}]')
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [bench.ivk, "cmd", "call"], cwd=bench.directory, env=bench.env, stdin=pipe, stdout=pipe
    ) as ivk:

        def call(line: str) -> bytes:
            assert ivk.stdin and ivk.stdout
            os.write(ivk.stdin.fileno(), f"{line}\n".encode())
            output = b""
            while not output.endswith(b"end\n"):
                output += os.read(ivk.stdout.fileno(), 1 << 20) or sys.exit("the call to the host failed")
            return output.removesuffix(b"end\n")

        call("true")
        yield call


def call_row(bench: Bench, name: str, contestants: Mapping[str, Callable[[], bytes]]) -> Row:
    expected = contestants["ivk"]()
    times: dict[str, list[float]] = {each: [] for each in contestants}
    for _ in range(CALL_ROUNDS):
        for contestant, call in contestants.items():
            start = time.perf_counter()
            output = call()
            times[contestant].append(time.perf_counter() - start)
            if output != expected:
                raise SystemExit(f"{name}: {contestant} prints something other than ivk does")
    medians = {each: statistics.median(samples) for each, samples in times.items()}
    return bench.measured(name, medians.pop("ivk"), medians)


def call_rows(bench: Bench) -> Iterator[Row]:
    wanted = {name: line for name, line in CALLS.items() if bench.wanted(name)}
    if not wanted:
        return
    with docker(bench) as engine, local_sshd(bench) as ssh:
        if not engine:
            return
        with caller(bench, engine.image) as call:
            for name, line in wanted.items():
                peers = {"ssh": [*ssh, line], "ssh with the same algorithms": [ssh[0], *LEAN, *ssh[1:], line]}
                timed = {peer: partial(bench.run, words) for peer, words in peers.items()}
                yield call_row(bench, name, {"ivk": partial(call, line), **timed})


def run(bench: Bench) -> None:
    wanted = {name: output for name, output in OUTPUTS.items() if bench.wanted(name)}
    rows = [pty_row(bench, name, line, (text + b"\n") * count) for name, (line, text, count) in wanted.items()]
    bench.goal("Output through the PTY", 1, [replace(row, may_tie=True) for row in rows])
    bench.goal("A call from a container to the host", 5, list(call_rows(bench)))
