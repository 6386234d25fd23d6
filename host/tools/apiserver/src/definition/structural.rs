//! Checks that the schema of a definition is structural, as Kubernetes requires.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    json::{fields, items, text},
    schema::{self, Schema, compile_pattern},
    violation::{Path, Violations},
};

const JUNCTORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";

pub fn check_root(root: &Value, has_status: bool, path: &Path, found: &mut Violations) {
    if !root.is_object() {
        return found.add(path, "Required value: schemas are required");
    }
    let earlier = found.count();
    check_node(root, path, found);
    found.one_of(path, root, "type", &["object"]);
    found.ensure(root["nullable"] != true, path.field("nullable"), "Forbidden: nullable cannot be true at the root");
    let beside_status: &[&str] = if has_status { &["allOf", "anyOf", "oneOf", "not", "default"] } else { &[] };
    for keyword in beside_status.iter().chain(&["additionalProperties"]) {
        found.ensure(root[keyword].is_null(), path.field(keyword), "Forbidden: must not be used at the root");
    }
    for (name, expected) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        found.one_of(&path.field(&format!("properties[{name}]")), &root["properties"][name], "type", &[expected]);
    }
    let metadata = &root["properties"]["metadata"];
    let is_plain = fields(metadata).all(|(keyword, _)| ["type", "properties"].contains(&keyword.as_str()))
        && fields(&metadata["properties"]).all(|(name, _)| name == "name" || name == "generateName");
    let message = "Forbidden: must not specify anything other than name and generateName";
    found.ensure(is_plain, path.field("properties[metadata]"), message);
    if found.count() == earlier {
        for_each_branch(root, path, &mut |branch, path| check_declared_outside(branch, root, path, found));
    }
}

fn check_node(node: &Value, path: &Path, found: &mut Violations) {
    let earlier = found.count();
    check_keywords(node, path, found);
    let is_untyped = node[PRESERVES] == true || node[INT_OR_STRING] == true;
    if !is_untyped {
        found.require(path, node, "type");
    }
    found.one_of(path, node, "type", &["array", "boolean", "integer", "number", "object", "string"]);
    found.ensure(node[PRESERVES] != false, path.field(PRESERVES), "must be true or undefined");
    let is_both = node[INT_OR_STRING] == true && node[PRESERVES] == true;
    found.ensure(!is_both, path.field(PRESERVES), format_args!("must be false if {INT_OR_STRING} is true"));
    if node["type"] == "array" {
        found.require(path, node, "items");
    }
    let has_properties = fields(&node["properties"]).next().is_some();
    let additional = &node["additionalProperties"];
    let message = "Forbidden: additionalProperties and properties are mutual exclusive";
    found.ensure(
        !has_properties || additional.is_null() || *additional == true,
        path.field("additionalProperties"),
        message,
    );
    if node[EMBEDDED] == true {
        found.ensure(
            node["type"] == "object",
            path.field("type"),
            format_args!("must be object if {EMBEDDED} is true"),
        );
        found.ensure(has_properties || node[PRESERVES] == true, path.field("properties"), "Required value");
    }
    check_topology(node, path, found);

    for_each_child(node, path, &mut |child, path| check_node(child, path, found));
    if additional.is_object() {
        check_node(additional, &path.field("additionalProperties"), found);
    }
    // These two forms are the only ones in which a branch may have a type.
    let either = json!([{"type": "integer"}, {"type": "string"}]);
    let mut rest = json!({"allOf": node["allOf"], "anyOf": node["anyOf"], "oneOf": node["oneOf"], "not": node["not"]});
    for pointer in ["/anyOf", "/allOf/0/anyOf"] {
        rest.pointer_mut(pointer).filter(|branches| **branches == either).map(Value::take);
    }
    for_each_branch(&rest, path, &mut |branch, path| check_branch(branch, path, found));
    if found.count() == earlier && !node["default"].is_null() {
        check_default(node, &path.field("default"), found);
    }
}

fn check_keywords(node: &Value, path: &Path, found: &mut Violations) {
    found.check(node.is_object(), path, node, "must be a schema");
    for (keyword, value) in fields(node).filter(|(_, value)| !value.is_null()) {
        let is_well_formed = match keyword.as_str() {
            "default" | "example" => true,
            "type" | "format" | "title" | "description" | LIST_TYPE | MAP_TYPE => value.is_string(),
            "nullable" | "exclusiveMinimum" | "exclusiveMaximum" | PRESERVES | INT_OR_STRING | EMBEDDED => {
                value.is_boolean()
            }
            "minimum" | "maximum" | "multipleOf" => value.is_number(),
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => value.is_i64(),
            "enum" | "required" | "allOf" | "anyOf" | "oneOf" | LIST_KEYS => value.is_array(),
            "properties" | "items" | "not" | "externalDocs" => value.is_object(),
            "additionalProperties" => value.is_object() || value.is_boolean(),
            "pattern" => value.as_str().and_then(compile_pattern).is_some(),
            "x-kubernetes-validations" => {
                value.is_array() && items(value).iter().all(|it| !text(&it["rule"]).is_empty())
            }
            "uniqueItems" if *value == false => true,
            "uniqueItems" | "$ref" | "$schema" | "id" | "definitions" | "dependencies" | "patternProperties"
            | "additionalItems" => {
                found.add(path.field(keyword), format_args!("Forbidden: {keyword} is not supported"));
                continue;
            }
            _ => {
                found.add(path.field(keyword), "unknown keyword: field not declared in schema");
                continue;
            }
        };
        found.check(is_well_formed, path.field(keyword), value, "is not a value that this keyword takes");
    }
}

/// Checks the keywords that say how server-side apply merges a value.
fn check_topology(node: &Value, path: &Path, found: &mut Violations) {
    found.one_of(path, node, LIST_TYPE, &["atomic", "map", "set"]);
    found.one_of(path, node, MAP_TYPE, &["atomic", "granular"]);
    for (keyword, needed) in [(LIST_TYPE, "array"), (MAP_TYPE, "object")] {
        let message = format_args!("must be {needed} if {keyword} is specified");
        found.ensure(node[keyword].is_null() || node["type"] == needed, path.field("type"), message);
    }
    let (item, keys, keys_path) = (&node["items"], items(&node[LIST_KEYS]), path.field(LIST_KEYS));
    let is_map = node[LIST_TYPE] == "map";
    found.ensure(is_map != keys.is_empty(), keys_path, format_args!("must be given exactly if {LIST_TYPE} is map"));
    if is_map || node[LIST_TYPE] == "set" {
        let is_atomic = match text(&item["type"]) {
            "object" => item[MAP_TYPE] == "atomic",
            _ => item[LIST_TYPE].is_null() || item[LIST_TYPE] == "atomic",
        };
        found.ensure(is_map || is_atomic, path.field("items"), "must be atomic as item of a set");
        found.ensure(!is_map || item["type"] == "object", path.field("items.type"), "must be object in a list map");
        found.ensure(
            item["nullable"] != true,
            path.field("items.nullable"),
            "cannot be nullable in a set or a list map",
        );
    }
    let mut seen = BTreeSet::new();
    for key in keys {
        let property = &item["properties"][text(key)];
        let is_scalar = property.is_object() && property["type"] != "object" && property["type"] != "array";
        found.check(
            is_scalar && property["nullable"] != true,
            keys_path,
            key,
            "must name a scalar that is not nullable",
        );
        let is_present = items(&item["required"]).contains(key) || !property["default"].is_null();
        found.check(is_present, keys_path, key, "must name a property that is required or has a default");
        found.check(seen.insert(text(key)), keys_path, key, "must not be repeated");
    }
}

/// Checks a schema below `allOf`, `anyOf`, `oneOf` or `not`, which may restrict values but not describe them.
fn check_branch(branch: &Value, path: &Path, found: &mut Violations) {
    check_keywords(branch, path, found);
    for (keyword, _) in fields(branch).filter(|(_, value)| !value.is_null() && **value != false) {
        let describes = ["type", "title", "description", "default", "nullable", "additionalProperties"]
            .contains(&keyword.as_str())
            || keyword.starts_with("x-kubernetes-");
        found.ensure(!describes, path.field(keyword), "Forbidden: must be empty to be structural");
    }
    for_each_child(branch, path, &mut |child, path| check_branch(child, path, found));
    for_each_branch(branch, path, &mut |child, path| check_branch(child, path, found));
}

/// A real server checks this only for the branches of the root.
fn check_declared_outside(branch: &Value, node: &Value, path: &Path, found: &mut Violations) {
    if node.is_null() {
        return found.add(path, "must also be specified outside allOf, anyOf, oneOf and not");
    }
    for (name, property) in fields(&branch["properties"]) {
        check_declared_outside(property, &node["properties"][name], &path.field(&format!("properties[{name}]")), found);
    }
    if let Some(item) = branch.get("items") {
        check_declared_outside(item, &node["items"], &path.field("items"), found);
    }
    for_each_branch(branch, path, &mut |branch, path| check_declared_outside(branch, node, path, found));
}

fn check_default(node: &Value, path: &Path, found: &mut Violations) {
    let (schema, mut default) = (Schema::from_openapi(node), node["default"].clone());
    schema::prune(&mut default, &schema, path, found);
    found.check(default == node["default"], path, &node["default"], "must not have unknown fields");
    schema::validate(&default, &Value::Null, &schema, path, found);
}

fn for_each_child(node: &Value, path: &Path, visit: &mut dyn FnMut(&Value, &Path)) {
    for (name, property) in fields(&node["properties"]) {
        visit(property, &path.field(&format!("properties[{name}]")));
    }
    if node["items"].is_object() {
        visit(&node["items"], &path.field("items"));
    }
}

fn for_each_branch(node: &Value, path: &Path, visit: &mut dyn FnMut(&Value, &Path)) {
    for junctor in JUNCTORS {
        for (index, branch) in items(&node[junctor]).iter().enumerate() {
            visit(branch, &path.field(junctor).index(index));
        }
    }
    if node["not"].is_object() {
        visit(&node["not"], &path.field("not"));
    }
}
