//! Durations as Flux's manifests write them.

use std::time::Duration;

use jiff::SignedDuration;
use serde_json::Value;

/// Reads a duration such as `1h30m`.
pub(super) fn duration(setting: &Value) -> Option<Duration> {
    setting.as_str()?.parse::<SignedDuration>().ok()?.try_into().ok()
}

/// Such as `9m30s`.
pub(in crate::rules) fn format_duration(duration: Duration) -> String {
    format!("{:#}", SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX)).replace(' ', "")
}
