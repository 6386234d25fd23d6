//! `--dry-run`: calls run as usual, but their effects are only noted.
//!
//! Plugins record an intent before they act, so stopping at the first write would hide what
//! matters. A call therefore goes on as if its writes had worked, up to its first action on a BMC.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
use davit_contract::{Change, Fetch, Method, ObjectRef, Write};
use davit_gate::AUDIT;
use davit_sandbox::{Answer, Fault, Outcome, RedfishWrite, Reply};
use davit_trace::Ask;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::host::Host;

const MAX_EFFECTS: usize = 32;
const TOTALS_INTERVAL: Duration = Duration::from_secs(2);
const REST: Duration = Duration::from_secs(60);

/// The weightiest thing that a call would do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    #[default]
    Nothing,
    Kubernetes,
    OtherRequest,
    Power,
    Firmware,
}

#[derive(Clone, Default, PartialEq)]
struct Plan {
    effects: Vec<String>,
    weight: Weight,
}

/// One call's effects, and the objects as they would be after them.
#[derive(Default)]
pub struct Rehearsal {
    plan: Plan,
    written: HashMap<ObjectRef, Option<Bytes>>,
    /// By URL. Plugins read a resource back before they trust a change to it.
    patches: Vec<(String, Value)>,
}

impl Rehearsal {
    pub fn has_effects(&self) -> bool {
        !self.plan.effects.is_empty()
    }

    pub fn as_written(&self, target: &ObjectRef) -> Option<Option<Bytes>> {
        self.written.get(target).cloned()
    }

    pub fn write(&mut self, write: Write, before: Option<Bytes>) -> Answer<Bytes> {
        self.note(write.to_string(), Weight::Kubernetes)?;
        let before = before.and_then(|json| serde_json::from_slice(&json).ok());
        let unknown = json!({"metadata": {"name": write.target.name, "uid": "dry-run", "resourceVersion": "0"}});
        let after = Bytes::from(davit_gate::predict(&write.change, &before.unwrap_or(unknown)).to_string());
        self.written.insert(write.target, (!matches!(write.change, Change::Delete(_))).then(|| after.clone()));
        Ok(after)
    }

    pub fn send(&mut self, origin: &str, write: &RedfishWrite) -> Answer<Reply> {
        let (path, body) =
            (write.path.to_ascii_lowercase(), serde_json::from_slice::<Value>(&write.body).unwrap_or_default());
        let weight =
            if path.contains("/updateservice") || path.ends_with("manager.reset") || body.get("Attributes").is_some() {
                Weight::Firmware
            } else if path.contains(".reset") || body.get("PowerState").is_some() {
                Weight::Power
            } else {
                Weight::OtherRequest
            };
        self.note(Ask::redfish_write(origin, write).to_string(), weight)?;
        // A boot override comes just before a power-on.
        if (write.method, weight) == (Method::Patch, Weight::OtherRequest) {
            self.patches.push((format!("{origin}{}", write.path), body));
            return Ok(Reply { status: 204, location: None, body: Vec::new() });
        }
        Err(Fault::DryRun.into())
    }

    /// Nobody can tell what the server would answer, so the call ends.
    pub fn fetch(&mut self, request: &Fetch) -> Fault {
        self.note(request.to_string(), Weight::OtherRequest).err().unwrap_or(Fault::DryRun)
    }

    pub fn as_patched(&self, url: &str, mut reply: Reply) -> Reply {
        for (_, patch) in self.patches.iter().filter(|(patched, _)| patched == url) {
            let mut body = serde_json::from_slice(&reply.body).unwrap_or_default();
            json_patch::merge(&mut body, patch);
            reply.body = body.to_string().into();
        }
        reply
    }

    fn note(&mut self, effect: String, weight: Weight) -> Result<(), Fault> {
        self.plan.effects.push(effect);
        self.plan.weight = self.plan.weight.max(weight);
        if self.plan.effects.len() < MAX_EFFECTS { Ok(()) } else { Err(Fault::DryRun) }
    }
}

/// Nothing changes, so a plugin that waits for its own effect would otherwise ask again and again.
pub fn settle(result: Result<Outcome, Fault>) -> Result<Outcome, Fault> {
    match result {
        Err(Fault::DryRun) => Ok(Outcome::AgainAfter(REST)),
        Ok(Outcome::AgainAfter(wait)) => Ok(Outcome::AgainAfter(wait.max(REST))),
        other => other,
    }
}

/// The latest plan for each plugin and object.
#[derive(Default)]
pub struct Preview {
    plans: Mutex<BTreeMap<(String, Option<ObjectRef>), Plan>>,
    calls: AtomicI64,
}

impl Preview {
    pub fn conclude(&self, plugin: &str, key: Option<ObjectRef>, Rehearsal { plan, .. }: Rehearsal) {
        self.calls.fetch_add(1, Relaxed);
        let object = key.as_ref().map(|key| tracing::field::display(key.to_string()));
        if self.plans.lock().insert((plugin.into(), key), plan.clone()).unwrap_or_default() != plan {
            let (next, then) =
                plan.effects.split_first().map_or(("nothing", String::new()), |(next, then)| (next, then.join("; ")));
            tracing::info!(target: AUDIT, plugin, object, next, then, weight = ?plan.weight, "dry run");
        }
    }

    /// How many calls there were, and the effects for each object that would have any.
    pub fn plans(&self) -> (i64, BTreeMap<String, Vec<String>>) {
        let plans = self.plans.lock();
        let busy = plans.iter().filter(|(_, plan)| !plan.effects.is_empty());
        let name = |key: &Option<ObjectRef>| key.as_ref().map_or("an informer's event".into(), ToString::to_string);
        (self.calls.load(Relaxed), busy.map(|((_, key), plan)| (name(key), plan.effects.clone())).collect())
    }

    /// How many objects there are of each weight.
    fn totals(&self) -> [usize; 5] {
        let (plans, mut weights) = (self.plans.lock(), BTreeMap::<_, Weight>::new());
        for ((_, key), plan) in plans.iter() {
            weights.entry(key).and_modify(|weight| *weight = plan.weight.max(*weight)).or_insert(plan.weight);
        }
        weights.into_values().fold([0; 5], |mut totals, weight| {
            totals[weight as usize] += 1;
            totals
        })
    }
}

/// Logs the totals whenever they have changed.
pub async fn tell_totals(host: Arc<Host>) {
    let mut told = None;
    while let Some(preview) = &host.preview {
        tokio::time::sleep(TOTALS_INTERVAL).await;
        let totals @ [settled, kubernetes_only, other_requests, power, firmware] = preview.totals();
        if told.replace(totals) != Some(totals) {
            tracing::info!(target: AUDIT, firmware, power, other_requests, kubernetes_only, settled, "dry run totals");
        }
    }
}
