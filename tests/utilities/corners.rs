//! Rarely used parts of the utilities, and their dialects.

use crate::compare::{Comparison, bare};
use crate::support::{self, Sandbox};

#[test]
fn sed_names_a_fault_and_its_place_as_gnu_does() {
    let scripts = r"s/a/b/gig; s/a/b/pgp; s/a/b/4g5; +3p; 2!!p; 2#x; p}; {2}; 2{p; v7.1; pq; 3:a; s/[a/b/; \
        s/[[=]/b/; 0p; 0,3p; 1,x; y/ab/c/; s//x/; s/a/\c\n/; bnowhere; w; s/a/\2/";
    let mut comparison = Comparison::new();
    for script in scripts.split("; ").map(|script| script.trim_start_matches(['\\', '\n', ' '])) {
        comparison.case(format!("echo a | sed -n -e p -e '{script}' 2>&1 >/dev/null"));
    }
    comparison
        .locale("C.UTF-8")
        .file("script", "p\n\n2k\n")
        .cases(
            r"
            sed -f script 2>&1
            sed séaébé 2>&1
            sed --sandbox -e 'w made' 2>&1; test -e made
            sed --sandbox 's/a/b/e' 2>&1
            for script in z '1,2r x' 'a text' 'a\' s/a/b/I 1,+1p 0,/a/p l4; do sed --posix -e $script 2>&1; done
            ",
        )
        .check();
}

#[test]
fn sed_has_gnus_dialects_and_rare_commands() {
    Comparison::new()
        .setup("seq 3 >three; echo top >head; mkdir d; ln -s ../three d/link; ln -s d/link chain")
        .cases(
            r"
            sed --posix N three; POSIXLY_CORRECT=1 sed N three; sed N three
            echo 'a+ aa w' | sed --posix 's/a\+/\U&/; s/\w/[\1]/'
            printf 't\t\\\n' | POSIXLY_CORRECT=1 sed 's/[\t]/x/g'
            sed '0r head' three; cp three copy; sed -i '0r head' copy; cat copy
            PATH=/bin; sed '2e echo before' three; sed 's/.*/echo $((& * 2))/e' three
            PATH=/bin; echo 'echo a' | sed -n 's/a/b/pe'; echo 'echo a' | sed -n 's/a/b/ep'; printf 'seq 2' | sed e
            seq -s, 20 | COLS=16 sed -n l
            sed --follow-symlinks -n 1F chain
            sed --follow-symlinks p missing
            sed --follow-symlinks -i.old 1d chain; cat three three.old
            echo a | sed 's/a/\c\\/' | od -c; echo a | sed 's/a/\c/'
            ",
        )
        .check();
}

#[test]
fn tar_writes_gnus_bytes_and_lists_as_it_does() {
    let long = "n".repeat(120);
    Comparison::new()
        .setup(&format!(
            "mkdir d; echo 1 >d/a; ln d/a d/b; ln -s a d/l; touch {long} 'd/?'; truncate -s 9M holes
            for at in $(seq 30); do echo x | dd of=holes bs=64k seek=$at conv=notrunc status=none; done
            find . -exec touch -h -d @1000000000 {{}} +; tar cf t --sort=name d"
        ))
        .case(format!("tar c --owner=a:7 --group=b:8 {long} | cksum"))
        .cases(
            r"
            tar cS holes | cksum; tar cS holes | tar xO | cmp - holes
            tar c --mode=go-r,u+x --sort=name d | cksum
            tar cP --mtime=@0 /dev/null d/../holes | tar tP
            tar c --sort=name --no-wildcards --exclude='?' d | tar t
            tar tvf t --full-time --show-transformed-names --transform=s/a/z/
            tar c -I gzip d/a | tar t -I gzip
            tar cf made d --exclude=a
            tar cf made d -C d
            tar tf t d --exclude=a; tar tf t d --no-recursion
            tar tf t -C missing
            tar xOf t -C holes d/a
            ",
        )
        .check();
}

#[test]
fn tar_fails_where_it_cannot_give_a_file_its_owner() {
    let (Some(()), Some(setpriv)) = (support::root(), support::program("setpriv")) else { return };
    let sandbox = Sandbox::new();
    bare(&sandbox, "echo a >f; tar cf t --owner=x:4242 f; rm f").prints("");
    let extract = |options: &str| {
        let ivk = support::binary();
        let limited = format!("{} --bounding-set=-chown {}", setpriv.display(), ivk.display());
        sandbox.sh(&format!("{limited} sh -c 'tar xf t {options}'"))
    };
    extract("").fails(2, &["owner", "--no-same-owner"]);
    assert_eq!(sandbox.read("f"), "a\n");
    extract("--no-same-owner").prints("");
}

#[test]
fn tar_asks_the_name_service_for_an_owner_that_the_files_lack() {
    if support::root().is_none() {
        return;
    }
    let sandbox = Sandbox::new();
    let getent =
        "#!/bin/sh\n[ \"$2 $3\" = 'passwd remote' ] && echo remote:x:5005:1::: || exit 2\n";
    sandbox.write_executable("bin/getent", getent);
    bare(&sandbox, "touch f; tar cf t --owner=remote:77 --group=nowhere:88 f").prints("");
    // Any preloaded library may be a name service. To the loader, this list is empty.
    bare(&sandbox, "LD_PRELOAD=: PATH=$PWD/bin tar xf t; stat -c %u:%g f").prints("5005:88\n");
    bare(&sandbox, "LD_PRELOAD=: tar xf t").fails(2, &["remote", "--numeric-owner"]);
}

#[test]
fn small_corners_are_as_gnus() {
    Comparison::new()
        .setup("mkdir -p d/sub; ln -s d/sub link; touch d/1 d/2 d/3")
        .cases(
            r#"
            date -d 'TZ="Asia/Tokyo" 2020-02-03 04:05'; date -d 'TZ="EST5" @99'
            export TZ=Europe/Paris; date -d "$(date -d @1500000000)" +%s
            date -d '2020-01-01 10:00 +3:5'
            find d -name sub -printf '%f\cnot this'
            for width in 3 4 5 6 7 8 9; do ls -Cw $width -I sub d; done
            realpath -L --relative-to=. link/.. link
            seq -f '%.*f' 2
            stat -c %k%n d
            touch -d @77 - >f; stat -c %Y f
            echo a | gzip >z.gz; touch -d @99 z.gz; gunzip z.gz; stat -c %X z
            printf abcdef | { head -c 2; echo; cat; }
            /bin/printf abcdef | { head -c 2; echo; /bin/cat; }
            "#,
        )
        .check();
}
