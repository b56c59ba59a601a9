//! `chown`, `chgrp`, `du`, `df`, `mountpoint` and `mkfifo`.

use crate::compare::{Comparison, seeded, some_of};
use crate::support;

const TREE: &str = "mkdir -p d/sub/deep other; seq 3000 >d/sub/f; ln d/sub/f d/sub/same; seq 9 >d/a.log
    seq 40000 >other/g; ln -s ../other d/link; ln -s d to-d; ln -s nowhere dangling; truncate -s 5M d/holes";

#[test]
fn chown_changes_what_gnus_changes() {
    if support::root().is_none() {
        return;
    }
    let mut comparison = Comparison::new();
    comparison.setup(TREE);
    let mut rng = seeded();
    let owners = ["daemon", "7:8", ":9", "daemon:", "+3:4", ":", "--reference=/etc/passwd"];
    let options = ["-R", "-R", "-h", "-H", "-L", "-P", "-c", "-v", "--from=0", "--from=:5"];
    for index in 0..100 {
        let command = format!(
            "chown {} {} {}",
            some_of(&mut rng, 3, &options, " "),
            owners[index % owners.len()],
            some_of(&mut rng, 1, &["to-d", "d/link", "d/sub/deep"], " ") + "d/a.log",
        );
        // Two names of one file would be told of in the order of their directory.
        comparison.case(format!(
            "rm -f d/sub/same; /bin/chown -hR 0:0 .; {command} | sort; find . -printf '%U:%G %p\\n' | sort"
        ));
    }
    comparison
        .cases(
            r"
            chgrp -Rv daemon d/sub; chgrp -c 0 d/sub; chgrp --reference=d/sub/f d; stat -c %g d
            chown 1 dangling
            chown -h 1 dangling; stat -c %u dangling
            chown -f 1 missing
            chown no-such-user d
            chown 0:no-such-group d
            chown 4242: d
            chown 1
            chown -R --dereference 1 d
            chown daemon.daemon d; stat -c %U:%G d
            chown 0 /dev/stdout | cat
            ",
        )
        .check();
}

#[test]
fn du_adds_up_as_gnu_does() {
    let mut comparison = Comparison::new();
    comparison.setup(TREE);
    let mut rng = seeded();
    let options = [
        "-s",
        "-d1",
        "-c",
        "-h",
        "--si",
        "-m",
        "-BK",
        "-B512",
        "-L",
        "-H",
        "-l",
        "-x",
        "-al",
        "--exclude='*.log'",
        "--exclude=sub",
    ];
    for _ in 0..80 {
        let operands = some_of(&mut rng, 2, &["d", "d//", "d/sub", "to-d", "other/g"], " ");
        comparison.case(format!("du {} {operands} | sort", some_of(&mut rng, 3, &options, " ")));
    }
    comparison.cases("du -b d/holes d/a.log\ndu -k d/sub\ndu missing other").check();
}

#[test]
fn df_and_mountpoint_know_the_file_systems() {
    // The counts of a disk change at any moment, and with them the widths.
    Comparison::new()
        .cases(
            r"
            df /proc; df -h /proc; df -PT /proc; df -Pk /proc /sys; df -i /proc; df -m /proc; df -BG /proc
            df --output /proc; df -h --output=target,avail,size /proc/self
            df --output=source,fstype,size,target . /
            df -h --output=source,size,target
            df -P . | sed 's/[0-9][0-9]*/9/g; s/  */ /g'
            df -t none-such
            df missing
            mountpoint / ; mountpoint -d /proc
            mkdir d; mountpoint d
            ln -s /proc link; mountpoint -q link
            mountpoint missing
            mountpoint -q missing
            mkfifo a; mkfifo -m 666 b; mkfifo -m u=r c; stat -c %A a b c
            mkfifo a
            mkfifo -m 4755 e
            ",
        )
        .check();
}
