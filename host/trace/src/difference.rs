//! How a replay compares with its recording.

use std::{collections::BTreeSet, fmt};

use serde_json::Value;

use crate::HostRequest;

#[derive(Debug, PartialEq)]
pub struct Comparison {
    /// The effects that the replay repeated, up to the first that differs.
    pub agreed: Vec<HostRequest>,
    /// The next effect in the recording.
    pub recorded: Option<HostRequest>,
    /// The effect that the replay asked for in its place.
    pub replayed: Option<HostRequest>,
    /// A read that the recording cannot answer. Either it lacks the read, which stopped the replay, or its answer is
    /// redacted and the replay has gone on to differ.
    pub unanswered: Option<HostRequest>,
    pub recorded_outcome: String,
    /// How the replay ended. It is `None` if the replay was stopped before its end.
    pub replayed_outcome: Option<String>,
}

impl Comparison {
    pub fn is_same(&self) -> bool {
        self.recorded.is_none() && self.replayed_outcome.as_ref() == Some(&self.recorded_outcome)
    }

    /// Lists the fields in which two effects on one target differ. For different targets it gives the replay's document.
    pub fn fields(&self) -> Vec<String> {
        let document = |effect: &HostRequest| effect.clone().document().map(Value::take).unwrap_or_default();
        match (&self.recorded, &self.replayed) {
            (Some(recorded), Some(replayed)) if recorded.to_string() == replayed.to_string() => {
                differences("", &document(recorded), &document(replayed))
            }
            (_, replayed) => {
                replayed.iter().map(document).filter(|sent| !sent.is_null()).map(|sent| sent.to_string()).collect()
            }
        }
    }
}

/// Prints the comparison as a diff, in which `-` marks the recording and `+` the replay.
impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.agreed.iter().try_for_each(|effect| writeln!(f, "  {effect}"))?;
        if let (Some(read), None, None) = (&self.unanswered, &self.replayed, &self.replayed_outcome) {
            return writeln!(f, "inconclusive: the recording has no answer to: {read}");
        }
        for (sign, effect) in [('-', &self.recorded), ('+', &self.replayed)] {
            effect.iter().try_for_each(|effect| writeln!(f, "{sign} {effect}"))?;
        }
        self.fields().iter().try_for_each(|field| writeln!(f, "    {field}"))?;
        match &self.replayed_outcome {
            Some(outcome) if *outcome != self.recorded_outcome => {
                writeln!(f, "- {}\n+ {outcome}", self.recorded_outcome)?
            }
            Some(outcome) => writeln!(f, "  {outcome}")?,
            None => {}
        }
        match &self.unanswered {
            Some(read) => writeln!(f, "inconclusive: the recording leaves out secrets in its answer to: {read}"),
            None => writeln!(f, "{}", if self.is_same() { "same" } else { "different" }),
        }
    }
}

fn differences(pointer: &str, recorded: &Value, replayed: &Value) -> Vec<String> {
    match (recorded, replayed) {
        _ if recorded == replayed => Vec::new(),
        (Value::Object(old), Value::Object(new)) => {
            let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
            let below = |name: &String| differences(&format!("{pointer}/{name}"), &recorded[name], &replayed[name]);
            names.into_iter().flat_map(below).collect()
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            (0..old.len()).flat_map(|at| differences(&format!("{pointer}/{at}"), &old[at], &new[at])).collect()
        }
        _ => vec![format!("{}: {recorded} -> {replayed}", pointer.escape_debug())],
    }
}
