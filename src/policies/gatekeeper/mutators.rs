//! Gatekeeper's mutators are not run, so an object that one may repair is not refused.

use serde_json::Value;

use super::expansion::applies_to;
use super::kinds::GatekeeperKind;
use super::matching::{Match, Matched};
use super::review::Review;
use super::words;
use crate::manifest::text;
use crate::policies::admission::Admission;
use crate::policies::findings::PolicyFindings;

pub(super) struct Mutator {
    /// Its kind and name.
    pub name: String,
    matching: Match,
    /// Null for an AssignMetadata, which applies to every kind.
    apply_to: Value,
    /// The last key of its `location`.
    key: String,
}

/// Also notes each as not checked.
pub(super) fn all_in(admission: &Admission, findings: &mut PolicyFindings) -> Vec<Mutator> {
    let all = admission.objects.iter().filter(|object| GatekeeperKind::Mutator.includes(object.written));
    let read = all.filter_map(|object| {
        let (name, mut spec) =
            (format!("{} {}", object.written.kind, object.name()), object.value()["spec"].take());
        findings.skip_policy(*object, &name, "Gatekeeper's mutators do not run here");
        let (matching, key) =
            (Match::parse(&spec["match"]).ok()?, last_key(text(&spec["location"])).to_owned());
        Some(Mutator {
            name,
            matching,
            key,
            apply_to: spec.get_mut("applyTo").map(Value::take).unwrap_or_default(),
        })
    });
    read.collect()
}

/// <https://open-policy-agent.github.io/gatekeeper/website/docs/mutation#intent>
fn last_key(location: &str) -> &str {
    let location = location.trim_end();
    let location =
        location.rsplit_once('[').filter(|_| location.ends_with(']')).map_or(location, |(list, _)| list);
    let (rest, separator) = match location.chars().next_back() {
        Some(quote @ ('"' | '\'')) => (&location[..location.len() - 1], quote),
        _ => (location, '.'),
    };
    rest.rsplit(separator).next().unwrap_or_default()
}

impl Mutator {
    /// `source` is the code and the parameters of a constraint that the object violates.
    pub fn may_repair(&self, review: &Review, source: &str) -> bool {
        (self.apply_to.is_null() || applies_to(&self.apply_to, &review.request.object))
            && words::has(source, &self.key)
            && self.matching.of(review) != Matched::No
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_last_key_of_a_location_may_be_quoted_or_a_list() {
        for (location, expected) in [
            ("spec.containers[name: *].imagePullPolicy", "imagePullPolicy"),
            ("metadata.labels.\"example.com/owner\"", "example.com/owner"),
            ("spec.containers[name: proxy]", "containers"),
            ("", ""),
        ] {
            assert_eq!(super::last_key(location), expected);
        }
    }
}
