//! `-o html`: one page with its data inside, which makes no request. The script draws a page of rows at a time.

use std::io::{self, Write};

use serde::Serialize;

use super::namespace_cell;
use crate::answer::{self, Answer};
use crate::fleet::Fleet;
use crate::readiness::Standing;
use crate::results::{Id, Pool};

#[derive(Serialize)]
struct Data<'a> {
    command: String,
    about: String,
    gaps: Vec<String>,
    texts: Vec<&'a String>,
    /// Places in `texts`, in the order that the script names them.
    rows: Vec<[Id; 9]>,
    readiness: Vec<Policy>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Policy {
    name: String,
    state: Standing,
    lock_out: bool,
    ready: Vec<String>,
    unknown: Vec<String>,
    blocked: Vec<String>,
}

pub fn write<A: Answer>(out: &mut dyn Write, fleet: &Fleet<A>) -> io::Result<()> {
    let (mut texts, mut rows) = (Pool::default(), Vec::new());
    // A namespaced policy has a slash in its own name, so an id cannot be split by looking at it.
    let rules = fleet.answers().filter_map(|(_, answer)| answer.results()).flat_map(|results| results.rules.iter());
    let rules: foldhash::HashMap<_, _> =
        rules.map(|rule| (rule.id(), (rule.policy.as_str(), rule.rule.as_str()))).collect();
    for finding in fleet.findings(answer::all) {
        let object = &finding.object;
        let (policy, rule) = rules.get(&finding.id).copied().unwrap_or((&finding.id, ""));
        let namespace = in_context(finding.context.as_ref(), &namespace_cell(&object.namespace));
        let fix = finding.fix.iter().map(|fix| format!("Fix: {fix}"));
        let details = finding.evidence.iter().cloned().chain(fix).collect::<Vec<_>>().join("\n");
        let (status, severity) = (finding.status.as_str(), finding.severity.as_str());
        rows.push(
            [status, severity, policy, rule, &namespace, &object.kind, &object.name, &finding.message, &details]
                .map(|text| texts.add_text(text)),
        );
    }
    let policies =
        fleet.answers().flat_map(|(context, answer)| answer.readiness().iter().map(move |policy| (context, policy)));
    let readiness = policies.map(|(context, policy)| {
        let [ready, unknown, blocked] = [Standing::Ready, Standing::Unknown, Standing::Blocked]
            .map(|it| policy.namespaces(it).map(namespace_cell).collect());
        let name = in_context(context, &policy.policy.name);
        Policy { name, state: policy.standing(), lock_out: policy.is_lock_out(), ready, unknown, blocked }
    });
    let contexts = fleet.members.iter().filter_map(|member| member.context.clone());
    let made = [
        jiff::Timestamp::now().strftime("%F %H:%M UTC").to_string(),
        format!("Gatehouse {}", env!("CARGO_PKG_VERSION")),
    ];
    let data = Data {
        command: A::KIND.to_lowercase(),
        about: contexts.chain(made).collect::<Vec<_>>().join(" · "),
        gaps: fleet.gaps(),
        texts: texts.iter().collect(),
        rows,
        readiness: readiness.collect(),
    };
    // Only `<` can end the element that holds the JSON, and JSON can spell it another way.
    let data = serde_json::to_string(&data)?.replace('<', r"\u003c");
    let page = include_str!("page.html")
        .replace("/*STYLE*/", include_str!("page.css"))
        .replace("/*SCRIPT*/", include_str!("page.js"));
    out.write_all(page.replacen("/*DATA*/", &data, 1).as_bytes())
}

fn in_context(context: Option<&String>, name: &str) -> String {
    context.map_or_else(|| name.into(), |context| format!("{context}: {name}"))
}
