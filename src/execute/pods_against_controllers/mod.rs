//! Compares the objects that we derive from workloads with those that kube-controller-manager creates.

mod comparison;
mod differences;

use std::path::Path;

use self::comparison::compare;
use crate::manifest::{Object, SourceFile};
use crate::model::{Workload, objects_of, read_documents};

fn workloads_in(name: &str, text: Vec<u8>) -> Vec<(String, Object)> {
    let documents = read_documents(SourceFile::decode(name, text)).documents;
    let workloads = objects_of(&documents).filter(|object| Workload::of(&object.group_kind()).is_some());
    workloads.map(|object| (name.to_owned(), object.clone())).collect()
}

#[tokio::test]
async fn derived_pods_equal_the_controllers_own() {
    let outcome = compare(&workloads_in("workloads.yaml", include_bytes!("workloads.yaml").into())).await;
    assert!(outcome.disagreements.is_empty(), "{}", outcome.disagreements.join("\n"));
    assert_eq!(outcome.counts(), "1 Job, 4 PersistentVolumeClaim, 10 Pod, 2 ReplicaSet");
}

#[tokio::test]
#[ignore = "ci/derived-pods runs it on a corpus"]
async fn derived_pods_of_rendered_charts_equal_the_controllers_own() {
    let folder = std::env::var_os("CORPUS_CHARTS").expect("run ci/derived-pods");
    let folders =
        |path: &Path| std::fs::read_dir(path).into_iter().flatten().map(|entry| entry.unwrap().path());
    let charts: Vec<_> = folders(folder.as_ref()).filter(|chart| chart.is_dir()).collect();
    let files = charts.iter().flat_map(|chart| folders(&chart.join("new")));
    let workloads: Vec<_> =
        files.flat_map(|file| workloads_in(&file.to_string_lossy(), std::fs::read(&file).unwrap())).collect();
    assert!(!workloads.is_empty(), "no chart has a workload");
    let outcome = compare(&workloads).await;
    println!("{} charts, {} workloads; compared {}", charts.len(), workloads.len(), outcome.counts());
    let count = outcome.disagreements.len();
    assert!(count == 0, "{count} objects differ:\n{}", outcome.disagreements.join("\n"));
}
