//! Carries out each phase of an update: submit the image, follow its task, restart and verify.

use std::time::Duration;

use davit_sdk::{Conditions, Result, Truth, redfish::FRESH};
use metal_api::{Task, VersionStatus, record::ConditionValues};

use super::{
    Attempt, Component, MAY_BE_SENT, REPLACED,
    decide::{FirmwareState, Phase, Preflight, SearchResult},
    journal,
    request::Action,
};
use crate::{
    Actuator, Connection, FlowSpec, Progress, Scope, SendOutcome,
    hardware::{
        staged,
        task::{self, Outcome, Report},
    },
    journal::{
        ConditionName, Journal,
        steps::{IMAGE_SENT, NOT_SENT, TASK_ENDED, TASK_FAILED, VERSION_VERIFIED},
    },
};

/// The condition whose transition time is when the BMC first showed no sign of the update.
pub const TASK_MISSING: ConditionName = ConditionName("TaskMissing", "NoSignOfUpdate");
/// How long to wait for a missing task. A BMC may answer 404 for a task that it has just created, or list it late.
pub const TASK_MISSING_TIMEOUT: Duration = Duration::from_secs(300);

pub fn take_next<C: Component>(actuator: &mut Actuator<C::Spec>) -> Result<Progress> {
    match Phase::of(&actuator.scope.status.clone(), &C::RESTART) {
        Phase::Unsent => submit::<C>(actuator),
        Phase::Untracked => search::<C>(actuator),
        Phase::Flashing(uri) => follow::<C>(actuator, uri),
        Phase::TaskFailed => {
            let end = actuator.scope.conditions().get(TASK_ENDED.0);
            Ok(Progress::failed(TASK_FAILED, end.map_or("", |end| &end.message)))
        }
        Phase::Flashed => C::restart(actuator),
        Phase::Restarted => verify::<C>(actuator),
    }
}

/// Reads the BMC's state. Tasks are read first, so that if one ends meanwhile, the later reads find its image.
fn read_firmware_state<C: Component>(connection: &Connection<<C::Spec as FlowSpec>::Target>) -> Result<FirmwareState> {
    Ok(FirmwareState {
        running: task::running_updates(&connection.bmc)?,
        staged: staged::version(&connection.bmc, &connection.uri()?, C::INVENTORY_NAMES)?,
        installed: connection.version(FRESH)?,
    })
}

pub fn search_for_update<C: Component>(
    scope: &Scope<C::Spec>,
    connection: &Connection<<C::Spec as FlowSpec>::Target>,
) -> Result<SearchResult> {
    let attempt = Attempt::of::<C>(scope);
    Ok(read_firmware_state::<C>(connection)?.search_for_update(&attempt.version, |image| attempt.has_image(image)))
}

pub fn note_task_missing(journal: &mut Conditions) {
    journal.set_true(TASK_MISSING, "the BMC shows no task, no staged image and no new version");
}

fn submit<C: Component>(actuator: &mut Actuator<C::Spec>) -> Result<Progress> {
    if let Some(wait) = C::await_readiness(actuator)? {
        return Ok(wait);
    }
    let firmware = read_firmware_state::<C>(actuator.connection)?;
    let attempt = Attempt::at(C::update(actuator.scope.spec()));
    let note_versions = |status: &mut VersionStatus| {
        journal(status).set_false(REPLACED.with_reason("NotYet"), &firmware.installed);
        journal(status).set_value(REPLACED.0, &firmware.installed);
        attempt.record(journal(status));
    };
    if actuator.scope.conditions().is_true(MAY_BE_SENT)
        && firmware.installed != attempt.version
        && let Some(uri) = task::find_update(&actuator.connection.bmc, &C::update(actuator.scope.spec()).image.uri)?
    {
        actuator.scope.note_written();
        note_versions(&mut actuator.scope.status);
        actuator
            .scope
            .journal()
            .set_true(IMAGE_SENT, "the BMC has a task for the image, which metal-operator has sent");
        actuator.scope.status.upgrade_task = Some(task_at(uri));
        return Ok(Progress::Advanced);
    }
    match firmware.preflight(actuator.scope.spec().version()) {
        Preflight::AlreadyInstalled => return Ok(Progress::Finished),
        Preflight::AwaitOther(other) => return Ok(Progress::waiting_for("OtherUpdate", other)),
        Preflight::AlreadyStaged => {
            actuator.scope.note_written();
            note_versions(&mut actuator.scope.status);
            actuator.scope.journal().set_true(IMAGE_SENT, "the image was found staged, and was not submitted");
            actuator.scope.journal().set_true(TASK_ENDED, "the image is staged");
            return Ok(Progress::Advanced);
        }
        Preflight::Submit => {}
    }
    let update = C::update(actuator.scope.spec());
    let request = match Action::find(&actuator.connection.bmc, update, &actuator.scope.settings)? {
        Ok(action) => action.request(update, C::targets(actuator)?),
        Err(objection) => return Ok(Progress::Failed(objection)),
    };
    let intend = |status: &mut VersionStatus| {
        note_versions(status);
        journal(status).set_unconfirmed(IMAGE_SENT);
    };
    let sent = actuator.send(request, intend, |status, reply| {
        journal(status).set_true(IMAGE_SENT, "the BMC has accepted the image");
        status.upgrade_task = task::path_from_reply(reply.location.as_deref(), &reply.body).map(task_at);
    })?;
    Ok(match sent {
        SendOutcome::Accepted | SendOutcome::Unknown => Progress::Advanced,
        SendOutcome::Refused(refusal) => {
            actuator.scope.journal().set_false(IMAGE_SENT.with_reason(NOT_SENT), &refusal.message);
            Progress::failed(NOT_SENT, refusal.message)
        }
    })
}

fn task_at(uri: String) -> Task {
    Task { uri: Some(uri), ..Task::default() }
}

fn follow<C: Component>(actuator: &mut Actuator<C::Spec>, uri: &str) -> Result<Progress> {
    let Report { outcome, task } = task::read(&actuator.connection.bmc, uri)?;

    match &outcome {
        Outcome::Missing => return search::<C>(actuator),
        Outcome::Failed(cause) => actuator.scope.journal().set_true(TASK_ENDED.with_reason(TASK_FAILED), cause),
        Outcome::Succeeded => match actuator.await_updates()? {
            None => actuator.scope.journal().set_true(TASK_ENDED, "the task has succeeded"),
            Some(wait) => return Ok(wait),
        },
        Outcome::Running => {}
    }
    actuator.scope.journal().remove(TASK_MISSING.0);
    actuator.scope.status.upgrade_task = Some(Task { uri: Some(uri.into()), ..task.clone() });
    if outcome != Outcome::Running {
        return Ok(Progress::Advanced);
    }
    // The API server refuses a reason that is not one word.
    let state = task.state.filter(|state| state.len() < 64 && state.bytes().all(|byte| byte.is_ascii_alphabetic()));
    let state = state.as_deref().unwrap_or("Unknown");
    let message = format!("the task is {state}, at {} percent", task.percentage_complete.unwrap_or(0));
    actuator.scope.journal().set_status(TASK_ENDED.0, Truth::False, state, &message);
    Ok(Progress::waiting_for("Task", message))
}

/// Looks for an update whose task is unknown or gone. It never submits the image again, and never restarts the machine
/// without evidence that the image is flashed.
fn search<C: Component>(actuator: &mut Actuator<C::Spec>) -> Result<Progress> {
    let found = search_for_update::<C>(actuator.scope, actuator.connection)?;
    let known_task = actuator.scope.status.upgrade_task.as_ref().and_then(|task| task.uri.clone());
    let journal = actuator.scope.journal();
    match found {
        SearchResult::Flashed => {
            journal.set_true(TASK_ENDED, "the BMC shows the image as staged or installed, but no task for it")
        }
        SearchResult::FoundTask(uri) if known_task.as_ref() != Some(&uri) => {
            actuator.scope.status.upgrade_task = Some(task_at(uri))
        }
        SearchResult::FoundTask(_) | SearchResult::OtherUpdates => {
            return Ok(Progress::waiting_for("Task", "the BMC is running an update"));
        }
        SearchResult::NoSign => {
            note_task_missing(journal);
            // A BMC that accepts an image without naming a task may flash it without showing any progress.
            let is_task_unnamed = journal.is_true(IMAGE_SENT) && known_task.is_none();
            return Ok(match known_task {
                _ if is_task_unnamed || journal.is_recent(TASK_MISSING, TASK_MISSING_TIMEOUT) => {
                    Progress::waiting_for("Task", "the BMC shows no sign of the update yet")
                }
                Some(_) => Progress::failed("TaskVanished", "the task is gone, and has left no new version"),
                None => Progress::failed(
                    NOT_SENT,
                    "the request for the update may not have arrived, and was not repeated; \
                     the BMC shows no sign of it",
                ),
            });
        }
    }
    actuator.scope.journal().remove(TASK_MISSING.0);
    if !actuator.scope.conditions().is_true(IMAGE_SENT) {
        actuator.scope.journal().set_true(IMAGE_SENT, "the request was not confirmed, but the BMC has acted on it");
    }
    Ok(Progress::Advanced)
}

fn verify<C: Component>(actuator: &mut Actuator<C::Spec>) -> Result<Progress> {
    let (running, wanted) = (actuator.connection.version(FRESH)?, Attempt::of::<C>(actuator.scope).version);
    let journal = actuator.scope.journal();
    let before = journal.value(REPLACED.0).filter(|_| !journal.is_true(REPLACED));
    if let Some(before) = before.filter(|before| *before != running) {
        journal.set_true(REPLACED, &before);
        return Ok(Progress::Advanced);
    }
    if running == wanted {
        journal.set_true(VERSION_VERIFIED, &format!("the machine runs {running:?}"));
        return Ok(Progress::Finished);
    }
    let reset_hint = if journal.is_true(C::RESTART.first) { "" } else { "; the BMC never confirmed its reset" };
    Ok(Progress::waiting_for(
        "Version",
        format!("after its restart the machine runs {running:?}, not {wanted:?}{reset_hint}"),
    ))
}
