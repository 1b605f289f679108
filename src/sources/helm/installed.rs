//! The Helm releases of the base. A release of the same name is rendered as an upgrade.

use std::collections::HashMap;
use std::sync::Arc;

use super::chart::Chart;
use super::release::Release;
use crate::sources::once_map::CacheKey;
use crate::sources::render::HelmOutput;

/// Releases by namespace and name.
#[derive(Default)]
pub(crate) struct InstalledReleases(HashMap<(String, String), InstalledRelease>);

#[derive(Clone)]
pub(super) struct InstalledRelease {
    pub chart: Arc<Chart>,
    /// The result of [`Release::key`].
    pub key: CacheKey,
    pub output: Arc<HelmOutput>,
}

impl InstalledReleases {
    pub(super) fn get(&self, release: &Release) -> Option<&InstalledRelease> {
        self.0.get(&(release.namespace.clone(), release.name.clone()))
    }

    pub(super) fn insert(&mut self, release: &Release, installed: InstalledRelease) {
        self.0.insert((release.namespace.clone(), release.name.clone()), installed);
    }

    pub fn chart_of(&self, release: &Release) -> Option<&Chart> {
        Some(&self.get(release)?.chart)
    }
}
