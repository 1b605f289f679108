//! The answers. Each function takes the `request` of a review, and gives its `response`.

use base64::prelude::*;
use serde_json::{Value, json};

const MAX_BOOKS: u64 = 500;

/// A Shelf holds at most 500 books and stays in its room. A Pod's images need a tag other than `latest`.
pub fn validate(request: &Value) -> Value {
    let (spec, old) = (&request["object"]["spec"], &request["oldObject"]["spec"]);
    let mut faults = Vec::new();
    if spec["books"].as_u64() > Some(MAX_BOOKS) {
        faults.push(("spec.books".to_owned(), format!("a shelf holds at most {MAX_BOOKS} books")));
    }
    if old.is_object() && old["room"] != spec["room"] {
        faults.push(("spec.room".to_owned(), "a shelf cannot be moved".to_owned()));
    }
    for (index, container) in spec["containers"].as_array().into_iter().flatten().enumerate() {
        if container["image"].as_str().is_some_and(|image| image.ends_with(":latest")) {
            faults.push((format!("spec.containers[{index}].image"), "name a version".to_owned()));
        }
    }
    let warnings = Vec::from_iter((spec["books"] == 0).then_some("spec.books: the shelf is empty"));
    // dryrun puts each cause on the line of its field.
    let causes: Vec<_> = faults.iter().map(|(field, why)| json!({"field": field, "message": why})).collect();
    let message: Vec<_> = faults.iter().map(|(field, why)| format!("{field}: {why}")).collect();
    let status = json!({"code": 422, "message": message.join(", "), "details": {"causes": causes}});
    json!({"allowed": faults.is_empty(), "warnings": warnings, "status": (!faults.is_empty()).then_some(status)})
}

/// A Shelf without a room goes into the hall.
pub fn mutate(request: &Value) -> Value {
    if !request["object"]["spec"]["room"].is_null() {
        return json!({"allowed": true});
    }
    let patch = json!([{"op": "add", "path": "/spec/room", "value": "hall"}]);
    json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch.to_string())})
}

/// What v1 calls `volumes`, v2 calls `books`.
pub fn convert(request: &Value) -> Value {
    let wanted = &request["desiredAPIVersion"];
    let (from, to) =
        if wanted == "library.example.com/v2" { ("volumes", "books") } else { ("books", "volumes") };
    let mut objects = request["objects"].as_array().cloned().unwrap_or_default();
    for object in &mut objects {
        object["apiVersion"] = wanted.clone();
        if let Some(count) = object.get_mut("spec").and_then(|spec| spec.as_object_mut()?.remove(from)) {
            object["spec"][to] = count;
        }
    }
    json!({"result": {"status": "Success"}, "convertedObjects": objects})
}
