"""Scripts that spend their time in substitutions, short pipelines and small file operations."""

import shells
from harness import Bench


def run(bench: Bench) -> None:
    bench.goal("Run a glue script", 20, shells.rows(bench, "glue"))
