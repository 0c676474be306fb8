"""The Daemons overlay."""

from inbox.daemon_table import daemon_table
from inbox.tui.dialogs import Popup
from inbox.tui.host import Host
from notifyd.admin import control, health


class Daemons(Popup):
    def __init__(self, host: Host) -> None:
        super().__init__("Daemons", [])
        self.hints = [("R", "restart"), ("q", "close")]
        self._host = host
        self.refresh()

    def refresh(self) -> None:
        rows = health.daemons(self._host.home)
        heading, *lines = daemon_table(rows).split("\n")
        styles = ["" if row["state"] == "running" else "red" for row in rows]
        self.pager.show([[("dim", heading)], *([span] for span in zip(styles, lines, strict=True))])

    def press(self, key: str) -> bool:
        if key == "R":
            self._host.say(f"Restarted as pid {control.restart(self._host.home)['spawned']}.")
            self._host.act("refresh")
        return super().press(key) and key != "d"
