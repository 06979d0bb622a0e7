mod folders;
mod properties;
mod reading;

use crate::Error;

const HEAD: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";

fn names(objects: Result<Vec<gatehouse_model::Object>, Error>) -> Vec<String> {
    objects.unwrap().iter().map(|object| format!("{} {}", object.kind(), object.name())).collect()
}
