//! Paged lists and single objects.

use std::ops::Range;
use std::sync::mpsc::{SyncSender, sync_channel};

use gatehouse_model::{ApiResource, Object, kinds};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::client::{Call, JSON, is_path_segment, resource_path};
use super::{Client, Error, Reply, secret};

/// Each page costs a round trip, and memory holds a few at once.
#[derive(Clone, Copy)]
struct PageSize {
    /// Items in the first page, before their weight is known.
    first: usize,
    /// About what each later page should weigh.
    bytes: usize,
}

const KEPT: PageSize = PageSize { first: 500, bytes: 4 << 20 };
const STREAMED: PageSize = PageSize { first: 200, bytes: 1 << 20 };

#[derive(Deserialize)]
struct Page<'a> {
    metadata: Option<Position>,
    /// It may be null, but an answer without it is not a list.
    #[serde(borrow, alias = "rows", deserialize_with = "Option::deserialize")]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct Position {
    r#continue: Option<String>,
}

type Items = Vec<Box<RawValue>>;

impl Client {
    /// One object, or `None` if the server says that there is none. A Secret comes without its data.
    pub fn get(&self, resource: &ApiResource, namespace: &str, name: &str) -> Result<Option<Object>, Error> {
        if !is_path_segment(name) || (resource.namespaced && !is_path_segment(namespace)) {
            return Ok(None);
        }
        let response = self.send(&Call::get(&resource_path(resource, namespace, name), accept(resource)))?;
        // A 404 that names no object comes from a proxy, or is about the resource.
        if response.status() == 404 && Reply::of(&response)?.body["details"]["name"].is_string() {
            return Ok(None);
        }
        let body = without_managed_fields(&self.accept(response)?);
        let item = if resource.is(&kinds::SECRET) {
            read_page(resource, &body)?.0.pop()
        } else {
            serde_json::from_slice(&body)?
        };
        object(resource, &item.ok_or_else(|| Error::Malformed("it holds no object".into()))?).map(Some)
    }

    /// Every object in a namespace or (`""`) in all.
    pub fn list(&self, resource: &ApiResource, namespace: &str) -> Result<Vec<Object>, Error> {
        let mut objects = Vec::new();
        self.list_into(resource, namespace, &mut objects).map(|()| objects)
    }

    /// Keeps what could be read even when the list as a whole fails.
    pub(crate) fn list_into(
        &self,
        resource: &ApiResource,
        namespace: &str,
        into: &mut Vec<Object>,
    ) -> Result<(), Error> {
        let mut malformed = Ok(());
        self.each_item(resource, namespace, KEPT, |item| match object(resource, item) {
            Ok(object) => into.push(object),
            Err(error) => malformed = Err(error),
        })?;
        malformed
    }

    /// Hands over each item's JSON while the next page is on its way, and keeps none. Items may lack `apiVersion` and
    /// `kind`, and have no `managedFields`. After an error, what was handed over is only a part of the list.
    pub fn stream(&self, resource: &ApiResource, namespace: &str, each: impl FnMut(&RawValue)) -> Result<(), Error> {
        self.each_item(resource, namespace, STREAMED, each)
    }

    fn each_item(
        &self,
        resource: &ApiResource,
        namespace: &str,
        size: PageSize,
        mut each: impl FnMut(&RawValue),
    ) -> Result<(), Error> {
        if !namespace.is_empty() && !is_path_segment(namespace) {
            return Err(Error::NotSent(format!("{namespace:?} is not a valid namespace")));
        }
        let (sender, pages) = sync_channel(0);
        std::thread::scope(|scope| {
            let fetcher = scope.spawn(move || self.fetch_pages(resource, namespace, size, &sender));
            pages.into_iter().flatten().for_each(|item| each(&item));
            fetcher.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn fetch_pages(
        &self,
        resource: &ApiResource,
        namespace: &str,
        size: PageSize,
        pages: &SyncSender<Items>,
    ) -> Result<(), Error> {
        let path = resource_path(resource, namespace, "");
        let (mut limit, mut position, mut expiries) = (size.first, String::new(), 0);
        loop {
            let mut query = form_urlencoded::Serializer::new(String::new());
            query.append_pair("limit", &limit.to_string());
            if !position.is_empty() {
                query.append_pair("continue", &position);
            }
            let response = self.send(&Call::get(&format!("{path}?{}", query.finish()), accept(resource)))?;
            // The list's revision was compacted. The server offers to go on from the same key at its newest one.
            if response.status() == 410
                && expiries < 5
                && let Some(fresh) = Reply::of(&response)?.body["metadata"]["continue"].as_str()
                && !fresh.is_empty()
            {
                (position, expiries) = (fresh.to_owned(), expiries + 1);
                continue;
            }
            let body = self.accept(response)?;
            let (items, next) = read_page(resource, &without_managed_fields(&body))?;
            limit = (items.len() * size.bytes / body.len()).clamp(50, 10_000);
            drop(body);
            if pages.send(items).is_err() || next.is_empty() {
                return Ok(());
            }
            if next == position {
                return Err(Error::Malformed("the list repeats the same page".into()));
            }
            position = next;
        }
    }
}

fn accept(resource: &ApiResource) -> &'static str {
    if resource.is(&kinds::SECRET) { secret::ACCEPT } else { JSON }
}

/// A page's items, and where the next one starts.
fn read_page(resource: &ApiResource, body: &[u8]) -> Result<(Items, String), Error> {
    let page: Page<'_> = serde_json::from_slice(body)?;
    let own = |item: &RawValue| if resource.is(&kinds::SECRET) { secret::from_row(item) } else { Ok(item.to_owned()) };
    let items = page.items.into_iter().flatten().map(own).collect::<Result<_, _>>()?;
    Ok((items, page.metadata.and_then(|position| position.r#continue).unwrap_or_default()))
}

fn object(resource: &ApiResource, item: &RawValue) -> Result<Object, Error> {
    let object = Object::from_item(item, &resource.api_version(), &resource.kind).ok();
    let named = object.filter(|object| !object.name().is_empty());
    named.ok_or_else(|| Error::Malformed(format!("an item is not a valid {}", resource.kind)))
}

/// `managedFields` is often half of an object, and nothing reads it. Cutting it from the text spares every later pass.
fn without_managed_fields(json: &[u8]) -> Vec<u8> {
    const KEY: &[u8] = br#","managedFields":"#;
    // A JSON string cannot hold a bare quote, so a match is a key. The entries' first key tells it from a namesake.
    let span = |start: usize| -> Option<Range<usize>> {
        let value = &json[start + KEY.len()..];
        [&br#"[{"manager":"#[..], br#"[{"apiVersion":"#].iter().find(|first| value.starts_with(first))?;
        let mut values = serde_json::Deserializer::from_slice(value).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        Some(start..start + KEY.len() + values.byte_offset())
    };
    let (mut kept, mut from) = (Vec::with_capacity(json.len()), 0);
    for cut in memchr::memmem::find_iter(json, KEY).filter_map(span) {
        if cut.start >= from {
            kept.extend_from_slice(&json[from..cut.start]);
            from = cut.end;
        }
    }
    kept.extend_from_slice(&json[from..]);
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drops_managed_fields_and_nothing_else() {
        let others = r#""note":",\"managedFields\":[{\"manager\":1}]"},"spec":{"a":1,"managedFields":["x"]}}"#;
        let json = format!(r#"{{"metadata":{{"name":"a","managedFields":[{{"manager":"k","f":{{"]":1}}}}],{others}"#);
        let expected = format!(r#"{{"metadata":{{"name":"a",{others}"#);
        assert_eq!(String::from_utf8(without_managed_fields(json.as_bytes())).unwrap(), expected);
    }

    #[test]
    fn an_answer_without_items_is_not_an_empty_list() {
        let pods = ApiResource::guess("v1", "Pod", true);
        assert!(read_page(&pods, br#"{"metadata":{},"items":null}"#).is_ok_and(|(items, _)| items.is_empty()));
        for body in ["{}", r#"{"kind":"Status","metadata":{}}"#, "<html>", r#"{"items":[{}"#, ""] {
            assert!(read_page(&pods, body.as_bytes()).is_err(), "{body}");
        }
    }
}
