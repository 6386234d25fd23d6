//! `davit explain`: one object's state, what the plugins have done with it, and what they do next.

use std::{
    collections::BTreeMap,
    io::{Write, stdout},
};

use anyhow::{Context, Result, anyhow, ensure};
use davit_api::{InquiryStatus, Pass};
use davit_cluster::Cluster;
use davit_common::{
    kubernetes::Connection,
    text::{printable, table},
};
use davit_contract::ObjectRef;
use jiff::{SignedDuration, Timestamp};
use kube::Client;
use serde::Serialize;

use crate::{
    Output, events,
    fight::{self, Fight},
    inquiry, kinds, printable_lines,
    row::Row,
    timeline::{self, Entry},
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  davit explain server/node-1
  davit explain scl/database -n team-a
  davit explain server/node-1 --details
  davit explain server/node-1 --trace 42 > trace.json")]
pub struct Args {
    /// The object; its kind may be a plural or a short name, as for kubectl
    #[arg(value_name = "KIND/NAME")]
    object: String,
    /// The name, if it is not given after a slash
    #[arg(hide = true)]
    name: Option<String>,
    /// The object's namespace; by default the context's
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// Also print each pass of a plugin, with its number and the fields that it wrote
    #[arg(long)]
    details: bool,
    /// Print the trace of this pass instead, for `davit plugin replay`
    #[arg(long, value_name = "NUMBER")]
    trace: Option<i64>,
    #[arg(short, long, value_name = "FORMAT", default_value = "text", conflicts_with = "trace")]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Serialize)]
pub struct Explanation {
    object: String,
    /// The object's current state, or `None` if it does not exist.
    now: Option<Row>,
    /// The replica that answered, or `None` if no operator did.
    replica: Option<String>,
    outlook: BTreeMap<String, String>,
    fights: Vec<Fight>,
    history: Vec<Entry>,
    /// The time before which only Events are left of the object's history, if the object is older than that.
    since: Option<Timestamp>,
    /// Why the history is incomplete, other than by its age.
    gaps: Vec<&'static str>,
    passes: Vec<Pass>,
}

/// The leader's answer, or why there is none.
pub(crate) type Answer = Result<InquiryStatus, &'static str>;

pub(crate) const NO_OPERATOR: &str =
    "No operator answers: none is running, none holds the Lease, or it lacks the RBAC for Inquiries.";
const NO_EVENTS: &str = "You may not list Events, so what earlier leaders did is missing.";

pub async fn run(args: Args) -> Result<()> {
    let parts = args.name.as_deref().map(|name| (args.object.as_str(), name)).or(args.object.split_once('/'));
    let (kind, name) = parts.context("name the object as KIND/NAME, such as server/node-1")?;
    let client = args.connection.connect().await?;
    let (kind, is_namespaced) = kinds::resolve(&client, kind).await?;
    let namespace = args.namespace.as_deref().unwrap_or(client.default_namespace());
    let (object, cluster) = (kind.object(is_namespaced.then_some(namespace), name), Cluster::new(client.clone()));
    if let Some(id) = args.trace {
        return Ok(stdout().write_all(&inquiry::trace(&cluster, &object, id).await?)?);
    }
    let answer = inquiry::ask(&cluster, &object, None).await?.ok_or(NO_OPERATOR);
    let explanation = Explanation::of(&client, &cluster, &object, answer).await?;
    let is_known = explanation.now.is_some() || !explanation.passes.is_empty() || !explanation.history.is_empty();
    ensure!(is_known, "{object} does not exist, and has no history");
    Ok(match args.output {
        Output::Json => writeln!(stdout(), "{}", serde_json::to_string_pretty(&explanation)?),
        Output::Text => write!(stdout(), "{}", explanation.render(args.details)),
    }?)
}

impl Explanation {
    pub(crate) async fn of(client: &Client, cluster: &Cluster, target: &ObjectRef, answer: Answer) -> Result<Self> {
        let json = cluster.get(target).await.map_err(|error| anyhow!(printable(error)))?;
        let now =
            json.map(|json| serde_json::from_slice(&json)).transpose()?.map(|object| Row::new(target.clone(), &object));
        let created = now.as_ref().and_then(|row| row.created);
        let own = events::of(client, target).await?;
        let gaps = answer.as_ref().err().copied().into_iter().chain(own.is_none().then_some(NO_EVENTS)).collect();
        let mut events = own.unwrap_or_default();
        // What happens to a claim is told of its Server.
        if let Some(server) =
            now.iter().filter(|row| row.kind == "ServerClaim").find_map(|it| it.links.machine.as_ref())
        {
            let of_server = events::of(client, server).await?.into_iter().flatten();
            events.extend(of_server.filter(|event| Some(event.sentence.time) >= created));
        }
        let InquiryStatus { replica, passes, outlook, since, .. } = answer.unwrap_or_default();
        // A creationTimestamp is a whole second.
        let since = since.filter(|since| created.is_none_or(|it| it + SignedDuration::from_secs(1) <= *since));
        let object = target.to_string();
        let (history, fights) =
            (timeline::merge(&object, created, &passes, &events), fight::find(&object, &passes, Timestamp::now()));
        Ok(Self { object, now, replica, outlook, fights, history, since, gaps, passes })
    }

    fn render(&self, has_details: bool) -> String {
        let mut lines = self.now.as_ref().map_or_else(|| vec![format!("{} does not exist", self.object)], render_state);
        for Fight { field, sides } in &self.fights {
            let opponent = (sides.len() == 1).then_some("a writer outside the operator sets it back");
            let sides: Vec<_> = sides.iter().map(String::as_str).chain(opponent).collect();
            lines.push(format!("Writers keep undoing each other at {field}: {}", sides.join(", and ")));
        }
        lines.extend([String::new(), "History".into()]);
        let cut = self.since.map(|since| format!("Before {since:.0}, only the Events that have not expired are left."));
        lines.extend(self.gaps.iter().map(|gap| (*gap).into()).chain(cut).map(|gap: String| format!("  {gap}")));
        for Entry { time, text, is_warning, count, passes } in &self.history {
            let repeats = if *count > 1 { format!(" ({count} times)") } else { String::new() };
            lines.push(format!("  {time:.0} {} {text}{repeats}", if *is_warning { '!' } else { ' ' }));
            let details = self.passes.iter().filter(|pass| has_details && passes.contains(&pass.id));
            lines.extend(details.flat_map(|pass| self.render_pass(pass)));
        }
        if self.replica.is_some() {
            lines.extend([String::new(), "Now".into()]);
            lines.extend(self.outlook.iter().map(|(plugin, outlook)| format!("  {plugin} {outlook}")));
            lines.extend(self.outlook.is_empty().then(|| "  no plugin reconciles this kind".into()));
        }
        printable_lines(lines)
    }

    fn render_pass(&self, pass: &Pass) -> Vec<String> {
        let Pass { id, plugin, version, object, woken_by, effects, outcome, .. } = pass;
        let other = if *object == self.object { String::new() } else { format!(" for {object}") };
        let mut lines = vec![format!("      #{id} {plugin} {version}{other}, woken by {woken_by}")];
        for act in effects {
            lines.push(format!("        {}", act.effect));
            lines.extend(act.fields.iter().map(|(field, value)| format!("          {field} = {value}")));
            let word = if act.is_conflict { "to be tried again" } else { "failed" };
            lines.extend(act.error.iter().map(|error| format!("          {word}: {error}")));
        }
        lines.extend((outcome != "done").then(|| format!("        {outcome}")));
        lines
    }
}

fn render_state(row: &Row) -> Vec<String> {
    let mut lines = vec![format!("{}: {}", row.key(), row.headline()).trim_end_matches(": ").into()];
    let readiness =
        |is_ready| format!("{} ({}): {}", if is_ready { "Ready" } else { "Not ready" }, row.reason, row.message);
    lines.extend(row.ready.map(readiness));
    let health = row.health.iter().map(|it| vec!["Health".into(), format!("{}: {}", it.reason, it.message)]);
    let facts = row.facts.iter().map(|fact| vec![fact.name.into(), fact.value.clone()]);
    lines.extend(table(&Vec::from_iter(facts.chain(health))));
    lines
}
