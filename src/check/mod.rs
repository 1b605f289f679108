//! The check: documents in, the server's verdicts out.

mod assemble;

mod checker;
mod cluster;
mod judge;

mod only_new;
mod plan;

mod render_server;
mod sandbox;
mod server_logs;
mod session;
mod stage;
mod stand_in_crds;
mod unused_apis;

use std::hash::{DefaultHasher, Hash, Hasher};

pub use self::checker::Checker;
pub use self::sandbox::{ControlPlane, ControlPlaneOptions};

use crate::error::Error;
use crate::model::{ApplyMode, Rule, SkipReason};
use crate::report::{FailurePolicy, Report, Selector};
use crate::sources::{Base, Input, InputSpec};
use crate::testenv::{AdmissionProfile, KubernetesVersion, ServerOptions};

/// What to check, and against what kind of cluster. Start from [`Check::new`] and set fields.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Check {
    /// A name for this check in the report, where there are several.
    pub target: Option<String>,
    /// The release. All inputs make up one cluster, in any order.
    pub inputs: Vec<Input>,
    /// What the cluster already holds: stored, not judged.
    pub with: Vec<Input>,
    /// The previous release, over which each document is also checked as an update.
    pub base: Vec<Base>,
    /// Globs of paths to leave out.
    pub exclude: Vec<String>,
    /// Kinds not to judge: `Kind`, `Kind.group` or `apiVersion/Kind`.
    pub skip: Vec<String>,
    /// The namespace of objects that name none.
    pub namespace: String,
    /// The tool whose way of applying is imitated.
    pub apply: ApplyMode,
    /// The inputs and `with` are the whole cluster, so that a missing reference is an error.
    pub complete: bool,
    /// Skip custom resources whose CRD was not supplied.
    pub ignore_missing_crds: bool,
    /// The versions to check on. None means the default.
    pub kubernetes: Vec<KubernetesVersion>,
    /// How the servers are started.
    pub server: ServerOptions,
    /// Fill in [`Report::diff`].
    pub diff: bool,
    /// Keep the accepted objects, for [`Report::defaulted_yaml`] and [`Report::defaulted_json`].
    pub keep_defaulted: bool,
    /// Waive the findings that the base already had.
    pub only_new: bool,
    /// Waive the findings of these rules.
    pub allow: Vec<Rule>,
    /// Waive the `not-checked` findings that have these reasons.
    pub allow_reasons: Vec<SkipReason>,
    /// Raise these findings to errors. A reason here wins over its whole rule in `allow`.
    pub deny: Vec<Selector>,
    /// Deny every reason for which [`SkipReason::is_lost_coverage`] holds, unless it is allowed.
    pub strict: bool,
}

impl Check {
    /// A check of `inputs` with the defaults of the command line.
    pub fn new(inputs: impl IntoIterator<Item = impl Into<Input>>) -> Self {
        Self {
            target: None,
            inputs: inputs.into_iter().map(Into::into).collect(),
            with: Vec::new(),
            base: Vec::new(),
            exclude: Vec::new(),
            skip: Vec::new(),
            namespace: "default".to_owned(),
            apply: ApplyMode::default(),
            complete: false,
            ignore_missing_crds: false,
            kubernetes: Vec::new(),
            server: ServerOptions::default(),
            diff: false,
            keep_defaulted: false,
            only_new: false,
            allow: Vec::new(),
            allow_reasons: Vec::new(),
            deny: Vec::new(),
            strict: false,
        }
    }

    /// Starts the servers, asks them, and stops them, also if this future is dropped.
    ///
    /// # Errors
    ///
    /// When there is no verdict to give. A document that is refused is a finding, not an error.
    pub async fn run(&self) -> Result<Report, Error> {
        Checker::once(self.clone()).run().await
    }

    fn sources(&self) -> InputSpec {
        InputSpec {
            inputs: self.inputs.clone(),
            with: self.with.clone(),
            base: self.base.clone(),
            exclude: self.exclude.clone(),
            apply: self.apply,
        }
    }

    fn failure_policy(&self) -> FailurePolicy {
        FailurePolicy::new(&self.allow, &self.allow_reasons, &self.deny, self.strict)
    }

    fn lookups(&self) -> AdmissionProfile {
        if self.complete { AdmissionProfile::All } else { AdmissionProfile::Namespaces }
    }
}

/// Equal for equal values within one process, and wide enough never to collide by accident.
fn fingerprint(value: &impl Hash) -> u128 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    let low = hasher.finish();
    hasher.write_u8(1);
    (u128::from(hasher.finish()) << 64) | u128::from(low)
}
