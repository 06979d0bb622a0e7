//! One command's answers from one cluster or several.

use anyhow::bail;
use gatehouse_common::cluster::side_by_side;
use gatehouse_common::program::Exit;
use gatehouse_common::render::findings::Findings;
use gatehouse_common::state::State;
use gatehouse_model::finding::Status;
use gatehouse_model::{Finding, Severity};

use crate::answer::{Answer, Wanted, problems};
use crate::cli::Cli;
use crate::results::is_failure;

pub struct Member<A> {
    /// `None` for files, and in a cluster's own Pod.
    pub context: Option<String>,
    /// `Err` says why the cluster could not be audited.
    pub answer: Result<A, String>,
}

pub struct Fleet<A> {
    pub members: Vec<Member<A>>,
    /// Several contexts were asked for, so the output names each.
    pub several: bool,
    /// How many findings a baseline excused.
    pub excused: usize,
}

impl<A: Answer> Fleet<A> {
    pub fn of(context: Option<String>, answer: A) -> Self {
        Self { members: vec![Member { context, answer: Ok(answer) }], several: false, excused: 0 }
    }

    /// One cluster that fails does not stop the rest.
    pub fn run(cli: &Cli, command: impl Fn(&mut State) -> anyhow::Result<A> + Sync) -> anyhow::Result<Self> {
        if !cli.has_several_contexts() {
            let mut state = State::open(&cli.state)?;
            let context = state.client().and_then(|client| client.target().context.clone());
            let answer = command(&mut state)?;
            // Like the results, the objects last until the process ends.
            std::mem::forget(state);
            return Ok(Self::of(context, answer));
        }
        let connection = &cli.state.connection;
        let mut contexts = if cli.all_contexts { connection.all_contexts()? } else { connection.contexts.clone() };
        contexts.sort();
        contexts.dedup();
        let members = side_by_side(&contexts, |name| {
            let answer = State::open(&cli.state.for_context(name)).and_then(|mut state| command(&mut state));
            Member { context: Some(name.clone()), answer: answer.map_err(|error| format!("{error:#}")) }
        });
        let fleet = Self { members, several: true, excused: 0 };
        if fleet.answers().next().is_none() {
            bail!("no context could be audited\n{}", fleet.gaps().join("\n"));
        }
        Ok(fleet)
    }

    /// Each answer, with its context if the output names it.
    pub fn answers(&self) -> impl Iterator<Item = (Option<&String>, &A)> {
        self.members
            .iter()
            .filter_map(|member| Some((member.context.as_ref().filter(|_| self.several), member.answer.as_ref().ok()?)))
    }

    pub fn findings(&self, wanted: Wanted) -> impl Iterator<Item = Finding> {
        self.answers().flat_map(move |(context, answer)| {
            answer.findings(wanted).map(move |finding| Finding { context: context.cloned(), ..finding })
        })
    }

    pub fn gaps(&self) -> Vec<String> {
        let mut gaps = Vec::new();
        for Member { context, answer } in &self.members {
            let place =
                context.as_ref().filter(|_| self.several).map(|name| format!("context {name}: ")).unwrap_or_default();
            let own = answer.as_ref().map_or_else(std::slice::from_ref, Answer::gaps);
            gaps.extend(own.iter().map(|gap| format!("{place}{gap}")));
        }
        gaps
    }

    pub fn exit(&self, fail_on: Severity) -> Exit {
        let mut undecided = !self.gaps().is_empty();
        for finding in self.findings(problems) {
            if is_failure(finding.status) && finding.severity >= fail_on {
                return Exit::No;
            }
            undecided |= finding.status == Status::Unknown;
        }
        Exit::of(false, undecided)
    }
}

impl<A: Answer> Findings for Fleet<A> {
    fn chosen(&self, wanted: Wanted) -> Box<dyn Iterator<Item = Finding> + '_> {
        Box::new(self.findings(wanted))
    }
}
