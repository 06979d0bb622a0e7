//! What the chain says.

use gatehouse_model::{Request, Step, Trace, Verdict};
use serde_json::Value;

/// One request after the whole chain.
#[derive(Clone, Debug)]
pub struct Admission {
    /// Its `object` is the object as it would be stored.
    pub request: Request,
    /// The object with API defaults alone. It differs from the stored one by what admission changed.
    pub defaulted: Value,
    /// Steps in the server's order.
    pub trace: Trace,
}

impl Admission {
    pub fn verdict(&self) -> Verdict {
        Verdict::of(&self.trace.steps)
    }

    /// The object as it would be stored, less what only a server can assign. Null on delete.
    pub fn stored(&self) -> &Value {
        &self.request.object
    }

    /// The refusal that the server would return.
    pub fn first_denial(&self) -> Option<&Step> {
        self.trace.steps.iter().find(|step| step.blocks())
    }
}

/// What becomes of a workload's Pods. The steps' fields are paths in the workload.
#[derive(Clone, Debug)]
pub struct Pods {
    /// The Pod as its controller would send it, fit for a dry-run.
    pub sent: Value,
    /// That one Pod's admission. `request.user` is the controller.
    pub admission: Admission,
    /// What a dry-run of one Pod cannot show: replicas and surge against quota, and the ReplicaSet, Job or claims that
    /// the controller must create first.
    pub rollout: Vec<Step>,
    /// How many Pods would run at once.
    pub replicas: i64,
    /// The Pod comes only once an old one has gone, or not yet at all. A dry-run of it that exceeds a quota then proves
    /// nothing, and `rollout` has the answer.
    pub replaces: bool,
    /// As [`Simulated::depends_on`], for `admission`.
    pub depends_on: Vec<usize>,
}

impl Pods {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.admission.trace.steps.iter().chain(&self.rollout)
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.steps())
    }
}

/// One object of a bundle.
#[derive(Clone, Debug)]
pub struct Simulated {
    /// The object as it reaches the server, fit for a dry-run: on update, merged into the stored one. Null on delete.
    pub sent: Value,
    pub admission: Admission,
    pub pods: Option<Pods>,
    /// The places in the bundle of other objects that changed this answer. When there are any, a server that has not
    /// stored them cannot judge this object. They are looked for only when the state is live.
    pub depends_on: Vec<usize>,
    /// The object exists and applying it changes nothing, so kubectl would send no request.
    pub unchanged: bool,
}
