//! What the controllers share: writing an operand with its Event, and reporting in the status.

use davit_sdk::{Error, ErrorKind, Resource, Result, Stored, Timestamp, Truth, cluster, event, runtime};
use openshift_api::{ClusterCsiDriver, OperatorCondition};

use crate::{document::Document, kinds::Untyped, settings::Settings};

/// One more than there are controllers to lose to.
const STATUS_ATTEMPTS: usize = 5;
const MAX_LINE_CHARS: usize = 1000;

pub struct Pass {
    pub driver: Stored<ClusterCsiDriver>,
    pub settings: Settings,
}

impl Pass {
    pub fn create<K: Untyped>(&self, document: Document) -> Result<Stored<K>> {
        let object = K::new(document);
        let created = cluster::create(&object).map_err(|error| self.failed(&object, "Create", error))?;
        self.succeeded(&*created, "Created");
        Ok(created)
    }

    pub fn update<K: Untyped>(&self, live: &mut Stored<K>, document: Document) -> Result<()> {
        let version = live.metadata().resource_version.clone();
        live.update(|live| *live = K::new(document)).map_err(|error| self.failed(&**live, "Update", error))?;
        if live.metadata().resource_version != version {
            self.succeeded(&**live, "Updated");
        }
        Ok(())
    }

    pub fn delete<K: Untyped>(&self, live: &Stored<K>) -> Result<()> {
        if !live.metadata().is_deleting() {
            live.delete().map_err(|error| self.failed(&**live, "Delete", error))?;
            self.succeeded(&**live, "Deleted");
        }
        Ok(())
    }

    /// The controllers race for this object. Starting the pass over instead would repeat its writes.
    pub fn edit_driver(&mut self, edit: impl Fn(&mut ClusterCsiDriver)) -> Result<()> {
        for _ in 1..STATUS_ATTEMPTS {
            match self.driver.update(&edit) {
                Err(error) if error.kind == ErrorKind::Conflict => {
                    self.driver = cluster::get(None, self.driver.name())?.ok_or(error)?;
                }
                done => return done,
            }
        }
        self.driver.update(&edit)
    }

    pub fn set_conditions(&mut self, conditions: &[OperatorCondition]) -> Result<()> {
        self.edit_driver(|driver| {
            conditions.iter().for_each(|condition| driver.status.set_condition(condition.clone()))
        })
    }

    /// `aspect` follows the driver's prefix.
    pub fn condition(&self, aspect: &str, holds: bool, why: Why) -> OperatorCondition {
        condition(self.condition_type(aspect), holds, why)
    }

    pub fn condition_type(&self, aspect: &str) -> String {
        format!("{}{aspect}", self.settings.condition_prefix)
    }

    /// Sets a Degraded condition from these failures, with the `others`, and fails if there are any.
    pub fn conclude(&mut self, aspect: &str, failures: Vec<Error>, mut others: Vec<OperatorCondition>) -> Result<()> {
        // A conflict only says that the next pass will know more.
        let faults = failures.iter().filter(|error| error.kind != ErrorKind::Conflict);
        let lines = Vec::from_iter(faults.map(|error| one_line(&error.message)));
        if failures.is_empty() {
            others.push(self.condition(aspect, false, Why::AS_EXPECTED));
        } else if !lines.is_empty() {
            others.push(self.condition(aspect, true, Why("SyncError", &lines.join("\n"))));
        }
        self.set_conditions(&others)?;
        failures.into_iter().next().map_or(Ok(()), Err)
    }

    /// The version tells a second repair from the first, which would otherwise be the same Event.
    fn succeeded<K: Resource>(&self, object: &K, done: &str) {
        let version = object.metadata().resource_version.as_deref().unwrap_or_default();
        let message = format!("{done} {} (resourceVersion {version})", object.key());
        event::note(&*self.driver, &format!("{}{done}", K::KIND.kind), &message);
    }

    fn failed<K: Resource>(&self, object: &K, verb: &str, error: Error) -> Error {
        if error.kind != ErrorKind::Conflict {
            let message = format!("{}: {error}", object.key());
            event::warn(&*self.driver, &format!("{}{verb}Failed", K::KIND.kind), &message);
        }
        error
    }
}

/// A condition's reason and message.
#[derive(Clone, Copy)]
pub struct Why<'a>(pub &'a str, pub &'a str);

impl Why<'_> {
    pub const AS_EXPECTED: Self = Self("AsExpected", "");
}

pub fn condition(r#type: String, holds: bool, Why(reason, message): Why) -> OperatorCondition {
    OperatorCondition {
        r#type,
        status: if holds { Truth::True } else { Truth::False },
        reason: reason.into(),
        message: message.into(),
        // Go's clients keep whole seconds, and would write anything finer back as a change.
        last_transition_time: Timestamp::constant(runtime::now().as_second(), 0),
    }
}

/// Has an error name the object that it is about.
pub fn naming<K: Resource>(document: &Document) -> impl FnOnce(Error) -> Error + use<K> {
    let target = K::KIND.object(document.metadata.namespace.as_deref(), &document.metadata.name);
    move |error| Error { message: format!("{target}: {error}"), ..error }
}

fn one_line(message: &str) -> String {
    message.chars().take(MAX_LINE_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
