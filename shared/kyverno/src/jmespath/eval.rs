//! Runs a compiled query.

use gatehouse_model::object::MASKED;
use jpx_core::ast::Comparator;

use super::Node;
use super::functions::Call;
use crate::Settings;
use crate::fault::{Budget, Eval, Fault, tolerate};
use crate::val::{List, Text, Val};

/// What evaluation needs besides the data.
pub struct Host<'h> {
    pub budget: &'h Budget,
    pub settings: &'h Settings,
}

/// What a query is applied to.
#[derive(Clone, Copy)]
pub enum Root<'r, 'a> {
    Value(&'r Val<'a>),
    /// A rule's variables, which are made only when they are named.
    Variables(&'r dyn Fn(&str) -> Eval<Option<Val<'a>>>),
}

impl<'a> Root<'_, 'a> {
    fn list(&self) -> Option<&List<'a>> {
        if let Self::Value(Val::List(list)) = self { Some(list) } else { None }
    }

    fn field(self, name: &str) -> Eval<Val<'a>> {
        let found = match self {
            Self::Variables(variable) => variable(name)?,
            Self::Value(Val::Map(map)) => map.get(name),
            Self::Value(_) => return Ok(Val::Null),
        };
        match found {
            Some(value) if value.as_str() == Some(MASKED) => Err(Fault::masked()),
            Some(value) => Ok(value),
            None => Err(Fault::Missing(name.into())),
        }
    }
}

impl Host<'_> {
    /// Reads a missing key as null.
    pub(super) fn lenient<'a>(&self, node: &Node, root: Root<'_, 'a>) -> Eval<Val<'a>> {
        match self.eval(node, root) {
            Err(Fault::Missing(_)) => Ok(Val::Null),
            other => other,
        }
    }

    /// Kyverno reads any failure to the left of `[]`, `[?…]` and `.*` as null.
    fn forgiving<'a>(&self, node: &Node, root: Root<'_, 'a>) -> Eval<Val<'a>> {
        tolerate(self.eval(node, root)).map(Option::unwrap_or_default)
    }

    fn built<'a>(&self, value: Val<'a>) -> Eval<Val<'a>> {
        self.budget.build(&value).map(|()| value)
    }

    pub(super) fn eval<'a>(&self, node: &Node, root: Root<'_, 'a>) -> Eval<Val<'a>> {
        self.budget.spend(1)?;
        match node {
            Node::Current => match root {
                Root::Value(value) => Ok(value.clone()),
                Root::Variables(_) => Err(Fault::Unknown("`@` on all of a rule's variables is not simulated".into())),
            },
            Node::Literal(value) => Ok(value.clone()),
            Node::Field(name) => root.field(name),
            Node::Index(index) => Ok(root.list().and_then(|list| item(list, *index)).unwrap_or_default()),
            Node::Slice(start, stop, step) => {
                Ok(root.list().map_or(Val::Null, |list| slice(list, *start, *stop, *step)))
            }
            Node::Child(left, right) => self.eval(right, Root::Value(&self.eval(left, root)?)),
            Node::Pipe(left, right) => self.lenient(right, Root::Value(&self.lenient(left, root)?)),
            Node::Project { list, filter, each } => self.project(list, filter.as_deref(), each, root),
            Node::Flatten(list) => self.flatten(self.forgiving(list, root)?),
            Node::Values(map) => match self.forgiving(map, root)? {
                Val::Map(map) if map.iter().any(|(_, value)| value.as_str() == Some(MASKED)) => Err(Fault::masked()),
                Val::Map(map) => Ok(Val::list(map.iter().map(|(_, value)| value))),
                _ => Ok(Val::Null),
            },
            Node::Or(left, right) => match self.lenient(left, root)? {
                value if value.is_truthy() => Ok(value),
                _ => self.lenient(right, root),
            },
            Node::And(left, right) => match self.lenient(left, root)? {
                value if value.is_truthy() => self.eval(right, root),
                value => Ok(value),
            },
            Node::Not(inner) => Ok((!self.lenient(inner, root)?.is_truthy()).into()),
            Node::Compare(how, left, right) => {
                self.compare(how, &self.lenient(left, root)?, &self.lenient(right, root)?)
            }
            Node::List(_) | Node::Map(_) if matches!(root, Root::Value(Val::Null)) => Ok(Val::Null),
            Node::List(items) => self.built(Val::list(self.each(items, root)?)),
            Node::Map(entries) => {
                let values = self.each(entries.iter().map(|(_, node)| node), root)?;
                self.built(Val::map(entries.iter().map(|(key, _)| Text::Shared(key.clone())).zip(values)))
            }
            Node::Call { function, args, key } => {
                let call = Call { name: function.name, args: self.each(args, root)?, key: key.as_deref(), host: self };
                self.built((function.run)(&call)?)
            }
        }
    }

    fn each<'n, 'a>(&self, nodes: impl IntoIterator<Item = &'n Node>, root: Root<'_, 'a>) -> Eval<Vec<Val<'a>>> {
        nodes.into_iter().map(|node| self.lenient(node, root)).collect()
    }

    fn project<'a>(&self, list: &Node, filter: Option<&Node>, each: &Node, root: Root<'_, 'a>) -> Eval<Val<'a>> {
        let list = if filter.is_some() { self.forgiving(list, root) } else { self.lenient(list, root) };
        let Val::List(list) = list? else { return Ok(Val::Null) };
        let mut results = Vec::new();
        for item in list.iter() {
            let item = Root::Value(&item);
            if filter.map_or(Ok(true), |filter| self.lenient(filter, item).map(|kept| kept.is_truthy()))? {
                results.extend(Some(self.lenient(each, item)?).filter(|result| !result.is_null()));
            }
        }
        Ok(Val::list(results))
    }

    fn flatten<'a>(&self, value: Val<'a>) -> Eval<Val<'a>> {
        let Val::List(list) = value else { return Ok(Val::Null) };
        let mut flat = Vec::new();
        for item in list.iter() {
            match item {
                Val::List(inner) => {
                    self.budget.spend(inner.len())?;
                    flat.extend(inner.iter());
                }
                other => flat.push(other),
            }
        }
        Ok(Val::list(flat))
    }

    fn compare<'a>(&self, how: &Comparator, left: &Val<'a>, right: &Val<'a>) -> Eval<Val<'a>> {
        if let (Val::List(_), Val::List(_)) | (Val::Map(_), Val::Map(_)) = (left, right) {
            self.budget.read(left)?;
            self.budget.read(right)?;
        }
        Ok(Val::Bool(match (how, left.as_f64().zip(right.as_f64())) {
            (Comparator::Equal, _) => left == right,
            (Comparator::NotEqual, _) => left != right,
            (_, None) => return Ok(Val::Null),
            (Comparator::LessThan, Some((a, b))) => a < b,
            (Comparator::LessThanEqual, Some((a, b))) => a <= b,
            (Comparator::GreaterThan, Some((a, b))) => a > b,
            (Comparator::GreaterThanEqual, Some((a, b))) => a >= b,
        }))
    }
}

fn item<'a>(list: &List<'a>, index: i32) -> Option<Val<'a>> {
    let distance = index.unsigned_abs() as usize;
    list.get(if index < 0 { list.len().checked_sub(distance)? } else { distance })
}

fn slice<'a>(list: &List<'a>, start: Option<i32>, stop: Option<i32>, step: i32) -> Val<'a> {
    let length = list.len() as i64;
    let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let place = |index: i32| (i64::from(index) + if index < 0 { length } else { 0 }).clamp(low, high);
    let (first, end) = if step > 0 { (low, high) } else { (high, low) };
    let (first, end) = (start.map_or(first, place), stop.map_or(end, place));
    let indexes = std::iter::successors(Some(first), |index| Some(index + i64::from(step)));
    let inside = |index: &i64| if step > 0 { *index < end } else { *index > end };
    Val::list(indexes.take_while(inside).filter_map(|index| list.get(index as usize)))
}
