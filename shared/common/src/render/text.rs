//! Keeps names and messages from being taken for escapes, markup, formulas or shell.

use std::borrow::Cow;

/// One line for a terminal. Line breaks and tabs become spaces, and other controls are spelt out, as in `\u{1b}`.
pub fn safe(text: &str) -> Cow<'_, str> {
    replace(text, is_unsafe, spell_out)
}

/// As [`safe`], keeping line breaks and tabs.
pub fn safe_lines(text: &str) -> Cow<'_, str> {
    replace(text, |c| c != '\n' && c != '\t' && is_unsafe(c), spell_out)
}

/// One word for a POSIX shell, quoted only if it must be.
pub fn quote(word: &str) -> Cow<'_, str> {
    let is_bare = |c: char| c.is_ascii_alphanumeric() || "-_./:=@,+%".contains(c);
    if !word.is_empty() && !word.starts_with('=') && word.chars().all(is_bare) {
        return word.into();
    }
    // Controls act on the terminal even inside quotes, so they are spelt out.
    format!("'{}'", safe(word).replace('\'', r"'\''")).into()
}

/// A command that can be pasted into a shell.
pub fn command<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    words.into_iter().map(|word| quote(word.as_ref()).into_owned()).collect::<Vec<_>>().join(" ")
}

/// Inline Markdown on one line, fit for a table cell. It makes no image, tag, mention or disguised link.
pub fn markdown(text: &str) -> Cow<'_, str> {
    let is_markup = |c| matches!(c, '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '#' | '$' | '@');
    replace(
        text,
        |c| is_markup(c) || is_unsafe(c),
        |c, out| match c {
            '\n' => out.push_str("<br>"),
            '<' => out.push_str("&lt;"),
            // GitHub notifies `@name` even after a backslash, but not across a joiner.
            '@' => out.push_str("@&#8288;"),
            c if is_markup(c) => out.extend(['\\', c]),
            c => spell_out(c, out),
        },
    )
}

/// Text or an attribute's value for XML and HTML.
pub fn xml(text: &str) -> Cow<'_, str> {
    replace(
        text,
        |c| matches!(c, '&' | '<' | '>' | '"' | '\'') || is_unsafe(c),
        |c, out| match c {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '"' => out.push_str("&quot;"),
            '\'' => out.push_str("&#39;"),
            '\n' => out.push_str("&#10;"),
            c => spell_out(c, out),
        },
    )
}

/// A cell that a spreadsheet will not run as a formula. Quoting is left to the CSV writer.
pub fn csv_cell(text: &str) -> Cow<'_, str> {
    let text = safe_lines(text);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && text.parse::<i64>().is_err();
    if is_formula { format!("'{text}").into() } else { text }
}

/// `1 policy`, `2 policies`.
pub fn count(number: usize, noun: &str) -> String {
    match noun.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        _ if number == 1 => format!("1 {noun}"),
        Some(stem) => format!("{number} {stem}ies"),
        None if noun.ends_with(['s', 'x']) || noun.ends_with("ch") => format!("{number} {noun}es"),
        None => format!("{number} {noun}s"),
    }
}

/// Controls, the marks that reorder text, and what XML forbids.
pub(super) fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

fn spell_out(c: char, out: &mut String) {
    match c {
        '\n' | '\t' => out.push(' '),
        '\r' => {}
        c => out.extend(c.escape_unicode()),
    }
}

fn replace(text: &str, picks: impl Fn(char) -> bool, with: impl Fn(char, &mut String)) -> Cow<'_, str> {
    let Some(first) = text.find(&picks) else { return text.into() };
    let mut out = text[..first].to_owned();
    for c in text[first..].chars() {
        if picks(c) { with(c, &mut out) } else { out.push(c) }
    }
    out.into()
}
