//! Sets up logging, with the flags that controller-runtime's zap logger takes.

use std::io::{IsTerminal, stderr};

use clap::ValueEnum;
use davit_controller::SetVerbosity;
use davit_gate::AUDIT;
use davit_servers::DroppedLines;
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{
    filter::Targets,
    fmt::{self, MakeWriter},
    prelude::*,
    reload,
};

use super::go_flags::Switch;

/// How many lines may wait for stderr, in each of the two queues. Further lines are dropped and counted.
const QUEUED_LINES: usize = 8192;

#[derive(clap::Args)]
#[command(next_help_heading = "Logging")]
#[group(skip)]
pub struct Args {
    /// debug, info or error; a number above zero means debug
    #[arg(long, value_name = "LEVEL", default_value = "info", value_parser = parse_level)]
    zap_log_level: LevelFilter,
    /// The format of the log
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    zap_encoder: Option<Format>,
    /// If false, the default format is json
    #[arg(long, switch = Some("true"))]
    zap_devel: bool,
    /// Has no effect: the log has no stack traces
    #[arg(long, value_name = "LEVEL")]
    zap_stacktrace_level: Option<String>,
    /// Has no effect: times are RFC 3339
    #[arg(long, value_name = "ENCODING")]
    zap_time_encoding: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Console,
    Json,
}

fn parse_level(text: &str) -> Result<LevelFilter, String> {
    match text.to_lowercase().as_str() {
        "error" | "panic" => Ok(LevelFilter::ERROR),
        "warn" => Ok(LevelFilter::WARN),
        "info" => Ok(LevelFilter::INFO),
        "debug" => Ok(LevelFilter::DEBUG),
        number if number.parse::<u8>().is_ok_and(|verbosity| verbosity > 0) => Ok(LevelFilter::DEBUG),
        _ => Err("expected debug, info, warn, error or a number above zero".into()),
    }
}

/// The operator's log, which two threads write to stderr so that a stalled reader blocks nothing else.
pub struct Log {
    pub set_verbosity: SetVerbosity,
    pub dropped_lines: DroppedLines,
    /// Dropping these writes out the lines that are still queued, and gives up after a second each.
    pub flush_guards: [WorkerGuard; 2],
}

impl Args {
    pub fn init(&self) -> Log {
        let usual = self.zap_log_level;
        let format = self.zap_encoder.unwrap_or(if self.zap_devel { Format::Console } else { Format::Json });
        // Audit lines have their own queue, so that a flood of ordinary lines cannot push them out.
        let [(ordinary, ordinary_guard), (audit, audit_guard)] =
            [QUEUED_LINES; 2].map(|limit| NonBlockingBuilder::default().buffered_lines_limit(limit).finish(stderr()));
        let counters = [("log", ordinary.error_counter()), ("audit", audit.error_counter())];
        let set_level = install(usual, format, audit.with_filter(|line| line.target() == AUDIT).or_else(ordinary));
        Log {
            set_verbosity: Box::new(move |verbosity| match verbosity {
                0..4 => set_level(usual),
                4..6 => set_level(LevelFilter::DEBUG),
                6.. => set_level(LevelFilter::TRACE),
            }),
            dropped_lines: Box::new(move || counters.iter().map(|(name, it)| (*name, it.dropped_lines())).collect()),
            flush_guards: [ordinary_guard, audit_guard],
        }
    }
}

/// Starts logging for a command that a person watches in a terminal.
pub fn to_console(level: LevelFilter) {
    let _ = install(level, Format::Console, stderr);
}

/// Installs the logger. Only Davit's own crates log, since libraries can quote requests that contain secrets.
fn install<W>(level: LevelFilter, format: Format, writer: W) -> impl Fn(LevelFilter) + Send + Sync + 'static
where
    W: for<'a> MakeWriter<'a> + Send + Sync + 'static,
{
    let layer = fmt::layer().with_writer(writer).with_target(false);
    let layer = match format {
        Format::Console => layer.with_ansi(stderr().is_terminal()).boxed(),
        Format::Json => layer.json().flatten_event(true).boxed(),
    };
    let ours = |level| Targets::new().with_target("davit", level).with_target(AUDIT, LevelFilter::INFO);
    let (filter, handle) = reload::Layer::new(ours(level));
    tracing_subscriber::registry().with(layer).with(filter).init();
    move |level| handle.reload(ours(level)).expect("the subscriber is never dropped")
}
