//! Keeps a reconciler's state in annotations and conditions, which every version of the CRDs stores.

use davit_sdk::{Condition, Conditions, Metadata, Resource};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

/// A value kept as JSON in an annotation, which unlike the status is part of a backup.
pub trait Record: Serialize + DeserializeOwned {
    const ANNOTATION: &str;

    /// A record that cannot be read counts as absent.
    fn of(object: &impl Resource) -> Option<Self> {
        serde_json::from_str(object.metadata().annotation(Self::ANNOTATION)?).ok()
    }

    fn store(&self, metadata: &mut Metadata) {
        annotate(metadata, Self::ANNOTATION, Some(&json!(self).to_string()));
    }
}

/// Sets an annotation, or removes it.
pub fn annotate(metadata: &mut Metadata, name: &str, value: Option<&str>) {
    match value {
        Some(value) => metadata.annotations.insert(name.into(), value.into()),
        None => metadata.annotations.remove(name),
    };
}

/// A reason has at most 1024 characters, and each byte of a value takes two.
const MAX_VALUE_BYTES: usize = 511;

/// Attaches a machine-readable value to a condition. The value is hex-encoded in the reason of a second condition,
/// `<Type>Value`, so that the first one's message is only for people.
pub trait ConditionValues {
    /// The condition's value, or `None` without the condition. Falls back to the message, where 0.1.0 kept the value.
    fn value(&self, r#type: &str) -> Option<String>;
    /// Sets the value. This does nothing unless the condition has been set first.
    fn set_value(&mut self, r#type: &str, value: &str);
    fn remove_with_value(&mut self, r#type: &str);
}

impl ConditionValues for Conditions {
    fn value(&self, r#type: &str) -> Option<String> {
        let condition = self.get(r#type)?;
        let Some(encoded) = self.get(&value_type(r#type)) else { return Some(condition.message.clone()) };
        Some(String::from_utf8_lossy(&hex::decode(encoded.reason.strip_prefix('x')?).ok()?).into())
    }

    fn set_value(&mut self, r#type: &str, value: &str) {
        let Some(condition) = self.get(r#type) else { return };
        let reason = format!("x{}", hex::encode(&value.as_bytes()[..value.len().min(MAX_VALUE_BYTES)]));
        self.set(Condition::new(&value_type(r#type), true, &reason, value, condition.last_transition_time));
    }

    fn remove_with_value(&mut self, r#type: &str) {
        self.remove(r#type);
        self.remove(&value_type(r#type));
    }
}

fn value_type(r#type: &str) -> String {
    format!("{type}Value")
}

#[cfg(test)]
mod tests {
    use davit_sdk::Timestamp;

    use super::*;

    #[test]
    fn a_value_is_read_from_the_message_only_until_it_has_been_set() {
        let mut conditions = Conditions::default();
        assert_eq!(conditions.value("Job"), None);
        conditions.set(Condition::new("Job", true, "Accepted", "/jobs/1", Timestamp::UNIX_EPOCH));
        assert_eq!(conditions.value("Job").as_deref(), Some("/jobs/1"));
        conditions.set_value("Job", "/jobs/ü 2");
        assert_eq!(conditions.value("Job").as_deref(), Some("/jobs/ü 2"));
        conditions.remove_with_value("Job");
        assert_eq!(conditions, Conditions::default());
    }
}
