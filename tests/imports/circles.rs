//! Finds import circles.
//!
//! A module depends on its children, so an import from an enclosing module is a circle already.
//! Any other circle runs through siblings, where each sibling stands for everything inside it.

use std::collections::{BTreeMap, BTreeSet};

use crate::modules::{Crate, Import};

type Module<'a> = &'a [String];

/// For each module, the siblings that it imports from, with the imports that say so.
type SiblingGraph<'a> = BTreeMap<Module<'a>, BTreeMap<Module<'a>, Vec<&'a Import>>>;

pub fn violations(source: &Crate) -> Vec<String> {
    let mut violations = Vec::new();
    let mut graph = SiblingGraph::new();
    for import in &source.imports {
        let Some(target) = source.target(import) else { continue };
        let shared = import.from.iter().zip(target).take_while(|(ours, theirs)| ours == theirs).count();
        if shared == import.from.len() {
            continue;
        }
        if shared == target.len() {
            violations.push(format!("{}, from a module that contains it", import.describe()));
        } else {
            let siblings = graph.entry(&import.from[..=shared]).or_default();
            siblings.entry(&target[..=shared]).or_default().push(import);
        }
    }
    violations.extend(circles(&graph).iter().map(|circle| describe(circle, &graph)));
    violations
}

/// The groups of modules in which each one reaches all the others.
fn circles<'a>(graph: &SiblingGraph<'a>) -> BTreeSet<Vec<Module<'a>>> {
    let reaches: BTreeMap<_, _> = graph.keys().map(|&module| (module, reachable(module, graph))).collect();
    let circle_of = |(module, reached): (&Module<'a>, &BTreeSet<Module<'a>>)| -> Vec<Module<'a>> {
        let leads_back = |other: &Module| reaches.get(*other).is_some_and(|back| back.contains(module));
        reached.iter().copied().filter(leads_back).collect()
    };
    reaches.iter().map(circle_of).filter(|circle| !circle.is_empty()).collect()
}

fn reachable<'a>(start: Module<'a>, graph: &SiblingGraph<'a>) -> BTreeSet<Module<'a>> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(module) = pending.pop() {
        let siblings = graph.get(module).into_iter().flat_map(BTreeMap::keys).copied();
        pending.extend(siblings.filter(|&sibling| reached.insert(sibling)));
    }
    reached
}

fn describe<'a>(circle: &[Module<'a>], graph: &SiblingGraph<'a>) -> String {
    let names: Vec<_> = circle.iter().map(|module| module.join("::")).collect();
    let mut text = format!("a circle joins {}", names.join(", "));
    for module in circle {
        for (_, imports) in graph[module].iter().filter(|(sibling, _)| circle.contains(sibling)) {
            imports.iter().for_each(|import| text += &format!("\n    {}", import.describe()));
        }
    }
    text
}
