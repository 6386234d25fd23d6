//! The operations that the controllers share: writing an object with an Event, and reporting in the driver's status.

use davit_sdk::{Error, ErrorKind, Resource, Result, Stored, Timestamp, Truth, cluster, event, runtime};
use openshift_api::{ClusterCsiDriver, OperatorCondition};

use crate::{kinds::UnstructuredKind, settings::Settings, unstructured::Unstructured};

/// A write to the ClusterCSIDriver can conflict with each of the four other controllers, so it gets five attempts.
const STATUS_ATTEMPTS: usize = 5;
const MAX_LINE_CHARS: usize = 1000;

pub struct Pass {
    pub driver: Stored<ClusterCsiDriver>,
    pub settings: Settings,
}

impl Pass {
    pub fn create<K: UnstructuredKind>(&self, document: Unstructured) -> Result<Stored<K>> {
        let object = K::new(document);
        let created = cluster::create(&object).map_err(|error| self.record_failure(&object, "Create", error))?;
        self.record_success(&*created, "Created");
        Ok(created)
    }

    pub fn update<K: UnstructuredKind>(&self, live: &mut Stored<K>, document: Unstructured) -> Result<()> {
        let version = live.metadata().resource_version.clone();
        live.update(|live| *live = K::new(document)).map_err(|error| self.record_failure(&**live, "Update", error))?;
        if live.metadata().resource_version != version {
            self.record_success(&**live, "Updated");
        }
        Ok(())
    }

    pub fn delete<K: UnstructuredKind>(&self, live: &Stored<K>) -> Result<()> {
        if !live.metadata().is_deleting() {
            live.delete().map_err(|error| self.record_failure(&**live, "Delete", error))?;
            self.record_success(&**live, "Deleted");
        }
        Ok(())
    }

    /// Updates the ClusterCSIDriver, and retries on a conflict with another controller. Restarting the whole pass
    /// instead would repeat its writes.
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

    /// Builds a condition whose type is the driver's condition prefix followed by `aspect`.
    pub fn condition(&self, aspect: &str, holds: bool, why: Explanation) -> OperatorCondition {
        condition(self.condition_type(aspect), holds, why)
    }

    pub fn condition_type(&self, aspect: &str) -> String {
        format!("{}{aspect}", self.settings.condition_prefix)
    }

    /// Sets the Degraded condition `aspect` from `failures`, and the `others` too. Returns the first failure, if any.
    pub fn report_degraded(
        &mut self,
        aspect: &str,
        failures: Vec<Error>,
        mut others: Vec<OperatorCondition>,
    ) -> Result<()> {
        // A conflict does not degrade the driver, because the next pass reads the newer object.
        let faults = failures.iter().filter(|error| error.kind != ErrorKind::Conflict);
        let lines = Vec::from_iter(faults.map(|error| one_line(&error.message)));
        if failures.is_empty() {
            others.push(self.condition(aspect, false, Explanation::AS_EXPECTED));
        } else if !lines.is_empty() {
            others.push(self.condition(aspect, true, Explanation("SyncError", &lines.join("\n"))));
        }
        self.set_conditions(&others)?;
        failures.into_iter().next().map_or(Ok(()), Err)
    }

    /// Records an Event for a write. It includes the resourceVersion, so that a second repair is not merged into the
    /// first one's Event.
    fn record_success<K: Resource>(&self, object: &K, done: &str) {
        let version = object.metadata().resource_version.as_deref().unwrap_or_default();
        let message = format!("{done} {} (resourceVersion {version})", object.key());
        event::note(&*self.driver, &format!("{}{done}", K::KIND.kind), &message);
    }

    fn record_failure<K: Resource>(&self, object: &K, verb: &str, error: Error) -> Error {
        if error.kind != ErrorKind::Conflict {
            let message = format!("{}: {error}", object.key());
            event::warn(&*self.driver, &format!("{}{verb}Failed", K::KIND.kind), &message);
        }
        error
    }
}

/// A condition's reason and message.
#[derive(Clone, Copy)]
pub struct Explanation<'a>(pub &'a str, pub &'a str);

impl Explanation<'_> {
    pub const AS_EXPECTED: Self = Self("AsExpected", "");
}

pub fn condition(r#type: String, holds: bool, Explanation(reason, message): Explanation) -> OperatorCondition {
    OperatorCondition {
        r#type,
        status: if holds { Truth::True } else { Truth::False },
        reason: reason.into(),
        message: message.into(),
        // Go's clients keep whole seconds, and would write anything finer back as a change.
        last_transition_time: Timestamp::constant(runtime::now().as_second(), 0),
    }
}

/// Returns a function that prefixes an error's message with the object that it is about.
pub fn prefix_with_object<K: Resource>(document: &Unstructured) -> impl FnOnce(Error) -> Error + use<K> {
    let target = K::KIND.object(document.metadata.namespace.as_deref(), &document.metadata.name);
    move |error| Error { message: format!("{target}: {error}"), ..error }
}

fn one_line(message: &str) -> String {
    message.chars().take(MAX_LINE_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
