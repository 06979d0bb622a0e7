//! Puts simulated answers to the server.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Context;
use gatehouse_admission::{Admission, Chain, Observed, Options, is_beyond_dry_run};
use gatehouse_common::cluster::{Client, side_by_side};
use gatehouse_common::program::InputErrors;
use gatehouse_common::render::Progress;
use gatehouse_common::state::State;
use gatehouse_model::{Outcome, Request, Snapshot, Source, Step, UserInfo, Verdict};
use rayon::prelude::*;

use super::reconcile::{Blind, reconcile};
use super::server::{Heard, Word};
use super::trial::{Role, Trial, trials};
use super::{Answer, Question, answer};
use crate::changes;

/// Who the server takes the requests for. `None` on a server too old to say.
pub fn identity(client: &Client) -> anyhow::Result<Option<UserInfo>> {
    match client.whoami() {
        Ok(user) => Ok(Some(user)),
        Err(error) if error.is_unauthorized() => Err(error.into()),
        Err(error) if error.to_string().contains("cannot impersonate") => Err(error).context("cannot act as that user"),
        Err(_) => Ok(client.impersonation().cloned()),
    }
}

/// A webhook may change a workload, and then the Pod of the changed workload. A last round takes both in.
const ROUNDS: usize = 3;

/// The last request of each object and of its Pod, and the reply.
type Replies = HashMap<(usize, Role), (Request, Heard)>;

/// Simulates and dry-runs until the simulation has taken in all that the server showed: a sidecar that a webhook adds
/// counts against quota for each replica, and the policies of `--with` judge it too.
pub fn judge(state: &mut State, client: &Client, mut question: Question<'_>) -> anyhow::Result<Vec<Answer>> {
    let (mut replies, mut answers) = (Replies::new(), Vec::new());
    for _ in 0..ROUNDS {
        let simulated = question.simulate(state)?;
        let trials: Vec<Trial> =
            simulated.iter().enumerate().flat_map(|(place, it)| trials(state, &question, place, it)).collect();
        let heard = hear(client, state.base(), &trials, &mut replies)?;
        let as_seen = simulate_as_seen(state, &question, &trials)?;

        let (mut observed, mut news) = (Observed::clone(&question.options.observed), false);
        let expected: Vec<bool> = simulated.iter().map(|it| it.admission.verdict() != Verdict::Denied).collect();
        let mut rollouts = Vec::new();
        answers.clear();
        for (input, mut simulated) in question.objects.iter().zip(simulated) {
            rollouts.push(simulated.pods.as_mut().map(|pods| std::mem::take(&mut pods.rollout)).unwrap_or_default());
            answers.push(answer(input, simulated));
        }
        for ((trial, heard), as_seen) in trials.into_iter().zip(heard).zip(as_seen) {
            let answer = &mut answers[trial.place];
            let (judgement, beyond) = match (trial.role, &mut answer.pods) {
                (Role::Own, _) | (_, None) => {
                    let beyond = answer.own.steps.extract_if(.., |step| is_beyond_dry_run(step)).collect();
                    (&mut answer.own, beyond)
                }
                (_, Some(pods)) => {
                    let mut beyond = std::mem::take(&mut rollouts[trial.place]);
                    // That one Pod fits says nothing of the others.
                    let unread =
                        |step: &mut Step| step.source == Source::ResourceQuota && step.outcome == Outcome::Unknown;
                    beyond.extend(
                        pods.judgement.steps.extract_if(.., |step| pods.replicas > 1 && trial.grows && unread(step)),
                    );
                    (&mut pods.judgement, beyond)
                }
            };
            let foreseen = as_seen.as_ref().map_or(&judgement.result, Admission::stored);
            if let Word::Admitted(Some(stored)) = &heard.word
                && trial.bears_on_more()
                && changes::between(foreseen, stored).iter().any(|change| !change.is_token())
            {
                observed.change(foreseen.clone(), stored.clone());
                news = true;
            }
            let blind = as_seen.and_then(|seen| Blind::new(&trial, seen, judgement));
            reconcile(judgement, heard, blind, beyond);
        }
        // The last object has none after it to tell.
        for (place, answer) in answers.iter().enumerate().rev().skip(1) {
            let is_stored = answer.own.verdict() != Verdict::Denied;
            news |= is_stored != expected[place] && observed.is_stored.insert(place, is_stored).is_none();
        }
        if !news {
            break;
        }
        question.options.observed = Arc::new(observed);
    }
    Ok(answers)
}

/// The reply to each trial. None is sent twice.
fn hear(client: &Client, cluster: &Snapshot, trials: &[Trial], replies: &mut Replies) -> anyhow::Result<Vec<Heard>> {
    let is_known = |trial: &&Trial| {
        let same = |sent: &Request| sent.operation == trial.request.operation && sent.object == trial.request.object;
        replies.get(&(trial.place, trial.role)).is_some_and(|(sent, _)| same(sent))
    };
    let new: Vec<&Trial> = trials.iter().filter(|trial| !is_known(trial)).collect();
    let progress = Progress::new("dry-runs", new.len());
    let heard = side_by_side(&new, |trial| {
        progress.advance(1);
        trial.send(client, cluster)
    });
    for (trial, heard) in new.into_iter().zip(heard) {
        replies.insert((trial.place, trial.role), (trial.request.clone(), heard?));
    }
    Ok(trials.iter().map(|trial| replies[&(trial.place, trial.role)].1.clone()).collect())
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
    let options = Options { vault: false, ..question.options.clone() };
    let chain = Chain::compile(state.base(), &options).map_err(InputErrors)?;
    loop {
        let cluster = state.base();
        let admit = |trial: &Trial| trial.unseen.as_ref().map(|_| chain.admit(trial.request.clone(), cluster));
        let admissions = trials.par_iter().map(admit).collect();
        if !state.load_needs()? {
            return Ok(admissions);
        }
    }
}
