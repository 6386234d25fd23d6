//! Parses only some fields of a JSON document. Skipping the others is several times quicker than building them.

use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor},
};
use serde_json::{Map, Value, value::RawValue};

/// The fields to keep of an object. With none, the whole value is kept.
#[derive(Default)]
pub struct Pick(BTreeMap<String, Pick>);

impl Pick {
    /// Keeps all that these JSON pointers lead to.
    pub fn new<'a>(pointers: impl IntoIterator<Item = &'a str>) -> Self {
        let mut rests = BTreeMap::<_, Vec<_>>::new();
        for pointer in pointers {
            let Some(steps) = pointer.strip_prefix('/') else { return Self::default() };
            let (name, rest) = steps.split_at(steps.find('/').unwrap_or(steps.len()));
            rests.entry(name.replace("~1", "/").replace("~0", "~")).or_default().push(rest);
        }
        Self(rests.into_iter().map(|(name, rests)| (name, Self::new(rests))).collect())
    }
}

impl<'de> DeserializeSeed<'de> for &Pick {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        let json = <&RawValue>::deserialize(deserializer)?;
        let picked = match json.get().starts_with('{') && !self.0.is_empty() {
            true => json.deserialize_map(self),
            false => Value::deserialize(json),
        };
        picked.map_err(serde::de::Error::custom)
    }
}

impl<'de> Visitor<'de> for &Pick {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(name) = map.next_key::<String>()? {
            match self.0.get(&name) {
                Some(inner) => drop(fields.insert(name, map.next_value_seed(inner)?)),
                None => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(Value::Object(fields))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_the_pointers_lead_to_is_kept() {
        let whole = json!({"a": {"b/c": 1, "d": 2}, "list": [{"e": 3}], "text": "f", "g": {"h": 4, "i": 5}, "j": 6});
        let pick = Pick::new(["/a/b~1c", "/list/0/e", "/text/x", "/g/h", "/g", "/absent"]);
        let picked = pick.deserialize(&mut serde_json::Deserializer::from_str(&whole.to_string())).unwrap();
        assert_eq!(picked, json!({"a": {"b/c": 1}, "list": [{"e": 3}], "text": "f", "g": {"h": 4, "i": 5}}));
    }
}
