//! The types that the other modules pass to each other. Nothing here does I/O.

mod access;
mod admitted;
mod app_project;
mod applied_by;
mod apply_options;
mod apply_order;
pub(crate) mod argo_glob;
mod cache_key;
pub(crate) mod changes;
mod chart_keys;
mod checks;
mod cluster_state;
mod cluster_view;
mod comparison;
mod deploy_unit;
mod destination;
mod diagnostic;

mod discovery;
pub(crate) mod discovery_snapshot;
mod document;
pub(crate) mod export;
mod expression;
mod finding;
mod flux_controllers;
mod flux_ref;
mod focus;
mod helm_command;
mod image_fields;
mod image_lookup;
mod image_reference;
mod inputs;
mod kind_class;
pub(crate) mod kyverno;
mod label_selector;
mod locate;
mod mutation;
mod nearest;
pub(crate) mod nodes;
mod platform;
mod pod;
mod read;
#[cfg(test)]
mod read_tests;
mod rendered;
mod replaced_field;
mod resource;
mod result;
mod root_cause;
mod rule;
mod schema_update;
mod server_facts;
pub(crate) mod server_messages;
#[cfg(test)]
mod server_messages_tests;
mod service_range;
mod skip_reason;
mod state_index;
mod status;
mod tool_version;
mod unit_status;
mod unrendered;
mod user;
mod value_origins;
pub(crate) mod value_places;
mod webhook_client;
pub(crate) mod workload;

pub(crate) use self::access::{
    Access, AccessAnswers, AccessReview, Purpose, RBAC_GROUP, RbacObject, RequiredAccess, RequiredRights,
    Verb,
};
pub(crate) use self::admitted::{AdmittedObject, Derivation, is_engine_policy};
pub(crate) use self::app_project::{AppProject, ClusterAddress, DestinationPattern, ProjectMembership};
pub(crate) use self::applied_by::{
    AppliedBy, ChartPart, ControllerOptions, CrdPolicy, HelmAction, HelmRun, HelmRunner, ReleaseName,
    ResourceSetStep, SyncOptions, SyncPart,
};
pub use self::apply_options::ApplyMode;
pub(crate) use self::apply_options::{
    Adoption, ApplyMethod, ApplyOptions, Inventory, OnAppearance, OnGenerateName, OnMissingNamespace,
    OnRemoval, OnUpdate, OrderEnforcement, Ownership, RecreateOn, UnknownFields,
};
pub(crate) use self::apply_order::{Application, ApplyPosition, Phase};
pub(crate) use self::cache_key::CacheKey;
pub(crate) use self::changes::Change;
pub(crate) use self::chart_keys::ChartKeys;
pub use self::checks::{Checked, Checks};
pub(crate) use self::cluster_state::{
    ApplyEffect, ClusterState, Conflict, ConflictKind, Deletion, DesiredEntry, Disposition, LiveEntry,
    LiveSource, Occupant,
};
pub(crate) use self::cluster_view::{ClusterView, RuleFindings};
pub(crate) use self::comparison::Comparison;
pub(crate) use self::deploy_unit::{
    AwaitedObject, DeployUnit, FLUX_NAMESPACE, HealthChecks, LoadedUnit, UnitId, UnitState, UnresolvedRef,
};
pub(crate) use self::destination::{Destination, IN_CLUSTER};
pub(crate) use self::diagnostic::Diagnostic;
pub(crate) use self::discovery::{DisabledApis, Discovery};
pub(crate) use self::discovery_snapshot::DiscoverySnapshot;
pub(crate) use self::document::{
    Document, DocumentGroup, Placeholder, Skip, ValueType, documents_on, objects_of, rendered_secrets,
};
pub(crate) use self::expression::{Expression, ExpressionCheck, ExpressionVerdict};
pub use self::finding::{Finding, RelatedLocation, ServerStatus, Waiver};
pub(crate) use self::finding::{Identity, IdentityScope, ObjectName};
pub(crate) use self::flux_controllers::FluxControllers;
pub(crate) use self::flux_ref::{FLUX_OPERATOR_GROUP, FluxRef, is_flux_group};
pub(crate) use self::focus::Focus;
pub(crate) use self::helm_command::HelmCommand;
pub(crate) use self::image_fields::ImageField;
pub(crate) use self::image_lookup::{ImageGlobs, ImageStatus};
pub(crate) use self::image_reference::ImageReference;
pub(crate) use self::inputs::{DocumentSet, Inputs};
pub(crate) use self::kind_class::{KindClass, PolicyKind};
pub(crate) use self::label_selector::{InvalidSelector, LabelSelector};
pub(crate) use self::locate::DocumentLocator;
pub(crate) use self::mutation::{DerivedMutation, Mutation};
pub(crate) use self::nearest::{nearest, nearest_typo, typo_tolerance};
pub(crate) use self::nodes::Nodes;
pub use self::platform::Platform;
pub(crate) use self::pod::{Container, ContainerPort, ContainerRole, Pod, PortRef, Probe, ProbeKind};
pub(crate) use self::read::{read_documents, read_documents_unless};
pub(crate) use self::rendered::{Embedding, Rendered, Written};
pub(crate) use self::replaced_field::{ReplacedField, ReplacedOn};
pub(crate) use self::resource::{ObjectRef, Patching, Resource, version_path};
pub use self::result::Operation;
pub(crate) use self::result::{Execution, ObjectResult};
pub use self::root_cause::{RootCause, RootCauseKind, SetIn};
pub use self::rule::{Rule, Severity};
pub(crate) use self::schema_update::{SchemaEffect, SchemaUpdate};
pub(crate) use self::server_facts::{AffectedResource, ServerFacts};
pub(crate) use self::server_messages::{Complaint, ExpectedType};
pub(crate) use self::service_range::{V4_SERVICE_RANGE, V6_SERVICE_RANGE};
pub use self::skip_reason::SkipReason;
pub(crate) use self::state_index::StateIndex;
pub(crate) use self::status::{Blame, Cause, FieldError, MissingKind, RequestPhase, ServerWarning, Status};
pub use self::tool_version::ToolVersion;
pub(crate) use self::unit_status::{UnitStatus, UnitStatuses};
pub(crate) use self::unrendered::{PossibleProviders, UnrenderedUnits};
pub use self::user::User;
pub(crate) use self::value_origins::{
    ChartValues, DataFiles, GivenValues, KnowsKeys, ObjectField, SetVariable, Setter, ValueOrigins,
    ValuesLayer, Variables,
};
pub(crate) use self::webhook_client::{ServiceRef, WebhookClient};
pub(crate) use self::workload::{DerivedObject, Workload};
