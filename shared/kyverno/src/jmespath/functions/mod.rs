//! Every function of JMESPath and of Kyverno. To add one, write it and give it a line in [`FUNCTIONS`].

mod arithmetic;
mod certificate;
mod collections;
mod encoding;
mod patterns;
mod text;
mod time;

use std::fmt::Display;

use self::arithmetic::Op;
use super::{Host, Node, Root};
use crate::fault::{Eval, Fault};
use crate::val::{List, Map, Text, Val};

type Run = for<'a> fn(&Call<'_, 'a>) -> Eval<Val<'a>>;

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    pub arguments: usize,
    pub run: Run,
}

/// For a function that takes one argument or more.
const MANY: usize = usize::MAX;

const fn function(name: &'static str, arguments: usize, run: Run) -> Function {
    Function { name, arguments, run }
}

pub static FUNCTIONS: &[Function] = &[
    function("abs", 1, |c| Ok(c.number(0)?.abs().into())),
    function("add", 2, |c| arithmetic::binary(c, Op::Add)),
    function("avg", 1, arithmetic::average),
    function("base64_decode", 1, encoding::base64_decode),
    function("base64_encode", 1, encoding::base64_encode),
    function("ceil", 1, |c| Ok(c.number(0)?.ceil().into())),
    function("compare", 2, |c| Ok(f64::from(c.text(0)?.cmp(c.text(1)?) as i8).into())),
    function("contains", 2, collections::contains),
    function("divide", 2, |c| arithmetic::binary(c, Op::Divide)),
    function("ends_with", 2, |c| Ok(c.text(0)?.ends_with(c.text(1)?).into())),
    function("equal_fold", 2, |c| Ok((c.text(0)?.to_lowercase() == c.text(1)?.to_lowercase()).into())),
    function("floor", 1, |c| Ok(c.number(0)?.floor().into())),
    function("image_normalize", 1, text::image_normalize),
    function("is_external_url", 1, text::is_external_url),
    function("items", 3, collections::items),
    function("join", 2, text::join),
    function("keys", 1, |c| Ok(Val::list(c.map(0)?.iter().map(|(key, _)| key)))),
    function("label_match", 2, collections::label_match),
    function("length", 1, collections::length),
    function("lookup", 2, collections::lookup),
    function("map", 2, |c| Ok(Val::list(c.keys(0)?))),
    function("max", 1, |c| Ok(collections::sorted(c, false)?.pop().unwrap_or_default())),
    function("max_by", 2, collections::max_by),
    function("md5", 1, encoding::digest::<md5::Md5>),
    function("merge", MANY, collections::merge),
    function("min", 1, |c| Ok(collections::sorted(c, false)?.into_iter().next().unwrap_or_default())),
    function("min_by", 2, |c| Ok(collections::sorted(c, true)?.into_iter().next().unwrap_or_default())),
    function("modulo", 2, |c| arithmetic::binary(c, Op::Modulo)),
    function("multiply", 2, |c| arithmetic::binary(c, Op::Multiply)),
    function("not_null", MANY, |c| Ok(c.args.iter().find(|arg| !arg.is_null()).cloned().unwrap_or_default())),
    function("object_from_lists", 2, collections::object_from_lists),
    function("parse_json", 1, encoding::parse_json),
    function("parse_yaml", 1, encoding::parse_yaml),
    function("path_canonicalize", 1, |c| Ok(crate::path::clean(c.text(0)?).into())),
    function("pattern_match", 2, patterns::wildcard_match),
    function("random", 1, patterns::random),
    function("regex_match", 2, patterns::regex_match),
    function("regex_replace_all", 3, |c| patterns::regex_replace(c, true)),
    function("regex_replace_all_literal", 3, |c| patterns::regex_replace(c, false)),
    function("replace", 4, |c| text::replace(c, c.number(3)?)),
    function("replace_all", 3, |c| text::replace(c, -1.0)),
    function("reverse", 1, collections::reverse),
    function("round", 2, arithmetic::round),
    function("semver_compare", 2, patterns::semver_compare),
    function("sha1", 1, encoding::digest::<sha1::Sha1>),
    function("sha256", 1, encoding::digest::<sha2::Sha256>),
    function("sort", 1, |c| Ok(Val::list(collections::sorted(c, false)?))),
    function("sort_by", 2, |c| Ok(Val::list(collections::sorted(c, true)?))),
    function("split", 2, text::split),
    function("starts_with", 2, |c| Ok(c.text(0)?.starts_with(c.text(1)?).into())),
    function("subtract", 2, |c| arithmetic::binary(c, Op::Subtract)),
    function("sum", 1, arithmetic::sum),
    function("time_add", 2, time::add),
    function("time_after", 2, |c| Ok((time::instant(c, 0)? > time::instant(c, 1)?).into())),
    function("time_before", 2, |c| Ok((time::instant(c, 0)? < time::instant(c, 1)?).into())),
    function("time_between", 3, time::between),
    function("time_diff", 2, |c| Ok(time::elapsed(time::instant(c, 0)?, time::instant(c, 1)?))),
    function("time_now", 0, |_| Ok(time::utc(jiff::Timestamp::now()))),
    function("time_now_utc", 0, |_| Ok(time::utc(jiff::Timestamp::now()))),
    function("time_parse", 2, time::parse),
    function("time_since", 3, time::since),
    function("time_to_cron", 1, time::to_cron),
    function("time_truncate", 2, time::truncate),
    function("time_utc", 1, |c| Ok(time::utc(time::instant(c, 0)?))),
    function("to_array", 1, collections::to_array),
    function("to_boolean", 1, text::to_boolean),
    function("to_lower", 1, |c| Ok(c.text(0)?.to_lowercase().into())),
    function("to_number", 1, arithmetic::to_number),
    function("to_string", 1, |c| Ok(c.whole(0)?.to_text().into())),
    function("to_upper", 1, |c| Ok(c.text(0)?.to_uppercase().into())),
    function("trim", 2, text::trim),
    function("trim_prefix", 2, text::trim_prefix),
    function("truncate", 2, |c| Ok(c.text(0)?.chars().take(c.number(1)? as usize).collect::<String>().into())),
    function("type", 1, collections::type_name),
    function("values", 1, |c| Ok(Val::list(c.map(0)?.iter().map(|(_, value)| value)))),
    function("x509_decode", 1, certificate::decode),
];

impl Function {
    pub fn check_count(&self, given: usize) -> Result<(), String> {
        match self.arguments {
            MANY if given == 0 => Err(format!("{} takes at least one argument", self.name)),
            MANY | 0 => Ok(()),
            wanted if wanted == given => Ok(()),
            wanted => Err(format!("incorrect number of args: {} takes {wanted}, not {given}", self.name)),
        }
    }
}

/// A function's arguments. Each reader fails with Kyverno's error if the argument has another type.
pub struct Call<'c, 'a> {
    pub(super) name: &'static str,
    pub(super) args: Vec<Val<'a>>,
    pub(super) key: Option<&'c Node>,
    pub(super) host: &'c Host<'c>,
}

impl<'a> Call<'_, 'a> {
    fn fail(&self, why: impl Display) -> Fault {
        Fault::Error(format!("JMESPath function '{}': {why}", self.name))
    }

    fn wrong_type(&self, index: usize, expected: &[&str]) -> Fault {
        let given = self.whole(index).map(Val::to_string);
        let expected = expected.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ");
        given.map_or_else(
            |fault| fault,
            |given| Fault::Error(format!("Invalid type for: {given}, expected: []jmespath.JpType{{{expected}}}")),
        )
    }

    fn any(&self, index: usize) -> &Val<'a> {
        self.args.get(index).unwrap_or(&Val::Null)
    }

    /// An argument that will be read to its full depth.
    fn whole(&self, index: usize) -> Eval<&Val<'a>> {
        self.host.budget.read(self.any(index)).map(|_| self.any(index))
    }

    fn text(&self, index: usize) -> Eval<&str> {
        self.whole(index)?.as_str().ok_or_else(|| self.wrong_type(index, &["string"]))
    }

    fn text_or_number(&self, index: usize) -> Eval<Text<'a>> {
        match self.whole(index)? {
            value @ (Val::Text(_) | Val::Number(_)) => Ok(value.printed()),
            _ => Err(self.wrong_type(index, &["string", "number"])),
        }
    }

    fn number(&self, index: usize) -> Eval<f64> {
        self.any(index).as_f64().ok_or_else(|| self.wrong_type(index, &["number"]))
    }

    fn list(&self, index: usize) -> Eval<&List<'a>> {
        let Val::List(list) = self.any(index) else { return Err(self.wrong_type(index, &["array"])) };
        self.host.budget.spend(list.len()).map(|()| list)
    }

    fn map(&self, index: usize) -> Eval<&Map<'a>> {
        let Val::Map(map) = self.any(index) else { return Err(self.wrong_type(index, &["object"])) };
        self.host.budget.spend(map.len()).map(|()| map)
    }

    /// The `&expression` applied to each item of a list.
    fn keys(&self, index: usize) -> Eval<Vec<Val<'a>>> {
        let key = self.key.ok_or_else(|| self.fail("an &expression is required"))?;
        self.list(index)?.iter().map(|item| self.host.lenient(key, Root::Value(&item))).collect()
    }
}
