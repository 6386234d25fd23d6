//! Validating webhooks: the host speaks AdmissionReview, and plugins give the verdicts.

use std::sync::Arc;

use davit_contract::{AdmissionRule, Operation, Verdict};
use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tokio::sync::Semaphore;

use crate::{
    host::Host,
    serve::{self, Refusal, Request, Response},
    version::Version,
    world::LiveWorld,
};

/// Room for two versions of the largest object that the API server takes.
const MAX_BODY_BYTES: usize = 7 << 20;
/// These are the reviews' own, so reconciles that wait for a review cannot starve it.
const CONCURRENT_REVIEWS: usize = 32;

#[derive(Deserialize)]
struct Review {
    request: Box<RawValue>,
}

#[derive(Deserialize)]
struct Subject {
    uid: String,
    operation: Operation,
    #[serde(default)]
    name: String,
}

pub struct Reviewers {
    host: Arc<Host>,
    turns: Semaphore,
}

impl Reviewers {
    pub fn new(host: Arc<Host>) -> Self {
        Self { host, turns: Semaphore::new(CONCURRENT_REVIEWS) }
    }

    /// A refusal leaves the decision to the webhook's `failurePolicy`.
    pub async fn answer(&self, request: Request) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        let rules = self.rules_at(head.uri.path());
        let dormant = if rules.is_empty() { self.dormant_at(head.uri.path()) } else { None };
        if rules.is_empty() && dormant.is_none() {
            return Err(Refusal(StatusCode::NOT_FOUND, "no running plugin has an admission rule for this path".into()));
        }
        if head.method != Method::POST {
            return Err(Refusal(StatusCode::METHOD_NOT_ALLOWED, "a review must be posted".into()));
        }
        let malformed = |cause| Refusal(StatusCode::BAD_REQUEST, format!("malformed AdmissionReview: {cause}"));
        let Review { request } =
            serde_json::from_slice(&serve::read_body(body, MAX_BODY_BYTES).await?).map_err(malformed)?;
        let subject: Subject = serde_json::from_str(request.get()).map_err(malformed)?;

        let _turn = self.turns.acquire().await;
        let mut verdict = Verdict::Allow;
        for (version, _) in rules.iter().filter(|(_, rule)| rule.operations.contains(&subject.operation)) {
            let reviewed = version.guarded.review(LiveWorld::for_request(version.clone()), request.get().into()).await;
            verdict = reviewed.map_err(|fault| {
                tracing::error!(plugin = version.name(), path = head.uri.path(), reason = %fault, "plugin stopped");
                Refusal(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    format!("the plugin {} was stopped: {fault}", version.name()),
                )
            })?;
            if verdict != Verdict::Allow {
                break;
            }
        }
        let response = match rules.first() {
            Some((_, rule)) => {
                json!({"uid": subject.uid, "allowed": verdict == Verdict::Allow, "status": status(verdict, rule, &subject)})
            }
            None => json!({"uid": subject.uid, "allowed": true, "warnings": [dormant]}),
        };
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
        Ok(serve::typed(StatusCode::OK, "application/json", review.to_string()))
    }

    /// A plugin that was turned off on purpose must not lock its objects, so they are admitted with this warning.
    fn dormant_at(&self, path: &str) -> Option<String> {
        let mut entries = self.host.roster.entries().into_iter();
        let (name, entry) = entries
            .find(|(_, entry)| entry.standing.is_dormant() && entry.remains.webhooks.iter().any(|own| own == path))?;
        Some(format!("this was not validated, since the plugin {name} is {}", entry.standing.reason().to_lowercase()))
    }

    fn rules_at(&self, path: &str) -> Vec<(Arc<Version>, AdmissionRule)> {
        let rule_of = |version: Arc<Version>| {
            let rule = version.guarded.manifest().admission.iter().find(|rule| rule.path() == path)?.clone();
            Some((version, rule))
        };
        self.host.roster.running().into_iter().filter_map(rule_of).collect()
    }
}

fn status(verdict: Verdict, AdmissionRule { kind, .. }: &AdmissionRule, Subject { name, .. }: &Subject) -> Value {
    match verdict {
        Verdict::Allow => json!({"code": 200}),
        Verdict::BadRequest { message } => json!({"code": 400, "reason": "BadRequest", "message": message}),
        Verdict::Forbid { message } => json!({"code": 403, "reason": "Forbidden", "message": message}),
        Verdict::Invalid { field, reason, message } => json!({
            "code": 422,
            "reason": "Invalid",
            "message": format!("{} {name:?} is invalid: {field}: {message}", kind.kind),
            "details": {
                "group": kind.group(),
                "kind": kind.kind,
                "name": name,
                "causes": [{"field": field, "reason": reason, "message": message}],
            },
        }),
    }
}
