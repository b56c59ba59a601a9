//! `ivk bundle`, and the executables that it writes.

use crate::support::{Outcome, Running, Sandbox, root, static_binary};
use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::PathBuf;

const PROJECT: &str = r#"cmds: [
    {name: "eval", passthrough: true, script: "eval \"$*\"", runtimes: [{name: "virtual"}]},
    {name: "native", passthrough: true, script: "eval \"$*\"", runtimes: [{name: "native"}]},
    {name: "init", script: "cat data/greeting", runtimes: [{name: "virtual"}]},
    {name: "host", script: "cd \"$IVK_CALLER_DIR\" && ivk init"},
]"#;

/// A project, and beside it the bundle `kit`.
fn bundled() -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::with_invowkfile(PROJECT);
    sandbox.write("data/greeting", "hello\n").write_executable("tool", "#!/bin/sh\necho tool");
    sandbox.sh("ln -s data/greeting link; mkdir empty").prints("");
    let kit = sandbox.home().join("kit");
    sandbox.run(["bundle", "-o", kit.to_str().unwrap()]).shows(&["Wrote"]);
    (sandbox, kit)
}

fn run(machine: &Sandbox, kit: &PathBuf, words: &[&str]) -> Outcome {
    let mut command = machine.command(kit);
    command.args(words);
    Running::start(command).close_stdin().finish()
}

fn write_module(sandbox: &Sandbox, directory: PathBuf, id: &str) {
    let directory = directory.join(format!("{id}.invowkmod"));
    sandbox.write(directory.join("invowkmod.cue"), format!("module: {id:?}, version: \"1.0.0\""));
    let command = format!(r#"cmds: [{{name: "from-{id}", script: "echo {id}"}}]"#);
    sandbox.write(directory.join("invowkfile.cue"), command);
}

#[test]
fn it_runs_its_own_project_wherever_it_is_started_and_whatever_it_is_called() {
    let (_sandbox, kit) = bundled();
    let machine = Sandbox::with_invowkfile(r#"cmds: [{name: "init", script: "echo other"}]"#);
    run(&machine, &kit, &["init"]).prints("hello\n");
    run(&machine, &kit, &["host"]).prints("hello\n");
    run(&machine, &kit, &["eval", "./tool; cat link; ls -d empty; stat -c %a ..; exit 3"])
        .exits(3, "tool\nhello\nempty\n700\n");
    let renamed = kit.with_file_name("install");
    fs::rename(&kit, &renamed).unwrap();
    run(&machine, &renamed, &["init"]).prints("hello\n");
}

#[test]
fn it_runs_as_the_only_file_of_a_root() {
    let (Some(()), Some(_)) = (root(), static_binary()) else { return };
    let (sandbox, _) = bundled();
    let mut chroot = sandbox.command("/usr/sbin/chroot");
    chroot.env_clear().arg(sandbox.home()).args(["/kit", "eval", "ivk init; ./tool & wait"]);
    Running::start(chroot).close_stdin().finish().prints("hello\ntool\n");
}

#[test]
fn the_same_files_give_the_same_bytes_and_secrets_stay_out() {
    let (_first, kit) = bundled();
    let (sandbox, _) = bundled();
    sandbox.write(".git/info/exclude", "build/\n").write("build/out", "x").write("key", "x");
    let script = "chmod 600 key; chmod g+w tool; touch -d 2001-01-01 tool; ln -s /etc/hosts out
        ivk bundle -o earlier >/dev/null; ivk bundle -o again >/dev/null";
    sandbox.sh(script).prints("");
    sandbox.run(["bundle", "-o", "again"]).shows(&[
        "Left out build: git ignores it",
        "Left out key: others may not read it",
        "Left out out: it leads outside",
        "Left out earlier: it is a bundle",
    ]);
    assert!(fs::read(sandbox.path("again")).unwrap() == fs::read(kit).unwrap());
    let listing = sandbox.run(["bundle", "--list", "again"]);
    listing.shows(&["6  project/data/greeting\n", "project/link -> data/greeting\n"]);
}

#[test]
fn it_carries_its_modules_and_takes_none_from_the_machine() {
    let sandbox = Sandbox::with_invowkfile(PROJECT);
    write_module(&sandbox, sandbox.dir(), "local");
    write_module(&sandbox, sandbox.home().join(".invowk/cmds"), "global");
    write_module(&sandbox, sandbox.tmp(), "included");
    let path = sandbox.tmp().join("included.invowkmod");
    let config = format!(r#"includes: [{{path: {path:?}, alias: "named"}}]"#);
    sandbox.write(sandbox.home().join(".config/invowk/config.cue"), config);
    sandbox.run(["bundle", "-o", "kit"]).shows(&["Added the module", "global.invowkmod"]);
    fs::remove_dir_all(path).unwrap();
    let machine = Sandbox::new();
    write_module(&machine, machine.home().join(".invowk/cmds"), "foreign");
    let kit = sandbox.path("kit");
    let script = "ivk from-local; ivk from-global; ivk @named from-included";
    run(&machine, &kit, &["eval", script]).prints("local\nglobal\nincluded\n");
    run(&machine, &kit, &["from-foreign"]).fails(1, &["from-foreign"]);
}

#[test]
fn a_damaged_bundle_runs_nothing_even_after_a_good_run() {
    let (sandbox, kit) = bundled();
    run(&sandbox, &kit, &["init"]).prints("hello\n");
    let good = fs::read(&kit).unwrap();
    let runner = fs::metadata(crate::support::binary()).unwrap().len() as usize;
    let copy = sandbox.home().join("copy");
    for at in [runner - 1, runner + 5, good.len() - 60, good.len() - 44, good.len() - 20, 0] {
        let bad = sandbox.home().join("bad");
        fs::write(&bad, &good).unwrap();
        let file = fs::File::options().write(true).open(&bad).unwrap();
        match at {
            0 => file.set_len(good.len() as u64 - 1).unwrap(),
            _ => file.write_all_at(&[!good[at]], at as u64).unwrap(),
        }
        // A child makes the copy, as no descriptor of ours may be open on a file that runs.
        sandbox.sh("install ~/bad ~/copy").prints("");
        run(&sandbox, &copy, &["init"]).fails(1, &["damaged"]);
        sandbox.run(["bundle", "--list", bad.to_str().unwrap()]).fails(1, &["damaged"]);
    }
}

#[test]
fn changed_files_are_put_back_and_kept_and_new_ones_stay() {
    let (sandbox, kit) = bundled();
    let edit = "echo HELLO >data/greeting; rm tool; echo mine >new";
    run(&sandbox, &kit, &["eval", edit]).prints("");
    let outcome = run(&sandbox, &kit, &["eval", "cat data/greeting new; ./tool"]);
    assert_eq!(outcome.out(), "hello\nmine\ntool\n", "{outcome:?}");
    assert_eq!(sandbox.read(outcome.err().split_whitespace().last().unwrap()), "HELLO\n");
}

#[test]
fn a_second_start_puts_nothing_back_under_a_run_in_progress() {
    let (sandbox, kit) = bundled();
    let edit = "echo new >data/greeting; rm link; ~/kit init; cat data/greeting; [ ! -L link ]";
    for command in ["eval", "native"] {
        let outcome = run(&sandbox, &kit, &[command, edit]);
        assert_eq!((outcome.status, &*outcome.out()), (0, "new\nnew\n"), "{outcome:?}");
        assert!(outcome.err().contains("greeting has changed, and stays so"), "{outcome:?}");
        assert_eq!(run(&sandbox, &kit, &["eval", "cat link"]).out(), "hello\n");
    }
}

#[test]
fn first_starts_at_the_same_time_all_run() {
    let (sandbox, _) = bundled();
    sandbox.sh("for i in 1 2 3 4; do ~/kit init & done; wait").prints("hello\n".repeat(4));
}

#[test]
fn a_place_that_is_noexec_read_only_or_open_to_others_is_passed_over_or_named() {
    let Some(()) = root() else { return };
    let (sandbox, _) = bundled();
    let after = |setup: &str| {
        let mut command = sandbox.command("unshare");
        command.args(["-m", "sh", "-c", &format!("mkdir -p ~/.cache; {setup}; exec ~/kit init")]);
        Running::start(command).close_stdin().finish()
    };
    let noexec = "mount -t tmpfs -o noexec none ~/.cache";
    after(&format!("{noexec}; mount -t tmpfs -o ro none $TMPDIR"))
        .fails(1, &["noexec", "Read-only", "IVK_BUNDLE_DIR"]);
    after(noexec).prints("hello\n");
    let place = sandbox.tmp().join("ivk-bundles-0");
    fs::set_permissions(place, fs::Permissions::from_mode(0o777)).unwrap();
    after("export IVK_BUNDLE_DIR=$TMPDIR").fails(1, &["others may enter"]);
}

#[test]
fn what_would_give_a_broken_bundle_or_lose_a_file_is_refused() {
    let (sandbox, kit) = bundled();
    let refuses = |words: &[&str], why| sandbox.run([&["bundle"], words].concat()).fails(1, &[why]);
    refuses(&["-o", "invowkfile.cue"], "is not a bundle");
    refuses(&["-o", "x", "--binary", "/bin/sh"], "not an ivk");
    refuses(&["-o", "x", "--binary", "tool"], "not a Linux executable");
    refuses(&["-o", "x", "--binary", kit.to_str().unwrap()], "a bundle itself");
    refuses(&["--list", "tool"], "no bundle");
    sandbox.write(".gitignore", "*.cue\n");
    refuses(&["-o", "x"], "it is needed, but git ignores it");
    sandbox.sh("ls -A").prints(".gitignore\ndata\nempty\ninvowkfile.cue\nlink\ntool\n");
    Sandbox::new().run(["bundle", "-o", "x"]).fails(1, &["no project"]);
}
