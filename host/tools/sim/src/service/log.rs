//! A bounded record of the requests that a BMC answered.

use std::collections::VecDeque;
use std::time::Duration;

use http::{Method, StatusCode};
use serde_json::Value;

use super::wire::Request;

/// A request and the status of its answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoggedRequest {
    /// How many requests came before this one.
    pub number: u64,
    pub at: Duration,
    pub method: Method,
    /// The path as it was sent, with any query.
    pub path: String,
    /// The JSON object that was sent, without passwords and image credentials.
    pub body: Option<Value>,
    pub status: StatusCode,
}

/// Counts of the requests since the BMC started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RequestTotals {
    /// Requests with the method GET or HEAD.
    pub reads: u64,
    /// Requests with any other method, including logins and logouts.
    pub writes: u64,
    /// Reads and writes that got 401.
    pub unauthorized: u64,
}

pub(super) struct RequestLog {
    capacity: usize,
    reads: VecDeque<LoggedRequest>,
    writes: VecDeque<LoggedRequest>,
    totals: RequestTotals,
}

impl RequestLog {
    pub fn new(capacity: usize) -> Self {
        let totals = RequestTotals::default();
        Self { capacity, reads: VecDeque::new(), writes: VecDeque::new(), totals }
    }

    pub fn record(&mut self, bmc: u32, at: Duration, request: Request, status: StatusCode) {
        let (method, path) = (request.method().clone(), request.target().to_owned());
        // The path is logged without the query, where a careless client might put a secret.
        tracing::info!(
            target: "davit_sim::request",
            bmc,
            %method,
            path = %request.path(),
            status = status.as_u16(),
        );

        let number = self.totals.reads + self.totals.writes;
        let (entries, total) = if request.is_read() {
            (&mut self.reads, &mut self.totals.reads)
        } else {
            (&mut self.writes, &mut self.totals.writes)
        };
        *total += 1;
        self.totals.unauthorized += u64::from(status == StatusCode::UNAUTHORIZED);

        let mut body = request.into_json().filter(Value::is_object);
        body.iter_mut().for_each(remove_credentials);
        entries.push_back(LoggedRequest { number, at, method, path, body, status });
        if entries.len() > self.capacity {
            entries.pop_front();
        }
    }

    pub fn entries(&self) -> Vec<LoggedRequest> {
        let mut entries: Vec<_> = self.reads.iter().chain(&self.writes).cloned().collect();
        entries.sort_by_key(|entry| entry.number);
        entries
    }

    pub fn totals(&self) -> RequestTotals {
        self.totals
    }
}

/// Removes every password, and the `Username` for an image server. The `UserName` of a BMC login is kept.
pub(super) fn remove_credentials(value: &mut Value) {
    match value {
        Value::Object(properties) => {
            properties.retain(|name, _| name != "Username" && !name.to_ascii_lowercase().ends_with("password"));
            properties.values_mut().for_each(remove_credentials);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_credentials),
        _ => {}
    }
}
