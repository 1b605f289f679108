//! The result of a check, which findings fail it, and the formats that it is written in.

mod build;
mod cause;
mod combine;
mod content_types;
mod contents;
mod counts;
mod defaulted;
mod diff;
mod failure_policy;
mod formats;
mod identity;
mod masking;
mod model;
mod narrow;
mod only_new;
mod printable;
mod redaction;
mod unit;
mod waivers;

pub(crate) use self::build::{ReportInputs, build};
pub use self::content_types::{ImageUse, RenderedObject};
pub use self::contents::{GraphFormat, Listing};
pub use self::counts::Summary;
pub(crate) use self::failure_policy::FailurePolicy;
pub use self::failure_policy::Selector;
pub(crate) use self::formats::counted;
pub use self::formats::{Format, RenderOptions};
pub(crate) use self::masking::UnitSecrets;
pub use self::model::{
    CheckedDocument, DiffAction, FailedRun, FieldChange, LeftOut, ObjectDiff, Report, Run, Verdict,
};
pub(crate) use self::only_new::waive_known_findings;
pub use self::printable::printable;
pub use self::unit::{CheckedUnit, UnitKind, UnitName};
pub(crate) use self::waivers::Waivers;
pub use self::waivers::{Date, WaiverEntry};
