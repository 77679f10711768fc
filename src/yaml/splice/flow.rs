//! Splicing in flow style and JSON, where children lie between brackets and commas.

use std::ops::Range;

use serde_json::Value;

use super::{Child, Fate, New, Splicer};
use crate::yaml::node::Node;
use crate::yaml::render::Style;
use crate::yaml::scan;

/// Where a child is written.
struct Place<'a> {
    range: Range<usize>,
    /// The offset after the comma that follows it.
    comma: Option<usize>,
    /// Its indentation, if it starts a line.
    margin: Option<&'a str>,
}

impl<'a> Place<'a> {
    /// The indentation at which a new value is spread over lines, as JSON is when pretty-printed.
    fn spread(&self, style: Style) -> Option<&'a str> {
        self.margin.filter(|_| style.is_json())
    }
}

impl<'a> Splicer<'a> {
    pub(super) fn flow_collection(
        &mut self,
        node: Node<'a>,
        children: &[Child<'a>],
        style: Style<'a>,
    ) {
        let text = self.text;
        let last_end = children.last().map_or(0, |child| child.value.span().end);
        let has_trailing_comma = scan::after(',', text, last_end).is_some();
        let last_kept = children.iter().rposition(|child| !child.is_removed());

        let mut next_start = node.span().start + 1;
        for (index, child) in children.iter().enumerate() {
            let range = scan::skip_trivia(text, next_start)..child.value.span().end;
            let mut place = Place {
                comma: scan::after(',', text, range.end),
                margin: scan::indentation(text, range.start),
                range,
            };
            next_start = place.comma.unwrap_or(place.range.end);
            // The child that becomes the last gives up its comma: JSON allows no trailing one.
            if Some(index) == last_kept
                && !has_trailing_comma
                && let Some(comma) = place.comma.take()
            {
                self.delete(comma - 1..comma);
            }
            match &child.fate {
                Fate::Stays => {}
                Fate::Removed => self.remove_flow_child(&place),
                Fate::Becomes(value) => self.flow_value(child, &place, value, style),
                Fate::Expands(entries) => {
                    let entries = separated(entries, None, None, style);
                    self.replace(place.range.clone(), entries[1..].trim_start().to_owned());
                }
            }
            if !child.followers.is_empty() {
                self.flow_followers(child, &place, style);
            }
        }
    }

    /// Puts the children of `value` after the opening bracket of a collection that has none.
    pub(super) fn fill_brackets(&mut self, node: Node, value: &Value, style: Style) {
        let text = style.flow(value, None);
        self.insert(node.span().start + 1, text[1..text.len() - 1].to_owned());
    }

    fn flow_value(&mut self, child: &Child<'a>, place: &Place, value: &Value, style: Style<'a>) {
        let style = style.like(child.value.resolved());
        let old = child.value.span();
        let colon = (child.key).and_then(|key| scan::after(':', self.text, key.span().end));
        if !old.is_empty() && colon.is_some_and(|at| scan::skip_trivia(self.text, at) == old.start)
        {
            self.replace(old, style.flow(value, place.spread(style)));
        } else {
            let key = child.key.map(Node::as_key);
            let text = style.flow_child(key.as_deref(), value, place.spread(style));
            self.replace(place.range.clone(), text);
        }
    }

    fn flow_followers(&mut self, child: &Child<'a>, place: &Place, mut style: Style<'a>) {
        let text = self.text;
        let mut spread = place.spread(style);
        if child.key.is_none() {
            if child.value.is_flow() {
                style = style.inside(child.value, child.value);
            }
            style = style.like(child.value);
            spread = spread.filter(|_| text[place.range.clone()].contains(['\n', '\r']));
        }
        let followers = separated(&child.followers, place.margin, spread, style);
        let end = place.comma.unwrap_or(place.range.end);
        if place.margin.is_none() || !scan::ends_line(text, end) {
            return self.insert(place.range.end, followers);
        }
        // A comment at the end of the line stays with the child that it is about.
        let (comma, lines) = followers.split_at(1);
        if place.comma.is_some() {
            self.insert(scan::line_end(text, end), format!("{lines}{comma}"));
        } else {
            self.insert(end, comma.to_owned());
            self.insert(scan::line_end(text, end), lines.to_owned());
        }
    }

    fn remove_flow_child(&mut self, place: &Place) {
        let text = self.text;
        let (start, end) = (place.range.start, place.comma.unwrap_or(place.range.end));
        self.delete(match place.margin {
            Some(margin) if scan::ends_line(text, end) => {
                start - margin.len()..scan::next_line(text, end)
            }
            None if place.comma.is_none() || scan::ends_line(text, end) => {
                scan::skip_spaces_back(text, start)..end
            }
            _ => start..scan::skip_spaces(text, end),
        });
    }
}

/// New entries or items, each after a comma, and on a line of its own if there is a `margin`.
fn separated(children: &[New], margin: Option<&str>, spread: Option<&str>, style: Style) -> String {
    let separator = match margin {
        Some(margin) => format!(",\n{margin}"),
        None => format!(",{}", style.space()),
    };
    let child = |New { key, value }: &New| {
        separator.clone() + &style.flow_child(key.as_deref(), value, spread)
    };
    children.iter().map(child).collect()
}
