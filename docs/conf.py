"""Sphinx's settings. `make docs` builds from the repository's root, to take in the README."""

project = "fastorder"
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "docs/*.rst", "docs/internals/*.md"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "literal"
myst_heading_anchors = 3
autodoc_default_options = {
    "members": True,
    # scikit-learn adds these, with docstrings that link into its own site.
    "exclude-members": "get_metadata_routing,set_fit_request,set_predict_request,set_score_request",
}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
