//! Compares a plugin's effects with those that a case lists.

use anyhow::{Result, ensure};
use davit_contract::{Change, Method, Verb};
use davit_testkit::{Effect, has};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// An effect, of which a case gives the fields that it cares about.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pattern {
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

pub fn check(patterns: &[Pattern], effects: &[Effect]) -> Result<()> {
    let fit = patterns.len() == effects.len() && patterns.iter().zip(effects).all(|(pattern, it)| pattern.fits(it));
    let list = |items: Vec<String>| if items.is_empty() { "none".into() } else { items.join("\n  ") };
    let expected = list(patterns.iter().map(|pattern| pattern.to_json().to_string()).collect());
    ensure!(fit, "the effects should be\n  {expected}\nand are\n  {}", list(effects.iter().map(describe).collect()));
    Ok(())
}
