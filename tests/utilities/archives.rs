//! `tar`, `gzip` and `unzip`, against the host's and on archives that are broken or hostile.

use crate::compare::{Comparison, bare, large_text, seeded};
use crate::support::{self, Sandbox};
use crate::trees::{same_answers, same_effects};
use std::io::Write;
use tar::EntryType;

#[test]
fn tar_writes_the_bytes_that_gnu_does() {
    same_answers(
        r"
        tar cf - . | md5sum
        tar -cf - --sort=name d 'c d' -C e a -C ../full d | md5sum
        tar -chf - --sort=name --owner=0 --group=staff:7 --mtime=@1000 --numeric-owner d link | md5sum
        tar -cf - --exclude=sub --exclude='*n' . | /bin/tar tf -
        printf 'a\0d/sub\0' | tar -c --null --no-recursion -T - | md5sum
        tar -czf - d | /usr/bin/gzip -d | /bin/tar tvf -
        tar -cf - --exclude=d/sub/ --warning=no-file-changed d | /bin/tar tf -
        /bin/tar cf - d | tar -t --wildcards 'd/s*/'
        tar cf /dev/null a new
        tar cf /dev/null
        /bin/tar cf - . | tar tvf -
        /bin/tar -I/usr/bin/gzip -cf - d | tar -tz d/sub new
        /bin/tar cf - d | tar -t --wildcards '*/y' --exclude=x
        /bin/tar cf - a d | tar -xO d/x a
        tar -cf - --sort=name --transform='s,^d,top/&,;s/X/z/i' d link | md5sum
        tar -cvf /dev/null --sort=name --show-transformed-names --xform='flags=r;s/(s)ub/\U\1/x' d
        tar -cf - --transform='s/a/b/S' --mtime=@-5 --no-same-owner link a | md5sum
        tar -cf - --sort=name e --exclude=a --no-recursion d a --recursion full | /bin/tar t
        tar -cf /dev/null --transform=s/a/b/q a
        tar -cf /dev/null -C '' a
        { /bin/tar c a; /bin/tar c b; } | tar -ti
        tar -czjf /dev/null a
        tar -cf /dev/null --owner=me:you a
        /bin/tar c . | tar -t './c\040d'
        tar tf d/x.tar
        tar tf zero
        head -c 10240 /dev/zero | tar t
        "
        .lines(),
    );
}

#[test]
fn tar_leaves_out_the_files_of_version_control() {
    same_effects([
        "mkdir d/.git d/CVS; touch d/.git/x d/.gitignore d/.github; tar c --exclude-vcs d | tar t | sort",
    ]);
}

#[test]
fn tar_extracts_what_gnu_does() {
    let long = "n".repeat(120);
    let mut scripts = vec![format!(
        "mkdir d/{long}; ln -s {long}/{long} d/{long}/l; tar cf - d | /bin/tar xf - -C e; /bin/tar cf - d | tar xf - -C empty"
    )];
    for options in [
        "",
        "-v",
        "-m",
        "-k",
        "--skip-old-files",
        "--strip-components=1",
        "--no-same-permissions -o",
        "d/sub/y",
        "--exclude=sub",
        "--overwrite",
        "--transform=s,^,top/,S --strip-components=0",
        "--transform=s/^./x/ --strip-components=1",
    ] {
        for format in ["gnu", "pax"] {
            scripts.push(format!("/bin/tar -I/usr/bin/gzip -cf ../t --format={format} --sort=name a b d link; umask 027; tar xf ../t -C e {options}"));
        }
    }
    scripts.extend(
        [
            "/bin/tar cf ../t .; rm a; mkdir a; tar xf ../t",
            "/bin/tar cf ../t a; echo longer >a; /bin/tar rf ../t a; tar xf ../t -C empty",
            "/usr/bin/mkfifo d/p; chmod 4755 d/x; chmod 555 d; /bin/tar cf - d | tar x -C empty; chmod u+w d empty/d",
            "/usr/bin/truncate -s 1M a; /bin/tar cSf - a | tar x -C empty; cmp a empty/a",
            "/bin/tar cf ../t d/x; echo longer >d/x; chmod 600 d/x; tar xf ../t --overwrite",
            "/bin/tar cf ../t a; rm a; tar xf ../t a -C empty",
            "/bin/tar cf ../t a; echo mine >a; tar xf ../t -C ''",
            "tar cvf ../t e; tar xf ../t -C new",
        ]
        .map(String::from),
    );
    same_effects(scripts);
}

#[test]
fn many_and_large_files_survive_a_round_trip() {
    let mut comparison = Comparison::new();
    comparison.file("in/large", large_text(&mut seeded()));
    for index in 0..400 {
        comparison.file(&format!("in/{}/{index}", index % 7), index.to_string().repeat(index));
    }
    comparison.cases(
        "
        tar czf ours.tgz in; mkdir 1; /usr/bin/gzip -dc ours.tgz | /bin/tar x -C 1; /usr/bin/diff -r in 1/in
        mkdir 2; tar xf ours.tgz -C 2; /usr/bin/diff -r in 2/in
        for level in 1 6 9; do gzip -$level <in/large | /usr/bin/gzip -d | cmp - in/large; done
        /usr/bin/gzip <in/large | zcat | cmp - in/large
        head -c 262144 in/large | gzip | /usr/bin/gzip -d | wc -c
        ",
    );
    comparison.check();
}

#[test]
fn gzip_treats_files_as_gnu_does() {
    same_effects(
        r"
        gzip b zero; /usr/bin/gzip -dN b.gz zero.gz
        /usr/bin/gzip b; gunzip b; cat b
        gzip -k b; gzip b; s=$?; rm b.gz; exit $s
        gzip -c a b | zcat; gzip -c b | head -c 12 | /usr/bin/od -c; gzip -nc b | head -c 10 | /usr/bin/od -c
        gzip d
        gzip link
        gzip d/x
        gzip new
        gunzip a
        gzip -S .x a; gzip -d -S .x a.x; gzip -c b >t.tgz; gunzip t.tgz
        mv a a.gz; gzip a.gz; gunzip a.gz
        zcat -f a b; zcat a
        { gzip -c a; echo junk; } | gzip -d
        { gzip -c a; head -c 99 /dev/zero; } | gzip -d
        gzip -c d/sub/y | head -c 20 >cut.gz; gunzip cut.gz
        gzip -c a | gzip -t; : | gzip -t
        "
        .lines(),
    );
}

#[test]
fn unzip_does_what_info_zip_does() {
    let (Some(zip), Some(_)) = (support::program("zip"), support::program("unzip")) else { return };
    let calls = [
        "unzip ../z.zip -d empty",
        "unzip -q ../z -d new d/x 'd/sub/*' -x '*twin'",
        "unzip -qo ../z.zip",
        "unzip -n ../z.zip -d e",
        "unzip -q ../z.zip -d e",
        "unzip -jq ../z.zip -d empty",
        "unzip -l ../z.zip; unzip -qql ../z.zip a",
        "unzip -t ../z.zip; unzip -tq ../z.zip",
        "unzip -p ../z.zip b d/x",
        "unzip -q ../z.zip missing -d empty",
        "unzip -q missing.zip",
        "unzip -qq d/x",
    ];
    same_effects(calls.map(|call| {
        format!(
            "rm -f ../z.zip d/up; seq 999 >b; touch -r a b; {} -qr ../z.zip a b d; {call}",
            zip.display()
        )
    }));
}

fn tar_of(members: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for &(kind, name, text) in members {
        let mut header = tar::Header::new_gnu();
        let (link, data) =
            if kind.is_file() || kind.is_gnu_longname() { ("", text) } else { (text, "") };
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(link).unwrap();
        header.set_entry_type(kind);
        header.set_mode(0o777);
        header.set_size(data.len() as u64);
        header.set_cksum();
        archive.append(&header, data.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn tar_writes_nothing_outside_its_target() {
    use EntryType::{Directory, Link, Regular, Symlink};
    let sandbox = Sandbox::new();
    sandbox.write("outside/kept", "kept");
    let outside = sandbox.path("outside").display().to_string();
    let attempts: [(&[_], i32); 8] = [
        (&[(Regular, "../outside/kept", "lost")], 2),
        (&[(Regular, &format!("{outside}/kept"), "lost")], 0),
        (&[(Symlink, "l", "../outside"), (Regular, "l/kept", "lost")], 2),
        (&[(Symlink, "l", &outside), (Regular, "l/new/file", "lost")], 2),
        (&[(Symlink, "l", "../outside/kept"), (Regular, "l", "lost")], 0),
        (&[(Link, "h", "../outside/kept"), (Regular, "h", "lost")], 2),
        (&[(Symlink, "l", "../outside"), (Link, "h", "l/kept")], 2),
        (&[(Directory, "d", ""), (Symlink, "d", "../outside")], 0),
    ];
    for (members, status) in attempts {
        sandbox.write("t", tar_of(members));
        let script = "chmod 755 outside; rm -rf in; mkdir in; tar xf t -C in 2>/dev/null; echo $? $(stat -c %a outside; stat -c %h outside/*; cat outside/*)";
        bare(&sandbox, script).prints(format!("{status} 755 1 kept\n"));
    }
    sandbox.write(
        "t",
        tar_of(&[
            (Directory, "usr/lib", ""),
            (Symlink, "lib", "usr/lib"),
            (Regular, "lib/f", "in"),
        ]),
    );
    bare(&sandbox, "tar xf t; cat usr/lib/f").prints("in");
}

#[test]
fn unzip_writes_nothing_outside_its_target() {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default();
    zip.add_symlink("l", "..", options).unwrap();
    for name in ["../dots", "l/linked", "fine"] {
        zip.start_file(name, options).unwrap();
        zip.write_all(b"x").unwrap();
    }
    let sandbox = Sandbox::new();
    sandbox.write("z.zip", zip.finish().unwrap().into_inner());
    bare(&sandbox, "unzip -q z.zip -d in").fails(2, &["'..'", "outside the target"]);
    bare(&sandbox, "find . -type f | sort").prints("./in/fine\n./z.zip\n");
}

#[test]
fn broken_archives_are_errors_and_leave_no_partial_file() {
    let sandbox = Sandbox::new();
    sandbox.write("in/large", large_text(&mut seeded()));
    sandbox.write("endless", tar_of(&[(EntryType::GNULongName, "x", &"n".repeat(2 << 20))]));
    bare(&sandbox, "mkdir out; tar c in | head -c 900000 | tar x -C out")
        .fails(2, &["in/large", "unexpected end"]);
    bare(&sandbox, "ls out/in").prints("");
    bare(&sandbox, "tar cz in >t; { head -c -8 t; echo 1234567; } | tar t >/dev/null")
        .fails(2, &["checksum"]);
    bare(&sandbox, "tar tf in/large").fails(2, &["does not look like a tar archive"]);
    bare(&sandbox, "tar tf endless").fails(2, &["limit of 1 MiB"]);
}
