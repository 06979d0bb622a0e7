//! Documents that hold `{{ variables }}` and `$(references)`.

use std::ops::Range;

use serde_json::Value;

use crate::context::Scope;
use crate::fault::{Eval, Fault, check_length, past_limit};
use crate::field::{Field, Read};
use crate::jmespath::Query;
use crate::path::{Path, Segment};
use crate::reference;
use crate::val::Val;

/// A variable's value may hold variables itself, and even name itself.
const MAX_ROUNDS: usize = 32;

#[derive(Debug)]
pub enum Template {
    Fixed(Val<'static>),
    Text(Box<Text>),
    List(Vec<Template>),
    Map(Vec<(Template, Template)>),
    /// A reference that leads nowhere, which Kyverno reports only when the rule runs.
    Broken(String),
}

#[derive(Debug)]
pub struct Text {
    source: String,
    /// The innermost ones. Those around them can be parsed only once these have values.
    variables: Vec<Variable>,
    pointer: String,
}

#[derive(Debug)]
struct Variable {
    span: Range<usize>,
    query: Query,
    /// `{{- x }}`: variables in its value are left alone.
    shallow: bool,
}

/// The end of the variable that opens at `start`. It may hold single braces, but not another variable.
fn variable_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut inside_braces = false;
    for (at, byte) in bytes.iter().enumerate().skip(start + 2) {
        match (byte, inside_braces) {
            (b'{', true) => return None,
            (b'{', false) | (b'}', true) => inside_braces = !inside_braces,
            (b'}', false) => return (bytes.get(at + 1) == Some(&b'}')).then_some(at + 2),
            _ => {}
        }
    }
    None
}

/// `{{ @ }}` is the value that the object has at the place where the variable stands.
fn own_place(path: &Path<'_>) -> String {
    let step = |segment| match segment {
        Segment::Key(key) => format!(".{}", Value::from(key)),
        Segment::Index(index) => format!("[{index}]"),
    };
    format!("(target || request.object){}", path.segments().into_iter().skip(2).map(step).collect::<String>())
}

fn variables(text: &str, path: &Path<'_>) -> Result<Vec<Variable>, String> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(start) = text[from..].find("{{").map(|at| from + at) {
        from = start + 1;
        let Some(end) = variable_end(text.as_bytes(), start).filter(|_| !text[..start].ends_with('\\')) else {
            continue;
        };
        let inner = text[start + 2..end - 2].trim();
        let query = match inner.strip_prefix('-').unwrap_or(inner).trim() {
            "@" => Query::parse(&own_place(path)),
            query => Query::parse(query),
        };
        found.push(Variable { span: start..end, query: query?, shallow: inner.starts_with('-') });
        from = end;
    }
    Ok(found)
}

impl Text {
    fn render<'a>(&self, scope: &Scope<'a>, round: usize) -> Eval<Val<'a>> {
        if round > MAX_ROUNDS {
            return Err(past_limit("variables within variables", MAX_ROUNDS));
        }
        let (mut text, mut copied) = (String::new(), 0);
        for Variable { span, query, shallow } in &self.variables {
            let failed =
                |fault: Fault| fault.during(format_args!("failed to resolve {} at path {}", query.text, self.pointer));
            let value = scope.variable(query).map_err(failed)?;
            let holds_braces = scope.budget().read(&value)?;
            if span.len() == self.source.len() {
                return match value {
                    Val::List(_) | Val::Map(_) if holds_braces => {
                        let inner = Template::build(&value.to_json(), None, &Path::default());
                        inner.map_err(|(_, why)| Fault::Error(why))?.render_round(scope, round + 1)
                    }
                    value => Ok(value),
                };
            }
            let value = value.to_text();
            check_length(text.len() + value.len())?;
            text.push_str(&self.source[copied..span.start]);
            if *shallow {
                text.push_str(&value.replace("{{", "\\{{"))
            } else {
                text.push_str(&value)
            }
            copied = span.end;
        }
        text.push_str(&self.source[copied..]);
        let finished = self.variables.last().is_some_and(|variable| variable.shallow);
        let variables = if finished { Vec::new() } else { variables(&text, &Path::default()).map_err(Fault::Error)? };
        if variables.is_empty() {
            return Ok(text.replace("\\{{", "{{").into());
        }
        scope.budget().spend(text.len())?;
        Self { source: text, variables, pointer: self.pointer.clone() }.render(scope, round + 1)
    }
}

impl Template {
    pub fn read(field: &Field<'_>) -> Read<Self> {
        Self::read_at(field, &Path::default())
    }

    /// `path` is where Kyverno takes the document to be, which shows in messages and decides what `{{ @ }}` is.
    pub fn read_at(field: &Field<'_>, path: &Path<'_>) -> Read<Self> {
        Self::build(field.value, Some((field.value, path.segments().len())), path).map_err(|(place, why)| {
            let below = place.strip_prefix(&path.field()).unwrap_or(&place);
            let dot = if below.is_empty() || below.starts_with(['.', '[']) { "" } else { "." };
            field.object.error(Some(&format!("{}{dot}{below}", field.path)), why)
        })
    }

    /// For text that exists only while a rule runs.
    pub fn of_text(text: &str) -> Eval<Self> {
        Self::build(&text.into(), None, &Path::default()).map_err(|(_, why)| Fault::Error(why))
    }

    /// References are resolved in `document`, which stands that many segments deep. `Err` has the field and the cause.
    fn build(value: &Value, document: Option<(&Value, usize)>, path: &Path<'_>) -> Result<Self, (String, String)> {
        let text = |source: &str| -> Result<Self, (String, String)> {
            let resolved =
                document.map_or(Ok(source.to_owned()), |document| reference::resolve(source, document, path));
            let source = match resolved {
                Ok(source) => source,
                Err(why) => return Ok(Self::Broken(why)),
            };
            Ok(match variables(&source, path).map_err(|why| (path.field(), why))? {
                none if none.is_empty() => Self::Fixed(source.replace("\\{{", "{{").into()),
                variables => Self::Text(Text { source, variables, pointer: path.pointer() }.into()),
            })
        };
        Ok(match value {
            Value::String(source) => text(source)?,
            Value::Array(items) => {
                let items =
                    items.iter().enumerate().map(|(index, item)| Self::build(item, document, &path.index(index)));
                let items: Vec<Self> = items.collect::<Result<_, _>>()?;
                let fixed: Option<Vec<_>> = items.iter().map(|item| item.fixed().cloned()).collect();
                fixed.map_or(Self::List(items), |items| Self::Fixed(Val::list(items)))
            }
            Value::Object(map) => {
                let entries =
                    map.iter().map(|(key, value)| Ok((text(key)?, Self::build(value, document, &path.key(key))?)));
                let entries: Vec<(Self, Self)> = entries.collect::<Result<_, (String, String)>>()?;
                let fixed = |(key, value): &(Self, Self)| Some((key.fixed()?.printed(), value.fixed()?.clone()));
                let fixed: Option<Vec<_>> = entries.iter().map(fixed).collect();
                fixed.map_or(Self::Map(entries), |entries| Self::Fixed(Val::map(entries)))
            }
            scalar => Self::Fixed(Val::owned(scalar)),
        })
    }

    /// The value, if it has no variables.
    pub fn fixed(&self) -> Option<&Val<'static>> {
        if let Self::Fixed(value) = self { Some(value) } else { None }
    }

    pub fn render<'a>(&self, scope: &Scope<'a>) -> Eval<Val<'a>> {
        self.render_round(scope, 0)
    }

    fn render_round<'a>(&self, scope: &Scope<'a>, round: usize) -> Eval<Val<'a>> {
        match self {
            Self::Fixed(value) => Ok(value.clone()),
            Self::Broken(why) => Err(Fault::Error(why.clone())),
            Self::Text(text) => text.render(scope, round),
            Self::List(items) => {
                items.iter().map(|item| item.render_round(scope, round)).collect::<Eval<Vec<_>>>().map(Val::list)
            }
            Self::Map(entries) => {
                let entry = |(key, value): &(Self, Self)| match (key.render_round(scope, round)?, key) {
                    (Val::Text(key), _) => Ok((key, value.render_round(scope, round)?)),
                    (Val::Null, Self::Text(text)) => {
                        Ok((text.source.clone().into(), value.render_round(scope, round)?))
                    }
                    _ => Err(Fault::error("expected string after substituting variables in key")),
                };
                entries.iter().map(entry).collect::<Eval<Vec<_>>>().map(Val::map)
            }
        }
    }
}

/// Something that is compiled from a document: once, or on each use if the document has variables.
#[derive(Debug)]
pub enum Prepared<T> {
    Ready(T),
    Late(Template),
}

pub trait Prepare: Sized {
    fn prepare(document: &Val<'_>) -> Result<Self, String>;
}

impl Prepare for Query {
    fn prepare(document: &Val<'_>) -> Result<Self, String> {
        Self::parse(document.as_str().ok_or("jmespath value must be a string")?)
    }
}

impl<T: Prepare> Prepared<T> {
    pub fn read(field: &Field<'_>) -> Read<Self> {
        Self::read_at(field, &Path::default())
    }

    pub fn read_at(field: &Field<'_>, path: &Path<'_>) -> Read<Self> {
        match Template::read_at(field, path)? {
            Template::Fixed(document) => T::prepare(&document).map(Self::Ready).map_err(|why| field.error(why)),
            template => Ok(Self::Late(template)),
        }
    }

    /// Fails only if the document cannot be rendered and compiled.
    pub fn with<R>(&self, scope: &Scope<'_>, using: impl FnOnce(&T) -> R) -> Eval<R> {
        match self {
            Self::Ready(ready) => Ok(using(ready)),
            Self::Late(template) => Ok(using(&T::prepare(&template.render(scope)?).map_err(Fault::Error)?)),
        }
    }
}
