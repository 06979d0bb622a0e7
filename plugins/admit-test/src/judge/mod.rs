//! Judges objects by simulation and, where there is a cluster, by its dry-run.

mod answer;
mod live;
mod reconcile;
mod server;
mod trial;

use gatehouse_admission::{Chain, Options, Simulated, simulate};
use gatehouse_common::program::InputErrors;
use gatehouse_common::state::{State, StateArgs};
use gatehouse_model::{Json, Object, ObjectRef};
use rayon::prelude::*;

use crate::secrets::Secrets;
pub use answer::{Answer, Basis, Judgement, Pods, is_lost_agent};
pub use reconcile::CANNOT_JUDGE;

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
pub fn judge(state: &mut State, question: Question<'_>) -> anyhow::Result<Vec<Answer>> {
    let mut answers = judge_with_secrets(state, question)?;
    Secrets::hide(&mut answers, state.snapshot());
    Ok(answers)
}

/// For comparing with what is expected. Nothing of these may be shown before [`Secrets`] has been over it.
pub fn judge_with_secrets(state: &mut State, mut question: Question<'_>) -> anyhow::Result<Vec<Answer>> {
    let client = state.client().map(|client| match &question.options.user {
        Some(user) => client.impersonating(user),
        None => client.clone(),
    });
    if let Some(client) = &client {
        question.options.user = live::identity(client)?;
        return live::judge(state, client, question);
    }
    let simulated = question.simulate(state)?;
    Ok(question.objects.par_iter().zip(simulated).map(|(input, simulated)| answer(input, simulated)).collect())
}

impl Question<'_> {
    fn simulate(&self, state: &mut State) -> anyhow::Result<Vec<Simulated>> {
        Ok(state.resolve(|snapshot| simulate(self.objects, snapshot, &self.options))?.map_err(InputErrors)?)
    }
}

fn answer(input: &Object, simulated: Simulated) -> Answer {
    let request = &simulated.admission.request;
    let pods = simulated.pods.map(|pods| {
        let mut judgement = Judgement::simulated(pods.sent, pods.admission);
        judgement.steps.extend(pods.rollout);
        Pods { judgement, replicas: pods.replicas }
    });
    let mut id = ObjectRef { namespace: request.namespace.clone(), ..input.id().clone() };
    if id.name.is_empty() {
        id.name = input.json()["metadata"]["generateName"].text().into();
    }
    Answer {
        input: input.clone(),
        id,
        unchanged: simulated.unchanged,
        own: Judgement::simulated(input.to_value(), simulated.admission),
        pods,
    }
}
