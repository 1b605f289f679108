//! The two families of Kyverno's policies.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Language {
    /// ClusterPolicy and Policy.
    Classic,
    /// ValidatingPolicy, MutatingPolicy and their namespaced forms.
    Cel,
}
