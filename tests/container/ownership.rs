//! What a run makes in the workspace belongs to the caller, and nothing else changes hands.

use crate::case::{CALLER, Case, PERSISTENT};
use crate::mock::Mock;
use crate::support::wait_until;
use serde_json::{Value, json};
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

fn owners<const N: usize>(case: &Case, names: [&str; N]) -> [u32; N] {
    names.map(|name| fs::symlink_metadata(case.sandbox.path(name)).unwrap().uid())
}

/// Makes files, and links and changes `old/file`, which belongs to root as `old` does.
fn check_handover(case: &mut Case) {
    let Some(()) = case.drop_privileges() else { return };
    case.sandbox.write("old/file", "");
    for (name, mode) in [(".", 0o777), ("old", 0o777), ("old/file", 0o666)] {
        fs::set_permissions(case.sandbox.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }
    let script = "mkdir -m 700 o o/deep && : >o/deep/f && : >old/new && echo x >>old/file &&
        ln old/file o/hard && ln -s ../old o/soft";
    case.run(script).prints("");
    assert_eq!(owners(case, ["o", "o/deep", "o/deep/f", "o/soft", "old/new"]), [CALLER; 5]);
    assert_eq!(owners(case, ["old", "old/file"]), [0, 0]);
}

/// Changes what ivk asks the engine to create.
fn with_host_config(case: &mut Case, name: &'static str, value: Value) -> Mock {
    let socket = case.sandbox.home().join("proxy");
    let proxy = Mock::before(&case.engine.socket, &socket, 1 << 16, move |request| {
        if request.line.contains("/containers/create") {
            let mut spec: Value = serde_json::from_slice(&request.body).unwrap();
            spec["HostConfig"][name] = value.clone();
            request.body = spec.to_string().into();
        }
    });
    case.address = proxy.address();
    proxy
}

#[test]
fn old_files_and_mounts_keep_their_owners_on_a_kernel_without_statx() {
    let Some(engine) = crate::engines::docker() else { return };
    let mut case = Case::new(engine, "");
    let missing = json!({"names": ["statx"], "action": "SCMP_ACT_ERRNO"});
    let profile = json!({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [missing]});
    let _proxy = with_host_config(&mut case, "SecurityOpt", json!([format!("seccomp={profile}")]));
    check_handover(&mut case);
    case.sandbox.write("../home/data/keep", "");
    case.declare(
        "",
        &format!(r#"{}, volumes: ["../home/data:/workspace/mounted"]"#, case.busybox()),
    );
    case.run(": >mounted/file").prints("");
    assert_eq!(owners(&case, ["../home/data/file"]), [0]);
}

on_each_engine! {
    #[local]
    fn another_users_files_and_a_volumes_source_keep_their_owners(engine) {
        let mut case = Case::new(engine, r#"volumes: ["./data:/data"]"#);
        case.sandbox.write("theirs/old", "").write("common/old", "");
        let Some(()) = case.drop_privileges() else { return };
        case.host_shell("chmod 755 .; chown 2000 theirs; chmod 777 common").prints("");
        let unpacks = "mkdir -m 775 unpacked; : >unpacked/f; chown -R 1001 unpacked";
        let running = case.start(&format!("{unpacks}; : >/data/wal; echo up; read x"));
        running.wait_for_stdout("up\n");
        case.host_shell("setpriv --reuid 2000 touch theirs/new common/new").prints("");
        let outcome = running.feed("\n").finish();
        assert!(outcome.status == 0 && outcome.err().contains(r#"owner of "common/new" in"#), "{outcome:?}");
        assert_eq!(owners(&case, ["theirs/new", "common/new", "data/wal"]), [2000, 2000, 0]);
        assert_eq!(owners(&case, ["unpacked", "unpacked/f"]), [CALLER; 2]);
    }

    #[local]
    fn files_of_the_images_root_go_to_the_caller(engine) {
        check_handover(&mut Case::new(engine, ""));
        check_handover(&mut Case::new(engine, PERSISTENT));
    }

    #[local]
    fn files_of_another_user_go_to_the_caller(engine) {
        check_handover(&mut Case::in_image(engine, "user", ""));
    }

    #[local]
    fn files_go_to_the_caller_without_provisioning(engine) {
        let mut case = Case::new(engine, "");
        case.configure("container: auto_provision: enabled: false");
        check_handover(&mut case);
    }

    #[local]
    fn files_that_cannot_be_handed_over_are_a_warning(engine) {
        let mut case = Case::new(engine, "");
        let _proxy = with_host_config(&mut case, "CapDrop", json!(["CHOWN"]));
        let Some(()) = case.drop_privileges() else { return };
        let outcome = case.run("mkdir o; : >o/f; exit 3");
        outcome.fails(3, &[r#"warning: cannot make you the owner of "o" and 1 more in"#]);
        case.configure("container: auto_provision: enabled: false");
        case.run(": >alone; exit 3").fails(3, &[r#"the owner of "alone" in"#]);
    }

    #[local]
    fn files_go_to_a_caller_who_was_killed_but_a_volumes_do_not(engine) {
        let mut case = Case::new(engine, r#"volumes: ["../home/data:/workspace/a/mounted"]"#);
        case.sandbox.write("../home/data/keep", "");
        let Some(()) = case.drop_privileges() else { return };
        let running = case.start(": >made; : >a/mounted/file; echo up; sleep 99");
        running.wait_for_stdout("up\n");
        running.signal(rustix::process::Signal::KILL);
        wait_until("the file to change hands", || owners(&case, ["made"]) == [CALLER]);
        case.leaves_nothing();
        assert_eq!(owners(&case, ["a", "a/mounted", "../home/data/file"]), [CALLER, CALLER, 0]);
    }
}
