"""The agents that have an adapter."""

from hooks.adapter import Adapter
from hooks.agents.claude import Claude
from hooks.agents.codex import Codex
from hooks.agents.copilot import Copilot
from hooks.agents.gemini import Gemini

ADAPTERS: dict[str, Adapter] = {adapter.name: adapter for adapter in (Claude(), Codex(), Copilot(), Gemini())}


def adapter_for(agent: str) -> Adapter:
    return ADAPTERS.get(agent) or Adapter()
