import texdesc
from texdesc.descriptors import Descriptor

project = "texdesc"
release = texdesc.__version__
copyright = "2027, the texdesc developers"

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx_gallery.gen_gallery"]
exclude_patterns = ["_build", "_templates", "examples"]
templates_path = ["_templates"]
autosummary_ignore_module_all = False
default_role = "py:obj"
myst_heading_anchors = 3
autodoc_typehints = "none"
numpydoc_show_class_members = False
# scikit-learn adds these to every estimator.
_ROUTING = [f"set_{method}_request" for method in ("fit", "predict", "predict_proba", "score", "transform")]
# Only the engine calls these methods of `Descriptor` and `Block`.
_INTERNAL = "parts_given mark_undefined for_windows slide with_white source_of sample".split()
_INTERNAL += "padded_mask grown filtered interior remember revise continued".split()
autodoc_default_options = {"members": True, "exclude-members": ", ".join(_ROUTING + _INTERNAL)}
# Every public function and method gives each parameter with its type, and what it returns.
numpydoc_validation_checks = {"GL08", "PR01", "PR02", "PR04", "PR10", "RT01"}
numpydoc_validation_exclude = {r"\.(BadImagesError|Block|Gallery)$"}  # Users do not call these constructors.
sphinx_gallery_conf = {
    "examples_dirs": "examples",
    "gallery_dirs": "gallery",
    "within_subsection_order": "FileNameSortKey",
    "write_computation_times": False,
    "abort_on_example_error": True,
}

html_theme = "pydata_sphinx_theme"
html_title = "texdesc"
html_theme_options = {"header_links_before_dropdown": 6, "secondary_sidebar_items": ["page-toc"]}
html_static_path = ["_static"]
html_css_files = ["layout.css"]


def _skip_the_workings_of_descriptors(_app, _what, _name, member, skip, _options):
    """`Descriptor` documents the methods that all of them share."""
    owner = getattr(getattr(member, "fget", member), "__qualname__", "").rpartition(".")[0]
    kind = getattr(texdesc.descriptors, owner, object)
    return skip or (kind is not Descriptor and issubclass(kind, Descriptor))


def setup(app):
    app.connect("autodoc-skip-member", _skip_the_workings_of_descriptors)
