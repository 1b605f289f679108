//! The step of the walk that renders HelmReleases, all that are ready side by side.

use futures::future::join_all;

use super::unit::State;
use super::{Walk, release, values};
use crate::sources::helm;
use crate::sources::helm::{Installed, Release};
use crate::sources::render::{Failure, Outcome};

impl Walk<'_> {
    pub(super) async fn render_releases(&mut self, installed: &mut Installed) -> bool {
        let described = self.describe_releases().await;
        let (mut ready, mut hopeful) = (Vec::new(), Vec::new());
        for (index, release) in &described {
            match release {
                Ok(release) => ready.push((*index, release)),
                Err(failure) => self.units[*index].state = State::Failed(failure.clone()),
            }
            let unit = &self.units[*index];
            let lacks_values =
                !values::lacking(&unit.spec, &unit.reference.namespace, &self.inventory).is_empty();
            if lacks_values || release.as_ref().is_ok_and(|release| release.chart.looks_up()) {
                hopeful.push(*index);
            }
        }
        if !ready.is_empty() {
            self.render(&ready, installed).await;
        }
        // What one release makes may be what another lacked.
        if ready.iter().any(|(index, _)| matches!(self.units[*index].state, State::Done)) {
            for index in hopeful {
                if matches!(
                    self.units[index].state,
                    State::Failed(Failure::Broken(_) | Failure::Unavailable(_))
                ) {
                    self.units[index].state = State::New;
                }
            }
        }
        !described.is_empty()
    }

    /// The pending releases whose source is defined, by the index of their unit.
    async fn describe_releases(&mut self) -> Vec<(usize, Outcome<Release>)> {
        let mut found = Vec::new();
        for (index, unit) in
            self.units.iter_mut().enumerate().filter(|(_, unit)| unit.is_pending() && unit.is_release())
        {
            let namespace = &unit.reference.namespace;
            match self.sources.find_chart(&unit.spec, namespace, &self.inventory) {
                Ok(chart) => found.push((
                    index,
                    chart,
                    values::gather(&unit.spec, namespace, &self.inventory, &mut unit.secrets),
                )),
                Err(source) => unit.state = State::Lacks(source),
            }
        }
        let charts: Vec<_> = found.iter().map(|(_, chart, _)| self.sources.open_chart(chart)).collect();
        let charts = join_all(charts).await;
        let described = found.into_iter().zip(charts).map(|((index, _, values), chart)| {
            (index, chart.and_then(|chart| Ok(release::describe(&self.units[index], chart, &values?))))
        });
        described.collect()
    }

    async fn render(&mut self, ready: &[(usize, &Release)], installed: &mut Installed) {
        let releases: Vec<_> = ready.iter().map(|(_, release)| *release).collect();
        let manifests = helm::render(self.renderer, &releases, self.prior, &self.documents, installed).await;
        let mut deliveries = Vec::new();
        for (&(index, release), manifest) in ready.iter().zip(manifests) {
            let (unit, renderer) = (&self.units[index], self.renderer);
            let lacking = values::lacking(&unit.spec, &unit.reference.namespace, &self.inventory);
            let manifest = manifest.map_err(|failure| release::excuse(release, &lacking, failure));
            let request = &mut self.documents[unit.document.unwrap_or_default()];
            let as_it_was = request.clone();
            for manifest in manifest.iter() {
                request.diagnostics.extend(manifest.diagnostics(renderer));
                request.diagnostics.extend(release::unnoticed_change(unit, release, self.prior.installed));
            }
            deliveries.push(async move { release::deliver(renderer, unit, &as_it_was, manifest?).await });
        }
        for (&(index, _), documents) in ready.iter().zip(join_all(deliveries).await) {
            self.adopt(index, documents);
        }
    }
}
