//! `RespectIgnoreDifferences=true`: on an update, the fields of `ignoreDifferences` keep their live values.
//! <https://github.com/argoproj/argo-cd/blob/v3.5.1/controller/sync.go> (`normalizeTargetResources`).

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::application::Application;
use super::context::Context;
use super::spec::IgnoredDifference;
use crate::manifest::{FieldPath, ObjectId, PathStep};
use crate::model::{Diagnostic, Document, ReplacedOn, SkipReason, argo_glob};
use crate::sources::helm::merge_values;

/// One step of a jq path: a key, an index, every child, or `select(.KEY == "TEXT")`.
static JQ_STEP: LazyLock<Regex> = LazyLock::new(|| {
    let steps = [
        r#"\.(?<key>[A-Za-z_][A-Za-z0-9_]*)"#,
        r#"\.?\[?"(?<quoted>[^"\\]*)"\]?"#,
        r"\.?\[(?<index>[0-9]*)\]",
        r#"select\( *\.(?<field>[A-Za-z_]+) *== *"(?<equals>[^"\\]*)" *\)"#,
    ];
    Regex::new(&format!(r"^[ \n|]*(?:{})\??", steps.join("|"))).expect("the pattern is valid")
});

pub(super) fn keep_live_values(context: &Context<'_>, application: &Application, documents: &mut [Document]) {
    let Some(cluster) = documents.first().map(|first| first.cluster().clone()) else { return };
    let base =
        context.base.iter().filter(|document| *document.cluster() == cluster && document.skip.is_none());
    let live = context.existing.iter().chain(base).filter_map(Document::object);
    let live: HashMap<_, _> =
        live.filter_map(|object| Some((ObjectId::as_written(object)?, object))).collect();
    for document in documents {
        let Some(id) = document.object().and_then(ObjectId::as_written) else { continue };
        // A cluster-scoped object of `--with` has no namespace, whereas ours has been given the destination's.
        let Some(live) = live.get(&id).or_else(|| live.get(&ObjectId { namespace: None, ..id.clone() }))
        else {
            continue;
        };
        let entries = entries_for(context, application, &id);
        let (live, mut is_supported) = (live.value(), true);
        document.edit(|target| {
            for entry in &entries {
                let mut paths: Vec<_> =
                    entry.json_pointers.iter().map(|pointer| pointer_path(pointer, target)).collect();
                for expression in &entry.jq_path_expressions {
                    let found = jq_paths(expression, target).zip(jq_paths(expression, &live));
                    is_supported &= found.is_some();
                    paths.extend(found.into_iter().flat_map(|(ours, theirs)| [ours, theirs]).flatten());
                }
                paths.iter().filter(|path| !path.is_empty()).for_each(|path| copy(path, &live, target));
            }
        });
        if !is_supported {
            let message = "a jq expression of ignoreDifferences is not evaluated, so its fields were checked as if they were updated";
            document
                .diagnostics
                .push(Diagnostic::not_checked(SkipReason::UnsupportedField, message).about(&"jq"));
        }
    }
}

/// An ignored field never puts the Application out of sync. A sync still replaces it, unless the entry `is_respected`.
pub(super) fn exempt_ignored_fields(
    context: &Context<'_>,
    application: &Application,
    document: &mut Document,
    is_respected: bool,
) {
    let Some((id, object)) = document.object().and_then(|it| Some((ObjectId::as_written(it)?, it))) else {
        return;
    };
    let mut stored = object.value();
    let (data, string_data) = (FieldPath::of("data"), FieldPath::of("stringData"));
    // Argo CD compares a Secret as the server stores it.
    if let Some(plain) = string_data.get(&stored).filter(|_| object.holds_secrets) {
        let plain = data.wrap(plain.clone());
        merge_values(&mut stored, plain);
    }
    let mut ignored = Vec::new();
    for entry in entries_for(context, application, &id) {
        ignored.extend(entry.json_pointers.iter().map(|pointer| pointer_path(pointer, &stored)));
        // An expression that is not evaluated may select any field.
        let selected = entry.jq_path_expressions.iter().map(|expression| jq_paths(expression, &stored));
        ignored.extend(selected.flat_map(|paths| paths.unwrap_or_else(|| vec![FieldPath::default()])));
    }
    document.replaced.retain_mut(|field| {
        let is_string_data = field.path.starts_with(&string_data);
        let as_data = is_string_data.then(|| data.join(&field.path.without_prefix(&string_data)));
        let is_ignored =
            as_data.iter().chain([&field.path]).any(|path| ignored.iter().any(|it| path.starts_with(it)));
        if is_ignored {
            field.on = ReplacedOn::Sync;
        }
        !(is_ignored && is_respected)
    });
}

fn entries_for(context: &Context<'_>, application: &Application, id: &ObjectId) -> Vec<IgnoredDifference> {
    let own = application.spec.ignore_differences.iter().filter(|entry| covers(entry, id)).cloned();
    own.chain(context.installation.settings.ignored_differences(&id.group_kind)).collect()
}

fn covers(entry: &IgnoredDifference, id: &ObjectId) -> bool {
    argo_glob::matches(&entry.group, &id.group_kind.group)
        && argo_glob::matches(&entry.kind, &id.group_kind.kind)
        && (entry.name.is_empty() || entry.name == id.name)
        && (entry.namespace.is_empty() || Some(&entry.namespace) == id.namespace.as_ref())
}

fn copy(path: &FieldPath, live: &Value, target: &mut Value) {
    match (path.get(live), path.get_mut(target)) {
        (Some(value), Some(slot)) => *slot = value.clone(),
        (Some(value), None) if path.steps().iter().all(|step| matches!(step, PathStep::Key(_))) => {
            path.set(target, value.clone())
        }
        (None, Some(_)) if matches!(path.steps().last(), Some(PathStep::Key(_))) => drop(path.remove(target)),
        _ => {}
    }
}

fn pointer_path(pointer: &str, object: &Value) -> FieldPath {
    pointer.split('/').skip(1).fold(FieldPath::default(), |path, token| match token.parse() {
        Ok(index) if path.get(object).is_some_and(Value::is_array) => path.index(index),
        _ => path.key(&token.replace("~1", "/").replace("~0", "~")),
    })
}

/// The fields of `object` that the expression selects. `None` if it is more than a chain of [`JQ_STEP`]s.
fn jq_paths(expression: &str, object: &Value) -> Option<Vec<FieldPath>> {
    let (mut paths, mut rest) = (vec![FieldPath::default()], expression.trim());
    while !rest.is_empty() {
        let step = JQ_STEP.captures(rest)?;
        rest = &rest[step[0].len()..];
        let group = |name| step.name(name).map(|found| found.as_str());
        let next = |path: &FieldPath| {
            let node = path.get(object).unwrap_or(&Value::Null);
            match (group("key").or(group("quoted")), group("index").map(str::parse), group("field")) {
                (Some(key), ..) => vec![path.key(key)],
                (_, Some(Ok(index)), _) => vec![path.index(index)],
                (.., Some(field)) => {
                    Vec::from_iter((node[field].as_str() == group("equals")).then(|| path.clone()))
                }
                _ => path.children(node).into_iter().map(|(child, _)| child).collect(),
            }
        };
        paths = paths.iter().flat_map(next).collect();
    }
    Some(paths)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn pointers_and_plain_jq_paths_select_the_same_fields() {
        let object = json!({"a/b": {"list": [{"name": "x", "image": "1"}, {"name": "y", "image": "2"}]}});
        let second = pointer_path("/a~1b/list/1/image", &object);
        assert_eq!(second.get(&object), Some(&json!("2")));
        for expression in [r#"."a/b".list[1].image"#, r#".["a/b"].list[]? | select(.name == "y") | .image"#] {
            assert_eq!(jq_paths(expression, &object), Some(vec![second.clone()]), "{expression}");
        }
        assert_eq!(jq_paths(".a | keys", &object), None);
    }
}
