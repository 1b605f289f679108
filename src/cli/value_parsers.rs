//! The values of options, written the same way on the command line and in dryrun.toml.

use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use dryrun::{Format, LocalRepository, LocalSource, SetFile};
use serde::de::{self, Deserialize, Deserializer, Visitor};

#[derive(Clone, Copy, Default, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Color {
    #[default]
    Auto,
    Always,
    Never,
}

/// Seconds, a number with `ms`, `s` or `m`, or a duration as Flux takes it, such as `1h30m`.
#[derive(Clone, Copy)]
pub struct Timeout(pub Duration);

impl FromStr for Timeout {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const DAY: f64 = 86_400.0;
        let mut units = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("", 1.0)].into_iter();
        let seconds =
            units.find_map(|(unit, factor)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * factor));
        let seconds = seconds.or_else(|| Some(text.parse::<jiff::SignedDuration>().ok()?.as_secs_f64()));
        let seconds = seconds.filter(|&seconds| seconds > 0.0 && seconds <= DAY);
        seconds
            .map(|seconds| Self(Duration::from_secs_f64(seconds)))
            .ok_or("expected a duration such as 90s or 2m, of at most 24h")
    }
}

#[derive(Clone)]
pub struct ReportFile {
    pub format: Format,
    pub path: PathBuf,
}

impl FromStr for ReportFile {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (format, path) =
            text.split_once('=').filter(|(_, path)| !path.is_empty()).ok_or("expected FORMAT=FILE")?;
        Ok(Self { format: format.parse()?, path: path.into() })
    }
}

/// A value of `--set-file`, which can name several files.
#[derive(Clone)]
pub struct SetFiles(pub Vec<SetFile>);

impl FromStr for SetFiles {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        SetFile::parse_all(text).map(Self)
    }
}

/// A value of `--source`.
#[derive(Clone)]
pub enum Source {
    /// `KIND/NAMESPACE/NAME=DIR`.
    Named(LocalSource),
    /// `URL=DIR`.
    Url(LocalRepository),
}

impl Source {
    pub fn path_mut(&mut self) -> &mut PathBuf {
        match self {
            Self::Named(source) => &mut source.path,
            Self::Url(repository) => &mut repository.path,
        }
    }

    pub fn named(&self) -> Option<LocalSource> {
        if let Self::Named(source) = self { Some(source.clone()) } else { None }
    }

    pub fn url(&self) -> Option<LocalRepository> {
        if let Self::Url(repository) = self { Some(repository.clone()) } else { None }
    }
}

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A URL starts with a scheme or a host, and a kind has no punctuation.
        match text.split(['/', '=']).next().is_some_and(|first| first.contains([':', '.'])) {
            true => text.parse().map(Self::Url),
            false => text.parse().map(Self::Named).map_err(|why| format!("{why}; or write URL=DIR")),
        }
    }
}

/// A value of dryrun.toml, parsed as it would be on the command line.
struct Parsed<T>(T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut items = many(deserializer)?;
        items
            .pop()
            .filter(|_| items.is_empty())
            .map(Self)
            .ok_or_else(|| de::Error::custom("expected one value"))
    }
}

pub fn one<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    Parsed::deserialize(deserializer).map(|Parsed(value)| Some(value))
}

pub fn many<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    deserializer.deserialize_any(ListVisitor(PhantomData))
}

struct ListVisitor<T>(PhantomData<T>);

impl<'de, T: FromStr<Err: Display>> Visitor<'de> for ListVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string in quotes, or a list of them")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
        Ok(vec![text.parse().map_err(E::custom)?])
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Vec<T>, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .map(|item| item.map(|Parsed(value)| value))
            .collect()
    }
}

/// The name of a user or a group, which must fit into an HTTP header.
#[derive(Clone)]
pub struct SubjectName(pub String);

impl FromStr for SubjectName {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let is_valid = !name.is_empty() && name.trim() == name && !name.contains(char::is_control);
        is_valid
            .then(|| Self(name.into()))
            .ok_or("expected a name such as system:serviceaccount:shop:deployer")
    }
}
