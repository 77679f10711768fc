//! ResourceQuotas and LimitRanges.

use super::constraint::unique;
use super::field::Field;
use super::format::{self, Format, Verdict, ensure};
use super::quantity::Quantity;
use super::{pod, selector};

const COMPUTE: &str = "cpu memory requests.cpu requests.memory limits.cpu limits.memory";
const STORAGE: &str =
    "ephemeral-storage requests.ephemeral-storage limits.ephemeral-storage requests.storage";
const OBJECT_COUNTS: &str = "pods services services.nodeports services.loadbalancers secrets configmaps \
                             persistentvolumeclaims replicationcontrollers resourcequotas";

const SCOPES: &[&str] = &[
    "Terminating",
    "NotTerminating",
    "BestEffort",
    "NotBestEffort",
    "PriorityClass",
    "CrossNamespacePodAffinity",
    "VolumeAttributesClass",
];

/// The amounts of a LimitRange's item, each of which may be at most the next.
const ASCENDING: [&str; 4] = ["min", "defaultRequest", "default", "max"];

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|it| it == name)
}

pub fn resource_quota(quota: Field) {
    let spec = quota.get("spec");
    let hard = spec.get("hard").entries();
    for (name, amount) in &hard {
        amount.key_format(name, quota_resource_name);
        // Unlike a container, a quota may name any amount of huge pages.
        pod::quantity(
            *amount,
            name.strip_prefix("hugepages-").map_or(name, |_| "memory"),
        );
        if is_among(name, OBJECT_COUNTS)
            && amount
                .quantity()
                .is_some_and(|it| !it.is_multiple_of(Quantity::ONE))
        {
            amount.invalid("must be an integer");
        }
    }

    let mut standard: Vec<_> = hard.keys().map(|it| &**it).collect();
    standard.retain(|it| !it.contains('/') && quota_resource_name(it).is_ok());
    scopes(spec.get("scopes").items(), &standard);
    let expressions = spec.get("scopeSelector.matchExpressions");
    scopes(expressions.items().map(|it| it.get("scopeName")), &standard);
    for expression in expressions.items() {
        let has_values = !matches!(
            expression.get("scopeName").text(),
            "Terminating"
                | "NotTerminating"
                | "BestEffort"
                | "NotBestEffort"
                | "CrossNamespacePodAffinity"
        );
        let all = ["Exists", "DoesNotExist", "In", "NotIn"];
        selector::operator_and_values(expression, if has_values { &all } else { &all[..1] });
    }
}

fn quota_resource_name(name: &str) -> Verdict {
    format::qualified_name(name)?;
    let is_pages = name
        .strip_prefix("requests.")
        .unwrap_or(name)
        .starts_with("hugepages-");
    ensure(
        name.contains('/')
            || is_pages
            || [COMPUTE, STORAGE, OBJECT_COUNTS]
                .iter()
                .any(|it| is_among(name, it)),
        "must be a standard resource for quota, such as requests.cpu, or be like count/jobs.batch",
    )
}

/// Each scope must apply to each of the quota's standard `resources`.
fn scopes<'a>(scopes: impl Iterator<Item = Field<'a>>, resources: &[&str]) {
    let mut seen = Vec::new();
    for field in scopes {
        let Some(scope) = field
            .require()
            .one_of(SCOPES)
            .filter(|it| !it.is_empty() && !seen.contains(it))
        else {
            continue;
        };
        let applies = |name: &str| match scope {
            "BestEffort" => name == "pods",
            "VolumeAttributesClass" => {
                matches!(name, "persistentvolumeclaims" | "requests.storage")
            }
            _ => name == "pods" || is_among(name, COMPUTE),
        };
        if let Some(name) = resources.iter().find(|it| !applies(it)) {
            field.invalid(format!("unsupported scope applied to resource {name}"));
        }
        let base = |scope: &'static str| scope.trim_start_matches("Not");
        if let Some(opposite) = seen.iter().find(|it| base(it) == base(scope)) {
            field.invalid(format!("conflicts with the scope {opposite}"));
        }
        seen.push(scope);
    }
}

pub fn limit_range(range: Field) {
    let limits = range.get("spec.limits");
    unique(limits.items().map(|limit| limit.get("type")));
    for limit in limits.items() {
        let kind = limit.get("type").require();
        let kind = if kind.text().contains('/') {
            kind.format(format::qualified_name);
            None
        } else {
            kind.one_of(&["Container", "Pod", "PersistentVolumeClaim"])
        };
        let name_format: Format = match kind {
            Some("Container" | "Pod") => pod::container_resource_name,
            _ => {
                |name| quota_resource_name(name).or_else(|detail| ensure(name == "storage", detail))
            }
        };
        for key in ASCENDING.into_iter().chain(["maxLimitRequestRatio"]) {
            for (name, amount) in limit.get(key).entries() {
                amount.key_format(&name, name_format);
            }
        }
        ascending_amounts(limit);

        if kind == Some("Pod") {
            limit
                .get("default")
                .forbid_content("may not be specified when `type` is Pod");
            limit
                .get("defaultRequest")
                .forbid_content("may not be specified when `type` is Pod");
        }
        if kind == Some("PersistentVolumeClaim")
            && !limit.get("min.storage").exists()
            && !limit.get("max.storage").exists()
        {
            let names = ["min", "max"]
                .into_iter()
                .flat_map(|it| limit.get(it).entries().into_keys());
            limit
                .required("either `min.storage` or `max.storage` is required")
                .resting_on(names);
        }
    }
}

fn ascending_amounts(limit: Field) {
    let lists = ASCENDING.map(|key| (key, limit.get(key).entries()));
    for (index, (key, amounts)) in lists.iter().enumerate() {
        for (name, amount) in amounts {
            for (upper_key, uppers) in &lists[index + 1..] {
                let Some((lower, upper)) = amount
                    .quantity()
                    .zip(uppers.get(name).and_then(|it| it.quantity()))
                else {
                    continue;
                };
                let must_equal = (*key, *upper_key) == ("defaultRequest", "default")
                    && !pod::is_overcommittable(name);
                if lower > upper {
                    amount.invalid(format!("must not be greater than `{upper_key}`"));
                } else if lower < upper && must_equal {
                    amount.invalid(
                        "must be equal to `default`, as the resource cannot be overcommitted",
                    );
                }
            }
        }
    }
    let [(_, minimums), .., (_, maximums)] = &lists;
    for (name, field) in limit.get("maxLimitRequestRatio").entries() {
        let Some(ratio) = field.quantity() else {
            continue;
        };
        let [min, max] = [minimums, maximums].map(|it| it.get(&name).and_then(|it| it.quantity()));
        if ratio < Quantity::ONE {
            field.invalid("must be at least 1");
        } else if min
            .zip(max)
            .is_some_and(|(min, max)| ratio.0.saturating_mul(min.0) > max.0 * Quantity::ONE.0)
        {
            field.invalid("must not be greater than `max` divided by `min`");
        }
    }
}
