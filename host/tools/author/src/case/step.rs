//! Takes one step of a case, and checks what it expects.

use std::time::Duration;

use anyhow::{Context, Error, Result, ensure};
use davit_api::Policy;
use davit_contract::{Manifest, Method, ObjectRef};
use davit_testkit::{Canned, Effect, Outcome, Rig};
use serde_json::Value;

use super::{Document, Reply, Step, expect::Seen};

/// The extra time that a step's objects get to reach their expected state after a mishap.
const RECOVERY: Duration = Duration::from_secs(600);
/// A wait that outlasts the first backoff after any mishap.
const FIRST_RETRY: Duration = Duration::from_secs(5);

impl Step {
    /// Returns the tested plugin's effects.
    pub fn take(&self, rig: &Rig, manifest: &Manifest, is_sabotaged: bool) -> Result<Vec<Effect>> {
        let logged = rig.log_lines().len();
        self.expect.check_refusals(&self.prepare(rig)?)?;
        let outcome = self.run(rig, manifest, is_sabotaged)?;
        let log = rig.log_lines()[logged..].iter().map(ToString::to_string).collect();
        let seen = Seen { effects: rig.take_effects(), log, outcome };
        if !is_sabotaged {
            self.expect.check_conduct(&seen, rig, manifest)?;
        }
        self.expect.check_state(rig).map(|()| seen.effects)
    }

    /// Makes the step's own changes, and returns the errors of those that are refused.
    fn prepare(&self, rig: &Rig) -> Result<Vec<String>> {
        match self.stale {
            Some(true) => rig.stall_watches(),
            Some(false) => rig.resume_watches(),
            None => {}
        }
        for Reply { method, url, status, body } in &self.replies {
            let (method, status) = (method.unwrap_or(Method::Get), status.unwrap_or(200));
            rig.reply(Canned { method, url: url.clone(), status, body: body.clone() });
        }
        for Document { target, json } in &self.restore {
            check_policy(target, json)?;
            rig.restore(json.clone()).with_context(|| format!("{target} cannot be restored"))?;
        }
        let mut refusals = Vec::new();
        for Document { target, json } in &self.apply {
            check_policy(target, json)?;
            refusals
                .extend(apply(rig, target, json.clone()).err().map(|error| format!("{target} is refused: {error}")));
        }
        for Document { target, .. } in &self.delete {
            ensure!(!rig.get(target).is_null(), "{target} cannot be deleted, since it does not exist");
            refusals.extend(rig.try_delete(target).err().map(|error| format!("{target} is not deleted: {error}")));
        }
        Ok(refusals)
    }

    fn run(&self, rig: &Rig, manifest: &Manifest, is_sabotaged: bool) -> Result<Option<Outcome>> {
        if let Some(Document { target, .. }) = &self.reconcile {
            let has_controller = manifest.controllers.iter().any(|controller| controller.kind == target.kind);
            ensure!(has_controller, "the plugin has no controller for {}", target.kind);
            let outcome = rig.try_reconcile(&manifest.name, target).map_err(Error::msg)?;
            return outcome.map(Some).with_context(|| format!("the plugin was stopped at {target}"));
        }
        let extra = if is_sabotaged { FIRST_RETRY } else { Duration::ZERO };
        rig.try_run_until(self.wait + extra, || false).map_err(Error::msg)?;
        if is_sabotaged {
            rig.try_run_until(RECOVERY, || self.expect.check_state(rig).is_ok()).map_err(Error::msg)?;
        }
        Ok(None)
    }
}

fn check_policy(target: &ObjectRef, json: &Value) -> Result<()> {
    if target.kind.group() == davit_api::GROUP && target.kind.kind == "Policy" {
        serde_json::from_value::<Policy>(json.clone()).with_context(|| target.to_string())?;
    }
    Ok(())
}

fn apply(rig: &Rig, target: &ObjectRef, mut json: Value) -> Result<(), davit_contract::Error> {
    // An object that was copied from a cluster has a resourceVersion, which would make the write conflict.
    json["metadata"].as_object_mut().and_then(|metadata| metadata.remove("resourceVersion"));
    if rig.get(target).is_null() { rig.try_create(json).map(drop) } else { rig.try_patch(target, json) }
}
