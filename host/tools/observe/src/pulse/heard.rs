//! Judges from what has been heard, and when, who is silent. This module does no I/O.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use crate::words::roughly;

/// More than two of the operator's renewals, and short enough to be shown within 15 s.
pub const SILENCE: Duration = Duration::from_secs(9);

#[derive(Clone, Debug, PartialEq)]
pub enum Liveness {
    /// This replica renews its Lease.
    Live(String),
    /// The caller may not list Leases.
    Unknown,
    NoOperator,
    OperatorSilent(String, Duration),
    /// The text says for how long, and with which error.
    ApiServerSilent(String),
}

impl Liveness {
    /// Why the cluster's objects may not show the present, if they may not.
    pub fn warning(&self) -> Option<String> {
        Some(match self {
            Self::Live(_) | Self::Unknown => return None,
            Self::NoOperator => "no operator holds a Lease, so these facts may be of any age".into(),
            Self::OperatorSilent(replica, age) => {
                format!("the operator {replica} has been silent for {}, so these facts are that old", roughly(*age))
            }
            Self::ApiServerSilent(cause) => format!("{cause}, so these facts are that old"),
        })
    }
}

pub struct Renewal {
    pub lease: String,
    pub replica: String,
    pub time: Timestamp,
}

struct Holder {
    renewal: Renewal,
    seen: Instant,
    /// How old the renewal was when it was seen.
    age: Duration,
}

enum Leases {
    Unread,
    Forbidden,
    Held(BTreeMap<String, Holder>),
}

pub struct Heard {
    answered: Instant,
    /// The last error since then.
    error: Option<String>,
    leases: Leases,
}

impl Heard {
    pub fn new(now: Instant) -> Self {
        Self { answered: now, error: None, leases: Leases::Unread }
    }

    pub fn has_answer(&self) -> bool {
        !matches!(self.leases, Leases::Unread)
    }

    pub fn liveness(&self, now: Instant) -> Liveness {
        if now - self.answered > SILENCE {
            let error = self.error.as_ref().map(|error| format!(" ({error})")).unwrap_or_default();
            let silence = roughly(now - self.answered);
            return Liveness::ApiServerSilent(format!("the API server has not answered for {silence}{error}"));
        }
        let Leases::Held(holders) = &self.leases else { return Liveness::Unknown };
        let age_at = |holder: &Holder, time: Instant| time - holder.seen + holder.age;
        match holders.values().min_by_key(|holder| age_at(holder, now)) {
            None => Liveness::NoOperator,
            // The silence counts only up to the API server's last answer, or a frozen one would pass for the operator.
            Some(holder) if age_at(holder, self.answered) > SILENCE => {
                Liveness::OperatorSilent(holder.renewal.replica.clone(), age_at(holder, now))
            }
            Some(holder) => Liveness::Live(holder.renewal.replica.clone()),
        }
    }

    /// Only the first sight of a Lease trusts its holder's clock, which `clock` is compared with.
    pub fn note_leases(&mut self, renewals: impl Iterator<Item = Renewal>, now: Instant, clock: Timestamp) {
        let mut former = match std::mem::replace(&mut self.leases, Leases::Unread) {
            Leases::Held(holders) => holders,
            Leases::Unread | Leases::Forbidden => BTreeMap::new(),
        };
        let holders = renewals.map(|renewal| {
            let (seen, age) = match former.remove(&renewal.lease) {
                Some(known) if known.renewal.time == renewal.time => (known.seen, known.age),
                Some(_) => (now, Duration::ZERO),
                None => (now, clock.duration_since(renewal.time).try_into().unwrap_or_default()),
            };
            (renewal.lease.clone(), Holder { renewal, seen, age })
        });
        *self = Self { leases: Leases::Held(holders.collect()), ..Self::new(now) };
    }

    pub fn note_forbidden(&mut self, now: Instant) {
        *self = Self { leases: Leases::Forbidden, ..Self::new(now) };
    }

    pub fn note_error(&mut self, error: String) {
        self.error = Some(error);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads the Leases each second until `last_answer`, and returns the warning 12 s after the fifth second.
    fn warning(last_answer: i64, renewed: impl Fn(i64) -> Vec<(&'static str, i64)>) -> String {
        let (start, time) = (Instant::now(), |second| Timestamp::from_second(second).unwrap());
        let mut heard = Heard::new(start);
        for second in 0..=last_answer {
            let renewal =
                |(name, at): (&str, i64)| Renewal { lease: name.into(), replica: name.into(), time: time(at) };
            heard.note_leases(
                renewed(second).into_iter().map(renewal),
                start + Duration::from_secs(second as u64),
                time(second),
            );
        }
        heard.note_error("Unauthorized".into());
        heard.liveness(start + Duration::from_secs(17)).warning().unwrap_or_default()
    }

    #[test]
    fn o10_who_falls_silent_is_named_within_twelve_seconds_whatever_the_clocks_say() {
        for skew in [0, -3600, 3600] {
            assert_eq!(warning(17, |now| vec![("a", now + skew), ("old", -9000), ("future", 9000)]), "");
            assert!(
                warning(17, |now| vec![("a", now.min(5) + skew)])
                    .starts_with("the operator a has been silent for 10 s")
            );
            let frozen = warning(5, |now| vec![("a", now + skew)]);
            assert!(frozen.starts_with("the API server has not answered for 10 seconds (Unauthorized)"), "{frozen}");
        }
    }
}
