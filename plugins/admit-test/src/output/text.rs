//! Answers for a person at a terminal.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use gatehouse_common::render::{Tone, count, paint, safe, safe_lines};
use gatehouse_model::{Action, Effect, ObjectRef, Operation, Origin, Outcome, Source, Step, Verdict};
use rayon::prelude::*;
use serde_json::Value;

use super::{Report, gate};
use crate::changes::{self, Change};
use crate::judge::{Answer, Basis, CANNOT_JUDGE, Judgement};

/// A changed value is cut to this many characters. `--print` and `-o json` have all of it.
const VALUE_WIDTH: usize = 100;
const LABEL_WIDTH: usize = 9;

pub fn write(out: &mut impl Write, report: &Report<'_>) -> io::Result<()> {
    // Finding a field's line reads its object again, so objects are laid out on all cores.
    for batch in report.answers.chunks(1024) {
        let texts: Vec<String> = batch.par_iter().map(|answer| describe(answer, report)).collect();
        texts.iter().try_for_each(|text| out.write_all(text.as_bytes()))?;
    }
    footer(out, report.answers)
}

/// `admitted`, or `admitted, but its Pods are denied`.
pub fn outcome(answer: &Answer) -> String {
    let own = answer.own.verdict();
    match answer.pods.as_ref().map(|pods| pods.judgement.verdict()) {
        Some(pods) if pods > own => format!("{}, but its Pods are {}", own.as_str(), pods.as_str()),
        _ => own.as_str().to_owned(),
    }
}

fn describe(answer: &Answer, report: &Report<'_>) -> String {
    let operation = match answer.own.operation {
        Operation::Update if answer.unchanged => "unchanged, ",
        Operation::Update => "update, ",
        Operation::Delete => "delete, ",
        Operation::Create | Operation::Connect => "",
    };
    let worst = answer.judgements().map(Judgement::verdict).max().unwrap_or(Verdict::Admitted);
    let mut block = Block { text: String::new(), indent: 2, origin: answer.input.origin(), report };
    block.judgement(&answer.own, answer.pods.as_ref().map_or(&[], |pods| &pods.judgement.steps));
    if let Some(pods) = &answer.pods {
        let mut inner = Block { text: String::new(), indent: 4, ..block };
        inner.judgement(&pods.judgement, &[]);
        if !inner.text.is_empty() || report.verbose {
            let Judgement { user, basis, .. } = &pods.judgement;
            let controller = user.rsplit(':').next().unwrap_or(user);
            let detail = format!("({} by {controller}, {})", pods.replicas, basis.as_str());
            block.text += &heading("  Pods", pods.judgement.verdict().as_str(), pods.judgement.verdict(), &detail);
            block.text += &inner.text;
        }
    }
    let detail = format!("({operation}{})", answer.own.basis.as_str());
    heading(&safe(&answer.id.to_string()), &outcome(answer), worst, &detail) + &block.text
}

fn heading(subject: &str, outcome: &str, verdict: Verdict, detail: &str) -> String {
    format!("{}: {} {}\n", paint(subject, Tone::Bold), paint(outcome, verdict.into()), paint(detail, Tone::Dim))
}

/// The lines under one heading.
struct Block<'a> {
    text: String,
    indent: usize,
    origin: &'a Origin,
    report: &'a Report<'a>,
}

impl Block<'_> {
    /// A workload's Pod Security warning is left out where `of_pods` refuses its Pods for the same check.
    fn judgement(&mut self, judgement: &Judgement, of_pods: &[Step]) {
        let mut steps: Vec<(&Step, bool)> = judgement.marked_steps().collect();
        if !self.report.verbose {
            let repeated = |step: &Step| {
                let same = |other: &Step| other.blocks() && (&other.source, &other.rule) == (&step.source, &step.rule);
                step.source == Source::PodSecurity && !step.blocks() && of_pods.iter().any(same)
            };
            steps.retain(|(step, _)| !matches!(step.outcome, Outcome::Pass | Outcome::Skip) && !repeated(step));
            steps.sort_by_key(|(step, _)| std::cmp::Reverse((step.verdict(), step.action)));
        }
        let several = steps.iter().filter(|(step, _)| step.blocks()).count() > 1;
        // What could not be evaluated changes nothing about a refusal.
        let is_unknown = |step: &Step| step.outcome == Outcome::Unknown;
        let brief = !self.report.verbose
            && judgement.verdict() == Verdict::Denied
            && steps.iter().filter(|(step, _)| is_unknown(step)).count() > 1;
        let unknown: Vec<_> =
            steps.extract_if(.., |(step, _)| brief && is_unknown(step)).map(|it| gate(it.0)).collect();
        steps.into_iter().for_each(|(step, first)| self.step(step, first && several));
        if brief {
            self.entry("unknown", Tone::Warn, &[format!("{} (-v says why)", unknown.join(", "))]);
        }
        if judgement.verdict() != Verdict::Denied {
            let defaults = self.report.show_defaults;
            let changes = changes::of(judgement, defaults);
            let shown = changes.iter().filter(|change| defaults || !change.is_routine());
            self.entry("changes", Tone::Good, &shown.map(change_line).collect::<Vec<_>>());
            judgement.effects.iter().for_each(|effect| self.effect(effect));
        }
        // A whole release may share one reason, which the footer gives once.
        let notes = judgement.notes.iter().filter(|note| self.report.verbose || !note.starts_with(CANNOT_JUDGE));
        notes.for_each(|note| self.entry("note", Tone::Dim, &[note]));
    }

    fn step(&mut self, step: &Step, first: bool) {
        let (label, tone) = match (step.outcome, step.action) {
            (Outcome::Pass, _) => ("pass", Tone::Good),
            (Outcome::Skip, _) => ("skip", Tone::Dim),
            (Outcome::Unknown, _) => ("unknown", Tone::Warn),
            (_, Some(Action::Deny)) => ("deny", Tone::Bad),
            (Outcome::Error, _) => ("error", Tone::Warn),
            (_, Some(Action::Warn)) => ("warn", Tone::Warn),
            _ => ("audit", Tone::Dim),
        };
        if matches!(step.outcome, Outcome::Pass | Outcome::Skip) {
            let line = format!("{}: {}", gate(step), step.message);
            return self.entry(label, tone, &[line.trim_end_matches([':', ' '])]);
        }
        let mut lines =
            vec![gate(step) + if first { " (the server's first refusal)" } else { "" }, step.message.clone()];
        let position = gatehouse_manifest::position(self.origin, step.field.as_deref());
        lines.push(format!("at {position} {}", step.field.as_deref().unwrap_or_default()));
        lines.extend(step.fix.as_ref().map(|fix| format!("fix: {fix}")));
        self.entry(label, tone, &lines);
    }

    fn effect(&mut self, effect: &Effect) {
        match effect {
            Effect::Generates { policy, rule, object, synchronize } => {
                let guard = if *synchronize { "kept in step" } else { "not guarded: synchronize is off" };
                self.entry(
                    "creates",
                    Tone::Good,
                    &[format!("{} ({}; {guard})", ObjectRef::of(object), by(policy, rule))],
                );
            }
            Effect::MutatesExisting { policy, rule, object } => {
                self.entry("updates", Tone::Good, &[format!("{} ({})", ObjectRef::of(object), by(policy, rule))]);
            }
            Effect::VaultSecrets { role, auth_path, service_account, files } => {
                let mut lines =
                    vec![format!("logs in at {auth_path} with role {role}, as ServiceAccount {service_account}")];
                for file in files {
                    lines.push(format!("{} from {}", file.file, file.vault_path));
                    let template = file.template.iter().flat_map(|template| template.lines());
                    lines.extend(template.map(|line| format!("  | {line}")));
                }
                self.entry("vault", Tone::Good, &lines);
            }
        }
    }

    /// A label, with its lines in a column beside it.
    fn entry(&mut self, label: &str, tone: Tone, lines: &[impl AsRef<str>]) {
        let mut label = Some(label);
        for text in lines {
            for line in safe_lines(text.as_ref()).lines().map(str::trim_end).filter(|line| !line.is_empty()) {
                let label = paint(format!("{:LABEL_WIDTH$}", label.take().unwrap_or_default()), tone);
                self.text += &format!("{:indent$}{label}{line}\n", "", indent = self.indent);
            }
        }
    }
}

fn by(policy: &str, rule: &str) -> String {
    if rule.is_empty() { policy.to_owned() } else { format!("{policy}/{rule}") }
}

fn change_line(change: &Change<'_>) -> String {
    let show = |value: &Value| {
        let text = value.to_string();
        text.char_indices().nth(VALUE_WIDTH).map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end]))
    };
    match (change.before, change.after) {
        (Some(before), Some(after)) => format!("~ {change}: {} -> {}", show(before), show(after)),
        (None, Some(after)) => format!("+ {change}: {}", show(after)),
        (_, None) => format!("- {change}"),
    }
}

fn footer(out: &mut impl Write, answers: &[Answer]) -> io::Result<()> {
    let mut outcomes: Vec<String> =
        answers.iter().map(|answer| outcome(answer).replace(", but its Pods are", " with Pods")).collect();
    outcomes.sort_unstable();
    let tally = outcomes.chunk_by(|a, b| a == b).map(|same| format!("{} {}", same.len(), same[0]));
    writeln!(out, "\n{}: {}.", count(answers.len(), "object"), tally.collect::<Vec<_>>().join(", "))?;
    let judgements = || answers.iter().flat_map(Answer::judgements);
    let simulated = || judgements().filter(|judgement| judgement.basis == Basis::Simulated);
    let mut reasons = BTreeMap::<_, usize>::new();
    for reason in judgements().flat_map(|it| &it.notes).filter_map(|note| note.strip_prefix(CANNOT_JUDGE)) {
        *reasons.entry(reason).or_default() += 1;
    }
    for (reason, requests) in reasons {
        let line = format!("The server cannot judge {}, as {}", count(requests, "request"), safe(reason));
        writeln!(out, "{}", paint(line, Tone::Dim))?;
    }
    for assumption in simulated().flat_map(|judgement| &judgement.assumptions).collect::<BTreeSet<_>>() {
        writeln!(out, "{}", paint(format!("Assumed: {}", safe(assumption)), Tone::Dim))?;
    }
    if simulated().any(|judgement| judgement.verdict() != Verdict::Denied) {
        writeln!(out, "{}", paint(format!("Simulated: {}", gatehouse_admission::NOT_SIMULATED), Tone::Dim))?;
    }
    Ok(())
}
