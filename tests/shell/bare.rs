//! A root directory that holds nothing but the binary.

use crate::support::{Outcome, Running, Sandbox, root, static_binary};

/// Runs a script as root, where the binary is the only file.
fn alone(script: &str) -> Option<Outcome> {
    let binary = root().and_then(|()| static_binary())?;
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("mkdir root; /bin/cp '{}' root/ivk", binary.display())).prints("");
    let mut chroot = sandbox.command("/usr/sbin/chroot");
    chroot.env_clear().args(["root", "/ivk", "sh", "-ec", script]);
    Some(Running::start(chroot).close_stdin().finish())
}

fn check(script: &str, expected: &str) {
    alone(script).inspect(|outcome| outcome.prints(expected));
}

#[test]
fn what_a_lookup_prints_is_a_file_that_runs() {
    let script = r#"
        for path in "$(command -v sed)" "$(type -P sed)" "$(which sed)" /bin/sed; do
            [ -f "$path" ]; [[ -x $path && ! -w $path && ! -d $path ]]
            echo a | "$path" s/a/b/
        done
        "$(command -v bash)" -c 'echo ${BASH_VERSION%%.*}'
        "$(type -P echo)" "$(command -v echo /bin/sh | /usr/bin/env /bin/tr '\n' ' ')"
        echo x | /bin/egrep 'x|y'
        for absent in /usr/bin/python3 /usr/local/bin/sed /bin/cd /bin/sed/; do
            [ -e $absent ] || command -v $absent || $absent 2>/dev/null || echo $?
        done
        exec /bin/echo end"#;
    check(script, "b\nb\nb\nb\n5\necho /bin/sh \nx\n127\n127\n127\n127\nend\n");
}

#[test]
fn a_first_line_may_name_a_missing_env_shell_or_utility() {
    let script = r#"
        printf '#!/usr/bin/env bash\necho ${BASH_VERSION%%%%.*} $1\n' >one
        printf '#!/bin/sed -f\ns/a/b/\n' >two
        printf '#!/usr/bin/env cat\n' >three
        printf '#!/usr/bin/env python3\n' >four
        chmod +x one two three four
        ./one word; echo a | ./two; ./three; ./four 2>/dev/null || echo $?"#;
    check(script, "5 word\nb\n#!/usr/bin/env cat\n127\n");
}

#[test]
fn devices_tmp_and_root_need_not_exist() {
    let script = r#"
        [ -c /dev/urandom ]; [ -r /dev/zero ]; [ -w /dev/null ]; echo gone >/dev/zero
        head -c 1000000 /dev/zero | tr -d '\0' | wc -c
        secret() { tr -dc a-z </dev/urandom | head -c 20; }
        one=$(secret); [ "$one" != "$(secret)" ]; echo ${#one}
        [ -L /proc/self/exe ]; cmp /proc/self/exe /ivk
        id; whoami; TZ=Europe/Berlin date -d @0 +%H%Z
        ls /; dirname "$(mktemp -d)"; stat -c %a /tmp
        rm -r /tmp; sh -c 'echo a >/tmp/a'; rm -r /tmp; sh -c 'mkdir -m 700 /tmp'; stat -c %a /tmp"#;
    let identity = "uid=0(root) gid=0(root) groups=0(root)\nroot";
    check(script, &format!("0\n20\n{identity}\n00EUROPE\nivk\n/tmp\n1777\n700\n"));
}

#[test]
fn every_link_is_its_program_and_tells_its_version() {
    let script = r#"
        mkdir /bin; echo mine >/bin/tac; /ivk link /bin | tail -n 1; /ivk link /bin | head -n 1
        cat /bin/tac; rm /bin/tac
        for link in /bin/*; do
            case ${link#/bin/} in sh | bash | echo | printf | test | '[' | true | false | kill | pwd) continue; esac
            for option in --version --help; do
                $link $option | grep -q "^${link#/bin/} (ivk" || echo "$link $option"
            done
        done
        curl --help | grep -o -e '-f, --fail'
        env -i A=1 /bin/env; /bin/[ a = b ] || echo $?; /bin/yes | /bin/head -n 1
        /bin/grep -P x 2>&1 || echo $?"#;
    let links = "Left as they were: tac\nMade 0 links in /bin\nmine\n";
    check(script, &format!("{links}-f, --fail\nA=1\n1\ny\ngrep: unsupported option -P\n2\n"));
}

#[test]
fn links_to_two_binaries_pass_what_they_lack_on_to_the_host() {
    let sandbox = Sandbox::new();
    let script = r#"
        /bin/cp "$(command -v ivk)" other; ivk link one >/dev/null; ./other link two >/dev/null
        PATH=$PWD/one:$PWD/two:$PATH
        echo a1 | one/grep -oP '\d'; echo b2 | two/grep -oP '\d'; echo c3 | grep -oP '\d'
        PATH=$PWD/one:$PWD/two; grep -P x 2>/dev/null; echo $?"#;
    sandbox.sh(script).prints("1\n2\n3\n2\n");
}

#[test]
fn it_works_in_an_empty_read_only_root_as_an_unknown_user() {
    let (Some(()), Some(binary)) = (root(), static_binary()) else { return };
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("mkdir root; /bin/cp '{}' root/ivk", binary.display())).prints("");
    let script = r#"
        cat <<END | tr a-z A-Z 2>/dev/null
document $(echo substituted | cat /dev/stdin)
END
        cat <(echo process); echo device >/dev/stdout; sh -c 'echo nested'
        { sleep 60; } & kill $!; wait $!; echo $? ~; ls /"#;
    let mut chroot = sandbox.command("/usr/sbin/chroot");
    chroot.env_clear().args(["--userspec=54321:54321", "root", "/ivk", "sh", "-c", script]);
    let outcome = Running::start(chroot).close_stdin().finish();
    outcome.prints("DOCUMENT SUBSTITUTED\nprocess\ndevice\nnested\n143 ~\nivk\n");
}

#[test]
fn diff_and_dd_take_devices_and_descriptors_that_have_no_file() {
    let script = r#"
        seq 2 >f
        diff <(seq 3) <(seq 4) || echo $?
        diff -N <(echo a) <(echo a); diff /dev/null /dev/null; seq 2 | diff /dev/stdin f
        diff -u /dev/null f | tail -n 1; echo x | diff - /dev/null || echo $?
        diff f /dev/fd/9 2>/dev/null || echo $?
        dd if=f of=/dev/null status=none; ls /"#;
    check(script, "3a4\n> 4\n1\n+2\n1d0\n< x\n1\n2\nf\nivk\n");
}

#[test]
fn dd_refuses_to_overwrite_the_file_behind_a_stream() {
    let script = r#"
        echo new >f
        { echo old; dd if=f of=/dev/stdout 2>said || echo refused; } >log
        dd if=f of=/dev/stdout oflag=append conv=notrunc status=none >>log
        cat log; grep -o 'unsupported operand of' said"#;
    check(script, "old\nrefused\nnew\nunsupported operand of\n");
}

#[test]
fn a_script_that_the_kernel_starts_is_not_taken_for_our_binary() {
    let script = r#"
        /ivk link /bin >/dev/null
        printf '#!/bin/sh\n[ -z "$SEEN" ] || exit 0\nexport SEEN=1\n/child\n' >parent
        echo 'echo child' >child
        chmod +x parent child
        /parent"#;
    check(&format!("mkdir /bin; {script}"), "child\n");
}
