//! Merges the leader's passes and the Events into one history in sentences. This module does no I/O.

use davit_api::{Pass, Sentence};
use jiff::Timestamp;
use serde::Serialize;

use crate::{events::Occurrence, words::capitalised};

/// One sentence, and the work that led up to it.
#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub time: Timestamp,
    pub text: String,
    pub is_warning: bool,
    /// How often this has happened, up to `time`.
    pub count: u64,
    /// The ids of the passes that show the details.
    pub passes: Vec<i64>,
}

impl Entry {
    fn new(time: Timestamp, text: String, is_warning: bool) -> Self {
        Self { time, text, is_warning, count: 1, passes: Vec::new() }
    }

    fn of(sentence: &Sentence, subject: &str) -> Self {
        let Sentence { time, object, is_warning, text } = sentence;
        Self::new(*time, if object == subject { capitalised(text) } else { format!("{object}: {text}") }, *is_warning)
    }
}

/// Returns the entries, oldest first. `passes` are in the order of their times.
pub fn merge(subject: &str, created: Option<Timestamp>, passes: &[Pass], events: &[Occurrence]) -> Vec<Entry> {
    let remembered = |event: &Sentence| {
        let is_same = |it: &Sentence| it.time.as_second() == event.time.as_second() && event.text == it.text;
        passes.iter().flat_map(|pass| &pass.sentences).any(is_same)
    };
    let forgotten = events.iter().filter(|event| !remembered(&event.sentence));
    let mut entries = Vec::from_iter(forgotten.map(|it| Entry { count: it.count, ..Entry::of(&it.sentence, subject) }));
    let is_told = !events.is_empty() || passes.iter().any(|pass| !pass.sentences.is_empty());
    let mut untold = Vec::new();
    for pass in passes {
        let is_mute = passes.iter().all(|other| other.plugin != pass.plugin || other.sentences.is_empty());
        let mut own = entries_of(pass, subject);
        if own.is_empty() && is_mute {
            own.extend(stand_in(pass, is_told));
        }
        match own.first_mut() {
            Some(first) => first.passes.push(pass.id),
            None => untold.extend((!pass.effects.is_empty()).then_some(pass)),
        }
        entries.append(&mut own);
    }
    entries.splice(..0, created.map(|time| Entry::new(time, "Created".into(), false)));
    // An Event's time is a whole second, so a finer order would put it before passes that came earlier.
    entries.sort_by_key(|entry| entry.time.as_second());
    for pass in untold {
        let next = entries.iter().position(|entry| entry.time >= pass.time).or(entries.len().checked_sub(1));
        next.into_iter().for_each(|next| entries[next].passes.push(pass.id));
    }
    entries.dedup_by(|later, earlier| {
        let is_repeat = later.text == earlier.text;
        if is_repeat {
            (earlier.time, earlier.count) = (later.time, earlier.count + later.count);
            earlier.passes.append(&mut later.passes);
        }
        is_repeat
    });
    entries
}

/// What a pass has said, and why it failed.
fn entries_of(pass: &Pass, subject: &str) -> Vec<Entry> {
    let is_own = pass.object == subject;
    let sentences = pass.sentences.iter().filter(|sentence| is_own || sentence.object == subject);
    let mut entries = Vec::from_iter(sentences.map(|sentence| Entry::of(sentence, subject)));
    let is_unsaid = |failure: &&String| pass.sentences.iter().all(|it| !it.text.contains(failure.as_str()));
    if let Some(failure) = pass.failure.as_ref().filter(|_| is_own).filter(is_unsaid) {
        entries.push(Entry::new(pass.time, format!("The plugin {} could not go on: {failure}", pass.plugin), true));
    }
    entries
}

/// A sentence for a plugin that says nothing. A write to an object gets one only if the history would be empty.
fn stand_in(pass: &Pass, is_told: bool) -> Option<Entry> {
    let mut effects = pass.effects.iter().filter(|effect| effect.error.is_none()).peekable();
    effects.peek()?;
    let what = match effects.any(|effect| effect.target.is_none()) {
        true => "sent a request to a BMC or another server",
        false if is_told => return None,
        false => "worked on it",
    };
    Some(Entry::new(pass.time, format!("The plugin {} {what}", pass.plugin), false))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn at(millisecond: i64) -> Timestamp {
        Timestamp::from_millisecond(millisecond).unwrap()
    }

    fn said(millisecond: i64, text: &str) -> Sentence {
        Sentence { time: at(millisecond), object: "Server a".into(), is_warning: false, text: text.into() }
    }

    fn pass(id: i64, more: Value) -> Pass {
        let mut pass = json!({"id": id, "time": at(id), "plugin": "p", "version": "", "object": "Server a", "wokenBy": "", "outcome": "", "effects": [{"effect": "patch", "target": "Server a"}]});
        pass.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        serde_json::from_value(pass).unwrap()
    }

    fn told(passes: &[Pass], events: &[Occurrence]) -> Vec<String> {
        let entries = merge("Server a", None, passes, events);
        entries.iter().map(|it| format!("{} {}x {:?}", it.text, it.count, it.passes)).collect()
    }

    #[test]
    fn o11_events_fill_in_what_the_leader_lacks_and_quiet_passes_are_folded_away() {
        let event = |millisecond, text| Occurrence { sentence: said(millisecond, text), count: 1 };
        let passes = [
            pass(5100, json!({})),
            pass(5200, json!({"sentences": [said(5300, "powered on")]})),
            pass(6000, json!({"effects": []})),
            pass(7000, json!({"failure": "no answer"})),
            pass(8000, json!({"failure": "no answer"})),
        ];
        assert_eq!(
            told(&passes, &[event(5000, "powered on"), event(1000, "bound to a/b")]),
            [
                "Bound to a/b 1x []",
                "Powered on 1x [5200, 5100]",
                "The plugin p could not go on: no answer 2x [7000, 8000]"
            ]
        );
    }

    #[test]
    fn a_plugin_without_sentences_still_has_a_history() {
        assert_eq!(told(&[pass(1, json!({})), pass(2, json!({}))], &[]), ["The plugin p worked on it 2x [1, 2]"]);
        let (told_one, reset) =
            (json!({"sentences": [said(1, "on")]}), json!({"plugin": "old", "effects": [{"effect": "POST"}]}));
        assert_eq!(
            told(&[pass(1, told_one), pass(2, reset)], &[]),
            ["On 1x [1]", "The plugin old sent a request to a BMC or another server 1x [2]"]
        );
    }
}
