//! Deletion: preconditions, the garbage collector's finalizers, and grace periods.

use davit_contract::{Error, ErrorKind, Preconditions, Propagation};
use jiff::Timestamp;
use serde_json::Value;

use super::{Outcome, Request};
use crate::{
    json::{items, number, set, text, time_after},
    kinds::{NAMESPACE, Origin},
    metadata::{FOREGROUND, ORPHAN, finalizers, is_deleting},
};

/// Whether an object is being deleted, and waits neither for a finalizer nor for its grace period.
pub fn is_finished(object: &Value) -> bool {
    is_deleting(object)
        && finalizers(object).is_empty()
        && number(&object["metadata"]["deletionGracePeriodSeconds"]) == 0
}

pub fn mark_deleted(object: &mut Value, now: Timestamp, grace_seconds: i64) {
    set(&mut object["metadata"], "deletionTimestamp", time_after(now, grace_seconds));
    set(&mut object["metadata"], "deletionGracePeriodSeconds", grace_seconds);
}

impl Request<'_> {
    pub(super) fn delete(&self, mut object: Value, how: &Preconditions) -> Result<Outcome, Error> {
        let is_namespace = self.api.is_strict && self.target.kind == NAMESPACE;
        if is_namespace && ["default", "kube-system", "kube-public"].contains(&self.target.name.as_str()) {
            return Err(ErrorKind::Denied.because(format!("{} may not be deleted", self.target)));
        }
        self.check_preconditions(how)?;
        let is_waiting = number(&object["metadata"]["deletionGracePeriodSeconds"]) > 0;
        if is_waiting || is_deleting(&object) && self.awaits_namespace_controller(&object) {
            return Ok(Outcome::of(object));
        }
        if !matches!(self.kind.origin, Origin::BuiltIn("Event" | "events.Event")) {
            set_collector_finalizer(&mut object, how.propagation_policy.unwrap_or(Propagation::Background));
        }
        if !is_deleting(&object) {
            let grace_seconds = self.grace_seconds();
            mark_deleted(&mut object, self.now, grace_seconds);
            let generation = number(&object["metadata"]["generation"]);
            if generation > 0 && self.kind.origin != Origin::Undefined {
                set(&mut object["metadata"], "generation", generation + 1);
            }
            if self.target.kind == NAMESPACE {
                set(&mut object["status"], "phase", "Terminating");
            }
            if self.awaits_namespace_controller(&object) {
                set(&mut object["metadata"], "deletionGracePeriodSeconds", Value::Null);
            }
        }
        let is_gone = is_finished(&object) && !self.awaits_namespace_controller(&object);
        Ok(Outcome { is_gone, ..Outcome::of(object) })
    }

    pub(super) fn awaits_namespace_controller(&self, object: &Value) -> bool {
        self.api.is_strict && self.target.kind == NAMESPACE && !items(&object["spec"]["finalizers"]).is_empty()
    }

    fn check_preconditions(&self, how: &Preconditions) -> Result<(), Error> {
        let differs = |field: &str, expected: &Option<String>| {
            expected.as_ref().is_some_and(|expected| self.old["metadata"][field] != *expected)
        };
        if differs("uid", &how.uid) || differs("resourceVersion", &how.resource_version) {
            return Err(self.conflict("does not meet the preconditions"));
        }
        Ok(())
    }

    /// A Pod that runs on a node stays until its kubelet has stopped it.
    fn grace_seconds(&self) -> i64 {
        let (spec, phase) = (&self.old["spec"], text(&self.old["status"]["phase"]));
        let is_running = self.kind.origin == Origin::BuiltIn("Pod")
            && spec["nodeName"].is_string()
            && !matches!(phase, "Succeeded" | "Failed");
        if self.api.is_strict && is_running { number(&spec["terminationGracePeriodSeconds"]) } else { 0 }
    }
}

/// The operator always names a propagation, which replaces any that an earlier request or a finalizer has chosen.
fn set_collector_finalizer(object: &mut Value, propagation: Propagation) {
    let wanted = match propagation {
        Propagation::Background => None,
        Propagation::Foreground => Some(FOREGROUND),
        Propagation::Orphan => Some(ORPHAN),
    };
    let mut list = finalizers(object).to_vec();
    list.retain(|it| Some(text(it)) == wanted || it != FOREGROUND && it != ORPHAN);
    let missing = wanted.map(Value::from).filter(|wanted| !list.contains(wanted));
    list.extend(missing);
    if list != finalizers(object) {
        set(&mut object["metadata"], "finalizers", Some(list).filter(|list| !list.is_empty()));
    }
}
