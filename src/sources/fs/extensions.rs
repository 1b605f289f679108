//! Tells manifests from other files by their names.

use std::path::Path;

/// The extensions that `kubectl apply -f FOLDER` reads. It compares them case-sensitively.
const MANIFEST_EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
const MISSPELT_EXTENSIONS: [&str; 9] = ["yam", "ymal", "yalm", "yamll", "yaaml", "ylm", "yal", "jsn", "josn"];
const TEMPLATE_EXTENSIONS: [&str; 6] = ["j2", "jinja", "tpl", "tmpl", "gotmpl", "template"];

pub(crate) fn has_manifest_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| MANIFEST_EXTENSIONS.iter().any(|known| extension == *known))
}

/// Whether a file that kubectl passes over was probably meant as a manifest, like `a.YAML` or `a.yaml.j2`.
pub(crate) fn resembles_manifest(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_string_lossy().trim().to_lowercase();
    let extension = extension.as_str();
    let is_template =
        TEMPLATE_EXTENSIONS.contains(&extension) && has_manifest_extension(&path.with_extension(""));
    !has_manifest_extension(path)
        && (MANIFEST_EXTENSIONS.contains(&extension)
            || MISSPELT_EXTENSIONS.contains(&extension)
            || extension == "jsonnet"
            || is_template)
}
