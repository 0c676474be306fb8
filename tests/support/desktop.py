"""A real X server, session bus and dunst."""

import json
import os
import subprocess

from tests.support.sandbox import need
from tests.support.waiting import until

DUNSTRC = """
[global]
markup = full
font = DejaVu Sans 11
width = 460
notification_limit = 0
stack_duplicates = false
history_length = 0
mouse_left_click = do_action
dmenu = {menu}
[urgency_normal]
timeout = 0
"""


def start_display(sandbox, size="1280x800"):
    need("Xvfb")
    reader, writer = os.pipe()
    sandbox.spawn(
        *("Xvfb", "-displayfd", writer, "-screen", "0", f"{size}x24", "-noreset", "-nolisten", "unix"),
        pass_fds=[writer],
        stderr=subprocess.DEVNULL,
    )
    os.close(writer)
    with open(reader) as number:
        sandbox.env["DISPLAY"] = f":{number.readline().strip()}"


class Desktop:
    def __init__(self, sandbox):
        need("dbus-daemon", "dbus-send", "dunst", "dunstctl")
        self.sandbox = sandbox
        start_display(sandbox)
        sandbox.env["DBUS_SESSION_BUS_ADDRESS"] = address = f"unix:path={sandbox.root}/bus"
        config = sandbox.root / "bus.conf"  # the system's would start its own notification service
        config.write_text(
            f"<busconfig><listen>{address}</listen><policy context='default'><allow own='*'/>"
            "<allow send_destination='*'/><allow receive_sender='*'/></policy></busconfig>"
        )
        bus = sandbox.spawn("dbus-daemon", f"--config-file={config}", "--print-address", stdout=subprocess.PIPE)
        bus.stdout.readline()
        self._offered = sandbox.root / "offered"
        menu = sandbox.program("menu", f'tee {self._offered} | grep -F "$(cat {sandbox.root}/button)" | head -n 1')
        (sandbox.root / "dunstrc").write_text(DUNSTRC.format(menu=menu))
        self.dunst = sandbox.spawn("dunst", "-config", sandbox.root / "dunstrc", stderr=subprocess.DEVNULL)
        until(lambda: sandbox.run("dunstctl", "count", code=None).returncode == 0)

    def on_screen(self):
        return int(self.sandbox.run("dunstctl", "count", "displayed").stdout)

    def wait_for(self, count):
        until(lambda: self.on_screen() == count, explain=lambda: f"{self.on_screen()} shown\n{self.sandbox.log()}")

    def press(self, label):
        """Pick a button from dunst's menu."""
        (self.sandbox.root / "button").write_text(f"#{label} ")
        self._offered.unlink(missing_ok=True)
        self.sandbox.run("dunstctl", "context")

    def offered(self):
        self.press("nothing")
        return until(lambda: self._offered.exists() and self._offered.read_text())

    def banners(self):
        """Title and body of every banner so far, oldest first. It closes those on screen."""
        self.sandbox.run("dunstctl", "close-all")
        history = json.loads(self.sandbox.run("dunstctl", "history").stdout)["data"][0]
        history.sort(key=lambda banner: banner["id"]["data"])
        return [(banner["summary"]["data"], banner["body"]["data"]) for banner in history]
