//! The page's front: a tile for each Server, and the panels beside them.

use std::collections::BTreeMap;

use davit_contract::{Labels, ObjectRef};
use serde::Serialize;

use super::{Item, Mark, PROBLEM, Section, view::facts_of};
use crate::{
    fleet::{Fleet, Rows},
    overview::{Overview, PluginRow, PolicyRow, Rollout},
    problem::Problem,
    row::Row,
    words::{capitalised, spelled_out},
};

#[derive(Serialize)]
pub struct Front {
    servers: Vec<Tile>,
    panels: Vec<Section>,
}

#[derive(Serialize)]
struct Tile {
    name: String,
    state: String,
    power: String,
    mark: Option<Mark>,
    summary: String,
    labels: Labels,
    /// What the filter looks in, besides the name and the labels. Messages are left out, as they match too much.
    words: String,
}

impl Front {
    pub fn of(fleet: &Fleet) -> Self {
        let rows = fleet.rows();
        let Overview { rollouts, mut plugins, problems, .. } = Overview::of(fleet, &rows);
        plugins.sort_by_key(|plugin| (!plugin.row.stuck, plugin.shadow.is_none(), plugin.row.ready != Some(true)));
        let policies = rows.values().filter(|row| row.kind == "Policy");
        let problems = |is_waiting| problems.iter().filter(move |it| it.is_waiting == is_waiting).map(problem);
        let panels = vec![
            Section::new("Needs attention", problems(false)).or("Nothing needs attention."),
            Section::new("Waiting", problems(true)),
            Section::new("Rollouts", rollouts.iter().map(rollout)).or("There are no rollouts."),
            Section::new("Policies", policies.filter_map(|row| Some(policy(row, &PolicyRow::of(fleet, row)?))))
                .or("There are no Policies."),
            Section::new("Plugins", plugins.iter().map(plugin)).or("No operator has reported its plugins."),
        ];
        Self { servers: tiles(&rows), panels }
    }
}

fn tiles(rows: &Rows) -> Vec<Tile> {
    // The marked flows, maintenances and claims of each Server or BMC.
    let mut marked = BTreeMap::<&ObjectRef, Vec<&Row>>::new();
    for row in rows.values().filter(|row| row.kind != "Server" && Mark::of(row).is_some()) {
        row.links.machine.iter().for_each(|machine| marked.entry(machine).or_default().push(row));
    }
    let tile = |(key, server): (&ObjectRef, &Row)| {
        let work = [Some(key), server.links.machine.as_ref()].into_iter().filter_map(|it| marked.get(it?)).flatten();
        // Of equal marks the last wins, which is the Server's own.
        let worst = work.copied().chain([server]).max_by_key(|row| Mark::of(row)).unwrap_or(server);
        let note = match server.fault().filter(|_| !worst.stuck && !worst.waiting) {
            Some(fault) => format!("Health is {}: {}", fault.reason, fault.message),
            None if worst.kind != server.kind => format!("{}: {}", worst.key(), worst.message),
            None => server.verdict(),
        };
        let (headline, mark) = (server.headline(), Mark::of(worst));
        let facts = facts_of(server, rows).into_iter().map(|fact| fact.value);
        let health = server.health.iter().map(|health| health.reason.clone());
        let flags = mark.map(|mark| format!("{mark:?} {}", worst.reason));
        Tile {
            name: server.name.clone(),
            state: server.state.clone(),
            power: server.power.clone(),
            mark,
            labels: server.labels.clone(),
            words: Vec::from_iter([headline.clone()].into_iter().chain(facts).chain(health).chain(flags)).join(" "),
            summary: Vec::from_iter([headline, note].into_iter().filter(|part| !part.is_empty())).join(". "),
        }
    };
    rows.iter().filter(|(_, row)| row.kind == "Server").map(tile).collect()
}

fn problem(problem: &Problem) -> Item {
    Item {
        title: problem.cause.clone(),
        address: Some(format!("{PROBLEM}/{}", problem.cause)),
        status: problem.extent(),
        mark: Some(if problem.is_waiting { Mark::Waiting } else { Mark::Stuck }),
        lines: vec![capitalised(&problem.example())],
        progress: None,
    }
}

fn rollout(Rollout { row, done, total }: &Rollout) -> Item {
    let (status, lines) = (spelled_out(&row.reason), vec![capitalised(&row.message)]);
    Item { status, lines, progress: Some([*done, *total]), ..Item::of(row) }
}

fn policy(row: &Row, policy: &PolicyRow) -> Item {
    let (status, lines) = match row.ready {
        None => ("has not been read by an operator".into(), Vec::new()),
        Some(true) => (policy.effect(), Vec::new()),
        Some(false) => (format!("needs mending, and {}", policy.effect()), vec![row.verdict()]),
    };
    Item { title: row.name.clone(), status, lines, ..Item::of(row) }
}

fn plugin(plugin: &PluginRow) -> Item {
    let PluginRow { row, version, source, .. } = plugin;
    let edition = version.iter().zip(source).map(|(version, source)| format!(", {version}, {source}"));
    let status = spelled_out(plugin.state()) + &String::from_iter(edition);
    Item {
        title: row.name.clone(),
        status,
        lines: plugin.notes().iter().map(|note| capitalised(note)).collect(),
        ..Item::of(row)
    }
}
