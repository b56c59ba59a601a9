//! `grep` and the regular expressions, against GNU's.

use crate::compare::{Comparison, bare, large_text, pick, seeded, some_of};
use crate::support::Sandbox;
use fastrand::Rng;

/// An extended expression over a few letters.
pub fn expression(rng: &mut Rng, depth: usize) -> String {
    let atoms = ["a", "b", "c", "ab", ".", "[ab]", "[^a]", "[[:upper:]]", r"\w", " ", "é"];
    let piece = |rng: &mut Rng| {
        let atom = match rng.u8(..6) {
            0 if depth > 0 => format!("({})", expression(rng, depth - 1)),
            1 if depth > 0 => {
                format!("({}|{})", expression(rng, depth - 1), expression(rng, depth - 1))
            }
            _ => pick(rng, &atoms).into(),
        };
        atom + pick(rng, &["", "", "", "*", "+", "?", "{2}", "{1,2}"])
    };
    let body: String = (0..rng.usize(1..4)).map(|_| piece(rng)).collect();
    let is_outermost = depth == 2;
    let [before, after] = [["^", r"\<", r"\b"], ["$", r"\>", r"\b"]]
        .map(|edges| if is_outermost && rng.u8(..4) == 0 { pick(rng, &edges) } else { "" });
    format!("{before}{body}{after}")
}

fn basic(extended: &str) -> String {
    extended
        .chars()
        .map(|c| if "(){}|+?".contains(c) { format!("\\{c}") } else { c.into() })
        .collect()
}

pub fn letters(rng: &mut Rng, lines: usize) -> String {
    (0..lines)
        .map(|_| some_of(rng, 8, &["a", "a", "b", "c", "B", " ", "é", "ab"], "") + "\n")
        .collect()
}

#[test]
fn matches_are_leftmost_longest() {
    let mut rng = seeded();
    for locale in ["C", "C.UTF-8"] {
        let mut comparison = Comparison::new();
        comparison
            .locale(locale)
            .file("few", letters(&mut rng, 25))
            .file("many", letters(&mut rng, 25).repeat(700));
        for index in 0..150 {
            let (pattern, option) =
                (expression(&mut rng, 2), pick(&mut rng, &["", "", "-i", "-x"]));
            // Only much text is given to the automaton.
            let (basic, file) = (basic(&pattern), if index % 5 == 0 { "many" } else { "few" });
            comparison.case(format!(
                "grep -onE {option} '{pattern}' few; grep -c {option} '{basic}' {file}"
            ));
        }
        comparison.check();
    }
}

#[test]
fn syntax_has_its_corners() {
    let patterns = r"*a a\{2\} a\{,1\}b \(*a\) a^b a$b \(^a\) a\|^b []a] [^]a] [a-] [[.-.]] [[=a=]] [\] a{ a{1 a{x} ( ) () a||b \. \(a\)\1 (a|b)\1 \(a*\)b\1$ \W \S\s \Ba a** a+? [ [a [[:nope:]] [:alpha:] [z-a] \( \) a\{1 a\{2,1\} a{2,1} \1 a\ a{99999}";
    let mut comparison = Comparison::new();
    comparison.file(
        "text",
        "a\naa\nabab\naabaa\n*a\na^b\na$b\n]\n-\n\\\na{\na{1\na{x}\n(\n)\na||b\n. x\nbb\na+?\n",
    );
    for pattern in patterns.split(' ') {
        comparison.case(format!("grep -on -e '{pattern}' text 2>/dev/null"));
        comparison.case(format!("grep -onE -e '{pattern}' text 2>/dev/null"));
        comparison.case(format!("grep -Fn -e '{pattern}' text"));
    }
    comparison.check();
}

#[test]
fn options_combine() {
    let options = "-v -c -l -L -q -n -b -o -h -H -i -w -x -Z -a -I -z -s -m1 -m2 -A1 -B2 -C1 -A0 --color=always --no-group-separator --label=in";
    let (options, mut rng): (Vec<_>, _) = (options.split(' ').collect(), seeded());
    for locale in ["C", "C.UTF-8"] {
        let mut comparison = Comparison::with_awkward_files();
        for _ in 0..200 {
            let pattern = pick(
                &mut rng,
                &["a", "one", "'^b'", "'^'", "-e two -e last", "'o*'", "'b$'", "-F a:b"],
            );
            let files = some_of(
                &mut rng,
                3,
                &["plain", "plain", "unended", "crlf", "nul", "empty", "'a b'", "missing"],
                " ",
            );
            comparison.case(format!(
                "grep {}{pattern} {files} <plain",
                some_of(&mut rng, 4, &options, " ")
            ));
        }
        comparison.cases("grep -n a invalid; grep one invalid; grep -a one invalid; grep -o one invalid; grep -c . invalid");
        comparison.locale(locale).check();
    }
}

#[test]
fn patterns_come_from_many_places() {
    Comparison::with_awkward_files()
        .file("words", "one\nTwo\nla\nlast\n10\n3\nfoo\nbar\nb\n")
        .cases(
            r#"grep -f words plain; grep -Fowif words plain; grep -Fxf words plain; grep -of - plain <words
            grep -c '' plain; grep -f empty plain; echo $?; grep -vf empty unended
            grep "$(printf 'one\nlast')" plain
            grep -e '\(o\)\1' -e '\(1\)0 a\1*' plain
            egrep 'one|last' plain 2>/dev/null; fgrep . plain 2>/dev/null
            grep -1 foo plain; grep --group-separator=+ -A0 a: plain; grep -m0 one plain
            { grep -m1 One; echo -; cat; } <plain
            grep one . plain
            grep one plain >>plain
            grep -f missing plain
            grep -EF a plain
            grep -A x a plain
            grep"#,
        )
        .check();
}

#[test]
fn trees_are_searched() {
    let mut comparison = Comparison::new();
    for index in 0..60 {
        let text = if index % 7 == 0 {
            "a hit\0\n"
        } else if index % 3 == 0 {
            "miss\n"
        } else {
            "miss\na hit\n"
        };
        comparison
            .file(&format!("top/d{}/f{index}.{}", index % 4, ["c", "h", "txt"][index % 3]), text);
    }
    comparison.setup("ln -s d1 top/link; ln -s d2/f2.txt top/file; mkfifo top/fifo");
    let options = "-rn; -rc; -rL; -rlI; -rh; -rq; -R --exclude=fifo; -r --include='*.h'; -r --exclude='*.h' --exclude-dir=d2; \
        -r --include='*.h' --exclude='f1*'; -d skip; -d recurse -B1";
    for options in options.split("; ") {
        comparison.case(format!("grep {options} hit top | sort"));
    }
    comparison
        .cases("cd top; grep -r hit | sort; grep -r hit ./d1/ link | sort\ngrep -r hit top/file\ngrep -c hit top/d*/* missing\ngrep -r hit top >top/out")
        .check();
}

#[test]
fn large_files_keep_numbers_and_context() {
    let mut comparison = Comparison::new();
    comparison.file("large", large_text(&mut seeded()));
    let searches = r"-nb needle; -nC2 needle; -vc alpha; -ic BETA; -cE 'needle|gamma7 x'; -cw x; -icE 'NEEDLE|id=42 CAF|9:x'; -cE '[0-9]:[A-Z][a-z]+ \w+$'; -m300 -A1 delta; -oE '^[0-9]+:error'; -c '^\(.\)\1'";
    for search in searches.split("; ") {
        comparison.case(format!("grep {search} large; cat large | grep {search}"));
    }
    comparison.case("{ grep -m20 needle; wc -c; } <large").check();
}

#[test]
fn hard_expressions_end_quickly_or_name_a_limit() {
    let sandbox = Sandbox::new();
    sandbox.write("long", "a".repeat(3000) + "\n").write("deep", "(".repeat(200_000));
    bare(
        &sandbox,
        "grep -cE '(a*)*[bc]' long; grep -oE '(a|aa)+.*.*.*[bc]' long; sed -E 's/(a|aa)*$/x/' long",
    )
    .prints("0\nx\n");
    bare(&sandbox, "grep -Ef deep long").fails(2, &["limit of nesting"]);
    bare(&sandbox, "grep -E '((ab){999}){999}' long").fails(2, &["limit is 500000"]);
}

#[test]
fn thousands_of_texts_are_found_as_gnu_finds_them() {
    let mut rng = seeded();
    let mut word = |lengths: std::ops::Range<usize>| -> String {
        (0..rng.usize(lengths)).map(|_| pick(&mut rng, &["a", "b", "c", "d", "E", "/"])).collect()
    };
    let patterns: String = (0..1500).map(|_| word(5..12) + "\n").collect();
    let text: String = (0..3000).map(|n| word(1..9) + [" ", "\n", "\n\n"][n % 3]).collect();
    let mut comparison = Comparison::new();
    comparison.file("patterns", &patterns).file("text", text + &patterns[..2000]);
    comparison.file("gappy", format!("\nab\n{patterns}"));
    for options in ["-n", "-o", "-xn", "-wn", "-ow", "-ci", "-oi", "-cvx"] {
        comparison.case(format!("grep {options} -Ff patterns text"));
    }
    comparison.cases("grep -nxf gappy text\ngrep -cf gappy text\ngrep -of gappy text").check();
}

#[test]
fn texts_of_many_lengths_are_found_in_either_case() {
    let mut rng = seeded();
    let pieces = ["a", "b", "C", "d", "E", "/", "1"];
    let patterns: String = (0..200)
        .map(|n| (0..3 + n % 7).map(|_| pick(&mut rng, &pieces)).collect::<String>() + "\n")
        .collect();
    let text: String = (0..12_000)
        .map(|_| some_of(&mut rng, 9, &["a", "B", "c", "C", "d", "E", "/", "1", " "], "") + "\n")
        .collect();
    let mut comparison = Comparison::new();
    comparison.file("patterns", &patterns).file("more", patterns + "1\n").file("text", text);
    for options in ["-o", "-ni", "-oi", "-niw", "-nix"] {
        comparison.case(format!("grep {options} -Ff patterns text; grep {options} -Ff more text"));
    }
    comparison.check();
}

#[test]
fn sets_beyond_ascii_match_alike_in_much_text() {
    let mut rng = seeded();
    let letters = ["é", "É", "ж", "Ж", "я", "語", "a", "B", " ", "×", "😀"];
    let text: String = (0..12_000).map(|_| some_of(&mut rng, 8, &letters, "") + "\n").collect();
    let mut comparison = Comparison::new();
    comparison.locale("C.UTF-8").file("text", text);
    for pattern in ["Éж", "[éЖ]a", "^[^éa]*$", "[^Я😀]B", "^[[:upper:]][[:alpha:]]*×$", r"é\W"]
    {
        comparison.case(format!("grep -n '{pattern}' text; grep -in '{pattern}' text"));
    }
    comparison.check();
}

#[test]
fn many_expressions_that_begin_alike_match_as_in_gnu() {
    let mut rng = seeded();
    let mut comparison = Comparison::new();
    comparison.locale("C.UTF-8").file("text", letters(&mut rng, 4000));
    let pieces = ["a", "ab", "b", "c", "é", "B", "c*", ".", "[ab]", " ", r"b\>", r"\(a\|c\)"];
    for index in 0..6 {
        let pattern = |_| (0..5).map(|_| pick(&mut rng, &pieces)).collect::<String>() + "\n";
        comparison.file(&format!("list{index}"), (0..20 << index).map(pattern).collect::<String>());
        comparison.case(format!("for o in -n -xn -ci; do grep $o -f list{index} text; done"));
        comparison.case(format!("head -n 200 text | grep -of list{index}"));
    }
    comparison.check();
}
