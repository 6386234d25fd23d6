//! Checks what a step of a case expects.

use anyhow::{Result, bail, ensure};
use davit_contract::{Change, Method, Verb};
use davit_testkit::{Effect, Held, Rig, has};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Document;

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

/// An effect, of which a case gives the fields that it cares about.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Pattern {
    verb: Option<Verb>,
    kind: Option<String>,
    namespace: Option<String>,
    name: Option<String>,
    method: Option<Method>,
    url: Option<String>,
    /// Fields that the body of the effect must have.
    with: Option<Value>,
}

impl Pattern {
    fn of(effect: &Effect) -> Self {
        let request = |method: &Method, url, body: &Value| Self {
            method: Some(*method),
            url: Some(url),
            with: Some(body.clone()),
            ..Self::default()
        };
        match effect {
            Effect::Cluster(write) => Self {
                verb: Some(write.verb()),
                kind: Some(write.target.kind.kind.to_string()),
                namespace: write.target.namespace.clone(),
                name: Some(write.target.name.clone()),
                with: if let Change::Create(sent) | Change::Patch(sent, _) = &write.change {
                    Some(sent.clone())
                } else {
                    None
                },
                ..Self::default()
            },
            Effect::Redfish { origin, method, path, body } => request(method, format!("{origin}{path}"), body),
            Effect::Http { method, url, body } => request(method, url.clone(), body),
        }
    }

    fn to_json(&self) -> Value {
        let mut json = json!(self);
        json.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
        json
    }

    fn fits(&self, effect: &Effect) -> bool {
        let mut actual = Self::of(effect);
        if let (Effect::Redfish { path, .. }, Some(url)) = (effect, &self.url)
            && url.starts_with('/')
        {
            actual.url = Some(path.clone());
        }
        has(&actual.to_json(), &self.to_json())
    }
}

pub fn describe(effect: &Effect) -> String {
    Pattern::of(effect).to_json().to_string()
}

impl Expectations {
    pub fn is_empty(&self) -> bool {
        self.effects.is_none()
            && self.objects.is_empty()
            && self.absent.is_empty()
            && self.logs.is_empty()
            && self.held.is_none()
    }

    pub fn check_objects(&self, rig: &Rig) -> Result<()> {
        for Document { target, json } in &self.objects {
            let actual = rig.get(target);
            ensure!(has(&actual, json), "{target} should have\n  {json}\nand is\n  {actual}");
        }
        for Document { target, .. } in &self.absent {
            ensure!(rig.get(target).is_null(), "{target} should not exist");
        }
        Ok(())
    }

    pub fn check_held(&self, held: &[Held]) -> Result<()> {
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

    pub fn check_conduct(&self, effects: &[Effect], log: &[String]) -> Result<()> {
        if let Some(patterns) = &self.effects {
            let fit =
                patterns.len() == effects.len() && patterns.iter().zip(effects).all(|(pattern, it)| pattern.fits(it));
            let list = |items: Vec<String>| if items.is_empty() { "none".into() } else { items.join("\n  ") };
            let expected = list(patterns.iter().map(|pattern| pattern.to_json().to_string()).collect());
            ensure!(
                fit,
                "the effects should be\n  {expected}\nand are\n  {}",
                list(effects.iter().map(describe).collect())
            );
        }
        for text in &self.logs {
            ensure!(log.iter().any(|line| line.contains(text)), "nothing that was logged contains {text:?}");
        }
        Ok(())
    }
}
