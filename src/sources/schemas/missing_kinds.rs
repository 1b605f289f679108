//! Finds the kinds of one cluster that have no CRD, and adds those that the catalogue has.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use super::crd::KindSchemas;
use super::{catalogue, crd, structural};
use crate::manifest::{CrdOutline, GroupKind, Object, SourceFile, items};
use crate::model::{Diagnostic, Inputs, KindClass, SkipReason, read_documents};
use crate::plan::is_built_in_group;

/// How the inputs use a kind.
#[derive(Default)]
struct Usage {
    versions: BTreeSet<String>,
    objects: usize,
    has_namespace: bool,
}

/// What the catalogue has for one version of a kind.
enum CatalogueEntry {
    Found,
    /// The file cannot be used, for this reason.
    Unusable(String),
    /// There is only a file for another version or another spelling, as this says.
    NearMiss(String),
}

/// `inputs` with the CRDs that can be made from `folders` among the existing objects.
pub(crate) fn with_schema_crds<'a>(inputs: &'a Inputs, folders: &[PathBuf]) -> Cow<'a, Inputs> {
    if folders.is_empty() {
        return Cow::Borrowed(inputs);
    }
    let outlines: Vec<_> = inputs.objects().filter_map(CrdOutline::of).collect();
    let defined: Vec<_> = outlines.iter().filter_map(CrdOutline::group_kind).collect();
    // A kind that differs from a known one only by its capitals is a mistake, which the plan reports.
    let folded = |kind: &GroupKind| GroupKind::new(&kind.group, &kind.kind.to_ascii_lowercase());
    let mut known: HashSet<_> = defined.iter().map(folded).collect();
    let mut taken = resource_names(&outlines);
    let (mut entries, mut crds) = (HashMap::new(), Vec::new());
    for (kind, usage) in custom_kinds(inputs) {
        if known.contains(&folded(&kind)) {
            continue;
        }
        let Some(schemas) = read_versions(folders, &kind, &usage, &mut entries) else { continue };
        known.insert(folded(&kind));
        let crd =
            crd::make(&kind, &schemas, usage.has_namespace, taken.entry(kind.group.clone()).or_default());
        crds.extend(read_documents(SourceFile::decode(schemas.file, crd.to_string().into_bytes())).documents);
    }
    if entries.is_empty() {
        return Cow::Borrowed(inputs);
    }
    let mut inputs = inputs.clone();
    for document in &mut inputs.desired.documents {
        let key = document.object().map(|object| (object.group_kind(), version_of(object).to_owned()));
        match key.and_then(|key| entries.get(&key)) {
            // A source skips its own kinds, such as Flux's, when it has no CRD for them.
            Some(CatalogueEntry::Found) => {
                drop(document.skip.take_if(|skip| skip.reason == SkipReason::MissingCrd))
            }
            Some(CatalogueEntry::Unusable(why)) => document.skip(SkipReason::MissingCrd, why),
            Some(CatalogueEntry::NearMiss(why)) => {
                document.diagnostics.push(Diagnostic::not_checked(SkipReason::MissingCrd, why))
            }
            None => {}
        }
    }
    inputs.existing.documents.append(&mut crds);
    Cow::Owned(inputs)
}

/// `None` if no version has a schema that can be used.
fn read_versions(
    folders: &[PathBuf],
    kind: &GroupKind,
    usage: &Usage,
    entries: &mut HashMap<(GroupKind, String), CatalogueEntry>,
) -> Option<KindSchemas> {
    let mut found: Option<KindSchemas> = None;
    for version in &usage.versions {
        let Some(path) = catalogue::find(folders, kind, version) else { continue };
        let file = path.display().to_string();
        let unusable = |why| CatalogueEntry::Unusable(format!("no CRD can be made from {file}: {why}"));
        let schema = catalogue::read(&path).map_err(unusable).and_then(|written| {
            match catalogue::other_spelling(&written, &kind.kind) {
                Some(other) => Err(CatalogueEntry::NearMiss(format!(
                    "{file} was not used, because it spells the kind {other}"
                ))),
                None => structural::convert(&written).map_err(unusable),
            }
        });
        let entry = schema.map(|schema| {
            let schemas = found.get_or_insert_with(|| KindSchemas { file, by_version: BTreeMap::new() });
            schemas.by_version.insert(version.clone(), schema);
        });
        entries.insert((kind.clone(), version.clone()), entry.err().unwrap_or(CatalogueEntry::Found));
    }
    for version in usage.versions.iter().filter(|_| found.is_some()) {
        let why = format!("--schemas has {}, but not its version {version}", kind.kind);
        entries.entry((kind.clone(), version.clone())).or_insert(CatalogueEntry::NearMiss(why));
    }
    found
}

/// The kinds that a CRD could define. Of two spellings of one kind, the more common comes first.
fn custom_kinds(inputs: &Inputs) -> Vec<(GroupKind, Usage)> {
    let aggregated: HashSet<_> = inputs.objects().filter_map(aggregated_group).collect();
    let mut kinds = BTreeMap::<GroupKind, Usage>::new();
    for object in inputs.objects().filter(|object| !object.is_kustomize_input()) {
        let kind = object.group_kind();
        if !is_built_in_group(&kind.group)
            && !aggregated.contains(&kind.group)
            && kind.kind.starts_with(char::is_uppercase)
        {
            let usage = kinds.entry(kind).or_default();
            usage.versions.insert(version_of(object).to_owned());
            usage.objects += 1;
            usage.has_namespace |= object.namespace.is_some();
        }
    }
    let mut kinds = Vec::from_iter(kinds);
    kinds.sort_by_key(|(_, usage)| Reverse(usage.objects));
    kinds
}

fn version_of(object: &Object) -> &str {
    object.api_version.split_once('/').map_or("", |(_, version)| version)
}

/// The group that `object` hands to another server, if it is an APIService.
fn aggregated_group(object: &Object) -> Option<String> {
    let value = (KindClass::of(&object.group_kind()) == KindClass::ApiService).then(|| object.value())?;
    value["spec"]["group"].as_str().filter(|_| value["spec"]["service"].is_object()).map(str::to_owned)
}

/// The plural, singular and short names that CRDs hold, by group.
fn resource_names(outlines: &[CrdOutline]) -> HashMap<String, HashSet<String>> {
    let mut taken = HashMap::<_, HashSet<_>>::new();
    for (kind, names) in outlines.iter().filter_map(|outline| Some((outline.group_kind()?, &outline.names))) {
        let written = items(&names["shortNames"]).iter().chain([&names["plural"], &names["singular"]]);
        let written = written.filter_map(|name| name.as_str().map(str::to_owned));
        taken.entry(kind.group).or_default().extend(written.chain([kind.kind.to_ascii_lowercase()]));
    }
    taken
}
