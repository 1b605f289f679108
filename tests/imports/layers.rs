//! Finds the imports that go against the order of the top-level modules.

use crate::modules::{Crate, Import};

type Names = &'static [&'static str];

pub struct Layers {
    /// A module may import from its own layer and from those after it.
    pub highest_first: &'static [Names],
    /// Pairs in one layer of which neither may import the other.
    pub independent: &'static [[&'static str; 2]],
    /// The modules that may import nothing of `io`.
    pub pure: Names,
    pub io: Names,
}

impl Layers {
    pub fn violations(&self, source: &Crate) -> Vec<String> {
        let top_level = source.modules.iter().filter(|module| module.len() == 1).map(|module| &module[0]);
        let without_layer = top_level
            .filter(|name| self.depth(name).is_none())
            .map(|name| format!("the top-level module {name} has no layer; add it to LAYERS"));
        let forbidden = source.imports.iter().filter_map(|import| {
            Some(format!("{}, but {}", import.describe(), self.objection(source, import)?))
        });
        without_layer.chain(forbidden).collect()
    }

    fn depth(&self, module: &str) -> Option<usize> {
        self.highest_first.iter().position(|layer| layer.contains(&module))
    }

    fn objection(&self, source: &Crate, import: &Import) -> Option<String> {
        let from = import.from.first()?.as_str();
        let path = format!("{}::", import.path.join("::"));
        if self.pure.contains(&from) && self.io.iter().any(|io| path.starts_with(&format!("{io}::"))) {
            return Some(format!("{from} must do no I/O"));
        }
        let to = source.target(import)?.first()?.as_str();
        if self.independent.contains(&[from, to]) || self.independent.contains(&[to, from]) {
            return Some(format!("{from} and {to} must not import each other"));
        }
        (self.depth(to)? < self.depth(from)?).then(|| format!("{to} is in a higher layer than {from}"))
    }
}
