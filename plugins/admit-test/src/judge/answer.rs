//! What becomes of one object, and of its Pods.

use gatehouse_admission::Admission;
use gatehouse_common::program::Exit;
use gatehouse_model::{Effect, Object, ObjectRef, Operation, Outcome, Source, Step, Verdict};
use serde::Serialize;
use serde_json::Value;

/// Who gave the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Server,
    Simulated,
}

pub struct Answer {
    /// As it was read.
    pub input: Object,
    /// With its namespace filled in, and its `generateName` where it has no name.
    pub id: ObjectRef,
    /// kubectl would send no request for it.
    pub unchanged: bool,
    pub own: Judgement,
    pub pods: Option<Pods>,
}

pub struct Pods {
    pub judgement: Judgement,
    pub replicas: i64,
}

/// One request's way through the gates.
pub struct Judgement {
    pub operation: Operation,
    /// Who makes the request. For a workload's Pods, that is its controller.
    pub user: String,
    pub basis: Basis,
    /// The first that blocks is the one that the server returns.
    pub steps: Vec<Step>,
    /// The object before API defaults, with them, and after admission too.
    pub sent: Value,
    pub defaulted: Value,
    pub result: Value,
    pub effects: Vec<Effect>,
    pub assumptions: Vec<String>,
    /// Why the server was not the judge, or where it and the simulation differ.
    pub notes: Vec<String>,
    /// The server's refusal, word for word.
    pub server_message: Option<String>,
}

impl Basis {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Server => "server",
            Self::Simulated => "simulated",
        }
    }
}

impl Judgement {
    pub fn simulated(sent: Value, admission: Admission) -> Self {
        Self {
            operation: admission.request.operation,
            user: admission.request.user.username.clone(),
            basis: Basis::Simulated,
            steps: admission.trace.steps,
            sent,
            defaulted: admission.defaulted,
            result: admission.request.object,
            effects: admission.trace.effects,
            assumptions: admission.trace.assumptions,
            notes: Vec::new(),
            server_message: None,
        }
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(&self.steps)
    }

    /// Each step, and whether it is the refusal that the server returns.
    pub fn marked_steps(&self) -> impl Iterator<Item = (&Step, bool)> {
        let first = self.steps.iter().position(Step::blocks);
        self.steps.iter().enumerate().map(move |(index, step)| (step, Some(index) == first))
    }

    fn exit(&self) -> Exit {
        if self.steps.iter().any(is_lost_agent) { Exit::No } else { self.verdict().into() }
    }
}

/// A Pod that is admitted without the Vault agent that it asked for cannot work, so that fails the run too.
pub fn is_lost_agent(step: &Step) -> bool {
    step.source == Source::VaultInjector && step.outcome == Outcome::Error
}

impl Answer {
    /// The object's own, then its Pods'.
    pub fn judgements(&self) -> impl Iterator<Item = &Judgement> {
        [&self.own].into_iter().chain(self.pods.as_ref().map(|pods| &pods.judgement))
    }

    pub fn judgements_mut(&mut self) -> impl Iterator<Item = &mut Judgement> {
        [&mut self.own].into_iter().chain(self.pods.as_mut().map(|pods| &mut pods.judgement))
    }

    pub fn exit(&self) -> Exit {
        self.judgements().map(Judgement::exit).collect()
    }
}
