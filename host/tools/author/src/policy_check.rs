//! Checks the Policies in files as the API server and the operator would, without a cluster.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::{Context, Result};
use davit_api::{Policy, PolicySpec, RuleSpec};
use davit_contract::{Kind, Resource};
use davit_policy::{Catalog, problems_of};
use serde_json::Value;

/// What was found in one Policy.
pub struct Report {
    pub file: PathBuf,
    pub name: String,
    pub problems: Vec<String>,
    /// The kinds that its rules name, and that only a cluster or their definition could confirm.
    pub unchecked: BTreeSet<Kind>,
}

/// Checks every Policy in the files. Definitions in any of the files add to the known kinds, and the rest is skipped.
pub fn check(files: &[PathBuf]) -> Result<Vec<Report>> {
    let mut documents = Vec::new();
    for file in files {
        for mut document in crate::yaml::read::<Value>(file).with_context(|| file.display().to_string())? {
            match document.get_mut("items").and_then(Value::as_array_mut) {
                Some(items) => documents.extend(items.drain(..).map(|item| (file, item))),
                None => documents.push((file, document)),
            }
        }
    }
    let bundled = [davit_dev::davit_crds(), davit_dev::metal_crds()].concat();
    let definitions = bundled.iter().chain(documents.iter().map(|(_, document)| document));
    let catalog = Catalog { kinds: definitions.flat_map(kinds_defined_by).collect(), is_complete: false };
    let policies = documents.iter().filter(|(_, document)| is_meant_as_policy(document));
    Ok(policies.map(|(file, policy)| report(file.to_path_buf(), policy, &catalog)).collect())
}

fn kinds_defined_by(document: &Value) -> Vec<Kind> {
    let spec = &document["spec"];
    let versions = spec["versions"].as_array().filter(|_| document["kind"] == "CustomResourceDefinition");
    let kind = |version: &Value| {
        let api_version = format!("{}/{}", spec["group"].as_str()?, version["name"].as_str()?);
        Some(Kind { api_version: api_version.into(), kind: spec["names"]["kind"].as_str()?.to_owned().into() })
    };
    versions.into_iter().flatten().filter_map(kind).collect()
}

/// Other projects have a kind named Policy too. One of ours with a mistyped header must not be skipped with them.
fn is_meant_as_policy(document: &Value) -> bool {
    let text = |field: &str| document[field].as_str().unwrap_or_default().to_lowercase();
    let is_ours = text("apiVersion").contains("davit");
    (is_ours && document["spec"].get("rules").is_some())
        || (text("kind").starts_with("polic") && (is_ours || !text("apiVersion").contains('/')))
}

fn report(file: PathBuf, policy: &Value, catalog: &Catalog) -> Report {
    let (name, kind) = (policy["metadata"]["name"].as_str(), Policy::KIND);
    let (mut problems, mut unchecked) = (Vec::new(), BTreeSet::new());
    if policy["apiVersion"] != *kind.api_version || policy["kind"] != *kind.kind {
        problems.push(format!("a Policy has apiVersion {} and kind {}", kind.api_version, kind.kind));
    }
    problems.extend(name.is_none().then(|| "metadata.name is missing".into()));
    let note_unknown = |path: serde_ignored::Path| {
        problems.push(format!("spec.{} is not a field of a Policy", path.to_string().replace(".?", "")));
    };
    match serde_ignored::deserialize::<_, _, PolicySpec>(&policy["spec"], note_unknown) {
        Err(error) => problems.push(format!("spec: {error}")),
        Ok(PolicySpec { rules, .. }) => {
            problems.extend((rules.len() > 64).then(|| "a Policy has at most 64 rules".into()));
            for (at, rule) in rules.iter().enumerate() {
                let is_repeated = rules[..at].iter().any(|earlier| earlier.name == rule.name);
                problems.extend(schema_errors(rule, is_repeated).map(|error| format!("rule {}: {error}", rule.name)));
                problems.extend(problems_of(rule, catalog).iter().map(ToString::to_string));
                unchecked.extend(rule.objects.as_ref().map(Kind::from).filter(|kind| !catalog.covers(kind)));
            }
        }
    }
    Report { file, name: name.unwrap_or("without a name").into(), problems, unchecked }
}

/// Returns what the Policy's definition would make the API server refuse.
fn schema_errors(rule: &RuleSpec, is_repeated: bool) -> impl Iterator<Item = &'static str> {
    let is_one = |given: [bool; 3]| given.into_iter().filter(|is_given| *is_given).count() == 1;
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let does = rule.redfish.as_ref().and_then(|redfish| redfish.does.as_ref());
    let path = rule.redfish.as_ref().and_then(|redfish| redfish.path.as_ref());
    [
        (!is_repeated, "another rule has that name"),
        (
            (1..=63).contains(&rule.name.len()) && rule.name.chars().all(is_plain),
            "a name has 1 to 63 small letters, digits and dashes",
        ),
        (
            is_one([rule.objects.is_some(), rule.redfish.is_some(), rule.http.is_some()]),
            "a rule has exactly one of objects, redfish and http; an empty one is written {}",
        ),
        (
            is_one([rule.deny.is_some(), rule.limit.is_some(), rule.rate.is_some()]),
            "a rule has exactly one of deny, limit and rate; an empty one is written {}",
        ),
        (rule.limit.is_none() || rule.objects.is_some(), "a limit counts objects"),
        (rule.limit.as_ref().is_none_or(|limit| limit.max <= 1_000_000), "limit.max is at most 1,000,000"),
        (rule.rate.as_ref().is_none_or(|rate| (1..=1000).contains(&rate.max)), "rate.max is from 1 to 1,000"),
        (rule.message.as_ref().is_none_or(|it| it.chars().count() <= 256), "a message has at most 256 characters"),
        (does.is_none_or(|does| (1..=16).contains(&does.len())), "redfish.does has 1 to 16 items"),
        (path.is_none_or(|path| path.starts_with('/')), "redfish.path starts with a slash"),
    ]
    .into_iter()
    .filter_map(|(is_met, error)| (!is_met).then_some(error))
}
