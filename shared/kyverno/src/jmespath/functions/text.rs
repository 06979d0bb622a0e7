//! Functions on text.

use std::net::IpAddr;

use super::Call;
use crate::fault::{Eval, Fault, check_length};
use crate::image::Image;
use crate::val::Val;

pub fn join<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let separator = call.text(0)?;
    call.whole(1)?;
    let items: Vec<Val<'a>> = call.list(1)?.iter().collect();
    let texts: Option<Vec<&str>> = items.iter().map(Val::as_str).collect();
    let texts = texts.ok_or_else(|| call.wrong_type(1, &["array[string]"]))?;
    check_length(texts.iter().map(|text| text.len() + separator.len()).sum())?;
    Ok(texts.join(separator).into())
}

/// Replaces the first `count` matches, or all of them if it is negative.
pub fn replace<'a>(call: &Call<'_, 'a>, count: f64) -> Eval<Val<'a>> {
    let (text, old, new) = (call.text(0)?, call.text(1)?, call.text(2)?);
    let count = if count < 0.0 { usize::MAX } else { count as usize };
    check_length(text.matches(old).take(count).count().saturating_mul(new.len()))?;
    Ok(text.replacen(old, new, count).into())
}

pub fn split<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let (text, separator) = (call.text(0)?, call.text(1)?);
    call.host.budget.spend(text.matches(separator).count())?;
    Ok(match separator {
        "" => Val::list(text.chars().map(String::from)),
        _ => Val::list(text.split(separator).map(String::from)),
    })
}

pub fn trim<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let cut: std::collections::BTreeSet<char> = call.text(1)?.chars().collect();
    Ok(call.text(0)?.trim_matches(|c| cut.contains(&c)).to_owned().into())
}

pub fn trim_prefix<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let text = call.text(0)?;
    Ok(text.strip_prefix(call.text(1)?).unwrap_or(text).to_owned().into())
}

pub fn to_boolean<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let text = call.text(0)?;
    let flag = text.to_lowercase().parse::<bool>().map(Val::from);
    flag.map_err(|_| call.fail(format!("lowercase argument must be 'true' or 'false' (provided: '{text}')")))
}

pub fn image_normalize<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    Ok(Image::parse(call.text(0)?, call.host.settings).map_err(|why| call.fail(why))?.reference().into())
}

pub fn is_external_url<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    let url = url::Url::parse(call.text(0)?).map_err(|error| call.fail(error))?;
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<IpAddr>().map(|address| address.to_canonical()) {
        Ok(IpAddr::V4(address)) => Ok((!address.is_loopback() && !address.is_private()).into()),
        Ok(IpAddr::V6(address)) => Ok((!address.is_loopback() && !address.is_unique_local()).into()),
        Err(_) if host == "localhost" => Ok(false.into()),
        Err(_) => Err(Fault::Unknown(format!("is_external_url looks up {host} in the cluster's DNS"))),
    }
}
