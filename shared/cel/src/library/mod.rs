//! The functions. A library is one file, and one line in [`KUBERNETES`].

pub mod authorizer;
pub mod conversions;
mod formats;
pub(crate) mod lists;
mod network;
mod optional;
mod printf;
mod quantity;
mod semver;
mod strings;
pub mod time;
mod url;

use crate::{Function, Type};

pub(crate) const KUBERNETES: [&[Function]; 12] = [
    authorizer::FUNCTIONS,
    conversions::FUNCTIONS,
    formats::FUNCTIONS,
    lists::FUNCTIONS,
    network::FUNCTIONS,
    optional::FUNCTIONS,
    printf::FUNCTIONS,
    quantity::FUNCTIONS,
    semver::FUNCTIONS,
    strings::FUNCTIONS,
    time::FUNCTIONS,
    url::FUNCTIONS,
];

pub(crate) const JSON_PATCH: &[Function] =
    &[Function::global("jsonpatch.escapeKey", &[Type::String], Type::String, |c| {
        Ok(c.str(0).replace('~', "~0").replace('/', "~1").into())
    })];
