//! What all utilities share: options, hand-over, locales, signals and failing streams.

use crate::compare::bare;
use crate::support::{Running, Sandbox};
use rustix::process::Signal;

#[test]
fn an_unknown_option_goes_to_the_host_with_its_input_unread() {
    Sandbox::new().sh(r"printf 'a1\nb\n' | grep -P '\d'").prints("a1\n");
}

#[test]
fn an_unknown_option_is_named_where_there_is_no_host_program() {
    let sandbox = Sandbox::new();
    bare(&sandbox, "echo a | grep -qP a").fails(2, &["grep", "-P"]);
    bare(&sandbox, "sort --debug -o made").fails(2, &["sort", "--debug"]);
    bare(&sandbox, "sed -e 'w made' --debug").fails(2, &["sed", "--debug"]);
    assert!(!sandbox.path("made").exists());
}

#[test]
fn a_locale_that_collates_is_handed_over() {
    let sandbox = Sandbox::new();
    bare(&sandbox, "echo a | LOCPATH=. LANG=sv_SE.UTF-8 sort").fails(2, &["LC_COLLATE", "sv_SE"]);
    bare(&sandbox, "echo a | LOCPATH=. LANG=ja_JP.eucJP grep .").fails(2, &["LC_CTYPE"]);
    bare(&sandbox, "echo a | LOCPATH=. LANG=sv_SE.UTF-8 LC_ALL=C sort").prints("a\n");
}

#[test]
fn output_goes_out_before_a_fifo_is_waited_for() {
    let sandbox = Sandbox::new();
    sandbox.write("first", "a\n");
    for utility in ["cat", "cut -c1", "grep -h .", "sed s/x/y/", "awk 1"] {
        let reader = "{ read line; echo \"$line\"; echo b >fifo; cat; }";
        let script = format!("mkfifo fifo; {utility} first fifo | {reader}; rm fifo");
        bare(&sandbox, &script).prints("a\nb\n");
    }
}

#[test]
fn cat_refuses_to_read_what_it_has_just_written() {
    let sandbox = Sandbox::new();
    sandbox.write("first", "a\n");
    bare(&sandbox, "cat first made >made").fails(1, &["input file is output file"]);
    bare(&sandbox, "cat made; cat made first >made; cat made").prints("a\na\n");
}

#[test]
fn a_full_disk_is_an_error() {
    let sandbox = Sandbox::new();
    let commands = [
        ("cat", 1),
        ("cut -c1", 1),
        ("grep a", 2),
        ("sed p", 4),
        ("sort", 2),
        ("seq 99999", 1),
        ("yes", 1),
        ("wc", 1),
    ];
    for (command, status) in commands {
        bare(&sandbox, &format!("echo a | {command} >/dev/full")).fails(status, &["No space left"]);
    }
    bare(&sandbox, "echo a | tee /dev/full >/dev/null").fails(1, &["/dev/full: No space left"]);
}

#[test]
fn output_does_not_wait_for_more_input() {
    let sandbox = Sandbox::new();
    for command in [
        "cat",
        "grep a",
        "sed 1s/x//",
        "sed s/x//",
        "cut -c1",
        "tr x y",
        "uniq",
        "paste -",
        "head",
        "tee",
    ] {
        let running =
            sandbox.start(["sh", "-c", &format!("{{ echo a; read -r line; }} | {command}")]);
        running.wait_for_stdout("a\n");
        running.close_stdin().finish().prints("a\n");
    }
}

#[test]
fn a_signal_ends_a_utility_that_waits_or_loops() {
    let sandbox = Sandbox::new();
    Running::start({
        let mut command = sandbox.command("mkfifo");
        command.arg("fifo");
        command
    })
    .finish()
    .prints("");
    for command in [
        "sort",
        "cat fifo",
        "tee fifo",
        "echo | sed ':a;ba'",
        "yes >/dev/null",
        "wc /dev/zero",
        ": >f; tail -f f",
    ] {
        let running = sandbox.start(["sh", "-c", &format!("echo ready; {command}")]);
        running.wait_for_stdout("ready");
        running.signal(Signal::TERM);
        assert!(matches!(running.finish().status, -15 | 143), "{command}");
    }
}

#[test]
fn tail_follows_a_file_until_its_reader_goes() {
    let sandbox = Sandbox::new();
    sandbox.write("log", "old\n");
    let running = sandbox.start(["sh", "-c", "PATH=; tail -f -s0.01 log | sed /new/q"]);
    running.wait_for_stdout("old");
    bare(&sandbox, "echo new >>log").prints("");
    running.finish().prints("old\nnew\n");
}

#[test]
fn unbuffered_sed_leaves_the_rest_of_a_pipe() {
    let sandbox = Sandbox::new();
    let running = sandbox.start(["sh", "-c", "PATH=; sed -u 2q; echo -; cat"]);
    running.feed("a\nb\nc\n").finish().prints("a\nb\n-\nc\n");
}

#[test]
fn a_line_of_100_megabytes_passes_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("long", [&vec![b'a'; 100_000_000][..], b":end\nb\n"].concat());
    let script = "grep :end long | wc -c; sed s/:end/:/ long | tail -c4; sort -r long | tail -c5; tac long | uniq | cut -c100000001-";
    bare(&sandbox, script).prints("100000005\n:\nb\n:end\n\n:end\n");
}
