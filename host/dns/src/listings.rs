//! Keeps the labels that exist below the names under which questions often miss, so that further misses need no zone.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use davit_contract::dns::{Answer, Data, Record};

use crate::zone::ZoneAnswer;

/// The misses below a name after which its children are asked for.
const MIN_MISSES: usize = 32;
/// A listing costs about one question for this many labels, so a long one that is outdated waits for more misses.
const LABELS_PER_MISS: usize = 16;
const ASKING_PAUSE: Duration = Duration::from_secs(60);
const MAX_COUNTED_NAMES: usize = 1024;
const MAX_LABELS: usize = 1 << 18;
/// What a listing takes besides its children, in labels.
const LISTING_LABELS: usize = 32;

#[derive(Default)]
pub struct Listings {
    by_name: HashMap<Vec<String>, Listing>,
    labels: usize,
    misses: HashMap<Vec<String>, usize>,
}

struct Listing {
    /// `None` if the zone cannot name them all.
    children: Option<HashSet<Box<str>>>,
    /// The answer for every other label. It holds for as long as the listing does.
    absence: Arc<ZoneAnswer>,
}

impl Listing {
    fn holds(&self) -> bool {
        (self.absence.validity)()
    }

    fn len(&self) -> usize {
        self.children.as_ref().map_or(0, HashSet::len)
    }
}

/// Each name above this one from the top down, with the label that leads on from it.
fn ancestors(labels: &[String]) -> impl Iterator<Item = (&[String], &str)> {
    (1..labels.len()).rev().map(|at| (&labels[at..], labels[at - 1].as_str()))
}

impl Listings {
    /// Returns the answer for a name that a listing shows not to exist.
    pub fn absence(&self, labels: &[String]) -> Option<Arc<ZoneAnswer>> {
        ancestors(labels).find_map(|(name, child)| {
            let listing = self.by_name.get(name)?;
            (!listing.children.as_ref()?.contains(child) && listing.holds()).then(|| listing.absence.clone())
        })
    }

    /// Counts a name that does not exist against the highest name above it that has no listing, and returns that name
    /// once a listing of it would pay.
    pub fn note_miss<'a>(&mut self, labels: &'a [String]) -> Option<&'a [String]> {
        let (name, _) = ancestors(labels).find(|(name, _)| !self.by_name.get(*name).is_some_and(Listing::holds))?;
        if self.misses.len() >= MAX_COUNTED_NAMES {
            self.misses.clear();
        }
        let misses = self.misses.entry(name.into()).or_default();
        *misses += 1;
        let is_due = *misses >= MIN_MISSES.max(self.by_name.get(name).map_or(0, Listing::len) / LABELS_PER_MISS);
        if !is_due {
            return None;
        }
        self.misses.remove(name);
        // A listing without children stands in, so that the zone is not asked again while it works or after it failed.
        let until = Instant::now() + ASKING_PAUSE;
        let pending = ZoneAnswer { answer: Answer::Foreign, validity: Arc::new(move || Instant::now() < until) };
        self.insert(name.into(), pending, Answer::Foreign);
        Some(name)
    }

    /// Keeps the zone's answer about a name's children. `absence` is its answer for a name below that does not exist.
    pub fn insert(&mut self, name: Vec<String>, ZoneAnswer { answer, validity }: ZoneAnswer, absence: Answer) {
        let label = |record: Record| if let Data::Txt(label) = record.data { Some(label.into()) } else { None };
        let children = match answer {
            Answer::Found { answers, .. } if answers.len() <= MAX_LABELS => answers.into_iter().map(label).collect(),
            _ => None,
        };
        let listing = Listing { children, absence: Arc::new(ZoneAnswer { answer: absence, validity }) };
        self.labels -= self.by_name.remove(&name).map_or(0, |former| LISTING_LABELS + former.len());
        if self.labels >= MAX_LABELS {
            (self.labels, self.by_name) = Default::default();
        }
        self.labels += LISTING_LABELS + listing.len();
        self.by_name.insert(name, listing);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use super::*;

    fn name(text: &str) -> Vec<String> {
        text.split('.').map(Into::into).collect()
    }

    /// Returns the switch that outdates the listing.
    fn list(listings: &mut Listings, parent: &str, children: Option<Vec<String>>) -> Arc<AtomicBool> {
        let holds = Arc::new(AtomicBool::new(true));
        let answers =
            |children: Vec<_>| children.into_iter().map(|it| Record { name: None, ttl: 0, data: Data::Txt(it) });
        let found = |children| Answer::Found { answers: answers(children).collect(), additional: Vec::new() };
        let (answer, flag) = (children.map_or(Answer::Foreign, found), holds.clone());
        let answer = ZoneAnswer { answer, validity: Arc::new(move || flag.load(Relaxed)) };
        listings.insert(name(parent), answer, Answer::NoSuchName { authority: Vec::new() });
        holds
    }

    fn misses_until_due(listings: &mut Listings, missing: &str) -> (usize, String) {
        (1..).find_map(|count| Some((count, listings.note_miss(&name(missing))?.join(".")))).unwrap()
    }

    #[test]
    fn only_names_off_a_listing_that_holds_are_absent() {
        let mut listings = Listings::default();
        list(&mut listings, "zone", None);
        let holds = list(&mut listings, "b.zone", Some(name("a")));
        let absent = |listings: &Listings| {
            let names = ["zone", "x.zone", "b.zone", "a.b.zone", "x.a.b.zone", "x.b.zone", "a.x.b.zone"];
            Vec::from_iter(names.into_iter().filter(|it| listings.absence(&name(it)).is_some()))
        };
        assert_eq!(absent(&listings), ["x.b.zone", "a.x.b.zone"]);
        holds.store(false, Relaxed);
        assert_eq!(absent(&listings), [""; 0]);
    }

    #[test]
    fn a_listing_that_has_been_asked_for_is_not_asked_for_again_and_shows_nothing_absent() {
        let (mut listings, missing) = (Listings::default(), name("x.zone"));
        misses_until_due(&mut listings, "x.zone");
        assert!((0..100).all(|_| listings.note_miss(&missing).is_none()) && listings.absence(&missing).is_none());
    }

    #[test]
    fn listings_are_asked_for_from_the_top_down_and_long_ones_less_often() {
        let mut listings = Listings::default();
        assert_eq!(misses_until_due(&mut listings, "x.b.zone"), (32, "zone".into()));
        list(&mut listings, "zone", None);
        assert_eq!(misses_until_due(&mut listings, "x.b.zone"), (32, "b.zone".into()));
        list(&mut listings, "b.zone", Some((0..1600).map(|it| it.to_string()).collect())).store(false, Relaxed);
        assert_eq!(misses_until_due(&mut listings, "x.b.zone"), (100, "b.zone".into()));
    }
}
