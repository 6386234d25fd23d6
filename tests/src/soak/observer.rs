//! What must never happen, judged from the objects' history and the BMCs' logs alone. No I/O.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use davit_sim::PowerState;
use serde_json::Value;

use super::{Machine, server_name};
use crate::{firmware::NEW, objects::*, policies::most_in_a_rack};

const RACK_LIMIT: usize = 2;
/// How long after a wish has ended its request may still arrive: a leader's term, and a little.
const LATENESS: Duration = Duration::from_secs(12);
/// How much later than the operator the observer may hear of a wish.
const LAG: Duration = Duration::from_secs(1);

pub struct Reset {
    pub server: String,
    pub at: Instant,
    pub r#type: String,
}

/// Which changes of power somebody is asking for.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Wish {
    on: bool,
    off: bool,
}

#[derive(Default)]
pub struct Ledger {
    /// By plural, and then by name.
    objects: BTreeMap<String, BTreeMap<String, Value>>,
    /// By Server, each from when it held.
    wishes: BTreeMap<String, Vec<(Instant, Wish)>>,
    pub violations: Vec<String>,
    pub events: usize,
    pub revision: u64,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn is_live(object: &&Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_null()
}

impl Ledger {
    pub fn all(&self, plural: &str) -> impl Iterator<Item = &Value> + Clone {
        self.objects.get(plural).into_iter().flat_map(BTreeMap::values)
    }

    pub fn flows(&self) -> impl Iterator<Item = &Value> {
        self.all("biosversions").chain(self.all("bmcversions"))
    }

    pub fn count(&self, wanted: impl Fn(&Value) -> bool) -> usize {
        self.objects.values().flat_map(BTreeMap::values).filter(|object| wanted(object)).count()
    }

    fn get(&self, plural: &str, name: &Value) -> Option<&Value> {
        self.objects.get(plural)?.get(text(name))
    }

    /// `key` is `plural/name`, perhaps with a namespace between.
    pub fn apply(&mut self, now: Instant, key: &str, object: Option<Value>) {
        let (plural, name) = (key.split('/').next().unwrap(), key.rsplit('/').next().unwrap());
        let of_kind = self.objects.entry(plural.into()).or_default();
        let old = match object.clone() {
            Some(object) => {
                of_kind.insert(name.into(), object.with(serde_json::json!({"metadata": {"managedFields": null}})))
            }
            None => of_kind.remove(name),
        };
        let (old, new) = (old.unwrap_or_default(), object.unwrap_or_default());
        self.events += 1;
        let concerned = match plural {
            "servers" => {
                self.check_server(name, &old, &new);
                vec![name.to_owned()]
            }
            "serverclaims" | "servermaintenances" => {
                self.check_claims(&new);
                let is_held = |server: &&Value| {
                    ["serverClaimRef", "serverMaintenanceRef"].iter().any(|it| server["spec"][it]["name"] == name)
                };
                self.all("servers").filter(is_held).map(|server| text(&server["metadata"]["name"]).into()).collect()
            }
            _ => Vec::new(),
        };
        for server in concerned {
            let wish = self.wish_for(&server);
            let wishes = self.wishes.entry(server).or_default();
            wishes.extend(wishes.last().is_none_or(|(_, last)| *last != wish).then_some((now, wish)));
        }
    }

    fn check_server(&mut self, name: &str, old: &Value, new: &Value) {
        let [before, after] = [old, new].map(|server| &server["spec"]["serverClaimRef"]["name"]);
        if before != after && self.get("serverclaims", before).filter(is_live).is_some() {
            self.violations.push(format!("{name} was taken from the claim {before}"));
        }
        let holders = self
            .all("servers")
            .filter(|server| after.is_string() && server["spec"]["serverClaimRef"]["name"] == *after);
        if holders.count() > 1 && before != after {
            self.violations.push(format!("the claim {after} holds two Servers"));
        }
        let enters = old["spec"]["serverMaintenanceRef"].is_null() && new["spec"]["serverMaintenanceRef"].is_object();
        if enters && most_in_a_rack(self.all("servers")) > RACK_LIMIT {
            self.violations.push(format!("{name} entered maintenance beyond its rack's limit"));
        }
    }

    fn check_claims(&mut self, changed: &Value) {
        let server = &changed["spec"]["serverRef"]["name"];
        let is_bound_to_it =
            |claim: &&Value| claim["status"]["phase"] == "Bound" && claim["spec"]["serverRef"]["name"] == *server;
        if self.all("serverclaims").filter(is_live).filter(is_bound_to_it).count() > 1 {
            self.violations.push(format!("{server} is bound twice"));
        }
    }

    /// From what users and flows wrote, and not from the Server's own `power`, which plugins set.
    fn wish_for(&self, name: &str) -> Wish {
        let server = self.get("servers", &name.into()).unwrap_or(&Value::Null);
        let asked = |plural, reference: &str, field: &str| {
            let holder = self.get(plural, &server["spec"][reference]["name"])?;
            let wish = holder["spec"][field].as_str().map(|power| Wish { on: power == "On", off: power == "Off" });
            // A maintenance that is deleted goes on serving until it has let go, and a claim does not.
            wish.filter(|_| plural == "servermaintenances" || is_live(&holder))
        };
        let is_in_discovery = ["Initial", "Discovery"].contains(&text(&server["status"]["state"]));
        let held = asked("servermaintenances", "serverMaintenanceRef", "serverPower").or(asked(
            "serverclaims",
            "serverClaimRef",
            "power",
        ));
        held.unwrap_or(Wish { on: is_in_discovery, off: true })
    }

    /// `resets` are in order for each Server.
    pub fn unasked(&self, resets: &[Reset]) -> Vec<String> {
        let is_asked_for = |(position, reset): (usize, &Reset)| {
            // A wish that a later command has overtaken excuses nothing.
            let overtaken =
                resets[..position].iter().rfind(|it| it.server == reset.server && it.r#type != reset.r#type);
            let since = (reset.at - LATENESS).max(overtaken.map_or(reset.at - LATENESS, |earlier| earlier.at));
            let wishes = self.wishes.get(&reset.server).map_or(&[][..], Vec::as_slice);
            let first = wishes.partition_point(|(from, _)| *from <= since).saturating_sub(1);
            wishes[first..].iter().take_while(|(from, _)| *from <= reset.at + LAG).any(|(_, wish)| {
                match reset.r#type.as_str() {
                    "On" => wish.on,
                    "GracefulShutdown" | "ForceOff" => wish.off,
                    _ => false,
                }
            })
        };
        let unasked = resets.iter().enumerate().filter(|reset| !is_asked_for(*reset));
        let describe = |Reset { server, at, r#type }: &Reset| {
            let offset =
                |from: &Instant| from.duration_since(*at).as_secs_f32() - at.duration_since(*from).as_secs_f32();
            let wishes = self.wishes.get(server).into_iter().flatten().map(|(from, wish)| (offset(from), wish));
            format!("nobody asked for the {type} of {server}; by seconds from then: {:.1?}", Vec::from_iter(wishes))
        };
        unasked.map(|(_, reset)| describe(reset)).collect()
    }
}

/// Something that is not yet as it should be at rest.
pub fn unrest(ledger: &Ledger, machines: &[Machine]) -> Option<String> {
    let describe = |object: &Value| format!("{}: {}", target_of(object), why(object));
    let is_unbound = |claim: &&Value| !is_live(claim) || !why(claim).starts_with("Bound: ");
    let unsettled = ledger.flows().find(|flow| !why(flow).starts_with("Completed: "));
    if let Some(object) =
        unsettled.or(ledger.all("servermaintenances").next()).or(ledger.all("serverclaims").find(is_unbound))
    {
        return Some(describe(object));
    }
    for (index, Machine { bmc, .. }) in machines.iter().enumerate() {
        let Some(server) = ledger.get("servers", &server_name(index).into()) else {
            return Some(format!("m{index} has no Server"));
        };
        let claim = ledger.get("serverclaims", &server["spec"]["serverClaimRef"]["name"]);
        let (wanted_state, power) =
            claim.map_or(("Available", "Off"), |claim| ("Reserved", text(&claim["spec"]["power"])));
        let (machine, versions) =
            bmc.with(|service| (service.machines().remove(0), [service.bios_version(0), service.bmc_version()]));
        if !has(server, &state(wanted_state, power)) || (machine.power == PowerState::On) != (power == "On") {
            return Some(describe(server));
        }
        if ledger.flows().any(|flow| flow["metadata"]["name"] == format!("m{index}")) && !versions.contains(&NEW.into())
        {
            return Some(format!("the flow of m{index} is Completed, and the machine has {versions:?}"));
        }
    }
    let (boots, claims) = (ledger.all("serverbootconfigurations").count(), ledger.all("serverclaims").count());
    (boots != claims).then(|| format!("there are {boots} boot configurations for {claims} claims"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn violations(writes: &[(&str, Value)]) -> Vec<String> {
        let mut ledger = Ledger::default();
        writes.iter().for_each(|(key, object)| ledger.apply(Instant::now(), key, Some(object.clone())));
        ledger.violations
    }

    #[test]
    fn each_way_of_binding_twice_and_a_full_rack_are_noticed() {
        let bound = || json!({"spec": {"serverRef": {"name": "s"}}, "status": {"phase": "Bound"}});
        let held = |reference: &str, name| json!({"spec": {reference: {"name": name}}});
        assert_eq!(violations(&[("serverclaims/a", bound()), ("serverclaims/b", bound())]), [r#""s" is bound twice"#]);
        assert_eq!(
            violations(&[
                ("serverclaims/a", bound()),
                ("servers/s", held("serverClaimRef", "a")),
                ("servers/s", held("serverClaimRef", "b"))
            ]),
            [r#"s was taken from the claim "a""#]
        );
        assert_eq!(violations(&["servers/s", "servers/t"].map(|key| (key, held("serverClaimRef", "a")))).len(), 1);
        let three = ["servers/s", "servers/t", "servers/u"].map(|key| (key, held("serverMaintenanceRef", key)));
        assert_eq!((violations(&three[..2]).len(), violations(&three).len()), (0, 1));
    }
}
