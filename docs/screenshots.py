"""Makes the pictures in this folder from the running product. Needs tmux, Xvfb, xterm and ImageMagick."""

import subprocess
from pathlib import Path

from tests.support.desktop import start_display
from tests.support.sandbox import throwaway
from tests.support.terminal import Tmux
from tests.support.waiting import until

DARK, LIGHT = ("#1b1d23", "#dcdfe4"), ("#ffffff", "#202020")


def photograph(pane, path, colours=DARK):
    sandbox, tmux = pane.tmux.sandbox, pane.tmux
    if "DISPLAY" not in sandbox.env:
        start_display(sandbox, "2200x1200")
    size = f"{pane.value('pane_width')}x{pane.value('pane_height')}+0+0"
    look = ("-fa", "DejaVu Sans Mono", "-fs", "12", "-b", "10", "-bg", colours[0], "-fg", colours[1])
    attach = (*tmux.argv, "set", "-g", "status", "off", ";", "attach", "-t", pane.id)
    xterm = sandbox.spawn("xterm", "-tn", "xterm-256color", "-geometry", size, *look, "-e", *attach)
    until(tmux.active_panes)
    pictures = [b"first", b""]
    while len(set(pictures[-3:])) > 1:  # until it has stopped drawing
        capture = ("import", "-window", "root", "-trim", "+repage", "-strip", "png:-")
        pictures.append(subprocess.run(capture, env=sandbox.env, capture_output=True, check=True).stdout)
    Path(path).write_bytes(pictures[-1])
    xterm.terminate()
    until(lambda: not tmux.active_panes())


if __name__ == "__main__":
    with throwaway() as sandbox:
        demo = Tmux(sandbox).open("notifyd", "demo", size=(100, 22))
        demo.see("RUN")
        demo.press("j")
        demo.see("quantity")
        photograph(demo, Path(__file__).with_name("sessions.png"))
