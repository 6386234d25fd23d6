//! What the page shows, in words. Its scripts only lay these out; `page/types.d.ts` has the same types.

mod front;
mod view;

use davit_contract::ObjectRef;
use serde::Serialize;

pub use self::{front::Front, view::View};
use crate::row::Row;

/// The first part of the address of a problem's view. No kind is written in lower case.
const PROBLEM: &str = "problem";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Mark {
    Waiting,
    Stuck,
}

impl Mark {
    fn of(row: &Row) -> Option<Self> {
        let is_critical = row.fault().is_some_and(|fault| fault.reason == "Critical");
        if row.stuck || is_critical { Some(Self::Stuck) } else { row.waiting.then_some(Self::Waiting) }
    }
}

#[derive(Serialize)]
struct Section {
    title: String,
    /// What to say if there are no items. Without it, an empty section is left out.
    empty: Option<&'static str>,
    items: Vec<Item>,
}

impl Section {
    fn new(title: impl Into<String>, items: impl IntoIterator<Item = Item>) -> Self {
        Self { title: title.into(), empty: None, items: items.into_iter().collect() }
    }

    fn or(self, empty: &'static str) -> Self {
        Self { empty: Some(empty), ..self }
    }
}

#[derive(Default, Serialize)]
struct Item {
    title: String,
    /// The address of the view that the title leads to.
    address: Option<String>,
    status: String,
    mark: Option<Mark>,
    lines: Vec<String>,
    /// How many are done, and how many there are.
    progress: Option<[i64; 2]>,
}

impl Item {
    fn link(object: &ObjectRef) -> Self {
        Self { title: object.to_string(), address: Some(address(&object.to_string())), ..Self::default() }
    }

    fn of(row: &Row) -> Self {
        Self { status: row.headline(), mark: Mark::of(row), lines: vec![row.verdict()], ..Self::link(&row.key()) }
    }
}

/// Turns an object's title, `Kind namespace/name`, into the address of its view, `Kind/namespace/name`.
fn address(title: &str) -> String {
    title.replacen(' ', "/", 1)
}
