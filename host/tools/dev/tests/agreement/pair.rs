//! The two servers side by side.

use std::{
    collections::BTreeMap,
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use davit_apiserver::{Api, Client, Written};
use davit_contract::{Change, Error, ListOptions, ObjectRef, Query, Write};
use davit_dev::RemoteApi;
use jiff::Timestamp;
use serde_json::{Value, json};

pub static SERVER: LazyLock<RemoteApi> = LazyLock::new(|| RemoteApi::start().unwrap());
static TURN: Mutex<()> = Mutex::new(());

/// A write can have these in place of its object's resourceVersion and uid, which differ between the servers.
pub const CURRENT_VERSION: &str = "$version";
pub const CURRENT_UID: &str = "$uid";

pub struct Pair {
    pub memory: Api,
    pub real: Api,
    now: Timestamp,
    /// The accepted writes to each object since its creation.
    history: BTreeMap<ObjectRef, Vec<String>>,
    _turn: MutexGuard<'static, ()>,
}

impl Pair {
    pub fn new() -> Self {
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let (memory, real, now) = (Api::strict(), SERVER.fresh().unwrap(), Timestamp::constant(1_893_456_000, 0));
        let mut pair = Self { memory, real, now, history: BTreeMap::new(), _turn: turn };
        let metal = davit_dev::metal_crds().into_iter().find(|it| it["spec"]["names"]["kind"] == "ServerClaim");
        let [gadgets, notes] = crate::definitions::own();
        [gadgets, notes, metal.unwrap()].iter().for_each(|definition| pair.define(definition));
        pair
    }

    pub fn define(&mut self, definition: &Value) {
        [&mut self.memory, &mut self.real].into_iter().for_each(|api| api.define(definition).unwrap());
    }

    /// Returns the reply in memory, or else how the servers differ.
    pub fn compare(&mut self, write: &Write) -> Result<Result<Written, Error>, String> {
        self.now += Duration::from_secs(1);
        let [(memory, mut of_memory), (real, of_real)] =
            [&mut self.memory, &mut self.real].map(|api| send(api, write, self.now));
        // A real server also makes a new version just to reorder `managedFields` or to re-encode what it has stored.
        if of_memory["hasNewVersion"] == false && of_real["hasNewVersion"] == true {
            of_memory["hasNewVersion"] = json!(true);
        }
        let history = self.history.entry(write.target.clone()).or_default();
        let change = serde_json::to_string(&write.change).unwrap();
        if let Some(difference) = first_difference(&of_memory, &of_real, "") {
            let [memory, real] = [memory, real].map(|reply| reply.map_or_else(|error| error.message, |_| "ok".into()));
            let history = history.join("\n  ");
            return Err(format!(
                "{}: {difference}\n  {history}\n> {change}\nin memory: {memory}\nreal: {real}",
                write.target
            ));
        }
        match &memory {
            Ok(written) if written.is_gone => history.clear(),
            Ok(_) => history.push(change),
            Err(_) => {}
        }
        Ok(memory)
    }

    #[track_caller]
    pub fn write(&mut self, target: &ObjectRef, change: Change) -> Result<Written, Error> {
        match self.compare(&Write { target: target.clone(), change }) {
            Ok(reply) => reply,
            Err(difference) => panic!("{difference}"),
        }
    }

    /// Reads all pages from both servers. Returns the number of objects, or `None` if both refuse.
    pub fn compare_list(&self, query: &Query, fields: &str, limit: u32) -> Result<Option<usize>, String> {
        let [memory, real] = [&self.memory, &self.real].map(|api| {
            let mut options = ListOptions { field_selector: fields.into(), limit: Some(limit), r#continue: None };
            let mut all = Vec::new();
            loop {
                let page = match api.list_page(query, &options) {
                    Ok(page) => page,
                    Err(error) => return json!(error.reason),
                };
                assert!(page.items.len() <= limit as usize);
                // A real server has objects of its own.
                all.extend(
                    page.items
                        .iter()
                        .filter(|it| api.objects.contains_key(&ObjectRef::of(it).unwrap()))
                        .map(comparable),
                );
                options.r#continue = page.r#continue;
                if options.r#continue.is_none() {
                    return all.into();
                }
            }
        });
        match first_difference(&memory, &real, "") {
            Some(difference) => Err(format!("list of {} with {fields:?}: {difference}", query.kind)),
            None => Ok(memory.as_array().map(Vec::len)),
        }
    }
}

/// Returns the reply, and everything about it on which the servers must agree.
fn send(api: &mut Api, write: &Write, now: Timestamp) -> (Result<Written, Error>, Value) {
    let before = api.objects.get(&write.target).map(|object| object["metadata"].clone()).unwrap_or_default();
    let text = serde_json::to_string(write).unwrap();
    let text = text.replace(CURRENT_VERSION, before["resourceVersion"].as_str().unwrap_or("1"));
    let write: Write =
        serde_json::from_str(&text.replace(CURRENT_UID, before["uid"].as_str().unwrap_or("none"))).unwrap();
    let (version, reply) = (api.version, api.write(&write, Client::Plugin, now));
    let has_changed = api.objects.get(&write.target).map_or(&Value::Null, |object| &object["metadata"]) != &before;
    assert_eq!(api.version > version, has_changed, "{write}");
    let others: Vec<_> = api.take_side_effects().iter().map(|(_, written)| comparable(&written.object)).collect();
    let summary = match &reply {
        Err(error) => json!({"error": error.reason, "retryAfter": error.retry_after}),
        Ok(Written { is_gone: true, object }) => json!({"gone": object["metadata"]["name"], "others": others}),
        Ok(Written { object, .. }) => json!({
            "object": comparable(object),
            "hasNewVersion": object["metadata"]["resourceVersion"] != before["resourceVersion"],
            "others": others,
        }),
    };
    (reply, summary)
}

/// Blanks what each server chooses for itself.
pub fn comparable(object: &Value) -> Value {
    let uid = object["metadata"]["uid"].as_str().unwrap();
    let mut object: Value = serde_json::from_str(&object.to_string().replace(uid, CURRENT_UID)).unwrap();
    object["metadata"]["resourceVersion"].take();
    if object["spec"]["type"] == "ExternalName" {
        // A real server hides this field in every reply but that to a write of the status.
        object["spec"]["internalTrafficPolicy"].take();
    }
    blank_allocations(&mut object);
    object
}

fn blank_allocations(value: &mut Value) {
    let is_set_by_eviction = value["type"] == "DisruptionTarget" || value["type"] == "DisruptionAllowed";
    match value {
        Value::String(text) if text.starts_with("10.96.") => *text = "$address".into(),
        Value::Array(items) => items.iter_mut().for_each(blank_allocations),
        Value::Object(fields) => {
            for (name, value) in fields {
                match (name.as_str(), value) {
                    ("nodePort", value) => *value = "$port".into(),
                    ("lastTransitionTime", value) if is_set_by_eviction => *value = "$time".into(),
                    ("disruptedPods", Value::Object(times)) => times.values_mut().for_each(|it| *it = "$time".into()),
                    (_, value) => blank_allocations(value),
                }
            }
        }
        _ => {}
    }
}

pub fn first_difference(memory: &Value, real: &Value, path: &str) -> Option<String> {
    let show = |value: Option<&Value>| value.map_or("nothing".into(), Value::to_string);
    match (memory, real) {
        _ if memory == real => None,
        (Value::Object(left), Value::Object(right)) => {
            left.keys().chain(right.keys()).find_map(|name| match (left.get(name), right.get(name)) {
                (Some(left), Some(right)) => first_difference(left, right, &format!("{path}/{name}")),
                (left, right) => Some(format!("{path}/{name} is {} in memory, but {}", show(left), show(right))),
            })
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            (0..left.len()).find_map(|index| first_difference(&left[index], &right[index], &format!("{path}/{index}")))
        }
        _ => Some(format!("{path} is {memory} in memory, but {real}")),
    }
}
