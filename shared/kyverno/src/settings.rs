//! How Kyverno was installed, as far as the cluster state shows it.

use gatehouse_model::object::MASKED;
use gatehouse_model::selector::wildcard;
use gatehouse_model::{Context, Json, LabelSelector, Mode, Object, Request, Snapshot, kinds, workload};
use serde::Deserialize;
use serde_json::Value;

use crate::kind::KindPattern;
use crate::matching::{Known, all};

/// With no install in the state, nothing is filtered and every exception counts.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The ConfigMap that the filters come from.
    pub config: Option<Object>,
    /// The admission controller's Deployment, whose flags say which exceptions count.
    pub controller: Option<Object>,
    pub resource_filters: Vec<ResourceFilter>,
    pub exceptions: ExceptionScope,
    /// The registry of an image that names none.
    pub(crate) default_registry: Option<String>,
    pub(crate) keeps_registry_implicit: bool,
    /// `excludeUsernames`, `excludeGroups`, `excludeRoles` and `excludeClusterRoles`. A `!` pattern includes again.
    excluded: [Vec<String>; 4],
    webhooks: WebhookScope,
    masked: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct WebhookScope {
    namespace_selector: LabelSelector,
    object_selector: LabelSelector,
}

/// One `[kind,namespace,name]` of `resourceFilters`.
#[derive(Clone, Debug)]
pub struct ResourceFilter {
    pub kind: KindPattern,
    pub namespace: String,
    pub name: String,
    /// As it was written.
    pub text: String,
}

/// Where PolicyExceptions count.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ExceptionScope {
    #[default]
    Everywhere,
    Namespace(String),
    Disabled,
}

impl ExceptionScope {
    pub fn admits(&self, namespace: &str) -> bool {
        match self {
            Self::Everywhere => true,
            Self::Namespace(only) => only == namespace,
            Self::Disabled => false,
        }
    }

    fn of(container: &Value) -> Self {
        let args: Vec<&str> = container["args"].texts().map(|arg| arg.trim_start_matches('-')).collect();
        let flag = |name: &str| args.iter().rev().find_map(|arg| arg.strip_prefix(name));
        match (flag("enablePolicyException"), flag("exceptionNamespace=")) {
            (Some("" | "=true"), Some("*")) => Self::Everywhere,
            (Some("" | "=true"), Some(namespace)) if !namespace.is_empty() => Self::Namespace(namespace.into()),
            _ => Self::Disabled,
        }
    }
}

impl ResourceFilter {
    fn parse_all(text: &str) -> Vec<Self> {
        let filter = |text: &str| {
            let mut parts = text.split(',');
            let mut next = || parts.next().unwrap_or_default().to_owned();
            Self { kind: KindPattern::parse(&next()), namespace: next(), name: next(), text: format!("[{text}]") }
        };
        text.split('[').skip(1).filter_map(|rest| rest.split_once(']')).map(|(text, _)| filter(text)).collect()
    }

    pub fn matches(&self, request: &Request) -> bool {
        self.kind.matches(&request.resource, &request.subresource)
            && (wildcard(&self.namespace, &request.namespace) && wildcard(&self.name, &request.name)
                || request.resource.is(&kinds::NAMESPACE) && wildcard(&self.namespace, &request.name))
    }
}

/// Where the Helm chart and the release manifest install, and the names they give.
pub(crate) const NAMESPACE: &str = "kyverno";
pub(crate) const CONFIG: &str = "kyverno";
pub(crate) const CONTROLLER: &str = "kyverno-admission-controller";

impl Settings {
    pub fn read(state: &Snapshot) -> Self {
        let webhooks = state.held(&kinds::VALIDATING_WEBHOOKS, "", "kyverno-resource-validating-webhook-cfg");
        let service = webhooks.map(|webhooks| &webhooks.json()["webhooks"][0]["clientConfig"]["service"]);
        let home = service.and_then(|service| service["namespace"].as_str()).unwrap_or(NAMESPACE);
        // A live source has preloaded only the usual namespace. Asking for these makes it fetch them from another.
        if home != NAMESPACE {
            _ = (state.get(&kinds::DEPLOYMENT, home, CONTROLLER), state.get(&kinds::CONFIG_MAP, home, CONFIG));
        }
        let is_controller = |object: &&Object| {
            object.name() == CONTROLLER
                || object.labels().get("app.kubernetes.io/component").is_some_and(|c| c == "admission-controller")
                    && object.labels().get("app.kubernetes.io/part-of").is_some_and(|of| of.contains("kyverno"))
        };
        let controller = state.seen(&kinds::DEPLOYMENT, "").find(is_controller);
        let container = controller.and_then(|controller| workload::template(controller.json()));
        let container = container.map_or(&Value::Null, |template| &template["spec"]["containers"][0]);
        let named = container["env"].items().iter().find(|variable| variable["name"] == "INIT_CONFIG");
        let name =
            named.and_then(|variable| variable["value"].as_str()).filter(|name| *name != MASKED).unwrap_or(CONFIG);
        let config = state.held(&kinds::CONFIG_MAP, controller.map_or(home, Object::namespace), name);
        let data = config.map_or(&Value::Null, |config| &config.json()["data"]);
        let list = |key: &str| {
            data[key].text().split(',').map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()
        };
        // Kyverno copies the ConfigMap's selectors to the webhooks that all policies share.
        let registered = || {
            let is_shared = |it: &&Value| {
                matches!(it["name"].text().strip_prefix("validate.kyverno.svc-"), Some("fail" | "ignore"))
            };
            WebhookScope::deserialize(webhooks?.json()["webhooks"].items().iter().find(is_shared)?).ok()
        };
        Self {
            config: config.cloned(),
            controller: controller.cloned(),
            resource_filters: ResourceFilter::parse_all(data["resourceFilters"].text()),
            exceptions: if controller.is_some() { ExceptionScope::of(container) } else { ExceptionScope::Everywhere },
            default_registry: data["defaultRegistry"].as_str().filter(|name| *name != MASKED).map(Into::into),
            keeps_registry_implicit: data["enableDefaultRegistryMutation"] == "false",
            excluded: ["excludeUsernames", "excludeGroups", "excludeRoles", "excludeClusterRoles"].map(list),
            masked: data["resourceFilters"] == MASKED,
            webhooks: serde_json::from_str(data["webhooks"].text()).ok().or_else(registered).unwrap_or_default(),
        }
    }

    /// The entry of `resourceFilters` that hides this request from every policy.
    pub fn filter(&self, request: &Request) -> Option<&ResourceFilter> {
        self.resource_filters.iter().find(|filter| filter.matches(request))
    }

    /// Why no policy sees this request. `Err` says why that is unknown. Background scans see everything.
    pub(crate) fn hides(&self, request: &Request, context: &Context<'_>) -> Result<Option<String>, String> {
        if context.mode == Mode::Background {
            return Ok(None);
        }
        if self.masked {
            return Err("the snapshot masks Kyverno's ConfigMap".into());
        }
        if let Some(filter) = self.filter(request) {
            return Ok(Some(format!("Kyverno's resourceFilters leave out {}", filter.text)));
        }
        if self.excludes_requester(request, context)? {
            return Ok(Some(format!("Kyverno's configuration excludes {}", request.user.username)));
        }
        let WebhookScope { namespace_selector, object_selector } = &self.webhooks;
        let in_namespace = namespace_selector.matches_namespace_of(request, context.state);
        let mut objects = [&request.object, &request.old_object].into_iter().filter(|object| !object.is_null());
        let sent = all([Ok(objects.any(|object| object_selector.matches_object(object))), in_namespace])?;
        Ok((!sent).then(|| "Kyverno's webhook selectors leave it out".into()))
    }

    fn excludes_requester(&self, request: &Request, context: &Context<'_>) -> Known {
        let by_role = self.excluded[2..].iter().any(|patterns| !patterns.is_empty());
        let bound = if by_role { context.authorizer.bound_roles(&request.user)? } else { Default::default() };
        let user = &request.user;
        let held = [std::slice::from_ref(&user.username), &user.groups, &bound.roles, &bound.cluster_roles];
        let hit = |included: bool| {
            self.excluded.iter().zip(held).any(|(patterns, held)| {
                let mut patterns = patterns.iter().filter(|pattern| pattern.starts_with('!') == included);
                patterns.any(|pattern| held.iter().any(|name| wildcard(pattern.trim_start_matches(['!', ' ']), name)))
            })
        };
        Ok(hit(false) && !hit(true))
    }
}
