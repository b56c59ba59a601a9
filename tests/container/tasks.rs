//! The rules for scripts, variables and sub-projects hold in a container too.

use crate::case::{Case, PERSISTENT};
use crate::support::Running;

on_each_engine! {
    fn a_shorthand_script_stops_at_its_first_failure(engine) {
        let case = Case::new(engine, "");
        for first_line in ["", "#!/bin/sh\\n"] {
            let fields = format!(r#"script: "{first_line}false\necho on", finally: "false; echo tidy""#);
            case.declare(&fields, &case.busybox());
            case.run_with(&[]).exits(1, "tidy\n");
        }
    }

    #[local]
    fn variables_conditions_and_overrides_reach_it(engine) {
        let case = Case::new(engine, "");
        let (name, image) = (&case.name, engine.image("busybox"));
        case.sandbox.write("image", &image).write("data/f", "mounted\n").write("invowkfile.cue", format!(r#"
            env: vars: {{IMAGE: script: "cat image", A: "file", HERE: "${{PWD}}", DATA: "./data"}}
            cmds: [
                {{name: "inner", script: "echo $A", runtimes: [{{name: "virtual"}}], env: vars: IMAGE: ""}},
                {{name: "{name}", script: "echo $HERE; cat /data/f; ivk inner", skip_if: "test -e /data/$A"
                    runtimes: [{{name: "container", image: "${{IMAGE}}", volumes: ["${{DATA}}:/data"]}}]}},
            ]"#));
        case.run_with(&["-E", "A=given"]).prints("/workspace\nmounted\ngiven\n");
        case.run_with(&["-E", "A=f"]).prints("");
    }

    #[local]
    fn a_sub_project_has_the_root_as_its_workspace(engine) {
        for lifetime in ["", PERSISTENT] {
            let case = Case::new(engine, "");
            let script = "echo $PWD $IVK_PROJECT_DIR; cat ../../shared /own/f; : >../../made";
            case.sandbox.write("invowkfile.cue", r#"projects: ["libs/*"]"#).write("shared", "shared\n");
            case.sandbox.write("libs/core/own/f", "own\n").write("libs/core/invowkfile.cue", format!(
                r#"runtimes: [{{name: "container", {}, volumes: ["./own:/own"], {lifetime}}}]
                cmds: [{{name: {:?}, script: {script:?}}}]"#,
                case.busybox(),
                case.name,
            ));
            let mut command = case.ivk(&[]);
            command.current_dir(case.sandbox.path("libs/core"));
            Running::start(command).close_stdin().finish().prints("/workspace/libs/core /workspace\nshared\nown\n");
            assert!(case.sandbox.path("made").exists());
        }
    }
}
