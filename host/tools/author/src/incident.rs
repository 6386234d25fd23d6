//! Turns the trace of a call into a test case that repeats the call.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use davit_contract::{Change, Method, ObjectRef};
use davit_services::one_line;
use davit_trace::{HostRequest, Step, Trace};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::case::FORMAT;

/// The fields of a case, in the order in which people read them.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CaseFile {
    format: u32,
    name: String,
    starts_at: Timestamp,
    assume_logins: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    recorded_settings: BTreeMap<String, Value>,
    steps: [CaseStep; 1],
}

#[derive(Serialize)]
struct CaseStep {
    restore: Vec<Value>,
    replies: Vec<Value>,
    reconcile: Value,
    expect: Value,
}

/// The world as the call first saw each part of it.
#[derive(Default)]
struct World {
    /// An object is null if it did not exist, or if the call wrote it before it read it.
    objects: BTreeMap<ObjectRef, Value>,
    replies: BTreeMap<(String, String), Value>,
    effects: Vec<Value>,
    /// What the case cannot repeat.
    caveats: BTreeSet<String>,
}

/// Returns the case as YAML. One for a call that went wrong fails until the plugin is mended, and any other passes.
pub fn to_case(trace: &Trace) -> Result<String> {
    let mut world = World::default();
    trace.steps.iter().for_each(|step| world.take(step));
    let (advice, expect) = match trace.outcome.split(':').next() {
        Some("stopped") => ("The case passes once the plugin is no longer stopped.", json!({"outcome": "returns"})),
        Some("failed" | "gave up") => ("The case passes once the reconcile succeeds.", json!({"outcome": "succeeds"})),
        _ => (
            "The case expects what the plugin did. Change that to what it should do.",
            json!({"effects": world.effects}),
        ),
    };
    let case = CaseFile {
        format: FORMAT,
        name: format!("{} at {:.0}", trace.key, trace.started),
        starts_at: trace.started,
        assume_logins: true,
        recorded_settings: serde_json::from_value(trace.settings.clone()).unwrap_or_default(),
        steps: [CaseStep {
            restore: world.objects.into_values().filter(|object| !object.is_null()).collect(),
            replies: world.replies.into_values().collect(),
            reconcile: identity(&trace.key),
            expect,
        }],
    };
    let yaml = crate::yaml::to_string(&case)?;
    world
        .caveats
        .extend(yaml.contains("REDACTED").then(|| "Secrets read REDACTED. Put in values if they matter.".into()));
    let comments =
        [format!("The recorded call ended: {}", trace.outcome), advice.into()].into_iter().chain(world.caveats);
    // A line separator would end the comment for a YAML parser.
    let comment = |text: String| format!("# {}\n", one_line(&text).replace(['\u{2028}', '\u{2029}'], " "));
    Ok(comments.map(comment).chain([yaml]).collect())
}

fn identity(target: &ObjectRef) -> Value {
    let mut object =
        json!({"apiVersion": target.kind.api_version, "kind": target.kind.kind, "metadata": {"name": target.name}});
    target.namespace.iter().for_each(|namespace| object["metadata"]["namespace"] = json!(namespace));
    object
}

impl World {
    fn take(&mut self, Step { ask, answer }: &Step) {
        self.note_effect(ask);
        let answer = match answer {
            Ok(answer) => answer,
            Err(error) => return self.caveats.extend([format!("Not repeated: {ask} failed with: {error}")]),
        };
        match ask {
            HostRequest::Cached(target) | HostRequest::Live(target) => self.saw(target.clone(), answer.clone()),
            HostRequest::Find(_) | HostRequest::List(_) => self.saw_all(answer),
            HostRequest::ListPage(..) => self.saw_all(&answer["items"]),
            HostRequest::Write(write) => {
                let target =
                    ObjectRef::of(answer).filter(|_| write.target.name.is_empty()).unwrap_or(write.target.clone());
                let must_exist = !matches!(&write.change, Change::Create(_))
                    && !matches!(&write.change, Change::Patch(_, options) if options.apply_as.is_some());
                let before = if must_exist { identity(&target) } else { Value::Null };
                self.saw(target, before);
            }
            HostRequest::RedfishRead { origin, path, members: true } if answer["status"] == 200 => {
                let members = answer["body"]["members"].as_array().into_iter().flatten();
                let linked: Vec<_> =
                    members.filter_map(|member| Some((member["@odata.id"].as_str()?, member))).collect();
                let links: Value = linked.iter().map(|(link, _)| json!({"@odata.id": link})).collect();
                self.reply(Method::Get, format!("{origin}{path}"), &answer["status"], json!({"Members": links}));
                for (link, member) in linked {
                    self.reply(Method::Get, format!("{origin}{link}"), &answer["status"], member.clone());
                }
            }
            HostRequest::RedfishRead { origin, path, .. } => {
                self.reply(Method::Get, format!("{origin}{path}"), &answer["status"], answer["body"].clone());
            }
            HostRequest::RedfishWrite { origin, method, path, .. } => {
                self.reply(*method, format!("{origin}{path}"), &answer["status"], answer["body"].clone());
                if !answer["location"].is_null() {
                    self.caveats.insert(format!("Not repeated: the Location of the reply to {ask}"));
                }
            }
            HostRequest::Fetch { method, url, .. } => {
                let body = answer["body"].get("json").unwrap_or(&answer["body"]["text"]);
                self.reply(*method, url.clone(), &answer["status"], body.clone());
            }
            HostRequest::Now => {}
            other => _ = self.caveats.insert(format!("Not repeated: the answer to: {other}")),
        }
    }

    fn note_effect(&mut self, ask: &HostRequest) {
        self.effects.push(match ask {
            HostRequest::Write(write) => {
                let mut effect = json!({"verb": write.verb(), "kind": write.target.kind.kind});
                match &write.change {
                    // The name of a new object may hold a version or a random part, which the case does not repeat.
                    Change::Create(_) | Change::Delete(_) => {}
                    Change::Patch(patch, _) => {
                        let mut sent = patch.clone();
                        sent.get_mut("metadata")
                            .and_then(Value::as_object_mut)
                            .and_then(|it| it.remove("resourceVersion"));
                        (effect["name"], effect["with"]) = (json!(write.target.name), sent);
                    }
                }
                effect
            }
            HostRequest::RedfishWrite { origin, method, path, body, .. } => {
                json!({"method": method, "url": format!("{origin}{path}"), "with": body})
            }
            HostRequest::Fetch { method, url, .. } if ask.is_effect() => json!({"method": method, "url": url}),
            HostRequest::Ssh { command, .. } => json!({"method": Method::Post, "with": command.command}),
            _ => return,
        });
    }

    fn saw(&mut self, target: ObjectRef, object: Value) {
        self.objects.entry(target).or_insert(object);
    }

    fn saw_all(&mut self, objects: &Value) {
        for object in objects.as_array().into_iter().flatten() {
            ObjectRef::of(object).into_iter().for_each(|target| self.saw(target, object.clone()));
        }
    }

    fn reply(&mut self, method: Method, url: String, status: &Value, body: Value) {
        let reply = json!({"method": method, "url": url, "status": status, "body": body});
        if *self.replies.entry((url.clone(), method.to_string())).or_insert(reply.clone()) != reply {
            self.caveats.insert(format!("Not repeated: {method} {url} had another reply later in the call"));
        }
    }
}
