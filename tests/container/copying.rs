//! The workspace that is copied to an engine on another machine, and back.

use crate::case::{Case, PERSISTENT, in_both_lifetimes};
use crate::relay::Relay;
use crate::support::{Running, wait_until};
use rustix::process::Signal;
use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

/// `None` once the process has ended.
fn peak_megabytes(running: &Running) -> Option<u64> {
    let status =
        fs::read_to_string(format!("/proc/{}/status", running.pid().as_raw_nonzero())).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    line.trim_end_matches("kB").trim().parse::<u64>().ok().map(|kilobytes| kilobytes >> 10)
}

on_each_engine! {
    #[elsewhere]
    fn all_that_a_script_makes_changes_or_removes_comes_back_after_a_failure_too(engine) {
        in_both_lifetimes(engine, |case| {
            let prepare = "mkdir -p gone/deep was-dir; touch gone/deep/x was-dir/x was-file keep
                echo aaaa >same; ln -s keep link; printf x >\"$(printf 'odd\\377\\n name')\"";
            case.host_shell(prepare).prints("");
            let script = "test -L link && rm -r gone was-dir was-file odd* link
                echo file >was-dir; mkdir -p was-file empty; ln -s /etc/passwd link
                cp -p same /tmp/s; echo bbbb >same; touch -r /tmp/s same
                echo new >run; chmod 4755 run; mkfifo pipe; exit 3";
            case.run(script).exits(3, "");
            let look = "set -f; echo $(ls -AF); cat was-dir same; readlink link; stat -c %a run";
            let listing = "empty/ invowkfile.cue keep link@ pipe| run* same was-dir was-file/";
            case.host_shell(look).prints(format!("{listing}\nfile\nbbbb\n/etc/passwd\n755\n"));
        });
    }

    #[elsewhere]
    fn files_that_differ_only_in_content_and_those_of_several_names_are_told_apart(engine) {
        let case = Case::new(engine, "");
        let prepare = "mkdir now next links; for n in $(seq 9); do echo 1 >now/$n; echo 2 >next/$n; done
            touch -d 2020-01-01 now/* next/*; echo x >links/a; ln links/a links/b; ln links/a c";
        case.host_shell(prepare).prints("");
        case.run("rm -r now links; mv next now; echo y >c").prints("");
        case.host_shell("echo * $(cat now/* c | uniq)").prints("c invowkfile.cue now 2 y\n");
    }

    #[elsewhere]
    fn a_file_that_changed_on_both_sides_is_an_error_that_loses_neither(engine) {
        in_both_lifetimes(engine, |case| {
            case.host_shell("for f in both removed deleted alike; do echo old >$f; done").prints("");
            let theirs = "for f in both deleted new only; do echo theirs >$f; done; echo same >alike; echo same >a.lock; rm removed";
            let running = case.pause_between(theirs, "true");
            case.host_shell(
                "for f in both removed new; do echo ours >$f; done; echo same | tee alike >a.lock; rm deleted",
            )
            .prints("");
            let outcome = running.feed("\n").finish();
            assert_eq!(outcome.status, 1, "{outcome:?}");
            let named = |name: &&str| outcome.err().contains(&format!("`{name}`"));
            let named: Vec<_> = ["a.lock", "alike", "both", "deleted", "new", "only", "removed"]
                .into_iter()
                .filter(named)
                .collect();
            assert_eq!(named, ["alike", "both", "deleted", "new", "removed"]);
            case.host_shell(
                "echo $(cat both removed new only); cd .ivk-conflicts-*; grep -r theirs | sort",
            )
            .prints("ours ours ours theirs\nboth:theirs\ndeleted:theirs\nnew:theirs\n");
            case.run("echo $(cat both removed new; ls -A)")
                .prints("ours ours ours a.lock alike both invowkfile.cue new only removed\n");
        });
    }

    #[elsewhere]
    fn a_new_directory_arrives_whole_or_joins_one_that_was_made_meanwhile(engine) {
        in_both_lifetimes(engine, |case| {
            let make = "for d in alone joined; do mkdir -p $d/in/empty $d/deep/er; echo a >$d/in/a; ln -s a $d/in/link
                echo b >$d/deep/er/b; echo theirs >$d/both; chmod 750 $d/deep $d/in/a; done";
            let running = case.pause_between(make, "true");
            case.host_shell("mkdir -p joined/in; echo ours | tee joined/in/ours >joined/both").prints("");
            let outcome = running.feed("\n").finish();
            assert!(outcome.status == 1 && outcome.err().matches("\n  `").count() == 1, "{outcome:?}");
            case.host_shell("cat .ivk-conflicts-*/joined/both; rm -r .ivk-conflicts-*").prints("theirs\n");
            let show = "for d in alone joined; do echo $(cd $d; cat both in/link deep/er/b; ls in; stat -c %a deep in/a); done";
            let expected = "theirs a b a empty link 750 750\nours a b a empty link ours 750 750\n";
            case.host_shell(show).prints(expected);
            case.run(&format!("{show}; echo more >>alone/in/a")).prints(expected);
            case.host_shell("cat alone/in/a; ls -A").prints("a\nmore\nalone\ninvowkfile.cue\njoined\n");
        });
    }

    #[elsewhere]
    fn a_file_that_is_moved_here_with_its_directory_counts_as_changed(engine) {
        let case = Case::new(engine, "");
        case.host_shell("mkdir ../new; echo done >../new/log").prints("");
        let running = case.pause_between("mkdir new; echo done >>new/log", "true");
        case.host_shell("mv ../new .").prints("");
        let outcome = running.feed("\n").finish();
        assert!(outcome.status == 1 && outcome.err().contains("in the same way"), "{outcome:?}");
    }

    #[elsewhere]
    fn small_and_large_files_go_out_together_and_are_known_to_be_unchanged(engine) {
        in_both_lifetimes(engine, |case| {
            let fill = |from| format!(
                "mkdir -p d/e; for n in $(seq 600); do seq {from} $n >d/$n; done
                for n in 1 2 3; do seq {from} ${{n}}0000 >d/e/$n; done"
            );
            let sum = "cat d/[0-9]* d/e/* | sort | md5sum";
            for from in [1, 2] {
                case.host_shell(&fill(from)).prints("");
                let stamps = "stat -c '%i %z' d/600 d/e/*";
                let [here, before] = [sum, stamps].map(|it| case.host_shell(&format!("export LC_ALL=C; {it}")));
                case.run(sum).prints(here.out());
                case.host_shell(stamps).prints(before.out());
            }
        });
    }

    #[elsewhere]
    fn a_line_is_not_lost_in_an_ignored_file_that_has_the_same_one(engine) {
        let case = Case::new(engine, "");
        case.sandbox.write(".gitignore", "tally\n");
        let running = case.pause_between("echo done >>tally", "true");
        case.sandbox.write("tally", "done\n");
        let outcome = running.feed("\n").finish();
        assert!(outcome.status == 1 && outcome.err().contains("in the same way"), "{outcome:?}");
        case.declare(r#"script: "echo done >>tally""#, &case.busybox());
        case.run_with(&[]).fails(1, &["`tally`", "without having got yours"]);
    }

    #[elsewhere]
    fn a_sub_project_gets_the_root_and_the_declared_user_may_write_it(engine) {
        let case = Case::new(engine, "");
        let script = "echo $PWD $(id -u) $(id -g); cat ../../shared >../../made";
        case.sandbox.write("invowkfile.cue", r#"projects: ["libs/*"]"#).write("shared", "shared");
        case.sandbox.write("libs/core/invowkfile.cue", format!(
            r#"cmds: [{{name: {:?}, script: {script:?}, runtimes: [{{name: "container", {}, user: "12:34"}}]}}]"#,
            case.name,
            case.busybox(),
        ));
        let mut command = case.ivk(&[]);
        command.current_dir(case.sandbox.path("libs/core"));
        Running::start(command).close_stdin().finish().prints("/workspace/libs/core 12 34\n");
        assert_eq!(case.sandbox.read("made"), "shared");
    }

    #[elsewhere]
    fn what_a_script_has_closed_to_its_own_user_comes_back_too(engine) {
        let case = Case::new(engine, &format!(r#"user: "12:34", {PERSISTENT}"#));
        case.run("mkdir shut fixed; echo a >shut/a; echo b >fixed/b; chmod 0 shut/a shut; chmod 555 fixed").prints("");
        let look = "echo $(stat -c %a shut fixed; chmod 700 shut; stat -c %a shut/a; chmod 600 shut/a; cat shut/a fixed/*)";
        case.run("true").prints("");
        case.host_shell(look).prints("0 555 0 a b\n");
        case.host_shell("chmod 755 fixed; echo c >fixed/c; rm fixed/b; chmod 555 fixed").prints("");
        case.run(look).prints("700 555 600 a c\n");
        case.run("chmod 755 fixed; mv fixed/c fixed/d; chmod 555 fixed").prints("");
        case.host_shell("echo fixed/* $(stat -c %a fixed); chmod 755 fixed").prints("fixed/d 555\n");
    }

    #[elsewhere]
    fn a_fifo_comes_back_and_a_device_is_an_error(engine) {
        in_both_lifetimes(engine, |case| {
            case.host_shell("mkfifo ours").prints("");
            for _ in 0..2 {
                case.run("test ! -e ours && { test -p pipe || mkfifo -m 640 pipe; }; echo x >pipe & cat pipe").prints("x\n");
                case.host_shell("test -p ours && stat -c '%a %F' pipe").prints("640 fifo\n");
            }
            case.run("mknod null c 1 3 && echo made >file").fails(1, &["`null`: it is a device"]);
            case.host_shell("test ! -e null && cat file").prints("made\n");
        });
    }

    #[elsewhere]
    fn too_much_is_refused_and_changes_no_file(engine) {
        let case = Case::new(engine, "");
        case.run("echo x >small; truncate -s 17G huge").fails(1, &["limit of 16 GiB", "huge"]);
        case.host_shell("ls -A").prints("invowkfile.cue\n");
    }

    #[elsewhere]
    fn a_transfer_that_is_cut_changes_no_file(engine) {
        let case = Case::new(engine, "");
        case.sandbox.write("a", "old");
        let names = || fs::read_dir(case.sandbox.dir()).unwrap().count();
        for signal in [Signal::INT, Signal::KILL] {
            let running = case.start("echo new >a; truncate -s 8G b; rm invowkfile.cue");
            wait_until("the transfer to begin", || names() == 3);
            running.signal(signal);
            let said = (signal == Signal::INT).then_some("none has changed here: interrupted");
            running.finish().fails(-signal.as_raw(), said.as_slice());
            assert_eq!(case.sandbox.read("a"), "old");
            case.leaves_nothing();
        }
        case.run("true").prints("");
        assert_eq!(names(), 2);
    }

    #[elsewhere]
    fn a_long_transfer_shows_progress_and_is_not_held_in_memory(engine) {
        const MEGABYTES: u64 = 128;
        let mut case = Case::new(engine, "");
        let _relay = Relay::insert(&mut case, Duration::from_millis(2100));
        fs::File::create(case.sandbox.path("large")).unwrap().set_len(MEGABYTES << 20).unwrap();
        let running = case.start("mv large moved").close_stdin();
        let mut peak = None;
        wait_until("ivk to end", || peak_megabytes(&running).inspect(|&it| peak = Some(it)).is_none());
        for heading in ["Copying ivk to", "Copying to", "Copying from"] {
            running.wait_for_stderr(&format!("{heading} the container: "));
        }
        running.finish().prints("");
        assert_eq!(fs::metadata(case.sandbox.path("moved")).unwrap().len(), MEGABYTES << 20);
        assert!(peak.unwrap() < MEGABYTES / 2, "{peak:?} MB");
    }

    #[elsewhere]
    fn a_persistent_container_gets_only_what_changed(engine) {
        let case = Case::new(engine, PERSISTENT);
        case.sandbox.write(".gitignore", "built\n").write("a", "1").write("b", "1").write("c", "1");
        let stamps = "stat -c '%n %i %z' b built/x";
        let before = case.run(&format!("mkdir built; echo x >built/x; {stamps}")).out();
        case.host_shell("cp -p a ../a; printf 2 >a; touch -r ../a a; rm c; echo 3 >d").prints("");
        case.run(&format!("{stamps}; cat a d; ls c 2>/dev/null; true")).prints(format!("{before}23\n"));
        case.host_shell("rm -r built").prints("");
        case.run("echo *").prints("a b d invowkfile.cue\n");
        // A new container's emptiness is no script's doing, nor is a lost manifest a reason to differ.
        case.remove_containers();
        case.run("echo *").prints("a b d invowkfile.cue\n");
        case.host_shell("rm -r b ~/.local/state/invowk/copies").prints("");
        case.run("echo *").prints("a d invowkfile.cue\n");
    }

    #[elsewhere]
    fn runs_that_share_a_persistent_container_keep_each_others_work(engine) {
        let case = Case::new(engine, PERSISTENT);
        let first = case.pause_between("echo 1 >first", "echo 2 >>first; cat second");
        case.run("echo other >second").prints("");
        first.feed("\n").finish().prints("waiting\nother\n");
        case.host_shell("cat first second").prints("1\n2\nother\n");
    }

    #[elsewhere]
    fn a_port_is_published_on_this_machine(engine) {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let case = Case::new(engine, &format!(r#"ports: ["{port}:80"]"#));
        let listening = "nc -ll -p 80 -e cat & until netstat -ltn | grep -q :80; do sleep 0.05; done";
        let running = case.pause_between(listening, "true");
        let bytes: Vec<u8> = (0..3_000_000_u32).map(|n| (n % 251) as u8).collect();
        let client = TcpStream::connect(("127.0.0.1", port)).unwrap();
        let mut echo = Vec::new();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                (&client).write_all(&bytes).and(client.shutdown(std::net::Shutdown::Write)).unwrap()
            });
            (&client).read_to_end(&mut echo).unwrap();
        });
        assert!(echo == bytes, "{} bytes came back", echo.len());
        running.feed("\n").finish().prints("waiting\n");
    }

    #[elsewhere]
    fn what_a_killed_run_had_begun_to_put_in_place_is_kept(engine) {
        let case = Case::new(engine, "");
        // No process has this id.
        let staging = format!(".ivk-incoming-{}-x", i32::MAX);
        case.sandbox.write(format!("{staging}/0"), "the only copy").write(format!("{staging}/names"), "0 moved\n");
        case.run("echo ran").fails(1, &["an earlier run was killed", ".ivk-conflicts-"]);
        case.host_shell("cat .ivk-conflicts-*/0").prints("the only copy");
        case.run("echo ran").prints("ran\n");
    }
}
