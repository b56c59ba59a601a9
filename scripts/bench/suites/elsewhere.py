"""A Docker on another machine, with 2,000 files there and back, beside the `docker` program over ssh."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from harness import Bench, Words

SCRIPTS = Path(__file__).resolve().parents[2]
IMAGE = "ivk-bench:busybox"
FILES = 2000

ALL = "mkdir -p out && cp -r src/. out && ls out | wc -l"
ONE = "cp src/0/0 out/0/0 && ls out | wc -l"

# What a person would write in ivk's place. `docker cp` cannot tell what has changed.
FRESH_PEER = """id=$(docker create --rm=false -w /workspace "$0" sh -c "$1") && docker cp -q . "$id:/workspace" &&
    docker start -a "$id" && docker cp -q "$id:/workspace/out" . && docker rm "$id" >/dev/null"""
# Its results go elsewhere, or ivk would have them all to send.
KEPT_PEER = """docker cp -q . peer:/workspace && docker exec -w /workspace peer sh -c "$0" &&
    docker cp -q peer:/workspace/out ~/"""


def declare(bench: Bench) -> None:
    fresh = {"name": "container", "image": IMAGE}
    kept = {**fresh, "persistent": {"create_if_missing": True}}
    commands = [
        {"name": "fresh", "script": ALL, "runtimes": [fresh]},
        {"name": "kept", "script": ONE, "runtimes": [kept]},
        {"name": "large", "script": "mv large moved", "runtimes": [fresh]},
    ]
    bench.write("invowkfile.cue", f"cmds: {json.dumps(commands)}")
    for number in range(FILES):
        bench.write(f"src/{number // 100}/{number % 100}", f"{number:0999}\n")


def measure(bench: Bench, rig: Path) -> None:
    def over_ssh(*words: str | Path) -> Words:
        return ["sh", "-c", '. "$0" && exec "$@"', rig / "ssh.env", *words]

    declare(bench)
    bench.run(over_ssh("sh", "-c", '"$0" | docker import - "$1"', SCRIPTS / "busybox-image", IMAGE))
    ours = over_ssh(bench.ivk, "cmd", "fresh")
    peers = {"docker": over_ssh("sh", "-c", FRESH_PEER, IMAGE, ALL)}
    rows = bench.compare("over ssh: 2,000 files there and back", ours, peers, prepare=["rm", "-rf", "out"])
    bench.goal("A fresh container elsewhere, against docker with cp", 3, rows)

    bench.run(["sh", "-c", ALL])
    bench.run(over_ssh("docker", "run", "-d", "--name", "peer", IMAGE, "sleep", "9999"))
    ours = over_ssh(bench.ivk, "cmd", "kept")
    peers = {"docker": over_ssh("sh", "-c", KEPT_PEER, ONE)}
    rows = bench.compare("over ssh: one file changed", ours, peers, prepare=["sh", "-c", "date +%N >src/0/0"])
    bench.goal("A persistent container elsewhere, against docker with cp", 10, rows)

    with bench.write("large", b"").open("wb") as large:
        large.truncate(1_000_000_000)
    bench.memory("Memory for a workspace of 1 GB, there and back", 30, over_ssh(bench.ivk, "cmd", "large"))


def run(bench: Bench) -> None:
    if os.geteuid() != 0 or not all(shutil.which(program) for program in ("docker", "dockerd", "socat", "ssh")):
        print("  left out: the remote Docker needs root, docker, dockerd, socat and ssh")
        return
    pipe = subprocess.PIPE
    words: Words = [SCRIPTS / "remote-docker", bench.directory]
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True) as service:
        assert service.stdout
        measure(bench, Path(service.stdout.readline().strip()))
