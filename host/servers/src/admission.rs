//! Admission webhooks: the host speaks AdmissionReview, and plugins give the verdicts.

use std::{collections::HashMap, sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_budget::Budget;
use davit_contract::{AdmissionRule, Mutation, Operation, Verdict};
use davit_controller::{LiveServices, PluginVersion};
use http::{Method, StatusCode};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use crate::{
    http::{ServeError, ServerHandle, bind, serve},
    message::{Rejection, Request, Response, read_body, typed},
    plugins::{PluginState, Plugins},
    tls::{self, CertificateFiles},
};

/// A review has the old and the new object, so this is room for two of the largest that the API server takes.
const MAX_BODY_BYTES: usize = 7 << 20;
/// Each plugin's reviews have a limit of their own, so that neither reconciles nor a slow plugin can starve them.
const CONCURRENT_REVIEWS: usize = 16;
/// The API server gives up on a webhook after this long by default.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
struct Review<'a> {
    #[serde(borrow)]
    request: &'a RawValue,
}

#[derive(Deserialize)]
struct Subject {
    uid: String,
    operation: Operation,
    #[serde(default)]
    name: String,
}

/// A running plugin's rule for a path.
struct Reviewer {
    version: Arc<PluginVersion>,
    rule: AdmissionRule,
    is_mutating: bool,
}

struct Webhooks {
    plugins: Arc<dyn Plugins>,
    /// The permits for reviews, by the plugin's name.
    permits: Mutex<HashMap<String, Arc<Semaphore>>>,
}

pub async fn serve_admission(
    address: &str,
    files: CertificateFiles,
    plugins: Arc<dyn Plugins>,
    budget: &Budget,
) -> Result<ServerHandle, ServeError> {
    let tls = tls::acceptor(Some(files)).map_err(ServeError::Certificate)?;
    let webhooks = Arc::new(Webhooks { plugins, permits: Mutex::default() });
    Ok(serve(bind(address).await?, Some(tls), budget, move |request| webhooks.clone().answer(request)))
}

impl Webhooks {
    /// Answers an AdmissionReview. After a rejection, the webhook's `failurePolicy` decides about the object.
    async fn answer(self: Arc<Self>, request: Request) -> Result<Response, Rejection> {
        let (head, body) = request.into_parts();
        let rules = self.rules_at(head.uri.path());
        let warning = if rules.is_empty() { self.warning_at(head.uri.path()) } else { None };
        if rules.is_empty() && warning.is_none() {
            return Err(Rejection(
                StatusCode::NOT_FOUND,
                "no running plugin has an admission rule for this path".into(),
            ));
        }
        if head.method != Method::POST {
            return Err(Rejection(StatusCode::METHOD_NOT_ALLOWED, "a review must be posted".into()));
        }
        let malformed = |cause| Rejection(StatusCode::BAD_REQUEST, format!("malformed AdmissionReview: {cause}"));
        let body = read_body(body, MAX_BODY_BYTES).await?;
        let Review { request } = serde_json::from_slice(&body).map_err(malformed)?;
        let subject: Subject = serde_json::from_str(request.get()).map_err(malformed)?;

        let parsed = rules.iter().any(|it| it.is_mutating).then(|| serde_json::from_str(request.get()));
        let (mut verdict, mut edit) = (Verdict::Allow, parsed.transpose().map_err(malformed)?.map(Edit::of));
        for Reviewer { version, .. } in rules.iter().filter(|it| it.rule.operations.contains(&subject.operation)) {
            let (_permit, services) =
                (self.permit_for(version.name()).await?, LiveServices::for_request(version.clone()));
            let reviewed = if let Some(Edit { request, .. }) = &mut edit {
                version.plugin.mutate(services, request.clone()).await.map(|Mutation { verdict, patch }| {
                    patch.iter().for_each(|patch| json_patch::merge(&mut request["object"], patch));
                    verdict
                })
            } else {
                version.plugin.review(services, request.get().into()).await
            };
            verdict = reviewed.map_err(|fault| {
                tracing::error!(plugin = version.name(), path = head.uri.path(), reason = %fault, "plugin stopped");
                version.note_stopped_request(&fault);
                Rejection(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    format!("the plugin {} was stopped: {fault}", version.name()),
                )
            })?;
            if verdict != Verdict::Allow {
                edit = None;
                break;
            }
        }
        let mut response = match rules.first() {
            Some(Reviewer { rule, .. }) => {
                json!({"uid": subject.uid, "allowed": verdict == Verdict::Allow, "status": status(verdict, rule, &subject)})
            }
            None => json!({"uid": subject.uid, "allowed": true, "warnings": [warning]}),
        };
        if let Some(patch) = edit.and_then(Edit::into_json_patch) {
            (response["patchType"], response["patch"]) = (json!("JSONPatch"), json!(BASE64_STANDARD.encode(patch)));
        }
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
        Ok(typed(StatusCode::OK, "application/json", review.to_string()))
    }

    async fn permit_for(&self, plugin: &str) -> Result<OwnedSemaphorePermit, Rejection> {
        let new = || Arc::new(Semaphore::new(CONCURRENT_REVIEWS));
        let permits = self.permits.lock().entry(plugin.into()).or_insert_with(new).clone();
        let busy =
            |_| Rejection(StatusCode::TOO_MANY_REQUESTS, format!("too many reviews wait for the plugin {plugin}"));
        Ok(timeout(QUEUE_TIMEOUT, permits.acquire_owned()).await.map_err(busy)?.expect("it is never closed"))
    }

    /// Returns the warning for a path whose plugin was turned off on purpose. Such a plugin must not lock its objects,
    /// so they are admitted with this warning.
    fn warning_at(&self, path: &str) -> Option<String> {
        let plugin = self.plugins.summaries().into_iter().find(|plugin| {
            matches!(plugin.state, PluginState::Suspended | PluginState::Removed)
                && plugin.webhooks.iter().any(|own| own == path)
        })?;
        Some(format!("this was not validated, since the plugin {} is {}", plugin.name, plugin.reason.to_lowercase()))
    }

    fn rules_at(&self, path: &str) -> Vec<Reviewer> {
        let rule_of = |version: Arc<PluginVersion>| {
            let webhook = version.manifest().webhooks().find(|webhook| webhook.path() == path)?;
            Some(Reviewer { rule: webhook.rule.clone(), is_mutating: webhook.is_mutating, version })
        };
        self.plugins.active().into_iter().filter_map(rule_of).collect()
    }
}

/// A mutating request, whose object each plugin changes in turn.
struct Edit {
    original: Value,
    request: Value,
}

impl Edit {
    fn of(request: Value) -> Self {
        Self { original: request["object"].clone(), request }
    }

    /// The API server takes only a JSON Patch. Returns `None` if nothing has changed.
    fn into_json_patch(self) -> Option<String> {
        let patch = json_patch::diff(&self.original, &self.request["object"]);
        (!patch.is_empty()).then(|| json!(patch).to_string())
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
