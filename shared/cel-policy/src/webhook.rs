//! Admission webhooks: whether the server would call one, and the stage that names those we cannot answer for.

use gatehouse_cel::{Error, Layered, Scope};
use gatehouse_model::selector::wildcard;
use gatehouse_model::step::Skipped;
use gatehouse_model::{
    Action, Context, Discovery, InputError, LabelSelector, Mode, Need, Object, Outcome, Request, Snapshot, Source,
    Stage, Step, Trace, kinds,
};
use serde::Deserialize;
use serde_json::Value;

use crate::policy::{blame, served};
use crate::{
    Admission, FailurePolicy, Match, MatchConditions, MatchPolicy, MatchResources, Miss, Problems, Rule, read,
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct ClientConfig {
    pub url: Option<String>,
    pub service: Option<ServiceRef>,
    /// In base64.
    pub ca_bundle: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServiceRef {
    pub namespace: String,
    pub name: String,
    pub path: String,
    /// 443 when it is absent.
    pub port: Option<u16>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
struct Written {
    name: String,
    client_config: ClientConfig,
    rules: Vec<Rule>,
    failure_policy: FailurePolicy,
    match_policy: MatchPolicy,
    namespace_selector: LabelSelector,
    object_selector: LabelSelector,
    match_conditions: Value,
    side_effects: String,
    timeout_seconds: Option<u32>,
    admission_review_versions: Vec<String>,
    reinvocation_policy: String,
}

/// One webhook of a MutatingWebhookConfiguration or a ValidatingWebhookConfiguration, with the server's defaults.
#[derive(Debug)]
pub struct Webhook {
    pub configuration: Object,
    /// Its place in the configuration, such as `webhooks[0]`.
    pub field: String,
    pub name: String,
    pub mutating: bool,
    pub client_config: ClientConfig,
    /// Its `rules`, selectors and `matchPolicy`.
    pub resources: MatchResources,
    /// `Err` says why we cannot compile those of a webhook that the cluster has.
    pub conditions: Result<MatchConditions, String>,
    pub failure_policy: FailurePolicy,
    pub side_effects: String,
    pub timeout_seconds: u32,
    pub admission_review_versions: Vec<String>,
    /// `reinvocationPolicy: IfNeeded`.
    pub reinvoked: bool,
}

/// Whether the server would call a webhook.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    Yes,
    /// Says why not.
    No(String),
    /// A match condition fails under `failurePolicy: Fail`, so the server refuses the request with this message.
    Refused(String),
    Unknown(String),
}

impl Webhook {
    /// The webhooks of a configuration of either kind, in order.
    pub fn read(configuration: &Object) -> Result<Vec<Self>, Vec<InputError>> {
        let written =
            read::<Vec<Written>>(&configuration.json()["webhooks"], "webhooks").map_err(|p| p.of(configuration))?;
        let mut errors = Vec::new();
        let webhooks = written.into_iter().enumerate().map(|(index, written)| {
            let (field, mut problems) = (format!("webhooks[{index}]"), Problems::default());
            written
                .rules
                .iter()
                .enumerate()
                .for_each(|(i, rule)| rule.check(&format!("{field}.rules[{i}]"), &mut problems));
            let path = format!("{field}.matchConditions");
            let conditions = problems.keep(MatchConditions::compile(&crate::env(), &written.match_conditions, &path));
            Self {
                configuration: configuration.clone(),
                field,
                name: written.name,
                mutating: configuration.is(&kinds::MUTATING_WEBHOOKS),
                client_config: written.client_config,
                resources: MatchResources {
                    namespace_selector: written.namespace_selector,
                    object_selector: written.object_selector,
                    resource_rules: written.rules,
                    exclude_resource_rules: Vec::new(),
                    match_policy: written.match_policy,
                },
                conditions: problems
                    .or(conditions.unwrap_or_default())
                    .map_err(|p| blame(configuration, p, &mut errors)),
                failure_policy: written.failure_policy,
                side_effects: written.side_effects,
                timeout_seconds: written.timeout_seconds.unwrap_or(10),
                admission_review_versions: written.admission_review_versions,
                reinvoked: written.reinvocation_policy == "IfNeeded",
            }
        });
        let webhooks = webhooks.collect();
        if errors.is_empty() { Ok(webhooks) } else { Err(errors) }
    }

    pub fn would_be_called(&self, request: &Request, context: &Context<'_>) -> Call {
        let matched = match () {
            () if request.resource.group == kinds::ADMISSION_GROUP => Match::No(Miss::Exempt),
            () if self.resources.resource_rules.is_empty() => Match::No(Miss::Resource),
            () => self.resources.matches(request, context.state),
        };
        let version = match &matched {
            Match::No(miss) => return Call::No(miss.to_string()),
            Match::Yes(version) => version.as_ref(),
            Match::Unknown(_) => None,
        };
        // Conditions that are false decide, even where a selector could not.
        match (self.first_false(version, request, context), matched) {
            (Ok(Some(name)), _) => Call::No(format!("match condition {name:?} is false")),
            (Err(Error::Failed(cause)), _) if self.failure_policy == FailurePolicy::Ignore => {
                Call::No(format!("a match condition fails, which its failurePolicy ignores: {cause}"))
            }
            (Err(Error::Unknown(reason)), _) | (_, Match::Unknown(reason)) => Call::Unknown(reason),
            (Err(Error::Failed(cause)), _) => Call::Refused(cause.into_owned()),
            (Ok(None), _) => Call::Yes,
        }
    }

    fn first_false(
        &self,
        version: Option<&std::sync::Arc<gatehouse_model::ApiResource>>,
        request: &Request,
        context: &Context<'_>,
    ) -> Result<Option<String>, Error> {
        let conditions = self.conditions.as_ref().map_err(Error::unknown)?;
        if conditions.is_empty() {
            return Ok(None);
        }
        let request = Match::convert(version, request, context.state).map_err(Error::Unknown)?;
        let admission = Admission::new(&request, context);
        let inputs = Layered(&admission, &[("namespaceObject", &Value::Null)]);
        Ok(conditions.first_false(&Scope::new(&inputs))?.map(Into::into))
    }
}

/// The webhooks that no engine stands in for. One that would be called leaves the request undecided.
pub struct Webhooks {
    /// Each with whether the user vouches for it.
    webhooks: Vec<(Webhook, bool)>,
    /// Why some mutating (`true`) or validating webhooks may be missing.
    unread: Vec<(bool, String)>,
}

impl Webhooks {
    pub fn needs(discovery: &Discovery) -> Vec<Need> {
        served(discovery, [kinds::MUTATING_WEBHOOKS, kinds::VALIDATING_WEBHOOKS])
    }

    /// `assumed` holds names of webhooks or of configurations, with wildcards, that are taken to admit and change nothing.
    pub fn compile(
        state: &Snapshot,
        stood_in_for: impl Fn(&str) -> bool,
        assumed: &[String],
    ) -> Result<Self, Vec<InputError>> {
        let (mut webhooks, mut unread, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for (mutating, kind) in [(true, kinds::MUTATING_WEBHOOKS), (false, kinds::VALIDATING_WEBHOOKS)] {
            unread.extend(state.installed(&kind, "").err().map(|reason| (mutating, reason)));
            for configuration in state.seen(&kind, "") {
                match Webhook::read(configuration) {
                    Ok(read) => webhooks.extend(read.into_iter().filter(|webhook| !stood_in_for(&webhook.name))),
                    Err(found) if matches!(configuration.origin(), gatehouse_model::Origin::File { .. }) => {
                        errors.extend(found)
                    }
                    Err(found) => unread.extend(found.first().map(|error| (mutating, format!("cannot read {error}")))),
                }
            }
        }
        let vouched = |webhook: Webhook| {
            let names = [webhook.name.as_str(), webhook.configuration.name()];
            let is_assumed = assumed.iter().any(|pattern| names.iter().any(|name| wildcard(pattern, name)));
            (webhook, is_assumed)
        };
        if errors.is_empty() {
            Ok(Self { webhooks: webhooks.into_iter().map(vouched).collect(), unread })
        } else {
            Err(errors)
        }
    }

    fn run(&self, mutating: bool, request: &Request, context: &Context<'_>, trace: &mut Trace) {
        if context.mode == Mode::Background {
            return;
        }
        let plugin = Source::Plugin(if mutating { "MutatingAdmissionWebhook" } else { "ValidatingAdmissionWebhook" });
        let unread = self.unread.iter().filter(|(kind, _)| *kind == mutating);
        trace.steps.extend(unread.map(|(_, reason)| Step::unknown(plugin.clone(), reason)));
        for (webhook, is_assumed) in self.webhooks.iter().filter(|(webhook, _)| webhook.mutating == mutating) {
            let (name, source) = (&webhook.name, || Source::Webhook(webhook.name.clone()));
            let could = if mutating { "deny or change" } else { "deny" };
            let vouch = |step: Step| step.fix(format!("if it lets this through, say so with --assume-webhook {name}"));
            trace.steps.push(match webhook.would_be_called(request, context) {
                Call::No(why) if context.explain => Step::skip(source(), Skipped::Unmatched, why),
                Call::No(_) => continue,
                Call::Refused(message) => Step::new(source(), Outcome::Error, message).action(Action::Deny),
                Call::Yes | Call::Unknown(_) if *is_assumed => {
                    trace.assumptions.push(format!("the webhook {name} admits the request unchanged"));
                    Step::pass(source(), "assumed to admit the request unchanged")
                }
                Call::Yes => vouch(Step::unknown(
                    source(),
                    format!("the webhook {name} would be called, and could {could} the request"),
                )),
                Call::Unknown(reason) => {
                    vouch(Step::unknown(source(), format!("the webhook {name} may be called: {reason}")))
                }
            });
        }
    }
}

impl Stage for Webhooks {
    fn mutate(&self, request: &mut Request, context: &Context<'_>, trace: &mut Trace) {
        self.run(true, request, context, trace);
    }

    fn validate(&self, request: &Request, context: &Context<'_>, trace: &mut Trace) {
        self.run(false, request, context, trace);
    }
}
