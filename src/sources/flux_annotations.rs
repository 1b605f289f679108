//! The labels or annotations by which an object tells Flux how to treat it.

use crate::manifest::Object;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FluxAnnotation {
    /// It is never applied.
    Ignored,
    /// It is created, and never updated.
    IfNotPresent,
    /// The fields of others are kept.
    Merged,
    /// It is made again where an update is refused.
    Forced,
    NotPruned,
    NotSubstituted,
}

impl FluxAnnotation {
    /// Each as its key below `kustomize.toolkit.fluxcd.io/` and its value.
    fn spellings(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Ignored => &[("ssa", "Ignore"), ("reconcile", "disabled")],
            Self::IfNotPresent => &[("ssa", "IfNotPresent")],
            Self::Merged => &[("ssa", "Merge")],
            Self::Forced => &[("force", "enabled")],
            Self::NotPruned => &[("prune", "disabled")],
            Self::NotSubstituted => &[("substitute", "disabled")],
        }
    }
}

impl Object {
    pub fn has_flux_annotation(&self, mark: FluxAnnotation) -> bool {
        mark.spellings().iter().any(|(name, value)| {
            let key = format!("kustomize.toolkit.fluxcd.io/{name}");
            let has = |map| {
                self.value()["metadata"][map][&key]
                    .as_str()
                    .is_some_and(|set| set.eq_ignore_ascii_case(value))
            };
            self.json.contains(&key) && (has("annotations") || has("labels"))
        })
    }
}
