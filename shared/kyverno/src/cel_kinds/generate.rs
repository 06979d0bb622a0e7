//! GeneratingPolicy.

use gatehouse_cel_policy::Admission;
use gatehouse_model::{Effect, Outcome, Trace};
use serde_json::Value;

use super::run::{Run, Stop};

pub fn run(run: &Run<'_>, admission: &Admission<'_>, trace: &mut Trace) {
    match generated(run, admission) {
        Ok(objects) => {
            let (policy, synchronize) = (&run.policy.name, run.policy.synchronizes);
            let effect =
                |object| Effect::Generates { policy: policy.clone(), rule: String::new(), object, synchronize };
            trace.effects.extend(objects.into_iter().map(effect));
            trace.steps.push(run.step(Outcome::Pass, "policy evaluated successfully"));
        }
        Err(stop) => trace.steps.push(*stop),
    }
}

fn generated(run: &Run<'_>, admission: &Admission<'_>) -> Result<Vec<Value>, Stop> {
    let host = run.host(admission)?;
    let scope = run.scope(&host)?;
    for program in &run.logic()?.generations {
        program.eval(&scope).map_err(|error| run.failed(error))?;
    }
    Ok(host.generated.take())
}
