"""The agents that have an adapter."""

from hooks.adapter import Adapter
from hooks.claude import Claude
from hooks.codex import Codex
from hooks.copilot import Copilot
from hooks.gemini import Gemini

ADAPTERS: dict[str, Adapter] = {adapter.name: adapter for adapter in (Claude(), Codex(), Copilot(), Gemini())}


def adapter_for(agent: str) -> Adapter:
    return ADAPTERS.get(agent) or Adapter()
