//! Answers as findings, for the formats that CI systems read.

use std::io::{self, Write};

use gatehouse_common::render::findings::{self, Writer};
use gatehouse_model::finding::Status;
use gatehouse_model::{Action, Finding, Outcome, Severity, Step, Verdict};

use super::{Report, gate};
use crate::judge::{Answer, Judgement};

pub fn write(out: &mut impl Write, report: &Report<'_>, writer: Writer) -> io::Result<()> {
    let all: Vec<Finding> = report.answers.iter().flat_map(findings_of).collect();
    writer(out, &findings::Report { tool: "kubectl admit-test", findings: &all, gaps: &[] })
}

fn findings_of(answer: &Answer) -> Vec<Finding> {
    let base = |id: String, status, severity, message: String| Finding {
        status,
        origin: answer.input.origin().clone(),
        ..Finding::new(id, severity, answer.id.clone(), message)
    };
    let mut all = Vec::new();
    for (judgement, subject) in answer.judgements().zip(["", "its Pods: "]) {
        for step in &judgement.steps {
            let Some((status, severity)) = weigh(step) else { continue };
            let finding = base(gate(step).replace(' ', "/"), status, severity, format!("{subject}{}", step.message));
            all.push(Finding {
                field: step.field.clone(),
                fix: step.fix.clone(),
                evidence: evidence(judgement),
                ..finding
            });
        }
    }
    all.sort_by_key(|finding| finding.status);
    if all.iter().all(|finding| finding.status == Status::Warn) {
        all.push(base(
            "admission".into(),
            Status::Pass,
            Severity::Info,
            format!("admitted ({})", answer.own.basis.as_str()),
        ));
    }
    all
}

fn weigh(step: &Step) -> Option<(Status, Severity)> {
    match (step.verdict(), step.outcome) {
        (_, Outcome::Pass | Outcome::Skip) => None,
        (Verdict::Denied, _) => Some((Status::Fail, Severity::High)),
        _ if crate::judge::is_lost_agent(step) => Some((Status::Fail, Severity::High)),
        (Verdict::Undecided, _) => Some((Status::Unknown, Severity::Medium)),
        _ if step.action == Some(Action::Warn) => Some((Status::Warn, Severity::Low)),
        _ => Some((Status::Warn, Severity::Info)),
    }
}

fn evidence(judgement: &Judgement) -> Vec<String> {
    [format!("Basis: {}", judgement.basis.as_str())].into_iter().chain(judgement.notes.iter().cloned()).collect()
}
