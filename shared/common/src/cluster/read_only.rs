//! The one place that decides what may be sent to a cluster.

use http::Method;

use super::client::Call;
use super::{Error, review, secret};

/// Lets through reads, dry-runs and reviews. Secrets may be read only in the form that leaves out their data.
pub(super) fn check(call: &Call<'_>) -> Result<(), Error> {
    let (path, query) = call.path.split_once('?').unwrap_or((call.path, ""));
    let has = |parameter| query.split('&').any(|given| given == parameter);
    let segments: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    let within = match segments[..] {
        ["api", _, "namespaces", _, ref within @ ..] | ["api", _, ref within @ ..] => within,
        _ => &[],
    };
    let allowed = match (&call.method, within) {
        _ if !path.starts_with('/') || call.path.contains('#') => false,
        _ if segments.iter().any(|segment| matches!(*segment, "." | "..")) => false,
        // These reach into a container or a node, whatever the method.
        (_, [_, _, "exec" | "attach" | "portforward" | "proxy", ..]) => false,
        (&Method::GET, ["secrets", ..]) => call.accept == secret::ACCEPT && !query.contains("includeObject"),
        (&Method::GET, _) => true,
        (&Method::POST, _) if review::PATHS.contains(&path) => true,
        (&Method::POST | &Method::PUT | &Method::PATCH, _) => has("dryRun=All"),
        // The server ignores the query of a DELETE that has a body.
        (&Method::DELETE, _) => has("dryRun=All") && call.body.is_empty(),
        _ => false,
    };
    if allowed {
        Ok(())
    } else {
        Err(Error::NotSent(format!("a read-only client does not send {} {path}", call.method)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::client::JSON;

    fn allows(method: Method, path: &str, body: &'static str) -> bool {
        check(&Call { method, body: body.into(), ..Call::get(path, JSON) }).is_ok()
    }

    #[test]
    fn writes_must_be_dry_runs_or_reviews() {
        for method in [Method::POST, Method::PUT, Method::PATCH, Method::DELETE] {
            assert!(allows(method.clone(), "/api/v1/namespaces/a/pods/b?dryRun=All", ""));
            for query in ["", "?dryRun=", "?fieldManager=dryRun=All", "?a=#&dryRun=All"] {
                assert!(!allows(method.clone(), &format!("/api/v1/namespaces/a/pods/b{query}"), ""), "{query}");
            }
        }
        assert!(!allows(Method::DELETE, "/api/v1/namespaces/a?dryRun=All", "{}"));
        assert!(allows(Method::POST, "/apis/authorization.k8s.io/v1/subjectaccessreviews", "{}"));
        assert!(!allows(Method::POST, "/api/v1/namespaces/a/serviceaccounts/b/token", "{}"));
        assert!(!allows(Method::GET, "/api/v1/namespaces/a/pods/b/exec?command=ls", ""));
    }

    #[test]
    fn secrets_are_read_only_as_metadata() {
        for path in ["/api/v1/secrets", "/api/v1/namespaces/a/secrets", "/api/v1/namespaces/a/secrets/b"] {
            assert!(!allows(Method::GET, path, ""), "{path}");
            assert!(check(&Call::get(path, secret::ACCEPT)).is_ok());
            assert!(check(&Call::get(&format!("{path}?includeObject=Object"), secret::ACCEPT)).is_err());
        }
        assert!(allows(Method::GET, "/api/v1/namespaces/secrets", ""));
    }
}
