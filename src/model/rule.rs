//! The rules that findings belong to, and their severities.

use std::fmt;
use std::str::FromStr;

use super::nearest::nearest;

/// The name and the text of each page in `docs/rules`.
static PAGES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/rule_pages.rs"));

/// How much a finding matters. Ordered from least to most.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::IntoStaticStr,
    serde::Serialize,
    serde::Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// Something was not checked, or is merely worth knowing.
    Note,
    /// The apply succeeds, but perhaps not as its author meant.
    Warning,
    /// The apply fails, or what it creates cannot run.
    Error,
}

impl Severity {
    /// The name in reports and on the command line.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl FromStr for Severity {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        [Self::Error, Self::Warning, Self::Note]
            .into_iter()
            .find(|severity| severity.name() == name)
            .ok_or_else(|| "expected error, warning or note".to_owned())
    }
}

macro_rules! rules {
    ($($variant:ident $name:literal $severity:ident $description:literal)*) => {
        /// The kind of a finding. The names are stable.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = $description] $variant,)*
        }

        impl Rule {
            /// Every rule.
            pub const ALL: &[Rule] = &[$(Rule::$variant,)*];

            /// The name in reports and for `--allow` and `--deny`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The severity that its findings normally have.
            pub fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity,)* }
            }

            /// One sentence on what it reports.
            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $description,)* }
            }
        }
    };
}

rules! {
    Syntax "syntax" Error "The text cannot be read as a Kubernetes object."
    Server "server" Error "The API server refuses the object."
    Update "update" Error "The API server refuses the change to an existing object."
    Pod "pod" Error "The workload is stored, but its Pods or PersistentVolumeClaims are refused."
    Quota "quota" Error "The objects do not fit a ResourceQuota."
    UnknownKind "unknown-kind" Error "No built-in API and no supplied CRD serves the kind."
    RemovedApi "removed-api" Error "This Kubernetes version no longer serves the API."
    MissingReference "missing-reference" Error "Nothing provides an object that this one needs."
    Render "render" Error "A chart or overlay cannot be rendered."
    DependencyCycle "dependency-cycle" Error "Flux objects wait for each other forever."
    MissingDependency "missing-dependency" Error "A Flux dependency names nothing."
    DualOwnership "dual-ownership" Error "Two Flux objects, Argo CD Applications or ExternalSecrets own the same object."
    UndefinedVariable "undefined-variable" Error "No source defines a Flux variable."
    ServerWarning "server-warning" Warning "The API server takes the object with a warning."
    DuplicateKey "duplicate-key" Warning "A key appears twice, and the first value is lost."
    DuplicateObject "duplicate-object" Warning "An object is defined twice."
    LostContent "lost-content" Warning "Part of the file is silently dropped or altered."
    CreateOnly "create-only" Warning "The object can be created but not applied."
    NoEffect "no-effect" Warning "A setting, or a part of an update, is accepted and then ignored."
    EmptyBase "empty-base" Warning "The base holds no objects, so no update was checked."
    Recreated "recreated" Warning "The object will be deleted and created again."
    Removed "removed" Warning "The apply deletes an object; a note unless data is deleted with it."
    Unordered "unordered" Warning "Nothing orders a CRD, a Namespace or Flux variables before the deploy unit that needs them."
    NotChecked "not-checked" Note "Something was skipped or could not be checked."
    Ownership "ownership" Error "Helm refuses an object, because the cluster has one of its name that the release does not own."
    HookOrder "hook-order" Error "An object needs another that its tool applies only later, or has deleted by then."
    StaleWaiver "stale-waiver" Warning "A waiver has ended, or matches no finding."
    Project "project" Error "An Argo CD Application does what its AppProject does not permit."
    UnknownPort "unknown-port" Error "A Service, a probe, a route or a webhook names a port that does not exist."
    NoEndpoints "no-endpoints" Warning "An Ingress or a route uses a Service that selects no Pod."
    NeverStarts "never-starts" Error "The kubelet will refuse to start a container."
    EarlyKill "early-kill" Warning "A liveness probe gives up before the container is expected to be ready."
    BlocksDrain "blocks-drain" Warning "A PodDisruptionBudget never lets a Pod be evicted."
    UnknownValue "unknown-value" Warning "A release sets a Helm value that its chart does not know, and that looks misspelt."
    MissingImage "missing-image" Error "The registry does not have a container's image."
    WebhookBackend "webhook-backend" Error "No Pod serves a webhook that fails closed."
    WebhookDeadlock "webhook-deadlock" Warning "A webhook that fails closed must admit the Pods that serve it."
    WebhookWindow "webhook-window" Warning "An object may be applied while the webhook that must admit it is not yet ready."
    WebhookSinglePod "webhook-single-pod" Note "One Pod serves a webhook that other deploy units depend on."
    ContestedField "contested-field" Warning "A manifest sets a field that a controller also writes."
    Moved "moved" Warning "An object moves to another deploy unit, and the old one may delete it."
    UnstableRender "unstable-render" Warning "Each upgrade of a chart replaces a generated value or restarts its Pods."
    StartTimeout "start-timeout" Error "A workload cannot be ready within the timeout of the deploy unit that waits for it."
    BadExpression "bad-expression" Error "Flux cannot use a CEL expression."
    BootstrapBudget "bootstrap-budget" Error "Filling a new cluster can take longer than --bootstrap-budget."
    BreakingSchema "breaking-schema" Warning "A change to a CRD drops or refuses what its resources may hold."
    Unpredicted "unpredicted" Error "A deploy unit fails on the cluster, and dryrun found nothing wrong with it."
    Unconfirmed "unconfirmed" Note "A deploy unit has an error here, and is ready on the cluster."
    Policy "policy" Error "A Kyverno policy or a Gatekeeper constraint refuses the object; a warning if it only audits."
    Webhook "webhook" Error "A webhook that --webhook runs refuses the object."
    Forbidden "forbidden" Error "The account that applies the object lacks the right to."
    Unschedulable "unschedulable" Error "The scheduler finds no Node for a Pod."
    Stalled "stalled" Error "A rollout, a hook or a PersistentVolumeClaim cannot finish."
}

impl Rule {
    /// Its page of the manual, in Markdown: what goes wrong, an example, the fix, and when it stays silent.
    pub fn page(self) -> &'static str {
        PAGES.iter().find(|(name, _)| *name == self.name()).map_or(self.description(), |(_, page)| page)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut rules = Self::ALL.iter().copied();
        rules.find(|rule| rule.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|rule| rule.name()).collect();
            match nearest(name, names.iter().copied()) {
                Some(near) => format!("no such rule; did you mean {near}?"),
                None => format!("no such rule; the rules are {}", names.join(", ")),
            }
        })
    }
}
