//! `match` and `exclude` blocks. `Err` holds why the answer is unknown.

use gatehouse_model::selector::wildcard;
use gatehouse_model::user::BoundRoles;
use gatehouse_model::{Context, Json, LabelSelector, Labels, Mode, Operation, Request, UserInfo, kinds};
use itertools::Itertools;
use serde_json::Value;

use crate::field::{Field, Read};
use crate::kind::KindPattern;

pub(crate) type Known = Result<bool, String>;

/// True if any is, whatever is unknown of the others.
pub(crate) fn any(answers: impl IntoIterator<Item = Known>) -> Known {
    let mut result = Ok(false);
    for answer in answers {
        match answer {
            Ok(true) => return answer,
            Ok(false) => {}
            Err(_) => result = result.and(answer),
        }
    }
    result
}

/// False if any is, whatever is unknown of the others.
pub(crate) fn all(answers: impl IntoIterator<Item = Known>) -> Known {
    any(answers.into_iter().map(|answer| answer.map(|yes| !yes))).map(|some_false| !some_false)
}

/// The old form, with `resources` at the top, is read as one filter.
#[derive(Clone, Debug, Default)]
pub struct Match {
    pub filters: Vec<Filter>,
    /// Every filter must hold, rather than any.
    pub all: bool,
}

/// Each part that is given must hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub kinds: Vec<KindPattern>,
    pub names: Vec<String>,
    pub namespaces: Vec<String>,
    pub operations: Vec<Operation>,
    pub annotations: Labels,
    pub selector: Option<Selector>,
    pub namespace_selector: Option<Selector>,
    pub subjects: Vec<Subject>,
    pub roles: Vec<String>,
    pub cluster_roles: Vec<String>,
}

/// A label selector whose `matchLabels` may hold wildcards.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    pub exact: LabelSelector,
    pub wildcards: Labels,
}

/// Names may hold wildcards. A ServiceAccount is its user name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    User(String),
    Group(String),
}

/// Kyverno reads the same block a little differently in each place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Match,
    Exclude,
    Exception,
}

fn has_pairs(wanted: &Labels, found: &Value) -> bool {
    wanted.iter().all(|(key, value)| found.entries().any(|(k, v)| wildcard(key, k) && wildcard(value, v.text())))
}

impl Selector {
    pub(crate) fn read(field: &Field<'_>) -> Read<Self> {
        let mut exact: LabelSelector = field.only(&["matchLabels", "matchExpressions"])?.parse()?;
        let is_wild = |(key, value): &(String, String)| key.contains(['*', '?']) || value.contains(['*', '?']);
        let wildcards;
        (wildcards, exact.match_labels) = exact.match_labels.into_iter().partition(is_wild);
        Ok(Self { exact, wildcards })
    }

    pub fn matches(&self, object: &Value) -> bool {
        self.exact.matches_object(object) && has_pairs(&self.wildcards, &object["metadata"]["labels"])
    }

    pub(crate) fn matches_namespace(&self, namespace: &str, context: &Context<'_>) -> Known {
        if namespace.is_empty() {
            return Ok(self.matches(&Value::Null));
        }
        let exact = self.exact.matches_namespace(context.state, namespace);
        if self.wildcards.is_empty() || exact == Ok(false) {
            return exact;
        }
        let object = context.state.get(&kinds::NAMESPACE, "", namespace).known()?;
        Ok(object.is_some_and(|object| has_pairs(&self.wildcards, &object.json()["metadata"]["labels"])))
    }
}

impl Subject {
    fn read(field: &Field<'_>) -> Read<Self> {
        let name = field.only(&["kind", "name", "namespace", "apiGroup"])?.get("name").text()?;
        let kinds = ["User", "Group", "ServiceAccount"].map(|kind| (kind, kind));
        Ok(match field.get("kind").choice(&kinds)?.ok_or_else(|| field.error("a subject needs a kind"))? {
            "User" => Self::User(name.into()),
            "Group" => Self::Group(name.into()),
            _ => Self::User(format!("system:serviceaccount:{}:{name}", field.get("namespace").text()?)),
        })
    }

    fn matches(&self, user: &UserInfo) -> bool {
        match self {
            Self::User(name) => wildcard(name, &user.username),
            Self::Group(name) => user.groups.iter().any(|group| wildcard(name, group)),
        }
    }
}

const FILTER: [&str; 4] = ["resources", "subjects", "roles", "clusterRoles"];

impl Filter {
    fn read(field: &Field<'_>) -> Read<Self> {
        let resources = field.get("resources");
        resources.only(&[
            "kinds",
            "name",
            "names",
            "namespaces",
            "annotations",
            "selector",
            "namespaceSelector",
            "operations",
        ])?;
        let mut names = resources.get("names").texts()?;
        names.extend(Some(resources.get("name").text()?.to_owned()).filter(|name| !name.is_empty()));
        let operations = [Operation::Create, Operation::Update, Operation::Delete, Operation::Connect];
        let operations = operations.map(|operation| (operation.as_str(), operation));
        let selector = |key| resources.given(key).as_ref().map(Selector::read).transpose();
        Ok(Self {
            kinds: resources.get("kinds").each(|kind| kind.required_text().map(KindPattern::parse))?,
            names,
            namespaces: resources.get("namespaces").texts()?,
            operations: resources.get("operations").each(|o| o.choice(&operations))?.into_iter().flatten().collect(),
            annotations: resources.get("annotations").parse()?,
            selector: selector("selector")?,
            namespace_selector: selector("namespaceSelector")?,
            subjects: field.get("subjects").each(Subject::read)?,
            roles: field.get("roles").texts()?,
            cluster_roles: field.get("clusterRoles").texts()?,
        })
    }

    pub fn names_requesters(&self) -> bool {
        !(self.subjects.is_empty() && self.roles.is_empty() && self.cluster_roles.is_empty())
    }

    fn describes_resources(&self) -> bool {
        self.kinds.len() + self.names.len() + self.namespaces.len() + self.operations.len() + self.annotations.len() > 0
            || self.selector.is_some()
            || self.namespace_selector.is_some()
    }

    fn matches_object(&self, request: &Request, place: Place) -> bool {
        let resource = &*request.resource;
        // A rule on Pods also sees the containers that `kubectl debug` adds.
        let debugging = request.subresource == "ephemeralcontainers" && resource.is(&kinds::POD);
        let is_kind =
            |kind: &KindPattern| kind.matches(resource, &request.subresource) || debugging && kind.names(resource);
        if !self.kinds.is_empty() && !self.kinds.iter().any(is_kind) {
            return false;
        }
        let object = request.subject();
        let name = || if request.name.is_empty() { object["metadata"]["generateName"].text() } else { &request.name };
        let namespace = if resource.kind == "Namespace" { &request.name } else { &request.namespace };
        (place == Place::Exception || self.operations.is_empty() || self.operations.contains(&request.operation))
            && (self.names.is_empty() || self.names.iter().any(|pattern| wildcard(pattern, name())))
            && (self.namespaces.is_empty() || self.namespaces.iter().any(|pattern| wildcard(pattern, namespace)))
            && (self.annotations.is_empty() || has_pairs(&self.annotations, &object["metadata"]["annotations"]))
            && self.selector.as_ref().is_none_or(|selector| selector.matches(object))
    }

    fn matches_requester(&self, request: &Request, context: &Context<'_>, place: Place) -> Known {
        if !self.names_requesters() {
            return Ok(true);
        }
        let roles = || context.authorizer.bound_roles(&request.user);
        let nobody = || *request.user == UserInfo::default() && roles().unwrap_or_default() == BoundRoles::default();
        if context.mode == Mode::Background || nobody() {
            // With no requester, `match` leaves out this part, and nobody is excluded or excepted.
            return Ok(place == Place::Match && self.describes_resources());
        }
        if !self.subjects.is_empty() && !self.subjects.iter().any(|subject| subject.matches(&request.user)) {
            return Ok(false);
        }
        if self.roles.is_empty() && self.cluster_roles.is_empty() {
            return Ok(true);
        }
        let held = roles()?;
        let holds = |wanted: &[String], held: &[String]| wanted.is_empty() || wanted.iter().any(|r| held.contains(r));
        Ok(holds(&self.roles, &held.roles) && holds(&self.cluster_roles, &held.cluster_roles))
    }

    fn matches(&self, request: &Request, context: &Context<'_>, place: Place) -> Known {
        if !self.matches_object(request, place) || !(self.describes_resources() || self.names_requesters()) {
            return Ok(false);
        }
        let namespace = match &self.namespace_selector {
            None => Ok(true),
            Some(_) if request.resource.kind == "Namespace" => Ok(place == Place::Exception),
            Some(selector) => selector.matches_namespace(&request.namespace, context),
        };
        all([namespace, self.matches_requester(request, context, place)])
    }
}

impl Match {
    pub(crate) fn read(field: &Field<'_>) -> Read<Self> {
        field.only(&[&FILTER[..], &["any", "all"]].concat())?;
        let list = |key| field.get(key).each(|filter| Filter::read(filter.only(&FILTER)?));
        let (any, all, plain) = (list("any")?, list("all")?, Filter::read(field)?);
        match (any.is_empty(), all.is_empty()) {
            (false, false) => Err(field.error("cannot have both any and all")),
            (false, true) => Ok(Self { filters: any, all: false }),
            (true, false) => Ok(Self { filters: all, all: true }),
            (true, true) if plain.describes_resources() || plain.names_requesters() => {
                Ok(Self { filters: vec![plain], all: false })
            }
            (true, true) => Ok(Self::default()),
        }
    }

    pub fn kinds(&self) -> impl Iterator<Item = &KindPattern> {
        self.filters.iter().flat_map(|filter| &filter.kinds)
    }

    /// Says in brief what keeps a request that does not match from matching.
    pub(crate) fn why_not(&self, request: &Request) -> String {
        let kinds =
            || self.kinds().map(|kind| [&*kind.kind, &kind.subresource].join("/").trim_end_matches('/').to_owned());
        let of_kind = |filter: &&Filter| {
            filter.kinds.is_empty()
                || filter.kinds.iter().any(|kind| kind.matches(&request.resource, &request.subresource))
        };
        let Some(filter) = self.filters.iter().find(of_kind) else {
            return format!("the rule is about {}", kinds().unique().join(", "));
        };
        let parts = [
            ("operations", !filter.operations.is_empty() && !filter.operations.contains(&request.operation)),
            ("names", !filter.names.is_empty()),
            ("namespaces", !filter.namespaces.is_empty()),
            ("annotations", !filter.annotations.is_empty()),
            ("selector", filter.selector.is_some()),
            ("namespaceSelector", filter.namespace_selector.is_some()),
            ("subjects or roles", filter.names_requesters()),
        ];
        match parts.iter().filter(|(_, given)| *given).map(|(name, _)| name).join(" or ") {
            none if none.is_empty() => "the rule does not match".into(),
            parts => format!("the rule matches the kind, but not by its {parts}"),
        }
    }

    pub(crate) fn matches(&self, request: &Request, context: &Context<'_>, place: Place) -> Known {
        let answers = self.filters.iter().map(|filter| filter.matches(request, context, place));
        if self.all { all(answers) } else { any(answers) }
    }
}
