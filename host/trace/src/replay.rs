//! A world that answers from a trace, and stops at the first effect that differs.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use davit_contract::{BmcTarget, ObjectRef, Query, ReadOptions, Setting, SettingError, SettingType, Settings, Write};
use davit_sandbox::{Answer, Fault, Level, OperandVersion, Plugin, RedfishWrite, Reply, World};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    Ask, Comparison, Trace,
    format::{Step, describe},
};

/// `given` supplies settings that the trace lacks, or overrides those that it has.
pub async fn replay(
    plugin: &Plugin,
    trace: &Trace,
    given: impl Fn(&Setting) -> Result<Option<String>, String>,
) -> Result<Comparison, SettingError> {
    let recorded = |setting: &Setting| match trace.settings.get(&setting.name)? {
        Value::String(text) => Some(text.clone()),
        number if setting.r#type == SettingType::Duration => Some(format!("{number}ms")),
        other => Some(other.to_string()),
    };
    let settings =
        Settings::resolve(&plugin.manifest().settings, |setting| Ok(given(setting)?.or_else(|| recorded(setting))))?;
    let player =
        Player { is_used: vec![false; trace.steps.len()], steps: trace.steps.clone(), passed: 0, stopped_at: None };
    let player = Arc::new(Mutex::new(player));
    let world = Playback { player: player.clone(), settings, now: trace.started };
    let result = plugin.reconcile(Box::new(world), trace.key.clone(), trace.cause).await;

    let player = player.lock();
    let effects = |steps: &[Step]| steps.iter().map(|step| step.ask.clone()).filter(Ask::is_effect).collect::<Vec<_>>();
    Ok(Comparison {
        agreed: effects(&player.steps[..player.passed]),
        recorded: effects(&player.steps[player.passed..]).into_iter().next(),
        replayed: player.stopped_at.clone().filter(Ask::is_effect),
        unanswered: player.stopped_at.clone().filter(|ask| !ask.is_effect()),
        recorded_outcome: trace.outcome.clone(),
        replayed_outcome: player.stopped_at.is_none().then(|| describe(&result)),
    })
}

struct Player {
    steps: Vec<Step>,
    is_used: Vec<bool>,
    /// The steps up to the last effect that was repeated.
    passed: usize,
    stopped_at: Option<Ask>,
}

impl Player {
    /// Reads may come in another order or more often, but never see past the next effect.
    fn find(&mut self, ask: &Ask) -> Option<&Step> {
        let next_effect = (self.passed..self.steps.len()).find(|at| self.steps[*at].ask.is_effect());
        let is_it = |at: &usize| self.steps[*at].ask == *ask;
        let at = if ask.is_effect() {
            self.passed = next_effect.filter(is_it)? + 1;
            self.passed - 1
        } else {
            let horizon = next_effect.unwrap_or(self.steps.len());
            let unused = (self.passed..horizon).filter(is_it).find(|at| !self.is_used[*at]);
            // The time cannot be outdated by an effect, and anything else can.
            unused.or_else(|| (if *ask == Ask::Now { 0 } else { self.passed }..horizon).rfind(is_it))?
        };
        self.is_used[at] = true;
        Some(&self.steps[at])
    }
}

struct Playback {
    player: Arc<Mutex<Player>>,
    settings: Settings,
    now: Timestamp,
}

impl Playback {
    fn answer(&mut self, ask: Ask) -> Answer<Value> {
        let (mut player, ask) = (self.player.lock(), ask.redacted());
        match player.find(&ask) {
            Some(step) => Ok(step.answer.clone()?),
            None => {
                player.stopped_at = Some(ask);
                Err(Fault::Contract("it left the recording".into()).into())
            }
        }
    }

    /// For requests that cannot fail.
    fn recall<T: serde::de::DeserializeOwned>(&mut self, ask: Ask) -> Option<T> {
        serde_json::from_value(self.player.lock().find(&ask)?.answer.clone().ok()?).ok()
    }
}

fn bytes(value: &Value) -> Bytes {
    value.to_string().into()
}

fn object(value: Value) -> Option<Bytes> {
    (!value.is_null()).then(|| bytes(&value))
}

fn objects(value: Value) -> Vec<Bytes> {
    value.as_array().into_iter().flatten().map(bytes).collect()
}

fn reply(value: Value) -> Reply {
    Reply {
        status: value["status"].as_u64().and_then(|status| status.try_into().ok()).unwrap_or_default(),
        location: value["location"].as_str().map(Into::into),
        body: object(value["body"].clone()).unwrap_or_default().into(),
    }
}

#[async_trait]
impl World for Playback {
    fn cached(&mut self, target: &ObjectRef) -> Answer<Option<Bytes>> {
        self.answer(Ask::Cached(target.clone())).map(object)
    }

    fn find(&mut self, query: &Query) -> Answer<Vec<Bytes>> {
        self.answer(Ask::Find(query.clone())).map(objects)
    }

    fn count(&mut self, query: &Query) -> Answer<usize> {
        self.answer(Ask::Count(query.clone())).map(|count| count.as_u64().unwrap_or_default() as usize)
    }

    async fn live(&mut self, target: &ObjectRef) -> Answer<Option<Bytes>> {
        self.answer(Ask::Live(target.clone())).map(object)
    }

    async fn list(&mut self, query: &Query) -> Answer<Vec<Bytes>> {
        self.answer(Ask::List(query.clone())).map(objects)
    }

    async fn write(&mut self, write: Write) -> Answer<Bytes> {
        self.answer(Ask::Write(write)).map(|written| bytes(&written))
    }

    async fn redfish_read(&mut self, bmc: &BmcTarget, path: &str, options: ReadOptions) -> Answer<Reply> {
        self.answer(Ask::RedfishRead { origin: bmc.origin.clone(), path: path.into(), members: options.members })
            .map(reply)
    }

    async fn redfish_write(&mut self, bmc: &BmcTarget, write: RedfishWrite) -> Answer<Reply> {
        self.answer(Ask::redfish_write(&bmc.origin, &write)).map(reply)
    }

    fn now(&mut self) -> Timestamp {
        self.now = self.recall(Ask::Now).unwrap_or(self.now);
        self.now
    }

    /// Every value occurs, so that a plugin that rejects some does not loop.
    fn fill_random(&mut self, bytes: &mut [u8]) {
        bytes.iter_mut().zip((0..=u8::MAX).cycle()).for_each(|(byte, value)| *byte = value.wrapping_mul(101));
    }

    fn log(&mut self, _: Level, _: &str) {}

    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn wake(&mut self, _: ObjectRef) -> Result<(), Fault> {
        Ok(())
    }

    fn set_verbosity(&mut self, level: u8) -> Result<Option<u8>, Fault> {
        Ok(self.recall(Ask::SetVerbosity(level)))
    }

    fn set_version(&mut self, _: String, _: Option<String>) -> Result<(), Fault> {
        Ok(())
    }

    fn versions(&mut self) -> Vec<OperandVersion> {
        let triples: Vec<[String; 3]> = self.recall(Ask::Versions).unwrap_or_default();
        triples.into_iter().map(|[plugin, operand, version]| OperandVersion { plugin, operand, version }).collect()
    }
}
