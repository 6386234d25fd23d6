//! Puts writes to the plugins' admission rules, as the API server does through their webhooks.

use std::sync::Arc;

use davit_contract::{Change, Error, ErrorKind, Mutation, ObjectRef, Operation, Verdict, Write};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{Author, services::TestServices, state::State};

pub fn operation(old: &Value, new: &Value) -> Operation {
    match (old, new) {
        (Value::Null, _) => Operation::Create,
        (_, Value::Null) => Operation::Delete,
        _ => Operation::Update,
    }
}

pub fn request(old: &Value, new: &Value) -> Value {
    let object = if new.is_null() { old } else { new };
    let group =
        object["apiVersion"].as_str().and_then(|version| version.split_once('/')).map_or("", |(group, _)| group);
    let kind = json!({"group": group, "kind": object["kind"]});
    json!({"operation": operation(old, new), "kind": kind, "object": new, "oldObject": old})
}

/// Has the plugins change a write, and then review it. An error is the one that a client of the API server would get.
pub async fn admit(state: &Arc<Mutex<State>>, mut write: Write, author: Author) -> Result<Write, Error> {
    for is_mutating in [true, false] {
        for services in reviewers(state, &write, is_mutating) {
            let Some(request) = request_for(&state.lock(), &write, author, is_mutating) else { return Ok(write) };
            let gated = services.gated.clone();
            let answer = match is_mutating {
                true => gated.mutate(services, request).await,
                false => gated.review(services, request.to_string().into()).await.map(Mutation::from),
            };
            let Mutation { verdict, patch } = answer.map_err(|fault| {
                let failure = format!("the plugin was stopped in reviewing {}: {fault}", write.target);
                state.lock().first_error.get_or_insert(failure.clone());
                ErrorKind::Unreachable.because(failure)
            })?;
            conclude(verdict, &write.target)?;
            match (&mut write.change, patch) {
                (Change::Patch(first, options), Some(second)) if options.apply_as.is_none() => compose(first, second),
                (Change::Create(document) | Change::Patch(document, _), Some(patch)) => {
                    json_patch::merge(document, &patch)
                }
                _ => {}
            }
        }
    }
    Ok(write)
}

/// Makes one merge patch of two. Unlike a merge, that keeps the second one's nulls.
fn compose(first: &mut Value, second: Value) {
    match (first, second) {
        (Value::Object(first), Value::Object(second)) => {
            second.into_iter().for_each(|(name, field)| compose(first.entry(name).or_insert(Value::Null), field));
        }
        (first, second) => *first = second,
    }
}

/// Returns the plugins whose webhooks would see a write. None sees a write to a subresource.
fn reviewers(shared: &Arc<Mutex<State>>, write: &Write, is_mutating: bool) -> Vec<TestServices> {
    let state = shared.lock();
    let is_for_status = matches!(&write.change, Change::Patch(_, options) if options.status);
    if !state.applies_admission || is_for_status || write.change.subresource().is_some() {
        return Vec::new();
    }
    let old = state.api.objects.get(&write.target).unwrap_or(&Value::Null);
    let operation = operation(old, if matches!(write.change, Change::Delete(_)) { &Value::Null } else { old });
    let mut reviewers = Vec::new();
    for (plugin, running) in state.plugins.iter().enumerate() {
        let mut rules =
            running.gated.manifest().webhooks().filter(|it| it.is_mutating == is_mutating).map(|it| it.rule);
        if rules.any(|rule| rule.kind == write.target.kind && rule.operations.contains(&operation)) {
            reviewers.push(TestServices { state: shared.clone(), gated: running.gated.clone(), plugin, key: None });
        }
    }
    reviewers
}

/// Returns `None` if the API server would refuse the write before it calls the webhook.
fn request_for(state: &State, write: &Write, author: Author, is_mutating: bool) -> Option<Value> {
    let old = state.api.objects.get(&write.target).unwrap_or(&Value::Null);
    let new = match state.api.preview(write, author.client(), state.now()) {
        // An object is validated only after it has been changed, so a webhook can fill in a required field.
        Err(error) if is_mutating && error.kind == ErrorKind::Invalid => davit_gate::predict(&write.change, old),
        previewed => previewed.ok()?,
    };
    Some(request(old, if matches!(write.change, Change::Delete(_)) { &Value::Null } else { &new }))
}

fn conclude(verdict: Verdict, target: &ObjectRef) -> Result<(), Error> {
    let (kind, message) = match verdict {
        Verdict::Allow => return Ok(()),
        Verdict::BadRequest { message } => (ErrorKind::Invalid, message),
        Verdict::Forbid { message } => (ErrorKind::Denied, message),
        Verdict::Invalid { field, message, .. } => {
            (ErrorKind::Invalid, format!("{} {:?} is invalid: {field}: {message}", target.kind.kind, target.name))
        }
    };
    Err(kind.because(format!("admission webhook denied the request: {message}")))
}
