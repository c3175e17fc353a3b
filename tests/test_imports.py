import ast
import graphlib
import importlib.util
from pathlib import Path

import texdesc

SOURCE = Path(texdesc.__file__).parent


def module_name(path):
    return ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")


def test_no_modules_import_each_other_in_a_circle():
    paths = {module_name(path): path for path in SOURCE.rglob("*.py")}
    imports = {name: set() for name in paths}
    for name, path in paths.items():
        package = name if path.stem == "__init__" else name.rpartition(".")[0]
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                named = (f"{source}.{each.name}" for each in node.names)
                imports[name] |= {each if each in paths else source for each in named}
    assert set(graphlib.TopologicalSorter(imports).static_order()) == set(paths)


def test_only_documented_names_look_public():
    names = {path.stem for path in SOURCE.iterdir() if path.suffix != ".typed" and not path.name.startswith("_")}
    assert names == {"cli", "dask", "datasets", "descriptors", "evaluation", "io", "noise", "plot", "sklearn"}
