//! `verifyImages`, of which we can tell only whether it is about any image of the object.

use gatehouse_model::selector::wildcard;
use gatehouse_model::{Json, Step, workload};

use crate::context::Scope;
use crate::fault::{Eval, Fault};
use crate::field::{Field, Read};
use crate::image::Image;
use crate::template::Template;
use crate::val::Val;

const KEYS: [&str; 21] = [
    "additionalExtensions",
    "annotations",
    "attestations",
    "attestors",
    "cosignOCI11",
    "failureAction",
    "image",
    "imageReferences",
    "imageRegistryCredentials",
    "issuer",
    "key",
    "mutateDigest",
    "repository",
    "required",
    "roots",
    "skipImageReferences",
    "subject",
    "type",
    "useCache",
    "validate",
    "verifyDigest",
];

#[derive(Debug)]
pub struct Images {
    /// For each entry: `image`, `imageReferences` and `skipImageReferences`.
    entries: Vec<[Template; 3]>,
    /// The kinds in which `imageExtractors` finds images.
    extracted: Vec<String>,
}

impl Images {
    pub fn read(rule: &Field<'_>) -> Read<Self> {
        let entries = rule.get("verifyImages").each(|entry| {
            let read = |key| Template::read(&entry.only(&KEYS)?.get(key));
            Ok([read("image")?, read("imageReferences")?, read("skipImageReferences")?])
        })?;
        Ok(Self { entries, extracted: rule.value["imageExtractors"].entries().map(|(kind, _)| kind.clone()).collect() })
    }

    pub fn run(&self, scope: &Scope<'_>) -> Eval<Option<Step>> {
        let request = scope.request();
        let unknown =
            |image: &str| Err(Fault::Unknown(format!("the rule verifies the signature of {image} in its registry")));
        if self.extracted.contains(&request.resource.kind) {
            return unknown("an image");
        }
        let Some(template) = workload::template(&request.object) else { return Ok(None) };
        for (_, _, container) in workload::containers(&template["spec"]) {
            let image = Image::parse(container["image"].text(), scope.settings()).map_err(Fault::Error)?.reference();
            let names = |patterns: &Template| -> Eval<bool> {
                let fits = |pattern: Val<'_>| pattern.as_str().is_some_and(|pattern| wildcard(pattern, &image));
                Ok(match patterns.render(scope)? {
                    Val::List(patterns) => patterns.iter().any(fits),
                    pattern => fits(pattern),
                })
            };
            for [one, many, skipped] in &self.entries {
                if (names(one)? || names(many)?) && !names(skipped)? {
                    return unknown(&image);
                }
            }
        }
        Ok(None)
    }
}
