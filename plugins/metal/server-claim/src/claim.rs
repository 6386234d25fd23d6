//! Observes a claim and carries out the steps that `decide` picks.

use std::time::Duration;

use davit_sdk::{
    Condition, Metadata, Next, ObjectRef, Resource, Result, Stored, cache, cluster, event, runtime, stable_hash,
};
use metal_api::{
    BootConfiguration, ClaimPhase, HasConditions, Power, Readiness, ReclaimPolicy, Server, ServerClaim,
    approval::Requests,
    names, operation,
    record::{Record, annotate},
    tenancy::{self, Runs},
};

use crate::{
    CLAIM_NAME, CLAIM_NAMESPACE,
    candidate::{self, Candidate},
    decide::{self, Facts, Step},
};

/// A free Server wakes a claim. This only keeps the reason for waiting current.
const EXPLAIN_AGAIN: Duration = Duration::from_secs(60);
/// More than the longest run of steps that can follow each other without waiting.
const MAX_STEPS: usize = 8;
const MAINTENANCE_REQUESTED: &str = "MaintenanceRequested";

pub fn reconcile(key: &ObjectRef) -> Result<Next> {
    let Some(mut claim) = cache::get::<ServerClaim>(key.namespace.as_deref(), &key.name)? else {
        return Ok(Next::Done);
    };
    for _ in 0..MAX_STEPS {
        if let Some(next) = take_step(&mut claim).map_err(|error| ServerClaim::report_failure(&mut claim, error))? {
            return Ok(next);
        }
    }
    Ok(Next::After(EXPLAIN_AGAIN))
}

/// Returns when to come back, if the step ends the pass.
fn take_step(claim: &mut Stored<ServerClaim>) -> Result<Option<Next>> {
    let (server, boot) = (held_server(claim)?, cache::get::<BootConfiguration>(claim.namespace(), claim.name())?);
    let is_displaced = server.is_none() && is_displaced(claim)?;
    let step = decide::next_step(&Facts { claim, server: server.as_deref(), is_displaced, boot: boot.as_deref() });
    let done = |()| Some(Next::Done);
    match (step, server, boot) {
        (Step::Leave, ..) => return Ok(Some(Next::Done)),
        (Step::Report { is_bound, readiness }, ..) => return report(claim, is_bound, &readiness).map(done),
        (Step::AddFinalizer, ..) => claim.update(|claim| claim.metadata.add_finalizer(names::CLAIM_FINALIZER))?,
        (Step::RemoveFinalizer, ..) => {
            return claim.update(|claim| claim.metadata.remove_finalizer(names::CLAIM_FINALIZER)).map(done);
        }
        (Step::Bind, ..) => match candidate::find(claim)? {
            Candidate::Found(server) => bind(claim, *server)?,
            Candidate::None(why) => return report(claim, false, &why).map(|()| Some(Next::After(EXPLAIN_AGAIN))),
        },
        (Step::NoteLoss, ..) => claim.update(|claim| note_machine(claim, Some(names::MACHINE_LOST)))?,
        (Step::Release, Some(mut server), _) => server.update(release)?,
        (Step::NoteServer, Some(server), _) => note_server(claim, &server)?,
        (Step::CreateBootConfiguration, Some(server), _) => {
            let metadata = Metadata::named(claim.namespace(), claim.name()).owned_by(&**claim);
            cluster::create(&BootConfiguration::new(metadata, decide::boot_spec(claim, &server)))?;
        }
        (Step::DeleteBootConfiguration, _, Some(boot)) => boot.delete()?,
        (Step::UpdateBootConfiguration, Some(server), Some(mut boot)) => {
            boot.update(|boot| {
                boot.metadata.set_controller(&**claim);
                boot.spec = decide::boot_spec(claim, &server);
            })?;
            // If an admission webhook rewrites the spec, trying again at once would never end.
            return Ok(Some(Next::Done));
        }
        (Step::Instruct, Some(mut server), Some(boot)) => {
            let instruct = |server: &mut Server| {
                server.spec.boot_configuration_ref = Some(boot.full_ref());
                server.spec.power = claim.spec.power.clone();
            };
            return server.update(instruct).map(done);
        }
        (step, ..) => unreachable!("{step:?} was decided without the objects that it needs"),
    }
    Ok(None)
}

fn note_machine(claim: &mut ServerClaim, machine: Option<&str>) {
    claim.metadata.labels.extend(machine.map(|machine| (names::CLAIMED_MACHINE.into(), machine.into())));
}

/// An operation that is older than the first note is dropped. It comes from a manifest that was applied again, or from
/// a time when claims took no operations, and nobody is asking for it now.
fn note_server(claim: &mut Stored<ServerClaim>, server: &Server) -> Result<()> {
    let running = decide::running_image(claim, server);
    let is_first = running.is_some() && claim.metadata.annotation(names::RUNNING_IMAGE).is_none();
    let stale = operation::requested(&claim.metadata).filter(|_| is_first).map(str::to_owned);
    claim.update(|claim| {
        claim.spec.server_ref = Some(server.name().into());
        note_machine(claim, server.metadata.annotation(names::FINGERPRINT));
        annotate(&mut claim.metadata, names::RUNNING_IMAGE, running.as_deref());
        if stale.is_some() {
            operation::mark_done(&mut claim.metadata);
        }
    })?;
    if let Some(stale) = stale {
        event::warn(&**claim, "OperationIgnored", &format!("{stale:?} was there before the claim had its machine"));
    }
    Ok(())
}

/// A write whose outcome was unknown can land late and leave a claim with a second Server. That
/// one was never instructed, and the Server's own reconciler frees it.
fn held_server(claim: &ServerClaim) -> Result<Option<Stored<Server>>> {
    // A Server that is left with the name waits for a person, so a claim that ends does not trust the cache.
    if let Some(name) = claim.spec.server_name().filter(|name| claim.metadata.is_deleting() && !name.is_empty()) {
        return Ok(cluster::get::<Server>(None, name)?.filter(|server| tenancy::holds(claim, server)));
    }
    let naming = cache::search::<Server>().field(CLAIM_NAMESPACE, claim.namespace().unwrap_or_default());
    Ok(naming.field(CLAIM_NAME, claim.name()).all()?.into_iter().find(|server| tenancy::holds(claim, server)))
}

fn is_displaced(claim: &ServerClaim) -> Result<bool> {
    let server = claim.spec.server_name().map(|name| cache::get::<Server>(None, name)).transpose()?.flatten();
    let Some((server, tenant)) = server.as_deref().and_then(|server| Some((server, tenancy::tenant(server)?))) else {
        return Ok(false);
    };
    Ok(cache::get::<ServerClaim>(tenant.namespace(), tenant.name())?
        .is_some_and(|other| tenancy::holds(&other, server)))
}

fn bind(claim: &ServerClaim, mut server: Stored<Server>) -> Result<()> {
    server.update(|server| {
        server.spec.server_claim_ref = Some(claim.full_ref());
        tenancy::record_boot(server, Runs::Nothing);
    })?;
    // This claim may have been woken for another Server, whose offer would now go unused.
    if let Some(other) = candidate::free_servers().first_from(stable_hash(server.name()), |_| Ok(true))? {
        runtime::wake(&other.key());
    }
    Ok(())
}

fn report(claim: &mut Stored<ServerClaim>, is_bound: bool, readiness: &Readiness) -> Result<()> {
    ServerClaim::report(claim, readiness, |claim| {
        let is_bound = is_bound || claim.status.phase == ClaimPhase::Bound;
        claim.status.phase = if is_bound { ClaimPhase::Bound } else { ClaimPhase::Unbound };
        claim.status.observed_generation = claim.metadata.generation;
        let question = Requests::of(claim).and_then(|requests| requests.question());
        let conditions = &mut claim.status.conditions;
        match question {
            Some(it) => {
                conditions.set(Condition::new(MAINTENANCE_REQUESTED, true, "ApprovalNeeded", &it, runtime::now()))
            }
            None => conditions.remove(MAINTENANCE_REQUESTED),
        }
    })
}

/// One write, so that the Server is never free while it is still meant to run.
fn release(server: &mut Server) {
    if server.spec.reclaim_policy == ReclaimPolicy::Retain {
        annotate(&mut server.metadata, names::RELEASED, Some("true"));
    } else {
        server.spec.server_claim_ref = None;
    }
    server.spec.boot_configuration_ref = None;
    // During a maintenance the power belongs to that, and it may be flashing firmware.
    if server.spec.server_maintenance_ref.is_none() {
        server.spec.power = Power::Off;
    }
    if !tenancy::runs(server).is_vacant() {
        tenancy::record_boot(server, Runs::Nothing);
    }
}
