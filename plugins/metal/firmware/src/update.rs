//! The update machine, for a BIOS and a BMC alike.
//!
//! ```text
//! Unsent ──▶ Flashing ──▶ Flashed ──▶ Restarted ──▶ verified
//!    │          ▲ │ 404      ▲
//!    │ no task  │ ▼          │
//!    └───────▶ Untracked ────┘
//! ```
//!
//! No arrow leads back to `Unsent`: an attempt submits its image at most once.

mod attempt;
mod decide;
mod flashing;
mod request;
mod steps;

use std::marker::PhantomData;

use davit_sdk::{
    Conditions, Kind, Manifest, ObjectRule, Result, Setting, SettingType, Truth, Verb,
    redfish::{FRESH, Method, RedfishRule},
};
use metal_api::{Update, VersionStatus};

pub use self::attempt::Attempt;
use self::decide::Phase;
use crate::{
    Flow, FlowSpec, Job, Milestone, Progress, Run,
    flow::SiteOf,
    hardware::RECENT,
    journal::{Journal, Mark},
    settings::NAMESPACE,
};

const SECRET: Kind = Kind::new("v1", "Secret");
/// Its value is the version that ran before. Once another runs, the image is no longer being written.
const REPLACED: Mark = Mark("VersionReplaced", "Replaced");

/// What differs between updating a BIOS and a BMC.
pub trait Component: Sized {
    type Spec: FlowSpec<Status = VersionStatus>;

    const RECORDS: Records;
    /// What firmware inventories call it, in lower case.
    const INVENTORY_NAMES: &[&str];

    /// The plugin's name, and the permissions that only it needs.
    fn manifest() -> Manifest;
    fn update(spec: &Self::Spec) -> &Update;

    /// What to wait for before the image can be submitted, if anything.
    fn await_readiness(job: &mut Job<Self::Spec>) -> Result<Option<Progress>>;
    /// The `Targets` of the request, where the image alone does not tell.
    fn targets(_job: &Job<Self::Spec>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Takes the next step of the restart that makes the image run.
    fn restart(job: &mut Job<Self::Spec>) -> Result<Progress>;
}

/// metal-operator's names for the steps, so that each can go on from the other's records.
pub struct Records {
    pub issued: Mark,
    pub not_issued: &'static str,
    pub flashed: Mark,
    pub task_failed: &'static str,
    /// The first and the last record of the restart.
    pub restarting: Mark,
    pub restarted: Mark,
    pub verified: Mark,
}

/// The [`Flow`] that updates a component.
pub struct Updating<C>(PhantomData<C>);

pub fn journal(status: &mut VersionStatus) -> &mut Conditions {
    &mut status.flow.conditions
}

impl<C: Component> Flow for Updating<C> {
    type Spec = C::Spec;

    const GOVERNS: bool = false;

    fn manifest() -> Manifest {
        let mut manifest = C::manifest();
        let help = "How long an update may take, from its maintenance to the new version";
        manifest.settings.push(Setting::new("firmware-update-timeout", SettingType::Duration, help).or("2h"));
        manifest.objects.push(ObjectRule::new(SECRET, [Verb::Use]).in_namespace(NAMESPACE));
        manifest.redfish.push(RedfishRule::new(Method::Post, "/redfish/v1/UpdateService/Actions/*"));
        manifest
    }

    fn assess(run: &mut Run<C::Spec>, site: &SiteOf<Self>) -> Result<Progress> {
        let update = C::update(run.spec());
        if site.version(FRESH)? == update.version {
            return Ok(Progress::Finished);
        }
        Ok(request::Action::find(&site.bmc, update)?.map_or_else(Progress::Failed, |_| Progress::Advanced))
    }

    fn work(job: &mut Job<C::Spec>) -> Result<Progress> {
        steps::take_next::<C>(job)
    }

    fn difference(spec: &C::Spec, site: &SiteOf<Self>) -> Result<Option<String>> {
        let (running, wanted) = (site.version(RECENT)?, spec.version());
        Ok((running != wanted).then(|| format!("the machine runs {running:?}, not {wanted:?}")))
    }

    fn shows_writes(status: &VersionStatus) -> bool {
        Phase::of(status, &C::RECORDS) != Phase::Unsent
    }

    fn inherit(run: &mut Run<C::Spec>) {
        Attempt::at(C::update(run.spec())).note(run.journal());
    }

    fn is_committed(status: &VersionStatus) -> bool {
        match Phase::of(status, &C::RECORDS) {
            Phase::Unsent | Phase::TaskFailed => false,
            Phase::Restarted => !status.flow.conditions.has(REPLACED),
            Phase::Untracked | Phase::Flashing(_) | Phase::Flashed => true,
        }
    }

    fn may_be_flashing(run: &mut Run<C::Spec>, site: Result<&SiteOf<Self>>) -> bool {
        Self::is_committed(&run.status) && flashing::is_possible::<C>(run, site)
    }

    fn record(status: &mut VersionStatus, milestone: Milestone) {
        let Records { issued, not_issued, .. } = C::RECORDS;
        if matches!(milestone, Milestone::Failed) && Phase::of(status, &C::RECORDS) == Phase::Untracked {
            flashing::note_out_of_sight(journal(status), issued);
            journal(status).enter(issued.0, Truth::Unknown, not_issued, "no task was found for the request");
        }
    }
}
