//! Replaces `${NAME}` placeholders in a manifest. The YAML is parsed first, so a value cannot change its structure.

use davit_sdk::Result;
use serde_json::Value;

/// Replaces the placeholders in every string, without expanding the inserted values. A name that `lookup` does not know
/// is left as it is, because a shell script in the manifest may need it.
pub fn fill(value: &mut Value, lookup: &dyn Fn(&str) -> Result<Option<String>>) -> Result<()> {
    match value {
        Value::String(text) => {
            let mut pieces = text.split("${");
            let mut filled = pieces.next().unwrap_or_default().to_owned();
            for piece in pieces {
                let (name, rest) = piece.split_once('}').unwrap_or_default();
                filled += &lookup(name)?.map_or_else(|| format!("${{{piece}"), |value| value + rest);
            }
            *text = filled;
            Ok(())
        }
        Value::Array(elements) => elements.iter_mut().try_for_each(|element| fill(element, lookup)),
        Value::Object(fields) => fields.values_mut().try_for_each(|field| fill(field, lookup)),
        Value::Null | Value::Bool(_) | Value::Number(_) => Ok(()),
    }
}
