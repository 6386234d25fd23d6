//! The view that an address opens: one object, or one problem.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use davit_api::Mode;
use davit_common::text::printable;
use davit_contract::{ObjectRef, Resource};
use davit_rollout::{ClusterCaches, Report, Set};
use metal_api::{Bmc, Server, ServerClaim};
use serde::Serialize;

use super::{Item, Mark, PROBLEM, Section, address};
use crate::{
    facts::{BMC_ADDRESS, Fact},
    fleet::{FLOWS, Fleet, Rows, SETS},
    kinds,
    overview::{PluginRow, PolicyRow},
    problem,
    row::Row,
    words::{capitalised, spelled_out},
};

/// The states of a rollout's machines, with those that need a person first.
const MEMBER_STATES: [&str; 10] =
    ["Failed", "Unhealthy", "Held", "PassedOver", "Skipped", "InProgress", "Soaking", "Waiting", "Done", "OtherModel"];
const STUCK_MEMBER_STATES: usize = 5;

#[derive(Default, Serialize)]
pub struct View {
    title: String,
    /// The object whose history belongs below.
    object: Option<ObjectRef>,
    mark: Option<Mark>,
    lines: Vec<String>,
    facts: Vec<LinkedFact>,
    sections: Vec<Section>,
}

#[derive(Serialize)]
struct LinkedFact {
    #[serde(flatten)]
    fact: Fact,
    address: Option<String>,
}

impl View {
    pub async fn at(address: &str, fleet: &Fleet, rollouts: &ClusterCaches) -> Result<Self> {
        let (kind, rest) = address.split_once('/').context("This address names nothing.")?;
        if kind == PROBLEM {
            return Ok(Self::of_problem(rest, &fleet.rows()));
        }
        let (namespace, name) = rest.split_once('/').map_or((None, rest), |(namespace, name)| (Some(namespace), name));
        // A Policy can hold an object of any kind.
        let (key, row) = match fleet.kind(kind).map(|kind| kind.object(namespace, name)) {
            Some(key) => (key.clone(), fleet.rows().get(&key).cloned()),
            None => {
                let key = kinds::resolve(&fleet.client, kind).await?.0.object(namespace, name);
                let json = fleet.cluster.get(&key).await.map_err(|error| anyhow!(printable(error.message)))?;
                let object = json.map(|json| serde_json::from_slice(&json)).transpose()?;
                (key.clone(), object.map(|object| Row::new(key, &object)))
            }
        };
        let missing = || Self { lines: vec!["It does not exist.".into()], ..Self::default() };
        let view = row.map_or_else(missing, |row| Self::of_object(&row, fleet, rollouts));
        Ok(Self { title: key.to_string(), object: Some(key), ..view })
    }

    fn of_problem(cause: &str, rows: &Rows) -> Self {
        let found = problem::find(rows).into_iter().find(|problem| problem.cause == cause);
        let extent = found.as_ref().map_or("Nothing has this problem now.".into(), |problem| problem.extent());
        let mut kinds = BTreeMap::<String, Vec<Item>>::new();
        for it in found.iter().flat_map(|problem| &problem.objects) {
            let item = Item { lines: vec![capitalised(&it.message)], ..Item::link(&it.object) };
            kinds.entry(it.object.kind.kind.to_string()).or_default().push(item);
        }
        let sections = kinds.into_iter().map(|(kind, items)| Section::new(kind, items)).collect();
        Self { title: cause.into(), lines: vec![extent], sections, ..Self::default() }
    }

    fn of_object(row: &Row, fleet: &Fleet, rollouts: &ClusterCaches) -> Self {
        let sections = match row.kind.as_str() {
            "Server" | "BMC" => machine_sections(row, &fleet.rows()),
            "Policy" => PolicyRow::of(fleet, row).map(policy_sections).unwrap_or_default(),
            "Plugin" => PluginRow::of(fleet, row).map(plugin_sections).unwrap_or_default(),
            kind if SETS.contains(&kind) => rollout_sections(row, fleet, rollouts),
            _ => Vec::new(),
        };
        let lines = vec![row.headline(), row.verdict()];
        Self { mark: Mark::of(row), lines, facts: linked_facts(row, &fleet.rows()), sections, ..Self::default() }
    }
}

/// An object's own facts, and for a Server the address that its BMC has.
pub(super) fn facts_of(row: &Row, rows: &Rows) -> Vec<Fact> {
    let bmc = row.links.machine.iter().filter_map(|machine| rows.get(machine)).filter(|_| row.kind == "Server");
    let address = bmc.flat_map(|bmc| &bmc.facts).filter(|fact| fact.name == BMC_ADDRESS);
    row.facts.iter().chain(address).cloned().collect()
}

fn linked_facts(row: &Row, rows: &Rows) -> Vec<LinkedFact> {
    let plain = |name, value| LinkedFact { fact: Fact { name, value }, address: None };
    let linked = |name, key: &ObjectRef| LinkedFact {
        address: Some(address(&key.to_string())),
        ..plain(name, key.to_string().split_once(' ').unwrap_or_default().1.into())
    };
    let claim = row.claim.as_ref().map(|name| ServerClaim::KIND.object(row.claim_namespace.as_deref(), name));
    let machine = row.links.machine.iter().map(|it| linked(if it.kind == Bmc::KIND { "BMC" } else { "Server" }, it));
    let owner = row.links.owner.iter().filter(|owner| rows.contains_key(owner) && owner.kind != Bmc::KIND);
    let health = row.health.iter().map(|it| plain("Health", format!("{}: {}", it.reason, it.message)));
    let labels = Vec::from_iter(row.labels.iter().map(|(key, value)| format!("{key}={value}"))).join(", ");
    (claim.iter().map(|claim| linked("Tenant", claim)).chain(health))
        .chain(facts_of(row, rows).into_iter().map(|fact| plain(fact.name, fact.value)))
        .chain(machine)
        .chain(owner.map(|owner| linked("Made by", owner)))
        .chain((!labels.is_empty()).then(|| plain("Labels", labels)))
        .collect()
}

/// A Server's work includes that on its BMC.
fn machine_sections(machine: &Row, rows: &Rows) -> Vec<Section> {
    let keys = [Some(machine.key()), machine.links.machine.clone()];
    let related =
        Vec::from_iter(rows.values().filter(|it| it.links.machine.is_some() && keys.contains(&it.links.machine)));
    let of_kinds = |kinds: &[&str]| {
        Vec::from_iter(related.iter().filter(|it| kinds.contains(&it.kind.as_str())).map(|it| Item::of(it)))
    };
    vec![
        Section::new("Firmware and settings", of_kinds(&FLOWS)),
        Section::new("Maintenances", of_kinds(&["ServerMaintenance"])),
        Section::new("Servers", of_kinds(if machine.kind == "BMC" { &["Server"] } else { &[] })),
    ]
}

fn rollout_sections(row: &Row, fleet: &Fleet, caches: &ClusterCaches) -> Vec<Section> {
    // A Set that cannot be planned says why in its Ready condition.
    let report = fleet.object(&row.key()).and_then(Set::of).and_then(|set| Report::of(&set, caches).ok());
    let machines = report.map(|report| report.machines).unwrap_or_default();
    let kind = if row.kind.starts_with("BMC") { Bmc::KIND } else { Server::KIND };
    let section = |(rank, state)| {
        let items = Vec::from_iter(machines.iter().filter(|it| it.state == state).map(|it| Item {
            status: it.change.clone().unwrap_or_default(),
            mark: (rank < STUCK_MEMBER_STATES).then_some(Mark::Stuck),
            lines: vec![capitalised(&it.message)],
            ..Item::link(&kind.named(&it.name))
        }));
        Section::new(format!("{} ({})", spelled_out(state), items.len()), items)
    };
    MEMBER_STATES.into_iter().enumerate().map(section).collect()
}

fn policy_sections(policy: PolicyRow) -> Vec<Section> {
    let errors =
        policy.errors.iter().map(|it| Item { title: capitalised(it), mark: Some(Mark::Stuck), ..Item::default() });
    let verb = if policy.mode == Mode::Enforce { "holds" } else { "would hold" };
    let held = policy.holding.iter().map(|it| Item {
        title: it.object.clone(),
        address: Some(address(&it.object)),
        lines: vec![format!("The rule {} {verb} this: {}", it.rule, it.effect)],
        ..Item::default()
    });
    let is_cut = policy.held > policy.holding.len() as i64;
    let shown = if is_cut { format!("; these are the first {}", policy.holding.len()) } else { String::new() };
    let title = format!("It {}{shown}", policy.effect());
    vec![Section::new("Errors", errors), Section::new(title, held).or("")]
}

fn plugin_sections(plugin: PluginRow) -> Vec<Section> {
    let notes = plugin.notes().into_iter().map(|note| Item { title: capitalised(&note), ..Item::default() });
    let differences = plugin.shadow.iter().flat_map(|shadow| &shadow.differences).map(|it| Item {
        title: it.object.clone(),
        address: Some(address(&it.object)),
        lines: [vec![format!("Active: {}", it.active), format!("Shadow: {}", it.candidate)], it.fields.clone()]
            .concat(),
        ..Item::default()
    });
    vec![Section::new("Notes", notes), Section::new("Where the shadow differs", differences)]
}
