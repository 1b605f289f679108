//! Follows one finding to its cause.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::helm_key;
use super::rendered_field::{RenderedField, only};
use crate::manifest::{FieldPath, Location, Object, Redactor, Template};
use crate::model::{
    ChartValues, Diagnostic, Document, ObjectField, RootCause, RootCauseKind, Rule, SetIn, Setter,
    ValueOrigins, Variables, value_places,
};

/// Each trace parses values again. The findings of a document beyond this number keep only their own place.
const MAX_TRACES: usize = 100;

/// Remembers the last document, because findings come in input order.
#[derive(Default)]
pub(in crate::report) struct CauseTracer {
    last: Option<Parsed>,
}

struct Parsed {
    json: Arc<str>,
    value: Value,
    /// With the key of the values of its subchart.
    template: Option<(Template, FieldPath)>,
    traces: usize,
}

/// A cause before Secret values are taken out of it.
struct Found<'a> {
    cause: RootCause,
    /// The object that sets it.
    field: Option<&'a ObjectField>,
}

impl CauseTracer {
    /// `diagnostic` must not be redacted yet. `secrets` are the values that renderers put into the document.
    pub fn cause_of(
        &mut self,
        document: &Document,
        diagnostic: &Diagnostic,
        secrets: &Redactor,
    ) -> Option<RootCause> {
        let (origins, object) = (document.origins()?, document.object()?);
        let is_about_value = !matches!(
            diagnostic.rule,
            Rule::NotChecked | Rule::UndefinedVariable | Rule::Removed | Rule::UnstableRender
        );
        if !is_about_value || (origins.chart.is_none() && origins.variables.is_empty()) {
            return None;
        }
        self.last.take_if(|last| !Arc::ptr_eq(&last.json, &object.json));
        let parsed = self.last.get_or_insert_with(|| {
            let template = origins.chart.as_ref().and_then(|chart| chart.template(origins));
            let template = template.map(|(file, scope)| (Template::new(file), scope));
            Parsed { json: object.json.clone(), value: object.value(), template, traces: 0 }
        });
        parsed.traces += 1;
        let rendered =
            RenderedField::of(diagnostic, &parsed.value).filter(|_| parsed.traces <= MAX_TRACES)?;
        let Found { mut cause, field } = match &origins.chart {
            Some(chart) => helm_value(&rendered, object, parsed.template.as_ref(), &**chart, origins)?,
            None => {
                let own = Setter::Field(document.field(rendered.path.clone())?);
                variable(&rendered, &value_places::of_setter(&own).1?, &origins.variables)?
            }
        };

        let holder = field.map(|field| &field.holder);
        let is_secret =
            |text: &str| secrets.is_in(text) || holder.is_some_and(|holder| holder.secrets.is_in(text));
        let in_secret = object.holds_secrets || holder.is_some_and(|holder| holder.object.holds_secrets);
        if let SetIn::File(location) = &mut cause.set_in {
            *location = without_neighbours(location.clone());
            location.snippet.take_if(|snippet| in_secret || is_secret(&snippet.text));
        }
        // In a Secret, a mistyped key may hold its value.
        let is_key_secret = in_secret && (rendered.is_in_key || rendered.value.is_null());
        (!is_key_secret && !is_secret(&cause.name)).then_some(cause)
    }
}

fn helm_value<'a>(
    rendered: &RenderedField,
    object: &Object,
    template: Option<&(Template, FieldPath)>,
    chart: &dyn ChartValues,
    origins: &'a ValueOrigins,
) -> Option<Found<'a>> {
    let written = template.and_then(|(template, _)| template.field(object, rendered.object, &rendered.path));
    let scope = template.map(|(_, scope)| scope.clone()).unwrap_or_default();
    let key = helm_key::find(rendered, chart, written, &scope)?;
    let value = key.get(chart.values())?;
    let sets_it = |layer: &&_| value_places::value_in(layer, &key).as_ref() == Some(value);
    let cause = |set_in| RootCause { kind: RootCauseKind::HelmValue, name: key.to_string(), set_in };
    let Some(layer) = origins.layers.iter().rev().find(sets_it) else {
        let (set_in, _) = value_places::of_key(chart.defaults().iter().rev().find(sets_it)?, &key);
        return Some(Found { cause: cause(set_in), field: None });
    };
    let ((set_in, written), field) = (value_places::of_key(layer, &key), value_places::field_of(layer));
    // Flux may have substituted a variable into the values.
    let substituted =
        field.zip(written).and_then(|(field, text)| variable(rendered, &text, &field.holder.variables));
    substituted.or(Some(Found { cause: cause(set_in), field }))
}

/// The variable in the `written` text that is to blame.
fn variable<'a>(rendered: &RenderedField, written: &str, variables: &'a Variables) -> Option<Found<'a>> {
    let name_at =
        |rest: &str| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().map(str::to_owned);
    let names: BTreeSet<_> = written.split("${").skip(1).filter_map(name_at).collect();
    let used = names.iter().filter_map(|name| variables.get_key_value(name)).filter(|(_, variable)| {
        let value = Value::from(variable.value.as_str());
        !rendered.is_in_key && (rendered.equals(&value) || rendered.is_invalid_because_of(&value))
    });
    let (name, variable) = only(used)?;
    let (set_in, _) = value_places::of_setter(&variable.setter);
    let field = if let Setter::Field(field) = &variable.setter { Some(field) } else { None };
    Some(Found { cause: RootCause { kind: RootCauseKind::FluxVariable, name: name.clone(), set_in }, field })
}

/// Cuts a source line down to the one value, since its neighbours in a flow mapping may be passwords.
fn without_neighbours(mut location: Location) -> Location {
    if let Some(snippet) = &mut location.snippet {
        let after = &snippet.text[snippet.highlight.end..];
        if let Some(end) = [after.find(','), after.find(" #")].into_iter().flatten().min() {
            snippet.text.replace_range(snippet.highlight.end + end.., "…");
        }
        if snippet.text[..snippet.highlight.start].contains(',') {
            snippet.text.replace_range(..snippet.highlight.start, "…");
            snippet.highlight = "…".len().."…".len() + snippet.highlight.len();
        }
    }
    location
}
