//! `--chart-dirs` with `--changed`: tells from their files which charts differ from the base, before any is rendered.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::chart_dirs::chart_folders;
use super::resolved_input::ResolvedInput;
use crate::manifest::{items, parse_mapping, text};
use crate::paths::{normalize, relative};
use crate::sources::fs::FileTree;
use crate::sources::git::{AtRevision, Checkout};
use crate::sources::input::{Base, HelmChart, Input};

/// The charts whose files, or those of a chart that they depend on, differ from the base. `shared` are the other
/// paths that each run reads. Any doubt counts as a change, so that the run itself reports a wrong base.
pub(crate) fn changed_charts(
    mut charts: Vec<HelmChart>,
    bases: &[Base],
    shared: &BTreeSet<PathBuf>,
) -> Vec<HelmChart> {
    let Some(folder) = charts.first().and_then(HelmChart::listed_in) else { return charts };
    let checkout = match bases {
        [Base::GitRef(reference)] => match Checkout::whole(reference, folder) {
            Ok(checkout) => Some(checkout),
            Err(_) => return charts,
        },
        [Base::Input(Input::Path(_))] => None,
        _ => return charts,
    };
    let siblings = chart_folders(folder).into_iter().filter_map(|chart| chart.canonicalize().ok()).collect();
    let mut comparison = Comparison { checkout, siblings, differs: HashMap::new() };
    charts.retain(|chart| comparison.is_unchanged(chart, &bases[0], shared) != Some(true));
    charts
}

struct Comparison {
    checkout: Option<Checkout>,
    /// The real paths of all charts in the folder, library charts included.
    siblings: Vec<PathBuf>,
    /// By real path.
    differs: HashMap<PathBuf, bool>,
}

impl Comparison {
    fn is_unchanged(&mut self, chart: &HelmChart, base: &Base, shared: &BTreeSet<PathBuf>) -> Option<bool> {
        let ours = ResolvedInput::in_work_tree(&Input::Helm(chart.clone())).ok()??;
        let theirs = match (&self.checkout, base) {
            (Some(checkout), _) => ours.in_checkout(checkout).ok()??,
            (None, Base::Input(Input::Path(copy))) => ours.in_copy(copy).ok()??,
            (None, _) => return None,
        };
        let mut paths = self.with_dependencies(&ours.tree, &ours.path)?;
        // A run takes a shared path from the work tree if the base has no version of it.
        let shared = shared.iter().filter_map(|path| ours.tree.resolve(&path.canonicalize().ok()?).ok());
        let in_base = |path: &Path| normalize(&theirs.path.join(relative(&ours.path, path)));
        let is_git = self.checkout.is_some();
        paths.extend(shared.filter(|path| is_git || theirs.tree.resolve(&in_base(path)).is_ok()));
        for path in paths {
            let real = ours.tree.root().join(&path);
            if !self.differs.contains_key(&real) {
                let is_equal = self.is_equal((&ours.tree, &path), (&theirs.tree, &in_base(&path)));
                self.differs.insert(real.clone(), is_equal != Some(true));
            }
            if self.differs[&real] {
                return Some(false);
            }
        }
        Some(true)
    }

    /// The chart, and those that it names by a `file://` path or by the name of a chart beside it, at any depth.
    fn with_dependencies(&self, tree: &FileTree, chart: &Path) -> Option<BTreeSet<PathBuf>> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![chart.to_owned()]);
        while let Some(chart) = pending.pop() {
            if !found.insert(chart.clone()) {
                continue;
            }
            let lists = ["Chart.yaml", "requirements.yaml"]
                .map(|name| parse_mapping(tree.read(&chart.join(name)).ok()?).ok());
            for dependency in lists.iter().flatten().flat_map(|list| items(&list["dependencies"])) {
                let is_named =
                    |sibling: &&PathBuf| sibling.file_name() == Some(text(&dependency["name"]).as_ref());
                match text(&dependency["repository"]).strip_prefix("file://") {
                    Some(path) => pending.push(tree.resolve(&chart.join(path)).ok()?),
                    None => pending
                        .extend(self.siblings.iter().find(is_named).and_then(|path| tree.resolve(path).ok())),
                }
            }
        }
        Some(found)
    }

    /// Whether a file or a folder has the same content on both sides, apart from what git ignores.
    fn is_equal(&self, ours: (&FileTree, &Path), theirs: (&FileTree, &Path)) -> Option<bool> {
        let mut names = BTreeSet::new();
        for (tree, path) in [ours, theirs] {
            let files =
                if tree.is_folder(path) { tree.files(path, &mut |_| true).ok()? } else { vec![path.into()] };
            names.extend(files.iter().map(|file| relative(path, file)));
        }
        Some(names.iter().all(|name| {
            let [new, old] = [ours, theirs].map(|(tree, path)| tree.read(&normalize(&path.join(name))).ok());
            let is_ignored = || {
                let file = normalize(&ours.0.root().join(ours.1).join(name));
                self.checkout
                    .as_ref()
                    .is_some_and(|checkout| matches!(checkout.find(&file), Ok(AtRevision::Untracked(_))))
            };
            new.is_some() && (new == old || old.is_none() && is_ignored())
        }))
    }
}
