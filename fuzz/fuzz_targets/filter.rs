//! Any bytes are refused or repaired, and a second run changes nothing.

#![no_main]

use krm_mend::internal::Layer;
use krm_mend::internal::host::filter::{self, Reply};

/// Between them, these reach every repair.
const PROFILES: [&[(&str, &str)]; 4] = [
    &[],
    &[("platform", "openshift"), ("deployer", "argocd")],
    &[("kubernetesVersion", "1.14"), ("unknownFields", "prune")],
    &[
        ("caBundlePolicy", "placeholder"),
        ("preserveUnknownFieldsPolicy", "explicit"),
    ],
];

fn run<'a>(input: &'a [u8], profile: &[(&str, &str)]) -> Reply<'a> {
    let mut layer = Layer::default();
    for (name, value) in profile {
        layer.set("profile", name, *value);
    }
    filter::run(input, vec![layer])
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let profile = PROFILES[input.len() % PROFILES.len()];
    let first = run(input, profile);
    let output = first.output.concat();
    if let Some(error) = first.error {
        let message = error.to_string();
        // See the splicer's target for why tabs are let off.
        let is_unverified = message.contains("cannot be repaired");
        assert!(!is_unverified || input.contains(&b'\t'), "{message}");
    } else if !first.fails && output != input {
        let second = run(&output, profile);
        assert!(second.error.is_none(), "{:?}", second.error);
        assert!(second.output.concat() == output, "{:?}", second.findings);
    }
});
