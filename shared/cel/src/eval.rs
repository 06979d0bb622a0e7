//! Walks a compiled expression. Costs follow cel-go's: one for a name, a field or a call, and more for a literal.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use regex::Regex;

use crate::library::{conversions, lists};
use crate::operators::all_hold;
use crate::tree::{Element, Fold, Loop, Node, Selection};
use crate::{Call, Error, Function, Key, Map, NO_OVERLOAD, Result, Scope, Text, Value};

const LIST_COST: usize = 10;
const MAP_COST: usize = 30;

pub struct Evaluator<'s, 'a> {
    scope: &'s Scope<'a>,
    locals: Vec<Value<'a>>,
}

impl<'s, 'a> Evaluator<'s, 'a> {
    pub fn new(scope: &'s Scope<'a>) -> Self {
        Self { scope, locals: Vec::new() }
    }

    /// Each arm is a call, which keeps this frame, and so deep expressions, small.
    pub fn eval(&mut self, node: &'a Node) -> Result<Value<'a>> {
        match node {
            Node::Json(json) => Ok(json.into()),
            Node::Uint(number) => Ok(Value::Uint(*number)),
            Node::Bytes(bytes) => Ok(Value::Bytes(bytes[..].into())),
            Node::Type(name) => Ok(Value::Type(name)),
            Node::Input(name) => self.read(self.scope.inputs.variable(name)),
            Node::Local(depth) => self.read(Ok(self.locals[*depth].clone())),
            Node::Lazy(index) => self.read(self.scope.variable(*index)),
            Node::AllLazy(count) => self.all_lazy(*count),
            Node::Select { of, field, mode } => self.select(of, field, *mode),
            Node::Index { of, key, optional } => self.index(of, key, *optional),
            Node::Not(operand) => self.scope.charge(1).and_then(|()| self.test(operand)).map(|holds| (!holds).into()),
            Node::Negate(operand) => self.eval(operand).and_then(negate),
            Node::Logic { decider, left, right } => self.logic(*decider, left, right),
            Node::Conditional(parts) => {
                self.test(&parts[0]).and_then(|holds| self.eval(&parts[2 - usize::from(holds)]))
            }
            Node::Binary(operator, a, b) => self.eval(a).and_then(|a| operator.apply(a, self.eval(b)?, self.scope)),
            Node::Or { first, otherwise, unwrap } => self.or(first, otherwise, *unwrap),
            Node::OptionalMap { of, body, wrap } => self.optional_map(of, body, *wrap),
            Node::Bind { value, body } => self.eval(value).and_then(|value| self.with_local(value, body)),
            Node::Call { overloads, args, pattern } => self.call(overloads, args, pattern.as_ref()),
            Node::List(elements) => self.list(elements),
            Node::Map { type_name, entries } => self.map(type_name, entries),
            Node::Loop(comprehension) => self.comprehension(comprehension),
        }
    }

    fn read(&self, value: Result<Value<'a>>) -> Result<Value<'a>> {
        self.scope.charge(1)?;
        value?.seen()
    }

    fn test(&mut self, node: &'a Node) -> Result<bool> {
        if let Value::Bool(holds) = self.eval(node)? { Ok(holds) } else { Err(NO_OVERLOAD) }
    }

    fn logic(&mut self, decider: bool, left: &'a Node, right: &'a Node) -> Result<Value<'a>> {
        let undecided = [left, right].into_iter().map(|side| self.test(side).map(|holds| holds != decider));
        all_hold(undecided).map(|undecided| (undecided != decider).into())
    }

    fn all_lazy(&self, count: usize) -> Result<Value<'a>> {
        let names = self.scope.variables.names().take(count).enumerate();
        let entries = names.map(|(index, name)| Ok((name, self.scope.variable(index)?)));
        Ok(Value::map(entries.collect::<Result<Vec<_>>>()?))
    }

    fn select(&mut self, of: &'a Node, field: &'a str, mode: Selection) -> Result<Value<'a>> {
        let (of, optional) = unwrap(self.eval(of)?);
        let found = match &of {
            Some(Value::Map(map)) => {
                self.scope.trail.push(map, field);
                map.field(field)
            }
            Some(Value::List(_)) => return Err(Error::failed("unsupported index type 'string' in list")),
            _ => None,
        };
        match mode {
            // A masked value is there, though we cannot see it.
            Selection::Has if matches!(of, Some(Value::Map(Map::Json(_)))) => Ok(found.is_some().into()),
            Selection::Has => Ok(found.map(Value::seen).transpose()?.is_some().into()),
            _ => self.found(found, optional || mode == Selection::Optional, || format!("no such key: {field}")),
        }
    }

    fn index(&mut self, of: &'a Node, key: &'a Node, optional: bool) -> Result<Value<'a>> {
        let (Some(of), was_optional) = unwrap(self.eval(of)?) else { return Ok(Value::Optional(None)) };
        let (key, optional) = (self.eval(key)?, optional || was_optional);
        if let (Value::Map(map), Value::String(Text::Borrowed(field))) = (&of, &key) {
            self.scope.trail.push(map, field);
        }
        let (found, problem) = match (&of, Key::of(&key)) {
            (Value::Map(map), _) => (map.get(&key), "no such key"),
            (Value::List(list), Some(Key::Number(index))) => {
                (usize::try_from(index).ok().and_then(|index| list.get(index)), "index out of bounds")
            }
            (Value::List(_), _) => {
                return Err(Error::failed(format!("unsupported index type '{}' in list", key.type_of().name())));
            }
            _ => (None, "no such key"),
        };
        self.found(found, optional, || format!("{problem}: {}", conversions::to_text(&key).unwrap_or_default()))
    }

    fn found(&self, found: Option<Value<'a>>, optional: bool, missing: impl FnOnce() -> String) -> Result<Value<'a>> {
        match found {
            Some(value) if optional => self.read(Ok(value)).map(|value| Value::optional(Some(value))),
            Some(value) => self.read(Ok(value)),
            None if optional => Ok(Value::Optional(None)),
            None => Err(Error::Failed(missing().into())),
        }
    }

    /// A plain value passes through, as in the cel-go of the servers that public policies were written for.
    fn or(&mut self, first: &'a Node, otherwise: &'a Node, unwrap: bool) -> Result<Value<'a>> {
        match self.eval(first)? {
            Value::Optional(None) => self.eval(otherwise),
            Value::Optional(Some(value)) if unwrap => Ok(Rc::unwrap_or_clone(value)),
            value => Ok(value),
        }
    }

    fn optional_map(&mut self, of: &'a Node, body: &'a Node, wrap: bool) -> Result<Value<'a>> {
        match unwrap(self.eval(of)?) {
            (_, false) => Err(NO_OVERLOAD),
            (None, _) => Ok(Value::Optional(None)),
            (Some(value), _) => {
                self.with_local(value, body).map(|new| if wrap { Value::optional(Some(new)) } else { new })
            }
        }
    }

    fn with_local(&mut self, value: Value<'a>, body: &'a Node) -> Result<Value<'a>> {
        self.locals.push(value);
        let result = self.eval(body);
        self.locals.pop();
        result
    }

    fn call(&mut self, overloads: &[&Function], args: &'a [Node], pattern: Option<&Arc<Regex>>) -> Result<Value<'a>> {
        let args = args.iter().map(|arg| self.eval(arg)).collect::<Result<Vec<_>>>()?;
        self.scope.charge(1 + args.first().and_then(Value::as_str).map_or(0, |text| text.len() / 10))?;
        match overloads.iter().find(|overload| overload.accepts(args.iter().map(Value::type_of))) {
            Some(function) => (function.body)(&Call { name: function.name, args: &args, scope: self.scope, pattern }),
            None => Err(no_overload(overloads[0].name, &args)),
        }
    }

    fn element(&mut self, element: &'a Element) -> Result<Option<Value<'a>>> {
        match self.eval(&element.value)? {
            value if !element.optional => Ok(Some(value)),
            Value::Optional(value) => Ok(value.map(Rc::unwrap_or_clone)),
            _ => Err(Error::failed("cannot initialize an optional entry from a non-optional value")),
        }
    }

    fn list(&mut self, elements: &'a [Element]) -> Result<Value<'a>> {
        self.scope.charge(LIST_COST)?;
        let items = elements.iter().filter_map(|element| self.element(element).transpose());
        Ok(Value::list(items.collect::<Result<Vec<_>>>()?))
    }

    fn map(&mut self, type_name: &'a str, entries: &'a [(Node, Element)]) -> Result<Value<'a>> {
        self.scope.charge(MAP_COST)?;
        let mut built = BTreeMap::new();
        for (key, element) in entries {
            let key = Key::of(&self.eval(key)?).ok_or(NO_OVERLOAD)?;
            built.extend(self.element(element)?.map(|value| (key, value)));
        }
        Ok(Value::Map(Map::build(type_name, built)))
    }

    fn comprehension(&mut self, comprehension: &'a Loop) -> Result<Value<'a>> {
        let range = self.eval(&comprehension.range)?;
        match &range {
            Value::List(list) => self.fold(comprehension, list.iter().enumerate().map(|(i, item)| (i.into(), item))),
            Value::Map(map) if comprehension.two_variables => self.fold(comprehension, map.iter()),
            Value::Map(map) => self.fold(comprehension, map.iter().map(|(key, _)| (Value::Null, key))),
            other => Err(Error::failed(format!("got '{}', expected iterable type", go_type(other)))),
        }
    }

    fn fold(&mut self, looped: &'a Loop, range: impl Iterator<Item = (Value<'a>, Value<'a>)>) -> Result<Value<'a>> {
        let scope = self.scope;
        let steps = range.take_while(|_| !scope.is_exhausted()).filter_map(|(key, item)| {
            let (outer, mark) = (self.locals.len(), scope.trail.len());
            if looped.two_variables {
                self.locals.push(key.clone());
            }
            self.locals.push(item.clone());
            let result = self.step(looped).transpose();
            self.locals.truncate(outer);
            let decides = match &result {
                Some(Ok(Value::Bool(holds))) => looped.kind == if *holds { Fold::Exists } else { Fold::All },
                other => matches!(other, Some(Err(_))),
            };
            if !decides {
                scope.trail.truncate(mark);
            }
            Some(result?.map(|result| Step { key, item, result }))
        });
        match looped.kind {
            Fold::All => all_hold(steps.map(|step| step?.holds())).map(Value::Bool),
            Fold::Exists => all_hold(steps.map(|step| Ok(!step?.holds()?))).map(|none| (!none).into()),
            Fold::ExistsOne => {
                Ok((steps.map(|step| step?.holds().map(usize::from)).sum::<Result<usize>>()? == 1).into())
            }
            Fold::List => Ok(Value::list(steps.map(|step| Ok(step?.result)).collect::<Result<Vec<_>>>()?)),
            Fold::SortBy => {
                lists::sorted_by(steps.map(|step| step.map(|s| (s.result, s.item))).collect::<Result<_>>()?)
            }
            Fold::Map | Fold::MapEntries => gather(steps, looped.kind),
        }
    }

    /// Nothing, for an element that the filter leaves out.
    fn step(&mut self, looped: &'a Loop) -> Result<Option<Value<'a>>> {
        self.scope.charge(if matches!(looped.kind, Fold::All | Fold::ExistsOne) { 3 } else { 4 })?;
        if !looped.filter.as_ref().map_or(Ok(true), |filter| self.test(filter))? {
            return Ok(None);
        }
        self.scope.charge(if looped.kind == Fold::List { LIST_COST - 2 } else { 0 })?;
        self.eval(&looped.body).map(Some)
    }
}

struct Step<'a> {
    key: Value<'a>,
    item: Value<'a>,
    result: Value<'a>,
}

impl Step<'_> {
    fn holds(self) -> Result<bool> {
        if let Value::Bool(holds) = self.result { Ok(holds) } else { Err(NO_OVERLOAD) }
    }
}

fn gather<'a>(steps: impl Iterator<Item = Result<Step<'a>>>, kind: Fold) -> Result<Value<'a>> {
    let mut built = BTreeMap::new();
    for step in steps {
        let entries = match step? {
            Step { key, result, .. } if kind == Fold::Map => vec![(key, result)],
            Step { result: Value::Map(map), .. } => map.iter().collect(),
            _ => return Err(NO_OVERLOAD),
        };
        for (key, value) in entries {
            if built.insert(Key::of(&key).ok_or(NO_OVERLOAD)?, value).is_some() {
                let key = conversions::to_text(&key).unwrap_or_default();
                return Err(Error::failed(format!("insert failed: key {key} already exists")));
            }
        }
    }
    Ok(Value::Map(Map::build("", built)))
}

/// The value inside an optional or the value itself, and which it was.
fn unwrap(value: Value<'_>) -> (Option<Value<'_>>, bool) {
    match value {
        Value::Optional(inner) => (inner.map(Rc::unwrap_or_clone), true),
        plain => (Some(plain), false),
    }
}

fn negate(value: Value<'_>) -> Result<Value<'_>> {
    match value {
        Value::Int(number) => number.checked_neg().map(Value::Int).ok_or_else(|| Error::failed("integer overflow")),
        Value::Double(number) => Ok((-number).into()),
        _ => Err(NO_OVERLOAD),
    }
}

#[cold]
fn no_overload(name: &str, args: &[Value<'_>]) -> Error {
    match name {
        "size" => Error::failed("no such overload: size"),
        "contains" | "startsWith" | "endsWith" | "matches" => NO_OVERLOAD,
        _ => {
            let types = args.iter().map(|arg| arg.type_of().name()).collect::<Vec<_>>().join(", ");
            Error::failed(format!("no such overload: {name}({types})"))
        }
    }
}

fn go_type(value: &Value<'_>) -> &'static str {
    match value {
        Value::Null => "types.Null",
        Value::Bool(_) => "types.Bool",
        Value::Int(_) => "types.Int",
        Value::Double(_) => "types.Double",
        Value::String(_) => "types.String",
        Value::Optional(_) => "*types.Optional",
        other => other.type_of().name(),
    }
}
