//! Rewrites what schemars generates into the structural form that Kubernetes requires.

use serde_json::{Map, Value, json};

type Keywords = Map<String, Value>;

const KEEP_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

/// Gives each field one type, and removes nulls, titles and choices. What Kubernetes cannot describe, such as a
/// recursive type or a tuple, is stored unchecked.
pub fn rewrite(schema: &mut Value) {
    simplify(schema);
    publish_defaults(schema);
}

/// Turns each `x-default` into a default. It runs last, since the choices of an enum are simplified more than once.
fn publish_defaults(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    if let Some(default) = keywords.remove("x-default") {
        keywords.insert("default".into(), default);
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(publish_defaults),
            ("items" | "additionalProperties", values) => publish_defaults(values),
            _ => {}
        }
    }
}

fn simplify(schema: &mut Value) {
    if *schema == true {
        *schema = json!({});
    }
    let Some(keywords) = schema.as_object_mut() else { return };
    merge_choices(keywords);
    if let Some(only) = keywords.remove("const") {
        keywords.insert("enum".into(), json!([only]));
    }
    if let Some(Value::Array(choices)) = keywords.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    for unsupported in ["title", "default", "definitions", "$ref", "propertyNames", "deprecated"] {
        keywords.remove(unsupported);
    }
    if let Some(Value::Array(types)) = keywords.get("type") {
        keywords["type"] = types[0].clone();
    }
    if let Some(Value::String(description)) = keywords.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    simplify_collections(keywords);
    if !keywords.contains_key("type") && !keywords.contains_key(INT_OR_STRING) {
        keywords.insert(KEEP_UNKNOWN.into(), json!(true));
    }
}

fn simplify_collections(keywords: &mut Keywords) {
    // The API server forbids `uniqueItems`, whose check takes quadratic time.
    keywords.remove("uniqueItems");
    if keywords.get("type").is_some_and(|it| it == "array") {
        let items = keywords.entry("items").or_insert(json!({}));
        if items.is_array() {
            *items = json!({});
        }
        simplify(items);
    }
    // A map whose keys are numbers, or follow a pattern, keeps its values. Kubernetes cannot check the keys.
    if let Some(Value::Object(patterns)) = keywords.remove("patternProperties") {
        let mut values = patterns.into_values();
        let only = values.next().filter(|_| values.next().is_none());
        keywords.insert("additionalProperties".into(), only.unwrap_or(json!({})));
    }
    let has_fields = keywords.contains_key("properties");
    match keywords.remove("additionalProperties") {
        Some(mut values @ Value::Object(_)) if !has_fields => {
            simplify(&mut values);
            keywords.insert("additionalProperties".into(), values);
        }
        Some(Value::Object(_) | Value::Bool(true)) => _ = keywords.insert(KEEP_UNKNOWN.into(), json!(true)),
        _ => {}
    }
    keywords
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten()
        .for_each(|(_, it)| simplify(it));
}

/// Replaces `oneOf` and `anyOf` with one schema that admits each choice. They stand for options and enums.
fn merge_choices(keywords: &mut Keywords) {
    if keywords.contains_key(INT_OR_STRING) {
        return;
    }
    for keyword in ["oneOf", "anyOf", "allOf"] {
        let Some(Value::Array(choices)) = keywords.remove(keyword) else { continue };
        let choices = choices.into_iter().filter(|choice| choice["type"] != "null");
        let merged = choices.map(|mut choice| {
            simplify(&mut choice);
            choice
        });
        let Some(Value::Object(merged)) = merged.reduce(union) else { continue };
        for (keyword, value) in merged {
            match (keywords.get_mut(&keyword), value) {
                // A flattened enum adds its fields to those of the struct.
                (Some(Value::Object(own)), Value::Object(more)) => own.extend(more),
                (Some(Value::Array(own)), Value::Array(more)) if keyword == "required" => own.extend(more),
                (Some(_), _) => {}
                (None, value) => _ = keywords.insert(keyword, value),
            }
        }
    }
}

/// Returns a schema that admits all that either of two structural schemas does.
fn union(one: Value, other: Value) -> Value {
    let list = |schema: &Value, keyword| schema[keyword].as_array().cloned();
    match (one["type"].as_str(), other["type"].as_str()) {
        _ if one == other => one,
        (Some("integer"), Some("string")) | (Some("string"), Some("integer")) => json!({INT_OR_STRING: true}),
        (Some("object"), Some("object")) if one["properties"].is_object() && other["properties"].is_object() => {
            let mut fields = one["properties"].clone();
            for (name, field) in other["properties"].as_object().into_iter().flatten() {
                let own = fields[name].take();
                fields[name] = if own.is_null() { field.clone() } else { union(own, field.clone()) };
            }
            let mut required = list(&one, "required").unwrap_or_default();
            required.retain(|name| list(&other, "required").is_some_and(|theirs| theirs.contains(name)));
            json!({"type": "object", "properties": fields, "required": required})
        }
        (Some(own @ ("string" | "integer" | "number" | "boolean")), Some(theirs)) if own == theirs => {
            match list(&one, "enum").zip(list(&other, "enum")) {
                Some((first, second)) => json!({"type": own, "enum": ([first, second].concat())}),
                None => json!({"type": own}),
            }
        }
        _ => json!({KEEP_UNKNOWN: true}),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(mut schema: Value) -> Value {
        rewrite(&mut schema);
        schema
    }

    #[test]
    fn a_map_with_numbers_as_keys_keeps_its_values() {
        let schema = rewritten(schemars::schema_for!(std::collections::BTreeMap<u32, String>).to_value());
        assert_eq!(schema["additionalProperties"], json!({"type": "string"}));
    }

    #[test]
    fn a_default_inside_a_choice_is_kept() {
        let choice = json!({"type": "object", "properties": {"size": {"type": "integer", "x-default": 3}}});
        let schema = rewritten(json!({"oneOf": [choice]}));
        assert_eq!(schema["properties"]["size"], json!({"type": "integer", "default": 3}));
    }
}
