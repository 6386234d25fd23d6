//! Answers that a test has prepared, for HTTP servers and in place of simulated BMCs.

use davit_contract::Method;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Canned {
    pub method: Method,
    /// A whole URL, or a path alone, which stands for that path on every BMC.
    pub url: String,
    pub status: u16,
    /// The body. A string is sent as it is, null as nothing, and the rest as JSON.
    pub body: Value,
}

#[derive(Default)]
pub struct Replies(pub Vec<Canned>);

impl Replies {
    /// Returns the status and the body of the latest prepared reply that matches the request.
    pub fn find(&self, method: Method, origin: &str, path: &str) -> Option<(u16, Vec<u8>)> {
        let fits = |it: &&Canned| it.method == method && it.url.strip_prefix(origin).unwrap_or(&it.url) == path;
        let Canned { status, body, .. } = self.0.iter().rfind(fits)?;
        let text = match body {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            json => json.to_string(),
        };
        Some((*status, text.into()))
    }
}
