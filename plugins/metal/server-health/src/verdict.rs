//! Decides a machine's health from its parts, its own summary and its earlier faults. No I/O.

use std::cmp::Reverse;

use metal_api::{health::Health, record::Record};
use metal_machine::text;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MAX_PARTS_NAMED: usize = 8;
const MAX_FAULTS_KEPT: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    kind: String,
    name: String,
    link: Option<String>,
    /// `None` if the BMC does not know, as many do not while the machine is off.
    health: Option<Health>,
}

/// The parts of one kind, such as the fans.
pub struct Listing {
    pub kind: &'static str,
    pub resources: Vec<Value>,
    /// Whether the BMC has served all of them.
    pub is_complete: bool,
}

/// The parts that were not OK when they were last read, the worst first.
#[derive(Default, Serialize, Deserialize)]
pub struct Faults(pub Vec<Part>);

impl Record for Faults {
    const ANNOTATION: &str = "davit.dev/faulty-parts";
}

impl Part {
    /// An empty bay or socket is OK, whatever health it shows.
    fn of(kind: &str, resource: &Value) -> Self {
        let name = ["Name", "FanName", "Id", "MemberId"].iter().find_map(|property| text(&resource[property]));
        let status = &resource["Status"];
        Self {
            kind: kind.into(),
            name: format!("{:.80}", name.unwrap_or_default()),
            link: text(&resource["@odata.id"]),
            health: if status["State"] == "Absent" { Some(Health::Ok) } else { health_in(&status["Health"]) },
        }
    }

    fn is_same_as(&self, other: &Self) -> bool {
        self.kind == other.kind && self.link == other.link && (self.link.is_some() || self.name == other.name)
    }
}

impl Faults {
    /// A fault ends only once its part is read again, or is gone from a complete listing.
    pub fn after(self, listings: &[Listing]) -> Self {
        let parts: Vec<_> =
            listings.iter().flat_map(|it| it.resources.iter().map(|resource| Part::of(it.kind, resource))).collect();
        let is_unknown = |fault: &Part| match parts.iter().find(|part| part.is_same_as(fault)) {
            Some(part) => part.health.is_none(),
            None => listings.iter().any(|it| it.kind == fault.kind && !it.is_complete),
        };
        let mut faults: Vec<_> = self.0.into_iter().filter(is_unknown).collect();
        faults.extend(parts.into_iter().filter(|part| part.health > Some(Health::Ok)));
        faults.sort_by(|a, b| (Reverse(a.health), &a.kind, &a.name).cmp(&(Reverse(b.health), &b.kind, &b.name)));
        faults.truncate(MAX_FAULTS_KEPT);
        Self(faults)
    }
}

pub fn health_in(property: &Value) -> Option<Health> {
    Health::parse(property.as_str()?)
}

pub fn worst_of(resource: &Value, pointers: &[&str]) -> Health {
    pointers.iter().filter_map(|pointer| health_in(resource.pointer(pointer)?)).max().unwrap_or(Health::Ok)
}

/// Returns the health, and a message that names the parts. `summary` is the system's own. A chassis's does not count,
/// since it may cover other machines too.
pub fn judge(
    summary: Health,
    Faults(faults): &Faults,
    latest_alarm: impl FnOnce() -> Option<String>,
) -> (Health, String) {
    let health = |part: &Part| part.health.unwrap_or(Health::Ok);
    let worst = faults.first().map_or(Health::Ok, health);
    let describe = |part: &Part| format!("{} \"{}\" is {}", part.kind, part.name, health(part).as_str());
    let mut findings: Vec<_> = faults.iter().take(MAX_PARTS_NAMED).map(describe).collect();
    if faults.len() > MAX_PARTS_NAMED {
        findings.push("further parts are not OK".into());
    }
    if summary > worst {
        let log = latest_alarm().map(|entry| format!(", and its log says \"{entry:.200}\"")).unwrap_or_default();
        findings.insert(0, format!("the BMC calls the system {}{log}", summary.as_str()));
    }
    (summary.max(worst), if findings.is_empty() { "the BMC reports no fault".into() } else { findings.join("; ") })
}
