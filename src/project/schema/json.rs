//! The format as a JSON Schema, in draft 7, which editors support best.

use super::format::{DEFINITIONS, ROOT};
use super::{Definition, Type};
use serde_json::{Map, Value, json};

pub fn write() -> String {
    let pair = |definition: &Definition| (definition.name.into(), object(definition));
    let mut definitions: Map<_, _> = DEFINITIONS.iter().map(pair).collect();
    let mut root = definitions.remove(ROOT).unwrap_or_default();
    root["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    root["title"] = "invowkfile".into();
    root["definitions"] = definitions.into();
    format!("{root:#}\n")
}

fn object(definition: &Definition) -> Value {
    let mut properties = Map::new();
    for field in definition.fields() {
        // Draft 7 ignores whatever stands beside a reference.
        let mut property = match field.kind {
            Type::Struct(_) => json!({"allOf": [schema(field.kind)]}),
            kind => schema(kind),
        };
        property["description"] = field.about.into();
        properties.insert(field.name.into(), property);
    }
    let required = definition.fields().filter(|field| field.is_required).map(|field| field.name);
    json!({
        "type": "object",
        "properties": properties,
        "required": required.collect::<Value>(),
        "additionalProperties": false,
    })
}

fn schema(kind: Type) -> Value {
    match kind {
        Type::Text => json!({"type": "string"}),
        Type::Name(shape) => json!({"type": "string", "pattern": shape.pattern()}),
        Type::Matching(pattern) => json!({"type": "string", "pattern": pattern}),
        Type::Words(words) => json!({"enum": words}),
        Type::Bool => json!({"type": "boolean"}),
        Type::Number => json!({"type": "number"}),
        Type::Whole { least, most } => {
            json!({"type": "integer", "minimum": least, "maximum": most})
        }
        Type::List(&item) => json!({"type": "array", "items": schema(item)}),
        Type::FilledList(&item) => json!({"type": "array", "items": schema(item), "minItems": 1}),
        Type::Map(key, &value) => json!({
            "type": "object",
            "propertyNames": {"pattern": key.pattern()},
            "additionalProperties": schema(value),
        }),
        Type::Struct(name) => json!({"$ref": format!("#/definitions/{name}")}),
        Type::AnyOf(kinds) => {
            json!({"anyOf": kinds.iter().copied().map(schema).collect::<Value>()})
        }
    }
}
