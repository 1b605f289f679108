//! Asks the RBAC authorizer what the users of a check may do, unless the cache knows.
//!
//! It runs on a server of its own, which holds only roles and bindings. So an object that its user may not apply
//! still gets its other checks, and a change to a role leaves their results in the cache.

use super::server::Server;
use super::server_logs::without_secrets;
use crate::error::RunError;
use crate::execute::{self, Cluster};
use crate::model::{AccessAnswers, CacheKey, DisabledApis, Inputs, RBAC_GROUP, RequiredRights};
use crate::testenv::{AdmissionProfile, Authorization, Servers};

/// `None` if no limited user applies anything.
pub(super) async fn review(
    server: &Server<'_>,
    inputs: &Inputs,
    rights: &RequiredRights,
) -> Result<Option<AccessAnswers>, RunError> {
    if rights.required.is_empty() {
        return Ok(None);
    }
    let store = server.store().await?;
    let key = CacheKey::of(&("access review", server.identity().await?.key, &rights.review));
    if let Some(answers) = store.get(key) {
        return Ok(Some(answers));
    }
    let mut options = server.check.server.clone();
    options.authorization = Authorization::Rbac;
    let DisabledApis { mut apis, plugins } = server.unused_apis(&[]);
    apis.retain(|api| !api.starts_with(RBAC_GROUP) && !api.starts_with("authorization."));
    let (binaries, disabled) = (server.verify().await?, DisabledApis { apis, plugins });
    let reviewing = async {
        let servers = Servers::start(&binaries, &options, AdmissionProfile::Namespaces, disabled).await?;
        servers.supervise(execute::review_access(&Cluster::new(servers.client.clone()), &rights.review)).await
    };
    let answers = options.progress.timed("rights", Box::pin(reviewing)).await;
    let answers = answers.map_err(|error| without_secrets(error, inputs))?;
    store.put(key, &answers);
    Ok(Some(answers))
}
