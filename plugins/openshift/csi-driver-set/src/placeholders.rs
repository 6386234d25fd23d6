//! `${NAME}` in a manifest. The YAML is parsed first, so a value can only ever be text.

use davit_sdk::Result;
use serde_json::Value;

/// Fills in every string, in one pass. A name that `lookup` does not know stays, as a shell script needs.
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
