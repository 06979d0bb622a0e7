//! The object is not what its API expects.

use gatehouse_model::Source::Validation;

use super::DRY_RUN;
use crate::explain::Diagnosis;
use crate::explain::pattern::{Facts, Pattern, narrow, pattern};

const TYPE_FIX: &str =
    "Quote text that looks like a number or a boolean (\"true\", \"yes\", \"8080\"), and check each `-`.";

pub static PATTERNS: &[Pattern] = &[
    pattern! { "invalid", Validation,
        texts: ["\" is invalid:{body}", "The request is invalid:{body}"],
        cause: "The value of {field} is not allowed.",
        fix: "Change the field as the message says.",
        next: [DRY_RUN],
        refine: invalid,
    },
    pattern! { "unknown-field", Validation,
        texts: ["unknown field \"{rest}", ".{field}: field not declared in schema"],
        cause: "The API has no field {field}.",
        fix: "Check its spelling, its case and its indentation.",
        next: [DRY_RUN],
        refine: |pattern, mut facts| {
            let rest = facts.take("rest");
            if rest.is_empty() {
                let field = facts.get("field").rsplit(": .").next().unwrap_or_default().to_owned();
                return vec![pattern.diagnosis(&facts.with("field", &field))];
            }
            let fields = rest.split("unknown field \"").filter_map(|part| part.split('"').next());
            fields.map(|field| pattern.diagnosis(&facts.clone().with("field", field))).collect()
        },
    },
    pattern! { "wrong-type", Validation,
        texts: ["cannot unmarshal {got} into Go struct field {_}.{field} of type {wanted}"],
        cause: "{field} needs a value of type {wanted}, and has one of type {got}.",
        fix: TYPE_FIX,
        next: [DRY_RUN],
        refine: |pattern, facts| {
            // After `number` comes the value itself.
            let got = facts.get("got").split(' ').next().unwrap_or_default().to_owned();
            vec![pattern.diagnosis(&facts.with("got", &got))]
        },
    },
    pattern! { "wrong-type", Validation,
        texts: ["): .{field}: expected {wanted}, got ", "invalid type for {field}: got \"{_}\", expected \"{wanted}\""],
        cause: "{field} needs a value of type {wanted}.",
        fix: TYPE_FIX,
        next: [DRY_RUN],
    },
    pattern! { "wrong-type", Validation,
        texts: ["value: cannot convert {_} to {wanted}", "value: unrecognized type: {wanted}"],
        cause: "A field that needs a value of type {wanted} has another.",
        fix: TYPE_FIX,
        next: [DRY_RUN],
        refine: |pattern, facts| vec![pattern.diagnosis(&facts.with("field", ""))],
    },
    pattern! { "bad-quantity", Validation,
        texts: ["quantities must match the regular expression", "unable to parse quantity's suffix"],
        cause: "A request, limit or size is not a quantity.",
        fix: "Write it as in 250m, 2, 512Mi or 1Gi. MB and GB are not suffixes.",
        next: [DRY_RUN],
    },
    pattern! { "bad-base64", Validation,
        texts: ["illegal base64 data at input byte"],
        cause: "A field that holds bytes, such as a Secret's data or a caBundle, is not base64.",
        fix: "Encode it, or put a Secret's plain text under stringData.",
        next: [DRY_RUN],
    },
    pattern! { "missing-field", Validation,
        texts: ["missing required field \"{field}\"", "[{field} not set", "data: {field} not set", "Object '{field}' is missing"],
        cause: "The object has no {field}, which is required.",
        fix: "Add it, and check that the file is a manifest rather than a values or configuration file.",
        next: [DRY_RUN],
    },
    pattern! { "unknown-kind", Validation,
        texts: ["no matches for kind \"{resource}\" in version \"{version}\""],
        cause: "The server does not serve {resource} in {version}: its CRD is not installed, or that version was removed.",
        fix: "Install the CRD first, or use a version that is served. A server dry-run forgets a CRD from the same file.",
        next: ["kubectl api-resources", DRY_RUN],
    },
    pattern! { "unknown-resource", Validation,
        texts: ["the server doesn't have a resource type \"{resource}\""],
        cause: "The server has no resource called {resource}.",
        fix: "Check its spelling and the current context, or install its CRD.",
        next: ["kubectl api-resources"],
    },
    pattern! { "yaml-syntax", Validation,
        texts: ["error parsing {file}: error converting YAML to JSON: {message}", "error converting YAML to JSON: {message}"],
        cause: "The file is not valid YAML, so nothing was sent. The line counts from the start of its document.",
        fix: "Check the indentation and quoting there. A Helm template must be rendered first.",
        next: [DRY_RUN],
    },
];

static REASONS: &[Pattern] = &[
    pattern! { "request-above-limit", Validation,
        texts: ["must be less than or equal to {measure} limit"],
        cause: "The {measure} request is above its limit. If the object sets no limit, a LimitRange filled that one in.",
        fix: "Set a limit at least as high as the request, or lower the request.",
        next: ["kubectl describe limitranges -n {namespace}", DRY_RUN],
    },
    pattern! { "immutable-field", Validation,
        texts: ["is immutable", "may not change fields other than", "updates to statefulset spec", "cannot change roleRef"],
        cause: "{field} cannot be changed in this way once the object exists.",
        fix: "Keep the old value, or delete the object and create it again.",
        next: ["kubectl diff -f {file}"],
    },
    pattern! { "missing-field", Validation,
        texts: ["Required value"],
        cause: "The object has no {field}, which is required.",
        fix: "Add it, or check its indentation.",
        next: [DRY_RUN],
    },
];

/// One diagnosis a field. The server writes `[a: …, b: …]`, and kubectl one `* a: …` a line.
fn invalid(general: &Pattern, mut facts: Facts) -> Vec<Diagnosis> {
    let body = facts.take("body");
    // kubectl prints an admission policy's denial as an invalid object with no field.
    if body.starts_with(':') || body.contains("admission webhook \"") {
        return Vec::new();
    }
    let first = body.lines().next().unwrap_or_default();
    let causes: Vec<&str> = match first.strip_prefix('[').and_then(|list| list.strip_suffix(']')) {
        Some(list) => split_list(list),
        None if first.starts_with("* ") => body.lines().filter_map(|line| line.strip_prefix("* ")).collect(),
        None => vec![first],
    };
    let diagnose = |(field, reason): (&str, &str)| {
        let facts = facts.clone().with("field", field).with("message", &without_bulk(field, reason));
        // A patch that cannot be decoded is wrong in one of the ways that a whole object can be.
        let patterns = if field == "patch" { &PATTERNS[1..] } else { REASONS };
        narrow(general, patterns, &facts, facts.get("message"))
    };
    causes.into_iter().filter_map(|cause| cause.split_once(": ")).flat_map(diagnose).collect()
}

/// Cuts at each comma that a field and a reason follow.
fn split_list(list: &str) -> Vec<&str> {
    const REASONS: [&str; 7] =
        ["Invalid v", "Required v", "Unsupported v", "Duplicate v", "Forbidden", "Not found", "Too "];
    let starts_cause = |at: &usize| {
        let (field, reason) = list[at + 2..].split_once(' ').unwrap_or_default();
        field.ends_with(':') && REASONS.iter().any(|start| reason.starts_with(start))
    };
    let cuts = list.match_indices(", ").map(|(at, _)| at).filter(starts_cause).chain([list.len()]);
    cuts.scan(0, |start, end| Some(&list[std::mem::replace(start, end + 2)..end])).collect()
}

/// Leaves out a value that is a whole patch or struct, which is unreadable and may hold a Secret's data.
fn without_bulk(field: &str, reason: &str) -> String {
    let Some(value) = reason.strip_prefix("Invalid value: ") else { return reason.to_owned() };
    let is_bulk = field == "patch" || (!value.starts_with('"') && value.contains('{'));
    let end = if field == "patch" { value.rfind("\": ") } else { value.rfind("}: ") };
    if is_bulk { format!("Invalid value{}", end.map_or("", |end| &value[end + 1..])) } else { reason.to_owned() }
}
