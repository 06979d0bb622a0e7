//! One cluster, seen as one user.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use gatehouse_model::{ApiResource, Json, UserInfo};
use http::{HeaderMap, Method, Response, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::transport::Transport;
use super::{ConnectionArgs, Credential, Error, Target, read_only};

pub(super) const JSON: &str = "application/json";

/// Requests in flight at once: enough to hide latency, too few to trip the server's fairness limits.
const IN_FLIGHT: usize = 16;

/// Cheap to clone: copies share their connections.
#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    impersonation: Option<Arc<UserInfo>>,
}

struct Shared {
    target: Target,
    credential: Credential,
    transport: Transport,
    warned: Mutex<BTreeSet<String>>,
}

/// What the server said, whether it agreed or refused.
#[derive(Clone, Debug)]
pub struct Reply {
    pub code: u16,
    /// The object on success, and a `Status` otherwise.
    pub body: Value,
    /// The texts of its `Warning` headers.
    pub warnings: Vec<String>,
}

impl Reply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.code)
    }

    /// The server's reason for a refusal.
    pub fn message(&self) -> &str {
        self.body["message"].text()
    }

    pub(super) fn of(response: &Response<Bytes>) -> Result<Self, Error> {
        let body = match serde_json::from_slice::<Value>(response.body()) {
            Ok(body) if body["kind"].is_string() => body,
            _ if response.status().is_success() => return Err(Error::Malformed("expected a Kubernetes object".into())),
            // A proxy on the way answers in its own words.
            _ => {
                json!({"message": String::from_utf8_lossy(response.body()).trim().chars().take(200).collect::<String>()})
            }
        };
        Ok(Self { code: response.status().as_u16(), body, warnings: warnings(response.headers()) })
    }

    pub(super) fn into_error(self) -> Error {
        Error::Status { code: self.code, message: self.message().into() }
    }
}

/// A request, before it has an address and a credential.
pub(super) struct Call<'a> {
    pub method: Method,
    /// The path and query.
    pub path: &'a str,
    pub accept: &'a str,
    pub content_type: &'a str,
    pub body: Bytes,
}

impl<'a> Call<'a> {
    pub fn get(path: &'a str, accept: &'a str) -> Self {
        Self { method: Method::GET, path, accept, content_type: JSON, body: Bytes::new() }
    }
}

impl Client {
    /// Reads the kubeconfig and obtains the credential. It sends nothing to the cluster.
    pub fn connect(args: &ConnectionArgs) -> anyhow::Result<Self> {
        Self::connect_to(Target::resolve(args)?, args)
    }

    /// Connects with this bearer token and no other credential or impersonation.
    pub fn with_token(args: &ConnectionArgs, token: &str) -> anyhow::Result<Self> {
        let user = kube::config::AuthInfo { token: Some(token.into()), ..Default::default() };
        Self::connect_to(Target { user, impersonation: None, ..Target::resolve(args)? }, args)
    }

    pub(super) fn connect_to(target: Target, args: &ConnectionArgs) -> anyhow::Result<Self> {
        let credential = Credential::obtain(&target)?;
        let transport = Transport::new(&target, &credential, args.request_timeout)?;
        let impersonation = target.impersonation.clone().map(Arc::new);
        Ok(Self { shared: Arc::new(Shared { target, credential, transport, warned: Mutex::default() }), impersonation })
    }

    /// The same connection, acting as another user.
    pub fn impersonating(&self, user: &UserInfo) -> Self {
        Self { shared: self.shared.clone(), impersonation: Some(Arc::new(user.clone())) }
    }

    /// Whom the requests act as, by `--as`, the kubeconfig or [`Self::impersonating`].
    pub fn impersonation(&self) -> Option<&UserInfo> {
        self.impersonation.as_deref()
    }

    pub fn target(&self) -> &Target {
        &self.shared.target
    }

    pub fn credential(&self) -> &Credential {
        &self.shared.credential
    }

    /// The body at a path such as `/metrics`.
    pub fn get_text(&self, path: &str) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.read(&Call::get(path, "*/*"))?).into_owned())
    }

    pub fn get_json(&self, path: &str) -> Result<Value, Error> {
        Ok(serde_json::from_slice(&self.read(&Call::get(path, JSON))?)?)
    }

    /// The body of a successful answer.
    pub(super) fn read(&self, call: &Call<'_>) -> Result<Bytes, Error> {
        self.accept(self.send(call)?)
    }

    /// Turns a refusal into an error, and shows each of the server's warnings once.
    pub(super) fn accept(&self, response: Response<Bytes>) -> Result<Bytes, Error> {
        if !response.status().is_success() {
            return Err(Reply::of(&response)?.into_error());
        }
        for warning in warnings(response.headers()) {
            if self.shared.warned.lock().unwrap_or_else(PoisonError::into_inner).insert(warning.clone()) {
                crate::program::warn(warning);
            }
        }
        Ok(response.into_body())
    }

    /// Every request to the cluster passes here.
    pub(super) fn send(&self, call: &Call<'_>) -> Result<Response<Bytes>, Error> {
        read_only::check(call)?;
        let mut request = http::Request::builder()
            .method(call.method.clone())
            .uri(format!("{}{}", self.target().server, call.path))
            .header(header::ACCEPT, call.accept);
        if !call.body.is_empty() {
            request = request.header(header::CONTENT_TYPE, call.content_type);
        }
        if let Some(authorization) = self.credential().authorization() {
            request = request.header(header::AUTHORIZATION, authorization);
        }
        for (name, value) in self.impersonation.iter().flat_map(|user| impersonation_headers(user)) {
            request = request.header(name, value.as_bytes());
        }
        let request = request.body(call.body.clone());
        self.shared.transport.send(request.map_err(|error| Error::NotSent(format!("invalid request: {error}")))?)
    }
}

fn impersonation_headers(user: &UserInfo) -> Vec<(String, &String)> {
    const KEY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    let mut headers = vec![("impersonate-user".to_owned(), &user.username)];
    headers.extend(Some(&user.uid).filter(|uid| !uid.is_empty()).map(|uid| ("impersonate-uid".into(), uid)));
    // The server adds the usual groups itself, and naming them would need the right to impersonate them.
    if user.groups != UserInfo::impersonated(&user.username, &[]).groups {
        let groups = user.groups.iter().filter(|group| *group != "system:authenticated" || user.groups.len() == 1);
        headers.extend(groups.map(|group| ("impersonate-group".into(), group)));
    }
    for (key, values) in &user.extra {
        let name = format!("impersonate-extra-{}", utf8_percent_encode(key, KEY));
        headers.extend(values.iter().map(|value| (name.clone(), value)));
    }
    headers
}

/// The quoted texts in `Warning: 299 - "text"`. A proxy may join several headers with commas.
fn warnings(headers: &HeaderMap) -> Vec<String> {
    let mut texts = Vec::new();
    for value in headers.get_all(header::WARNING) {
        let value = String::from_utf8_lossy(value.as_bytes());
        let mut characters = value.chars();
        while characters.any(|character| character == '"') {
            let mut text = String::new();
            while let Some(character) = characters.next().filter(|character| *character != '"') {
                text.extend(if character == '\\' { characters.next() } else { Some(character) });
            }
            texts.push(text);
        }
    }
    texts
}

/// The path of a collection or, with a name, of one object. An empty namespace means all.
pub(super) fn resource_path(resource: &ApiResource, namespace: &str, name: &str) -> String {
    const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');
    let root = if resource.group.is_empty() { "api" } else { "apis" };
    let scope = if resource.namespaced && !namespace.is_empty() { ["namespaces", namespace] } else { ["", ""] };
    let segments = [root, &resource.group, &resource.version, scope[0], scope[1], &resource.plural, name];
    let segments = segments.into_iter().filter(|segment| !segment.is_empty());
    segments.map(|segment| format!("/{}", utf8_percent_encode(segment, SEGMENT))).collect()
}

/// Whether the server could hold an object or a namespace by this name.
pub(super) fn is_path_segment(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '%'])
}

/// Runs blocking requests a few at a time, and gives the results in the order of `items`.
pub fn side_by_side<'a, T: Sync, R: Send>(items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::with_capacity(items.len())));
    let worker = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(result) = items.get(index).map(&work) else { break };
            results.lock().unwrap_or_else(PoisonError::into_inner).push((index, result));
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..items.len().min(IN_FLIGHT) {
            scope.spawn(worker);
        }
        worker();
    });
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_warning_headers() {
        let mut headers = HeaderMap::new();
        headers.append(header::WARNING, r#"299 - "would violate \"restricted\", twice""#.parse().unwrap());
        headers.append(header::WARNING, r#"299 - "a\\b", 299 - "c""#.parse().unwrap());
        assert_eq!(warnings(&headers), [r#"would violate "restricted", twice"#, r"a\b", "c"]);
    }

    #[test]
    fn a_name_stays_one_path_segment() {
        let roles = ApiResource::guess("rbac.authorization.k8s.io/v1", "Role", true);
        let path = resource_path(&roles, "shop", "a:b?dryRun=#c");
        assert_eq!(path, "/apis/rbac.authorization.k8s.io/v1/namespaces/shop/roles/a:b%3FdryRun%3D%23c");
        assert_eq!(resource_path(&ApiResource::guess("v1", "Node", false), "shop", ""), "/api/v1/nodes");
    }

    #[test]
    fn implied_groups_are_left_to_the_server() {
        let names =
            |user: &UserInfo| impersonation_headers(user).iter().map(|(_, v)| v.to_string()).collect::<Vec<_>>();
        assert_eq!(names(&UserInfo::service_account("shop", "web")), ["system:serviceaccount:shop:web"]);
        assert_eq!(names(&UserInfo::impersonated("alice", &["devs".into()])), ["alice", "devs"]);
    }

    #[test]
    fn side_by_side_keeps_the_order() {
        let numbers: Vec<u32> = (0..100).collect();
        assert_eq!(side_by_side(&numbers, |number| *number), numbers);
    }
}
