//! Asks an engine only what the cache lacks, and keeps Secret values out of its answers.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::batch::{Batch, Case, CaseResult, Results};
use super::installed::Installed;
use super::inventory::Inventory;
use super::review::Review;
use super::unusable::Unusable;
use crate::cache::Store;
use crate::model::CacheKey;
use crate::policies::outcome::WITHHELD;

/// A template can give any number of messages for one object.
const MAX_MESSAGES: usize = 50;

pub(super) struct ResultCache<'a> {
    pub installed: &'a Installed<'a>,
    pub reviews: &'a [Review<'a>],
    pub inventory: Option<&'a Inventory>,
    /// In the order of their reviews.
    pub cases: &'a [Case],
}

/// What the cache has for one engine, and what it lacks.
pub(super) struct Lookup<'a, Source> {
    known: Results,
    pub missing: Batch<'a, Source>,
    store: &'a Store,
    template_keys: BTreeMap<usize, CacheKey>,
    /// The cases of one review are kept together.
    review_keys: Vec<(CacheKey, Vec<Case>)>,
}

impl<'a> ResultCache<'a> {
    /// `sources` are the templates of the engine that has the digest `engine`.
    pub fn look_up<Source>(
        &self,
        store: &'a Store,
        engine: CacheKey,
        sources: &BTreeMap<usize, &'a Source>,
    ) -> Lookup<'a, Source> {
        let Installed { templates, constraints } = self.installed;
        let template_key = |index: usize| {
            CacheKey::of(&(
                "gatekeeper template",
                engine,
                &templates[index].parsed.code,
                templates[index].is_sensitive,
            ))
        };
        let template_keys: BTreeMap<_, _> =
            sources.keys().map(|&index| (index, template_key(index))).collect();
        let compiled = template_keys.iter().filter_map(|(&index, key)| Some((index, store.get(*key)?)));
        let mut known = Results { compiled: compiled.collect(), cases: BTreeMap::new() };
        let inventory = self.inventory.map_or(&Value::Null, |inventory| &inventory.json);
        let inventory_key = CacheKey::of(&inventory.to_string());
        let varying: BTreeSet<_> =
            sources.keys().filter(|index| !templates[**index].parsed.code.is_repeatable()).collect();

        let (mut cases, mut review_keys) = (Vec::new(), Vec::new());
        let own: Vec<_> =
            self.cases.iter().copied().filter(|case| sources.contains_key(&case.template)).collect();
        for of_review in own.chunk_by(|one, next| one.review == next.review) {
            let (lasting, mut fresh): (Vec<Case>, Vec<Case>) =
                of_review.iter().partition(|case| store.is_open() && !varying.contains(&case.template));
            if let Some(first) = lasting.first() {
                let read = |case: &Case| {
                    (constraints[case.constraint].key, self.reads_inventory(*case).then_some(inventory_key))
                };
                let read: Vec<_> = lasting.iter().map(read).collect();
                let key =
                    CacheKey::of(&("gatekeeper review", engine, self.reviews[first.review].key(), read));
                // A case has no answer while its template has a fault, which the cache may have dropped since.
                let is_whole = |answers: &Vec<Option<CaseResult>>| {
                    lasting
                        .iter()
                        .zip(answers)
                        .all(|(case, answer)| answer.is_some() || known.has_fault(case.template))
                };
                match store.get(key).filter(is_whole) {
                    Some(answers) => known.cases.extend(
                        lasting.into_iter().zip(answers).filter_map(|(case, answer)| Some((case, answer?))),
                    ),
                    None => {
                        fresh.extend(&lasting);
                        review_keys.push((key, lasting));
                    }
                }
            }
            cases.extend(fresh.into_iter().filter(|case| !known.has_fault(case.template)));
        }
        let unknown = sources.keys().copied().filter(|index| !known.compiled.contains_key(index));
        let reviews: BTreeSet<_> = cases.iter().map(|case| case.review).collect();
        let missing = Batch {
            templates: unknown
                .chain(cases.iter().map(|case| case.template))
                .map(|index| (index, sources[&index]))
                .collect(),
            constraints: cases
                .iter()
                .map(|case| (case.constraint, &constraints[case.constraint].value))
                .collect(),
            reviews: reviews.into_iter().map(|index| (index, self.reviews[index].json())).collect(),
            cases,
            inventory,
        };
        Lookup { known, missing, store, template_keys, review_keys }
    }

    /// Adds the engine's answers to [`Lookup::missing`] to the known ones, and to the cache.
    pub fn record<Source>(&self, lookup: Lookup<Source>, fresh: Results) -> Results {
        let Lookup { mut known, store, template_keys, review_keys, .. } = lookup;
        for (index, mut fault) in fresh.compiled {
            if let (Some(Unusable::Invalid { why, .. }), true) =
                (&mut fault, self.installed.templates[index].is_sensitive)
            {
                *why = format!("its code does not compile; {WITHHELD}");
            }
            if !matches!(fault, Some(Unusable::Unfinished(_))) {
                store.put(template_keys[&index], &fault);
            }
            known.compiled.insert(index, fault);
        }
        known
            .cases
            .extend(fresh.cases.into_iter().map(|(case, answer)| (case, self.printable(case, answer))));
        for (key, cases) in review_keys {
            let lasting = |case: &Case| match known.cases.get(case) {
                _ if known.has_fault(case.template) => Some(None),
                answer => answer.filter(|answer| matches!(answer, CaseResult::Violations(_))).map(Some),
            };
            if let Some(answers) = cases.iter().map(lasting).collect::<Option<Vec<_>>>() {
                store.put(key, &answers);
            }
        }
        known
    }

    fn reads_inventory(&self, case: Case) -> bool {
        self.installed.templates[case.template].parsed.code.reads_inventory()
    }

    /// No mask finds a value that the template has transformed, and even the number of messages could tell of one.
    fn printable(&self, case: Case, answer: CaseResult) -> CaseResult {
        let CaseResult::Violations(mut messages) = answer else { return answer };
        let is_sensitive = self.reviews[case.review].request.is_sensitive
            || self.installed.constraints[case.constraint].is_sensitive
            || (self.reads_inventory(case) && self.inventory.is_some_and(|inventory| inventory.is_sensitive));
        if is_sensitive {
            messages.fill(WITHHELD.to_owned());
        }
        CaseResult::Violations(BTreeSet::from_iter(messages).into_iter().take(MAX_MESSAGES).collect())
    }
}
