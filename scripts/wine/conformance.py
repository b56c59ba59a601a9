"""Runs a conformance suite against ivk.exe under Wine.

usage: scripts/cargo-windows with python3 scripts/wine/conformance.py IVK.EXE SUITE.jsonl [options]
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
Case = dict[str, Any]

# What a case may use that only Unix has, with the reason to give for leaving it out.
UNIX_ONLY = {
    "FIFOs": r"\bmkfifo\b",
    "symbolic links": r"\bln -\w*s",
    "modes, owners and limits": r"\bchmod\b|\bulimit\b|\bumask\b",
    "Unix's directories and programs": r"/(usr|bin|etc|proc|home|root|var)\b|/dev/(zero|full|u?random)"
    r"|\b(python[23]?|perl|ps|pgrep|bc|tty|stty|bash|dash|getconf)\b(?!\))",
    "stopped jobs": r"\b(STOP|TSTP|TTIN|TTOU|SIGTSTP|SIGSTOP)\b|\b[fb]g\b",
}

# Cases whose need no pattern shows.
UNIX_ONLY_CASES = {
    "arguments that are not UTF-8": r"builtin-printf/033-",
    "names with `\\` or `*`": r"glob/03[26]-|semantics\.expansion\.quotes\.adjacent",
}


class Failed(Exception):
    pass


def windows(path: Path) -> str:
    return f"Z:{path}"


def execute(
    programs: Path, words: list[str], directory: Path, variables: dict[str, str], stdin: bytes = b""
) -> tuple[int, str, str]:
    """A shell sets the streams and variables up, since Wine has its own ideas of both."""
    env = {name: value for name, value in os.environ.items() if name.startswith("WINE")}
    env |= {"LC_ALL": "C.UTF-8", "WINEPATH": windows(programs)}
    with tempfile.TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("in", "out", "err")]
        streams[0].write_bytes(stdin)
        start = 'exec <"$0/in" >>"$0/out" 2>>"$0/err"; exec env "$@"'
        shell = [os.environ["WINE"], windows(programs / "sh.exe"), "-c", start, f"Z:{scratch}"]
        assignments = [f"{name}={value}" for name, value in variables.items()]
        log = Path(scratch, "log")
        try:
            with log.open("wb") as said:
                status = subprocess.call(
                    [*shell, *assignments, *words], cwd=directory, env=env, stderr=said, timeout=30
                )
        except subprocess.TimeoutExpired:
            raise Failed("no end after 30 s") from None
        if not streams[2].exists():
            raise Failed(f"the shell did not start, with status {status}: {log.read_text(errors='replace')}")
        out, err = (path.read_bytes().decode(errors="replace") for path in streams[1:])
        return status, out, err


def shell_case(case: Case, work: Path, programs: Path) -> None:
    (work / "case.sh").write_text(case["script"])
    shell = windows(programs / "sh.exe")
    variables = {"SH": shell, "TMP": windows(work), "HOME": windows(work)}
    status, out, err = execute(programs, [shell, "case.sh"], work, variables)
    is_right = status > 0 if case["status"] == "nonzero" else status == case["status"]
    if out != case["stdout"] or not is_right:
        expected = f"--- expected status {case['status']}\n{case['stdout']}"
        raise Failed(f"{case['script']}{expected}--- got status {status}\n{out}--- stderr\n{err}")


def for_windows(text: str) -> str:
    """The scenarios were written for Linux and macOS."""
    return re.sub(r'name:\s*"linux"', 'name: "windows"', text) if '"windows"' not in text else text


def check_step(step: Case, status: int, out: str, err: str) -> None:
    problems = [] if (status == 0) == step["ok"] else [f"status {status}"]
    for stream, text in (("stdout", out), ("stderr", err)):
        lacking = [p for p in step.get(stream, []) if not re.search(p, text, re.MULTILINE)]
        unwanted = [p for p in step.get(f"not_{stream}", []) if re.search(p, text, re.MULTILINE)]
        problems += [f"{stream} lacks /{pattern}/" for pattern in lacking]
        problems += [f"{stream} has /{pattern}/" for pattern in unwanted]
    if problems:
        raise Failed(f"{step['run']}: {'; '.join(problems)}\n--- stdout\n{out}--- stderr\n{err}")


def scenario(case: Case, work: Path, programs: Path) -> None:
    for name, text in case["files"].items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text(for_windows(text))
    variables = {name: windows(work) for name in ("WORK", "USERPROFILE", "APPDATA", "LOCALAPPDATA")}
    directory = work
    stdin = b""
    for step in case["steps"]:
        verb, *words = step.get("run") or step["do"]
        place = directory / words[0].replace("$WORK", str(work)) if words else directory
        words = [word.replace("$WORK", windows(work)) for word in words]
        if "run" in step:
            program = windows(programs / f"{verb}.exe")
            check_step(step, *execute(programs, [program, *words], directory, variables, stdin))
            stdin = b""
        elif verb == "cd":
            directory = place
        elif verb == "env":
            variables.update(word.split("=", 1) for word in words)
        elif verb == "stdin":
            stdin = place.read_bytes()
        elif verb == "mkdir":
            place.mkdir(parents=True, exist_ok=True)
        elif verb in ("exists", "missing"):
            if place.exists() != (verb == "exists"):
                raise Failed(f"expected: {verb} {words[0]}")
        else:
            raise Failed(f"this runner has no step `{verb}`")


def unix_need(case: Case) -> str | None:
    if case.get("needs"):
        return "an engine"
    for need, names in UNIX_ONLY_CASES.items():
        if re.search(names, case["id"]):
            return need
    if "steps" in case:
        text = json.dumps(case)
        # In JSON, a tab or a line's end before the word is itself a letter.
        signs = {"symbolic links": r"(\b|\\[nt])ln -\w*s", "modes, owners and limits": r'\["chmod"'}
        return next((need for need, sign in signs.items() if re.search(sign, text)), None)
    script = case["script"]
    return next((need for need, sign in UNIX_ONLY.items() if re.search(sign, script)), None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--only", default="", help="a regular expression for the ids to run")
    parser.add_argument("--min", type=float, default=100, help="the pass rate for status 0")
    parser.add_argument("-v", action="store_true", help="show each failure in full")
    options = parser.parse_args()
    cases = [json.loads(line) for line in options.suite.read_text().splitlines()]
    cases = [case for case in cases if re.search(options.only, case["id"])]
    needs = [unix_need(case) for case in cases]
    chosen = [case for case, need in zip(cases, needs, strict=True) if need is None]
    passed = 0
    with tempfile.TemporaryDirectory() as scratch:
        programs = Path(scratch, "bin")
        shutil.copytree(HERE / "helpers", programs)
        shutil.copy(options.binary, programs / "ivk.exe")
        for name in ("sh.exe", "invowk.exe"):
            os.link(programs / "ivk.exe", programs / name)
        for case in chosen:
            check = scenario if "steps" in case else shell_case
            try:
                check(case, Path(tempfile.mkdtemp(dir=scratch)), programs)
                passed += 1
            except Failed as failure:
                print(f"FAIL {case['id']}" + (f"\n{failure}\n" if options.v else ""), flush=True)
    for need in sorted(set(filter(None, needs))):
        print(f"left out, for {need}: {needs.count(need)}")
    print(f"{options.suite.stem} under Wine: {passed} of {len(chosen)}")
    sys.exit(not chosen or 100 * passed < options.min * len(chosen))


main()
