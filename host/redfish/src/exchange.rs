//! Gets one request answered: within the budgets, through redirects, repeating only what is safe.

use bytes::Bytes;
use http::header::{self, HeaderValue};
use http::{Method, StatusCode};
use http_body_util::Full;
use tokio::time::Instant;

use crate::{
    Error, Link, UnreachableReason,
    answer::{Answer, Topic},
    client::Client,
    connection::{Connection, Fault},
    error::Failure,
    lockout::{Refusal, Verdict},
    service,
    target::Origin,
};

const MAX_REDIRECTS: usize = 5;
const USER_AGENT: &str = concat!("davit/", env!("CARGO_PKG_VERSION"));

pub(crate) type MaySend<'a> = &'a (dyn Fn() -> bool + Send + Sync);

#[derive(Clone)]
pub(crate) struct Request<'a> {
    pub method: Method,
    pub link: Link,
    pub body: Bytes,
    pub if_match: Option<String>,
    pub accept_encoding: Option<&'static str>,
    pub may_send: MaySend<'a>,
}

/// How a request proves who sent it.
pub(crate) enum Auth {
    Anonymous,
    Token(String),
    /// The encoded user and password.
    Basic(String),
    /// The body holds the password.
    Login,
}

impl Request<'_> {
    pub fn new(method: Method, link: Link, body: Bytes) -> Self {
        Self { method, link, body, if_match: None, accept_encoding: None, may_send: &|| true }
    }

    /// Asks for no compression, which changes ETags.
    pub fn get(link: Link) -> Self {
        Self { accept_encoding: Some("identity"), ..Self::new(Method::GET, link, Bytes::new()) }
    }

    pub fn is_read(&self) -> bool {
        self.method == Method::GET
    }

    pub fn to_http(&self, origin: &Origin, auth: &Auth) -> Result<http::Request<Full<Bytes>>, Error> {
        let mut request = http::Request::builder()
            .method(&self.method)
            .uri(self.link.uri())
            .header(header::HOST, origin.host_header())
            .header(header::USER_AGENT, USER_AGENT)
            .header(header::ACCEPT, "application/json")
            .header("odata-version", "4.0");
        if !self.body.is_empty() || !matches!(self.method, Method::GET | Method::DELETE) {
            request = request
                .header(header::CONTENT_TYPE, "application/json")
                .header(header::CONTENT_LENGTH, HeaderValue::from(self.body.len()));
        }
        if let Some(encoding) = self.accept_encoding {
            request = request.header(header::ACCEPT_ENCODING, encoding);
        }
        if let Some(tag) = &self.if_match {
            request = request.header(header::IF_MATCH, tag);
        }
        request = match auth {
            Auth::Token(token) => request.header("x-auth-token", token),
            Auth::Basic(pair) => request.header(header::AUTHORIZATION, format!("Basic {pair}")),
            Auth::Anonymous | Auth::Login => request,
        };
        request
            .body(Full::new(self.body.clone()))
            .map_err(|error| Error::Invalid(format!("cannot form a request to {origin}: {error}")))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Reuse {
    Allowed,
    Never,
}

impl Client {
    pub(crate) async fn exchange(&self, request: &Request<'_>, auth: &Auth) -> Result<Answer, Failure> {
        let mut request = request.clone();
        for _ in 0..=MAX_REDIRECTS {
            let answer = if request.is_read() {
                self.attempt_read(&request, auth).await?
            } else {
                // On a reused connection a write could not be told from one that never arrived.
                self.attempt(&request, auth, Reuse::Never).await?
            };
            match self.redirect(&request, &answer)? {
                Some(link) => request.link = link,
                None => return Ok(answer),
            }
        }
        let message = format!("{} redirects more than {MAX_REDIRECTS} times", self.origin());
        Err(UnreachableReason::BadReply.error(message).into())
    }

    fn redirect(&self, request: &Request<'_>, answer: &Answer) -> Result<Option<Link>, Failure> {
        let is_redirect = match answer.status.as_u16() {
            301 | 302 | 307 | 308 => true,
            // To a write, "see other" names the result of work that is done.
            303 => request.is_read(),
            _ => false,
        };
        if !is_redirect {
            return Ok(None);
        }
        let (origin, from) = (self.origin(), &request.link);
        let to = answer.header(header::LOCATION).and_then(|to| Link::within(origin, to));
        let place = match to {
            Some(to) if request.is_read() => return Ok(Some(to)),
            // Writes are granted by path, so the BMC may only correct the spelling.
            Some(to) if to != *from && to.names_same_resource(from) => return Ok(Some(to)),
            Some(_) => "a path that was not asked for",
            None => "another origin or an invalid path",
        };
        let error = UnreachableReason::BadReply.error(format!("{origin} redirects {from} to {place}"));
        // Servers also use 302 for "see other".
        Err(if answer.status == StatusCode::FOUND { Failure::MaybeActed(error) } else { error.into() })
    }

    async fn attempt_read(&self, request: &Request<'_>, auth: &Auth) -> Result<Answer, Failure> {
        let answer = match self.attempt(request, auth, Reuse::Allowed).await {
            Err(Failure::MaybeActed(error)) if error.cause() == Some(UnreachableReason::Unreachable) => {
                self.attempt(request, auth, Reuse::Never).await?
            }
            outcome => outcome?,
        };
        if answer.status != StatusCode::NOT_ACCEPTABLE {
            return Ok(answer);
        }
        let compressed = Request { accept_encoding: Some("gzip"), ..request.clone() };
        self.attempt(&compressed, auth, Reuse::Never).await
    }

    /// The only place where a caller's request goes on the wire.
    async fn attempt(&self, request: &Request<'_>, auth: &Auth, reuse: Reuse) -> Result<Answer, Failure> {
        let (device, config, origin) = (&self.device, self.config(), self.origin());
        let message = request.to_http(origin, auth)?;
        let password_turn = match auth {
            Auth::Basic(_) | Auth::Login => Some(device.password_turn(self.credentials()).await?),
            Auth::Anonymous | Auth::Token(_) => None,
        };
        let _slot = device.request_slot().await?;
        let mut connection = self.connection(reuse).await?;

        if !(request.may_send)() {
            let refusal = format!("{} {} was no longer allowed", request.method, request.link);
            return Err(Error::Denied(refusal).into());
        }
        if password_turn.is_some() {
            device.logins.lock().charge(self.credentials(), Instant::now());
        }
        let time_limit = if request.is_read() { config.read_timeout } else { config.write_timeout };
        let sent = connection.send(message, time_limit, config.max_reply_bytes).await;
        let status = sent.as_ref().ok().map(|answer| answer.status.as_u16());
        *self.fleet().requests.lock().entry((request.method.clone(), status)).or_default() += 1;

        match sent.as_ref().map_or_else(|fault| Some(*fault), |answer| answer.body_fault) {
            None => self.pool.keep(connection, config.max_requests_per_bmc, &self.fleet().idle_slots),
            Some(Fault::TimedOut) => device.note_timeout(),
            Some(_) => {}
        }
        let lost = |fault: Fault| Failure::MaybeActed(fault.error(origin));
        let answer = sent.map_err(lost)?;
        tracing::debug!(bmc = %origin, method = %request.method, status = answer.status.as_u16(), "Redfish answer");
        if password_turn.is_some() {
            self.settle_password(judge_password(request, auth, &answer))?;
        }
        match answer.body_fault {
            // A successful read is its body. For anything else the status is what matters.
            Some(fault) if request.is_read() && answer.status.is_success() => Err(lost(fault)),
            _ => Ok(answer),
        }
    }

    async fn connection(&self, reuse: Reuse) -> Result<Connection, Error> {
        if reuse == Reuse::Allowed
            && let Some(connection) = self.pool.take()
        {
            return Ok(connection);
        }
        let tls = self.fleet().tls.connector(self.identity.pin);
        Connection::open(self.origin(), tls, self.config()).await.inspect_err(|error| {
            if error.cause() == Some(UnreachableReason::Timeout) {
                self.device.note_timeout();
            }
        })
    }

    fn settle_password(&self, verdict: Verdict) -> Result<(), Error> {
        self.device.logins.lock().settle(self.credentials(), verdict, Instant::now());
        match verdict {
            Verdict::Accepted => self.replace_earlier_sessions(),
            Verdict::Rejected => {
                self.fleet().cache.lock().forget(self.id);
                let refusal = Refusal::Rejected(self.config().login_pause);
                return Err(self.device.explain(self.credentials(), refusal));
            }
            Verdict::Harmless | Verdict::Unclear => {}
        }
        Ok(())
    }
}

fn judge_password(request: &Request<'_>, auth: &Auth, answer: &Answer) -> Verdict {
    if answer.says(Topic::PasswordChangeRequired) || answer.says(Topic::NoSessionSlot) {
        return Verdict::Harmless;
    }
    match (auth, answer.status.as_u16()) {
        (_, 401) | (Auth::Login, 403) => Verdict::Rejected,
        (Auth::Login, _) if answer.says(Topic::BadCredentials) => Verdict::Rejected,
        (Auth::Login, 200..300) if answer.token().is_some() => Verdict::Accepted,
        (Auth::Login, 400 | 500) => Verdict::Unclear,
        (Auth::Basic(_), 200..300) if !service::is_public(&request.link) => Verdict::Accepted,
        _ => Verdict::Harmless,
    }
}
