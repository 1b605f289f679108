//! Says which change the server refused, where its own message names little or dumps a struct.

use serde_json::Value;

use super::problem::Problem;
use super::{Judge, Question, Ruling, problem};
use crate::manifest::{FieldPath, Quantity};
use crate::model::{Change, Diagnostic, KindClass, OnUpdate, Rule, SkipReason, changes};
use crate::report::Operation;
use crate::testenv::{ApiError, Effect};

const MAX_PROBES: usize = 80;
const MAX_LISTED: usize = 10;
const MAX_VALUE_BYTES: usize = 160;

impl Judge<'_> {
    /// `create` holds the problems that a POST of the same object has.
    pub(super) fn is_only_for_update(&self, problem: &Problem, create: &[Problem]) -> bool {
        // Server-side apply refuses these on a create too, though a POST does not.
        let is_null = !problem.path.is_empty()
            && problem.path.get(&self.body.value).is_some_and(Value::is_null)
            && problem.message.contains("must be of type");
        let is_export = problem.message.contains("managedFields must be nil");
        let is_shared = create.iter().any(|other| other.message == problem.message);
        !problem.hides_others() && !is_null && !is_export && !is_shared
    }

    pub(super) async fn add_update_remarks(
        &self,
        problems: &[Problem],
        ruling: &mut Ruling,
    ) -> Result<(), ApiError> {
        let create_passes = ruling.is_accepted();
        for problem in problems {
            let diagnostic = self.describe_update(problem).await?;
            let diagnostic = match self.subject().apply.on_update {
                OnUpdate::Recreate => None,
                OnUpdate::RecreateIfRefused => {
                    ruling.operation = Operation::Recreate;
                    let message = format!(
                        "it is forced, so it will be deleted and created again: {}",
                        diagnostic.message
                    );
                    Some(Diagnostic::new(Rule::Recreated, message).in_place_of(&diagnostic))
                }
                OnUpdate::Patch | OnUpdate::Leave => {
                    let help =
                        "only the update fails: it would pass if the object were deleted and recreated";
                    Some(diagnostic.with_help(create_passes.then_some(help)))
                }
            };
            ruling.add(diagnostic);
        }
        ruling.add(self.assumed_expansion().filter(|_| problems.is_empty()));
        Ok(())
    }

    fn assumed_expansion(&self) -> Option<Diagnostic> {
        let size = FieldPath::of("spec.resources.requests.storage");
        let amount = |object: &Value| {
            size.get(object).map(|size| {
                Quantity::canonical(size.as_str().map_or_else(|| size.to_string(), str::to_owned))
            })
        };
        let is_resized = self.previous.as_ref().is_some_and(|old| amount(old) != amount(&self.body.value));
        let class = self.held.assumed_class.as_ref().filter(|_| is_resized)?;
        let message =
            format!("assumed that {class} allows volume expansion; supply it with --with to be sure");
        Some(Diagnostic::not_checked(SkipReason::EarlierError, message).on(size))
    }

    async fn describe_update(&self, problem: &Problem) -> Result<Diagnostic, ApiError> {
        let mut changes = self.culprits(problem).await?;
        if self.subject().object.holds_secrets {
            changes = changes.into_iter().map(Change::masked).collect();
        }
        let listed = changes.iter().take(MAX_LISTED).map(|change| {
            format!("{} from {} to {}", change.path, show(change.old.as_ref()), show(change.new.as_ref()))
        });
        let mut listed: Vec<_> = listed.collect();
        listed
            .extend((changes.len() > MAX_LISTED).then(|| format!("and {} more", changes.len() - MAX_LISTED)));
        let words = without_dumps(&problem.message);
        let message =
            if listed.is_empty() { words } else { format!("{words}; changed: {}", listed.join(", ")) };
        let mut diagnostic = Diagnostic::from_server(Rule::Update, message)
            .on(changes.first().map_or(&problem.path, |change| &change.path).clone());
        diagnostic.field = diagnostic.field.or_else(|| problem.field.clone());
        Ok(diagnostic)
    }

    /// The changes that draw this refusal when each is made alone.
    async fn culprits(&self, problem: &Problem) -> Result<Vec<Change>, ApiError> {
        let (Some(old), new) = (&self.previous, &self.body.value) else { return Ok(Vec::new()) };
        let changes_at = |path: &FieldPath| changes::below(path, path.get(old), path.get(new));
        // A Secret's `data` may be written as `stringData`, and a field may be one that the server defaulted.
        let start = if self.subject().class == KindClass::Secret {
            FieldPath::default()
        } else {
            problem.path.clone()
        };
        let mut ancestors = std::iter::successors(Some(start), FieldPath::parent);
        let Some(start) = ancestors.find(|path| path.get(old) != path.get(new)) else {
            return Ok(Vec::new());
        };
        // Each probe would compile every schema again.
        let mut probes = if self.subject().class == KindClass::Crd { 0 } else { MAX_PROBES };
        if probes == 0 && problem.message.starts_with("status.") {
            return Ok(dropped_versions(changes_at(&FieldPath::of("spec.versions"))));
        }

        let mut found = Vec::new();
        let mut pending = vec![start];
        while let Some(path) = pending.pop() {
            let parts = differing_parts(&path, old, new);
            let mut guilty = Vec::new();
            if parts.len() <= probes {
                probes -= parts.len();
                for part in parts {
                    if self.refuses_alone(&part, old, problem).await? {
                        guilty.push(part);
                    }
                }
            }
            if guilty.is_empty() {
                found.extend(changes_at(&path));
            }
            pending.extend(guilty.into_iter().rev());
        }
        Ok(found)
    }

    async fn refuses_alone(
        &self,
        path: &FieldPath,
        old: &Value,
        problem: &Problem,
    ) -> Result<bool, ApiError> {
        let mut object = old.clone();
        object["apiVersion"] = self.body.value["apiVersion"].clone();
        match path.get(&self.body.value) {
            Some(value) => path.set(&mut object, value.clone()),
            None => drop(path.remove(&mut object)),
        }
        let refusal = self.ask(Question::Apply(self.method()), &object, Effect::DryRun).await?.refusal();
        let gist = |problem: &Problem| {
            (problem.field.clone(), without_dumps(problem.reason()).rsplit(": ").next().map(str::to_owned))
        };
        Ok(refusal.is_some_and(|refusal| {
            problem::parse(&refusal, &object).iter().any(|other| gist(other) == gist(problem))
        }))
    }
}

/// The children of `path` that can be changed one by one.
fn differing_parts(path: &FieldPath, old: &Value, new: &Value) -> Vec<FieldPath> {
    let mut parts: Vec<_> = match (path.get(old), path.get(new)) {
        (Some(Value::Object(old)), Some(Value::Object(new))) => new
            .keys()
            .chain(old.keys().filter(|key| !new.contains_key(*key)))
            .map(|key| path.key(key))
            .collect(),
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
            (0..new.len()).map(|index| path.index(index)).collect()
        }
        _ => Vec::new(),
    };
    parts.retain(|part| part.get(old) != part.get(new));
    parts
}

fn dropped_versions(mut changes: Vec<Change>) -> Vec<Change> {
    changes.retain(|change| change.new.is_none() && change.path.steps().len() == 3);
    let by_name =
        |change: Change| Change { old: change.old.map(|version| version["name"].clone()), ..change };
    changes.into_iter().map(by_name).collect()
}

/// Drops the diff after the first line, and a value so long that it buries the reason.
fn without_dumps(message: &str) -> String {
    let line = message.lines().next().unwrap_or_default();
    let dump =
        line.split_once("Invalid value: ").and_then(|(field, rest)| Some((field, rest.rsplit_once("}: ")?)));
    match dump {
        Some((field, (value, reason))) if value.len() > MAX_VALUE_BYTES => {
            format!("{field}Invalid value: {{…}}: {reason}")
        }
        _ => line.to_owned(),
    }
}

pub(super) fn show(value: Option<&Value>) -> String {
    match value.map(Value::to_string) {
        None => "(unset)".to_owned(),
        Some(text) if text.len() > MAX_VALUE_BYTES => {
            format!("{}…", &text[..text.floor_char_boundary(MAX_VALUE_BYTES)])
        }
        Some(text) => text,
    }
}
