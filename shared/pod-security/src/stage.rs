//! The PodSecurity admission plugin.

use std::collections::BTreeMap;

use gatehouse_model::step::Skipped;
use gatehouse_model::{
    Action, Context, Discovery, InputError, Json, Lookup, Mode, Need, Object, Operation, Origin, Outcome, PolicyInfo,
    Provenance, Request, RuleInfo, RuleType, Snapshot, Source, Stage, Step, Trace, kinds, workload,
};
use serde_json::{Value, json};

use crate::{LABEL_PREFIX, NamespacePolicy, Standard, Version, Violation, checks, tightening};

/// A step's `policy` is the standard, such as `restricted:latest`, and its `rule` is the check's id.
#[derive(Debug, Default)]
pub struct PodSecurity {
    /// Stands in for every Namespace's labels.
    trial: Option<Standard>,
    policies: Vec<PolicyInfo>,
}

impl PodSecurity {
    pub fn needs(_: &Discovery) -> Vec<Need> {
        vec![Need::all(kinds::NAMESPACE)]
    }

    /// Lists the standards in use. Labels are read afresh for each request, since a bundle may change them.
    pub fn compile(state: &Snapshot) -> Result<Self, Vec<InputError>> {
        let mut in_use = BTreeMap::<Standard, (Action, &Object)>::new();
        for namespace in state.seen(&kinds::NAMESPACE, "") {
            for (action, standard) in NamespacePolicy::of(namespace).modes() {
                let strongest = in_use.entry(standard).or_insert((action, namespace));
                // A standard counts as enforced if it is anywhere.
                if action > strongest.0 {
                    *strongest = (action, namespace);
                }
            }
        }
        let policies = in_use.into_iter().map(|(standard, (action, it))| describe(standard, action, it.clone(), state));
        Ok(Self { trial: None, policies: policies.collect() })
    }

    /// Enforces one standard (or `Level`) in every namespace, whatever its labels say.
    pub fn everywhere(state: &Snapshot, standard: impl Into<Standard>) -> Self {
        let standard = standard.into();
        let labels = json!({
            format!("{LABEL_PREFIX}enforce"): standard.level.as_str(),
            format!("{LABEL_PREFIX}enforce-version"): standard.version.to_string(),
        });
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "*", "labels": labels}});
        let policy = describe(standard, Action::Deny, Object::from_value(&namespace, Origin::BuiltIn), state);
        Self { trial: Some(standard), policies: vec![policy] }
    }

    /// `Err` says why the labels are unknown.
    fn policy_of(&self, namespace: &str, state: &Snapshot, trace: &mut Trace) -> Result<NamespacePolicy, String> {
        if let Some(standard) = self.trial {
            return Ok(NamespacePolicy { enforce: standard, warn: standard, ..NamespacePolicy::default() });
        }
        match state.get(&kinds::NAMESPACE, "", namespace) {
            Lookup::Found(namespace) => Ok(NamespacePolicy::of(namespace)),
            Lookup::Unknown(reason) if state.provenance() != Provenance::Files => Err(reason),
            Lookup::Unknown(_) => {
                trace.assumptions.push(format!("Namespace {namespace} has no Pod Security labels"));
                Ok(NamespacePolicy::default())
            }
            // NamespaceLifecycle refuses the request.
            Lookup::Absent => Ok(NamespacePolicy::default()),
        }
    }
}

impl Stage for PodSecurity {
    fn validate(&self, request: &Request, context: &Context<'_>, trace: &mut Trace) {
        if !matches!(request.operation, Operation::Create | Operation::Update) {
            return;
        }
        let background = context.mode == Mode::Background;
        if request.resource.is(&kinds::NAMESPACE) && request.subresource.is_empty() && !background {
            return tightening::validate(request, context.state, &mut trace.steps);
        }
        let Some(path) = workload::template_path(&request.resource.group, &request.resource.kind) else { return };
        let (pod, is_pod) = (request.object.at(path), path.is_empty());
        let checked = match (is_pod, request.subresource.as_str()) {
            (true, "" | "ephemeralcontainers" | "resize") => changes_what_runs(pod, &request.old_object),
            (false, "") => pod.is_object(),
            _ => false,
        };
        if !checked {
            return;
        }
        // A workload is only warned. A scan says what would become of its Pods.
        let strongest = if is_pod || background { Action::Deny } else { Action::Warn };
        let policy = match self.policy_of(&request.namespace, context.state, trace) {
            Ok(policy) => policy,
            Err(reason) => return trace.steps.push(Step::unknown(Source::PodSecurity, reason).action(strongest)),
        };
        let modes: Vec<_> = policy.modes().filter(|(action, _)| *action <= strongest).collect();
        if modes.is_empty() && context.explain {
            let why = format!("the labels of Namespace {} ask for no check of this object", request.namespace);
            trace.steps.push(Step::skip(Source::PodSecurity, Skipped::Unmatched, why));
        }
        judge(pod, path, &modes, context, &mut trace.steps);
    }

    fn policies(&self) -> &[PolicyInfo] {
        &self.policies
    }
}

/// A request hears each violation once, under the strongest mode. A scan gets a result for each check of each standard.
fn judge(pod: &Value, path: &[&str], modes: &[(Action, Standard)], context: &Context<'_>, steps: &mut Vec<Step>) {
    let background = context.mode == Mode::Background;
    let mut told = Vec::<Violation>::new();
    for (index, &(action, standard)) in modes.iter().enumerate() {
        if modes[..index].iter().any(|(_, earlier)| *earlier == standard) {
            continue;
        }
        let (version, name) = (version_in_force(standard.version, context.state), standard.to_string());
        let step = |outcome, message| Step::new(Source::PodSecurity, outcome, message).policy(&name).action(action);
        let met = || step(Outcome::Pass, format!("meets PodSecurity \"{name}\""));
        let mut clean = true;
        for check in checks(standard.level, version) {
            let Some(violation) = check.run(version, pod) else {
                steps.extend(background.then(|| met().rule(check.id)));
                continue;
            };
            clean = false;
            if background || !told.contains(&violation) {
                let verb = if action == Action::Deny { "violates" } else { "would violate" };
                let field = [path, &[violation.field.as_str()]].concat().join(".");
                let failure = step(Outcome::Fail, format!("{verb} PodSecurity \"{name}\": {violation}"));
                steps.push(failure.rule(check.id).field(field).fix(violation.fix));
                told.push(violation);
            }
        }
        steps.extend((clean && !background).then(met));
    }
}

/// A server knows no version later than its own. Plain files may be meant for any server, so their pins stand.
pub(crate) fn version_in_force(asked: Version, state: &Snapshot) -> Version {
    let server = state.server_version.as_deref().and_then(Version::of_server).unwrap_or_default();
    if asked != Version::Latest && state.provenance() == Provenance::Files { asked } else { asked.min(server) }
}

/// A stored Pod is checked again only when it gains a container or changes an image.
fn changes_what_runs(pod: &Value, old: &Value) -> bool {
    fn images(pod: &Value) -> impl Iterator<Item = (&str, &str)> {
        workload::containers(&pod["spec"]).map(|(list, _, container)| (list, container["image"].text()))
    }
    old.is_null() || !images(pod).eq(images(old))
}

fn describe(standard: Standard, action: Action, namespace: Object, state: &Snapshot) -> PolicyInfo {
    let rules = checks(standard.level, version_in_force(standard.version, state)).map(|check| RuleInfo {
        name: check.id.into(),
        rule_type: RuleType::Validate,
        action,
        kinds: kinds::WORKLOADS.into(),
        binding: None,
    });
    PolicyInfo {
        source: Source::PodSecurity,
        name: standard.to_string(),
        object: namespace,
        parts: Vec::new(),
        severity: None,
        category: Some("Pod Security Standards".into()),
        rules: rules.collect(),
    }
}
