//! Subshells, pipelines and jobs that are not the processes they would be in another shell.

use crate::sh;
use crate::support::{Running, Sandbox, is_alive, program, wait_until};

#[test]
fn nothing_leaks_out_of_a_subshell() {
    let change = "x=2; a[1]=c; unset y; cd /; umask 077; set -u -- new; shift; alias l=ls; \
                  f() { echo new; }; trap '' TERM; exec 7>&1; ulimit -n 50; readonly x; OPTIND=3";
    let state = "declare -p x y a OPTIND; pwd; umask; echo $- $@; alias; f; trap; ulimit -n; \
                 { echo >&7; } 2>&-";
    for form in
        ["( CHANGE )", ": $( CHANGE )", "{ CHANGE; } | :", ": | { CHANGE; }", ": <( CHANGE )"]
    {
        let script = format!(
            "x=1 y=1 a=(a b); set -- p q; f() {{ echo old; }}; state() {{ {state}; }}
             state \"$@\" >before; {}; state \"$@\" >after; cmp before after",
            form.replace("CHANGE", change)
        );
        sh(&script).prints("");
    }
}

#[test]
fn a_later_stage_on_a_thread_sees_none_of_an_earlier_one() {
    sh("x=old; set -- p; { x=new; set -- q; cd /; sleep 0; echo; } | { cat; echo $x $1; test -w .; }")
        .prints("\nold p\n");
}

#[test]
fn short_pipelines_and_substitutions_start_no_process_or_thread() {
    let Some(strace) = program("strace") else { return };
    let sandbox = Sandbox::new();
    let script = r#"f() { echo "$1"; }; x=$(f a:b | cut -d: -f2 | tr b c); (cd /; cat <<<"$x")"#;
    let mut command = sandbox.command(strace);
    command.args(["-f", "-o", "calls", "-e", "trace=clone,clone3,vfork,pipe2"]);
    command.arg(crate::support::binary()).args(["sh", "-c", script]);
    Running::start(command).close_stdin().finish().prints("c\n");
    assert!(!sandbox.read("calls").contains('('), "{}", sandbox.read("calls"));
}

#[test]
fn a_background_job_has_a_pid_that_anyone_can_kill() {
    for job in ["sleep 60", "/bin/sleep 60", "{ sleep 60; echo no; }", "while :; do :; done"] {
        for kill in ["kill", "/bin/kill"] {
            sh(&format!("{job} & {kill} $!; wait $!; echo $?")).prints("143\n");
        }
    }
}

#[test]
fn a_background_job_gets_the_whole_state() {
    sh(r#"x="it's"; declare -A m=([k]=v); set -f -- 'p q'; umask 077; cd /usr; exec 5>&1
        f() { cat; } <<END
$x ${m[k]} $1 * $PWD
END
        g() { { f "$1" >&5; umask; echo $$ *; exit 3; } & wait $!; echo $? $$; }
        g "$1" | sed "s/$$/PID/""#)
    .prints("it's v p q * /usr\n0077\nPID *\n3 PID\n");
}

#[test]
fn a_job_that_has_redirected_its_output_holds_no_substitution_open() {
    for job in ["sleep 60 >&- 2>&-", "{ sleep 60; } >&- 2>&-", "(exec >&- 2>&-; sleep 60)"] {
        sh(&format!("pid=$({job} & echo $!); kill $pid")).prints("");
    }
}

#[test]
fn a_job_outlives_the_shell() {
    let pid = sh("sleep 60 >&- 2>&- & echo $!").out();
    assert!(is_alive(pid.trim()));
    sh(&format!("kill {pid}")).prints("");
    wait_until("the job's end", || !is_alive(pid.trim()));
}

#[test]
fn umask_is_undone_after_a_subshell() {
    sh("umask 022; (umask 027; : >a; mkdir d); : >b; stat -c %a a d b").prints("640\n750\n644\n");
}

#[test]
fn host_programs_inherit_high_descriptors() {
    sh("exec 4>log; echo a >&4; /bin/sh -c 'echo b >&4'; cat log").prints("a\nb\n");
}

#[test]
fn errexit_is_off_in_a_tested_subshell_only() {
    sh("set -e; (false; echo a) || echo b; (false; echo c); echo d").exits(1, "a\n");
}

#[test]
fn an_endless_pipeline_stops_with_its_reader_and_a_long_one_loses_nothing() {
    sh("while :; do echo z; done | cat | head -n1").prints("z\n");
    sh("seq 99999 | while read n; do echo $n; done | wc -l").prints("99999\n");
}

#[test]
fn read_takes_only_its_line() {
    for reader in ["cat", "/bin/cat", "echo x | cat >/dev/null; cat"] {
        for source in ["seq 3 | READ", "/usr/bin/seq 3 | READ", "seq 3 >f; READ <f"] {
            sh(&source.replace("READ", &format!("{{ read a; {reader}; }}"))).prints("2\n3\n");
        }
    }
}

#[test]
fn input_that_was_read_ahead_is_left_for_the_next_process() {
    let reads = "for n in 1 2 3 4 5 6 7 8; do read x; done";
    for source in ["/usr/bin/seq 10 | BOTH", "seq 10 >f; BOTH <f"] {
        sh(&source.replace("BOTH", &format!("{{ ivk sh -c '{reads}'; /bin/cat; }}")))
            .prints("9\n10\n");
    }
}

#[test]
fn buffered_output_appears_while_the_script_computes() {
    let script = "for n in $(seq 100); do echo $n; done; while :; do :; done";
    let running = Sandbox::new().start(["sh", "-c", script]);
    running.wait_for_stdout("99\n100\n");
}

#[test]
fn a_write_that_fails_late_still_fails_the_command() {
    let script = "trap '' XFSZ; ulimit -f 1; for n in $(seq 500); do echo $n; done >f";
    sh(script).fails(1, &["write error: File too large"]);
}

#[test]
fn a_file_without_an_interpreter_runs_in_this_shell() {
    let sandbox = Sandbox::new();
    sandbox.write_executable("plain", "echo $0 $1 ${hidden-unset} $shown {a,b}");
    sandbox.write_executable("orphan", "#!/nowhere/bash -e\necho one; false; echo two");
    sandbox.write_executable("other", "#!/nowhere/python3\n");
    sandbox.sh("hidden=1; shown=2 ./plain x; ./orphan").exits(1, "./plain x unset 2 a b\none\n");
    sandbox.sh("./other").fails(127, &["./other: its interpreter was not found"]);
}

#[test]
fn an_option_that_a_utility_lacks_goes_to_the_hosts_program() {
    sh("cat --version").shows(&["coreutils"]);
    sh("PATH=/nowhere; cat --frobnicate").fails(2, &["cat: unsupported option --frobnicate"]);
}

#[test]
fn command_v_gives_a_path_where_the_host_has_one() {
    sh("test -x \"$(command -v sed)\"; echo $?; PATH=/nowhere; command -v sed")
        .prints("0\n/usr/bin/sed\n");
}
