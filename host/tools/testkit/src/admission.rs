//! Puts writes to the plugins' admission rules, as the API server does through their webhooks.

use std::sync::Arc;

use davit_contract::{Change, Error, ErrorKind, ObjectRef, Operation, Verdict, Write};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{services::TestServices, state::State};

pub fn operation(old: &Value, new: &Value) -> Operation {
    match (old, new) {
        (Value::Null, _) => Operation::Create,
        (_, Value::Null) => Operation::Delete,
        _ => Operation::Update,
    }
}

pub fn request(old: &Value, new: &Value) -> Vec<u8> {
    let object = if new.is_null() { old } else { new };
    let group =
        object["apiVersion"].as_str().and_then(|version| version.split_once('/')).map_or("", |(group, _)| group);
    let kind = json!({"group": group, "kind": object["kind"]});
    json!({"operation": operation(old, new), "kind": kind, "object": new, "oldObject": old}).to_string().into()
}

/// Has the plugins review a write. An error is the one that a client of the API server would get.
pub async fn admit(state: &Arc<Mutex<State>>, write: &Write) -> Result<(), Error> {
    let Some((reviewers, request)) = prepare(state, write) else { return Ok(()) };
    for services in reviewers {
        let gated = services.gated.clone();
        match gated.review(services, request.clone()).await {
            Ok(verdict) => conclude(verdict, &write.target)?,
            Err(fault) => {
                let failure = format!("the plugin was stopped in reviewing {}: {fault}", write.target);
                state.lock().first_error.get_or_insert(failure.clone());
                return Err(ErrorKind::Unreachable.because(failure));
            }
        }
    }
    Ok(())
}

/// Returns the plugins that must review a write, and the request for them. Returns `None` if no webhook would see the
/// write, as when it is to the status or the API server would refuse it anyway.
fn prepare(shared: &Arc<Mutex<State>>, write: &Write) -> Option<(Vec<TestServices>, Vec<u8>)> {
    let state = shared.lock();
    if !state.applies_admission || matches!(&write.change, Change::Patch(_, options) if options.status) {
        return None;
    }
    let old = state.api.objects.get(&write.target).unwrap_or(&Value::Null);
    let is_deletion = matches!(write.change, Change::Delete(_));
    let operation = operation(old, if is_deletion { &Value::Null } else { old });
    let mut reviewers = Vec::new();
    for (plugin, running) in state.plugins.iter().enumerate() {
        let rules = &running.gated.manifest().admission;
        if rules.iter().any(|rule| rule.kind == write.target.kind && rule.operations.contains(&operation)) {
            reviewers.push(TestServices { state: shared.clone(), gated: running.gated.clone(), plugin, key: None });
        }
    }
    reviewers.first()?;
    let new = state.api.preview(write, state.now()).ok()?;
    Some((reviewers, request(old, if is_deletion { &Value::Null } else { &new })))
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
