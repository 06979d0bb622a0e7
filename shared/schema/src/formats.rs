//! The string formats of a CRD's schema.

use std::net::{Ipv4Addr, Ipv6Addr};

use crate::decode::decode_bytes;

/// Any text is of a format that is not listed here.
pub fn holds(format: &str, text: &str) -> bool {
    match format {
        "date-time" | "datetime" => text.parse::<jiff::Timestamp>().is_ok(),
        "date" => text.len() == 10 && text.parse::<jiff::civil::Date>().is_ok(),
        "byte" => !text.is_empty() && decode_bytes(text).is_some(),
        "ipv4" => text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "cidr" => text.parse::<ipnet::IpNet>().is_ok(),
        "uuid" => text.replace('-', "").len() == 32 && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit()),
        "uri" => {
            let is_scheme = |scheme: &str| scheme.starts_with(char::is_alphabetic) && is_made_of(scheme, "+-.");
            text == "*" || text.starts_with('/') || text.split_once(':').is_some_and(|(scheme, _)| is_scheme(scheme))
        }
        "email" => text.rsplit_once('@').is_some_and(|(user, host)| !user.is_empty() && !host.is_empty()),
        "hostname" => {
            let is_label = |label: &str| label.len() < 64 && !label.starts_with('-') && is_made_of(label, "-");
            let ends_in_word =
                text.rsplit_once('.').is_none_or(|(_, last)| last.len() > 1 && last.chars().all(char::is_alphabetic));
            text.len() < 256 && text.split('.').all(is_label) && ends_in_word
        }
        "mac" => {
            text.split([':', '-', '.']).all(|part| matches!(part.len(), 2 | 4) && u16::from_str_radix(part, 16).is_ok())
                && text.len() > 13
        }
        // Go's form, or a number and a unit in words anywhere in the text.
        "duration" => {
            let mut after_numbers = text.split(|c: char| c.is_ascii_digit()).skip(1);
            text == "0"
                || after_numbers
                    .any(|rest| rest.trim_start().to_lowercase().starts_with(['n', 'u', 'µ', 'm', 's', 'h', 'd', 'w']))
        }
        _ => true,
    }
}

fn is_made_of(text: &str, signs: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || signs.contains(c))
}
