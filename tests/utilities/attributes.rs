//! What a file carries beside its bytes: extended attributes, access lists and its owner's name.

use crate::compare::{Comparison, bare};
use crate::support::{self, Sandbox};
use rustix::fs::{XattrFlags, getxattr, setxattr};

#[test]
fn copies_and_edits_keep_the_access_lists_that_gnus_do() {
    let Some(_) = support::program("setfacl") else { return };
    let mut comparison = Comparison::new();
    comparison.setup(
        "mkdir d shared; echo a >f; echo a >plain; echo b >d/g
        setfacl -m u:4321:rw,g::- f d/g; setfacl -d -m u:4321:rx d shared",
    );
    for (script, made) in [
        ("cp -p f kept", "kept"),
        ("cp f dropped", "dropped"),
        ("cp -a d e", "e e/g"),
        ("cp -p plain shared", "shared/plain"),
        ("cp -p plain kept", "kept"),
        ("sed -i s/a/b/ f", "f"),
        ("sort -o f f", "f"),
    ] {
        comparison.case(format!("{script}; /usr/bin/getfacl -n {made}"));
    }
    comparison.check();
}

#[test]
fn extended_attributes_are_copied_where_they_are_asked_for() {
    let sandbox = Sandbox::new();
    sandbox.write("d/f", "text\n");
    for path in ["d", "d/f"] {
        setxattr(sandbox.path(path), "user.mark", &[7; 900], XattrFlags::empty()).unwrap();
    }
    bare(&sandbox, "cp -a d all; cp --preserve=xattr d/f named; cp -p d/f not; sort -o d/f d/f")
        .prints("");
    let length = |path| getxattr(sandbox.path(path), "user.mark", &mut [0; 999]).unwrap_or(0);
    assert_eq!(["all", "all/f", "named", "not", "d/f"].map(length), [900, 900, 900, 0, 900]);
}

#[test]
fn an_owner_whom_the_files_lack_is_left_to_the_host() {
    let Some(()) = support::root() else { return };
    let sandbox = Sandbox::new();
    sandbox.write("d/thesis", "").sh("/bin/chown 54321 d/thesis").prints("");
    // Only a program that ran can have printed its own name.
    let script = r#"mount --bind "$PWD/echo" /usr/bin/$1 && exec "$IVK" sh -c "$*""#;
    sandbox.write_executable("echo", "#!/bin/sh\necho host\n");
    for call in
        ["find d -nouser -delete", "find d -user ada", "stat -c %U d/thesis", "install -o ada a b"]
    {
        let mut command = sandbox.command("unshare");
        command.args(["-m", "sh", "-c", script, "sh"]).args(call.split(' '));
        command.env("IVK", support::binary());
        support::Running::start(command).close_stdin().finish().prints("host\n");
    }
    bare(&sandbox, "LD_PRELOAD=wrapper.so find d -nouser -delete").fails(2, &["name service"]);
    bare(&sandbox, "ls d").prints("thesis\n");
}
