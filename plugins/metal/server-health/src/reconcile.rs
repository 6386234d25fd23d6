//! Follows a machine's summaries of its health, and reads its parts only when there is cause to.

use std::time::Duration;

use davit_sdk::{
    Cause, Condition, Next, Resource, Result, Stored, cache, event,
    runtime::{self, Level},
};
use metal_api::{
    Server, ServerClaim, Taint, TaintEffect,
    health::{HEALTHY, Health, TAINT_KEY},
    names,
    record::{Record, annotate},
    tenancy,
};
use metal_machine::{
    LONG_LIVED,
    access::{OpenServer, open_server},
    links,
};

use crate::{
    survey::Survey,
    verdict::{self, Faults},
};

/// The chassis is polled once in this many intervals, which keeps an idle machine below 1.1 requests an interval.
const CHASSIS_INTERVALS: u32 = 12;
/// An unhealthy machine's parts are read once in this many intervals, since a repair need not change a summary.
const REPAIR_INTERVALS: u32 = 5;
const SUMMARIES: [&str; 6] = [
    "/Status/Health",
    "/Status/HealthRollup",
    "/MemorySummary/Status/Health",
    "/MemorySummary/Status/HealthRollup",
    "/ProcessorSummary/Status/Health",
    "/ProcessorSummary/Status/HealthRollup",
];

struct Findings {
    health: Health,
    message: String,
    faults: Faults,
    is_interrupted: bool,
}

pub fn server(name: &str, cause: Cause, interval: Duration) -> Result<Next> {
    if managed(name)?.is_none() {
        return Ok(Next::Done);
    }
    let findings = match examine(name, cause, interval) {
        Ok(findings) => findings,
        // The plugin `server` reports a system that cannot be read. The last verdict stands meanwhile.
        Err(error) => return Ok(Next::After(error.retry_after.unwrap_or_default().max(interval))),
    };
    // A survey takes seconds, in which others may have written to the Server.
    let Some(mut server) = managed(name)? else { return Ok(Next::Done) };
    let before = server.status.conditions.get(HEALTHY).cloned();
    server.update(|server| {
        findings.iter().for_each(|findings| record(findings, server));
        keep_taint(server);
    })?;
    if let Some(condition) = server.status.conditions.get(HEALTHY) {
        announce(&*server, before.as_ref(), condition);
    }
    tell_tenant(&server)?;
    let is_settled = findings.is_none_or(|it| it.health == Health::Ok && !it.is_interrupted);
    Ok(if is_settled { Next::Done } else { Next::After(interval * REPAIR_INTERVALS) })
}

fn managed(name: &str) -> Result<Option<Stored<Server>>> {
    Ok(cache::get::<Server>(None, name)?.filter(|server| {
        let is_duplicate = server.metadata.annotation(names::DUPLICATE_OF).is_some();
        server.spec.system_uri().is_some()
            && !(is_duplicate || names::is_ignored(&**server) || server.metadata.is_deleting())
    }))
}

/// Returns `None` if there is no cause to read the parts. That spares a healthy fleet when the operator starts.
fn examine(name: &str, cause: Cause, interval: Duration) -> Result<Option<Findings>> {
    let Some(OpenServer { server, bmc, system }) = open_server(name)? else { return Ok(None) };
    let system = bmc.watch(&system, interval, interval, &SUMMARIES)?.success()?;
    let seldom = interval * CHASSIS_INTERVALS;
    let chassis = links(&system["Links"]["Chassis"])
        .next()
        .and_then(|link| bmc.watch(link, seldom, seldom, &SUMMARIES[..2]).ok());
    let chassis = chassis.map(|reply| reply.body).unwrap_or_default();
    let [own, around] = [&system, &chassis].map(|resource| verdict::worst_of(resource, &SUMMARIES));
    let recorded = Health::of(&server);
    if cause == Cause::Start && recorded == Some(Health::Ok) && own.max(around) == Health::Ok {
        return Ok(None);
    }
    // The first survey shares the reads that discovery has made.
    let mut survey = Survey::new(&bmc, if recorded.is_none() { LONG_LIVED } else { Duration::ZERO });
    let faults = Faults::of(&*server).unwrap_or_default().after(&survey.listings(&system));
    let (health, message) = verdict::judge(own, &faults, || survey.latest_alarm(&system));
    if let Some(error) = &survey.interruption {
        runtime::log(Level::Warn, &format!("not all parts could be read: {error}"));
    }
    Ok(Some(Findings { health, message, faults, is_interrupted: survey.interruption.is_some() }))
}

fn record(Findings { health, message, faults, .. }: &Findings, server: &mut Server) {
    server.status.conditions.set(Condition::new(
        HEALTHY,
        *health == Health::Ok,
        health.as_str(),
        message,
        runtime::now(),
    ));
    if faults.0.is_empty() {
        annotate(&mut server.metadata, Faults::ANNOTATION, None);
    } else {
        faults.store(&mut server.metadata);
    }
}

/// The taint's value tells it from one that a ServerReadinessRule keeps under the same key.
fn keep_taint(server: &mut Server) {
    let ours =
        Taint { key: TAINT_KEY.into(), value: Some(Health::Critical.as_str().into()), effect: TaintEffect::NoBind };
    if Health::of(server) != Some(Health::Critical) {
        server.spec.taints.retain(|taint| !taint.is_same_as(&ours));
    } else if !server.spec.taints.iter().any(|taint| taint.is_same_as(&ours)) {
        server.spec.taints.push(ours);
    }
}

/// Copies the condition to the claim. A claim whose machine has always been healthy gets none.
fn tell_tenant(server: &Server) -> Result<()> {
    let Some((tenant, condition)) = tenancy::tenant(server).zip(server.status.conditions.get(HEALTHY)) else {
        return Ok(());
    };
    let Some(mut claim) = cache::get::<ServerClaim>(tenant.namespace(), tenant.name())? else { return Ok(()) };
    let before = claim.status.conditions.get(HEALTHY).cloned();
    if tenancy::holds(&claim, server) && (before.is_some() || !condition.holds()) {
        claim.update(|claim| claim.status.conditions.set(condition.clone()))?;
        announce(&*claim, before.as_ref(), condition);
    }
    Ok(())
}

fn announce(about: &impl Resource, before: Option<&Condition>, now: &Condition) {
    match before {
        Some(before) if before.message == now.message => {}
        _ if !now.holds() => event::warn(about, "Unhealthy", &now.message),
        Some(_) => event::note(about, "Healthy", &now.message),
        None => {}
    }
}
