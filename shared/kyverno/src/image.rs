//! Image references, and the `images` variable.

use std::sync::LazyLock;

use gatehouse_model::kinds::split_api_version;
use gatehouse_model::{Json, workload};
use regex::Regex;
use serde_json::Value;

use crate::Settings;
use crate::fault::{Eval, Fault};
use crate::val::Val;

pub struct Image {
    registry: String,
    path: String,
    tag: String,
    digest: String,
}

static REFERENCE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let part = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
    let (tag, digest) = ("[A-Za-z0-9_][A-Za-z0-9_.-]*", "[A-Za-z][A-Za-z0-9+._-]*:[0-9a-fA-F]+");
    Regex::new(&format!("^({part}(?:/{part})*)(?::({tag}))?(?:@({digest}))?$")).ok()
});

impl Image {
    pub fn parse(text: &str, settings: &Settings) -> Result<Self, String> {
        let is_host = |host: &str| host.contains(['.', ':']) || host == "localhost" || host.to_lowercase() != host;
        let implied = settings.default_registry.as_deref().unwrap_or("docker.io");
        let implied = if settings.keeps_registry_implicit { "" } else { implied };
        let (registry, rest) = text.split_once('/').filter(|(host, _)| is_host(host)).unwrap_or((implied, text));
        let parts = REFERENCE.as_ref().and_then(|reference| reference.captures(rest));
        let parts = parts.ok_or_else(|| format!("bad image: {text}: invalid reference format"))?;
        let [path, tag, digest] = [1, 2, 3].map(|i| parts.get(i).map_or("", |part| part.as_str()).to_owned());
        let tag = if tag.is_empty() && digest.is_empty() { "latest".into() } else { tag };
        Ok(Self { registry: registry.into(), path, tag, digest })
    }

    fn repository(&self) -> String {
        if self.registry.is_empty() { self.path.clone() } else { format!("{}/{}", self.registry, self.path) }
    }

    fn with_tag(&self) -> String {
        format!("{}:{}", self.repository(), self.tag)
    }

    pub fn reference(&self) -> String {
        if self.digest.is_empty() { self.with_tag() } else { format!("{}@{}", self.repository(), self.digest) }
    }

    fn describe<'a>(self, pointer: String) -> Val<'a> {
        let fields = [
            ("name", self.path.rsplit('/').next().unwrap_or_default().to_owned()),
            ("reference", self.reference()),
            ("referenceWithTag", self.with_tag()),
            ("jsonPointer", pointer),
            ("registry", self.registry),
            ("path", self.path),
            ("tag", self.tag),
            ("digest", self.digest),
        ];
        Val::map(fields.into_iter().filter(|(_, text)| !text.is_empty()).map(|(key, text)| (key, text.into())))
    }
}

/// The images of a workload, by container list and name. Nothing for an object that has none.
pub fn images<'a>(object: &'a Value, settings: &Settings) -> Eval<Option<Val<'a>>> {
    let group = split_api_version(object["apiVersion"].text()).0;
    let Some(path) = workload::template_path(group, object["kind"].text()) else { return Ok(None) };
    let prefix: String = path.iter().map(|key| format!("/{key}")).collect();
    let mut lists = Vec::new();
    for list in workload::CONTAINER_LISTS {
        let mut found = Vec::new();
        for (index, container) in object.at(path)["spec"][list].items().iter().enumerate() {
            let text = container["image"].text();
            if !text.trim().is_empty() {
                let image = Image::parse(text, settings);
                let image = image.map_err(|why| Fault::Error(format!("invalid image '{text}' ({why})")))?;
                found.push((container["name"].text(), image.describe(format!("{prefix}/spec/{list}/{index}/image"))));
            }
        }
        if !found.is_empty() {
            lists.push((list, Val::map(found)));
        }
    }
    Ok((!lists.is_empty()).then(|| Val::map(lists)))
}
