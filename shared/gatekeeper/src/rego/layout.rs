//! Spells out two layouts that OPA reads and regorus does not. Line numbers stay as they were.
//!
//! - `head { a } { b }` is two rules with one head. regorus refuses it for sets and loses the head's value otherwise.
//! - A line that starts with `(` is a new statement. regorus reads it as a call of the line before.

use std::num::NonZeroU32;

use regorus::Source;
use regorus::unstable::{Lexer, Token, TokenKind};

use super::splice;

/// Words after which an expression or a name must follow.
const CONNECTIVES: [&str; 11] =
    ["as", "contains", "default", "else", "every", "if", "import", "in", "not", "some", "with"];

pub fn spell_out(name: &str, text: &str) -> anyhow::Result<String> {
    let tokens = tokens(name, text)?;
    let (mut edits, mut depth) = (Vec::new(), 0usize);
    // Where the rule being read starts, its head once that is over, and whether the last top-level brace was a body's.
    let (mut rule, mut head, mut in_body) = (0, None, false);
    for index in 1..tokens.len() {
        let (Token(kind, span), before) = (&tokens[index], &tokens[index - 1]);
        let after_operand = ends_operand(&tokens[..index]);
        let starts_statement = after_operand && span.line > before.1.line;
        let here = span.start as usize..span.start as usize;
        match symbol(&tokens[index]) {
            "(" if starts_statement && depth > 0 => edits.push((here, ";".to_owned())),
            "{" if depth == 0 && in_body && symbol(before) == "}" => edits.extend(head.clone().map(|it| (here, it))),
            "{" if depth == 0 => {
                in_body = after_operand || matches!(before.1.text(), "if" | "else");
                head = head.or_else(|| in_body.then(|| one_line(text, &tokens[rule..index])));
            }
            _ if depth == 0
                && starts_statement
                && *kind == TokenKind::Ident
                && !matches!(span.text(), "else" | "if" | "contains") =>
            {
                (rule, head, in_body) = (index, None, false);
            }
            _ => {}
        }
        match symbol(&tokens[index]) {
            "(" | "[" | "{" | "set(" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(splice(text, edits))
}

fn tokens(name: &str, text: &str) -> anyhow::Result<Vec<Token>> {
    let source = Source::from_contents(name.into(), text.into())?;
    let mut lexer = Lexer::new(&source);
    lexer.set_max_col(NonZeroU32::MAX);
    std::iter::repeat_with(|| lexer.next_token())
        .take_while(|token| !matches!(token, Ok(Token(TokenKind::Eof, _))))
        .collect()
}

/// The text, unless it is that of a string.
fn symbol(Token(kind, span): &Token) -> &str {
    if matches!(kind, TokenKind::String | TokenKind::RawString) { "" } else { span.text() }
}

fn ends_operand(tokens: &[Token]) -> bool {
    match tokens {
        [.., dot, Token(TokenKind::Ident, _)] if symbol(dot) == "." => true,
        [.., word @ Token(TokenKind::Ident, _)] => !CONNECTIVES.contains(&symbol(word)) && symbol(word) != "set(",
        [.., mark @ Token(TokenKind::Symbol, _)] => matches!(symbol(mark), ")" | "]" | "}"),
        _ => true,
    }
}

/// The tokens without the comments and line breaks between them.
fn one_line(text: &str, tokens: &[Token]) -> String {
    let (mut line, mut last) = (String::new(), 0);
    for Token(kind, span) in tokens {
        let quotes = usize::from(matches!(kind, TokenKind::String | TokenKind::RawString));
        let (start, end) = (span.start as usize - quotes, span.end as usize + quotes);
        line.extend([if start > last { " " } else { "" }, &text[start..end]]);
        last = end;
    }
    line + " "
}
