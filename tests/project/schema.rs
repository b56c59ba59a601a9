//! `ivk schema`, held to the decoder: the same fields, and the same verdicts on wrong ones.

use crate::support::{self, Running, Sandbox};
use ivk::project::Invowkfile;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// Says for each document on stdin whether the JSON Schema admits it.
const JUDGE: &str = "import json, sys, jsonschema
schema = json.load(open('schema.json'))
jsonschema.Draft7Validator.check_schema(schema)
validator = jsonschema.Draft7Validator(schema)
print(json.dumps([validator.is_valid(each) for each in json.load(sys.stdin)]))";

/// Valid files that together have every kind of struct.
fn samples() -> Vec<Value> {
    let command = |mut fields: Value| {
        fields["name"] = "x".into();
        json!({"cmds": [fields]})
    };
    let entry = |entry: Value| command(json!({"script": "true", "runtimes": [entry]}));
    let check = json!({"name": "c", "script": "true", "expected_code": 1, "expected_output": "a"});
    let common = json!({"name": "p", "description": "P", "validation": "1", "choices": ["1"]});
    let parameter = |own: Value| -> Value {
        let fields = [&common, &own].map(|part| part.as_object().unwrap().clone());
        fields.into_iter().flatten().collect()
    };
    vec![
        json!({
            "cmds": [{"name": "x", "script": {"content": "true", "interpreter": "sh"}}],
            "default": "x", "default_shell": "sh", "strict": true, "workdir": "w",
            "runtimes": [{"name": "virtual"}], "projects": ["libs/*"],
            "env": {"files": [".env?"], "vars": {"A": "1", "B": {"script": "true"}}},
        }),
        command(json!({
            "script": "true", "description": "D", "category": "c", "aliases": ["y"], "hidden": true,
            "timeout": "1m30s", "skip_if": "false", "confirm": "Sure?", "finally": "true",
            "sources": ["a"], "outputs": ["b"], "cache": true, "steps": ["z"],
            "needs": [{"cmd": "z", "args": [1], "flags": {"f": true}}],
            "watch": {"patterns": ["a"], "ignore": ["b"], "debounce": "1s", "restart": true},
        })),
        command(json!({
            "script": "true",
            "flags": [parameter(json!({"type": "int", "short": "p", "default_value": "1"}))],
            "args": [parameter(json!({"type": "float", "variadic": true, "required": true}))],
        })),
        command(json!({"script": "true", "service": {"port": 80, "timeout": "5s"}})),
        command(json!({"script": "true", "passthrough": true, "service": {"ready": "true"}})),
        command(json!({"implementations": [{
            "script": "true", "timeout": "1s", "runtimes": [{"name": "native", "interpreter": "sh"}],
            "platforms": [{
                "name": "linux", "virtual": {"filesystem": {"access": "full", "paths": {"K": "/k"}}},
            }],
        }]})),
        command(json!({"script": "true", "depends_on": {
            "tools": [{"alternatives": ["cc"]}], "cmds": [{"alternatives": ["x"]}],
            "filepaths": [{"alternatives": ["f"], "readable": true}],
            "capabilities": [{"alternatives": ["tty", "internet", "containers", "local-area-network"]}],
            "env_vars": [{"alternatives": [{"name": "V", "validation": "a"}]}],
            "custom_checks": [check, {"alternatives": [{"name": "d", "check_script": "true"}]}],
        }})),
        entry(json!({
            "name": "virtual-sh", "allowed_binaries": ["cc"], "binary_lookup_mode": "strict",
            "env_inherit_mode": "allow", "env_inherit_allow": ["A"], "env_inherit_deny": ["B"],
        })),
        entry(json!({"name": "virtual-lua", "cpu_limit": 5, "memory_limit": "64K"})),
        entry(json!({
            "name": "container", "containerfile": "Containerfile", "volumes": ["v:/v"],
            "ports": ["80:80"], "enable_host_ssh": true, "user": "caller", "network": "backend",
            "platform": "linux/amd64", "build_args": {"A": "1"}, "target": "build",
        })),
        entry(json!({
            "name": "container", "image": "busybox",
            "persistent": {"name": "kept", "create_if_missing": true},
        })),
    ]
}

/// The JSON pointer of the value and of everything in it.
fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    for (name, inner) in value.as_object().into_iter().flatten() {
        pointers(inner, format!("{at}/{name}"), found);
    }
    for (index, inner) in value.as_array().into_iter().flatten().enumerate() {
        pointers(inner, format!("{at}/{index}"), found);
    }
    found.push(at);
}

/// Each sample with one value changed, in every way that `change` gives.
fn variants(change: impl Fn(&Value) -> Vec<Value>) -> Vec<(String, Value)> {
    let mut all = Vec::new();
    for sample in samples() {
        let mut found = Vec::new();
        pointers(&sample, String::new(), &mut found);
        for pointer in found {
            for changed in change(sample.pointer(&pointer).unwrap()) {
                let mut variant = sample.clone();
                *variant.pointer_mut(&pointer).unwrap() = changed;
                all.push((pointer.clone(), variant));
            }
        }
    }
    all
}

/// Its name is no variable's or flag's, and near no field's.
fn with_stray_field(value: &Value) -> Option<Value> {
    let mut changed = value.as_object()?.clone();
    changed.insert("0 stray field 0".into(), "x".into());
    Some(changed.into())
}

fn decode(sandbox: &Sandbox, file: &Value) -> ivk::Result<Invowkfile> {
    Invowkfile::load(sandbox.write("invowkfile.cue", file.to_string()).path("invowkfile.cue"))
}

#[test]
fn the_schema_and_the_decoder_know_the_same_fields() {
    let sandbox = Sandbox::new();
    let schema: Value = serde_json::from_slice(&sandbox.run(["schema", "--json"]).stdout).unwrap();
    let structs = schema["definitions"].as_object().unwrap().values().chain([&schema]);
    let fields = |each: &Value| each["properties"].as_object().unwrap().keys().cloned().collect();
    let in_schema: BTreeSet<BTreeSet<String>> = structs.map(fields).collect();

    let mut in_decoder = BTreeMap::new();
    for (pointer, file) in variants(|value| with_stray_field(value).into_iter().collect()) {
        let error = decode(&sandbox, &file).unwrap_err();
        let hint = error.problems()[0].hint.clone().unwrap_or_default();
        if let Some(list) = hint.strip_prefix("the fields here are ") {
            in_decoder.insert(list.split(", ").map(String::from).collect::<BTreeSet<_>>(), pointer);
        }
    }
    for (fields, pointer) in &in_decoder {
        let advice = "add the new field to src/project/schema/format.rs";
        assert!(in_schema.contains(fields), "at `{pointer}` the decoder has {fields:?}: {advice}");
    }
    assert_eq!(in_schema, in_decoder.into_keys().collect());
}

#[test]
fn both_schemas_judge_types_and_stray_fields_as_the_decoder_does() {
    let sandbox = Sandbox::new();
    let cue = sandbox.run(["schema"]).out();
    sandbox.write("schema.json", sandbox.run(["schema", "--json"]).stdout);
    let mut files: Vec<_> = samples().into_iter().map(|sample| ("sample".into(), sample)).collect();
    files.extend(variants(|value| {
        let other_type = if value.is_array() { json!(true) } else { json!([[]]) };
        let number = value.is_string().then(|| json!(1));
        [Some(other_type), number, with_stray_field(value)].into_iter().flatten().collect()
    }));
    let mut python = sandbox.command("python3");
    python.args(["-c", JUDGE]);
    let documents: Value = files.iter().map(|(_, file)| file.clone()).collect();
    let judged = Running::start(python).feed(documents.to_string()).finish();
    if judged.err().contains("No module named") {
        support::skip::<()>("python3-jsonschema is not installed");
        return;
    }
    let by_json: Vec<bool> =
        serde_json::from_slice(&judged.stdout).unwrap_or_else(|_| panic!("{}", judged.err()));
    assert!(by_json.len() > 300);
    for ((pointer, file), by_json) in files.iter().zip(by_json) {
        let by_decoder = decode(&sandbox, file);
        assert!(pointer != "sample" || by_decoder.is_ok(), "{by_decoder:?}");
        sandbox.write("checked.cue", format!("{cue}\nfile: #Invowkfile & {file}\n"));
        let by_cue = sandbox.run(["export", "checked.cue"]).status == 0;
        assert_eq!([by_json, by_cue], [by_decoder.is_ok(); 2], "at `{pointer}` of {file}");
    }
}
