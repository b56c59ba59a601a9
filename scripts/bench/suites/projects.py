"""A root with 200 sub-projects of 10 commands each, against as many modules of just."""

from harness import Bench, Words
from suites.startup import COMMAND

PROJECTS = 200
COMMANDS = 10


def run(bench: Bench) -> None:
    commands = "".join(COMMAND.format(n=n, runtime="native", script=f"echo task {n}") for n in range(COMMANDS))
    recipes = "".join(f"# Run task number {n}\ntask{n}:\n    @echo task {n}\n\n" for n in range(COMMANDS))
    for project in range(PROJECTS):
        bench.write(f"libs/p{project}/invowkfile.cue", f"cmds: [\n{commands}]\n")
        bench.write(f"libs/p{project}/justfile", recipes)
    bench.write("invowkfile.cue", 'projects: ["libs/*"]\n')
    bench.write("justfile", "".join(f"mod p{n} 'libs/p{n}'\n" for n in range(PROJECTS)))

    listing: Words = ["just", "--list", "--list-submodules"]
    rows = bench.compare("list 200 sub-projects", [bench.ivk, "cmd"], {"just": listing}, same_output=False)
    rows += bench.compare("run in 200 sub-projects", [bench.ivk, "@p100", "task5"], {"just": ["just", "p100", "task5"]})
    bench.goal("List and run in 200 sub-projects", 1, rows)
