//! Says so when another way of applying would have passed.

use super::problem::{Kind, Problem};
use super::{Judge, Question, Ruling};
use crate::check::plan::Treatment;
use crate::model::ApplyMethod;
use crate::testenv::{ApiError, Effect};

impl Judge<'_> {
    pub(super) async fn blame_mode(
        &self,
        ruling: &mut Ruling,
        mut problems: impl Iterator<Item = &Problem>,
    ) -> Result<(), ApiError> {
        // Validation is the same for every method, unless they sent or merged different objects.
        let may_differ = |problem: &Problem| {
            problem.kind != Kind::Invalid
                || self.previous.is_some()
                || problem.message.contains("null")
                || problem.message.starts_with("metadata.annotations")
        };
        if self.task.treatment == Treatment::CreateOnly || !problems.all(may_differ) {
            return Ok(());
        }
        let (other, advice) = match (self.method(), &self.previous) {
            (ApplyMethod::ServerSide, previous) => (
                // The stored object has no last-applied annotation, and Helm's patch needs none.
                if previous.is_some() { ApplyMethod::Helm3 } else { ApplyMethod::Kubectl },
                "this fails only because of server-side apply; if your tool applies client-side, pass --apply client, or for Helm 3 --apply helm3",
            ),
            _ => (
                ApplyMethod::ServerSide,
                "this fails only because of client-side apply; with --apply server it passes",
            ),
        };
        if self.ask(Question::Apply(other), &self.body.value, Effect::DryRun).await?.is_success() {
            for diagnostic in ruling.diagnostics.iter_mut().filter(|diagnostic| diagnostic.is_error()) {
                diagnostic.help.push(advice.to_owned());
            }
        }
        Ok(())
    }
}
