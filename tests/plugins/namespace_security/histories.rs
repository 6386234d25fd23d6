//! Property tests of the UID allocator, in a cluster with few blocks, failing writes and lagging caches.

use std::collections::BTreeSet;

use davit_contract::Kind;
use davit_testkit::Mishap;
use davit_tests::openshift::*;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::{Allocator, FIVE_BLOCKS, SECOND};

const SETTINGS: [(&str, &str); 2] = [FIVE_BLOCKS, ("uid-repair-interval", "2m")];

#[derive(Clone, Debug)]
enum Happening {
    Create(u8),
    Delete(u8),
    Spoil(Kind, Mishap),
    StallWatches,
    ResumeWatches,
    LoseLedger,
    Restart,
    Wait(u32),
}

fn happening() -> impl Strategy<Value = Happening> {
    let kinds = prop::sample::select(vec![NAMESPACE, RANGE_ALLOCATION]);
    prop_oneof![
        6 => (0..8u8).prop_map(Happening::Create),
        3 => (0..8u8).prop_map(Happening::Delete),
        3 => (kinds, prop::sample::select(Mishap::ALL.to_vec())).prop_map(|(kind, mishap)| Happening::Spoil(kind, mishap)),
        2 => (1..100u32).prop_map(Happening::Wait),
        4 => prop::sample::select(vec![Happening::StallWatches, Happening::ResumeWatches, Happening::LoseLedger, Happening::Restart]),
    ]
}

impl Allocator {
    fn undergo(&self, happening: Happening) {
        let named = |number| NAMESPACE.named(&format!("n{number}"));
        let exists = |target| !self.get(&target).is_null();
        match happening {
            Happening::Create(number) if !exists(named(number)) => drop(self.add(&named(number).name)),
            Happening::Delete(number) if exists(named(number)) => self.delete(&named(number)),
            Happening::LoseLedger if exists(ledger()) => self.delete(&ledger()),
            Happening::Create(_) | Happening::Delete(_) | Happening::LoseLedger => {}
            Happening::Spoil(kind, mishap) => self.spoil_next(kind, mishap),
            Happening::StallWatches => self.stall_watches(),
            Happening::ResumeWatches => self.resume_watches(),
            Happening::Restart => self.restart(&SETTINGS),
            Happening::Wait(seconds) => self.run_for(seconds * SECOND),
        }
    }

    /// Counts the namespaces that have a UID range, their distinct ranges, and their distinct SELinux labels.
    fn served(&self) -> [usize; 3] {
        let namespaces = self.list(&NAMESPACE);
        let shares = Vec::from_iter(namespaces.iter().map(share_of).filter(|[range, _]| !range.is_empty()));
        let distinct = |part: usize| BTreeSet::from_iter(shares.iter().map(|share| share[part])).len();
        [shares.len(), distinct(0), distinct(1)]
    }
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_block_is_given_twice_and_in_the_end_none_is_wasted(history in prop::collection::vec(happening(), 10..50)) {
        let allocator = Allocator::with(&SETTINGS);
        for happening in history {
            allocator.undergo(happening);
            let [namespaces, blocks, labels] = allocator.served();
            prop_assert_eq!((blocks, labels), (namespaces, namespaces));
        }
        allocator.sabotage(|_| None);
        allocator.resume_watches();
        allocator.run_for(300 * SECOND);
        let expected = allocator.list(&NAMESPACE).len().min(5);
        prop_assert_eq!((allocator.served(), allocator.bits_set() as usize), ([expected; 3], expected));
    }
}
