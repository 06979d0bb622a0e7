//! `generate` rules.

use gatehouse_model::{Json, Object, ObjectRef};
use serde_json::{Value, json};

use crate::context::Scope;
use crate::fault::{Eval, Fault};
use crate::field::{Field, Read};
use crate::guard::Loop;
use crate::objects::{Search, find};
use crate::template::Template;

#[derive(Debug)]
pub struct Generate {
    pub synchronize: bool,
    /// One without a loop, or one for each `foreach`.
    declarations: Vec<(Option<Loop>, Template)>,
    pub generations: Vec<Generation>,
}

/// Something that a rule makes the background controller write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Generation {
    pub policy: String,
    pub rule: String,
    /// The path of the declaration in the policy.
    pub field: String,
    /// These three may hold variables.
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub synchronize: bool,
    /// The namespace and name of what is cloned. The name is empty for a `cloneList`.
    pub clone_source: Option<(String, String)>,
}

const DECLARATION: [&str; 8] = ["apiVersion", "kind", "namespace", "name", "uid", "data", "clone", "cloneList"];

/// `apps/v1/Deployment` as its API version and kind.
fn split_kind(text: &str) -> (&str, &str) {
    text.rsplit_once('/').unwrap_or(("", text))
}

fn read_declaration(field: &Field<'_>) -> Read<Template> {
    field.get("clone").only(&["namespace", "name"])?;
    field.get("cloneList").only(&["namespace", "kinds", "selector"])?;
    if field.value["cloneList"]["kinds"].items().is_empty() {
        field.get("kind").required_text()?;
        field.get("name").required_text()?;
    }
    field.template_of(&DECLARATION)
}

impl Generate {
    pub fn read(rule: &Field<'_>) -> Read<Self> {
        let field = rule.get("generate");
        let settings = ["synchronize", "generateExisting", "orphanDownstreamOnPolicyDelete", "foreach"];
        let synchronize = field.only(&[&DECLARATION[..], &settings].concat())?.get("synchronize").flag()? == Some(true);
        let mut generate = Self { synchronize, declarations: Vec::new(), generations: Vec::new() };
        let mut declare = |field: &Field<'_>, head| {
            generate.declarations.push((head, read_declaration(field)?));
            generate.generations.extend(Generation::declared(field, rule.value["name"].text(), synchronize));
            Ok(())
        };
        if field.get("foreach").each(|each| declare(each, Some(Loop::read(each, &DECLARATION)?)))?.is_empty() {
            declare(&field, None)?;
        }
        Ok(generate)
    }

    /// The objects that the background controller would write.
    pub fn objects<'a>(&'a self, policy: &Object, rule: &str, scope: &Scope<'a>) -> Eval<Vec<Value>> {
        let mut objects = Vec::new();
        for (head, declaration) in &self.declarations {
            let Some(head) = head else {
                objects.extend(declared(declaration, scope)?);
                continue;
            };
            for element in head.elements(scope).map_err(|fault| fault.during("failed to evaluate foreach list"))? {
                if let Some(scope) = head.enter(scope, &element, 0)? {
                    objects.extend(declared(declaration, &scope)?);
                }
            }
        }
        let request = scope.request();
        let origin = [
            ("policy-name", policy.name()),
            ("policy-namespace", policy.namespace()),
            ("rule-name", rule),
            ("trigger-group", &request.resource.group),
            ("trigger-version", &request.resource.version),
            ("trigger-kind", &request.resource.kind),
            ("trigger-namespace", &request.namespace),
        ];
        for object in &mut objects {
            let labels = object.at_mut(&["metadata", "labels"]);
            *labels.at_mut(&["app.kubernetes.io/managed-by"]) = "kyverno".into();
            origin.iter().for_each(|(key, text)| labels[format!("generate.kyverno.io/{key}")] = (*text).into());
        }
        Ok(objects)
    }
}

impl Generation {
    fn declared(field: &Field<'_>, rule: &str, synchronize: bool) -> Vec<Self> {
        let Field { value, object, path } = field;
        let source =
            [&value["clone"], &value["cloneList"]].into_iter().find(|source| source.entries().next().is_some());
        let mut kinds: Vec<_> = value["cloneList"]["kinds"].texts().map(split_kind).collect();
        if kinds.is_empty() {
            kinds.push((value["apiVersion"].text(), value["kind"].text()));
        }
        let generation = |(api_version, kind): (&str, &str)| Self {
            policy: crate::qualified_name(object),
            rule: rule.into(),
            field: path.clone(),
            api_version: api_version.into(),
            kind: kind.into(),
            namespace: value["namespace"].text().into(),
            synchronize,
            clone_source: source.map(|source| (source["namespace"].text().into(), source["name"].text().into())),
        };
        kinds.into_iter().map(generation).collect()
    }
}

fn declared(declaration: &Template, scope: &Scope<'_>) -> Eval<Vec<Value>> {
    let declared = declaration.render(scope).map_err(|fault| fault.during("variable substitution failed"))?;
    scope.budget().read(&declared)?;
    let (declared, state) = (declared.to_json(), scope.context().state);
    let [api_version, kind, namespace, name] =
        ["apiVersion", "kind", "namespace", "name"].map(|key| declared[key].text());
    let (one, list) = (&declared["clone"], &declared["cloneList"]);
    let mut objects = Vec::new();
    for (api_version, kind) in list["kinds"].texts().map(split_kind) {
        let search =
            Search { api_version, kind, namespace: list["namespace"].text(), name: "", selector: &list["selector"] };
        objects.extend(find(state, &search)?.into_iter().filter_map(|source| copy(source, namespace, source.name())));
    }
    if let Some(source) = one["name"].as_str() {
        let search =
            Search { api_version, kind, namespace: one["namespace"].text(), name: source, selector: &Value::Null };
        let id = ObjectRef {
            kind: kind.into(),
            namespace: search.namespace.into(),
            name: source.into(),
            ..ObjectRef::default()
        };
        let found =
            find(state, &search)?.pop().ok_or_else(|| Fault::Error(format!("source resource {id} not found")))?;
        objects.extend(copy(found, namespace, name));
    } else if list["kinds"].items().is_empty() {
        let mut object = Some(&declared["data"]).filter(|data| data.is_object()).cloned().unwrap_or(json!({}));
        let served =
            || state.discovery().named(kind).first().map(|resource| resource.api_version()).unwrap_or_default();
        object["apiVersion"] = if api_version.is_empty() { served() } else { api_version.into() }.into();
        object["kind"] = kind.into();
        objects.push(placed(object, namespace, name));
    }
    Ok(objects)
}

/// Nothing, if the copy would be the source itself.
fn copy(source: &Object, namespace: &str, name: &str) -> Option<Value> {
    let mut object = source.to_value();
    let moved = source.namespace() != namespace;
    object["metadata"].as_object_mut()?.retain(|key, _| match key.as_str() {
        "uid" | "selfLink" | "creationTimestamp" | "managedFields" | "resourceVersion" => false,
        "ownerReferences" => !moved,
        _ => true,
    });
    (moved || source.name() != name).then(|| placed(object, namespace, name))
}

fn placed(mut object: Value, namespace: &str, name: &str) -> Value {
    *object.at_mut(&["metadata", "name"]) = name.into();
    match (namespace, object["metadata"].as_object_mut()) {
        ("", Some(metadata)) => _ = metadata.remove("namespace"),
        _ => object["metadata"]["namespace"] = namespace.into(),
    }
    object
}
