//! IP addresses and CIDR ranges.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::{Call, Error, Function as F, Result, Type as T, Value, opaque};

opaque!(IpAddr, IP, "net.IP");
opaque!(IpNet, CIDR, "net.CIDR");

pub(super) const FUNCTIONS: &[F] = &[
    F::global("ip", &[T::String], IP, |c| address(c, 0).map(Value::opaque)),
    F::global("isIP", &[T::String], T::Bool, |c| Ok(address(c, 0).is_ok().into())),
    F::global("ip.isCanonical", &[T::String], T::Bool, |c| Ok((address(c, 0)?.to_string() == c.str(0)).into())),
    F::method("family", &[IP], T::Int, |c| Ok(Value::Int(if address(c, 0)?.is_ipv4() { 4 } else { 6 }))),
    F::method("isUnspecified", &[IP], T::Bool, |c| Ok(address(c, 0)?.is_unspecified().into())),
    F::method("isLoopback", &[IP], T::Bool, |c| Ok(address(c, 0)?.is_loopback().into())),
    F::method("isLinkLocalUnicast", &[IP], T::Bool, |c| Ok(is_link_local(address(c, 0)?).into())),
    F::method("isLinkLocalMulticast", &[IP], T::Bool, |c| {
        Ok(Value::Bool(match address(c, 0)? {
            IpAddr::V4(ip) => ip.octets()[..3] == [224, 0, 0],
            IpAddr::V6(ip) => ip.segments()[0] & 0xff0f == 0xff02,
        }))
    }),
    F::method("isGlobalUnicast", &[IP], T::Bool, |c| {
        let ip = address(c, 0)?;
        let special = ip.is_unspecified() || ip.is_loopback() || ip.is_multicast() || is_link_local(ip);
        Ok((!special && ip != IpAddr::from([255; 4])).into())
    }),
    F::global("cidr", &[T::String], CIDR, |c| range(c, 0).map(Value::opaque)),
    F::global("isCIDR", &[T::String], T::Bool, |c| Ok(range(c, 0).is_ok().into())),
    F::method("containsIP", &[CIDR, T::Any], T::Bool, |c| Ok(range(c, 0)?.contains(&address(c, 1)?).into())),
    F::method("containsCIDR", &[CIDR, T::Any], T::Bool, |c| Ok(range(c, 0)?.contains(&range(c, 1)?).into())),
    F::method("ip", &[CIDR], IP, |c| Ok(Value::opaque(range(c, 0)?.addr()))),
    F::method("masked", &[CIDR], CIDR, |c| Ok(Value::opaque(range(c, 0)?.trunc()))),
    F::method("prefixLength", &[CIDR], T::Int, |c| Ok(Value::Int(range(c, 0)?.prefix_len().into()))),
];

pub(super) fn to_text(value: &Value<'_>) -> Option<String> {
    value.downcast().map(IpAddr::to_string).or_else(|| value.downcast().map(IpNet::to_string))
}

fn is_link_local(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    }
}

fn parse_address(text: &str) -> Result<IpAddr> {
    match text.parse() {
        Ok(IpAddr::V6(ip)) if ip.to_ipv4_mapped().is_some() => {
            Err(Error::failed(format!("IPv4-mapped IPv6 address {text:?} is not allowed")))
        }
        Ok(ip) => Ok(ip),
        Err(_) => {
            let cause = format!("ParseAddr({text:?}): unable to parse IP");
            Err(Error::failed(format!("IP Address {text:?} parse error during conversion from string: {cause}")))
        }
    }
}

fn address(call: &Call<'_, '_>, index: usize) -> Result<IpAddr> {
    call.args[index].as_str().map_or_else(|| call.opaque(index).copied(), parse_address)
}

fn range(call: &Call<'_, '_>, index: usize) -> Result<IpNet> {
    let Some(text) = call.args[index].as_str() else { return call.opaque(index).copied() };
    let parsed = text.split_once('/').and_then(|(ip, bits)| {
        let length = bits.parse().ok().filter(|length: &u8| length.to_string() == bits)?;
        IpNet::new(parse_address(ip).ok()?, length).ok()
    });
    const PREFIX: &str = "network address parse error during conversion from string";
    let cause = if text.contains('/') { "bad address or prefix length" } else { "no '/'" };
    parsed.ok_or_else(|| Error::failed(format!("{PREFIX}: {PREFIX}: netip.ParsePrefix({text:?}): {cause}")))
}
