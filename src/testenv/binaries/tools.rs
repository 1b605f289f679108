//! Pinned renderers and policy engines, for a machine that does not have them on PATH.

use std::path::PathBuf;
use std::time::Duration;

use super::cache::Cache;
use super::error::BinariesError;
use super::fetch::Fetcher;
use super::options::BinaryOptions;
use super::origin::Origin;
use super::pins::{Pinned, Pins, ToolPin};
use super::program::{Program, RenderTool};
use crate::progress::Progress;

/// One pin of a [`RenderTool`] for this platform.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PinnedTool {
    /// Which tool it is.
    pub tool: RenderTool,
    /// Its version.
    pub version: String,
    /// Who built it.
    pub origin: Origin,
    /// Its place in the cache.
    pub path: PathBuf,
    /// Whether it is there, undamaged.
    pub cached: bool,
}

impl PinnedTool {
    fn of(pin: &ToolPin, cache: &Cache, cached: bool) -> Self {
        let path = cache.path(Program::Tool(pin.name), &pin.binary);
        Self { tool: pin.name, version: pin.version.clone(), origin: pin.origin(), path, cached }
    }
}

pub(crate) async fn provide_tool(
    options: &BinaryOptions,
    tool: RenderTool,
    timeout: Duration,
    progress: &Progress,
) -> Result<PinnedTool, BinariesError> {
    let mut pins = Pins::load(options.pins.as_deref())?.select_tool(tool, options.origin)?;
    let fetcher = Fetcher { options, cache: Cache::new(options)?, timeout, progress };
    Ok(PinnedTool::of(fetcher.provide(&mut pins).await?, &fetcher.cache, true))
}

pub(crate) async fn list_tools(options: &BinaryOptions) -> Result<Vec<PinnedTool>, BinariesError> {
    let (cache, mut listed) = (Cache::new(options)?, Vec::new());
    for pin in &Pins::load(options.pins.as_deref())?.tools {
        listed.push(PinnedTool::of(pin, &cache, cache.has(pin).await));
    }
    Ok(listed)
}
