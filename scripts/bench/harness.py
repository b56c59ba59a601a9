"""Times ivk beside its peers, and judges the ratios."""

import json
import math
import shlex
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

Words = Sequence[str | Path]

# Contestants take turns, so that a change in the machine's load falls on all of them.
ROUNDS = 3
SECONDS_PER_ROUND = 0.15
# A peer this many times slower than the best one is timed only once.
HOPELESS = 3
# So is one that takes this long.
LONG_SECONDS = 2
# Where the kernel's work is all of a workload, this is a tie.
TIE = 0.9
# For ten times the input. It is over ten because a larger input fits the caches worse.
MOST_GROWTH = 15


@dataclass
class Row:
    """One workload: the median seconds of ivk and of each peer."""

    name: str
    ours: float
    peers: dict[str, float]
    may_tie: bool = False

    def against(self, *peers: str) -> "Row":
        return Row(self.name, self.ours, {peer: self.peers[peer] for peer in peers}, self.may_tie)

    @property
    def fastest(self) -> str:
        return min(self.peers, key=lambda peer: self.peers[peer])

    @property
    def ratio(self) -> float:
        return self.peers[self.fastest] / self.ours


@dataclass
class Goal:
    """Holds when the geometric mean reaches the target, and each workload `worst` or else a tie that it may have."""

    title: str
    target: float
    rows: list[Row]
    worst: float = 1

    @property
    def ratio(self) -> float:
        return statistics.geometric_mean(row.ratio for row in self.rows)

    @property
    def holds(self) -> bool:
        return self.ratio >= self.target and all(row.ratio >= (TIE if row.may_tie else self.worst) for row in self.rows)


@dataclass
class Ceiling:
    """A figure that must stay under a bound, such as memory."""

    title: str
    value: float
    bound: float
    unit: str

    @property
    def holds(self) -> bool:
        return self.value < self.bound


@dataclass
class Cost:
    seconds: float
    megabytes: float


@dataclass
class Growth:
    """What an input costs, and what one of ten times its size does."""

    title: str
    usual: Cost
    tenfold: Cost

    @property
    def holds(self) -> bool:
        time, memory = self.tenfold.seconds / self.usual.seconds, self.tenfold.megabytes / self.usual.megabytes
        return max(time, memory) < MOST_GROWTH


@dataclass
class Bench:
    """What a suite gets: the binary, an empty directory, and ways to measure."""

    ivk: Path
    directory: Path
    env: dict[str, str]
    wanted: Callable[[str], object]
    goals: list[Goal] = field(default_factory=list)
    ceilings: list[Ceiling] = field(default_factory=list)
    growths: list[Growth] = field(default_factory=list)

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def run(self, words: Words, cwd: Path | None = None) -> bytes:
        """Runs a command that must succeed, and gives its stdout."""
        return subprocess.run(
            words, cwd=cwd or self.directory, env=self.env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True
        ).stdout

    def compare(
        self,
        name: str,
        ours: Words,
        peers: Mapping[str, Words],
        *,
        cwd: Path | None = None,
        prepare: Words | None = None,
        same_output: bool = True,
        unreliable: Sequence[str] = (),
        may_tie: bool = False,
    ) -> list[Row]:
        """Times whole commands, with stdout read from a pipe. `prepare` runs before each one.

        Gives one row, or none if the workload was not asked for.
        """
        if not self.wanted(name):
            return []
        contestants = {"ivk": ours, **peers}
        expected = None
        for contestant, words in list(contestants.items()):
            if prepare:
                self.run(prepare, cwd)
            output = self.run(words, cwd) if same_output else None
            expected = output if contestant == "ivk" else expected
            if output != expected and contestant in unreliable:
                print(f"  {name}: left out {contestant}, which prints something other than the rest do")
                del contestants[contestant]
            elif output != expected:
                raise SystemExit(f"{name}: {contestant} prints something other than ivk does")
        times = {each: self._time(words, 1, cwd, prepare) for each, words in contestants.items()}
        best_peer = min(times[peer][0] for peer in peers if peer in times)
        for _ in range(ROUNDS):
            for contestant, words in contestants.items():
                first = times[contestant][0]
                if contestant == "ivk" or first < min(max(HOPELESS * best_peer, SECONDS_PER_ROUND), LONG_SECONDS):
                    runs = math.ceil(SECONDS_PER_ROUND / max(first, 0.001))
                    times[contestant] += self._time(words, runs, cwd, prepare)
        medians = {each: statistics.median(samples) for each, samples in times.items()}
        return [self.measured(name, medians.pop("ivk"), medians, may_tie)]

    def measured(self, name: str, ours: float, peers: dict[str, float], may_tie: bool = False) -> Row:
        """A row from seconds that the suite has measured by itself."""
        row = Row(name, ours, peers, may_tie)
        others = ", ".join(f"{peer} {duration(seconds)}" for peer, seconds in peers.items())
        print(f"  {name}: {row.ratio:.2f}x (ivk {duration(ours)}; {others})", flush=True)
        return row

    def goal(self, title: str, target: float, rows: Sequence[Row], worst: float = 1) -> None:
        if rows:
            self.goals.append(Goal(title, target, list(rows), worst))

    def memory(self, title: str, megabytes: float, words: Words, cwd: Path | None = None) -> None:
        """The command's peak resident memory must stay under a bound."""
        if self.wanted(title):
            self.ceilings.append(Ceiling(title, self._peak_megabytes(words, cwd), megabytes, "MB"))

    def cost(self, words: Words, cwd: Path | None = None) -> Cost:
        return Cost(statistics.median(self._time(words, 5, cwd, None)), self._peak_megabytes(words, cwd))

    def _peak_megabytes(self, words: Words, cwd: Path | None) -> float:
        with tempfile.NamedTemporaryFile("r") as report:
            timed = ["/usr/bin/time", "-f", "%M", "-o", report.name, *words]
            subprocess.run(timed, cwd=cwd or self.directory, env=self.env, stdout=subprocess.DEVNULL, check=True)
            return int(report.read()) / 1024

    def _time(self, words: Words, runs: int, cwd: Path | None, prepare: Words | None) -> list[float]:
        with tempfile.NamedTemporaryFile("r") as report:
            options = ["-N", "--style=none", "--output=pipe", f"--runs={runs}", f"--export-json={report.name}"]
            options += ["--prepare", line(prepare)] if prepare else []
            timing = subprocess.run(
                ["hyperfine", *options, line(words)],
                cwd=cwd or self.directory,
                env=self.env,
                capture_output=True,
                check=False,
            )
            if timing.returncode:
                raise SystemExit(f"{line(words)}: {timing.stderr.decode()}")
            times: list[float] = json.load(report)["results"][0]["times"]
            return times


def line(words: Words) -> str:
    return shlex.join(map(str, words))


def figure(value: float) -> str:
    """Two digits, since the third is noise."""
    rounded = float(f"{value:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:#.2g}"


def duration(seconds: float) -> str:
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1000)} ms"
