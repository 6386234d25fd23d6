//! Observes a claim and carries out the steps that `decide` picks.

use std::time::Duration;

use davit_sdk::{Metadata, Next, ObjectRef, Resource, Result, Stored, cache, cluster, runtime, stable_hash};
use metal_api::{
    BootConfiguration, ClaimPhase, HasConditions, Power, Readiness, ReclaimPolicy, Server, ServerClaim, names,
};

use crate::{
    CLAIM_NAME, CLAIM_NAMESPACE,
    candidate::{self, Candidate},
    decide::{self, Step},
};

/// A free Server wakes a claim. This only keeps the reason for waiting current.
const EXPLAIN_AGAIN: Duration = Duration::from_secs(60);

pub fn reconcile(key: &ObjectRef) -> Result<Next> {
    let Some(mut claim) = cache::get::<ServerClaim>(key.namespace.as_deref(), &key.name)? else {
        return Ok(Next::Done);
    };
    if claim.metadata.is_deleting() {
        finalize(&mut claim).map(|()| Next::Done).map_err(|error| ServerClaim::report_failure(&mut claim, error))
    } else if names::is_ignored(&*claim) {
        Ok(Next::Done)
    } else {
        advance(&mut claim).map_err(|error| ServerClaim::report_failure(&mut claim, error))
    }
}

fn advance(claim: &mut Stored<ServerClaim>) -> Result<Next> {
    claim.update(|claim| claim.metadata.add_finalizer(names::CLAIM_FINALIZER))?;
    let mut server = match held_server(claim)? {
        Some(server) => server,
        None => match candidate::find(claim)? {
            Candidate::Found(server) => bind(claim, *server)?,
            Candidate::None(why) => return report(claim, false, &why).map(|()| Next::After(EXPLAIN_AGAIN)),
        },
    };
    loop {
        let boot = cache::get::<BootConfiguration>(claim.namespace(), claim.name())?;
        let spec = decide::boot_spec(claim, &server);
        match (decide::next_step(claim, &server, boot.as_deref()), boot) {
            (Step::NameServer, _) => claim.update(|claim| claim.spec.server_ref = Some(server.name().into()))?,
            (Step::Report { is_bound, readiness }, _) => {
                return report(claim, is_bound, &readiness).map(|()| Next::Done);
            }
            (Step::CreateBootConfiguration, _) | (_, None) => {
                let metadata = Metadata::named(claim.namespace(), claim.name()).owned_by(&**claim);
                cluster::create(&BootConfiguration::new(metadata, spec))?;
            }
            (Step::DiscardBootConfiguration, Some(boot)) => return boot.delete().map(|()| Next::Done),
            (Step::UpdateBootConfiguration, Some(mut boot)) => {
                boot.update(|boot| {
                    boot.metadata.set_controller(&**claim);
                    boot.spec = spec;
                })?;
                // If an admission webhook rewrites the spec, trying again at once would never end.
                return Ok(Next::Done);
            }
            (Step::Instruct, Some(boot)) => {
                server.update(|server| {
                    server.spec.boot_configuration_ref = Some(boot.full_ref());
                    server.spec.power = claim.spec.power.clone();
                })?;
                return Ok(Next::Done);
            }
        }
    }
}

fn servers_naming(claim: &ServerClaim) -> Result<Vec<Stored<Server>>> {
    cache::search().field(CLAIM_NAMESPACE, claim.namespace().unwrap_or_default()).field(CLAIM_NAME, claim.name()).all()
}

/// A write whose outcome was unknown can land late and leave a claim with a second Server. That
/// one was never instructed, and the Server's own reconciler frees it.
fn held_server(claim: &ServerClaim) -> Result<Option<Stored<Server>>> {
    Ok(servers_naming(claim)?.into_iter().find(|server| decide::holds(claim, server)))
}

fn bind(claim: &ServerClaim, mut server: Stored<Server>) -> Result<Stored<Server>> {
    server.update(|server| server.spec.server_claim_ref = Some(claim.full_ref()))?;
    // This claim may have been woken for another Server, whose offer would now go unused.
    if let Some(other) = candidate::free_servers().first_from(stable_hash(server.name()), |_| Ok(true))? {
        runtime::wake(&other.key());
    }
    Ok(server)
}

fn report(claim: &mut Stored<ServerClaim>, is_bound: bool, readiness: &Readiness) -> Result<()> {
    ServerClaim::report(claim, readiness, |claim| {
        let is_bound = is_bound || claim.status.phase == ClaimPhase::Bound;
        claim.status.phase = if is_bound { ClaimPhase::Bound } else { ClaimPhase::Unbound };
        claim.status.observed_generation = claim.metadata.generation;
    })
}

fn finalize(claim: &mut Stored<ServerClaim>) -> Result<()> {
    if !claim.metadata.has_finalizer(names::CLAIM_FINALIZER) {
        return Ok(());
    }
    for mut server in servers_naming(claim)?.into_iter().filter(|server| decide::holds(claim, server)) {
        server.update(release)?;
    }
    if let Some(boot) =
        cache::get::<BootConfiguration>(claim.namespace(), claim.name())?.filter(|boot| claim.controls(&**boot))
    {
        boot.delete()?;
    }
    claim.update(|claim| claim.metadata.remove_finalizer(names::CLAIM_FINALIZER))
}

/// One write, so that the Server is never free while it is still meant to run.
fn release(server: &mut Server) {
    if server.spec.reclaim_policy == ReclaimPolicy::Retain {
        server.metadata.annotations.insert(names::RELEASED.into(), "true".into());
    } else {
        server.spec.server_claim_ref = None;
    }
    server.spec.boot_configuration_ref = None;
    if server.spec.server_maintenance_ref.is_some() {
        // The power belongs to the maintenance, which may be flashing firmware.
        server.metadata.annotations.insert(names::POWER_OFF_AFTER_MAINTENANCE.into(), "true".into());
    } else {
        server.spec.power = Power::Off;
    }
}
