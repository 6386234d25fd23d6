//! Authentication: passwords, sessions and the BMC's only account.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{self, HeaderName};
use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::Service;
use super::fault::{Fault, Message};
use super::route::Route;
use super::wire::{Delivery, Reply, Request};
use crate::{Quirk, identity::fingerprint, tree::ACCOUNT};

const TOKEN: HeaderName = HeaderName::from_static("x-auth-token");
/// Bounds the memory that a client which never logs out can take.
const MAX_SESSIONS: usize = 1024;
const FAILURES_BEFORE_LOCK: u32 = 5;

#[derive(Default)]
pub(super) struct Access {
    sessions: Vec<Session>,
    logins: u64,
    failures: u32,
    locked_until: Duration,
    /// Whether sessions were dropped and no client has had a 401 for its token since.
    loss_unreported: bool,
}

struct Session {
    id: u64,
    token: String,
    last_used: Duration,
}

impl Access {
    /// The ids of the open sessions.
    pub fn sessions(&self) -> impl ExactSizeIterator<Item = u64> {
        self.sessions.iter().map(|session| session.id)
    }

    pub fn expire(&mut self, now: Duration, timeout: Duration) {
        self.sessions.retain(|session| now - session.last_used < timeout);
    }

    pub fn drop_sessions(&mut self) {
        self.loss_unreported |= !self.sessions.is_empty();
        self.sessions.clear();
    }
}

impl Service {
    pub(super) fn authorize(&mut self, request: &Request, route: Route) -> Result<(), Fault> {
        if let Some(token) = request.header(TOKEN) {
            self.check_token(token)?;
        } else {
            let (username, password) = basic_credentials(request)
                .ok_or_else(|| Fault::unauthorized("Send a session token or Basic credentials."))?;
            self.check_password(&username, &password)?;
        }

        let logs_out = request.method() == Method::DELETE && matches!(route, Route::Session(_));
        if self.has(Quirk::Q05) && route != Route::Account && !logs_out {
            let text = format!("Change the password with a PATCH of {ACCOUNT} first.");
            return Err(Message::base("PasswordChangeRequired", text).arg(ACCOUNT).status(403));
        }
        Ok(())
    }

    pub(super) fn log_in(&mut self, request: &Request) -> Result<Reply, Fault> {
        let body = request.object()?;
        let field = |name: &str| {
            body.get(name).and_then(Value::as_str).ok_or_else(|| {
                let text = format!("A login needs the string {name}.");
                Message::base("PropertyMissing", text).arg(name).status(400)
            })
        };
        self.check_password(field("UserName")?, field("Password")?)?;
        self.check_free_slot()?;

        self.access.logins += 1;
        let id = self.access.logins;
        // The token is predictable on purpose, because a simulated run must be repeatable.
        let token = fingerprint(&format!("{}/{id}/{:?}", self.config.index, self.now));
        let mut location = self.session_uri(id);
        if self.has(Quirk::Q04b) {
            let host = request.header(header::HOST).unwrap_or("localhost");
            location = format!("https://{host}{location}");
        }
        let mut reply = Reply::json(StatusCode::CREATED, &self.session_document(id))
            .header(TOKEN, &token)
            .header(header::LOCATION, &location);
        if self.has(Quirk::Q16) && id == 1 {
            reply = reply.deliver(Delivery::After(self.config.slow_reply / 5));
        }
        self.access.sessions.push(Session { id, token, last_used: self.now });
        Ok(reply)
    }

    pub(super) fn log_out(&mut self, id: u64) -> Reply {
        self.access.sessions.retain(|session| session.id != id);
        Reply::empty(StatusCode::NO_CONTENT)
    }

    pub(super) fn patch_account(&mut self, request: &Request) -> Result<Reply, Fault> {
        let (shown, changes) = self.begin_patch(request)?;
        if let Some(name) = changes.keys().find(|name| *name != "Password") {
            return Err(super::patch::unwritable_property(&shown, name));
        }
        let password = changes["Password"].as_str().filter(|password| !password.is_empty());
        // Unlike other errors, this one does not quote the value, which is a password.
        let refused = || Message::base("PropertyValueError", "Password must be a non-empty string.");
        self.config.password = password.ok_or_else(|| refused().status(400))?.to_owned();
        self.config.quirks.remove(&Quirk::Q05);
        Ok(Reply::done(&self.config))
    }

    pub(super) fn account_document(&self) -> Value {
        json!({
            "@odata.id": ACCOUNT,
            "@odata.type": "#ManagerAccount.v1_10_0.ManagerAccount",
            "Id": ACCOUNT.rsplit('/').next(),
            "Name": "User Account",
            "UserName": self.config.username,
            "Password": null,
            "RoleId": "Administrator",
            "Enabled": true,
            "PasswordChangeRequired": self.has(Quirk::Q05),
        })
    }

    pub(super) fn sessions_document(&self, path: &str) -> Value {
        let members = self.access.sessions().map(|id| json!({ "@odata.id": self.session_uri(id) }));
        json!({
            "@odata.id": path,
            "@odata.type": "#SessionCollection.SessionCollection",
            "Name": "Session Collection",
            "Members": members.collect::<Value>(),
            "Members@odata.count": self.open_sessions(),
        })
    }

    pub(super) fn session_document(&self, id: u64) -> Value {
        json!({
            "@odata.id": self.session_uri(id),
            "@odata.type": "#Session.v1_5_0.Session",
            "Id": id.to_string(),
            "Name": "User Session",
            "UserName": self.config.username,
        })
    }

    fn session_uri(&self, id: u64) -> String {
        format!("{}/{id}", self.sessions_uri())
    }

    fn check_token(&mut self, token: &str) -> Result<(), Fault> {
        if let Some(session) = self.access.sessions.iter_mut().find(|it| it.token == token) {
            session.last_used = self.now;
            return Ok(());
        }
        let fault = Fault::unauthorized("The token belongs to no open session.");
        let truncated = std::mem::take(&mut self.access.loss_unreported) && self.has(Quirk::Q02);
        Err(if truncated { fault.deliver(Delivery::Truncated) } else { fault })
    }

    fn check_password(&mut self, username: &str, password: &str) -> Result<(), Fault> {
        let locked = self.has(Quirk::Q03) && self.now < self.access.locked_until;
        if !locked && username == self.config.username && password == self.config.password {
            self.access.failures = 0;
            return Ok(());
        }
        if self.has(Quirk::Q03) {
            self.access.failures += 1;
            if locked || self.access.failures >= FAILURES_BEFORE_LOCK {
                self.access.failures = 0;
                self.access.locked_until = self.now.saturating_add(self.config.lock_time);
            }
        }
        // As on real BMCs, a lock looks just like a wrong password.
        Err(Fault::unauthorized("The user name or password is wrong."))
    }

    fn check_free_slot(&self) -> Result<(), Fault> {
        let (limit, id) = if self.has(Quirk::Q01) {
            (self.config.session_limit, "IDRAC.2.8.RAC0218")
        } else {
            (MAX_SESSIONS, "Base.1.16.SessionLimitExceeded")
        };
        if self.open_sessions() >= limit {
            return Err(Message::new(id, format!("All {limit} sessions are in use.")).status(503));
        }
        Ok(())
    }
}

fn basic_credentials(request: &Request) -> Option<(String, String)> {
    let (scheme, encoded) = request.header(header::AUTHORIZATION)?.split_once(' ')?;
    let decoded = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    let (username, password) = decoded.split_once(':')?;
    scheme.eq_ignore_ascii_case("Basic").then(|| (username.to_owned(), password.to_owned()))
}
