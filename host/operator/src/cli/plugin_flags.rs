//! Turns the bundled plugins' settings into flags of `davit run`.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result, bail};
use clap::{Arg, ArgAction, ArgMatches, Command};
use davit_contract::{Flag, Manifest, Setting, SettingError, SettingType, parse_duration};
use davit_lifecycle::SettingValues;

use super::go_flags::Switch;

/// Returns one setting for each name. Plugins that declare the same name share one flag.
fn settings(manifests: &[Manifest]) -> impl Iterator<Item = &Setting> {
    let by_name: BTreeMap<_, _> =
        manifests.iter().flat_map(|manifest| &manifest.settings).map(|setting| (&setting.name, setting)).collect();
    by_name.into_values()
}

fn behaviour<'a>(setting: &Setting, manifests: &'a [Manifest]) -> Option<&'a Flag> {
    manifests.iter().flat_map(|manifest| &manifest.flags).find(|flag| flag.setting == setting.name)
}

pub fn add_to(command: Command, manifests: &[Manifest]) -> Command {
    let off: Vec<_> = manifests.iter().filter(|it| it.off_by_default).map(|it| it.name.as_str()).collect();
    let command = command.mut_arg("plugins", |flag| {
        let help =
            format!("{}; by default all but {}", flag.get_help().expect("it has a doc comment"), off.join(" and "));
        flag.help(help)
    });
    command
        .next_help_heading("Settings of the bundled plugins")
        .args(settings(manifests).map(|it| flag(it, behaviour(it, manifests))))
}

fn flag(setting: &Setting, behaviour: Option<&Flag>) -> Arg {
    let mut help = setting.help.clone();
    let default_file = behaviour.and_then(|it| Some(format!("{}, if it exists", it.default_file.as_ref()?)));
    help.extend(setting.default.iter().chain(&default_file).map(|default| format!(" [default: {default}]")));
    help.extend(setting.env.iter().map(|variable| format!(" [env: {variable}]")));
    let flag = Arg::new(setting.name.clone()).long(setting.name.clone()).help(help);
    match setting.r#type {
        SettingType::Text if behaviour.is_some_and(|it| it.repeatable) => {
            flag.value_name("TEXT").action(ArgAction::Append)
        }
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
        let texts = matches.get_raw(&setting.name).map(|texts| Vec::from_iter(texts.map(|it| it.to_string_lossy())));
        let given = match behaviour(setting, manifests) {
            Some(Flag { repeatable: true, .. }) => texts.map(|texts| texts.join("\n")),
            Some(Flag { default_file: Some(path), .. }) if texts.is_none() => {
                Path::new(path).exists().then(|| path.clone())
            }
            _ => texts.and_then(|mut texts| texts.pop()).map(String::from),
        };
        values.shared.extend(given.map(|text| (setting.name.clone(), text)));
    }
    for assignment in assignments {
        let parts = assignment.split_once('=').and_then(|(name, value)| Some((name.split_once('.')?, value)));
        let ((plugin, key), value) = parts.context("--set takes plugin.key=value")?;
        values.own.entry(plugin.into()).or_default().insert(key.into(), value.into());
    }
    Ok(values)
}

/// Whether a bundled plugin stays off, for want of the flag that turns it on.
pub fn is_off(values: &SettingValues, manifest: &Manifest) -> bool {
    let Err(SettingError::Missing { name, .. }) = values.resolve(manifest) else { return false };
    // A flag that names an empty file is a mistake, which `check` reports.
    values.shared.get(&name).is_none_or(String::is_empty)
        && manifest.flags.iter().any(|it| it.enables_plugin && it.setting == name)
}

/// Fails at start-up on a missing or malformed setting, which would otherwise keep a bundled plugin waiting for ever.
pub fn check(values: &SettingValues, manifest: &Manifest, may_be_replaced: bool) -> Result<()> {
    let plugin = &manifest.name;
    if let Some(key) = values.undeclared(manifest).next().filter(|_| !may_be_replaced) {
        bail!("--set {plugin}.{key}: the plugin has no such setting; see `davit plugin inspect {plugin}`");
    }
    match values.resolve(manifest) {
        Ok(_) => Ok(()),
        Err(SettingError::Missing { name, .. }) if values.shared.get(&name).is_some_and(|path| !path.is_empty()) => {
            bail!("--{name}: the file is empty")
        }
        Err(SettingError::Missing { name, help }) => bail!("--{name} is required by the plugin {plugin} ({help})"),
        Err(SettingError::Malformed { name, cause }) => bail!("--{name}: {cause}"),
    }
}
