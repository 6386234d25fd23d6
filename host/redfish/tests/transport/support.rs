//! Fixtures and helpers that the tests share.

use std::fmt::Debug;
use std::net::SocketAddr;
use std::time::Duration;

use davit_redfish::{Bmc, Config, Credentials, Error, Method, Reply, Target, Transport, UnreachableReason, Write};
use davit_sim::{BmcConfig, Quirk, RunningBmc, Scheme, Simulator};
use serde_json::{Value, json};

pub const SYSTEM: &str = "/redfish/v1/Systems/1";
pub const PROCESSORS: &str = "/redfish/v1/Systems/1/Processors";
pub const RESET: &str = "/redfish/v1/Systems/1/Actions/ComputerSystem.Reset";
pub const ACCOUNT: &str = "/redfish/v1/AccountService/Accounts/3";
pub const SESSIONS: &str = "/redfish/v1/SessionService/Sessions";

pub const FRESH: Duration = Duration::ZERO;
pub const HOUR: Duration = Duration::from_secs(3600);

pub fn quirky(quirks: &[Quirk]) -> BmcConfig {
    BmcConfig { quirks: quirks.iter().copied().collect(), ..BmcConfig::default() }
}

pub async fn serve(config: BmcConfig, scheme: Scheme) -> RunningBmc {
    Simulator::new(None).serve(config, ([127, 0, 0, 1], 0).into(), scheme).await.unwrap()
}

pub fn target(origin: &str, password: &str) -> Target {
    let credentials = Credentials { username: "foo".into(), password: password.into() };
    Target { origin: origin.parse().unwrap(), credentials, certificate_sha256: None, legacy_tls: false }
}

pub fn transport() -> Transport {
    Transport::new(Config::default()).unwrap()
}

/// A simulated BMC and a handle on it with the right password.
pub struct Rig {
    pub sim: RunningBmc,
    pub transport: Transport,
    pub bmc: Bmc,
}

impl Rig {
    pub async fn new(quirks: &[Quirk]) -> Self {
        Self::with(quirky(quirks), Config::default()).await
    }

    pub async fn with(bmc_config: BmcConfig, config: Config) -> Self {
        let sim = serve(bmc_config, Scheme::Http).await;
        let transport = Transport::new(config).unwrap();
        let bmc = transport.open(target(&sim.url(), "bar")).unwrap();
        Self { sim, transport, bmc }
    }

    pub fn open(&self, password: &str) -> Bmc {
        self.transport.open(target(&self.sim.url(), password)).unwrap()
    }

    /// The statuses that the BMC gave to requests of this method and path, oldest first.
    pub fn statuses(&self, method: &str, path: &str) -> Vec<u16> {
        let requests = self.sim.with(|service| service.requests());
        let matching = requests.iter().filter(|it| it.method == method && it.path == path);
        matching.map(|request| request.status.as_u16()).collect()
    }

    pub fn reads(&self, path: &str) -> usize {
        self.statuses("GET", path).len()
    }

    pub fn logins(&self) -> Vec<u16> {
        self.statuses("POST", SESSIONS)
    }

    pub fn open_sessions(&self) -> usize {
        self.sim.with(|service| service.open_sessions())
    }
}

pub fn write(method: Method, path: &str, body: Value) -> Write {
    Write { method, link: path.parse().unwrap(), body: body.to_string().into(), upload: None, expected_tag: None }
}

pub fn force_off() -> Write {
    write(Method::Post, RESET, json!({"ResetType": "ForceOff"}))
}

pub fn light_indicator() -> Write {
    write(Method::Patch, SYSTEM, json!({"IndicatorLED": "Lit"}))
}

pub fn always(_: SocketAddr) -> bool {
    true
}

/// The body of a reply that must be a 200.
#[track_caller]
pub fn document(outcome: Result<Reply, Error>) -> Value {
    let reply = outcome.unwrap();
    assert_eq!(reply.status, 200, "{reply:?}");
    serde_json::from_slice(&reply.body).unwrap()
}

#[track_caller]
pub fn cause<T: Debug>(outcome: Result<T, Error>) -> UnreachableReason {
    let error = outcome.unwrap_err();
    error.cause().unwrap_or_else(|| panic!("expected Unreachable, got {error:?}"))
}

#[track_caller]
pub fn assert_mentions(error: &Error, text: &str) {
    assert!(error.to_string().contains(text), "{error:?} does not mention {text:?}");
}

/// Moves the clock of both the transport and the simulator.
pub async fn skip(time: Duration) {
    tokio::time::pause();
    tokio::time::advance(time).await;
    tokio::time::resume();
}

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let give_up = std::time::Instant::now() + Duration::from_secs(60);
    while !holds().await {
        assert!(std::time::Instant::now() < give_up, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}
