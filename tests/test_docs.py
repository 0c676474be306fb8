"""The manual matches the product."""

import re
from pathlib import Path

import msgspec
import pytest

from docs import generate
from notifyd.config import Config, load_config

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("path", generate.PAGES)
def test_the_references_are_current(path):
    assert path.read_text(encoding="utf-8") == generate.PAGES[path](), "run `make docs`"


def test_the_settings_shown_are_all_of_them_with_their_defaults(tmp_path):
    pages = "".join((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("alerts.md", "phone.md"))
    defaults, *examples = re.findall(r"```toml\n(.*?)```", pages, re.DOTALL)
    expected = msgspec.json.decode(msgspec.json.encode(Config()))
    assert msgspec.toml.decode(defaults) | {"rules": []} == expected
    for example in examples:
        (tmp_path / "config.toml").write_text(example)
        assert load_config(tmp_path / "config.toml") != Config()


def test_every_link_leads_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / (target or page.name)
            assert path.exists(), (page, target)
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[.']", "", each.lower().replace(" ", "-")) for each in headings], (page, anchor)
