//! Compares Davit's cluster DNS with CoreDNS under `dnsperf`.

use std::{fs, path::Path, time::Duration};

use davit_dev::Process;
use davit_tests::{
    dns::{Resolver, service},
    run, usage,
};
use serde_json::json;
use tokio::process::Command;

use crate::{
    arena::{Arena, Contender},
    results::Results,
};

const SERVICES: usize = 10_000;
/// The number of nonexistent names to query, which is large enough that none comes twice in a run.
const MISSING_NAMES: usize = 1_000_000;

fn address(number: usize) -> String {
    format!("10.96.{}.{}", 1 + number / 250, 1 + number % 250)
}

pub async fn compare(davit: &Contender, runs: usize, results: &mut Results) {
    let mut arena = Arena::new(davit, Duration::from_secs(120)).await;
    arena.api.apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})).await;
    arena
        .api
        .apply_all((0..SERVICES).map(|number| service(&format!("s{number}"), json!({"clusterIP": address(number)}))))
        .await;
    let (folder, [ours, theirs]) = (arena.folder.path().to_owned(), [(); 2].map(|()| Resolver::on_a_free_port()));
    for (file, prefix, count) in [("cached", "s", SERVICES), ("uncached", "absent", MISSING_NAMES)] {
        fs::write(
            folder.join(file),
            (0..count).map(|number| format!("{prefix}{number}.shop.svc.cluster.local A\n")).collect::<String>(),
        )
        .unwrap();
    }
    let zone =
        format!("kubernetes cluster.local {{\nkubeconfig {} davit-dev\nttl 30\n}}", arena.plane.kubeconfig().display());
    let corefile =
        format!(".:{} {{\nbind 127.0.0.1\ncache 30 {{\nsuccess {}\n}}\n{zone}\n}}\n", theirs.0.port(), 2 * SERVICES);
    fs::write(folder.join("Corefile"), corefile).unwrap();
    for _ in 0..runs {
        arena.start(&["--plugins=cluster-dns".into(), ours.flag()]).await;
        load(&davit.name, ours, arena.process(), &folder, results).await;
        let coredns = Process::spawn("coredns", |coredns| coredns.arg("-quiet").current_dir(&folder)).unwrap();
        load("CoreDNS", theirs, coredns.id(), &folder, results).await;
    }
}

async fn load(name: &str, server: Resolver, process: u32, folder: &Path, results: &mut Results) {
    server.reach(&format!("s{}.shop.svc", SERVICES - 1), "A", &address(SERVICES - 1)).await;
    let ask = async |file: &str, bound: [&str; 2]| {
        let mut dnsperf = Command::new("dnsperf");
        run(dnsperf
            .args(["-s", "127.0.0.1", "-p", &server.0.port().to_string(), "-d", file])
            .args(bound)
            .current_dir(folder))
        .await
        .unwrap()
    };
    ask("cached", ["-n", "1"]).await;
    for (file, code) in [("cached", "NOERROR"), ("uncached", "NXDOMAIN")] {
        let before = usage::cpu_seconds(process);
        let report = ask(file, ["-l", "5"]).await;
        let field = |label| report.lines().find_map(|line| line.trim().strip_prefix(label)).unwrap().trim();
        assert!(
            field("Response codes:").starts_with(code) && field("Response codes:").ends_with("(100.00%)"),
            "{report}"
        );
        let [answered, rate] = ["Queries completed:", "Queries per second:"]
            .map(|label| field(label).split(' ').next().unwrap().parse::<f64>().unwrap());
        let figures = [
            ("queries a CPU second", answered / (usage::cpu_seconds(process) - before)),
            ("queries a second", rate),
            ("peak MiB", usage::memory_mib(process, "VmHWM")),
        ];
        results.add(&format!("DNS, {file}"), name, &figures);
    }
}
