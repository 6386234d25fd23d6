//! Tests of the `endpoint` plugin and its MAC prefix file.

use davit_contract::Verdict;
use davit_sim::BmcConfig;
use davit_testkit::Rig;
use davit_tests::{Lab, fixtures, objects::*};
use serde_json::{Value, json};

const MAC: &str = "23:11:8A:33:CF:EA";

/// Returns a lab that has reconciled one Endpoint named `e`.
fn onboard(file: &str, mac: &str) -> Lab {
    let lab = Lab::with(&[("mac-prefixes-file", file)]);
    lab.add_bmc(Lab::ORIGIN, BmcConfig::default());
    lab.create(endpoint("e", mac));
    lab.settle();
    lab
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = prefix_file(Lab::PORT);
    let as_json = format!("{:#}", serde_saphyr::from_str::<Value>(&clean).unwrap());
    let expected = json!({"spec": {"protocol": protocol(Lab::PORT), "consoleProtocol": {"name": "SSH", "port": 22}}});
    for file in [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        format!("---\n# comment\n{}", clean.trim_end()),
        format!("{clean}---\n"),
        clean.replace("23", "\"23:11:8a\""),
        clean.replace("23", "23-11-8A"),
        as_json.replace("  ", "\t"),
        as_json,
    ] {
        assert_has(&onboard(&file, MAC).get(&BMC.named("e")), expected.clone());
    }
}

#[test]
fn bare_numbers_keep_their_digits() {
    for (prefix, mac) in [("0023", "00:23:00:00:00:01"), ("00e0", "00:E0:4C:00:00:01"), ("1e10", "1e:10:00:00:00:01")] {
        let lab = onboard(&prefix_file(Lab::PORT).replace("23", prefix).replace("bar", "007"), mac);
        assert_eq!(
            lab.get(&BMC_SECRET.named("e"))["data"],
            json!({"username": "Zm9v", "password": "MDA3"}),
            "{prefix}"
        );
    }
}

#[test]
fn a_malformed_file_is_refused_with_the_cause_and_without_its_passwords() {
    let clean = prefix_file(Lab::PORT).replace("bar", "hunter2");
    for (file, cause) in [
        (clean.replace("8000", "eighty"), "line 6"),
        (clean.replace("port: ", "port:\u{a0}"), "line 6 has a no-break space after a colon"),
        (clean.replace("type: bmc", "type:"), "null is not allowed here"),
        (clean.replace("    console:", "  console:"), "line 10"),
        (clean.replace("23", "2g"), "entry 1: \"2g\" is not the start of a MAC address"),
        (clean.replace("macPrefixes", "prefixes"), "expected the list macPrefixes, and found \"prefixes\""),
    ] {
        let refusal = Rig::default()
            .start(fixtures::bundled("endpoint"), &[("mac-prefixes-file", &file)])
            .unwrap_err()
            .to_string();
        assert!(refusal.contains(cause) && !refusal.contains("hunter2"), "{refusal}");
    }
}

#[test]
fn the_last_match_wins_and_an_entry_without_a_console_makes_a_bmc_without_one() {
    let last = "  - {macPrefix: 23118a, type: bmc, protocol: RedfishKube, protocolScheme: http, port: 8000, defaultCredentials: [{username: u, password: p}]}\n";
    let lab = onboard(&format!("{}{last}  - {{macPrefix: 23, type: switch}}\n", prefix_file(1)), MAC);
    assert_has(
        &lab.get(&BMC.named("e")),
        json!({"spec": {"protocol": {"name": "RedfishKube", "scheme": "http"}, "consoleProtocol": null}}),
    );
}

#[test]
fn nothing_is_created_without_a_match_a_login_a_protocol_or_an_answer() {
    let clean = prefix_file(Lab::PORT);
    for (file, reason) in [
        (clean.replace("23", "24"), "NotABMC"),
        (clean.replace("type: bmc", "type: BMC"), "that for 23 has the type \"BMC\""),
        (clean.replace("defaultCredentials", "other"), "NoDefaultCredentials"),
        (clean.replace("Redfish", "IPMI"), "UnknownProtocol"),
        (prefix_file(1), "Unreachable"),
    ] {
        let lab = onboard(&file, MAC);
        lab.reach_reason(&ENDPOINT.named("e"), reason);
        assert_eq!([lab.get(&BMC.named("e")), lab.get(&BMC_SECRET.named("e"))], [Value::Null, Value::Null]);
    }
}

#[test]
fn edits_to_the_secret_are_reverted() {
    let lab = onboard(&prefix_file(Lab::PORT), MAC);
    lab.patch(&BMC_SECRET.named("e"), json!({"data": {"password": "eA==", "extra": "eA=="}}));
    lab.settle();
    assert_eq!(lab.get(&BMC_SECRET.named("e"))["data"], json!({"username": "Zm9v", "password": "YmFy"}));
}

#[test]
fn a_duplicate_address_is_refused_however_it_is_spelled() {
    let lab = onboard("", MAC);
    let other = endpoint("other", "23:00:00:00:00:00");
    for mac in [MAC, "23-11-8a-33-cf-ea", "2311.8a33.CFEA"] {
        for old in [&Value::Null, &other] {
            assert!(
                matches!(lab.review("endpoint", old, &endpoint("other", mac)), Verdict::Invalid { field, .. } if field == "spec.MACAddress")
            );
        }
    }
    assert_eq!(lab.review("endpoint", &Value::Null, &other), Verdict::Allow);
    assert_eq!(lab.review("endpoint", &endpoint("other", MAC), &endpoint("other", MAC)), Verdict::Allow);
}

#[test]
fn an_immutable_secret_keeps_its_contents_and_its_flag() {
    let lab = Lab::default();
    let frozen = login().with(json!({"immutable": true}));
    let changed = json!({"stringData": {"password": "new"}});
    for (old, change, is_allowed) in [
        (&login(), changed.clone(), true),
        (&frozen, annotation("a", "b"), true),
        (&frozen, changed, false),
        (&frozen, json!({"immutable": false}), false),
    ] {
        assert_eq!(lab.review("endpoint", old, &old.clone().with(change)) == Verdict::Allow, is_allowed);
    }
}
