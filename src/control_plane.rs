//! A throwaway API server for the user's own tests and programs, as envtest gives in Go.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use futures::future::OptionFuture;

use crate::check::Check;
use crate::error::{Error, RunError};
use crate::model::nodes::{check_pod_count, pod_count};
use crate::model::{Document, Finding, Inputs, Nodes, User, export, objects_of};
use crate::pipeline::{Session, without_secrets};
use crate::policies::with_constraint_crds;
use crate::sources::{FileCache, Input};
use crate::testenv::components::Controllers;
use crate::testenv::{
    ApiserverFlag, Authorization, ControlPlaneError, ControllerBinaries, KubernetesVersion, ServerOptions,
    Servers, WebhookProgram, WebhookWatcher, envtest,
};

/// Which [`ControlPlane`] to start, and what it holds at first.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ControlPlaneOptions {
    /// The version.
    pub kubernetes: KubernetesVersion,
    /// How the servers are started.
    pub server: ServerOptions,
    /// Objects to store, such as the CRDs of an operator.
    pub with: Vec<Input>,
    /// Globs of paths to leave out of `with`.
    pub exclude: Vec<String>,
    /// The namespace of objects that name none, and of the kubeconfig; otherwise `default`.
    pub namespace: Option<String>,
    /// Refuse objects whose Namespace, ServiceAccount, PriorityClass or RuntimeClass is missing, as a real cluster does.
    pub complete: bool,
    /// The programs that serve the webhooks of `with`, and those that are stored later.
    pub webhooks: Vec<WebhookProgram>,
    /// Also call the webhooks that a Go test stores and serves itself, through envtest's `WebhookInstallOptions`.
    pub envtest_webhooks: bool,
    /// Whom [`ControlPlane::kubeconfig`] impersonates. It turns RBAC on, as the flag `authorization-mode=RBAC` does.
    pub user: Option<User>,
    /// Also run kube-controller-manager, kube-scheduler, and stand-ins for the kubelet and for a provisioner of volumes.
    /// Pods then become ready, owned objects are collected, and Namespaces can be deleted. It implies `complete`.
    pub controllers: bool,
}

/// A real kube-apiserver and etcd on loopback, with no controllers and no nodes unless
/// [`ControlPlaneOptions::controllers`] is set.
///
/// Dropping it kills its processes and removes all that they stored.
pub struct ControlPlane {
    // Fields drop in this order, and the controllers run in the servers' folder.
    controllers: Option<Controllers>,
    // It shares the webhook programs, so it is dropped before the session.
    watcher: WebhookWatcher,
    session: Session,
    /// Their Secret values are kept out of errors.
    inputs: Inputs,
    client: kube::Client,
    kubeconfig: PathBuf,
    version: String,
    notes: Vec<Finding>,
}

impl ControlPlane {
    /// Starts the servers, fetching them first if need be, and stores `options.with`.
    ///
    /// # Errors
    ///
    /// When there are no binaries, a path cannot be read, or the servers do not start.
    pub async fn start(options: ControlPlaneOptions) -> Result<Self, Error> {
        let ControlPlaneOptions {
            kubernetes,
            server,
            with,
            exclude,
            namespace,
            complete,
            user,
            controllers,
            webhooks,
            envtest_webhooks,
        } = options;
        let complete = complete || controllers;
        let mut check =
            Check { server, with, exclude, complete, user, webhooks, ..Check::new(Vec::<Input>::new()) };
        if let Some(namespace) = namespace {
            check.namespace = namespace;
        }
        let asked = check.server.apiserver_flags.iter().filter_map(ApiserverFlag::authorization).next_back();
        check.server.authorization =
            asked.or(check.user.as_ref().map(|_| Authorization::Rbac)).unwrap_or_default();
        check.server.calls_webhooks = envtest_webhooks || !check.webhooks.is_empty();
        Ok(Self::start_for(&check, kubernetes, controllers).await?)
    }

    async fn start_for(
        check: &Check,
        version: KubernetesVersion,
        controllers: bool,
    ) -> Result<Self, RunError> {
        let (spec, files) = (check.input_spec(), FileCache::default());
        spec.check_paths()?;
        RunError::refuse_repeated_webhook(&check.webhooks)?;
        let reading = async {
            let mut inputs = spec.load(&files).await?;
            let nodes = controllers.then(|| prepare_for_controllers(&mut inputs)).transpose()?;
            Ok::<_, RunError>((inputs, nodes))
        };
        let starting = async {
            let binaries = Servers::provide_binaries(&check.server, version).await?;
            let session = match check.server.calls_webhooks {
                true => Session::start_with_webhooks(check, &binaries, &check.webhooks).await?,
                false => Session::start(check, &binaries, Default::default()).await?,
            };
            envtest::link_assets(session.servers.folder(), &binaries).map_err(ControlPlaneError::from)?;
            Ok(session)
        };
        let providing = async {
            let binaries = controllers.then(|| Controllers::provide_binaries(&check.server, version));
            Ok(OptionFuture::from(binaries).await.transpose()?)
        };
        let ((inputs, nodes), mut session, binaries) = futures::try_join!(reading, starting, providing)?;
        let inputs = with_constraint_crds(&inputs, check.complete).into_owned();
        let (version, notes) =
            session.install_all(check, &inputs).await.map_err(|error| without_secrets(error, &inputs))?;
        let servers = &session.servers;
        // They start last, so that they know the kinds of `with`, and create nothing that `with` holds.
        let starting = binaries
            .zip(nodes)
            .map(|(binaries, nodes)| start_controllers(&session, binaries, &check.server, nodes));
        let said = notes.iter().map(|note| note.message.clone()).collect();
        Ok(Self {
            watcher: WebhookWatcher::start(servers, session.webhooks().cloned(), &check.server, said)?,
            inputs,
            controllers: OptionFuture::from(starting).await.transpose()?,
            client: servers.kube_client()?,
            kubeconfig: match &check.user {
                Some(user) => servers.write_kubeconfig_as(user, &check.namespace)?,
                None => servers.write_kubeconfig(&check.namespace)?,
            },
            version,
            notes,
            session,
        })
    }

    /// A client with every right.
    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    /// A kubeconfig for kubectl, Helm or any other program. It lasts as long as this value.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// A command whose environment leads `program` to this server, and to no other.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.session.servers.command(program, &self.kubeconfig);
        envtest::set_variables(&mut command, self.session.servers.folder());
        command
    }

    /// Waits until each stored webhook is routed to its program, or a notice has said that it will not run.
    /// Without this call, that happens a moment after a webhook is stored.
    ///
    /// # Errors
    ///
    /// When a program of [`ControlPlaneOptions::webhooks`] has died, or nothing has named its Service so far.
    pub async fn sync_webhooks(&self) -> Result<(), Error> {
        let webhooks = self.session.webhooks();
        let synced = self.session.supervise(Box::pin(self.watcher.catch_up())).await;
        synced.map_err(|error| RunError::from(without_secrets(error, &self.inputs)))?;
        let Some(program) = webhooks.and_then(|webhooks| webhooks.unnamed()) else { return Ok(()) };
        let hint = "its program was never called".to_owned();
        Err(RunError::UnnamedWebhook { service: program.to_string(), hint }.into())
    }

    /// The server's version, such as `1.34.3`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// One note for each object of [`ControlPlaneOptions::with`] that could not be stored, and for each of their
    /// webhooks that will not run. Those that are stored later are announced by [`Event::Notice`](crate::Event::Notice).
    pub fn notes(&self) -> &[Finding] {
        &self.notes
    }

    /// Waits until a server, a controller or a webhook program dies, and says which, with the end of its log.
    /// With controllers, it also ends when there are more Pods than the limit.
    pub async fn failure(&self) -> Error {
        let too_large = async {
            match &self.controllers {
                Some(controllers) => {
                    controllers.supervise(&self.session.servers, controllers.excess_of_pods()).await
                }
                None => std::future::pending().await,
            }
        };
        let ended = tokio::select! {
            ended = too_large => ended,
            ended = self.session.supervise(std::future::pending()) => ended,
        };
        ended.map_or_else(|error| without_secrets(error, &self.inputs).into(), RunError::TooLarge).into()
    }
}

/// Takes the Nodes and their documents out of `inputs`, since the stand-in for the kubelet registers those.
fn prepare_for_controllers(inputs: &mut Inputs) -> Result<(Nodes, Vec<Document>), RunError> {
    let documents = &mut inputs.existing.documents;
    let nodes = Nodes::supplied(objects_of(documents))?.unwrap_or_else(Nodes::on_demand);
    check_pod_count(pod_count(objects_of(documents), nodes.objects().len()))?;
    let exported =
        documents.iter_mut().filter(|document| document.object().is_some_and(export::refers_by_uid));
    exported.for_each(|document| document.edit(export::forget_uids));
    Ok((nodes, documents.extract_if(.., |document| document.object().is_some_and(Nodes::is_node)).collect()))
}

async fn start_controllers(
    session: &Session,
    binaries: ControllerBinaries,
    options: &ServerOptions,
    (nodes, node_documents): (Nodes, Vec<Document>),
) -> Result<Controllers, RunError> {
    session.remove_probes().await?;
    let servers = &session.servers;
    let started = Controllers::start(servers, &binaries, options, &nodes).await;
    let mut controllers = started.map_err(|error| error.with_file_of_node(&node_documents))?;
    controllers.follow_new_kinds(servers).await?;
    Ok(controllers)
}
