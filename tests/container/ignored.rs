//! What git ignores, where the container gets a copy of the workspace.

use crate::case::{Case, PERSISTENT, in_both_lifetimes};

const TAG: &str = "echo Signature: 8a477f597d28d172789f06886806bc55";

on_each_engine! {
    #[elsewhere]
    fn what_git_ignores_stays_here_unless_the_graph_declares_it(engine) {
        let case = Case::new(engine, "");
        case.declare(r#"sources: ["gen/**/*.h"]"#, &case.busybox());
        for name in [".env", ".git/config", "gen/a/x.h", "gen/a/x.o", "gen/b/y.o", "src/main.c"] {
            case.sandbox.write(name, "12345");
        }
        case.sandbox.write(".gitignore", ".env\ngen\n");
        let sent = ". ./.gitignore ./gen ./gen/a ./gen/a/x.h ./invowkfile.cue ./src ./src/main.c\n";
        case.run("echo $(find . | grep -v '^./.ivk' | sort)").prints(sent);
        case.run_with(&["--dry-run", "--force"])
            .shows(&["4 files", &format!("copied to {}", if engine.is_kubernetes() { "Kubernetes (context test" } else { &case.address })]);
    }

    #[elsewhere]
    fn nothing_comes_back_through_a_link_or_into_the_repository(engine) {
        in_both_lifetimes(engine, |case| {
            case.sandbox.write(".gitignore", "out\n").write(".git/config", "ours");
            case.host_shell("mkdir ~/outside; ln -s ~/outside out").prints("");
            case.run("mkdir -p out .git/hooks; echo x | tee out/x .git/config >.git/hooks/pre-commit")
                .fails(1, &["`out/x`: its way leads through a link", "`.git/config`"]);
            case.host_shell("ls ~/outside; ls .git; cat .git/config").prints("config\nours");
            case.run("test ! -e .git").prints("");
        });
    }

    #[elsewhere]
    fn a_file_that_the_script_never_got_is_not_replaced(engine) {
        in_both_lifetimes(engine, |case| {
            let large = "x".repeat(2 << 20);
            case.sandbox.write(".gitignore", ".env\ndata\n*.db\nlink\n").write(".env", "secret");
            case.sandbox.write("data/deep/notes", "ours").write("large.db", &large);
            case.host_shell("ln -s .env link").prints("");
            let script = format!("mkdir -p data/deep; {TAG} >data/CACHEDIR.TAG
                echo more | tee -a .env large.db link >>data/deep/notes; echo made >other");
            case.run(&script).fails(1, &["`.env`", "`large.db`", "`link`", "`data/deep/notes`", "`outputs`"]);
            case.host_shell("cat link data/deep/notes other .ivk-conflicts-*/.env").prints("secretoursmade\nmore\n");
            assert!(case.sandbox.read("large.db") == large);
        });
    }

    #[elsewhere]
    fn what_a_container_made_goes_out_again_until_the_user_changes_it(engine) {
        let case = Case::new(engine, "");
        case.sandbox.write(".gitignore", "log\nbuild\n").write("build/private", "");
        case.run("echo 1 >>log; mkdir -p build/empty build/__pycache__; echo 1 | tee build/app build/__pycache__/x >build/stale").prints("");
        case.run_with(&["--dry-run"]).shows(&["6 files"]);
        let second = case.run("echo 2 >>log; echo $(ls build); echo 2 >build/app; rm -r build/stale build/__pycache__");
        assert_eq!((second.status, &*second.out()), (0, "__pycache__ app empty stale\n"));
        assert!(second.err().lines().all(|line| line.contains("did not get `build/private`")), "{second:?}");
        case.host_shell("echo $(cat log build/app; ls build); echo secret >>log").prints("1 2 2 app empty private\n");
        case.run("test ! -e log && echo 3 >>log").fails(1, &["`log`"]);
        assert_eq!(case.sandbox.read("log"), "1\n2\nsecret\n");
    }

    #[elsewhere]
    fn what_a_container_made_goes_out_again_with_another_mode(engine) {
        in_both_lifetimes(engine, |case| {
            case.sandbox.write(".gitignore", "build/\n");
            case.run("mkdir build; echo echo ran >build/app").prints("");
            case.host_shell("chmod +x build/app; ln build/app app").prints("");
            case.run("build/app").prints("ran\n");
        });
    }

    #[elsewhere]
    fn a_directory_that_was_not_sent_is_opened_only_by_chmod_and_never_said_to_be_moved(engine) {
        let case = Case::new(engine, "");
        case.host_shell("printf 'a/\\nb/\\n' >.gitignore; mkdir -m 755 a b; touch a/old").prints("");
        for script in ["mkdir -p a; mv a moved", "if [ -d a ]; then mv a moved; fi", "mkdir -p b; rmdir b"] {
            case.declare(&format!("script: {script:?}"), &case.busybox());
            case.run_with(&[]).fails(1, &["`mv` or `rmdir`"]);
        }
        case.declare(r#"script: "mkdir -m 700 a; mkdir -m 777 b; mkdir -m 1777 c d; mv d e""#, &case.busybox());
        case.run_with(&[]).prints("");
        case.host_shell("echo a/* $(stat -c %a a b c e)").prints("a/old 700 755 1777 1777\n");
        case.sandbox.write(".gitignore", "a/\nb/\nf/\n");
        case.host_shell("mkdir -m 700 f; mkdir -m 755 b/in; rm -r ~/.local/state/invowk/copies").prints("");
        case.declare(r#"script: "mkdir -p a b f; chmod 755 a; chmod g+w b f""#, &case.busybox());
        case.run_with(&[]).fails(1, &["`f`", "`chmod`"]);
        case.host_shell("echo $(stat -c %a a b f)").prints("755 775 700\n");
    }

    #[elsewhere]
    fn a_script_that_was_to_use_what_stayed_here_does_not_succeed(engine) {
        let case = Case::new(engine, "");
        case.sandbox.write(".gitignore", ".env\n*.big\n*.o\ndist\nnode_modules\n").write(".env", "A=1");
        for name in ["data/a.small", "data/b.big", "node_modules/x/y", "main.o"] {
            case.sandbox.write(name, "1\n");
        }
        let run = |script: &str| {
            case.declare(&format!("script: {script:?}"), &case.busybox());
            case.run_with(&[])
        };
        run("mkdir dist; echo 1 | tee dist/a >dist/b").prints("");
        case.sandbox.write("dist/b", "edited");
        for (script, name) in [
            ("cat data/* >/dev/null", "`data/b.big`"),
            ("for it in data/*; do wc $it >/dev/null; done", "`data/b.big`"),
            ("if [ -f .env ]; then . ./.env; fi", "`.env`"),
            ("tar cf /tmp/all.tar dist", "`dist/b`"),
            ("du dist >/dev/null", "`dist/b`"),
            ("cd dist; tar cf /tmp/all.tar .", "`dist/b`"),
            ("(cd dist && md5sum * >/dev/null)", "`dist/b`"),
            ("find dist -type f | xargs md5sum >/dev/null", "`dist/b`"),
            ("find . -name '*.big' -exec wc {} +", "`data/b.big`"),
            ("ls data/*.big 2>/dev/null | xargs -r wc", "`data/b.big`"),
            ("[ -z $CLEAN ] || rm -rf dist; cp -r dist /tmp", "`dist/b`"),
            ("[ ! -f .env ] || read line <.env", "`.env`"),
            ("export A=0 $(cat .env 2>/dev/null)", "`.env`"),
            ("for it in data/*.big; do md5sum $it 2>/dev/null || :; rm -f $it; done", "`data/b.big`"),
        ] {
            run(script).fails(1, &[name, "`outputs`"]);
        }
        case.host_shell("cat data/b.big; rm dist/b").prints("1\n");
        let asked = run("test -e .env || echo absent");
        assert!(asked.status == 0 && asked.err().contains("did not get `.env`"), "{asked:?}");
        run("cp -r * /tmp").prints("");
        run("cp -r dist /tmp; echo 1 >main.o; cat *.o; rm -f data/*.big; cat data/*").shows(&["1\n1\n"]);
    }

    #[elsewhere]
    fn a_persistent_container_gets_the_mode_of_a_directory_that_was_joined(engine) {
        let case = Case::new(engine, PERSISTENT);
        case.host_shell("echo out >.gitignore; mkdir -m 700 out").prints("");
        case.run("mkdir -p out; touch out/x").prints("");
        case.run("stat -c %a out; chmod g+w out").prints("700\n");
        case.host_shell("stat -c %a out").prints("720\n");
    }

    #[elsewhere]
    fn a_log_that_was_not_sent_is_not_taken_for_the_same_file(engine) {
        let case = Case::new(engine, "");
        case.sandbox.write(".gitignore", "*.log\n").write("run.log", "ran\n");
        case.run("echo ran >>run.log").fails(1, &["`run.log`"]);
    }

    #[elsewhere]
    fn a_persistent_container_does_not_get_what_the_user_writes_into_an_ignored_file(engine) {
        let case = Case::new(engine, PERSISTENT);
        case.sandbox.write(".gitignore", ".env\nnode_modules\n").write("later", "");
        case.run("mkdir node_modules; touch .env node_modules/a node_modules/b").prints("");
        case.host_shell("echo later >>.gitignore; echo secret | tee .env >later; echo patch >node_modules/a").prints("");
        case.run("echo $(ls -A . node_modules; cat node_modules/a)")
            .prints(".: .gitignore invowkfile.cue node_modules node_modules: a b patch\n");
        case.host_shell("cat .env later").prints("secret\nsecret\n");
    }

    #[elsewhere]
    fn what_the_cache_restores_for_a_container_goes_out_as_if_it_had_run(engine) {
        let case = Case::new(engine, "");
        let text = format!(r#"runtimes: [{{name: "container", {}}}]
            cmds: [
                {{name: "make", sources: ["*.cue"], outputs: ["build/gen"], cache: true, script: "mkdir -p build/gen; cat /proc/sys/kernel/random/uuid >build/gen/a"}},
                {{name: {:?}, script: "rm -r build"}},
            ]"#, case.busybox(), case.name);
        case.sandbox.write("invowkfile.cue", text).write(".gitignore", "build\n");
        let made = [(); 2].map(|()| {
            case.host_shell(r#""$binary" make"#).shows(&[]);
            let made = case.sandbox.read("build/gen/a");
            case.run_with(&[]).prints("");
            assert!(!case.sandbox.path("build").exists());
            made
        });
        assert_eq!(made[0], made[1]);
    }

    #[elsewhere]
    fn a_build_fills_a_tools_directory_again_without_having_got_it(engine) {
        let case = Case::new(engine, "");
        case.sandbox.write(".gitignore", "target\nnode_modules\n").write("target/debug/app", "built here");
        case.sandbox.write("node_modules/a/index.js", "patched");
        case.host_shell(&format!("{TAG} >target/CACHEDIR.TAG")).prints("");
        let build = |word| case.run(&format!("set -e; mkdir target target/debug node_modules node_modules/a
            echo {word} >target/debug/app; echo clean >node_modules/a/index.js"));
        let first = build("one");
        assert!(first.status == 0 && first.err().contains("replaced 1 of the files"), "{first:?}");
        let kept = first.err().split_whitespace().last().unwrap().to_owned();
        assert_eq!(case.sandbox.read(kept + "/node_modules/a/index.js"), "patched");
        build("two").prints("");
        case.host_shell("cat target/debug/app node_modules/a/index.js").prints("two\nclean\n");
    }

    #[elsewhere]
    fn a_directory_that_holds_more_here_is_not_said_to_be_removed(engine) {
        let case = Case::new(engine, "");
        case.sandbox.write(".gitignore", ".env\n").write("old/.env", "secret").write("old/a", "");
        case.run("mv old new").fails(1, &["`old`", "holds more files here"]);
        case.host_shell("ls old/.env new/*").prints("new/a\nold/.env\n");
    }
}
