//! Tracks which maintenances the owner of each claim has approved.

use std::{collections::BTreeMap, time::Duration};

use davit_contract::ObjectRef;
use serde_json::Value;

use super::{
    Author, Machine,
    ledger::{Change, Ledger, text},
};
use crate::objects::*;

const YES: [&str; 9] = ["true", "yes", "approved", "approve", "1", "y", "ok", "on", ""];
/// The spec fields in which maintenances and firmware flows say what they will do to a machine.
const WORK: [&str; 5] =
    ["/spec/serverBootConfigurationTemplate", "/spec/version", "/spec/image", "/spec/settings", "/spec/settingsFlow"];

struct Approval {
    claim: ObjectRef,
    maintenance: ObjectRef,
    ended: Option<Duration>,
}

#[derive(Default)]
pub struct Approvals(Vec<Approval>);

impl Approvals {
    pub fn covers(&self, claim: &ObjectRef, maintenance: &ObjectRef) -> bool {
        self.0.iter().any(|approval| approval.claim == *claim && approval.maintenance == *maintenance)
    }

    pub fn forget_ended_before(&mut self, time: Duration) {
        self.0.retain(|approval| approval.ended.is_none_or(|end| end >= time));
    }

    /// Updates the approvals after a write. `holds` lists the maintenances that have begun, whose approval an edit of
    /// the work does not end.
    pub fn follow(&mut self, change: &Change, ledger: &Ledger, holds: &BTreeMap<ObjectRef, Machine>) {
        if change.target.kind == CLAIM {
            return self.follow_claim(change, ledger);
        }
        let is_edit = !change.old.is_null() && !change.new.is_null();
        let changes_power = change.author == Author::Person && change.differs_at("/spec/serverPower");
        let changes_work = is_edit && (changes_power || WORK.iter().any(|pointer| change.differs_at(pointer)));
        for approval in &mut self.0 {
            let is_target = approval.maintenance == *change.target;
            let is_owner = || is_owned_by(ledger.get(&approval.maintenance), change.new);
            let is_outdated = changes_work && !holds.contains_key(&approval.maintenance) && (is_target || is_owner());
            if is_outdated || (is_target && change.has_ended()) {
                approval.ended.get_or_insert(change.now);
            }
        }
    }

    fn follow_claim(&mut self, change: &Change, ledger: &Ledger) {
        let [old, new] = [change.old, change.new].map(answer_on);
        if change.author != Author::Person || change.new.is_null() || old == new {
            return;
        }
        for approval in self.0.iter_mut().filter(|approval| approval.claim == *change.target) {
            approval.ended.get_or_insert(change.now);
        }
        let approved = new.into_iter().flat_map(|answer| approved_by(answer, change.new, ledger));
        self.0.extend(approved.map(|maintenance| Approval { claim: change.target.clone(), maintenance, ended: None }));
    }
}

/// The owner's answer, under either name, as an annotation or as a label.
fn answer_on(claim: &Value) -> Option<&str> {
    let places = ["annotations", "labels"].map(|place| &claim["metadata"][place]);
    places
        .iter()
        .find_map(|place| place[APPROVAL].as_str().or(place["metal.ironcore.dev/maintenance-approved"].as_str()))
}

/// Returns the maintenances that an answer approves, out of those that the claim lists for its owner. If the claim has
/// no list, a yes approves every maintenance of its Server.
fn approved_by(answer: &str, claim: &Value, ledger: &Ledger) -> Vec<ObjectRef> {
    let is_yes = YES.contains(&answer.trim().to_lowercase().as_str());
    let listed = text(&claim["metadata"]["annotations"]["davit.dev/maintenance-requests"]);
    let Ok(requests) = serde_json::from_str::<Vec<Value>>(listed) else {
        let waiting = ledger.all(MAINTENANCE).filter(|(_, it)| it["spec"]["serverRef"] == claim["spec"]["serverRef"]);
        return waiting.filter(|_| is_yes).map(|(key, _)| key.clone()).collect();
    };
    let chosen = requests.iter().filter(|request| is_yes || answer.split(',').any(|id| request["id"] == id.trim()));
    let names = chosen.filter_map(|request| text(&request["maintenance"]).split_once('/'));
    names.map(|(namespace, name)| MAINTENANCE.object(Some(namespace), name)).collect()
}
