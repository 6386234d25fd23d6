//! Demonstrates discovery, claims, a plugin swap under load, and release.

use davit_tests::{copy_plugin, fixtures, objects::*};
use futures::future::join_all;
use serde_json::{Value, json};

use crate::{
    Demo, SERVERS,
    narration::{heading, say, tallying},
};

const PLUGIN: &str = "server-claim";
const TENANTS: usize = 4;

pub async fn show(demo: &Demo) {
    let Demo { api, dev, plugins, .. } = demo;
    let all_available =
        async || api.reach_count(&SERVER, SERVERS, |server| has(server, &state("Available", "Off"))).await;
    heading(&format!("Discovering {SERVERS} machines: each boots from the network, registers, and is powered off"));
    tallying(api, &SERVER, state_and_power, all_available()).await;

    heading(&format!("Claiming {TENANTS} servers in rack r1"));
    let databases: Vec<_> = (0..TENANTS).map(|number| format!("database-{number}")).collect();
    tallying(api, &SERVER, state_and_power, join_all(databases.iter().map(|name| claim_one(demo, name, "r1")))).await;

    heading(&format!("Replacing {PLUGIN}.wasm while other claims come and go"));
    let count_lists = || dev.entries(json!({"message": "listed", "kind": SERVER.to_string()})).len();
    let (old, lists) = (dev.runs(PLUGIN, 1).await, count_lists());
    let is_swapped = || dev.entries(json!({"message": "plugin running", "plugin": PLUGIN})).len() > 1;
    let come_and_go = async |number| {
        let name = format!("batch-{number}");
        // Keep claiming until one whole round has run under the new version.
        let mut is_last = false;
        while !is_last {
            is_last = is_swapped();
            claim_one(demo, &name, "r2").await;
            api.delete(&local(&CLAIM, &name)).await;
        }
    };
    let swap = async {
        api.reach(&local(&CLAIM, "batch-0"), json!({})).await;
        copy_plugin(plugins.path(), PLUGIN, &fixtures::rebuilt(fixtures::bundled(PLUGIN)));
        say("copied a new build into the plugin directory");
        let new = dev.runs(PLUGIN, 2).await;
        assert_ne!(new["digest"], old["digest"]);
        say(&format!("{PLUGIN} is now {:.19}, and was {:.19}", text(&new["digest"]), text(&old["digest"])));
    };
    tokio::join!(swap, join_all((0..TENANTS).map(come_and_go)));
    assert_eq!(count_lists(), lists, "the swap made a cache list again");
    api.reach_count(&SERVER, TENANTS, |server| has(server, &state("Reserved", "On"))).await;
    say("the Servers were not listed again, and the databases are still running");

    heading("Releasing the claims");
    for name in &databases {
        api.delete(&local(&CLAIM, name)).await;
    }
    tallying(api, &SERVER, state_and_power, all_available()).await;
}

async fn claim_one(Demo { api, .. }: &Demo, name: &str, rack: &str) {
    let claim = api.apply(claim(name, json!({"serverSelector": {"matchLabels": {"rack": rack}}}))).await;
    let bound = api.reach_reason(&claim, "Bound: ").await;
    say(&format!("{name} runs on {}", text(&bound["spec"]["serverRef"]["name"])));
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("?")
}

fn state_and_power(server: &Value) -> String {
    match (server["status"]["state"].as_str(), server["status"]["powerState"].as_str()) {
        (Some(state), Some(power)) => format!("{state} ({power})"),
        _ => "new".into(),
    }
}
