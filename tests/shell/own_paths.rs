//! `/dev/fd`, `/proc/self/cwd` and links to them are the shell's, and not its process's.

use crate::support::Sandbox;
use serde_json::json;

fn prints(script: &str, expected: &str) {
    let script =
        format!("mkdir d; echo abc >d/f; ln -s /dev/stdout out; ln -s /dev/stdin in\n{script}");
    Sandbox::new().sh(&script).prints(expected);
    Sandbox::with_script("virtual", &script, json!({"strict": false})).cmd("x").prints(expected);
}

#[test]
fn utilities_examine_the_shells_descriptors() {
    prints(
        "echo | stat -L -c %F /dev/stdin in /dev/fd/0; stat -L -c %F out | cat",
        &"fifo\n".repeat(4),
    );
    prints(
        "exec 7<d/f; stat -L -c %s /dev/fd/7 /proc/$$/fd/7; basename $(readlink /dev/fd/7)",
        "4\n4\nf\n",
    );
    prints(
        "exec 8<d; cat /dev/fd/8/f; ls /dev/fd/8/; basename $(realpath /dev/fd/8)",
        "abc\nf\nd\n",
    );
    prints("for n in 3 4 5 6; do stat -L /dev/fd/$n 2>&-; done; echo $?", "1\n");
}

#[test]
fn the_working_directory_is_the_shells() {
    prints(
        "ln -s /proc/self/cwd d/here; cd d; cat /proc/self/cwd/f; ls -H here/",
        "abc\nf\nhere\n",
    );
    prints("cd d; basename $(readlink /proc/self/cwd); cd /proc/self/cwd; cat f", "d\nabc\n");
}

#[test]
fn links_follow_the_redirections_in_force() {
    for writer in
        ["echo abc >out", "echo abc >>d/../out", "cp d/f out", "cat in <d/f", "sort -o out d/f"]
    {
        prints(&format!("echo \"[$({writer})]\"; {writer} | tr a x"), "[abc]\nxbc\n");
    }
    prints("ln -s ../out d/chain; x=$(echo a >d/chain); echo $x$x", "aa\n");
    prints("x=$(echo a >//dev/./stdout; cd /dev; echo b >stdout); echo $x", "a b\n");
    prints("echo | test -p in && test -f in <d/f && echo both", "both\n");
}
