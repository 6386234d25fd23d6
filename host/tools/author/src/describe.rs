//! Describes a manifest in words, for the person who decides whether to run the plugin.

use davit_contract::{Manifest, Setting, Watch, Webhook};
use davit_sandbox::Plugin;
use davit_services::one_line;

pub fn describe(plugin: &Plugin) -> String {
    let manifest @ Manifest { name, version, description, .. } = plugin.manifest();
    let place = |namespace: &Option<String>| namespace.as_ref().map(|it| format!(" in {it}")).unwrap_or_default();
    let mut permissions = Vec::new();
    permissions.extend(
        manifest.object_rules().map(|rule| format!("{} {}{}", list(&rule.verbs), rule.kind, place(&rule.namespace))),
    );
    permissions.extend(manifest.redfish.iter().map(|rule| format!("Redfish {} {}", rule.method, rule.path)));
    permissions.extend(manifest.http.iter().map(|rule| format!("HTTP {} {}", list(&rule.methods), rule.origin)));
    permissions.extend(manifest.listeners.iter().map(|listener| format!("serve HTTP on {}", listener.address)));
    permissions.extend(manifest.dns.iter().map(|dns| format!("serve DNS on {}", dns.address)));
    let webhook =
        |it: Webhook| format!("{} {} at {}", if it.is_mutating { "change" } else { "review" }, it.rule.kind, it.path());
    permissions.extend(manifest.webhooks().map(webhook));
    permissions.extend(manifest.sets_verbosity.then(|| "change how much the operator logs".into()));
    permissions.extend(manifest.sends_secrets.then(|| "put the secrets that it may use into requests to BMCs".into()));
    permissions.extend(manifest.ssh.iter().map(|command| format!("run {command:?} on BMCs over SSH")));
    permissions.extend(manifest.metrics.iter().map(|metric| format!("serve the metric {}", metric.name)));
    let watch = |Watch { kind, namespace, selector, .. }: &Watch| {
        let selector =
            Some(selector.to_string()).filter(|it| !it.is_empty()).map(|it| format!(" with {it}")).unwrap_or_default();
        let is_reconciled = manifest.controllers.iter().any(|controller| controller.kind == *kind);
        format!("{kind}{}{selector}{}", place(namespace), if is_reconciled { ", which it reconciles" } else { "" })
    };
    let mut lines = vec![format!("{name} {version}: {description}"), plugin.digest().to_string()];
    for (heading, items) in [
        ("Permissions", permissions),
        ("Watches", manifest.watches.iter().map(watch).collect()),
        ("Settings", manifest.settings.iter().map(setting).collect()),
        (
            "Definitions",
            manifest.definitions.iter().map(|it| it["metadata"]["name"].to_string().replace('"', "")).collect(),
        ),
    ] {
        lines.extend((!items.is_empty()).then(|| format!("{heading}:")));
        lines.extend(items.iter().map(|item| format!("  {item}")));
    }
    lines.iter().map(|line| one_line(line) + "\n").collect()
}

fn setting(Setting { name, r#type, help, default, env, required }: &Setting) -> String {
    let mut notes = vec![format!("{type:?}").to_lowercase()];
    notes.extend((*required && default.is_none()).then(|| "required".into()));
    notes.extend(env.iter().map(|variable| format!("or ${variable}")));
    notes.extend(default.iter().map(|default| format!("default {default}")));
    format!("{name} ({}): {help}", list(&notes))
}

fn list(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
