"""Settings for the manual's site. `make docs` builds it."""

import inspect
import re

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util.nodes import make_refnode

import bestreply

project = "bestreply"
release = bestreply.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "off"  # the notebooks hold their outputs, and the tests run them

default_role = "literal"  # a docstring quotes code as Markdown does
smartquotes = False  # a docstring's "constant" is a string to copy
add_module_names = False
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"  # the text of each parameter says what it takes
napoleon_attr_annotations = False
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"bestreply {release}"
html_math_renderer = "mathml"
html_show_copyright = False
html_show_search_summary = False  # it fetches pages, which a browser refuses to do from disk
html_sourcelink_suffix = ""  # so that a notebook's source is a file that Jupyter opens
html_static_path = ["style"]
html_css_files = ["outputs.css"]


class LinkPublicNames(SphinxPostTransform):
    """Links quoted code such as `Game` or `evolve(...)` to its entry in the reference."""

    default_priority = 20

    def run(self):
        entries = {
            name.rpartition(".")[2]: entry
            for name, entry in self.env.domains["py"].objects.items()
            if entry.objtype in ("class", "exception", "function") and not entry.aliased
        }
        for code in [*self.document.findall(nodes.literal)]:
            name, bracket, _ = code.astext().partition("(")
            # A bare word in lower case may be a key, a column or a status, such as `equilibrium`.
            certain = bracket or "_" in name or name[:1].isupper()
            if certain and name in entries and not isinstance(code.parent, LINKED):
                entry = entries[name]
                here, builder = self.env.docname, self.app.builder
                link = make_refnode(builder, here, entry.docname, entry.node_id, code.deepcopy())
                code.replace_self(link)


LINKED = (nodes.reference, nodes.title)


def show_constants_by_value(app, what, name, thing, options, signature, returns):
    """Shows a default such as `search_budget=SEARCH_BUDGET` as `search_budget=200`."""

    def value(match):
        function = thing.__init__ if inspect.isclass(thing) else thing
        constant = inspect.unwrap(function).__globals__[match[0]]
        return "slice(None)" if constant == slice(None) else repr(constant)

    return signature and re.sub(r"(?<==)[A-Z_]{3,}(?=[,)])", value, signature), returns


def write_mathml(translator, node):
    """Typesets a formula as MathML, which a browser draws with no script and no network."""
    apart = isinstance(node, nodes.math_block)
    formula = tex2mathml(node.astext(), as_block=apart)
    translator.body.append(f'<div class="formula">{formula}</div>' if apart else formula)
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
    app.connect("autodoc-process-signature", show_constants_by_value)
    app.add_post_transform(LinkPublicNames)
