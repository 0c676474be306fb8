"""The fleet panel: a row for each held request, longest wait first, and below them the other sessions."""

from collections.abc import Hashable

from inbox.tui.sessions_screen import SessionsScreen
from inbox.tui.widgets import Line, cell
from notifyd.store.requests import SHORT_ID
from notifyd.views.session import SessionView


class FleetScreen(SessionsScreen):
    name = "fleet"

    def _held_id(self, session: SessionView) -> str:
        return next((each.short_id for each in self.host.waiting if each.entry.uid == session.status.cause), "")

    def identity(self, standing: SessionView) -> Hashable:
        return standing.status.cause if standing.timeline.state.requests else standing.timeline.id

    def listed(self) -> list[SessionView]:
        sessions = {session.timeline.id: session for session in self.host.sessions}
        requests = []
        for entry in (record.entry for record in self.host.waiting):
            if session := sessions.get(entry.session or 0):
                requests.append(session.showing(entry))
        return requests + [session for session in self.host.sessions if not self._held_id(session)]

    def heading(self, width: int) -> str:
        return f"{'HELD':<{SHORT_ID}} {super().heading(width - SHORT_ID - 1)}"

    def draw_row(self, item: SessionView, width: int) -> Line:
        return [("key", cell(self._held_id(item), SHORT_ID + 1)), *super().draw_row(item, width - SHORT_ID - 1)]

    def do_back(self) -> None:
        self.host.act("open_sessions")
