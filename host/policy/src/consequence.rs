//! Works out what a write to a BMC does, from its method, path and body.
//!
//! Names are compared without case, as some BMCs do. A reset that is not known to be harmless counts as the worst.

use std::collections::BTreeSet;

use davit_api::Consequence::{self, *};
use davit_contract::Method;
use serde_json::Value;

pub const ALL: [Consequence; 9] =
    [PowerOn, PowerOff, Restart, PowerCut, BmcRestart, BootOverride, Flash, Settings, Erase];
const UNKNOWN_RESET: &[Consequence] = &[PowerOn, PowerOff, Restart, PowerCut];

/// What an action does, by the first of these words that its name has. The rest of the resets are in [`of_action`].
const ACTIONS: [(&[&str], Consequence); 4] = [
    (&["erase", "sanitize", "initialize", "decommission", "format", "resetconfig", "deletevirtualdisk"], Erase),
    (&["bootorder", "insertmedia", "insertvirtualmedia", "boottonetworkiso"], BootOverride),
    (&["defaults", "resetbios", "resetkeys", "changepassword", "importsystemconfiguration"], Settings),
    (&["update", "install", "firmware", "activate"], Flash),
];

/// `path` is in the form that rules see.
pub fn of(method: Method, path: &str, body: &Value) -> BTreeSet<Consequence> {
    let is_under = |wanted: &str| path.split('/').any(|segment| segment == wanted);
    let has = |name| fields(body, name).next().is_some();
    let mut found = BTreeSet::new();

    // An iLO 4 takes an action at the resource itself, with the action's name in the body.
    let in_path = path.split_once("/actions/").and_then(|(_, action)| action.rsplit('/').next()).map(str::to_owned);
    let in_body = fields(body, "Action").filter_map(Value::as_str).map(str::to_ascii_lowercase);
    let actions = Vec::from_iter(in_path.into_iter().chain(in_body));
    actions.iter().for_each(|action| found.extend(of_action(action, is_under("managers"), is_under("storage"), body)));

    for state in fields(body, "PowerState") {
        found.extend(if is(state, "On") { &[PowerOn][..] } else { &[PowerOff, PowerCut] });
    }
    let is_plain = |methods: &[Method]| actions.is_empty() && methods.contains(&method);
    let has_settings = ["bios", "settings", "managers", "updateservice"].into_iter().any(is_under);
    // Here the members of a collection, such as accounts and keys, are settings too.
    let is_security = ["secureboot", "accountservice"].into_iter().any(is_under);
    found.extend(
        [
            (BootOverride, has("Boot") || (is_under("virtualmedia") && has("Image"))),
            (Flash, is_plain(&[Method::Post, Method::Put]) && is_under("updateservice")),
            (Settings, has("Attributes") || (is_plain(&[Method::Patch, Method::Put]) && has_settings)),
            (Settings, actions.is_empty() && is_security),
            (Erase, method == Method::Delete && is_under("volumes")),
        ]
        .into_iter()
        .filter_map(|(consequence, applies)| applies.then_some(consequence)),
    );
    found
}

/// What a command over SSH does. These restart an iDRAC, an iLO and an XCC, and any other could do anything.
pub fn of_command(command: &str) -> BTreeSet<Consequence> {
    if ["racreset", "cd /map1 && reset", "resetsp"].contains(&command) { [BmcRestart].into() } else { ALL.into() }
}

fn of_action(action: &str, is_on_manager: bool, is_on_storage: bool, body: &Value) -> Vec<Consequence> {
    let names = |words: &[&str]| words.iter().any(|word| action.contains(word));
    match ACTIONS.iter().find(|(words, _)| names(words)) {
        // Resetting a storage controller to its defaults can delete its volumes.
        Some((_, Settings)) if is_on_storage => vec![Settings, Erase],
        Some((_, consequence)) => vec![*consequence],
        None if action.ends_with("resetmetrics") => Vec::new(),
        None if !names(&["reset", "power", "reboot", "restart", "shutdown"]) => Vec::new(),
        None if is_on_manager => vec![BmcRestart],
        None => {
            let named: Vec<_> = fields(body, "ResetType").flat_map(of_reset_type).copied().collect();
            if named.is_empty() { UNKNOWN_RESET.into() } else { named }
        }
    }
}

/// The values of `ResetType` are from DMTF's schema `Resource`.
fn of_reset_type(name: &Value) -> &'static [Consequence] {
    match name.as_str().unwrap_or_default().to_ascii_lowercase().as_str() {
        "on" | "forceon" | "resume" => &[PowerOn],
        "gracefulshutdown" | "suspend" | "sleep" | "hibernate" => &[PowerOff],
        "forceoff" | "pause" => &[PowerOff, PowerCut],
        "gracefulrestart" => &[Restart],
        "forcerestart" | "nmi" => &[Restart, PowerCut],
        // These include `PowerCycle`, and `PushPowerButton`, whose effect depends on the machine's state and setup.
        _ => UNKNOWN_RESET,
    }
}

fn fields<'a>(body: &'a Value, name: &'a str) -> impl Iterator<Item = &'a Value> {
    let all = body.as_object().into_iter().flatten();
    all.filter(move |(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

fn is(value: &Value, text: &str) -> bool {
    value.as_str().is_some_and(|own| own.eq_ignore_ascii_case(text))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_request_is_named_by_what_it_does() {
        let reset = "systems/1/actions/computersystem.reset";
        let cases: &[(Method, &str, Value, &[Consequence])] = &[
            (Method::Post, reset, json!({"ResetType": "On"}), &[PowerOn]),
            (Method::Post, reset, json!({"ResetType": "GracefulShutdown"}), &[PowerOff]),
            (Method::Post, reset, json!({"ResetType": "GracefulRestart"}), &[Restart]),
            (Method::Post, reset, json!({"ResetType": "On", "resettype": "FORCEOFF"}), &[PowerOn, PowerOff, PowerCut]),
            (Method::Post, reset, json!({"ResetType": "PowerCycle"}), UNKNOWN_RESET),
            (Method::Post, reset, json!({}), UNKNOWN_RESET),
            (Method::Post, "chassis/1/actions/chassis.reset", json!({"ResetType": "ForceOff"}), &[PowerOff, PowerCut]),
            (Method::Post, "systems/1/actions/oem/hpe/hpecomputersystemext.powerbutton", json!({}), UNKNOWN_RESET),
            (Method::Post, "systems/1", json!({"Action": "Reset", "ResetType": "Nmi"}), &[Restart, PowerCut]),
            (Method::Patch, "systems/1", json!({"PowerState": "Off"}), &[PowerOff, PowerCut]),
            (Method::Post, "managers/1/actions/manager.reset", json!({"ResetType": "ForceRestart"}), &[BmcRestart]),
            (Method::Post, "managers/1/actions/manager.resettodefaults", json!({}), &[Settings]),
            (Method::Patch, "systems/1", json!({"Boot": {"BootSourceOverrideTarget": "Pxe"}}), &[BootOverride]),
            (Method::Post, "managers/1/virtualmedia/cd/actions/virtualmedia.insertmedia", json!({}), &[BootOverride]),
            (Method::Post, "updateservice/actions/updateservice.simpleupdate", json!({}), &[Flash]),
            (Method::Post, "updateservice/upload", json!({}), &[Flash]),
            (Method::Put, "updateservice/upload", json!({}), &[Flash, Settings]),
            (Method::Post, "accountservice/accounts", json!({}), &[Settings]),
            (Method::Delete, "systems/1/secureboot/securebootdatabases/pk/certificates/1", json!({}), &[Settings]),
            (Method::Patch, "systems/1/bios/settings", json!({"Attributes": {}}), &[Settings]),
            (Method::Post, "systems/1/bios/actions/bios.resetbios", json!({}), &[Settings]),
            (Method::Patch, "managers/1/networkprotocol", json!({"NTP": {}}), &[Settings]),
            (Method::Post, "systems/1/storage/1/drives/1/actions/drive.secureerase", json!({}), &[Erase]),
            (Method::Post, "systems/1/storage/1/actions/storage.resettodefaults", json!({}), &[Settings, Erase]),
            (Method::Delete, "systems/1/storage/1/volumes/1", json!({}), &[Erase]),
            (Method::Patch, "systems/1", json!({"IndicatorLED": "Lit"}), &[]),
            (Method::Post, "systems/1/logservices/sel/actions/logservice.clearlog", json!({}), &[]),
        ];
        for (method, path, body, expected) in cases {
            assert_eq!(Vec::from_iter(of(*method, &format!("/redfish/v1/{path}"), body)), *expected, "{path} {body}");
        }
    }
}
