"""Fresh and persistent containers, beside each engine's own program."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import Bench, Row, Words

SCRIPTS = Path(__file__).resolve().parents[2]
NAME = f"ivk-bench-{os.getpid()}"

SMALL = {"true": "true", "a pipeline": "ls /bin | sort | head -n 3"}
LARGE = "for n in $(seq 50); do cat /workspace/lines; done"


@dataclass
class Engine:
    """A live engine with a busybox image. Meanwhile `bench.env` names it in DOCKER_HOST."""

    name: str
    program: Words
    image: str = f"{NAME}:busybox"


@contextmanager
def _stocked(bench: Bench, engine: Engine, address: str) -> Iterator[Engine]:
    bench.env["DOCKER_HOST"] = address
    bench.run(["sh", "-c", '"$0" | docker import - "$1"', SCRIPTS / "busybox-image", engine.image])
    try:
        yield engine
    finally:
        for words in (["kill", NAME], ["rm", "-f", NAME], ["rmi", "-f", engine.image]):
            subprocess.run(["docker", *words], env=bench.env, capture_output=True, check=False)
        del bench.env["DOCKER_HOST"]


@contextmanager
def docker(bench: Bench) -> Iterator[Engine | None]:
    address = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock")
    probe = ["docker", "--host", address, "version"]
    if not shutil.which("docker") or subprocess.run(probe, capture_output=True, check=False).returncode:
        print("  left out: Docker is not running")
        yield None
        return
    with _stocked(bench, Engine("docker", ["docker"]), address) as engine:
        yield engine


@contextmanager
def podman(bench: Bench) -> Iterator[Engine | None]:
    if os.geteuid() != 0 or not shutil.which("podman") or not shutil.which("docker"):
        print("  left out: Podman's service needs root, podman and docker")
        yield None
        return
    pipe = subprocess.PIPE
    with subprocess.Popen([SCRIPTS / "podman-service"], stdin=pipe, stdout=pipe, text=True) as service:
        assert service.stdout
        directory = Path(service.stdout.readline().strip())
        with _stocked(bench, Engine("podman", [directory / "podman"]), f"unix://{directory}/socket") as engine:
            yield engine


def declare(bench: Bench, engine: Engine) -> None:
    fresh = {"name": "container", "image": engine.image}
    kept = {**fresh, "persistent": {"name": NAME, "create_if_missing": True}}
    commands = [
        {"name": f"{life}{index}", "script": script, "runtimes": [runtime]}
        for life, runtime in (("fresh", fresh), ("kept", kept))
        for index, script in enumerate([*SMALL.values(), LARGE])
    ]
    bench.write("invowkfile.cue", f"cmds: {json.dumps(commands)}")


def small(bench: Bench, engine: Engine, life: str, verb: str, peer: Words) -> list[Row]:
    rows = []
    for index, (title, script) in enumerate(SMALL.items()):
        name = f"{engine.name} {verb}"
        peers = {name: [*engine.program, *peer, "/bin/sh", "-c", script]}
        rows += bench.compare(f"{name}: {title}", [bench.ivk, "cmd", f"{life}{index}"], peers)
    return rows


def measure(bench: Bench, engine: Engine, fresh_target: float) -> None:
    declare(bench, engine)
    run = ["run", "--rm", "-i", "-v", f"{bench.directory}:/workspace", "-w", "/workspace", engine.image]
    bench.goal(f"A fresh container, against {engine.name} run", fresh_target, small(bench, engine, "fresh", "run", run))

    bench.run([bench.ivk, "cmd", "kept0"])
    rows = small(bench, engine, "kept", "exec", ["exec", "-i", "-w", "/workspace", NAME])
    bench.goal(f"A persistent container, against {engine.name} exec", 25, rows)

    if engine.name == "docker":
        bench.write("lines", b"".join(b"%079d\n" % n for n in range(125_000)))
        ours: Words = [bench.ivk, "cmd", f"fresh{len(SMALL)}"]
        peers = {"docker run": [*engine.program, *run, "/bin/sh", "-c", LARGE]}
        bench.goal("500 MB from a container", 5, bench.compare("500 MB of output", ours, peers, same_output=False))
        bench.memory("Memory for 500 MB of output", 20, ours)


def run(bench: Bench) -> None:
    for start, fresh_target in ((docker, 1.8), (podman, 1.8)):
        with start(bench) as engine:
            if engine:
                measure(bench, engine, fresh_target)
