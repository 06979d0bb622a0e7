//! What a rollout would send: each workload once, with its next Pod, and each other object.

use std::collections::BTreeMap;

use gatehouse_admission::{Admission, Chain, Intent, Options};
use gatehouse_model::{Object, ObjectRef, Operation, Request, Snapshot, UserInfo, kinds, workload};

/// One thing that somebody would have to fix.
pub struct Unit<'a> {
    pub id: ObjectRef,
    /// The object itself or, under a controller that we do not know, what that controller made.
    pub objects: Vec<&'a Object>,
}

/// Policies often let administrators through, so objects are sent by a user whom nothing singles out.
pub fn options(assume_webhooks: &[String]) -> Options {
    let user = Some(UserInfo::impersonated("gatehouse-audit", &[]));
    Options { user, intent: Intent::Create, assume_webhooks: assume_webhooks.to_vec(), ..Options::default() }
}

pub fn is_workload(object: &Object) -> bool {
    kinds::WORKLOADS.iter().any(|kind| object.is(kind))
}

/// Leaves out what a held workload owns.
pub fn of<'a>(objects: Vec<&'a Object>, state: &Snapshot) -> Vec<Unit<'a>> {
    let mut units = BTreeMap::<ObjectRef, Vec<&Object>>::new();
    for object in objects {
        let owner = Some(object).filter(|object| is_workload(object)).and_then(workload::controller);
        let id = match owner {
            // A static Pod's owner is its Node.
            Some((kind, name)) if kind != kinds::NODE => {
                let made_by_template =
                    kinds::WORKLOADS.contains(&kind) && state.held(&kind, object.namespace(), &name).is_some();
                let retired = object.is(&kinds::REPLICA_SET) && object.to_value()["spec"]["replicas"] == 0;
                if made_by_template || retired {
                    continue;
                }
                let api_version =
                    state.discovery().preferred(&kind).map(|resource| resource.api_version()).unwrap_or_default();
                ObjectRef { api_version, kind: kind.kind.into(), namespace: object.namespace().into(), name }
            }
            _ => object.id().clone(),
        };
        units.entry(id).or_default().push(object);
    }
    units.into_iter().map(|(id, objects)| Unit { id, objects }).collect()
}

impl Unit<'_> {
    /// Each object sent again, and then each next Pod, with mutations applied.
    pub fn admissions(&self, chain: &Chain, state: &Snapshot) -> Vec<Admission> {
        let others = self.objects.iter().filter(|object| !object.is(&kinds::POD));
        let again = others.map(|object| {
            let mut admission = chain.readmit(chain.request(as_new(object), state), state);
            crate::hidden_data::doubt(object, chain, &mut admission.trace.steps);
            admission
        });
        again.chain(self.objects.iter().filter_map(|object| chain.next_pod(object, state))).collect()
    }

    /// Each object but Pods as an update that changes nothing. `created` is from [`Self::admissions`].
    pub fn updates(&self, created: &[Admission], chain: &Chain, state: &Snapshot) -> Vec<Admission> {
        let others = self.objects.iter().filter(|object| !object.is(&kinds::POD));
        let update = |(object, created): (&&Object, &Admission)| {
            let stored = &created.request;
            let request = Request { operation: Operation::Update, old_object: stored.object.clone(), ..stored.clone() };
            let mut admission = chain.readmit(request, state);
            crate::hidden_data::doubt(object, chain, &mut admission.trace.steps);
            admission
        };
        others.zip(created).map(update).collect()
    }
}

/// An object as its owner would send it: without what the server added.
pub fn as_new(object: &Object) -> serde_json::Value {
    let mut value = object.to_value();
    value.as_object_mut().map(|fields| fields.remove("status"));
    if let Some(metadata) = value.get_mut("metadata").and_then(|metadata| metadata.as_object_mut()) {
        metadata.retain(|key, _| {
            ["name", "namespace", "labels", "annotations", "finalizers", "ownerReferences"].contains(&key.as_str())
        });
    }
    value
}
