//! The `git` generator, for directories and for files.

use std::collections::{BTreeSet, HashMap};

use globset::{GlobBuilder, GlobMatcher};
use serde_json::{Map, Value, json};

use super::environment::{Environment, FileGlobbing};
use super::parameters::Parameters;
use super::problem::{SetProblem, SetResult};
use super::renderer::TemplateRenderer;
use crate::manifest::{FieldPath, items, parse_values, text};
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::gitops::go_template::normalize;

/// What these count for in the limit on the total size, since they cost far more than copying does.
const BYTES_PER_PATH_TESTED: usize = 4;
const BYTES_PER_PATTERN: usize = 4096;
const BYTES_PER_BYTE_PARSED: usize = 8;

struct Listing {
    files: BTreeSet<String>,
    /// Without those that are hidden, or within a hidden one.
    directories: BTreeSet<String>,
}

pub(super) struct GitGenerator<'a> {
    environment: &'a Environment<'a>,
    /// By URL and revision.
    listings: HashMap<(String, String), Listing>,
}

impl<'a> GitGenerator<'a> {
    pub fn new(environment: &'a Environment<'a>) -> Self {
        Self { environment, listings: HashMap::new() }
    }

    pub fn parameters(
        &mut self,
        git: &Value,
        field: &FieldPath,
        renderer: &mut TemplateRenderer,
    ) -> SetResult<Vec<Parameters>> {
        let (url, revision) = (text(&git["repoURL"]), text(&git["revision"]));
        let Some(key) = ["directories", "files"].into_iter().find(|key| !items(&git[key]).is_empty()) else {
            return Err(SetProblem::broken(
                field,
                "git-generator",
                "a git generator needs directories or files",
            ));
        };
        if url.is_empty() {
            return Err(SetProblem::broken(field, "git-generator", "a git generator needs a repoURL"));
        }
        let (Environment { repositories, file_globbing, .. }, patterns) = (self.environment, field.key(key));
        let id = (url.to_owned(), revision.to_owned());
        if !self.listings.contains_key(&id) {
            let files = repositories.list_files(url, revision);
            self.listings.insert(
                id.clone(),
                Listing::new(files.map_err(|why| SetProblem::new(&field.key("repoURL"), why))?),
            );
        }
        let (listing, prefix) = (&self.listings[&id], text(&git["pathParamPrefix"]));
        let mut sets = Vec::new();
        if key == "directories" {
            for directory in select(&listing.directories, &git[key], &patterns, renderer, directory_pattern)?
            {
                sets.push(with_path(Map::new(), (directory, None), prefix, renderer));
            }
        } else {
            let compile = |pattern: &str| file_pattern(pattern, *file_globbing);
            for path in select(&listing.files, &git[key], &patterns, renderer, compile)? {
                let on_files = |failure| SetProblem::new(&patterns, failure);
                let bytes = repositories.read_file(url, revision, path).map_err(on_files)?;
                renderer.count_bytes(BYTES_PER_BYTE_PARSED * bytes.len(), &patterns)?;
                let (directory, name) = path.rsplit_once('/').unwrap_or((".", path));
                for map in maps_in(path, bytes).map_err(on_files)? {
                    renderer.count_bytes(BYTES_PER_PATTERN, &patterns)?;
                    sets.push(with_path(map, (directory, Some(name)), prefix, renderer));
                }
            }
        }
        sets.iter_mut().try_for_each(|set| renderer.add_values(set, git, field))?;
        Ok(sets)
    }
}

impl Listing {
    fn new(files: Vec<String>) -> Self {
        let directories = files.iter().flat_map(|file| {
            let ancestors = file.match_indices('/').map(|(end, _)| &file[..end]);
            ancestors.take_while(|directory| !directory.starts_with('.') && !directory.contains("/."))
        });
        let directories: BTreeSet<&str> = directories.collect();
        Self {
            directories: directories.into_iter().map(str::to_owned).collect(),
            files: files.into_iter().collect(),
        }
    }
}

/// The paths that match a pattern, and no pattern that has `exclude: true`.
fn select<'p>(
    paths: &'p BTreeSet<String>,
    patterns: &Value,
    field: &FieldPath,
    renderer: &TemplateRenderer,
    compile: impl Fn(&str) -> RenderResult<Vec<GlobMatcher>>,
) -> SetResult<Vec<&'p str>> {
    let (mut included, mut excluded) = (BTreeSet::new(), BTreeSet::new());
    for (index, pattern) in items(patterns).iter().enumerate() {
        let field = field.index(index).key("path");
        renderer.count_bytes(BYTES_PER_PATTERN + BYTES_PER_PATH_TESTED * paths.len(), &field)?;
        let globs = compile(text(&pattern["path"])).map_err(|failure| SetProblem::new(&field, failure))?;
        let matching =
            paths.iter().map(String::as_str).filter(|path| globs.iter().any(|glob| glob.is_match(path)));
        if pattern["exclude"] == true { &mut excluded } else { &mut included }.extend(matching);
    }
    Ok(included.difference(&excluded).copied().collect())
}

/// Go's `path.Match`. Argo CD only logs a broken pattern.
fn directory_pattern(pattern: &str) -> RenderResult<Vec<GlobMatcher>> {
    Ok(Vec::from_iter(glob(&with_plain_wildcards(pattern), true)?))
}

fn file_pattern(pattern: &str, globbing: FileGlobbing) -> RenderResult<Vec<GlobMatcher>> {
    let mut parts = Vec::new();
    let mut leaves_repository = pattern.starts_with('/');
    for part in pattern.split('/').filter(|part| !["", "."].contains(part)) {
        if part == ".." { leaves_repository |= parts.pop().is_none() } else { parts.push(part) }
    }
    let cleaned = parts.join("/");
    if globbing == FileGlobbing::DoubleStar {
        let is_outside = leaves_repository && !pattern.starts_with('/');
        return Ok(Vec::from_iter(glob(&cleaned, true)?.filter(|_| !is_outside)));
    }
    if pattern.is_empty() || leaves_repository {
        let message = format!("{pattern:?} is not a path within the repository");
        return Err(Failure::broken("git-pattern", pattern, message));
    }
    if pattern.starts_with(':') {
        return Err(Failure::not_rendered("dryrun does not evaluate a Git pathspec that starts with `:`"));
    }
    // A pathspec also matches itself literally, and everything in a directory of that name.
    let literal = globset::escape(&cleaned);
    let within = if literal.is_empty() { "*".to_owned() } else { format!("{literal}/*") };
    let globs =
        [with_plain_wildcards(&cleaned), literal, within].into_iter().map(|pattern| glob(&pattern, false));
    globs.filter_map(Result::transpose).collect()
}

/// For `globset`, which would give `**` and braces a meaning.
fn with_plain_wildcards(pattern: &str) -> String {
    let mut characters: Vec<char> = pattern.chars().collect();
    characters.dedup_by(|next, previous| (*previous, *next) == ('*', '*'));
    String::from_iter(characters).replace('{', "[{]").replace('}', "[}]")
}

fn glob(pattern: &str, stops_at_slash: bool) -> RenderResult<Option<GlobMatcher>> {
    // `globset` panics on a pattern that is too large or too deeply nested for its regular expressions.
    const MAX_PATTERN_BYTES: usize = 2048;
    const MAX_BRACES: usize = 50;
    if pattern.len() > MAX_PATTERN_BYTES || pattern.matches('{').count() > MAX_BRACES {
        let message =
            format!("the pattern is over the limit of {MAX_PATTERN_BYTES} bytes or {MAX_BRACES} braces");
        return Err(Failure::broken("git-pattern-limit", "", message));
    }
    let built = GlobBuilder::new(pattern).literal_separator(stops_at_slash).backslash_escape(true).build();
    Ok(built.ok().map(|glob| glob.compile_matcher()))
}

/// A file holds one map, or a list of them.
fn maps_in(path: &str, bytes: Vec<u8>) -> RenderResult<Vec<Map<String, Value>>> {
    let unreadable = |why: &str| Failure::broken("git-file", path, format!("{path} cannot be read: {why}"));
    let maps =
        match parse_values(bytes).map_err(|why| unreadable(&why))?.into_iter().next().unwrap_or_default() {
            Value::Array(items) => items,
            single => vec![single],
        };
    let maps = maps.into_iter().map(|map| match map {
        Value::Object(map) => Ok(map),
        Value::Null => Ok(Map::new()),
        _ => Err(unreadable("it is neither a map nor a list of maps")),
    });
    maps.collect()
}

fn with_path(
    contents: Map<String, Value>,
    (directory, file_name): (&str, Option<&str>),
    prefix: &str,
    renderer: &TemplateRenderer,
) -> Parameters {
    let basename = directory.rsplit('/').next().unwrap_or_default();
    let mut names = vec![("basename", basename.to_owned()), ("basenameNormalized", normalize(basename))];
    if let Some(name) = file_name {
        names.extend([("filename", name.to_owned()), ("filenameNormalized", normalize(name))]);
    }
    let mut set = Parameters::new(contents);
    if renderer.uses_go_templates() {
        let mut path = json!({"path": directory, "segments": Vec::from_iter(directory.split('/'))});
        names.into_iter().for_each(|(key, name)| path[key] = name.into());
        if prefix.is_empty() {
            set.values["path"] = path
        } else {
            set.values[prefix] = json!({"path": path})
        }
        return set;
    }
    let mut set = set.flattened();
    let path = if prefix.is_empty() { "path".to_owned() } else { format!("{prefix}.path") };
    set.values[&path] = directory.into();
    names.into_iter().for_each(|(key, name)| set.values[format!("{path}.{key}")] = name.into());
    directory
        .split('/')
        .enumerate()
        .for_each(|(index, name)| set.values[format!("{path}[{index}]")] = name.into());
    set
}
