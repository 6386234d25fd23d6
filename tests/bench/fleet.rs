//! The benchmark's workloads on a fleet of Servers.

use std::time::{Duration, Instant};

use davit_sim::PowerState;
use davit_tests::{
    copy_plugin,
    firmware::{Flow, steps},
    fixtures,
    objects::*,
    usage,
};
use serde_json::json;
use tokio::time::sleep;

use crate::{
    arena::{Arena, Contender},
    prober::Prober,
    results::{Results, percentile},
};

/// The peer operator notices a registration only at a resync, so a long interval would dominate the measurement.
const SHORT_RESYNC: Duration = Duration::from_secs(10);
pub const USUAL_RESYNC: Duration = Duration::from_secs(120);
/// The peer is ready before it has listed its objects, and it works last on those that its first list has.
const WARM_UP: Duration = Duration::from_secs(3);
const MAX_BIOS_FLOWS: usize = 200;
const PROBES: usize = 40;

/// Measures the discovery of `count` machines. Returns whether all finished, by both the API and the simulator.
async fn discover(arena: &mut Arena, count: usize, workload: &str, results: &mut Results) -> bool {
    let bmcs = arena.simulate(count).await;
    let figures = arena.measure(bmcs, SERVER, state("Available", "Off"), count).await;
    results.add(workload, &arena.contender.name, &figures);
    confirm(arena, &figures, |machine| {
        machine.machines()[0].power == PowerState::Off && !machine.machines()[0].boots.is_empty()
    }) == count
}

/// Panics if fewer machines satisfy `wanted` than the operator reports as finished. Returns the reported number.
fn confirm(arena: &Arena, figures: &[(&str, f64)], wanted: impl Fn(&davit_sim::Service) -> bool) -> usize {
    let (claimed, really) =
        (figures[figures.len() - 1].1 as usize, arena.bmcs.iter().filter(|bmc| bmc.with(|it| wanted(it))).count());
    assert!(really >= claimed, "{} says that {claimed} are done, and {really} are", arena.contender.name);
    claimed
}

pub async fn compare(contender: &Contender, count: usize, results: &mut Results) {
    let (mut arena, name) = (Arena::new(contender, SHORT_RESYNC).await, &contender.name);
    arena.start(&[]).await;
    sleep(WARM_UP).await;
    if !discover(&mut arena, count, &format!("{count} new BMCs"), results).await {
        return;
    }
    sleep(SHORT_RESYNC).await;
    let before = arena.read().await;
    sleep(2 * SHORT_RESYNC).await;
    let mut idle = arena.since(before).await;
    idle[0] = ("BMC requests per server and interval", idle[4].1 / 2.0 / count as f64);
    idle[2] = ("MiB", usage::memory_mib(arena.process(), "VmRSS"));
    idle[4] = ("MiB that no file backs", usage::memory_mib(arena.process(), "RssAnon"));
    results.add(&format!("{count} idle servers, 20 s"), name, &idle);

    let claims = (0..count)
        .map(|number| claim(&format!("c{number}"), json!({"serverSelector": {"matchLabels": {"pool": "bench"}}})));
    let figures = arena.measure(claims.collect(), SERVER, state("Reserved", "On"), count).await;
    results.add(&format!("{count} claims"), name, &figures);
    if confirm(&arena, &figures, |machine| machine.machines()[0].power == PowerState::On) < count {
        return;
    }
    arena.api.reach_count(&CLAIM, count, |claim| claim["status"]["phase"] == "Bound").await;

    let count = count.min(MAX_BIOS_FLOWS);
    // `Tpm` is an enumeration that needs a restart. The peer operator cannot write an integer attribute.
    let change = steps(&[("only", 1, json!({"Tpm": "On"}))]);
    let flows = (0..count)
        .map(|number| Flow::BiosSettings.object(&format!("f{number}"), &format!("m{number}"), change.clone()));
    let figures = arena.measure(flows.collect(), BIOS_SETTINGS, json!({"status": {"state": "Applied"}}), count).await;
    results.add(&format!("{count} BIOS flows"), name, &figures);
    confirm(&arena, &figures, |machine| machine.bios_attribute(0, "Tpm") == Some(json!("On")));
}

/// Measures the CPU time of one polling interval with cordoned Servers alone, and then beside as many waiting claims.
pub async fn waiting(davit: &Contender, count: usize, results: &mut Results) {
    let (mut arena, workload) = (Arena::new(davit, USUAL_RESYNC).await, format!("{count} cordoned Servers"));
    arena.start(&[]).await;
    assert!(discover(&mut arena, count, &workload, results).await);
    for number in 0..count {
        arena.api.patch(&SERVER.named(&format!("m{number}-system-0")), json!({"spec": {"unclaimable": true}})).await;
    }
    let idle = async || {
        sleep(SHORT_RESYNC).await;
        let before = arena.read().await.cpu;
        sleep(USUAL_RESYNC).await;
        (arena.read().await.cpu - before) * 60.0 / USUAL_RESYNC.as_secs_f64()
    };
    let alone = idle().await;
    arena.api.apply_all((0..count).map(|number| claim(&format!("c{number}"), json!({})))).await;
    arena.api.reach_count(&CLAIM, count, |claim| why(claim).starts_with("NoServerAvailable")).await;
    let figures = [("CPU seconds a minute, alone", alone), ("the same, beside waiting claims", idle().await)];
    results.add(&workload, &davit.name, &figures);
}

pub async fn beside_hanging(davit: &Contender, with_hanging: bool, results: &mut Results) {
    const HEALTHY: usize = 100;
    let mut arena = Arena::new(davit, USUAL_RESYNC).await;
    arena.start(&[]).await;
    // Healthy and hanging BMCs alternate, so that the hanging ones are spread through the queue.
    let bmcs = arena.simulate(2 * HEALTHY).await.into_iter().step_by(if with_hanging { 1 } else { 2 }).collect();
    arena.bmcs.iter().skip(1).step_by(2).for_each(|bmc| bmc.set_hanging(true));
    let figures = arena.measure(bmcs, SERVER, state("Available", "Off"), HEALTHY).await;
    results.add(
        "100 new BMCs",
        if with_hanging { "Davit, beside 100 that hang" } else { "Davit, alone" },
        &figures[..1],
    );
}

pub async fn scale(davit: &Contender, count: usize, results: &mut Results) {
    let (mut arena, workload) = (Arena::new(davit, USUAL_RESYNC).await, format!("a fleet of {count}"));
    let flags = [format!("--plugin-dir={}", arena.folder.path().display()), "--zap-log-level=info".into()];
    let swapped = fixtures::rebuilt(fixtures::bundled("server"));
    arena.start(&flags).await;
    assert!(discover(&mut arena, count, &workload, results).await);
    sleep(SHORT_RESYNC).await;
    let [settled, anonymous] = ["VmRSS", "RssAnon"].map(|field| usage::memory_mib(arena.process(), field));
    let mut prober = Prober::default();
    let idle = prober.run(&arena, |taken| taken == PROBES).await;

    let count_lists = async |arena: &Arena| {
        arena.api_requests(|line| line.contains("verb=\"LIST\"") && line.contains("resource=\"servers\"")).await
    };
    let lists = count_lists(&arena).await;
    copy_plugin(arena.folder.path(), "server", &swapped);
    let is_swapped = || arena.operator.as_ref().unwrap().text().contains("server.wasm");
    let mut during_swap = prober.run(&arena, |_| is_swapped()).await;
    during_swap.extend(prober.run(&arena, |taken| taken == PROBES).await);
    let relists = count_lists(&arena).await - lists;

    arena.operator.take().unwrap().process.terminate().await.unwrap();
    let (down, requests) = (Instant::now(), arena.bmcs.iter().map(|bmc| bmc.traffic().requests).collect::<Vec<_>>());
    let ready = arena.start(&flags).await;
    prober.run(&arena, |taken| taken == 1).await;
    let restart = down.elapsed().as_secs_f64();
    // The first pass lasts until every BMC has been asked.
    let is_over = || arena.bmcs.iter().zip(&requests).all(|(bmc, before)| bmc.traffic().requests > before + 2);
    let first_pass = prober.run(&arena, |taken| taken > 0 && is_over()).await;
    let figures = [
        ("MiB once settled", settled),
        ("of those, not backed by a file", anonymous),
        ("ms for a claim when idle, p99", 1000.0 * percentile(&idle, 0.99)),
        ("ms for a claim in the first pass, p99", 1000.0 * percentile(&first_pass, 0.99)),
        ("claims in the first pass", first_pass.len() as f64),
        ("ms for the slowest claim around a swap", 1000.0 * percentile(&during_swap, 1.0)),
        ("lists of Servers in a swap", relists),
        ("ms from a restart to ready", 1000.0 * ready),
        ("ms from a restart to the first claim", 1000.0 * restart),
    ];
    results.add(&workload, &davit.name, &figures);
}
