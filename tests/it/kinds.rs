//! CRDs, `--with`, and kinds that the server does not know.

use crate::support::Project;
use crate::support::objects::{config_map, crd, custom, stream};

fn object(api_version: &str, kind: &str) -> String {
    format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: a}}}}")
}

#[test]
fn each_cause_of_an_unknown_kind_is_told_apart() {
    let project = Project::with(&[
        ("crd.yaml", &crd("Shelf", 5)),
        (
            "a.yaml",
            &stream(&[
                &object("other.io/v1", "Widget"),
                &object("other.io/v1", "Widget"),
                &object("example.com/v2", "Shelf"),
                &object("example.com/v1", "Shlef"),
                &object("apps/v1", "Deploymnet"),
                &object("app/v1", "Deployment"),
                &object("extensions/v1beta1", "Ingress"),
                &object("networking.k8s.io/v1", "Gizmo"),
                &custom("Shelf", "a", "sise: 1"),
            ]),
        ),
    ]);
    let outcome = project.check("a.yaml --with crd.yaml").exits(1);
    assert_eq!(outcome.documents("verdict"), ["rejected"; 9]);
    let expected = [
        "Widget in other.io (2 documents)\nhelp: supply the CRD",
        "it serves v1",
        "`Shelf`?",
        "`Deployment`?",
        "`apps/v1`?",
        "does not serve it",
    ];
    let messages = outcome.messages("unknown-kind");
    assert!(
        messages.len() == 6 && messages.iter().zip(expected).all(|(message, words)| message.contains(words)),
        "{messages:#?}"
    );
    outcome.says("removed in Kubernetes 1.22; use networking.k8s.io/v1").says("did you mean `size`?");

    let lenient = project
        .check("a.yaml --with crd.yaml --ignore-missing-crds --skip Ingress,gizmo.networking.k8s.io")
        .exits(1);
    let skipped: Vec<_> = lenient.documents("verdict").iter().map(|verdict| verdict == "skipped").collect();
    assert_eq!(skipped, [true, true, false, false, false, false, true, true, false]);
    assert_eq!(lenient.json()["summary"]["skipped"], 4);
}

#[test]
fn a_crd_that_cannot_be_served_is_rejected_instead_of_its_custom_resources() {
    let with_short_name = |kind| crd(kind, 5).replace("names: {", "names: {shortNames: [sh], ");
    let project = Project::with(&[(
        "a.yaml",
        &stream(&[
            &custom("Shelf", "a", "size: 9"),
            &with_short_name("Shelf"),
            &with_short_name("Shop"),
            &crd("Broken", 5).replace("type: integer", "type: whole"),
            &custom("Broken", "a", ""),
        ]),
    )]);
    let outcome = project.check("a.yaml").says("never becomes Established").says("its CRD was rejected");
    assert_eq!(outcome.documents("verdict"), ["rejected", "accepted", "rejected", "rejected", "skipped"]);
}

#[test]
fn with_objects_are_not_checked_but_an_unusable_one_is_reported() {
    let broken = |kind| crd(kind, 5).replace("type: integer", "type: whole");
    let project = Project::with(&[
        (
            "with/a.yaml",
            &stream(&[&crd("Shelf", 5), &broken("Unused"), &broken("Used"), &config_map("BAD"), "a: b: c"]),
        ),
        ("good.yaml", &custom("Shelf", "a", "size: 1")),
        ("bad.yaml", &custom("Used", "a", "")),
    ]);
    let outcome = project.check("good.yaml --with with").exits(0);
    assert_eq!(outcome.places(), ["not-checked with/a.yaml:10"]);
    project.check("bad.yaml --with with").exits(1).says("its CRD could not be installed");
}

#[test]
fn a_skipped_crd_still_defines_its_kind() {
    let project =
        Project::with(&[("a.yaml", &stream(&[&crd("Shelf", 5), &custom("Shelf", "a", "size: 9")]))]);
    let outcome = project.check("a.yaml --skip CustomResourceDefinition").says("less than or equal to 5");
    assert_eq!(outcome.documents("verdict"), ["skipped", "rejected"]);
}

#[test]
fn a_with_crd_is_found_when_its_group_is_used_or_misspelt() {
    let room_crd = std::fs::read_to_string(crate::support::repository().join("crds/rooms.yaml")).unwrap();
    let room = |group: &str| object(&format!("{group}/v1"), "ReadingRoom");
    let project = Project::with(&[
        ("crd.yaml", &room_crd),
        ("used.yaml", &room("library.example.com")),
        ("misspelt.yaml", &room("librar.example.com")),
    ]);
    project.run("used.yaml --with crd.yaml").exits(1).says("Required value");
    project
        .run("misspelt.yaml --with crd.yaml")
        .exits(1)
        .says("did you mean apiVersion `library.example.com/v1`");
}

#[test]
fn an_api_that_the_input_does_not_use_can_still_be_suggested() {
    Project::with(&[("a.yaml", &object("v1", "CronJob"))])
        .run("a.yaml")
        .exits(1)
        .says("did you mean apiVersion `batch/v1`");
}
