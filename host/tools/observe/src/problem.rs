//! Groups the objects that are stuck, unhealthy or held by their cause. This module does no I/O.

use std::{
    collections::{BTreeMap, BTreeSet},
    iter,
};

use davit_contract::ObjectRef;
use serde::Serialize;

use crate::{
    fleet::Rows,
    row::{Row, holding_rule},
    words::{counted, spelled_out},
};

/// The longest chain of objects that pass a fault on: a BMC, its Server, and that Server's claim or flow.
const MAX_CHAIN: usize = 3;
/// The kinds that a flow or a claim waits through, and that repeat what it says.
const GO_BETWEENS: [&str; 2] = ["Server", "ServerMaintenance"];

/// One cause, and all that it affects.
#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Problem {
    pub cause: String,
    /// Whether the objects wait as somebody has meant them to, and nothing is broken.
    pub is_waiting: bool,
    pub objects: Vec<Affected>,
}

#[derive(PartialEq, Serialize)]
pub struct Affected {
    pub object: ObjectRef,
    /// The Server or BMC that the object is about, with its kind.
    pub machine: Option<String>,
    pub reason: String,
    pub message: String,
}

impl Problem {
    /// The only object's name, or how many there are of each kind.
    pub fn extent(&self) -> String {
        if let [only] = &self.objects[..] {
            return only.object.to_string();
        }
        let mut counts = BTreeMap::<&str, usize>::new();
        self.objects.iter().for_each(|it| *counts.entry(&it.object.kind.kind).or_default() += 1);
        Vec::from_iter(counts.into_iter().map(|(kind, count)| counted(count, kind))).join(", ")
    }

    pub fn example(&self) -> String {
        match &self.objects[..] {
            [only] => only.message.clone(),
            all => all.first().map(|it| format!("for example, {}: {}", it.object, it.message)).unwrap_or_default(),
        }
    }
}

/// Returns the faults and then the waits. A Plugin has neither, since one that does not run is often not meant to.
pub fn find(rows: &Rows) -> Vec<Problem> {
    let mut groups = BTreeMap::<(bool, String), Vec<Affected>>::new();
    let mut add = |is_waiting, cause, row: &Row, reason: &str, message: &str| {
        let (object, machine) = (row.key(), row.machine.clone());
        let affected = Affected { object, machine, reason: reason.into(), message: message.into() };
        groups.entry((is_waiting, cause)).or_default().push(affected);
    };
    for row in rows.values().filter(|row| row.kind != "Plugin") {
        if row.stuck {
            add(false, cause_of(origin(row, rows)), row, &row.reason, &row.message);
        }
        if let Some(fault) = row.fault() {
            add(false, format!("Hardware health is {}", fault.reason), row, &fault.reason, &fault.message);
        }
    }
    let mut waiting = Vec::from_iter(rows.values().filter(|row| row.waiting));
    waiting.sort_by_key(|row| GO_BETWEENS.contains(&row.kind.as_str()));
    let mut listed = BTreeSet::new();
    for row in waiting {
        let is_first = listed.insert((cause_of(row), machine_of(row, rows)));
        if is_first || !GO_BETWEENS.contains(&row.kind.as_str()) {
            add(true, cause_of(row), row, &row.reason, &row.message);
        }
    }
    groups.into_iter().map(|((is_waiting, cause), objects)| Problem { cause, is_waiting, objects }).collect()
}

/// The object at which a fault arises: a claim repeats its Server's reason, and a Server its BMC's.
fn origin<'a>(row: &'a Row, rows: &'a Rows) -> &'a Row {
    let source = |row: &&Row| rows.get(row.links.machine.as_ref()?).filter(|source| source.reason == row.reason);
    iter::successors(Some(row), source).take(MAX_CHAIN).last().unwrap_or(row)
}

/// The machine whose work waits. A flow's maintenance counts for that flow's machine, which may be a BMC.
fn machine_of(row: &Row, rows: &Rows) -> ObjectRef {
    let flow = row.links.owner.as_ref().and_then(|owner| rows.get(owner)?.links.machine.clone());
    let own = row.links.machine.clone().filter(|_| row.kind != "Server");
    flow.or(own).unwrap_or_else(|| row.key())
}

fn cause_of(row: &Row) -> String {
    match (holding_rule(&row.message), row.reason.as_str(), &row.links.login) {
        (Some(rule), ..) => format!("Held by {rule}"),
        (_, "Unauthorized", Some(login)) => format!("The login in BMCSecret {login} is refused"),
        (_, "Unreachable", _) => "The BMC cannot be reached".into(),
        (_, reason, _) if row.kind == "Policy" => format!("A Policy needs mending ({reason})"),
        (_, reason, _) if row.kind.ends_with("Set") => format!("A rollout needs help ({reason})"),
        (_, reason, _) => spelled_out(reason),
    }
}
