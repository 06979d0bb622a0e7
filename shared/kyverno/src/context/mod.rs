//! The variables that a rule can read.

mod api;
mod entry;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use gatehouse_model::{Context, Mode, Object, Operation, Origin, Request, Step, UserInfo, kinds};
use serde_json::Value;

pub use self::entry::Entry;
use crate::fault::{Budget, Eval, Fault};
use crate::jmespath::{Host, Query, Root};
use crate::val::{Text, Val};
use crate::{RuleValues, Settings, Supplied, UNSUPPLIED, image};

/// One request, with what has been worked out from it.
struct Shared<'a> {
    request: &'a Request,
    context: Context<'a>,
    settings: &'a Settings,
    supplied: Option<&'a Supplied>,
    budget: Budget,
    request_variable: OnceCell<Val<'a>>,
    images: OnceCell<Eval<Option<Val<'a>>>>,
    /// The Secrets that rules have read.
    secrets: RefCell<Vec<&'a Value>>,
}

/// Cheap to clone, and never changed: binding a name gives a new scope.
#[derive(Clone)]
pub struct Scope<'a> {
    shared: Rc<Shared<'a>>,
    innermost: Option<Rc<Binding<'a>>>,
    /// A Policy's namespace, which confines its API calls. Empty for a ClusterPolicy.
    pub policy_namespace: &'a str,
    pub rule_values: Option<&'a RuleValues>,
}

struct Binding<'a> {
    name: Text<'a>,
    outer: Option<Rc<Binding<'a>>>,
    /// What fills `value` when a query first mentions the name.
    entry: Option<&'a Entry>,
    /// `None` for an entry that a suite neither gives a value nor a cluster to load from.
    value: OnceCell<Eval<Option<Val<'a>>>>,
}

impl<'a> Scope<'a> {
    pub fn new(
        request: &'a Request,
        context: Context<'a>,
        settings: &'a Settings,
        supplied: Option<&'a Supplied>,
    ) -> Self {
        let (budget, request_variable, images, secrets) = Default::default();
        let shared =
            Rc::new(Shared { request, context, settings, supplied, budget, request_variable, images, secrets });
        Self { shared, innermost: None, policy_namespace: "", rule_values: None }
    }

    pub fn request(&self) -> &'a Request {
        self.shared.request
    }

    pub fn context(&self) -> &Context<'a> {
        &self.shared.context
    }

    pub fn settings(&self) -> &'a Settings {
        self.shared.settings
    }

    pub fn in_suite(&self) -> bool {
        self.shared.supplied.is_some()
    }

    pub fn budget(&self) -> &Budget {
        &self.shared.budget
    }

    /// The content of another object. A cluster's Secret comes without its data.
    pub fn open(&self, object: &'a Object) -> Eval<&'a Value> {
        if object.is(&kinds::SECRET) {
            if matches!(object.origin(), Origin::Cluster) {
                return Err(Fault::Unknown(format!("the data of {} is never read", object.id())));
            }
            self.shared.secrets.borrow_mut().push(object.json());
        }
        Ok(object.json())
    }

    /// The step for a rule's result, with nothing in it of the Secrets that were opened.
    pub fn conclude(&self, result: Eval<Option<Step>>) -> Option<Step> {
        let mut step = result.unwrap_or_else(|fault| Some(fault.into()));
        crate::outcome::redact(&self.shared.secrets.borrow(), step.as_mut_slice());
        step
    }

    fn push(&self, name: Text<'a>, entry: Option<&'a Entry>, value: OnceCell<Eval<Option<Val<'a>>>>) -> Self {
        Self { innermost: Some(Rc::new(Binding { name, outer: self.innermost.clone(), entry, value })), ..self.clone() }
    }

    pub fn bind(&self, name: impl Into<Text<'a>>, value: Val<'a>) -> Self {
        self.push(name.into(), None, Ok(Some(value)).into())
    }

    /// Merges a value in at a dotted name, such as `request.userInfo.username`.
    pub fn assign(&self, dotted: &'a str, value: Val<'a>) -> Self {
        let keys = crate::supplied::keys(dotted);
        let Some((name, below)) = keys.split_first() else { return self.clone() };
        let value = below.iter().rev().fold(value, |value, key| Val::map([(*key, value)]));
        self.bind(*name, self.lookup(name).ok().flatten().unwrap_or_default().merged(value))
    }

    /// Puts another object in `request.object`.
    pub fn with_object(&self, object: Val<'a>) -> Self {
        self.assign("request.object", Val::Null).assign("request.object", object)
    }

    /// Adds a rule's or a `foreach`'s context, after the values that a suite gives the rule.
    pub fn with_entries(&self, entries: &'a [Entry]) -> Self {
        let mut scope = self.clone();
        if let Some(RuleValues { values, foreach }) = self.rule_values {
            let index = self.lookup("elementIndex").ok().flatten().and_then(|index| index.as_f64()).unwrap_or_default();
            let current =
                foreach.iter().filter_map(|(name, each)| Some((name, each.get(index as usize).or(each.first())?)));
            scope = values.iter().chain(current).fold(scope, |scope, (name, value)| scope.assign(name, value.into()));
        }
        entries.iter().fold(scope, |scope, entry| scope.push(entry.name.as_str().into(), Some(entry), OnceCell::new()))
    }

    /// The scope for one element of a `foreach` that is inside `nesting` others.
    pub fn with_element(&self, element: &Val<'a>, index: usize, nesting: usize) -> Eval<Self> {
        self.budget().spend(1)?;
        let numbered = self.bind(format!("element{nesting}"), element.clone());
        let numbered = numbered.bind(format!("elementIndex{nesting}"), index.into());
        Ok(numbered.bind("element", element.clone()).bind("elementIndex", index.into()))
    }

    fn bindings(&self) -> impl Iterator<Item = &Binding<'a>> {
        std::iter::successors(self.innermost.as_deref(), |binding| binding.outer.as_deref())
    }

    fn value_of(&self, binding: &Binding<'a>) -> Eval<Option<Val<'a>>> {
        let outer = || Self { innermost: binding.outer.clone(), ..self.clone() };
        binding.value.get_or_init(|| binding.entry.map_or(Ok(None), |entry| entry.load(&outer()))).clone()
    }

    fn lookup(&self, name: &str) -> Eval<Option<Val<'a>>> {
        if let Some(binding) = self.bindings().find(|binding| *binding.name == *name) {
            return self.value_of(binding);
        }
        let Shared { request, settings, request_variable, images, .. } = &*self.shared;
        let account = || self.requester().map(|user| user.service_account_name().unwrap_or_default());
        match name {
            "request" => Ok(Some(request_variable.get_or_init(|| self.describe_request()).clone())),
            "images" => images.get_or_init(|| image::images(request.subject(), settings)).clone(),
            "serviceAccountNamespace" => Ok(account().map(|(namespace, _)| namespace.into())),
            "serviceAccountName" => Ok(account().map(|(_, name)| name.into())),
            _ => Ok(None),
        }
    }

    fn requester(&self) -> Option<&'a UserInfo> {
        Some(&*self.request().user)
            .filter(|user| self.context().mode == Mode::Admission && **user != UserInfo::default())
    }

    /// A background scan and Kyverno's CLI have no AdmissionRequest, and make up only a little of one.
    fn describe_request(&self) -> Val<'a> {
        let request = self.request();
        let objects = [("object", Val::from(&request.object)), ("oldObject", Val::from(&request.old_object))];
        if self.context().mode == Mode::Admission && !self.in_suite() {
            return Val::owned(&request.attributes()).merged(Val::map(objects));
        }
        let namespace = request.subject()["metadata"]["namespace"].as_str().unwrap_or(&request.namespace);
        let user = self.requester().map(|user| ("userInfo", Val::owned(&serde_json::json!(user))));
        let always = [("operation", request.operation.as_str().into()), ("namespace", namespace.into())];
        Val::map(objects.into_iter().filter(|(_, object)| !object.is_null()).chain(always).chain(user))
    }

    /// Finding a user's roles is slow and may be impossible, so only a query that reads them has them.
    fn with_roles(&self, request: Val<'a>) -> Eval<Val<'a>> {
        let bound = self.context().authorizer.bound_roles(&self.request().user).map_err(Fault::Unknown)?;
        let lists = [("roles", bound.roles), ("clusterRoles", bound.cluster_roles)];
        let held = lists.into_iter().filter(|(_, names)| !names.is_empty()).map(|(key, names)| (key, Val::list(names)));
        Ok(Val::map(held).merged(request))
    }

    fn host(&self) -> Host<'_> {
        Host { budget: self.budget(), settings: self.shared.settings }
    }

    /// Runs a query on some data rather than on the variables.
    pub fn search(&self, query: &Query, data: &Val<'a>) -> Eval<Val<'a>> {
        query.search(Root::Value(data), &self.host())
    }

    pub fn query(&self, query: &Query) -> Eval<Val<'a>> {
        // Kyverno loads each entry that a query mentions, and fails with it, whether the query would reach it or not.
        let mut unloaded = None;
        for binding in self.bindings() {
            if let Some(entry) = binding.entry.filter(|entry| query.mentions(&entry.name)) {
                unloaded = if self.value_of(binding)?.is_none() { Some(entry) } else { unloaded };
            }
        }
        let reads_roles = || query.text.contains("request.roles") || query.text.contains("request.clusterRoles");
        let variable = |name: &str| match self.lookup(name)? {
            Some(request) if name == "request" && reads_roles() => self.with_roles(request).map(Some),
            other => Ok(other),
        };
        query.search(Root::Variables(&variable), &self.host()).map_err(|fault| match unloaded {
            Some(entry) => Fault::Unknown(format!("{UNSUPPLIED} {}", entry.name)),
            None => fault.during("JMESPath query failed"),
        })
    }

    /// A query between braces. On delete, `request.object` there means the object that goes.
    pub fn variable(&self, query: &Query) -> Eval<Val<'a>> {
        if self.request().operation == Operation::Delete && query.text.contains("request.object") {
            let old = Query::parse(&query.text.replace("request.object", "request.oldObject"));
            return self.query(&old.map_err(Fault::Error)?);
        }
        self.query(query)
    }
}
