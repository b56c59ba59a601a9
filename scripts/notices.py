"""Prints the licence notices of all that is linked into ivk for these targets, or fails if one is missing.

usage: python3 scripts/notices.py TARGET...
"""

import html
import json
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SCRIPTS = Path(__file__).resolve().parent
Package = dict[str, Any]

LICENCE_FILE = re.compile(r"(un|\w+-)?licen[sc]e|copying|copyright|notice", re.IGNORECASE)

# Others' work inside a crate: its name, the crate that has its licence, and a glob for that file.
# Each crate that links native code must be here, so that a new one cannot pass unseen.
EMBEDDED = {
    "liblzma-sys": [("XZ Utils", "liblzma-sys", "xz/COPYING"), ("XZ Utils", "liblzma-sys", "xz/COPYING.0BSD")],
    "libssh2-sys": [("libssh2", "libssh2-sys", "libssh2/COPYING")],
    "libz-sys": [("zlib", "libz-sys", "src/zlib/LICENSE")],
    "mlua-sys": [("Lua", "lua-src", "lua-5.5.*/lua.h")],
    "openssl-sys": [("OpenSSL", "openssl-src", "openssl/LICENSE.txt")],
    "regex-syntax": [("Unicode's data", "regex-syntax", "src/unicode_tables/LICENSE-UNICODE")],
    "ring": [
        ("fiat-crypto", "ring", "third_party/fiat/LICENSE"),
        ("once_cell, in ring", "ring", "src/polyfill/once_cell/LICENSE-MIT"),
    ],
    "zstd-sys": [("Zstandard", "zstd-sys", "zstd/LICENSE")],
}


@dataclass(frozen=True, order=True)
class Notice:
    subject: str
    text: str


def output(*words: str | Path) -> str:
    return subprocess.run(words, cwd=SCRIPTS.parent, check=True, stdout=subprocess.PIPE, text=True).stdout


def read(subject: str, path: Path) -> Notice:
    text = path.read_text(encoding="utf-8") if path.is_file() else ""
    if path.suffix == ".html":
        text = html.unescape(re.sub(r"<head>.*?</head>|<[^>]*>", "", text, flags=re.DOTALL))
        text = re.sub(r"\n\s*\n", "\n\n", text)
    elif path.suffix == ".h":
        comments = re.findall(r"/\*.*?\*/", text, flags=re.DOTALL)
        text = next((comment for comment in comments if "Permission is hereby granted" in comment), "")
    if not text.strip():
        sys.exit(f"notices: the licence of {subject} is not at {path}")
    return Notice(subject, text.strip("\n"))


def directory(package: Package) -> Path:
    return Path(package["manifest_path"]).parent


def licence_files(package: Package) -> list[Path]:
    return [path for path in directory(package).iterdir() if path.is_file() and LICENCE_FILE.match(path.name)]


def of_crate(package: Package, packages: list[Package]) -> Iterator[Notice]:
    name = package["name"]
    # A repository of several crates may pack its licence with only one.
    siblings = [it for it in packages if it["repository"] and it["repository"] == package["repository"]]
    files = next(filter(None, map(licence_files, [package, *siblings])), None)
    if not files:
        sys.exit(f"notices: the crate {name} has no licence file")
    yield from (read(f"{name} {package['version']} ({package['license']})", path) for path in files)
    if package["links"] and name not in EMBEDDED:
        sys.exit(f"notices: the crate {name} links `{package['links']}`; add its licence to EMBEDDED")
    for subject, holder, glob in EMBEDDED.get(name, []):
        root = directory(next(it for it in [package, *packages] if it["name"] == holder))
        yield read(subject, max(root.glob(glob), default=root / glob))


def of_toolchain(target: str) -> Iterator[Notice]:
    """LLVM's and GCC's run-time libraries ask for no notice in a compiled program."""
    documents = Path(output("rustc", "--print", "sysroot").strip(), "share/doc/rust")
    for name in ("COPYRIGHT-library.html", "licenses/MIT.txt", "licenses/Unicode-3.0.txt"):
        yield read("Rust's standard library", documents / name)
    if target == f"{platform.machine()}-unknown-linux-musl":
        yield read("musl", Path("/usr/share/doc/musl/copyright"))
    elif target.endswith("-musl"):
        zig = json.loads(output(output(SCRIPTS / "find-zig").strip(), "env"))
        yield read("musl", SCRIPTS.parent / zig["lib_dir"] / "libc/musl/COPYRIGHT")
    elif target.endswith("-windows-gnu"):
        yield read("MinGW-w64", Path("/usr/share/doc/mingw-w64-common/copyright"))


def of_target(target: str) -> Iterator[Notice]:
    metadata = output("cargo", "metadata", "--locked", "--format-version=1", f"--filter-platform={target}")
    packages = json.loads(metadata)["packages"]
    # The metadata's own graph also has what only tests and build scripts use.
    tree = output("cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none", f"--target={target}")
    by_name = {(it["name"], f"v{it['version']}"): it for it in packages}
    for name, version, *_ in map(str.split, set(tree.splitlines()[1:])):
        yield from of_crate(by_name[name, version], packages)
    yield from of_toolchain(target)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    subjects: dict[str, list[str]] = {}
    for notice in sorted({notice for target in sys.argv[1:] for notice in of_target(target)}):
        subjects.setdefault(notice.text, []).append(notice.subject)
    lines = ["ivk contains the following work of others. Each licence stands once, below all that it covers."]
    for text, covered in subjects.items():
        lines += ["", "=" * 79, *covered, "=" * 79, "", text]
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode())


main()
