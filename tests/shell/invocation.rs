//! How scripts get in, and what is said about bad ones.

use crate::sh;
use crate::support::Sandbox;

#[test]
fn a_syntax_error_names_its_line_and_what_was_expected() {
    for (script, message) in [
        ("echo a |\n\nfi", "line 3: syntax error: unexpected `fi`"),
        ("if true; then\n:\n", "unexpected end of file, expected `fi`"),
        ("\necho 'a\nb", "line 2: syntax error: this `'` is never closed"),
        ("echo $(a\n", "this `$(` is never closed"),
        ("case a in a) b esac", "expected `;;` or `esac`"),
        ("for 1 in a; do :; done", "unexpected `1`, expected a variable's name"),
        ("{ }", "unexpected `}`, expected a command"),
        ("[[ a -lt ]]", "expected an operand"),
    ] {
        sh(script).fails(2, &[message]);
    }
}

#[test]
fn an_error_at_run_time_names_the_file_and_line() {
    let sandbox = Sandbox::new();
    sandbox
        .write("library.sh", "\nf() {\n  echo $((1 / 0))\n}\n")
        .write("main.sh", ". ./library.sh\nf\necho no\n");
    sandbox.run(["sh", "main.sh"]).fails(1, &["./library.sh: line 3: division by zero"]);
    sh("nowhere").fails(127, &["sh: line 1: nowhere: not found"]);
    sh("set -u; echo $missing").fails(1, &["missing: parameter not set"]);
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("saved.sh", "\u{feff}if true; then\r\n  cat <<END\r\nline\r\nEND\r\nfi\r\n");
    sandbox.run(["sh", "saved.sh"]).prints("line\n");
    sandbox.sh(". ./saved.sh").prints("line\n");
    sandbox.write("mixed.sh", "true\r\necho one\necho two\r\n");
    sandbox.run(["sh", "mixed.sh"]).prints("one\ntwo\n");
}

#[test]
fn values_are_bytes() {
    sh(r#"x=$(printf 'a\376b'); : >"$x"; for f in a?b; do printf %s "${#f}${f#a}"; done"#)
        .prints(b"3\xFEb");
}

#[test]
fn a_script_on_stdin_leaves_the_rest_to_its_commands() {
    let running = Sandbox::new().start(["sh", "-s", "argument"]);
    running
        .feed("read line\ndata\necho $line $1\ncat\nrest\n")
        .finish()
        .prints("data argument\nrest\n");
}

#[test]
fn bad_invocations_are_named() {
    let sandbox = Sandbox::new();
    sandbox.run(["sh", "-Z"]).fails(2, &["unknown option -Z"]);
    sandbox.run(["sh", "-c"]).fails(2, &["-c needs a command"]);
    sandbox.run(["sh", "absent.sh"]).fails(127, &["absent.sh: No such file"]);
    sandbox.write("binary", "\x7fELF\0\0").run(["sh", "binary"]).fails(126, &["not a text file"]);
}

#[test]
fn tracing_shows_commands_as_they_run() {
    let outcome = sh("set -x; x='a b'; echo \"$x\" >/dev/null 2>&1; a=(1 \"$x\")");
    assert_eq!(outcome.err(), "+ x='a b'\n+ echo 'a b'\n+ a=(1 'a b')\n");
}
