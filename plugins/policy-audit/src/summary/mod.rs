//! What the cluster's policy reports say.

mod constraints;
pub mod reports;

use gatehouse_common::state::State;
use gatehouse_gatekeeper::CONSTRAINT_GROUP;
use gatehouse_model::{Gap, GroupKind, Need, Origin, Provenance, Snapshot};
use serde::Serialize;

use self::reports::{KINDS, Reader};
use crate::answer::{self, Answer, Known, Wanted};
use crate::results::{Counts, Listed, ViewArgs};

pub struct Summary {
    listed: Listed,
    reports: usize,
    state: Presence,
}

/// Only the last of these can be clean.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
enum Presence {
    NoReportCrd,
    NoReports,
    Unreadable,
    Reported,
}

pub fn run(state: &mut State, namespace: &str, view: &ViewArgs) -> anyhow::Result<Summary> {
    let (mut reader, mut gaps) = read(state, namespace)?;
    reader.results.sort();
    let snapshot = state.snapshot();
    let served = KINDS.iter().any(|kind| snapshot.discovery().preferred(kind).is_some());
    let presence = match reader.reports {
        1.. => Presence::Reported,
        0 if !gaps.is_empty() => Presence::Unreadable,
        0 if served || snapshot.provenance() == Provenance::Files => Presence::NoReports,
        0 => Presence::NoReportCrd,
    };
    let place = if namespace.is_empty() { String::new() } else { format!(" in namespace {namespace}") };
    let instead = "`kubectl policy-audit scan` evaluates the policies itself";
    match presence {
        Presence::NoReportCrd => gaps.push(format!("no report CRD is installed, so nothing reports here; {instead}")),
        Presence::NoReports => gaps.push(format!("there are no reports{place}, so nothing is known; {instead}")),
        Presence::Reported if reader.results.rules.iter().next().is_none() => {
            gaps.push(format!("the reports{place} hold no results; {instead}"));
        }
        // A constraint's audit covers every namespace, and so would clear a misspelt one.
        Presence::Reported if state.unmentioned(namespace).is_some() => {
            gaps.push(format!("the files do not show that namespace {namespace} exists; add its Namespace to them"));
        }
        Presence::Reported | Presence::Unreadable => {}
    }
    let listed = Listed::new(reader.results, gaps, view, snapshot.discovery());
    Ok(Summary { listed, reports: reader.reports, state: presence })
}

/// Every report and constraint status, and what could not be read. A live list is streamed, not kept.
pub fn read(state: &mut State, namespace: &str) -> anyhow::Result<(Reader, Vec<String>)> {
    let (mut reader, mut gaps) = (Reader::new(namespace), Vec::new());
    let mut kept: Vec<GroupKind> = constraints::kinds(state.snapshot()).into_iter().collect();
    for kind in KINDS {
        if !stream(state, &kind, &mut reader, &mut gaps)? {
            kept.push(kind);
        }
    }
    let needs: Vec<Need> = kept.iter().map(|kind| crate::estate::part(state.snapshot(), kind, namespace)).collect();
    state.load(&needs)?;
    let snapshot = state.snapshot();
    for object in kept.iter().flat_map(|kind| snapshot.seen(kind, "")) {
        if object.group() == CONSTRAINT_GROUP {
            gaps.extend(constraints::add(&mut reader, object));
            continue;
        }
        match object.view() {
            Ok(report) => reader.add(&report, &object.group_kind(), object.origin()),
            Err(error) if matches!(object.origin(), Origin::Cluster) => gaps.push(error.to_string()),
            Err(error) => return Err(error.into()),
        }
    }
    gaps.extend(snapshot.gaps().iter().filter(|gap| needs.contains(&gap.need)).map(Gap::to_string));
    gaps.extend(constraints_unreadable(snapshot));
    gaps.extend(reader.unlisted_failures());
    Ok((reader, gaps))
}

/// Says whether it dealt with the kind. The rest go through the state, which also tries namespace by namespace.
fn stream(state: &State, kind: &GroupKind, reader: &mut Reader, gaps: &mut Vec<String>) -> anyhow::Result<bool> {
    let snapshot = state.snapshot();
    let (Some(client), Some(resource)) = (state.client(), snapshot.discovery().preferred(kind)) else {
        return Ok(false);
    };
    if snapshot.seen(kind, "").next().is_some() {
        return Ok(false);
    }
    let (namespace, before) = (reader.namespace.clone(), reader.reports);
    // A cluster-wide report may name resources in the namespace, but one who audits only that is seldom let to list them.
    let (scope, optional) = if resource.namespaced { (namespace.as_str(), false) } else { ("", !namespace.is_empty()) };
    let mut malformed = None;
    let outcome = client.stream(resource, scope, |item| match serde_json::from_str(item.get()) {
        Ok(report) => reader.add(&report, kind, &Origin::Cluster),
        Err(error) => malformed = Some(format!("a report is malformed: {error}")),
    });
    let reason = match outcome {
        Err(error) if error.is_unauthorized() => return Err(error.into()),
        Err(error) if error.is_forbidden() && reader.reports == before => return Ok(optional),
        Err(error) => Some(error.to_string()),
        Ok(()) => malformed,
    };
    gaps.extend(reason.map(|reason| Gap { need: Need::new(kind, scope, None), reason }.to_string()));
    Ok(true)
}

fn constraints_unreadable(state: &Snapshot) -> Option<String> {
    let broken = state.discovery().broken_groups.iter().any(|group| group == CONSTRAINT_GROUP);
    broken
        .then(|| format!("could not read Gatekeeper's constraints: the API group {CONSTRAINT_GROUP} is not answering"))
}

#[derive(Serialize)]
struct Document<Groups, Rows> {
    state: Presence,
    reports: usize,
    summary: Counts,
    #[serde(flatten)]
    groups: Groups,
    results: Rows,
}

impl Answer for Summary {
    const KIND: &'static str = "Summary";

    fn findings(&self, wanted: Wanted) -> impl Iterator<Item = gatehouse_model::Finding> {
        self.listed.findings(wanted)
    }

    fn gaps(&self) -> &[String] {
        &self.listed.gaps
    }

    fn excuse(&mut self, known: Known<'_>) {
        self.listed.results.mark_known(known);
    }

    fn document(&self) -> impl Serialize {
        let (summary, groups) = (self.listed.results.counts(), self.listed.grouped());
        let results = self.listed.rows(if self.listed.chose_results { answer::all } else { answer::problems });
        Document { state: self.state, reports: self.reports, summary, groups, results }
    }

    fn results(&self) -> Option<&crate::results::Results> {
        Some(&self.listed.results)
    }

    fn text(&self, page: &mut crate::output::Page) {
        match self.state {
            Presence::NoReportCrd => page.line("No report CRD."),
            Presence::NoReports => page.line("No reports."),
            Presence::Unreadable => page.line("No report could be read."),
            Presence::Reported => self.listed.text(page, &gatehouse_common::render::count(self.reports, "report")),
        }
    }
}
