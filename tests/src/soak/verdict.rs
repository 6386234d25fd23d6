//! Judges the requests that reached a machine by what the objects said at that time. It does no I/O.

use std::time::{Duration, Instant};

/// How long after a wish has ended its request may still arrive: a leader's term, and a little.
const LATENESS: Duration = Duration::from_secs(12);
/// The first request for a wish, and the repeats that `--power-budget` allows by default.
const MOST_FOR_ONE_WISH: usize = 6;

/// The kinds of request that a machine's objects currently justify.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Wish {
    pub on: bool,
    pub off: bool,
    pub firmware: bool,
}

/// What the objects say of one machine.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    pub wish: Wish,
    pub claim: Option<String>,
    /// The claim asks for power and is not Ready yet, so the running system may be shut down to boot its image.
    pub awaits_image: bool,
    /// The claim says that it is Ready and running.
    pub is_ready: bool,
}

pub struct Entry {
    /// When the observer heard of the write, which is later than it was made.
    pub heard: Instant,
    pub revision: u64,
    pub standing: Standing,
}

/// etcd's revision at a known time. No write made before `asked` has a later revision.
pub struct Sample {
    pub asked: Instant,
    pub revision: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Reset(String),
    BootOverride,
    Firmware,
    Other(String),
}

/// The history of one machine. Each list is oldest first.
pub struct Record<'a> {
    pub name: String,
    pub entries: &'a [Entry],
    pub samples: &'a [Sample],
    pub requests: Vec<(Instant, Request)>,
    /// The time of each boot, and whether it was from the network.
    pub boots: Vec<(Instant, bool)>,
}

impl Record<'_> {
    pub fn violations(&self) -> Vec<String> {
        [self.unasked(), self.ready_on_another_system(), self.beyond_budget()].concat()
    }

    /// Returns every standing that may have applied between the two times, however late the observer heard of it.
    fn standings(&self, from: Instant, to: Instant) -> impl Iterator<Item = &Standing> {
        let first = self.entries.partition_point(|entry| entry.heard <= from).saturating_sub(1);
        let last = self.samples.iter().find(|sample| sample.asked >= to).map_or(u64::MAX, |sample| sample.revision);
        self.entries[first..].iter().take_while(move |entry| entry.revision <= last).map(|entry| &entry.standing)
    }

    fn is_asked_for(&self, position: usize) -> bool {
        let (at, request) = &self.requests[position];
        // A wish from before the last reset of another type does not justify this request.
        let is_opposite =
            |other: &Request| matches!((other, request), (Request::Reset(a), Request::Reset(b)) if a != b);
        let overtaken = self.requests[..position].iter().rfind(|(_, other)| is_opposite(other));
        let since = overtaken.map_or(*at - LATENESS, |(earlier, _)| (*earlier).max(*at - LATENESS));
        let mut wishes = self.standings(since, *at).map(|standing| standing.wish);
        match request {
            Request::BootOverride => wishes.any(|wish| wish.on),
            Request::Firmware => wishes.any(|wish| wish.firmware),
            Request::Reset(r#type) if r#type == "On" => wishes.any(|wish| wish.on),
            Request::Reset(r#type) if r#type == "GracefulShutdown" || r#type == "ForceOff" => {
                wishes.any(|wish| wish.off) || self.standings(*at, *at).any(|standing| standing.awaits_image)
            }
            Request::Reset(_) | Request::Other(_) => false,
        }
    }

    fn unasked(&self) -> Vec<String> {
        let unasked = self.requests.iter().enumerate().filter(|(position, _)| !self.is_asked_for(*position));
        let describe = |(at, request): &(Instant, Request)| {
            format!("nobody asked for the {request:?} of {}{}", self.name, self.story_around(*at))
        };
        unasked.map(|(_, request)| describe(request)).collect()
    }

    /// A claim may become Ready only while the machine runs what it booted from the network for that claim.
    fn ready_on_another_system(&self) -> Vec<String> {
        let is_true = |entry: &Entry| {
            let written_after = self.samples.iter().rfind(|sample| sample.revision < entry.revision);
            let since = written_after.map_or(self.entries[0].heard, |sample| sample.asked) - LATENESS;
            let first = self.boots.partition_point(|(at, _)| *at <= since).saturating_sub(1);
            self.boots[first..].iter().take_while(|(at, _)| *at <= entry.heard).any(|(at, is_from_network)| {
                *is_from_network && self.standings(*at, *at).any(|standing| standing.claim == entry.standing.claim)
            })
        };
        let becomes_ready = |pair: &&[Entry]| pair[1].standing.is_ready && !pair[0].standing.is_ready;
        let lies = self.entries.windows(2).filter(becomes_ready).map(|pair| &pair[1]).filter(|entry| !is_true(entry));
        let describe = |entry: &Entry| {
            format!("the claim of {} is Ready on another system{}", self.name, self.story_around(entry.heard))
        };
        lies.map(describe).collect()
    }

    fn beyond_budget(&self) -> Vec<String> {
        let is_same_wish =
            |a: &Entry, b: &Entry| (a.standing.wish, &a.standing.claim) == (b.standing.wish, &b.standing.claim);
        let starts = Vec::from_iter(self.entries.chunk_by(is_same_wish).map(|period| period[0].heard));
        let period = |(at, _): &(Instant, Request)| starts.partition_point(|start| start <= at);
        let excess = |requests: &[(Instant, Request)]| {
            let count = |request| requests.iter().filter(|(_, other)| other == request).count();
            let (at, request) = requests.iter().find(|(_, request)| count(request) > MOST_FOR_ONE_WISH)?;
            Some(format!(
                "{} got {} times {request:?} for one wish{}",
                self.name,
                count(request),
                self.story_around(*at)
            ))
        };
        self.requests.chunk_by(|a, b| period(a) == period(b)).filter_map(excess).collect()
    }

    /// Lists what happened to the machine around a moment, with times in seconds from that moment.
    fn story_around(&self, moment: Instant) -> String {
        let offset = |at: Instant| at.duration_since(moment).as_secs_f32() - moment.duration_since(at).as_secs_f32();
        let mut story = Vec::from_iter(self.entries.iter().map(|it| (it.heard, format!("{:?}", it.standing))));
        story.extend(self.requests.iter().map(|(at, request)| (*at, format!("{request:?}"))));
        story.extend(self.boots.iter().map(|(at, is_from_network)| (*at, format!("boot, network: {is_from_network}"))));
        story.sort();
        let near = story.iter().filter(|(at, _)| offset(*at).abs() < 2.0 * LATENESS.as_secs_f32());
        near.map(|(at, what)| format!("\n    {:5.1} {what}", offset(*at))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tenant(is_ready: bool) -> Standing {
        let wish = Wish { on: true, ..Wish::default() };
        Standing { wish, claim: Some("c".into()), awaits_image: !is_ready, is_ready }
    }

    /// Judges a machine that is free from second 0, claimed from 100 and Ready from 110. Returns the first line of each
    /// violation.
    fn judge(requests: &[(u64, Request)], boots: &[(u64, bool)]) -> Vec<String> {
        let start = Instant::now() + LATENESS;
        let at = |second| start + Duration::from_secs(second);
        let free = Standing { wish: Wish { on: true, off: true, firmware: false }, ..Standing::default() };
        let entries = [(0, free), (100, tenant(false)), (110, tenant(true))].map(|(second, standing)| Entry {
            heard: at(second),
            revision: second,
            standing,
        });
        let record = Record {
            name: "m".into(),
            entries: &entries,
            samples: &Vec::from_iter((0..300).map(|second| Sample { asked: at(second), revision: second })),
            requests: requests.iter().map(|(second, request)| (at(*second), request.clone())).collect(),
            boots: boots.iter().map(|(second, is_from_network)| (at(*second), *is_from_network)).collect(),
        };
        record.violations().iter().map(|violation| violation.lines().next().unwrap().into()).collect()
    }

    #[test]
    fn a_tenant_may_be_started_and_nothing_else() {
        let reset = |r#type: &str| Request::Reset(r#type.into());
        let start = [(102, reset("GracefulShutdown")), (104, Request::BootOverride), (105, reset("On"))];
        assert_eq!(judge(&start, &[(105, true)]), [""; 0]);
        for request in [reset("GracefulShutdown"), reset("ForceRestart"), Request::Firmware] {
            let expected = format!("nobody asked for the {request:?} of m");
            assert_eq!(judge(&[&start[..], &[(111, request)]].concat(), &[(105, true)]), [expected]);
        }
    }

    #[test]
    fn a_claim_that_is_ready_on_a_disk_or_on_an_earlier_boot_is_noticed() {
        for boots in [&[][..], &[(105, false)], &[(50, true)], &[(50, true), (120, true)]] {
            assert_eq!(judge(&[], boots), ["the claim of m is Ready on another system"], "{boots:?}");
        }
    }

    #[test]
    fn repeats_beyond_the_budget_are_noticed() {
        let repeats = Vec::from_iter((120..127).map(|second| (second, Request::Reset("On".into()))));
        assert_eq!(judge(&repeats[..6], &[(105, true)]), [""; 0]);
        assert_eq!(judge(&repeats, &[(105, true)]), [r#"m got 7 times Reset("On") for one wish"#]);
    }
}
