//! Levels and versions, as Namespace labels spell them.

use std::fmt;
use std::str::FromStr;

/// In rising order of strictness.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    #[default]
    Privileged,
    Baseline,
    Restricted,
}

/// The Kubernetes release whose definition of a level applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Version {
    /// `v1.MINOR`.
    Minor(u32),
    #[default]
    Latest,
}

/// A level at a version, such as `restricted:v1.30`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Standard {
    pub level: Level,
    pub version: Version,
}

impl Level {
    pub fn as_str(self) -> &'static str {
        ["privileged", "baseline", "restricted"][self as usize]
    }
}

impl Version {
    /// Reads a server's version, such as `v1.34.3-eks-1`.
    pub fn of_server(version: &str) -> Option<Self> {
        let minor = version.trim_start_matches('v').strip_prefix("1.")?;
        minor.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok().map(Self::Minor)
    }

    pub(crate) fn since(self, minor: u32) -> bool {
        self >= Self::Minor(minor)
    }
}

impl FromStr for Level {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let known = [Self::Privileged, Self::Baseline, Self::Restricted].into_iter().find(|it| it.as_str() == text);
        known.ok_or("must be one of privileged, baseline, restricted")
    }
}

impl FromStr for Version {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let version = text.strip_prefix("v1.").and_then(|minor| minor.parse().ok()).map_or(Self::Latest, Self::Minor);
        // Printing it back refuses signs and leading zeros too.
        if version.to_string() == text { Ok(version) } else { Err(r#"must be "latest" or "v1.x""#) }
    }
}

/// Reads `LEVEL` or `LEVEL:VERSION`.
impl FromStr for Standard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (level, version) = text.split_once(':').unwrap_or((text, "latest"));
        Ok(Self { level: level.parse()?, version: version.parse()? })
    }
}

impl From<Level> for Standard {
    fn from(level: Level) -> Self {
        Self { level, version: Version::Latest }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Minor(minor) => write!(f, "v1.{minor}"),
            Self::Latest => f.write_str("latest"),
        }
    }
}

impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.level, self.version)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_as_strictly_as_the_server_reads_them() {
        assert_eq!("v1.0".parse(), Ok(Version::Minor(0)));
        assert_eq!("latest".parse(), Ok(Version::Latest));
        for text in ["", "1.30", "v1.030", "v1.+3", "v1.30.1", "v2.0", "Latest"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
        assert_eq!(Version::of_server("v1.31.4-eks-2d5f260"), Some(Version::Minor(31)));
    }
}
