//! `allowed_binaries` and the lookup modes.

use crate::Project;

const ROUTES: [&str; 12] = [
    "PROGRAM",
    "exec PROGRAM",
    "command PROGRAM",
    "command -p PROGRAM",
    "eval 'PROGRAM'",
    "env PROGRAM",
    "timeout 60 PROGRAM",
    "nohup PROGRAM",
    "env -i PATH=/usr/bin PROGRAM",
    "xargs PROGRAM",
    "x=$(PROGRAM)",
    "{ PROGRAM; } & wait $!",
];

#[test]
fn no_route_starts_a_program_that_is_not_allowed() {
    let Some(project) = Project::new().map(|project| project.allowing(&["git"])) else { return };
    for program in ["mknod made p", "/usr/bin/mknod made p"] {
        for route in ROUTES {
            project
                .run(&route.replace("PROGRAM", program))
                .fails(126, &["virtual host binary denied", "mknod"]);
        }
        project
            .run(&format!("find . -maxdepth 0 -exec {program} {{}} +"))
            .fails(1, &["virtual host binary denied"]);
    }
    assert!(!project.sandbox.path("made").exists());
}

#[test]
fn every_route_starts_a_program_that_is_allowed() {
    let Some(project) = Project::new().map(|project| project.allowing(&["mknod"])) else { return };
    for route in ROUTES {
        project
            .run(&format!(
                "({}); test -p made && rm made",
                route.replace("PROGRAM", "mknod made p")
            ))
            .prints("");
    }
}

#[test]
fn no_program_starts_under_another_name() {
    let Some(project) = Project::new().map(|project| project.allowing(&["mknod"])) else { return };
    for script in ["exec -a other mknod made p", "exec -a other ivk tui pager $OUT/secret"] {
        project.run(script).fails(126, &["denied"]);
    }
}

#[test]
fn a_missing_program_is_127_and_the_script_goes_on() {
    let Some(project) = Project::new() else { return };
    project
        .run("no-such-program 2>/dev/null; echo $?; mknod x p 2>/dev/null; echo $?")
        .prints("127\n126\n");
}

#[test]
fn a_bare_entry_admits_only_what_the_search_at_the_start_finds() {
    let Some(project) = Project::new().map(|project| project.allowing(&["basenc"])) else { return };
    project.sandbox.write_executable("own/basenc", "#!/bin/sh\necho planted\n");
    project.run("own/basenc").fails(126, &["denied"]);
    project
        .run("PATH=$PWD/own; printf a | basenc --base16; printf a | env PATH=own basenc --base16")
        .prints("61\n61\n");
}

#[test]
fn an_absolute_entry_admits_that_path_alone() {
    let Some(project) = Project::new() else { return };
    let tool = project.sandbox.path("bin/tool");
    let project = project.allowing(&[tool.to_str().unwrap()]);
    project.sandbox.write_executable("bin/tool", "#!/bin/sh\necho listed\n");
    project.sandbox.write_executable("other/bin/tool", "#!/bin/sh\necho planted\n");
    project.run("bin/tool; cd bin; ./tool").prints("listed\nlisted\n");
    project.run("ln -s bin/tool alias; ./alias").fails(126, &["denied"]);
    project.run("ln -s other/bin link; link/../bin/tool").prints("listed\n");
}

#[test]
fn strict_lookup_ignores_the_path() {
    let Some(mut project) = Project::new().map(|project| project.allowing(&["*"])) else { return };
    project.sandbox.write_executable("own/tool", "#!/bin/sh\necho own\n");
    let own = project.sandbox.path("own");
    project.sandbox = project.sandbox.env("PATH", own);
    project.run("tool").prints("own\n");
    project.runtime += r#"binary_lookup_mode: "strict""#;
    project.run("mknod made p && tool").fails(127, &["tool"]);
}

#[test]
fn a_program_outside_the_system_wins_over_a_utility_only_if_allowed() {
    let Some(mut project) = Project::new() else { return };
    project.sandbox.write_executable("own/ls", "#!/bin/sh\necho own\n");
    let path = format!("{}:/usr/bin", project.sandbox.path("own").display());
    project.sandbox = project.sandbox.env("PATH", path);
    project.run("ls -d .").prints(".\n");
    project.runtime = r#"allowed_binaries: ["ls"]"#.into();
    project.run("ls -d .").prints(".\n");
    project.runtime = r#"allowed_binaries: ["own/ls"]"#.into();
    project.run("ls -d .").prints("own\n");
}

#[test]
fn a_lacking_option_goes_to_the_host_only_if_its_path_is_allowed() {
    let Some(mut project) = Project::new().map(|project| project.allowing(&["cp"])) else { return };
    let script = "echo new >a; echo old >b; cp --backup a b && cat b~";
    project.run(script).fails(2, &["unsupported"]);
    project.runtime = r#"allowed_binaries: ["/usr/bin/cp"]"#.into();
    project.run(script).prints("old\n");
}

#[test]
fn a_utilitys_name_never_admits_the_hosts_program() {
    let Some(project) = Project::new().map(|project| project.allowing(&["curl"])) else { return };
    project.sandbox.write(project.sandbox.home().join(".curlrc"), "");
    let outcome = project.run("curl file://$OUT/secret");
    assert!(outcome.status != 0 && outcome.stdout.is_empty(), "{outcome:?}");
}

#[test]
fn a_relative_entry_admits_one_file_from_any_directory() {
    let entries = ["./tool", "@work/bin/other", "./bin/ivk", "./bin/curl"];
    let Some(project) = Project::new().map(|project| project.allowing(&entries)) else { return };
    project.sandbox.write_executable("tool", "#!/bin/sh\necho listed\n");
    project.sandbox.write_executable("bin/other", "#!/bin/sh\necho other\n");
    project.sandbox.write_executable("bin/tool", "#!/bin/sh\necho planted\n");
    project.run("./tool; cd bin; ../tool; ./other").prints("listed\nlisted\nother\n");
    for script in ["cd bin; ./tool", "ivk sh -c :", "curl"] {
        project.run(script).fails(126, &["denied"]);
    }
}

#[test]
fn the_network_utilities_and_ivk_itself_need_admission() {
    let Some(project) = Project::new() else { return };
    for script in ["curl", "wget", "env curl", "xargs wget", "ivk sh -c :"] {
        project.run(script).fails(126, &["virtual host binary denied"]);
    }
    project.run("command -v curl perl; which wget").exits(1, "");
    let lookup = r#"p=$(command -v sed); [ -x "$p" ] && echo a | "$p" s/a/b/"#;
    project.run(lookup).prints("b\n");
    project.run("/usr/lib/ivk/built-in/curl --version").fails(127, &["not found"]);
    project.allowing(&["curl"]).run("curl").fails(2, &["no URL"]);
}

#[test]
fn kill_reaches_only_the_scripts_own_jobs() {
    let Some(project) = Project::new() else { return };
    let outcome = project.run(&format!("kill -CONT {}", std::process::id()));
    assert_ne!(outcome.status, 0, "{outcome:?}");
    project.run("sleep 60 & kill $!; wait $! 2>/dev/null; echo $?").prints("143\n");
}

#[test]
fn a_redirection_makes_no_connection() {
    let Some(project) = Project::new() else { return };
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    project.run(&format!("echo >/dev/tcp/127.0.0.1/{port}")).fails(1, &["denies"]);
}

#[test]
fn a_failed_download_does_not_show_its_password() {
    let Some(project) = Project::new().map(|project| project.allowing(&["wget"])) else { return };
    let outcome = project.run("wget 'http://me:hunter2@[bad/x'");
    assert!(outcome.status != 0 && !outcome.err().contains("hunter2"), "{outcome:?}");
}

#[test]
fn a_quick_programs_status_is_never_lost() {
    let Some(project) = Project::new().map(|project| project.allowing(&["/bin/true"])) else {
        return;
    };
    project.run("for i in $(seq 300); do /bin/true || echo $?; done").prints("");
}

#[test]
fn a_download_is_under_the_check_on_files() {
    let Some(project) = Project::new().map(|project| project.allowing(&["curl", "wget"])) else {
        return;
    };
    let url = "http://127.0.0.1:1/";
    for line in ["curl -T $OUT/secret", "curl -d @$OUT/secret", "wget --post-file $OUT/secret"] {
        let outcome = project.run(&format!("{line} {url}"));
        let is_refused = ["path denied", "unsupported"].iter().any(|it| outcome.err().contains(it));
        assert!(outcome.status != 0 && is_refused, "{line}: {outcome:?}");
    }
}
