//! Executes a plan in the target cluster, and rolls it back if that fails.

use anyhow::{Context, Result, anyhow, bail};
use futures::future::join_all;
use kube::{ResourceExt, api::DynamicObject};

use crate::{
    Report,
    cluster::{Cluster, Refused},
    compare::lost_field,
    object::{Uids, uid},
    pause,
    plan::{Plan, Step},
};

/// How many requests are sent at once. Each batch is awaited whole, so no request is in flight during a rollback.
const BATCH: usize = 8;

pub async fn execute(plan: &Plan<'_>, target: &Cluster, report: &mut Report<'_>) -> Result<()> {
    let mut progress = Progress { target, uids: plan.uids.clone(), copies: Vec::new(), uncertain: Vec::new() };
    let Err(cause) = progress.advance(plan, report).await else { return Ok(()) };
    match progress.roll_back(report).await {
        Ok(()) => bail!("{cause:#}\nwhat this move created has been removed"),
        Err(rollback_error) => bail!(
            "{cause:#}\nwhat this move created could not all be removed: {rollback_error:#}\n\
             run the command again to finish the move"
        ),
    }
}

/// A step, and the copy of its object in the target.
struct Copied<'a> {
    step: &'a Step<'a>,
    copy: DynamicObject,
}

struct Progress<'a> {
    target: &'a Cluster,
    uids: Uids,
    /// The copies that exist in the target, owners first.
    copies: Vec<Copied<'a>>,
    /// The steps whose create request failed in a way that leaves open whether the object exists.
    uncertain: Vec<&'a Step<'a>>,
}

impl<'a> Progress<'a> {
    async fn advance(&mut self, plan: &'a Plan<'a>, report: &mut Report<'_>) -> Result<()> {
        for batch in plan.waves.iter().flat_map(|wave| wave.chunks(BATCH)) {
            self.create(batch, report).await?;
        }
        for batch in self.copies.chunks(BATCH) {
            await_all(batch.iter().map(|copied| self.set_status(copied.step))).await?;
        }
        // Owners are activated last, because the controller of an active owner starts to reconcile what it owns.
        let ready: Vec<_> = self.copies.iter().rev().filter(|copied| !copied.step.stays_paused).collect();
        for batch in ready.chunks(BATCH) {
            await_all(batch.iter().map(|copied| self.activate(copied))).await?;
            batch.iter().for_each(|copied| report.detail(&format!("activated {}", copied.step.id)));
        }
        Ok(())
    }

    async fn create(&mut self, batch: &'a [Step<'a>], report: &mut Report<'_>) -> Result<()> {
        let replies = join_all(batch.iter().map(|step| async {
            let wanted = pause::paused_copy(step.original, &self.uids);
            match step.unfinished {
                Some(copy) => Ok((copy.clone(), None)),
                None => self.target.create(step.id, &wanted).await.map(|copy| {
                    let lost = lost_field(&wanted.data, &copy.data);
                    (copy, lost)
                }),
            }
        }));
        let mut failure = None;
        for (step, reply) in batch.iter().zip(replies.await) {
            let problem = match reply {
                Ok((copy, lost)) => {
                    if step.creates() {
                        report.detail(&format!("created {}", step.id));
                    }
                    self.uids.insert(uid(step.original).into(), uid(&copy).into());
                    self.copies.push(Copied { step, copy });
                    lost.map(|field| {
                        anyhow!("the target did not keep {field:?}; is its CustomResourceDefinition older?")
                    })
                }
                Err(cause) => {
                    self.uncertain.extend((!cause.is::<Refused>()).then_some(step));
                    Some(cause)
                }
            };
            failure = failure.or(problem.map(|cause| cause.context(format!("cannot create {}", step.id))));
        }
        failure.map_or(Ok(()), Err)
    }

    async fn set_status(&self, step: &Step<'_>) -> Result<()> {
        if let Some(status) = step.original.data.get("status") {
            self.target
                .set_status(step.id, status)
                .await
                .with_context(|| format!("cannot set the status of {}", step.id))?;
        }
        Ok(())
    }

    async fn activate(&self, Copied { step, copy }: &Copied<'_>) -> Result<()> {
        let patch = pause::activating_patch(step.original, copy, &self.uids);
        self.target.patch(step.id, &patch).await.map(drop).with_context(|| format!("cannot activate {}", step.id))
    }

    /// Pauses every copy, and then deletes those that this move created. Deleting sooner could take the claim from an
    /// active Server.
    async fn roll_back(mut self, report: &mut Report<'_>) -> Result<()> {
        for &step in &self.uncertain {
            let found = self.target.get(step.id).await.with_context(|| format!("cannot read {}", step.id))?;
            self.copies.extend(found.filter(pause::is_paused).map(|copy| Copied { step, copy }));
        }
        for batch in self.copies.chunks(BATCH) {
            await_all(batch.iter().map(|copied| self.pause(copied))).await?;
        }
        let created = self.copies.iter().rev().filter(|copied| copied.step.creates());
        // Deletion stops at a failure, so that the remaining copies keep their owners and a later move can finish them.
        for Copied { step, copy } in created {
            self.target.delete(step.id, uid(copy)).await.with_context(|| format!("cannot remove {}", step.id))?;
            report.detail(&format!("removed {}", step.id));
        }
        Ok(())
    }

    async fn pause(&self, Copied { step, copy }: &Copied<'_>) -> Result<()> {
        let failed = || format!("cannot pause {}", step.id);
        let live = self.target.get(step.id).await.with_context(failed)?.filter(|live| uid(live) == uid(copy));
        if live.is_some_and(|live| !pause::is_paused(&live) || !live.finalizers().is_empty()) {
            self.target.patch(step.id, &pause::pausing_patch()).await.with_context(failed)?;
        }
        Ok(())
    }
}

/// Waits for every request, even if one fails, and returns the first error.
async fn await_all(requests: impl Iterator<Item = impl Future<Output = Result<()>>>) -> Result<()> {
    join_all(requests).await.into_iter().collect()
}
