//! Each system call newer than Linux 3.17, refused as an old kernel and as a sandbox refuse it.

use crate::support::{Running, Sandbox, binary, program};

const NEWER_CALLS: &str = "faccessat2,statx,openat2,pidfd_open,close_range,copy_file_range,\
    preadv2,pwritev2,renameat2,memfd_create,getrandom,clone3,?fchmodat2";

/// Uses each of those calls, and host programs.
const SCRIPT: &str = r#"
    mkdir -p d/e; cd d
    [ -r ../invowkfile.cue ] && [ ! -x ../invowkfile.cue ] && echo tests
    seq 30000 >a; cp -p a e/b; cat e/b >c; mv c e/c; cmp a e/c && echo copies
    chmod -R 700 e; stat -c %a e/b
    big=$(cat a)
    wc -l <<END
$big
END
    /usr/bin/wc -l <<END
$big
END
    seq 50000 | while read -r line; do echo "$line"; done | tail -n 1
    { echo job; } & wait
    /bin/sh -c 'exit 3'; echo $?
    [ -f "$(mktemp -p .)" ] && echo temporary
    cd ..; rm -r d
"#;
const EXPECTED: &str = "tests\ncopies\n700\n30000\n30000\n50000\njob\n3\ntemporary\n";

fn runs_without_newer_calls(sandbox: &Sandbox, words: &[&str], expected: &str) {
    let Some(strace) = program("strace") else { return };
    for error in ["ENOSYS", "EPERM"] {
        // glibc does without clone3 only after ENOSYS. The static binary never calls it.
        let spares_clone = error == "EPERM" && std::env::var_os("IVK_TEST_BINARY").is_none();
        let calls = NEWER_CALLS.replace("clone3,", if spares_clone { "" } else { "clone3," });
        let mut traced = sandbox.command(&strace);
        traced.args(["-f", "-qq", "--seccomp-bpf", "-o"]).arg(sandbox.tmp().join("trace"));
        traced.arg(format!("--trace={calls}"));
        traced.arg(format!("--inject={calls}:error={error}"));
        traced.arg(binary()).args(words);
        Running::start(traced).close_stdin().finish().prints(expected);
        assert!(sandbox.read(sandbox.tmp().join("trace")).contains("(INJECTED)"));
    }
}

#[test]
fn the_shell_and_its_utilities_need_none_of_them() {
    runs_without_newer_calls(&Sandbox::with_invowkfile(""), &["sh", "-c", SCRIPT], EXPECTED);
}

#[test]
fn a_graph_under_the_policy_needs_none_of_them() {
    let sandbox = Sandbox::with_invowkfile(format!(
        r##"cmds: [
            {{name: "first", sources: ["invowkfile.cue"], outputs: ["made"], script: ": >made"}},
            {{
                name: "second", needs: ["first"]
                runtimes: [{{name: "virtual-sh", allowed_binaries: ["/bin/sh", "/usr/bin/wc"]}}]
                strict: false
                script: #"""{SCRIPT}
"""#
            }},
        ]"##
    ));
    runs_without_newer_calls(&sandbox, &["cmd", "second"], EXPECTED);
}

#[test]
fn the_policy_still_refuses_a_link_out_of_the_project() {
    let sandbox = Sandbox::with_invowkfile(
        r#"cmds: [{
            name: "read", runtimes: [{name: "virtual-sh"}]
            script: "cat out/passwd 2>/dev/null || echo refused"
        }]"#,
    );
    std::os::unix::fs::symlink("/etc", sandbox.path("out")).unwrap();
    runs_without_newer_calls(&sandbox, &["cmd", "read"], "refused\n");
}
