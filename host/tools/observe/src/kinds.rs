//! Finds a kind by any of the names that kubectl takes.

use anyhow::{Context, Result};
use davit_common::kubernetes::explain;
use davit_contract::Kind;
use kube::Client;

/// The groups that are preferred where a name is ambiguous, as `endpoint` is.
const OWN_GROUPS: [&str; 2] = ["metal.ironcore.dev", "davit.dev"];

/// Returns the kind that `name` stands for, and whether it is namespaced. `name` is a kind, a plural or a short name,
/// with or without `.group`.
pub async fn resolve(client: &Client, name: &str) -> Result<(Kind, bool)> {
    let (word, group) = name.split_once('.').map_or((name, None), |(word, group)| (word, Some(group)));
    let mut groups = client.list_api_groups().await.map_err(explain)?.groups;
    groups.retain(|it| group.is_none_or(|group| it.name == group));
    let (own, others): (Vec<_>, Vec<_>) = groups.into_iter().partition(|it| OWN_GROUPS.contains(&it.name.as_str()));
    let [own, others] =
        [own, others].map(|groups| groups.into_iter().filter_map(|it| Some(it.preferred_version?.group_version)));
    let mut failure = None;
    for version in own.chain(group.is_none().then(|| "v1".into())).chain(others) {
        let served = match version.as_str() {
            "v1" => client.list_core_api_resources(&version).await,
            _ => client.list_api_group_resources(&version).await,
        };
        // One extension server that is down should not hide the kinds of all others.
        let Ok(served) = served.map_err(|error| failure = Some(explain(error))) else { continue };
        let found = served.resources.into_iter().filter(|it| !it.name.contains('/')).find(|it| {
            [&it.kind, &it.name]
                .into_iter()
                .chain(it.short_names.iter().flatten())
                .any(|name| name.eq_ignore_ascii_case(word))
        });
        if let Some(found) = found {
            return Ok((Kind { api_version: version.into(), kind: found.kind.into() }, found.namespaced));
        }
    }
    let unknown = format!("the cluster has no kind {name:?}");
    failure.map_or_else(|| None.context(unknown.clone()), |failure| Err(failure.context(unknown.clone())))
}
