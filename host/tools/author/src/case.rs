//! Test cases in YAML, for a component in any language. `docs/testing-plugins.md` is the reference.

mod conduct;
mod expect;
mod hardware;
mod run;
mod step;

use std::{collections::BTreeMap, path::Path, time::Duration};

use anyhow::{Context, Result, ensure};
use davit_contract::{Method, ObjectRef, parse_duration};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;

use self::{expect::Expectations, hardware::Server};

pub(crate) const FORMAT: u32 = 1;
const MAX_WAIT: Duration = Duration::from_secs(31 * 24 * 3600);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Case {
    #[serde(rename = "format", deserialize_with = "format")]
    _format: (),
    pub name: String,
    #[serde(default)]
    settings: BTreeMap<String, String>,
    /// Settings as a trace has them, with durations in milliseconds. `settings` take precedence.
    #[serde(default)]
    recorded_settings: Value,
    /// The bundled plugins that run beside the one under test.
    #[serde(default)]
    alongside: Vec<String>,
    #[serde(default)]
    servers: Vec<Server>,
    #[serde(default)]
    claims: Vec<String>,
    #[serde(default)]
    crash_sweep: bool,
    /// Holds the case's own writes to all that a real API server demands, applies admission rules and collects garbage.
    #[serde(default)]
    strict: bool,
    starts_at: Option<Timestamp>,
    #[serde(default)]
    assume_logins: bool,
    steps: Vec<Step>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Step {
    /// Keeps the case's writes out of the caches from now on, or lets them through again.
    stale: Option<bool>,
    replies: Vec<Reply>,
    /// Objects to store exactly as they are given, with their UIDs and times.
    restore: Vec<Document>,
    apply: Vec<Document>,
    delete: Vec<Document>,
    /// The only object to reconcile in this step, once.
    reconcile: Option<Document>,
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
        let mut cases: Vec<Case> = crate::yaml::read(file)?;
        ensure!(!cases.is_empty(), "it has no case");
        for case in &mut cases {
            case.servers.iter_mut().try_for_each(|server| server.read_capture(file))?;
            ensure!(case.steps.iter().any(|step| !step.expect.is_empty()), "the case {:?} expects nothing", case.name);
            for step in case.steps.iter().filter(|step| step.reconcile.is_some()) {
                let is_alone = step.wait.is_zero() && !case.crash_sweep;
                ensure!(is_alone, "the case {:?} has `reconcile`, which goes with no `wait` or crash sweep", case.name);
            }
        }
        Ok(cases)
    };
    read().with_context(|| file.display().to_string())
}
