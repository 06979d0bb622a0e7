//! Functions that encode, decode and hash.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::Digest;

use super::Call;
use crate::fault::{Eval, Fault};
use crate::val::Val;

pub fn base64_encode<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    Ok(STANDARD.encode(call.text(0)?).into())
}

pub fn base64_decode<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    // The library's error quotes a byte of the input, which may be a Secret's.
    let bytes =
        STANDARD.decode(call.text(0)?.replace(['\r', '\n'], "")).map_err(|_| call.fail("illegal base64 data"))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned().into())
}

pub fn digest<'a, D: Digest>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    Ok(D::digest(call.text(0)?).iter().map(|byte| format!("{byte:02x}")).collect::<String>().into())
}

pub fn parse_json<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    Ok(Val::owned(&serde_json::from_str(call.text(0)?).map_err(Fault::error)?))
}

pub fn parse_yaml<'a>(call: &Call<'_, 'a>) -> Eval<Val<'a>> {
    Ok(Val::owned(&crate::yaml(call.text(0)?).map_err(Fault::Error)?))
}
