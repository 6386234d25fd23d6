//! Claims are made, bound and released over and over, while the operator's memory is sampled.

use std::time::{Duration, Instant};

use davit_cluster::Cluster;
use davit_contract::{Change, Preconditions, Watch, Write};
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::{sync::mpsc, time::timeout};

use crate::{Stage, objects::*, usage::memory_mib};

/// Each machine has one claim at a time.
const MACHINES: u32 = 50;
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Plan {
    pub davit: String,
    pub cycles: usize,
    /// The power that the claims ask for. With `Off` no machine is switched, and a cycle is quicker.
    pub power: String,
    /// How many times the memory is sampled.
    pub samples: usize,
}

/// Runs the cycles, and returns the operator's anonymous memory in MiB at even steps. Each sample is printed too.
///
/// Pages of files are left out, since the kernel takes them back as it likes, which could hide a leak.
pub async fn run(plan: &Plan) -> Vec<f64> {
    let stage = Stage::own(&plan.davit).await;
    let (operator, _boot) = (stage.operator(&["--power-budget=1000000"]), stage.boot_controller());
    let _machines = super::fleet(&stage, MACHINES).await;
    let cluster = Cluster::new(stage.api.0.clone());
    let (cache, (sender, mut events)) = (cluster.watch(&Watch::new(CLAIM)), mpsc::unbounded_channel());
    cache.try_sync().await.unwrap();
    let _subscription = cache.subscribe(move |event| {
        let is_ready =
            |claim: &Value| why(claim).starts_with("Bound: ") && claim["metadata"]["deletionTimestamp"].is_null();
        match (&event.old, &event.new) {
            (Some(old), None) => _ = sender.send((old.json.clone(), true)),
            (Some(old), Some(new)) if is_ready(&new.json) && !is_ready(&old.json) => {
                _ = sender.send((new.json.clone(), false))
            }
            _ => {}
        }
    });
    let create = |number: usize, server: &Value| {
        let claim = claim(&format!("claim-{number}"), json!({"power": plan.power, "serverRef": server}));
        Write { target: target_of(&claim), change: Change::Create(claim) }
    };
    let first = |number: u32| create(number as usize, &json!({"name": format!("healthy-{number}-system-0")}));
    let (mut writes, started) = (Vec::from_iter((0..MACHINES).map(first)), Instant::now());
    let (mut made, mut done, mut samples, mut batch) = (writes.len(), 0, Vec::new(), Vec::new());
    while done < plan.cycles {
        join_all(writes.iter().map(|write| cluster.write(write))).await.into_iter().for_each(|it| drop(it.unwrap()));
        writes.clear();
        timeout(PATIENCE, events.recv_many(&mut batch, usize::MAX)).await.expect("no claim makes progress");
        for (claim, is_gone) in batch.drain(..) {
            if !is_gone {
                writes.push(Write { target: target_of(&claim), change: Change::Delete(Preconditions::default()) });
                continue;
            }
            writes.push(create(made, &claim["spec"]["serverRef"]));
            (made, done) = (made + 1, done + 1);
            if done.is_multiple_of(plan.cycles / plan.samples) {
                let mib = *samples.push_mut(memory_mib(operator.process.id(), "RssAnon"));
                println!("{done} cycles, {:.0?}: {mib:.1} MiB", started.elapsed());
            }
        }
    }
    samples
}
