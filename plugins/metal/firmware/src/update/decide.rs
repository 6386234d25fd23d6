//! Where an update stands, and what the BMC's evidence says to do about it. Pure.

use davit_sdk::Truth;
use metal_api::VersionStatus;

use super::Records;
use crate::{hardware::task::RunningUpdate, journal::Journal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase<'a> {
    Unsent,
    /// The image has been submitted, or may have been, and no task is known.
    Untracked,
    Flashing(&'a str),
    TaskFailed,
    Flashed,
    Restarted,
}

impl<'a> Phase<'a> {
    pub fn of(status: &'a VersionStatus, records: &Records) -> Self {
        let journal = &status.flow.conditions;
        let task = status.upgrade_task.as_ref().and_then(|task| task.uri.as_deref()).filter(|uri| !uri.is_empty());
        match journal.get(records.flashed.0).filter(|end| end.status == Truth::True) {
            _ if !journal.has_tried(records.issued) => Self::Unsent,
            None => task.map_or(Self::Untracked, Self::Flashing),
            Some(end) if end.reason == records.task_failed => Self::TaskFailed,
            Some(_) if journal.has(records.restarted) => Self::Restarted,
            Some(_) => Self::Flashed,
        }
    }
}

/// What a BMC shows of updates, apart from any task that we know of.
#[derive(Debug, Default)]
pub struct Evidence {
    pub installed: String,
    pub staged: Option<String>,
    pub running: Vec<RunningUpdate>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Opening {
    AlreadyInstalled,
    /// It is flashed, and lacks only the restart.
    AlreadyStaged,
    AwaitOther(String),
    Submit,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Trail {
    Flashed,
    Follow(String),
    /// Some update is running, which may be ours.
    Busy,
    Cold,
}

impl Evidence {
    pub fn opening(&self, version: &str) -> Opening {
        match (&self.running[..], &self.staged) {
            ([other, ..], _) => Opening::AwaitOther(format!("the BMC is running the update {}", other.uri)),
            _ if self.installed == version => Opening::AlreadyInstalled,
            (_, Some(staged)) if staged == version => Opening::AlreadyStaged,
            (_, Some(staged)) => {
                Opening::AwaitOther(format!("the version {staged:?} is staged, and waits for a restart"))
            }
            (_, None) => Opening::Submit,
        }
    }

    /// Nothing was running or staged when we submitted, so what is now is taken for ours.
    pub fn trail(&self, version: &str, is_our_image: impl Fn(&str) -> bool) -> Trail {
        let mut ours = self.running.iter().filter(|task| task.image.as_deref().is_none_or(&is_our_image));
        match (ours.next(), ours.next()) {
            (Some(only), None) => Trail::Follow(only.uri.clone()),
            _ if !self.running.is_empty() => Trail::Busy,
            _ if self.installed == version || self.staged.is_some() => Trail::Flashed,
            _ => Trail::Cold,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn running(images: &[Option<&str>]) -> Evidence {
        let task = |(number, image): (usize, &Option<&str>)| RunningUpdate {
            uri: format!("/{number}"),
            image: image.map(Into::into),
        };
        Evidence {
            running: images.iter().enumerate().map(task).collect(),
            staged: Some("2".into()),
            installed: "1".into(),
        }
    }

    #[test]
    fn nothing_is_restarted_or_submitted_while_any_update_runs() {
        let evidence = running(&[Some("other")]);
        assert!(matches!(evidence.opening("2"), Opening::AwaitOther(_)));
        assert_eq!(evidence.trail("2", |image| image == "ours"), Trail::Busy);
    }

    #[test]
    fn a_task_is_adopted_only_if_no_other_could_be_ours() {
        assert_eq!(running(&[Some("other"), None]).trail("2", |image| image == "ours"), Trail::Follow("/1".into()));
        assert_eq!(running(&[Some("ours"), None]).trail("2", |image| image == "ours"), Trail::Busy);
    }
}
