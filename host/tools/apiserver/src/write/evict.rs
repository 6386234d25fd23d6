//! Evicts a Pod, if the status of its PodDisruptionBudget allows that.

use std::time::Duration;

use davit_contract::{Error, ErrorKind, Kind, ObjectRef, Preconditions, Selector};
use serde_json::{Value, json};

use super::{Outcome, Request, document::server_error};
use crate::{
    json::{items, number, set, text, time},
    kinds::Origin,
    list::{labels_of, of_kind},
    metadata::is_deleting,
};

pub static BUDGET: Kind = Kind::new("policy/v1", "PodDisruptionBudget");

impl Request<'_> {
    pub(super) fn evict(&self, how: &Preconditions) -> Result<Outcome, Error> {
        if self.kind.origin != Origin::BuiltIn("Pod") {
            return Err(self.no_subresource("eviction"));
        }
        let mut pod = self.existing()?.clone();
        let budget = self.charge_budget()?;
        let condition = json!({
            "type": "DisruptionTarget",
            "status": "True",
            "reason": "EvictionByEvictionAPI",
            "message": "Eviction API: evicting",
            "lastProbeTime": null,
        });
        self.set_condition(&mut pod, condition);
        Ok(Outcome { budget, ..self.delete(pod, how)? })
    }

    /// Returns the Pod's budget with one disruption fewer, or `None` if the eviction counts against none.
    fn charge_budget(&self) -> Result<Option<(ObjectRef, Value)>, Error> {
        let pod = self.old;
        if is_deleting(pod) || matches!(text(&pod["status"]["phase"]), "Pending" | "Succeeded" | "Failed") {
            return Ok(None);
        }
        let labels = labels_of(pod);
        let covering = of_kind(&self.api.objects, &BUDGET).filter(|(target, budget)| {
            let selector = serde_json::from_value::<Selector>(budget["spec"]["selector"].clone());
            target.namespace == self.target.namespace && selector.is_ok_and(|it| it.matches(&labels))
        });
        let (target, budget) = match covering.collect::<Vec<_>>()[..] {
            [] => return Ok(None),
            [only] => only,
            _ => return Err(server_error("This pod has more than one PodDisruptionBudget")),
        };
        let count = |field: &str| number(&budget["status"][field]);
        let is_ready =
            items(&pod["status"]["conditions"]).iter().any(|it| it["type"] == "Ready" && it["status"] == "True");
        let is_healthy = count("currentHealthy") >= count("desiredHealthy") && count("desiredHealthy") > 0;
        if !is_ready && (is_healthy || budget["spec"]["unhealthyPodEvictionPolicy"] == "AlwaysAllow") {
            return Ok(None);
        }
        let refusal =
            ErrorKind::Unreachable.because("Cannot evict pod as it would violate the pod's disruption budget.");
        if count("observedGeneration") < number(&budget["metadata"]["generation"]) {
            return Err(refusal.with_retry_after(Duration::from_secs(10)));
        }
        let left = count("disruptionsAllowed") - 1;
        if left < 0 {
            return Err(refusal);
        }
        let mut charged = budget.clone();
        let status = json!({"disruptionsAllowed": left, "disruptedPods": {&self.target.name: time(self.now)}});
        json_patch::merge(&mut charged["status"], &status);
        if left == 0 {
            let condition = json!({
                "type": "DisruptionAllowed",
                "status": "False",
                "reason": "InsufficientPods",
                "message": "",
                "observedGeneration": count("observedGeneration"),
            });
            self.set_condition(&mut charged, condition);
        }
        Ok(Some((target.clone(), charged)))
    }

    fn set_condition(&self, object: &mut Value, mut condition: Value) {
        let mut conditions = items(&object["status"]["conditions"]).to_vec();
        condition["lastTransitionTime"] = time(self.now).into();
        match conditions.iter_mut().find(|it| it["type"] == condition["type"]) {
            Some(earlier) if earlier["status"] == condition["status"] => {}
            Some(earlier) => *earlier = condition,
            None => conditions.push(condition),
        }
        set(&mut object["status"], "conditions", conditions);
    }
}
