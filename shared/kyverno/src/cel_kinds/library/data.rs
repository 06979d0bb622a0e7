//! Hashes, encodings, time, and other functions of plain data.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use gatehouse_cel::{Call, Error, Function as F, NO_OVERLOAD, Result, Type as T, Value};
use gatehouse_model::UserInfo;
use jiff::Timestamp;
use sha2::Digest;

const S: T = T::String;

pub const FUNCTIONS: &[F] = &[
    F::global("md5", &[S], S, digest::<md5::Md5>),
    F::global("sha1", &[S], S, digest::<sha1::Sha1>),
    F::global("sha256", &[S], S, digest::<sha2::Sha256>),
    F::global("base64.encode", &[T::Bytes], S, |c| Ok(STANDARD.encode(c.bytes(0)).into())),
    // The library's error quotes a byte of the input, which may be a Secret's.
    F::global("base64.decode", &[S], T::Bytes, |c| {
        let bytes = STANDARD_NO_PAD.decode(c.str(0).replace(['\r', '\n'], "").trim_end_matches('='));
        bytes.map(|bytes| Value::Bytes(bytes.into())).map_err(|_| Error::failed("illegal base64 data"))
    }),
    F::global("json.unmarshal", &[S], T::Any, |c| Ok(floats(&serde_json::from_str(c.str(0)).map_err(Error::failed)?))),
    F::global("yaml.parse", &[S], T::Any, |c| {
        let documents = gatehouse_manifest::documents("yaml.parse", c.str(0)).map_err(Error::failed)?;
        Ok(documents.first().map_or(Value::Null, |document| floats(&document.value)))
    }),
    F::global("parseServiceAccount", &[S], T::Any, |c| {
        let user = UserInfo { username: c.str(0).into(), ..UserInfo::default() };
        let (namespace, name) = user.service_account_name().unwrap_or_default();
        Ok(Value::map([("Namespace", Value::text(namespace)), ("Name", Value::text(name))]))
    }),
    F::global("listObjToMap", &[T::List, T::List, S, S], T::Map, list_to_map),
    F::global("time.now", &[], T::Timestamp, |_| Ok(Value::Timestamp(Timestamp::now()))),
    F::global("time.toCron", &[T::Timestamp], S, |c| match &c.args[0] {
        Value::Timestamp(instant) => Ok(instant.strftime("%-M %-H %-d %-m %w").to_string().into()),
        _ => Err(NO_OVERLOAD),
    }),
    F::global("time.truncate", &[T::Timestamp, T::Duration], T::Timestamp, truncate),
];

fn digest<'a, D: Digest>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    Ok(D::digest(call.str(0)).iter().map(|byte| format!("{byte:02x}")).collect::<String>().into())
}

/// Go reads every number as a float.
fn floats<'a>(json: &serde_json::Value) -> Value<'a> {
    match json {
        serde_json::Value::Number(number) => number.as_f64().unwrap_or_default().into(),
        serde_json::Value::Array(items) => Value::list(items.iter().map(floats)),
        serde_json::Value::Object(entries) => {
            Value::map(entries.iter().map(|(key, value)| (key.clone(), floats(value))))
        }
        other => Value::copied(other),
    }
}

fn list_to_map<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    let (keys, values) = (call.list(0)?, call.list(1)?);
    if keys.len() != values.len() {
        let lengths = format!("list1: {}, list2: {}", keys.len(), values.len());
        return Err(Error::failed(format!("listObjToMap must take lists of equal length. {lengths}")));
    }
    let field = |item: Value<'a>, name: &Value<'a>| match item {
        Value::Map(map) => Ok(map.get(name).unwrap_or(Value::Null)),
        other => Err(other.mismatch()),
    };
    let entries = keys.iter().zip(values.iter()).map(|(key, value)| match field(key, &call.args[2])? {
        Value::String(key) => Ok((key.to_string(), field(value, &call.args[3])?)),
        other => Err(other.mismatch()),
    });
    Ok(Value::map(entries.collect::<Result<Vec<_>>>()?))
}

/// Go counts the multiples from the year 1.
fn truncate<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    const YEAR_ONE_TO_EPOCH: i128 = 62_135_596_800 * 1_000_000_000;
    let [Value::Timestamp(instant), Value::Duration(step)] = call.args else { return Err(NO_OVERLOAD) };
    let nanos = instant.as_nanosecond();
    let excess = (nanos + YEAR_ONE_TO_EPOCH).rem_euclid((*step).max(1).into());
    Timestamp::from_nanosecond(nanos - excess).map(Value::Timestamp).map_err(Error::failed)
}
