//! What stands behind a webhook: its Service, endpoints and workloads.

use gatehouse_cel_policy::{Call, Webhook};
use gatehouse_common::render::command;
use gatehouse_model::{Json, Object, Request, kinds, workload};
use serde_json::{Value, json};

use super::exam::{Exam, fails_closed};

impl<'a> Exam<'a> {
    /// `None` when the webhook is called by URL, or its Service is missing.
    pub fn service(&self, webhook: &Webhook) -> Result<Option<&'a Object>, String> {
        let reference = webhook.client_config.service.as_ref();
        reference.map_or(Ok(None), |it| self.find(&kinds::SERVICE, &it.namespace, &it.name))
    }

    /// `None` for an ExternalName Service, which has no endpoints.
    pub fn ready_endpoints(&self, service: &Object) -> Result<Option<usize>, String> {
        if service.json()["spec"]["type"] == "ExternalName" {
            return Ok(None);
        }
        let slices = self.list(&kinds::ENDPOINT_SLICE, service.namespace())?.into_iter();
        let own = slices.filter(|slice| {
            slice.labels().get("kubernetes.io/service-name").is_some_and(|name| name == service.name())
        });
        let endpoints = own.flat_map(|slice| slice.json()["endpoints"].items());
        // An endpoint that does not say is taken to be ready.
        Ok(Some(endpoints.filter(|endpoint| endpoint["conditions"]["ready"] != false).count()))
    }

    /// The workloads of a namespace, without what they own.
    pub fn workloads(&self, namespace: &str) -> Result<Vec<&'a Object>, String> {
        let lists: Vec<_> = kinds::WORKLOADS.iter().map(|kind| self.state.installed(kind, namespace)).collect();
        let all = lists.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
        Ok(crate::units::of(all, self.state).into_iter().flat_map(|unit| unit.objects).collect())
    }

    /// The workloads whose Pods the webhook's Service selects.
    pub fn backends(&self, webhook: &Webhook) -> Result<Vec<&'a Object>, String> {
        let Some(service) = self.service(webhook)? else { return Ok(Vec::new()) };
        let selector = &service.json()["spec"]["selector"];
        if selector.entries().next().is_none() {
            return Ok(Vec::new());
        }
        let mut workloads = self.workloads(service.namespace())?;
        workloads.retain(|object| selector.entries().all(|(key, value)| pod_labels(object)[key] == *value));
        if workloads.is_empty() && self.is_from_files() {
            return Err(format!("the files do not hold the workload behind {}", service.id()));
        }
        Ok(workloads)
    }

    /// The request that would make a plain Pod with these labels.
    pub fn plain_pod(&self, namespace: &str, labels: &Value) -> Request {
        let metadata = json!({"name": "pod", "namespace": namespace, "labels": if labels.is_object() { labels.clone() } else { json!({}) }});
        let spec = json!({"containers": [{"name": "main", "image": "registry.k8s.io/pause:3.10"}]});
        self.chain.request(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}), self.state)
    }

    pub fn intercepts(&self, webhook: &Webhook, request: &Request) -> Result<bool, String> {
        match webhook.would_be_called(request, &self.context()) {
            Call::Yes | Call::Refused(_) => Ok(true),
            Call::No(_) => Ok(false),
            Call::Unknown(reason) => Err(reason),
        }
    }

    /// Those of the workloads whose next Pods the server would send to the webhook.
    pub fn intercepted(&self, webhook: &Webhook, workloads: &[&Object]) -> Result<Vec<String>, String> {
        let mut names = Vec::new();
        for object in workloads {
            if let Some(pod) = self.chain.next_pod(object, self.state)
                && self.intercepts(webhook, &pod.request)?
            {
                names.push(object.id().to_string());
            }
        }
        Ok(names)
    }

    /// Whether its rules name the creation of Pods, whatever its selectors say.
    pub fn has_pod_rule(&self, webhook: &Webhook) -> bool {
        let pods = self.state.discovery().preferred(&kinds::POD);
        let mut rules = webhook
            .resources
            .resource_rules
            .iter()
            .filter(|rule| rule.covers_operation(gatehouse_model::Operation::Create));
        pods.is_some_and(|pods| rules.any(|rule| rule.covers(pods, Some(""))))
    }
}

pub fn pod_labels(object: &Object) -> &Value {
    workload::template(object.json()).map_or(&Value::Null, |template| &template["metadata"]["labels"])
}

/// What the server does while the webhook cannot be called.
pub fn when_down(webhook: &Webhook) -> &'static str {
    if fails_closed(webhook) {
        "every request that it matches is refused"
    } else {
        "every request that it matches goes unchecked"
    }
}

/// How to keep a namespace from a webhook, and how to get back in.
pub fn way_out(webhook: &Webhook, namespace: &str) -> String {
    let configuration = &webhook.configuration;
    let delete = command(["kubectl", "delete", &configuration.kind().to_lowercase(), configuration.name()]);
    format!(
        "add {{key: kubernetes.io/metadata.name, operator: NotIn, values: [{namespace}]}} to its namespaceSelector's \
         matchExpressions.\nIf you are locked out already, no webhook can block this: {delete}"
    )
}
