//! Starts opa once for all templates of a Rego version, and again only to tell a faulty template or case from the rest.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::capabilities;
use super::output::{self, Output};
use super::source::{RegoSource, RegoVersion};
use crate::cache::Store;
use crate::policies::engine::{Engine, Folder};
use crate::policies::gatekeeper::batch::{Batch, Case, CaseResult, Results};
use crate::policies::gatekeeper::unusable::Unusable;
use crate::sources::SourceError;

const MAX_MEMORY_BYTES: u64 = 2 << 30;
/// The share of `--timeout` that one start may take.
const TIME_DIVISOR: u32 = 3;
/// How often the cases of one template are halved in search of those that end in an error.
const MAX_HALVINGS: usize = 24;

/// The templates of one start, each with its cases.
type Part = BTreeMap<usize, Vec<Case>>;

pub(in crate::policies::gatekeeper) async fn evaluate(
    opa: &Engine,
    store: &Store,
    batch: &Batch<'_, RegoSource>,
) -> Result<Results, SourceError> {
    let (mut answers, opa) = (Results::default(), &opa.with_memory_limit(MAX_MEMORY_BYTES));
    for version in [RegoVersion::V0, RegoVersion::V1] {
        let templates = batch.templates.iter().filter(|(_, source)| source.version == version);
        let mut part: Part = templates.map(|(&template, _)| (template, Vec::new())).collect();
        for case in &batch.cases {
            part.entry(case.template).and_modify(|cases| cases.push(*case));
        }
        if part.is_empty() {
            continue;
        }
        match capabilities::of(opa, store, version).await? {
            Some(capabilities) => {
                Run { opa, batch, version, capabilities }.answer(part, &mut answers).await?
            }
            None => give_up(
                &part,
                "this opa cannot list its capabilities; use version 1.0 or later",
                &mut answers,
            ),
        }
    }
    Ok(answers)
}

struct Run<'a> {
    opa: &'a Engine,
    batch: &'a Batch<'a, RegoSource>,
    version: RegoVersion,
    capabilities: String,
}

impl Run<'_> {
    async fn answer(&self, all: Part, answers: &mut Results) -> Result<(), SourceError> {
        let (mut pending, mut halvings) = (vec![all], BTreeMap::<usize, usize>::new());
        while let Some(mut part) = pending.pop() {
            if part.is_empty() {
                continue;
            }
            match self.start(&part).await? {
                Output::Results(mut results) => {
                    for (template, cases) in part {
                        let mut found = results.remove(&template).filter(|found| found.len() == cases.len());
                        let mut found =
                            found.iter_mut().flat_map(|found| found.drain(..)).map(CaseResult::Violations);
                        let lost = || CaseResult::Unfinished("opa gave no result for it".into());
                        answers
                            .cases
                            .extend(cases.into_iter().map(|case| (case, found.next().unwrap_or_else(lost))));
                        answers.compiled.insert(template, None);
                    }
                }
                Output::NotCompiled(errors)
                    if errors.iter().all(|error| part.contains_key(&error.template)) =>
                {
                    for error in errors.iter().filter(|error| part.remove(&error.template).is_some()) {
                        answers
                            .compiled
                            .insert(error.template, Some(error.fault(self.batch.templates[&error.template])));
                    }
                    pending.push(part);
                }
                Output::Failed(error) if part.get(&error.template).is_some_and(|cases| !cases.is_empty()) => {
                    let (template, mut cases) =
                        (error.template, part.remove(&error.template).unwrap_or_default());
                    let halved = halvings.entry(template).or_default();
                    answers.compiled.insert(template, None);
                    pending.push(part);
                    if let [case] = cases[..] {
                        answers.cases.insert(case, CaseResult::Violations(vec![error.message()]));
                    } else if *halved < MAX_HALVINGS {
                        *halved += 1;
                        let second = cases.split_off(cases.len() / 2);
                        pending.extend([second, cases].map(|half| Part::from([(template, half)])));
                    } else {
                        give_up(
                            &[(template, cases)].into(),
                            "its Rego ends in an error for too many objects",
                            answers,
                        );
                    }
                }
                _ if part.len() > 1 => pending.extend(part.into_iter().map(|one| Part::from([one]))),
                Output::Stopped(why) => give_up(&part, &why, answers),
                Output::NotCompiled(_) | Output::Failed(_) => {
                    give_up(&part, "opa ended in an error", answers)
                }
            }
        }
        Ok(())
    }

    async fn start(&self, part: &Part) -> Result<Output, SourceError> {
        let folder = Folder::create()?;
        folder.write("capabilities.json", &self.capabilities)?;
        folder.write("input.json", &self.input(part))?;
        let arguments =
            ["eval", "--format=json", "--capabilities=capabilities.json", "--input=input.json", "data.hooks"];
        let mut arguments: Vec<_> =
            arguments.into_iter().chain(self.version.flag()).map(str::to_owned).collect();
        for template in part.keys() {
            let (package, source) = (output::package(*template), self.batch.templates[template]);
            let modules = source
                .modules
                .iter()
                .enumerate()
                .map(|(index, module)| (index.to_string(), module.below(&package)));
            for (name, code) in modules.chain([("hook".to_owned(), hook(&package, source))]) {
                folder.write(&format!("{package}.{name}.rego"), &code)?;
                arguments.push(format!("--data={package}.{name}.rego"));
            }
        }
        let limit = self.opa.timeout() / TIME_DIVISOR;
        Ok(match tokio::time::timeout(limit, self.opa.run(&folder, &arguments)).await {
            Ok(output) => Output::of(&output?),
            Err(_) => {
                Output::Stopped(format!("its Rego did not finish within {limit:.0?}; --timeout allows more"))
            }
        })
    }

    /// Each template sees only its own part of this, since the hook replaces `input`.
    fn input(&self, part: &Part) -> String {
        #[derive(serde::Serialize)]
        struct Input<'a> {
            reviews: BTreeMap<usize, &'a Value>,
            parameters: BTreeMap<usize, &'a Value>,
            cases: BTreeMap<String, Vec<[String; 2]>>,
            inventory: Option<&'a Value>,
        }
        let (Batch { templates, constraints, reviews, inventory, .. }, none) = (self.batch, json!({}));
        let parameters = |case: &Case| {
            Some(&constraints[&case.constraint]["spec"]["parameters"]).filter(|it| !it.is_null())
        };
        let keys = |case: &Case| [case.review, case.constraint].map(|key| key.to_string());
        let input = Input {
            reviews: part.values().flatten().map(|case| (case.review, &reviews[&case.review])).collect(),
            parameters: part
                .values()
                .flatten()
                .map(|case| (case.constraint, parameters(case).unwrap_or(&none)))
                .collect(),
            cases: part
                .iter()
                .map(|(template, cases)| (output::package(*template), cases.iter().map(keys).collect()))
                .collect(),
            inventory: part.keys().any(|template| templates[template].reads_inventory()).then_some(inventory),
        };
        serde_json::to_string(&input).expect("the keys are numbers or text")
    }
}

/// The module that calls a template for each of its cases. It is valid in both versions of Rego.
fn hook(package: &str, source: &RegoSource) -> String {
    let inventory = if source.reads_inventory() { "with data.inventory as inventory" } else { "" };
    format!(
        r#"package hooks.{package}
results := [messages |
    inventory := input.inventory
    keys := input.cases.{package}[_]
    request := {{"review": input.reviews[keys[0]], "parameters": input.parameters[keys[1]]}}
    messages := [message |
        data.{package}.entry.violation[found] with input as request {inventory}
        message := found.msg
    ]
]
"#
    )
}

fn give_up(part: &Part, why: &str, answers: &mut Results) {
    answers.cases.extend(part.values().flatten().map(|case| (*case, CaseResult::Unfinished(why.to_owned()))));
    for (template, _) in part.iter().filter(|(_, cases)| cases.is_empty()) {
        answers.compiled.insert(*template, Some(Unusable::Unfinished(why.to_owned())));
    }
}
