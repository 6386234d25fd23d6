//! Lets flags be written as Go programs take them, so that existing manifests work unchanged.

use std::ffi::OsString;

use clap::{Arg, ArgAction, Command};
use davit_contract::parse_bool;

/// Turns `-name` into `--name` wherever a subcommand has a flag of that name.
pub fn with_two_dashes(parser: &Command, arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let names: Vec<_> =
        parser.get_subcommands().flat_map(Command::get_arguments).filter_map(Arg::get_long).chain(["help"]).collect();
    let rewrite = |argument: OsString| match argument.to_str().and_then(|text| text.strip_prefix('-')) {
        Some(flag) if names.contains(&flag.split('=').next().unwrap_or_default()) => format!("--{flag}").into(),
        _ => argument,
    };
    arguments.map(rewrite).collect()
}

pub trait Switch {
    /// Makes the flag a Go boolean, which is written `--name` or `--name=false` and never takes a separate value.
    fn switch(self, default: Option<&str>) -> Self;
}

impl Switch for Arg {
    fn switch(self, default: Option<&str>) -> Self {
        let optional = self.action(ArgAction::Set).required(false).default_values(default.map(str::to_owned));
        optional
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .value_name("BOOL")
            .value_parser(parse_bool)
    }
}
