"""A kind of source is declared once, and nothing else may need to hear of a new one."""

import re
from importlib import import_module

import pytest

from csi_agent.input.radios import KINDS
from support import ROOT, agent


@pytest.mark.parametrize("name", KINDS)
def test_what_a_declaration_names_is_there(name):
    kind = KINDS[name]
    assert hasattr(import_module(f"csi_agent.input.sources.{name}"), kind.source)
    assert not kind.driver or (ROOT / f"firmware_hooks/radios/{name}.sh").exists()
    assert all((ROOT / f"systemd/rights/{right}.conf").exists() for right in kind.rights)
    assert re.search(rf"^\| `{name}[`:\[]", (ROOT / "docs/hardware.md").read_text(), re.MULTILINE)


def test_the_help_lists_every_kind():
    assert {*KINDS} <= {*re.findall(r"\w+", agent("run", "--help").stdout)}
