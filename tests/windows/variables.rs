//! Names that differ only in case are one variable.

use crate::{Outcome, Project, finish};

fn run(fields: &str, script: &str, words: &[&str]) -> Outcome {
    let project =
        Project::new(&format!(r##"cmds: [{{name: "x", script: #"{script}"#, {fields}}}]"##));
    project.write("bin/tool", "#!/bin/sh\necho found\n");
    let mut command = project.command(&[&["x"], words].concat());
    finish(command.env("My_Secret", "1").env("other_secret", "2").spawn().unwrap())
}

#[test]
fn the_lists_hold_for_every_spelling() {
    let denying =
        r#"runtimes: [{name: "virtual", env_inherit_deny: ["My_Secret", "OTHER_SECRET"]}]"#;
    run(denying, "env | grep -ci _secret || :", &[]).prints("0\n");
    let reaching = format!(r#"{denying}, env: vars: A: "${{my_secret}}""#);
    run(&reaching, "echo $A", &[]).fails(1, "deny list");
    let allowing = r#"runtimes: [{name: "virtual", env_inherit_mode: "allow", env_inherit_allow: ["my_secret"]}]"#;
    run(allowing, "echo $MY_SECRET$OTHER_SECRET", &[]).prints("1\n");
}

#[test]
fn a_cached_command_inherits_what_it_names_in_any_case() {
    let cached = r#"sources: ["bin"], outputs: ["out"], cache: true"#;
    run(cached, "cmd /c 'echo %mY_sECRET%' | tee out", &[]).prints("1\n");
}

#[test]
fn a_higher_level_replaces_every_spelling() {
    let vars = r#"env: vars: {Flavor: "file", B: "${flavor}", MY_secret: "${My_Secret}+"}"#;
    let script = "echo $Flavor $FLAVOR $B $MY_SECRET; cmd /c 'echo %flavor%'";
    run(vars, script, &["-E", "FLAVOR=given"]).prints("given given given 1+\ngiven\n");
    run(r#"env: vars: Path: "${PWD}/bin;${PATH}""#, "tool", &[]).prints("found\n");
}

#[test]
fn home_is_set_for_a_reference_too() {
    run(r#"env: vars: H: "${HOME}""#, r#"[ "$H" = "$HOME" ] && echo ${H##*/}"#, &[])
        .prints("home\n");
}
