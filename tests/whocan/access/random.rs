//! Seeded random RBAC, with the server's SubjectAccessReview as the judge.

use fastrand::Rng;
use gatehouse_testkit::eventually;

use super::*;

const NAMESPACES: [&str; 3] = ["red", "green", "blue"];
const NAMES: [&str; 3] = ["red", "green", "db"];
const VERBS: [&str; 5] = ["get", "list", "create", "update", "delete"];
/// The group, plural and subresource, and whether it is namespaced.
const RESOURCES: [(&str, &str, &str, bool); 11] = [
    ("", "pods", "", true),
    ("", "pods", "log", true),
    ("", "pods", "status", true),
    ("", "secrets", "", true),
    ("", "events", "", true),
    ("events.k8s.io", "events", "", true),
    ("apps", "deployments", "", true),
    ("apps", "deployments", "scale", true),
    ("", "nodes", "", false),
    ("", "nodes", "status", false),
    ("", "namespaces", "", false),
];

fn pick<T: Copy>(rng: &mut Rng, from: &[T]) -> T {
    from[rng.usize(..from.len())]
}

fn some<'a>(rng: &mut Rng, from: &[&'a str], counts: std::ops::Range<usize>) -> Vec<&'a str> {
    (0..rng.usize(counts)).map(|_| pick(rng, from)).collect()
}

fn random_rules(rng: &mut Rng, urls: bool) -> Value {
    const LISTED: &str = "* pods pods/log pods/* */status */scale */* secrets events deployments nodes namespaces";
    let rule = |rng: &mut Rng| {
        let verbs = some(rng, &[&VERBS[..], &["*"]].concat(), 1..4);
        if urls && rng.u8(..5) == 0 {
            return json!({"verbs": verbs, "nonResourceURLs": some(rng, &["/a", "/a/*", "/a*", "/*/b", "*"], 1..3)});
        }
        let groups = some(rng, &["", "", "apps", "events.k8s.io", "*"], 1..3);
        let resources = some(rng, &LISTED.split(' ').collect::<Vec<_>>(), 1..4);
        let names = if rng.u8(..3) == 0 { some(rng, &["red", "green", "db", "*"], 1..3) } else { vec![] };
        json!({"verbs": verbs, "apiGroups": groups, "resources": resources, "resourceNames": names})
    };
    (0..rng.usize(1..4)).map(|_| rule(rng)).collect()
}

fn random_rbac(rng: &mut Rng) -> Vec<Value> {
    let mut objects = NAMESPACES.map(|name| namespace(name, "restricted")).to_vec();
    for i in 0..16 {
        let mut role = role("", &format!("r{i}"), &[]);
        role["rules"] = random_rules(rng, true);
        // Roles 0 to 3 aggregate. Each selects only later ones, since the outcome of a loop depends on timing.
        let collector = rng.usize(..i.clamp(1, 6));
        role["metadata"]["labels"] = json!({format!("into-{collector}"): (i > 0).to_string()});
        if i < 4 {
            let by_expression =
                json!({"matchExpressions": [{"key": format!("into-{i}"), "operator": "In", "values": ["true"]}]});
            let selector =
                if rng.bool() { json!({"matchLabels": {format!("into-{i}"): "true"}}) } else { by_expression };
            role["aggregationRule"] = json!({"clusterRoleSelectors": [selector]});
        }
        objects.push(role);
    }
    for (i, namespace) in (0..12).map(|i| (i / 3, NAMESPACES[i % 3])) {
        let mut role = role(namespace, &format!("r{i}"), &[]);
        role["rules"] = random_rules(rng, false);
        objects.push(role);
    }
    for i in 0..60 {
        let namespace = if i % 4 == 0 { "" } else { pick(rng, &NAMESPACES) };
        let role = match rng.u8(..10) {
            0 => "ClusterRole/view".into(),
            1..4 if !namespace.is_empty() => format!("Role/r{}", rng.u8(..5)),
            _ => format!("ClusterRole/r{}", rng.u8(..17)),
        };
        let subject = |rng: &mut Rng| match (rng.u8(..12), pick(rng, &NAMESPACES), rng.u8(..4)) {
            (0, other, _) => format!("@system:serviceaccounts:{other}"),
            (1, other, n) => format!("system:serviceaccount:{other}:s{n}"),
            (2, _, n) if !namespace.is_empty() => format!("/s{n}"),
            (2..5, other, n) => format!("{other}/s{n}"),
            (5..8, ..) => format!("@g{}", rng.u8(..10)),
            _ => format!("u{}", rng.u8(..28)),
        };
        let (first, second) = (subject(rng), subject(rng));
        objects.push(binding(namespace, &format!("b{i}"), &role, &[first.as_str(), &second][..rng.usize(1..3)]));
    }
    objects
}

struct Who {
    name: String,
    /// Those that `--as-group` names.
    groups: Vec<String>,
}

impl Who {
    fn all_groups(&self) -> Vec<String> {
        let account = self.name.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':'));
        let implied = account.map(|(ns, _)| ["system:serviceaccounts".into(), format!("system:serviceaccounts:{ns}")]);
        self.groups
            .iter()
            .cloned()
            .chain(implied.into_iter().flatten())
            .chain(["system:authenticated".into()])
            .collect()
    }

    fn flags(&self) -> String {
        self.groups.iter().fold(format!("--as {}", self.name), |flags, group| format!("{flags} --as-group {group}"))
    }

    fn is(&self, subject: &Value) -> bool {
        let text = |key: &str| subject[key].as_str().unwrap();
        match text("kind") {
            "User" => self.name == text("name"),
            "Group" => self.all_groups().iter().any(|group| group == text("name")),
            _ => self.name == format!("system:serviceaccount:{}:{}", text("namespace"), text("name")),
        }
    }

    fn may(&self, plane: &ControlPlane, attributes: &Value) -> bool {
        let key = if attributes["path"].is_string() { "nonResourceAttributes" } else { "resourceAttributes" };
        reviewed(plane, json!({"user": self.name, "groups": self.all_groups(), key: attributes}))
    }
}

/// The words of a question, and the attributes of the real request.
fn random_question(rng: &mut Rng) -> (String, Value) {
    let (verb, typed_namespace) = (pick(rng, &VERBS), pick(rng, &NAMESPACES));
    if rng.u8(..8) == 0 {
        let path = pick(rng, &["/a", "/ab", "/a/b", "/c/b"]);
        return (format!("get {path} -n {typed_namespace}"), json!({"verb": "get", "path": path}));
    }
    let (group, resource, subresource, namespaced) = pick(rng, &RESOURCES);
    let name = if rng.bool() && !matches!(verb, "create" | "list") { pick(rng, &NAMES) } else { "" };
    let namespace = if namespaced {
        typed_namespace
    } else if resource == "namespaces" {
        name
    } else {
        ""
    };
    let optional = |before: &str, part: &str| if part.is_empty() { String::new() } else { format!("{before}{part}") };
    let rest = [optional(".", group), optional("/", name), optional(" --subresource ", subresource)].concat();
    let attributes = json!({"verb": verb, "group": group, "resource": resource, "subresource": subresource,
        "name": name, "namespace": namespace});
    (format!("{verb} {resource}{rest} -n {typed_namespace}"), attributes)
}

/// Reads a right of `rights -o json` as its documentation says to.
fn covers(right: &Value, asked: &Value) -> bool {
    let text = |key: &str| asked[key].as_str().unwrap_or_default();
    let has = |key: &str, wanted: &[&str]| each(&right["rule"][key], "").iter().any(|item| wanted.contains(item));
    let prefix =
        |url: &&str| url.strip_suffix('*').map_or(*url == text("path"), |start| text("path").starts_with(start));
    let [own, any] = [text("resource"), "*"].map(|parent| format!("{parent}/{}", text("subresource")));
    let object = match text("path") {
        "" => {
            has("apiGroups", &["*", text("group")])
                && has("resources", &["*", own.trim_end_matches('/'), &any])
                && (right["rule"]["resourceNames"].is_null() || has("resourceNames", &[text("name")]))
        }
        _ => each(&right["rule"]["nonResourceURLs"], "").iter().any(prefix),
    };
    object
        && has("verbs", &["*", text("verb")])
        && ["", text("namespace")].contains(&right["namespace"].as_str().unwrap())
}

/// Waits until no aggregating role has changed for a second.
fn await_aggregation(plane: &ControlPlane) {
    let roles = || plane.request("GET", &format!("/apis/{RBAC}/v1/clusterroles"), &Value::Null).1["items"].clone();
    eventually("aggregation", || {
        let before = roles();
        std::thread::sleep(std::time::Duration::from_secs(1));
        let view = items(&before).iter().find(|role| role["metadata"]["name"] == "view");
        view.is_some_and(|view| view["rules"].is_array()) && before == roles()
    });
}

#[test]
#[ignore = "needs a control plane"]
fn every_command_agrees_with_the_server() {
    let seed = std::env::var("GATEHOUSE_SEED").map_or(1, |seed| seed.parse().unwrap());
    let rng = &mut Rng::with_seed(seed);
    let (plane, objects) = (&ControlPlane::start(&[]), &random_rbac(rng));
    create(plane, objects);
    await_aggregation(plane);
    settle(plane, "red", "mark");
    let users = (0..28)
        .map(|i| Who { name: format!("u{i}"), groups: (0..i % 3).map(|_| format!("g{}", rng.u8(..10))).collect() });
    let accounts = (0..12).map(|i| format!("system:serviceaccount:{}:s{}", NAMESPACES[i % 3], i / 3));
    let everyone: Vec<Who> = users.chain(accounts.map(|name| Who { name, groups: vec![] })).collect();
    let questions: Vec<_> = (0..125).map(|_| random_question(rng)).collect();
    let rights: Vec<Value> =
        everyone.iter().map(|who| ask(objects, &format!("rights {} -o json", who.flags())).exits(0).json()).collect();

    let (mut allowed, mut refused) = (0, vec![]);
    for (i, (words, attributes)) in questions.iter().enumerate() {
        let query = format!("{words} -o json");
        let answers = [ask(objects, &query), ask_live(plane, &query)].map(|run| run.exits(0).json());
        for (j, (who, rights)) in everyone.iter().zip(&rights).enumerate() {
            let (truth, case) = (who.may(plane, attributes), format!("{words} {}", who.flags()));
            for answer in &answers {
                let mut bindings = items(&answer["roleBindings"]).iter().chain(items(&answer["clusterRoleBindings"]));
                assert_eq!(bindings.any(|b| items(&b["subjects"]).iter().any(|s| who.is(s))), truth, "who-can {case}");
            }
            assert_eq!(items(&rights["rights"]).iter().any(|right| covers(right, attributes)), truth, "rights {case}");
            allowed += usize::from(truth);
            if j == i % everyone.len() {
                ask(objects, &format!("can-i {case} -q")).exits(i32::from(!truth));
                refused.extend((!truth).then_some((case, who, attributes)));
            }
        }
    }
    assert!((500..4500).contains(&allowed), "only a mix of answers proves anything: {allowed} of 5000 are yes");

    check_matrices(plane, objects, &everyone);
    for (case, who, attributes) in refused.into_iter().step_by(3) {
        let answer = ask_live(plane, &format!("can-i {case} -o json")).json();
        // An earlier suggestion may have allowed this too.
        assert_eq!(answer["allowed"], who.may(plane, attributes), "{case}");
        create(plane, items(&answer["suggestion"]["items"]));
        eventually(&format!("yes to {case}"), || who.may(plane, attributes));
        ask_live(plane, &format!("can-i {case}")).exits(0);
    }
}

fn check_matrices(plane: &ControlPlane, objects: &[Value], everyone: &[Who]) {
    let check = |who: &Who, row: &Value, of: &Value| {
        for (verb, mark) in row["verbs"].as_object().unwrap() {
            let attributes = json!({"verb": verb, "group": of["group"], "resource": of["resource"],
                "subresource": row["subresource"], "namespace": row["namespace"]});
            assert_eq!(mark == "yes", who.may(plane, &attributes), "matrix {} {attributes}", who.flags());
        }
    };
    for who in everyone.iter().step_by(13) {
        let words = format!("matrix -n red {} -o json", who.flags());
        let matrix = ask(objects, &words).exits(0).json();
        let is_in_use = |row: &&Value| RESOURCES.iter().any(|(_, resource, ..)| row["resource"] == *resource);
        let rows = |matrix: &Value| items(&matrix["rows"]).iter().filter(is_in_use).cloned().collect::<Vec<_>>();
        rows(&matrix).iter().for_each(|row| check(who, row, row));
        assert_eq!(rows(&ask_live(plane, &words).exits(0).json()), rows(&matrix));
    }
    for words in ["deploy -n green", "secrets -A", "nodes -n red"] {
        let matrix = ask(objects, &format!("matrix {words} -o json")).exits(0).json();
        assert!(items(&matrix["rows"]).len() > 5);
        for row in items(&matrix["rows"]).iter().filter(|row| row["subject"]["kind"] != "Group") {
            let who = everyone.iter().find(|who| who.is(&row["subject"]));
            who.into_iter().for_each(|who| check(&Who { name: who.name.clone(), groups: vec![] }, row, &matrix));
        }
    }
}
