//! `validate.podSecurity`, and the exclusions that a rule or an exception makes.

use gatehouse_model::selector::wildcard;
use gatehouse_model::{Json, Request, Step, workload};
use gatehouse_pod_security::{CHECKS, Level, Offence, Version, Violation};
use itertools::Itertools;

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

    fn covers(&self, control: &str, offence: &Offence) -> bool {
        let fits = |patterns: &[String], text: &str| patterns.iter().any(|pattern| wildcard(pattern, text));
        let starred = || {
            offence
                .field
                .chars()
                .map(|c| if c.is_ascii_digit() { '*' } else { c })
                .dedup_by(|a, b| [*a, *b] == ['*'; 2])
        };
        // A field that the Pod or each container may set is missing from both, so either kind of exclusion lifts it.
        let either_level = offence.value.is_null() && ["Running as Non-root", "Seccomp"].contains(&control);
        let in_place = match &offence.container {
            Some(container) => fits(&self.images, &container.image) || either_level && self.images.is_empty(),
            None => self.images.is_empty(),
        };
        self.control == control
            && in_place
            && (self.field.is_empty() || starred().eq(self.field.chars()))
            && (self.values.is_empty() || offence.values().iter().all(|value| fits(&self.values, value)))
    }
}

fn lift<'e>(violations: &mut Vec<Violation>, exclusions: impl Iterator<Item = &'e Exclusion> + Clone) {
    violations.retain_mut(|violation| {
        violation
            .offences
            .retain(|offence| !exclusions.clone().any(|exclusion| exclusion.covers(violation.control, offence)));
        !violation.offences.is_empty()
    });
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
        // Unlike the server, Kyverno runs every check of the level, even one that is newer than the version.
        let checks = CHECKS.iter().filter(|check| check.level <= self.level);
        let mut violations: Vec<_> =
            checks.filter_map(|check| check.run(self.version, request.object.at(path))).collect();
        lift(&mut violations, self.exclusions.iter());
        if violations.is_empty() {
            return Ok(pass(format!("Validation rule '{name}' passed.")));
        }
        lift(&mut violations, exceptions.iter().flat_map(|exception| &exception.pod_security));
        let Some(first) = violations.first() else { return Ok(excepted(&Exception::names_of(exceptions))) };
        let field = |offence: &Offence| path.iter().copied().chain([offence.field.as_str()]).join(".");
        let offence = |offence: &Offence| match Val::from(&offence.value) {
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
