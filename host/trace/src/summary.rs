//! Summarises one recorded call as a `Pass`.

use std::collections::BTreeMap;

use davit_api::{EffectSummary, Pass, Sentence};
use davit_contract::{Change, ErrorKind, ObjectRef, Write};
use davit_services::Cause;
use serde_json::Value;

use crate::{HostRequest, RecordedCall, recorder::RawAnswer};

pub const MAX_EFFECTS: usize = 16;
const MAX_FIELDS: usize = 12;

pub fn summarise(recorded: &RecordedCall) -> Pass {
    let RecordedCall { id, call, recording, outcome, .. } = recorded;
    let act = |(ask, answer): &(HostRequest, Result<RawAnswer, davit_contract::Error>)| {
        let mut fields = BTreeMap::new();
        if !matches!(ask, HostRequest::Write(Write { change: Change::Create(_), .. })) {
            ask.clone()
                .redacted(std::slice::from_ref(&call.manifest))
                .document()
                .into_iter()
                .for_each(|document| flatten("", document, &mut fields));
        }
        let error = match answer {
            Ok(RawAnswer::Reply(reply)) if reply.status >= 400 => Some(format!("HTTP {}", reply.status)),
            Ok(RawAnswer::Fetched(reply)) if reply.status >= 400 => Some(format!("HTTP {}", reply.status)),
            Ok(_) => None,
            Err(error) => Some(format!("{:.500}", error.message)),
        };
        let target = if let HostRequest::Write(write) = ask { Some(write.target.to_string()) } else { None };
        let is_conflict = answer.as_ref().is_err_and(|error| error.kind == ErrorKind::Conflict);
        EffectSummary { effect: ask.to_string(), target, fields, error, is_conflict }
    };
    let cause = match call.cause {
        Cause::Start => "the plugin's start",
        Cause::Timer => "its timer",
        Cause::Change => "a change",
    };
    Pass {
        id: id.cast_signed(),
        time: call.started,
        plugin: call.manifest.name.clone(),
        version: format!("{:.40} ({:.19})", call.manifest.version, call.digest.to_string()),
        object: call.key.to_string(),
        woken_by: call.woken_by.clone().unwrap_or(cause.into()),
        effects: recording.steps.iter().filter(|(ask, _)| ask.is_effect()).take(MAX_EFFECTS).map(act).collect(),
        outcome: outcome.clone(),
        failure: recorded.failure.clone().or_else(|| refusal(recorded)).map(|failure| format!("{failure:.500}")),
        sentences: sentences(recorded).map(|(_, sentence)| sentence).collect(),
    }
}

fn refusal(recorded: &RecordedCall) -> Option<String> {
    let effects = recorded.recording.steps.iter().filter(|(ask, _)| ask.is_effect());
    let mut errors = effects.filter_map(|(_, answer)| answer.as_ref().err());
    errors.find(|error| error.kind == ErrorKind::Denied).map(|error| error.message.clone())
}

/// The Events that a call has recorded, each with the object that it is about.
pub fn sentences(recorded: &RecordedCall) -> impl Iterator<Item = (ObjectRef, Sentence)> {
    let created = recorded.recording.steps.iter().filter_map(|step| match step {
        (HostRequest::Write(Write { target, change: Change::Create(event) }), Ok(_)) if target.kind.kind == "Event" => {
            Some(event)
        }
        _ => None,
    });
    created.take(MAX_EFFECTS).filter_map(|event| Sentence::of_event(event, recorded.call.started))
}

fn flatten(pointer: &str, value: &Value, fields: &mut BTreeMap<String, String>) {
    let text = match (pointer, value) {
        ("/metadata/resourceVersion", _) => return,
        _ if fields.len() >= MAX_FIELDS => return,
        ("/status/conditions", Value::Array(conditions)) => {
            let brief = |it: &Value| ["type", "reason"].map(|field| it[field].as_str().unwrap_or_default()).join("=");
            conditions.iter().map(brief).collect::<Vec<_>>().join(", ")
        }
        // An object reference is shown as the name alone, which is easier to read.
        (_, Value::Object(reference)) if reference.contains_key("uid") && pointer.ends_with("Ref") => {
            value["name"].to_string()
        }
        (_, Value::Object(inner)) => {
            return inner.iter().for_each(|(name, field)| flatten(&format!("{pointer}/{name}"), field, fields));
        }
        _ => value.to_string(),
    };
    let ellipsis = if text.chars().count() > 100 { "…" } else { "" };
    fields.insert(format!("{pointer:.200}"), format!("{text:.100}{ellipsis}"));
}
