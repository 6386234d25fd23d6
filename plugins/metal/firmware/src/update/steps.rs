//! Observes what the update's phase calls for, and acts on it.

use std::time::Duration;

use davit_sdk::{Conditions, Result, Truth, redfish::FRESH};
use metal_api::{Task, VersionStatus, record::ConditionValues};

use super::{
    Attempt, Component, REPLACED,
    decide::{Evidence, Opening, Phase, Trail},
    journal,
    request::Action,
};
use crate::{
    FlowSpec, Job, Progress, Run, Sent, Site,
    hardware::{
        staged,
        task::{self, Outcome, Report},
    },
    journal::{Journal, Mark},
};

/// Since when the BMC has shown no sign of the update.
pub const TRAIL_LOST: Mark = Mark("TaskMissing", "NoSignOfUpdate");
/// A BMC may deny a task that it has only just created, or list it late.
pub const TRAIL_PATIENCE: Duration = Duration::from_secs(300);

pub fn take_next<C: Component>(job: &mut Job<C::Spec>) -> Result<Progress> {
    match Phase::of(&job.run.status.clone(), &C::RECORDS) {
        Phase::Unsent => submit::<C>(job),
        Phase::Untracked => search::<C>(job),
        Phase::Flashing(uri) => follow::<C>(job, uri),
        Phase::TaskFailed => {
            let end = job.run.conditions().get(C::RECORDS.flashed.0);
            Ok(Progress::failed(C::RECORDS.task_failed, end.map_or("", |end| &end.message)))
        }
        Phase::Flashed => C::restart(job),
        Phase::Restarted => verify::<C>(job),
    }
}

/// Tasks come first: one that ends in between has then left its image for the later reads to find.
fn gather<C: Component>(site: &Site<<C::Spec as FlowSpec>::Target>) -> Result<Evidence> {
    Ok(Evidence {
        running: task::running_updates(&site.bmc)?,
        staged: staged::version(&site.bmc, &site.uri()?, C::INVENTORY_NAMES)?,
        installed: site.version(FRESH)?,
    })
}

pub fn trail<C: Component>(run: &Run<C::Spec>, site: &Site<<C::Spec as FlowSpec>::Target>) -> Result<Trail> {
    let attempt = Attempt::of::<C>(run);
    Ok(gather::<C>(site)?.trail(&attempt.version, |image| attempt.has_image(image)))
}

pub fn note_trail_lost(journal: &mut Conditions) {
    journal.note(TRAIL_LOST, "the BMC shows no task, no staged image and no new version");
}

fn submit<C: Component>(job: &mut Job<C::Spec>) -> Result<Progress> {
    if let Some(wait) = C::await_readiness(job)? {
        return Ok(wait);
    }
    let (evidence, issued) = (gather::<C>(job.site)?, C::RECORDS.issued);
    let attempt = Attempt::at(C::update(job.run.spec()));
    let note_versions = |status: &mut VersionStatus| {
        journal(status).note_not(REPLACED.because("NotYet"), &evidence.installed);
        journal(status).set_value(REPLACED.0, &evidence.installed);
        attempt.note(journal(status));
    };
    match evidence.opening(job.run.spec().version()) {
        Opening::AlreadyInstalled => return Ok(Progress::Finished),
        Opening::AwaitOther(other) => return Ok(Progress::waiting_for("OtherUpdate", other)),
        Opening::AlreadyStaged => {
            job.run.note_written();
            note_versions(&mut job.run.status);
            job.run.journal().note(issued, "the image was found staged, and was not submitted");
            job.run.journal().note(C::RECORDS.flashed, "the image is staged");
            return Ok(Progress::Advanced);
        }
        Opening::Submit => {}
    }
    let update = C::update(job.run.spec());
    let request = match Action::find(&job.site.bmc, update)? {
        Ok(action) => action.request(update, C::targets(job)?, &job.run.settings.manager_namespace),
        Err(objection) => return Ok(Progress::Failed(objection)),
    };
    let intend = |status: &mut VersionStatus| {
        note_versions(status);
        journal(status).intend(issued);
    };
    let sent = job.send(request, intend, |status, reply| {
        journal(status).note(issued, "the BMC has accepted the image");
        status.upgrade_task = task::address(reply.location.as_deref(), &reply.body).map(task_at);
    })?;
    Ok(match sent {
        Sent::Accepted | Sent::Unknown => Progress::Advanced,
        Sent::Refused(refusal) => {
            job.run.journal().note_not(issued.because(C::RECORDS.not_issued), &refusal.message);
            Progress::failed(C::RECORDS.not_issued, refusal.message)
        }
    })
}

fn task_at(uri: String) -> Task {
    Task { uri: Some(uri), ..Task::default() }
}

fn follow<C: Component>(job: &mut Job<C::Spec>, uri: &str) -> Result<Progress> {
    let Report { outcome, task } = task::read(&job.site.bmc, uri)?;
    let flashed = C::RECORDS.flashed;
    match &outcome {
        Outcome::Missing => return search::<C>(job),
        Outcome::Failed(cause) => job.run.journal().note(flashed.because(C::RECORDS.task_failed), cause),
        Outcome::Succeeded => match job.await_updates()? {
            None => job.run.journal().note(flashed, "the task has succeeded"),
            Some(wait) => return Ok(wait),
        },
        Outcome::Running => {}
    }
    job.run.journal().remove(TRAIL_LOST.0);
    job.run.status.upgrade_task = Some(Task { uri: Some(uri.into()), ..task.clone() });
    if outcome != Outcome::Running {
        return Ok(Progress::Advanced);
    }
    // The API server refuses a reason that is not one word.
    let state = task.state.filter(|state| state.len() < 64 && state.bytes().all(|byte| byte.is_ascii_alphabetic()));
    let state = state.as_deref().unwrap_or("Unknown");
    let message = format!("the task is {state}, at {} percent", task.percentage_complete.unwrap_or(0));
    job.run.journal().enter(flashed.0, Truth::False, state, &message);
    Ok(Progress::waiting_for("Task", message))
}

/// With no task to ask. It never submits again, and never restarts on a guess.
fn search<C: Component>(job: &mut Job<C::Spec>) -> Result<Progress> {
    let (trail, records) = (trail::<C>(job.run, job.site)?, &C::RECORDS);
    let known_task = job.run.status.upgrade_task.as_ref().and_then(|task| task.uri.clone());
    let journal = job.run.journal();
    match trail {
        Trail::Flashed => journal.note(records.flashed, "the BMC shows the image, though not its task"),
        Trail::Follow(uri) if known_task.as_ref() != Some(&uri) => job.run.status.upgrade_task = Some(task_at(uri)),
        Trail::Follow(_) | Trail::Busy => return Ok(Progress::waiting_for("Task", "the BMC is running an update")),
        Trail::Cold => {
            note_trail_lost(journal);
            // A BMC that accepts an image and names no task may well flash it out of sight.
            let is_out_of_sight = journal.has(records.issued) && known_task.is_none();
            return Ok(match known_task {
                _ if is_out_of_sight || journal.is_recent(TRAIL_LOST, TRAIL_PATIENCE) => {
                    Progress::waiting_for("Task", "the BMC shows no sign of the update yet")
                }
                Some(_) => Progress::failed("TaskVanished", "the task is gone, and has left no new version"),
                None => Progress::failed(
                    records.not_issued,
                    "the request for the update may not have arrived, and was not repeated; the BMC shows no sign of it",
                ),
            });
        }
    }
    job.run.journal().remove(TRAIL_LOST.0);
    if !job.run.conditions().has(records.issued) {
        job.run.journal().note(records.issued, "the request was not confirmed, but the BMC has acted on it");
    }
    Ok(Progress::Advanced)
}

fn verify<C: Component>(job: &mut Job<C::Spec>) -> Result<Progress> {
    let (running, wanted) = (job.site.version(FRESH)?, Attempt::of::<C>(job.run).version);
    let journal = job.run.journal();
    let before = journal.value(REPLACED.0).filter(|_| !journal.has(REPLACED));
    if let Some(before) = before.filter(|before| *before != running) {
        journal.note(REPLACED, &before);
        return Ok(Progress::Advanced);
    }
    if running == wanted {
        journal.note(C::RECORDS.verified, &format!("the machine runs {running:?}"));
        return Ok(Progress::Finished);
    }
    let doubt = if journal.has(C::RECORDS.restarting) { "" } else { "; the BMC never confirmed its reset" };
    Ok(Progress::waiting_for(
        "Version",
        format!("after its restart the machine runs {running:?}, not {wanted:?}{doubt}"),
    ))
}
