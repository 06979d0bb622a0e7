//! Functions that take a regular expression, a wildcard or a range of versions.

use gatehouse_model::selector::wildcard;
use regex::NoExpand;
use regex_syntax::hir::{Class, Hir, HirKind};
use semver::Version;

use super::Call;
use crate::fault::{Eval, check_length};
use crate::val::Val;

pub fn wildcard_match<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    call.host.budget.match_texts(call.any(0), call.any(1))?;
    Ok(wildcard(call.text(0)?, &call.text_or_number(1)?).into())
}

pub fn regex_match<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let regex = gatehouse_cel::regex::compile(call.text(0)?).map_err(|why| call.fail(why))?;
    Ok(regex.is_match(&call.text_or_number(1)?).into())
}

/// With `expand`, `$1` in the replacement stands for a group.
pub fn regex_replace<'a>(call: &Call<'_, 'a>, expand: bool) -> Eval<Val<'a>> {
    let regex = gatehouse_cel::regex::compile(call.text(0)?).map_err(|why| call.fail(why))?;
    let (text, new) = (call.text_or_number(1)?, call.text_or_number(2)?);
    let groups = if expand { new.matches('$').count() } else { 0 };
    check_length(regex.find_iter(&text).count() * new.len() + groups * text.len())?;
    let replaced = if expand { regex.replace_all(&text, &*new) } else { regex.replace_all(&text, NoExpand(&new)) };
    Ok(replaced.into_owned().into())
}

/// A text that the expression matches. It is seeded by the expression, so that results can be compared between runs.
pub fn random<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let pattern = Some(call.text(0)?).filter(|pattern| !pattern.is_empty());
    let pattern = pattern.ok_or_else(|| call.fail("no pattern provided"))?;
    let regex = gatehouse_cel::regex::compile(pattern).map_err(|why| call.fail(why))?;
    let hir = regex_syntax::parse(regex.as_str()).map_err(|error| call.fail(error))?;
    let seed = pattern.bytes().fold(0u64, |seed, byte| seed.wrapping_mul(31).wrapping_add(byte.into()));
    let mut text = String::new();
    sample(call, &hir, &mut fastrand::Rng::with_seed(seed), &mut text)?;
    Ok(text.into())
}

fn sample(call: &Call<'_, '_>, hir: &Hir, rng: &mut fastrand::Rng, text: &mut String) -> Eval<()> {
    call.host.budget.spend(1)?;
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => text.push_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(class) => {
            let ranges: Vec<(char, char)> = match class {
                Class::Unicode(class) => class.iter().map(|range| (range.start(), range.end())).collect(),
                Class::Bytes(class) => class.iter().map(|range| (range.start().into(), range.end().into())).collect(),
            };
            let printable: Vec<char> = ranges.iter().flat_map(|(low, high)| *low.max(&' ')..=*high.min(&'~')).collect();
            text.extend(rng.choice(printable).or(ranges.first().map(|(low, _)| *low)));
        }
        HirKind::Repetition(repeat) => {
            for _ in 0..rng.u32(repeat.min..=repeat.max.unwrap_or(repeat.min.saturating_add(8))) {
                sample(call, &repeat.sub, rng, text)?;
            }
        }
        HirKind::Capture(group) => sample(call, &group.sub, rng, text)?,
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| sample(call, part, rng, text))?,
        HirKind::Alternation(options) => sample(call, &options[rng.usize(..options.len())], rng, text)?,
    }
    check_length(text.len())
}

/// Ranges are joined by `||`, and the bounds of one by spaces. A version that does not parse counts as 0.0.0.
pub fn semver_compare<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let version = Version::parse(call.text(0)?).unwrap_or(Version::new(0, 0, 0));
    let mut holds = false;
    for range in call.text(1)?.split("||") {
        let (mut inside, mut words) = (true, range.split_whitespace());
        while let Some(word) = words.next() {
            let (operator, bound) = word.split_at(word.find(|c: char| c.is_ascii_digit()).unwrap_or(word.len()));
            let bound = if bound.is_empty() { words.next().unwrap_or_default() } else { bound };
            inside &= satisfies(&version, operator, bound).ok_or_else(|| call.fail(format!("bad range {range:?}")))?;
        }
        holds |= inside;
    }
    Ok(holds.into())
}

fn satisfies(version: &Version, operator: &str, bound: &str) -> Option<bool> {
    let (below, above) = match bound.split('.').collect::<Vec<_>>()[..] {
        [major, "x", ..] => (version.major < major.parse().ok()?, version.major > major.parse().ok()?),
        [major, minor, "x"] => {
            let (series, own) = ((major.parse().ok()?, minor.parse().ok()?), (version.major, version.minor));
            (own < series, own > series)
        }
        _ => {
            let order = version.cmp_precedence(&Version::parse(bound).ok()?);
            (order.is_lt(), order.is_gt())
        }
    };
    match operator {
        "" | "=" | "==" => Some(!below && !above),
        "!" | "!=" => Some(below || above),
        "<" => Some(below),
        "<=" => Some(!above),
        ">" => Some(above),
        ">=" => Some(!below),
        _ => None,
    }
}
