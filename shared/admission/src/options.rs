//! What the user chooses about a simulation.

use std::sync::Arc;

use gatehouse_model::UserInfo;

use crate::Observed;

/// What is done with the objects of a bundle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Intent {
    /// Create each object, or update it if the state holds it.
    #[default]
    Apply,
    /// Create each object, even if the state holds one of that name.
    Create,
    Delete,
}

#[derive(Clone, Debug)]
pub struct Options {
    /// `None` is an administrator.
    pub user: Option<UserInfo>,
    /// For namespaced objects that name none.
    pub namespace: String,
    pub intent: Intent,
    /// Webhooks that the user vouches for: they admit and change nothing.
    pub assume_webhooks: Vec<String>,
    /// Run the Vault Agent Injector even if the state does not hold its webhook.
    pub vault: bool,
    /// Also record the gates that passed, and why each policy did not match.
    pub explain: bool,
    /// Follow each workload to its Pods.
    pub pods: bool,
    pub observed: Arc<Observed>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            user: None,
            namespace: "default".into(),
            intent: Intent::Apply,
            assume_webhooks: Vec::new(),
            vault: false,
            explain: false,
            pods: true,
            observed: Arc::default(),
        }
    }
}
