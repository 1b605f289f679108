//! The places where a policy reads other objects: `configMap` and `apiCall` entries, `resource.Get` and `resource.List`.

use std::fmt;
use std::ops::Range;

use serde_json::Value;

use super::code;
use crate::manifest::{items, text};

/// Every key of a table of lookups starts with this, so an error about a missing key can be recognised.
pub(super) const KEY_PREFIX: &str = "dryrun-lookup:";
/// The inputs never hold all of these, because controllers make them.
const MADE_BY_CONTROLLERS: [&str; 5] = ["pods", "replicasets", "endpoints", "endpointslices", "events"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Lookup {
    pub api_version: String,
    pub resource: String,
    /// Empty for a kind without namespaces, and for a list across them.
    pub namespace: Part,
    /// Empty for a list.
    pub name: Part,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Part {
    Text(String),
    OwnNamespace,
    /// Only the engine can compute it.
    Computed,
}

/// A call in CEL, and the CEL that computes its key.
pub(super) struct Call {
    pub range: Range<usize>,
    pub lookup: Lookup,
    pub key: String,
}

/// Why a lookup cannot be answered. It completes "was not evaluated: ".
pub(super) type Unanswerable = String;

impl Lookup {
    pub fn key(&self, namespace: &str, name: &str) -> String {
        format!("{KEY_PREFIX}{}/{}/{namespace}/{name}", self.api_version, self.resource)
    }

    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub fn is_list(&self) -> bool {
        matches!(&self.name, Part::Text(name) if name.is_empty())
    }

    /// Those anywhere in a rule or a policy.
    pub fn all_in(body: &Value) -> Result<Vec<Self>, Unanswerable> {
        let mut found = Vec::new();
        for entry in code::fields_named(body, "context").into_iter().flat_map(items) {
            found.extend(Self::of_entry(entry)?.map(|(lookup, _)| lookup));
        }
        for cel in code::expressions(body) {
            let mut rest = cel.to_owned();
            while let Some(call) = Self::last_call(&rest)? {
                rest.replace_range(call.range, "computed");
                found.push(call.lookup);
            }
        }
        Ok(found)
    }

    /// The lookup of a `context` entry, and its key with the entry's variables in it.
    pub fn of_entry(entry: &Value) -> Result<Option<(Self, String)>, Unanswerable> {
        let (call, config_map) = (&entry["apiCall"], &entry["configMap"]);
        if !entry["imageRegistry"].is_null() {
            return Err("its imageRegistry context needs the network".into());
        } else if !call["service"].is_null() {
            return Err("its apiCall to a service needs the network".into());
        } else if !entry["globalReference"].is_null() {
            return Err("it reads a GlobalContextEntry".into());
        }
        let parts = if !config_map.is_null() {
            let namespace = config_map["namespace"].as_str().filter(|name| !name.is_empty());
            ["v1", "configmaps", namespace.unwrap_or("default"), text(&config_map["name"])].map(str::to_owned)
        } else if !call.is_null() {
            let parts = split_path(text(&call["urlPath"])).filter(|_| call["method"] != "POST");
            parts.ok_or("its apiCall is not a plain get or list of one kind")?
        } else {
            return Ok(None);
        };
        let [api_version, resource, namespace, name] = parts;
        let lookup = Self {
            api_version,
            resource,
            namespace: Part::of_template(&namespace),
            name: Part::of_template(&name),
        };
        let key = lookup.key(&namespace, &name);
        Ok(Some((lookup.answerable()?, key)))
    }

    /// The last call of `resource` in `cel`. No other lies within its arguments.
    pub fn last_call(cel: &str) -> Result<Option<Call>, Unanswerable> {
        let blanked = code::without_literals(cel);
        let method_of = |found: Range<usize>| {
            let rest = blanked[found.end..].trim_start().strip_prefix('.')?.trim_start();
            let method = code::words(rest).next().filter(|method| rest.starts_with(method))?;
            let (arguments, end) = code::arguments(&blanked, blanked.len() - rest.len() + method.len())?;
            Some((found.start..end, method.to_lowercase(), arguments))
        };
        let Some((range, method, arguments)) = code::find(&blanked, "resource").filter_map(method_of).last()
        else {
            return Ok(None);
        };
        let arguments: Vec<_> = arguments.into_iter().map(|range| cel[range].trim()).collect();
        let unsupported = || "its call of `resource` is not a plain Get or List of one kind".to_owned();
        let (api_version, resource, namespace, name) = match (method.as_str(), &arguments[..]) {
            ("get", &[api_version, resource, namespace, name]) => (api_version, resource, namespace, name),
            ("list", &[api_version, resource, namespace]) => (api_version, resource, namespace, "''"),
            _ => return Err(unsupported()),
        };
        let (Part::Text(api_version), Part::Text(resource)) =
            (Part::of_cel(api_version), Part::of_cel(resource))
        else {
            return Err(unsupported());
        };
        let lookup =
            Self { api_version, resource, namespace: Part::of_cel(namespace), name: Part::of_cel(name) };
        let key = format!(
            "'{KEY_PREFIX}{}/{}/' + string({namespace}\n) + '/' + string({name}\n)",
            lookup.api_version, lookup.resource
        );
        Ok(Some(Call { range, key, lookup: lookup.answerable()? }))
    }

    fn answerable(self) -> Result<Self, Unanswerable> {
        match MADE_BY_CONTROLLERS.contains(&self.resource.as_str()) {
            true => Err(format!("it reads {}, which controllers make", self.resource)),
            false => Ok(self),
        }
    }
}

impl fmt::Display for Lookup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Part::Text(name) if name.is_empty() => write!(f, "the list of {}", self.resource)?,
            Part::Text(name) => write!(f, "{}/{name}", self.resource)?,
            Part::OwnNamespace | Part::Computed => write!(f, "one of the {}", self.resource)?,
        }
        match &self.namespace {
            Part::Text(namespace) if !namespace.is_empty() => write!(f, " in the namespace {namespace}"),
            Part::OwnNamespace => write!(f, " in the object's namespace"),
            Part::Text(_) | Part::Computed => Ok(()),
        }
    }
}

impl Part {
    fn of_template(template: &str) -> Self {
        match template.replace(' ', "").as_str() {
            "{{request.namespace}}" | "{{request.object.metadata.namespace}}" => Self::OwnNamespace,
            _ if template.contains("{{") => Self::Computed,
            _ => Self::Text(template.to_owned()),
        }
    }

    fn of_cel(cel: &str) -> Self {
        let inside = ['"', '\''].into_iter().find_map(|quote| cel.strip_prefix(quote)?.strip_suffix(quote));
        match inside.filter(|inside| !inside.contains(['"', '\'', '\\'])) {
            Some(literal) => Self::Text(literal.to_owned()),
            None if ["request.namespace", "object.metadata.namespace"].contains(&cel) => Self::OwnNamespace,
            None => Self::Computed,
        }
    }

    /// `None` if it may be anything.
    pub fn resolve<'a>(&'a self, own_namespace: &'a str) -> Option<&'a str> {
        match self {
            Self::Text(text) => Some(text),
            Self::OwnNamespace => Some(own_namespace),
            Self::Computed => None,
        }
    }
}

/// The API version, resource, namespace and name in a `urlPath`.
fn split_path(path: &str) -> Option<[String; 4]> {
    let (mut steps, mut depth) = (vec![String::new()], 0_usize);
    for character in path.trim().trim_matches('/').chars() {
        match (character, depth) {
            ('?' | '"' | '\\', 0) => return None,
            ('/', 0) => steps.push(String::new()),
            _ => steps.last_mut()?.push(character),
        }
        depth = (depth + usize::from(character == '{')).checked_sub(usize::from(character == '}'))?;
    }
    let steps: Vec<_> = steps.iter().map(String::as_str).collect();
    let (api_version, rest) = match &steps[..] {
        ["api", version, rest @ ..] => ((*version).to_owned(), rest),
        ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
        _ => return None,
    };
    let (resource, namespace, name) = match *rest {
        [resource] => (resource, "", ""),
        [resource, name] => (resource, "", name),
        ["namespaces", namespace, resource] => (resource, namespace, ""),
        ["namespaces", namespace, resource, name] => (resource, namespace, name),
        _ => return None,
    };
    let is_computed = api_version.contains('{') || resource.contains('{');
    (!is_computed).then(|| [api_version, resource.into(), namespace.into(), name.into()])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_gives_its_lookup_or_is_refused() {
        let read = |path| {
            let entry = Lookup::of_entry(&json!({"apiCall": {"urlPath": path}}));
            entry.ok().flatten().map(|(lookup, _)| lookup.to_string())
        };
        assert_eq!(read("/api/v1/namespaces/{{ request.namespace }}").unwrap(), "one of the namespaces");
        assert_eq!(
            read("/apis/apps/v1/namespaces/a/deployments/b").unwrap(),
            "deployments/b in the namespace a"
        );
        let own = read("/api/v1/namespaces/{{request.namespace}}/services/{{ a.\"b/c\" }}");
        assert_eq!(own.unwrap(), "one of the services in the object's namespace");
        for path in
            ["/version", "/api/v1/services?limit=1", "/api/v1/{{ a }}", "/api/v1/pods", "/api/v1/a}", ""]
        {
            assert_eq!(read(path), None, "{path}");
        }
    }

    #[test]
    fn the_last_call_is_the_innermost() {
        let cel = "resource.Get('v1', 'secrets', 'a', resource.List(\"v1\", 'services', '').items[0].name)";
        let call = Lookup::last_call(cel).unwrap().unwrap();
        assert_eq!(&cel[call.range], "resource.List(\"v1\", 'services', '')");
        assert!(Lookup::last_call("request.resource.resource == 'resource.Get()'").unwrap().is_none());
        assert!(Lookup::last_call("resource.Post('v1', 'a', {})").is_err());
    }
}
