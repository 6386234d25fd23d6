//! Checks what a step of a case expects.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use davit_contract::{Kind, Manifest, parse_duration};
use davit_testkit::{Effect, Held, Outcome, Rig, has};
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Value, json};

use super::{
    Document,
    conduct::{self, Pattern},
};

/// Kubernetes keeps times in whole seconds, so a wait that is worked out from one can be off by this much.
const SLACK: Duration = Duration::from_secs(1);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expectations {
    /// Every effect of the step, in order.
    effects: Option<Vec<Pattern>>,
    objects: Vec<Document>,
    absent: Vec<Document>,
    logs: Vec<String>,
    /// Every object that a Policy holds at the end of the step, in any order.
    held: Option<Vec<Refusal>>,
    events: Vec<Event>,
    bmcs: Vec<Machine>,
    next: Vec<NextPass>,
    /// A part of the error for each of the step's own writes that is refused, in order.
    refused: Vec<String>,
    /// How the step's `reconcile` ends.
    outcome: Option<Ending>,
}

/// What happened in one step.
pub struct Seen {
    pub effects: Vec<Effect>,
    pub log: Vec<String>,
    pub outcome: Option<Outcome>,
}

/// An Event that must exist, of which a case gives the fields that it cares about.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Event {
    reason: String,
    r#type: Option<String>,
    /// The name of the object that the Event is about.
    name: Option<String>,
    /// A part of the message.
    message: Option<String>,
}

/// The state of a resource on a Server's BMC.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Machine {
    server: String,
    /// The resource's path, by default that of the Server's system.
    path: Option<String>,
    has: Value,
}

/// When the plugin reconciles an object again by itself.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NextPass {
    kind: String,
    namespace: Option<String>,
    name: String,
    #[serde(deserialize_with = "duration_or_never")]
    after: Option<Duration>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Ending {
    Succeeds,
    Fails,
    /// The plugin succeeds or fails, and is not stopped.
    Returns,
}

fn duration_or_never<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let text = String::deserialize(deserializer)?;
    (text != "never").then(|| parse_duration(&text).map_err(D::Error::custom)).transpose()
}

impl Event {
    fn fits(&self, event: &Value) -> bool {
        let is = |wanted: &Option<String>, actual: &Value| wanted.as_ref().is_none_or(|wanted| actual == wanted);
        event["reason"] == self.reason
            && is(&self.r#type, &event["type"])
            && is(&self.name, &event["involvedObject"]["name"])
            && self.message.as_ref().is_none_or(|part| event["message"].as_str().is_some_and(|it| it.contains(part)))
    }
}

impl NextPass {
    fn check(&self, rig: &Rig, manifest: &Manifest) -> Result<()> {
        let controller = manifest.controllers.iter().find(|controller| controller.kind.kind == self.kind);
        let kind = &controller.with_context(|| format!("the plugin has no controller for {}", self.kind))?.kind;
        let namesake = rig.list(kind).into_iter().find(|object| object["metadata"]["name"] == self.name);
        let namespace =
            self.namespace.as_deref().or(namesake.as_ref().and_then(|it| it["metadata"]["namespace"].as_str()));
        let key = kind.object(namespace, &self.name);
        let is_standing = controller.is_some_and(|controller| controller.standing.contains(&self.name));
        ensure!(is_standing || !rig.get(&key).is_null(), "{key} does not exist, so it has no next pass");
        let actual = rig.next_pass(&manifest.name, &key);
        let fits = self.after.zip(actual).map_or(self.after == actual, |(one, other)| one.abs_diff(other) <= SLACK);
        let [wanted, actual] =
            [self.after, actual].map(|it| it.map_or("only on a change".into(), |it| format!("after {it:?}")));
        ensure!(fits, "{key} should be reconciled again {wanted}, and is {actual}");
        Ok(())
    }
}

/// A refusal by a Policy, of which a case gives the fields that it cares about.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Refusal {
    policy: String,
    rule: Option<String>,
    /// The name of the object that was being reconciled.
    name: Option<String>,
    /// A part of the effect's description.
    effect: Option<String>,
}

impl Refusal {
    fn fits(&self, held: &Held) -> bool {
        self.policy == held.policy
            && self.rule.as_ref().is_none_or(|rule| *rule == held.rule)
            && self.name.as_ref().is_none_or(|name| *name == held.object.name)
            && self.effect.as_ref().is_none_or(|part| held.effect.contains(part))
    }
}

impl Expectations {
    pub fn is_empty(&self) -> bool {
        self.effects.is_none()
            && self.objects.is_empty()
            && self.absent.is_empty()
            && self.logs.is_empty()
            && self.held.is_none()
            && self.events.is_empty()
            && self.bmcs.is_empty()
            && self.next.is_empty()
            && self.refused.is_empty()
            && self.outcome.is_none()
    }

    /// Checks the state that the step must reach whatever the mishap.
    pub fn check_state(&self, rig: &Rig) -> Result<()> {
        for Document { target, json } in &self.objects {
            let actual = rig.get(target);
            ensure!(has(&actual, json), "{target} should have\n  {json}\nand is\n  {actual}");
        }
        for Document { target, .. } in &self.absent {
            ensure!(rig.get(target).is_null(), "{target} should not exist");
        }
        for Machine { server, path, has: wanted } in &self.bmcs {
            let (actual, resource) = (rig.machine(server, path.as_deref()), path.as_deref().unwrap_or("the system"));
            ensure!(!actual.is_null(), "the case has no Server {server} whose BMC has {resource}");
            let compared: Value =
                wanted.as_object().into_iter().flatten().map(|(name, _)| (name, actual[name].clone())).collect();
            ensure!(
                has(&actual, wanted),
                "{resource} of Server {server} should have\n  {wanted}\nand has\n  {compared}"
            );
        }
        Ok(())
    }

    fn check_held(&self, held: &[Held]) -> Result<()> {
        let Some(expected) = &self.held else { return Ok(()) };
        let describe =
            |it: &Held| format!("rule {} of Policy {} holds {} at {}", it.rule, it.policy, it.object, it.effect);
        if let Some(surprise) = held.iter().find(|it| !expected.iter().any(|refusal| refusal.fits(it))) {
            bail!("{}, which the case does not expect", describe(surprise));
        }
        match expected.iter().position(|refusal| !held.iter().any(|it| refusal.fits(it))) {
            Some(at) => bail!("the Policy {} holds nothing that fits item {} of held", expected[at].policy, at + 1),
            None => Ok(()),
        }
    }

    pub fn check_refusals(&self, refusals: &[String]) -> Result<()> {
        for (at, refusal) in refusals.iter().enumerate() {
            ensure!(self.refused.get(at).is_some_and(|part| refusal.contains(part)), "{refusal}");
        }
        self.refused.get(refusals.len()).map_or(Ok(()), |part| bail!("no write was refused with {part:?}"))
    }

    /// Checks what holds only in a run without a mishap.
    pub fn check_conduct(&self, seen: &Seen, rig: &Rig, manifest: &Manifest) -> Result<()> {
        match (self.outcome, &seen.outcome) {
            (Some(_), None) => bail!("only a step with `reconcile` has an outcome"),
            (Some(Ending::Succeeds), Some(Outcome::Transient(error) | Outcome::Terminal(error))) => {
                bail!("the reconcile should succeed, and fails: {error}")
            }
            (Some(Ending::Fails), Some(Outcome::Done | Outcome::AgainAfter(_))) => bail!("the reconcile should fail"),
            _ => {}
        }
        self.effects.iter().try_for_each(|patterns| conduct::check(patterns, &seen.effects))?;
        for text in &self.logs {
            ensure!(seen.log.iter().any(|line| line.contains(text)), "nothing that was logged contains {text:?}");
        }
        let events = rig.list(&Kind::new("v1", "Event"));
        if let Some(Event { reason, .. }) = self.events.iter().find(|wanted| !events.iter().any(|it| wanted.fits(it))) {
            let brief = |it: &Value| json!([it["type"], it["reason"], it["involvedObject"]["name"], it["message"]]);
            bail!(
                "no Event fits the one with the reason {reason}; there are {}",
                events.iter().map(brief).collect::<Value>()
            );
        }
        self.next.iter().try_for_each(|next| next.check(rig, manifest))?;
        self.check_held(&rig.held())
    }
}
