//! Tests reading every page and member of a collection.

use axum::response::Response;
use davit_redfish::{Config, UnreachableReason};
use davit_sim::Quirk;
use serde_json::{Value, json};

use crate::{
    scripted::{HELD, Scripted, answer},
    support::*,
};

fn ids(collection: &Value) -> Vec<&str> {
    let members = collection["members"].as_array().unwrap();
    members.iter().map(|member| member["@odata.id"].as_str().unwrap()).collect()
}

fn page(members: &[&str], next: Option<&str>) -> Option<Response> {
    let members: Vec<_> = members.iter().map(|id| json!({"@odata.id": id})).collect();
    answer(200, json!({"Members": members, "Members@odata.nextLink": next}))
}

fn root_offering_expand() -> Option<Response> {
    answer(200, json!({"ProtocolFeaturesSupported": {"ExpandQuery": {"NoLinks": true}}}))
}

#[tokio::test]
async fn expand_reads_a_collection_in_one_request() {
    let rig = Rig::new(&[]).await;
    let processors = document(rig.bmc.members(PROCESSORS, HOUR).await);
    assert_eq!(rig.sim.traffic().requests, 3, "the root, the login and the collection");
    assert_eq!(document(rig.bmc.members(PROCESSORS, HOUR).await), processors);
    assert_eq!(rig.sim.traffic().requests, 3);

    let first = document(rig.bmc.get(ids(&processors)[0], FRESH).await);
    assert_eq!(processors["members"][0], first);
    assert_eq!(processors["failed"], json!([]));
}

#[tokio::test]
async fn members_are_fetched_when_expand_is_ignored_or_refused() {
    for (status, times_asked) in [(200, 2), (400, 1), (501, 1), (500, 2)] {
        let server = Scripted::start(move |line, _| match line {
            "GET /redfish/v1/" => root_offering_expand(),
            "GET /all?$expand=." if status != 200 => answer(status, json!({})),
            "GET /all?$expand=." | "GET /all" => page(&["/b", "/a"], None),
            "GET /a" | "GET /b" => answer(200, json!({"Name": line})),
            _ => None,
        })
        .await;
        let bmc = server.bmc();
        for _ in 0..2 {
            assert_eq!(
                document(bmc.members("/all", FRESH).await)["members"],
                json!([{"@odata.id": "/b", "Name": "GET /b"}, {"@odata.id": "/a", "Name": "GET /a"}])
            );
        }
        assert_eq!(server.count("GET /all?$expand"), times_asked, "after {status}");
    }
}

#[tokio::test]
async fn every_page_is_read_in_order_q33() {
    let memory = format!("{SYSTEM}/Memory");
    let whole = document(Rig::new(&[]).await.bmc.members(&memory, FRESH).await);
    let paged = document(Rig::new(&[Quirk::Q33]).await.bmc.members(&memory, FRESH).await);
    assert!(ids(&whole).len() > 1);
    assert_eq!(paged, whole);
}

#[tokio::test]
async fn a_repeated_page_or_member_is_read_once_q33() {
    let server = Scripted::start(|line, _| match line {
        "GET /all" => page(&["/a", "/b"], Some("/all?$skip=2")),
        "GET /all?$skip=2" => page(&["/b/", "/c"], Some("/all?$skip=2")),
        _ => None,
    })
    .await;
    assert_eq!(ids(&document(server.bmc().members("/all", FRESH).await)), ["/a", "/b", "/c"]);
}

#[tokio::test]
async fn an_endless_collection_is_an_error_and_never_a_short_list_q33() {
    let server = Scripted::start(|line, _| {
        let number: u32 = line.strip_prefix("GET /all/")?.parse().ok()?;
        page(&[&format!("/member/{number}")], Some(&format!("/all/{}", number + 1)))
    })
    .await;
    for (config, limit) in [
        (Config { max_pages: 3, ..Config::default() }, "3 pages"),
        (Config { max_members: 4, ..Config::default() }, "4 members"),
        (Config { max_reply_bytes: 500, ..Config::default() }, "500 bytes"),
    ] {
        assert_mentions(&server.bmc_with(config).members("/all/0", FRESH).await.unwrap_err(), limit);
    }
}

#[tokio::test]
async fn a_missing_page_or_member_list_is_an_error_q33() {
    let server = Scripted::start(|line, _| match line {
        "GET /all" => page(&["/a"], Some("/gone")),
        "GET /gone" => answer(404, json!({})),
        _ => None,
    })
    .await;
    assert_eq!(cause(server.bmc().members("/all", FRESH).await), UnreachableReason::BadReply);
    assert_eq!(cause(server.bmc().members("/no-collection", FRESH).await), UnreachableReason::BadReply);
}

#[tokio::test]
async fn a_failing_member_is_named_and_the_others_kept_q34() {
    let processors = document(Rig::new(&[Quirk::Q34]).await.bmc.members(PROCESSORS, FRESH).await);
    assert_eq!(processors["failed"], json!([format!("{PROCESSORS}/CPUnil")]));
    assert_eq!(ids(&processors).last(), Some(&format!("{PROCESSORS}/CPUempty").as_str()));
}

#[tokio::test]
async fn a_member_with_a_bad_link_or_body_counts_as_failed_q34() {
    let server = Scripted::start(|line, _| match line {
        "GET /all" => page(&["/a/../b", "/text", "/busy", "/fine"], None),
        "GET /text" => answer(200, json!("text")),
        "GET /busy" => answer(503, json!({})),
        _ => None,
    })
    .await;
    assert_eq!(
        document(server.bmc().members("/all", FRESH).await),
        json!({"members": [{"@odata.id": "/fine"}], "failed": ["/a/../b", "/text", "/busy"]})
    );
}

#[tokio::test]
async fn a_collection_that_refuses_or_is_not_ready_is_not_an_empty_one_q06_q18() {
    let storage = format!("{SYSTEM}/Storage");
    assert_eq!(Rig::new(&[Quirk::Q06]).await.bmc.members(&storage, FRESH).await.unwrap().status, 403);
    assert_eq!(cause(Rig::new(&[Quirk::Q18]).await.bmc.members(&storage, FRESH).await), UnreachableReason::Busy);
}

#[tokio::test]
async fn a_collection_has_a_time_limit_and_keeps_to_the_request_budget() {
    let server = Scripted::start(|line, _| {
        let members: Vec<_> = (0..9).map(|n| json!({"@odata.id": format!("{HELD}/{n}")})).collect();
        answer(200, json!({"Members": members})).filter(|_| line == "GET /all")
    })
    .await;
    let config = Config { read_timeout: HOUR, ..Config::default() };
    let bmc = server.bmc_with(config.clone());
    let (outcome, ()) = tokio::join!(bmc.members("/all", FRESH), async {
        eventually("the budget is used", async || server.count("GET /held") >= 3).await;
        skip(config.collection_timeout).await;
    });
    assert_eq!(cause(outcome), UnreachableReason::Timeout);
    assert_eq!(server.count("GET /held"), config.max_requests_per_bmc);
}

#[tokio::test]
async fn a_member_that_does_not_fit_into_memory_fails_the_collection_and_is_not_left_out() {
    let server = Scripted::start(|line, _| match line {
        "GET /all" => page(&["/large"], None),
        "GET /large" => answer(200, json!({"Oem": "x".repeat(2 << 20)})),
        _ => None,
    })
    .await;
    let bmc = server.bmc_with(Config { budget: davit_budget::Budget::for_limit(16 << 20), ..Config::default() });
    assert_eq!(cause(bmc.members("/all", FRESH).await), UnreachableReason::NoMemory);
}
