//! Semantic versions.

use std::cmp::Ordering;

use semver::{BuildMetadata, Version};

use crate::{Call, Error, Function as F, Result, Type as T, Value, opaque};

opaque!(Version, V, "kubernetes.Semver");

pub(super) const FUNCTIONS: &[F] = &[
    F::global("semver", &[T::String], V, |c| parse(c).map(Value::opaque)),
    F::global("semver", &[T::String, T::Bool], V, |c| parse(c).map(Value::opaque)),
    F::global("isSemver", &[T::String], T::Bool, |c| Ok(parse(c).is_ok().into())),
    F::global("isSemver", &[T::String, T::Bool], T::Bool, |c| Ok(parse(c).is_ok().into())),
    F::method("isGreaterThan", &[V, V], T::Bool, |c| Ok(order(c)?.is_gt().into())),
    F::method("isLessThan", &[V, V], T::Bool, |c| Ok(order(c)?.is_lt().into())),
    F::method("compareTo", &[V, V], T::Int, |c| Ok(Value::Int(order(c)? as i64))),
    F::method("major", &[V], T::Int, |c| Ok(Value::Int(c.opaque::<Version>(0)?.major as i64))),
    F::method("minor", &[V], T::Int, |c| Ok(Value::Int(c.opaque::<Version>(0)?.minor as i64))),
    F::method("patch", &[V], T::Int, |c| Ok(Value::Int(c.opaque::<Version>(0)?.patch as i64))),
];

fn parse(call: &Call<'_, '_>) -> Result<Version> {
    let text = if let Some(Value::Bool(true)) = call.args.get(1) { &normalized(call.str(0)) } else { call.str(0) };
    // Build metadata plays no part in order or equality.
    Version::parse(text).map(|version| Version { build: BuildMetadata::EMPTY, ..version }).map_err(Error::failed)
}

/// Drops a `v` and leading zeros, and fills in a missing minor or patch number.
fn normalized(text: &str) -> String {
    let parts = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').chain(["0", "0"]).take(3);
    let unpadded = parts.map(|part| match part.trim_start_matches('0') {
        rest if part.len() > 1 && !rest.starts_with(|c: char| c.is_ascii_digit()) => format!("0{rest}"),
        rest => if part.len() > 1 { rest } else { part }.to_owned(),
    });
    unpadded.collect::<Vec<_>>().join(".")
}

fn order(call: &Call<'_, '_>) -> Result<Ordering> {
    Ok(call.opaque::<Version>(0)?.cmp(call.opaque(1)?))
}
