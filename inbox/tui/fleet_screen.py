"""The fleet panel: a row for each held request, longest wait first, and below them the other sessions."""

from collections.abc import Hashable

from msgspec.structs import replace

from hooks.events import Kind
from inbox.tui.sessions_screen import SessionsScreen
from inbox.tui.widgets import Line, cell
from notifyd.overview import Standing
from notifyd.sessions import State, Status
from notifyd.store.requests import SHORT_ID


class FleetScreen(SessionsScreen):
    name = "fleet"

    def _held_id(self, standing: Standing) -> str:
        return next((each.short_id for each in self.host.waiting if each.entry.uid == standing.status.cause), "")

    def identity(self, standing: Standing) -> Hashable:
        return standing.status.cause if standing.timeline.state.requests else standing.timeline.id

    def listed(self) -> list[Standing]:
        sessions = {standing.timeline.id: standing for standing in self.host.standings}
        requests = []
        for entry in (record.entry for record in self.host.waiting):
            if standing := sessions.get(entry.session or 0):
                state, marker = (State.APPROVAL, "!") if entry.kind == Kind.APPROVAL else (State.QUESTION, "?")
                status = Status(state, marker, entry.ts, entry.summary, entry.uid)
                requests.append(replace(standing, status=status, unread=int(not entry.read)))
        return requests + [standing for standing in self.host.standings if not self._held_id(standing)]

    def heading(self, width: int) -> str:
        return f"{'HELD':<{SHORT_ID}} {super().heading(width - SHORT_ID - 1)}"

    def draw_row(self, item: Standing, width: int) -> Line:
        return [("key", cell(self._held_id(item), SHORT_ID + 1)), *super().draw_row(item, width - SHORT_ID - 1)]

    def do_back(self) -> None:
        self.host.act("open_sessions")
