"""The built-in awk, against mawk and gawk. Each program's first line names its input."""

from pathlib import Path

from harness import Bench, Row, Words
from suites.utilities import write_texts

PROGRAMS = Path(__file__).parent.parent / "workloads" / "awk"


def compare(bench: Bench, program: Path) -> list[Row]:
    data = program.read_text().splitlines()[0].removeprefix("# input: ")
    ours: Words = [bench.ivk, "sh", "-c", 'awk -f "$1" "$2"', "sh", program, data]
    peers: dict[str, Words] = {peer: [peer, "-f", program, data] for peer in ("mawk", "gawk")}
    return bench.compare(f"awk, {program.stem.replace('-', ' ')}", ours, peers)


def run(bench: Bench) -> None:
    write_texts(bench)
    bench.goal("awk", 2, [row for program in sorted(PROGRAMS.glob("*.awk")) for row in compare(bench, program)])
