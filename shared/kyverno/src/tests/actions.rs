//! What a violation does, and who is let off.

use gatehouse_model::Outcome::{Fail, Pass, Skip, Unknown};
use gatehouse_model::step::Skipped;
use gatehouse_model::{Action, Operation, Verdict};

use super::*;

const ENFORCE: &str = "validationFailureAction: Enforce";
const NEEDS_TEAM: &str = "validate: {pattern: {metadata: {labels: {team: '?*'}}}}";
const EXCEPTION: &str = "---\n{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: e, namespace: shop}, \
    spec: {exceptions: [{policyName: p, ruleNames: [r]}], match: {any: [{resources: {names: [web]}}]}}}\n";

fn deployment() -> Request {
    let metadata = json!({"name": "web", "namespace": "shop"});
    create(
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"template": pod().object}}),
    )
}

fn action(spec: &str, rule: &str) -> Option<Action> {
    admit(&policy(spec, rule), pod()).steps[0].action
}

#[test]
fn the_nearest_word_on_the_action_stands() {
    let in_shop = "Overrides: [{action: Audit, namespaces: ['s*']}]";
    assert_eq!(action("", DENY), Some(Action::Audit));
    assert_eq!(action("emitWarning: true", DENY), Some(Action::Warn));
    assert_eq!(action(ENFORCE, DENY), Some(Action::Deny));
    assert_eq!(action(ENFORCE, "validate: {deny: {}, failureAction: Audit}"), Some(Action::Audit));
    assert_eq!(action(&format!("{ENFORCE}, validationFailureAction{in_shop}"), DENY), Some(Action::Audit));
    assert_eq!(
        action("", &format!("validate: {{deny: {{}}, failureAction: Enforce, failureAction{in_shop}}}")),
        Some(Action::Audit)
    );
}

#[test]
fn an_override_by_unseen_labels_leaves_only_a_violation_undecided() {
    let spec = "validationFailureActionOverrides: [{action: Enforce, namespaceSelector: {matchLabels: {tier: live}}}]";
    assert_eq!(Verdict::of(&admit(&policy(spec, DENY), pod()).steps), Verdict::Undecided);
    assert_eq!(outcomes(&admit(&policy(spec, "validate: {pattern: {kind: Pod}}"), pod())), [Pass]);
    let live = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: live}}}\n";
    assert_eq!(Verdict::of(&admit(&(policy(spec, DENY) + live), pod()).steps), Verdict::Denied);
}

#[test]
fn an_error_obeys_the_failure_policy() {
    let broken = showing("{{ request.object.nothing }}");
    assert_eq!(action(ENFORCE, &broken), Some(Action::Deny));
    assert_eq!(action(&format!("{ENFORCE}, failurePolicy: Ignore"), &broken), Some(Action::Audit));
    assert_eq!(action("", &broken), Some(Action::Audit));
}

#[test]
fn an_update_may_keep_a_violation_but_not_bring_one() {
    let update = |labels: Value| {
        let mut request = Request { operation: Operation::Update, old_object: pod().object, ..pod() };
        request.old_object["metadata"]["labels"] = labels;
        request
    };
    assert_eq!(outcomes(&admit(&policy(ENFORCE, NEEDS_TEAM), update(json!({})))), [Skip]);
    assert_eq!(outcomes(&admit(&policy(ENFORCE, NEEDS_TEAM), update(json!({"team": "a"})))), [Fail]);
    let strict = NEEDS_TEAM.replace("{pattern", "{allowExistingViolations: false, pattern");
    assert_eq!(outcomes(&admit(&policy(ENFORCE, &strict), update(json!({})))), [Fail]);
}

#[test]
fn a_deletion_meets_deny_rules_but_no_patterns() {
    let delete = || Request { operation: Operation::Delete, object: Value::Null, old_object: pod().object, ..pod() };
    assert_eq!(outcomes(&admit(&policy("", NEEDS_TEAM), delete())), []);
    assert_eq!(said(&admit(&policy("", &showing("{{ request.object.metadata.name }}")), delete())), (Fail, "web"));
}

#[test]
fn autogen_names_its_rule_and_the_field_and_stops_at_a_selector() {
    let rule = "validate: {foreach: [{list: request.object.spec.containers, pattern: {image: 'registry/*'}}]}";
    let step = admit(&policy("", rule), deployment()).steps.remove(0);
    assert_eq!(step.rule.as_deref(), Some("autogen-r"));
    assert_eq!(step.field.as_deref(), Some("spec.template.spec.containers[0].image"));
    let selective = format!("match: {{resources: {{kinds: [Pod], selector: {{}}}}}}, {DENY}");
    assert_eq!(outcomes(&admit(&policy("", &selective), deployment())), []);
}

#[test]
fn an_exception_covers_the_rule_that_it_names_and_not_its_autogen() {
    let yaml = policy("", DENY) + EXCEPTION;
    assert_eq!(admit(&yaml, pod()).steps[0].skipped, Some(Skipped::Exception("shop/e".into())));
    assert_eq!(outcomes(&admit(&yaml, deployment())), [Fail]);
}

#[test]
fn the_controllers_flags_say_which_exceptions_count() {
    let with = |args: &str| {
        let controller = format!(
            "---\n{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: kyverno-admission-controller, namespace: kyverno}}, \
             spec: {{template: {{spec: {{containers: [{{args: [{args}]}}]}}}}}}}}\n"
        );
        outcomes(&admit(&(policy("", DENY) + EXCEPTION + &controller), pod()))
    };
    assert_eq!(with("--enablePolicyException=false"), [Fail]);
    assert_eq!(with("--enablePolicyException=true, --exceptionNamespace=kyverno"), [Fail]);
    assert_eq!(with("--enablePolicyException=true, '--exceptionNamespace=*'"), [Skip]);
}

#[test]
fn the_installs_filters_hide_a_request_but_not_a_stored_object() {
    for data in ["resourceFilters: '[Event,*,*] [*/*,shop,*]'", "excludeUsernames: 'a*'"] {
        let config = format!(
            "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: kyverno, namespace: kyverno}}, data: {{{data}}}}}\n"
        );
        let state = files(&(policy("", DENY) + &config));
        assert_eq!(outcomes(&trace(&state, pod(), Mode::Admission)), []);
        assert_eq!(outcomes(&trace(&state, pod(), Mode::Background)), [Fail]);
    }
}

#[test]
fn a_background_scan_leaves_out_what_needs_a_request() {
    let scan = |spec: &str, rule: &str| outcomes(&trace(&files(&policy(spec, rule)), pod(), Mode::Background));
    assert_eq!(scan("admission: false", DENY), [Fail]);
    assert_eq!(scan("background: false", DENY), []);
    assert_eq!(scan("", &showing("{{ request.userInfo.username }}")), []);
    assert_eq!(scan("", "mutate: {patchStrategicMerge: {spec: {hostname: a}}}"), []);
}

#[test]
fn subjects_match_the_user_and_roles_need_rbac() {
    let excluding = |who: &str| outcomes(&admit(&policy("", &format!("exclude: {{any: [{{{who}}}]}}, {DENY}")), pod()));
    assert_eq!(excluding("subjects: [{kind: User, name: 'al*'}]"), []);
    assert_eq!(excluding("subjects: [{kind: Group, name: ops}]"), [Fail]);
    assert_eq!(excluding("clusterRoles: [admin]"), [Unknown]);
}

#[test]
fn a_secrets_values_stay_out_of_messages() {
    let rule = format!(
        "match: {{resources: {{kinds: [Secret]}}}}, {}",
        showing("{{ request.object.data.a }} {{ base64_decode(request.object.data.a) }}")
    );
    let secret =
        create(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": {"a": "aHVudGVyMg=="}}));
    assert_eq!(said(&admit(&policy("", &rule), secret)), (Fail, "(hidden) (hidden)"));
}
