//! Finds a Set in the cluster, or reads one from a file.

use std::{fmt, path::Path};

use anyhow::{Context, Result, bail, ensure};
use davit_common::kubernetes::{api, explain};
use davit_sdk::Kind;
use kube::{
    Client,
    api::{DynamicObject, ListParams, Patch, PatchParams},
};
use metal_rollout::{SetSpec, for_each_kind};
use serde_json::{Value, json};

pub struct Set {
    pub kind: Kind,
    name: String,
    pub object: Value,
}

fn kinds() -> impl Iterator<Item = Kind> {
    fn kind_of<S: SetSpec>() -> Kind {
        S::KIND
    }
    for_each_kind!(kind_of()).into_iter()
}

impl Set {
    /// Returns `None` for an object that is no Set.
    pub fn of(object: Value) -> Option<Self> {
        let kind = kinds().find(|kind| object["kind"] == *kind.kind)?;
        Some(Self { kind, name: object["metadata"]["name"].as_str()?.into(), object })
    }

    /// Lists the Sets of the kinds that the cluster has.
    pub async fn all(client: &Client) -> Result<Vec<Self>> {
        let mut sets = Vec::new();
        for kind in kinds() {
            let listed = match api(client, &kind).list(&ListParams::default()).await {
                Err(kube::Error::Api(status)) if status.code == 404 => continue,
                other => other.map_err(explain)?,
            };
            let set = |it: DynamicObject| Self {
                kind: kind.clone(),
                name: it.metadata.name.clone().unwrap_or_default(),
                object: json!(it),
            };
            sets.extend(listed.into_iter().map(set));
        }
        Ok(sets)
    }

    /// `text` is `NAME` or `KIND/NAME`, with the kind in any case, and in the singular or the plural.
    pub async fn find(client: &Client, text: &str) -> Result<Self> {
        let (kind, name) = text.split_once('/').map_or((None, text), |(kind, name)| (kind.split('.').next(), name));
        let is_of_kind =
            |set: &Self| kind.is_none_or(|it| it.trim_end_matches('s').eq_ignore_ascii_case(&set.kind.kind));
        let (mut found, others): (Vec<_>, Vec<_>) =
            Self::all(client).await?.into_iter().partition(|set| set.name == name && is_of_kind(set));
        let list = |sets: &[Self]| Vec::from_iter(sets.iter().map(Self::to_string)).join(", ");
        match found.len() {
            1 => Ok(found.remove(0)),
            0 if others.is_empty() => bail!("there is no Set {text:?}; the cluster has none"),
            0 => bail!("there is no Set {text:?}; the cluster has {}", list(&others)),
            _ => bail!("several Sets are named {name:?}; choose one of {}", list(&found)),
        }
    }

    /// Reads a file's Sets, and has the API server check them without storing them. One that exists keeps its children.
    pub async fn read(client: &Client, file: &Path) -> Result<Vec<Self>> {
        let mut sets = Vec::new();
        for written in davit_author::yaml::read::<Value>(file)? {
            let Some(kind) = kinds().find(|kind| written["kind"] == *kind.kind) else { continue };
            let name = written["metadata"]["name"].as_str().context("a Set has no metadata.name")?.to_owned();
            let options = PatchParams::apply("davit-rollout").force().dry_run();
            let mut object =
                json!(api(client, &kind).patch(&name, &options, &Patch::Apply(&written)).await.map_err(explain)?);
            // The reply keeps the fields that another manager has set and that the file no longer has.
            object["spec"] = written["spec"].clone();
            sets.push(Self { kind, name, object });
        }
        let known = Vec::from_iter(kinds().map(|kind| kind.kind)).join(", ");
        ensure!(!sets.is_empty(), "it has no object whose kind is one of {known}");
        Ok(sets)
    }

    /// Returns the Set as it is after the patch.
    pub async fn patch(&self, client: &Client, patch: &Value, dry_run: bool) -> Result<Value> {
        let options = PatchParams { dry_run, ..PatchParams::default() };
        Ok(json!(api(client, &self.kind).patch(&self.name, &options, &Patch::Merge(patch)).await.map_err(explain)?))
    }
}

impl fmt::Display for Set {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.kind, self.name)
    }
}
