//! What dryrun does with each field of a Kustomization's and a HelmRelease's spec, up to kustomize-controller 1.9.4
//! and helm-controller 1.6.3.

use self::Support::{Honoured, Irrelevant, Noted};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Support {
    /// dryrun does what the controller does.
    Honoured,
    /// The field changes neither the objects nor whether the server takes them, for this reason.
    Irrelevant(&'static str),
    /// The field matters and is not imitated. The text completes "spec.FIELD is set, but …".
    Noted(&'static str),
}

/// Paths below `spec`, without list indices, separated by spaces. A path stands for all the fields below it.
pub(super) type FieldTable = [(&'static str, Support)];

const TIMING: Support = Irrelevant("it decides only when the controller acts or gives up");
const HEALTH: Support = Irrelevant("it is about the health of objects that have been applied");
const AFTER_FAILURE: Support = Irrelevant("it acts only after an install or an upgrade has failed");

pub(super) const COMMON: &FieldTable = &[
    (
        "commonMetadata.annotations commonMetadata.labels dependsOn.name dependsOn.namespace targetNamespace",
        Honoured,
    ),
    ("kubeConfig serviceAccountName", Honoured),
    ("interval timeout", TIMING),
    ("healthCheckExprs", HEALTH),
    (
        "dependsOn.readyExpr",
        Noted("it was not evaluated, and counts as a wait for the dependency only if it reads dep.status"),
    ),
    ("suspend", Noted("the objects were checked as if it were resumed")),
];

/// Up to Flux Operator 0.58.
pub(super) const RESOURCE_SET: &FieldTable = &[
    (
        "inputs inputsFrom inputStrategy resources resourcesTemplate wait dependsOn.apiVersion dependsOn.kind \
        dependsOn.ready steps.name steps.resources steps.resourcesTemplate",
        Honoured,
    ),
    ("steps.timeout", TIMING),
    ("dependsOn.readyExpr", Noted("the order was checked as if the dependency only had to exist")),
];

pub(super) const KUSTOMIZATION: &FieldTable = &[
    (
        "buildMetadata components decryption.provider deletionPolicy force healthChecks ignoreMissingComponents \
        images namePrefix nameSuffix patches patchesJson6902 patchesStrategicMerge path prune sourceRef wait \
        postBuild.substitute postBuild.substituteStrategy \
        postBuild.substituteFrom.kind postBuild.substituteFrom.name postBuild.substituteFrom.optional",
        Honoured,
    ),
    ("retryInterval", TIMING),
    (
        "decryption.secretRef decryption.serviceAccountName",
        Irrelevant("each encrypted value has a note of its own"),
    ),
    ("validation", Irrelevant("only the beta versions have it, and the controller does not read it")),
    ("ignore", Noted("updates were checked with the fields that Flux would leave as they are")),
];

pub(super) const HELM_RELEASE: &FieldTable = &[
    (
        "chartRef releaseName storageNamespace values postRenderStrategy \
        chart.spec.chart chart.spec.ignoreMissingValuesFiles chart.spec.reconcileStrategy chart.spec.sourceRef \
        chart.spec.valuesFiles chart.spec.version \
        postRenderers.kustomize.images postRenderers.kustomize.patches \
        postRenderers.kustomize.patchesJson6902 postRenderers.kustomize.patchesStrategicMerge \
        valuesFrom.kind valuesFrom.literal valuesFrom.name valuesFrom.optional valuesFrom.targetPath valuesFrom.valuesKey \
        install.crds install.createNamespace install.disableHooks install.disableSchemaValidation \
        install.disableTakeOwnership install.disableWait install.serverSideApply \
        upgrade.chartNameChangeStrategy upgrade.crds upgrade.disableHooks upgrade.disableSchemaValidation \
        upgrade.disableTakeOwnership upgrade.disableWait upgrade.force upgrade.preserveValues upgrade.serverSideApply",
        Honoured,
    ),
    // The chart's test hooks are checked under `--helm-tests`, and otherwise get a note.
    ("test.enable", Honoured),
    ("test.filters test.ignoreFailures", Irrelevant("all test hooks are checked, or none")),
    (
        "chart.spec.interval install.timeout upgrade.timeout test.timeout uninstall.timeout uninstall.disableWait",
        TIMING,
    ),
    ("install.disableWaitForJobs upgrade.disableWaitForJobs waitStrategy", HEALTH),
    (
        "install.remediation install.strategy upgrade.cleanupOnFail upgrade.remediation upgrade.strategy rollback",
        AFTER_FAILURE,
    ),
    (
        "chart.metadata",
        Irrelevant("it labels the HelmChart that the controller makes, and no object of the release"),
    ),
    ("driftDetection", Irrelevant("it only applies the release's objects again")),
    ("install.skipCRDs", Irrelevant("helm-controller does not read it")),
    ("install.replace maxHistory", Irrelevant("it is about Helm's records of earlier revisions")),
    ("persistentClient", Irrelevant("it tunes the controller's own client")),
    ("uninstall.deletionPropagation", Irrelevant("the release's own objects are deleted under each policy")),
    ("uninstall.disableHooks", Irrelevant("the hooks of a release that is uninstalled are not checked")),
    ("uninstall.keepHistory", Noted("a reinstall was checked as if Helm had no record of the old release")),
    ("chart.spec.verify", Noted("the chart's signature was not checked")),
    ("chart.spec.valuesFile", Noted("the chart was rendered without that file; use valuesFiles")),
    (
        "install.disableOpenAPIValidation upgrade.disableOpenAPIValidation",
        Noted("unknown fields were still refused, which Helm would not do under client-side apply"),
    ),
];
