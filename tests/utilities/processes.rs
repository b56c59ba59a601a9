//! `xargs`, `env`, `date` and the other utilities that touch no file.

use crate::compare::{Comparison, bare, pick, seeded, some_of};
use crate::support::Sandbox;
use rustix::process::Signal;

#[test]
fn xargs_splits_and_batches_as_gnu_does() {
    let mut comparison = Comparison::new();
    let mut rng = seeded();
    let pieces =
        ["a", "bc", " ", " ", "\n", "\n", "\t", "'d e'", "\"f'\"", "\\ ", "''", ",", "END"];
    for index in 0..120 {
        let options = pick(
            &mut rng,
            &[
                "",
                "-n1",
                "-n2",
                "-L1",
                "-L2",
                "-d,",
                r"-d '\n' -n2",
                "-r",
                "-E END",
                "-s 22",
                "-I{}",
            ],
        );
        comparison.file(&index.to_string(), some_of(&mut rng, 12, &pieces, "") + "\n");
        comparison.case(format!("xargs {options} printf '<%s>' {{}} <{index}"));
    }
    comparison.cases(
        r#"
        printf 'a b\0c\n\0' | xargs -0 printf '<%s>'
        echo a b | xargs; xargs echo none; xargs -r echo none
        echo "a 'b" | xargs
        echo a b | xargs -n1 false
        echo a b | xargs -n1 /bin/sh -c 'echo $0; exit 255'
        echo a | xargs missing
        echo a | xargs -t echo 'b c' 2>&1
        echo a b | xargs -n1 /bin/sh -c 'cat; echo $0' 2>/dev/null
        seq 60000 | xargs echo | wc -l
        seq 5 | xargs -P4 -n1 echo | sort
        echo a | xargs -n0
        "#,
    );
    comparison.check();
}

#[test]
fn env_and_the_machine_are_as_gnu_says() {
    Comparison::new()
        .cases(
            r#"
            env -i A=1 B='2 3' A=4
            env -i -0 A=1; env - B=2
            A=1 B=2 env -u A /usr/bin/printenv A B
            A=1 env B=2 printenv A B
            A=1 printenv A MISSING
            env -C / /bin/pwd
            env -C /missing true
            env missing
            env /
            env -u A=1 true
            A='x y' env -S'printf <%s> a\_b "c\_d\t" ${A} ${NONE} "" e#f #g' -h
            env -S "printf <%s> 'a\\'b\\n' \\c c"
            env -iS '-u A B=1' C=2
            env -S '"open'
            env -S '$A'
            env -S '\q'
            arch; tty; tty -s
            : >file; sync file .; sync -d file
            sync missing
            sync -d
            uname; uname -a; uname -sm; uname -r -o -n
            id; id -u; id -gn; id -G; id -un; id root; id -Gn nobody; whoami
            id -n
            id no-such-user
            nproc; nproc --ignore=1; OMP_NUM_THREADS=7 nproc; nproc --all
            PATH=/usr/bin:/bin; which sh; which -a sh; which missing sh
            sleep 0 0.01s .001
            sleep x
            sleep
            "#,
        )
        .check();
}

#[test]
fn date_reads_and_writes_as_gnu_does() {
    let mut comparison = Comparison::new();
    let mut rng = seeded();
    let days = [
        "2024-02-29",
        "1999-12-31",
        "2023-01-31",
        "3/10/2024",
        "20240704",
        "5 Nov 2023",
        "Jan 2 1970",
        "Sep 9, 2001",
        "2023-02-30",
    ];
    let times = [
        "",
        "",
        "12:34",
        "23:59:59.5",
        "7pm",
        "01:02:03 UTC",
        "10:00 -0330",
        "10:00:00+05:30",
        "25:00",
    ];
    let shifts = [
        "yesterday",
        "3 days ago",
        "1 month",
        "2 weeks",
        "next year",
        "90 minutes ago",
        "last month",
        "1 hour",
    ];
    let formats = [
        "",
        "-R",
        "-Iseconds",
        "--rfc-3339=ns",
        "-u",
        "+%s",
        "'+%a %A %b %B %c %C %D %e %F %g %G %h %I %j %k %l'",
        "'+%p %P %q %r %R %T %u %U %V %w %W %x %X %y %z %:z %Z %%'",
        "'+%-d %_m %^a %3N %N %5Y %-H%n%t'",
    ];
    for _ in 0..200 {
        let zone = pick(&mut rng, &["UTC", "Asia/Kolkata", "XYZ-3", "Asia/Tokyo"]);
        let date = format!(
            "{} {} {}",
            pick(&mut rng, &days),
            pick(&mut rng, &times),
            some_of(&mut rng, 2, &shifts, " ")
        );
        comparison.case(format!("TZ={zone} date -d '{date}' {}", pick(&mut rng, &formats)));
    }
    comparison.cases(
        r"
        date -d @0; date -d @1.5 +%s.%N; date -d @1700000000 -I; date -d @86399 -Ins
        TZ=America/New_York date -d '2024-03-09 12:00 UTC' ; TZ=America/New_York date -d @1720000000
        TZ=America/New_York date -d '2024-03-09 12:00 1 day' +%F
        date -d 2024-01-02T03:04:05Z; date -d 'Tue, 02 Jan 2024 03:04:05 +0100'; date -d 'Tue Jan  2 03:04:05 UTC 2024'
        date -d '2024-01-02 -1 day'; date -d '2024-01-02 +3 hours'
        touch -d @77 f; date -r f +%s
        date -r missing
        date -d @x
        ",
    );
    comparison.check();
}

#[test]
fn date_counts_from_the_present() {
    let script = r#"
        now=$(date +%s); [ $(( $(date -d '1 hour ago' +%s) - now + 3600 )) -lt 60 ] && echo hour
        for day in monday 'next sunday' 'last friday'; do date -d "$day" '+%a %T'; done"#;
    bare(&Sandbox::new(), script).prints("hour\nMon 00:00:00\nSun 00:00:00\nFri 00:00:00\n");
}

#[test]
fn a_name_with_a_leading_dash_follows_the_double_dash() {
    bare(&Sandbox::new(), "mkdir -p d/e; cd d; : >-n; cp -- -n e; ls e").prints("-n\n");
}

#[test]
fn an_option_that_a_utility_lacks_goes_to_the_host_or_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "new").write("b", "old");
    bare(&sandbox, "cp --backup a b").fails(2, &["cp", "--backup"]);
    assert_eq!(sandbox.read("b"), "old");
    sandbox.sh("cp --backup a b; cat b b~").prints("newold");
}

#[test]
fn a_signal_ends_a_utility_that_waits() {
    for waits in
        ["sleep 99", "cp pipe copy", "cp file pipe", "xargs", "tar x", "gzip", "rm -i file"]
    {
        let sandbox = Sandbox::new();
        let running = sandbox.start([
            "sh",
            "-c",
            &format!("mkfifo pipe; : >file; trap 'exit 7' TERM; echo ready; {waits}"),
        ]);
        running.wait_for_stdout("ready");
        running.signal_group(Signal::TERM);
        assert_eq!(running.finish().status, 7, "{waits}");
    }
}

#[test]
fn times_that_a_change_of_the_clocks_skips_or_repeats_are_read_as_gnu_reads_them() {
    let mut comparison = Comparison::new();
    for (zone, days) in [
        ("CET-1CEST,M3.5.0,M10.5.0/3", ["03-29", "10-25"]),
        ("EST5EDT,M3.2.0,M11.1.0", ["03-08", "11-01"]),
    ] {
        for day in days {
            for time in ["00:30", "01:30", "02:30", "03:30"] {
                comparison.case(format!("TZ={zone} date -d '2026-{day} {time}' +%s"));
            }
        }
    }
    comparison.case("date -d @-2.5 '+%s %T.%N'").check();
}
