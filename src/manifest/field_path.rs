//! Paths to fields, and the server's several ways of spelling them.

use std::fmt;

use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum PathStep {
    Key(String),
    Index(usize),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FieldPath(Vec<PathStep>);

/// Fields that the server names by its internal types, and the keys that documents have instead.
const INTERNAL_NAMES: &[(&str, &[&str])] = &[
    ("additionalPrinterColumns", &["versions", "0", "additionalPrinterColumns"]),
    ("selectableFields", &["versions", "0", "selectableFields"]),
    ("subresources", &["versions", "0", "subresources"]),
    ("LoadBalancerSourceRanges", &["loadBalancerSourceRanges"]),
    ("annotations", &["metadata", "annotations"]),
    ("clusterIPs", &["clusterIP"]),
    ("data", &["stringData"]),
    ("labels", &["metadata", "labels"]),
    ("storage", &["requests", "storage"]),
    ("validation", &["versions", "0", "schema"]),
];

impl FieldPath {
    /// A path of plain keys, such as `spec.template`.
    pub fn of(dotted: &str) -> Self {
        Self(dotted.split('.').map(|key| PathStep::Key(key.to_owned())).collect())
    }

    /// Follows the server's spelling through `object` as far as the object goes.
    ///
    /// The server writes `ports[0]`, `.containers[name="c"]`, `labels[app]` and
    /// `labels.app.kubernetes.io/name` without quoting, so only the object can say where a key ends.
    /// Also returns what is left of the spelling.
    pub fn follow<'a>(spelling: &'a str, object: &Value) -> (Self, &'a str) {
        let (mut path, mut node, mut rest) = (Self::default(), object, spelling);
        while !rest.is_empty() {
            let next = match node {
                Value::Object(_) => follow_key(rest, node),
                Value::Array(items) => follow_item(rest, items),
                _ => None,
            };
            let Some((steps, after)) = next else { break };
            let Some(child) = steps.get(node) else { break };
            (path, node, rest) = (path.join(&steps), child, after);
        }
        (path, rest)
    }

    pub fn steps(&self) -> &[PathStep] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn key(&self, key: &str) -> Self {
        self.child(PathStep::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.child(PathStep::Index(index))
    }

    pub fn child(&self, step: PathStep) -> Self {
        self.join(&Self(vec![step]))
    }

    pub fn join(&self, rest: &Self) -> Self {
        Self([self.steps(), rest.steps()].concat())
    }

    pub fn split_last(&self) -> Option<(Self, &PathStep)> {
        self.0.split_last().map(|(last, parent)| (Self(parent.to_vec()), last))
    }

    pub fn parent(&self) -> Option<Self> {
        self.split_last().map(|(parent, _)| parent)
    }

    pub fn starts_with(&self, ancestor: &Self) -> bool {
        self.0.starts_with(&ancestor.0)
    }

    pub fn get<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(root, |node, step| match step {
            PathStep::Key(key) => node.get(key),
            PathStep::Index(index) => node.get(index),
        })
    }

    pub fn get_mut<'a>(&self, root: &'a mut Value) -> Option<&'a mut Value> {
        self.0.iter().try_fold(root, |node, step| match step {
            PathStep::Key(key) => node.get_mut(key),
            PathStep::Index(index) => node.get_mut(index),
        })
    }

    /// Does nothing unless the parent exists.
    pub fn set(&self, root: &mut Value, value: Value) {
        let Some((parent, last)) = self.split_last() else { return };
        match (parent.get_mut(root), last) {
            (Some(Value::Object(map)), PathStep::Key(key)) => drop(map.insert(key.clone(), value)),
            (Some(Value::Array(items)), &PathStep::Index(index)) if index < items.len() => {
                items[index] = value
            }
            _ => {}
        }
    }

    pub fn remove(&self, root: &mut Value) -> Option<Value> {
        let (parent, last) = self.split_last()?;
        match (parent.get_mut(root)?, last) {
            (Value::Object(map), PathStep::Key(key)) => map.shift_remove(key),
            (Value::Array(items), &PathStep::Index(index)) if index < items.len() => {
                Some(items.remove(index))
            }
            _ => None,
        }
    }

    /// Where `root` has a string that passes `test`.
    pub fn of_strings(root: &Value, test: impl Fn(&str) -> bool) -> Vec<Self> {
        Self::default().strings_where(root, &test)
    }

    fn strings_where(&self, node: &Value, test: &dyn Fn(&str) -> bool) -> Vec<Self> {
        match node {
            Value::String(text) => test(text).then(|| self.clone()).into_iter().collect(),
            _ => self
                .children(node)
                .into_iter()
                .flat_map(|(path, child)| path.strings_where(child, test))
                .collect(),
        }
    }

    /// The direct children of the value at this path.
    pub fn children<'a>(&self, node: &'a Value) -> Vec<(Self, &'a Value)> {
        match node {
            Value::Object(map) => map.iter().map(|(key, value)| (self.key(key), value)).collect(),
            Value::Array(items) => {
                items.iter().enumerate().map(|(at, item)| (self.index(at), item)).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn follow_key<'a>(spelling: &'a str, node: &Value) -> Option<(FieldPath, &'a str)> {
    let after_key = |key: &str| {
        let rest = match spelling.strip_prefix('[') {
            Some(bracketed) => bracketed.strip_prefix(key)?.strip_prefix(']')?,
            None => spelling.strip_prefix('.').unwrap_or(spelling).strip_prefix(key)?,
        };
        let ends = rest.is_empty() || rest.starts_with(['.', '[']);
        (ends && rest.len() < spelling.len()).then_some(rest)
    };
    let written = node.as_object()?.keys().filter_map(|key| Some((key, after_key(key)?)));
    if let Some((key, rest)) = written.max_by_key(|(key, _)| key.len()) {
        return Some((FieldPath::default().key(key), rest));
    }
    INTERNAL_NAMES.iter().find_map(|(internal, keys)| {
        let step =
            |key: &&str| key.parse().map_or_else(|_| PathStep::Key((*key).to_owned()), PathStep::Index);
        let rest = after_key(internal)?;
        Some((FieldPath(keys.iter().map(step).collect()), rest))
    })
}

fn follow_item<'a>(spelling: &'a str, items: &[Value]) -> Option<(FieldPath, &'a str)> {
    let inside = spelling.strip_prefix('[')?;
    let (index, rest) = match inside.split_once(']').map(|(digits, rest)| (digits.parse(), rest)) {
        Some((Ok(index), rest)) => (index, rest),
        _ => {
            let (selector, rest) = Selector::parse(inside)?;
            (selector.select(items).next()?, rest)
        }
    };
    Some((FieldPath::default().index(index), rest))
}

/// `name="c",port=80]`, or `="value"]` in a set: how server-side apply names an item of a list.
pub(crate) struct Selector<'a>(Vec<(&'a str, Value)>);

impl<'a> Selector<'a> {
    pub fn parse(mut text: &'a str) -> Option<(Self, &'a str)> {
        let mut pairs = Vec::new();
        loop {
            let (key, rest) = text.split_once('=')?;
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
            pairs.push((key, values.next()?.ok()?));
            let rest = &rest[values.byte_offset()..];
            match rest.strip_prefix(',') {
                Some(more) => text = more,
                None => return Some((Self(pairs), rest.strip_prefix(']')?)),
            }
        }
    }

    /// The indices of the items that it names. An absent key, such as `protocol`, is a default.
    pub fn select(self, items: &[Value]) -> impl Iterator<Item = usize> {
        (0..items.len()).filter(move |&index| {
            let written =
                |key: &str| if key.is_empty() { Some(&items[index]) } else { items[index].get(key) };
            self.0.iter().any(|(key, _)| written(key).is_some())
                && self.0.iter().all(|(key, value)| written(key).is_none_or(|written| written == value))
        })
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                PathStep::Index(index) => write!(f, "[{index}]")?,
                PathStep::Key(key) if key.is_empty() || key.contains(['.', '[', '/']) => {
                    write!(f, "[{key}]")?
                }
                PathStep::Key(key) if position == 0 => f.write_str(key)?,
                PathStep::Key(key) => write!(f, ".{key}")?,
            }
        }
        Ok(())
    }
}
