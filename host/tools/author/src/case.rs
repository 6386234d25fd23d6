//! Test cases in YAML, for a component in any language. `docs/testing-plugins.md` is the reference.

mod expect;
mod run;

use std::{collections::BTreeMap, path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
use davit_contract::{Method, ObjectRef, parse_duration};
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;

use self::expect::Expectations;

const FORMAT: u32 = 1;
const MAX_WAIT: Duration = Duration::from_secs(31 * 24 * 3600);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Case {
    #[serde(rename = "format", deserialize_with = "format")]
    _format: (),
    pub name: String,
    #[serde(default)]
    settings: BTreeMap<String, String>,
    /// The bundled plugins that run beside the one under test.
    #[serde(default)]
    alongside: Vec<String>,
    #[serde(default)]
    servers: Vec<Server>,
    #[serde(default)]
    claims: Vec<String>,
    #[serde(default)]
    crash_sweep: bool,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Server {
    name: String,
    /// Makes the Server Reserved for a claim of this name.
    claim: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Step {
    replies: Vec<Reply>,
    apply: Vec<Document>,
    delete: Vec<Document>,
    #[serde(deserialize_with = "duration")]
    wait: Duration,
    expect: Expectations,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reply {
    method: Option<Method>,
    url: String,
    status: Option<u16>,
    #[serde(default)]
    body: Value,
}

/// Some or all of a Kubernetes object.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct Document {
    target: ObjectRef,
    json: Value,
}

impl TryFrom<Value> for Document {
    type Error = &'static str;

    fn try_from(json: Value) -> Result<Self, Self::Error> {
        Ok(Self {
            target: ObjectRef::of(&json).ok_or("an object needs apiVersion, kind and metadata.name, as text")?,
            json,
        })
    }
}

fn format<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    match u32::deserialize(deserializer)? {
        FORMAT => Ok(()),
        other => Err(D::Error::custom(format!("it has format {other}, and this version reads format {FORMAT}"))),
    }
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let wait = parse_duration(&String::deserialize(deserializer)?).map_err(D::Error::custom)?;
    if wait <= MAX_WAIT { Ok(wait) } else { Err(D::Error::custom("a step waits at most 744h")) }
}

/// Reads a YAML file in which each document is a case.
pub fn read(file: &Path) -> Result<Vec<Case>> {
    let read = || {
        let cases: Vec<Case> = crate::yaml::read(file)?;
        ensure!(!cases.is_empty(), "it has no case");
        for case in &cases {
            ensure!(case.steps.iter().any(|step| !step.expect.is_empty()), "the case {:?} expects nothing", case.name);
        }
        Ok(cases)
    };
    read().with_context(|| file.display().to_string())
}
