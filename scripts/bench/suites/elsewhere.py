"""Engines on other machines, with 2,000 files there and back, beside `docker` over ssh and `kubectl`."""

import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import ROUNDS, Bench, Row, Words

SCRIPTS = Path(__file__).resolve().parents[2]
IMAGE = "ivk-bench:busybox"
FILES = 2000

ALL = "mkdir -p out && cp -r src/. out && ls out | wc -l"
ONE = "cp src/0/0 out/0/0 && ls out | wc -l"

# What a person would write in ivk's place, with the image and the script as arguments. `cp` cannot tell what has
# changed. The results of a kept container go elsewhere, or ivk would have them all to send.
FRESH = {
    "docker": """id=$(docker create --rm=false -w /workspace "$0" sh -c "$1") && docker cp -q . "$id:/workspace" &&
        docker start -a "$id" && docker cp -q "$id:/workspace/out" . && docker rm "$id" >/dev/null""",
    "kubectl": """pod=peer-$$ && kubectl run $pod --image "$0" --restart Never -- sleep 9999 >/dev/null &&
        kubectl wait --for condition=Ready pod/$pod >/dev/null && kubectl cp . $pod:/workspace &&
        kubectl exec $pod -- sh -c "cd /workspace && $1" && kubectl cp $pod:workspace/out out &&
        kubectl delete pod $pod --now --wait=false >/dev/null""",
}
START = {
    "docker": 'docker run -d --name peer "$0" sleep 9999',
    "kubectl": 'kubectl run peer --image "$0" -- sleep 9999 && kubectl wait --for condition=Ready pod/peer',
}
KEPT = {
    "docker": """docker cp -q . peer:/workspace && docker exec -w /workspace peer sh -c "$1" &&
        docker cp -q peer:/workspace/out ~/""",
    "kubectl": """kubectl cp . peer:/workspace && kubectl exec peer -- sh -c "cd /workspace && $1" &&
        kubectl cp peer:workspace/out ~/out""",
}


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


def compare(bench: Bench, name: str, ours: Words, peer: str, theirs: Words, prepare: str) -> list[Row]:
    """A peer takes seconds, so it has one run in a round and no other. Each run's output is checked."""
    if not bench.wanted(name):
        return []

    def seconds(words: Words) -> float:
        bench.run(["sh", "-c", prepare])
        began = time.perf_counter()
        if bench.run(words) != b"%d\n" % (FILES // 100):
            raise SystemExit(f"{name}: {words} prints something else")
        return time.perf_counter() - began

    seconds(ours)
    rounds = [(seconds(ours), seconds(theirs)) for _ in range(ROUNDS)]
    ours_median, theirs_median = map(statistics.median, zip(*rounds, strict=True))
    return [bench.measured(name, ours_median, {peer: theirs_median})]


def measure(bench: Bench, place: str, peer: str, there: Callable[..., Words]) -> None:
    """`there` makes a command that reaches the engine."""
    ours, theirs = there(bench.ivk, "cmd", "fresh"), there("sh", "-c", FRESH[peer], IMAGE, ALL)
    rows = compare(bench, f"{place}: 2,000 files there and back", ours, peer, theirs, "rm -rf out")
    bench.goal(f"A fresh container {place}, against {peer} with cp", 3, rows)

    bench.run(["sh", "-c", ALL])
    bench.run(there("sh", "-c", START[peer], IMAGE))
    ours, theirs = there(bench.ivk, "cmd", "kept"), there("sh", "-c", KEPT[peer], IMAGE, ONE)
    rows = compare(bench, f"{place}: one file changed", ours, peer, theirs, "date +%N >src/0/0")
    bench.goal(f"A persistent container {place}, against {peer} with cp", 10, rows)

    with bench.write("large", b"").open("wb") as large:
        large.truncate(1_000_000_000)
    bench.memory(f"Memory for a workspace of 1 GB {place}", 30, there(bench.ivk, "cmd", "large"))
    bench.run(["rm", "-f", "large", "moved"])


@contextmanager
def serving(words: Words) -> Iterator[Path]:
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as service:
        assert service.stdout
        directory = service.stdout.readline().strip()
        if not directory:
            raise SystemExit(f"{words[0]} does not start")
        yield Path(directory)


def on_docker(bench: Bench, rig: Path) -> None:
    def there(*words: str | Path) -> Words:
        return ["sh", "-c", '. "$0" && exec "$@"', rig / "ssh.env", *words]

    bench.run(there("sh", "-c", '"$0" | docker import - "$1"', SCRIPTS / "busybox-image", IMAGE))
    measure(bench, "over ssh", "docker", there)


def on_kubernetes(bench: Bench, rig: Path) -> None:
    def there(*words: str | Path) -> Words:
        path = f"PATH={rig}:{bench.env['PATH']}"
        return ["env", path, f"KUBECONFIG={rig}/kubeconfig", "IVK_ENGINE=kubernetes", *words]

    import_image: Words = [SCRIPTS / "kube-cluster", "import", rig, IMAGE]
    bench.run(["sh", "-c", '"$0" | "$@"', SCRIPTS / "busybox-image", *import_image])
    measure(bench, "on Kubernetes", "kubectl", there)


def run(bench: Bench) -> None:
    if os.geteuid() != 0 or not all(shutil.which(program) for program in ("docker", "dockerd", "socat", "ssh")):
        print("  left out: these engines need root, docker, dockerd, socat and ssh")
        return
    declare(bench)
    with serving([SCRIPTS / "remote-docker", bench.directory]) as rig:
        on_docker(bench, rig)
    with serving([SCRIPTS / "kube-cluster"]) as rig:
        on_kubernetes(bench, rig)
