//! A randomised test that mixes accidents with claims, maintenances and rollouts, under the lab's invariants.
//!
//! A seed decides the variant and a short sequence of acts, its story. Afterwards a person tidies up, and every tenant
//! must have its machine as its claim asks. `DAVIT_MODEL_SEEDS` takes seeds such as `7` or `1-2000,2500`.

mod accidents;
mod epilogues;
mod recovery;
mod site;
mod work;

use std::{
    env,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use site::{Outcome, Site};

const QUICK_SEEDS: &str = "1-100";
const ACTS: usize = 7;

type Act = fn(&mut Site) -> Outcome;

/// The acts of a story, each with its weight. An act that finds nothing to act on does not count.
const REPERTOIRE: [(usize, Act); 23] = [
    (5, work::claim_a_server),
    (2, work::delete_a_claim),
    (3, work::flip_power),
    (2, work::restart_or_reimage),
    (1, work::change_image),
    (6, work::request_maintenance),
    (4, work::end_maintenance),
    (6, work::answer_a_request),
    (3, work::start_a_rollout),
    (2, work::revert_a_rollout),
    (2, recovery::release_a_server),
    (4, recovery::restore_an_object),
    (5, accidents::delete_an_object),
    (4, accidents::lose_an_object),
    (3, accidents::lose_a_status),
    (3, accidents::lose_everything),
    (3, accidents::delete_a_server),
    (2, accidents::make_a_bmc_again),
    (3, accidents::list_a_bmc_twice),
    (1, accidents::move_a_bmc),
    (3, accidents::switch_power_by_hand),
    (4, accidents::make_a_machine_misbehave),
    (4, accidents::disturb_the_controllers),
];

const EPILOGUES: [Act; 3] =
    [epilogues::lose_every_claim, epilogues::lose_every_trace, epilogues::start_a_returned_machine];

fn live(site: &mut Site) -> Outcome {
    site.open()?;
    let weighted: Vec<_> = REPERTOIRE.iter().flat_map(|(weight, act)| vec![*act; *weight]).collect();
    let mut acts = 0;
    while acts < ACTS {
        let told = site.story.len();
        site.pick(&weighted)(site)?;
        if site.story.len() > told {
            acts += 1;
            site.pause()?;
        }
    }
    recovery::tidy_up(site)?;
    if site.one_in(4) {
        site.pick(&EPILOGUES)(site)?;
        recovery::tidy_up(site)?;
    }
    Ok(())
}

/// Runs one seed. If it fails, returns what went wrong and the story that led there.
fn failure_of(seed: u64) -> Option<String> {
    let mut site = Site::new(seed);
    let outcome =
        catch_unwind(AssertUnwindSafe(|| live(&mut site))).unwrap_or_else(|_| Err("the test panicked".into()));
    let (variant, story) = (site.lab.variant, site.story.join("\n  "));
    outcome.err().map(|failure| format!("seed {seed}: {failure}\n  {variant:?}\n  {story}\n{}", site.describe()))
}

fn seeds() -> Vec<u64> {
    let number = |text: &str| text.trim().parse::<u64>().expect("DAVIT_MODEL_SEEDS is a list such as 1-2000,2500");
    let range =
        |text: &str| text.split_once('-').map_or_else(|| number(text)..=number(text), |(a, b)| number(a)..=number(b));
    env::var("DAVIT_MODEL_SEEDS").unwrap_or(QUICK_SEEDS.into()).split(',').flat_map(range).collect()
}

#[test]
fn no_accident_disturbs_a_tenant() {
    let (seeds, next) = (seeds(), AtomicUsize::new(0));
    assert!(!seeds.is_empty(), "DAVIT_MODEL_SEEDS names no seed");
    let work = || {
        let own = std::iter::from_fn(|| seeds.get(next.fetch_add(1, Ordering::Relaxed)).copied());
        own.filter_map(|seed| failure_of(seed).map(|failure| println!("{failure}")).map(|()| seed)).collect::<Vec<_>>()
    };
    let mut failed: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> =
            (0..thread::available_parallelism().map_or(1, usize::from)).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    failed.sort_unstable();
    assert!(failed.is_empty(), "{} of {} seeds failed: {failed:?}", failed.len(), seeds.len());
}
