//! One move in a chain, and its wording.

use std::fmt;

use gatehouse_model::Object;
use gatehouse_model::kinds::WORKLOADS;
use serde::Serialize;

use crate::{Grant, RoleRef, Subject};

/// From the easiest to the hardest. Of two chains of one length, the easier is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    Holds,
    Member,
    Impersonate,
    RequestToken,
    Bind,
    Escalate,
    RunWorkload,
    ReadTokenSecret,
    CreateTokenSecret,
    Exec,
    Attach,
    EphemeralContainer,
    ChangeImage,
    CreateAccount,
    Certificate,
    NodeProxy,
    PrivilegedPod,
    RelabelNamespace,
    NodeTokens,
    ControlPlaneNode,
    MutatingWebhook,
    ValidatingWebhook,
}

/// What a step yields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gain {
    ClusterAdmin,
    Subject(Subject),
    /// Root on a node, or on (`""`) one that is not known by name.
    Node(String),
    /// A role's rights, or with none every right, in a namespace or (`""`) in all.
    Rights {
        role: Option<RoleRef>,
        namespace: String,
    },
}

#[derive(Clone, Debug)]
pub struct Step<'a> {
    pub kind: StepKind,
    /// What allows it. Empty when the step before does.
    pub grants: Vec<Grant<'a>>,
    /// The Pod, Secret, Namespace or role that it works on, where that is one object.
    pub object: Option<Object>,
    pub gain: Gain,
}

impl Step<'_> {
    /// Its gain is set once the chain reaches it.
    pub(super) fn new(kind: StepKind) -> Self {
        Self { kind, grants: vec![], object: None, gain: Gain::ClusterAdmin }
    }
}

impl fmt::Display for Gain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ClusterAdmin => f.write_str("cluster-admin"),
            Self::Subject(subject) => subject.fmt(f),
            Self::Node(name) if name.is_empty() => f.write_str("a node"),
            Self::Node(name) => write!(f, "node {name}"),
            Self::Rights { role, namespace } => {
                role.as_ref().map_or_else(|| "every right".to_owned(), RoleRef::to_string).fmt(f)?;
                if namespace.is_empty() { f.write_str(" in every namespace") } else { write!(f, " in {namespace}") }
            }
        }
    }
}

/// The predicate of a sentence about the subject.
impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gain = &self.gain;
        let object = self.object.as_ref().map(Object::id);
        let it = object.map_or_else(String::new, |id| match id.kind.as_str() {
            "Pod" => id.to_string(),
            kind if self.kind != StepKind::RunWorkload && WORKLOADS.iter().any(|known| known.kind == kind) => {
                format!("a Pod of {id}")
            }
            _ => id.to_string(),
        });
        let from_pod = if matches!(gain, Gain::Node(_)) { "which is root on" } else { "which runs as" };
        match self.kind {
            StepKind::Holds => write!(f, "holds {gain}"),
            StepKind::Member => write!(f, "is in {gain}"),
            StepKind::Impersonate => write!(f, "impersonates {gain}"),
            StepKind::RequestToken => write!(f, "requests a token for {gain}"),
            StepKind::Bind if object.is_some() => write!(f, "adds itself to {it} to gain {gain}"),
            StepKind::Bind => write!(f, "binds itself to {gain}"),
            StepKind::Escalate if object.is_some() => write!(f, "rewrites {it} to gain {gain}"),
            StepKind::Escalate => write!(f, "writes a role to gain {gain}"),
            StepKind::RunWorkload if object.is_some() => write!(f, "edits {it} to run as {gain}"),
            StepKind::RunWorkload => write!(f, "runs a workload as {gain}"),
            StepKind::ReadTokenSecret => write!(f, "reads {it}, the token of {gain}"),
            StepKind::CreateTokenSecret => write!(f, "creates and reads a token Secret for {gain}"),
            StepKind::Exec => write!(f, "execs into {it}, {from_pod} {gain}"),
            StepKind::Attach => write!(f, "attaches to {it}, {from_pod} {gain}"),
            StepKind::EphemeralContainer => write!(f, "adds an ephemeral container to {it}, {from_pod} {gain}"),
            StepKind::ChangeImage => write!(f, "changes the image of {it}, {from_pod} {gain}"),
            StepKind::CreateAccount => write!(f, "creates the missing {gain} and takes its token"),
            StepKind::Certificate => write!(f, "requests and approves a client certificate for {gain}"),
            StepKind::NodeProxy => write!(f, "runs commands through the kubelet of {gain}"),
            StepKind::PrivilegedPod => write!(f, "runs a privileged Pod in {it}, {from_pod} {gain}"),
            StepKind::RelabelNamespace => write!(f, "lifts Pod Security from a namespace to get root on {gain}"),
            StepKind::NodeTokens => write!(f, "takes the token of {it}, {from_pod} {gain}"),
            StepKind::ControlPlaneNode => write!(f, "takes the keys on a control-plane node to become {gain}"),
            StepKind::MutatingWebhook => write!(f, "points a mutating webhook at new Pods to run as {gain}"),
            StepKind::ValidatingWebhook => write!(f, "points a validating webhook at tokens to capture {gain}"),
        }
    }
}
