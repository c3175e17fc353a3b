import texdesc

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
autodoc_default_options = {"members": True, "exclude-members": ", ".join(_ROUTING)}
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
