//! The certificates in a webhook's `caBundle`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use x509_parser::pem::Pem;

/// When each ends. Empty if the bundle holds no certificate that can be read.
pub fn expiries(bundle: &str) -> Vec<Timestamp> {
    let pem = STANDARD.decode(bundle.split_whitespace().collect::<String>()).unwrap_or_default();
    // Year 9999 is a common way to write "never", and is past the last day that a Timestamp holds.
    let end = |block: Pem| {
        Some(
            Timestamp::from_second(block.parse_x509().ok()?.validity().not_after.timestamp()).unwrap_or(Timestamp::MAX),
        )
    };
    Pem::iter_from_buffer(&pem).map_while(Result::ok).filter_map(end).collect()
}
