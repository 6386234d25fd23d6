//! Writes the JSON Schema of each of the contract's documents into the given folder. `make generate` runs it.

use std::{env, error::Error, fs, path::PathBuf};

use davit_contract::{
    BmcAccess, CredentialsRef, Fetch, ListOptions, Manifest, Members, Mutation, Page, PatchOptions, Preconditions,
    Projection, Query, ReadOptions, Row, Sample, SecretRef, SendOptions, Settings, SshCommand, Verdict, blob, dns,
};
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(env::args_os().nth(1).ok_or("usage: schemas FOLDER")?);
    fs::create_dir_all(&folder)?;
    for (name, schema) in [
        ("blob", schema_of::<blob::Blob>()),
        ("blob-body", schema_of::<blob::BlobBody>()),
        ("repository", schema_of::<blob::Repository>()),
        ("web-file", schema_of::<blob::WebFile>()),
        ("bmc-target", schema_of::<BmcAccess>()),
        ("dns-answer", schema_of::<dns::Answer>()),
        ("dns-question", schema_of::<dns::Question>()),
        ("fetch", schema_of::<Fetch>()),
        ("manifest", schema_of::<Manifest>()),
        ("members", schema_of::<Members>()),
        ("mutation", schema_of::<Mutation>()),
        ("list-options", schema_of::<ListOptions>()),
        ("page", schema_of::<Page>()),
        ("credentials-ref", schema_of::<CredentialsRef>()),
        ("secret-ref", schema_of::<SecretRef>()),
        ("ssh-command", schema_of::<SshCommand>()),
        ("sample", schema_of::<Sample>()),
        ("patch-options", schema_of::<PatchOptions>()),
        ("preconditions", schema_of::<Preconditions>()),
        ("projection", schema_of::<Projection>()),
        ("row", schema_of::<Row>()),
        ("query", schema_of::<Query>()),
        ("read-options", schema_of::<ReadOptions>()),
        ("send-options", schema_of::<SendOptions>()),
        ("settings", schema_of::<Settings>()),
        ("verdict", schema_of::<Verdict>()),
    ] {
        fs::write(folder.join(format!("{name}.json")), serde_json::to_string_pretty(&schema)? + "\n")?;
    }
    Ok(())
}

/// A self-contained schema of the documents that `T` is deserialized from.
fn schema_of<T: JsonSchema>() -> Schema {
    let transform = RecursiveTransform(|schema: &mut Schema| {
        remove_kubernetes_keywords(schema);
        replace_integer_format_with_range(schema);
        remove_defaults_of_required_fields(schema);
        unwrap_description(schema);
    });
    let settings = SchemaSettings::draft2020_12().for_deserialize().with_transform(transform);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.insert("$comment".into(), json!("Generated from plugins/contract by `make generate`."));
    schema
}

/// Types that also appear in CRDs carry `x-kubernetes-` keywords, which strict validators refuse.
fn remove_kubernetes_keywords(schema: &mut Schema) {
    if let Some(keywords) = schema.as_object_mut() {
        keywords.retain(|keyword, _| !keyword.starts_with("x-kubernetes-"));
    }
}

/// Formats such as `uint32` are not part of JSON Schema, so a validator would accept numbers that the host refuses.
fn replace_integer_format_with_range(schema: &mut Schema) {
    let (minimum, maximum): (i64, u64) = match schema.get("format").and_then(Value::as_str) {
        Some("uint16") => (0, u16::MAX.into()),
        Some("uint32") => (0, u32::MAX.into()),
        Some("uint64") => (0, u64::MAX),
        Some("int32") => (i32::MIN.into(), i32::MAX.unsigned_abs().into()),
        Some(other) if other.contains("int") => panic!("add the range of the format {other}"),
        _ => return,
    };
    schema.remove("format");
    schema.insert("minimum".into(), minimum.into());
    schema.insert("maximum".into(), maximum.into());
}

/// A field that serde has a default for can still be required by the schema, as a manifest's `name` is.
fn remove_defaults_of_required_fields(schema: &mut Schema) {
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    for name in required.iter().filter_map(Value::as_str) {
        if let Some(Value::Object(field)) = schema.pointer_mut(&format!("/properties/{name}")) {
            field.remove("default");
        }
    }
}

/// Joins the lines of each paragraph of a doc comment.
fn unwrap_description(schema: &mut Schema) {
    if let Some(Value::String(text)) = schema.get_mut("description") {
        *text = text.split("\n\n").map(|paragraph| paragraph.replace('\n', " ")).collect::<Vec<_>>().join("\n\n");
    }
}
