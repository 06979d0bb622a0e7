//! Objects applied one after another.

mod history;
mod retry;
mod unsaved;

use std::collections::BTreeSet;

use gatehouse_gatekeeper::{CONSTRAINT_GROUP, CONSTRAINT_TEMPLATE};
use gatehouse_model::{
    ApiResource, InputError, Json, Lookup, Need, Object, Operation, Provenance, Request, Snapshot, Source, Step,
    Verdict, kinds,
};

use self::history::History;
use crate::order::ORDER;
use crate::{Admission, Chain, Intent, Options, Simulated, quota, request};

/// One answer an object, in order. Each sees the admitted ones before it. Live, load [`Chain::needs`] first and call
/// this inside `State::resolve`.
pub fn simulate(objects: &[Object], state: &Snapshot, options: &Options) -> Result<Vec<Simulated>, Vec<InputError>> {
    let chain = Chain::compile(state, options)?;
    let apply = |order: &[usize]| {
        let mut bundle = Bundle {
            objects,
            now: Cluster { chain: chain.clone(), state: state.clone() },
            before: Cluster { chain: chain.clone(), state: state.clone() },
            stale: BTreeSet::new(),
            history: History::default(),
        };
        let answers: Vec<Simulated> = order.iter().map(|index| bundle.next(*index)).collect::<Result<_, _>>()?;
        // A broken policy is reported even if it comes last.
        bundle.compile(&BTreeSet::new()).map(|()| answers)
    };
    let mut answers = apply(&Vec::from_iter(0..objects.len()))?;
    retry::refused_pods(objects, &mut answers, apply)?;
    Ok(answers)
}

struct Cluster {
    chain: Chain,
    state: Snapshot,
}

struct Bundle<'a> {
    objects: &'a [Object],
    now: Cluster,
    /// Without the bundle: what a server's dry-run would judge by.
    before: Cluster,
    /// The places in [`ORDER`] whose objects have changed since they were compiled.
    stale: BTreeSet<usize>,
    history: History,
}

fn places_made_of(object: &Object) -> impl Iterator<Item = usize> {
    (0..ORDER.len()).filter(|index| ORDER[*index].engine().is_some_and(|engine| (engine.is_made_of)(object)))
}

impl Bundle<'_> {
    /// Compiles the stale places but those that can wait.
    fn compile(&mut self, waiting: &BTreeSet<usize>) -> Result<(), Vec<InputError>> {
        let due = &self.stale - waiting;
        self.stale = &self.stale & waiting;
        if due.is_empty() { Ok(()) } else { self.now.chain.compile_places(&self.now.state, |at| due.contains(&at)) }
    }

    fn next(&mut self, index: usize) -> Result<Simulated, Vec<InputError>> {
        let object = &self.objects[index];
        // An engine compiles a run of its policies once, at the end. Policies are often written about exceptions.
        let is_policy = object.group().contains('.') && object.kind() != "PolicyException";
        self.compile(&places_made_of(object).filter(|_| is_policy).collect())?;
        let last_applied =
            |request: &Request| self.history.place_of(request).map(|place| self.objects[place].to_value());
        let is_stored = self.now.chain.options.observed.is_stored.get(&index).copied();
        let is_repeat = self.now.state.provenance() == Provenance::Saved
            && self.history.place_of(&self.now.chain.request(object.to_value(), &self.now.state)).is_some();
        let others = if is_repeat { Vec::new() } else { unsaved::other_readings(&mut self.now, object) };
        let (mut answer, charged) = self.now.judge(object, last_applied, is_stored != Some(false));
        others.into_iter().for_each(|other| other.doubt(&mut answer));
        if self.before.state.provenance() == Provenance::Live {
            self.find_causes(object, &mut answer);
        }
        if is_stored.unwrap_or(answer.admission.verdict() != Verdict::Denied) && !answer.unchanged {
            self.store(index, &answer.admission.request);
            self.history.record(index, &answer.admission.request, charged);
        }
        Ok(answer)
    }

    /// Fills in `depends_on`, where the answer would be another without the earlier objects.
    fn find_causes(&mut self, object: &Object, answer: &mut Simulated) {
        let [own, of_pods] = self.history.suspects(answer, &self.now.chain);
        if own.is_empty() && of_pods.is_empty() {
            return;
        }
        let (alone, _) = self.before.judge(object, |_| None, false);
        if differ(&answer.admission, &alone.admission) {
            answer.depends_on = own;
        } else if answer.admission.verdict() == Verdict::Undecided {
            // Both are unknown to a user who may not read RBAC, and the server still looks for the role.
            answer.depends_on.extend(self.history.role_of(&answer.admission.request));
        }
        if let Some(pods) = &mut answer.pods
            && alone.pods.is_none_or(|alone| differ(&pods.admission, &alone.admission))
        {
            pods.depends_on = of_pods;
        }
    }

    fn store(&mut self, index: usize, request: &Request) {
        let state = &mut self.now.state;
        let stored = Object::from_value(request.subject(), self.objects[index].origin().clone());
        self.stale.extend(places_made_of(&stored));
        if stored.group() == kinds::RBAC_GROUP {
            self.now.chain.note_rbac(request);
        }
        if request.operation == Operation::Delete {
            state.remove(&request.resource.group_kind(), &request.namespace, &request.name);
            return;
        }
        if stored.is(&CONSTRAINT_TEMPLATE) {
            // Gatekeeper makes the CRD of each template's constraints.
            let kind = stored.json().at(&["spec", "crd", "spec", "names", "kind"]).text();
            let resource = ApiResource::guess(&format!("{CONSTRAINT_GROUP}/v1beta1"), kind, false);
            if state.discovery().preferred(&resource.group_kind()).is_none() {
                state.mark_loaded(Need::all(resource.group_kind()));
                state.mark_loaded(Need::new(&kinds::CRD, "", Some(&resource.qualified())));
                state.discovery_mut().add(resource);
            }
        }
        state.insert(stored);
    }
}

impl Cluster {
    /// Also says whether the object or its Pods used any quota, which the state then shows if that is to `last`.
    fn judge(
        &mut self,
        object: &Object,
        last_applied: impl Fn(&Request) -> Option<serde_json::Value>,
        last: bool,
    ) -> (Simulated, bool) {
        let Self { chain, state } = self;
        let mut request = chain.request(object.to_value(), state);
        let mut assumptions = quota::settle(&request.resource, &request.namespace, state);
        let mut missing = None;
        if chain.options.intent != Intent::Create {
            let (current, assumption) = request::stored(&request, state);
            let schema = || chain.schema(&request, state);
            match (chain.options.intent, current) {
                (Intent::Delete, current) => {
                    if matches!(current, Lookup::Absent) {
                        let message = format!("{} {:?} not found", request.resource.qualified(), request.name);
                        missing = Some(Step::deny(Source::Validation, message).field("metadata.name"));
                    }
                    let old = current.found().map_or_else(|| request.object.clone(), Object::to_value);
                    request.old_object = request::as_stored(old, &schema());
                    (request.operation, request.object) = (Operation::Delete, serde_json::Value::Null);
                }
                (_, Lookup::Found(current)) => {
                    let (schema, last_applied) = (schema(), last_applied(&request));
                    request::update(&mut request, current, last_applied, &schema);
                }
                _ => assumptions.extend(assumption),
            }
        }
        let sent = request.object.clone();
        let mut admission = chain.admit(request, state);
        unsaved::doubt_secret(&mut admission, state);
        admission.trace.steps.extend(missing);
        admission.trace.assumptions.extend(assumptions);

        let namespace = admission.request.namespace.clone();
        let quotas: Vec<Object> =
            state.seen(&kinds::RESOURCE_QUOTA, &namespace).filter(|_| !namespace.is_empty()).cloned().collect();
        let stays = last && admission.verdict() != Verdict::Denied;
        if stays {
            quota::charge(&admission.request, 1, state);
        }
        let pods = if chain.options.pods { chain.pods(&admission, state) } else { None };
        let is_current = |quota: &Object| {
            state.held(&kinds::RESOURCE_QUOTA, &namespace, quota.name()).is_some_and(|now| now.raw() == quota.raw())
        };
        let charged = !quotas.iter().all(is_current);
        if charged && !stays {
            state.extend(quotas);
        }
        let unchanged =
            admission.request.operation == Operation::Update && admission.defaulted == admission.request.old_object;
        (Simulated { sent, admission, pods, depends_on: Vec::new(), unchanged }, charged)
    }
}

/// Whether two answers about one object differ in what a user is told.
fn differ(one: &Admission, other: &Admission) -> bool {
    let objections = |admission: &Admission| {
        let steps = admission.trace.steps.iter();
        steps
            .filter(|step| {
                step.action.is_some() && step.outcome != gatehouse_model::Outcome::Pass && step.skipped.is_none()
            })
            .cloned()
            .collect::<Vec<_>>()
    };
    one.request.operation != other.request.operation
        || one.stored() != other.stored()
        || objections(one) != objections(other)
}
