//! `sed`, against GNU's.

use crate::compare::{Comparison, bare, large_text, pick, seeded, some_of};
use crate::grep::{expression, letters};
use crate::support::Sandbox;

#[test]
fn commands_and_addresses_combine() {
    let addresses = [
        "",
        "",
        "",
        "1",
        "2",
        "$",
        "/a/",
        "/one/I",
        "2,4",
        "3,1",
        "2,$",
        "/two/,/a/",
        "0,/o/",
        "1~2",
        "/o/,+1",
        "2,~4",
        "$!",
        "/b/!",
        "2,3!",
        "/a/,3",
    ];
    let commands = [
        "p",
        "d",
        "n",
        "N",
        "P",
        "g",
        "G",
        "h",
        "H",
        "x",
        "=",
        "l",
        "z",
        "q",
        "Q",
        "q5",
        "s/a/[&]/",
        "s/o/0/gp",
        "s/$/./",
        "y/ab/AB/",
        "a text",
        "i text",
        "c text",
        "r unended",
        "R plain",
        "{N;D}",
        "{p;n}",
        "b",
        "t",
        "T",
        "w /dev/stdout",
    ];
    let (mut comparison, mut rng) = (Comparison::with_awkward_files(), seeded());
    for _ in 0..500 {
        let script: String = (0..rng.usize(1..4))
            .map(|_| format!("-e '{}{}' ", pick(&mut rng, &addresses), pick(&mut rng, &commands)))
            .collect();
        let options = some_of(&mut rng, 2, &["-n", "-s", "-n", "-z", "-E"], " ");
        let files = some_of(
            &mut rng,
            3,
            &["plain", "unended", "crlf", "nul", "invalid", "empty", "./-n"],
            " ",
        );
        comparison.case(format!("sed {options}{script}{files} <plain"));
    }
    comparison.check();
}

#[test]
fn substitutions_replace_the_longest_matches() {
    let (mut comparison, mut rng) = (Comparison::new(), seeded());
    comparison.file("text", letters(&mut rng, 20).replace('é', "c"));
    for _ in 0..200 {
        let (pattern, flags) =
            (expression(&mut rng, 2), pick(&mut rng, &["", "g", "2", "2g", "Ig"]));
        comparison.case(format!("sed -E 's/{pattern}/<&>/{flags}' text"));
    }
    comparison.check();
}

#[test]
fn scripts_have_their_corners() {
    let scripts = r"s/\(.*\):\(.*\)/\2=\1/
        s/\([a-z]*\) \(.*\)/\u\1 \U\2\E!/;s/O/\l&\n\t\x26\&\\/
        s/\w\+/\L\u&/g
        s/\(o\|on\)\(e\|ne\)*/[\1,\2]/
        s/\(a\|b\|:\)*$/[\1]/
        s/\(o\)\1/X/;s/\(x\)*o/[\1]/
        s,[,:],\,,g;s|a\|b|X|;s/[/]/x/
        s/[\t]/T/;s/\d097/\o101/;s/[^\n]*$/&\cA/
        N;N;s/^/>/Mg;s/$/</Mg;s/\n/|/
        /one/s//1/;/a/{s///;s/b/&/;s//B/}
        \,a,d;\%one%Id
        :a;N;$!ba;s/\n/ /g
        :x ; s/^ // ; tx
        1!G;h;$!d
        $!N;/^\(.*\)\n\1$/!P;D
        /one/{p;b end};d;:end
        2{p};3 ! d # comment
        y/abc/\n\t\\/
        l 5
        $a\
        1a\  indented
        1i  a\tb\\c
        s/a/b/w made
        s/x*/-/g;s/o*/+/3
        s/a/b
        s/a/b/x
        s/a/\1/
        s/a/b/0
        s//x/
        y/ab/c/
        {p
        p}
        k
        1,p
        0p
        1
        a
        pp
        /a";
    let mut comparison = Comparison::with_awkward_files();
    for script in scripts.lines() {
        comparison.case(format!("sed '{}' plain unended", script.trim()));
    }
    comparison
        .file("script", "#n\n1{\n  a\\\n  two\\\nlines\n  p\n}\n$ {\n  s/a/\\\n/p\n  W made\n}\n")
        .cases(
            r"sed -f script plain; cat made
            sed -e '1a\' -e 'text' -e '2{' -e p -e '}' unended
            sed -n --expression=2p --null-data nul; sed -l 6 -n l plain
            sed p missing plain
            sed -n F plain - <unended
            sed p .
            { sed 2q; echo -; cat; } <plain",
        )
        .check();
    comparison.locale("C.UTF-8").case(r"echo 'été ß' | sed 's/./[&]/;s/\w*$/\U&/;y/é/è/;s/È/e/I;s/T\b/x/'; sed 's/.*/x/' invalid").check();
}

#[test]
fn a_repetition_of_nothing_is_an_error() {
    let mut comparison = Comparison::new();
    for pattern in ["(?:a)", "${a}", "*a", "a|+b", "^*a", "{1}a", "(^)*a", r"\$\{a}", "[{]*a"] {
        comparison.case(format!("echo a | sed -E 's/{pattern}/x/'"));
    }
    comparison.check();
}

#[test]
fn files_are_edited_in_place() {
    Comparison::with_awkward_files()
        .setup("chmod 751 plain; ln -s crlf link; ln -s crlf followed; mkdir old")
        .cases(
            r"sed -i s/a/A/ plain unended 'a b' empty; cat plain unended; stat -c %a plain
            sed -i.bak -n '$p;1=' unended plain; cat unended plain unended.bak
            sed --in-place='old/*' 1d plain; cat old/plain plain
            sed -i s/o/0/ link; sed -i --follow-symlinks s/t/T/ followed; cat link crlf; ls -F
            sed -i 's/a/b/w /dev/stdout' -- -n; cat ./-n
            sed -i 1q invalid nul; cat invalid nul
            sed -i p missing crlf; echo $?; cat crlf
            sed -i p old
            ls -A",
        )
        .check();
}

#[test]
fn a_failed_edit_leaves_the_file_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "a\nb\n");
    bare(&sandbox, "sed -i '2w /dev/full' file").fails(4, &["No space left"]);
    bare(&sandbox, "cat file; ls -A").prints("a\nb\nfile\n");
}

#[test]
fn large_files_are_edited_in_order() {
    let mut comparison = Comparison::new();
    comparison.file("large", large_text(&mut seeded()).strip_suffix(b"\n").unwrap());
    for script in [
        "s/needle/pin/",
        r"s/^\([0-9]*\):\([a-z]*\)/\2 \1/;/Beta/d",
        "y/ab/ba/",
        "-n /needle/p",
        "-n 9000,9002p;$=",
    ] {
        let (option, script) =
            script.strip_prefix("-n ").map_or(("", script), |script| ("-n", script));
        comparison.case(format!("sed {option} '{script}' large - <large"));
    }
    comparison.check();
}

#[test]
fn comments_and_a_file_named_by_a_dash_are_read_as_gnu_reads_them() {
    Comparison::new()
        .case("echo a | sed '#no printing\np'")
        .case("echo a | sed 'bend# skip\np;:end# here'")
        .case("echo cat >./-; sed -i s/a/u/ -; cat ./-")
        .check();
}
