//! The `helm template` that Argo CD runs for a source: <https://github.com/argoproj/argo-cd/blob/v3.5.1/util/helm/cmd.go>.

use std::sync::Arc;

use indexmap::IndexMap;

use super::spec::HelmOptions;
use super::value_files::ValueFiles;
use super::{values_layers, written};
use crate::manifest::{FieldPath, Location, parse_values, to_yaml};
use crate::model::{Document, GivenValues, Rendered, UnitId, ValuesLayer};
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::helm::{
    Chart, ClientOnly, DocumentOptions, Release, RenderedRelease, SetValue, trace_schema_error, values_file,
};

/// A release that is ready to be rendered along with the others of its cluster.
pub(super) struct HelmSource {
    pub release: Release,
    skips_crds: bool,
    /// The name in findings of each of the release's values files.
    value_names: Vec<String>,
    layers: Arc<[ValuesLayer]>,
}

impl HelmSource {
    pub async fn new(
        chart: Arc<Chart>,
        options: &HelmOptions,
        files: &ValueFiles<'_>,
        capabilities: ClientOnly,
    ) -> RenderResult<Self> {
        let application = files.application;
        let (mut value_names, mut values): (Vec<_>, Vec<_>) =
            files.all(options).await?.into_iter().map(|file| (file.name, file.content)).unzip();
        let file_layers =
            value_names.iter().zip(&values).map(|(name, bytes)| ValuesLayer::file(name, bytes)).collect();
        if let Some((name, content)) = inline_values(options)? {
            value_names.push(name.to_owned());
            values.push(content);
        }
        // Argo CD keeps the parameters in maps, so of two with one name only the last is passed on.
        let mut set = IndexMap::new();
        for parameter in &options.parameters {
            let argument =
                format!("{}={}", parameter.name, escape(&files.environment.substitute(&parameter.value)));
            let value =
                if parameter.force_string { SetValue::String(argument) } else { SetValue::Typed(argument) };
            set.insert((&parameter.name, std::mem::discriminant(&value)), value);
        }
        let by_name: IndexMap<_, _> =
            options.file_parameters.iter().map(|file| (&file.name, &file.path)).collect();
        let names: Vec<_> = set
            .keys()
            .map(|(name, _)| name.as_str())
            .chain(by_name.keys().map(|name| name.as_str()))
            .collect();
        let mut set: Vec<_> = set.into_values().collect();
        for (key, path) in by_name {
            set.push(SetValue::File { key: key.clone(), content: files.one(path).await? });
        }
        let named: Vec<_> = names.into_iter().zip(&set).collect();
        let layers = values_layers::of(application, files.source, file_layers, &named);
        let first_set =
            |texts: &[&str]| texts.iter().find(|text| !text.is_empty()).map(|text| text.to_string());
        let release = Release {
            unit: application.document.object().and_then(UnitId::of),
            chart,
            name: first_set(&[&options.release_name, &application.name]).unwrap_or_default(),
            namespace: first_set(&[&options.namespace, &application.spec.destination.namespace, "default"])
                .unwrap_or_default(),
            values,
            set,
            ignores_schema: options.skip_schema_validation,
            has_tests: !options.skip_tests,
            controller: None,
            client_only: Some(capabilities),
            secrets: application.document.secrets().cloned().unwrap_or_default(),
        };
        Ok(Self { release, skips_crds: options.skip_crds, value_names, layers })
    }

    /// `application` is the document that findings point at, where the user cannot edit the template.
    pub fn documents(
        &self,
        mut output: RenderedRelease,
        application: &Document,
        rendered: &Rendered,
    ) -> Vec<Document> {
        if self.skips_crds {
            output.crds.clear();
        }
        let written = written::at(application, FieldPath::default());
        let mut rendered = Rendered { written, ..rendered.clone() };
        rendered.origins.layers = self.layers.clone();
        output.into_documents(&DocumentOptions { rendered, runner: None, file: application.file() })
    }

    pub fn given_values(&self, application: &Document) -> GivenValues {
        self.release.given_values(&self.layers, Location::whole_file(application.file()))
    }

    /// Replaces the names of the scratch copies in Helm's error with those of the user's values.
    pub fn explain(&self, failure: Failure) -> Failure {
        let names = self.value_names.iter().enumerate();
        trace_schema_error(failure, &self.release, &self.layers).map_broken(|error| {
            names.fold(error.to_owned(), |error, (index, name)| error.replace(&values_file(index), name))
        })
    }
}

/// `valuesObject` hides `values`. The two are never merged.
fn inline_values(options: &HelmOptions) -> RenderResult<Option<(&'static str, Vec<u8>)>> {
    Ok(match &options.values_object {
        Some(object) if object.is_object() => Some(("helm.valuesObject", to_yaml(object).into())),
        Some(_) => {
            return Err(Failure::broken("field-type", "valuesObject", "helm.valuesObject must be a mapping"));
        }
        None if parse_values(options.values.clone().into()).is_ok_and(|all| all.is_empty()) => None,
        None => Some(("helm.values", options.values.clone().into())),
    })
}

/// Keeps a comma from starting another assignment, except in a list such as `{a,b}`.
fn escape(value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        return value.to_owned();
    }
    value.chars().fold(String::new(), |mut escaped, character| {
        if character == ',' && !escaped.ends_with('\\') {
            escaped.push('\\');
        }
        escaped.push(character);
        escaped
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_are_escaped_once_and_not_in_lists() {
        assert_eq!([r"a,b\,c", "{a,b}", "{a},b"].map(escape), [r"a\,b\,c", "{a,b}", r"{a}\,b"]);
    }
}
