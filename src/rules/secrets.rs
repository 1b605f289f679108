//! Keeps Secret values out of the findings of the rules.

use serde_json::Value;

use crate::manifest::Redactor;
use crate::model::{ClusterView, RuleFindings, StateIndex, rendered_secrets};

/// A finding can name any other object, and substitution can put a Secret's value into that name.
pub(crate) fn hide_secrets(view: ClusterView, findings: &mut RuleFindings) {
    let secrets = std::cell::LazyCell::new(|| rendered_secrets(view.inputs.parts().into_iter().flatten()));
    let on_desired = findings.on_desired.iter_mut().map(|(at, found)| (StateIndex::Desired(*at), found));
    let on_live = findings.on_live.iter_mut().map(|(at, found)| (StateIndex::Live(*at), found));
    for (index, diagnostic) in on_desired.chain(on_live) {
        let documents = [index].into_iter().chain(diagnostic.related.as_ref().map(|related| related.object));
        // A message may give a sum or a duration that is worked out from such a number.
        let hides_figures = documents.map(|index| view.document(index)).any(|document| {
            let own = document.secrets().filter(|own| !own.is_empty());
            own.zip(document.object()).is_some_and(|(own, object)| holds_secret_number(&object.value(), own))
        });
        let hide = |text: &str| match hides_figures {
            true => secrets.redact(text).replace(|c: char| c.is_ascii_digit(), "*"),
            false => secrets.redact(text),
        };
        diagnostic.rewrite(hide);
        let label = diagnostic.related.as_mut().map(|related| &mut related.label);
        diagnostic.help.iter_mut().chain(label).for_each(|text| *text = hide(text));
    }
}

fn holds_secret_number(value: &Value, secrets: &Redactor) -> bool {
    match value {
        Value::Object(map) => map.values().any(|value| holds_secret_number(value, secrets)),
        Value::Array(items) => items.iter().any(|item| holds_secret_number(item, secrets)),
        Value::Number(_) => {
            let mut masked = value.clone();
            secrets.redact_value(&mut masked);
            masked != *value
        }
        _ => false,
    }
}
