//! The guides for a newcomer's first days.

use davit_tests::objects::*;
use serde_json::{Value, json};

use super::{NOTHING, Site};

fn labelled(key: &str, value: &str) -> Value {
    json!({"metadata": {"labels": {key: value}}})
}

#[tokio::test]
async fn a_machine_is_given_out_and_taken_back() {
    let site = Site::new().await;
    let machine = site.rack(7).await;
    site.discover(&machine, labelled("rack", "r1")).await;
    let mut guide = site.reader("first-tenant");
    guide.follow("Claim a machine").await;
    guide.follow("See what happened").await;
    assert_eq!(machine.take_commands(), ["Pxe", "On"]);
    guide.follow("Take it back").await;
    assert_eq!(machine.take_commands(), ["GracefulShutdown"]);
}

#[tokio::test]
async fn a_bios_is_rolled_out_once_the_tenant_approves() {
    let site = Site::new().await;
    let (claimed, free) = (site.rack(7).await, site.rack(9).await);
    tokio::join!(site.discover(&claimed, labelled("rack", "r1")), site.discover(&free, labelled("rack", "r1")));
    site.claim(&claimed, "database").await;
    let versions = || [&free, &claimed].map(|machine| machine.simulated.with(|service| service.bios_version(0)));
    let mut guide = site.reader("first-rollout");
    guide.follow("Plan it").await;
    guide.follow("Start it").await;
    assert_eq!(versions(), ["2.0.0", "1.0.0"]);
    guide.follow("Approve the reboot").await;
    assert_eq!(versions(), ["2.0.0", "2.0.0"]);
}

#[tokio::test]
async fn a_policy_holds_a_shutdown_until_the_label_changes() {
    let site = Site::new().await;
    let (machine, _) = site.tenant(7, "database").await;
    site.stage.patch(&machine.server, labelled("tier", "db")).await;
    let mut guide = site.reader("first-policy");
    guide.follow("Write it").await;
    guide.follow("See it hold a request").await;
    assert_eq!(machine.take_commands(), NOTHING);
    guide.follow("Let it pass").await;
    assert_eq!(machine.take_commands(), ["GracefulShutdown"]);
}

#[tokio::test]
async fn the_causes_of_two_faults_are_found() {
    let site = Site::new().await;
    let (machine, _) = site.tenant(7, "database").await;
    site.stage.patch(&BMC_SECRET.named("rack1"), json!({"data": {"password": "b2xk"}})).await;
    let picky = claim("cache", json!({"serverSelector": {"matchLabels": {"rack": "r2"}}}));
    site.stage.apply(picky.with(json!({"metadata": {"namespace": "shop"}}))).await;
    let mut guide = site.reader("something-is-stuck");
    guide.replace("the new password", "bar");
    for heading in ["Look at the fleet", "Ask about one object", "Mend the cause"] {
        guide.follow(heading).await;
    }
    assert_eq!(machine.take_commands(), NOTHING);
}
