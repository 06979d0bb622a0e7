//! `validate.podSecurity`, and the exclusions that a rule or an exception makes.

use gatehouse_model::selector::wildcard;
use gatehouse_model::{Json, Request, Step, workload};
use gatehouse_pod_security::{CHECKS, Level, Offence, Version, Violation};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::Exception;
use crate::fault::{Eval, Fault};
use crate::field::{Field, Read};
use crate::outcome::{excepted, fail, pass};
use crate::val::Val;

#[derive(Debug)]
pub struct PodSecurity {
    level: Level,
    version: Version,
    written_version: String,
    exclusions: Vec<Exclusion>,
}

#[derive(Debug)]
pub struct Exclusion {
    control: &'static str,
    /// With none, it is about the Pod's own fields. With some, about those of the containers that run them.
    images: Vec<String>,
    field: String,
    values: Vec<String>,
}

impl Exclusion {
    pub fn read(field: &Field<'_>) -> Read<Self> {
        let name = field.only(&["controlName", "images", "restrictedField", "values"])?.get("controlName");
        let controls: Vec<_> = CHECKS.iter().map(|check| (check.control, check.control)).unique().collect();
        Ok(Self {
            control: name.choice(&controls)?.ok_or_else(|| name.error("is required"))?,
            images: field.get("images").texts()?,
            field: field.get("restrictedField").text()?.into(),
            values: field.get("values").texts()?,
        })
    }

    /// The part of a Pod that this is about. A Pod's own fields come with one blank container.
    fn part_of(&self, pod: &Value) -> Value {
        let runs_image = |container: &&Value| fits(&self.images, container["image"].text());
        let mut part = if self.images.is_empty() { pod.clone() } else { json!({}) };
        for list in workload::CONTAINER_LISTS {
            *part.at_mut(&["spec", list]) = pod["spec"][list].items().iter().filter(runs_image).cloned().collect();
        }
        if self.images.is_empty() {
            part["spec"]["containers"].push(json!({"name": "blank"}));
        }
        part
    }

    /// As in Kyverno, each offence of that part which this allows cancels one offence of the whole Pod.
    fn lift(&self, violations: &mut Vec<Violation>, version: Version, pod: &Value) {
        let is_allowed = |offence: &&Offence| {
            (self.field.is_empty() || starred(offence) == self.field)
                && (self.values.is_empty() || offence.values().iter().all(|value| fits(&self.values, value)))
        };
        for violation in violations.iter_mut().filter(|violation| violation.control == self.control) {
            let check = CHECKS.iter().find(|check| check.id == violation.id);
            let in_part = check.and_then(|check| check.run(version, &self.part_of(pod))).unwrap_or_default();
            for allowed in in_part.offences.iter().filter(is_allowed) {
                let same_place = |other: &Offence| self.images.is_empty() || other.container == allowed.container;
                let same =
                    violation.offences.iter().position(|one| same_place(one) && starred(one) == starred(allowed));
                if let Some(index) = same {
                    violation.offences.remove(index);
                }
            }
        }
        violations.retain(|violation| !violation.offences.is_empty());
    }
}

fn fits(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| wildcard(pattern, text))
}

/// The field with `*` for each number, as `restrictedField` spells it.
fn starred(offence: &Offence) -> String {
    let masked = offence.field.chars().map(|c| if c.is_ascii_digit() { '*' } else { c });
    masked.dedup_by(|a, b| [*a, *b] == ['*'; 2]).collect()
}

impl PodSecurity {
    pub fn read(field: &Field<'_>) -> Read<Self> {
        let (level, version) = (field.only(&["level", "version", "exclude"])?.get("level"), field.get("version"));
        Ok(Self {
            level: level.required_text()?.parse().map_err(|why| level.error(why))?,
            version: match version.text()? {
                "" => Version::Latest,
                text => text.parse().map_err(|why| version.error(why))?,
            },
            written_version: version.text()?.into(),
            exclusions: field.get("exclude").each(Exclusion::read)?,
        })
    }

    pub fn run(&self, name: &str, request: &Request, exceptions: &[&Exception]) -> Eval<Step> {
        if let Some(whole) = exceptions.iter().find(|exception| exception.pod_security.is_empty()) {
            return Ok(excepted(&[&whole.name]));
        }
        let path = workload::template_path(&request.resource.group, &request.resource.kind);
        let path =
            path.ok_or_else(|| Fault::error("Error while getting new resource: could not find correct resource type"))?;
        let pod = request.object.at(path);
        // Unlike the server, Kyverno runs every check of the level, even one that is newer than the version.
        let checks = CHECKS.iter().filter(|check| check.level <= self.level);
        let mut violations: Vec<_> = checks.filter_map(|check| check.run(self.version, pod)).collect();
        self.exclusions.iter().for_each(|exclusion| exclusion.lift(&mut violations, self.version, pod));
        if violations.is_empty() {
            return Ok(pass(format!("Validation rule '{name}' passed.")));
        }
        for exclusion in exceptions.iter().flat_map(|exception| &exception.pod_security) {
            exclusion.lift(&mut violations, self.version, pod);
        }
        let Some(first) = violations.first() else { return Ok(excepted(&Exception::names_of(exceptions))) };
        let field = |offence: &Offence| path.iter().copied().chain([offence.field.as_str()]).join(".");
        let offence = |offence: &Offence| match Val::from(&offence.value) {
            Val::Null if offence.field.starts_with("spec.volumes") => format!("{}: Forbidden", field(offence)),
            Val::Null => format!("{}: Required value", field(offence)),
            value => format!("{} is forbidden, forbidden values found: {value}", field(offence)),
        };
        let details = violations.iter().map(|violation| {
            let offences = violation.offences.iter().map(offence).join(", ");
            format!("(Forbidden reason: {}, field error list: [{offences}])", violation.reason)
        });
        let (level, version, details) = (self.level, &self.written_version, details.collect::<String>());
        let step =
            fail(format!("Validation rule '{name}' failed. It violates PodSecurity \"{level}:{version}\": {details}"));
        Ok(Step { field: first.offences.first().map(field), ..step.fix(first.fix) })
    }
}
