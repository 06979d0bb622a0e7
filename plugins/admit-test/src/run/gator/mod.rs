//! Runs gator suites: each test's template and constraint alone, on objects exactly as their files hold them.

mod assertion;
mod suite;

use std::path::Path;

use anyhow::Result;
use gatehouse_gatekeeper::{Trial, TrialError};
use gatehouse_manifest::{self as manifest, Document};
use gatehouse_model::finding::Status;
use gatehouse_model::{InputError, Json, Object, ObjectRef};

use super::case::{Case, Options, Suite};

/// One suite's file.
struct Run<'a> {
    document: &'a Document,
    folder: &'a Path,
    options: &'a Options,
}

pub fn run(path: &Path, options: &Options) -> Result<Suite> {
    let mut result = Suite { path: path.into(), ..Suite::default() };
    for document in &manifest::read_documents(path)? {
        let suite: suite::Suite = document.parse()?;
        result.name = suite.metadata["name"].text().into();
        let run = Run { document, folder: path.parent().unwrap_or(path), options };
        for (index, test) in suite.tests.iter().enumerate() {
            result.cases.extend(run.test(test, &format!("tests[{index}]"), suite.skip || test.skip)?);
        }
    }
    Ok(result)
}

impl Run<'_> {
    /// `at` is where the test stands in the suite.
    fn test(&self, test: &suite::Test, at: &str, skip: bool) -> Result<Vec<Case>> {
        if skip {
            return Ok(vec![self.case(at, test.name.clone(), None, (Status::Skip, "the suite skips it".into()))]);
        }
        let template = self.object(&format!("{at}.template"), &test.template)?;
        let constraint = self.object(&format!("{at}.constraint"), &test.constraint)?;
        let expansions = self.objects(&format!("{at}.expansion"), test.expansion.as_slice())?;
        let whole = |outcome| Ok(vec![self.case(at, test.name.clone(), Some(&constraint), outcome)]);
        let trial = match Trial::new(&template, &constraint, &expansions) {
            Err(TrialError::InvalidConstraint(_)) if test.invalid => return whole((Status::Pass, String::new())),
            Err(TrialError::InvalidConstraint(error) | TrialError::Other(error)) => return Err(located(error).into()),
            Ok(_) if test.invalid => {
                return whole((Status::Fail, "expected an invalid constraint, and it is valid".into()));
            }
            Ok(trial) => trial,
        };
        let mut results = Vec::new();
        for (index, case) in test.cases.iter().flatten().enumerate() {
            let (at, name) = (format!("{at}.cases[{index}]"), format!("{}/{}", test.name, case.name));
            if case.skip {
                results.push(self.case(&at, name, Some(&constraint), (Status::Skip, "the suite skips it".into())));
                continue;
            }
            let object = self.object(&format!("{at}.object"), &case.object)?;
            let subject = self.subject(&at, &object)?;
            if self.options.selector.selects(constraint.name(), constraint.kind(), &subject.name) {
                let outcome = self.judge(&at, case, &trial, &object)?;
                results
                    .push(Case { resource: subject.to_string(), ..self.case(&at, name, Some(&constraint), outcome) });
            }
        }
        Ok(results)
    }

    fn judge(&self, at: &str, case: &suite::Case, trial: &Trial, object: &Object) -> Result<(Status, String)> {
        let assertions = case.assertions.as_deref().unwrap_or_default();
        if assertions.is_empty() {
            return Err(self.document.error(at, "the case has no assertions").into());
        }
        let inventory = self.objects(&format!("{at}.inventory"), case.inventory.as_deref().unwrap_or_default())?;
        let found = match trial.violations(object.json(), &inventory) {
            Ok(found) => found,
            Err(reason) => return Ok((Status::Unknown, reason)),
        };
        let unmatched = "the constraint does not apply to this object";
        let broken = assertions.iter().find(|assertion| !assertion.holds(found.as_deref().unwrap_or_default()));
        Ok(match (broken, found) {
            (Some(broken), None) => (Status::Fail, format!("expected {broken}, but {unmatched}")),
            (Some(broken), Some(found)) if found.is_empty() => (Status::Fail, format!("expected {broken}, got none")),
            (Some(broken), Some(found)) => (
                Status::Fail,
                format!("expected {broken}, got {}: {}", assertion::violations(found.len()), found.join("; ")),
            ),
            (None, None) if !self.options.allow_unmatched => (Status::Warn, format!("passes only because {unmatched}")),
            (None, _) => (Status::Pass, String::new()),
        })
    }

    /// What a case is about: its object, or the one inside its AdmissionReview.
    fn subject(&self, at: &str, object: &Object) -> Result<ObjectRef> {
        if object.kind() != "AdmissionReview" {
            return Ok(object.id().clone());
        }
        let request = &object.json()["request"];
        let inner = [&request["object"], &request["oldObject"]].into_iter().find(|it| it.is_object());
        let missing =
            || self.document.error(at, "the AdmissionReview has neither request.object nor request.oldObject");
        Ok(ObjectRef::of(inner.ok_or_else(missing)?))
    }

    fn case(&self, at: &str, name: String, constraint: Option<&Object>, (status, message): (Status, String)) -> Case {
        let (policy, rule) = constraint.map(|it| (it.name().to_owned(), it.kind().to_owned())).unwrap_or_default();
        let line = manifest::locate(&self.document.origin, at);
        Case { name, policy, rule, resource: String::new(), status, message, line }
    }

    fn objects(&self, field: &str, files: &[String]) -> Result<Vec<Object>> {
        let mut objects = Vec::new();
        for path in files.iter().map(|file| self.folder.join(file)) {
            let text = manifest::read_text(&path).map_err(|error| self.document.error(field, error))?;
            objects.extend(manifest::parse(&path.display().to_string(), text)?);
        }
        Ok(objects)
    }

    fn object(&self, field: &str, file: &str) -> Result<Object> {
        match <[Object; 1]>::try_from(self.objects(field, &[file.into()])?) {
            Ok([object]) => Ok(object),
            Err(all) => {
                Err(self.document.error(field, format!("{file} holds {} objects, and must hold one", all.len())).into())
            }
        }
    }
}

fn located(error: InputError) -> manifest::Error {
    manifest::Error::at(&error.origin, error.field.as_deref().unwrap_or_default(), error.message)
}
