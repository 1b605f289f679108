//! Takes the objects, images and links of one run into its report.

use std::collections::HashSet;

use indexmap::IndexSet;

use crate::manifest::Redactor;
use crate::model::{ClusterView, Document, Focus, ImageField, SkipReason, rendered_secrets};
use crate::report::content_types::{ImageUse, RenderedObject, UnitDetails};
use crate::report::masking::UnitSecrets;
use crate::report::model::Report;
use crate::report::unit::UnitName;

impl Report {
    /// The objects are large, so they and their images are kept only if `masks` is given.
    pub(crate) fn add_contents(
        &mut self,
        view: ClusterView,
        focus: Option<&Focus>,
        masks: Option<&UnitSecrets>,
    ) {
        let desired = &view.inputs.desired;
        let secrets = rendered_secrets(&desired.documents);
        let reported: HashSet<_> = self.units.iter().map(|unit| &unit.name).collect();
        for loaded in desired.units.iter().filter(|loaded| !loaded.is_elsewhere) {
            let (unit, name) = (&loaded.unit, |id| UnitName::new(id, &secrets));
            let parents = unit.parent.iter().map(|parent| &parent.id).chain(&loaded.other_parents);
            let details = UnitDetails {
                run: 0,
                name: name(&unit.id),
                parents: parents.map(name).collect(),
                depends_on: unit.depends_on.iter().map(name).collect(),
                invalid_output: loaded.invalid_output.clone(),
            };
            self.contents.units.extend(reported.contains(&details.name).then_some(details));
        }
        if let Some(masks) = masks {
            let documents = desired.documents.iter().enumerate();
            let documents = documents.filter(|(index, _)| focus.is_none_or(|focus| focus.documents[*index]));
            self.add_objects(view, documents.map(|(_, document)| document), &secrets, masks);
        }
    }

    fn add_objects<'a>(
        &mut self,
        view: ClusterView<'a>,
        documents: impl Iterator<Item = &'a Document>,
        all_secrets: &Redactor,
        masks: &UnitSecrets,
    ) {
        let base = view.inputs.base.iter().flat_map(|base| &base.documents);
        let in_base: HashSet<_> =
            base.flat_map(|document| labelled_images(document, view.default_namespace)).collect();
        for document in documents {
            let Some(object) = document.object() else { continue };
            let secrets = rendered_secrets([document]);
            let unit = document.unit_id().map(|id| UnitName::new(id, all_secrets));
            self.contents.images.extend(labelled_images(document, view.default_namespace).into_iter().map(
                |used| ImageUse {
                    run: 0,
                    in_base: in_base.contains(&used),
                    object: secrets.redact(&used.0),
                    image: secrets.redact(&used.1),
                    unit: unit.clone(),
                },
            ));
            let source = document.template.as_deref().unwrap_or(document.file()).to_owned();
            self.contents.objects.push(RenderedObject {
                run: 0,
                unit,
                source,
                json: masks.mask_of(object, None).apply_to_json(&object.json, &secrets),
            });
        }
    }
}

/// Each image with the label of its object.
fn labelled_images(document: &Document, default_namespace: &str) -> Vec<(String, String)> {
    let is_applied = document.skip.as_ref().is_none_or(|skip| skip.reason != SkipReason::NotApplied);
    let Some(object) = document.object().filter(|_| is_applied) else { return Vec::new() };
    let name = object.display_name().unwrap_or_default();
    let label =
        format!("{} {}/{name}", object.kind, object.namespace.as_deref().unwrap_or(default_namespace));
    let images: IndexSet<_> = ImageField::used_by(object).into_iter().map(|field| field.reference).collect();
    images.into_iter().map(|image| (label.clone(), image)).collect()
}
