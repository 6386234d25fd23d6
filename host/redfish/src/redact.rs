//! Keeps passwords and tokens out of replies.
//!
//! BMCs echo them: in session resources, in accounts, and in error messages about a value. Replacing
//! every occurrence would corrupt data when the password is `admin`, so a secret that could pass
//! for ordinary text is replaced only where an echo would be.

use std::collections::VecDeque;

use http::header;
use parking_lot::Mutex;
use serde_json::Value;

use crate::{response::Response, target::Credentials};

const REDACTED: &str = "[redacted]";
const MAX_RECENT_SECRETS: usize = 64;

/// Properties whose values are always redacted, whether or not the transport knows the secret.
const SECRET_PROPERTIES: [&str; 6] = ["HttpHeaders", "Password", "Token", "AuthToken", "SessionToken", "X-Auth-Token"];

/// The secrets that the response to one request might echo.
pub(crate) struct Secrets(Vec<String>);

/// The latest secrets that were sent in request bodies. A BMC may echo them later, for example in a task.
#[derive(Default)]
pub(crate) struct RecentSecrets(Mutex<VecDeque<String>>);

impl RecentSecrets {
    pub fn add(&self, secret: &str) {
        let mut recent = self.0.lock();
        recent.retain(|earlier| earlier != secret);
        recent.push_front(secret.into());
        recent.truncate(MAX_RECENT_SECRETS);
    }
}

impl Secrets {
    pub fn new(
        credentials: &Credentials,
        request_body: &[u8],
        tokens: &[Option<&str>],
        recent: &RecentSecrets,
    ) -> Self {
        let mut secrets = Vec::new();
        collect("", &serde_json::from_slice(request_body).unwrap_or_default(), &mut secrets);
        secrets.iter().for_each(|secret| recent.add(secret));
        secrets.extend(recent.0.lock().iter().cloned().chain([credentials.password.clone(), credentials.basic()]));
        secrets.extend(tokens.iter().flatten().map(|token| token.to_string()));
        secrets.retain(|secret| !secret.is_empty());
        // The longest goes first, because replacing a secret inside a longer one would leave the rest readable.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self(secrets)
    }

    /// Redacts the body, and drops a `Location` that contains a secret. A body without secrets stays byte for byte.
    pub fn remove_from(&self, response: &mut Response) {
        if response.json.is_null() {
            let mut text = String::from_utf8_lossy(&response.body).into_owned();
            let is_error_text = !response.status.is_success();
            if self.scrub_text(&mut text, is_error_text) {
                response.body = text.into();
            }
        } else if self.scrub("", &mut response.json) {
            response.body = response.json.to_string().into();
        }
        let mut location = response.header(header::LOCATION).unwrap_or_default().to_owned();
        if self.scrub_text(&mut location, false) {
            response.headers.remove(header::LOCATION);
        }
    }

    /// Redacts the value of a JSON property, and returns whether anything changed.
    fn scrub(&self, property: &str, value: &mut Value) -> bool {
        let mut changed = false;
        match value {
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(name, field)| changed |= self.scrub(name, field));
            }
            Value::Array(items) => {
                items.iter_mut().for_each(|item| changed |= self.scrub(property, item));
            }
            // `JsonBody` is a task's copy of the request that started it.
            Value::String(text) if property == "JsonBody" => {
                let mut body = serde_json::from_str(text).unwrap_or_else(|_| Value::from(REDACTED));
                self.scrub("", &mut body);
                (*text, changed) = (body.to_string(), true);
            }
            Value::String(text) if self.is_secret(property, text) => {
                REDACTED.clone_into(text);
                changed = true;
            }
            Value::String(text) => {
                changed = self.scrub_text(text, property.eq_ignore_ascii_case("Message"));
            }
            _ => {}
        }
        changed
    }

    fn is_secret(&self, property: &str, text: &str) -> bool {
        let is_known = || self.0.iter().any(|secret| secret == text);
        let always = SECRET_PROPERTIES.iter().any(|name| name.eq_ignore_ascii_case(property));
        (always && !text.is_empty()) || (is_known() && (property == "MessageArgs" || suggests_secret(property)))
    }

    fn scrub_text(&self, text: &mut String, is_error_text: bool) -> bool {
        let mut changed = false;
        for secret in &self.0 {
            if (is_error_text || is_unmistakable(secret)) && text.contains(secret) {
                *text = text.replace(secret, REDACTED);
                changed = true;
            }
        }
        changed
    }
}

/// Gathers the secrets that a request body sets, such as an account's new password.
fn collect(property: &str, value: &Value, secrets: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields.iter().for_each(|(name, v)| collect(name, v, secrets)),
        Value::Array(items) => items.iter().for_each(|v| collect(property, v, secrets)),
        Value::String(text) if suggests_secret(property) => secrets.push(text.clone()),
        _ => {}
    }
}

fn suggests_secret(property: &str) -> bool {
    let property = property.to_ascii_lowercase();
    ["passw", "passphrase", "token", "secret"].iter().any(|word| property.contains(word))
}

/// Whether a secret is too long or unusual to appear in a resource by chance, unlike `Administrator`.
fn is_unmistakable(secret: &str) -> bool {
    secret.len() >= 20 || (secret.len() >= 12 && !secret.chars().all(char::is_alphabetic))
}
