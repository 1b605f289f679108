//! Turns what Helm printed into the objects that it would apply.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::part_of;
use super::installed::{InstalledRelease, InstalledReleases};
use super::release::Release;
use super::release_secret::MAX_STORED_BYTES;
use super::release_values::ReleaseValues;
use crate::manifest::{FieldPath, GroupKind, ServedKind, SourceFile, Template};
use crate::model::{
    AppliedBy, ChartPart, CrdPolicy, Diagnostic, Document, HelmAction, HelmRun, HelmRunner, ReleaseName,
    Rendered, Rule, SkipReason, Written,
};
use crate::sources::render::Renderer;

#[derive(Clone)]
pub(crate) struct RenderedRelease {
    pub release: Release,
    /// Whether the base has a release of this name.
    pub is_upgrade: bool,
    /// Whether helm-controller leaves the release of the base as it is.
    pub is_unchanged: bool,
    pub crds: Vec<Document>,
    pub hooks: Vec<Document>,
    pub objects: Vec<Document>,
    /// The kinds that CRDs outside this release define.
    existing: BTreeSet<GroupKind>,
    pub(super) installed: InstalledRelease,
}

pub(crate) struct DocumentOptions<'a> {
    /// `rendered` and `file` are for a document whose template is not a file of the user's.
    pub rendered: Rendered,
    pub file: &'a str,
    /// `None` if Helm only renders the chart, and another tool applies the output.
    pub runner: Option<HelmRunner>,
}

/// The template's path within its chart.
fn template_of(document: &Document) -> &Path {
    Path::new(
        document.template.as_deref().and_then(|template| template.split_once('/')).unwrap_or_default().1,
    )
}

pub(super) fn is_hook(document: &Document) -> bool {
    document.object().is_some_and(|object| object.annotation("helm.sh/hook").is_some())
}

impl RenderedRelease {
    pub(super) fn new(
        release: Release,
        installed: InstalledRelease,
        is_upgrade: bool,
        existing: &BTreeSet<ServedKind>,
    ) -> Self {
        let existing = existing.iter().map(|kind| kind.group_kind.clone()).collect();
        let [crds, hooks, objects] = Default::default();
        let mut rendered =
            Self { release, is_upgrade, is_unchanged: false, crds, hooks, objects, existing, installed };
        rendered.set_documents(std::iter::repeat(()), |_, ()| {});
        rendered
    }

    /// Sorts the documents of Helm's output into their parts. Each is edited first, with its item of `notes`.
    pub(super) fn set_documents<T>(
        &mut self,
        notes: impl Iterator<Item = T>,
        edit: impl Fn(&mut Document, T),
    ) {
        [self.crds, self.hooks, self.objects] = Default::default();
        let mut notes = notes.fuse();
        for mut document in self.installed.output.documents.iter().cloned() {
            notes.next().into_iter().for_each(|note| edit(&mut document, note));
            match part_of(template_of(&document)) {
                Some("crds") => self.crds.push(document),
                _ if is_hook(&document) => self.hooks.push(document),
                _ => self.objects.push(document),
            }
        }
    }

    pub fn record_in(&self, releases: &mut InstalledReleases) {
        releases.insert(&self.release, self.installed.clone());
    }

    /// The findings on the release as a whole.
    pub fn diagnostics(&self, renderer: &Renderer<'_>) -> Vec<Diagnostic> {
        let too_large = self.installed.output.stored_bytes.filter(|size| *size > MAX_STORED_BYTES).map(|size| {
            let message = format!(
                "the release is too large for Helm's Secret: about {} KiB packed, and the limit is {} KiB",
                size >> 10,
                MAX_STORED_BYTES >> 10
            );
            Diagnostic::new(Rule::Render, message).about(&"release-size").with_help(["list in .helmignore the files that no template reads"])
        });
        let unchecked = (!self.release.ignores_schema && !self.release.checks_schema(renderer)).then(|| {
            Diagnostic::not_checked(
                SkipReason::SourceUnavailable,
                "the values were not checked against the chart's schema, which refers to the network",
            )
            .about(&"values-schema")
        });
        too_large.into_iter().chain(unchecked).collect()
    }

    pub fn into_documents(mut self, options: &DocumentOptions) -> Vec<Document> {
        let run = options.runner.map(|runner| Arc::new(self.run(runner)));
        if run.is_some() {
            self.refuse_resources_of_templated_crds();
            self.objects.iter_mut().for_each(|document| self.release.add_ownership_metadata(document));
        }
        let Release { chart, namespace, secrets, .. } = &self.release;
        let mut shared = options.rendered.clone();
        shared.secrets.absorb(secrets);
        shared.origins.chart = Some(Arc::new(ReleaseValues::new(self.release.clone())));
        let mut templates = HashMap::new();
        let mut place = |mut document: Document, part| {
            // Argo CD fills in its destination's namespace, which need not be that of the release.
            if !matches!(shared.applied_by, AppliedBy::ArgoCd { .. }) {
                document.default_namespace(namespace);
            }
            let applied_by =
                run.clone().map_or(shared.applied_by.clone(), |run| AppliedBy::Helm { run, part });

            let path = template_of(&document).to_owned();
            shared.origins.template.clone_from(&path);
            let Some(file) = chart.name_of(&path) else {
                return document.rendered_from(options.file, Rendered { applied_by, ..shared.clone() });
            };
            let read =
                |path: &PathBuf| Arc::new(Template::new(SourceFile::decode("", chart.files[path].clone())));
            let written = Written::InTemplate(templates.entry(path).or_insert_with_key(read).clone());
            document.template = Some(file.clone());
            document.rendered_from(&file, Rendered { applied_by, written, ..shared.clone() })
        };
        let crds = self.crds.into_iter().map(|document| {
            let kind = document.object().and_then(ServedKind::of);
            let mut document = place(document, ChartPart::Crds);
            if run.as_ref().is_some_and(|run| run.crd_policy() == CrdPolicy::Skip)
                && kind.is_some_and(|kind| !self.existing.contains(&kind.group_kind))
            {
                document.skip(
                    SkipReason::NotApplied,
                    match self.is_upgrade {
                        true => "an upgrade does not install what is new in crds/",
                        false => "the release is told to skip crds/",
                    },
                );
            }
            document
        });
        let mut documents: Vec<_> = crds.collect();
        documents.extend(
            self.objects.into_iter().chain(self.hooks).map(|document| place(document, ChartPart::Templates)),
        );
        documents
    }

    fn run(&self, runner: HelmRunner) -> HelmRun {
        let action = match (self.is_upgrade, self.is_unchanged) {
            (false, _) => HelmAction::Install,
            (true, false) => HelmAction::Upgrade,
            (true, true) => HelmAction::Unchanged,
        };
        let Release { name, namespace, .. } = &self.release;
        HelmRun { release: ReleaseName { name: name.clone(), namespace: namespace.clone() }, action, runner }
    }

    /// Helm maps every kind of a release before it applies any object, so a CRD in `templates/` comes too late.
    fn refuse_resources_of_templated_crds(&mut self) {
        let kinds = |documents: &[Document]| -> BTreeSet<_> {
            documents
                .iter()
                .filter_map(|document| Some(ServedKind::of(document.object()?)?.group_kind))
                .collect()
        };
        let too_late = &(&kinds(&self.objects) - &kinds(&self.crds)) - &self.existing;
        for document in &mut self.objects {
            if let Some(object) = document.object().filter(|object| too_late.contains(&object.group_kind())) {
                let message =
                    format!("Helm cannot install a {} together with its CRD from templates/", object.kind);
                let help = "move the CRD to crds/, or pass it with --with if the cluster already has it";
                document.diagnostics.push(
                    Diagnostic::new(Rule::Render, message)
                        .about(&"templated-crd")
                        .on(FieldPath::of("kind"))
                        .with_help([help]),
                );
            }
        }
    }
}

/// Helm does not apply a CRD of `crds/` that already exists.
pub(crate) fn skip_duplicate_crds(documents: &mut [Document]) {
    let is_only_created = |document: &Document| matches!(document.applied_by(), AppliedBy::Helm { run, part: ChartPart::Crds } if run.crd_policy() != CrdPolicy::CreateReplace);
    let name = |document: &Document| {
        let crd = document.object().filter(|object| object.is_crd() && document.skip.is_none())?;
        Some((document.cluster().clone(), crd.name.clone()?))
    };
    let mut installed: HashSet<_> =
        documents.iter().filter(|document| !is_only_created(document)).filter_map(name).collect();
    for document in documents.iter_mut().filter(|document| is_only_created(document)) {
        if name(document).is_some_and(|name| !installed.insert(name)) {
            document.skip(SkipReason::NotApplied, "another part of the cluster installs the same CRD");
        }
    }
}
