//! The state machine of a firmware update, for both a BIOS and a BMC.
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
    Actuator, Flow, FlowSpec, Milestone, Progress, Scope, Stage, Status,
    flow::ConnectionOf,
    hardware::DRIFT_MAX_AGE,
    journal::{
        ConditionName, Journal,
        steps::{IMAGE_SENT, NOT_SENT, TASK_ENDED, TASK_FAILED},
    },
    settings::{NAMESPACE, SOURCE_NAMESPACE},
};

const SECRET: Kind = Kind::SECRET;
/// The condition whose value is the version that ran before the update. It turns True once another version runs, which
/// shows that the image is no longer being written.
const REPLACED: ConditionName = ConditionName("VersionReplaced", "Replaced");
/// Set on an update that was taken over before it recorded its image.
const MAY_BE_SENT: ConditionName = ConditionName("ImageMayBeSent", "Inherited");

/// The steps that differ between updating a BIOS and updating a BMC.
pub trait Component: Sized {
    type Spec: FlowSpec<Status = VersionStatus>;

    const RESTART: RestartConditions;
    /// The names that firmware inventories use for this component, in lower case.
    const INVENTORY_NAMES: &[&str];

    /// Returns the plugin's name, and the permissions that only this component needs.
    fn manifest() -> Manifest;
    fn update(spec: &Self::Spec) -> &Update;

    /// Returns what to wait for before the image can be submitted, if anything.
    fn await_readiness(actuator: &mut Actuator<Self::Spec>) -> Result<Option<Progress>>;
    /// Returns the `Targets` of the `SimpleUpdate` request, for when the image alone does not say what to flash.
    fn targets(_job: &Actuator<Self::Spec>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Takes the next step of the restart that makes the image run.
    fn restart(actuator: &mut Actuator<Self::Spec>) -> Result<Progress>;
}

/// The conditions of the restart that makes an image run.
pub struct RestartConditions {
    pub first: ConditionName,
    pub last: ConditionName,
}

/// The [`Flow`] that updates a component.
pub struct Updating<C>(PhantomData<C>);

/// Whether the BMC may be writing an image that this update has sent.
pub fn is_flashing(status: &VersionStatus) -> bool {
    status.flow.conditions.has_tried(IMAGE_SENT) && !status.flow.conditions.is_true(TASK_ENDED)
}

/// Whether the image is staged and does not run yet. Many machines write a BIOS image only while they restart.
pub fn awaits_activation(status: &VersionStatus) -> bool {
    let journal = &status.flow.conditions;
    journal.get(TASK_ENDED.0).is_some_and(|end| end.holds() && end.reason != TASK_FAILED) && !journal.is_true(REPLACED)
}

/// Whether metal-operator may have sent an image that no condition records. Only the BMC can tell.
pub fn may_be_unrecorded(status: &VersionStatus) -> bool {
    status.flow.conditions.is_true(MAY_BE_SENT) && !status.flow.conditions.has_tried(IMAGE_SENT)
}

pub fn journal(status: &mut VersionStatus) -> &mut Conditions {
    &mut status.flow.conditions
}

impl<C: Component> Flow for Updating<C> {
    type Spec = C::Spec;

    const USES_SETTINGS_REF: bool = false;

    fn manifest() -> Manifest {
        let mut manifest = C::manifest();
        let help = "How long an update may take, from its maintenance to the new version";
        manifest.settings.push(Setting::new("firmware-update-timeout", SettingType::Duration, help).or("2h"));
        manifest
            .objects
            .extend([NAMESPACE, SOURCE_NAMESPACE].map(|it| ObjectRule::new(SECRET, [Verb::Use]).in_namespace(it)));
        manifest.redfish.push(RedfishRule::new(Method::Post, "/redfish/v1/UpdateService/Actions/*"));
        manifest
    }

    fn assess(scope: &mut Scope<C::Spec>, connection: &ConnectionOf<Self>) -> Result<Progress> {
        let update = C::update(scope.spec());
        if connection.version(FRESH)? == update.version {
            return Ok(Progress::Finished);
        }
        Ok(request::Action::find(&connection.bmc, update, &scope.settings)?
            .map_or_else(Progress::Failed, |_| Progress::Advanced))
    }

    fn work(actuator: &mut Actuator<C::Spec>) -> Result<Progress> {
        steps::take_next::<C>(actuator)
    }

    fn difference(scope: &mut Scope<C::Spec>, connection: &ConnectionOf<Self>) -> Result<Option<String>> {
        let (running, wanted) = (connection.version(DRIFT_MAX_AGE)?, scope.spec().version());
        Ok((running != wanted).then(|| format!("the machine runs {running:?}, not {wanted:?}")))
    }

    fn shows_writes(status: &VersionStatus) -> bool {
        Phase::of(status, &C::RESTART) != Phase::Unsent
    }

    fn inherit(scope: &mut Scope<C::Spec>, is_granted: bool) {
        if scope.has_written() {
            Attempt::at(C::update(scope.spec())).record(scope.journal());
        } else if scope.status.stage() == Stage::Running && is_granted {
            scope.journal().set_true(MAY_BE_SENT, "metal-operator records an image only after sending it");
        }
    }

    fn is_committed(status: &VersionStatus) -> bool {
        match Phase::of(status, &C::RESTART) {
            Phase::Unsent | Phase::TaskFailed => false,
            Phase::Restarted => !status.flow.conditions.is_true(REPLACED),
            Phase::Untracked | Phase::Flashing(_) | Phase::Flashed => true,
        }
    }

    fn may_be_flashing(scope: &mut Scope<C::Spec>, connection: Result<&ConnectionOf<Self>>) -> bool {
        Self::is_committed(&scope.status) && flashing::is_possible::<C>(scope, connection)
    }

    fn record(status: &mut VersionStatus, milestone: Milestone) {
        if matches!(milestone, Milestone::Failed) && Phase::of(status, &C::RESTART) == Phase::Untracked {
            flashing::note_task_unnamed(journal(status));
            journal(status).set_status(IMAGE_SENT.0, Truth::Unknown, NOT_SENT, "no task was found for the request");
        }
    }
}
