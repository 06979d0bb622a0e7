//! Questions that the server answers without storing anything.

use gatehouse_model::{Access, UserInfo};
use http::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::client::{Call, JSON};
use super::{Client, Error};

const ACCESS: &str = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
const OWN_ACCESS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
const OWN_RULES: &str = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews";
const OWN_IDENTITY: &str = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
const TOKEN: &str = "/apis/authentication.k8s.io/v1/tokenreviews";
pub(super) const PATHS: [&str; 5] = [ACCESS, OWN_ACCESS, OWN_RULES, OWN_IDENTITY, TOKEN];

/// The status of an access review.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    pub allowed: bool,
    /// An authorizer said no, rather than none saying yes.
    #[serde(default)]
    pub denied: bool,
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub evaluation_error: String,
}

/// The status of a TokenReview.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct TokenReview {
    pub authenticated: bool,
    pub user: UserInfo,
    pub audiences: Vec<String>,
    pub error: String,
}

impl Client {
    /// May `user` do this? It needs the right to create SubjectAccessReviews.
    pub fn access_review(&self, user: &UserInfo, access: &Access<'_>) -> Result<Decision, Error> {
        let mut spec = attributes(access);
        spec["user"] = json!(user.username);
        spec["groups"] = json!(user.groups);
        spec["uid"] = json!(user.uid);
        spec["extra"] = json!(user.extra);
        self.review(ACCESS, json!({"spec": spec}))
    }

    /// May the caller, or the user whom the caller impersonates, do this?
    pub fn self_access_review(&self, access: &Access<'_>) -> Result<Decision, Error> {
        self.review(OWN_ACCESS, json!({"spec": attributes(access)}))
    }

    /// The caller's `resourceRules` and `nonResourceRules` in a namespace, and whether they are `incomplete`.
    pub fn self_rules_review(&self, namespace: &str) -> Result<Value, Error> {
        self.review(OWN_RULES, json!({"spec": {"namespace": namespace}}))
    }

    /// Who the server takes the caller for.
    pub fn whoami(&self) -> Result<UserInfo, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Status {
            user_info: UserInfo,
        }
        self.review(OWN_IDENTITY, json!({})).map(|status: Status| status.user_info)
    }

    /// With no audiences, the token must be meant for the API server.
    pub fn token_review(&self, token: &str, audiences: &[String]) -> Result<TokenReview, Error> {
        self.review(TOKEN, json!({"spec": {"token": token, "audiences": audiences}}))
    }

    fn review<T: DeserializeOwned>(&self, path: &str, body: Value) -> Result<T, Error> {
        #[derive(Deserialize)]
        struct Review<T> {
            status: T,
        }
        let call = Call { method: Method::POST, body: body.to_string().into(), ..Call::get(path, JSON) };
        Ok(serde_json::from_slice::<Review<T>>(&self.read(&call)?)?.status)
    }
}

fn attributes(access: &Access<'_>) -> Value {
    let Access { verb, group, resource, subresource, namespace, name, path } = *access;
    if !path.is_empty() {
        return json!({"nonResourceAttributes": {"verb": verb, "path": path}});
    }
    json!({"resourceAttributes": {
        "verb": verb, "group": group, "resource": resource, "subresource": subresource,
        "namespace": namespace, "name": name,
    }})
}
