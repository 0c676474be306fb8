"""Prints a release's public names with their arguments. Run it with the Python that has that release installed."""

import ast
import importlib
import inspect
import pkgutil

PACKAGES = ("hooks", "sounds", "install", "notifyd", "inbox")


def arguments(thing):
    """Each is its name, with `=` if it may be left out and with stars as in Python. None if it has no signature."""
    try:
        parameters = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return None
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    return [stars.get(each.kind, "") + each.name + "=" * (each.default is not each.empty) for each in parameters]


def _line(module, name, thing):
    is_plain = inspect.isfunction(thing) or (inspect.isclass(thing) and not issubclass(thing, str))
    return " ".join([module, name, *((is_plain and arguments(thing)) or ())])


def lines():
    for package in map(importlib.import_module, PACKAGES):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if found.name.endswith("__main__"):
                continue
            module = importlib.import_module(found.name)
            yield f"{found.name} __name__"
            for node in ast.parse(inspect.getsource(module)).body:
                if not getattr(node, "name", "_").startswith("_"):
                    yield _line(found.name, node.name, thing := getattr(module, node.name))
                    for member in node.body if isinstance(node, ast.ClassDef) else ():
                        if not getattr(member, "name", "_").startswith("_"):
                            yield _line(found.name, f"{node.name}.{member.name}", getattr(thing, member.name))


if __name__ == "__main__":
    print("\n".join(lines()))
