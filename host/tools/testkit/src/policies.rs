//! Policies that a test creates bind the rig's plugins at once.

use davit_api::{Decoded, Policy, PolicySpec};
use davit_apiserver::Client;
use davit_contract::{ObjectRef, Resource};
use serde_json::Value;

use crate::state::State;

/// An object whose latest effect a Policy has refused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Held {
    pub policy: String,
    pub rule: String,
    /// The object that the plugin was reconciling.
    pub object: ObjectRef,
    /// The refused effect, as the audit log words it.
    pub effect: String,
}

impl State {
    pub fn held(&self) -> Vec<Held> {
        let mut all = self.gate.policies.refusals();
        all.retain(|((plugin, _), ..)| self.subject.as_ref().is_none_or(|subject| subject == plugin));
        all.into_iter()
            .map(|((_, object), effect, by)| Held { policy: by.policy, rule: by.rule, object, effect })
            .collect()
    }

    /// Updates the Policies and their counts. It must be called after each write.
    pub fn tell_policies(&mut self, written: &ObjectRef) {
        let (engine, is_policy) = (self.gate.policies.clone(), written.kind == Policy::KIND);
        let mut woken = if is_policy { engine.load(&self.policies()) } else { Vec::new() };
        for limit in engine.limits() {
            let changed: Vec<_> = if is_policy { self.api.objects.keys().collect() } else { vec![written] };
            for object in changed.into_iter().filter(|object| Some(&object.kind) == limit.counted_kind()) {
                woken.extend(engine.count(&limit, object, self.api.objects.get(object).unwrap_or(&Value::Null)));
            }
            woken.extend(engine.set_synced(&limit, true));
        }
        for (plugin, key) in woken {
            self.plugins
                .iter_mut()
                .filter(|running| running.gated.manifest().name == plugin)
                .for_each(|running| running.wake(&key));
        }
    }

    /// Brings each Policy's status up to date.
    pub fn report_policies(&mut self) {
        for policy in self.policies() {
            if let Some(write) = self.gate.policies.status_update(&policy.object, self.now()) {
                self.api.write(&write, Client::Test, self.now()).expect("the Policy exists");
            }
        }
    }

    /// A lenient rig checks no schema, so a Policy that cannot be decoded is a mistake in the test.
    fn policies(&self) -> Vec<Decoded<PolicySpec>> {
        let first = Policy::KIND.named("");
        let all = self.api.objects.range(first..).take_while(|(target, _)| target.kind == Policy::KIND);
        all.map(|(target, json)| {
            let object = serde_json::from_value(json.clone()).unwrap_or_else(|cause| panic!("{target}: {cause}"));
            Decoded { object, spec_error: None }
        })
        .collect()
    }
}
