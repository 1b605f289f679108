//! The pins file: the download address and the digest of each version's binaries.

use std::path::Path;

use reqwest::Url;
use serde::Deserialize;

use super::digest::{Algorithm, Digest};
use super::error::BinariesError;
use super::origin::Origin;
use super::program::{Program, RenderTool};
use super::version::KubernetesVersion;

const BUILT_IN: &str = include_str!("../../../pins.toml");
const FORMAT_VERSION: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct PinsFile {
    version: u32,
    #[serde(default)]
    pin: Vec<Pin>,
    #[serde(default)]
    tool: Vec<ToolPin>,
    #[serde(default)]
    controllers: Vec<ControllersPin>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Pin {
    pub kubernetes: KubernetesVersion,
    platform: String,
    pub kube_apiserver: Artifact,
    pub etcd: Artifact,
}

/// These have a table of their own, since few runs need them and not every platform has them.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct ControllersPin {
    pub kubernetes: KubernetesVersion,
    platform: String,
    pub kube_controller_manager: Artifact,
    pub kube_scheduler: Artifact,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ToolPin {
    pub name: RenderTool,
    pub version: String,
    platform: String,
    pub binary: Artifact,
}

/// Programs that are fetched together, from one origin.
pub(super) trait Pinned {
    /// Never empty.
    fn artifacts(&self) -> Vec<(Program, &Artifact)>;

    /// Such as `Kubernetes 1.34.3`.
    fn label(&self) -> String;

    /// What puts it in the cache.
    fn fetch_command(&self) -> &'static str {
        "dryrun fetch"
    }

    fn origin(&self) -> Origin {
        match self.artifacts()[0].1.source {
            ArtifactSource::Download { .. } => Origin::Official,
            ArtifactSource::Package(_) => Origin::CondaForge,
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "ArtifactFields")]
pub(super) struct Artifact {
    pub source: ArtifactSource,
    /// The digest of the download, or of the installed binary for a package.
    pub digest: Digest,
}

#[derive(Debug, Clone)]
pub(super) enum ArtifactSource {
    Download { url: Url, member: Option<String> },
    Package(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ArtifactFields {
    url: Option<String>,
    member: Option<String>,
    package: Option<String>,
    sha256: Option<String>,
    sha512: Option<String>,
}

impl TryFrom<ArtifactFields> for Artifact {
    type Error = String;

    fn try_from(fields: ArtifactFields) -> Result<Self, String> {
        let digest = match (fields.sha256, fields.sha512) {
            (Some(hex), None) => Digest::parse(Algorithm::Sha256, &hex)?,
            (None, Some(hex)) => Digest::parse(Algorithm::Sha512, &hex)?,
            _ => return Err("give either sha256 or sha512".into()),
        };
        let is_spec = |spec: &str| {
            spec.starts_with(char::is_alphanumeric)
                && spec.chars().all(|c| c.is_alphanumeric() || "-_.=".contains(c))
        };
        let source = match (fields.url, fields.package, fields.member) {
            (Some(url), None, member) => ArtifactSource::Download {
                url: url.parse().map_err(|error| format!("url: {error}"))?,
                member,
            },
            (None, Some(spec), None) if is_spec(&spec) => ArtifactSource::Package(spec),
            _ => return Err("give either url, perhaps with member, or package as NAME=VERSION=BUILD".into()),
        };
        Ok(Self { source, digest })
    }
}

impl Pinned for Pin {
    fn artifacts(&self) -> Vec<(Program, &Artifact)> {
        vec![(Program::KubeApiserver, &self.kube_apiserver), (Program::Etcd, &self.etcd)]
    }

    fn label(&self) -> String {
        format!("Kubernetes {}", self.kubernetes)
    }
}

impl Pinned for ControllersPin {
    fn artifacts(&self) -> Vec<(Program, &Artifact)> {
        vec![
            (Program::KubeControllerManager, &self.kube_controller_manager),
            (Program::KubeScheduler, &self.kube_scheduler),
        ]
    }

    fn label(&self) -> String {
        format!("kube-controller-manager or kube-scheduler {}", self.kubernetes)
    }

    fn fetch_command(&self) -> &'static str {
        "dryrun fetch --controllers"
    }
}

impl Pinned for ToolPin {
    fn artifacts(&self) -> Vec<(Program, &Artifact)> {
        vec![(Program::Tool(self.name), &self.binary)]
    }

    fn label(&self) -> String {
        format!("{} {}", self.name, self.version)
    }
}

pub(super) struct Pins {
    custom: Vec<Pin>,
    built_in: Vec<Pin>,
    /// Those for this platform. The user's pins of a tool replace all its built-in ones.
    pub tools: Vec<ToolPin>,
    /// Those for this platform. The user's pins of a version replace its built-in ones.
    pub controllers: Vec<ControllersPin>,
}

impl Pins {
    pub fn load(custom: Option<&Path>) -> Result<Self, BinariesError> {
        let read = |path: &Path| {
            let text = std::fs::read_to_string(path).map_err(|error| error.to_string());
            let failed = |problem| BinariesError::Pins { name: path.display().to_string(), problem };
            text.and_then(|text| parse(&text)).map_err(failed)
        };
        let PinsFile { pin: custom, tool: mut tools, mut controllers, .. } =
            custom.map(read).transpose()?.unwrap_or_default();
        let failed = |problem| BinariesError::Pins { name: "built into dryrun".into(), problem };
        let PinsFile {
            pin: mut built_in,
            tool: mut built_in_tools,
            controllers: mut built_in_controllers,
            ..
        } = parse(BUILT_IN).map_err(failed)?;
        tools.retain(|pin| pin.platform == platform());
        built_in_tools
            .retain(|pin| pin.platform == platform() && tools.iter().all(|own| own.name != pin.name));
        tools.append(&mut built_in_tools);
        tools.sort_by_key(|pin| (pin.name, pin.origin()));
        built_in.retain(|pin| {
            !custom
                .iter()
                .any(|custom| custom.kubernetes == pin.kubernetes && custom.platform == pin.platform)
        });
        controllers.retain(|pin| pin.platform == platform());
        built_in_controllers.retain(|pin| {
            pin.platform == platform() && controllers.iter().all(|own| own.kubernetes != pin.kubernetes)
        });
        controllers.append(&mut built_in_controllers);
        controllers.sort_by_key(|pin| (pin.kubernetes, pin.origin()));
        Ok(Self { custom, built_in, tools, controllers })
    }

    /// The pins that go with the servers that `wanted` means, official first. Never empty.
    pub fn select_controllers(
        mut self,
        wanted: KubernetesVersion,
        origin: Option<Origin>,
    ) -> Result<Vec<ControllersPin>, BinariesError> {
        let version = self.select(wanted, origin)?[0].kubernetes;
        self.controllers
            .retain(|pin| pin.kubernetes == version && origin.is_none_or(|origin| pin.origin() == origin));
        match self.controllers.is_empty() {
            true => Err(BinariesError::ControllersNotPinned { version, scope: scope(origin) }),
            false => Ok(self.controllers),
        }
    }

    /// The pins of `tool`, official first. Never empty.
    pub fn select_tool(
        mut self,
        tool: RenderTool,
        origin: Option<Origin>,
    ) -> Result<Vec<ToolPin>, BinariesError> {
        self.tools.retain(|pin| pin.name == tool && origin.is_none_or(|origin| pin.origin() == origin));
        match self.tools.is_empty() {
            true => Err(BinariesError::ToolNotPinned { tool, scope: scope(origin) }),
            false => Ok(self.tools),
        }
    }

    /// Every program that is pinned for this platform.
    pub fn artifacts(&self) -> impl Iterator<Item = (Program, &Artifact)> {
        self.for_this_platform()
            .flat_map(Pin::artifacts)
            .chain(self.tools.iter().flat_map(ToolPin::artifacts))
            .chain(self.controllers.iter().flat_map(ControllersPin::artifacts))
    }

    pub fn for_this_platform(&self) -> impl Iterator<Item = &Pin> {
        self.custom.iter().chain(&self.built_in).filter(|pin| pin.platform == platform())
    }

    /// The pins of the one version that `wanted` means, official first. Never empty.
    pub fn select(
        &self,
        wanted: KubernetesVersion,
        origin: Option<Origin>,
    ) -> Result<Vec<Pin>, BinariesError> {
        let usable =
            |pin: &&Pin| pin.platform == platform() && origin.is_none_or(|origin| pin.origin() == origin);
        let newest = |pins: &[Pin]| {
            pins.iter()
                .filter(usable)
                .map(|pin| pin.kubernetes)
                .filter(|&version| wanted.covers(version))
                .max()
        };
        let candidates = self.for_this_platform().filter(usable);
        let Some(version) = newest(&self.custom).or_else(|| newest(&self.built_in)) else {
            let known: std::collections::BTreeSet<_> = candidates.map(|pin| pin.kubernetes).collect();
            let known: Vec<_> = known.iter().map(ToString::to_string).collect();
            return Err(BinariesError::NotPinned {
                wanted,
                scope: scope(origin),
                known: if known.is_empty() { "none".into() } else { known.join(", ") },
            });
        };
        let mut pins: Vec<_> = candidates.filter(|pin| pin.kubernetes == version).cloned().collect();
        pins.sort_by_key(Pin::origin);
        Ok(pins)
    }
}

fn scope(origin: Option<Origin>) -> String {
    origin.map_or_else(platform, |origin| format!("{} from {origin}", platform()))
}

fn parse(text: &str) -> Result<PinsFile, String> {
    let file: PinsFile = toml::from_str(text).map_err(|error| error.to_string())?;
    if file.version != FORMAT_VERSION {
        return Err(format!(
            "its format is version {}, and this dryrun reads {FORMAT_VERSION}",
            file.version
        ));
    }
    let servers = file.pin.iter().map(|pin| pin.kubernetes);
    match servers.chain(file.controllers.iter().map(|pin| pin.kubernetes)).find(|version| !version.is_exact())
    {
        Some(version) => Err(format!("{version} needs a patch number")),
        None => Ok(file),
    }
}

/// This machine, named as Go and the download hosts name it.
fn platform() -> String {
    let os = std::env::consts::OS.replace("macos", "darwin");
    let arch = std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    format!("{os}-{arch}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_controllers_come_from_the_release_or_package_of_their_server() {
        let file = parse(BUILT_IN).unwrap();
        let source = |artifact: &Artifact, program: Program| match &artifact.source {
            ArtifactSource::Download { url, .. } => {
                url.as_str().strip_suffix(program.name()).map(str::to_owned)
            }
            ArtifactSource::Package(spec) => Some(spec.clone()),
        };
        for pin in &file.controllers {
            let is_its_server = |server: &&Pin| {
                (server.kubernetes, &server.platform, server.origin())
                    == (pin.kubernetes, &pin.platform, pin.origin())
            };
            let server = file.pin.iter().find(is_its_server).unwrap();
            for (program, artifact) in pin.artifacts() {
                assert_eq!(source(artifact, program), source(&server.kube_apiserver, Program::KubeApiserver));
            }
        }
        assert!(!file.controllers.is_empty());
    }

    #[test]
    fn built_in_urls_are_https_and_name_their_platform() {
        let PinsFile { pin: pins, tool: tools, .. } = parse(BUILT_IN).unwrap();
        let servers = pins
            .iter()
            .flat_map(|pin| [&pin.kube_apiserver, &pin.etcd].map(|artifact| (artifact, &pin.platform)));
        for (artifact, platform) in servers.chain(tools.iter().map(|pin| (&pin.binary, &pin.platform))) {
            if let ArtifactSource::Download { url, .. } = &artifact.source {
                assert_eq!(url.scheme(), "https");
                assert!(
                    url.path().replace("x86_64", "amd64").replace(['/', '_'], "-").contains(platform),
                    "{url}"
                );
            }
        }
        for platform in ["linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64"] {
            let has =
                |tool: &RenderTool| tools.iter().any(|pin| pin.name == *tool && pin.platform == platform);
            assert!(RenderTool::ALL.iter().all(has), "{platform}");
            let is_default = |pin: &&Pin| KubernetesVersion::default().covers(pin.kubernetes);
            assert!(pins.iter().filter(is_default).any(|pin| pin.platform == platform), "{platform}");
        }
    }
}
