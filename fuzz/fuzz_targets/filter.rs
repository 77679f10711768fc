//! Any bytes are refused or repaired, and a second run changes nothing.

#![no_main]

use fastrand::Rng;
use krm_mend::Error;
use krm_mend::internal::{Layer, filter};
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

/// Between them, these reach every rule and every setting, as `tests/integration/commands/docs.rs`
/// checks.
const PROFILES: [&str; 11] = [
    "",
    "platform=openshift deployer=argocd fixedIds=remove inferOwners=possible",
    "kubernetesVersion=1.14 unknownFields=prune reportOnly=removed-api retiredImages=update",
    "caBundlePolicy=placeholder preserveUnknownFieldsPolicy=explicit inferOwners=strong",
    "kubernetesVersion=1.34 webhookSideEffects=None strayFields=remove reportOnly=removed-api",
    "kubernetesVersion=1.22 webhookSideEffects=NoneOnDryRun unknownFields=prune platform=kubernetes",
    "kubernetesVersion=1.34 platform=openshift fixedIds=remove-stateless skip=removed-api,*:Role/b",
    "caCertificate=CA kubernetesVersion=1.31 podSecurityPolicies=drop shortImageNames=qualify",
    "owners=deployments.apps inferOwners=none caBundlePolicy=omit preserveUnknownFieldsPolicy=omit",
    "podSecurity=restricted assumeNonRoot=true notOwners=widgets.example.com",
    "mode=check",
];

const CA: &str = include_str!("authority.pem");

/// The output, unless the findings fail the run.
fn run(input: &[u8], profile: &str) -> Result<Option<Vec<u8>>, Error> {
    let mut layer = Layer::default();
    for (name, value) in profile.split(' ').filter_map(|it| it.split_once('=')) {
        layer.set("profile", name, if value == "CA" { CA } else { value });
    }
    filter::run(input, vec![layer], |reply| match reply.error {
        Some(error) => Err(error),
        None => Ok((!reply.fails).then(|| reply.output.concat())),
    })
}

fuzz_target!(|input: &[u8]| {
    let profile = PROFILES[input.len() % PROFILES.len()];
    match run(input, profile) {
        Err(error) => {
            let message = error.to_string();
            // See the splicer's target for why tabs are let off.
            let is_unverified = message.contains("cannot be repaired");
            assert!(!is_unverified || input.contains(&b'\t'), "{message}");
            assert!(!message.contains("overlap"), "{message}");
        }
        Ok(Some(output)) if output != input => {
            assert!(run(&output, profile).unwrap() == Some(output));
        }
        Ok(_) => {}
    }
});

// Most changes to bytes only break the syntax. Those to whole lines reach the rules.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = Rng::with_seed(seed.into());
    let mut lines: Vec<_> = data[..size].split_inclusive(|it| *it == b'\n').collect();
    if lines.is_empty() || rng.bool() {
        return fuzzer_mutate(data, size, max_size);
    }
    let [one, other] = [(); 2].map(|()| rng.usize(..lines.len()));
    match rng.u8(..3) {
        0 => drop(lines.remove(one)),
        1 => lines.insert(one, lines[other]),
        _ => lines.swap(one, other),
    }
    let mutated = lines.concat();
    let size = mutated.len().min(max_size);
    data[..size].copy_from_slice(&mutated[..size]);
    size
});
