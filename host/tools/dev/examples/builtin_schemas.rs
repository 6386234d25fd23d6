//! Prints the table of built-in kinds that `davit-apiserver` keeps in `src/builtin/table.txt`. The table comes from the
//! discovery and the OpenAPI documents of a real API server.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use davit_dev::ControlPlane;
use serde_json::Value;

const HEADER: &str = "\
# Generated from kube-apiserver by the example `builtin_schemas` of davit-dev.
# kind API_VERSION KIND SCOPE TYPE SUBRESOURCE...
# type NAME FIELD:TYPE[=DEFAULT]...
# [T] is an atomic list, [T]set a set, [T]a,b a list with the keys a and b, and {T} a map. A leading ^ means atomic.
";

#[tokio::main]
async fn main() -> Result<()> {
    let plane = ControlPlane::start().await?;
    print!("{}", table(&plane.client().await?).await?);
    Ok(())
}

/// The API server must have no CustomResourceDefinitions yet.
pub async fn table(client: &kube::Client) -> Result<String> {
    let get = async |path: String| -> Result<Value> {
        let text = client.request_text(http::Request::get(&path).body(Vec::new())?).await.context(path)?;
        Ok(serde_json::from_str(&text)?)
    };
    let groups = get("/apis".into()).await?;
    let versions = items(&groups["groups"]).flat_map(|group| items(&group["versions"]));
    let stable = versions.filter(|version| text(&version["version"])[1..].parse::<u32>().is_ok());
    let (mut kinds, mut types) = (Vec::new(), BTreeMap::new());
    for api_version in stable.map(|version| text(&version["groupVersion"])).chain(["v1"]) {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let root = if group.is_empty() { "api" } else { "apis" };
        let discovery = get(format!("/{root}/{api_version}")).await?;
        let document = get(format!("/openapi/v3/{root}/{api_version}")).await?;
        let schemas = &document["components"]["schemas"];
        for resource in items(&discovery["resources"]).filter(|resource| !text(&resource["name"]).contains('/')) {
            let kind = text(&resource["kind"]);
            let describes = |schema: &Value| {
                items(&schema["x-kubernetes-group-version-kind"])
                    .any(|it| it["group"] == group && it["version"] == version && it["kind"] == kind)
            };
            let (name, _) = fields(schemas).find(|(_, schema)| describes(schema)).context(kind.to_owned())?;
            let scope = if resource["namespaced"] == true { "namespaced" } else { "cluster" };
            let mut line = format!("kind {api_version} {kind} {scope} {}", named_type(name, schemas, &mut types));
            for subresource in ["status", "scale"] {
                let path = format!("{}/{subresource}", text(&resource["name"]));
                if items(&discovery["resources"]).any(|other| other["name"] == path) {
                    line += &format!(" {subresource}");
                }
            }
            kinds.push(line + "\n");
        }
    }
    kinds.sort();
    Ok([HEADER.to_owned()].into_iter().chain(kinds).chain(types.into_values()).collect())
}

/// Returns the table's name for a type, and adds the lines of that type and its parts to `types`.
fn named_type(full_name: &str, schemas: &Value, types: &mut BTreeMap<String, String>) -> String {
    let parts: Vec<_> = full_name.rsplit('.').take(3).collect();
    let name = match parts[..] {
        [scalar @ ("Time" | "MicroTime" | "Quantity" | "IntOrString"), ..] => return scalar.to_lowercase(),
        // JSONSchemaProps is recursive, and `check_definition` knows its shape.
        ["RawExtension" | "FieldsV1" | "JSONSchemaProps", ..] => return "raw".into(),
        [name, "v1", "core" | "meta"] => name.to_owned(),
        [name, "v1", group] => format!("{group}.{name}"),
        _ => parts.into_iter().rev().collect::<Vec<_>>().join("."),
    };
    if !types.contains_key(&name) {
        let schema = &schemas[full_name];
        let mut line = format!("type {}{name}", atomic_mark(schema));
        for (field, property) in fields(&schema["properties"]) {
            line += &format!(" {field}:{}", type_of(property, schemas, types));
            // An optional `name` declares the default "", which the API server nevertheless leaves out.
            let is_left_out = field == "name" && !items(&schema["required"]).any(|it| it == "name");
            if let Some(default) = property.get("default").filter(|_| !is_left_out) {
                line += &format!("={default}");
            }
        }
        types.insert(name.clone(), line + "\n");
    }
    name
}

fn type_of(schema: &Value, schemas: &Value, types: &mut BTreeMap<String, String>) -> String {
    if let Some(reference) = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str()) {
        let name = named_type(reference.trim_start_matches("#/components/schemas/"), schemas, types);
        return format!("{}{name}", atomic_mark(schema));
    }
    match (text(&schema["type"]), text(&schema["format"])) {
        ("array", _) => {
            let keys: Vec<_> = items(&schema["x-kubernetes-list-map-keys"]).map(text).collect();
            let suffix = match text(&schema["x-kubernetes-list-type"]) {
                "map" => keys.join(","),
                "set" => "set".into(),
                "atomic" => String::new(),
                _ => text(&schema["x-kubernetes-patch-merge-key"]).into(),
            };
            format!("[{}]{suffix}", type_of(&schema["items"], schemas, types))
        }
        ("object", _) => {
            format!("{}{{{}}}", atomic_mark(schema), type_of(&schema["additionalProperties"], schemas, types))
        }
        ("integer", format) => format.into(),
        ("string", "byte") => "bytes".into(),
        ("string", _) => "str".into(),
        ("boolean", _) => "bool".into(),
        _ => "raw".into(),
    }
}

fn atomic_mark(schema: &Value) -> &'static str {
    if schema["x-kubernetes-map-type"] == "atomic" { "^" } else { "" }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}
