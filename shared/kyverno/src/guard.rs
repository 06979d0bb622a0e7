//! What a rule, a `foreach` and a target share: a context, and preconditions that may read it.

use gatehouse_model::Step;

use crate::condition::Conditions;
use crate::context::{Entry, Scope};
use crate::fault::Eval;
use crate::field::{Field, Read};
use crate::jmespath::Query;
use crate::outcome::skip;
use crate::val::Val;

#[derive(Debug)]
pub struct Guard {
    context: Vec<Entry>,
    preconditions: Conditions,
}

pub enum Entered<'a> {
    Yes(Scope<'a>),
    /// The preconditions do not hold, and this step says so.
    No(Box<Step>),
}

impl Guard {
    pub fn read(owner: &Field<'_>) -> Read<Self> {
        Ok(Self { context: Entry::read_all(owner)?, preconditions: Conditions::read(&owner.get("preconditions"))? })
    }

    pub fn enter<'a>(&'a self, scope: &Scope<'a>) -> Eval<Entered<'a>> {
        let scope = scope.with_entries(&self.context);
        Ok(
            match self
                .preconditions
                .evaluate(&scope)
                .map_err(|fault| fault.during("failed to evaluate preconditions"))?
            {
                (true, _) => Entered::Yes(scope),
                (false, said) if said.is_empty() => Entered::No(skip("preconditions not met").into()),
                (false, said) => Entered::No(skip(format!("preconditions not met; {said}")).into()),
            },
        )
    }
}

/// The head of a `foreach`.
#[derive(Debug)]
pub struct Loop {
    pub list: Query,
    guard: Guard,
}

impl Loop {
    /// `body` has the keys that this kind of `foreach` adds.
    pub fn read(field: &Field<'_>, body: &[&str]) -> Read<Self> {
        let list = field.only(&[&["list", "context", "preconditions"], body].concat())?.get("list");
        Ok(Self {
            list: Query::parse(list.required_text()?).map_err(|why| list.error(why))?,
            guard: Guard::read(field)?,
        })
    }

    /// Each element that is not null, with its index. What is not a list counts as a list of one.
    pub fn elements<'a>(&self, scope: &Scope<'a>) -> Eval<Vec<(usize, Val<'a>)>> {
        let items = match scope.query(&self.list)? {
            Val::List(items) => items.iter().collect(),
            single => vec![single],
        };
        Ok(items.into_iter().enumerate().filter(|(_, item)| !item.is_null()).collect())
    }

    /// The scope for one element, if the preconditions hold for it.
    pub fn enter<'a>(
        &'a self,
        scope: &Scope<'a>,
        (index, element): &(usize, Val<'a>),
        nesting: usize,
    ) -> Eval<Option<Scope<'a>>> {
        match self.guard.enter(&scope.with_element(element, *index, nesting)?)? {
            Entered::Yes(scope) => Ok(Some(scope)),
            Entered::No(_) => Ok(None),
        }
    }
}
