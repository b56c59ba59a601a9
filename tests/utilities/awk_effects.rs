//! awk's files and commands, its failures, and its limits.

use crate::awk::{BOTH, against};
use crate::compare::{Comparison, bare};
use crate::support::{self, Sandbox};
use rustix::process::Signal;

#[test]
fn files_and_commands() {
    against(
        BOTH,
        &mut Comparison::new(),
        r#"
        awk '{ print $1 >"out"; printf "%d\n", NR >>("n" NR % 2) } END { close("out"); while ((getline l <"out") > 0) print l }' table; cat n0 n1
        awk 'BEGIN { print (getline <"missing"), (getline <"table"), $2, NR, close("table"), close("table"); getline a[1] <"table"; print a[1] }'
        echo in | awk 'BEGIN { getline x <"-"; print x >"/dev/stdout"; print "e" >"/dev/stderr" }'
        awk 'BEGIN { print "first" } { print $1 | "sort -r" } END { print close("sort -r"); print "last" }' table
        awk '{ print $1 | "sort" } END { print "total" }' table
        awk 'BEGIN { while (("seq 3" | getline n) > 0) s += n; "echo a b; exit 3" | getline; print s, $2, close("echo a b; exit 3") }'
        awk 'BEGIN { printf "a"; print system("echo b; exit 7"); print "x" >"f"; system("cat f"); print "y" >"f"; fflush("f"); getline <"f"; print }'
        awk 'BEGIN { "yes" | getline y; close("yes"); print y; for (i = 0; i < 50000; i++) print i | "cat" }' | tail -n 2
        x=$(awk 'BEGIN { for (i = 0; i < 50000; i++) print i | "cat"; close("cat"); system("echo end") }'); echo ${#x}
        f() { echo no; }; own=1; export shared=2; set -eu -- word; awk 'BEGIN { system("false; echo $own $shared $#; command -v f; cd /") }'; ls table
        awk 'BEGIN { while (1) print "y" }' | head -n 1
    "#,
    );
}

#[test]
fn a_failure_names_its_cause_and_place() {
    let sandbox = Sandbox::new();
    sandbox.write("broken.awk", "\u{feff}BEGIN {\r\n  x = 1 +\r\n}\r\n");
    for (arguments, phrase) in [
        ("-f broken.awk", "broken.awk:2: syntax error: expected an expression"),
        ("-f missing", "missing: No such file"),
        ("1 missing", "cannot open missing: No such file"),
        ("1 .", "Is a directory"),
        ("", "missing program"),
        ("-v 1x 1", "invalid assignment"),
        ("'BEGIN { print \"a }'", "unterminated string"),
        ("'/(/'", "Unmatched ("),
        ("'BEGIN { x[1]; x = 1 }'", "x is used both as an array and as a scalar"),
        ("'function f(a) { a[1] } BEGIN { f(1) }'", "parameter a needs an array"),
        ("'BEGIN { f() }'", "function f is not defined"),
        ("'BEGIN {\n print 1 / 0 }'", "line 2: division by zero"),
        ("'BEGIN { print $-1 }'", "cannot be negative"),
        ("'BEGIN { printf \"%s %s\", 1 }'", "not enough arguments"),
        ("'function f() { next } BEGIN { f() }'", "cannot be used in BEGIN"),
        ("'BEGIN { print >\"no/file\" }'", "cannot open no/file"),
        ("'BEGIN { print 1 }' >/dev/full", "No space left"),
        ("'BEGIN { print 1 >\"/dev/full\" }'", "cannot write to /dev/full"),
        ("'BEGIN { print 1 >\"/dev/full\"; close(\"/dev/full\") }'", "cannot write to /dev/full"),
        ("'BEGIN { while (1) print | \"true\" }'", "cannot write to true"),
    ] {
        bare(&sandbox, &format!("awk {arguments}")).fails(2, &[phrase]);
    }
}

#[test]
fn what_it_lacks_is_handed_over_or_refused_before_any_effect() {
    let sandbox = Sandbox::new();
    for (code, name) in [
        ("asort(a)", "function asort"),
        ("IGNORECASE = 1", "name IGNORECASE"),
        ("a[1][2] = 3", "array of arrays"),
        ("switch (1) { default: }", "switch"),
        ("print |& \"cat\"", "|&"),
    ] {
        let script = format!("awk 'BEGIN {{ print >\"made\"; {code} }}'");
        bare(&sandbox, &script).fails(2, &["unsupported", name]);
        assert!(!sandbox.path("made").exists());
    }
    if support::program("awk").is_some() {
        sandbox.sh("echo a | awk '{ print $1 PROCINFO[\"none\"] }'").prints("a\n");
        sandbox.sh("echo 'BEGIN { ERRNO }' | awk -f -").fails(2, &["unsupported name ERRNO"]);
    }
}

#[test]
fn limits() {
    let sandbox = Sandbox::new();
    for (program, phrase) in [
        (format!("BEGIN {{ x = {} }}", "(".repeat(9000)), "100 levels"),
        (format!("BEGIN {{ x = {}1 }}", "!$".repeat(9000)), "100 levels"),
        (format!("BEGIN {{ x = 1{} }}", " < 1".repeat(9000)), "100 levels"),
        (format!("BEGIN {}", "{".repeat(9000)), "100 levels"),
        ("function f() { f() } BEGIN { f() }".into(), "a million levels"),
        ("BEGIN { $2000000000 = 1 }".into(), "10 million fields"),
        ("BEGIN { printf \"%2000000000d\", 1 }".into(), "512 MiB"),
    ] {
        sandbox.write("program", program);
        bare(&sandbox, "true | awk -f program").fails(2, &[phrase]);
    }
    let hoard = "awk 'BEGIN { s = sprintf(\"%999999s\", 1); while (1) a[++n] = s n }'";
    bare(&sandbox, &format!("ulimit -d 300000; {hoard}")).fails(2, &["memory passes the limit"]);
    let chain = "if (0) x = 1; else ".repeat(5000);
    let sum = format!("{}1{}", "(".repeat(95), ")".repeat(95)) + &" + 1".repeat(5000);
    sandbox.write("program", format!("BEGIN {{ {chain} print {sum} }}"));
    bare(&sandbox, "yes | awk -f program").prints("5001\n");
}

#[test]
fn a_signal_ends_it() {
    let sandbox = Sandbox::new();
    for code in [
        "while (1);",
        "getline",
        "system(\"sleep 100\")",
        "\"sleep 100\" | getline",
        "while (1) print | \"sleep 100\"",
    ] {
        let script = format!("awk 'BEGIN {{ print \"ready\"; fflush(); {code} }}'");
        let running = sandbox.start(["sh", "-c", &script]);
        running.wait_for_stdout("ready");
        running.signal(Signal::TERM);
        assert!(matches!(running.finish().status, -15 | 143), "{code}");
    }
}

#[test]
fn it_prints_before_it_waits_for_input() {
    let sandbox = Sandbox::new();
    let running = sandbox.start(["sh", "-c", "awk '{ print $2 }' | cat"]).feed("a b\n");
    running.wait_for_stdout("b\n");
    running.close_stdin().finish().prints("b\n");
}
