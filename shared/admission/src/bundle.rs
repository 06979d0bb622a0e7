//! Objects applied one after another.

use gatehouse_model::{InputError, Object, Snapshot};

use crate::{Chain, Options, Simulated};

/// One answer an object, in order. Each sees the admitted ones before it. Live, load [`Chain::needs`] first and call
/// this inside `State::resolve`.
pub fn simulate(objects: &[Object], state: &Snapshot, options: &Options) -> Result<Vec<Simulated>, Vec<InputError>> {
    let chain = Chain::compile(state, options)?;
    let admit = |object: &Object| chain.admit(chain.request(object.to_value(), state), state);
    let answer = |admission| Simulated { admission, pods: None, depends_on: Vec::new(), unchanged: false };
    Ok(objects.iter().map(admit).map(answer).collect())
}
