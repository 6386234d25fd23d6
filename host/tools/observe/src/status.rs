//! `davit status`: prints an overview of the fleet, its rollouts, plugins and Policies.

use std::{
    io::{IsTerminal, Write, stdout},
    time::Duration,
};

use anyhow::Result;
use davit_common::{kubernetes::Connection, text::table};

use crate::{
    Output,
    fleet::Fleet,
    overview::{Overview, PluginRow, PolicyRow, Rollout},
    printable_lines,
    problem::{Affected, Problem},
};

const REFRESH: Duration = Duration::from_secs(1);
const MAX_ROWS: usize = 20;
const MAX_EXAMPLES: usize = 3;
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  davit status --watch\n  davit status -o json | jq .bmcs")]
pub struct Args {
    /// Print the status again whenever it changes
    #[arg(short, long)]
    watch: bool,
    /// The output format; JSON is one line, in which no list is cut short
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Output,
    /// Leave out the claims and maintenances of other namespaces
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> Result<()> {
    let fleet = Fleet::watch(args.connection.connect().await?).await?;
    let mut shown = String::new();
    loop {
        let mut rows = fleet.rows().clone();
        rows.retain(|key, _| key.namespace.is_none() || args.namespace.is_none() || key.namespace == args.namespace);
        let overview = Overview::of(&fleet, &rows);
        let (text, lead) = match args.output {
            Output::Json => (serde_json::to_string(&overview)? + "\n", ""),
            Output::Text if args.watch && stdout().is_terminal() => (render(&overview), CLEAR_SCREEN),
            Output::Text => (render(&overview), if shown.is_empty() { "" } else { "\n" }),
        };
        if text != shown {
            write!(stdout(), "{lead}{text}")?;
            shown = text;
        }
        if !args.watch {
            return Ok(());
        }
        tokio::time::sleep(REFRESH).await;
    }
}

fn render(Overview { stale, operator, servers, rollouts, plugins, policies, problems, .. }: &Overview) -> String {
    let states: Vec<_> = servers.iter().map(|(state, count)| format!("{count} {state}")).collect();
    let mut lines = vec![match (stale, operator) {
        (Some(cause), _) => format!("Warning: {cause}"),
        (None, Some(replica)) => format!("Operator: {replica}"),
        (None, None) => "Operator: unknown, since you may not list Leases".into(),
    }];
    lines.push(format!("Servers: {}", if states.is_empty() { "none".into() } else { states.join(", ") }));
    for (heading, is_waiting) in [("Needs attention", false), ("Waiting", true)] {
        let chosen = Vec::from_iter(problems.iter().filter(|it| it.is_waiting == is_waiting).flat_map(problem));
        lines.extend((!chosen.is_empty()).then(|| [String::new(), heading.into()]).into_iter().flatten().chain(chosen));
    }
    let rollout = |Rollout { row, done, total }: &Rollout| {
        let filled = (10 * done / total.max(&1)).clamp(0, 10) as usize;
        vec![row.key().to_string(), format!("[{:-<10}]", "#".repeat(filled)), row.reason.clone(), row.message.clone()]
    };
    let is_plain = |it: &&PluginRow| {
        it.row.reason == "Running" && it.source.as_deref() == Some("bundled") && it.notes().is_empty()
    };
    let (plain, notable): (Vec<_>, Vec<_>) = plugins.iter().partition(is_plain);
    for (heading, rows) in [
        ("Rollouts", rollouts.iter().map(rollout).collect::<Vec<_>>()),
        ("Policies", policies.iter().flat_map(holds).collect()),
        ("Plugins", notable.into_iter().map(plugin).collect()),
    ] {
        if !rows.is_empty() {
            lines.extend([String::new(), heading.into()].into_iter().chain(table(&rows[..rows.len().min(MAX_ROWS)])));
        }
        lines.extend(
            (rows.len() > MAX_ROWS).then(|| format!("  and {} more; -o json lists them all", rows.len() - MAX_ROWS)),
        );
    }
    lines.extend([String::new(), format!("Bundled plugins that run without a fault: {}", plain.len())]);
    printable_lines(lines)
}

/// The cause, and its first few objects.
fn problem(problem: &Problem) -> Vec<String> {
    let Problem { cause, objects, .. } = problem;
    let extent = if objects.len() > 1 { format!(": {}", problem.extent()) } else { String::new() };
    let examples = objects.iter().take(MAX_EXAMPLES).map(|Affected { object, machine, reason, message }| {
        let machine = machine.as_ref().map(|machine| format!(", {machine}")).unwrap_or_default();
        format!("    {object} ({reason}{machine}): {message}")
    });
    let more = objects.len().checked_sub(MAX_EXAMPLES).filter(|more| *more > 0);
    let more = more.map(|more| format!("    and {more} more; -o json lists them all"));
    [format!("  {cause}{extent}")].into_iter().chain(examples).chain(more).collect()
}

fn plugin(plugin: &PluginRow) -> Vec<String> {
    let [version, source] = [&plugin.version, &plugin.source].map(|text| text.clone().unwrap_or("-".into()));
    vec![plugin.row.name.clone(), version, source, plugin.state().into(), plugin.notes().join("; ")]
}

fn holds(policy: &PolicyRow) -> Vec<Vec<String>> {
    let title = format!("{} {}", policy.name, policy.effect());
    policy.holding.iter().map(|it| vec![title.clone(), it.rule.clone(), it.object.clone(), it.effect.clone()]).collect()
}
