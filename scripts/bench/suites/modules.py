"""A project of 100 modules with 20 commands each, against one justfile with as many recipes."""

from harness import Bench, Words
from suites.startup import COMMAND

MODULES = 100
COMMANDS = 20


def run(bench: Bench) -> None:
    for module in range(MODULES):
        numbers = range(module * COMMANDS, (module + 1) * COMMANDS)
        commands = "".join(COMMAND.format(n=n, runtime="native", script=f"echo task {n}") for n in numbers)
        bench.write(f"m{module}.invowkmod/invowkmod.cue", f'module: "m{module}"\nversion: "1.0.0"\n')
        bench.write(f"m{module}.invowkmod/invowkfile.cue", f"cmds: [\n{commands}]\n")
    total = MODULES * COMMANDS
    bench.write("justfile", "".join(f"# Run task number {n}\ntask{n}:\n    @echo task {n}\n\n" for n in range(total)))

    task = f"task{total // 2}"
    rows = bench.compare("list 100 modules", [bench.ivk, "cmd"], {"just": ["just", "--list"]}, same_output=False)
    completion: Words = [bench.ivk, "__complete", "cmd", ""]
    rows += bench.compare("complete in 100 modules", completion, {"just": ["just", "--summary"]}, same_output=False)
    rows += bench.compare("run from 100 modules", [bench.ivk, "cmd", task], {"just": ["just", task]})
    bench.goal("List, complete and run in 100 modules", 1, rows)
