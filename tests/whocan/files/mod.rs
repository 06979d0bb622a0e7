//! Files as people have them, the limits on them, and what a terminal or a pipe gets.

mod forms;
mod kubectl;
#[cfg(unix)]
mod process;

use std::path::Path;

use gatehouse_testkit::{Run, plugin, run};

pub const GRANT: &str = "\
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: editors
  namespace: shop
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: User, name: zoë}
";

const QUESTION: [&str; 5] = ["get", "secrets", "-n", "shop", "-f"];

fn ask(path: impl AsRef<Path>) -> Run {
    run(plugin("whocan").args(QUESTION).arg(path.as_ref()))
}

pub fn file(content: impl AsRef<[u8]>) -> tempfile::NamedTempFile {
    let file = tempfile::Builder::new().suffix(".yaml").tempfile().unwrap();
    std::fs::write(&file, content).unwrap();
    file
}
