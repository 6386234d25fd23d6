//! Sends the same requests to the API server in memory and to a real one, and compares the replies.
//!
//! `DAVIT_SEEDS=1-50` runs other seeds of the random writes.

#[allow(dead_code)]
#[path = "../examples/builtin_schemas.rs"]
mod builtin_schemas;
#[path = "agreement/cases.rs"]
mod cases;
#[path = "agreement/definitions.rs"]
mod definitions;
#[path = "agreement/pair.rs"]
mod pair;
#[path = "agreement/random.rs"]
mod random;

use std::{collections::BTreeMap, env};

use pair::Pair;
use random::{Generator, Subject};

const WRITES_PER_KIND: usize = 70;

fn seeds() -> std::ops::RangeInclusive<u64> {
    let range = env::var("DAVIT_SEEDS").unwrap_or_else(|_| "1-2".into());
    let (first, last) = range.split_once('-').unwrap_or((&range, &range));
    let [first, last] = [first, last].map(|it| it.parse().expect("DAVIT_SEEDS is a number or a range such as 1-50"));
    first..=last
}

#[test]
fn a05_random_writes_have_the_same_outcome_on_both_servers() {
    let (mut outcomes, mut differences) = (BTreeMap::<String, usize>::new(), Vec::new());
    for seed in seeds() {
        let mut pair = Pair::new();
        for subject in Subject::all() {
            let mut generator = Generator::new(seed, &subject);
            let mut run = || {
                for _ in 0..WRITES_PER_KIND {
                    let reply = pair.compare(&generator.write(&pair.memory))?;
                    *outcomes.entry(reply.map_or_else(|error| error.reason, |_| "Success".into())).or_default() += 1;
                }
                pair.compare_list(&generator.query(), "", 1).map(drop)
            };
            differences.extend(run().err().map(|difference| format!("seed {seed}: {difference}")));
        }
    }
    println!("{outcomes:?}");
    assert!(differences.is_empty(), "{} differences:\n\n{}", differences.len(), differences.join("\n\n"));
    let total: usize = outcomes.values().sum();
    for (outcome, percent) in [("Success", 30), ("Invalid", 10), ("Conflict", 3), ("NotFound", 3), ("KindNotServed", 1)]
    {
        assert!(outcomes.get(outcome).is_some_and(|count| count * 100 >= total * percent), "too few of {outcome}");
    }
}

#[tokio::test]
async fn the_table_of_built_in_kinds_is_up_to_date() {
    let kubeconfig = pair::SERVER.kubeconfig();
    let table = builtin_schemas::table(&davit_cluster::connect(Some(kubeconfig)).await.unwrap()).await.unwrap();
    assert!(
        table == include_str!("../../apiserver/src/builtin/table.txt"),
        "run `cargo run --example builtin_schemas > host/tools/apiserver/src/builtin/table.txt`"
    );
}
