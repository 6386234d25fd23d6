//! Tests that credentials go only to allowed addresses, and never appear in a reply.

use std::time::Duration;

use axum::response::IntoResponse;
use davit_address::Link;
use davit_redfish::{Config, Error, Method, Networks, Transport, UnreachableReason};
use davit_sim::{BmcConfig, Scheme};
use http::StatusCode;
use serde_json::json;

use crate::{
    scripted::{Scripted, TOKEN, answer, with_header},
    support::*,
};

#[track_caller]
fn assert_judges(networks: &Networks, allowed: &[&str], refused: &[&str]) {
    for address in allowed.iter().chain(refused) {
        assert_eq!(networks.allows(address.parse().unwrap()), allowed.contains(address), "{address}");
    }
}

#[test]
fn by_default_any_unicast_address_but_a_link_local_one_is_allowed() {
    assert_judges(
        &Networks::default(),
        &["192.0.2.1", "127.0.0.1", "::1", "2001:db8::1", "::ffff:192.0.2.1"],
        &["169.254.0.1", "::ffff:169.254.0.1", "fe80::1", "0.0.0.0", "::", "224.0.0.1", "ff02::1", "255.255.255.255"],
    );
}

#[test]
fn listed_networks_judge_mapped_addresses_as_ipv4() {
    assert_judges(
        &"192.0.2.0/24, ::ffff:198.51.100.0/120,::/0".parse().unwrap(),
        &["192.0.2.9", "::ffff:192.0.2.9", "198.51.100.9", "2001:db8::1"],
        &["203.0.113.1", "::ffff:203.0.113.1", "127.0.0.1", "::"],
    );
    for list in ["", "192.0.2.0/24,", "192.0.2.0/33", "rack-1"] {
        assert!(list.parse::<Networks>().is_err(), "{list:?}");
    }
}

#[tokio::test]
async fn nothing_connects_outside_the_networks_by_address_or_by_name() {
    let sim = serve(BmcConfig::default(), Scheme::Http).await;
    let networks = "127.9.9.0/24".parse().unwrap();
    let transport = Transport::new(Config { networks, ..Config::default() }).unwrap();
    for host in ["127.0.0.1", "[::ffff:127.0.0.1]", "0x7f.1", "localhost"] {
        let target = target(&format!("http://{host}:{}", sim.address().port()), "bar");
        let outcome = async { transport.open(target)?.get(SYSTEM, FRESH).await }.await;
        assert!(matches!(outcome, Err(Error::Denied(_))), "{host}: {outcome:?}");
    }
    assert_eq!(sim.traffic().connections, 0);
}

#[test]
fn a_link_keeps_only_its_path_and_query() {
    for (link, sent) in [
        ("https://user@other:8443/a/B/?$skip=5#/x", "/a/B/?$skip=5"),
        ("//other/a", "/a"),
        ("/a/CPU.1%23x%7Cy:z", "/a/CPU.1%23x%7Cy:z"),
        ("/a/..b/c.?next=../d", "/a/..b/c.?next=../d"),
        ("/a/DIMM 1", "/a/DIMM%201"),
    ] {
        assert_eq!(link.parse::<Link>().unwrap().as_str(), sent);
        assert_eq!(sent.parse::<Link>().unwrap().as_str(), sent);
    }
}

#[tokio::test]
async fn a_path_that_could_resolve_elsewhere_is_never_sent() {
    let server = Scripted::plain().await;
    let bmc = server.bmc();
    let dotted = ["/a/../b", "/a/./b", "/a/..", "/a/%2e%2E/b", "/a/..%2fb", "/a/%252e%252e/b", "/a/..;x/b"];
    let malformed = ["/a\\b", "/a%5Cb", "/a%00", "/a\r\nX: y", "/a?\r\n", "", "a", "//host", "//host//a"];
    for path in dotted.into_iter().chain(malformed) {
        assert!(matches!(bmc.get(path, FRESH).await, Err(Error::Invalid(_))), "{path:?}");
    }
    assert_eq!(server.count(""), 0);
}

#[tokio::test]
async fn neither_a_link_nor_a_redirect_leads_to_another_origin() {
    let elsewhere = Scripted::plain().await;
    let away = format!("{}/a", elsewhere.url);
    let server = Scripted::start({
        let away = away.clone();
        move |line, headers| match line {
            "GET /away" => with_header(307, "location", &away),
            "GET /home" => with_header(307, "location", &format!("//{}/a", headers["host"].to_str().ok()?)),
            _ => None,
        }
    })
    .await;
    let bmc = server.bmc();
    assert_eq!(cause(bmc.get("/away", FRESH).await), UnreachableReason::BadReply);
    document(bmc.get("/home", FRESH).await);
    document(bmc.get(&away, FRESH).await);
    assert_eq!(server.headers("GET /a", "x-auth-token"), [TOKEN; 2]);
    assert_eq!(elsewhere.count(""), 0);
}

#[tokio::test]
async fn a_reply_gives_away_no_token_or_password() {
    const PASSWORD: &str = "c0rrect/\"horse\"";
    let server = Scripted::start(|line, _| match line {
        "GET /json" => answer(200, json!({"Id": TOKEN, "Oem": [{"Token": "theirs", "Note": PASSWORD}]})),
        "GET /text" => Some((StatusCode::BAD_REQUEST, format!("<p>{TOKEN}</p>")).into_response()),
        "GET /location" => with_header(200, "location", &format!("/sessions/{TOKEN}")),
        "POST /a" => answer(400, json!({"Message": "s3cret is too short", "MessageArgs": ["s3cret"]})),
        _ => None,
    })
    .await;
    let bmc = transport().open(target(&server.url, PASSWORD)).unwrap();
    assert_eq!(
        document(bmc.get("/json", FRESH).await),
        json!({"Id": "[redacted]", "Oem": [{"Token": "[redacted]", "Note": "[redacted]"}]})
    );
    assert_eq!(bmc.get("/text", FRESH).await.unwrap().body, "<p>[redacted]</p>");
    assert_eq!(bmc.get("/location", FRESH).await.unwrap().location, None);

    let change = write(Method::Post, "/a", json!({"NewPassword": "s3cret"}));
    let complaint = bmc.send(change, always).await.unwrap();
    assert!(!String::from_utf8_lossy(&complaint.body).contains("s3cret"), "{complaint:?}");
    assert!(!format!("{:?}", target(&server.url, PASSWORD)).contains("horse"));
}

#[tokio::test]
async fn a_common_password_does_not_garble_ordinary_data() {
    let server = Scripted::start(|line, _| {
        let account = json!({"RoleId": "Administrator", "SetupPassword": "Administrator", "BootPassword": "Off"});
        answer(200, account).filter(|_| line == "GET /a")
    })
    .await;
    let bmc = transport().open(target(&server.url, "Administrator")).unwrap();
    assert_eq!(
        document(bmc.get("/a", FRESH).await),
        json!({"RoleId": "Administrator", "SetupPassword": "[redacted]", "BootPassword": "Off"})
    );
}

#[tokio::test]
async fn a_task_does_not_give_away_the_password_that_its_request_held() {
    let request = json!({"ImageURI": "https://images.example/a", "Password": "short"});
    let task = json!({
        "Payload": {"JsonBody": request.to_string(), "HttpHeaders": ["Authorization: Basic eDp5"]},
        "Messages": [{"Message": "The login short was refused."}],
    });
    let server = Scripted::start(move |line, _| answer(200, task.clone()).filter(|_| line == "GET /task")).await;
    let bmc = server.bmc();
    bmc.send(write(Method::Post, "/update", request), always).await.unwrap();
    let shown = document(bmc.get("/task", Duration::ZERO).await).to_string();
    assert!(shown.contains("images.example") && !shown.contains("short") && !shown.contains("eDp5"), "{shown}");
}
