//! Image references as go-containerregistry reads them. The older policy kinds use another parser, with other defaults.

use gatehouse_cel::{Call, Error, Function as F, Result, Type as T, Value, opaque};

#[derive(Debug, PartialEq)]
struct Image {
    registry: String,
    repository: String,
    /// Empty beside a digest.
    tag: String,
    digest: String,
}

opaque!(Image, IMAGE, "kyverno.image");

const DOCKER_HUB: &str = "index.docker.io";

pub const FUNCTIONS: &[F] = &[
    F::global("image", &[T::String], IMAGE, image),
    F::global("parseImageReference", &[T::String], IMAGE, image),
    F::global("isImage", &[T::String], T::Bool, |c| Ok(Image::parse(c.str(0)).is_some().into())),
    F::method("containsDigest", &[IMAGE], T::Bool, |c| Ok((!c.opaque::<Image>(0)?.digest.is_empty()).into())),
    F::method("registry", &[IMAGE], T::String, |c| part(c, |image| &image.registry)),
    F::method("repository", &[IMAGE], T::String, |c| part(c, |image| &image.repository)),
    F::method("tag", &[IMAGE], T::String, |c| part(c, |image| &image.tag)),
    F::method("digest", &[IMAGE], T::String, |c| part(c, |image| &image.digest)),
    F::method("identifier", &[IMAGE], T::String, |c| part(c, |i| if i.digest.is_empty() { &i.tag } else { &i.digest })),
];

fn image<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    let refused = || Error::failed(format!("could not parse reference: {}", call.str(0)));
    Image::parse(call.str(0)).map(Value::opaque).ok_or_else(refused)
}

fn part<'a>(call: &Call<'_, 'a>, field: fn(&Image) -> &String) -> Result<Value<'a>> {
    Ok(Value::text(field(call.opaque(0)?)))
}

impl Image {
    fn parse(text: &str) -> Option<Self> {
        let (name, digest) = text.split_once('@').unwrap_or((text, ""));
        let (name, tag) = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((name, "latest"));
        let (registry, repository) = match name.split_once('/') {
            Some(("docker.io", rest)) => (DOCKER_HUB, rest),
            Some((host, rest)) if host.contains(['.', ':']) => (host, rest),
            _ => (DOCKER_HUB, name),
        };
        let made_of = |text: &str, others: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c));
        let is_lowercase = |text: &str| !text.contains(|c: char| c.is_ascii_uppercase());
        let is_sha256 = |hex: &str| hex.len() == 64 && hex.bytes().all(|b| b.is_ascii_hexdigit()) && is_lowercase(hex);
        let valid = made_of(registry, "_-.:[]")
            && (2..=255).contains(&repository.len())
            && made_of(repository, "_-./")
            && is_lowercase(repository)
            && (1..=128).contains(&tag.len())
            && made_of(tag, "_-.")
            && (!text.contains('@') || digest.strip_prefix("sha256:").is_some_and(is_sha256));
        let library = if registry == DOCKER_HUB && !repository.contains('/') { "library/" } else { "" };
        valid.then(|| Self {
            registry: registry.into(),
            repository: format!("{library}{repository}"),
            tag: if digest.is_empty() { tag.into() } else { String::new() },
            digest: digest.into(),
        })
    }
}
