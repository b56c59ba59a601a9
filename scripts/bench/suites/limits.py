"""How soon ivk refuses what is past a limit, and what ten times the usual size costs below it."""

import subprocess
import time
import zipfile
from collections.abc import Callable

from harness import Bench, Ceiling, Growth, Words
from suites.startup import COMMAND

CAPPED = ["sh", "-c", 'ulimit -v 2000000 && exec "$@"', "sh"]
MEBIBYTE = 1 << 20


def lines(count: int, line: str) -> str:
    return "".join(line.format(n=n + 1, before=n) + "\n" for n in range(count))


def export(bench: Bench, source: str) -> Words:
    return [bench.ivk, "export", bench.write("input.cue", source)]


def shell(bench: Bench, script: str) -> Words:
    return [bench.ivk, "sh", bench.write("input.sh", script)]


def command(bench: Bench, source: str, *words: str) -> Words:
    bench.write("invowkfile.cue", source)
    return [bench.ivk, "cmd", *words]


def captured(bench: Bench, script: str) -> Words:
    return command(bench, f'cmds: [{{name: "x", script: "{script}"}}]', "x", "--ivk-json")


def imported(bench: Bench, files: int, mebibytes: int = 0) -> Words:
    with zipfile.ZipFile(bench.directory / "m.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("m.invowkmod/invowkmod.cue", 'module: "m"\nversion: "1.0.0"\n')
        for n in range(files):
            archive.writestr(f"m.invowkmod/{n}.txt", "text\n" * 1000)
        archive.writestr("m.invowkmod/zeros", bytes(mebibytes * MEBIBYTE))
    return [bench.ivk, "module", "import", "m.zip", "--path", "modules", "--overwrite"]


PAST: dict[str, Callable[[Bench], Words]] = {
    "an endless CUE file": lambda bench: [bench.ivk, "export", "/dev/zero"],
    "200,000 brackets in CUE": lambda bench: export(bench, "a: " + "[" * 200_000),
    "a CUE string doubled 60 times": lambda bench: export(
        bench, 'a0: "x"\n' + lines(60, "a{n}: a{before} + a{before}")
    ),
    "a CUE list doubled 60 times": lambda bench: export(bench, "a0: 0\n" + lines(60, "a{n}: [a{before}, a{before}]")),
    "a CUE struct doubled 60 times": lambda bench: export(
        bench, "a0: {v: 1}\n" + lines(60, "a{n}: {{l: a{before} & {{}}, r: a{before} & {{}}}}")
    ),
    "10^12 turns of a comprehension": lambda bench: export(
        bench, f"_l: {list(range(1000))}\na: [for a in _l for b in _l for c in _l for d in _l if d < 0 {{d}}]"
    ),
    "200,000 `$(`": lambda bench: shell(bench, "$(" * 200_000),
    "200,000 brackets in arithmetic": lambda bench: shell(bench, f"echo $(({'(' * 200_000}1{')' * 200_000}))"),
    "endless recursion": lambda bench: shell(bench, "f() { f; :; }; f"),
    "2^64 words from braces": lambda bench: shell(bench, "echo " + "{a,b}" * 64),
    "a variable doubled for ever": lambda bench: shell(bench, "s=x; while :; do s=$s$s; done"),
    "an endless `$( )`": lambda bench: shell(bench, "x=$(yes)"),
    "an endless line for `read`": lambda bench: shell(bench, "read x </dev/zero"),
    "endless captured output": lambda bench: captured(bench, "yes"),
    "an archive that unpacks to 1 GiB": lambda bench: imported(bench, 0, 1024),
}

# The usual size, and what makes an input of a size.
BELOW: dict[str, tuple[int, Callable[[Bench, int], Words]]] = {
    "commands in a file": (
        1000,
        lambda bench, size: command(
            bench,
            f"cmds: [{''.join(COMMAND.format(n=n, runtime='virtual', script='echo task') for n in range(size))}]",
            "task1",
        ),
    ),
    "commands from a template": (
        1000,
        lambda bench, size: command(
            bench,
            'import "list"\n#T: {name: string, script: *"echo \\(name)" | string}\n'
            f'cmds: [for n in list.Range(0, {size}, 1) {{#T & {{name: "t\\(n)"}}}}]',
            "t1",
        ),
    ),
    "lines of a script": (10_000, lambda bench, size: shell(bench, lines(size, 'v{n}="$v{before}"; : "$v{n}"'))),
    "levels of recursion": (
        900,
        lambda bench, size: shell(bench, f"f() {{ [ $1 = 0 ] || f $(($1 - 1)); :; }}; f {size}"),
    ),
    "words from braces": (100_000, lambda bench, size: shell(bench, f"echo {{1..{size}}}")),
    "MB in a `$( )`": (10, lambda bench, size: shell(bench, f"x=$(yes | head -c {size}000000)")),
    "MB of captured output": (10, lambda bench, size: captured(bench, f"yes abcdefg | head -c {size}000000")),
    "files in an imported archive": (300, imported),
}


def refusal_seconds(bench: Bench, name: str, words: Words) -> float:
    start = time.perf_counter()
    done = subprocess.run([*CAPPED, *words], cwd=bench.directory, env=bench.env, capture_output=True, check=False)
    seconds = time.perf_counter() - start
    if not 1 <= done.returncode <= 99 or b"limit" not in done.stderr:
        raise SystemExit(f"{name}: status {done.returncode}, and {done.stderr[:500]!r}")
    print(f"  {name}: {seconds:.2f} s", flush=True)
    return seconds


def run(bench: Bench) -> None:
    times = [refusal_seconds(bench, name, make(bench)) for name, make in PAST.items() if bench.wanted(name)]
    if times:
        bench.ceilings.append(Ceiling(f"The slowest of {len(times)} refusals at a limit", max(times), 2, "s"))
    for name, (size, make) in BELOW.items():
        if bench.wanted(name):
            bench.growths.append(Growth(f"{size:,} {name}", *(bench.cost(make(bench, n)) for n in (size, 10 * size))))
