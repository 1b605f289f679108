//! Sends requests, with bounded concurrency, retries and time.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use http::{Method, Request, header};
use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore};

use super::error::ApiError;
use super::response::Response;
use crate::manifest::Redactor;
use crate::model::{Blame, ObjectRef, UnknownFields, User, server_messages};

/// The server refuses a longer body unread and hangs up, which would lose its answer.
const MAX_BODY_BYTES: usize = 3 << 20;
const REQUESTS_PER_CORE: usize = 4;

/// A request takes one more slot for each this many bytes, since the server needs
/// about a hundred times a CRD's size in memory to validate it.
const BYTES_PER_SLOT: usize = 256 << 10;
const ATTEMPTS: u32 = 14;

/// The user that stores live objects. Pod Security lets this user through.
pub(crate) const SETUP_USER: &str = "dryrun:setup";

/// The label of our own namespaces, which the user's policies and webhooks are kept out of.
pub(crate) const SCRATCH_LABEL: &str = "dryrun.invalid/scratch";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    DryRun,
    Store,
}

#[derive(Clone, Copy)]
pub(super) enum PatchKind {
    Apply,
    Merge,
    Strategic,
}

#[derive(Clone)]
pub(crate) struct Client {
    pub(super) kube: kube::Client,
    slots: Arc<Semaphore>,
    concurrency: usize,
    timeout: Duration,
    impersonate: Option<Arc<User>>,
    unknown_fields: UnknownFields,
    /// Which levels of readiness the server is known to have reached.
    pub(super) reached: Arc<[OnceCell<()>; 3]>,
    /// The `components.schemas` of each API version that was asked for.
    pub(super) schemas: Arc<tokio::sync::Mutex<HashMap<String, Arc<Value>>>>,
    /// A Flux variable can put a Secret's value into a name, and so into a path.
    secrets: Arc<RwLock<Redactor>>,
}

impl Client {
    /// kube would retry up to 15 times, beyond our time limit.
    pub fn tune(config: &mut kube::Config) {
        config.default_retry = false;
    }

    pub fn new(kube: kube::Client, timeout: Duration, cores: usize) -> Self {
        let concurrency = (cores * REQUESTS_PER_CORE).min(64);
        Self {
            kube,
            slots: Arc::new(Semaphore::new(concurrency)),
            concurrency,
            timeout,
            impersonate: None,
            unknown_fields: UnknownFields::Refuse,
            reached: Arc::default(),
            secrets: Arc::default(),
            schemas: Arc::default(),
        }
    }

    /// Keeps these values out of the log.
    pub fn hide_in_log(&self, secrets: Redactor) {
        *self.secrets.write().unwrap_or_else(PoisonError::into_inner) = secrets;
    }

    /// `text` as it may be logged.
    pub fn loggable(&self, text: &str) -> String {
        self.secrets.read().unwrap_or_else(PoisonError::into_inner).redact(text)
    }

    /// The client that stores the objects that are not checked.
    pub fn for_setup(&self) -> Self {
        self.impersonating(User::administrator(SETUP_USER).into())
    }

    pub fn with_unknown_fields(&self, unknown_fields: UnknownFields) -> Self {
        Self { unknown_fields, ..self.clone() }
    }

    fn query(&self, effect: Effect) -> String {
        let validation = if self.unknown_fields == UnknownFields::Refuse { "Strict" } else { "Warn" };
        let dry_run = if effect == Effect::DryRun { "&dryRun=All" } else { "" };
        format!("fieldManager=dryrun&fieldValidation={validation}{dry_run}")
    }

    pub fn acting_as(&self, name: &str) -> Self {
        self.impersonating(User::new(name).into())
    }

    pub fn impersonating(&self, user: Arc<User>) -> Self {
        Self { impersonate: Some(user), ..self.clone() }
    }

    pub fn concurrency(&self) -> usize {
        self.concurrency
    }

    pub async fn get(&self, path: &str) -> Result<Response, ApiError> {
        self.get_as(path, "application/json").await
    }

    pub async fn read(&self, object_ref: &ObjectRef) -> Result<Response, ApiError> {
        self.get(&object_path(object_ref)?).await
    }

    pub async fn get_as(&self, path: &str, accept: &str) -> Result<Response, ApiError> {
        self.send(Method::GET, path, (header::ACCEPT, accept), &[]).await
    }

    pub async fn delete(&self, object_ref: &ObjectRef) -> Result<Response, ApiError> {
        // By default a Job waits for the garbage collector to orphan its Pods, and none runs.
        let path = format!("{}?propagationPolicy=Background", object_path(object_ref)?);
        self.send(Method::DELETE, &path, (header::ACCEPT, "application/json"), &[]).await
    }

    /// Deletes the object or the collection at `path`, with these `DeleteOptions`.
    pub async fn delete_with(&self, path: &str, options: &Value) -> Result<Response, ApiError> {
        let body = options.to_string();
        self.send(Method::DELETE, path, (header::CONTENT_TYPE, "application/json"), body.as_bytes()).await
    }

    pub async fn post(
        &self,
        object_ref: &ObjectRef,
        object: &Value,
        effect: Effect,
    ) -> Result<Response, ApiError> {
        let path = format!("{}?{}", object_ref.collection_path(), self.query(effect));
        self.send(
            Method::POST,
            &path,
            (header::CONTENT_TYPE, "application/json"),
            object.to_string().as_bytes(),
        )
        .await
    }

    pub(super) async fn put(
        &self,
        object_ref: &ObjectRef,
        object: &Value,
        effect: Effect,
    ) -> Result<Response, ApiError> {
        let path = format!("{}?{}", object_path(object_ref)?, self.query(effect));
        self.send(
            Method::PUT,
            &path,
            (header::CONTENT_TYPE, "application/json"),
            object.to_string().as_bytes(),
        )
        .await
    }

    pub(super) async fn patch(
        &self,
        object_ref: &ObjectRef,
        kind: PatchKind,
        patch: &Value,
        effect: Effect,
    ) -> Result<Response, ApiError> {
        let (content_type, force, body) = match kind {
            PatchKind::Apply => ("application/apply-patch+yaml", "&force=true", as_yaml(patch)),
            PatchKind::Merge => ("application/merge-patch+json", "", patch.to_string()),
            PatchKind::Strategic => ("application/strategic-merge-patch+json", "", patch.to_string()),
        };
        let path = format!("{}?{}{force}", object_path(object_ref)?, self.query(effect));
        self.send(Method::PATCH, &path, (header::CONTENT_TYPE, content_type), body.as_bytes()).await
    }

    /// Changes a stored object as a controller would: for real, and under another field manager.
    /// A patch of `status` goes to that subresource.
    pub async fn patch_as_controller(
        &self,
        object_ref: &ObjectRef,
        patch: &Value,
    ) -> Result<Response, ApiError> {
        let subresource = if patch.get("status").is_some() { "/status" } else { "" };
        let path = format!("{}{subresource}?fieldManager=controller", object_path(object_ref)?);
        self.send(
            Method::PATCH,
            &path,
            (header::CONTENT_TYPE, "application/merge-patch+json"),
            patch.to_string().as_bytes(),
        )
        .await
    }

    /// Replaces a subresource that takes no patch, such as `finalize` of a Namespace.
    pub async fn put_subresource(
        &self,
        object_ref: &ObjectRef,
        subresource: &str,
        object: &Value,
    ) -> Result<Response, ApiError> {
        let (path, body) = (format!("{}/{subresource}", object_path(object_ref)?), object.to_string());
        self.send(Method::PUT, &path, (header::CONTENT_TYPE, "application/json"), body.as_bytes()).await
    }

    /// Calls `probe` until it gives a value, within the time limit.
    pub async fn poll<T, F>(&self, waiting_for: &str, mut probe: impl FnMut() -> F) -> Result<T, ApiError>
    where
        F: Future<Output = Result<Option<T>, ApiError>>,
    {
        let started = Instant::now();
        let polling = async {
            loop {
                if let Some(result) = probe().await? {
                    return Ok(result);
                }
                let pause =
                    (started.elapsed() / 20).clamp(Duration::from_millis(3), Duration::from_millis(25));
                tokio::time::sleep(pause).await;
            }
        };
        self.in_time(waiting_for, polling).await
    }

    async fn in_time<T>(
        &self,
        waiting_for: &str,
        work: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        let timed_out = |_| ApiError::Timeout { waiting_for: waiting_for.to_owned(), limit: self.timeout };
        tokio::time::timeout(self.timeout, work).await.map_err(timed_out)?
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        header: (header::HeaderName, &str),
        body: &[u8],
    ) -> Result<Response, ApiError> {
        let body = &body[..body.len().min(MAX_BODY_BYTES + 1)];
        let weight = (1 + body.len() / BYTES_PER_SLOT).min(self.concurrency / 2);
        let _slots = self.slots.acquire_many(weight as u32).await;
        let mut attempt = 1;
        loop {
            let started = Instant::now();
            let exchange = self.exchange(method.clone(), path, header.clone(), body);
            let response = self.in_time("an answer from kube-apiserver", exchange).await?;
            let request = || {
                self.loggable(&format!(
                    "{method} {}",
                    percent_encoding::percent_decode_str(path).decode_utf8_lossy()
                ))
            };
            tracing::debug!(
                "{} as {}: {} in {:.1?}",
                request(),
                self.loggable(self.impersonate.as_ref().map_or("dryrun", |user| &user.name)),
                response.code,
                started.elapsed()
            );
            let Some(status) = response.status() else { return Ok(response) };
            match server_messages::blame(&status) {
                Blame::Object => return Ok(response),
                Blame::BusyServer if attempt < ATTEMPTS => {}
                Blame::BusyServer | Blame::FailedServer => {
                    return Err(ApiError::Server { request: request(), status });
                }
            }
            tokio::time::sleep(Duration::from_millis((10 << attempt).min(1000))).await;
            attempt += 1;
        }
    }

    /// One request, whatever its status. Boxed, as it would swell the future of every caller.
    pub(super) fn exchange(
        &self,
        method: Method,
        path: &str,
        header: (header::HeaderName, &str),
        body: &[u8],
    ) -> futures::future::BoxFuture<'_, Result<Response, ApiError>> {
        let mut request = Request::builder().method(method).uri(path).header(header.0, header.1);
        if let Some(user) = &self.impersonate {
            request = request.header("Impersonate-User", user.name.as_bytes());
            request = user
                .groups
                .iter()
                .fold(request, |request, group| request.header("Impersonate-Group", group.as_bytes()));
        }
        let request = request.body(body.to_vec().into());
        Box::pin(async move {
            let broken = |error: kube::Error| ApiError::Transport(error.to_string());
            let request = request.map_err(|error| ApiError::Transport(error.to_string()))?;
            let (head, body) = self.kube.send(request).await.map_err(broken)?.into_parts();
            Ok(Response::new(head.status, &head.headers, body.collect_bytes().await.map_err(broken)?))
        })
    }
}

fn object_path(object_ref: &ObjectRef) -> Result<String, ApiError> {
    object_ref
        .path()
        .ok_or_else(|| ApiError::Transport(format!("a {} has no usable name", object_ref.resource.kind)))
}

/// An apply body is parsed as YAML, which refuses or folds some characters that JSON leaves raw.
fn as_yaml(object: &Value) -> String {
    let is_special = |c: char| {
        matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    let json = object.to_string();
    if json.is_ascii() && !json.contains('\u{7f}') {
        return json;
    }
    let mut yaml = String::with_capacity(json.len());
    for c in json.chars() {
        match is_special(c) {
            true => yaml.push_str(&format!("\\u{:04x}", u32::from(c))),
            false => yaml.push(c),
        }
    }
    yaml
}
