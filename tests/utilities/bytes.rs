//! `od`, `dd`, `cksum`, `split`, `truncate`, `comm` and `envsubst`.

use crate::compare::{Comparison, bare, large_text, pick, seeded, some_of};
use crate::support::{self, Sandbox};

#[test]
fn od_shows_bytes_as_gnu_does() {
    let mut comparison = Comparison::with_awkward_files();
    let mut rng = seeded();
    comparison.file("all", (0..=255).chain([0; 70]).chain([255, 254, 128]).collect::<Vec<u8>>());
    let types =
        ["-c", "-a", "-b", "-x", "-d", "-s", "-tx1z", "-td1", "-tu4", "-td8", "-to4", "-txC"];
    let others =
        ["-An", "-Ax", "-Ad", "-v", "-j3", "-j0x10", "-N5", "-N 010", "-w8", "-w", "--endian=big"];
    for _ in 0..150 {
        let file = pick(&mut rng, &["all", "all", "plain", "empty", "nul unended", "<invalid"]);
        let options = some_of(&mut rng, 2, &types, " ") + &some_of(&mut rng, 3, &others, " ");
        comparison.case(format!("od {options} {file}"));
    }
    comparison
        .cases(
            r"
            printf abcdef | { od -An -N2 -c; od -An -j1 -N1 -c; cat; }
            od missing
            od missing plain
            od -tx3 plain
            ",
        )
        .check();
}

#[test]
fn dd_copies_and_counts_as_gnu_does() {
    let mut comparison = Comparison::with_awkward_files();
    let mut rng = seeded();
    let operands = [
        "bs=7",
        "bs=1",
        "ibs=5",
        "obs=3",
        "bs=2x4",
        "bs=1K",
        "count=0",
        "count=3",
        "count=9B",
        "skip=1",
        "skip=4B",
        "seek=2",
        "conv=notrunc",
        "conv=sync",
        "conv=ucase",
        "conv=fsync",
        "iflag=count_bytes",
        "iflag=skip_bytes",
    ];
    for _ in 0..150 {
        let operands = some_of(&mut rng, 4, &operands, " ");
        comparison.case(format!(
            "cp crlf out; dd if=plain of=out {operands} status=noxfer 2>&1 | grep -v skip; cat out"
        ));
    }
    comparison
        .cases(
            r"
            printf abcdef | { dd bs=1 count=2 status=none; echo; cat; }
            { dd bs=4 skip=1 count=1 status=none; echo; cat; } <plain
            printf abcdef | dd bs=2 skip=1 status=none
            seq 9999 | dd bs=10k iflag=fullblock count=2 status=noxfer 2>&1 >/dev/null
            dd if=/dev/zero of=big bs=1M count=3 2>&1 | cut -d' ' -f1-7; wc -c <big
            dd of=big bs=1G seek=1 count=0 status=none; stat -c %s big; rm big
            echo a >log; echo b | dd of=log oflag=append conv=notrunc status=none; cat log
            dd if=plain bs=2 seek=2 count=1 status=none >out; cat out
            dd if=plain of=/dev/stdout status=none | cat
            cp plain out; dd if=crlf of=out bs=4 seek=7 oflag=seek_bytes status=none; cat out
            cp plain out; dd if=crlf of=out bs=4 seek=3 oflag=seek_bytes status=none; od -c out
            cp plain out; dd of=out seek=3 oflag=seek_bytes count=0 status=none; wc -c <out
            dd if=plain of=/dev/stdout status=none >out; cat out
            dd if=plain of=/dev/full status=none
            dd if=plain of=crlf conv=excl
            dd if=plain of=new conv=nocreat; test -e new
            dd if=missing of=crlf; cat crlf
            dd bs=0
            dd count=-1
            dd plain
            ",
        )
        .check();
}

#[test]
fn cksum_split_and_truncate_are_as_gnu_says() {
    Comparison::with_awkward_files()
        .file("large", large_text(&mut seeded()))
        .on_awkward_files(r#"cksum "$f"; cksum <"$f""#)
        .on_awkward_files(r#"split -l2 "$f" p; split -b5 -d "$f" pb; split -n3 "$f" pn; wc -c p[abn]*; rm p[abn]*"#)
        .cases(
            r"
            cksum large - plain <large; cat large | cksum
            cksum missing empty
            split large; cksum x??; rm x??
            split -b 300k -a1 --additional-suffix=.x --verbose - y <large; cksum y*; rm y*
            seq 700 | split -1; ls x* | tail -60; rm x*
            seq 95 | split -d -l1; ls x* | tail; rm x*
            seq 30 | split -a1 -l1; echo $?; ls x*; rm x*
            seq 3 | split --numeric-suffixes=8 -l1; ls x*; rm x*
            printf a:b:c | split -t: -l2; cat xab; rm x*
            seq 3 >xaa; split -l1 xaa; cat xaa; rm x*
            split -l0 plain
            split -l1 -b1 plain
            for size in 10 +5 -3 '<8' '>20' /6 %7 1K 1KB -1M 1g 0; do truncate -s $size t; stat -c %s t; done
            truncate -r plain t; wc -c <t; truncate -r plain -s +1 t; wc -c <t
            truncate -c -s1 absent; test -e absent
            truncate -s1 .
            truncate -s x t
            truncate -s /0 t
            truncate t
            ",
        )
        .check();
}

#[test]
fn comm_pairs_lines_as_gnu_does() {
    let mut comparison = Comparison::new();
    let mut rng = seeded();
    for index in 0..120 {
        for side in ["a", "b"] {
            let mut lines: Vec<_> =
                (0..rng.usize(..6)).map(|_| pick(&mut rng, &["", "a", "b", "c", "d e"])).collect();
            if index % 4 > 0 {
                lines.sort_unstable();
            }
            comparison
                .file(&format!("{side}{index}"), lines.join("\n") + pick(&mut rng, &["\n", ""]));
        }
        let options = ["-1", "-2", "-3", "--total", "--output-delimiter=::", "--nocheck-order"];
        comparison
            .case(format!("comm {} a{index} - <b{index}", some_of(&mut rng, 3, &options, " ")));
    }
    comparison.cases("comm a0 missing\ncomm a0\ncomm -z a1 b1").check();
}

#[test]
fn envsubst_replaces_only_whole_references_to_chosen_names() {
    let template = r"$A ${A}x $AB $B_1. $$A ${A ${A:-x} $1 ${} \$A $UNSET$";
    let sandbox = Sandbox::new();
    sandbox.write("in", template);
    let run =
        |words: &str| bare(&sandbox, &format!("export A=1 B_1='$A'; AB=no; envsubst {words} <in"));
    run("").prints(r"1 1x  $A. $1 ${A ${A:-x} $1 ${} \1 $");
    run("'${B_1}, $UNSET'").prints(r"$A ${A}x $AB $A. $$A ${A ${A:-x} $1 ${} \$A $");
    run("''").prints(template);
    run("-v '$A ${B_1} $A'").prints("A\nB_1\nA\n");
    run("-v").fails(1, &["missing operand"]);
    if support::program("envsubst").is_some() {
        Comparison::new().file("in", template).case("A=1 B_1=2 envsubst <in").check();
    }
}

#[test]
fn an_endless_line_is_refused() {
    let sandbox = Sandbox::new();
    for script in ["join /dev/zero -", "comm /dev/zero -", "envsubst </dev/zero"] {
        bare(&sandbox, script).fails(1, &["limit of 256 MiB"]);
    }
}

#[test]
fn join_pairs_lines_as_gnu_does() {
    let mut comparison = Comparison::new();
    let mut rng = seeded();
    for index in 0..200 {
        let is_sorted = index % 4 > 0;
        for side in ["a", "b"] {
            let line = |rng: &mut fastrand::Rng| {
                let key = pick(rng, &["a", "b", "b", "c", "d", ""]);
                format!("{key}{}", pick(rng, &["", " x", " y  Z", " ", " X,1", "  x ,,2"]))
            };
            let mut lines: Vec<_> = (0..rng.usize(..6)).map(|_| line(&mut rng)).collect();
            if is_sorted {
                lines.sort_unstable();
            }
            comparison.file(&format!("{side}{index}"), lines.join("\n") + "\n");
        }
        let options = ["-a1", "-a2", "-v1", "-v 2", "-e-", "-i", "--header", "--nocheck-order"];
        let options = some_of(&mut rng, 3, &options, " ");
        let keys = pick(&mut rng, &["", "", "-j2", "-1 2", "-t,", "-t' '", "-t ''"]);
        let columns = pick(&mut rng, &["", "", "-o auto", "-o 2.2,0,1.3", "-o '1.1 2.1'"]);
        comparison.case(format!("join {options} {keys} {columns} a{index} - <b{index}"));
    }
    comparison.cases("join a0 missing\njoin a0\njoin -j0 a1 b1\njoin -o 3.1 a1 b1\njoin -z a1 b1");
    comparison.file("down", "b\na\n").case("join --check-order down down").check();
}
