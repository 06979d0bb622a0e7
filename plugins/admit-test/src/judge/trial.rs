//! The requests that are put to the server for one object.

use std::sync::Arc;

use gatehouse_admission::Simulated;
use gatehouse_common::cluster::Client;
use gatehouse_common::state::State;
use gatehouse_model::{Operation, Request, Snapshot, Source, Step, kinds, workload};
use serde_json::Value;

use super::Question;
use super::server::{self, Heard, Word};

/// One request for the server: an object's own, or its Pod's.
pub struct Trial {
    /// The object's place in the bundle.
    pub place: usize,
    pub role: Role,
    pub request: Request,
    /// What the simulation knew and the server will not.
    pub unseen: Option<String>,
    /// Objects that the server has not stored, such as the policies of `--with`, have a say in the answer.
    pub has_more_gates: bool,
    /// The workload is new or has changed, so that its Pods may use more quota than they do.
    pub grows: bool,
    /// The Pod takes an old one's place or never starts.
    pub needs_no_room: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Own,
    PodAsUser,
    PodAsController,
}

pub fn trials(state: &State, question: &Question<'_>, place: usize, simulated: &Simulated) -> Vec<Trial> {
    let unseen = |depends_on: &[usize]| match depends_on.first().and_then(|place| question.objects.get(*place)) {
        Some(earlier) => Some(format!("it has not stored {}", earlier.id())),
        None if !state.with().is_empty() => Some("it has not stored the objects of --with".to_owned()),
        None => question.options.vault.then(|| "--vault only assumes the injector".to_owned()),
    };
    let request = &simulated.admission.request;
    let mut own = Request { object: simulated.sent.clone(), ..request.clone() };
    // What this updates comes from --with or from earlier in the bundle, so to the server it is new.
    let stored = state.base().held(&request.resource.group_kind(), &request.namespace, &request.name);
    if own.operation == Operation::Update && stored.is_none() {
        let object = question.objects[place].to_value();
        own = Request { operation: Operation::Create, object, old_object: Value::Null, ..own };
        own.object["metadata"]["namespace"] = simulated.sent["metadata"]["namespace"].clone();
    }
    let trial = |role, request, unseen: Option<String>| Trial {
        place,
        role,
        request,
        has_more_gates: unseen.is_some(),
        unseen,
        grows: false,
        needs_no_room: false,
    };
    let mut trials = vec![trial(Role::Own, own, unseen(&simulated.depends_on))];
    if let Some(pods) = &simulated.pods {
        let mut pod = Request { object: pods.sent.clone(), ..pods.admission.request.clone() };
        let mut unseen = unseen(&pods.depends_on);
        let has_more_gates = unseen.is_some();
        let is_limited = state.base().seen(&kinds::RESOURCE_QUOTA, &request.namespace).next().is_some();
        if (pods.replaces && is_limited) || (question.as_controller && (pods.replaces || !request.old_object.is_null()))
        {
            unseen.get_or_insert_with(|| "it counts a Pod on top of those that run now".into());
        }
        if !question.as_controller {
            pod.user = Arc::clone(&request.user);
            unseen.get_or_insert_with(|| "it was asked as you, not as the controller (see --as-controller)".into());
        }
        let role = if question.as_controller { Role::PodAsController } else { Role::PodAsUser };
        let adds_replicas = request.old_object["spec"]["replicas"].as_i64().is_some_and(|old| old < pods.replicas);
        let (grows, needs_no_room) = (!simulated.unchanged, pods.replaces && !adds_replicas);
        trials.push(Trial { has_more_gates, grows, needs_no_room, ..trial(role, pod, unseen) });
    }
    trials
}

impl Trial {
    /// Whether the simulation has more to say of the object that the server makes of this than the server has.
    pub fn bears_on_more(&self) -> bool {
        let resource = &self.request.resource;
        let makes_pods = workload::template_path(&resource.group, &resource.kind).is_some();
        // The server's Secret holds the stored values, which no policy is shown.
        makes_pods || (self.unseen.is_some() && !resource.is(&kinds::SECRET))
    }

    pub fn send(&self, client: &Client, cluster: &Snapshot) -> anyhow::Result<Heard> {
        let resource = &self.request.resource;
        if cluster.discovery().find(&resource.api_version(), &resource.kind).is_none() {
            let message = format!("no matches for kind {:?} in version {:?}", resource.kind, resource.api_version());
            let word = match cluster.discovery().broken_groups.contains(&resource.group) {
                true => Word::Silent(format!("the API group {} is not answering", resource.group)),
                false => Word::Refused(Box::new(Step::deny(Source::Validation, message)), Vec::new()),
            };
            return Ok(Heard { word, warnings: Vec::new() });
        }
        match self.role {
            Role::Own => server::dry_run(client, &self.request),
            Role::PodAsUser => server::dry_run_pod(client, &self.request),
            Role::PodAsController => server::dry_run_pod(&client.impersonating(&self.request.user), &self.request),
        }
    }
}
