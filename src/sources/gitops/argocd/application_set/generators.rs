//! Runs a generator of any type, and combines the results for `matrix` and `merge`.

use indexmap::IndexMap;
use serde_json::Value;

use super::environment::Environment;
use super::git::GitGenerator;
use super::parameters::Parameters;
use super::problem::{SetProblem, SetResult};
use super::renderer::{Scope, TemplateRenderer};
use super::{clusters, list};
use crate::manifest::{FieldPath, items, text};
use crate::model::LabelSelector;
use crate::sources::failure::Failure;
use crate::sources::gitops::go_template::print_json;

/// For the parameter sets of one generator, and for the Applications of one ApplicationSet.
pub(super) const MAX_APPLICATIONS: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "camelCase")]
pub(super) enum GeneratorType {
    List,
    Clusters,
    Git,
    ScmProvider,
    ClusterDecisionResource,
    PullRequest,
    Matrix,
    Merge,
    Plugin,
}

impl GeneratorType {
    /// The types that one item of `generators` sets.
    pub fn all_in(entry: &Value) -> Vec<Self> {
        let all = <Self as strum::VariantArray>::VARIANTS.iter().copied();
        all.filter(|generator_type| !entry[generator_type.to_string()].is_null()).collect()
    }
}

pub(super) struct Generators<'a> {
    environment: &'a Environment<'a>,
    git: GitGenerator<'a>,
    pub renderer: TemplateRenderer,
    /// Generators that gave a result, but perhaps not the real one.
    pub notes: Vec<SetProblem>,
    /// How many `matrix` and `merge` generators enclose the one that is running.
    depth: usize,
}

impl<'a> Generators<'a> {
    pub fn new(environment: &'a Environment<'a>, renderer: TemplateRenderer) -> Self {
        Self { environment, git: GitGenerator::new(environment), renderer, notes: Vec::new(), depth: 0 }
    }

    /// Runs one generator of `entry`, an item of `generators` at `field`, and applies the selector beside it.
    /// The generator is rendered with `outer`, a set from the first generator of a matrix.
    pub fn run(
        &mut self,
        entry: &Value,
        generator_type: GeneratorType,
        field: &FieldPath,
        outer: Option<&Parameters>,
    ) -> SetResult<Vec<Parameters>> {
        let selector = LabelSelector::parse(&entry["selector"])
            .map_err(|failure| SetProblem::new(&field.key("selector"), failure.into()))?;
        let key = generator_type.to_string();
        let (written, field) = (&entry[&key], field.key(&key));
        if !written.is_object() {
            return Err(SetProblem::broken(&field, "generator", format!("{key} must be a map")));
        }
        let outer = outer.filter(|outer| !outer.is_empty());
        let rendered =
            outer.map(|outer| self.renderer.tree(written, &Scope::of(outer), &field)).transpose()?;
        let generator = rendered.as_ref().unwrap_or(written);
        let unknowable = |source: &str| {
            Err(SetProblem::new(&field, Failure::not_rendered(format!("its {key} generator reads {source}"))))
        };
        let mut sets = match generator_type {
            GeneratorType::List => list::parameters(generator, &field, &self.renderer),
            GeneratorType::Clusters => self.clusters(generator, &field),
            GeneratorType::Git => self.git.parameters(generator, &field, &mut self.renderer),
            GeneratorType::Matrix => self.matrix(generator, &field),
            GeneratorType::Merge => self.merge(generator, &field),
            GeneratorType::ScmProvider | GeneratorType::PullRequest => unknowable("the API of a Git host"),
            GeneratorType::ClusterDecisionResource => unknowable("the status of an object on the cluster"),
            GeneratorType::Plugin => unknowable("the answers of a plugin"),
        }?;
        check_count(sets.len(), &field)?;
        sets.iter().try_for_each(|set| self.count(set, &field))?;
        sets.retain(|set| selector.is_empty() || selector.matches(&set.flattened().values));
        Ok(sets)
    }

    fn count(&self, set: &Parameters, field: &FieldPath) -> SetResult<()> {
        // A parsed tree takes several times the memory of its text.
        self.renderer.count_bytes(4 * set.values.to_string().len(), field)
    }

    fn clusters(&mut self, generator: &Value, field: &FieldPath) -> SetResult<Vec<Parameters>> {
        let sets =
            clusters::parameters(generator, field, self.environment.cluster_secrets, &mut self.renderer)?;
        if sets.is_empty() && !self.notes.iter().any(|note| note.field == *field) {
            let why =
                "no cluster Secret in the input matches its clusters generator; supply them with --with";
            self.notes.push(SetProblem::new(field, Failure::not_rendered(why)));
        }
        Ok(if generator["flatList"] == true { vec![clusters::flat_list(sets)] } else { sets })
    }

    fn child(
        &mut self,
        parent: &Value,
        field: &FieldPath,
        index: usize,
        outer: Option<&Parameters>,
    ) -> SetResult<Vec<Parameters>> {
        let (entry, field) = (&parent["generators"][index], field.key("generators").index(index));
        let [generator_type] = GeneratorType::all_in(entry)[..] else {
            return Err(SetProblem::broken(
                &field,
                "child-generator",
                "a child must hold exactly one generator",
            ));
        };
        if self.depth > 0 && matches!(generator_type, GeneratorType::Matrix | GeneratorType::Merge) {
            return Err(SetProblem::broken(
                &field,
                "generator-depth",
                "matrix and merge nest only one level deep",
            ));
        }
        self.depth += 1;
        let sets = self.run(entry, generator_type, &field, outer);
        self.depth -= 1;
        sets
    }

    fn matrix(&mut self, matrix: &Value, field: &FieldPath) -> SetResult<Vec<Parameters>> {
        if items(&matrix["generators"]).len() != 2 {
            return Err(SetProblem::broken(
                field,
                "matrix-children",
                "a matrix needs exactly two generators",
            ));
        }
        let mut sets = Vec::new();
        for first in self.child(matrix, field, 0, None)? {
            self.count(&first, field)?;
            for mut set in self.child(matrix, field, 1, Some(&first))? {
                if self.renderer.uses_go_templates() {
                    set.overlay(&first);
                } else {
                    set = combine_flat(&first, &set).map_err(|failure| SetProblem::new(field, failure))?;
                }
                self.count(&set, field)?;
                sets.push(set);
                check_count(sets.len(), field)?;
            }
        }
        Ok(sets)
    }

    fn merge(&mut self, merge: &Value, field: &FieldPath) -> SetResult<Vec<Parameters>> {
        let (children, keys) = (items(&merge["generators"]).len(), items(&merge["mergeKeys"]));
        if children < 2 {
            return Err(SetProblem::broken(field, "merge-children", "a merge needs at least two generators"));
        }
        if keys.is_empty() {
            return Err(SetProblem::broken(field, "merge-keys", "a merge needs mergeKeys"));
        }
        let mut base = IndexMap::new();
        for index in 0..children {
            let sets = by_merge_keys(self.child(merge, field, index, None)?, keys)
                .map_err(|failure| SetProblem::new(&field.key("generators").index(index), failure))?;
            if index == 0 {
                base = sets;
                continue;
            }
            for (key, stronger) in sets {
                base.entry(key).and_modify(|set| set.overlay(&stronger));
            }
        }
        Ok(base.into_values().collect())
    }
}

pub(super) fn check_count(count: usize, field: &FieldPath) -> SetResult<()> {
    if count <= MAX_APPLICATIONS {
        return Ok(());
    }
    let message = format!("the generators give more than the limit of {MAX_APPLICATIONS} sets of parameters");
    Err(SetProblem::broken(field, "generator-limit", message))
}

/// Without Go templates, both generators of a matrix must agree on every key that they share.
fn combine_flat(first: &Parameters, second: &Parameters) -> Result<Parameters, Failure> {
    let mut combined = serde_json::Map::new();
    for (key, value) in first.entries().chain(second.entries()) {
        let value = Value::from(print_json(value));
        if combined.insert(key.clone(), value.clone()).is_some_and(|earlier| earlier != value) {
            let message =
                format!("the generators of the matrix give different values for the duplicate key {key}");
            return Err(Failure::broken("matrix-clash", key, message));
        }
    }
    Ok(Parameters::new(combined))
}

fn by_merge_keys(sets: Vec<Parameters>, keys: &[Value]) -> Result<IndexMap<String, Parameters>, Failure> {
    let mut indexed = IndexMap::new();
    for set in sets {
        let mut identity: Value = keys.iter().map(|key| (text(key), set.values[text(key)].clone())).collect();
        identity.sort_all_objects();
        if indexed.insert(identity.to_string(), set).is_some() {
            let message = format!(
                "the parameters of this generator are not unique by the mergeKeys: {identity} repeats"
            );
            return Err(Failure::broken("merge-duplicate", identity, message));
        }
    }
    Ok(indexed)
}
