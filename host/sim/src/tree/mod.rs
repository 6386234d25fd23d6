//! The unchanging documents of one model of BMC, and what the simulator learns from them.

mod builtin;
mod system;

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

pub(crate) use system::{ResetAction, System};

pub(crate) const ROOT: &str = "/redfish/v1";
pub(crate) const USUAL_SESSIONS: &str = "/redfish/v1/SessionService/Sessions";
/// The one account. Its number is not the first, because a client must not guess it.
pub(crate) const ACCOUNT: &str = "/redfish/v1/AccountService/Accounts/3";

/// A Redfish tree. Clones share the documents.
#[derive(Clone)]
pub struct Tree(Arc<Indexed>);

struct Indexed {
    documents: Documents,
    systems: Vec<Arc<System>>,
    manager_resets: Vec<ResetAction>,
}

/// Why a capture cannot be served.
#[derive(Debug, thiserror::Error)]
pub enum CaptureError {
    #[error("a capture is a JSON object that maps request paths to bodies: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the capture's key {0:?} is not a path that starts with a slash")]
    NotAPath(String),
    #[error("the capture's body for {0} is not a JSON object")]
    NotAnObject(String),
    #[error("the capture has no service root at {ROOT}")]
    NoRoot,
    #[error("the capture lists the system {0} but has no body for it")]
    MissingSystem(String),
}

impl Tree {
    /// The simulator's own BMC with this many machines, all off.
    pub fn builtin(systems: usize) -> Tree {
        Self::index(builtin::documents(systems)).expect("the built-in tree is complete")
    }

    /// Reads a JSON object that maps request paths to response bodies.
    pub fn from_capture(json: &[u8]) -> Result<Tree, CaptureError> {
        let mut documents = Documents::default();
        for (path, body) in serde_json::from_slice::<serde_json::Map<String, Value>>(json)? {
            if !path.starts_with('/') {
                return Err(CaptureError::NotAPath(path));
            }
            if !body.is_object() {
                return Err(CaptureError::NotAnObject(path));
            }
            documents.0.insert(normalize(&path).to_owned(), body);
        }
        Self::index(documents)
    }

    fn index(documents: Documents) -> Result<Tree, CaptureError> {
        let root = documents.get(ROOT).ok_or(CaptureError::NoRoot)?;
        let read_system = |uri: &str| match documents.get(uri) {
            Some(body) => Ok(Arc::new(System::read(uri, body, &documents))),
            None => Err(CaptureError::MissingSystem(uri.to_owned())),
        };
        let systems =
            documents.member_uris(&root["Systems"]).map(read_system).collect::<Result<_, _>>()?;
        let manager_resets = documents
            .members(&root["Managers"])
            .filter_map(|body| ResetAction::read(&body["Actions"]["#Manager.Reset"], &documents))
            .collect();
        Ok(Tree(Arc::new(Indexed { documents, systems, manager_resets })))
    }

    pub(crate) fn get(&self, path: &str) -> Option<&Value> {
        self.0.documents.get(path)
    }

    pub(crate) fn root(&self) -> &Value {
        self.get(ROOT).expect("a tree without a root is refused when it is read")
    }

    pub(crate) fn systems(&self) -> &[Arc<System>] {
        &self.0.systems
    }

    pub(crate) fn manager_resets(&self) -> &[ResetAction] {
        &self.0.manager_resets
    }
}

impl std::fmt::Debug for Tree {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tree")
            .field("documents", &self.0.documents.0.len())
            .field("systems", &self.0.systems.len())
            .finish()
    }
}

/// Bodies by normalized path.
#[derive(Default)]
struct Documents(HashMap<String, Value>);

impl Documents {
    fn get(&self, path: &str) -> Option<&Value> {
        self.0.get(normalize(path))
    }

    fn member_uris<'a>(&'a self, collection: &Value) -> impl Iterator<Item = &'a str> + use<'a> {
        let members = link(collection).and_then(|uri| self.get(uri)?["Members"].as_array());
        members.into_iter().flatten().filter_map(link)
    }

    fn members<'a>(&'a self, collection: &Value) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.member_uris(collection).filter_map(|uri| self.get(uri))
    }
}

/// A trailing slash does not tell resources apart.
pub(crate) fn normalize(path: &str) -> &str {
    path.strip_suffix('/').unwrap_or(path)
}

/// The normalized path that `{"@odata.id": …}` points at.
pub(crate) fn link(value: &Value) -> Option<&str> {
    value["@odata.id"].as_str().map(normalize)
}

/// The strings of an array, or `None` for anything else.
pub(crate) fn strings(value: &Value) -> Option<Vec<String>> {
    Some(value.as_array()?.iter().filter_map(Value::as_str).map(str::to_owned).collect())
}
