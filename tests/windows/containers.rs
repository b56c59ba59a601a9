//! Container commands on a real engine, which `scripts/wine/container` provides.

use crate::{Outcome, Project, desktop, finish, wait_until};
use std::ops::Deref;
use std::process::{Child, Command};
use std::sync::LazyLock;

const PRELUDE: &str = r#"_image: {name: "container", image: "localhost/busybox:1"}
_box: [_image]
"#;

fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is unset: run scripts/wine/container"))
}

/// A project and the address of its engine.
struct OnEngine {
    project: Project,
    address: String,
}

/// Over TCP the workspace is copied, and behind Docker Desktop's pipe it is mounted.
fn both_ways(invowkfile: &str) -> [OnEngine; 2] {
    [OnEngine::by_tcp(invowkfile), OnEngine::by_pipe(invowkfile)]
}

impl OnEngine {
    fn by_tcp(invowkfile: &str) -> Self {
        Self::at(format!("tcp://{}", setting("IVK_TEST_ENGINE")), invowkfile)
    }

    fn by_pipe(invowkfile: &str) -> Self {
        static PIPE: LazyLock<String> =
            LazyLock::new(|| desktop::serve("ivk-test", &setting("IVK_TEST_ENGINE"), true));
        Self::at(PIPE.clone(), invowkfile)
    }

    fn at(address: String, invowkfile: &str) -> Self {
        Self { project: Project::new(&format!("{PRELUDE}{invowkfile}")), address }
    }

    /// This copy of ivk.exe has the agent beside it.
    fn command(&self, words: &[&str]) -> Command {
        eprintln!("{words:?} on {}", self.address);
        let mut command = self.command_of(&setting("IVK_TEST_BINARY"), words);
        command.env("DOCKER_HOST", &self.address);
        command
    }

    fn start(&self, words: &[&str]) -> Child {
        self.command(words).spawn().unwrap()
    }

    fn run(&self, words: &[&str]) -> Outcome {
        finish(self.start(words))
    }
}

impl Deref for OnEngine {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

#[test]
#[ignore = "it needs an engine"]
fn a_script_works_in_its_directory_and_its_changes_are_the_projects() {
    for project in both_ways(
        r#"cmds: [
            {name: "deep", runtimes: _box, workdir: "a\\b", script: """
                uname; pwd; rm old; mkdir né; tr a-z A-Z <../source >né/result; echo odd >&2; exit 7
                """},
            {name: "outside", runtimes: _box, workdir: "/bin", script: "pwd; echo $IVK_PROJECT_DIR"},
            {name: "drive", runtimes: _box, workdir: "C:/windows", script: "pwd"},
        ]"#,
    ) {
        project.write("a/source", "hello\r\n");
        project.write("a/b/old", "");
        let outcome = project.run(&["deep"]);
        outcome.fails(7, "odd\n");
        assert_eq!(outcome.stdout, "Linux\n/workspace/a/b\n");
        assert_eq!(project.read("a/b/né/result"), "HELLO\r\n");
        assert!(!project.path("a/b/old").exists());
        project.run(&["outside"]).prints("/bin\n/workspace\n");
        project.run(&["outside", "-w", r"\tmp"]).prints("/tmp\n/workspace\n");
        project.run(&["drive"]).fails(1, "outside the container's workspace");
    }
}

#[test]
#[ignore = "it needs an engine"]
fn scripts_and_variables_may_be_saved_as_windows_saves_them() {
    let invowkfile = r#"cmds: [
        {name: "inline", runtimes: _box, env: files: ["config/a.env"], script: """
            echo "[$ONE]"
            echo "[$TWO]"
            """},
    ]"#;
    let module = r#"_box: [{name: "container", image: "localhost/busybox:1"}]
    cmds: [
        {name: "plain", runtimes: _box, script: file: "scripts/plain.sh"},
        {name: "named", runtimes: _box, script: file: "scripts/named.sh"},
    ]"#;
    for project in both_ways(&invowkfile.replace('\n', "\r\n")) {
        project.write("config/a.env", "\u{feff}ONE=1\r\nTWO=C:\\two\r\n");
        project.run(&["inline"]).prints("[1]\n[C:\\two]\n");
        project.write("m.invowkmod/invowkmod.cue", "module: \"m\"\r\nversion: \"1.0.0\"\r\n");
        project.write("m.invowkmod/invowkfile.cue", module);
        project.write("m.invowkmod/scripts/plain.sh", "\u{feff}true\r\necho \"[plain]\"\r\n");
        project.write("m.invowkmod/scripts/named.sh", "#!/bin/sh\r\necho \"[named]\"\r\n");
        project.run(&["cmd", "plain", "+", "named"]).prints("[plain]\n[named]\n");
    }
}

#[test]
#[ignore = "it needs an engine"]
fn the_users_modules_are_inside_and_their_programs_can_run() {
    let invowkfile = r#"cmds: [{name: "call", runtimes: _box, script: "ivk cmd @tools inner"}]"#;
    for project in both_ways(invowkfile) {
        let module = "../home/.invowk/cmds/tools.invowkmod";
        for (name, text) in [
            ("invowkmod.cue", "module: \"tools\"\nversion: \"1.0.0\"\n"),
            ("invowkfile.cue", r#"cmds: [{name: "inner", script: "bin/deep/tool; ls -A bin"}]"#),
            ("bin/deep/tool", "#!/bin/sh\necho from the module\n"),
            ("bin/.env", "SECRET=1\n"),
        ] {
            project.write(&format!("{module}/{name}"), text);
        }
        project.run(&["call"]).prints("from the module\ndeep\n");
    }
}

#[test]
#[ignore = "it needs an engine"]
fn a_build_obeys_the_ignore_file_and_follows_what_it_copies() {
    let project = OnEngine::by_tcp(
        r#"cmds: [{name: "a", script: "/app/deep/tool; ls /app/deep"
            runtimes: [{name: "container", containerfile: "build/Containerfile"}]}]"#,
    );
    let copies = "COPY src/deep/tool /first\r\nCOPY src/deep /app/deep\r\n";
    project.write("build/Containerfile", &format!("FROM localhost/busybox:1\r\n{copies}"));
    project.write("build/Containerfile.dockerignore", "src/deep/secret\r\nsrc\\deep\\key\r\n");
    project.write("src/deep/secret", "");
    project.write("src/deep/key", "");
    for word in ["one", "two"] {
        project.write("src/deep/tool", &format!("#!/bin/sh\necho {word}\n"));
        let outcome = project.run(&["a"]);
        assert_eq!(outcome.stdout, format!("{word}\ntool\n"), "{outcome:?}");
    }
}

#[test]
#[ignore = "it needs an engine"]
fn volumes_take_relative_paths_and_drive_letters() {
    let project = OnEngine::by_pipe("");
    let volumes = format!(r#"["./data:/data", "{}:/home:ro"]"#, project.spelled("../home"));
    let command = format!(
        r#"{{name: "a", runtimes: [_image & {{volumes: {volumes}}}]
            script: "cp /home/note /data/; touch /home/new 2>/dev/null || echo refused"}}"#
    );
    project.write("invowkfile.cue", &format!("{PRELUDE}cmds: [{command}]"));
    project.write("../home/note", "text");
    project.run(&["a"]).prints("refused\n");
    assert_eq!(project.read("data/note"), "text");
}

#[test]
#[ignore = "it needs an engine"]
fn runs_that_start_together_share_one_persistent_container() {
    for project in both_ways(
        r#"cmds: [{
            name: "kept", script: "cat a/round >>/tmp/rounds; cat /tmp/rounds"
            runtimes: [_image & {persistent: create_if_missing: true}]
        }]"#,
    ) {
        project.write("a/round", "1\n");
        for outcome in [(); 3].map(|()| project.start(&["kept"])).map(finish) {
            assert_eq!((outcome.status, &*outcome.stderr), (0, ""));
        }
        project.write("a/round", "2\n");
        project.run(&["kept"]).prints("1\n1\n1\n2\n");
    }
}

#[test]
#[ignore = "it needs an engine"]
fn a_service_answers_to_its_name_and_outputs_are_fresh_afterwards() {
    for project in both_ways(
        r#"cmds: [
            {name: "web", runtimes: _box, service: port: 8080, script: "exec httpd -f -p 8080 -h site"},
            {name: "get", runtimes: _box, needs: ["web"], script: "wget -qO- http://web:8080/page >got"},
            {name: "copy", runtimes: _box, sources: ["site/*"], outputs: ["out/*"]
                script: "mkdir -p out; cp site/page out/; chmod 444 out/page; echo ran"},
        ]"#,
    ) {
        project.write("site/page", "served");
        let outcome = project.run(&["get"]);
        assert_eq!((outcome.status, &*project.read("got")), (0, "served"), "{outcome:?}");
        project.run(&["copy"]).prints("ran\n");
        project.run(&["copy"]).prints("");
        project.write("site/page", "edited");
        project.run(&["copy"]).prints("ran\n");
        assert_eq!(project.read("out/page"), "edited");
    }
}

#[test]
#[ignore = "it needs an engine"]
fn input_passes_whole_and_joined_outputs_keep_their_order() {
    for project in both_ways(
        r#"cmds: [
            {name: "a", runtimes: _box, script: "cat"},
            {name: "b", runtimes: _box, script: "echo 1; echo 2 >&2; echo 3"},
        ]"#,
    ) {
        project.run(&["sh", "-c", "ivk b 2>&1"]).prints("1\n2\n3\n");
        let script = "seq 200000 >in; cat in | ivk a | cmp - in && ivk a <in | cmp - in";
        project.run(&["sh", "-c", script]).prints("");
    }
}

#[test]
#[ignore = "it needs an engine"]
fn ctrl_c_reaches_the_script_whose_files_still_come_back() {
    for project in both_ways(
        r#"cmds: [{name: "a", runtimes: _box
            script: "trap 'echo tidied >last; exit 3' INT; echo started; while :; do sleep 1; done"}]"#,
    ) {
        let mut command = project.command(&["a"]);
        let log = std::fs::File::create(project.path("../log")).unwrap();
        let mut ivk = command.stdout(log).spawn().unwrap();
        wait_until("the script", || project.read("../log") == "started\n");
        project.sh(&format!("kill -INT {}", ivk.id())).prints("");
        wait_until("the end of ivk", || ivk.try_wait().unwrap().is_some());
        assert!(!ivk.wait().unwrap().success());
        assert_eq!(project.read("last"), "tidied\n");
    }
}

#[test]
#[ignore = "it needs an engine"]
fn a_script_can_call_back_to_the_host() {
    for project in both_ways(
        r#"cmds: [{name: "a", runtimes: [_image & {enable_host_ssh: true}]
            script: "ivk host 'echo $OS'"}]"#,
    ) {
        project.run(&["a"]).prints("Windows_NT\n");
    }
}

#[test]
#[ignore = "it needs an engine"]
fn an_engine_behind_a_pipe_that_knows_no_drives_gets_a_copy() {
    let project = OnEngine::at(
        desktop::serve("ivk-test-blind", &setting("IVK_TEST_ENGINE"), false),
        r#"cmds: [{name: "a", runtimes: _box, script: "cp in out"}]"#,
    );
    project.write("in", "text");
    project.run(&["a"]).prints("");
    assert_eq!(project.read("out"), "text");
}

#[test]
#[ignore = "it needs an engine"]
fn what_windows_cannot_hold_is_set_aside_and_the_rest_comes_back() {
    let project = OnEngine::by_tcp(
        r#"cmds: [{name: "a", runtimes: _box, script: """
            mkdir a:b C:
            for name in fine 12:00.log a:b/x C:/x '..\\up' aux.c 'end.' README; do echo new >$name; done
            ln -s fine link
            """}]"#,
    );
    project.write("Readme", "mine");
    let outcome = project.run(&["a"]);
    outcome.fails(1, "`12:00.log`: this system has no file of that name");
    outcome.fails(1, "`README`: its name differs from `Readme` only in letter case");
    let aside = "%61ux.c\n..%5Cup\n12%3A00.log\nC%3A/x\nREADME\na%3Ab/x\nend%2E\nlink\n";
    project.sh("cd .ivk-conflicts-*; find . -type f | cut -c3- | LC_ALL=C sort").prints(aside);
    assert_eq!((&*project.read("fine"), &*project.read("Readme")), ("new\n", "mine"));
}

#[test]
#[ignore = "it needs an engine"]
fn checks_and_inherited_variables_fit_the_container() {
    let project = OnEngine::by_tcp(
        r#"cmds: [{name: "a", env: vars: PATH: "/x:${PATH}", script: "echo $OS $HOME $TMP; which sed"
            runtimes: [_image & {
            env_inherit_mode: "all", depends_on: filepaths: [{alternatives: ["a/b"]}]
        }]}]"#,
    );
    project.run(&["a"]).fails(1, "`a/b`: does not exist");
    project.write("a/b", "");
    project.run(&["a"]).prints("Windows_NT /\n/bin/sed\n");
}
