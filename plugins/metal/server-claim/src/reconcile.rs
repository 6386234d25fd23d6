//! Observes a claim and carries out the steps that `decide` picks.

use std::time::Duration;

use davit_sdk::{
    Condition, Metadata, Next, ObjectRef, Resource, Result, Selector, Stored, cache, cluster, event, runtime,
    stable_hash,
};
use metal_api::{
    BootConfiguration, ClaimPhase, HasConditions, Power, Readiness, ReclaimPolicy, Server, ServerClaim,
    approval::Requests,
    boot::Phase,
    cleaning::{self, Mode},
    installation::{INSTALLED_IMAGE, Installation},
    names, operation,
    record::{Record, annotate},
    tenancy::{self, Workload},
};

use crate::{
    CLAIM_NAME, CLAIM_NAMESPACE, Settings,
    booting::{self, BootStatus},
    candidate::{self, Candidate},
    decide::{self, Facts, Step},
    review,
};

/// The requeue delay of a claim that nothing else would wake.
const REQUEUE: Duration = Duration::from_secs(60);
/// The limit on steps in one reconcile, which is more than any normal sequence needs.
const MAX_STEPS: usize = 8;
const MAINTENANCE_REQUESTED: &str = "MaintenanceRequested";
const BOOTED: &str = "Booted";

pub fn claim(key: &ObjectRef, settings: &Settings) -> Result<Next> {
    let Some(mut claim) = cache::get::<ServerClaim>(key.namespace.as_deref(), &key.name)? else {
        return Ok(Next::Done);
    };
    for _ in 0..MAX_STEPS {
        if let Some(next) =
            take_step(&mut claim, settings).map_err(|error| ServerClaim::report_failure(&mut claim, error))?
        {
            return Ok(next);
        }
    }
    Ok(Next::After(REQUEUE))
}

/// Decides and carries out one step. Returns when to requeue, if the step ends the reconcile.
fn take_step(claim: &mut Stored<ServerClaim>, settings: &Settings) -> Result<Option<Next>> {
    let (server, boot) = (bound_server(claim)?, cache::get::<BootConfiguration>(claim.namespace(), claim.name())?);
    let is_displaced = server.is_none() && is_displaced(claim)?;
    let step = decide::next_step(&Facts { claim, server: server.as_deref(), is_displaced, boot: boot.as_deref() });
    let done = |()| Some(Next::Done);
    match (step, server, boot) {
        (Step::Skip, ..) => return Ok(Some(Next::Done)),
        (Step::Report { is_bound, readiness }, server, boot) => {
            let booting = server.zip(boot).and_then(|(server, boot)| booting::status(&server, &boot));
            return report(claim, is_bound, &readiness, booting).map(done);
        }
        (Step::AddFinalizer, ..) => claim.update(|claim| claim.metadata.add_finalizer(names::CLAIM_FINALIZER))?,
        (Step::RemoveFinalizer, ..) => {
            return claim.update(|claim| claim.metadata.remove_finalizer(names::CLAIM_FINALIZER)).map(done);
        }
        (Step::Bind, ..) => match candidate::find(claim)? {
            Candidate::Found(server) => bind(claim, *server, settings)?,
            Candidate::None(why) => {
                report(claim, false, &why, None)?;
                return Ok(Some(if review::covers(claim) { Next::Done } else { Next::After(REQUEUE) }));
            }
        },
        (Step::MarkMachineLost, ..) => claim.update(|claim| set_machine_label(claim, Some(names::MACHINE_LOST)))?,
        (Step::Release, Some(mut server), _) => {
            server.update(|server| release(server, claim, settings.cleaning.parse().unwrap_or_default()))?;
            event::note(&*server, "Released", &format!("released by {}", tenancy::qualified_name(&claim.full_ref())));
        }
        (Step::RecordBinding, Some(server), _) => record_binding(claim, &server)?,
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
        (Step::UpdateServerSpec, Some(mut server), Some(boot)) => {
            let edit = |server: &mut Server| {
                server.spec.boot_configuration_ref = Some(boot.full_ref());
                server.spec.power = claim.spec.power.clone();
            };
            return server.update(edit).map(done);
        }
        (step, ..) => unreachable!("{step:?} was decided without the objects that it needs"),
    }
    Ok(None)
}

fn set_machine_label(claim: &mut ServerClaim, machine: Option<&str>) {
    claim.metadata.labels.extend(machine.map(|machine| (names::CLAIMED_MACHINE.into(), machine.into())));
}

/// Records the Server's name, its fingerprint and the running image on the claim.
///
/// An operation that is already there when the image is first recorded is dropped. It comes from a manifest that was
/// applied again, or from a release whose claims took no operations, so nobody is asking for it.
fn record_binding(claim: &mut Stored<ServerClaim>, server: &Server) -> Result<()> {
    let running = decide::running_image(claim, server);
    let is_first = running.is_some() && claim.metadata.annotation(names::RUNNING_IMAGE).is_none();
    let is_stale = is_first || decide::has_restored_reimage(claim);
    let stale = operation::requested(&claim.metadata).filter(|_| is_stale).map(str::to_owned);
    let installed = decide::installed_image(claim, server);
    claim.update(|claim| {
        annotate(&mut claim.metadata, INSTALLED_IMAGE, installed.as_deref());
        claim.spec.server_ref = Some(server.name().into());
        set_machine_label(claim, server.metadata.annotation(names::FINGERPRINT));
        annotate(&mut claim.metadata, names::RUNNING_IMAGE, running.as_deref());
        if stale.is_some() {
            operation::mark_done(&mut claim.metadata);
        }
    })?;
    if let Some(stale) = stale {
        event::warn(
            &**claim,
            "OperationIgnored",
            &format!("the operation {stale:?} was requested before the claim had its machine"),
        );
    }
    Ok(())
}

/// The Server that the claim holds. A write whose outcome was unknown can land late and give a claim a second Server.
/// That Server never got a boot configuration or power from the claim, and its own reconciler frees it.
fn bound_server(claim: &ServerClaim) -> Result<Option<Stored<Server>>> {
    // A Server left naming a deleted claim needs a person to free it, so a terminating claim reads its Server live.
    if let Some(name) = claim.spec.server_name().filter(|name| claim.metadata.is_deleting() && !name.is_empty()) {
        return Ok(cluster::get::<Server>(None, name)?.filter(|server| tenancy::holds(claim, server)));
    }
    let naming = cache::search::<Server>().strict().field(CLAIM_NAMESPACE, claim.namespace().unwrap_or_default());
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

fn bind(claim: &mut Stored<ServerClaim>, mut server: Stored<Server>, settings: &Settings) -> Result<()> {
    // A free Server's disk may hold anybody's system, whatever the claim has noted about an earlier one.
    claim.update(|claim| annotate(&mut claim.metadata, INSTALLED_IMAGE, None))?;
    server.update(|server| {
        server.spec.server_claim_ref = Some(claim.full_ref());
        tenancy::record_boot(server, Workload::Nothing);
        // The system of a claim that has had a machine before may be on this disk, after a restore or a new board.
        let has_had_machine = claim.metadata.labels.contains_key(names::CLAIMED_MACHINE)
            || claim.metadata.annotation(names::RUNNING_IMAGE).is_some();
        if settings.boot_url.is_some() && !has_had_machine {
            Installation::allowed(server, &claim.full_ref()).store(&mut server.metadata);
        }
    })?;
    event::note(&*server, "Bound", &format!("bound to {}", tenancy::qualified_name(&claim.full_ref())));
    // This claim may have been woken for another free Server. Requeue a free Server, so that it wakes another claim.
    if let Some(other) = candidate::first_free(&Selector::default(), stable_hash(server.name()), |_| Ok(true))? {
        runtime::wake(&other.key());
    }
    Ok(())
}

fn report(
    claim: &mut Stored<ServerClaim>,
    is_bound: bool,
    readiness: &Readiness,
    booting: Option<BootStatus>,
) -> Result<()> {
    ServerClaim::report(claim, readiness, |claim| {
        let is_bound = is_bound || claim.status.phase == ClaimPhase::Bound;
        claim.status.phase = if is_bound { ClaimPhase::Bound } else { ClaimPhase::Unbound };
        claim.status.observed_generation = claim.metadata.generation;
        let approval_prompt = Requests::of(claim).and_then(|requests| requests.approval_prompt());
        let conditions = &mut claim.status.conditions;
        match booting {
            Some(BootStatus { phase, message }) => conditions.set(Condition::new(
                BOOTED,
                phase == Phase::Running,
                &format!("{phase:?}"),
                &message,
                runtime::now(),
            )),
            None => conditions.remove(BOOTED),
        }
        match approval_prompt {
            Some(it) => {
                conditions.set(Condition::new(MAINTENANCE_REQUESTED, true, "ApprovalNeeded", &it, runtime::now()))
            }
            None => conditions.remove(MAINTENANCE_REQUESTED),
        }
    })
}

/// Releases the Server and sets its power to Off in one write, so that it is never free while still meant to run.
fn release(server: &mut Server, claim: &ServerClaim, cleaning: Mode) {
    // `davit move` leaves its objects ignored, and deleting those says nothing about the machine.
    let phase = match names::is_ignored(claim) || names::is_ignored(server) {
        true => cleaning::Phase::Unconfirmed { why: "its claim was deleted while one of the two was ignored".into() },
        false => cleaning::Phase::Due { is_asked_for: false },
    };
    cleaning::record_release(server, cleaning, phase);
    annotate(&mut server.metadata, Installation::ANNOTATION, None);
    if server.spec.reclaim_policy == ReclaimPolicy::Retain {
        annotate(&mut server.metadata, names::RELEASED, Some("true"));
    } else {
        server.spec.server_claim_ref = None;
    }
    server.spec.boot_configuration_ref = None;
    // A maintenance controls the power, and may be flashing firmware.
    if server.spec.server_maintenance_ref.is_none() {
        server.spec.power = Power::Off;
    }
    if !tenancy::workload(server).is_disposable() {
        tenancy::record_boot(server, Workload::Nothing);
    }
}
