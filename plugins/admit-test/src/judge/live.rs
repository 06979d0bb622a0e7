//! Puts simulated answers to the server.

use std::sync::Arc;

use anyhow::Context;
use gatehouse_admission::{Admission, Chain, Simulated};
use gatehouse_common::cluster::{Client, side_by_side};
use gatehouse_common::program::InputErrors;
use gatehouse_common::render::Progress;
use gatehouse_common::state::State;
use gatehouse_model::{Operation, Request, Snapshot, Source, Step, UserInfo};
use rayon::prelude::*;

use super::reconcile::{Blind, reconcile};
use super::server::{self, Heard, Word};
use super::{Answer, Judgement, Question, answer};

/// One request for the server: an object's own, or its Pod's.
struct Trial {
    request: Request,
    role: Role,
    /// What the simulation knew and the server will not.
    unseen: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Own,
    PodAsUser,
    PodAsController,
}

/// Who the server takes the requests for. `None` on a server too old to say.
pub fn identity(client: &Client) -> anyhow::Result<Option<UserInfo>> {
    match client.whoami() {
        Ok(user) => Ok(Some(user)),
        Err(error) if error.is_unauthorized() => Err(error.into()),
        Err(error) if error.to_string().contains("cannot impersonate") => Err(error).context("cannot act as that user"),
        Err(_) => Ok(client.impersonation().cloned()),
    }
}

pub fn judge(
    state: &mut State,
    client: &Client,
    question: &Question<'_>,
    simulated: Vec<Simulated>,
) -> anyhow::Result<Vec<Answer>> {
    let trials: Vec<Trial> = simulated.iter().flat_map(|simulated| trials(state, question, simulated)).collect();
    let progress = Progress::new("dry-runs", trials.len());
    let heard = side_by_side(&trials, |trial| {
        progress.advance(1);
        trial.send(client, state.base())
    });
    drop(progress);
    let heard: Vec<Heard> = heard.into_iter().collect::<anyhow::Result<_>>()?;
    let as_seen = simulate_as_seen(state, question, &trials)?;

    let mut outcomes = trials.into_iter().zip(heard).zip(as_seen);
    let mut settle = |judgement: &mut Judgement, kept: Vec<Step>| {
        if let Some(((trial, heard), as_seen)) = outcomes.next() {
            let blind = trial.unseen.zip(as_seen).map(|(reason, as_seen)| Blind { reason, as_seen });
            reconcile(judgement, heard, blind, kept);
        }
    };
    let answers = question.objects.iter().zip(simulated).map(|(input, mut simulated)| {
        let rollout = simulated.pods.as_mut().map(|pods| std::mem::take(&mut pods.rollout)).unwrap_or_default();
        let mut answer = answer(input, simulated);
        settle(&mut answer.own, Vec::new());
        if let Some(pods) = &mut answer.pods {
            settle(&mut pods.judgement, rollout);
        }
        answer
    });
    Ok(answers.collect())
}

fn trials(state: &State, question: &Question<'_>, simulated: &Simulated) -> Vec<Trial> {
    let unseen = |depends_on: &[usize]| match depends_on.first().and_then(|place| question.objects.get(*place)) {
        Some(earlier) => Some(format!("it has not stored {}", earlier.id())),
        None => (!state.with().is_empty()).then(|| "it has not stored the objects of --with".to_owned()),
    };
    let request = &simulated.admission.request;
    let own = Request { object: simulated.sent.clone(), ..request.clone() };
    let mut trials = vec![Trial { request: own, role: Role::Own, unseen: unseen(&simulated.depends_on) }];
    if let Some(pods) = &simulated.pods {
        let mut pod = Request { object: pods.sent.clone(), ..pods.admission.request.clone() };
        let mut unseen = unseen(&pods.depends_on);
        if !question.as_controller {
            pod.user = Arc::clone(&request.user);
            unseen.get_or_insert_with(|| "it was asked as you, not as the controller (see --as-controller)".into());
        } else if request.operation == Operation::Update {
            unseen.get_or_insert_with(|| "it counts this Pod on top of those that run now".into());
        }
        let role = if question.as_controller { Role::PodAsController } else { Role::PodAsUser };
        trials.push(Trial { request: pod, role, unseen });
    }
    trials
}

impl Trial {
    fn send(&self, client: &Client, cluster: &Snapshot) -> anyhow::Result<Heard> {
        let resource = &self.request.resource;
        if cluster.discovery().find(&resource.api_version(), &resource.kind).is_none() {
            let message = format!("no matches for kind {:?} in version {:?}", resource.kind, resource.api_version());
            let word = match cluster.discovery().broken_groups.contains(&resource.group) {
                true => Word::Silent(format!("the API group {} is not answering", resource.group)),
                false => Word::Refused(Box::new(Step::deny(Source::Validation, message))),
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

/// Simulates each request that the server cannot see in full as the server does see it: alone, on the stored state.
/// The difference between the two simulations is the part that the server's word does not cover.
fn simulate_as_seen(
    state: &mut State,
    question: &Question<'_>,
    trials: &[Trial],
) -> anyhow::Result<Vec<Option<Admission>>> {
    if trials.iter().all(|trial| trial.unseen.is_none()) {
        return Ok(trials.iter().map(|_| None).collect());
    }
    let chain = Chain::compile(state.base(), &question.options).map_err(InputErrors)?;
    loop {
        let cluster = state.base();
        let admit = |trial: &Trial| trial.unseen.as_ref().map(|_| chain.admit(trial.request.clone(), cluster));
        let admissions = trials.par_iter().map(admit).collect();
        if !state.load_needs()? {
            return Ok(admissions);
        }
    }
}
