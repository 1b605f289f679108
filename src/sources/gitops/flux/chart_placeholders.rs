//! Renders a HelmRelease whose values hold placeholders, and finds the fields that depend on them.
//!
//! A template can pass a value through `int`, `sha256sum` or any other function, after which the placeholder no
//! longer shows. So the chart is rendered again with other values in their place, and the objects are compared.

use std::collections::BTreeSet;

use serde_json::Value;

use super::unit::FluxUnit;
use super::{helm_release, placeholders};
use crate::manifest::{FieldPath, Object, parse_json, parse_mapping, placeholder, to_yaml};
use crate::model::{Diagnostic, Document, FluxRef, SkipReason};
use crate::sources::failure::{Failure, Fault, RenderResult};
use crate::sources::helm::{ChartError, Release, ReleaseBatch, RenderedRelease, counterparts};
use crate::sources::render::Renderer;

/// Bounds the runs of Helm when the placeholders must be varied one by one.
const MAX_SINGLE_VARIATIONS: usize = 16;

/// One HelmRelease, with all that is needed to render it again.
pub(super) struct ReleaseRendering<'a> {
    pub renderer: &'a Renderer<'a>,
    pub batch: &'a ReleaseBatch<'a>,
    pub unit: &'a FluxUnit,
    /// The HelmRelease's own document.
    pub document: &'a Document,
    pub release: &'a Release,
    /// The optional entries of `valuesFrom` that are not in Git.
    pub absent_values: Vec<FluxRef>,
}

impl ReleaseRendering<'_> {
    /// The values, the name and the namespace, which all may hold placeholders.
    fn input_text(&self) -> String {
        let Release { values, name, namespace, .. } = self.release;
        format!("{} {name} {namespace}", String::from_utf8_lossy(&values.concat()))
    }

    /// Decides whether the chart's `failure` is the user's fault, since it may accept the cluster's real values.
    /// If only the schema refuses a placeholder, returns the rendering without the schema, and a note.
    pub async fn recover(&self, failure: Failure) -> RenderResult<(RenderedRelease, Diagnostic)> {
        let fault = match &failure {
            Failure::Broken(fault) if fault.code != ChartError::TemplateSyntax.code() => fault,
            _ => return Err(failure),
        };
        let downgraded = |circumstance: &str| {
            Failure::not_rendered(format!("{circumstance}, the chart fails: {}", fault.message))
        };
        if let Some(secret) = self.absent_values.iter().find(|source| source.kind == "Secret") {
            return Err(downgraded(&format!("without {secret}, which is not in Git")));
        }
        if !placeholder::is_in(&self.input_text()) || self.fails_regardless(fault).await? {
            return Err(failure);
        }
        if fault.code != ChartError::Schema.code() {
            return Err(downgraded("with placeholders for the values that are encrypted or not in Git"));
        }
        let unvalidated = Release { ignores_schema: true, ..self.release.clone() };
        let rendered = match self.batch.render(&unvalidated).await {
            Err(failure @ Failure::Broken(_)) => {
                return Box::pin(
                    ReleaseRendering { release: &unvalidated, absent_values: Vec::new(), ..*self }
                        .recover(failure),
                )
                .await;
            }
            rendered => self.batch.with_unstable_fields(rendered?).await?,
        };
        let message = "the chart's schema refuses a placeholder, so that value was not checked against it";
        let note = Diagnostic::not_checked(SkipReason::for_placeholders_in(&self.input_text()), message);
        Ok((rendered, note.about(&"values-schema")))
    }

    /// Whether the chart fails in the same way when the unknown values are left out.
    async fn fails_regardless(&self, fault: &Fault) -> RenderResult<bool> {
        // `fail` may refuse both the placeholder and the absence of a value. `required` takes any placeholder.
        let raised = fault.message.split_once("): ").map_or("", |(_, words)| words);
        if fault.code == ChartError::Raised.code() && !self.release.chart.requires_with_message(raised) {
            return Ok(false);
        }
        let release = self.with_values(|values| {
            for path in FieldPath::of_strings(values, placeholder::is_in).iter().rev() {
                path.remove(values);
            }
        });
        let other = match self.batch.render(&release).await {
            Err(Failure::Broken(other)) if other.code == fault.code => other,
            Err(fatal @ Failure::Fatal(_)) => return Err(fatal),
            _ => return Ok(false),
        };
        // The schema's errors are a list, of which some may be about placeholders and others not.
        let errors =
            |fault: &Fault| fault.message.split(" - ").skip(1).map(str::to_owned).collect::<BTreeSet<_>>();
        let shares_schema_error =
            fault.code == ChartError::Schema.code() && !errors(fault).is_disjoint(&errors(&other));
        Ok(!placeholder::is_in(&fault.message) && other.subject == fault.subject || shares_schema_error)
    }

    fn with_values(&self, change: impl Fn(&mut Value)) -> Release {
        let values = self.release.values.iter().map(|bytes| {
            let mut values = parse_mapping(bytes.clone()).unwrap_or_default();
            change(&mut values);
            to_yaml(&values).into()
        });
        Release { values: values.collect(), ..self.release.clone() }
    }

    /// The objects that Flux applies for the release, each with its placeholder fields.
    pub async fn documents(&self, rendered: &RenderedRelease) -> RenderResult<Vec<Document>> {
        let mut documents = self.post_process(rendered.clone()).await?;
        documents.iter_mut().for_each(placeholders::mark_visible);
        // Values that are not in Git may well set what the chart would otherwise generate.
        if !self.absent_values.is_empty() {
            documents.iter_mut().for_each(|document| document.replaced.clear());
        }
        let text = self.input_text();
        let all: Vec<_> = placeholder::all_in(&text).collect::<BTreeSet<_>>().into_iter().collect();
        if all.is_empty() {
            return Ok(documents);
        }
        let values: Vec<_> = documents
            .iter()
            .map(|document| document.object().map(Object::value).unwrap_or_default())
            .collect();
        for (document, value) in documents.iter_mut().zip(&values) {
            placeholders::add(document, placeholders::visible_fields(value));
        }

        let mut variations = Vec::new();
        match self.vary(rendered, &all, Substitute::Digits).await? {
            Some(varied) => variations.push(varied),
            // Digits break a template that leaves the value unquoted where a string is needed.
            None => {
                variations.extend(self.vary(rendered, &all, Substitute::Word).await?);
                for one in all.chunks(1).filter(|_| all.len() > 1).take(MAX_SINGLE_VARIATIONS) {
                    variations.extend(self.vary(rendered, one, Substitute::Digits).await?);
                }
            }
        }
        let mut changed: Vec<_> =
            variations.iter().flat_map(|varied| differences(&documents, &values, varied)).collect();
        changed
            .retain(|(index, path)| documents[*index].placeholders.iter().all(|known| known.path != *path));
        if !changed.is_empty() {
            // A random value or a time differs between any two renderings.
            let again = self.render_again(rendered, &rendered.release, 1).await?.unwrap_or_default();
            let random = differences(&documents, &values, &again);
            changed.retain(|field| !random.contains(field));
        }
        let reason = SkipReason::for_placeholders_in(&text);
        let fields: Vec<_> = changed.iter().map(|(index, path)| format!("{index}:{path}")).collect();
        tracing::trace!(
            fields = self.release.secrets.redact(&fields.join(" ")),
            "computed from placeholders"
        );
        changed
            .into_iter()
            .for_each(|(index, path)| placeholders::add(&mut documents[index], vec![(path, reason)]));
        Ok(documents)
    }

    /// Renders with other text in the place of `varied`. `None` if the chart does not take it.
    async fn vary(
        &self,
        first: &RenderedRelease,
        varied: &[&str],
        substitute: Substitute,
    ) -> RenderResult<Option<Vec<Document>>> {
        let replace = |text: &str| {
            varied.iter().zip(4201..).fold(text.to_owned(), |text, (placeholder, number)| match substitute {
                Substitute::Digits => text.replace(placeholder, &number.to_string()),
                Substitute::Word => text.replace(placeholder, &format!("x{number}")),
            })
        };
        let release = self.with_values(|values| {
            *values = parse_json(replace(&values.to_string()).as_bytes()).unwrap_or_default()
        });
        let (name, namespace) = (replace(&release.name), replace(&release.namespace));
        let documents = self
            .render_again(first, &Release { name, namespace, ignores_schema: true, ..release }, 0)
            .await?;
        Ok(documents.filter(|documents| documents.iter().all(|document| document.object().is_some())))
    }

    async fn render_again(
        &self,
        first: &RenderedRelease,
        release: &Release,
        repetition: u8,
    ) -> RenderResult<Option<Vec<Document>>> {
        let rendering =
            async { self.post_process(self.batch.render_like(first, release, repetition).await?).await };
        match rendering.await {
            Err(fatal @ Failure::Fatal(_)) => Err(fatal),
            documents => Ok(documents.ok()),
        }
    }

    async fn post_process(&self, rendered: RenderedRelease) -> RenderResult<Vec<Document>> {
        helm_release::into_documents(self.renderer, self.unit, self.document, rendered).await
    }
}

/// What takes the place of a placeholder. Both are strings, which is what functions such as `b64enc` require.
#[derive(Clone, Copy)]
enum Substitute {
    /// `int` makes 0 of any word, so only digits change its result.
    Digits,
    Word,
}

/// The fields that differ in `others`, each with the index of its document.
fn differences(documents: &[Document], values: &[Value], others: &[Document]) -> Vec<(usize, FieldPath)> {
    let fields = counterparts(documents, others).enumerate().filter_map(|(index, other)| {
        let other = other?.object()?.value();
        Some(
            placeholders::differing_fields(&values[index], &other).into_iter().map(move |path| (index, path)),
        )
    });
    fields.flatten().collect()
}
