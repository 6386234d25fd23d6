//! What a Set has done and would do to each machine, and how that is printed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use davit_common::text::table;
use davit_sdk::Object;
use jiff::Timestamp;
use metal_api::{Bmc, Firmware, MaintenancePolicy, Server, tenancy};
use metal_firmware::{FlowSpec, Target};
use metal_rollout::{
    Caches, Pace, SetSpec, Summary, child, for_each_kind,
    member::{self, Member, MemberState},
    plan::{self, Plan},
    spec_error,
};
use serde::Serialize;

use crate::{caches::ClusterCaches, set::Set};

#[derive(Serialize)]
pub struct Report {
    set: String,
    /// The reason and message that the Set's Ready condition has, or would have.
    reason: String,
    message: String,
    pub machines: Vec<Machine>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Machine {
    pub name: String,
    model: String,
    pub state: &'static str,
    pub message: String,
    /// What is left to do, if anything.
    pub change: Option<String>,
    /// The wave in which a machine that waits would start, from 1.
    wave: Option<u32>,
    /// The claims on the machine, as `namespace/name`.
    tenants: Vec<String>,
    reboots: bool,
    needs_approval: bool,
}

impl Report {
    pub fn of(set: &Set, caches: &ClusterCaches) -> Result<Self> {
        let report = for_each_kind!(report_kind(set, caches)).into_iter().flatten().next();
        report.expect("a Set is of one of the kinds").with_context(|| set.to_string())
    }

    pub fn plan_lines(&self) -> Vec<String> {
        let mut due = Vec::from_iter(self.machines.iter().filter(|machine| machine.change.is_some()));
        due.sort_by_key(|machine| (machine.wave.is_none(), machine.wave));
        let waved = || due.iter().filter(|machine| machine.wave.is_some());
        let rebooting = BTreeSet::from_iter(waved().filter(|it| it.reboots).flat_map(|it| &it.tenants));
        let summary = format!(
            "{}: selected {}, to change {}, waves {}, claims that would reboot {}",
            self.set,
            self.machines.len(),
            waved().count(),
            waved().filter_map(|machine| machine.wave).max().unwrap_or(0),
            rebooting.len(),
        );
        let row = |machine: &&Machine| {
            let Machine { name, model, change, wave, state, message, .. } = machine;
            let note = if wave.is_some() { String::new() } else { format!("{state}: {message}") };
            let wave = wave.map_or("-".into(), |wave| wave.to_string());
            vec![
                wave,
                name.clone(),
                model.clone(),
                change.clone().unwrap_or_default(),
                machine.tenancy(),
                note.trim_end_matches(": ").into(),
            ]
        };
        let note =
            (self.machines.is_empty() || self.reason == "Halted").then(|| format!("{}: {}", self.reason, self.message));
        [summary]
            .into_iter()
            .chain(note)
            .chain(titled(["WAVE", "MACHINE", "MODEL", "CHANGE", "TENANT", "NOTE"], due.iter().map(row)))
            .collect()
    }

    pub fn status_lines(&self) -> Vec<String> {
        let shown = self.machines.iter().filter(|machine| !["Done", "Waiting", "OtherModel"].contains(&machine.state));
        let rows = shown.map(|it| vec![it.name.clone(), it.state.into(), it.message.clone()]);
        let summary = format!("{}: {}: {}", self.set, self.reason, self.message);
        [summary].into_iter().chain(titled(["MACHINE", "STATE", "MESSAGE"], rows)).collect()
    }
}

/// The lines of a table with these titles, or none if it has no rows.
fn titled<const N: usize>(titles: [&str; N], rows: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let rows = Vec::from_iter([titles.map(String::from).to_vec()].into_iter().chain(rows));
    table(&rows).filter(|_| rows.len() > 1).collect()
}

impl Machine {
    fn tenancy(&self) -> String {
        let effect = if self.reboots { "reboots" } else { "keeps running" };
        let when = if self.needs_approval { "once approved" } else { "unasked" };
        if self.tenants.is_empty() { "none".into() } else { format!("{} {effect}, {when}", self.tenants.join(" ")) }
    }
}

fn report_kind<S: SetSpec>(set: &Set, caches: &ClusterCaches) -> Option<Result<Report>> {
    (set.kind == S::KIND).then(|| report::<S>(set.to_string(), &serde_json::from_value(set.object.clone())?, caches))
}

fn report<S: SetSpec>(title: String, set: &Object<S>, caches: &ClusterCaches) -> Result<Report> {
    if let Some(fault) = spec_error(&set.spec) {
        bail!("{}", fault.message());
    }
    let (pace, template) = (Pace::of(&set.spec), child::spec_for(set, "").unwrap_or_default());
    let members = member::observe(caches, set, &pace, Timestamp::now())?;
    let plan = Plan::new(&pace.rollout, &members);
    let readiness = Summary::of(&members, &plan).readiness(plan.wait_reason.as_ref());
    let mut machines = BTreeMap::new();
    for (name, member) in members.iter().filter(|(_, member)| member.is_selected) {
        machines.insert(name.clone(), describe(name, member, &template, caches)?);
    }
    for (name, wave) in
        plan::waves(&pace.rollout, members, |name| machines.get(name).is_some_and(|it| it.change.is_some()))
    {
        machines.entry(name).and_modify(|machine| machine.wave = Some(wave));
    }
    let (reason, message) = (readiness.reason().into(), readiness.message().into());
    Ok(Report { set: title, reason, message, machines: machines.into_values().collect() })
}

fn describe<F: FlowSpec>(name: &str, member: &Member, template: &F, caches: &ClusterCaches) -> Result<Machine> {
    let mut servers = Vec::new();
    for row in &member.machine.servers {
        servers.extend(caches.get::<Server>(&row.name)?);
    }
    let running = match servers.first().map(|server| &server.status) {
        _ if !F::Target::IS_ONE_SERVER => caches.get::<Bmc>(name)?.and_then(|bmc| bmc.status.firmware_version),
        Some(status) if template.component().is_empty() => status.bios_version.clone(),
        Some(status) => {
            let chosen = status.firmware.iter().filter(|part| part.is_chosen_by(template.component()));
            Firmware::version_of(chosen, template.version()).map(Into::into)
        }
        None => None,
    };
    let change = match template.update() {
        _ if matches!(member.state, MemberState::Done { .. } | MemberState::Soaking { .. }) => None,
        Some(update) => {
            let running = running.unwrap_or("unknown".into());
            let versions = Vec::from_iter(update.releases_after(&running).into_iter().map(|release| release.version));
            (!versions.is_empty()).then(|| format!("{running} -> {}", versions.join(" -> ")))
        }
        // Only the BMC knows the present values, and the wanted ones may be secret.
        None => Some(format!("set {}, where they differ", template.attribute_names().join(" "))),
    };
    Ok(Machine {
        name: name.into(),
        model: member.machine.model.clone(),
        state: member.state.name(),
        message: member.message().into(),
        change,
        wave: None,
        tenants: servers.iter().filter_map(tenancy::tenant).map(tenancy::qualified_name).collect(),
        reboots: F::Target::IS_ONE_SERVER,
        needs_approval: template.terms().server_maintenance_policy != MaintenancePolicy::Enforced,
    })
}
