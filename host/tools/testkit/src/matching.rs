//! Compares an object with the part of it that a test expects.

use serde_json::Value;

/// Whether `actual` has all that `expected` has. A null stands for an absent field.
pub fn has(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, field)| has(&actual[name], field)),
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, e)| has(a, e))
        }
        _ => actual == expected,
    }
}
