//! Judges objects by simulation and, where there is a cluster, by its dry-run.

mod answer;
mod live;
mod reconcile;
mod server;

use gatehouse_admission::{Chain, Options, Simulated, simulate};
use gatehouse_common::program::InputErrors;
use gatehouse_common::state::{State, StateArgs};
use gatehouse_model::{Object, ObjectRef};
use rayon::prelude::*;

pub use answer::{Answer, Basis, Judgement, Pods, is_lost_agent};

pub struct Question<'a> {
    pub objects: &'a [Object],
    /// With no user, it is the caller on a live cluster and an administrator elsewhere.
    pub options: Options,
    pub as_controller: bool,
}

/// The state and its policies, read with the caller's own rights whoever the request is for.
pub fn open(source: &StateArgs) -> anyhow::Result<State> {
    let mut state = State::open(&source.as_self())?;
    state.load(&Chain::needs(state.snapshot().discovery()))?;
    Ok(state)
}

/// One answer an object, in order, with Secrets' values taken out.
pub fn judge(state: &mut State, mut question: Question<'_>) -> anyhow::Result<Vec<Answer>> {
    let client = state.client().map(|client| match &question.options.user {
        Some(user) => client.impersonating(user),
        None => client.clone(),
    });
    if let Some(client) = &client {
        question.options.user = live::identity(client)?;
    }
    let simulated = state.resolve(|snapshot| simulate(question.objects, snapshot, &question.options))?;
    let simulated = simulated.map_err(InputErrors)?;
    let mut answers: Vec<Answer> = match &client {
        Some(client) => live::judge(state, client, &question, simulated)?,
        None => question.objects.par_iter().zip(simulated).map(|(input, simulated)| answer(input, simulated)).collect(),
    };
    crate::secrets::hide(&mut answers);
    Ok(answers)
}

fn answer(input: &Object, simulated: Simulated) -> Answer {
    let request = &simulated.admission.request;
    let pods = simulated.pods.map(|pods| {
        let mut judgement = Judgement::simulated(pods.sent, pods.admission);
        judgement.steps.extend(pods.rollout);
        Pods { judgement, replicas: pods.replicas }
    });
    Answer {
        input: input.clone(),
        id: ObjectRef { namespace: request.namespace.clone(), ..input.id().clone() },
        unchanged: simulated.unchanged,
        own: Judgement::simulated(input.to_value(), simulated.admission),
        pods,
    }
}
