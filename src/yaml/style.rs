//! Detects a document's formatting, so that new values look like their neighbours.
//!
//! For example, a rule added after `verbs: ['get']` also gets single quotes and one-line lists.

use super::document::ScalarForm;
use super::node::Node;
use super::scalar::is_safe_plain;
use super::scan;

#[derive(Clone, Copy, Debug)]
pub(super) struct Style<'a> {
    /// How far a block mapping is indented under its key.
    pub mapping_indent: usize,
    /// How far a block list's dash is indented under its key.
    pub list_indent: usize,
    /// The number of columns from a dash to its item.
    pub item_indent: usize,
    /// Whether lists of scalars are written `[a, b]` even in block style.
    pub inline_lists: bool,
    pub quotes: ScalarForm,
    /// The string that a new value replaces or follows, and its quotes.
    pub neighbour: Option<(&'a str, ScalarForm)>,
    /// Whether keys are in double quotes.
    pub json: bool,
    /// The space after `:` and `,` in flow style, which is empty in minified JSON.
    pub space: &'static str,
    /// One level of indentation in a flow collection that has a line for each child.
    pub flow_indent: &'a str,
}

impl<'a> Style<'a> {
    /// The default style, with the indentation of the document's first nested mapping and first
    /// list.
    pub fn of_document(root: Node<'a>) -> Self {
        let mut style = Self {
            mapping_indent: 2,
            list_indent: 0,
            item_indent: 2,
            inline_lists: false,
            quotes: ScalarForm::Plain,
            neighbour: None,
            json: root.is_flow(),
            space: " ",
            flow_indent: "  ",
        };
        style.learn_indentation(root);
        style
    }

    fn learn_indentation(&mut self, node: Node<'a>) {
        let nested = |parent: Node<'a>, wanted: fn(Node<'a>) -> bool| {
            let mut values = parent.written_pairs().map(|(_, value)| value);
            Some((parent, values.find(|it| it.is_block() && wanted(*it))?))
        };
        // Take the mapping from the top level only. Deeper ones may be list items from different
        // authors, as in a ResourceList.
        let mapping = nested(node, Node::is_mapping);
        let list = node.subtree().find_map(|it| nested(it, Node::is_list));
        for (parent, child) in mapping.into_iter().chain(list) {
            *self = self.inside(parent, child);
        }
    }

    /// This style, updated with the indentation and spacing of the collection `node`.
    pub fn inside(mut self, parent: Node<'a>, node: Node<'a>) -> Self {
        let text = &*node.document.text;
        let column = |node: Node| scan::column(text, node.span().start);
        let Some(first) = node.children().next() else {
            return self;
        };
        if node.is_flow() {
            if let Some((key, _)) = node.written_pairs().next() {
                self.json = key.form() == Some(ScalarForm::DoubleQuoted);
                let colon = scan::after(':', text, key.span().end);
                let is_tight = colon.is_some_and(|at| !text[at..].starts_with(char::is_whitespace));
                self.space = if self.json && is_tight { "" } else { " " };
            }
            if let Some(inner) = scan::indentation(text, first.span().start)
                && let Some(outer) = scan::indentation(text, node.span().end - 1)
            {
                self.flow_indent = inner.strip_prefix(outer).unwrap_or(self.flow_indent);
            }
        } else {
            let nesting = column(node).saturating_sub(column(parent));
            if parent.is_mapping() && node.is_list() {
                self.list_indent = nesting;
            } else if parent.is_mapping() && nesting > 0 {
                self.mapping_indent = nesting;
            }
            let dash = node.span().start;
            if node.is_list() && scan::skip_spaces(text, dash + 1) == first.span().start {
                self.item_indent = (first.span().start - dash).max(2);
            }
        }
        self
    }

    /// This style, updated to match the value that a new one replaces or follows.
    pub fn like_neighbour(mut self, neighbour: Node<'a>) -> Self {
        self.learn_indentation(neighbour);
        let has_items = |node: &Node| node.is_list() && node.children().next().is_some();
        let list = neighbour.subtree().rfind(has_items);
        let text = &*neighbour.document.text;
        self.inline_lists =
            list.is_some_and(|list| list.is_flow() && !text[list.span()].contains(['\n', '\r']));
        // A string such as `'*'` must be quoted, so it does not show which quotes the author
        // prefers.
        let mut nodes = list.unwrap_or(neighbour).subtree();
        let model = nodes.rfind(|node| node.as_str().is_some_and(is_safe_plain));
        self.quotes = model.and_then(Node::form).unwrap_or_default();
        self.neighbour = neighbour.as_str().zip(neighbour.form());
        self
    }
}
