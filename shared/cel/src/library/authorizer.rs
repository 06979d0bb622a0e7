//! `authorizer`, which builds a question and asks [`crate::Inputs::allows`].

use gatehouse_model::{Access, UserInfo};

use crate::{Call, Error, Function as F, Result, Type as T, Value, opaque};

/// A question so far. The server has a type for each stage of it; one serves here.
#[derive(Clone, Debug, Default, PartialEq)]
struct Question {
    user: Option<UserInfo>,
    group: String,
    resource: String,
    subresource: String,
    namespace: String,
    name: String,
    path: String,
}

#[derive(Debug, PartialEq)]
struct Decision(bool);

opaque!(Question, Q, "kubernetes.authorization.Authorizer");
opaque!(Decision, DECISION, "kubernetes.authorization.Decision");

/// The server's price for one check, which allows two in an expression.
const CHECK_COST: usize = 350_000;
const STEP: &[T] = &[Q, T::String];

pub(super) const FUNCTIONS: &[F] = &[
    F::method("path", STEP, Q, |c| required(c).and_then(|()| with(c, |q| &mut q.path))),
    F::method("group", STEP, Q, |c| with(c, |q| &mut q.group)),
    F::method("resource", STEP, Q, |c| required(c).and_then(|()| with(c, |q| &mut q.resource))),
    F::method("subresource", STEP, Q, |c| with(c, |q| &mut q.subresource)),
    F::method("namespace", STEP, Q, |c| with(c, |q| &mut q.namespace)),
    F::method("name", STEP, Q, |c| with(c, |q| &mut q.name)),
    // RBAC takes no notice of selectors.
    F::method("fieldSelector", STEP, Q, |c| Ok(c.args[0].clone())),
    F::method("labelSelector", STEP, Q, |c| Ok(c.args[0].clone())),
    F::method("serviceAccount", &[Q, T::String, T::String], Q, |c| {
        let mut user = UserInfo::service_account(c.str(1), c.str(2));
        // The server asks with the ServiceAccount groups alone.
        user.groups.retain(|group| group != "system:authenticated");
        Ok(Value::opaque(Question { user: Some(user), ..Question::default() }))
    }),
    F::method("check", STEP, DECISION, check),
    F::method("allowed", &[DECISION], T::Bool, |c| Ok(c.opaque::<Decision>(0)?.0.into())),
    F::method("errored", &[DECISION], T::Bool, |_| Ok(false.into())),
    F::method("error", &[DECISION], T::String, |_| Ok("".into())),
    F::method("reason", &[DECISION], T::String, |_| Err(Error::unknown("the authorizer's reason() is not simulated"))),
];

/// The value of `authorizer`, or with a request's `access`, of `authorizer.requestResource`.
pub fn value<'a>(access: &Access<'_>) -> Value<'a> {
    Value::opaque(Question {
        group: access.group.into(),
        resource: access.resource.into(),
        subresource: access.subresource.into(),
        namespace: access.namespace.into(),
        name: access.name.into(),
        ..Question::default()
    })
}

fn required(call: &Call<'_, '_>) -> Result<()> {
    if call.str(1).trim().is_empty() { Err(Error::failed(format!("{} must not be empty", call.name))) } else { Ok(()) }
}

fn with<'a>(call: &Call<'_, 'a>, field: fn(&mut Question) -> &mut String) -> Result<Value<'a>> {
    let mut question = call.opaque::<Question>(0)?.clone();
    *field(&mut question) = call.str(1).to_owned();
    Ok(Value::opaque(question))
}

fn check<'a>(call: &Call<'_, 'a>) -> Result<Value<'a>> {
    call.charge(CHECK_COST)?;
    let Question { user, group, resource, subresource, namespace, name, path } = call.opaque(0)?;
    let access = Access { verb: call.str(1), group, resource, subresource, namespace, name, path };
    Ok(Value::opaque(Decision(call.inputs().allows(user.as_ref(), &access)?)))
}
