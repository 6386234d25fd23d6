//! The audit log: one line for each write to a BMC or another server, and for each refusal.

use std::fmt::Display;

use davit_contract::{Error, ErrorKind, ObjectRef};
use davit_policy::Violation;
use davit_sandbox::{Answer, Digest, Failure};

/// The target of its lines, which no log level should hide.
pub const AUDIT: &str = "davit_audit";

/// Who is asking.
#[derive(Clone)]
pub struct Caller {
    pub plugin: String,
    pub digest: Digest,
    /// What is being reconciled, if anything is.
    pub key: Option<ObjectRef>,
    pub is_dry_run: bool,
}

impl Caller {
    pub fn audit(&self, effect: &dyn Display, outcome: &str, detail: &str, objection: Option<&Violation>) {
        if self.is_dry_run {
            return;
        }
        let (plugin, digest, object) = (&self.plugin, self.digest, self.key.as_ref().map(tracing::field::display));
        let (policy, rule) = objection.map(|objection| (&objection.policy, &objection.rule)).unzip();
        tracing::info!(target: AUDIT, plugin, %digest, object, %effect, outcome, detail, policy, rule, "audit");
    }

    pub fn audit_reply<T>(&self, effect: &dyn Display, answer: &Answer<T>, status: impl Fn(&T) -> u16) {
        match answer {
            Ok(reply) => self.audit(effect, "answered", &format!("HTTP {}", status(reply)), None),
            Err(Failure::Error(error)) if error.kind == ErrorKind::OutcomeUnknown => {
                self.audit(effect, "unknown", &error.message, None)
            }
            Err(Failure::Error(error)) if error.kind != ErrorKind::Denied => {
                self.audit(effect, "no-effect", &error.message, None)
            }
            Err(_) => self.audit_denial(effect, answer),
        }
    }

    /// For a refusal from beneath the gate: RBAC, the Lease, or the allowed networks.
    pub fn audit_denial<T>(&self, effect: &dyn Display, answer: &Answer<T>) {
        if let Err(Failure::Error(error @ Error { kind: ErrorKind::Denied, .. })) = answer {
            self.audit(effect, "refused", &error.message, None);
        }
    }
}
