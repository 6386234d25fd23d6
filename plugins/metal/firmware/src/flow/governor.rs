//! A Server or BMC names the one settings object that may write to it.

use std::time::Duration;

use davit_sdk::{Object, Resource, Result, Stored, cache};
use metal_api::{Blocker, Readiness};

use super::{
    Flow,
    pass::{Pause, TargetOf},
};
use crate::{FlowSpec, Stage, Status, Target, status};

/// Nothing wakes a flow when its rival's spec or state changes.
const ASK_AGAIN: Option<Duration> = Some(Duration::from_secs(60));

/// Takes the reference if it is free, or held for a lower version. Otherwise returns why not.
pub fn claim<F: Flow>(flow: &Object<F::Spec>, target: &mut Stored<TargetOf<F>>) -> Result<Option<Pause>> {
    let named = (**target).clone().governor().take().filter(|holder| holder.name != flow.name());
    let rival = named.map(|holder| cache::get::<Object<F::Spec>>(None, &holder.name)).transpose()?.flatten();
    let objection = rival.filter(|rival| rival.spec.target() == flow.spec.target()).and_then(|rival| {
        let theirs = status::read(&rival);
        if rival.spec.version() >= flow.spec.version() {
            Some(Readiness::blocked(Blocker::Superseded, format!("{} applies to {}", rival.key(), target.key())))
        } else {
            let is_mid_change = theirs.stage() == Stage::Running && F::is_committed(&theirs);
            is_mid_change.then(|| Readiness::waiting_for("Turn", format!("{} is in mid-change", rival.key())))
        }
    });
    if objection.is_none() {
        target.update(|target| *target.governor() = Some(flow.name().into()))?;
    }
    Ok(objection.map(|objection| Pause::Rest(objection, ASK_AGAIN)))
}

pub fn resign<S: FlowSpec>(flow: &Object<S>, target: &mut Stored<S::Target>) -> Result<()> {
    target.update(|target| drop(target.governor().take_if(|holder| holder.name == flow.name())))
}
