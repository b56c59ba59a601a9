//! What a module's archive holds when it is made on Windows.

use crate::Project;

#[test]
fn an_archive_has_slashes_and_no_secret_in_any_spelling() {
    let project = Project::new("");
    for (name, text) in [
        ("invowkmod.cue", "module: \"m\"\nversion: \"1.0.0\"\n"),
        ("invowkfile.cue", r#"cmds: [{name: "a", env: files: ["conf/creds?"], script: ":"}]"#),
        ("conf/kept", ""),
        ("conf/Creds", "A=1"),
        ("prod.Env", "A=1"),
        ("key.pem", ""),
        (".gitignore", "*.PEM\n"),
    ] {
        project.write(&format!("m.invowkmod/{name}"), text);
    }
    let outcome = project.run(&["module", "archive", "m.invowkmod", "--output", "m.zip"]);
    assert_eq!(outcome.status, 0, "{outcome:?}");
    let zip = zip::ZipArchive::new(std::fs::File::open(project.path("m.zip")).unwrap()).unwrap();
    let names: Vec<_> =
        zip.file_names().map(|name| name.unwrap().replace("m.invowkmod/", "")).collect();
    assert_eq!(names, ["", ".gitignore", "conf/", "conf/kept", "invowkfile.cue", "invowkmod.cue"]);
}
