//! The tests: each pair must end as dryrun says.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::chart::Pair;
use super::outcome::{HelmCommand, Outcome, Verdict};
use super::recordings::Recordings;
use super::{generate, prediction, real_helm};
use crate::ApplyMode;
use crate::testenv::components::test_tools;

/// The pairs on one control plane. Each CRD and each release makes every later Helm command slower.
const BATCH: usize = 60;
const SAMPLE: Range<u64> = 0..10;
/// As `FIRST..END`.
const SEEDS_VARIABLE: &str = "DIFFERENTIAL_SEEDS";
/// If this is set, the real Helm runs only for the pairs that have no recording.
const RECORDINGS_VARIABLE: &str = "DIFFERENTIAL_RECORDINGS";

#[test]
fn a_sample_agrees_with_helm_4() {
    run_sample("conda/bin");
}

#[test]
fn a_sample_agrees_with_helm_3() {
    run_sample("helm3/bin");
}

/// dryrun finds Helm on PATH, so each version needs a process of its own.
fn run_sample(tools: &str) {
    let mut test = Command::new(std::env::current_exe().unwrap());
    test.args([
        "--ignored",
        "--nocapture",
        "--exact",
        "differential::compare::pairs_agree_with_the_helm_on_path",
    ]);
    test.env("PATH", test_tools::folder().join(tools))
        .env_remove(SEEDS_VARIABLE)
        .env_remove(RECORDINGS_VARIABLE);
    let output = test.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && printed.contains("1 passed"),
        "{printed}{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
#[ignore = "ci/differential and the sample tests run it, with the Helm of their choice"]
fn pairs_agree_with_the_helm_on_path() {
    // Unoptimised, a check of charts needs more stack than a test's thread has.
    let thread = std::thread::Builder::new().stack_size(32 << 20).spawn(|| {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(compare());
    });
    assert!(thread.unwrap().join().is_ok());
}

async fn compare() {
    let helm = Helm::on_path();
    let recordings = std::env::var_os(RECORDINGS_VARIABLE).map(|_| Recordings::of(&helm.version));
    let pairs: Vec<_> = seeds().map(generate::pair).collect();
    pairs.iter().for_each(|pair| pair.write(&helm.root));
    let outcomes = real_outcomes(&pairs, &helm.root, recordings.as_ref()).await;

    let (mut disagreements, mut lacking) = (0, 0);
    for (pairs, outcomes) in pairs.chunks(BATCH).zip(outcomes.chunks(BATCH)) {
        let commands: Vec<_> = pairs.iter().zip(outcomes).map(|(pair, real)| (pair, real.command)).collect();
        let predictions = prediction::predict(&commands, &helm.root, helm.apply).await;
        for ((pair, real), predicted) in pairs.iter().zip(outcomes).zip(&predictions) {
            if predicted.is_proved_by(&real.verdict, pair) {
                lacking += 1;
            } else if !predicted.agrees_with(&real.verdict) {
                disagreements += 1;
                println!("seed {}, {} in {}", pair.seed, real.command, pair.folder(&helm.root).display());
                println!("  Helm {} {}\n  dryrun {predicted}\n", helm.version, real.verdict);
            }
        }
        if pairs.len() == BATCH && pairs[0].seed == seeds().start {
            assert_independent(&commands, &predictions, &helm).await;
        }
    }
    let upgrades = outcomes.iter().filter(|real| real.command == HelmCommand::Upgrade).count();
    let passes = outcomes.iter().filter(|real| matches!(real.verdict, Verdict::Passes { .. })).count();
    println!(
        "Helm {}: {} installs fail, {} upgrades fail, {passes} upgrades pass ({lacking} lack an object, as dryrun says); {disagreements} disagreements",
        helm.version,
        pairs.len() - upgrades,
        upgrades - passes,
    );
    assert!(!pairs.is_empty() && disagreements == 0);
}

struct Helm {
    version: String,
    apply: ApplyMode,
    /// Where the pairs are written, and kept.
    root: PathBuf,
}

impl Helm {
    fn on_path() -> Self {
        let output = Command::new("helm").args(["version", "--template={{.Version}}"]).output();
        let version = String::from_utf8(output.expect("run the tests with ci/test").stdout).unwrap();
        let apply = if version.starts_with("v3") { ApplyMode::Helm3 } else { ApplyMode::Server };
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/differential").join(&version);
        Self { version, apply, root }
    }
}

fn seeds() -> Range<u64> {
    let Ok(seeds) = std::env::var(SEEDS_VARIABLE) else { return SAMPLE };
    let (first, end) = seeds.split_once("..").expect("seeds are written FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

async fn real_outcomes(pairs: &[Pair], root: &Path, recordings: Option<&Recordings>) -> Vec<Outcome> {
    let mut outcomes: Vec<_> = pairs.iter().map(|pair| recordings?.get(pair)).collect();
    let missing: Vec<_> = (0..pairs.len()).filter(|&index| outcomes[index].is_none()).collect();
    for indices in missing.chunks(BATCH) {
        let batch: Vec<_> = indices.iter().map(|&index| &pairs[index]).collect();
        for (&index, outcome) in indices.iter().zip(real_helm::run(&batch, root).await) {
            recordings.inspect(|recordings| recordings.put(&pairs[index], &outcome));
            outcomes[index] = Some(outcome);
        }
    }
    outcomes.into_iter().flatten().collect()
}

/// One check serves a whole batch, which is sound only if no pair changes another's verdict.
/// So the first pair that passes and the first that fails are also checked alone.
async fn assert_independent(commands: &[(&Pair, HelmCommand)], predictions: &[Verdict], helm: &Helm) {
    let first =
        |passes| predictions.iter().position(|verdict| matches!(verdict, Verdict::Passes { .. }) == passes);
    for index in [first(true), first(false)].into_iter().flatten() {
        let alone = prediction::predict(&commands[index..=index], &helm.root, helm.apply).await.remove(0);
        let (seed, batched) = (commands[index].0.seed, &predictions[index]);
        assert!(alone.agrees_with(batched), "seed {seed} alone {alone}\nbut in its batch it {batched}");
    }
}
