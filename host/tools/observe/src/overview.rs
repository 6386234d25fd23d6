//! The state of the whole fleet at a glance, which `davit status` prints and the page shows.

use std::collections::BTreeMap;

use davit_api::{Holding, Mode, Plugin, PluginStatus, Policy, ShadowStatus, Stranded};
use serde::Serialize;
use serde_json::Value;

use crate::{
    fleet::{FLOWS, Fleet, LIFECYCLE, Rows, SETS},
    problem::{self, Problem},
    pulse::Liveness,
    row::Row,
    words::counted,
};

#[derive(Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    /// Why the overview may be out of date, if it may be.
    pub stale: Option<String>,
    /// The replica that is known to be at work.
    pub operator: Option<String>,
    /// The number of Servers in each state.
    pub servers: BTreeMap<String, usize>,
    pub rollouts: Vec<Rollout>,
    pub plugins: Vec<PluginRow>,
    /// The Policies that are holding an effect.
    pub policies: Vec<PolicyRow>,
    /// The BMCs that cannot be reached or used.
    pub bmcs: Vec<Row>,
    pub stuck: Vec<Row>,
    pub problems: Vec<Problem>,
}

#[derive(PartialEq, Serialize)]
pub struct Rollout {
    #[serde(flatten)]
    pub row: Row,
    pub done: i64,
    pub total: i64,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PluginRow {
    #[serde(flatten)]
    pub row: Row,
    pub version: Option<String>,
    pub digest: Option<String>,
    pub source: Option<String>,
    pub last_error: Option<String>,
    pub shadow: Option<ShadowStatus>,
    pub stranded: Option<Stranded>,
}

#[derive(PartialEq, Serialize)]
pub struct PolicyRow {
    pub name: String,
    pub mode: Mode,
    pub held: i64,
    pub holding: Vec<Holding>,
    /// What is wrong with its rules.
    pub errors: Vec<String>,
}

impl Overview {
    /// `rows` are the fleet's, or a part of them.
    pub fn of(fleet: &Fleet, rows: &Rows) -> Self {
        let operator = if let Liveness::Live(replica) = fleet.pulse.liveness() { Some(replica) } else { None };
        let mut overview =
            Self { stale: fleet.staleness(), operator, problems: problem::find(rows), ..Self::default() };
        for row in rows.values() {
            if row.kind == "Server" {
                *overview.servers.entry(if row.state.is_empty() { "New" } else { &row.state }.into()).or_default() += 1;
            }
            match row.kind.as_str() {
                "Plugin" => overview.plugins.extend(PluginRow::of(fleet, row)),
                "Policy" => overview.policies.extend(PolicyRow::of(fleet, row).filter(|policy| policy.held > 0)),
                kind if SETS.contains(&kind) => overview.rollouts.extend(Rollout::of(fleet, row)),
                _ if !row.stuck => {}
                "BMC" => overview.bmcs.push(row.clone()),
                kind if LIFECYCLE.contains(&kind) || FLOWS.contains(&kind) => overview.stuck.push(row.clone()),
                _ => {}
            }
        }
        overview
    }
}

impl Rollout {
    /// Reads a Set's progress. The kinds of Set name their status counters alike, except for a suffix.
    fn of(fleet: &Fleet, row: &Row) -> Option<Self> {
        let set: Value = fleet.object(&row.key())?;
        let counter = |prefix| {
            let mut fields = set["status"].as_object().into_iter().flatten();
            fields.find(|(name, _)| name.starts_with(prefix)).and_then(|(_, count)| count.as_i64()).unwrap_or_default()
        };
        // The Ready message's count is preferred, because the counters include children that finished an earlier template.
        let done = row.message.split_once(" of ").and_then(|(done, _)| done.parse().ok());
        Some(Self { done: done.unwrap_or(counter("completed")), total: counter("fullyLabeled"), row: row.clone() })
    }
}

impl PluginRow {
    pub fn of(fleet: &Fleet, row: &Row) -> Option<Self> {
        let status = fleet.object::<Plugin>(&row.key())?.status;
        let row = Row { stuck: status.fault().is_some(), ..row.clone() };
        let PluginStatus { version, digest, source, last_error, shadow, stranded, .. } = status;
        Some(Self { row, version, digest, source, last_error, shadow, stranded })
    }

    /// The reason of its Ready condition, which it lacks until the leader has written its status.
    pub fn state(&self) -> &str {
        if self.row.ready.is_some() { &self.row.reason } else { "NotReportedYet" }
    }

    /// Its last error, what its shadow has found, and the objects that wait for it.
    pub fn notes(&self) -> Vec<String> {
        let shadow = (self.shadow.iter())
            .map(|it| format!("{} differs for {} of its objects in {} calls", it.version, it.differing, it.calls));
        let stranded = (self.stranded.iter())
            .map(|it| format!("{} objects have its finalizer, and {} wait for it", it.count, it.waiting));
        self.last_error.iter().cloned().chain(shadow).chain(stranded).collect()
    }
}

impl PolicyRow {
    pub fn of(fleet: &Fleet, row: &Row) -> Option<Self> {
        let Policy { spec, status, .. } = fleet.object(&row.key())?;
        let errors = status.errors.iter().map(ToString::to_string).collect();
        Some(Self { name: row.name.clone(), mode: spec.mode, held: status.held, holding: status.holding, errors })
    }

    /// What the Policy does at present. One in Audit mode holds nothing.
    pub fn effect(&self) -> String {
        let held = if self.held == 0 { "nothing".into() } else { counted(self.held as usize, "object") };
        match self.mode {
            Mode::Enforce => format!("holds {held}"),
            Mode::Audit => format!("only audits, and would hold {held}"),
        }
    }
}
