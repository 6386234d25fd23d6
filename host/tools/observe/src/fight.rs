//! Finds, in an object's recent passes, writers that keep undoing each other's changes. This module does no I/O.

use std::collections::{BTreeMap, BTreeSet};

use davit_api::Pass;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

/// A field that is set to the same value this often within [`WINDOW`] is being set back by another writer.
const ROUNDS: usize = 3;
const WINDOW: SignedDuration = SignedDuration::from_mins(10);
/// Two plugins fight only if a value is set again within this time. Slower changes may just be normal turns.
const MAX_ROUND_TIME: SignedDuration = SignedDuration::from_secs(10);

#[derive(Debug, PartialEq, Serialize)]
pub struct Fight {
    pub field: String,
    /// Each plugin with the value that it sets. A single entry means that the other writer is outside the operator.
    pub sides: BTreeSet<String>,
}

struct FieldWrite<'a> {
    time: Timestamp,
    plugin: &'a str,
    value: &'a str,
}

pub fn find(object: &str, passes: &[Pass], now: Timestamp) -> Vec<Fight> {
    let mut fields = BTreeMap::<&str, Vec<FieldWrite>>::new();
    for pass in passes.iter().filter(|pass| pass.time + WINDOW > now) {
        let writes = pass.effects.iter().filter(|act| act.error.is_none() && act.target.as_deref() == Some(object));
        // Whole documents, which set `/kind`, are skipped because an apply repeats unchanged fields. Conditions and
        // long values are skipped because they are recorded abridged.
        let writes = writes.filter(|act| !act.fields.contains_key("/kind"));
        let field_writes = writes.flat_map(|act| &act.fields).filter(|(field, value)| {
            *field != "/status/conditions" && !value.ends_with('…') && !is_acknowledgement(field, value)
        });
        for (field, value) in field_writes {
            fields.entry(field).or_default().push(FieldWrite { time: pass.time, plugin: &pass.plugin, value });
        }
    }
    let fight = |(field, field_writes): (&str, Vec<FieldWrite>)| {
        let sides = repeated(&field_writes).or_else(|| alternating(&field_writes))?;
        Some(Fight {
            field: field.into(),
            sides: sides.iter().map(|side| format!("{} sets {}", side.plugin, side.value)).collect(),
        })
    };
    fields.into_iter().filter_map(fight).collect()
}

/// A plugin removes an annotation or a label to say that it has done what that asked for. People may ask again.
fn is_acknowledgement(field: &str, value: &str) -> bool {
    field.starts_with("/metadata/") && value == "null"
}

fn repeated<'a>(field_writes: &'a [FieldWrite<'a>]) -> Option<&'a [FieldWrite<'a>]> {
    let last = &field_writes[field_writes.len().checked_sub(ROUNDS)?..];
    last.iter().all(|write| write.value == last[0].value).then_some(last)
}

fn alternating<'a>(field_writes: &'a [FieldWrite<'a>]) -> Option<&'a [FieldWrite<'a>]> {
    let last = &field_writes[field_writes.len().checked_sub(2 * ROUNDS)?..];
    let is_round = |three: &[FieldWrite]| {
        let [first, reply, again] = three else { return false };
        first.plugin != reply.plugin
            && first.value != reply.value
            && first.value == again.value
            && first.time + MAX_ROUND_TIME > again.time
    };
    last.windows(3).all(is_round).then_some(last)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fights(seconds_apart: i64, writes: &[(&str, &str)]) -> Vec<Vec<String>> {
        let time = |turn: i64| Timestamp::from_second(turn * seconds_apart).unwrap();
        let pass = |(turn, (plugin, value))| {
            let effects = json!([{"effect": "", "target": "Server a", "fields": {"/spec/power": value}}]);
            let pass = json!({"id": turn, "time": time(turn), "plugin": plugin, "version": "", "object": "", "wokenBy": "", "effects": effects, "outcome": ""});
            serde_json::from_value(pass).unwrap()
        };
        let passes: Vec<Pass> = (0..).zip(writes.iter().copied()).map(pass).collect();
        find("Server a", &passes, time(writes.len() as i64))
            .into_iter()
            .map(|fight| Vec::from_iter(fight.sides))
            .collect()
    }

    #[test]
    fn two_plugins_fight_only_if_they_undo_each_other_at_once() {
        let turns = [("a", "On"), ("b", "Off")].repeat(3);
        assert_eq!(fights(1, &turns), [["a sets On", "b sets Off"]]);
        assert_eq!([fights(60, &turns).len(), fights(1, &turns[1..]).len()], [0, 0]);
    }

    #[test]
    fn a_plugin_that_keeps_setting_one_value_has_an_opponent_and_one_that_toggles_has_none() {
        assert_eq!(fights(60, &[("a", "On"); 3]), [["a sets On"]]);
        assert_eq!(
            [fights(600, &[("a", "On"); 3]).len(), fights(1, &[("a", "On"), ("a", "Off")].repeat(3)).len()],
            [0, 0]
        );
    }
}
