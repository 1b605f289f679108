//! Gets every complaint out of a server that stops at the first thing that it cannot decode.
//!
//! Each such value is taken out of a copy, and the server is asked again.

use serde_json::{Value, json};

use super::problem::{Kind, Problem};
use super::{Judge, Question, problem};
use crate::manifest::{FieldPath, PathStep};
use crate::testenv::{ApiError, Effect, Response};

/// Server-side apply names one unknown field of a map at a time.
const MAX_ROUNDS: usize = 200;

/// The server's whole answer to one question.
pub(super) struct Hearing {
    pub problems: Vec<Problem>,
    /// The last answer, which is to the mended object if there are problems.
    pub response: Response,
    /// The server never got as far as validating.
    pub stuck: bool,
}

/// A copy of the object, and the fields that were taken out of it.
pub(super) struct Mending {
    pub object: Value,
    mended: Vec<FieldPath>,
}

impl Mending {
    pub fn new(object: &Value) -> Self {
        Self { object: object.clone(), mended: Vec::new() }
    }

    /// What the server says of a field that we changed is our doing.
    fn is_echo(&self, problem: &Problem) -> bool {
        let misses_field = problem.message.contains("no such key");
        // A Service's targetPort defaults to its port.
        let is_defaulted = |mended: &FieldPath| {
            problem.message.starts_with(&format!("{}.targetPort: Invalid value: 0:", problem.path))
                && *mended == problem.path.key("port")
        };
        // Server-side apply turns a map into null once its last field is gone.
        let is_emptied = |mended: &FieldPath| {
            problem.message.contains("Invalid value: \"null\"")
                && mended.starts_with(&problem.path)
                && problem.path.get(&self.object) == Some(&json!({}))
        };
        self.mended.iter().any(|mended| {
            problem.path.starts_with(mended)
                || is_defaulted(mended)
                || is_emptied(mended)
                || (misses_field && mended.starts_with(&problem.path))
        })
    }

    fn mend(&mut self, problem: &Problem) -> bool {
        let is_mendable = matches!(problem.kind, Kind::UnknownField | Kind::WrongType | Kind::Undecodable);
        let Some(value) =
            problem.path.get_mut(&mut self.object).filter(|_| is_mendable && !problem.path.is_empty())
        else {
            return false;
        };
        if problem.kind != Kind::UnknownField
            && super::hints::wants_string(&problem.message)
            && (value.is_number() || value.is_boolean())
        {
            *value = value.to_string().into();
        } else if let Some(unquoted) = super::hints::unquoted(value, &problem.message) {
            *value = unquoted;
        } else if let Some(PathStep::Index(_)) = problem.path.steps().last() {
            // The later items must keep their indices.
            value.take();
        } else {
            problem.path.remove(&mut self.object);
        }
        self.mended.push(problem.path.clone());
        true
    }
}

impl Judge<'_> {
    /// Goes on from the server's first `response` to `question`.
    pub(super) async fn hear(
        &self,
        question: Question,
        mut response: Response,
        mending: &mut Mending,
    ) -> Result<Hearing, ApiError> {
        let mut problems = Vec::new();
        for _ in 0..MAX_ROUNDS {
            let Some(refusal) = response.refusal().filter(|_| !response.is_already_exists()) else {
                return Ok(Hearing { problems, response, stuck: false });
            };
            let mut found = problem::parse(&refusal, &mending.object);
            let stopped_early = found.iter().any(Problem::hides_others);
            if !stopped_early {
                // A field that we took out is found only in the object as written.
                found = problem::parse(&refusal, &self.body.value);
            }
            self.drop_consequences_of_placeholders(&mut found);
            let mut progressed = false;
            for mut problem in found {
                if problem.kind == Kind::Undecodable {
                    problem = self.isolate(&mending.object).await?.unwrap_or(problem);
                }
                if !mending.is_echo(&problem) && !problems.contains(&problem) {
                    progressed |= mending.mend(&problem);
                    problems.push(problem);
                }
            }
            if !progressed {
                return Ok(Hearing { problems, response, stuck: stopped_early });
            }
            response = self.ask(question, &mending.object, Effect::DryRun).await?;
        }
        Ok(Hearing { problems, response, stuck: true })
    }

    /// Finds the value that cannot be decoded, by sending ever smaller parts of the object.
    async fn isolate(&self, object: &Value) -> Result<Option<Problem>, ApiError> {
        let mut path = FieldPath::default();
        let Some(mut reason) = self.decoding_error(&path, object.clone()).await? else { return Ok(None) };
        while let Some(node) = path.get(object) {
            let mut suspects = &path.children(node)[..];
            if suspects.is_empty() || self.decoding_error(&path, only(node, &[])).await?.is_some() {
                break;
            }
            while suspects.len() > 1 {
                let (first, second) = suspects.split_at(suspects.len() / 2);
                suspects = if self.decoding_error(&path, only(node, first)).await?.is_some() {
                    first
                } else {
                    second
                };
            }
            let Some(narrower) = self.decoding_error(&path, only(node, suspects)).await? else { break };
            (path, reason) = (suspects[0].0.clone(), narrower);
        }
        Ok((!path.is_empty()).then(|| Problem::at(Kind::Undecodable, format!("{path}: {reason}"), path)))
    }

    /// What the decoder says of an object that has nothing but `value` at `path`.
    async fn decoding_error(&self, path: &FieldPath, value: Value) -> Result<Option<String>, ApiError> {
        let mut object = path.steps().iter().rev().fold(value, |inner, step| match step {
            PathStep::Key(key) => json!({key: inner}),
            PathStep::Index(_) => json!([inner]),
        });
        object["apiVersion"] = self.body.value["apiVersion"].clone();
        object["kind"] = self.body.value["kind"].clone();
        let address = &self.subject().address;
        self.scope.cluster.prepare_for_post(&address.resource.group_kind()).await?;
        let response = self.client().post(address, &object, Effect::DryRun).await?;
        Ok(response.refusal().and_then(|refusal| problem::undecodable(&refusal.message).map(str::to_owned)))
    }
}

/// `node` with just these children.
fn only(node: &Value, children: &[(FieldPath, &Value)]) -> Value {
    let values = children.iter().map(|(_, value)| (*value).clone());
    let keys = children.iter().filter_map(|(path, _)| match path.steps().last()? {
        PathStep::Key(key) => Some(key.clone()),
        PathStep::Index(_) => None,
    });
    if node.is_array() { values.collect() } else { keys.zip(values).collect() }
}
