//! Compares Davit's cluster DNS with CoreDNS under `dnsperf`.

use std::{fs, path::Path, time::Duration};

use davit_dev::Process;
use davit_tests::{
    Api,
    dns::{Resolver, service, slice},
    run, usage,
};
use serde_json::json;
use tokio::process::Command;

use crate::{
    arena::{Arena, Contender},
    results::{Results, percentile},
};

const SERVICES: usize = 10_000;
/// The number of nonexistent names to query, which is large enough that none comes twice in a run.
const MISSING_NAMES: usize = 1_000_000;
/// What a pod in the namespace `web` appends to a name with fewer than five dots, in its order.
const SEARCH_PATH: [&str; 4] = [".web.svc.cluster.local", ".svc.cluster.local", ".cluster.local", ""];
const CHANGES_A_SECOND: u64 = 20;
const CHANGING_SLICES: usize = 100;
/// The rate at which latency is measured. At the most that a server can do, it would only be the length of a queue.
const STEADY_RATE: &str = "5000";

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
    let searched = |number| SEARCH_PATH.map(|domain| format!("s{number}.shop.svc.cluster.local{domain} A\n"));
    fs::write(folder.join("searched"), (0..SERVICES).flat_map(searched).collect::<String>()).unwrap();
    let zone =
        format!("kubernetes cluster.local {{\nkubeconfig {} davit-dev\nttl 30\n}}", arena.plane.kubeconfig().display());
    let cache = format!("cache 30 {{\nsuccess {}\ndenial {}\n}}", 2 * SERVICES, 6 * SERVICES);
    let corefile = format!(".:{} {{\nbind 127.0.0.1\n{cache}\n{zone}\n}}\n", theirs.0.port());
    fs::write(folder.join("Corefile"), corefile).unwrap();
    for _ in 0..runs {
        arena.start(&["--plugins=cluster-dns".into(), ours.flag()]).await;
        Load { server: ours, process: arena.process(), folder: &folder }.run(&davit.name, &arena.api, results).await;
        arena.operator = None;
        let coredns = Process::spawn("coredns", |coredns| coredns.arg("-quiet").current_dir(&folder)).unwrap();
        Load { server: theirs, process: coredns.id(), folder: &folder }.run("CoreDNS", &arena.api, results).await;
    }
}

struct Load<'a> {
    server: Resolver,
    process: u32,
    folder: &'a Path,
}

impl Load<'_> {
    async fn run(&self, name: &str, api: &Api, results: &mut Results) {
        self.server.reach(&format!("s{}.shop.svc", SERVICES - 1), "A", &address(SERVICES - 1)).await;
        self.ask("cached", &["-n", "1"]).await;
        results.add("DNS, cached", name, &self.saturate("cached", &["NOERROR"]).await);

        let searching = async {
            self.ask("searched", &["-n", "1"]).await;
            let mut figures = self.saturate("searched", &["NOERROR", "NXDOMAIN"]).await;
            let report = self.ask("searched", &["-l", "3", "-Q", STEADY_RATE, "-v"]).await;
            let replies = report.lines().filter(|line| line.starts_with("> N"));
            let seconds = Vec::from_iter(replies.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()));
            figures.push(("ms at a steady rate, p99", 1000.0 * percentile(&seconds, 0.99)));
            figures
        };
        tokio::select! {
            figures = searching => results.add("DNS, searched while slices change", name, &figures),
            () = change_slices(api) => {}
        }
        results.add("DNS, uncached", name, &self.saturate("uncached", &["NXDOMAIN"]).await);
    }

    async fn ask(&self, file: &str, bounds: &[&str]) -> String {
        let mut dnsperf = Command::new("dnsperf");
        dnsperf.args(["-s", "127.0.0.1", "-p", &self.server.0.port().to_string(), "-d", file]).args(bounds);
        run(dnsperf.current_dir(self.folder)).await.unwrap()
    }

    /// Asks as fast as the server answers, and checks that it gives exactly these response codes.
    async fn saturate(&self, file: &str, codes: &[&str]) -> Vec<(&'static str, f64)> {
        let before = usage::cpu_seconds(self.process);
        let report = self.ask(file, &["-l", "5"]).await;
        let field = |label| report.lines().find_map(|line| line.trim().strip_prefix(label)).unwrap().trim();
        let given = Vec::from_iter(field("Response codes:").split(", ").map(|it| it.split(' ').next().unwrap()));
        assert_eq!(given, codes, "{report}");
        let [answered, rate] = ["Queries completed:", "Queries per second:"]
            .map(|label| field(label).split(' ').next().unwrap().parse::<f64>().unwrap());
        vec![
            ("queries a CPU second", answered / (usage::cpu_seconds(self.process) - before)),
            ("queries a second", rate),
            ("peak MiB", usage::memory_mib(self.process, "VmHWM")),
        ]
    }
}

/// Gives one EndpointSlice after another a new address, for ever.
async fn change_slices(api: &Api) {
    let mut ticks = tokio::time::interval(Duration::from_millis(1000 / CHANGES_A_SECOND));
    for round in 0.. {
        ticks.tick().await;
        let (name, address) =
            (format!("s{}", round % CHANGING_SLICES), format!("10.1.{}.{}", round / 250 % 250, 1 + round % 250));
        api.apply(slice(&name, &name, json!([{"addresses": [address]}]))).await;
    }
}
