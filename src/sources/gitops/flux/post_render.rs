//! helm-controller's post-renderers. The one that adds Flux's labels always runs, and is made of kustomize:
//! <https://github.com/fluxcd/helm-controller/tree/v1.6.3/internal/postrender>.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::unit::FluxUnit;
use super::{common_metadata, kustomization};
use crate::manifest::{FieldPath, Redactor, Target, items, placeholder, text, to_yaml};
use crate::model::{Diagnostic, Document, ReplacedField, Rule, SkipReason};
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::helm::RenderedRelease;
use crate::sources::kustomize::{BuildFiles, LoadRestrictor, build_gathered};
use crate::sources::render::Renderer;

/// A document on its way through the post-renderers.
struct Item {
    document: Document,
    is_hook: bool,
}

/// Helm passes the hooks along with the other objects, unless `postRenderStrategy` says otherwise:
/// <https://github.com/helm/helm/blob/v4.2.4/pkg/action/action.go>.
pub(super) async fn post_render(
    renderer: &Renderer<'_>,
    unit: &FluxUnit,
    manifest: &mut RenderedRelease,
) -> RenderResult<()> {
    let take = |documents: &mut Vec<Document>, is_hook| -> Vec<_> {
        documents.drain(..).map(|document| Item { document, is_hook }).collect()
    };
    let objects = take(&mut manifest.objects, false);
    let streams = match text(&unit.spec["postRenderStrategy"]) {
        "nohooks" => vec![objects],
        "separate" => vec![objects, take(&mut manifest.hooks, true)],
        _ => vec![objects.into_iter().chain(take(&mut manifest.hooks, true)).collect()],
    };
    let renderers = items(&unit.spec["postRenderers"]).iter().map(|renderer| &renderer["kustomize"]);
    let renderers: Vec<_> = renderers.filter(|changes| changes.is_object()).collect();
    for mut stream in streams.into_iter().filter(|stream| !stream.is_empty()) {
        refuse_what_kustomize_refuses(&mut stream);
        for changes in &renderers {
            stream = kustomize(renderer, changes, stream, &manifest.release.secrets).await?;
        }
        for Item { mut document, is_hook } in stream {
            common_metadata::add(&mut document, &unit.spec, &unit.deploy_unit.id);
            if is_hook { &mut manifest.hooks } else { &mut manifest.objects }.push(document);
        }
    }
    Ok(())
}

/// Helm alone takes all of these. Each gets an error of its own, so that the rest of the release is still checked.
fn refuse_what_kustomize_refuses(stream: &mut [Item]) {
    let refusal = |what: &str| Diagnostic::new(Rule::Render, format!("Flux's post-renderer refuses {what}"));
    let mut seen = HashSet::new();
    for Item { document, is_hook } in stream {
        if repeats_a_key(document) {
            document.diagnostics.push(refusal("an object with a repeated key").about(&"repeated-key"));
        }
        let Some(object) = document.object() else { continue };
        // kustomize does not know the release's namespace, and takes none for `default`.
        let namespace =
            object.namespace.clone().filter(|namespace| !["", "default"].contains(&namespace.as_str()));
        let diagnostic = match &object.name {
            None => refusal("an object without a name").about(&"no-name"),
            Some(name)
                if seen.insert((
                    object.api_version.clone(),
                    object.kind.clone(),
                    namespace,
                    name.clone(),
                )) =>
            {
                continue;
            }
            Some(_) => refusal("an object that the chart renders twice").about(&"rendered-twice"),
        };
        let help = is_hook.then_some(
            "spec.postRenderStrategy decides whether hooks are post-rendered with the other objects",
        );
        document.diagnostics.push(diagnostic.on(FieldPath::of("metadata.name")).with_help(help));
        document.skip(SkipReason::EarlierError, "Flux's post-renderer refuses them");
    }
}

/// kustomize rewrites an object's own annotations before it decodes the object, so it takes a repeated one.
fn repeats_a_key(document: &Document) -> bool {
    let mut repeated = document.diagnostics.iter().filter(|diagnostic| diagnostic.rule == Rule::DuplicateKey);
    repeated.any(|diagnostic| match &diagnostic.target {
        Target::Span(span) => {
            let before = document.parsed.file.text.get(..span.start).unwrap_or_default();
            !enclosing_keys(before).eq(["annotations", "metadata"])
        }
        _ => true,
    })
}

/// The keys of the YAML mappings that are open at the end of `text`, from the inside out.
fn enclosing_keys(text: &str) -> impl Iterator<Item = &str> {
    let mut lines = text.rsplit('\n');
    let last = lines.next().unwrap_or_default();
    // In a flow mapping, the key that opens it is on the same line.
    let mut indent = if last.contains(':') { usize::MAX } else { last.len() - last.trim_start().len() };
    let lines = [last]
        .into_iter()
        .chain(lines)
        .filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'));
    let keys = lines.map_while(move |line| {
        let own = line.len() - line.trim_start().len();
        let key = (own < indent).then(|| line.trim().split(':').next().unwrap_or_default());
        let is_open = indent > 0;
        indent = indent.min(own);
        is_open.then_some(key)
    });
    keys.flatten()
}

async fn kustomize(
    renderer: &Renderer<'_>,
    changes: &Value,
    stream: Vec<Item>,
    secrets: &Redactor,
) -> RenderResult<Vec<Item>> {
    let (mut files, mut results) = (Vec::new(), Vec::new());
    for (index, item) in stream.iter().enumerate() {
        match item.document.object().filter(|_| item.document.skip.is_none()) {
            Some(object) => files.push((index.to_string(), to_yaml(&object.value()).into())),
            None => results.push((index, item.document.clone())),
        }
    }
    let mut file = json!({"images": changes["images"]});
    kustomization::add_patches(&mut file, changes);
    let built =
        build_gathered(renderer, BuildFiles::in_memory(file, files), LoadRestrictor::RootOnly, secrets).await;
    let explain = |failure: Failure| match failure {
        Failure::Broken(fault)
            if placeholder::is_in(&fault.message) && placeholder::is_in(&changes.to_string()) =>
        {
            Failure::not_rendered(format!(
                "a post-renderer fails with placeholders for its variables: {}",
                fault.message
            ))
        }
        failure => failure.map_broken(|why| format!("a post-renderer fails: {why}")),
    };
    for built in built.map_err(explain)? {
        let (index, mut document) = (built.file.parse().unwrap_or(0), built.document);
        if let Some(Item { document: before, .. }) = stream.get(index) {
            document.template = before.template.clone();
            document.unstable = before.unstable.clone();
            document.replaced = left_as_rendered(before, &document);
            document.diagnostics.extend(
                before.diagnostics.iter().filter(|diagnostic| diagnostic.rule == Rule::Render).cloned(),
            );
        }
        results.push((index, document));
    }
    results.sort_by_key(|(index, _)| *index);
    let is_hook = |index: usize| stream.get(index).is_some_and(|item| item.is_hook);
    Ok(results.into_iter().map(|(index, document)| Item { document, is_hook: is_hook(index) }).collect())
}

/// A patch can put a fixed value in the place of a random one.
fn left_as_rendered(before: &Document, after: &Document) -> Vec<ReplacedField> {
    let mut fields = before.replaced.clone();
    if let Some((old, new)) = before.object().zip(after.object()).filter(|_| !fields.is_empty()) {
        let (old, new) = (old.value(), new.value());
        fields.retain(|field| field.path.get(&old) == field.path.get(&new));
    }
    fields
}
