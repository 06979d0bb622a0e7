//! One compiled policy of any of the CEL kinds.

use gatehouse_cel::{Env, Program, Type};
use gatehouse_cel_policy::{
    FailurePolicy, Keys, MatchResources, Mutation, Problems, ValidationAction, Validations, blame, read,
};
use gatehouse_model::{Action, Discovery, InputError, Json, Object, PolicyInfo, RuleInfo, RuleType, Source};
use serde::Deserialize;
use serde_json::{Value, json};

use super::exception::Exception;
use super::spec::{Mode, Spec};
use super::{autogen, library};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Validating,
    Images,
    Mutating,
    Generating,
}

impl Family {
    pub fn rule_type(self) -> RuleType {
        match self {
            Self::Validating | Self::Images => RuleType::Validate,
            Self::Mutating => RuleType::Mutate,
            Self::Generating => RuleType::Generate,
        }
    }
}

pub struct Policy {
    pub object: Object,
    /// As reports spell it.
    pub name: String,
    pub family: Family,
    pub action: Action,
    pub failure_policy: FailurePolicy,
    pub at_admission: bool,
    pub mutates_existing: bool,
    pub synchronizes: bool,
    /// Places in the engine's list of exceptions.
    pub exceptions: Vec<usize>,
    /// The policy as written, and then its autogen copies.
    pub variants: Vec<Variant>,
}

pub struct Variant {
    /// Nothing for a policy in JSON mode, which matches no request.
    pub constraints: Option<MatchResources>,
    /// `Err` says why we cannot run a policy that the cluster has.
    pub logic: Result<Logic, String>,
}

pub struct Logic {
    /// The variables and match conditions, and a ValidatingPolicy's validations.
    pub block: Validations,
    pub mutations: Vec<Mutation>,
    pub generations: Vec<Program>,
    pub targets: Option<Targets>,
}

/// The existing objects that a MutatingPolicy changes.
pub enum Targets {
    Matching(MatchResources),
    Expression(Program),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Generation {
    expression: String,
}

pub fn report_name(object: &Object) -> String {
    if object.namespace().is_empty() {
        object.name().into()
    } else {
        format!("{}/{}", object.namespace(), object.name())
    }
}

impl Policy {
    pub fn compile(
        object: &Object,
        family: Family,
        exceptions: &[Exception],
        discovery: &Discovery,
        errors: &mut Vec<InputError>,
    ) -> Self {
        let (written, mut problems) = (&object.json()["spec"], Problems::default());
        let spec = Spec::read(written, family, discovery, &mut problems);
        let namespaced = object.kind().starts_with("Namespaced");
        let compile = |written: &Value| Logic::compile(library::env(namespaced), written, family);
        let logic = problems.or(()).and_then(|()| compile(written)).map_err(|problems| blame(object, problems, errors));

        let copies = autogen::variants(&spec, written, family).into_iter().map(|(constraints, copy)| {
            let copied = logic.as_ref().map_err(String::clone);
            let logic = copied.and_then(|_| compile(&copy).map_err(|problems| blame(object, problems, errors)));
            Variant { constraints: Some(constraints), logic }
        });
        let mut variants: Vec<_> = copies.collect();
        let constraints = (spec.evaluation.mode == Mode::Kubernetes).then_some(spec.match_constraints);
        variants.insert(0, Variant { constraints, logic });
        Self {
            object: object.clone(),
            name: if namespaced { report_name(object) } else { object.name().into() },
            family,
            action: match family {
                Family::Validating | Family::Images => ValidationAction::strongest(&spec.validation_actions),
                // Kyverno admits a request whose mutation or generation fails.
                Family::Mutating | Family::Generating => Action::Audit,
            },
            failure_policy: spec.failure_policy,
            at_admission: spec.evaluation.admission.enabled != Some(false),
            mutates_existing: spec.evaluation.mutate_existing.enabled == Some(true),
            synchronizes: spec.evaluation.synchronize.enabled == Some(true),
            exceptions: (0..exceptions.len()).filter(|index| exceptions[*index].applies_to(object)).collect(),
            variants,
        }
    }

    /// The one namespace that a namespaced policy is about, or `""`.
    pub fn namespace(&self) -> &str {
        self.name.split_once('/').map_or("", |(namespace, _)| namespace)
    }

    /// Such a policy changes its targets, and not the object that triggers it.
    pub fn has_targets(&self) -> bool {
        self.variants[0].logic.as_ref().is_ok_and(|logic| logic.targets.is_some())
    }

    pub fn info(&self, discovery: &Discovery) -> PolicyInfo {
        let annotation = |key: &str| self.object.json()["metadata"]["annotations"][key].as_str();
        let constraints = self.variants.iter().filter_map(|variant| variant.constraints.as_ref());
        let kinds = constraints.flat_map(|constraints| constraints.kinds(discovery)).collect();
        PolicyInfo {
            source: Source::Kyverno,
            name: self.name.clone(),
            object: self.object.clone(),
            parts: Vec::new(),
            severity: annotation("policies.kyverno.io/severity").and_then(|text| text.parse().ok()),
            category: annotation("policies.kyverno.io/category").map(Into::into),
            rules: vec![RuleInfo {
                name: String::new(),
                rule_type: self.family.rule_type(),
                action: self.action,
                kinds,
                binding: None,
            }],
        }
    }
}

impl Logic {
    fn compile(env: Env, spec: &Value, family: Family) -> Result<Self, Problems> {
        let (mut env, spec) = match family {
            Family::Validating => (env, spec),
            Family::Mutating => (env.patch_types(), spec),
            Family::Generating => (env.library(library::GENERATOR), spec),
            // Its other expressions use the image verification library.
            Family::Images => (env, &json!({"matchConditions": spec["matchConditions"]})),
        };
        let mut problems = Problems::default();
        let block = problems.keep(Validations::compile_in(&mut env, spec, "spec", Keys::POLICY));
        let mutations = Mutation::compile_all(&env, &spec["mutations"], "spec.mutations", &mut problems);
        let written = problems.keep(read::<Vec<Generation>>(&spec["generate"], "spec.generate")).into_iter().flatten();
        let generations = written.enumerate().filter_map(|(index, Generation { expression })| {
            problems.compiled(format!("spec.generate[{index}].expression"), env.compile_as(&expression, Type::Bool))
        });
        let generations = generations.collect();
        let targets = Targets::compile(&env, &spec["targetMatchConstraints"], &mut problems);
        match block {
            Some(block) => problems.or(Self { block, mutations, generations, targets }),
            None => Err(problems),
        }
    }
}

impl Targets {
    fn compile(env: &Env, written: &Value, problems: &mut Problems) -> Option<Self> {
        const PATH: &str = "spec.targetMatchConstraints";
        let mut rest = written.as_object()?.clone();
        match rest.remove("expression").unwrap_or_default().text() {
            "" => {
                let matching: MatchResources = problems.keep(read(&rest.into(), PATH))?;
                (!matching.resource_rules.is_empty()).then_some(Self::Matching(matching))
            }
            source => problems.compiled(format!("{PATH}.expression"), env.compile(source)).map(Self::Expression),
        }
    }
}
