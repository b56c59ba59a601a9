//! `diff`.

use crate::compare::{Comparison, large_text, pick, seeded, some_of};

/// Lines that each occur once have only one shortest list of changes.
#[test]
fn changes_are_shown_as_gnu_shows_them() {
    let mut comparison = Comparison::new();
    let mut rng = seeded();
    let styles = ["", "-u", "-U0", "-U1", "-c", "-C1", "-q", "-s"];
    for index in 0..150 {
        let count = rng.usize(..25);
        for side in ["a", "b"] {
            let mut text = String::new();
            for line in 0..count {
                match rng.u8(..16) {
                    0 => {}
                    1 => text += &format!("only {side}{line}\n"),
                    2 => {
                        text += &format!(
                            "Line {}{line}{}\n",
                            pick(&mut rng, &["", " "]),
                            pick(&mut rng, &["", " ", "\r"])
                        )
                    }
                    _ => text += &format!("line {line}\n"),
                }
            }
            if rng.u8(..5) == 0 {
                text.pop();
            }
            comparison.file(&format!("{side}{index}"), text);
        }
        let style = pick(&mut rng, &styles);
        let ignored = some_of(&mut rng, 2, &["-i", "-b", "-w", "-Z", "--strip-trailing-cr"], " ");
        comparison.case(format!("diff {style} {ignored} -L old -L new a{index} b{index}"));
    }
    comparison.check();
}

#[test]
fn any_list_of_changes_is_as_short_as_gnus() {
    let mut comparison = Comparison::new();
    let mut rng = seeded();
    for index in 0..60 {
        for side in ["a", "b"] {
            comparison
                .file(&format!("{side}{index}"), some_of(&mut rng, 20, &["x", "y", "z", ""], "\n"));
        }
        comparison.case(format!("diff -d a{index} b{index} | grep -c '^[<>]'"));
        comparison.case(format!("diff -U99 a{index} b{index} | sed -n '4,$s/^[ +]//p'"));
    }
    comparison.check();
}

#[test]
fn files_and_directories_are_paired_as_gnu_pairs_them() {
    Comparison::new()
        .file("large", large_text(&mut seeded()))
        .setup(
            r"mkdir -p a/both/deep b/both/deep a/only a/kind; echo 1 >b/kind; echo 1 >a/only/f
            echo 1 | tee a/same b/same 'a/x y' a/both/deep/f >a/f.o; echo 2 | tee 'b/x y' b/both/deep/f >b/new
            printf 'a\0' >a/bin; printf 'b\0' >b/bin; ln -s same a/link; ln -s new b/link
            printf '1\n\n2\n' >gap; seq 2 >plain; sed '9000s/^/x/' large >larger; cp large copy
            find . -exec touch -h -d @1000000000 {} +",
        )
        .cases(
            r"
            diff a b
            diff -r a b
            diff -ruN a b
            diff -rc -x '*.o' --exclude=both a/ b/
            diff -rqs a b
            diff -r --no-dereference a b
            diff -a a/bin b/bin
            diff a/same b; diff -u b 'a/x y'
            diff -r a a
            diff -N a/same missing
            diff -N missing absent
            diff a/same missing
            diff a/same
            echo 2 | diff - a/same
            echo 2 | diff --no-dereference a/link -
            diff <(seq 3) <(seq 2 4)
            diff -B gap plain; diff -qB gap plain
            diff -u large larger; diff -q large larger; diff -s large copy
            diff -u -c gap plain
            ",
        )
        .check();
}
