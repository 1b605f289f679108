//! The `clusters` generator.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};

use super::parameters::Parameters;
use super::problem::{SetProblem, SetResult};
use super::renderer::TemplateRenderer;
use crate::manifest::{FieldPath, text};
use crate::model::{IN_CLUSTER, LabelSelector};
use crate::sources::gitops::argocd::installation::{LOCAL_SERVER, SECRET_TYPE};
use crate::sources::gitops::go_template::normalize;

/// One set for each cluster, whatever `flatList` says.
pub(super) fn parameters(
    generator: &Value,
    field: &FieldPath,
    secrets: &[Value],
    renderer: &mut TemplateRenderer,
) -> SetResult<Vec<Parameters>> {
    let selector = LabelSelector::parse(&generator["selector"])
        .map_err(|failure| SetProblem::new(&field.key("selector"), failure.into()))?;
    let is_selected = |labels: &Value| labels[SECRET_TYPE] == "cluster" && selector.matches(labels);
    let selected = secrets.iter().filter(|secret| is_selected(&secret["metadata"]["labels"]));
    let by_name: BTreeMap<_, _> = selected.map(|secret| (entry(secret, "name"), secret)).collect();
    let mut sets: Vec<_> =
        by_name.values().map(|secret| of_secret(secret, renderer.uses_go_templates())).collect();
    if selector.is_empty() && !sets.iter().any(|set| set.values["server"] == LOCAL_SERVER) {
        sets.push(of_cluster(IN_CLUSTER, LOCAL_SERVER, ""));
    }
    sets.iter_mut().try_for_each(|set| renderer.add_values(set, generator, field))?;
    Ok(sets)
}

/// The one set that `flatList` gives.
pub(super) fn flat_list(sets: Vec<Parameters>) -> Parameters {
    let (mut clusters, mut string_maps) = (Vec::new(), Vec::new());
    for (index, set) in sets.into_iter().enumerate() {
        string_maps
            .extend(set.string_maps.iter().map(|path| FieldPath::of("clusters").index(index).join(path)));
        clusters.push(set.values);
    }
    Parameters { string_maps, ..Parameters::new(Map::from_iter([("clusters".into(), clusters.into())])) }
}

fn of_cluster(name: &str, server: &str, project: &str) -> Parameters {
    let entries =
        [("name", name), ("nameNormalized", &normalize(name)), ("server", server), ("project", project)];
    Parameters::new(entries.into_iter().map(|(key, value)| (key.to_owned(), value.into())).collect())
}

fn of_secret(secret: &Value, is_nested: bool) -> Parameters {
    let mut set = of_cluster(&entry(secret, "name"), &entry(secret, "server"), &entry(secret, "project"));
    set.values["metadata"] = Map::new().into();
    for key in ["annotations", "labels"] {
        if let Some(map) = secret["metadata"][key].as_object().filter(|map| !map.is_empty()) {
            set.values["metadata"][key] = map.clone().into();
            set.string_maps.push(FieldPath::of("metadata").key(key));
        }
    }
    if is_nested { set } else { set.flattened() }
}

fn entry(secret: &Value, key: &str) -> String {
    secret["stringData"][key].as_str().map(str::to_owned).unwrap_or_else(|| {
        let bytes = BASE64_STANDARD.decode(text(&secret["data"][key]).replace(['\r', '\n'], ""));
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
    })
}
