//! The faults that the soak injects. Each fault is over when the next begins, though its consequences are not.

use std::{
    process::Stdio,
    time::{Duration, Instant},
};

use davit_sim::Service;
use rustix::process::Signal;

use super::{Accident, Soak};
use crate::{copy_plugin, fixtures};

const SWAPPED: [&str; 4] = ["server", "server-claim", "server-maintenance", "bios-version"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    KillLeader,
    TerminateLeader,
    /// The leader's process is paused for longer than its Lease lasts, and then resumed.
    FreezeLeader,
    CutOffLeader,
    RestartApiServer,
    /// etcd is compacted while the watches are down, so that they cannot resume.
    CompactEtcd,
    DelayWatches,
    SwapPlugin,
    HangBmcs,
    FailBmcs,
    ResetBmcs,
    Accident(Accident),
}

impl Fault {
    const OUTAGES: [Self; 11] = [
        Self::KillLeader,
        Self::TerminateLeader,
        Self::FreezeLeader,
        Self::CutOffLeader,
        Self::RestartApiServer,
        Self::CompactEtcd,
        Self::DelayWatches,
        Self::SwapPlugin,
        Self::HangBmcs,
        Self::FailBmcs,
        Self::ResetBmcs,
    ];

    pub fn all() -> Vec<Self> {
        Self::OUTAGES.into_iter().chain(Accident::ALL.map(Self::Accident)).collect()
    }
}

impl Soak {
    /// Injects a fault. Returns the time without a leader, if the fault deposes the leader.
    pub(super) async fn inflict(&mut self, fault: Fault) -> Option<Duration> {
        self.work_until(|soak| soak.replicas.leader().is_some()).await;
        let (leader, span) =
            (self.replicas.leader().unwrap_or_default(), Duration::from_millis(self.rng.u64(2000..5000)));
        match fault {
            Fault::KillLeader | Fault::TerminateLeader | Fault::FreezeLeader | Fault::CutOffLeader => {
                return Some(self.depose(leader, fault).await);
            }
            Fault::RestartApiServer => {
                self.plane.stop_api_server();
                self.plane.start_api_server().await.unwrap();
            }
            Fault::CompactEtcd => {
                self.replicas.links.iter().for_each(|link| link.set_cut(true));
                self.work_for(span).await;
                let revision = self.history.ledger().revision.to_string();
                let mut compaction = self.plane.etcdctl(&["compact", &revision], Stdio::null()).unwrap();
                assert!(compaction.exited().await.unwrap().success());
                self.replicas.links.iter().for_each(|link| link.set_cut(false));
            }
            Fault::DelayWatches => {
                self.replicas.links.iter().for_each(|link| link.set_stalled(true));
                self.work_for(span).await;
                self.replicas.links.iter().for_each(|link| link.set_stalled(false));
            }
            Fault::SwapPlugin => {
                let name = self.rng.choice(SWAPPED).unwrap();
                copy_plugin(self.replicas.plugin_dir(), name, &fixtures::rebuilt(fixtures::bundled(name)));
            }
            Fault::HangBmcs | Fault::FailBmcs | Fault::ResetBmcs => self.trouble_bmcs(fault, span).await,
            Fault::Accident(accident) => self.suffer(accident, span).await,
        }
        None
    }

    async fn depose(&mut self, leader: usize, fault: Fault) -> Duration {
        let (term, started) = (self.replicas.term(), Instant::now());
        match fault {
            Fault::KillLeader => self.replicas.signal(leader, Signal::KILL),
            Fault::TerminateLeader => self.replicas.signal(leader, Signal::TERM),
            Fault::FreezeLeader => self.replicas.signal(leader, Signal::STOP),
            _ => self.replicas.links[leader].set_cut(true),
        }
        self.work_until(|soak| soak.replicas.term() > term).await;
        let gap = started.elapsed();
        // Let the new leader start working before the old one comes back.
        self.work_for(Duration::from_secs(1)).await;
        self.replicas.signal(leader, Signal::CONT);
        self.replicas.links[leader].set_cut(false);
        gap
    }

    async fn trouble_bmcs(&mut self, fault: Fault, span: Duration) {
        let victims = self.rng.choose_multiple(0..self.machines.len(), self.machines.len().div_ceil(5));
        for is_on in [true, false] {
            for index in &victims {
                let bmc = &self.machines[*index].bmc;
                match fault {
                    Fault::HangBmcs => bmc.set_hanging(is_on),
                    Fault::FailBmcs => bmc.with(|service| service.set_read_fault(is_on.then_some(("/redfish", 500)))),
                    _ if is_on => bmc.with(Service::restart),
                    _ => {}
                }
            }
            self.work_for(if is_on { span } else { Duration::ZERO }).await;
        }
        victims
            .into_iter()
            .for_each(|index| *self.disturbances.entry(index).or_default() += usize::from(fault == Fault::HangBmcs));
    }
}
