//! The sets of inputs of a ResourceSet: its own, and those of its ResourceSetInputProviders.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::fault::{SetFault, SetResult, maps_in};
use crate::manifest::{FieldPath, Redactor, items, placeholder, sops, text};
use crate::model::LabelSelector;
use crate::model::{Document, FluxRef, objects_of};
use crate::sources::failure::Failure;
use crate::sources::gitops::flux::object_index::ObjectIndex;

pub(super) const PROVIDER: &str = "ResourceSetInputProvider";
/// Flux Operator's own limit.
const MAX_PERMUTATIONS: usize = 10_000;
const MAX_PERMUTED_BYTES: usize = 64 << 20;

pub(super) struct InputSet {
    /// A map.
    pub values: Value,
    /// Names the set in messages, such as `spec.inputs[1]`.
    pub origin: String,
}

pub(super) struct InputSets {
    pub sets: Vec<InputSet>,
    /// Why the cluster may have more sets than these.
    pub why_incomplete: Option<String>,
    /// The Secret values that were substituted into the providers.
    pub secrets: Redactor,
}

/// The providers that `inputsFrom` refers to.
#[derive(Default)]
pub(super) struct Providers {
    /// By name, as Flux Operator orders them.
    pub found: Vec<FluxRef>,
    /// The first one that is named and that nothing defines.
    pub missing: Option<FluxRef>,
    pub has_selector: bool,
    pub has_unmatched_selector: bool,
}

impl Providers {
    pub fn find(spec: &Value, namespace: &str, object_index: &ObjectIndex) -> SetResult<Self> {
        let named =
            |name: &str| FluxRef { kind: PROVIDER.into(), namespace: namespace.into(), name: name.into() };
        let (mut providers, mut names) = (Self::default(), BTreeSet::new());
        for (field, entry) in maps_in(spec, &FieldPath::of("spec"), "inputsFrom")? {
            match (text(&entry["name"]), &entry["selector"]) {
                ("", selector @ Value::Object(_)) => {
                    if placeholder::is_in(&selector.to_string()) {
                        return Err(SetFault::unknown(&field.key("selector")));
                    }
                    let selector = LabelSelector::parse(selector)
                        .map_err(|why| SetFault::new(&field.key("selector"), why.into()))?;
                    let selected = object_index.of_kind(PROVIDER).filter(|(provider, value)| {
                        provider.namespace == namespace && selector.matches(&value["metadata"]["labels"])
                    });
                    let selected: Vec<_> = selected.map(|(provider, _)| provider.name.as_str()).collect();
                    providers.has_selector = true;
                    providers.has_unmatched_selector |= selected.is_empty();
                    names.extend(selected);
                }
                (name, Value::Null) if !name.is_empty() => match object_index.get(&named(name)) {
                    Some(_) => drop(names.insert(name)),
                    None => providers.missing = providers.missing.or(Some(named(name))),
                },
                _ => {
                    return Err(SetFault::broken(
                        &field,
                        "inputs-from",
                        format!("{field} needs either a name or a selector"),
                    ));
                }
            }
        }
        Ok(Self { found: names.into_iter().map(named).collect(), ..providers })
    }
}

/// `existing` may hold a provider as the cluster has it, with its `status.exportedInputs`.
pub(super) fn gather(
    (set, spec): (&FluxRef, &Value),
    providers: &Providers,
    object_index: &ObjectIndex,
    existing: &[Document],
) -> SetResult<InputSets> {
    let (top, mut secrets) = (FieldPath::of("spec"), Redactor::default());
    let inline = maps_in(spec, &top, "inputs")?
        .into_iter()
        .map(|(field, values)| input_set(values, set, field.to_string()));
    let mut groups = vec![(set.name.as_str(), Vec::from_iter(inline))];
    groups.retain(|(_, sets)| !sets.is_empty());
    let mut why_incomplete = providers
        .has_unmatched_selector
        .then(|| "a selector of inputsFrom matches no provider in Git".to_owned());
    for (provider, entry) in
        providers.found.iter().filter_map(|provider| Some((provider, object_index.get(provider)?)))
    {
        secrets.absorb(&entry.secrets);
        match exported_by(provider, &entry.value, existing) {
            Ok(exported) => {
                let sets = exported
                    .iter()
                    .map(|values| input_set(values, provider, format!("an input of {provider}")));
                groups.push((&provider.name, sets.collect()));
            }
            Err(why) => why_incomplete = why_incomplete.or(Some(format!("{provider} {why}"))),
        }
    }
    let (strategy, field) = (&spec["inputStrategy"], FieldPath::of("spec.inputStrategy.name"));
    let sets = match &strategy["name"] {
        name if name.is_null() || name == "Flatten" => {
            groups.into_iter().flat_map(|(_, sets)| sets).collect()
        }
        // Each permutation needs a set from every provider.
        name if name == "Permute" && why_incomplete.is_some() => Vec::new(),
        name if name == "Permute" => {
            groups.retain(|(_, sets)| !sets.is_empty() || strategy["includeEmptyProviders"] == true);
            permute(&groups).map_err(|failure| SetFault::new(&field, failure))?
        }
        other => return Err(SetFault::wrong_type(&field, other, "Flatten or Permute")),
    };
    Ok(InputSets { sets, why_incomplete, secrets })
}

fn input_set(values: &Value, provider: &FluxRef, origin: String) -> InputSet {
    let FluxRef { kind, namespace, name } = provider;
    let mut values = values.clone();
    values["provider"] = json!({"apiVersion": "fluxcd.controlplane.io/v1", "kind": kind, "name": name, "namespace": namespace});
    InputSet { values, origin }
}

/// The maps that a provider exports. The error follows the provider's name in a sentence.
fn exported_by(provider: &FluxRef, object: &Value, existing: &[Document]) -> Result<Vec<Value>, String> {
    let mut object = object.clone();
    FieldPath::of("sops").remove(&mut object);
    sops::use_placeholders_in_values(&mut object)
        .map_err(|field| format!("has an encrypted boolean at {field}"))?;
    let exported = if object["spec"]["type"] == "Static" {
        let mut values = Some(object["spec"]["defaultValues"].clone())
            .filter(|values| !values.is_null())
            .unwrap_or(json!({}));
        // The real id is the same checksum of the provider's UID, which only the cluster knows.
        FieldPath::of("id").set(&mut values, checksum(&provider.to_string()).into());
        vec![values]
    } else {
        let live = objects_of(existing)
            .filter(|live| FluxRef::to(live).as_ref() == Some(provider))
            .map(|live| live.value());
        let with_status = live.chain([object]).find(|object| object["status"]["exportedInputs"].is_array());
        let why = "gets its inputs from outside Git, and has no status.exportedInputs";
        items(&with_status.ok_or(why)?["status"]["exportedInputs"]).to_vec()
    };
    Some(exported)
        .filter(|all| all.iter().all(Value::is_object))
        .ok_or("has inputs that are not a map here".into())
}

fn checksum(text: &str) -> String {
    adler2::adler32_slice(text.as_bytes()).to_string()
}

fn permute(groups: &[(&str, Vec<InputSet>)]) -> Result<Vec<InputSet>, Failure> {
    let count = groups.iter().map(|(_, sets)| sets.len()).reduce(usize::saturating_mul).unwrap_or_default();
    let largest =
        |sets: &[InputSet]| sets.iter().map(|set| set.values.to_string().len()).max().unwrap_or_default();
    let bytes = count.saturating_mul(groups.iter().map(|(_, sets)| largest(sets)).sum());
    if count > MAX_PERMUTATIONS || bytes > MAX_PERMUTED_BYTES {
        let limit = format!("{MAX_PERMUTATIONS} permutations or {} MiB", MAX_PERMUTED_BYTES >> 20);
        return Err(Failure::broken(
            "permutation-limit",
            "",
            format!("the inputs are over the limit of {limit}"),
        ));
    }
    let permutation = |number: usize| {
        let (mut values, mut choices, mut stride) = (json!({}), Vec::new(), count);
        for (name, sets) in groups {
            stride /= sets.len();
            let (key, index) = (key_of(name), number / stride % sets.len());
            values[&key] = sets[index].values.clone();
            choices.push(format!("{key}={index}"));
        }
        values["id"] = checksum(&choices.join("/")).into();
        InputSet { values, origin: format!("the permutation {}", choices.join("/")) }
    };
    Ok((0..count).map(permutation).collect())
}

/// The key under which `Permute` puts the inputs of an object with this name.
fn key_of(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    Vec::from_iter(words).join("_").to_lowercase()
}
