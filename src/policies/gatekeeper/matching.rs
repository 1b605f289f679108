//! The `match` of a constraint or a mutator: <https://github.com/open-policy-agent/gatekeeper/blob/master/pkg/mutation/match/match.go>

use serde_json::Value;

use super::review::Review;
use super::unusable::Unusable;
use super::wildcard;
use crate::manifest::{FieldPath, items, placeholder, text};
use crate::model::LabelSelector;

pub(super) struct Match {
    written: Value,
    labels: Selector,
    namespace_labels: Selector,
}

/// In the order in which `min` is "and", and `max` is "or".
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Matched {
    No,
    /// Says what is not known.
    Unknown(String),
    Yes,
}

pub(super) struct Selector {
    parsed: LabelSelector,
    json: String,
}

impl Match {
    pub fn parse(written: &Value) -> Result<Self, Unusable> {
        let selector = |key| {
            Selector::parse(&written[key])
                .map_err(|why| Unusable::invalid(FieldPath::of("spec.match").key(key), why))
        };
        let (labels, namespace_labels) = (selector("labelSelector")?, selector("namespaceSelector")?);
        Ok(Self { written: written.clone(), labels, namespace_labels })
    }

    /// An update matches if either version does.
    pub fn of(&self, review: &Review) -> Matched {
        let (kind, is_namespaced) = (&review.kind, review.request.namespace().is_some());
        let is_of_kind = takes_kind(&self.written, kind.as_strs());
        let is_in_scope = self.written["scope"] != if is_namespaced { "Cluster" } else { "Namespaced" };
        let is_of_source =
            self.written["source"] != if review.expansion.is_some() { "Original" } else { "Generated" };
        if !(is_of_kind && is_in_scope && is_of_source) {
            return Matched::No;
        }
        let of_version = |object: &Value| {
            let labels = self.labels.of(&object["metadata"]["labels"]);
            labels.min(self.name(object)).min(self.namespace_labels.of_namespace(review, object))
        };
        review.versions().map(of_version).fold(Matched::No, Matched::max).min(self.namespace(review))
    }

    fn namespace(&self, review: &Review) -> Matched {
        let Some(name) = review.namespace_name() else { return Matched::Yes };
        let is_listed = |key| is_among(items(&self.written[key]).iter().map(text), name);
        let is_included = if items(&self.written["namespaces"]).is_empty() {
            Matched::Yes
        } else {
            is_listed("namespaces")
        };
        is_included.min(is_listed("excludedNamespaces").negated())
    }

    fn name(&self, object: &Value) -> Matched {
        let (pattern, metadata) = (text(&self.written["name"]), &object["metadata"]);
        match pattern.is_empty() || wildcard::matches_generate_name(pattern, text(&metadata["generateName"]))
        {
            true => Matched::Yes,
            false => is_among([pattern].into_iter(), text(&metadata["name"])),
        }
    }
}

/// Whether the `kinds` of the `match` that is `written` include this one.
pub(super) fn takes_kind(written: &Value, (group, kind): (&str, &str)) -> bool {
    let has = |list: &Value, name: &str| {
        items(list).is_empty() || items(list).iter().any(|one| one == name || one == "*")
    };
    let kinds = items(&written["kinds"]);
    kinds.is_empty()
        || kinds.iter().any(|entry| has(&entry["kinds"], kind) && has(&entry["apiGroups"], group))
}

/// Whether one of `patterns` matches `name`, which may hold a placeholder.
pub(super) fn is_among<'p>(patterns: impl Iterator<Item = &'p str>, name: &str) -> Matched {
    let is_open = placeholder::is_in(name);
    let known = if is_open { placeholder::replace(name, "\0") } else { name.into() };
    let of_pattern = |pattern: &str| {
        let could_match =
            || placeholder::could_equal(name, &pattern.replace('*', &placeholder::for_variable("")));
        match wildcard::matches(pattern, &known) {
            false if is_open && could_match() => {
                Matched::Unknown("a part of a name that it matches by is not known".into())
            }
            is_matched => is_matched.into(),
        }
    };
    patterns.map(of_pattern).fold(Matched::No, Matched::max)
}

impl Matched {
    pub fn negated(self) -> Self {
        match self {
            Self::Unknown(_) => self,
            known => (known == Self::No).into(),
        }
    }
}

impl From<bool> for Matched {
    fn from(is_matched: bool) -> Self {
        if is_matched { Self::Yes } else { Self::No }
    }
}

impl Selector {
    pub fn parse(written: &Value) -> Result<Self, String> {
        let parsed = LabelSelector::parse(written).map_err(|error| error.to_string())?;
        Ok(Self { parsed, json: written.to_string() })
    }

    pub fn of(&self, labels: &Value) -> Matched {
        let mut all = labels.as_object().into_iter().flatten().filter(|_| !self.parsed.is_empty());
        match all
            .find(|(key, value)| placeholder::is_in(text(value)) && self.json.contains(&format!("\"{key}\"")))
        {
            Some((key, _)) => Matched::Unknown(format!("the value of the label {key} is not known")),
            None => self.parsed.matches(labels).into(),
        }
    }

    /// `object` is one version of what `review` is about. Other objects outside namespaces always match.
    pub fn of_namespace(&self, review: &Review, object: &Value) -> Matched {
        match (review.request.namespace(), review.unknown_namespace()) {
            _ if review.is_of_namespace() => self.of(&object["metadata"]["labels"]),
            (None, _) => Matched::Yes,
            (Some(name), Some(why)) => {
                let by_name = self.parsed.decided_by("kubernetes.io/metadata.name", name);
                by_name
                    .filter(|_| self.parsed.is_empty() || !placeholder::is_in(name))
                    .map_or(Matched::Unknown(why), Matched::from)
            }
            (Some(_), None) => self.of(&review.namespace["metadata"]["labels"]),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::policies::gatekeeper::review::testing::{request, review};

    fn matched(written: &Value, review: &Review) -> Option<bool> {
        match Match::parse(written).unwrap().of(review) {
            Matched::Unknown(_) => None,
            known => Some(known == Matched::Yes),
        }
    }

    #[test]
    fn each_field_narrows_the_match_for_a_pod_a_namespace_and_a_cluster_role() {
        let labels = json!({"team": "a"});
        let requests = [
            request("v1", "Pod", json!({"name": "web-1", "namespace": "shop-eu", "labels": labels})),
            request("v1", "Namespace", json!({"name": "shop-eu", "labels": labels})),
            request("rbac.authorization.k8s.io/v1", "ClusterRole", json!({"name": "reader"})),
        ];
        let reviews = requests.each_ref().map(|request| review(request, Some(json!({"tier": "prod"}))));
        for (written, expected) in [
            (json!(null), [true, true, true]),
            (json!({"kinds": [{"apiGroups": [""]}]}), [true, true, false]),
            (
                json!({"kinds": [{"apiGroups": ["apps"], "kinds": ["*"]}, {"kinds": ["ClusterRole"]}]}),
                [false, false, true],
            ),
            (json!({"scope": "Namespaced"}), [true, false, false]),
            (json!({"scope": "Cluster"}), [false, true, true]),
            (json!({"scope": "cluster"}), [true, true, true]),
            (json!({"name": "web-*"}), [true, false, false]),
            (json!({"name": "*ead*"}), [false, false, true]),
            (json!({"namespaces": ["*-eu"]}), [true, true, true]),
            (json!({"namespaces": ["shop"]}), [false, false, true]),
            (json!({"namespaces": ["*"], "excludedNamespaces": ["shop-*"]}), [false, false, true]),
            (json!({"labelSelector": {"matchLabels": labels}}), [true, true, false]),
            (json!({"namespaceSelector": {"matchLabels": labels}}), [false, true, true]),
            (json!({"namespaceSelector": {"matchLabels": {"tier": "prod"}}}), [true, false, true]),
            (json!({"source": "Generated"}), [false, false, false]),
            (json!({"source": "Original"}), [true, true, true]),
        ] {
            assert_eq!(
                reviews.each_ref().map(|review| matched(&written, review)),
                expected.map(Some),
                "{written}"
            );
        }
    }

    #[test]
    fn an_update_matches_by_its_old_labels_too() {
        let mut update = request("v1", "Pod", json!({"name": "a", "namespace": "b"}));
        update.old = Some(json!({"metadata": {"labels": {"team": "a"}}}));
        let written = json!({"labelSelector": {"matchLabels": {"team": "a"}}});
        assert_eq!(matched(&written, &review(&update, None)), Some(true));
    }

    #[test]
    fn what_is_not_known_decides_nothing() {
        let unknown = placeholder::for_variable("x");
        let metadata =
            json!({"name": format!("web-{unknown}"), "namespace": "shop", "labels": {"team": unknown}});
        let pod = request("v1", "Pod", metadata);
        let selector = |key: &str, value: &str| json!({"matchLabels": {key: value}});
        for (written, expected) in [
            (json!({"namespaceSelector": selector("tier", "prod")}), None),
            (json!({"namespaceSelector": selector("tier", "prod"), "namespaces": ["other"]}), Some(false)),
            (json!({"namespaceSelector": selector("kubernetes.io/metadata.name", "shop")}), Some(true)),
            (json!({"labelSelector": selector("team", "a")}), None),
            (json!({"labelSelector": selector("other", "a")}), Some(false)),
            (json!({"name": "web-*"}), Some(true)),
            (json!({"name": "*-eu"}), None),
            (json!({"name": "db-*"}), Some(false)),
        ] {
            assert_eq!(matched(&written, &review(&pod, None)), expected, "{written}");
        }
    }
}
