//! How a document's author writes, learnt from the neighbours of a new value.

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
    /// From a dash to its item.
    pub item_indent: usize,
    /// Whether lists of scalars are written `[a, b]` even in block style.
    pub inline_lists: bool,
    pub quotes: ScalarForm,
    /// Whether keys are in double quotes.
    pub json: bool,
    /// What follows `:` and `,` in flow style.
    pub space: &'static str,
    /// One level of indentation in a flow collection that has a line for each child.
    pub flow_indent: &'a str,
}

impl<'a> Style<'a> {
    /// The indentation of the first nested mapping and the first list in a document.
    pub fn of_document(root: Node<'a>) -> Self {
        let mut style = Self {
            mapping_indent: 2,
            list_indent: 0,
            item_indent: 2,
            inline_lists: false,
            quotes: ScalarForm::Plain,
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
        // A mapping any deeper is in a list, whose items may each come from another author.
        let mapping = nested(node, Node::is_mapping);
        let list = node.subtree().find_map(|it| nested(it, Node::is_list));
        for (parent, child) in mapping.into_iter().chain(list) {
            *self = self.inside(parent, child);
        }
    }

    /// This style, corrected by what a collection shows of it.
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
            let inner = scan::indentation(text, first.span().start);
            let outer = scan::indentation(text, node.span().end - 1);
            if let Some(step) = inner
                .zip(outer)
                .and_then(|(inner, outer)| inner.strip_prefix(outer))
            {
                self.flow_indent = step;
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

    /// This style, corrected by a value that the new one replaces or follows.
    pub fn like_neighbour(mut self, neighbour: Node<'a>) -> Self {
        self.learn_indentation(neighbour);
        let list = neighbour
            .subtree()
            .rfind(|node| node.is_list() && node.children().count() > 0);
        let text = &*neighbour.document.text;
        self.inline_lists =
            list.is_some_and(|list| list.is_flow() && !text[list.span()].contains(['\n', '\r']));
        // A string that needs its quotes, as `'*'` does, says nothing of the author's taste.
        let model = list
            .unwrap_or(neighbour)
            .subtree()
            .rfind(|node| node.as_str().is_some_and(is_safe_plain));
        self.quotes = model.and_then(Node::form).unwrap_or_default();
        self
    }
}
