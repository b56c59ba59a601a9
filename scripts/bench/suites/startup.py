"""One trivial command, from a small and a large file in the full syntax."""

from pathlib import Path

from harness import Bench, Row

COMMAND = """\t{{
\t\tname:        "task{n}"
\t\tdescription: "Run task number {n}"
\t\timplementations: [{{
\t\t\tscript: {{content: "{script}"}}
\t\t\truntimes: [{{name: "{runtime}"}}]
\t\t\tplatforms: [{{name: "linux"}}, {{name: "macos"}}]
\t\t}}]
\t}},
"""


def project(bench: Bench, runtime: str, count: int) -> Path:
    script = "print('task {n}')" if runtime == "virtual-lua" else "echo task {n}"

    def each(template: str) -> str:
        return "".join(template.format(n=n, runtime=runtime, script=script.format(n=n)) for n in range(count))

    name = f"{runtime}-{count}"
    bench.write(f"{name}/Makefile", each(".PHONY: task{n}\n# Run task number {n}\ntask{n}:\n\t@echo task {n}\n"))
    bench.write(f"{name}/justfile", each("# Run task number {n}\ntask{n}:\n    @echo task {n}\n\n"))
    tasks = each("  task{n}:\n    desc: Run task number {n}\n    cmds:\n      - echo task {n}\n")
    bench.write(f"{name}/Taskfile.yml", f"version: '3'\nsilent: true\ntasks:\n{tasks}")
    return bench.write(f"{name}/invowkfile.cue", f"cmds: [\n{each(COMMAND)}]\n").parent


def rows(bench: Bench, runtime: str) -> list[Row]:
    found = []
    for count in (5, 1000):
        task, directory = f"task{count // 2}", project(bench, runtime, count)
        peers = {"make": ["make", task], "just": ["just", task], "Task": ["task", task]}
        found += bench.compare(f"{runtime}, {count:,} commands", [bench.ivk, "cmd", task], peers, cwd=directory)
    return found


def run(bench: Bench) -> None:
    native = rows(bench, "native")
    bench.goal("Start a native command, against make", 1.8, [row.against("make") for row in native])
    bench.goal("Start a native command, against just", 2, [row.against("just") for row in native])
    bench.goal("Start a virtual command", 4, rows(bench, "virtual-sh"))
    lua = rows(bench, "virtual-lua")
    bench.goal("Start a Lua command, against make", 2, [row.against("make") for row in lua])
    bench.memory(
        "Memory for a file of 1,000 commands", 10, [bench.ivk, "cmd", "task1"], bench.directory / "native-1000"
    )
