//! Prepares the server while the inputs load, if it is likely to be needed.

use std::sync::atomic::Ordering;

use super::server::Server;
use crate::error::RunError;
use crate::model::{CacheKey, DisabledApis};
use crate::sources::Input;

/// A check that has run before may need no server at all, so nothing is prepared for it.
pub(super) async fn warm_up(server: &Server<'_>) -> Result<(), RunError> {
    let (check, store) = (server.check, server.store().await?);
    let key = CacheKey::of(&("has run", server.identity().await?.key, format!("{:?}", check.inputs)));
    if store.get::<()>(key).is_some() || server.equal.has_started.load(Ordering::Relaxed) {
        return Ok(());
    }
    store.put(key, &());
    server.verify().await?;
    // Other inputs load in less time than a server saves by starting with only the APIs in use.
    let is_slow = |input: &Input| !matches!(input, Input::Path(_) | Input::Helm(_) | Input::Kustomize(_));
    if check.input_spec().all_inputs().any(is_slow) && !check.changed && check.webhooks.is_empty() {
        server.spare(DisabledApis::default()).await.map(drop)?;
    }
    Ok(())
}
