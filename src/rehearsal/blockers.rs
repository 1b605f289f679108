//! Finds out what is behind each wait.

use serde_json::{Value, json};

use super::cluster::RehearsalCluster;
use super::controller_messages::{self, Reason};
use super::objects::{condition, id_of, list, reference_to, resource, uid_of};
use super::progress::{Rollout, State, Wait};
use crate::manifest::{ObjectId, text};
use crate::model::Cause;
use crate::model::nodes::is_ready;
use crate::model::{MissingKind, Workload};
use crate::rules::pod_needs;
use crate::testenv::components::Key;
use crate::testenv::{ApiError, Client, Effect};

pub(super) enum Blocker<'s> {
    Unscheduled {
        pod: &'s Value,
        reasons: Vec<Reason>,
    },
    Gated {
        pod: &'s Value,
    },
    /// The Pod names a Node that does not exist or is not ready.
    NoKubelet {
        pod: &'s Value,
    },
    /// `pod` is `None` if admission refuses it. The message is that of the kubelet or of the controller's event.
    Missing {
        pod: Option<&'s Value>,
        object: ObjectId,
        message: String,
    },
    /// The server refuses what the controller creates, in these words.
    Refused {
        message: String,
    },
    /// `event` is the last that the controller has recorded, as `REASON: MESSAGE`.
    Unbound {
        claim: &'s Value,
        event: Option<String>,
    },
    Unused {
        claim: &'s Value,
    },
}

impl<'s> Blocker<'s> {
    pub fn pod(&self) -> Option<&'s Value> {
        match *self {
            Self::Unscheduled { pod, .. } | Self::Gated { pod } | Self::NoKubelet { pod } => Some(pod),
            Self::Missing { pod, .. } => pod,
            Self::Refused { .. } | Self::Unbound { .. } | Self::Unused { .. } => None,
        }
    }
}

/// One list for each rollout. `None` if something is still moving.
pub(super) async fn explain<'s>(
    cluster: &RehearsalCluster,
    rollouts: &[Rollout<'s>],
) -> Result<Option<Vec<Vec<Blocker<'s>>>>, ApiError> {
    if rollouts.iter().any(|rollout| matches!(rollout.state, State::Moving)) {
        return Ok(None);
    }
    let (client, informers) = (&cluster.servers.client, &cluster.controllers.informers);
    let mut all = Vec::new();
    for rollout in rollouts {
        let mut blockers = Vec::new();
        for wait in rollout.waits() {
            let blocker = match *wait {
                Wait::Unscheduled(pod) => {
                    let message = text(&condition(pod, "PodScheduled")["message"]);
                    Some(Blocker::Unscheduled { pod, reasons: controller_messages::reasons(message) })
                }
                Wait::Gated(pod) => Some(Blocker::Gated { pod }),
                Wait::Unstarted(pod) => {
                    match informers.nodes.get(&Key::new("", text(&pod["spec"]["nodeName"]))) {
                        Some(node) if is_ready(&node) => {
                            let missing =
                                informers.missing(text(&pod["metadata"]["namespace"]), &pod["spec"]);
                            missing.and_then(|missing| {
                                Some(Blocker::Missing {
                                    pod: Some(pod),
                                    object: missing.object.id()?,
                                    message: missing.message,
                                })
                            })
                        }
                        _ => Some(Blocker::NoKubelet { pod }),
                    }
                }
                Wait::Uncreated(owner) => refusal(client, owner).await?,
                Wait::Unbound(claim) => {
                    let event = events(client, claim).await?.pop();
                    Some(Blocker::Unbound {
                        claim,
                        event: event
                            .map(|event| format!("{}: {}", text(&event["reason"]), text(&event["message"]))),
                    })
                }
                Wait::Unused(claim) => Some(Blocker::Unused { claim }),
            };
            let Some(blocker) = blocker else { return Ok(None) };
            blockers.push(blocker);
        }
        all.push(blockers);
    }
    Ok(Some(all))
}

/// Oldest first.
pub(super) async fn events(client: &Client, object: &Value) -> Result<Vec<Value>, ApiError> {
    let query = format!("fieldSelector=involvedObject.uid%3D{}", uid_of(object));
    let mut events = list(client, &resource("v1", "Event"), &query).await?;
    events.sort_by_key(|event| text(&event["metadata"]["resourceVersion"]).parse::<u64>().unwrap_or(0));
    Ok(events)
}

/// An event shows that the controller was refused once. Only a dry run of the same create shows that it still would be.
async fn refusal<'s>(client: &Client, owner: &Value) -> Result<Option<Blocker<'s>>, ApiError> {
    let Some(workload) = Workload::of(&id_of(owner).group_kind) else { return Ok(None) };
    let mut attempts = Vec::new();
    if let Some((set, creator)) = workload.intermediate_owner(owner) {
        attempts.push((set.object, creator));
    } else {
        let events = events(client, owner).await?;
        let Some(event) = events.iter().rfind(|event| event["reason"] == "FailedCreate") else {
            return Ok(None);
        };
        let claims = workload
            .pvcs(owner)
            .into_iter()
            .filter(|_| controller_messages::is_about_claim(text(&event["message"])));
        attempts.extend(
            claims.chain([workload.pod(owner)]).map(|derived| (derived.object, workload.controller())),
        );
    }
    for (object, creator) in attempts {
        let response =
            client.acting_as(creator).post(&reference_to(&object), &object, Effect::DryRun).await?;
        let Some(status) = response.status().filter(|status| !status.is_already_exists()) else { continue };
        let message = controller_messages::refusal(&status.message);
        let missing = response.errors(&object).into_iter().find_map(|error| match error.cause {
            Cause::Missing(MissingKind::ServiceAccount) => Some("ServiceAccount"),
            Cause::Missing(MissingKind::PriorityClass) => Some("PriorityClass"),
            Cause::Missing(MissingKind::RuntimeClass) => Some("RuntimeClass"),
            _ => None,
        });
        let mut needs = pod_needs(&object, text(&owner["metadata"]["namespace"])).into_iter();
        match (missing, needs.find(|need| Some(need.id.group_kind.kind.as_str()) == missing)) {
            (_, Some(need)) => {
                return Ok(Some(Blocker::Missing {
                    pod: None,
                    object: need.id,
                    message: format!("FailedCreate: {message}"),
                }));
            }
            (None, None) if !controller_messages::is_usage_unknown(&message) => {
                return Ok(Some(Blocker::Refused { message }));
            }
            _ => return Ok(None),
        }
    }
    nudge(client, owner).await.map(|()| None)
}

/// Any change makes a controller look at the object at once, whatever its back-off has grown to.
pub(super) async fn nudge(client: &Client, object: &Value) -> Result<(), ApiError> {
    let annotations = json!({"dryrun.invalid/retry": object["metadata"]["resourceVersion"]});
    client
        .patch_as_controller(&reference_to(object), &json!({"metadata": {"annotations": annotations}}))
        .await
        .map(drop)
}
