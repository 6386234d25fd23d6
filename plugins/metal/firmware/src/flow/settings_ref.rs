//! Maintains the reference in a Server's or BMC's spec that names the one settings flow that may write to it.

use std::time::Duration;

use davit_sdk::{Object, Resource, Result, Stored, cache};
use metal_api::{Blocker, Readiness};

use super::{
    Flow,
    pass::{Requeue, TargetOf},
};
use crate::{FlowSpec, Stage, Status, Target, status};

/// A flow polls at this interval, because no watch wakes it when a competing flow's spec or state changes.
const RECHECK_INTERVAL: Option<Duration> = Some(Duration::from_secs(60));

/// Points the target's reference at this flow, unless it names a competing flow that has at least the same version or
/// is in mid-change. In that case, returns the reason to wait.
pub fn acquire<F: Flow>(flow: &Object<F::Spec>, target: &mut Stored<TargetOf<F>>) -> Result<Option<Requeue>> {
    let named = (**target).clone().settings_ref().take().filter(|holder| holder.name != flow.name());
    let rival = named.map(|holder| cache::get::<Object<F::Spec>>(None, &holder.name)).transpose()?.flatten();
    let objection = rival.filter(|rival| rival.spec.target() == flow.spec.target()).and_then(|rival| {
        let theirs = status::read(&rival);
        if rival.spec.version() >= flow.spec.version() {
            Some(Readiness::blocked(Blocker::Superseded, format!("{} applies to {}", rival.key(), target.key())))
        } else {
            let is_mid_change = theirs.stage() == Stage::Running && F::is_committed(&theirs);
            is_mid_change.then(|| {
                Readiness::waiting_for(
                    "Turn",
                    format!("waiting for {} to finish the change that it has started", rival.key()),
                )
            })
        }
    });
    if objection.is_none() {
        target.update(|target| *target.settings_ref() = Some(flow.name().into()))?;
    }
    Ok(objection.map(|objection| Requeue::WithoutDeadline(objection, RECHECK_INTERVAL)))
}

pub fn release<S: FlowSpec>(flow: &Object<S>, target: &mut Stored<S::Target>) -> Result<()> {
    target.update(|target| drop(target.settings_ref().take_if(|holder| holder.name == flow.name())))
}
