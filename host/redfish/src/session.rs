//! Logging in and out, and sending as the logged-in user.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{Method, StatusCode};
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::{
    Error, Link, UnreachableReason,
    answer::{Answer, Topic},
    client::Client,
    error::Failure,
    exchange::{Auth, Request},
    redact::{Entrusted, Secrets},
};

/// How soon to ask again for a session from a BMC that had none free.
const SLOT_RETRY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Sessions {
    /// Locked for the length of a login, so that callers share its result.
    state: Arc<Mutex<State>>,
    ever_accepted: AtomicBool,
    entrusted: Entrusted,
}

#[derive(Default)]
enum State {
    #[default]
    LoggedOut,
    Session(Session),
    /// The BMC gave no session, so every request carries the password.
    Basic {
        until: Instant,
    },
}

struct Session {
    token: String,
    link: Option<Link>,
}

impl Client {
    /// Sends as the logged-in user. The answer is the resource's own, and free of secrets.
    pub(crate) async fn call(self: &Arc<Self>, request: &Request<'_>) -> Result<Answer, Failure> {
        let mut auth = self.authenticate(None).await?;
        let mut answer = self.exchange(request, &auth).await?;
        // A request that was refused for its token had no effect, so a write may be repeated too.
        if answer.status == StatusCode::UNAUTHORIZED && !answer.says(Topic::PasswordChangeRequired) {
            auth = self.authenticate(token_of(&auth)).await?;
            answer = self.exchange(request, &auth).await?;
        }
        Secrets::new(self.credentials(), &request.body, &[token_of(&auth), answer.token()], &self.sessions.entrusted)
            .remove_from(&mut answer);

        if answer.says(Topic::PasswordChangeRequired) {
            Err(self.password_change_required(&answer).into())
        } else if answer.status == StatusCode::UNAUTHORIZED {
            let message = format!("{} refused a new session for {}", self.origin(), request.link);
            Err(UnreachableReason::Unauthorized.error(message).into())
        } else if answer.is_busy() {
            // A bare 503 may come from the BMC's own proxy, after its backend took the request.
            let is_bare = answer.status == StatusCode::SERVICE_UNAVAILABLE
                && answer.requested_wait().is_none()
                && !answer.says(Topic::NotReady);
            let error = self.busy(&answer);
            Err(if is_bare { Failure::MaybeActed(error) } else { error.into() })
        } else {
            Ok(answer)
        }
    }

    pub(crate) fn busy(&self, answer: &Answer) -> Error {
        let message = format!("{} is not ready (HTTP {})", self.origin(), answer.status.as_u16());
        match answer.requested_wait() {
            Some(wait) => UnreachableReason::Busy.error_for(wait, message),
            None => UnreachableReason::Busy.error(message),
        }
    }

    fn password_change_required(&self, answer: &Answer) -> Error {
        let (origin, user) = (self.origin(), &self.credentials().username);
        let place = answer
            .arguments(Topic::PasswordChangeRequired)
            .find_map(|argument| argument.as_str()?.parse::<Link>().ok())
            .map(|account| format!(" at {account}"))
            .unwrap_or_default();
        UnreachableReason::PasswordChangeRequired.error(format!("{origin} requires a new password for {user:?}{place}"))
    }

    /// Logs in if there is no session, or if it is still the one whose token was `refused`.
    pub(crate) async fn authenticate(self: &Arc<Self>, refused: Option<&str>) -> Result<Auth, Error> {
        let mut state = self.device.queue(self.sessions.state.clone().lock_owned()).await?;
        if self.fleet().is_shut_down() {
            return Err(shutting_down());
        }
        match &*state {
            State::Session(session) if Some(session.token.as_str()) != refused => {
                return Ok(self.auth(&state));
            }
            State::Basic { until } if Instant::now() < *until => return Ok(self.auth(&state)),
            _ => {}
        }
        // A task of its own: were the caller cancelled mid-login, the session would be leaked.
        let client = self.clone();
        let login = tokio::spawn(async move {
            // A refused session is usually gone already. If not, it must not keep its slot.
            client.end(std::mem::take(&mut *state)).await;
            *state = client.log_in().await?;
            Ok(client.auth(&state))
        });
        login.await.map_err(|_| shutting_down())?
    }

    fn auth(&self, state: &State) -> Auth {
        match state {
            State::LoggedOut => Auth::Anonymous,
            State::Session(session) => Auth::Token(session.token.clone()),
            State::Basic { .. } => Auth::Basic(self.credentials().basic()),
        }
    }

    async fn log_in(&self) -> Result<State, Error> {
        let credentials = self.credentials();
        self.device.check_login_budget(credentials)?;
        if !self.config().opens_sessions {
            self.discover().await?;
            return Ok(State::Basic { until: Instant::now() + self.config().login_pause });
        }
        let body = json!({"UserName": credentials.username, "Password": credentials.password});
        let request = Request::new(Method::POST, self.discover().await?, body.to_string().into());
        let answer = self.exchange(&request, &Auth::Login).await.map_err(Failure::of_read)?;

        if let Some(token) = answer.token().filter(|_| answer.status.is_success()) {
            let link = answer.location().or_else(|| answer.json["@odata.id"].as_str()?.parse().ok());
            return Ok(State::Session(Session { token: token.to_owned(), link }));
        }
        tracing::debug!(bmc = %self.origin(), status = answer.status.as_u16(), "no session; using Basic");
        let may_pass = answer.is_busy() || answer.says(Topic::NoSessionSlot);
        let wait = if may_pass { SLOT_RETRY } else { self.config().login_pause };
        Ok(State::Basic { until: Instant::now() + wait })
    }

    /// Waits for a login in progress, so that its session is closed too.
    pub(crate) async fn log_out(&self) {
        let mut state = self.sessions.state.lock().await;
        self.end(std::mem::take(&mut *state)).await;
    }

    /// Nothing more can be done about a failure here, and the BMC expires the session in the end.
    async fn end(&self, state: State) {
        if let State::Session(Session { token, link: Some(link) }) = state
            && let Err(failure) =
                self.exchange(&Request::new(Method::DELETE, link, Bytes::new()), &Auth::Token(token)).await
        {
            tracing::debug!(bmc = %self.origin(), cause = ?failure.of_read().cause(), "logout failed");
        }
    }

    /// Logs out the BMC's other clients, whose credentials these have most likely replaced.
    ///
    /// It waits for proof, so that a wrong password cannot end a working session, and happens only
    /// once, so that two accounts in steady use do not keep evicting each other.
    pub(crate) fn replace_earlier_sessions(&self) {
        if self.sessions.ever_accepted.swap(true, Ordering::SeqCst) {
            return;
        }
        for other in self.device.clients() {
            if other.id != self.id && other.sessions.ever_accepted.load(Ordering::SeqCst) {
                self.fleet().logouts.spawn(async move { other.log_out().await });
            }
        }
    }
}

fn token_of(auth: &Auth) -> Option<&str> {
    match auth {
        Auth::Token(token) => Some(token),
        _ => None,
    }
}

fn shutting_down() -> Error {
    UnreachableReason::Unreachable.error("the Redfish transport is shutting down".into())
}
