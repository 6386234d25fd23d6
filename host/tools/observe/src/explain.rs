//! `davit explain`: one object's state, what the plugins have done with it, and what they do next.

use std::{
    collections::BTreeMap,
    io::{Write, stdout},
};

use anyhow::{Context, Result, anyhow, ensure};
use davit_api::{InquiryStatus, Pass};
use davit_cluster::Cluster;
use davit_common::{kubernetes::Connection, text::printable};
use davit_contract::ObjectRef;
use jiff::Timestamp;
use serde::Serialize;

use crate::{
    Output,
    fight::{self, Fight},
    inquiry, kinds, printable_lines,
    row::Row,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  davit explain server/node-1
  davit explain scl/database -n team-a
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
    passes: Vec<Pass>,
}

pub async fn run(args: Args) -> Result<()> {
    let parts = args.name.as_deref().map(|name| (args.object.as_str(), name)).or(args.object.split_once('/'));
    let (kind, name) = parts.context("name the object as KIND/NAME, such as server/node-1")?;
    let client = args.connection.connect().await?;
    let (kind, is_namespaced) = kinds::resolve(&client, kind).await?;
    let namespace = args.namespace.as_deref().unwrap_or(client.default_namespace());
    let (object, cluster) = (kind.object(is_namespaced.then_some(namespace), name), Cluster::new(client));
    if let Some(id) = args.trace {
        return Ok(stdout().write_all(&inquiry::trace(&cluster, &object, id).await?)?);
    }
    let explanation = Explanation::of(&cluster, &object).await?;
    ensure!(explanation.now.is_some() || !explanation.passes.is_empty(), "{object} does not exist, and has no history");
    Ok(match args.output {
        Output::Json => writeln!(stdout(), "{}", serde_json::to_string_pretty(&explanation)?),
        Output::Text => write!(stdout(), "{}", explanation.render()),
    }?)
}

impl Explanation {
    pub(crate) async fn of(cluster: &Cluster, target: &ObjectRef) -> Result<Self> {
        let json = cluster.get(target).await.map_err(|error| anyhow!(printable(error)))?;
        let now =
            json.map(|json| serde_json::from_slice(&json)).transpose()?.map(|object| Row::new(target.clone(), &object));
        let InquiryStatus { replica, passes, outlook, .. } =
            inquiry::ask(cluster, target, None).await?.unwrap_or_default();
        let object = target.to_string();
        Ok(Self { fights: fight::find(&object, &passes, Timestamp::now()), object, now, replica, outlook, passes })
    }

    fn render(&self) -> String {
        let mut lines = vec![match &self.now {
            None => format!("{} does not exist", self.object),
            Some(Row { state, power, claim, .. }) => {
                let claim = claim.as_ref().map(|claim| format!("claimed by {claim}")).unwrap_or_default();
                let facts: Vec<_> =
                    [state, power, &claim].into_iter().filter(|it| !it.is_empty()).map(String::as_str).collect();
                format!("{}: {}", self.object, facts.join(", ")).trim_end_matches(": ").into()
            }
        }];
        if let Some(Row { ready: Some(is_ready), reason, message, .. }) = &self.now {
            lines.push(format!("{} ({reason}): {message}", if *is_ready { "Ready" } else { "Not ready" }));
        }
        for Fight { field, sides } in &self.fights {
            let opponent = (sides.len() == 1).then_some("a writer outside the operator sets it back");
            let sides: Vec<_> = sides.iter().map(String::as_str).chain(opponent).collect();
            lines.push(format!("Writers keep undoing each other at {field}: {}", sides.join(", and ")));
        }
        let Some(replica) = &self.replica else {
            lines.push(
                "No operator answers: none is running, none holds the Lease, or it lacks the RBAC for Inquiries."
                    .into(),
            );
            return printable_lines(lines);
        };
        lines.extend([String::new(), format!("History, as {replica} remembers it")]);
        lines.extend(self.passes.iter().flat_map(|pass| self.render_pass(pass)));
        lines.extend([String::new(), "Now".into()]);
        lines.extend(self.outlook.iter().map(|(plugin, outlook)| format!("  {plugin} {outlook}")));
        lines.extend(self.outlook.is_empty().then(|| "  no plugin reconciles this kind".into()));
        printable_lines(lines)
    }

    fn render_pass(
        &self,
        Pass { id, time, plugin, version, object, woken_by, effects, outcome }: &Pass,
    ) -> Vec<String> {
        let other = if *object == self.object { String::new() } else { format!(" for {object}") };
        let mut lines = vec![format!("  {time:.0}  #{id} {plugin} {version}{other}, woken by {woken_by}")];
        for act in effects {
            lines.push(format!("      {}", act.effect));
            lines.extend(act.fields.iter().map(|(field, value)| format!("          {field} = {value}")));
            lines.extend(act.error.iter().map(|error| format!("          failed: {error}")));
        }
        lines.extend((outcome != "done" || effects.is_empty()).then(|| format!("      {outcome}")));
        lines
    }
}
