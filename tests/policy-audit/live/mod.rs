//! Against a real API server.

mod enforcement;
mod whole_cluster;

use gatehouse_testkit::{ControlPlane, Run};

fn live(plane: &ControlPlane, words: &str) -> Run {
    plane.run("policy-audit", &words.split_whitespace().collect::<Vec<_>>(), "")
}
