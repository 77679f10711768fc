//! Suggests the right spelling for a name that matches nothing, such as a mistyped setting.

/// The candidate with the smallest edit distance from `text`, however large that is.
pub fn nearest<T: AsRef<str>>(text: &str, candidates: impl IntoIterator<Item = T>) -> Option<T> {
    candidates
        .into_iter()
        .min_by_key(|candidate| edit_distance(text, candidate.as_ref()))
}

/// Says that `text` is not a valid `what`, and lists the valid ones. "Did you mean" is only for a near spelling.
pub fn unknown<'a>(what: &str, text: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let valid: Vec<_> = valid.into_iter().collect();
    let meant = nearest(text, &valid).filter(|it| edit_distance(text, it) <= it.len() / 3);
    let guess = meant.map(|it| format!("; did you mean {it:?}?"));
    let (guess, valid) = (guess.unwrap_or_default(), valid.join(", "));
    format!("unknown {what} {text:?}{guess} (valid: {valid})")
}

pub fn edit_distance(text: &str, candidate: &str) -> usize {
    // No valid name is longer, and the distance costs the product of the lengths.
    let text: String = text.chars().take(512).collect();
    strsim::osa_distance(&text.to_lowercase(), &candidate.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_spelling_is_guessed_at() {
        let said = |text| unknown("value", text, ["kubernetes", "openshift"]);
        for text in ["opnshift", "open-shift", "OpenShfit"] {
            assert!(
                said(text).contains(r#"did you mean "openshift"?"#),
                "{text}"
            );
        }
        for text in ["eks", "gke", "k3s", "openstack", "rancher", ""] {
            let listed = format!("unknown value {text:?} (valid: kubernetes, openshift)");
            assert_eq!(said(text), listed);
        }
    }
}
