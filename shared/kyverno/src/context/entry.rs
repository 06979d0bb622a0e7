//! One entry of a rule's `context`.

use gatehouse_model::{GroupKind, Json, kinds};

use super::{Scope, api};
use crate::fault::{Eval, Fault, tolerate};
use crate::field::{Field, Read};
use crate::jmespath::Query;
use crate::template::{Prepared, Template};
use crate::val::Val;

/// Each entry may load the one before it, on the stack.
const MAX_ENTRIES: usize = 100;
const GLOBAL_ENTRY: GroupKind = GroupKind::known("kyverno.io", "GlobalContextEntry");

#[derive(Debug)]
pub struct Entry {
    pub name: String,
    source: Source,
    /// A variable's `value`, or the rest of what the entry says.
    given: Template,
    query: Option<Prepared<Query>>,
    default: Template,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    Variable,
    ConfigMap,
    ApiCall,
    /// An `apiCall` to something other than the API server.
    Service,
    Global,
    Registry,
}

const SOURCES: [(&str, Source, &[&str]); 5] = [
    ("variable", Source::Variable, &["value", "jmesPath", "default"]),
    ("configMap", Source::ConfigMap, &["name", "namespace"]),
    ("apiCall", Source::ApiCall, &["urlPath", "method", "data", "service", "default", "jmesPath"]),
    ("globalReference", Source::Global, &["name", "jmesPath"]),
    ("imageRegistry", Source::Registry, &["reference", "jmesPath", "imageRegistryCredentials"]),
];

impl Entry {
    /// Reads the `context` of a rule, a `foreach` or a target.
    pub fn read_all(owner: &Field<'_>) -> Read<Vec<Self>> {
        let list = owner.get("context");
        if list.value.items().len() > MAX_ENTRIES {
            return Err(list.error(format!("has more than the limit of {MAX_ENTRIES} entries")));
        }
        list.each(Self::read)
    }

    fn read(field: &Field<'_>) -> Read<Self> {
        let keys = SOURCES.map(|(key, ..)| key);
        field.only(&[&keys[..], &["name"]].concat())?;
        let mut given = SOURCES.into_iter().filter_map(|(key, source, known)| Some((field.given(key)?, source, known)));
        let (Some((body, source, known)), None) = (given.next(), given.next()) else {
            return Err(field.error(format!("needs exactly one of {}", keys.join(", "))));
        };
        let source = if body.only(known)?.given("service").is_some() { Source::Service } else { source };
        let request: Vec<&str> = known.iter().copied().filter(|key| !["jmesPath", "default"].contains(key)).collect();
        Ok(Self {
            name: field.get("name").required_text()?.into(),
            source,
            given: if source == Source::Variable {
                Template::read(&body.get("value"))
            } else {
                body.template_of(&request)
            }?,
            query: body.given("jmesPath").filter(|query| query.value != "").as_ref().map(Prepared::read).transpose()?,
            default: Template::read(&body.get("default"))?,
        })
    }

    /// `None` when a suite leaves it without a value.
    pub(super) fn load<'a>(&self, scope: &Scope<'a>) -> Eval<Option<Val<'a>>> {
        if self.source == Source::Variable {
            return self.variable(scope).map(Some);
        }
        if let Some(supplied) = scope.shared.supplied {
            let value = scope.lookup(&self.name)?;
            if value.is_some() || !supplied.has_cluster && !matches!(self.source, Source::Registry | Source::Service) {
                return Ok(value);
            }
        }
        let given = self.given.render(scope).map_err(|fault| self.unsubstituted(fault))?.to_json();
        let data = match self.source {
            Source::ConfigMap => config_map(scope, given["namespace"].text(), given["name"].text()).map_err(|fault| {
                fault.during(format_args!("failed to retrieve config map for context entry {}", self.name))
            }),
            Source::Global => global(scope, given["name"].text()),
            Source::ApiCall => match (api::call(scope, &given), self.default.render(scope)?) {
                (Err(Fault::Error(_)), default) if !default.is_null() => return Ok(Some(default)),
                (data, _) => data.map_err(|fault| fault.during("failed to fetch data for APICall")),
            },
            Source::Service => {
                Err(Fault::Unknown(format!("the rule calls the service at {}", given["service"]["url"].text())))
            }
            _ => Err(Fault::Unknown(format!("the rule looks up {} in its registry", given["reference"].text()))),
        }?;
        let Some(query) = &self.query else { return Ok(Some(data)) };
        let result =
            query.with(scope, |query| scope.search(query, &data)).map_err(|fault| self.unsubstituted(fault))?;
        result
            .map(Some)
            .map_err(|fault| fault.during(format_args!("failed to apply JMESPath for context entry {}", self.name)))
    }

    fn unsubstituted(&self, fault: Fault) -> Fault {
        fault.during(format_args!("failed to substitute variables in context entry {}", self.name))
    }

    fn variable<'a>(&self, scope: &Scope<'a>) -> Eval<Val<'a>> {
        let render = |template: &Template| template.render(scope).map_err(|fault| self.unsubstituted(fault));
        let (default, given) = (render(&self.default)?, render(&self.given)?);
        let has_value = !self.given.fixed().is_some_and(Val::is_null);
        let apply = |query: &Query| {
            let result = if has_value { scope.search(query, &given) } else { scope.query(query) };
            result.map_err(|fault| fault.during(format_args!("failed to apply jmespath {} to variable", query.text)))
        };
        let result = match &self.query {
            Some(query) => query.with(scope, apply).map_err(|fault| self.unsubstituted(fault))?,
            None => Ok(given.clone()),
        };
        let result = if default.is_null() { Some(result?) } else { tolerate(result)? };
        match result.filter(|value| has_value || !value.is_null()).unwrap_or(default) {
            Val::Null => Err(Fault::Error(format!(
                "failed to add context entry for variable {} since it evaluated to nil",
                self.name
            ))),
            value => Ok(value),
        }
    }
}

fn config_map<'a>(scope: &Scope<'a>, namespace: &str, name: &str) -> Eval<Val<'a>> {
    let namespace = if namespace.is_empty() { "default" } else { namespace };
    let found = scope.context().state.get(&kinds::CONFIG_MAP, namespace, name).known().map_err(Fault::Unknown)?;
    let missing = || Fault::Error(format!("failed to get configmap {namespace}/{name} : configmap {name:?} not found"));
    let object = found.ok_or_else(missing)?.json();
    Ok(Val::map(["data", "metadata"].map(|key| (key, Val::from(&object[key])))))
}

/// A GlobalContextEntry, or one of its projections as `entry.projection`.
fn global<'a>(scope: &Scope<'a>, name: &str) -> Eval<Val<'a>> {
    let (name, projection) = name.split_once('.').unwrap_or((name, ""));
    let found = scope.context().state.get(&GLOBAL_ENTRY, "", name).known().map_err(Fault::Unknown)?;
    let spec = &found.ok_or_else(|| Fault::Error(format!("failed to fetch entry key={name}")))?.json()["spec"];
    let unconfined = Scope { policy_namespace: "", ..scope.clone() };
    let data = match ["group", "version", "resource", "namespace"].map(|key| spec["kubernetesResource"][key].text()) {
        [_, _, "", _] => api::call(&unconfined, &spec["apiCall"])?,
        [group, version, plural, namespace] => {
            Val::list(api::list(scope, api::served(scope, group, version, plural)?, namespace)?)
        }
    };
    match spec["projections"].items().iter().find(|known| known["name"] == projection) {
        Some(known) => scope.search(&Query::parse(known["jmesPath"].text()).map_err(Fault::Error)?, &data),
        None if projection.is_empty() => Ok(data),
        None => Err(Fault::Error(format!("no data available for projection {projection}"))),
    }
}
