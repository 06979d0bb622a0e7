//! The graph's second half: from doors to what is behind them.

use foldhash::HashSet;
use gatehouse_model::{Lookup, Object, Origin, kinds};
use itertools::Itertools;

use super::StepKind;
use super::graph::{Builder, Door, Key, Label, NodeId, SOME_NODE};
use crate::{Inventory, MASTERS, Subject, SubjectKind, Workload};

const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
const CONTROL_PLANE: [&str; 2] = ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];

impl<'a: 'k, 'k> Builder<'a, 'k> {
    /// The order matters: a door is joined to its objects only if something already leads to it.
    pub fn add_objects(&mut self, workloads: &'k [Workload]) {
        self.add_aliases();
        self.add_workloads(workloads);
        self.add_namespaces();
        self.add_nodes(workloads);
        for secret in Inventory(self.rbac.state()).token_secrets("") {
            // The token of a deleted account is refused.
            if let Some(account) = self.existing(&secret.account) {
                let doors = self.doors_to(Door::Secret, secret.object.namespace(), secret.object.name());
                self.join(doors, account, || Label::Through(secret.object.clone()));
            }
        }
        (0..self.subjects.len()).for_each(|node| self.add_subject(node));
    }

    /// The doors in use that have this object behind them.
    fn doors_to(&self, door: Door<'_>, namespace: &str, name: &str) -> Vec<NodeId> {
        let keys = ["", namespace].into_iter().dedup().cartesian_product(["", name]).dedup();
        keys.filter_map(|(namespace, name)| self.keys.get(&Key::Door { door, namespace, name }).copied()).collect()
    }

    fn join(&mut self, doors: Vec<NodeId>, to: NodeId, label: impl Fn() -> Label<'a>) {
        doors.into_iter().filter(|&door| door != to).for_each(|door| self.edge(door, to, label()));
    }

    fn existing(&self, account: &Subject) -> Option<NodeId> {
        self.subject(account).filter(|_| !Inventory(self.rbac.state()).is_absent(account))
    }

    /// Doors that stand for other doors.
    fn add_aliases(&mut self) {
        let inventory = Inventory(self.rbac.state());
        let listed = kinds::WORKLOADS.into_iter().filter(|kind| inventory.is_complete(kind));
        let listed: HashSet<String> = listed.map(|kind| kind.kind.to_string()).collect();
        for place in 0..self.added.len() {
            let Key::Door { door, namespace, name } = self.added[place] else { continue };
            let alias = match door {
                Door::Webhook => Some((Door::Account, "")),
                // Files seldom hold the workloads, and a right to edit one shows that there is one.
                Door::Template(kind) if !listed.contains(kind) => Some((Door::NewPod, "")),
                Door::Pod if !listed.contains("Pod") => {
                    let set = name.rsplit_once('-').filter(|(_, ordinal)| ordinal.parse::<u32>().is_ok());
                    set.map(|(set, _)| (Door::PodOfSet, set))
                }
                _ => None,
            };
            if let Some((door, name)) = alias {
                let to = self.node(Key::Door { door, namespace, name });
                self.edge(self.subjects.len() + place, to, Label::Pass);
            }
        }
    }

    fn add_workloads(&mut self, workloads: &'k [Workload]) {
        for workload in workloads {
            let object = &workload.object;
            let (namespace, name) = (object.namespace(), object.name());
            let editors = self.doors_to(Door::Template(object.kind()), namespace, name);
            if !editors.is_empty() {
                let new_pod = self.node(Key::Door { door: Door::NewPod, namespace, name: "" });
                self.join(editors, new_pod, || Label::Through(object.clone()));
            }
            let doors = match object.kind() {
                _ if !workload.active => continue,
                "Pod" => self.doors_to(Door::Pod, namespace, name),
                "StatefulSet" => {
                    [self.doors_to(Door::Pod, namespace, ""), self.doors_to(Door::PodOfSet, namespace, name)].concat()
                }
                _ => self.doors_to(Door::Pod, namespace, ""),
            };
            if workload.privileged && !doors.is_empty() {
                let name = if workload.node.is_empty() { SOME_NODE } else { &workload.node };
                let node = self.node(Key::Door { door: Door::Node, namespace: "", name });
                self.join(doors.clone(), node, || Label::Through(object.clone()));
            }
            if let Some(account) = self.existing(&workload.account).filter(|_| workload.mounts_token) {
                self.join(doors, account, || Label::Through(object.clone()));
            }
        }
    }

    /// A new Pod is root on a node of its choice, unless Pod Security stops it.
    fn add_namespaces(&mut self) {
        let state = self.rbac.state();
        let named = self.added.iter().filter_map(|key| match *key {
            Key::Door { door: Door::NewPod, namespace, .. } if !namespace.is_empty() => Some(namespace),
            _ => None,
        });
        for namespace in state.seen(&kinds::NAMESPACE, "").map(Object::name).chain(named).unique().collect_vec() {
            let doors = self.doors_to(Door::NewPod, namespace, "");
            let node = self.node(Key::Door { door: Door::Node, namespace: "", name: "" });
            match state.get(&kinds::NAMESPACE, "", namespace) {
                Lookup::Found(found) if found.labels().get(ENFORCE).is_none_or(|level| level == "privileged") => {
                    self.join(doors, node, || Label::Privileged(found.clone()));
                }
                Lookup::Found(_) | Lookup::Absent => {}
                Lookup::Unknown(reason) => {
                    let assumed = serde_json::json!({"kind": "Namespace", "metadata": {"name": namespace}});
                    let assumed = Object::from_value(&assumed, Origin::BuiltIn);
                    let unsure = self.node(Key::Unsure(namespace));
                    self.join(doors, unsure, || Label::Privileged(assumed.clone()));
                    self.edge(unsure, node, Label::Unknown(format!("its Pod Security level is unknown: {reason}")));
                }
            }
        }
    }

    /// Root on a node has its Pods' tokens, and on a control-plane node the cluster's keys.
    fn add_nodes(&mut self, workloads: &[Workload]) {
        for workload in workloads.iter().filter(|workload| workload.active && workload.mounts_token) {
            if let Some(account) = self.existing(&workload.account) {
                let label = || Label::Free(StepKind::NodeTokens, Some(workload.object.clone()));
                self.join(self.doors_to(Door::Node, "", &workload.node), account, label);
            }
        }
        let admin = self.node(Key::ClusterAdmin);
        let keys = || Label::Free(StepKind::ControlPlaneNode, None);
        let nodes = self.rbac.state().seen(&kinds::NODE, "").collect_vec();
        for node in nodes.iter().filter(|node| CONTROL_PLANE.iter().any(|label| node.labels().contains_key(*label))) {
            self.join(self.doors_to(Door::Node, "", node.name()), admin, keys);
        }
        // Only a list of nodes with none of the control plane's, as on a managed cluster, rules that step out.
        if nodes.is_empty() {
            self.join(self.doors_to(Door::Node, "", ""), admin, keys);
            let is_named = |key: &Key<'_>| matches!(key, Key::Door { door: Door::Node, name, .. } if !name.is_empty());
            let named = self.added.iter().positions(is_named).map(|place| self.subjects.len() + place).collect();
            let unsure = self.node(Key::Unsure(""));
            self.join(named, unsure, || Label::Unknown("which nodes run the control plane is unknown".into()));
            self.edge(unsure, admin, keys());
        }
    }

    fn add_subject(&mut self, node: NodeId) {
        let subject = &self.subjects[node];
        let doors: &[Door<'_>] = match subject.kind {
            // The server refuses certificate requests for this group.
            SubjectKind::Group if subject.name == MASTERS => &[Door::Group],
            SubjectKind::Group => &[Door::Group, Door::Certificate],
            SubjectKind::User => &[Door::User, Door::Certificate],
            _ if Inventory(self.rbac.state()).is_absent(subject) => &[Door::AccountName],
            _ => &[Door::AccountName, Door::Account, Door::NewPod],
        };
        let mut doors =
            doors.iter().flat_map(|&door| self.doors_to(door, &subject.namespace, &subject.name)).collect_vec();
        if subject.kind == SubjectKind::ServiceAccount {
            doors.extend(self.doors_to(Door::Certificate, "", ""));
        }
        self.join(doors, node, || Label::Pass);
    }
}
