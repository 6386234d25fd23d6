//! Parses and compares a setting that is written as a request with a JSON body, as for HPE, Lenovo and standard BMCs.

use std::time::Duration;

use davit_sdk::{
    Result,
    redfish::{Bmc, Method},
};
use metal_firmware::Request;
use serde_json::Value;

use crate::expansion::holds_secret;

pub struct RequestSetting(Request);

pub enum Diff {
    Satisfied,
    Send(Box<Request>),
    /// The setting cannot be applied. The text completes a sentence that starts with the key, and quotes no value,
    /// which may be a secret.
    Impossible(String),
}

/// Whether a setting's key is a method and a path, and not an attribute's name.
pub fn is_request(key: &str) -> bool {
    key.split_once(' ').is_some_and(|(_, path)| path.starts_with('/'))
}

impl RequestSetting {
    /// Parses a key such as `PATCH /redfish/v1/...` and its body. Returns `None` if the key is an attribute's name.
    pub fn parse(key: &str, text: &str) -> Option<Result<Self, String>> {
        let (method, path) = key.split_once(' ').filter(|_| is_request(key))?;
        let method = match method {
            "PATCH" => Method::Patch,
            "POST" => Method::Post,
            _ => return Some(Err("must start with PATCH or POST".into())),
        };
        let body = text.parse().ok().filter(Value::is_object).ok_or_else(|| "takes a JSON object".into());
        Some(check_path(path).and(body).map(|body| Self(Request::new(method, path, body))))
    }

    /// A secret counts as equal to whatever is shown, unless `needs_secrets`. A POST is never repeated for one.
    pub fn compare(self, bmc: &Bmc, needs_secrets: bool, max_age: Duration) -> Result<Diff> {
        let Request { method, link, body, .. } = &self.0;
        let shown = match bmc.get(link, max_age)? {
            reply if matches!(reply.status, 404 | 405) => {
                return Ok(Diff::Impossible("names a resource that the BMC does not show".into()));
            }
            reply => reply.success()?,
        };
        let is_satisfied = match method {
            Method::Post if shown.get("Members").is_some() => {
                let listed = bmc.members(link, max_age)?;
                if let Some(unread) = listed.failed.first() {
                    return Err(metal_machine::persistent_error(
                        "MemberUnreadable",
                        format!("the BMC does not serve {unread}"),
                    ));
                }
                listed.members.iter().any(|member| includes(member, body))
            }
            _ => includes(&shown, body) && !(needs_secrets && holds_secret(&body.to_string())),
        };
        Ok(match find_mismatch("", &shown, body).filter(|_| *method == Method::Patch) {
            _ if is_satisfied => Diff::Satisfied,
            Some(fault) => Diff::Impossible(fault),
            None => Diff::Send(Box::new(self.0)),
        })
    }
}

/// Accepts only a plain resource path. An action is refused, as it leaves nothing to verify and could reset a machine.
fn check_path(path: &str) -> Result<(), String> {
    let is_plain = |segment: &str| {
        let is_harmless = |c: char| c.is_ascii_alphanumeric() || "-_.:".contains(c);
        segment.starts_with(|c: char| c.is_ascii_alphanumeric()) && segment.chars().all(is_harmless)
    };
    let segments: Vec<_> = path.strip_prefix("/redfish/v1/").unwrap_or_default().split_terminator('/').collect();
    match segments.iter().any(|segment| segment.eq_ignore_ascii_case("Actions")) {
        true => Err("is an action, not a setting".into()),
        false if segments.is_empty() || !segments.into_iter().all(is_plain) => {
            Err("must name a plain path below /redfish/v1/".into())
        }
        false => Ok(()),
    }
}

/// Whether `shown` contains everything in `wanted`. Lists are compared in order, and trailing blanks are ignored
/// because BMCs pad lists of a fixed length.
fn includes(shown: &Value, wanted: &Value) -> bool {
    match (shown, wanted) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(name, field)| includes(&shown[name], field)),
        (Value::Array(shown), Value::Array(wanted)) => {
            shown.len() >= wanted.len()
                && shown.iter().zip(wanted).all(|(shown, wanted)| includes(shown, wanted))
                && shown[wanted.len()..].iter().all(|rest| rest.is_null() || rest == "")
        }
        _ => shown == wanted || wanted.as_str().is_some_and(holds_secret),
    }
}

/// Describes the first wanted property that the resource lacks, or has with another type.
fn find_mismatch(path: &str, shown: &Value, wanted: &Value) -> Option<String> {
    let (Value::Object(shown), Value::Object(wanted)) = (shown, wanted) else {
        let fits = shown.is_null() || wanted.is_null() || type_of(shown) == type_of(wanted);
        return (!fits).then(|| format!("sets {path}, which takes {}", type_of(shown)));
    };
    wanted.iter().find_map(|(name, field)| match shown.get(name) {
        Some(present) => find_mismatch(&format!("{path}/{name}"), present, field),
        None => {
            let known: Vec<_> = shown.keys().map(String::as_str).filter(|known| !known.contains('@')).collect();
            Some(format!("sets {path}/{name}, which is not one of {}", known.join(", ")))
        }
    })
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "true or false",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}
