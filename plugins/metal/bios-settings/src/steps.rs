//! Observes what the current step calls for, and acts on it.

use davit_sdk::{Result, Truth, redfish::FRESH, runtime};
use metal_api::{BiosSettingsSpec, FlowState, FlowStep, Power, record::ConditionValues};
use metal_firmware::{
    Progress,
    hardware::task::{self, Outcome},
    journal::Journal,
};
use serde::Deserialize;

use crate::{
    decide::{self, Choice, Phase, Writing},
    records::{self, *},
    spec::{self, Bios},
};

type Job<'a> = metal_firmware::Job<'a, BiosSettingsSpec>;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Settings {
    bios_setting_bmc_reset: bool,
}

pub fn take_next(job: &mut Job) -> Result<Progress> {
    let spec = job.run.spec().clone();
    let Some(entry) = records::current(&job.run.status) else { return choose(job, &spec) };
    let step = spec.template.settings_flow.iter().find(|step| records::is_for(entry, step));
    let resets_bmc = runtime::settings::<Settings>()?.bios_setting_bmc_reset && job.site.target.spec.bmc_ref.is_some();
    match (Phase::of(&entry.conditions, resets_bmc), step) {
        // A reboot is seen through even for a step that has left the spec.
        (Phase::PowerOff, _) => job.switch(&Power::Off, journal, REBOOT_OFF),
        (Phase::PowerOnAgain, _) => job.switch(&Power::On, journal, REBOOT_ON),
        (_, None) => {
            records::current_mut(&mut job.run.status).flow_state = FlowState::Pending;
            Ok(Progress::Advanced)
        }
        (Phase::PowerOn, _) => job.switch(&Power::On, journal, POWERED_ON),
        (Phase::ResetBmc, _) => job.restart_bmc(journal, BMC_RESET),
        (Phase::Write, Some(step)) => write(job, &spec, step),
        (Phase::Verify, Some(step)) => verify(job, &spec, step),
    }
}

fn choose(job: &mut Job, spec: &BiosSettingsSpec) -> Result<Progress> {
    let (steps, comparison) = (spec::steps(spec), Bios::compare(spec, job.site, FRESH)?.comparison);
    let status = &mut job.run.status;
    status.flow_state.retain(|entry| steps.iter().any(|step| records::is_for(entry, step)));
    let choice = decide::choose(&steps, status, &comparison);
    if let Choice::Repeat(step) = choice {
        status.flow.conditions.note(REPEATED, &format!("the step {:?} had to be applied again", step.name));
    }
    match choice {
        Choice::AllApplied => return Ok(Progress::Finished),
        Choice::GiveUp(step) => {
            let undone = comparison.only(|name| step.settings.contains_key(name)).names();
            return Ok(Progress::failed(REPEATED.1, format!("{undone} changed back after the step {:?}", step.name)));
        }
        Choice::Skip(step) => {
            records::begin(status, step);
            finish(job);
        }
        Choice::Begin(step) | Choice::Repeat(step) => {
            records::begin(status, step);
            journal(status).note(STARTED, "the step has begun");
            job.run.restart_deadline();
        }
    }
    Ok(Progress::Advanced)
}

fn observe(job: &Job, spec: &BiosSettingsSpec, step: &FlowStep) -> Result<Bios> {
    let bios = Bios::compare(spec, job.site, FRESH)?;
    Ok(Bios { comparison: bios.comparison.only(|name| step.settings.contains_key(name)), ..bios })
}

fn write(job: &mut Job, spec: &BiosSettingsSpec, step: &FlowStep) -> Result<Progress> {
    // An update may have had the machine while this flow was waiting for it.
    if !job.run.has_written() && job.site.await_version(&spec.template.version)?.is_some() {
        return Ok(Progress::Outdated);
    }
    let Bios { attributes, comparison } = observe(job, spec, step)?;
    let records = journal(&mut job.run.status);
    let writing = decide::writing(records, &comparison, attributes.shows_pending());
    // Once needed, a reboot stays needed: some BMCs show a value before it is in force.
    if comparison.needs_reset() {
        records.note_not(DO_NOT_SKIP_REBOOT, "the values take effect at the next boot");
    } else if records.truth(SKIP_REBOOT) != Some(Truth::False) {
        records.note(SKIP_REBOOT, "the values take effect at once");
    }
    match writing {
        Writing::RefuseForeign => {
            records.note(UNEXPECTED_PENDING, &comparison.describe_foreign());
            Ok(Progress::failed(UNEXPECTED_PENDING.1, comparison.describe_foreign()))
        }
        Writing::RefuseInvalid(objection) => Ok(job.run.refuse_settings(&objection)),
        Writing::AwaitStaging => Ok(Progress::waiting_for(
            "Settings",
            format!("the BMC has accepted {}, and does not show that", comparison.names()),
        )),
        Writing::Issued => {
            records.note(ISSUED, "the BMC has the values");
            if comparison.has_staged() {
                job.run.note_written();
            }
            Ok(Progress::Advanced)
        }
        Writing::Send => {
            let request = attributes.write(comparison.writes(), "OnReset");
            let sent = job.send(
                request,
                |status| journal(status).intend(ACCEPTED),
                |status, reply| {
                    let job = (reply.status == 202).then(|| task::address(reply.location.as_deref(), &reply.body));
                    journal(status).note(ACCEPTED, "the BMC has taken the values");
                    journal(status).set_value(ACCEPTED.0, &job.flatten().unwrap_or_default());
                },
            )?;
            Ok(sent.into_settings_progress())
        }
    }
}

fn verify(job: &mut Job, spec: &BiosSettingsSpec, step: &FlowStep) -> Result<Progress> {
    // New values may show while their job still runs, and refuses the next step's.
    let records = journal(&mut job.run.status);
    let config_job = records.value(ACCEPTED.0);
    if let Some(uri) = config_job.filter(|uri| uri.starts_with('/') && records.has(REBOOT_ON)) {
        match task::read(&job.site.bmc, &uri)?.outcome {
            Outcome::Running => return Ok(Progress::waiting_for("Task", format!("the BMC's job {uri} is running"))),
            Outcome::Failed(cause) => return Ok(Progress::failed("SettingsJobFailed", cause)),
            Outcome::Succeeded | Outcome::Missing => {}
        }
    }
    let comparison = observe(job, spec, step)?.comparison;
    if !comparison.changes.is_empty() {
        let message = format!("the BIOS has not taken on {} of the step {:?}", comparison.names(), step.name);
        return Ok(Progress::waiting_for("Settings", message));
    }
    finish(job);
    Ok(Progress::Advanced)
}

fn finish(job: &mut Job) {
    let entry = records::current_mut(&mut job.run.status);
    entry.conditions.note(VERIFIED, "the BIOS has the step's values");
    (entry.flow_state, entry.last_applied_time) = (FlowState::Applied, Some(runtime::now()));
}
