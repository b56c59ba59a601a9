//! Past a limit the shell says which, under a cap on its address space. Below it, all works.

use crate::sh;
use crate::support::{Outcome, Running, Sandbox, binary};

fn capped(script: &str) -> Outcome {
    let sandbox = Sandbox::new();
    sandbox.write("script.sh", script);
    let mut command = sandbox.command("/bin/sh");
    command.args(["-c", r#"ulimit -v 2000000 && exec "$0" sh script.sh"#]).arg(binary());
    Running::start(command).close_stdin().finish()
}

#[test]
fn nesting_is_limited() {
    for opener in [
        "( ", "((", "$(", "{ ", "${x:-", "\"$(", "$((", "! ", "if ", "f() ", "[[ ( ", "<(", "a=($(",
    ] {
        let script = opener.repeat(200_000);
        let outcome = capped(&script);
        assert_eq!(outcome.status, 2, "{opener}: {}", outcome.err());
    }
    let deep = |open: &str, middle: &str, close: &str| {
        [&*open.repeat(5000), middle, &close.repeat(5000)].concat()
    };
    capped(&deep("$(", ":", ")")).fails(2, &["limit of 256 levels"]);
    capped(&format!("echo $(({}))", deep("(", "1", ")"))).fails(1, &["limit of 256 levels"]);
    capped(&format!("echo {}", deep("{a,", "b", "}"))).fails(2, &["limit of 256 levels"]);
    capped(&format!("test {}", deep("\\( ", "a", " \\)"))).fails(2, &["limit of 256 levels"]);
}

#[test]
fn nesting_below_the_limit_works() {
    sh(&["echo ", &"$(echo ".repeat(250), "deep", &")".repeat(250)].concat()).prints("deep\n");
}

#[test]
fn long_flat_scripts_need_no_deep_stack() {
    let chain = |first: &str, link: &str, last: &str| [first, &link.repeat(20_000), last].concat();
    capped(&chain("echo $((0", "+1", "))")).prints("20000\n");
    capped(&chain("true", " && true", " && echo end")).prints("end\n");
    capped(&chain("if false; then :", "; elif false; then :", "; else echo end; fi"))
        .prints("end\n");
}

#[test]
fn runaway_recursion_ends_the_whole_script() {
    for script in [
        "f() { f; :; }; f",
        "f() { (f); (f); }; f",
        "f() { echo $(f) $(f); }; f",
        "f() { f | f; }; f",
        "x='eval \"$x\"'; eval \"$x\"",
        ". ./script.sh",
        "x=x; echo $((x))",
    ] {
        capped(&format!("{script}; echo no")).fails(2, &["the limit of"]);
    }
}

#[test]
fn a_limit_within_a_process_substitution_fails_the_script() {
    capped("f() { cat <(f); }; f").fails(2, &["limit of 256 stages"]);
}

#[test]
fn a_script_on_stdin_that_cannot_be_read_fails() {
    sh("ivk sh <.").fails(2, &["cannot read the script: Is a directory"]);
}

#[test]
fn deep_recursion_below_the_limit_works() {
    sh("f() { if [ $1 -gt 0 ]; then f $(($1 - 1)); else echo bottom; fi; }; f 9000")
        .prints("bottom\n");
}

#[test]
fn sizes_are_limited() {
    capped("echo {1..99999999999}").fails(2, &["limit of 10000000 words"]);
    capped(&format!("echo {}", "{a,b}".repeat(64))).fails(2, &["limit of 10000000 words"]);
    capped("s=x; while :; do s=$s$s; done").fails(2, &["limit of 268435456 bytes"]);
    capped("x=$(yes); echo no").fails(2, &["captured output exceeds the limit"]);
    capped("printf %9999999999d 1").fails(1, &["limit of 268435456 bytes"]);
    let doubling: String = (0..40).map(|n| format!("alias a{n}='a{0};a{0}'\n", n + 1)).collect();
    capped(&format!("{doubling}a0")).fails(2, &["limit of 10000 expansions"]);
}

#[test]
fn patterns_never_take_exponential_time() {
    let text = "a".repeat(60);
    sh(&format!("case {text} in {}b) echo no; esac", "*a".repeat(30))).prints("");
    sh(&format!("[[ {text} == +(+(+(a|aa)))b ]]")).exits(1, "");
}

#[test]
fn all_memory_together_is_limited() {
    let grow = "ulimit -v 300000; s=$(printf %999999d 1)";
    sh(&format!("{grow}; (while :; do a+=(\"$s\"); done); echo no"))
        .fails(2, &["memory exceeds the limit of 219 MiB"]);
    sh(&format!("{grow}; {}echo no", "a+=(\"$s\")\n".repeat(400))).fails(2, &["out of memory"]);
}

#[test]
fn a_loop_of_utilities_stays_flat() {
    let script = "seq 99999 >f; held() { grep VmData /proc/$$/status | tr -dc 0-9; }
        for n in {1..60}; do sort f | cat >/dev/null; [ $n = 10 ] && early=$(held); done
        echo $(($(held) - early < 15000))";
    sh(script).prints("1\n");
}

#[test]
fn an_endless_line_is_refused() {
    for reader in ["read x </dev/zero", "/bin/cat /dev/zero | read x"] {
        sh(reader).fails(1, &["a line exceeds the limit"]);
    }
}

#[test]
fn a_very_long_endless_pipeline_ends_with_its_reader() {
    sh(&format!("yes {}| head -1", "| cat ".repeat(200))).prints("y\n");
}
