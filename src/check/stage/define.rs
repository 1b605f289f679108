//! Judges and stores the documents that other verdicts depend on.

use serde_json::{Value, json};

use super::{crds, stored_crd, write};
use crate::check::cluster;
use crate::check::cluster::SCRATCH_LABEL;
use crate::check::judge::{Judge, Ruling, Scope};
use crate::check::plan::Subject;
use crate::manifest::items;
use crate::model::{ApplyMethod, KindClass};
use crate::testenv::{ApiError, Effect};

pub(super) async fn judge_and_store(judge: &Judge<'_>) -> Result<Ruling, ApiError> {
    let (subject, cluster) = (judge.subject(), judge.scope.cluster);
    if let Some(crd) = &subject.crd {
        return crds::judge_and_install(judge, crd).await;
    }
    let mut ruling = judge.rule(Effect::DryRun).await?;
    let can_be_stored = ruling.is_accepted() || ruling.result.is_some();
    if can_be_stored && is_altered(subject) {
        let mut body = judge.body.value.clone();
        alter(judge.scope, subject, &mut body);
        let response =
            cluster.client.create(ApplyMethod::ServerSide, &subject.address, &body, Effect::Store).await?;
        judge.add_answer(response, &mut ruling).await?;
    } else if can_be_stored {
        write::for_real(judge, &mut ruling).await?;
    }
    // Or each object in it would be blamed for the Namespace's own fault.
    if subject.class == KindClass::Namespace && !ruling.is_accepted() && !can_be_stored && !judge.held.stored
    {
        let name = subject.address.name.as_deref().unwrap_or_default();
        cluster.try_set_up(&cluster::namespaces(), "", name, json!({})).await?;
    }
    Ok(ruling)
}

/// Whether what is stored differs from what is judged.
pub(super) fn is_altered(subject: &Subject) -> bool {
    matches!(subject.class, KindClass::Crd | KindClass::Binding(_))
}

pub(super) fn alter(scope: Scope<'_>, subject: &Subject, body: &mut Value) {
    match subject.class {
        KindClass::Crd => {
            stored_crd::without_webhook(body);
            stored_crd::slim(scope, body);
        }
        KindClass::Binding(_) => drop(spare_scratch_namespaces(body)),
        _ => {}
    }
}

/// `None` if the binding is malformed, which the server will say.
fn spare_scratch_namespaces(binding: &mut Value) -> Option<()> {
    let mut selector = binding;
    for key in ["spec", "matchResources", "namespaceSelector"] {
        selector = selector.as_object_mut()?.entry(key).or_insert(Value::Null);
        if selector.is_null() {
            *selector = json!({});
        }
    }
    let ours = json!({"key": SCRATCH_LABEL, "operator": "DoesNotExist"});
    let expressions = items(&selector["matchExpressions"]).iter().cloned().chain([ours]).collect();
    selector.as_object_mut()?.insert("matchExpressions".to_owned(), expressions);
    Some(())
}
