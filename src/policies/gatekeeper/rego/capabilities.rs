//! The built-in functions that a template may call.

use serde_json::{Value, json};

use super::source::{RegoSource, RegoVersion};
use crate::cache::Store;
use crate::model::CacheKey;
use crate::policies::engine::{Engine, Folder};
use crate::sources::SourceError;

/// Each with the reason. A JSON Schema can name a URL or a file in `$ref`. Only Gatekeeper has `external_data`.
const WITHHELD: [(&str, &str); 6] = [
    ("http.send", "needs the network"),
    ("net.lookup_ip_addr", "needs the network"),
    ("json.match_schema", "can reach the network"),
    ("json.verify_schema", "can reach the network"),
    ("opa.runtime", "reads the environment"),
    ("external_data", "needs an external data provider"),
];

/// The text for `--capabilities`. `None` if this opa cannot list its own.
pub(super) async fn of(
    opa: &Engine,
    store: &Store,
    version: RegoVersion,
) -> Result<Option<String>, SourceError> {
    let key = CacheKey::of(&("opa capabilities", opa.key, version));
    if let Some(known) = store.get(key) {
        return Ok(Some(known));
    }
    let arguments: Vec<_> = ["capabilities", "--current"].into_iter().chain(version.flag()).collect();
    let mut all: Value =
        serde_json::from_str(&opa.run(&Folder::create()?, &arguments).await?.stdout).unwrap_or_default();
    let Some(builtins) = all.get_mut("builtins").and_then(Value::as_array_mut) else { return Ok(None) };
    builtins.retain(|builtin| WITHHELD.iter().all(|(name, _)| builtin["name"] != *name));
    all["allow_net"] = json!([]);
    let text = all.to_string();
    store.put(key, &text);
    Ok(Some(text))
}

/// Why a template cannot run here, if that is what this complaint of the compiler means.
pub(super) fn withheld_in(complaint: &str, source: &RegoSource) -> Option<String> {
    let is_meant = |name: &str| {
        // After `with`, a function that opa does not know is read as a variable.
        let variable = name.split('.').next().unwrap_or(name);
        complaint == format!("undefined function {name}")
            || (complaint == format!("var {variable} is unsafe")
                && source.texts().any(|code| code.contains(name)))
    };
    let (name, why) = WITHHELD.iter().find(|(name, _)| is_meant(name))?;
    Some(format!("it calls {name}, which {why}"))
}
