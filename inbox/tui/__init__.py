"""The urwid screens."""
