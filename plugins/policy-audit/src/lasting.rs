//! Names that survive a rollout, so that a baseline knows a new Pod for the one that it replaced.

use gatehouse_model::{Object, ObjectRef, Snapshot, workload};

/// The letters of generated suffixes and template hashes. It has no vowels, so words are seldom taken for one.
fn is_generated(part: &str) -> bool {
    part.bytes().all(|letter| b"bcdfghjklmnpqrstvwxz2456789".contains(&letter))
}

fn without_suffix(name: &str, is_suffix: impl Fn(&str) -> bool) -> &str {
    name.rsplit_once('-').filter(|(_, suffix)| is_suffix(suffix)).map_or(name, |(stem, _)| stem)
}

/// For a resource known only by its name, as in a report.
pub fn from_name(id: &ObjectRef) -> Option<String> {
    let hash = |part: &str| (6..=10).contains(&part.len()) && is_generated(part);
    let minute = |part: &str| part.len() == 8 && part.bytes().all(|letter| letter.is_ascii_digit());
    let stem = match id.kind.as_str() {
        "ReplicaSet" => without_suffix(&id.name, hash),
        "Job" => without_suffix(&id.name, minute),
        "Pod" => match without_suffix(&id.name, |part| part.len() == 5 && is_generated(part)) {
            owner if owner.len() < id.name.len() => without_suffix(owner, |part| hash(part) || minute(part)),
            whole => whole,
        },
        _ => return None,
    };
    (stem.len() < id.name.len()).then(|| format!("{stem}-*"))
}

/// For an object at hand, whose owners say what it belongs to.
pub fn from_owners(object: &Object, state: &Snapshot) -> Option<String> {
    if !gatehouse_model::kinds::WORKLOADS.iter().any(|kind| object.is(kind)) {
        return None;
    }
    let root = workload::root(state, object);
    match workload::controller(root) {
        Some((kind, name)) => {
            let owner = ObjectRef { kind: kind.kind.into(), name, ..ObjectRef::default() };
            Some(from_name(&owner).unwrap_or_else(|| format!("{}-*", owner.name)))
        }
        None => (root.id() != object.id()).then(|| format!("{}-*", root.name())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_parts_go_and_chosen_names_stay() {
        for (kind, name, lasting) in [
            ("Pod", "web-5d4f8c7b9-x2x7k", Some("web-*")),
            ("Pod", "node-agent-9zq4t", Some("node-agent-*")),
            ("Pod", "backup-29310540-k8s2m", Some("backup-*")),
            ("ReplicaSet", "web-5d4f8c7b9", Some("web-*")),
            ("Job", "backup-29310540", Some("backup-*")),
            ("Pod", "db-0", None),
            ("Pod", "debug-shell", None),
            ("Deployment", "web-x2x7k", None),
        ] {
            let id = ObjectRef { kind: kind.into(), name: name.into(), ..ObjectRef::default() };
            assert_eq!(from_name(&id).as_deref(), lasting, "{kind} {name}");
        }
    }
}
