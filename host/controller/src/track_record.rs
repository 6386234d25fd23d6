//! How a version that has yet to prove itself has done so far. It does no I/O.

use std::collections::HashMap;

use davit_contract::{Error, ErrorKind, ObjectRef};
use davit_services::{Fault, Outcome};

/// An error counts once this many calls in a row have ended with one. The first few are often a race.
const PERSISTENT: u8 = 3;
/// Bounds the memory that a plugin can take with keys that it invents.
const MAX_OBJECTS: usize = 200_000;

#[derive(Default)]
pub struct TrackRecord {
    objects: HashMap<ObjectRef, Standing>,
    stopped_requests: usize,
    first_crash: Option<Incident>,
    latest_failure: Option<Incident>,
}

#[derive(Default)]
struct Standing {
    has_crashed: bool,
    has_succeeded: bool,
    errors_in_a_row: u8,
}

/// A call that went wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Incident {
    pub description: String,
    pub trace: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Totals {
    /// How many objects the version has been called for.
    pub objects: usize,
    /// On how many objects and requests the version has ever been stopped.
    pub crashes: usize,
    /// For how many objects the latest call ended with an error of its own, or no call has succeeded yet.
    pub erring: usize,
    /// For how many objects its own errors have persisted.
    pub failing: usize,
    pub first_crash: Option<Incident>,
    pub latest_failure: Option<Incident>,
}

/// Whether an error says something about the version. A lost race, an outage and a Policy would meet any version.
fn is_its_own(error: &Error) -> bool {
    match error.kind {
        ErrorKind::Invalid | ErrorKind::NotFound => true,
        ErrorKind::Denied => error.retry_after.is_none(),
        ErrorKind::Conflict | ErrorKind::Unreachable | ErrorKind::OutcomeUnknown => false,
    }
}

impl TrackRecord {
    pub fn note_call(&mut self, object: &ObjectRef, result: &Result<Outcome, Fault>, trace: Option<u64>) {
        let mut unlisted = Standing::default();
        let has_room = self.objects.len() < MAX_OBJECTS || self.objects.contains_key(object) || result.is_err();
        let standing = if has_room { self.objects.entry(object.clone()).or_default() } else { &mut unlisted };
        let incident = |what: &dyn std::fmt::Display| Incident { description: format!("{object}: {what}"), trace };
        match result {
            Ok(Outcome::Done | Outcome::AgainAfter(_)) | Err(Fault::DryRun) => {
                (standing.has_succeeded, standing.errors_in_a_row) = (true, 0)
            }
            Ok(Outcome::Transient(error)) if !is_its_own(error) => {}
            Ok(outcome @ (Outcome::Transient(error) | Outcome::Terminal(error))) => {
                let weight = if matches!(outcome, Outcome::Terminal(_)) { PERSISTENT } else { 1 };
                standing.errors_in_a_row = standing.errors_in_a_row.saturating_add(weight);
                self.latest_failure = Some(incident(error));
            }
            Err(fault) => {
                standing.has_crashed = true;
                self.first_crash.get_or_insert_with(|| incident(fault));
            }
        }
    }

    /// Notes a crash in a listener, a webhook or a DNS server.
    pub fn note_stopped_request(&mut self, fault: &Fault) {
        self.stopped_requests += 1;
        self.first_crash.get_or_insert_with(|| Incident { description: format!("a request: {fault}"), trace: None });
    }

    pub fn has_seen(&self, object: &ObjectRef) -> bool {
        self.objects.len() >= MAX_OBJECTS || self.objects.contains_key(object)
    }

    pub fn totals(&self) -> Totals {
        let count = |is_one: fn(&Standing) -> bool| self.objects.values().filter(|it| is_one(it)).count();
        Totals {
            objects: self.objects.len(),
            crashes: count(|it| it.has_crashed) + self.stopped_requests,
            erring: count(|it| it.errors_in_a_row > 0 || !it.has_succeeded),
            failing: count(|it| it.errors_in_a_row >= PERSISTENT),
            first_crash: self.first_crash.clone(),
            latest_failure: self.latest_failure.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use davit_contract::Kind;

    use super::*;

    #[test]
    fn a_crash_is_never_forgotten_and_an_error_counts_only_while_it_persists() {
        let (mut record, object) = (TrackRecord::default(), Kind::SECRET.named("a"));
        let mut after = |result: Result<Outcome, Fault>, times| {
            (0..times).for_each(|_| record.note_call(&object, &result, None));
            let Totals { crashes, erring, failing, .. } = record.totals();
            [crashes, erring, failing]
        };
        assert_eq!(after(Ok(Outcome::Transient(ErrorKind::Unreachable.because(""))), 5), [0, 1, 0]);
        assert_eq!(after(Ok(Outcome::Done), 1), [0, 0, 0]);
        assert_eq!(after(Ok(Outcome::Transient(ErrorKind::Unreachable.because(""))), 5), [0, 0, 0]);
        assert_eq!(after(Ok(Outcome::Transient(ErrorKind::Invalid.because(""))), 2), [0, 1, 0]);
        assert_eq!(after(Ok(Outcome::Transient(ErrorKind::Invalid.because(""))), 1), [0, 1, 1]);
        assert_eq!(after(Err(Fault::Crash("".into())), 2), [1, 1, 1]);
        assert_eq!(after(Ok(Outcome::Done), 1), [1, 0, 0]);
        assert_eq!(after(Ok(Outcome::Terminal(ErrorKind::Invalid.because(""))), 1), [1, 1, 1]);
    }
}
