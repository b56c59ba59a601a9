"""Large graphs: one with nothing to do, one that is restored from the cache, and one of trivial commands."""

import json
import os
import socket
import statistics
import sys
from pathlib import Path

from harness import Bench, Ceiling, Growth

FILES_EACH = 20
IDLE_GOAL = 3
FLOOR = "the stat calls alone"

# The pause varies, so that the port opens at any point between two of ivk's tries.
SERVER = """import random, socket, sys, time
time.sleep(random.uniform(0.05, 0.1))
opened = time.time_ns()
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
with open("opened", "w") as file:
    file.write(str(opened))
time.sleep(60)
"""


def invowkfile(commands: list[dict[str, object]]) -> str:
    everything = {"name": "all", "needs": [command["name"] for command in commands]}
    return json.dumps({"cmds": [*commands, everything]}, indent="\t")


def built_project(bench: Bench, count: int) -> Path:
    """Each command joins the files of one directory into one output. ivk has run it once."""
    commands: list[dict[str, object]] = []
    rules, tasks = [f"all: {' '.join(f'out/{n}' for n in range(count))}"], {}
    edges = ["rule join\n  command = cat $in > $out"]
    for n in range(count):
        sources = [f"src/{n}/{part}.txt" for part in range(FILES_EACH)]
        for source in sources:
            bench.write(f"built-{count}/{source}", f"{source}\n" * 50)
        script, glob, output = f"cat src/{n}/*.txt > out/{n}", f"src/{n}/*.txt", f"out/{n}"
        commands.append(
            {
                "name": f"t{n}",
                "script": script,
                "sources": [glob],
                "outputs": [output],
                "runtimes": [{"name": "virtual"}],
            }
        )
        rules.append(f"{output}: {' '.join(sources)}\n\t@{script}")
        edges.append(f"build ninja-{output}: join {' '.join(sources)}")
        tasks[f"t{n}"] = {"cmds": [script], "sources": [glob], "generates": [output]}
    tasks["all"] = {"deps": list(tasks)}
    bench.write(f"built-{count}/Makefile", "\n".join(rules) + "\n")
    bench.write(f"built-{count}/build.ninja", "\n".join(edges) + "\n")
    bench.write(f"built-{count}/Taskfile.yml", json.dumps({"version": "3", "silent": True, "tasks": tasks}))
    directory = bench.write(f"built-{count}/invowkfile.cue", invowkfile(commands)).parent
    (directory / "out").mkdir()
    bench.run([bench.ivk, "cmd", "all"], directory)
    return directory


def stat_floor(bench: Bench, count: int) -> list[str]:
    """The words for a bare program that makes only the graph's stat calls."""
    program = bench.directory / "stat_floor"
    bench.run(["musl-gcc", "-O2", "-static", "-o", program, Path(__file__).parents[1] / "stat_floor.c"])
    return [str(program), str(count), str(FILES_EACH), str(len(os.sched_getaffinity(0)))]


def nothing_to_do(bench: Bench) -> None:
    name = "1,000 commands over 20,000 files"
    if not bench.wanted(name):
        return
    directory = built_project(bench, 1000)
    bench.run(["ninja"], directory)
    peers = {"ninja": ["ninja", "--quiet"], "make -r": ["make", "-rs", "all"], "Task": ["task", "all"]}
    contestants = {**peers, FLOOR: stat_floor(bench, 1000)}
    [row] = bench.compare(name, [bench.ivk, "cmd", "all"], contestants, cwd=directory, same_output=False)
    against_peers = row.against(*peers)
    bench.goal("A graph with nothing to do", IDLE_GOAL, [against_peers])
    allowed = row.peers[against_peers.fastest] / IDLE_GOAL
    floor = row.peers[FLOOR]
    title = "The idle graph's stat calls alone, against the time that its goal allows"
    bench.ceilings.append(Ceiling(title, floor * 1000, round(allowed * 1000, 1), "ms"))
    bench.ceilings.append(Ceiling("The idle graph, against its stat calls alone", row.ours / floor, 2, "times"))
    costs = [bench.cost([bench.ivk, "cmd", "all"], each) for each in (directory, built_project(bench, 10000))]
    bench.growths.append(Growth(f"{name}, with nothing to do", *costs))


def restoring(bench: Bench) -> None:
    name = "1,000 commands' 20,000 outputs"
    if not bench.wanted(name):
        return
    commands: list[dict[str, object]] = []
    for n in range(1000):
        bench.write(f"cached/src/{n}", f"{n}\n" * 500)
        script = f"mkdir -p out/{n}; for i in $(seq {FILES_EACH}); do {{ echo $i; cat src/{n}; }} >out/{n}/$i; done"
        commands.append(
            {
                "name": f"t{n}",
                "script": script,
                "cache": True,
                "sources": [f"src/{n}"],
                "outputs": [f"out/{n}"],
                "runtimes": [{"name": "virtual"}],
            }
        )
    directory = bench.write("cached/invowkfile.cue", invowkfile(commands)).parent
    ours = [str(bench.ivk), "cmd", "all"]
    bench.run(ours, directory)
    (directory / "out").rename(directory / "made")
    if bench.run([*ours, "--ivk-json"], directory).count(b'"restored"') != len(commands):
        raise SystemExit(f"{name}: not every command was restored")
    bench.run(["diff", "-r", "made", "out"], directory)
    rows = bench.compare(
        name, ours, {"cp -r": ["cp", "-r", "made", "out"]}, cwd=directory, prepare=["rm", "-rf", "out"]
    )
    bench.goal("Restoring from the cache", 1.5, rows)


def trivial_commands(bench: Bench) -> None:
    names = [f"t{n}" for n in range(1000)]
    bench.write("trivial/Makefile", f"all: {' '.join(names)}\n" + "".join(f"{name}:\n\t@true\n" for name in names))
    commands: list[dict[str, object]] = [
        {"name": name, "script": "true", "runtimes": [{"name": "virtual"}]} for name in names
    ]
    directory = bench.write("trivial/invowkfile.cue", invowkfile(commands)).parent
    ours = [str(bench.ivk), "cmd", "all", "--ivk-jobs", "2"]
    rows = bench.compare("1,000 trivial virtual commands", ours, {"make -j2": ["make", "-j2", "all"]}, cwd=directory)
    bench.goal("A graph of trivial commands", 5, rows)


def service_start(bench: Bench) -> None:
    name = "A dependant's start after its service's port opens"
    if not bench.wanted(name):
        return
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    commands = [
        {"name": "server", "service": {"port": port}, "script": f"{sys.executable} server.py {port}"},
        {"name": "client", "needs": ["server"], "script": "date +%s%N; until [ -s opened ]; do sleep 0.01; done"},
    ]
    bench.write("service/server.py", SERVER)
    directory = bench.write("service/invowkfile.cue", json.dumps({"cmds": commands})).parent
    delays = []
    for _ in range(21):
        started = int(bench.run([bench.ivk, "cmd", "client"], directory))
        delays.append((started - int((directory / "opened").read_text())) / 1e6)
        (directory / "opened").unlink()
    bench.ceilings.append(Ceiling(name, statistics.median(delays), 20, "ms"))


def run(bench: Bench) -> None:
    nothing_to_do(bench)
    restoring(bench)
    trivial_commands(bench)
    service_start(bench)
