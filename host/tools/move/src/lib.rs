//! `davit move`: copies the objects of the metal API group from a source cluster to a target cluster.
//!
//! An operator may be running in the target, and would power off a Server whose claim has not arrived. So every object
//! is created paused, and none is activated until all are there. `plan` decides what to write, and `copy` writes it, or
//! rolls back after a failure.

mod cluster;
mod compare;
mod copy;
mod object;
mod pause;
mod plan;

use std::{
    collections::BTreeSet,
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, bail, ensure};

use self::{cluster::Cluster, object::Objects, plan::Plan};
use davit_common::text::printable;

const PROBLEMS_SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// The cluster to copy from, which is only read
    #[arg(long, value_name = "FILE")]
    source_kubeconfig: PathBuf,
    /// The cluster to copy to
    #[arg(long, value_name = "FILE")]
    target_kubeconfig: PathBuf,
    /// Copy only this namespace's objects; cluster-scoped objects are always copied
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    /// Check and list what would be copied, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Name each object as it is handled
    #[arg(long)]
    verbose: bool,
}

pub async fn run(args: Args) -> Result<()> {
    run_on(args, &mut io::stdout()).await
}

/// Runs the command with its report going to `output`.
pub async fn run_on(args: Args, output: &mut (dyn Write + Send)) -> Result<()> {
    let mut report = Report { output, is_verbose: args.verbose || args.dry_run };
    let namespace = args.namespace.as_deref().filter(|namespace| !namespace.is_empty());
    let originals = read_source(&args, namespace).await.context("in the source")?;
    let (target, present, mut problems) = read_target(&args, &originals).await.context("in the target")?;
    let plan = match Plan::new(&originals, &present, namespace) {
        Ok(plan) if problems.is_empty() => plan,
        planned => {
            problems.extend(planned.err().unwrap_or_default());
            bail!("nothing was moved:{}", indented_list(&problems));
        }
    };
    for warning in &plan.warnings {
        report.print(&format!("warning: {warning}"));
    }
    for id in &plan.equal {
        report.detail(&format!("skipped {id}, which is there already"));
    }
    let new = plan.steps().filter(|step| step.creates()).count();
    let (unfinished, equal) = (plan.steps().count() - new, plan.equal.len());
    if args.dry_run {
        for step in plan.steps() {
            let verb = if step.creates() { "create" } else { "finish" };
            report.detail(&format!("would {verb} {}", step.id));
        }
        report.print(&format!("dry run: {new} to create, {unfinished} to finish, {equal} there already"));
    } else {
        copy::execute(&plan, &target, &mut report).await?;
        report.print(&format!("{new} created, {unfinished} finished, {equal} there already"));
    }
    Ok(())
}

async fn read_source(args: &Args, namespace: Option<&str>) -> Result<Objects> {
    let source = Cluster::connect(&args.source_kubeconfig).await?;
    ensure!(source.serves("Server"), "the metal CustomResourceDefinitions are not installed");
    if let Some(namespace) = namespace {
        ensure!(source.namespace(namespace).await?.is_some(), "namespace {namespace:?} does not exist");
    }
    source.objects(namespace).await
}

/// Connects to the target and lists its objects. Also returns a message for each CRD or namespace that the originals
/// need and the target lacks.
async fn read_target(args: &Args, originals: &Objects) -> Result<(Cluster, Objects, Vec<String>)> {
    let target = Cluster::connect(&args.target_kubeconfig).await?;
    let kinds: BTreeSet<_> = originals.keys().map(|id| &id.kind).collect();
    let unserved = kinds.into_iter().filter(|kind| !target.serves(kind));
    let mut missing: Vec<_> =
        unserved.map(|kind| format!("the target has no CustomResourceDefinition for {kind}")).collect();
    for name in originals.keys().filter_map(|id| id.namespace.as_ref()).collect::<BTreeSet<_>>() {
        match target.namespace(name).await? {
            None => missing.push(format!("the target has no namespace {name}")),
            Some(namespace) if namespace.deletion_timestamp.is_some() => {
                missing.push(format!("namespace {name} is being deleted in the target"));
            }
            Some(_) => {}
        }
    }
    let present = target.objects(None).await?;
    Ok((target, present, missing))
}

/// Puts each problem on an indented line of its own, up to [`PROBLEMS_SHOWN`] of them.
fn indented_list(problems: &[String]) -> String {
    let (shown, hidden) = problems.split_at(problems.len().min(PROBLEMS_SHOWN));
    let rest = (!hidden.is_empty()).then(|| format!("and {} more", hidden.len()));
    shown.iter().chain(&rest).map(|problem| format!("\n  {}", printable(problem))).collect()
}

/// Prints the command's progress.
struct Report<'a> {
    output: &'a mut (dyn Write + Send),
    is_verbose: bool,
}

impl Report<'_> {
    fn print(&mut self, line: &str) {
        // A closed pipe is no reason to abandon a move.
        writeln!(self.output, "{}", printable(line)).ok();
    }

    fn detail(&mut self, line: &str) {
        if self.is_verbose {
            self.print(line);
        }
    }
}
