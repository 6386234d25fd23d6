//! Notices writers that keep undoing each other. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use davit_api::Pass;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

/// A field that is set to one value this often, this quickly, is being set back by somebody.
const ROUNDS: usize = 3;
const WINDOW: SignedDuration = SignedDuration::from_mins(10);
/// Between the rounds of two plugins, which otherwise may just be taking turns.
const QUICK: SignedDuration = SignedDuration::from_secs(10);

#[derive(Debug, PartialEq, Serialize)]
pub struct Fight {
    pub field: String,
    /// Each plugin with the value that it wants. One alone is up against a writer outside the operator.
    pub sides: BTreeSet<String>,
}

struct Setting<'a> {
    time: Timestamp,
    plugin: &'a str,
    value: &'a str,
}

pub fn find(object: &str, passes: &[Pass], now: Timestamp) -> Vec<Fight> {
    let mut fields = BTreeMap::<&str, Vec<Setting>>::new();
    for pass in passes.iter().filter(|pass| pass.time + WINDOW > now) {
        let writes = pass.effects.iter().filter(|act| act.error.is_none() && act.target.as_deref() == Some(object));
        // An apply repeats what has not changed, and conditions and long values are abridged.
        let writes = writes.filter(|act| !act.fields.contains_key("/kind"));
        let settings = writes
            .flat_map(|act| &act.fields)
            .filter(|(field, value)| *field != "/status/conditions" && !value.ends_with('…'));
        for (field, value) in settings {
            fields.entry(field).or_default().push(Setting { time: pass.time, plugin: &pass.plugin, value });
        }
    }
    let fight = |(field, settings): (&str, Vec<Setting>)| {
        let sides = repeated(&settings).or_else(|| alternating(&settings))?;
        Some(Fight {
            field: field.into(),
            sides: sides.iter().map(|side| format!("{} sets {}", side.plugin, side.value)).collect(),
        })
    };
    fields.into_iter().filter_map(fight).collect()
}

fn repeated<'a>(settings: &'a [Setting<'a>]) -> Option<&'a [Setting<'a>]> {
    let last = &settings[settings.len().checked_sub(ROUNDS)?..];
    last.iter().all(|setting| setting.value == last[0].value).then_some(last)
}

fn alternating<'a>(settings: &'a [Setting<'a>]) -> Option<&'a [Setting<'a>]> {
    let last = &settings[settings.len().checked_sub(2 * ROUNDS)?..];
    let is_round = |three: &[Setting]| {
        let [first, reply, again] = three else { return false };
        first.plugin != reply.plugin
            && first.value != reply.value
            && first.value == again.value
            && first.time + QUICK > again.time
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
