//! Runs `helm template` against the server.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use super::{Output, Release, record};
use crate::manifest::{GroupKind, ServedKind, SourceFile};
use crate::model::{Document, read_documents};
use crate::sources::render::{CacheKey, Failure, LookupObjects, Outcome, Renderer, program};

pub(super) async fn run(
    renderer: &Renderer<'_>,
    release: &Release,
    is_upgrade: bool,
    held: &LookupObjects,
    kinds: &[ServedKind],
) -> Outcome<Output> {
    let helm = program::require("helm", "rendering a chart")?;
    let limit = renderer.options.timeout;
    let asking = async {
        let mut command = Command::new(&helm);
        command.args(["version", "--short"]);
        Ok(program::run(command, limit).await?.into())
    };
    let is_helm3 = renderer.cache.answers.get(CacheKey::of(&helm), asking).await?.starts_with("v3");
    let connect = |kinds: Vec<ServedKind>| {
        let helm = &helm;
        async move { renderer.server.connect(helm, held, &kinds).await.map_err(Failure::Fatal) }
    };
    let version = connect(kinds.to_vec()).await?.version;

    let _permit = renderer.cores.acquire().await;
    let upgraded = is_upgrade.then(|| release.chart.files_of_next_revision());
    let chart = upgraded
        .as_ref()
        .unwrap_or(&release.chart.files)
        .iter()
        .map(|(path, bytes)| (Path::new("chart").join(path), bytes));
    let values = release.values.iter().enumerate().map(|(index, bytes)| (values_file(index).into(), bytes));
    let folder = renderer.folder_with(chart.chain(values))?;
    let mut shared =
        vec![format!("--namespace={}", release.namespace), "--disable-openapi-validation".into()];
    shared.extend((0..release.values.len()).map(|index| format!("--values={}", values_file(index))));
    shared.extend(release.set.iter().map(|set| format!("--set={set}")));
    shared.extend((!release.checks_schema(renderer)).then(|| "--skip-schema-validation".into()));
    shared.extend(["--".into(), release.name.clone(), "./chart".into()]);
    let call = |words: Vec<String>, assumed: &[ServedKind]| {
        let (connection, folder, shared) = (connect(assumed.to_vec()), &folder, &shared);
        async move {
            let mut command = connection.await?.command;
            command
                .args(words)
                .args(shared)
                .current_dir(folder)
                .env("HELM_DRIVER", "secret")
                .env_remove("HELM_DEBUG");
            let printed = program::run(command, limit).await;
            if printed.is_err() {
                renderer.server.confirm_alive().await.map_err(Failure::Fatal)?;
            }
            printed
        }
    };
    let words = |words: &str| words.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    let template =
        format!("template --include-crds --skip-tests {}", if is_upgrade { "--is-upgrade" } else { "" });
    let on_server = words(&format!(
        "{template} --dry-run=server --take-ownership {}",
        if is_helm3 { "--validate" } else { "" }
    ));

    let mut assumed = Vec::new();
    let mut printed = call(on_server.clone(), &[]).await;
    // Helm prints nothing if a kind is not served. Whether it should be is for the check to say.
    if let Err(Failure::Broken(why)) = &printed {
        assumed = missing_kinds(why);
        if !assumed.is_empty() {
            printed = call(on_server, &assumed).await;
        }
    }
    let is_refused = |why: &str| {
        why.contains("unable to build kubernetes objects") || why.contains("nable to continue with install")
    };
    if matches!(&printed, Err(Failure::Broken(why)) if is_refused(why)) {
        let mut offline = words(&format!("{template} --kube-version={version}"));
        offline.extend(kinds.iter().flat_map(|kind| {
            kind.versions.iter().map(move |version| {
                let GroupKind { group, kind } = &kind.group_kind;
                format!("--api-versions={group}/{version},{group}/{version}/{kind}")
            })
        }));
        printed = call(offline, &[]).await;
    }
    let printed = printed?;

    let mut stored_bytes = None;
    if record::may_be_too_large(release, &printed).await {
        match call(words("install --dry-run=server --take-ownership --output=json"), &[]).await {
            Ok(json) => stored_bytes = Some(record::stored_size(json).await),
            Err(failure @ Failure::Fatal(_)) => return Err(failure),
            // What Helm refuses here gets a finding from the server.
            Err(_) => {}
        }
    }
    let _ = std::fs::remove_dir_all(&folder);
    Ok(Output { documents: crate::blocking::run(move || read(printed)).await, assumed, stored_bytes })
}

pub(super) fn values_file(index: usize) -> String {
    format!("values-{}.yaml", index + 1)
}

/// A file of `crds/` is named once, ahead of all its documents and separators.
fn read(printed: String) -> Vec<Document> {
    let pairs =
        printed.lines().zip(printed.lines().skip(1)).zip(2..).filter(|((above, _), _)| *above == "---");
    let headers: Vec<_> = pairs
        .filter_map(|((_, line), number)| Some((number, line.strip_prefix("# Source: ")?.to_owned())))
        .collect();
    let mut documents = read_documents(SourceFile::decode("", printed.into())).documents;
    for document in &mut documents {
        let above = &headers[..headers.partition_point(|(number, _)| *number <= document.line())];
        document.template = above.last().map(|(_, template)| template.clone());
    }
    documents
}

/// The custom kinds in `no matches for kind "K" in version "G/V"`.
fn missing_kinds(complaint: &str) -> Vec<ServedKind> {
    let kinds = complaint.split("no matches for kind \"").skip(1).filter_map(|rest| {
        let (kind, rest) = rest.split_once("\" in version \"")?;
        let (group, version) =
            rest.split('"').next()?.split_once('/').filter(|(group, _)| group.contains('.'))?;
        let plural = format!("{}s", kind.to_lowercase());
        Some(ServedKind {
            group_kind: GroupKind::new(group, kind),
            plural,
            namespaced: true,
            versions: [version.to_owned()].into(),
        })
    });
    kinds.collect::<BTreeSet<_>>().into_iter().collect()
}
