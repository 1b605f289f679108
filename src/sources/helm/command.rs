//! Runs `helm template` against the responder.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::files::ChartFiles;
use super::invalid_output::PARSE_ERROR;
use super::release::{ClientOnly, Release};
use super::release_secret;
use super::responder::{Apis, Asked, KnownObjects, Responder};
use super::revision::next_revision;
use super::set_value::SetValue;
use super::test_hooks::without_test_hooks;
use crate::manifest::{GroupKind, ServedKind};
use crate::model::{CacheKey, Discovery, DiscoverySnapshot, HelmCommand};
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::program::{ProgramError, ProgramResult};
use crate::sources::render::{Lookup, Renderer, Tool};
use crate::sources::unredacted::Unredacted;
use crate::testenv::RenderTool;

/// The first version with `--take-ownership`, without which Helm refuses to render an object that `lookup` can find.
const OLDEST_VERSION: (u32, u32) = (3, 17);

/// Why Helm refused a chart, told from its words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ChartError {
    /// A template cannot be parsed, whatever the values are.
    TemplateSyntax,
    /// `values.schema.json` refuses the values.
    Schema,
    /// A template called `fail` or `required`.
    Raised,
    Other,
}

impl ChartError {
    pub(super) fn of(error: &Unredacted) -> Self {
        match () {
            () if error.contains("execution error at (") => Self::Raised,
            () if error.contains("parse error at (") => Self::TemplateSyntax,
            () if error.contains("values don't meet the specifications of the schema") => Self::Schema,
            () => Self::Other,
        }
    }

    /// The `code` of the fault.
    pub fn code(self) -> &'static str {
        match self {
            Self::TemplateSyntax => "helm-template-syntax",
            Self::Schema => "helm-schema",
            Self::Raised => "helm-raised",
            Self::Other => "helm",
        }
    }
}

/// What Helm is told about the cluster, besides the built-in APIs.
#[derive(Clone, Copy)]
pub(super) struct Cluster<'a> {
    pub objects: &'a KnownObjects,
    pub kinds: &'a [ServedKind],
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Printed {
    pub text: String,
    pub assumed_kinds: Vec<ServedKind>,
    pub stored_bytes: Option<usize>,
    pub lookups: Vec<Lookup>,
}

/// The user's helm, for one Kubernetes version.
pub(super) struct Helm<'a> {
    renderer: &'a Renderer<'a>,
    path: PathBuf,
    is_helm3: bool,
    discovery: Arc<DiscoverySnapshot>,
    /// The digest of the program, and of the server that it is told about.
    pub key: CacheKey,
}

impl<'a> Helm<'a> {
    pub async fn find(renderer: &'a Renderer<'a>) -> RenderResult<Self> {
        let finding = async {
            let tool = renderer.require_tool(RenderTool::Helm, "rendering a chart").await?;
            Ok((major_version(&tool)? == 3, tool))
        };
        let discovering = async { renderer.server.discovery().await.map_err(Failure::Fatal) };
        let ((is_helm3, tool), discovery) = futures::try_join!(finding, discovering)?;
        let key = CacheKey::of(&(tool.key, discovery.key(), &renderer.options.apiserver_flags));
        Ok(Self { renderer, path: tool.path, is_helm3, discovery, key })
    }

    /// For installing `release` on a real server.
    pub fn command(self, release: &Release) -> HelmCommand {
        let files = release_files(&release.chart.files, &release.values, &release.set);
        HelmCommand {
            files: files.map(|(path, bytes)| (path, bytes.to_vec())).collect(),
            arguments: release_arguments(self.renderer, release, &release.set),
            program: self.path,
            is_helm3: self.is_helm3,
        }
    }

    pub async fn template(
        &self,
        release: &Release,
        is_upgrade: bool,
        cluster: Cluster<'_>,
    ) -> ProgramResult<Printed> {
        let _permit = self.renderer.cores.acquire().await;
        let (folder, arguments) = write_release(self.renderer, release, is_upgrade)?;
        let mut call = Call { helm: self, release, cluster, folder, arguments, asked: Asked::default() };
        let skip_tests =
            if release.client_only.is_some() && !release.has_tests { "--skip-tests" } else { "" };
        let template =
            format!("template --include-crds {skip_tests} {}", if is_upgrade { "--is-upgrade" } else { "" });
        if let Some(options) = &release.client_only {
            return call.without_server(words(&template), options).await;
        }
        let validate = if self.is_helm3 { "--validate" } else { "" };
        let on_server = words(&format!("{template} --dry-run=server --take-ownership {validate}"));

        let mut assumed_kinds = Vec::new();
        let mut printed = call.run(&on_server, &[]).await;
        // Helm prints nothing if a kind is not served. Serve it, and let the check report the missing CRD.
        if let Err(ProgramError::Refused(error)) = &printed {
            assumed_kinds = error.unserved_kinds();
            if !assumed_kinds.is_empty() {
                printed = call.run(&on_server, &assumed_kinds).await;
            }
        }
        // Helm stops at the first object that it cannot map. Without a server it prints them all, and each gets a finding.
        let is_about_an_object = |error: &Unredacted| {
            error.contains("unable to build kubernetes objects")
                || error.contains("nable to continue with install")
        };
        if matches!(&printed, Err(ProgramError::Refused(error)) if is_about_an_object(error)) {
            let version = Discovery::of_version(&self.discovery.version).version;
            let mut offline = words(&format!("{template} --kube-version={version}"));
            offline.extend(cluster.kinds.iter().flat_map(api_version_arguments));
            printed = call.run(&offline, &[]).await;
        }
        let text = if release.has_tests { printed? } else { without_test_hooks(&printed?) };

        let mut stored_bytes = None;
        if release_secret::may_be_too_large(release, &text).await {
            match call
                .run(&words("install --dry-run=server --take-ownership --output=json"), &assumed_kinds)
                .await
            {
                Ok(json) => stored_bytes = Some(release_secret::stored_size(json).await),
                Err(error @ ProgramError::Failed(Failure::Fatal(_))) => return Err(error),
                // An object that Helm refuses here gets its finding from the server.
                Err(_) => {}
            }
        }
        let _ = std::fs::remove_dir_all(&call.folder);
        let Asked { objects, for_one_api_version } = call.asked;
        let lookups = objects.into_iter().filter(|_| for_one_api_version || release.uses_lookup()).collect();
        Ok(Printed { text, assumed_kinds, stored_bytes, lookups })
    }
}

/// One release in its scratch folder.
struct Call<'a> {
    helm: &'a Helm<'a>,
    release: &'a Release,
    cluster: Cluster<'a>,
    folder: PathBuf,
    /// Those that name the release, its chart and its values.
    arguments: Vec<String>,
    asked: Asked,
}

impl Call<'_> {
    async fn without_server(
        mut self,
        mut words: Vec<String>,
        options: &ClientOnly,
    ) -> ProgramResult<Printed> {
        words.push(format!("--kube-version={}", options.kube_version));
        words.push(format!("--api-versions={}", options.api_versions.join(",")));
        let queries = self.release.cluster_queries();
        let is_visible =
            |kind: &&ServedKind| options.sees_crds && queries.may_ask_for(&kind.group_kind.group);
        words.extend(self.cluster.kinds.iter().filter(is_visible).flat_map(api_version_arguments));
        let text = self.run(&words, &[]).await?;
        let _ = std::fs::remove_dir_all(&self.folder);
        Ok(Printed { text, assumed_kinds: Vec::new(), stored_bytes: None, lookups: Vec::new() })
    }

    async fn run(&mut self, words: &[String], assumed_kinds: &[ServedKind]) -> ProgramResult<String> {
        match self.run_once(words, assumed_kinds).await {
            // Only with --debug does Helm print what it could not parse.
            Err(ProgramError::Refused(error)) if error.contains(PARSE_ERROR) => {
                let again = self.run_once(&[words, &["--debug".to_owned()]].concat(), assumed_kinds).await;
                Err(ProgramError::Refused(match again {
                    Err(ProgramError::Refused(again)) => error.with_output_of(again),
                    _ => error,
                }))
            }
            outcome => outcome,
        }
    }

    async fn run_once(&mut self, words: &[String], assumed_kinds: &[ServedKind]) -> ProgramResult<String> {
        let responder = Responder {
            renderer: self.helm.renderer,
            apis: Apis::new(&self.helm.discovery, self.cluster.kinds.iter().chain(assumed_kinds)),
            objects: Some(self.cluster.objects),
            own_kinds: &self.release.chart.kinds,
        };
        let mut command = Command::new(&self.helm.path);
        command.args(words).args(&self.arguments).current_dir(&self.folder);
        command.env("HELM_DRIVER", "secret").env_remove("HELM_DEBUG");
        responder.run(command, &self.folder, &mut self.asked).await
    }
}

fn api_version_arguments(kind: &ServedKind) -> impl Iterator<Item = String> {
    let GroupKind { group, kind: name } = &kind.group_kind;
    kind.versions
        .iter()
        .map(move |version| format!("--api-versions={group}/{version},{group}/{version}/{name}"))
}

fn words(words: &str) -> Vec<String> {
    words.split_whitespace().map(str::to_owned).collect()
}

/// Fails if this helm is too old.
fn major_version(helm: &Tool) -> RenderResult<u32> {
    let mut numbers =
        helm.version.trim().trim_start_matches('v').split(['.', '+', '-']).map(|number| number.parse().ok());
    let found = match numbers.next().flatten().zip(numbers.next().flatten()) {
        Some(version) if version >= OLDEST_VERSION => return Ok(version.0),
        Some((major, minor)) => format!("is version {major}.{minor}"),
        None => "does not print its version".to_owned(),
    };
    let (major, minor) = OLDEST_VERSION;
    Err(Failure::Fatal(format!(
        "rendering a chart needs Helm {major}.{minor} or later, and {} {found}",
        helm.path.display()
    )))
}

/// Writes the chart and its values to a scratch folder. Also returns the arguments that name them.
fn write_release(
    renderer: &Renderer<'_>,
    release: &Release,
    is_upgrade: bool,
) -> RenderResult<(PathBuf, Vec<String>)> {
    let upgraded = is_upgrade.then(|| next_revision(release));
    let (files, values, set) = match &upgraded {
        Some((files, values, set)) => (files, values, set),
        None => (&release.chart.files, &release.values, &release.set),
    };
    Ok((renderer.folder_with(release_files(files, values, set))?, release_arguments(renderer, release, set)))
}

fn release_files<'a>(
    chart: &'a ChartFiles,
    values: &'a [Vec<u8>],
    set: &'a [SetValue],
) -> impl Iterator<Item = (PathBuf, &'a [u8])> {
    let chart = chart.iter().map(|(path, bytes)| (Path::new("chart").join(path), &bytes[..]));
    let values = values.iter().enumerate().map(|(index, bytes)| (values_file(index).into(), &bytes[..]));
    let set = set.iter().enumerate().filter_map(|(index, value)| value.file(index));
    chart.chain(values).chain(set.map(|(name, bytes)| (name.into(), &bytes[..])))
}

fn release_arguments(renderer: &Renderer<'_>, release: &Release, set: &[SetValue]) -> Vec<String> {
    let mut arguments =
        vec![format!("--namespace={}", release.namespace), "--disable-openapi-validation".into()];
    arguments.extend((0..release.values.len()).map(|index| format!("--values={}", values_file(index))));
    arguments.extend(set.iter().enumerate().map(|(index, value)| value.argument(index)));
    arguments.extend((!release.checks_schema(renderer)).then(|| "--skip-schema-validation".into()));
    arguments.extend(["--".into(), release.name.clone(), "./chart".into()]);
    arguments
}

/// The name of a values file in the scratch folder.
pub(crate) fn values_file(index: usize) -> String {
    format!("values-{}.yaml", index + 1)
}
