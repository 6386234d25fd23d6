//! Has Prometheus's own `promtool` evaluate rules and queries on the operator's real metrics.
//!
//! The alerts wait for hours, so two scrapes are drawn out: a gauge keeps its later value, and a counter goes on rising
//! each minute by what it rose between the two.

use std::collections::{BTreeMap, BTreeSet};

use davit_dev::{Scratch, free_port};
use davit_tests::{eventually, run};
use serde_json::{Value, json};
use tokio::process::Command;

pub const RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../assets/chart/alerts.yaml");
const MINUTES: u32 = 370;

/// The value of each series.
pub type Scrape = BTreeMap<String, f64>;

pub struct Prometheus {
    address: String,
    client: reqwest::Client,
}

impl Prometheus {
    pub fn new() -> Self {
        Self { address: format!("127.0.0.1:{}", free_port().unwrap()), client: crate::http_client() }
    }

    /// The flags of an operator that this scrapes.
    pub fn flags(&self) -> [&str; 4] {
        ["--leader-elect", "--metrics-secure=false", "--metrics-bind-address", &self.address]
    }

    pub async fn scrape(&self) -> Scrape {
        let get = async || self.client.get(format!("http://{}/metrics", self.address)).send().await?.text().await;
        let page = eventually(async || get().await.map_err(|error| error.to_string())).await;
        let samples = page.lines().filter(|line| !line.starts_with('#')).map(|line| line.rsplit_once(' ').unwrap());
        samples.map(|(series, value)| (series.into(), value.parse().unwrap())).collect()
    }

    /// Waits until no alert would fire, and returns the scrape that shows that.
    pub async fn quiet(&self) -> Scrape {
        eventually(async || {
            let (before, after) = (self.scrape().await, self.scrape().await);
            let firing = firing(&before, &after).await;
            if firing.is_empty() { Ok(after) } else { Err(format!("{firing:?} fire")) }
        })
        .await
    }

    /// Waits until these alerts would fire, if what has happened since `before` went on.
    pub async fn fires(&self, before: &Scrape, alerts: &[&str]) {
        eventually(async || {
            let firing = firing(before, &self.scrape().await).await;
            let silent = Vec::from_iter(alerts.iter().filter(|alert| !firing.contains(**alert)));
            if silent.is_empty() { Ok(()) } else { Err(format!("{silent:?} do not fire, and {firing:?} do")) }
        })
        .await
    }
}

async fn firing(before: &Scrape, after: &Scrape) -> BTreeSet<String> {
    let report = samples_of(r#"ALERTS{alertstate="firing"}"#, before, after).await;
    report.split("alertname=\"").skip(1).map(|rest| rest.split('"').next().unwrap().to_owned()).collect()
}

/// Returns the query's samples as text. `promtool` shows them when it is told to expect none.
pub async fn samples_of(query: &str, before: &Scrape, after: &Scrape) -> String {
    let wanted = std::fs::read_to_string(RULES).unwrap() + query;
    let drawn_out = |(series, value): (&String, &f64)| {
        let (name, labels) = series.split_once('{').unwrap_or((series, "}"));
        let rise = match name {
            "davit_cache_stale_seconds" if *value > 0.0 => 60.0,
            _ if name.ends_with("_total") || name.ends_with("_bucket") => value - before.get(series).unwrap_or(&0.0),
            _ => 0.0,
        };
        let (series, values) = (format!(r#"{name}{{instance="a",{labels}"#), format!("{value}+{rise}x{MINUTES}"));
        wanted.contains(name).then(|| json!({"series": series, "values": values}))
    };
    let input: Value = after.iter().filter_map(drawn_out).collect();
    let check = json!({"expr": query, "eval_time": format!("{MINUTES}m"), "exp_samples": []});
    let test = json!({"interval": "1m", "input_series": input, "promql_expr_test": [check]});
    let folder = Scratch::new().unwrap();
    let file = folder.path().join("test.yaml");
    std::fs::write(&file, json!({"rule_files": [RULES], "evaluation_interval": "5m", "tests": [test]}).to_string())
        .unwrap();
    match run(Command::new("promtool").args(["test", "rules"]).arg(file)).await {
        Ok(_) => String::new(),
        Err(report) => report.split_once("got:").unwrap_or_else(|| panic!("{report}")).1.into(),
    }
}
