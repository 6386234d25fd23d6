//! Decides what to write and in which order, before anything is written.

use std::collections::{BTreeSet, HashSet};

use kube::{ResourceExt, api::DynamicObject};

use crate::{
    compare::Comparison,
    object::{Id, Objects, Uids, claims_and_maintenances, uid},
    pause,
};

/// One object to create or finish in the target.
pub struct Step<'a> {
    pub id: &'a Id,
    pub original: &'a DynamicObject,
    /// The paused copy that an earlier move has left, which is finished instead of created.
    pub unfinished: Option<&'a DynamicObject>,
    /// Whether the copy stays paused because its claim or maintenance is not moved. An operator would free an active
    /// one.
    pub stays_paused: bool,
}

impl Step<'_> {
    pub fn creates(&self) -> bool {
        self.unfinished.is_none()
    }
}

#[derive(Default)]
pub struct Plan<'a> {
    /// The steps, in groups that are created in order. An object needs only the UIDs of earlier waves.
    pub waves: Vec<Vec<Step<'a>>>,
    /// The objects that the target already has, with the same contents.
    pub equal: Vec<&'a Id>,
    /// The UIDs of the objects that the target already has.
    pub uids: Uids,
    pub warnings: Vec<String>,
}

impl<'a> Plan<'a> {
    /// Plans the move of `originals` to a target that has the objects `present`. Fails with every reason not to move.
    pub fn new(originals: &'a Objects, present: &'a Objects, namespace: Option<&str>) -> Result<Self, Vec<String>> {
        let comparison = Comparison::between(originals, present);
        let moving: HashSet<_> = originals.values().map(uid).collect();
        let (mut plan, mut steps, mut problems) = (Self::default(), Vec::new(), Vec::new());
        for (id, original) in originals {
            let existing = present.get(id);
            if let Some(problem) = obstacle(original, existing, &comparison) {
                problems.push(format!("{id} {problem}"));
            }
            plan.uids.extend(existing.map(|existing| (uid(original).into(), uid(existing).into())));
            if existing.is_some_and(|existing| !pause::is_paused(existing)) {
                plan.equal.push(id);
                continue;
            }
            for owner in original.owner_references().iter().filter(|owner| !moving.contains(owner.uid.as_str())) {
                plan.warnings.push(format!("{id} loses its owner {} {}, which is not moved", owner.kind, owner.name));
            }
            let absent = claims_and_maintenances(original).into_iter().find(|referent| {
                !originals.contains_key(referent)
                    && !present.contains_key(referent)
                    && is_needed(referent, id, original, namespace)
            });
            plan.warnings
                .extend(absent.iter().map(|referent| format!("{id} stays paused until {referent} is moved too")));
            steps.push(Step { id, original, unfinished: existing, stays_paused: absent.is_some() });
        }
        match in_waves(steps) {
            Ok(waves) => plan.waves = waves,
            Err(circle) => problems.extend(circle.iter().map(|step| format!("{} has a circle of owners", step.id))),
        }
        if problems.is_empty() { Ok(plan) } else { Err(problems) }
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step<'a>> {
        self.waves.iter().flatten()
    }
}

fn obstacle(original: &DynamicObject, existing: Option<&DynamicObject>, comparison: &Comparison) -> Option<String> {
    let is_deleting = |object: &DynamicObject| object.metadata.deletion_timestamp.is_some();
    match existing {
        _ if is_deleting(original) => Some("is being deleted in the source; wait until it is gone".into()),
        _ if pause::is_paused(original) => Some("is left in the source from an unfinished move".into()),
        Some(existing) if is_deleting(existing) => Some("is being deleted in the target".into()),
        _ => comparison.difference(original, existing?).map(|field| format!("differs in the target, at {field}")),
    }
}

/// Whether the object must stay paused while a claim or maintenance that it names is missing from the target.
fn is_needed(referent: &Id, id: &Id, object: &DynamicObject, namespace: Option<&str>) -> bool {
    match id.kind.as_str() {
        // A released Server goes on naming the claim that is gone.
        "Server" => object.data["status"]["state"] != "Released" || referent.kind != "ServerClaim",
        _ => namespace.is_some_and(|moved| referent.namespace.as_deref() != Some(moved)),
    }
}

/// Orders the steps so that owners come before their dependents. A claim also comes before its Server, because that
/// reference cannot be corrected later, unless the Server owns the claim. Fails with the steps that a circle of owners
/// leaves without an order.
fn in_waves(mut waiting: Vec<Step>) -> Result<Vec<Vec<Step>>, Vec<Step>> {
    let mut waves = Vec::new();
    while !waiting.is_empty() {
        let uids: HashSet<_> = waiting.iter().map(|step| uid(step.original)).collect();
        let claims: BTreeSet<_> = waiting.iter().map(|step| step.id).filter(|id| id.kind == "ServerClaim").collect();
        let has_owners =
            |step: &Step| step.original.owner_references().iter().all(|owner| !uids.contains(owner.uid.as_str()));
        let has_all = |step: &Step| {
            has_owners(step) && claims_and_maintenances(step.original).iter().all(|referent| !claims.contains(referent))
        };
        let is_next: &dyn Fn(&Step) -> bool = if waiting.iter().any(has_all) { &has_all } else { &has_owners };
        let wave: Vec<_> = waiting.extract_if(.., |step| is_next(step)).collect();
        if wave.is_empty() {
            return Err(waiting);
        }
        waves.push(wave);
    }
    Ok(waves)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Builds objects from their kind, name, owner and contents. Each object's UID is its name.
    fn objects<const N: usize>(described: [(&str, &str, Option<&str>, Value); N]) -> Objects {
        let build = |(kind, name, owner, mut object): (&str, &str, Option<&str>, Value)| {
            let owner = owner.map(|uid| json!([{"apiVersion": "v1", "kind": "Any", "name": uid, "uid": uid}]));
            object["metadata"]["uid"] = name.into();
            object["metadata"]["ownerReferences"] = json!(owner);
            let namespace = (kind == "ServerClaim").then(|| "team".into());
            (Id { kind: kind.into(), namespace, name: name.into() }, serde_json::from_value(object).unwrap())
        };
        described.map(build).into()
    }

    fn claimed(state: &str) -> Value {
        json!({"spec": {"serverClaimRef": {"namespace": "team", "name": "claim"}}, "status": {"state": state}})
    }

    fn order(originals: &Objects) -> Result<String, Vec<String>> {
        let nothing = Objects::new();
        let names = |wave: &Vec<Step>| wave.iter().map(|step| step.id.name.as_str()).collect::<Vec<_>>().join(" ");
        Ok(Plan::new(originals, &nothing, None)?.waves.iter().map(names).collect::<Vec<_>>().join(", "))
    }

    #[test]
    fn owners_and_claims_come_first() {
        let originals = objects([
            ("BIOSSettings", "bios", Some("server"), json!({})),
            ("BMC", "bmc", Some("endpoint"), json!({})),
            ("Endpoint", "endpoint", None, json!({})),
            ("Server", "server", Some("bmc"), claimed("Reserved")),
            ("ServerClaim", "claim", Some("bmc"), json!({})),
        ]);
        assert_eq!(order(&originals).unwrap(), "endpoint, bmc, claim, server, bios");
    }

    #[test]
    fn a_server_that_owns_its_claim_comes_first() {
        let originals = objects([
            ("Server", "server", None, claimed("Reserved")),
            ("ServerClaim", "claim", Some("server"), json!({})),
        ]);
        assert_eq!(order(&originals).unwrap(), "server, claim");
    }

    #[test]
    fn every_obstacle_is_reported() {
        let originals = objects([
            ("BMC", "a", Some("a"), json!({})),
            ("BMC", "b", None, json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}})),
            ("BMC", "c", None, pause::pausing_patch()),
        ]);
        let expected = [
            "BMC b is being deleted in the source; wait until it is gone",
            "BMC c is left in the source from an unfinished move",
            "BMC a has a circle of owners",
        ];
        assert_eq!(order(&originals).unwrap_err(), expected);
    }

    #[test]
    fn a_server_stays_paused_without_the_claim_that_holds_it() {
        let (claim, nothing) = (objects([("ServerClaim", "claim", None, json!({}))]), Objects::new());
        for (state, present, stays_paused) in
            [("Reserved", &nothing, true), ("Reserved", &claim, false), ("Released", &nothing, false)]
        {
            let originals = objects([("Server", "server", None, claimed(state))]);
            let plan = Plan::new(&originals, present, Some("other")).unwrap();
            assert_eq!(plan.waves[0][0].stays_paused, stays_paused, "{state}, {} present", present.len());
        }
    }
}
