//! Asks the server about one document, as a create and as an update.

pub(super) mod hints;
mod mend;
mod mode;
mod no_effect;
mod placeholders;
pub(super) mod problem;
mod update;

use serde_json::{Value, json};

use self::mend::{Hearing, Mending};
use self::problem::Problem;
use super::Check;
use super::cluster::{Cluster, Held};
use super::plan::{Body, Plan, Subject, Task, Treatment};
use crate::manifest::FieldPath;
use crate::model::{ApplyMethod, Diagnostic, OnUpdate, SkipReason};
use crate::report::Operation;
use crate::testenv::{ApiError, Client, Effect, Response};

/// What every stage works with.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub check: &'a Check,
    pub plan: &'a Plan,
    pub cluster: &'a Cluster,
}

pub(super) struct Judge<'a> {
    pub scope: Scope<'a>,
    pub task: &'a Task,
    pub body: Body,
    pub held: Held,
    /// What was applied last, if the server holds it.
    previous: Option<Value>,
}

/// What the server made of a document.
pub(super) struct Ruling {
    pub diagnostics: Vec<Diagnostic>,
    pub operation: Operation,
    /// The object as the server would store it.
    pub result: Option<Response>,
}

impl Ruling {
    pub fn is_accepted(&self) -> bool {
        !self.diagnostics.iter().any(Diagnostic::is_error)
    }

    pub fn add(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        for diagnostic in diagnostics {
            if !self.diagnostics.iter().any(|known| known.message == diagnostic.message) {
                self.diagnostics.push(diagnostic);
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Question {
    /// Create or update, whichever the tool would do now.
    Apply(ApplyMethod),
    /// Would a create pass? A POST is validated before the server finds that the object exists.
    Post(ApplyMethod),
}

impl<'a> Judge<'a> {
    pub fn new(scope: Scope<'a>, task: &'a Task) -> Self {
        let scene = &scope.plan.scene;
        let held = task.prior.map(|prior| scope.cluster.held(prior)).unwrap_or_default();
        let previous =
            task.prior.filter(|_| held.stored).map(|prior| scope.plan.priors[prior].subject.held_body(scene));
        let mut body = task.subject.body(scene);
        // An exported object keeps the uid that it has on the cluster, where ours has a new one.
        let uid = FieldPath::of("metadata.uid");
        if let Some(prior) = task.prior.filter(|_| held.stored && uid.get(&body.value).is_some())
            && uid.get(&scope.plan.priors[prior].subject.object.value()) == uid.get(&body.value)
        {
            uid.remove(&mut body.value);
        }
        Self { scope, task, body, held, previous }
    }

    pub fn subject(&self) -> &'a Subject {
        &self.task.subject
    }

    fn client(&self) -> &'a Client {
        &self.scope.cluster.client
    }

    fn method(&self) -> ApplyMethod {
        self.subject().apply.method
    }

    /// With [`Effect::Store`], an object that passes at once is stored by the same request.
    pub async fn rule(&self, effect: Effect) -> Result<Ruling, ApiError> {
        let question = match self.task.treatment {
            Treatment::CreateOnly => Question::Post(self.method()),
            _ => Question::Apply(self.method()),
        };
        let response = self.ask(question, &self.body.value, effect).await?;
        let mut ruling = Ruling {
            diagnostics: Vec::new(),
            operation: self.operation(),
            result: response.is_success().then(|| response.clone()),
        };
        let is_update = self.previous.is_some() && question == Question::Apply(self.method());
        if response.is_success() && !is_update {
            ruling.add(self.warnings(&response));
            return Ok(ruling);
        }

        let mut mending = Mending::new(&self.body.value);
        let first = self.hear(question, response, &mut mending).await?;
        ruling.add(self.warnings(&first.response));
        // A POST also gets past the lists that server-side apply cannot merge.
        let mut create = Vec::new();
        if is_update || (first.stuck && !self.method().posts(&self.subject().address)) {
            let second = self.hear_post(&mut mending).await?;
            ruling.add(self.warnings(&second.response));
            create = second.problems;
        }
        let (own, update): (Vec<_>, Vec<_>) = first
            .problems
            .into_iter()
            .partition(|problem| !is_update || !self.is_only_for_update(problem, &create));
        let only_create_fails = is_update && ruling.result.is_some();
        for problem in own.iter().chain(&create).filter(|problem| self.counts(problem)) {
            let help = only_create_fails.then_some(
                "only the create fails: the update passes, but a new cluster would refuse this object",
            );
            ruling.add([self.explain(problem).await?.with_help(help)]);
        }
        if !ruling.is_accepted() && own.iter().chain(&create).any(Problem::is_rules_skipped) {
            ruling.add([Diagnostic::not_checked(
                SkipReason::EarlierError,
                "the CRD's CEL rules run only once these errors are mended",
            )]);
        }
        let resealed = self.resealed_fields();
        let is_about_sealing =
            |problem: &Problem| resealed.iter().any(|field| field.starts_with(&problem.path));
        let update: Vec<_> =
            update.into_iter().filter(|problem| self.counts(problem) && !is_about_sealing(problem)).collect();
        self.add_update_remarks(&update, &mut ruling).await?;
        if !ruling.is_accepted() && create.is_empty() {
            self.blame_mode(&mut ruling, own.iter().chain(&update)).await?;
        }
        if let (Some(previous), Some(result)) =
            (&self.previous, ruling.result.clone().filter(|_| ruling.operation == Operation::Update))
        {
            ruling.add(self.ineffective_removals(previous, &result).await?);
        }
        Ok(ruling)
    }

    /// Asks again about a stored object, now that policies are in force.
    pub async fn review(&self, ruling: &mut Ruling) -> Result<(), ApiError> {
        let hearing = self.hear_post(&mut Mending::new(&self.body.value)).await?;
        ruling.add(self.warnings(&hearing.response));
        self.add_problems(&hearing.problems, ruling).await
    }

    /// Really writes an object that passed its dry run.
    pub async fn write(&self) -> Result<Response, ApiError> {
        self.ask(Question::Apply(self.method()), &self.body.value, Effect::Store).await
    }

    /// Adds what a real write had to say.
    pub async fn add_answer(&self, response: Response, ruling: &mut Ruling) -> Result<(), ApiError> {
        match response.refusal() {
            Some(refusal) => self.add_problems(&problem::parse(&refusal, &self.body.value), ruling).await,
            None => {
                ruling.result.get_or_insert(response);
                Ok(())
            }
        }
    }

    async fn add_problems(&self, problems: &[Problem], ruling: &mut Ruling) -> Result<(), ApiError> {
        for problem in problems.iter().filter(|problem| self.counts(problem)) {
            ruling.add([self.explain(problem).await?]);
        }
        Ok(())
    }

    async fn hear_post(&self, mending: &mut Mending) -> Result<Hearing, ApiError> {
        let question = Question::Post(self.method());
        let response = self.ask(question, &mending.object, Effect::DryRun).await?;
        let mut hearing = self.hear(question, response, mending).await?;
        // It may collide with its own stored self. Real clashes show when it is written.
        let name = self.subject().address.name.as_deref().unwrap_or_default();
        let collisions =
            ["already allocated".to_owned(), format!("PriorityClass {name} is already marked as default")];
        hearing.problems.retain(|problem| !collisions.iter().any(|words| problem.message.contains(words)));
        Ok(hearing)
    }

    async fn ask(&self, question: Question, object: &Value, effect: Effect) -> Result<Response, ApiError> {
        let (client, address) = (self.client(), &self.subject().address);
        let method = match (question, &self.previous) {
            (Question::Apply(method), Some(previous)) => {
                return client.update(method, address, previous, object, effect).await;
            }
            (Question::Apply(method), None) if !method.posts(address) => {
                return client.create(method, address, object, effect).await;
            }
            (Question::Apply(method) | Question::Post(method), _) => method,
        };
        self.scope.cluster.prepare_for_post(&address.resource.group_kind()).await?;
        let response = client.post(address, &method.create_body(object), effect).await?;
        if question == Question::Apply(method) && response.is_already_exists() {
            // Every cluster has it, as it has the Namespace `default`.
            return client.update(method, address, &json!({}), object, effect).await;
        }
        Ok(response)
    }

    fn counts(&self, problem: &Problem) -> bool {
        !problem.is_rules_skipped() && !self.is_about_placeholder(problem)
    }

    fn warnings(&self, response: &Response) -> Vec<Diagnostic> {
        response.warnings.iter().map(|text| hints::warning(text, &self.body.value)).collect()
    }

    fn operation(&self) -> Operation {
        match self.subject().apply.on_update {
            _ if self.task.prior.is_none() || self.held.failure.is_some() => Operation::Create,
            OnUpdate::Recreate => Operation::Recreate,
            OnUpdate::Patch | OnUpdate::RecreateIfRefused | OnUpdate::Leave => Operation::Update,
        }
    }

    /// The object as a new cluster would store it. The name is taken, so it is sent under another.
    pub async fn as_created(&self) -> Result<Option<Value>, ApiError> {
        const MARK: &str = "zq9xv";
        let address = &self.subject().address;
        let name = address.name.as_deref().unwrap_or_default();
        let alias =
            format!("{}{MARK}", &name[..name.floor_char_boundary(name.len().saturating_sub(MARK.len()))]);
        let mut object = self.body.value.clone();
        object["metadata"]["name"] = alias.as_str().into();
        let elsewhere =
            address.resource.address(address.namespace.as_deref().unwrap_or_default(), Some(&alias));
        let response =
            self.client().create(ApplyMethod::ServerSide, &elsewhere, &object, Effect::DryRun).await?;
        let renamed = || response.object().to_string().replace(&alias, name);
        Ok(response
            .is_success()
            .then(renamed)
            .and_then(|json| crate::manifest::parse_json(json.as_bytes()).ok()))
    }
}
