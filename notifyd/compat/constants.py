"""The constants of the first release that today's code has no use for, or keeps in another shape."""

import re

from notifyd.clock import SECOND
from notifyd.model.holding import RULES, WORD_FOR_THE_HOOK
from notifyd.model.sessions import MARKERS, STATE_OF_ROW, State
from notifyd.views.labels import PHRASES

HOLDS = {asks: rule.hold for asks, rule in RULES.items()}
SHIM_HOLDS = {cause: word for cause, word in WORD_FOR_THE_HOOK.items() if cause}
WANTS = {kind: (MARKERS[state], PHRASES[kind]) for kind, state in STATE_OF_ROW.items()}
AT_PROMPT = (State.STARTING, State.DONE, State.IDLE, State.ERROR)
NEEDS_LOGIN = "ssh cannot log in without asking."
CLOCK_SLACK = 5 * SECOND
ENTRY_COLUMNS = (
    "id, uid, source, ts, host, agent, session_id, session, cwd, project, raw_event, kind, summary, "
    "open, read, dismissed"
)
TIMELINE_COLUMNS = "id, host, agent, session_id, ts, place, state, step_count, snoozed_until"
HINT_SECS, PROCESS_SECS = 0.25, 1.0

# Speech took these out of a text before Markdown was parsed.
CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
LINK = re.compile(r"!?\[([^\]\n]*)\]\([^)\n]*\)")
MARKUP = re.compile(r"^\s*(?:#+|>|[-*+]|\d+\.)\s+|\*+|~~|`|(?<!\w)_+|_+(?!\w)|\|", re.MULTILINE)
