//! Tells whether the API server answers and the operator lives, by reading the operator's Leases again and again.

mod heard;

use std::time::{Duration, Instant};

use davit_cluster::{ELECTION_LEASE, HEARTBEAT_LEASE, LEASE};
use davit_common::kubernetes::{api, explain};
use jiff::Timestamp;
use kube::{
    Client,
    api::{DynamicObject, ListParams},
};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

pub use self::heard::Liveness;
use self::heard::{Heard, Renewal, SILENCE};

const INTERVAL: Duration = Duration::from_secs(1);
/// Longer than the time between two renewals.
const RENEWAL_WAIT: Duration = Duration::from_secs(4);

pub struct Pulse {
    heard: watch::Receiver<Heard>,
    _reader: AbortOnDropHandle<()>,
}

impl Pulse {
    pub fn start(client: Client) -> Self {
        let (sender, heard) = watch::channel(Heard::new(Instant::now()));
        Self { heard, _reader: AbortOnDropHandle::new(tokio::spawn(follow(client, sender))) }
    }

    pub fn liveness(&self) -> Liveness {
        self.heard.borrow().liveness(Instant::now())
    }

    /// Waits for a first verdict. An old Lease gets time for a renewal, since the operator's clock may be behind.
    pub async fn settled(&self) -> Liveness {
        let mut heard = self.heard.clone();
        timeout(SILENCE + INTERVAL, heard.wait_for(Heard::has_answer)).await.ok();
        let is_settled = |heard: &Heard| !matches!(heard.liveness(Instant::now()), Liveness::OperatorSilent(..));
        timeout(RENEWAL_WAIT, heard.wait_for(is_settled)).await.ok();
        self.liveness()
    }

    /// Returns once the API server counts as silent, with the sentence that says so.
    pub async fn api_server_silent(&self) -> String {
        loop {
            match self.liveness() {
                Liveness::ApiServerSilent(cause) => return cause,
                _ => sleep(INTERVAL).await,
            }
        }
    }
}

async fn follow(client: Client, heard: watch::Sender<Heard>) {
    let leases = api(&client, &LEASE);
    let named = async |name| leases.list(&ListParams::default().fields(&format!("metadata.name={name}"))).await;
    loop {
        let listed = timeout(SILENCE, async { tokio::try_join!(named(ELECTION_LEASE), named(HEARTBEAT_LEASE)) }).await;
        heard.send_modify(|heard| match listed {
            Ok(Ok((elections, heartbeats))) => {
                let renewals = elections.iter().chain(&heartbeats).filter_map(renewal);
                heard.note_leases(renewals, Instant::now(), Timestamp::now());
            }
            Ok(Err(kube::Error::Api(refusal))) if refusal.code == 403 => heard.note_forbidden(Instant::now()),
            Ok(Err(error)) => heard.note_error(explain(error).to_string()),
            Err(_) => {}
        });
        sleep(INTERVAL).await;
    }
}

fn renewal(lease: &DynamicObject) -> Option<Renewal> {
    let spec = &lease.data["spec"];
    Some(Renewal {
        lease: lease.metadata.uid.clone()?,
        replica: spec["holderIdentity"].as_str().filter(|holder| !holder.is_empty())?.into(),
        time: spec["renewTime"].as_str()?.parse().ok()?,
    })
}
