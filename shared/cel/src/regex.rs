//! Regular expressions in Go's dialect, translated to the `regex` crate's and cached.

use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use foldhash::HashMap;
pub use regex::Regex;
use regex::RegexBuilder;

/// Patterns can come from the objects under test, so the cache must not grow with them.
const MAX_CACHED: usize = 2048;
const MAX_REPEAT: u32 = 1000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("error parsing regexp: {problem}: `{text}`")]
pub struct RegexError {
    problem: String,
    text: String,
}

type Translated<T = ()> = Result<T, RegexError>;

fn refuse<T>(problem: &str, text: &str) -> Translated<T> {
    Err(RegexError { problem: problem.to_owned(), text: text.to_owned() })
}

/// Compiles a pattern as Go's `regexp.Compile` reads it. Asking again for the same pattern is cheap.
pub fn compile(pattern: &str) -> Result<Arc<Regex>, RegexError> {
    static CACHE: LazyLock<RwLock<HashMap<String, Arc<Regex>>>> = LazyLock::new(RwLock::default);
    if let Some(compiled) = CACHE.read().unwrap_or_else(PoisonError::into_inner).get(pattern) {
        return Ok(compiled.clone());
    }
    let translated = Translator { rest: pattern, out: String::new() }.pattern()?;
    let compiled =
        Arc::new(RegexBuilder::new(&translated).octal(true).size_limit(1 << 26).build().or_else(|error| {
            // The message draws our translation, and ends with the cause.
            let message = error.to_string();
            let cause = match message.rsplit("error: ").next().unwrap_or_default() {
                "unclosed group" => "missing closing )",
                "unopened group" => "unexpected )",
                other => other,
            };
            refuse(cause, pattern)
        })?);
    let mut cache = CACHE.write().unwrap_or_else(PoisonError::into_inner);
    if cache.len() >= MAX_CACHED {
        cache.clear();
    }
    cache.insert(pattern.to_owned(), compiled.clone());
    Ok(compiled)
}

struct Translator<'p> {
    rest: &'p str,
    out: String,
}

/// What stands at one place in a pattern.
enum Atom {
    Char(char),
    /// Already in the `regex` crate's syntax.
    Class(String),
}

impl<'p> Translator<'p> {
    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn take(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).inspect(|rest| self.rest = rest).is_some()
    }

    fn since(&self, start: &'p str) -> &'p str {
        &start[..start.len() - self.rest.len()]
    }

    fn push(&mut self, atom: Atom) {
        match atom {
            Atom::Char(c) if c.is_ascii_alphanumeric() => self.out.push(c),
            Atom::Char(c) => self.out += &format!("\\x{{{:x}}}", u32::from(c)),
            Atom::Class(class) => self.out += &class,
        }
    }

    fn pattern(mut self) -> Translated<String> {
        let mut last_repeat = None;
        while !self.rest.is_empty() {
            let start = self.rest;
            if self.repetition()? {
                if let Some(first) = last_repeat.replace(start) {
                    return refuse("invalid nested repetition operator", self.since(first));
                }
                continue;
            }
            last_repeat = None;
            if self.take("\\Q") {
                let (quoted, rest) = self.rest.split_once("\\E").unwrap_or((self.rest, ""));
                self.rest = rest;
                quoted.chars().for_each(|c| self.push(Atom::Char(c)));
            } else if let Some((go, ours)) =
                [("\\b", "(?-u:\\b)"), ("\\B", "(?-u:\\B)"), ("\\A", "\\A"), ("\\z", "\\z")]
                    .into_iter()
                    .find(|(go, _)| self.rest.starts_with(go))
            {
                self.take(go);
                self.out += ours;
            } else if self.take("(?") {
                self.group(start)?;
            } else if self.take("[") {
                self.class(start)?;
            } else {
                match self.atom()? {
                    Atom::Char(c @ ('(' | ')' | '|' | '.' | '^' | '$')) if !start.starts_with('\\') => self.out.push(c),
                    atom => self.push(atom),
                }
            }
        }
        Ok(self.out)
    }

    /// Copies a repetition operator if one is next. In Go, a brace that starts none is a literal.
    fn repetition(&mut self) -> Translated<bool> {
        let start = self.rest;
        if let Some(inside) = start.strip_prefix('{') {
            let (counts, rest) = inside.split_at(inside.find(|c: char| !c.is_ascii_digit() && c != ',').unwrap_or(0));
            let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
            let (Ok(least), Ok(most), Some(rest)) =
                (least.parse::<u32>(), if most.is_empty() { least } else { most }.parse(), rest.strip_prefix('}'))
            else {
                return Ok(false);
            };
            self.rest = rest;
            if least > most || most > MAX_REPEAT {
                return refuse("invalid repeat count", self.since(start));
            }
        } else if !(self.take("*") || self.take("+") || self.take("?")) {
            return Ok(false);
        }
        self.take("?");
        if self.out.is_empty() || self.out.ends_with(['(', '|']) {
            return refuse("missing argument to repetition operator", self.since(start));
        }
        self.out.push_str(self.since(start));
        Ok(true)
    }

    /// What follows `(?`.
    fn group(&mut self, start: &'p str) -> Translated {
        if !self.rest.starts_with("<=") && !self.rest.starts_with("<!") && (self.take("P<") || self.take("<")) {
            let Some((name, rest)) = self.rest.split_once('>') else { return refuse("invalid named capture", start) };
            self.rest = rest;
            self.out += &format!("(?P<{name}>");
            return Ok(());
        }
        self.rest = self.rest.trim_start_matches(['i', 'm', 's', 'U', '-']);
        if !matches!(self.next(), Some(':' | ')')) {
            return refuse("invalid or unsupported Perl syntax", self.since(start));
        }
        self.out.push_str(self.since(start));
        Ok(())
    }

    /// What follows `[`. Go has no nested classes or set operators, and takes a stray `-` as itself.
    fn class(&mut self, start: &'p str) -> Translated {
        let opening = if self.take("^") { "[^" } else { "[" };
        self.out += opening;
        let first = self.rest;
        while self.rest.len() == first.len() || !self.take("]") {
            let member = self.rest;
            if member.is_empty() {
                return refuse("missing closing ]", start);
            }
            if let Some((_, rest)) = member.strip_prefix("[:").and_then(|named| named.split_once(":]")) {
                self.rest = rest;
                self.out.push_str(self.since(member));
                continue;
            }
            let low = self.atom()?;
            if let Atom::Char(from) = low
                && self.rest.len() > 1
                && !self.rest.starts_with("-]")
                && self.take("-")
            {
                match self.atom()? {
                    Atom::Char(to) if from <= to => {
                        self.push(low);
                        self.out.push('-');
                        self.push(Atom::Char(to));
                    }
                    _ => return refuse("invalid character class range", self.since(member)),
                }
            } else {
                self.push(low);
            }
        }
        self.out.push(']');
        Ok(())
    }

    /// A character or an escape. Go's `\d`, `\w` and `\s` are ASCII only.
    fn atom(&mut self) -> Translated<Atom> {
        let start = self.rest;
        if !self.take("\\") {
            return Ok(Atom::Char(self.next().unwrap_or_default()));
        }
        let Some(letter) = self.next() else { return refuse("trailing backslash at end of expression", "") };
        let perl = |set| Atom::Class(format!("[{}{set}]", if letter.is_uppercase() { "^" } else { "" }));
        let code = match letter {
            'd' | 'D' => return Ok(perl("0-9")),
            'w' | 'W' => return Ok(perl("0-9A-Za-z_")),
            's' | 'S' => return Ok(perl("\\t\\n\\f\\r ")),
            'p' | 'P' => {
                let name = self.braced_or(1);
                let negated = (letter == 'P') != name.starts_with('^');
                let (letter, name) = (if negated { 'P' } else { 'p' }, name.trim_start_matches('^'));
                return Ok(Atom::Class(format!("\\{letter}{{{name}}}")));
            }
            'x' => u32::from_str_radix(self.braced_or(2), 16).ok(),
            '0'..='7' => {
                let more = self.rest.bytes().take(2).take_while(|digit| (b'0'..=b'7').contains(digit)).count();
                self.rest = &self.rest[more..];
                // A lone digit would be a backreference.
                u32::from_str_radix(&self.since(start)[1..], 8).ok().filter(|_| letter == '0' || more > 0)
            }
            c if c.is_ascii() && !c.is_ascii_alphanumeric() => Some(c.into()),
            c => "abtnvfr".find(c).filter(|_| c != 'b').map(|index| 7 + index as u32),
        };
        code.and_then(char::from_u32)
            .map_or_else(|| refuse("invalid escape sequence", self.since(start)), |c| Ok(Atom::Char(c)))
    }

    /// Takes `{text}`, or else that many bytes.
    fn braced_or(&mut self, count: usize) -> &'p str {
        let braced = self.rest.strip_prefix('{').and_then(|inside| inside.split_once('}'));
        let (text, rest) = braced.or_else(|| self.rest.split_at_checked(count)).unwrap_or(("", self.rest));
        self.rest = rest;
        text
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::compile;

    #[test]
    fn reads_gos_dialect() {
        let cases = [
            (r"^[\w-.]+$", "a-b.c", "é"),
            (r"^\d+$", "12", "١٢"),
            (r"^a{b$", "a{b", "ab"),
            (r"^a{,2}$", "a{,2}", "aa"),
            (r"^\Qa.*\E+$", "a.**", "abb"),
            (r"^[a&&b[]+$", "&[", "c"),
            (r"^[]a-]+$", "]-", "b"),
            (r"^[+--]$", ",", "a"),
            (r"^\<\/\>$", "</>", ""),
            (r"(?i)^[[:alpha:]]\pL\p{^Greek}\x41\101\t$", "aébaA\t", "aéαaA\t"),
            (r"\bé", "aé", " é"),
            (r"^(?P<x>a{1,2}?)(?:b|\.)$", "aa.", "aac"),
        ];
        for (pattern, yes, no) in cases {
            let regex = compile(pattern).unwrap();
            assert!(regex.is_match(yes) && !regex.is_match(no), "{pattern}");
        }
    }

    #[test]
    fn refuses_what_go_refuses() {
        for pattern in ["(?=a)", "(?<!a)", r"(a)\1", "a**", "*a", "a{1001}", "[a", "(a", r"\Z", "(?x)a", "[z-a]", "\\"]
        {
            assert!(compile(pattern).is_err(), "{pattern}");
        }
        assert_eq!(compile("(a").unwrap_err().to_string(), "error parsing regexp: missing closing ): `(a`");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn no_pattern_panics_and_quoted_text_matches_itself(text in r"[\\\[\]{}()?*+|^$.,:<>é01PQxpdw-]{0,10}") {
            let _ = compile(&text);
            let quoted = format!(r"^\Q{text}\E$");
            prop_assert!(compile(&quoted).unwrap().is_match(&text));
        }
    }
}
