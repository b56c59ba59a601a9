"""The built-in utilities on tens of megabytes and thousands of files, against GNU's and busybox's."""

import itertools
import random
import re

from harness import Bench, Row, Words

# Each is one command line: `@` marks a utility, which busybox gets by its own name.
TEXT = {
    "grep, a rare word": "@grep timeout log",
    "grep -c, a common word": "@grep -c INFO log",
    "grep -i": "@grep -i 'connection reset' log",
    "grep -v": "@grep -v INFO log",
    "grep -E, alternatives": "@grep -nE 'status=(404|50[0-9]) .*(alice|bob)' log",
    "grep -E, classes": "@grep -cE '[A-Z][a-z]+ [a-z]{9,}' prose",
    "grep -o": r"@grep -oE '[0-9]+\.[0-9]+\.[0-9]+\.[0-9]+' log",
    "grep -Ff, 500 words": "@grep -cwFf words prose",
    "grep -r, 4,000 files": "@grep -rl timeout tree",
    "sed, a literal": "@sed s/INFO/NOTE/ log",
    "sed, every match": "@sed 's/[aeiou]/_/g' prose",
    "sed, groups": r"@sed -E 's/^([^ ]+) .*user=([a-z]+).*/\2 \1/' log",
    "sed, trimming": "@sed 's/[[:punct:] ]*$//' prose",
    "sed, deleting lines": "@sed /DEBUG/d log",
    "sed, a range": "@sed -n '1000,2000p;$=' log",
    "sort": "@sort prose",
    "sort -n": "@sort -n numbers",
    "sort -k": "@sort -t, -k3,3 -k1,1nr table",
    "sort -u": "@sort -u log",
    "cut -f": "@cut -d, -f2,4 table",
    "cut -c": "@cut -c12-40 log",
    "uniq -c": "@uniq -c runs",
    "wc": "@wc prose",
    "wc -l": "@wc -l log",
    "tr, a range": "@tr a-z A-Z <prose",
    "tr -d": "@tr -d aeiou <prose",
    "sha256sum": "@sha256sum log",
    "a count of words": r"@cut -d' ' -f1-3 prose | @tr ' ' '\n' | @sort | @uniq -c | @sort -k1,1nr -k2 | @sed -n 1,9p",
}

# With what prepares each run. `source` has 5,000 files, about 40 MB, in 500 directories.
FRESH = "rm -rf copy; mkdir copy"
TREES = {
    "cp -r": ("@cp -r source copy", FRESH),
    "cp -a": ("@cp -a source copy", FRESH),
    "rm -r": ("@rm -r copy", f"{FRESH}; cp -r source copy"),
    "find": ("@find source", ""),
    "find -name": ("@find source -type f -name '*7.c'", ""),
    "find -size": ("@find source -size +20k", ""),
    "find | xargs": ("@find source -name '*.h' | @xargs @cat | @wc -l", ""),
    "tar -cz": ("@tar -czf copy/new.tgz source", FRESH),
    "tar -xz": ("@tar -xzf source.tgz -C copy", FRESH),
    "gzip": ("@gzip <log >copy/log.gz", FRESH),
    "gunzip": ("@gunzip <source.tgz | @wc -c", ""),
    "unzip": ("@unzip -q source.zip -d copy", FRESH),
}

# Each is held against its namesake alone.
PACKED = {"xz": "xz -3", "zstd": "zstd -q", "bzip2": "bzip2"}

# So is each of these, as busybox lacks many.
OTHERS = {
    "cksum": "cksum log",
    "od": "od -An -tx1 -N4000000 log",
    "dd, small blocks": "dd if=log of=plain status=none",
    "dd, large blocks": "dd if=log of=plain bs=1M status=none",
    "diff": "diff log edited | wc -l",
    "diff -r": "diff -r source twin",
    "comm": "comm sorted sorted",
    "split": "split -l 50000 log part",
    "envsubst": "envsubst <prose",
    "du": "du -s source",
    "chgrp -R": 'chgrp -R "$(id -g)" source',
    "xargs -P": "seq 500 | xargs -P4 -n1 /bin/true",
    "timeout": "for n in $(seq 200); do timeout 9 /bin/true; done",
}
KERNELS_WORK = {"dd, large blocks", "split", "xargs -P"}


def write_texts(bench: Bench) -> None:
    rng = random.Random(1)
    words = ["".join(rng.choices("etaoinshrdlucmfwypvbgk", k=rng.randint(2, 11))) for _ in range(20_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def sentence(length: int) -> str:
        return " ".join(rng.choices(words, cum_weights=weights, k=length))

    def entry(n: int) -> str:
        level = rng.choice(["INFO"] * 7 + ["DEBUG", "DEBUG", "ERROR"])
        event = rng.choice(["timeout", "Connection reset"]) if rng.random() < 0.001 else sentence(3)
        return (
            f"2024-05-{n % 28 + 1:02}T{n % 24:02}:{n % 60:02}:{rng.randrange(60):02}Z {level} "
            f"10.{rng.randrange(256)}.{rng.randrange(256)}.{n % 251} status={rng.choice([200] * 8 + [404, 503])} "
            f"user={rng.choice(['alice', 'bob', *words[:30]])} {event}\n"
        )

    log = [entry(n) for n in range(400_000)]
    bench.write("log", "".join(log))
    bench.write("prose", "".join(f"{sentence(rng.randint(3, 15)).capitalize()}.\n" for _ in range(400_000)))
    bench.write("words", "".join(f"{word}\n" for word in words[5000:5500]))
    bench.write("numbers", "".join(f"{rng.randrange(10**9)}\n" for _ in range(2_000_000)))
    rows = (
        f"{rng.randrange(10**6)},{sentence(2)},{rng.choice(words)},{rng.random():.4f},{n}\n" for n in range(500_000)
    )
    bench.write("table", "".join(rows))
    bench.write("runs", "".join(f"{sentence(2)}\n" * rng.randint(1, 8) for _ in range(400_000)))
    for n in range(4000):
        bench.write(f"tree/{n % 50}/{n}.log", "".join(log[n * 100 : n * 100 + rng.randint(5, 100)]))


def write_trees(bench: Bench) -> None:
    rng = random.Random(2)
    text = (bench.directory / "prose").read_bytes()
    directories = ["source"]
    for n in range(500):
        directories.append(f"{rng.choice(directories[: n // 4 + 1])}/part{n}")
    for n in range(5000):
        start, size = rng.randrange(len(text)), int(rng.lognormvariate(8.2, 1.3))
        bench.write(f"{rng.choice(directories)}/file{n}.{rng.choice('ch')}", text[start : start + size])
    bench.run(["sh", "-c", "tar -czf source.tgz source && zip -qr source.zip source"])


def compare(bench: Bench, name: str, script: str, prepare: str = "") -> list[Row]:
    def with_prefix(prefix: str) -> str:
        return re.sub(r"@(?=[a-z])", prefix, script)

    peers = {"GNU": ["dash", "-c", with_prefix("")], "busybox": ["dash", "-c", with_prefix("busybox ")]}
    if name == "wc":
        # Its columns are wider.
        del peers["busybox"]
    ours: Words = [bench.ivk, "sh", "-c", with_prefix("")]
    return bench.compare(name, ours, peers, prepare=["dash", "-c", prepare] if prepare else None)


def run(bench: Bench) -> None:
    write_texts(bench)
    rows = [row for name, script in TEXT.items() for row in compare(bench, name, script)]
    bench.goal("Text utilities on tens of MB", 5, rows, worst=2)
    write_trees(bench)
    rows = [row for name, workload in TREES.items() for row in compare(bench, name, *workload)]
    bench.goal("File utilities on thousands of files", 2, rows)
    rows = []
    for name, compressor in PACKED.items():
        bench.run(["sh", "-c", f"{compressor} <log >log.{name}"])
        script = f"{name} -d <log.{name} >plain"
        rows += bench.compare(f"{name} -d", [bench.ivk, "sh", "-c", script], {name: ["dash", "-c", script]})
    bench.goal("Decompression", 1, rows)
    bench.run(["sh", "-c", "sed '0~997s/^/x/' log >edited; LC_ALL=C sort prose >sorted; cp -r source twin"])
    rows = []
    for name, script in OTHERS.items():
        ours: Words = [bench.ivk, "sh", "-c", script]
        rows += bench.compare(name, ours, {"GNU": ["dash", "-c", script]}, may_tie=name in KERNELS_WORK)
    bench.goal("Utilities of install scripts", 1, rows)
