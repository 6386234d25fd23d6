//! Demonstrates that a Service gets a DNS name.

use davit_tests::dns::{SERVICE, shop};

use crate::{
    Demo,
    narration::{heading, say},
};

pub async fn show(Demo { api, resolver, .. }: &Demo) {
    heading(&format!("Cluster DNS, at {}", resolver.0));
    let name = "web.shop.svc";
    let tell = async |expected| {
        resolver.reach(name, "A", expected).await;
        say(&format!("{name}.cluster.local is {expected}"));
    };
    tell("NXDOMAIN").await;
    for object in shop().into_iter().take(2) {
        say(&format!("applied {}", api.apply(object).await));
    }
    tell("10.96.0.7").await;
    api.delete(&SERVICE.object(Some("shop"), "web")).await;
    say("deleted the Service");
    tell("NXDOMAIN").await;
}
