//! `missing-image`: the registry lacks an image, or lacks it for a platform of the cluster.
//!
//! The rule first says which images it wants to know about. The pipeline asks the registries in between.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::cluster::{Cluster, ClusterObject, PodSet};
use super::secrets::hide_secrets;
use crate::manifest::{FieldPath, MASK, PathStep, items, text};
use crate::model::{
    ClusterView, Diagnostic, Focus, ImageField, ImageGlobs, ImageReference, ImageStatus, Platform, Rule,
    RuleFindings, Severity, SkipReason, objects_of,
};

/// The policies of these groups name images as patterns.
const POLICY_GROUPS: [&str; 3] = ["kyverno.io", "policies.kyverno.io", "constraints.gatekeeper.sh"];

/// The images to ask about.
pub(crate) struct PulledImages {
    uses: Vec<PulledImage>,
    /// `--images` selects none of the images, which is probably a mistake in it.
    selects_nothing: bool,
}

/// One field whose image a node will pull.
struct PulledImage {
    document: usize,
    field: FieldPath,
    written: String,
    image: ImageReference,
    /// The image before mutating policies. The base's images are read as written, so they are compared with this.
    before_admission: Option<ImageReference>,
    /// Those of `--platform` on which its Pods may be scheduled.
    platforms: Vec<Platform>,
    has_no_pods: bool,
    /// Whether a Secret's value was substituted into it. The registry can be a part of that value.
    has_secret: bool,
}

impl PulledImages {
    pub fn of(view: ClusterView, globs: &ImageGlobs, platforms: &[Platform], focus: Option<&Focus>) -> Self {
        let cluster = &Cluster::of(view);
        let pods: HashMap<_, _> =
            cluster.pods().all().iter().map(|set| (set.owner.checked_document(), set)).collect();
        let mut uses = Vec::new();
        for &object in cluster.objects() {
            let is_checked = |index: &usize| focus.is_none_or(|focus| focus.documents[*index]);
            let Some(document) = object.checked_document().filter(is_checked) else { continue };
            uses.extend(pulled_by(object, document, pods.get(&Some(document)).copied(), platforms));
        }
        let has_images = !uses.is_empty();
        uses.retain(|used| globs.selects(&used.written, &used.image));
        let selects_nothing = has_images && uses.is_empty() && focus.is_none();

        let in_base = pulled_in_base(cluster);
        uses.retain(|used| used.before_admission.as_ref().is_none_or(|image| !in_base.contains(image)));
        Self { uses, selects_nothing }
    }

    pub fn references(&self) -> HashSet<&ImageReference> {
        self.uses.iter().map(|used| &used.image).collect()
    }

    /// `statuses` has an entry for each of [`Self::references`].
    pub fn check(
        &self,
        view: ClusterView,
        statuses: &HashMap<&ImageReference, ImageStatus>,
        findings: &mut RuleFindings,
    ) {
        for used in &self.uses {
            let found = used.diagnostic(&statuses[&used.image]);
            findings.on_desired.extend(
                found.map(|found| (used.document, found.about(&used.written).on(used.field.clone()))),
            );
        }
        if self.selects_nothing {
            let note = Diagnostic::not_checked(
                SkipReason::Excluded,
                "--images matches no image, so none was looked up",
            );
            findings
                .general
                .push(note.about(&"images").with_help(["--list images shows them"]).into_finding(None));
        }
        hide_secrets(view, findings);
    }
}

impl PulledImage {
    fn diagnostic(&self, status: &ImageStatus) -> Option<Diagnostic> {
        let written = &self.written;
        let host = self.image.registry.rsplit_once(':').map_or(&*self.image.registry, |(host, _)| host);
        let masked = |text: &str| if self.has_secret { text.replace(host, MASK) } else { text.to_owned() };
        let message = match status {
            ImageStatus::Present => return None,
            ImageStatus::Unknown(why) => {
                let message = format!("the image {written} could not be looked up: {}", masked(why));
                return Some(Diagnostic::not_checked(SkipReason::RegistryUnavailable, message));
            }
            ImageStatus::Absent => {
                format!("the image {written} does not exist in {}", masked(&self.image.registry))
            }
            ImageStatus::OnlyFor(built) => {
                let lacking =
                    self.platforms.iter().filter(|node| !built.iter().any(|image| node.runs(image)));
                let lacking = joined(lacking)?;
                let built =
                    joined(built.iter()).map(|built| format!(", only for {built}")).unwrap_or_default();
                format!("the image {written} is not built for {lacking}{built}")
            }
        };
        let diagnostic = Diagnostic::new(Rule::MissingImage, message);
        Some(match self.has_no_pods {
            true => {
                diagnostic.with_severity(Severity::Warning).with_help(["the workload runs no Pod for now"])
            }
            false => diagnostic,
        })
    }
}

fn joined<'a>(platforms: impl Iterator<Item = &'a Platform>) -> Option<String> {
    let names: indexmap::IndexSet<_> = platforms.map(Platform::to_string).collect();
    names.into_iter().reduce(|all, name| format!("{all}, {name}"))
}

/// `pods` are those of `object`, if it is a built-in workload or a Pod.
fn pulled_by(
    object: ClusterObject,
    document: usize,
    pods: Option<&PodSet>,
    platforms: &[Platform],
) -> Vec<PulledImage> {
    let fields = ImageField::used_by(object.written);
    if fields.is_empty() || POLICY_GROUPS.contains(&object.group_kind().group.as_str()) {
        return Vec::new();
    }
    let value = object.written.value();
    let pulled = |ImageField { path, reference, .. }: ImageField| {
        let holder = path.parent()?.get(&value)?;
        // A mutating policy may have pointed the container at a mirror.
        let admitted = pods.and_then(|set| set.pod.containers.iter().find(|it| holder["name"] == *it.name));
        let written = admitted.map_or(&reference, |container| &container.image).clone();
        let is_never_pulled = admitted.map_or_else(|| is_never_pulled(holder), |it| it.is_never_pulled);
        let image: ImageReference = written.parse().ok()?;
        // An operator may add a version from another field, and Istio's webhook replaces `auto`.
        let is_whole = image.tag.is_some() || image.digest.is_some() || (pods.is_some() && written != "auto");
        let pod_spec = pod_spec_around(&path, &value);
        (is_whole && !is_never_pulled && object.knows(&path)).then(|| PulledImage {
            document,
            has_secret: object.document.secrets().is_some_and(|secrets| secrets.is_in(&written)),
            field: path,
            written,
            image,
            before_admission: reference.parse().ok(),
            platforms: platforms.iter().filter(|node| may_run_on(pod_spec, node)).cloned().collect(),
            has_no_pods: pods.is_some_and(|set| set.replicas == 0 || value["spec"]["suspend"] == true),
        })
    };
    fields.into_iter().filter_map(pulled).collect()
}

/// `holder` is a container, the source of an image volume, or the part of a custom resource that has an image.
fn is_never_pulled(holder: &Value) -> bool {
    holder["imagePullPolicy"] == "Never" || holder["pullPolicy"] == "Never"
}

/// The Pod spec that `image` is in. For an image outside any list, as in a custom resource, the map that holds it.
fn pod_spec_around<'a>(image: &FieldPath, object: &'a Value) -> &'a Value {
    let steps = image.steps();
    let item = steps.iter().rposition(|step| matches!(step, PathStep::Index(_)));
    let length = item.unwrap_or(steps.len()).saturating_sub(1);
    FieldPath::from_iter(steps[..length].iter().cloned()).get(object).unwrap_or(&Value::Null)
}

/// Goes by the two labels that the kubelet sets for its platform.
fn may_run_on(pod_spec: &Value, node: &Platform) -> bool {
    let label = |key: &str| match key.trim_start_matches("beta.") {
        "kubernetes.io/os" => Some(node.os.as_str()),
        "kubernetes.io/arch" => Some(node.architecture.as_str()),
        _ => None,
    };
    let mut selector = pod_spec["nodeSelector"].as_object().into_iter().flatten();
    let holds = |expression: &Value| {
        let Some(own) = label(text(&expression["key"])) else { return true };
        let is_listed = items(&expression["values"]).iter().any(|value| value == own);
        match text(&expression["operator"]) {
            "In" => is_listed,
            "NotIn" => !is_listed,
            _ => true,
        }
    };
    let required = &pod_spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    let terms = items(&required["nodeSelectorTerms"]);
    selector.all(|(key, value)| label(key).is_none_or(|own| value == own))
        && (terms.is_empty() || terms.iter().any(|term| items(&term["matchExpressions"]).iter().all(holds)))
}

fn pulled_in_base(cluster: &Cluster) -> HashSet<ImageReference> {
    let [_, _, base] = cluster.view.inputs.parts();
    let mut images = HashSet::new();
    for object in objects_of(base) {
        let value = std::cell::LazyCell::new(|| object.value());
        let is_pulled = |field: &ImageField| {
            !field.path.parent().and_then(|holder| holder.get(&value)).is_some_and(is_never_pulled)
        };
        let fields = ImageField::used_by(object).into_iter().filter(is_pulled);
        images.extend(fields.filter_map(|field| field.reference.parse::<ImageReference>().ok()));
    }
    images
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::Scenario;

    fn deployment(spec: &str, pod_spec: &str, container: &str) -> String {
        format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: till}}, \
             spec: {{template: {{spec: {{containers: [{{name: a, {container}}}], {pod_spec}}}}}, {spec}}}}}"
        )
    }

    fn with_image(image: &str) -> String {
        deployment("", "", &format!("image: '{image}'"))
    }

    fn custom(api_version: &str, spec: &str) -> String {
        format!("{{apiVersion: {api_version}, kind: Thing, metadata: {{name: a}}, spec: {{{spec}}}}}")
    }

    /// The registry gives `status` for every image. The cluster has nodes of two platforms.
    fn check(scenario: &Scenario, glob: &str, status: &ImageStatus) -> RuleFindings {
        let platforms = ["linux/amd64", "linux/arm64"].map(|text| text.parse().unwrap());
        let globs = ImageGlobs::new(&[glob.to_owned()]).unwrap();
        let mut findings = RuleFindings::default();
        scenario.inspect(|cluster| {
            let images = PulledImages::of(cluster.view, &globs, &platforms, None);
            let statuses = images.references().into_iter().map(|image| (image, status.clone())).collect();
            images.check(cluster.view, &statuses, &mut findings);
        });
        findings
    }

    fn findings(scenario: &Scenario, glob: &str, status: &ImageStatus) -> Vec<String> {
        let findings = check(scenario, glob, status);
        let lines = findings
            .on_desired
            .into_iter()
            .map(|(_, found)| format!("{} {}", found.severity, found.field.unwrap()));
        lines.chain(findings.general.into_iter().map(|found| found.message)).collect()
    }

    const ERROR: &str = "error spec.template.spec.containers[0].image";

    #[test]
    fn only_what_a_node_will_pull_is_reported() {
        let volume =
            |source: &str| deployment("", &format!("volumes: [{{name: a, image: {{{source}}}}}]"), "");
        for (document, expected) in [
            (with_image("shop/till"), &[ERROR][..]),
            (
                deployment("replicas: 0", "", "image: till"),
                &["warning spec.template.spec.containers[0].image"],
            ),
            (volume("reference: 'data:1'"), &["error spec.template.spec.volumes[0].image.reference"]),
            (custom("example.com/v1", "imageName: 'db:1'"), &["error spec.imageName"]),
            (deployment("", "", "image: till, imagePullPolicy: Never"), &[]),
            (volume("reference: 'data:1', pullPolicy: Never"), &[]),
            (with_image("auto"), &[]),
            (with_image("Not/Valid"), &[]),
            (with_image("till:dryrun-var-0123abcd"), &[]),
            (custom("example.com/v1", "image: db, version: '1'"), &[]),
            (custom("example.com/v1", "image: {repository: db, tag: '1'}"), &[]),
            (custom("kyverno.io/v1", "pattern: {image: 'till:latest'}"), &[]),
            (custom("helm.toolkit.fluxcd.io/v2", "values: {image: 'till:1'}"), &[]),
        ] {
            assert_eq!(
                findings(&Scenario::of(&[&document]), "*", &ImageStatus::Absent),
                expected,
                "{document}"
            );
        }
    }

    #[test]
    fn the_base_and_the_globs_narrow_what_is_asked() {
        let (till, other) = (with_image("till:2"), custom("example.com/v1", ""));
        let over = |base: &str| Scenario::of(&[&till]).over(&[base]);
        for (scenario, glob, expected) in [
            (over(&with_image("till:1")), "*", &[ERROR][..]),
            (over(&deployment("", "", "image: 'till:2', imagePullPolicy: Never")), "*", &[ERROR]),
            (over(&with_image("docker.io/library/till:2")), "*", &[]),
            (Scenario::of(&[&other]).with(&[&till]), "*", &[]),
            (Scenario::of(&[&till]), "tlil", &["--images matches no image, so none was looked up"]),
        ] {
            assert_eq!(findings(&scenario, glob, &ImageStatus::Absent), expected);
        }
    }

    #[test]
    fn a_registry_that_is_part_of_a_secret_value_is_masked() {
        let mut scenario = Scenario::flux(&[&with_image("hidden.invalid/shop/till:1")]);
        let mut secrets = crate::manifest::Redactor::default();
        secrets.learn("hidden.invalid/shop");
        scenario.inputs.desired.documents[0].hide(&secrets);
        for status in [ImageStatus::Absent, ImageStatus::Unknown("hidden.invalid answered 429".into())] {
            let message = &check(&scenario, "*", &status).on_desired[0].1.message;
            assert!(message.contains("***") && !message.contains("hidden"), "{message}");
        }
    }

    #[test]
    fn a_platform_is_needed_only_where_the_pods_may_be_scheduled() {
        let affinity = |operator: &str, value: &str| {
            format!(
                "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: \
                 [{{matchExpressions: [{{key: kubernetes.io/arch, operator: {operator}, values: [{value}]}}]}}]}}}}}}"
            )
        };
        let status = ImageStatus::OnlyFor(vec!["linux/amd64".parse().unwrap()]);
        for (pod_spec, expected) in [
            ("", &[ERROR][..]),
            ("nodeSelector: {kubernetes.io/os: linux, disk: fast}", &[ERROR]),
            (&affinity("In", "amd64, arm64"), &[ERROR]),
            ("nodeSelector: {kubernetes.io/arch: amd64}", &[]),
            ("nodeSelector: {kubernetes.io/os: windows}", &[]),
            (&affinity("In", "amd64"), &[]),
            (&affinity("NotIn", "arm64"), &[]),
        ] {
            let scenario = Scenario::of(&[&deployment("", pod_spec, "image: till")]);
            assert_eq!(findings(&scenario, "*", &status), expected, "{pod_spec}");
        }
    }
}
