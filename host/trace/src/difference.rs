//! How a replay compares with its recording.

use std::{collections::BTreeSet, fmt};

use serde_json::{Value, json};

use crate::Ask;

#[derive(Debug, PartialEq)]
pub struct Comparison {
    /// The effects up to the first that differs.
    pub agreed: Vec<Ask>,
    /// The next effect in the recording, and the next of the build.
    pub recorded: Option<Ask>,
    pub replayed: Option<Ask>,
    /// A read that stopped the replay, since the recording lacks it.
    pub unanswered: Option<Ask>,
    pub recorded_outcome: String,
    /// None if the replay was stopped before its end.
    pub replayed_outcome: Option<String>,
}

impl Comparison {
    pub fn is_same(&self) -> bool {
        self.recorded.is_none() && self.replayed_outcome.as_ref() == Some(&self.recorded_outcome)
    }
}

/// Like a diff: `-` is the recording, and `+` the build.
impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.agreed.iter().try_for_each(|effect| writeln!(f, "  {effect}"))?;
        if let Some(read) = &self.unanswered {
            return writeln!(f, "inconclusive: the recording has no answer to: {read}");
        }
        for (sign, effect) in [('-', &self.recorded), ('+', &self.replayed)] {
            effect.iter().try_for_each(|effect| writeln!(f, "{sign} {effect}"))?;
        }
        match (&self.recorded, &self.replayed) {
            (Some(recorded), Some(replayed)) if recorded.to_string() == replayed.to_string() => {
                write_fields(f, "", &document(recorded), &document(replayed))?;
            }
            (_, Some(replayed)) => writeln!(f, "    {}", document(replayed))?,
            _ => {}
        }
        match &self.replayed_outcome {
            Some(outcome) if *outcome != self.recorded_outcome => {
                writeln!(f, "- {}\n+ {outcome}", self.recorded_outcome)?
            }
            Some(outcome) => writeln!(f, "  {outcome}")?,
            None => {}
        }
        writeln!(f, "{}", if self.is_same() { "same" } else { "different" })
    }
}

fn document(effect: &Ask) -> Value {
    use davit_contract::{Change, Write};
    match effect {
        Ask::Write(Write { change: Change::Create(document) | Change::Patch(document, _), .. })
        | Ask::RedfishWrite { body: document, .. } => document.clone(),
        other => json!(other),
    }
}

fn write_fields(f: &mut fmt::Formatter<'_>, pointer: &str, recorded: &Value, replayed: &Value) -> fmt::Result {
    let names: BTreeSet<String> = match (recorded, replayed) {
        _ if recorded == replayed => return Ok(()),
        (Value::Object(old), Value::Object(new)) => old.keys().chain(new.keys()).cloned().collect(),
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            return (0..old.len()).try_for_each(|at| write_fields(f, &format!("{pointer}/{at}"), &old[at], &new[at]));
        }
        _ => return writeln!(f, "    {}: {recorded} -> {replayed}", pointer.escape_debug()),
    };
    names.iter().try_for_each(|name| write_fields(f, &format!("{pointer}/{name}"), &recorded[name], &replayed[name]))
}
