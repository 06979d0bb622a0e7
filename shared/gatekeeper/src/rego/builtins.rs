//! Built-in functions that regorus lacks, or gives another meaning.

use std::collections::BTreeMap;
use std::sync::Arc;

use gatehouse_cel::regex::{self, Regex};
use regorus::{Engine, Value};

use super::arithmetic::{self, order, sorted};
use super::numbers::{self, Operator};
use super::{Channel, Stop, lock, spelling, sprintf};

/// None is undefined, which is what OPA makes of a wrong argument.
type Builtin = fn(&[Value]) -> Option<Value>;

/// Regular expressions are ours since regorus compiles them on each call, and not in Go's dialect.
const BUILTINS: &[(&str, u8, Builtin)] = &[
    ("all", 1, |args| Some(items(&args[0])?.all(|it| *it == Value::Bool(true)).into())),
    ("any", 1, |args| Some(items(&args[0])?.any(|it| *it == Value::Bool(true)).into())),
    ("gatehouse_gt", 2, |args| Some(order(&args[0], &args[1]).is_gt().into())),
    ("gatehouse_gte", 2, |args| Some(order(&args[0], &args[1]).is_ge().into())),
    ("gatehouse_index", 1, |args| Some(args[0].clone())),
    ("gatehouse_intersect", 2, arithmetic::intersect),
    ("gatehouse_lt", 2, |args| Some(order(&args[0], &args[1]).is_lt().into())),
    ("gatehouse_lte", 2, |args| Some(order(&args[0], &args[1]).is_le().into())),
    ("gatehouse_remainder", 2, arithmetic::remainder),
    ("gatehouse_union", 2, arithmetic::union),
    ("glob.match", 3, glob_match),
    ("json.marshal", 1, marshal),
    ("max", 1, |args| items(&args[0])?.max_by(|a, b| order(a, b)).cloned()),
    ("min", 1, |args| items(&args[0])?.min_by(|a, b| order(a, b)).cloned()),
    ("re_match", 2, is_match),
    ("regex.find_all_string_submatch_n", 3, find_groups),
    ("regex.find_n", 3, find),
    ("regex.is_valid", 1, |args| Some(pattern(&args[0]).is_some().into())),
    ("regex.match", 2, is_match),
    ("regex.replace", 3, |args| Some((*pattern(&args[1])?.replace_all(text(&args[0])?, text(&args[2])?)).into())),
    ("regex.split", 2, split),
    ("semver.compare", 2, |args| Some((version(&args[0])?.cmp_precedence(&version(&args[1])?) as i64).into())),
    ("semver.is_valid", 1, |args| Some(version(&args[0]).is_some().into())),
    ("set_diff", 2, |args| Some(args[0].as_set().ok()?.difference(args[1].as_set().ok()?).into())),
    ("sort", 1, |args| Some(list(sorted(items(&args[0])?).into_iter().cloned()))),
    ("sprintf", 2, sprintf::sprintf),
    ("to_number", 1, numbers::parse),
];

const OPERATORS: [(&str, Operator); 4] = [
    ("gatehouse_add", Operator::Add),
    ("gatehouse_divide", Operator::Divide),
    ("gatehouse_multiply", Operator::Multiply),
    ("gatehouse_subtract", Operator::Subtract),
];

/// These would leave the process. They are refused by name, whatever regorus was built with.
const REFUSED: [(&str, u8); 3] = [("external_data", 1), ("http.send", 1), ("net.lookup_ip_addr", 1)];

pub fn install(engine: &mut Engine, channel: &Arc<Channel>, missing: &BTreeMap<String, u8>) -> anyhow::Result<()> {
    for &(name, arity, function) in BUILTINS {
        let channel = channel.clone();
        let call = move |args: Vec<Value>| {
            let doubt = spelling::watch(name, &args, &mut lock(&channel.respelled));
            channel.give(doubt.map(|()| function(&args)))
        };
        engine.add_extension(name.into(), arity, Box::new(call))?;
    }
    for (name, operator) in OPERATORS {
        let channel = channel.clone();
        let call = move |args: Vec<Value>| channel.give(operator.apply(&args[0], &args[1]));
        engine.add_extension(name.into(), 2, Box::new(call))?;
    }
    let mut absent = missing.clone();
    absent.retain(|name, _| BUILTINS.iter().all(|(ours, ..)| ours != name));
    absent.extend(REFUSED.map(|(name, arity)| (name.to_owned(), arity)));
    for (name, arity) in absent {
        let why = if REFUSED.iter().any(|(it, _)| *it == name) { "would use the network" } else { "is not supported" };
        let (channel, reason) = (channel.clone(), format!("the Rego calls {name}, which {why}"));
        engine.add_extension(name, arity, Box::new(move |_| channel.stop(Stop::Unsupported(reason.clone()))))?;
    }
    let channel = channel.clone();
    let inventory = move |args: Vec<Value>| {
        let part = lock(&channel.inventory).as_ref().map(|inventory| inventory[&args[0]].clone());
        part.map_or_else(|| channel.stop(Stop::NeedsInventory), Ok)
    };
    engine.add_extension("gatehouse_inventory".into(), 1, Box::new(inventory))
}

fn text(value: &Value) -> Option<&str> {
    value.as_string().ok().map(|text| &**text)
}

fn pattern(value: &Value) -> Option<Arc<Regex>> {
    regex::compile(text(value)?).ok()
}

fn items(value: &Value) -> Option<Box<dyn Iterator<Item = &Value> + '_>> {
    match value {
        Value::Array(items) => Some(Box::new(items.iter())),
        Value::Set(items) => Some(Box::new(items.iter())),
        _ => None,
    }
}

/// A negative count means all.
fn limit(value: &Value) -> Option<usize> {
    Some(usize::try_from(value.as_i64().ok()?).unwrap_or(usize::MAX))
}

fn list<T: Into<Value>>(items: impl Iterator<Item = T>) -> Value {
    items.map(Into::into).collect::<Vec<_>>().into()
}

fn version(value: &Value) -> Option<semver::Version> {
    text(value).map(|text| text.strip_prefix('v').unwrap_or(text))?.parse().ok()
}

const GLOB_MARKS: [char; 5] = ['*', '?', '[', '{', '\\'];

/// `*` and `?` stop at a delimiter and `**` does not. An empty list of delimiters means `.`, and null means none.
fn glob_match(args: &[Value]) -> Option<Value> {
    let literal = |c: char| format!(r"\x{{{:x}}}", u32::from(c));
    let one = match &args[1] {
        Value::Null => ".".into(),
        list if items(list)?.next().is_none() => "[^.]".into(),
        list => {
            format!("[^{}]", items(list)?.map(|it| text(it)?.chars().next().map(literal)).collect::<Option<String>>()?)
        }
    };
    // OPA tests the two ends of `a/**/b` apart, so they may overlap, as in `a/b`.
    let ends = text(&args[0])?.split_once("**").or(text(&args[0])?.split_once('*').filter(|_| args[1] == Value::Null));
    if let Some((start, end)) = ends.filter(|(start, end)| ![start, end].iter().any(|it| it.contains(GLOB_MARKS))) {
        return Some((text(&args[2])?.starts_with(start) && text(&args[2])?.ends_with(end)).into());
    }
    let (mut chars, mut translated) = (text(&args[0])?.chars().peekable(), String::new());
    let (mut in_class, mut choices) = (false, 0);
    while let Some(c) = chars.next() {
        translated += &match (c, in_class) {
            ('\\', _) => literal(chars.next()?),
            ('[', false) | (']', true) => {
                in_class = !in_class;
                chars.next_if(|next| in_class && *next == '!').map_or(c.into(), |_| "[^".into())
            }
            ('-', true) => c.into(),
            ('*', false) => chars.next_if_eq(&'*').map_or_else(|| format!("{one}*"), |_| ".*".into()),
            ('?', false) => one.clone(),
            ('{', false) => {
                choices += 1;
                "(?:".into()
            }
            (',', false) if choices > 0 => "|".into(),
            ('}', false) if choices > 0 => {
                choices -= 1;
                ")".into()
            }
            _ => literal(c),
        };
    }
    Some(regex::compile(&format!("(?s)^{translated}$")).ok()?.is_match(text(&args[2])?).into())
}

fn marshal(args: &[Value]) -> Option<Value> {
    let json = args[0].to_json_str_compact().ok()?;
    Some(json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026").into())
}

fn is_match(args: &[Value]) -> Option<Value> {
    Some(pattern(&args[0])?.is_match(text(&args[1])?).into())
}

fn find(args: &[Value]) -> Option<Value> {
    Some(list(pattern(&args[0])?.find_iter(text(&args[1])?).take(limit(&args[2])?).map(|it| it.as_str())))
}

fn find_groups(args: &[Value]) -> Option<Value> {
    let pattern = pattern(&args[0])?;
    let matches = pattern.captures_iter(text(&args[1])?).take(limit(&args[2])?);
    Some(list(matches.map(|groups| list(groups.iter().map(|group| group.map_or("", |it| it.as_str()))))))
}

/// Go makes no empty piece for an empty match at either end.
fn split(args: &[Value]) -> Option<Value> {
    let (pattern, text) = (pattern(&args[0])?, text(&args[1])?);
    let (mut pieces, mut start) = (Vec::new(), 0);
    for found in pattern.find_iter(text).filter(|it| it.end() != 0 && it.start() != text.len()) {
        pieces.push(&text[start..found.start()]);
        start = found.end();
    }
    Some(list(pieces.into_iter().chain([&text[start..]])))
}
