//! What a mistake or a full disk must not cost.

use crate::compare::{bare, large_text, seeded};
use crate::support::{self, Outcome, Running, Sandbox};

/// Runs a script where `small` is another file system, of 256 KiB, that only the script sees.
fn with_small_disk(script: &str) -> Option<Outcome> {
    support::root()?;
    let sandbox = Sandbox::new();
    let mut noise = vec![0; 600_000];
    seeded().fill(&mut noise);
    sandbox.write("d/large", noise).write("d/text", large_text(&mut seeded()));
    let mut command = sandbox.command(support::program("unshare")?);
    let mount = r#"mkdir small; mount -t tmpfs -o size=256k small small || exit 99; PATH=/nonexistent exec "$@""#;
    command.args(["-m", "sh", "-c", mount, "sh"]).arg(support::binary()).args(["sh", "-c", script]);
    let outcome = Running::start(command).close_stdin().finish();
    if outcome.status == 99 || outcome.err().starts_with("unshare:") {
        support::skip("it cannot mount")
    } else {
        Some(outcome)
    }
}

#[test]
fn a_full_disk_is_an_error() {
    for (command, status) in [
        ("cp d/large small", 1),
        ("install d/large small", 1),
        ("tar czf small/t d", 2),
        ("tar c d | tar x -C small", 2),
    ] {
        let Some(outcome) = with_small_disk(command) else { return };
        outcome.fails(status, &["No space left on device"]);
    }
}

#[test]
fn a_move_to_a_full_disk_keeps_both_the_source_and_the_old_file() {
    let script = "echo old >small/large; mv d/large small 2>/dev/null; echo $?; mv d small 2>/dev/null; echo $?
        ls -A d small; cat small/large; wc -c <d/large";
    let Some(outcome) = with_small_disk(script) else { return };
    outcome.prints("1\n1\nd:\nlarge\ntext\n\nsmall:\nlarge\nold\n600000\n");
}

#[test]
fn a_move_between_file_systems_keeps_links_modes_and_times() {
    let script = r"mkdir -p t/u; echo x >t/a; ln t/a t/u/b; ln -s a t/l; chmod 4751 t/a; touch -h -d @5 t/* t/u/b t
        mv t small; ls; cd small; find t -printf '%p %m %Ts\n' | sort; stat -c %h t/a; readlink t/l";
    let Some(outcome) = with_small_disk(script) else { return };
    outcome.prints("d\nsmall\nt 755 5\nt/a 4751 5\nt/l 777 5\nt/u 755 5\nt/u/b 4751 5\n2\na\n");
}

#[test]
fn gzip_keeps_the_original_until_the_new_file_is_whole() {
    let script = "head -c 200000 d/large >small/f; gzip small/f 2>/dev/null; echo $?; ls -A small; rm small/f
        head -c 400000 d/text | gzip >small/t.gz; gunzip small/t.gz 2>/dev/null; echo $?; ls -A small";
    let Some(outcome) = with_small_disk(script) else { return };
    outcome.prints("1\nf\n1\nt.gz\n");
}

#[test]
fn no_name_of_a_file_lets_it_be_replaced_by_itself() {
    let sandbox = Sandbox::new();
    for command in [
        "cp a a",
        "cp a l",
        "cp l a",
        "cp -P l a",
        "cp a h",
        "cp --remove-destination a ./a",
        "mv l a",
        "ln -sf a a",
        "install a ./a",
        "cp -r . .",
    ] {
        let script = format!("rm -f a l h; echo kept >a; ln -s a l; ln a h; {command}");
        bare(&sandbox, &script).fails(1, &["same file"]);
        assert_eq!(sandbox.read("a"), "kept\n", "{command}");
    }
}

#[test]
fn a_directory_is_not_copied_into_itself_for_ever() {
    bare(&Sandbox::new(), "mkdir -p d/e; cp -r d d/e").fails(1, &["into itself"]);
}

#[test]
fn rm_follows_no_link() {
    let sandbox = Sandbox::new();
    sandbox.write("kept/file", "kept");
    let script = "mkdir d; ln -s ../kept d/l; ln -s kept l; ln -s kept m; rm -r d l; rm -r m/ 2>/dev/null; ls . kept";
    bare(&sandbox, script).prints(".:\nkept\nm\n\nkept:\nfile\n");
}

#[test]
fn an_ordinary_user_can_copy_and_unpack_what_is_read_only() {
    let (Some(()), Some(setpriv)) = (support::root(), support::program("setpriv")) else { return };
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("chmod 777 .; cp '{}' ivk", support::binary().display())).prints("");
    let script = r"mkdir -p d/e x; echo 1 >d/e/f; chmod 444 d/e/f; chmod 555 d/e d
        cp -r d plain; cp -a d kept; tar c d | tar x -C x; stat -c %a plain plain/e/f kept/e x/d/e x/d/e/f
        rm -rf plain 2>/dev/null || cat plain/e/f; echo 2 >new; chmod u+w plain/e; cp -f new plain/e/f; cat plain/e/f
        cp -p /bin/sh own; stat -c %u own";
    let mut command = sandbox.command(setpriv);
    command.args(["--reuid=4321", "--regid=4321", "--clear-groups", "./ivk", "sh", "-c", script]);
    Running::start(command).close_stdin().finish().prints("555\n444\n555\n555\n444\n1\n2\n4321\n");
}

#[test]
fn a_copy_keeps_holes() {
    let sandbox = Sandbox::new();
    let script = "echo start >s; truncate -s 8M s; echo end >>s; truncate -s 9M s; seq 9999 >old; cp s old; cp s new
        cmp s old; cmp s new; [ $(stat -c %b new) -le $(stat -c %b s) ]";
    sandbox.sh(script).prints("");
}

#[test]
fn two_removals_of_one_tree_both_succeed() {
    let script = "for round in 1 2 3; do mkdir -p a/{1..100}/{1..4}; /bin/rm -rf a & rm -rf a; wait; done; ls";
    Sandbox::new().sh(&format!("set -e; {script}")).prints("");
}
