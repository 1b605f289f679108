//! Matches the constraints with the requests, has the engines evaluate each pair, and gives the findings.

use std::collections::BTreeMap;

use super::batch::Results;
use super::cel::{self, PolicyServer};
use super::exemptions::Exemptions;
use super::expansion::ExpansionTemplates;
use super::installed::Installed;
use super::inventory::Inventory;
use super::outcomes::Reporter;
use super::result_cache::ResultCache;
use super::review::{Expansion, Review};
use super::template::Code;
use super::unusable::Unusable;
use super::{cases, mutators, rego};
use crate::policies::admission::Admission;
use crate::policies::engine::{Engines, Missing};
use crate::policies::findings::PolicyFindings;
use crate::policies::request::Request;
use crate::testenv::RenderTool;

pub(crate) async fn evaluate<S: PolicyServer>(
    admission: &Admission<'_>,
    engines: &Engines<'_>,
    server: &S,
    findings: &mut PolicyFindings,
) -> Result<(), S::Error> {
    let mutators = mutators::all_in(admission, findings);
    let installed = Installed::read(admission, findings);
    if installed.templates.is_empty() {
        return Ok(());
    }
    let generated = generated_requests(admission);
    let own = admission.requests.iter().map(|request| Review::new(admission, request, None));
    let generated =
        generated.iter().map(|(request, expansion)| Review::new(admission, request, Some(*expansion)));
    let reviews: Vec<_> = own.chain(generated).collect();
    let reads_inventory = installed.templates.iter().any(|template| template.parsed.code.reads_inventory());
    let inventory = reads_inventory.then(|| Inventory::of(admission)).flatten();
    let (installed, reviews, inventory) = (&installed, reviews.as_slice(), inventory.as_ref());

    let (cases, undecided) = cases::matched(installed, reviews, inventory, &Exemptions::of(admission));
    let cache = ResultCache { installed, reviews, inventory, cases: &cases };
    let (mut answers, of_cel) =
        futures::try_join!(ask_opa::<S>(&cache, engines), ask_server(&cache, server))?;
    answers.append(of_cel);
    answers.cases.extend(undecided);
    Reporter { installed, reviews, inventory, mutators }.report(&answers, findings);
    Ok(())
}

/// A CronJob's Job is left out, since the CronJob's own expansion covers it.
fn generated_requests(admission: &Admission) -> Vec<(Request, Expansion)> {
    let templates = ExpansionTemplates::of(admission);
    let own = admission.requests.iter().filter(|request| request.derived.is_none());
    own.flat_map(|request| templates.expand(request, request.operation())).collect()
}

async fn ask_opa<S: PolicyServer>(
    cache: &ResultCache<'_>,
    engines: &Engines<'_>,
) -> Result<Results, S::Error> {
    let sources =
        sources(cache.installed, |code| if let Code::Rego(source) = code { Some(source) } else { None });
    if sources.is_empty() {
        return Ok(Results::default());
    }
    Ok(match engines.get(RenderTool::Opa).await? {
        Ok(opa) => {
            let lookup = cache.look_up(engines.store, opa.key, &sources);
            let fresh = rego::evaluate(&opa, engines.store, &lookup.missing).await?;
            cache.record(lookup, fresh)
        }
        Err(Missing(why)) => {
            let compiled =
                sources.into_keys().map(|template| (template, Some(Unusable::Unsupported(why.clone()))));
            Results { compiled: compiled.collect(), cases: BTreeMap::new() }
        }
    })
}

async fn ask_server<S: PolicyServer>(cache: &ResultCache<'_>, server: &S) -> Result<Results, S::Error> {
    let sources =
        sources(cache.installed, |code| if let Code::Cel(source) = code { Some(source) } else { None });
    if sources.is_empty() {
        return Ok(Results::default());
    }
    let (store, key) = server.cache().await?;
    let lookup = cache.look_up(&store, key, &sources);
    let fresh = cel::evaluate(server, &lookup.missing).await?;
    Ok(cache.record(lookup, fresh))
}

fn sources<'a, Source>(
    installed: &'a Installed,
    of_engine: impl Fn(&'a Code) -> Option<&'a Source>,
) -> BTreeMap<usize, &'a Source> {
    let all = installed.templates.iter().enumerate();
    all.filter_map(|(index, template)| Some((index, of_engine(&template.parsed.code)?))).collect()
}
