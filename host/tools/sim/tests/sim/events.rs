//! Subscriptions, and the events that a service queues for them.

use davit_sim::{PowerState, Vendor};
use serde_json::{Value, json};

use crate::support::*;

const SERVICE: &str = "/redfish/v1/EventService";

fn subscription(format: &str, context: &str) -> Value {
    let destination = format!("http://127.0.0.1/{context}");
    json!({ "Destination": destination, "EventFormatType": format, "Protocol": "Redfish", "Context": context })
}

/// Takes the queued events, and returns the last part of each message id.
fn take_messages(bmc: &mut Bmc) -> Vec<String> {
    let name = |body: &Value| body["Events"][0]["MessageId"].as_str().unwrap().rsplit('.').next().unwrap().to_owned();
    bmc.service.take_events().iter().map(|event| name(&event.body)).collect()
}

#[test]
fn a_subscription_is_posted_listed_and_deleted() {
    let mut bmc = Bmc::with(&[]);
    bmc.post(SUBSCRIPTIONS, json!({})).assert(400, "PropertyMissing");
    let created = bmc.post(SUBSCRIPTIONS, json!({ "Destination": "https://events.example" }));
    let uri = created.header("location");
    assert_eq!(link(&bmc.read(SUBSCRIPTIONS)["Members"][0]), uri);
    assert_eq!(bmc.read(uri)["Destination"], "https://events.example");
    bmc.authorized("DELETE", uri, &[], "");
    assert!(bmc.service.subscriptions().is_empty());
}

#[test]
fn an_identical_subscription_is_refused_until_the_first_is_gone() {
    let mut bmc = Bmc::with(&[]);
    assert_eq!(bmc.read(SERVICE)["ServiceEnabled"], true);
    assert_eq!(bmc.post(SUBSCRIPTIONS, subscription("Event", "a")).status(), 201);
    bmc.post(SUBSCRIPTIONS, subscription("Event", "a")).assert(409, "ResourceAlreadyExists");
    assert_eq!(bmc.post(SUBSCRIPTIONS, subscription("MetricReport", "a")).status(), 201);
    bmc.service.drop_subscriptions();
    assert_eq!(bmc.get(&format!("{SUBSCRIPTIONS}/1")).status(), 404);
    assert_eq!(bmc.post(SUBSCRIPTIONS, subscription("Event", "a")).header("location"), format!("{SUBSCRIPTIONS}/3"));
}

#[test]
fn a_subscription_takes_only_what_the_bmc_supports() {
    for (vendor, name, value, status) in [
        (Vendor::Dell, "DeliveryRetryPolicy", json!("TerminateAfterRetries"), 201),
        (Vendor::Hpe, "DeliveryRetryPolicy", json!("TerminateAfterRetries"), 400),
        (Vendor::Hpe, "Context", json!("other"), 201),
        (Vendor::Standard, "DeliveryRetryPolicy", json!("Never"), 400),
        (Vendor::Standard, "EventFormatType", json!("Letter"), 400),
        (Vendor::Standard, "Context", json!(1), 400),
    ] {
        let mut body = subscription("Event", "a");
        body[name] = value;
        assert_eq!(Bmc::of(vendor, &[]).post(SUBSCRIPTIONS, body).status(), status, "{vendor:?} {name}");
    }
}

#[test]
fn a_bmc_without_metric_reports_says_so_and_refuses_them() {
    let mut bmc = Bmc::with(&[]);
    assert_eq!(bmc.read(SERVICE)["EventFormatTypes"], json!(["Event", "MetricReport"]));
    bmc.service.set_metric_reports(false);
    assert_eq!(bmc.read(SERVICE)["EventFormatTypes"], json!(["Event"]));
    bmc.post(SUBSCRIPTIONS, subscription("MetricReport", "a")).assert(400, "PropertyValueNotInList");
    assert_eq!(bmc.post(SUBSCRIPTIONS, subscription("Event", "a")).status(), 201);
}

#[test]
fn alerts_and_reports_go_to_the_subscriptions_of_their_format() {
    let mut bmc = Bmc::with(&[]);
    for (format, context) in [("Event", "a"), ("MetricReport", "m"), ("Event", "b")] {
        bmc.post(SUBSCRIPTIONS, subscription(format, context));
    }
    bmc.post(SUBSCRIPTIONS, json!({ "Destination": "snmp://127.0.0.1", "Protocol": "SNMPv2c" }));
    bmc.service.raise_alert("Fans.1.0.Stopped", "Critical", MANAGER);
    bmc.service.report_metrics(&[("InletTemp", 21.5)]);

    let events = bmc.service.take_events();
    assert_eq!(events.iter().map(|it| &it.body["Context"]).collect::<Vec<_>>(), ["a", "b", "m"]);
    assert_eq!(events[1].destination, "http://127.0.0.1/b");
    let alert = &events[1].body["Events"][0];
    assert_eq!([&alert["MessageId"], &alert["MessageSeverity"]], ["Fans.1.0.Stopped", "Critical"]);
    assert_eq!(link(&alert["OriginOfCondition"]), MANAGER);
    assert_eq!(events[2].body["MetricValues"], json!([{ "MetricId": "InletTemp", "MetricValue": "21.5" }]));
}

#[test]
fn every_power_state_that_a_client_could_read_raises_an_event() {
    let mut bmc = Bmc::new(unhurried(&[]));
    bmc.post(SUBSCRIPTIONS, subscription("Event", "a"));
    bmc.reset("On");
    assert_eq!(take_messages(&mut bmc), ["ResourcePoweringOn"]);
    bmc.wait(100);
    assert_eq!(take_messages(&mut bmc), ["ResourcePoweredOn"]);
    bmc.reset("On");
    bmc.reset("GracefulRestart");
    bmc.wait(100);
    assert_eq!(take_messages(&mut bmc), ["ResourcePoweringOff", "ResourcePoweringOn", "ResourcePoweredOn"]);

    bmc.service.set_power(0, PowerState::Off);
    let record = bmc.service.take_events().remove(0).body["Events"][0].take();
    assert_eq!(record["MessageId"], "ResourceEvent.1.3.ResourcePoweredOff");
    assert_eq!(link(&record["OriginOfCondition"]), SYSTEM);
}

#[test]
fn a_subscription_hears_neither_of_the_past_nor_of_states_that_last_no_time() {
    let mut bmc = Bmc::with(&[]);
    bmc.reset("On");
    bmc.post(SUBSCRIPTIONS, subscription("Event", "a"));
    bmc.reset("GracefulShutdown");
    assert_eq!(take_messages(&mut bmc), ["ResourcePoweredOff"]);
}

#[test]
fn a_queue_that_nobody_empties_keeps_the_latest_events() {
    let mut bmc = Bmc::with(&[]);
    bmc.post(SUBSCRIPTIONS, subscription("Event", "a"));
    for number in 0..1025 {
        bmc.service.raise_alert(&format!("Test.1.0.N{number}"), "OK", SYSTEM);
    }
    let messages = take_messages(&mut bmc);
    assert_eq!((messages.len(), &*messages[0]), (1024, "N1"));
}
