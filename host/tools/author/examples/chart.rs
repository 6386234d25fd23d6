//! Prints what the Helm chart must know of each plugin in a file of manifests. `make generate` runs it.

use std::{collections::BTreeMap, env, fs};

use anyhow::{Context, Result};
use davit_author::install::{rules, webhook};
use davit_contract::Manifest;
use serde_json::{Value, json};

fn main() -> Result<()> {
    let manifests: Vec<Manifest> =
        serde_json::from_slice(&fs::read(env::args().nth(1).context("usage: chart MANIFESTS")?)?)?;
    let plugins: BTreeMap<_, _> = manifests.iter().map(|manifest| (&manifest.name, needs(manifest))).collect();
    println!("# Generated from the bundled plugins by `make generate`.");
    for (name, needs) in plugins {
        println!("{name}:");
        for (field, items) in needs {
            println!("  {field}:{}", if items.is_empty() { " []" } else { "" });
            items.iter().for_each(|item| println!("    - {item}"));
        }
    }
    Ok(())
}

/// Returns a plugin's RBAC rules. A rule for one namespace comes with the setting that names it, and that default.
fn needs(manifest: &Manifest) -> [(&'static str, Vec<Value>); 2] {
    assert!(manifest.mutations.is_empty(), "the chart has no MutatingWebhookConfiguration for {}", manifest.name);
    let placed = |(namespace, rules): (String, Vec<Value>)| {
        let setting = manifest.settings.iter().find(|setting| namespace == format!("$({})", setting.name));
        let default = setting.map_or(Some(namespace), |setting| setting.default.clone());
        rules
            .into_iter()
            .map(move |rule| json!({"setting": setting.map_or("", |it| &it.name), "default": default, "rule": rule}))
    };
    [
        ("rules", rules(manifest).into_iter().flat_map(placed).collect()),
        ("webhooks", manifest.webhooks().map(|it| webhook(manifest, it)).collect()),
    ]
}
