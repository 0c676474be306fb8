"""The two ways in which a name of an earlier release is looked up. The table itself is `notifyd.compat.moved`."""

import sys

TABLE = "notifyd.compat.moved"
PACKAGES = ("hooks.", "inbox.", "notifyd.")


class OldPathFinder:
    """Python asks it last, and so only for a module that does not exist."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> object:
        return __import__(TABLE, fromlist=["*"]).spec_for(name) if name.startswith(PACKAGES) else None


def keep_released_names(module: str) -> None:
    """A module calls this if it is still there, but some of its names have left it."""

    def look_up(name: str) -> object:
        if name.startswith("_") and name != "__all__":
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return __import__(TABLE, fromlist=["*"]).value_of(module, name)

    vars(sys.modules[module])["__getattr__"] = look_up


def install() -> None:
    sys.meta_path.append(OldPathFinder)  # type: ignore[arg-type]
