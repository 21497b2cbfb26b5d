//! Finds out how much memory a page would take, by a run of the parser that keeps no tree.
//!
//! A page's length does not tell: the parser opens each unclosed formatting element anew in every paragraph.

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::Rc;

use html5ever::tendril::{StrTendril, TendrilSink};
use html5ever::tree_builder::{ElementFlags, NodeOrText, QuirksMode, TreeBuilderOpts, TreeSink};
use html5ever::{Attribute, ParseOpts, QualName, parse_document};

use crate::limits;

/// The bytes of a node with the text beside it, of an attribute without its value, and of one level of indentation.
const NODE: usize = 256;
const ATTRIBUTE: usize = 48;
const INDENT: usize = 4;

/// Gives the start of the page that stays within [`limits::PAGE_WEIGHT`].
pub fn within_memory_limit(html: &str) -> &str {
    let weight = Cell::new(0);
    // The converter parses with the same options, and so builds the same nodes.
    let tree_builder = TreeBuilderOpts { scripting_enabled: false, ..TreeBuilderOpts::default() };
    let counter = MemoryCounter { weight: &weight, document: Node::unnamed() };
    let mut parser = parse_document(counter, ParseOpts { tree_builder, ..ParseOpts::default() });
    let mut end = 0;
    for piece in html.split_inclusive('>') {
        parser.process(piece.into());
        if weight.get() > limits::PAGE_WEIGHT {
            break;
        }
        end += piece.len();
    }
    &html[..end]
}

struct MemoryCounter<'a> {
    weight: &'a Cell<usize>,
    document: Rc<Node>,
}

struct Node {
    name: QualName,
    holds_html: bool,
    /// The quotes and list items around its content, each of which adds to every line of Markdown.
    indents: Cell<usize>,
}

impl Node {
    fn unnamed() -> Rc<Self> {
        let name = QualName::new(None, "".into(), "".into());
        Rc::new(Self { name, holds_html: false, indents: Cell::new(0) })
    }
}

impl MemoryCounter<'_> {
    fn add(&self, bytes: usize) {
        self.weight.set(self.weight.get().saturating_add(bytes));
    }
}

impl TreeSink for MemoryCounter<'_> {
    type Handle = Rc<Node>;
    type Output = ();
    type ElemName<'a>
        = &'a QualName
    where
        Self: 'a;

    fn create_element(&self, name: QualName, attributes: Vec<Attribute>, flags: ElementFlags) -> Rc<Node> {
        self.add(NODE + attributes.iter().map(|attribute| ATTRIBUTE + attribute.value.len()).sum::<usize>());
        let holds_html = flags.mathml_annotation_xml_integration_point;
        Rc::new(Node { name, holds_html, indents: Cell::new(0) })
    }

    fn create_comment(&self, _: StrTendril) -> Rc<Node> {
        self.add(NODE);
        Node::unnamed()
    }

    fn create_pi(&self, _: StrTendril, data: StrTendril) -> Rc<Node> {
        self.create_comment(data)
    }

    fn append(&self, parent: &Rc<Node>, child: NodeOrText<Rc<Node>>) {
        let indents = parent.indents.get();
        let lines = match child {
            NodeOrText::AppendText(text) => text.matches('\n').count(),
            NodeOrText::AppendNode(node) => {
                let own = usize::from(matches!(&*node.name.local, "blockquote" | "li"));
                node.indents.set((indents + own).min(limits::PAGE_DEPTH));
                1
            }
        };
        self.add(lines * indents * INDENT);
    }

    fn append_based_on_parent_node(&self, sibling: &Rc<Node>, _: &Rc<Node>, child: NodeOrText<Rc<Node>>) {
        self.append(sibling, child);
    }

    fn append_before_sibling(&self, sibling: &Rc<Node>, child: NodeOrText<Rc<Node>>) {
        self.append(sibling, child);
    }

    fn get_document(&self) -> Rc<Node> {
        self.document.clone()
    }

    fn get_template_contents(&self, _: &Rc<Node>) -> Rc<Node> {
        Node::unnamed()
    }

    fn elem_name<'a>(&'a self, node: &'a Rc<Node>) -> &'a QualName {
        &node.name
    }

    fn is_mathml_annotation_xml_integration_point(&self, node: &Rc<Node>) -> bool {
        node.holds_html
    }

    fn same_node(&self, one: &Rc<Node>, other: &Rc<Node>) -> bool {
        Rc::ptr_eq(one, other)
    }

    fn finish(self) {}
    fn parse_error(&self, _: Cow<'static, str>) {}
    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}
    fn set_quirks_mode(&self, _: QuirksMode) {}
    fn add_attrs_if_missing(&self, _: &Rc<Node>, _: Vec<Attribute>) {}
    fn remove_from_parent(&self, _: &Rc<Node>) {}
    fn reparent_children(&self, _: &Rc<Node>, _: &Rc<Node>) {}
}
