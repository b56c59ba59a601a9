//! A script that removes what git ignores, where the container never got it.

use crate::case::{Case, PERSISTENT};
use crate::support::Outcome;

const IGNORED: &str = "build\nnode_modules\n__pycache__\n*.log\n*.tmp\n.env\n";

fn with_files(case: &Case, names: &str) {
    case.sandbox.write(".gitignore", IGNORED);
    for name in names.split(' ') {
        case.sandbox.write(name, "ours");
    }
}

/// ivk reads the script's text, so it is not passed as an argument.
fn declare(case: &Case, script: &str, settings: &str) {
    let settings = format!("{}, {settings}", case.busybox());
    case.declare(&format!("strict: false, script: {script:?}"), &settings);
}

fn run_declared(case: &Case, script: &str) -> Outcome {
    declare(case, script, "");
    case.run_with(&[])
}

fn has_only(case: &Case, names: &str) {
    let list = "echo $(find . -type f ! -name invowkfile.cue ! -name .gitignore | cut -c3- | LC_ALL=C sort)";
    case.host_shell(list).prints(format!("{names}\n"));
}

on_each_engine! {
    #[elsewhere]
    fn rm_reaches_what_was_not_sent_and_all_but_a_cache_is_kept(engine) {
        for settings in ["", PERSISTENT] {
            let case = Case::new(engine, settings);
            with_files(&case, "build/deep/a node_modules/a/b a.log .b.log src/a src/.env keep/c.log .env");
            declare(&case, "d=build; rm -rf $d node_modules src; rm -f *.log keep; mkdir build; : >build/new", settings);
            let outcome = case.run_with(&[]);
            assert!(outcome.status == 0 && outcome.err().contains("removed 4 of"), "{outcome:?}");
            has_only(&case, ".b.log .env build/new keep/c.log");
            let kept = outcome.err().split_whitespace().last().unwrap().to_owned();
            for name in ["src/.env", "node_modules/a/b"] {
                assert_eq!(case.sandbox.read(format!("{kept}/{name}")), "ours");
            }
        }
    }

    #[elsewhere]
    fn a_removal_that_is_not_reached_or_is_refused_removes_nothing(engine) {
        let case = Case::new(engine, "");
        with_files(&case, "build/a a.log .git/config");
        run_declared(&case, "if false; then rm -rf build; find . -name '*.log' -delete; fi
            rm -rf '' . 2>/dev/null; rm -f build '*.log'; rm -rf */a.log; (cd /tmp; rm -rf build)").prints("");
        run_declared(&case, "rm -rf .git").fails(1, &["`.git`"]);
        case.host_shell("mkdir ~/outside; : >~/outside/x; ln -s ~/outside node_modules").prints("");
        run_declared(&case, "rm -f node_modules/x; rm -f node_modules/*")
            .fails(1, &["`node_modules/x`", "`node_modules/*`", "link"]);
        case.host_shell("ls ~/outside").prints("x\n");
        has_only(&case, ".git/config a.log build/a");
    }

    #[elsewhere]
    fn a_glob_reaches_the_matches_that_stayed_here_too(engine) {
        let case = Case::new(engine, "");
        with_files(&case, "build/ours build/.hidden a.log");
        run_declared(&case, "mkdir build; touch build/theirs b.log").prints("");
        run_declared(&case, r#"OUT=build; rm -rf "$OUT"/*; for it in *.log; do rm "$it"; done"#).shows(&[]);
        has_only(&case, "build/.hidden");
    }

    #[elsewhere]
    fn find_removes_what_it_would_have_found(engine) {
        let case = Case::new(engine, "");
        with_files(&case, "src/a src/a.tmp src/__pycache__/a src/deep/a src/deep/a.log a.tmp a.log");
        run_declared(&case, r"find src -type f -name '*.tmp' -delete
            find . -name __pycache__ -prune -exec rm -rf {} +
            find . -maxdepth 1 \( -name '*.log' -o -name '*.x' \) -print0 | xargs -0 rm -f
            find . -name '*.tmp' | wc -l").shows(&["0"]);
        has_only(&case, "a.tmp src/a src/deep/a src/deep/a.log");
    }

    #[elsewhere]
    fn a_removal_that_depends_on_seeing_the_file_fails_and_removes_nothing(engine) {
        let case = Case::new(engine, "");
        with_files(&case, "build/a a.log src/a src/.env");
        case.sandbox.write("clean.sh", "if test -f a.log; then rm a.log; fi");
        case.sandbox.write("keep.sh", "keep=; if test -f a.log; then keep=1; fi");
        for (script, name) in [
            ("if [ -d build ]; then rm -rf build; fi", "`build`"),
            ("for it in x a.log; do test -f $it && rm $it; done; true", "`a.log`"),
            ("find . -name '*.log' -mtime -7 -delete", "`a.log`"),
            ("sh clean.sh", "`a.log`"),
            ("test -f a.log || rm -rf build", "`build`"),
            ("for it in *.log; do [ $it = a.log ] || rm -f $it; done", "`a.log`"),
            ("mv a.log old 2>/dev/null; rm -f *.log", "`a.log`"),
            ("rm -f $(find . -name '*.log')", "`a.log`"),
            ("eval 'rm -rf build'", "`build`"),
            (r#"if [ "$(cat build/a 2>/dev/null)" != ours ]; then rm -rf build; fi"#, "`build`"),
            ("sort a.log 2>/dev/null ||\n rm -rf build", "`build`"),
            ("rm() { :; }; rm -rf build", "`build`"),
            ("rm a.log", "`a.log`"),
            ("here=.; . $here/keep.sh; [ $keep ] || rm -rf build", "`build`"),
            (": ${file:=a.log}; test -f $file || rm -rf build", "`build`"),
            ("file=$(echo a.log); test -f $file || rm -rf build", "`build`"),
            ("has() { for it; do test -f $it; done; }; has a.log || rm -rf build", "`build`"),
            ("logs='*.log'; rm -f $logs", "`a.log`"),
            ("save() { cp -r $1 /tmp/saved; }; mkdir -p build; save build; rm -rf build", "`build`"),
            ("mkdir build || exit 1; trap 'rm -rf build' EXIT", "`build`"),
            ("cd build; rm -rf *", "`build`"),
            ("eval 'cd build; rm -rf *'", "`build`"),
            ("cp -r src /tmp/saved; rm -r src", "`src`"),
        ] {
            run_declared(&case, script).fails(1, &[name, "never got"]);
        }
        has_only(&case, "a.log build/a clean.sh keep.sh src/.env");
    }

    #[elsewhere]
    fn a_removal_that_nothing_unseen_decides_is_made(engine) {
        let case = Case::new(engine, "");
        with_files(&case, ".env build/a a.tmp a.log src/a");
        run_declared(&case, "trap 'rm -f *.log' EXIT; (cd src && true); if [ -f x ]; then :; fi
            touch b.tmp; rm *.tmp; mkdir build; touch build/b; cp build/b made; rm -rf build").shows(&[]);
        has_only(&case, ".env made src/a");
        with_files(&case, "build/a");
        run_declared(&case, "if [ -f .env ]; then :; fi; rm -rf build").shows(&[]);
        has_only(&case, ".env made src/a");
    }

    #[elsewhere]
    fn a_script_is_followed_by_its_arguments_and_through_its_functions(engine) {
        let case = Case::new(engine, "");
        with_files(&case, "build/a a.log");
        let script = r#"run() { "$@"; }
            usage() { cat <<END
                cat *.log
            END
            }
            case $1 in
                guarded) if [ -d build ]; then rm -rf build; fi;;
                pack) mkdir -p build; run tar cf /tmp/all build;;
                clean) top=$(pwd); chmod -R u+w build || true; run rm -rf "$top/build";;
                *) usage
            esac"#;
        declare(&case, &script.replace("    ", ""), "");
        case.run("help").prints("cat *.log\n");
        case.run("guarded").fails(1, &["`build`"]);
        case.run("pack").fails(1, &["`build/a`"]);
        case.run("clean").shows(&[]);
        has_only(&case, "a.log");
    }

    #[elsewhere]
    fn a_run_is_not_kept_from_a_container_in_which_another_is_removing(engine) {
        let case = Case::new(engine, PERSISTENT);
        with_files(&case, "build/ours src/a src/deep/.env");
        let script = "case $1 in make) mkdir build; touch build/theirs;;
            clean) rm -rf build src; echo waiting; read x;; esac";
        declare(&case, script, PERSISTENT);
        case.run("make").prints("");
        let cleaning = case.start("clean");
        cleaning.wait_for_stdout("waiting\n");
        for _ in 0..2 {
            case.run("other").prints("");
        }
        cleaning.feed("\n").finish().shows(&[]);
        case.host_shell("ls").prints("invowkfile.cue\n");
    }

    #[elsewhere]
    fn a_script_file_for_a_shell_with_its_own_rm_is_heard_too(engine) {
        let case = Case::new(engine, "");
        with_files(&case, "build/a");
        run_declared(&case, "#!/bin/sh -eu\nrm -rf build; echo $#").shows(&["0"]);
        with_files(&case, "a.log node_modules/a");
        case.sandbox.write("clean.sh", "rm -f *.log; /bin/rm -rf node_modules");
        run_declared(&case, "sh clean.sh").shows(&[]);
        has_only(&case, "clean.sh");
    }

    #[elsewhere]
    fn a_script_file_is_followed_to_the_directory_that_it_finds_by_its_own_name(engine) {
        let case = Case::new(engine, "");
        for text in [
            r#"cd "$(dirname "$0")/.."; rm -rf build"#,
            r#"cd "${0%/*}"; sh inner.sh"#,
            r#"top=$(cd `dirname $0`/.. >/dev/null && pwd); cd "$top"; rm -rf build"#,
        ] {
            with_files(&case, "build/a");
            case.sandbox.write("src/clean.sh", text).write("src/inner.sh", "rm -rf ../build");
            run_declared(&case, "(cd $UNKNOWN); sh src/clean.sh").shows(&[]);
            has_only(&case, "src/clean.sh src/inner.sh");
        }
        with_files(&case, "build/a");
        for text in ["cd src && rm -rf ../build", "cd $(echo .); rm -rf build"] {
            case.sandbox.write("src/clean.sh", text);
            run_declared(&case, "sh src/clean.sh").fails(1, &["`build`", "never got"]);
        }
    }
}
