"""Scripts that spend their time in the shell itself."""

import shells
from harness import Bench

LONG_LOOP = 'f() { local x=$1; s=${x}y; }; i=0; while [ $i -lt 10000000 ]; do f "$i"; i=$((i + 1)); done'


def run(bench: Bench) -> None:
    accounts = (
        f"user{n}:x:{n}:{n % 50}:User {n}:/home/user{n}:/bin/{'sh' if n % 3 else 'false'}\n" for n in range(10_000)
    )
    bench.write("accounts.txt", "".join(accounts))
    bench.goal("Interpret a script", 10, shells.rows(bench, "interpret"), worst=3)
    bench.memory("Memory for a loop of ten million turns", 8, [bench.ivk, "sh", "-c", LONG_LOOP])
