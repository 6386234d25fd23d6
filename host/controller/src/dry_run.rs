//! `--dry-run`: calls run as usual, but their effects are only reported.
//!
//! Plugins record an intent before they act, so stopping at the first write would hide what
//! matters. A call therefore goes on as if its writes had worked, up to its first action on a BMC.

use std::{
    collections::{BTreeMap, HashMap},
    sync::atomic::{AtomicI64, Ordering::Relaxed},
    time::Duration,
};

use bytes::Bytes;
use davit_address::Origin;
use davit_contract::{Change, Fetch, Method, ObjectRef, Write};
use davit_gate::AUDIT;
use davit_services::{Fault, Outcome, RedfishWrite, Reply, ServiceResult};
use davit_trace::HostRequest;
use parking_lot::Mutex;
use serde_json::{Value, json};

/// A call is ended at this many effects, in case it loops until it sees one of them happen.
const MAX_EFFECTS: usize = 32;
const TOTALS_INTERVAL: Duration = Duration::from_secs(2);
const MIN_REQUEUE: Duration = Duration::from_secs(60);

/// The most disruptive effect that a call would have, in rising order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Impact {
    #[default]
    Nothing,
    Kubernetes,
    OtherRequest,
    Power,
    Firmware,
}

/// The effects that one call would have.
#[derive(Clone, Default, PartialEq)]
struct Plan {
    effects: Vec<String>,
    impact: Impact,
}

/// Takes the effects of one call, and shows the call its objects as they would be after those effects.
#[derive(Default)]
pub struct DryRunCall {
    plan: Plan,
    written: HashMap<ObjectRef, Option<Bytes>>,
    /// The Redfish patches by URL. Later reads show them, since plugins read a resource back after changing it.
    patches: Vec<(String, Value)>,
}

impl DryRunCall {
    pub fn has_effects(&self) -> bool {
        !self.plan.effects.is_empty()
    }

    pub fn as_written(&self, target: &ObjectRef) -> Option<Option<Bytes>> {
        self.written.get(target).cloned()
    }

    pub fn write(&mut self, write: Write, before: Option<Bytes>) -> ServiceResult<Bytes> {
        self.note(write.to_string(), Impact::Kubernetes)?;
        let before = before.and_then(|json| serde_json::from_slice(&json).ok());
        let unknown = json!({"metadata": {"name": write.target.name, "uid": "dry-run", "resourceVersion": "0"}});
        let after = Bytes::from(davit_gate::predict(&write.change, &before.unwrap_or(unknown)).to_string());
        self.written.insert(write.target, (!matches!(write.change, Change::Delete(_))).then(|| after.clone()));
        Ok(after)
    }

    pub fn send(&mut self, origin: &Origin, write: &RedfishWrite) -> ServiceResult<Reply> {
        let (path, body) =
            (write.link.path().to_ascii_lowercase(), serde_json::from_slice::<Value>(&write.body).unwrap_or_default());
        let impact =
            if path.contains("/updateservice") || path.ends_with("manager.reset") || body.get("Attributes").is_some() {
                Impact::Firmware
            } else if path.contains(".reset") || body.get("PowerState").is_some() {
                Impact::Power
            } else {
                Impact::OtherRequest
            };
        self.note(HostRequest::redfish_write(origin, write).to_string(), impact)?;
        // The call goes on past a plain patch such as a boot override, since a power-on usually follows.
        if (write.method, impact) == (Method::Patch, Impact::OtherRequest) {
            self.patches.push((format!("{origin}{}", write.link), body));
            return Ok(Reply { status: 204, location: None, body: Vec::new() });
        }
        Err(Fault::DryRun.into())
    }

    /// Reports an HTTP effect and ends the call, since the server's reply cannot be predicted.
    pub fn fetch(&mut self, request: &Fetch) -> Fault {
        self.note(request.to_string(), Impact::OtherRequest).err().unwrap_or(Fault::DryRun)
    }

    pub fn as_patched(&self, url: &str, mut reply: Reply) -> Reply {
        for (_, patch) in self.patches.iter().filter(|(patched, _)| patched == url) {
            let mut body = serde_json::from_slice(&reply.body).unwrap_or_default();
            json_patch::merge(&mut body, patch);
            reply.body = body.to_string().into();
        }
        reply
    }

    fn note(&mut self, effect: String, impact: Impact) -> Result<(), Fault> {
        self.plan.effects.push(effect);
        self.plan.impact = self.plan.impact.max(impact);
        if self.plan.effects.len() < MAX_EFFECTS { Ok(()) } else { Err(Fault::DryRun) }
    }
}

/// Lengthens a call's requeue. Nothing changes in a dry run, so a plugin that polls for its effect would never stop.
pub fn slow_down(result: Result<Outcome, Fault>) -> Result<Outcome, Fault> {
    match result {
        Err(Fault::DryRun) => Ok(Outcome::AgainAfter(MIN_REQUEUE)),
        Ok(Outcome::AgainAfter(wait)) => Ok(Outcome::AgainAfter(wait.max(MIN_REQUEUE))),
        other => other,
    }
}

/// What a dry run has found: the latest plan for each plugin and object.
#[derive(Default)]
pub struct DryRunReport {
    plans: Mutex<BTreeMap<(String, Option<ObjectRef>), Plan>>,
    calls: AtomicI64,
}

impl DryRunReport {
    /// Keeps the plan of a call that has ended, and logs it if it is new.
    pub(crate) fn add(&self, plugin: &str, key: Option<ObjectRef>, DryRunCall { plan, .. }: DryRunCall) {
        self.calls.fetch_add(1, Relaxed);
        let object = key.as_ref().map(|key| tracing::field::display(key.to_string()));
        if self.plans.lock().insert((plugin.into(), key), plan.clone()).unwrap_or_default() != plan {
            let (next, then) =
                plan.effects.split_first().map_or(("nothing", String::new()), |(next, then)| (next, then.join("; ")));
            tracing::info!(target: AUDIT, plugin, object, next, then, weight = ?plan.impact, "dry run");
        }
    }

    /// Returns how many calls there were, and the effects for each object that would have any.
    pub fn plans(&self) -> (i64, BTreeMap<String, Vec<String>>) {
        let plans = self.plans.lock();
        let busy = plans.iter().filter(|(_, plan)| !plan.effects.is_empty());
        let name = |key: &Option<ObjectRef>| key.as_ref().map_or("an informer's event".into(), ToString::to_string);
        (self.calls.load(Relaxed), busy.map(|((_, key), plan)| (name(key), plan.effects.clone())).collect())
    }

    /// Logs the totals whenever they have changed, until it is aborted.
    pub async fn log_totals(&self) {
        let mut logged = None;
        loop {
            tokio::time::sleep(TOTALS_INTERVAL).await;
            let totals @ [settled, kubernetes_only, other_requests, power, firmware] = self.totals();
            if logged.replace(totals) != Some(totals) {
                tracing::info!(target: AUDIT, firmware, power, other_requests, kubernetes_only, settled, "dry run totals");
            }
        }
    }

    /// Counts the objects by their highest [`Impact`].
    fn totals(&self) -> [usize; 5] {
        let (plans, mut impacts) = (self.plans.lock(), BTreeMap::<_, Impact>::new());
        for ((_, key), plan) in plans.iter() {
            impacts.entry(key).and_modify(|impact| *impact = plan.impact.max(*impact)).or_insert(plan.impact);
        }
        impacts.into_values().fold([0; 5], |mut totals, impact| {
            totals[impact as usize] += 1;
            totals
        })
    }
}
