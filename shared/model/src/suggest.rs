//! "Did you mean" for misspelt names.

/// The nearest candidate, if it is near enough to be a slip.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let scored = candidates.into_iter().map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name));
    scored.filter(|(distance, _)| *distance <= (typed.len() / 4).clamp(1, 3)).min().map(|(_, name)| name)
}

/// ` (did you mean "x"?)`, or nothing.
pub fn hint<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, candidates).map(|name| format!(" (did you mean {name:?}?)")).unwrap_or_default()
}
