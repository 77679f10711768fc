//! What a repair takes for granted of an object that it sees without its kustomization.

#[derive(Clone, Debug)]
pub enum Precondition {
    /// Nothing else reads or writes this field. `*` is any item, and `[a.b]` a key with dots.
    FieldNotPatched(String),
    /// The object does not end up in this namespace.
    NotInNamespace(String),
    /// Its selectors gain no labels.
    NoSelectorLabels,
    /// Its template's labels are those that are written, as a selector is made of them.
    TemplateLabelsUnchanged,
}
