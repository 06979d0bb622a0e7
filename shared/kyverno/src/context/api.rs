//! Answers an `apiCall` from the cluster state, as the API server would.

use gatehouse_model::selector::{Operator, Requirement};
use gatehouse_model::{Access, ApiResource, Json, LabelSelector, Object, Provenance, UserInfo, kinds};
use serde_json::{Value, json};

use super::Scope;
use crate::fault::{Eval, Fault};
use crate::val::Val;

pub fn call<'a>(scope: &Scope<'a>, call: &Value) -> Eval<Val<'a>> {
    let url = call["service"]["url"].as_str().unwrap_or(call["urlPath"].text());
    let unsupported = || Fault::Unknown(format!("the rule's API call to {url} is not simulated"));
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
    let (group, version, rest) = match &parts[..] {
        ["api", version, rest @ ..] => ("", *version, rest),
        ["apis", group, version, rest @ ..] => (*group, *version, rest),
        _ => return Err(unsupported()),
    };
    let (namespace, plural, name) = match *rest {
        ["namespaces", namespace, plural] => (namespace, plural, None),
        ["namespaces", namespace, plural, name] => (namespace, plural, Some(name)),
        [plural] => ("", plural, None),
        [plural, name] => ("", plural, Some(name)),
        _ => return Err(unsupported()),
    };
    let home = scope.policy_namespace;
    if !home.is_empty() && namespace != home && (plural, name) != ("namespaces", Some(home)) {
        return Err(Fault::Error(format!("path {path} is outside the policy's namespace {home}")));
    }
    if call["method"] == "POST" {
        return if plural == "subjectaccessreviews" { review(scope, call) } else { Err(unsupported()) };
    }
    let resource = served(scope, group, version, plural)?;
    if let Some(name) = name {
        let found =
            scope.context().state.get(&resource.group_kind(), namespace, name).known().map_err(Fault::Unknown)?;
        let missing =
            || Fault::Error(format!("failed to GET resource with raw url: {url}: {plural} {name:?} not found"));
        return readable(scope, found.ok_or_else(missing)?, resource).map(Val::from);
    }
    let mut items = list(scope, resource, namespace)?;
    let mut limit = usize::MAX;
    for (key, value) in form_urlencoded::parse(query.as_bytes()) {
        match &*key {
            "labelSelector" => {
                let selector = selector(&value).ok_or_else(unsupported)?;
                items.retain(|item| selector.matches_object(item));
            }
            "fieldSelector" => {
                let selector = selector(&value).ok_or_else(unsupported)?;
                items.retain(|item| selector.match_expressions.iter().all(|wanted| has_field(item, wanted)));
            }
            "limit" => limit = value.parse().ok().filter(|limit| *limit > 0).unwrap_or(usize::MAX),
            _ => return Err(unsupported()),
        }
    }
    let remaining = items.len().saturating_sub(limit);
    let metadata = Val::map((remaining > 0).then(|| ("remainingItemCount", remaining.into())));
    let (kind, items) = (format!("{}List", resource.kind).into(), Val::list(items.into_iter().take(limit)));
    Ok(Val::map([
        ("apiVersion", resource.api_version().into()),
        ("kind", kind),
        ("metadata", metadata),
        ("items", items),
    ]))
}

pub fn served<'a>(scope: &Scope<'a>, group: &str, version: &str, plural: &str) -> Eval<&'a ApiResource> {
    let state = scope.context().state;
    let mut resources = state.discovery().resources().iter();
    let found = resources.find(|known| known.plural == plural && known.group == group && known.version == version);
    found.map(|resource| &**resource).ok_or_else(|| {
        if state.provenance() == Provenance::Files
            || state.discovery().broken_groups.iter().any(|broken| broken == group)
        {
            Fault::Unknown(format!(
                "the rule reads {plural} of {group}/{version}, which the cluster state does not have"
            ))
        } else {
            Fault::error("the server could not find the requested resource")
        }
    })
}

pub fn list<'a>(scope: &Scope<'a>, resource: &ApiResource, namespace: &str) -> Eval<Vec<&'a Value>> {
    let objects = scope.context().state.list(&resource.group_kind(), namespace).map_err(Fault::Unknown)?;
    objects.into_iter().map(|object| readable(scope, object, resource)).collect()
}

fn readable<'a>(scope: &Scope<'a>, object: &'a Object, resource: &ApiResource) -> Eval<&'a Value> {
    if kinds::split_api_version(object.api_version()).1 != resource.version {
        return Err(Fault::Unknown(format!(
            "the rule reads {} as {}, which is not its version",
            object.id(),
            resource.version
        )));
    }
    scope.open(object)
}

fn has_field(item: &Value, wanted: &Requirement) -> bool {
    let value = Val::from(item.at(&wanted.key.split('.').collect::<Vec<_>>()));
    wanted.accepts(Some(&if value.is_null() { "".into() } else { value.printed() }))
}

/// Reads `a=b,c!=d,e in (f,g),!h`.
fn selector(text: &str) -> Option<LabelSelector> {
    let mut in_list = false;
    let terms = text.split(|c| {
        in_list = c == '(' || in_list && c != ')';
        c == ',' && !in_list
    });
    let requirement = |term: &str| {
        let forms =
            [("!=", Operator::NotIn), ("=", Operator::In), (" notin ", Operator::NotIn), (" in ", Operator::In)];
        let found = forms.into_iter().find_map(|(sign, operator)| Some((term.split_once(sign)?, operator)));
        let ((key, values), operator) = found.unwrap_or(match term.strip_prefix('!') {
            Some(key) => ((key, ""), Operator::DoesNotExist),
            None => ((term, ""), Operator::Exists),
        });
        let values = values.trim_matches(['=', '(', ')', ' ']).split(',').map(|value| value.trim().into()).collect();
        (!key.contains(['<', '>', '('])).then(|| Requirement { key: key.trim().into(), operator, values })
    };
    let match_expressions =
        terms.map(str::trim).filter(|term| !term.is_empty()).map(requirement).collect::<Option<_>>()?;
    Some(LabelSelector { match_expressions, ..LabelSelector::default() })
}

fn review<'a>(scope: &Scope<'a>, call: &Value) -> Eval<Val<'a>> {
    let spec =
        call["data"].items().iter().find(|pair| pair["key"] == "spec").map_or(&Value::Null, |pair| &pair["value"]);
    let groups = spec["groups"].texts().map(Into::into).collect();
    let user = UserInfo { username: spec["user"].text().into(), groups, ..UserInfo::default() };
    let (resource, url) = (&spec["resourceAttributes"], &spec["nonResourceAttributes"]);
    let [verb, group, resource, subresource, namespace, name] =
        ["verb", "group", "resource", "subresource", "namespace", "name"].map(|key| resource[key].text());
    let (verb, path) = (url["verb"].as_str().unwrap_or(verb), url["path"].text());
    let access = Access { verb, group, resource, subresource, namespace, name, path };
    let allowed = scope.context().authorizer.allows(&user, &access).map_err(Fault::Unknown)?;
    Ok(Val::owned(&json!({"kind": "SubjectAccessReview", "spec": spec, "status": {"allowed": allowed}})))
}
