//! The audit log: one line for each write to a BMC or another server, and for each refusal.

use std::fmt::Display;

use davit_contract::{Error, ErrorKind, ObjectRef};
use davit_policy::{HeldKey, Violation};
use davit_services::{Digest, Failure, ServiceResult};

/// The `tracing` target of the audit log's lines, which no log level may hide.
pub const AUDIT: &str = "davit_audit";

/// The plugin and the key on whose behalf a request is made.
#[derive(Clone)]
pub struct Caller {
    pub plugin: String,
    pub digest: Digest,
    /// The key that is being reconciled. Requests from the network and informers have none.
    pub key: Option<ObjectRef>,
    pub is_dry_run: bool,
}

impl Caller {
    pub fn held_key(&self) -> Option<HeldKey> {
        Some((self.plugin.clone(), self.key.clone()?))
    }

    pub fn audit(&self, effect: &dyn Display, outcome: &str, detail: &str, violation: Option<&Violation>) {
        if self.is_dry_run {
            return;
        }
        let (plugin, digest, object) = (&self.plugin, self.digest, self.key.as_ref().map(tracing::field::display));
        let (policy, rule) = violation.map(|violation| (&violation.policy, &violation.rule)).unzip();
        tracing::info!(target: AUDIT, plugin, %digest, object, %effect, outcome, detail, policy, rule, "audit");
    }

    pub fn audit_reply<T>(&self, effect: &dyn Display, answer: &ServiceResult<T>, describe: impl Fn(&T) -> String) {
        match answer {
            Ok(reply) => self.audit(effect, "answered", &describe(reply), None),
            Err(Failure::Error(error)) if error.kind == ErrorKind::OutcomeUnknown => {
                self.audit(effect, "unknown", &error.message, None)
            }
            Err(Failure::Error(error)) if error.kind != ErrorKind::Denied => {
                self.audit(effect, "no-effect", &error.message, None)
            }
            Err(_) => self.audit_denial(effect, answer),
        }
    }

    /// Audits a refusal that came from beneath the gate: from RBAC, the Lease or the allowed networks.
    pub fn audit_denial<T>(&self, effect: &dyn Display, answer: &ServiceResult<T>) {
        if let Err(Failure::Error(error @ Error { kind: ErrorKind::Denied, .. })) = answer {
            self.audit(effect, "refused", &error.message, None);
        }
    }
}
