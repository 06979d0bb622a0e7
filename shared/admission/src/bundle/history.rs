//! What a bundle has changed so far, and which of those changes could bear on a later answer.

use std::collections::{BTreeMap, BTreeSet};

use gatehouse_gatekeeper::{CONSTRAINT_GROUP, CONSTRAINT_TEMPLATE};
use gatehouse_model::{GroupKind, Json, Object, Outcome, Request, Source, kinds, workload};

use crate::{Admission, Chain, Simulated};

/// How many objects of one kind are named as a cause. The latest are.
const NAMED: usize = 3;

/// Words in a policy that reads other objects than the request's.
const LOOKUPS: [&str; 7] =
    ["paramKind", "apiCall", "configMap\":", "inventory", "resource.Get", "resource.List", "lobalContext"];

/// Places in the bundle.
#[derive(Default)]
pub struct History {
    by_name: BTreeMap<(GroupKind, String, String), usize>,
    /// By kind and namespace, and by kind in every namespace under `""`.
    by_kind: BTreeMap<(GroupKind, String), Vec<usize>>,
    /// The objects that used some of a quota, by namespace.
    charged: BTreeMap<String, Vec<usize>>,
    /// Each kind with its plural.
    kinds: BTreeMap<GroupKind, String>,
}

fn latest(places: Option<&Vec<usize>>) -> impl Iterator<Item = usize> {
    places.into_iter().flat_map(|places| places.iter().rev().take(NAMED)).copied()
}

impl History {
    pub fn record(&mut self, place: usize, request: &Request, charged: bool) {
        let (kind, namespace) = (request.resource.group_kind(), &request.namespace);
        self.by_name.insert((kind.clone(), namespace.clone(), request.name.clone()), place);
        for scope in BTreeSet::from(["", namespace]) {
            self.by_kind.entry((kind.clone(), scope.into())).or_default().push(place);
        }
        if charged {
            self.charged.entry(namespace.clone()).or_default().push(place);
        }
        self.kinds.insert(kind, request.resource.plural.clone());
    }

    /// Where the bundle last applied the object that a request names.
    pub fn place_of(&self, request: &Request) -> Option<usize> {
        self.named(&request.resource.group_kind(), &request.namespace, &request.name)
    }

    /// Where it applied the role that a binding names.
    pub fn role_of(&self, request: &Request) -> Option<usize> {
        let role = request.object["roleRef"]["name"].text();
        self.named(&kinds::ROLE, &request.namespace, role).or(self.named(&kinds::CLUSTER_ROLE, "", role))
    }

    fn named(&self, kind: &GroupKind, namespace: &str, name: &str) -> Option<usize> {
        self.by_name.get(&(kind.clone(), namespace.into(), name.into())).copied()
    }

    fn of_kind(&self, kind: &GroupKind, namespace: &str) -> impl Iterator<Item = usize> + use<'_> {
        latest(self.by_kind.get(&(kind.clone(), namespace.into())))
    }

    /// The earlier objects that the answer could depend on, and those that its Pods' could.
    pub fn suspects(&self, answer: &Simulated, chain: &Chain) -> [Vec<usize>; 2] {
        let own = self.bearing_on(&answer.admission, chain);
        let of_pods = answer.pods.as_ref().map(|pods| &self.bearing_on(&pods.admission, chain) | &own);
        [own, of_pods.unwrap_or_default()].map(Vec::from_iter)
    }

    fn bearing_on(&self, admission: &Admission, chain: &Chain) -> BTreeSet<usize> {
        let Admission { request, trace, .. } = admission;
        let (namespace, spec) = (request.namespace.as_str(), &request.object["spec"]);
        let mut places = BTreeSet::from_iter(self.place_of(request));
        places.extend(self.named(&kinds::NAMESPACE, "", namespace));
        places.extend(self.named(&kinds::CRD, "", &request.resource.qualified()));
        let (mut local, mut global) = (Vec::new(), Vec::new());
        match (request.resource.group.as_str(), request.resource.kind.as_str()) {
            ("", "Pod") => {
                places.extend(self.named(&kinds::SERVICE_ACCOUNT, namespace, workload::service_account(spec)));
                places.extend(self.named(&kinds::PRIORITY_CLASS, "", spec["priorityClassName"].text()));
                places.extend(self.named(&kinds::RUNTIME_CLASS, "", spec["runtimeClassName"].text()));
                local.push(kinds::LIMIT_RANGE);
            }
            ("", "PersistentVolumeClaim") => {
                places.extend(self.named(&kinds::STORAGE_CLASS, "", spec["storageClassName"].text()));
                local.push(kinds::LIMIT_RANGE);
            }
            ("", "Service") if spec["type"] != "ClusterIP" => global.extend([kinds::SERVICE, kinds::SERVICE_CIDR]),
            ("", "Service") => global.push(kinds::SERVICE_CIDR),
            (_, "Ingress") => places.extend(self.named(&kinds::INGRESS_CLASS, "", spec["ingressClassName"].text())),
            (_, "PriorityClass") => global.push(kinds::PRIORITY_CLASS),
            (CONSTRAINT_GROUP, kind) => places.extend(self.named(&CONSTRAINT_TEMPLATE, "", &kind.to_lowercase())),
            _ => {}
        }
        if chain.options.user.is_some() {
            places.extend(self.role_of(request));
            local.push(kinds::ROLE_BINDING);
            global.push(kinds::CLUSTER_ROLE_BINDING);
        }
        if trace.steps.iter().any(|step| matches!(step.source, Source::Webhook(_)) && step.skipped.is_none()) {
            global.extend([kinds::MUTATING_WEBHOOKS, kinds::VALIDATING_WEBHOOKS]);
        }
        if trace.steps.iter().any(|step| step.source == Source::VaultInjector) {
            global.push(kinds::MUTATING_WEBHOOKS);
        }
        local.push(kinds::RESOURCE_QUOTA);
        places.extend(latest(self.charged.get(namespace)));
        places.extend(local.iter().filter(|_| !namespace.is_empty()).flat_map(|kind| self.of_kind(kind, namespace)));
        places.extend(global.iter().flat_map(|kind| self.of_kind(kind, "")));
        self.add_policies(admission, chain, &mut places);
        places
    }

    /// The policies that spoke, with their bindings, exceptions and what they may have looked up.
    fn add_policies(&self, admission: &Admission, chain: &Chain, places: &mut BTreeSet<usize>) {
        let place = |object: &Object| self.named(&object.group_kind(), object.namespace(), object.name());
        let steps = &admission.trace.steps;
        let spoke: BTreeSet<_> = steps.iter().filter_map(|step| Some((&step.source, step.policy.as_ref()?))).collect();
        for policy in
            chain.policies().filter(|it| it.source != Source::PodSecurity && spoke.contains(&(&it.source, &it.name)))
        {
            for part in policy.parts.iter().chain([&policy.object]) {
                places.extend(place(part));
                if LOOKUPS.iter().any(|word| part.raw().contains(word)) {
                    let text = part.raw().to_lowercase();
                    let read = self
                        .kinds
                        .iter()
                        .filter(|(kind, plural)| text.contains(*plural) || text.contains(&kind.kind.to_lowercase()));
                    places.extend(read.flat_map(|(kind, _)| self.of_kind(kind, "")));
                }
            }
            let bindings = policy.rules.iter().filter_map(|rule| rule.binding.as_ref());
            places
                .extend(bindings.filter_map(|it| self.named(&GroupKind::of(&it.api_version, &it.kind), "", &it.name)));
        }
        // What a changed policy no longer says leaves no step.
        let excused = steps.iter().any(|step| step.outcome == Outcome::Skip);
        let is_policy = |kind: &&GroupKind| {
            let of_engine =
                [kinds::ADMISSION_GROUP, "kyverno.io", "gatekeeper.sh"].iter().any(|group| kind.group.ends_with(group));
            of_engine && (places.is_empty() || (excused && kind.kind == "PolicyException"))
        };
        let changed: Vec<usize> = self.kinds.keys().filter(is_policy).flat_map(|kind| self.of_kind(kind, "")).collect();
        places.extend(changed);
    }
}
