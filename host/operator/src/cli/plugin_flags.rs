//! Turns the bundled plugins' settings into flags of `davit run`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use clap::{Arg, ArgMatches, Command};
use davit_contract::{Manifest, Setting, SettingError, SettingType, parse_duration};
use davit_lifecycle::SettingValues;

use super::go_flags::Switch;

/// Returns one setting for each name. Plugins that declare the same name share one flag.
fn settings(manifests: &[Manifest]) -> impl Iterator<Item = &Setting> {
    let by_name: BTreeMap<_, _> =
        manifests.iter().flat_map(|manifest| &manifest.settings).map(|setting| (&setting.name, setting)).collect();
    by_name.into_values()
}

pub fn add_to(command: Command, manifests: &[Manifest]) -> Command {
    let off: Vec<_> = manifests.iter().filter(|it| it.off_by_default).map(|it| it.name.as_str()).collect();
    let command = command.mut_arg("plugins", |flag| {
        let help =
            format!("{}; by default all but {}", flag.get_help().expect("it has a doc comment"), off.join(" and "));
        flag.help(help)
    });
    command.next_help_heading("Settings of the bundled plugins").args(settings(manifests).map(flag))
}

fn flag(setting: &Setting) -> Arg {
    let mut help = setting.help.clone();
    help.extend(setting.default.iter().map(|default| format!(" [default: {default}]")));
    help.extend(setting.env.iter().map(|variable| format!(" [env: {variable}]")));
    let flag = Arg::new(setting.name.clone()).long(setting.name.clone()).help(help);
    match setting.r#type {
        SettingType::Text => flag.value_name("TEXT"),
        SettingType::File => flag.value_name("FILE"),
        SettingType::Boolean => flag.switch(None),
        SettingType::Number => flag.value_name("NUMBER").value_parser(clap::value_parser!(u32)),
        SettingType::Duration => flag.value_name("DURATION").value_parser(parse_duration),
    }
}

/// Collects the settings from their flags and from `assignments`, which are the values of `--set`.
pub fn values(matches: &ArgMatches, manifests: &[Manifest], assignments: &[String]) -> Result<SettingValues> {
    let mut values = SettingValues::default();
    for setting in settings(manifests) {
        let given = matches.get_raw(&setting.name).and_then(Iterator::last);
        values.shared.extend(given.map(|text| (setting.name.clone(), text.to_string_lossy().into_owned())));
    }
    for assignment in assignments {
        let parts = assignment.split_once('=').and_then(|(name, value)| Some((name.split_once('.')?, value)));
        let ((plugin, key), value) = parts.context("--set takes plugin.key=value")?;
        values.own.entry(plugin.into()).or_default().insert(key.into(), value.into());
    }
    Ok(values)
}

/// Fails at start-up on a missing or malformed setting, which would otherwise keep a bundled plugin waiting for ever.
pub fn check(values: &SettingValues, manifest: &Manifest, may_be_replaced: bool) -> Result<()> {
    let plugin = &manifest.name;
    if let Some(key) = values.undeclared(manifest).next().filter(|_| !may_be_replaced) {
        bail!("--set {plugin}.{key}: the plugin has no such setting; see `davit plugin inspect {plugin}`");
    }
    match values.resolve(manifest) {
        Ok(_) => Ok(()),
        Err(SettingError::Missing { name, help }) => bail!("--{name} is required by the plugin {plugin} ({help})"),
        Err(SettingError::Malformed { name, cause }) => bail!("--{name}: {cause}"),
    }
}
