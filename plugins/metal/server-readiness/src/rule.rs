//! Reconciles one rule: wakes the Servers whose taints its creation or deletion changes.

use std::time::Duration;

use davit_sdk::{Next, Resource, Result, Stored, cache, runtime};
use metal_api::{
    HasConditions, Readiness, Server, ServerReadinessRule, names,
    record::{Record, annotate},
};
use serde::{Deserialize, Serialize};

use crate::taints;

pub const FINALIZER: &str = "readiness.metal.ironcore.dev/cleanup-taints";
/// How many Servers one call looks at, which keeps it within the host's limits in a fleet of any size.
const PAGE_SIZE: u32 = 500;
/// Pages overlap by this many Servers, since deleting a Server moves the later ones forward.
const OVERLAP: u32 = 50;

/// How far a sweep over the Servers has come.
#[derive(Serialize, Deserialize)]
struct Sweep {
    deleting: bool,
    offset: u32,
}

impl Record for Sweep {
    const ANNOTATION: &str = "davit.dev/sweep";
}

pub fn reconcile(name: &str, rules: &[Stored<ServerReadinessRule>]) -> Result<Next> {
    let Some(mut rule) = rules.iter().find(|rule| rule.name() == name).cloned() else { return Ok(Next::Done) };
    let deleting = rule.metadata.is_deleting();
    if !deleting {
        if names::is_ignored(&*rule) {
            return Ok(Next::Done);
        }
        rule.update(|rule| rule.metadata.add_finalizer(FINALIZER))?;
    }
    let offset = Sweep::of(&*rule).filter(|sweep| sweep.deleting == deleting).map_or(0, |sweep| sweep.offset);
    let mut outdated = cache::search::<Server>().page(offset, PAGE_SIZE + OVERLAP)?;
    outdated.retain(|server| {
        let mut edited = (**server).clone();
        taints::apply(rules, &mut edited);
        edited != **server
    });
    outdated.iter().for_each(|server| runtime::wake(&server.key()));
    if deleting && !outdated.is_empty() {
        return Ok(Next::After(Duration::from_secs(1)));
    }
    if offset + PAGE_SIZE < cache::search::<Server>().count()? {
        rule.update(|rule| Sweep { deleting, offset: offset + PAGE_SIZE }.store(&mut rule.metadata))?;
        return Ok(Next::After(Duration::ZERO));
    }
    if deleting {
        return rule.update(|rule| rule.metadata.remove_finalizer(FINALIZER)).map(|()| Next::Done);
    }
    let readiness = match rule.spec.server_selector.validate() {
        Ok(()) => Readiness::ready("Applied", "the selected Servers are tainted while they lack the conditions"),
        Err(cause) => Readiness::stuck("InvalidSelector", format!("serverSelector selects nothing: {cause}")),
    };
    ServerReadinessRule::report(&mut rule, &readiness, |rule| annotate(&mut rule.metadata, Sweep::ANNOTATION, None))?;
    Ok(Next::Done)
}
