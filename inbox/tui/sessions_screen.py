"""The home screen: every session, most urgent first."""

from collections.abc import Hashable

from inbox.tui import detail, theme
from inbox.tui.dialogs import Popup
from inbox.tui.host import Host
from inbox.tui.screen import Screen
from inbox.tui.widgets import Line, cell, width_of
from install import agents
from notifyd.clock import span
from notifyd.store import entries
from notifyd.store.database import Database
from notifyd.text import one_line
from notifyd.views.labels import bracketed
from notifyd.views.session import SessionView


def _project_width(width: int) -> int:
    return min(max(width // 6, 8), 24)


class SessionsScreen(Screen[SessionView]):
    name = "sessions"

    def __init__(self, host: Host) -> None:
        super().__init__(host, self.identity)
        self._to_wire: list[str] = []

    def identity(self, standing: SessionView) -> Hashable:
        return standing.timeline.id

    def listed(self) -> list[SessionView]:
        return self.host.sessions

    def load(self, db: Database) -> None:
        self.rows.show(self.listed())
        self._to_wire = []
        if not (session := self.rows.selected):
            self.rows.empty = self._advice()
            self.show_detail("", [])
        elif entry := entries.by_uid(db, session.status.cause):
            self.show_entry(db, entry)
        else:
            timeline, status = session.timeline, session.status
            lines = [[("", one_line(status.summary))], [], detail.facts(timeline.session_id, timeline.place.cwd)]
            title = f"{session.label}: {timeline.agent.capitalize()} is {status.state}"
            self.show_detail(title, lines if status.summary else lines[2:])
            self.timeline = timeline

    def _advice(self) -> list[Line]:
        wirings = agents.wirings(self.host.home.path)
        if wired := [wiring.name for wiring in wirings if agents.is_wired(wiring)]:
            return [
                [("strong", "No sessions yet.")],
                [("", f"Start {' or '.join(wired)}, and it shows here.")],
                [("dim", "If it does not, `notifyd status` says why.")],
            ]
        self._to_wire = [wiring.name for wiring in wirings if wiring.is_found()]
        offer: Line = [("", "Press "), ("key", "w"), ("", f" to wire {', '.join(self._to_wire)}.")]
        missing: Line = [("", f"Install one of {', '.join(agents.WIRINGS)}, then run `notifyd install`.")]
        return [
            [("strong", "No agent is wired to notifyd yet.")],
            offer if self._to_wire else missing,
            [("dim", "`notifyd demo` shows sample sessions.")],
        ]

    def heading(self, width: int) -> str:
        return f"    STATE  {'PROJECT':<{_project_width(width)}} AGENT   WAIT NEW  SUMMARY"

    def draw_row(self, item: SessionView, width: int) -> Line:
        timeline, status = item.timeline, item.status
        line = [
            (theme.MARKER_STYLES[status.marker], cell(bracketed(status.marker), 3)),
            ("dim" if item.stale else theme.BADGE_STYLES[status.state], f" {item.badge:<4} "),
            ("strong", "  " + cell(item.label, _project_width(width))),
            ("", " " + cell(timeline.agent, 7)),
            ("dim", cell("zz" if item.snoozed_until else span(item.waited_ms), 5, right=True)),
            ("key", cell(f"{theme.UNREAD}{min(item.unread, 99)}" if item.unread else "", 4, right=True)),
        ]
        return [
            *line,
            ("" if status.marker else "dim", "  " + cell(item.summary, max(width - width_of(line) - 2, 0))),
        ]

    def hint_for(self, action: str, word: str) -> str | None:
        return None if action == "wire" and not self._to_wire else super().hint_for(action, word)

    def do_wire(self) -> None:
        if not self._to_wire:
            return
        self.host.home.create()
        lines: list[Line] = []
        for outcome in agents.install(self.host.home.path, self._to_wire, self._to_wire, dry_run=False):
            style = "green" if outcome.result == "wired" else "red"
            lines.append([(style, f"{outcome.agent}: {outcome.result}. "), ("", one_line(outcome.note or ""))])
        self.host.open(Popup("Wiring", [*lines, [], [("", "Restart any agent that is running.")]]))
