//! Runs `kustomize build` on gathered files, unless its output is in the cache.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use super::build_files::{BuildFiles, BuildHelm};
use super::chart_origins;
use super::data_files;
use super::options::LoadRestrictor;
use super::output;
use super::secrets::secrets_in;
use crate::manifest::Redactor;
use crate::model::CacheKey;
use crate::sources::failure::RenderResult;
use crate::sources::program::{self, ProgramError};
use crate::sources::render::{BuiltObject, CachedRendering, Renderer, Stability, Tool, ToolName};
use crate::testenv::RenderTool;

pub(crate) async fn build_gathered(
    renderer: &Renderer<'_>,
    files: BuildFiles,
    restrictor: LoadRestrictor,
    secrets: &Redactor,
) -> RenderResult<Vec<BuiltObject>> {
    let (tool, verb) = find_kustomize(renderer).await?;
    let helm = match &files.helm {
        Some(_) => Some(renderer.require_tool(RenderTool::Helm, "rendering helmCharts").await?),
        None => None,
    };
    // Builds with equal content share one result, so the user's file names are added afterwards.
    let inputs = (&files.files, &files.top, files.keeps_origins, &files.helm, restrictor);
    let key = CacheKey::of(&("kustomize", tool.key, helm.as_ref().map(|helm| helm.key), inputs));
    let files = Arc::new(files);
    let build = Build { renderer, files: &files, restrictor, secrets, tool, verb, helm };
    let building = async {
        let (printed, files) = (build.cached_or_built(key).await?, files.clone());
        Ok(crate::blocking::run(move || output::split(&printed, &files)).await.into())
    };
    let built = renderer.cache.builds.get(key, building).await;
    let built = built.map_err(|failure| failure.map(|error| files.with_user_paths(error)))?;
    let named = built.iter().map(|built| BuiltObject {
        file: files.names.get(&built.scratch_path).cloned().unwrap_or_default(),
        document: {
            let mut document = built.document.clone();
            document.data_files = data_files::of(built, &files);
            document
        },
        ..built.clone()
    });
    Ok(named.map(|built| chart_origins::trace(built, &files)).collect())
}

/// The program, and its subcommand that builds.
async fn find_kustomize(renderer: &Renderer<'_>) -> RenderResult<(Tool, &'static str)> {
    for (name, verb) in [(ToolName::Kustomize, "build"), (ToolName::Kubectl, "kustomize")] {
        if let Some(tool) = renderer.find_tool(name).await? {
            return Ok((tool, verb));
        }
    }
    Ok((renderer.require_tool(RenderTool::Kustomize, "building an overlay").await?, "build"))
}

struct Build<'a> {
    renderer: &'a Renderer<'a>,
    files: &'a BuildFiles,
    restrictor: LoadRestrictor,
    secrets: &'a Redactor,
    tool: Tool,
    verb: &'static str,
    helm: Option<Tool>,
}

impl Build<'_> {
    async fn cached_or_built(&self, key: CacheKey) -> RenderResult<String> {
        let store = self.renderer.store;
        let kept = store.get::<CachedRendering<String>>(key);
        if let Some(CachedRendering::Stable(printed)) = kept {
            return Ok(printed);
        }
        let printed = self.run().await?;
        if store.is_open() && kept.is_none() {
            store.put(key, &self.stability().keep(&printed, async { self.run().await.ok() }).await);
        }
        Ok(printed)
    }

    /// Only `helmCharts` can make two builds differ: by their templates, or by a file that a values schema refers to.
    fn stability(&self) -> Stability {
        let BuildFiles { files, charts, .. } = self.files;
        if charts.iter().any(|chart| chart.release.chart.has_schema_in_other_file()) {
            return Stability::Volatile;
        }
        let texts =
            files.values().filter(|_| self.helm.is_some()).map(|bytes| String::from_utf8_lossy(bytes));
        texts.map(|text| Stability::of(&text)).max().unwrap_or_default()
    }

    async fn run(&self) -> RenderResult<String> {
        let Self { renderer, files, .. } = *self;
        let _permit = renderer.cores.acquire().await;
        let scratch = renderer.folder_with(&files.files)?;
        let mut command = Command::new(&self.tool.path);
        command.arg(self.verb);
        if self.restrictor == LoadRestrictor::Unrestricted {
            command.arg("--load-restrictor=LoadRestrictionsNone");
        }
        if let Some((program, helm)) = self.helm.as_ref().zip(files.helm.as_ref()) {
            enable_helm(&mut command, &program.path, helm, &scratch);
        }
        // The remote bases are among the files already, so kustomize has nothing to clone.
        command.arg(scratch.join(&files.top)).current_dir(&scratch).env("GIT_ALLOW_PROTOCOL", "none");
        program::run(command, renderer.options.timeout).await.map_err(|error| match error {
            ProgramError::Failed(failure) => failure,
            ProgramError::Refused(error) => {
                let mut all = secrets_in(files);
                all.absorb(self.secrets);
                let paths = files.files.keys().filter(|path| path.extension().is_some());
                let paths: Vec<_> = paths.map(|path| path.display().to_string()).collect();
                // Each level of bases repeats the error of the next.
                let error = error.after_last("recursed accumulation of path ");
                // Kustomize repeats Helm's error with its prefix, and then Helm's whole command line.
                let error = error.before(": unable to run: '").without("Error: ");
                error.without(&format!("{}/", scratch.display())).redact("kustomize", &all, &paths)
            }
        })
    }
}

fn enable_helm(command: &mut Command, program: &Path, helm: &BuildHelm, scratch: &Path) {
    command.args(["--enable-helm", "--helm-command"]).arg(program);
    command.arg(format!("--helm-kube-version={}", helm.capabilities.kubernetes));
    command.arg(format!("--helm-api-versions={}", helm.capabilities.api_versions.join(",")));
    // Helm would take the namespace from the user's kubeconfig, and kustomize copies values files to TMPDIR.
    command.env("KUBECONFIG", "/dev/null").env("HELM_NAMESPACE", &helm.namespace);
    command.env("TMPDIR", scratch).env_remove("HELM_DEBUG");
}
