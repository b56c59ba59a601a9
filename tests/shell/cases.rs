//! Each script in `cases/` must print what the shell named in its heading prints, and end with
//! its status. Messages may differ. Under a heading `as bash`, ours too runs under that name.

use crate::support::{Sandbox, program};
use crate::{our_shell, run_in};

/// Shows where its arguments begin and end.
const SHOW: &str = "#!/bin/sh\nfor word; do printf '<%s>' \"$word\"; done; echo\n";

fn check(cases: &str) {
    let tools = Sandbox::new();
    tools.write_executable("show", SHOW);
    let path = format!("{}:/usr/bin:/bin", tools.dir().display());
    let mut differences = Vec::new();
    for case in cases.split("### ").skip(1) {
        let (heading, script) = case.split_once('\n').unwrap();
        let (our_name, their_name) = match heading.split_once(':').unwrap().0 {
            "as bash" => ("bash", "bash"),
            name => ("sh", name),
        };
        let Some(reference) = program(their_name) else { return };
        let [ours, theirs] = [our_shell(&tools, our_name), reference].map(|shell| {
            let sandbox = Sandbox::new().env("PATH", &path);
            let outcome = run_in(&sandbox, &shell, script);
            assert!(!outcome.err().contains("panicked"), "{heading}: {}", outcome.err());
            let root = sandbox.dir().with_file_name("");
            (outcome.out().replace(root.to_str().unwrap(), "/"), outcome.status)
        });
        assert!(!theirs.0.is_empty(), "{heading}: it prints nothing");
        if ours != theirs {
            differences.push(format!("{heading}\n{script}  ours: {ours:?}\ntheirs: {theirs:?}\n"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

macro_rules! topics {
    ($($topic:ident)*) => {$(
        #[test]
        fn $topic() {
            check(include_str!(concat!("cases/", stringify!($topic), ".txt")));
        }
    )*};
}

topics! {
    aliases arithmetic arrays bash_rules builtins command_traps exported_functions conditions control parameters processes redirections traps
    variables words
}
