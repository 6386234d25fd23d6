//! Puts an effect before the Policies: loads what their rules need, and acts on their judgement.

use std::{fmt::Display, sync::Arc, time::Duration};

use davit_contract::{Change, Error, ErrorKind, Manifest, Method, ObjectRef, PatchOptions, Write};
use davit_policy::{Effect, EffectTarget, HeldKey, PolicyEngine, Reservation, Rule, RuleInput};
use davit_sandbox::{Answer, Failure, RedfishWrite, World};
use serde_json::{Value, json};

use crate::audit::Caller;

/// For an effect that is refused only because the Policies could not be consulted.
const SOON: Duration = Duration::from_secs(1);

/// The Policies' part in one call.
pub struct Oversight {
    policies: Arc<PolicyEngine>,
    manifest: Arc<Manifest>,
    pub caller: Caller,
    was_objected_to: bool,
}

fn cannot_judge(why: impl Display) -> Error {
    ErrorKind::Denied.because(format!("the Policies cannot be applied yet: {why}")).with_retry_after(SOON)
}

impl Oversight {
    pub fn new(policies: Arc<PolicyEngine>, manifest: Arc<Manifest>, caller: Caller) -> Self {
        Self { policies, manifest, caller, was_objected_to: false }
    }

    /// The reservations are to be kept until the write is over.
    pub async fn allow_write(&mut self, world: &mut impl World, write: &mut Write) -> Answer<Vec<Reservation>> {
        let rules = self.rules(EffectTarget::Objects(&write.target.kind), write)?;
        if rules.is_empty() {
            return Ok(Vec::new());
        }
        let before = self.state_before(world, write).await?;
        pin(write, &before)?;
        let after = predict(&write.change, &before);
        let subjects = vec![if after.is_null() { before.clone() } else { after.clone() }];
        let effect = Effect::Object { verb: write.verb(), target: &write.target, before, after };
        self.judge(world, &rules, effect, subjects, &write.to_string()).await
    }

    pub async fn allow_redfish(
        &mut self,
        world: &mut impl World,
        origin: &str,
        write: &RedfishWrite,
        body: &Value,
        summary: &str,
    ) -> Answer<()> {
        let rules = self.rules(EffectTarget::Redfish(&write.path), &summary)?;
        if rules.is_empty() {
            return Ok(());
        }
        let mut subjects = Vec::new();
        if rules.iter().any(|rule| rule.mentions("subjects")) {
            for subject in &write.options.subjects {
                subjects.extend(Some(load(world, subject).await?).filter(|found| !found.is_null()));
            }
        }
        let effect = Effect::Redfish { method: write.method, origin, link: &write.path, body };
        self.judge(world, &rules, effect, subjects, summary).await.map(drop)
    }

    pub async fn allow_http(
        &mut self,
        world: &mut impl World,
        method: Method,
        url: &url::Url,
        body: &[u8],
        summary: &str,
    ) -> Answer<()> {
        let rules = self.rules(EffectTarget::Http, &summary)?;
        if rules.is_empty() {
            return Ok(());
        }
        let effect = Effect::Http { method, url, body: serde_json::from_slice(body).unwrap_or_default() };
        self.judge(world, &rules, effect, Vec::new(), summary).await.map(drop)
    }

    fn rules(&self, aim: EffectTarget, effect: &dyn Display) -> Result<Vec<Arc<Rule>>, Error> {
        self.policies.concerning(aim).ok_or_else(|| self.refuse(effect, cannot_judge("they are not loaded")))
    }

    fn refuse(&self, effect: &dyn Display, error: Error) -> Error {
        self.caller.audit(effect, "refused", &error.message, None);
        error
    }

    /// From the cache if that has the very version that the write is conditional on.
    async fn state_before(&self, world: &mut impl World, write: &Write) -> Answer<Value> {
        let version = match &write.change {
            Change::Create(_) => return Ok(Value::Null),
            Change::Patch(patch, _) => patch["metadata"]["resourceVersion"].as_str(),
            Change::Delete(_) => None,
        };
        if version.is_some() && self.manifest.watch(&write.target.kind).is_some() {
            let cached = parse(world.cached(&write.target)?);
            if cached["metadata"]["resourceVersion"].as_str() == version {
                return Ok(cached);
            }
        }
        load(world, &write.target).await
    }

    async fn judge(
        &mut self,
        world: &mut impl World,
        rules: &[Arc<Rule>],
        effect: Effect<'_>,
        subjects: Vec<Value>,
        summary: &str,
    ) -> Answer<Vec<Reservation>> {
        let object = match &self.caller.key {
            Some(key) if rules.iter().any(|rule| rule.mentions("object")) => parse(world.cached(key)?),
            _ => Value::Null,
        };
        let current = self.rules(effect.target(), &summary)?;
        if current.len() != rules.len()
            || !current.iter().zip(rules).all(|(current, loaded_for)| Arc::ptr_eq(current, loaded_for))
        {
            return Err(self.refuse(&summary, cannot_judge("they have just changed")).into());
        }
        let facts = RuleInput { plugin: &self.caller.plugin, object, effect, subjects, now: world.now() };
        let on_behalf_of = self.caller.key.as_ref().map_or_else(|| self.caller.plugin.clone(), ToString::to_string);
        let judgement = self.policies.judge(rules, &facts, &on_behalf_of);

        let enforced = judgement.violations.iter().filter(|objection| objection.is_enforced);
        let refusal = enforced.max_by_key(|objection| objection.retry_after).cloned();
        for objection in judgement.violations.iter().filter(|objection| !objection.is_enforced).chain(&refusal) {
            let outcome = if objection.is_enforced { "refused" } else { "would-refuse" };
            self.caller.audit(&summary, outcome, &objection.message, Some(objection));
        }
        if let Some(holder) = self.holder().filter(|_| !judgement.violations.is_empty()) {
            self.was_objected_to = true;
            self.policies.set_hold(&holder, Some((summary.into(), judgement.violations)));
        }
        if let Some(objection) = refusal {
            return Err(ErrorKind::Denied.because(objection.message).with_retry_after(objection.retry_after).into());
        }
        for record in judgement.records {
            if let Err(Failure::Error(error)) = world.write(record).await {
                return Err(self
                    .refuse(&summary, cannot_judge(format!("a rate could not be recorded: {error}")))
                    .into());
            }
        }
        Ok(judgement.reservations)
    }

    fn holder(&self) -> Option<HeldKey> {
        Some((self.caller.plugin.clone(), self.caller.key.clone()?))
    }
}

impl Drop for Oversight {
    fn drop(&mut self) {
        self.holder()
            .filter(|_| !self.was_objected_to)
            .into_iter()
            .for_each(|holder| self.policies.set_hold(&holder, None));
    }
}

fn parse(object: Option<bytes::Bytes>) -> Value {
    object.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
}

/// Whatever goes wrong, the effect has certainly not been sent.
async fn load(world: &mut impl World, target: &ObjectRef) -> Answer<Value> {
    match world.live(target).await {
        Err(Failure::Error(error)) => Err(cannot_judge(format!("{target} could not be read: {error}")).into()),
        object => object.map(parse),
    }
}

/// Makes the write one whose result can be predicted, and conditional on the version judged.
fn pin(Write { target, change }: &mut Write, before: &Value) -> Result<(), Error> {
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
            // An apply also removes what its manager set before and now leaves out.
            options.apply_as = None;
            if patch["metadata"]["resourceVersion"].as_str().is_none_or(str::is_empty) {
                json_patch::merge(patch, &json!({"metadata": {"resourceVersion": version}}));
            }
        }
    }
    Ok(())
}

/// The status changes only through its subresource, and nothing else does. An apply counts as a merge.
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
