//! A Kustomization, a HelmRelease or a ResourceSet, and how far its rendering has come.

use std::sync::Arc;

use serde_json::Value;

use super::placeholders;
use crate::manifest::{FieldPath, GroupKind, Redactor, Target, items, text};
use crate::model::{
    AppliedBy, DeployUnit, Destination, Document, FLUX_OPERATOR_GROUP, FluxRef, GivenValues, SkipReason,
    UnitId, ValuesLayer, is_flux_group,
};
use crate::sources::failure::Failure;
use crate::sources::flux_annotations::{FluxAnnotation, OperatorAnnotation};
use crate::sources::render::BuiltObject;

pub(super) struct FluxUnit {
    pub reference: FluxRef,
    pub deploy_unit: Arc<DeployUnit>,
    pub spec: Value,
    /// The Secret values that went into its spec or its Helm values.
    pub secrets: Redactor,
    /// Where a HelmRelease's values are set.
    pub values_layers: Arc<[ValuesLayer]>,
    /// Those layers with the chart, once that is rendered.
    pub given_values: Option<GivenValues>,
    /// The index of its own document.
    pub document: Option<usize>,
    /// The files in its path that look like manifests, and that Flux does not read.
    pub stray_files: Vec<String>,
    /// The units besides its parent that apply it.
    pub other_parents: Vec<UnitId>,
    pub state: Progress,
    /// The place of the failure in its own document, where that is known.
    pub failure_target: Option<Target>,
    /// The ResourceSetInputProviders that a ResourceSet was rendered with.
    pub providers: Vec<FluxRef>,
    /// Whether its templates mention ResourceSetInputProvider. It is then rendered before those that select providers.
    pub may_make_providers: bool,
}

pub(super) enum Progress {
    New,
    /// No object found so far defines this source.
    SourceMissing(FluxRef),
    /// kustomize has built it, and its variables are not substituted yet.
    Built(Vec<BuiltObject>),
    /// A ResourceSet selects providers or copies objects that the walk may yet find.
    Waiting,
    Done,
    Failed(Failure),
}

impl FluxUnit {
    /// The unit for an entry folder that holds no Kustomization of itself.
    pub fn entry(spec: Value) -> Self {
        Self {
            reference: FluxRef::new(&Value::Null, ""),
            deploy_unit: DeployUnit::alone(UnitId::Entry),
            spec,
            secrets: Redactor::default(),
            values_layers: Arc::default(),
            given_values: None,
            document: None,
            stray_files: Vec::new(),
            other_parents: Vec::new(),
            state: Progress::New,
            failure_target: None,
            providers: Vec::new(),
            may_make_providers: false,
        }
    }

    /// `None` unless `document` is a Kustomization, a HelmRelease or a ResourceSet.
    pub fn of(document: &Document) -> Option<Self> {
        let object = document.object()?;
        let reference = FluxRef::to(object)?;
        let id = UnitId::named_by(&reference)?;
        let mut unit = Self { reference, ..Self::entry(object.value()["spec"].take()) };
        let (spec, parent) = (&unit.spec, document.unit().cloned());
        let is_release = matches!(id, UnitId::HelmRelease { .. });
        let prunes = !matches!(id, UnitId::Kustomization { .. }) || spec["prune"] == true;
        let deletes = spec["deletionPolicy"]
            .as_str()
            .filter(|policy| *policy != "MirrorPrune")
            .map_or(prunes, |policy| policy != "Orphan");
        let is_kept = match document.applied_by() {
            AppliedBy::FluxOperator { .. } => object.has_operator_annotation(OperatorAnnotation::NotPruned),
            _ => object.has_flux_annotation(FluxAnnotation::NotPruned),
        };
        let is_suspended = match id {
            UnitId::ResourceSet { .. } => object.has_operator_annotation(OperatorAnnotation::NotReconciled),
            _ => spec["suspend"] == true,
        };
        // The controllers leave the objects of a suspended unit in place when it is deleted.
        let is_pruned =
            deletes && !is_suspended && parent.as_ref().is_none_or(|parent| parent.prunes) && !is_kept;
        let namespace = if is_release { unit.target_namespace() } else { text(&spec["targetNamespace"]) };
        let namespace =
            (!namespace.is_empty() && !placeholders::is_unknown(namespace)).then(|| namespace.to_owned());
        // For a ResourceSet an object only has to exist, unless the entry asks for more.
        let must_be_ready = |entry: &Value| {
            !matches!(id, UnitId::ResourceSet { .. })
                || (entry["ready"] == true && entry["readyExpr"].is_null())
        };
        let dependencies = unit.dependencies().filter(|(place, _)| must_be_ready(&spec["dependsOn"][place]));
        let depends_on = dependencies.filter_map(|(_, dependency)| UnitId::named_by(&dependency)).collect();

        let unavailable = |reason, why: &str| Progress::Failed(Failure::Unavailable(reason, why.to_owned()));
        unit.state = match &document.skip {
            Some(skip) => unavailable(skip.reason, &skip.explanation),
            None if spec.as_str().is_some_and(placeholders::is_unknown) => {
                unavailable(SkipReason::NotRendered, "its spec is encrypted or not in Git")
            }
            None => Progress::New,
        };
        unit.secrets = document.secrets().cloned().unwrap_or_default();
        let destination = unit.destination();
        unit.deploy_unit =
            Arc::new(DeployUnit { id, parent, prunes, is_pruned, namespace, depends_on, destination });
        Some(unit)
    }

    /// Another cluster is known only by the Secret or the ConfigMap that `kubeConfig` names.
    fn destination(&self) -> Destination {
        let kube_config = &self.spec["kubeConfig"];
        if kube_config.is_null() {
            return Destination::default();
        }
        let reference = kube_config.get("secretRef").unwrap_or(&kube_config["configMapRef"]);
        let name = self.secrets.redact(text(&reference["name"]));
        let namespace = self.secrets.redact(&self.reference.namespace);
        let key = reference["key"].as_str().filter(|key| !["", "value", "value.yaml"].contains(key));
        let key = key.map(|key| format!("/{}", self.secrets.redact(key))).unwrap_or_default();
        Destination { remote: Some(format!("{namespace}/{name}{key}")), aliases: vec![name] }
    }

    pub fn is_release(&self) -> bool {
        matches!(self.deploy_unit.id, UnitId::HelmRelease { .. })
    }

    pub fn is_resource_set(&self) -> bool {
        matches!(self.deploy_unit.id, UnitId::ResourceSet { .. })
    }

    /// The entry folder counts as one.
    pub fn is_kustomization(&self) -> bool {
        !self.is_release() && !self.is_resource_set()
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.state, Progress::New | Progress::SourceMissing(_))
    }

    /// The namespace of a HelmRelease's release.
    pub fn target_namespace(&self) -> &str {
        Some(text(&self.spec["targetNamespace"]))
            .filter(|target| !target.is_empty())
            .unwrap_or(&self.reference.namespace)
    }

    /// The entries of `dependsOn` that name deploy units, each with its index.
    pub fn dependencies(&self) -> impl Iterator<Item = (usize, FluxRef)> {
        let FluxRef { kind, namespace, .. } = &self.reference;
        let dependencies = items(&self.spec["dependsOn"]).iter().map(move |entry| {
            let named = FluxRef::new(entry, namespace);
            if kind != "ResourceSet" {
                return Some(FluxRef { kind: kind.clone(), ..named });
            }
            let group = GroupKind::of(text(&entry["apiVersion"]), &named.kind).group;
            let is_flux = is_flux_group(&group) || group == FLUX_OPERATOR_GROUP;
            (is_flux && UnitId::named_by(&named).is_some()).then_some(named)
        });
        dependencies.enumerate().filter_map(|(place, dependency)| Some((place, dependency?)))
    }

    pub fn source(&self) -> FluxRef {
        let spec = &self.spec;
        let written =
            spec.get("sourceRef").or(spec.get("chartRef")).unwrap_or(&spec["chart"]["spec"]["sourceRef"]);
        FluxRef::new(written, &self.reference.namespace)
    }

    /// The path of the first of these fields that the spec has.
    pub fn first_field_of(&self, fields: &[&str]) -> FieldPath {
        let spec = FieldPath::of("spec");
        fields
            .iter()
            .find(|field| !self.spec[**field].is_null())
            .map_or(spec.clone(), |field| spec.key(field))
    }
}
