//! Applies the Policies to an effect: loads what their rules need, and acts on their decision.

use std::{fmt::Display, sync::Arc, time::Duration};

use davit_contract::{Change, Error, ErrorKind, Manifest, Method, ObjectRef, PatchOptions, Write};
use davit_policy::{Effect, EffectTarget, HeldKey, PolicyEngine, Reservation, Rule, RuleInput};
use davit_services::{Failure, HostServices, RedfishWrite, ServiceResult};
use serde_json::{Value, json};

use crate::audit::Caller;

/// The wait after an effect is refused only because the Policies could not be consulted.
const RETRY_SOON: Duration = Duration::from_secs(1);

/// Applies the Policies to the effects of one call.
pub struct PolicyEnforcer {
    policies: Arc<PolicyEngine>,
    manifest: Arc<Manifest>,
    pub caller: Caller,
    has_violated: bool,
}

fn cannot_judge(why: impl Display) -> Error {
    ErrorKind::Denied.because(format!("the Policies cannot be applied yet: {why}")).with_retry_after(RETRY_SOON)
}

impl PolicyEnforcer {
    pub fn new(policies: Arc<PolicyEngine>, manifest: Arc<Manifest>, caller: Caller) -> Self {
        Self { policies, manifest, caller, has_violated: false }
    }

    /// Judges a Kubernetes write. The caller must keep the returned reservations until the write is over.
    pub async fn allow_write(
        &mut self,
        services: &mut impl HostServices,
        write: &mut Write,
    ) -> ServiceResult<Vec<Reservation>> {
        let rules = self.rules(EffectTarget::Objects(&write.target.kind), write)?;
        if rules.is_empty() {
            return Ok(Vec::new());
        }
        let before = self.state_before(services, write).await?;
        make_conditional(write, &before)?;
        let after = predict(&write.change, &before);
        let subjects = vec![if after.is_null() { before.clone() } else { after.clone() }];
        let effect = Effect::Object { verb: write.verb(), target: &write.target, before, after };
        self.judge(services, &rules, effect, subjects, &write.to_string()).await
    }

    pub async fn allow_redfish(
        &mut self,
        services: &mut impl HostServices,
        origin: &str,
        write: &RedfishWrite,
        body: &Value,
        summary: &str,
    ) -> ServiceResult<()> {
        let rules = self.rules(EffectTarget::Redfish(&write.path), &summary)?;
        if rules.is_empty() {
            return Ok(());
        }
        let mut subjects = Vec::new();
        if rules.iter().any(|rule| rule.mentions("subjects")) {
            for subject in &write.options.subjects {
                subjects.extend(Some(load(services, subject).await?).filter(|found| !found.is_null()));
            }
        }
        let effect = Effect::Redfish { method: write.method, origin, link: &write.path, body };
        self.judge(services, &rules, effect, subjects, summary).await.map(drop)
    }

    pub async fn allow_http(
        &mut self,
        services: &mut impl HostServices,
        method: Method,
        url: &url::Url,
        body: &[u8],
        summary: &str,
    ) -> ServiceResult<()> {
        let rules = self.rules(EffectTarget::Http, &summary)?;
        if rules.is_empty() {
            return Ok(());
        }
        let effect = Effect::Http { method, url, body: serde_json::from_slice(body).unwrap_or_default() };
        self.judge(services, &rules, effect, Vec::new(), summary).await.map(drop)
    }

    /// Ends the call. If no rule objected to any of its effects, its key is no longer reported as held.
    pub fn finish(&self) {
        if let Some(held_key) = self.held_key().filter(|_| !self.has_violated) {
            self.policies.set_hold(&held_key, None);
        }
    }

    fn rules(&self, target: EffectTarget, effect: &dyn Display) -> Result<Vec<Arc<Rule>>, Error> {
        self.policies.rules_for(target).ok_or_else(|| self.refuse(effect, cannot_judge("they are not loaded")))
    }

    fn refuse(&self, effect: &dyn Display, error: Error) -> Error {
        self.caller.audit(effect, "refused", &error.message, None);
        error
    }

    /// Returns the object before the write. It comes from the cache if that has the version that the write requires.
    async fn state_before(&self, services: &mut impl HostServices, write: &Write) -> ServiceResult<Value> {
        let version = match &write.change {
            Change::Create(_) => return Ok(Value::Null),
            Change::Patch(patch, _) => patch["metadata"]["resourceVersion"].as_str(),
            Change::Delete(_) => None,
        };
        if version.is_some() && self.manifest.watch(&write.target.kind).is_some() {
            let cached = parse(services.cached(&write.target)?);
            if cached["metadata"]["resourceVersion"].as_str() == version {
                return Ok(cached);
            }
        }
        load(services, &write.target).await
    }

    async fn judge(
        &mut self,
        services: &mut impl HostServices,
        rules: &[Arc<Rule>],
        effect: Effect<'_>,
        subjects: Vec<Value>,
        summary: &str,
    ) -> ServiceResult<Vec<Reservation>> {
        let object = match &self.caller.key {
            Some(key) if rules.iter().any(|rule| rule.mentions("object")) => parse(services.cached(key)?),
            _ => Value::Null,
        };
        let current = self.rules(effect.target(), &summary)?;
        if current.len() != rules.len()
            || !current.iter().zip(rules).all(|(current, loaded_for)| Arc::ptr_eq(current, loaded_for))
        {
            return Err(self.refuse(&summary, cannot_judge("they have just changed")).into());
        }
        let input = RuleInput { plugin: &self.caller.plugin, object, effect, subjects, now: services.now() };
        let on_behalf_of = self.caller.key.as_ref().map_or_else(|| self.caller.plugin.clone(), ToString::to_string);
        let decision = self.policies.evaluate(rules, &input, &on_behalf_of);

        let enforced = decision.violations.iter().filter(|violation| violation.is_enforced);
        let refusal = enforced.max_by_key(|violation| violation.retry_after).cloned();
        for violation in decision.violations.iter().filter(|violation| !violation.is_enforced).chain(&refusal) {
            let outcome = if violation.is_enforced { "refused" } else { "would-refuse" };
            self.caller.audit(&summary, outcome, &violation.message, Some(violation));
        }
        if let Some(held_key) = self.held_key().filter(|_| !decision.violations.is_empty()) {
            self.has_violated = true;
            self.policies.set_hold(&held_key, Some((summary.into(), decision.violations)));
        }
        if let Some(violation) = refusal {
            return Err(ErrorKind::Denied.because(violation.message).with_retry_after(violation.retry_after).into());
        }
        for record in decision.records {
            if let Err(Failure::Error(error)) = services.write(record).await {
                return Err(self
                    .refuse(&summary, cannot_judge(format!("a rate could not be recorded: {error}")))
                    .into());
            }
        }
        Ok(decision.reservations)
    }

    fn held_key(&self) -> Option<HeldKey> {
        Some((self.caller.plugin.clone(), self.caller.key.clone()?))
    }
}

fn parse(object: Option<bytes::Bytes>) -> Value {
    object.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
}

/// Reads an object for a rule. A failure is reported as a refusal, since the effect has certainly not been sent.
async fn load(services: &mut impl HostServices, target: &ObjectRef) -> ServiceResult<Value> {
    match services.live(target).await {
        Err(Failure::Error(error)) => Err(cannot_judge(format!("{target} could not be read: {error}")).into()),
        object => object.map(parse),
    }
}

/// Makes the write conditional on the version that is judged, and turns it into one whose result can be predicted.
fn make_conditional(Write { target, change }: &mut Write, before: &Value) -> Result<(), Error> {
    let version = before["metadata"]["resourceVersion"].as_str();
    match (&mut *change, version) {
        (Change::Create(_), _) => {}
        (Change::Patch(document, PatchOptions { apply_as: Some(_), status: false }), None) => {
            *change = Change::Create(document.take())
        }
        (_, None) => return Err(ErrorKind::NotFound.because(format!("{target} does not exist"))),
        (Change::Delete(only), Some(version)) => {
            only.resource_version = only.resource_version.take().or(Some(version.into()))
        }
        (Change::Patch(patch, options), Some(version)) => {
            // An apply becomes a merge patch, since it could also remove fields that its manager set earlier.
            options.apply_as = None;
            if patch["metadata"]["resourceVersion"].as_str().is_none_or(str::is_empty) {
                json_patch::merge(patch, &json!({"metadata": {"resourceVersion": version}}));
            }
        }
    }
    Ok(())
}

/// Returns the object as a write would leave it, treating an apply as a merge patch.
///
/// A write to the status subresource changes only the status, and any other write leaves the status alone.
pub fn predict(change: &Change, before: &Value) -> Value {
    let (mut patch, is_for_status) = match change {
        Change::Delete(_) => return Value::Null,
        Change::Create(document) => (document.clone(), false),
        Change::Patch(patch, options) => (patch.clone(), options.status),
    };
    patch.as_object_mut().into_iter().for_each(|fields| fields.retain(|name, _| (name == "status") == is_for_status));
    let mut after = before.clone();
    json_patch::merge(&mut after, &patch);
    after
}
