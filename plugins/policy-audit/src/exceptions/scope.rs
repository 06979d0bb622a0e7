//! How much a `match` or `exclude` block takes in, as it is written.

use gatehouse_model::{Json, Object};
use serde_json::Value;

/// The filters under `any` or `all`, or in the old form the block itself.
pub fn filters(block: &Value) -> impl Iterator<Item = &Value> {
    let listed = block["any"].items().iter().chain(block["all"].items());
    listed.chain([block]).filter(|filter| !describe(filter).is_empty())
}

fn list<'a>(resources: &'a Value, plural: &str) -> Vec<&'a str> {
    resources[plural].texts().chain(resources[plural.trim_end_matches('s')].as_str()).collect()
}

fn describe(filter: &Value) -> String {
    let resources = &filter["resources"];
    let lists = [("", "kinds"), ("named ", "names"), ("in ", "namespaces"), ("on ", "operations")];
    let lists = lists.into_iter().map(|(word, key)| (word, list(resources, key)));
    let people = [
        ("by ", filter["subjects"].items().iter().map(|subject| subject["name"].text()).collect()),
        ("by role ", filter["roles"].texts().chain(filter["clusterRoles"].texts()).collect()),
    ];
    let named = lists
        .chain(people)
        .filter(|(_, items)| !items.is_empty())
        .map(|(word, items)| format!("{word}{}", items.join(",")));
    let selectors = [
        ("selector", "with labels"),
        ("annotations", "with annotations"),
        ("namespaceSelector", "in labelled namespaces"),
    ];
    let selected = selectors.into_iter().filter(|(key, _)| is_set(&resources[*key])).map(|(_, words)| words.to_owned());
    named.chain(selected).collect::<Vec<_>>().join(" ")
}

/// An empty selector selects everything.
fn is_set(selector: &Value) -> bool {
    selector.entries().any(|(_, part)| part.is_string() || part.entries().next().is_some() || !part.items().is_empty())
}

/// Such as `Pod named web-* in shop`.
pub fn of_block(block: &Value) -> String {
    filters(block).map(describe).collect::<Vec<_>>().join(if block["all"].is_array() { "; and " } else { "; or " })
}

pub fn of_exception(exception: &Object) -> String {
    let spec = &exception.json()["spec"];
    let conditions = spec["matchConditions"].items().iter().map(|condition| condition["name"].text());
    let conditions: Vec<&str> =
        conditions.chain(spec["conditions"].is_object().then_some("its conditions hold")).collect();
    match (of_block(&spec["match"]), conditions.join(", ")) {
        (block, when) if block.is_empty() && when.is_empty() => "everything".into(),
        (block, when) if when.is_empty() => block,
        (block, when) => format!("{block} if {when}").trim_start().into(),
    }
}

/// In rising order of breadth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Breadth {
    /// It names objects, labels or requesters.
    Narrow,
    Namespaces,
    Cluster,
}

pub fn breadth(block: &Value) -> Breadth {
    let of_filter = |filter: &Value| {
        let resources = &filter["resources"];
        let limits = |key| {
            Some(list(resources, key))
                .is_some_and(|items| !items.is_empty() && !items.iter().any(|it| ["*", "?*"].contains(it)))
        };
        if limits("names")
            || is_set(&resources["selector"])
            || is_set(&resources["annotations"])
            || names_requester(filter)
        {
            Breadth::Narrow
        } else if limits("namespaces") || is_set(&resources["namespaceSelector"]) {
            Breadth::Namespaces
        } else {
            Breadth::Cluster
        }
    };
    let each = filters(block).map(of_filter);
    if block["all"].is_array() { each.min() } else { each.max() }.unwrap_or(Breadth::Cluster)
}

fn names_requester(filter: &Value) -> bool {
    ["subjects", "roles", "clusterRoles"].iter().any(|key| !filter[*key].items().is_empty())
}

/// Whether it is about who asks, or about a request other than creation. The objects that exist cannot show those.
pub fn depends_on_request(block: &Value) -> bool {
    filters(block).any(|filter| {
        let operations = list(&filter["resources"], "operations");
        let mut kinds = filter["resources"]["kinds"].texts().map(gatehouse_kyverno::KindPattern::parse);
        names_requester(filter)
            || !operations.is_empty() && !operations.contains(&"CREATE")
            || kinds.any(|kind| !kind.subresource.is_empty())
    })
}
