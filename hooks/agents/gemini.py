"""Gemini CLI. Its hooks cannot approve, so it has markers and alerts only."""

import os

from msgspec.structs import replace

from hooks import describe
from hooks.adapter import Adapter, Registration
from hooks.arguments import has_option
from hooks.envelope import Envelope
from hooks.events import Block, Event, Kind, Place
from hooks.payload import Payload, as_object, fingerprint, text

QUESTION_TOOL = "ask_user"
NO_REPLY = "[no response text]"  # Gemini also says this after an API error, which nothing else reports.


class Gemini(Adapter):
    name = "gemini"
    registrations = (
        *map(Registration, ("SessionStart", "BeforeAgent", "Notification", "AfterTool", "AfterAgent", "SessionEnd")),
        Registration("BeforeTool", matcher=QUESTION_TOOL),
    )

    def read(self, name: str, qualifier: str, payload: Payload) -> Event | None:
        tool, tool_input, cwd = text(payload, "tool_name"), as_object(payload.get("tool_input")), text(payload, "cwd")
        match name:
            case "BeforeAgent":
                return Event(Kind.PROMPT, summary=text(payload, "prompt").strip())
            case "BeforeTool" if tool == QUESTION_TOOL:
                calls = (fingerprint(tool),)
                return describe.asked(Kind.QUESTION, describe.questions(tool_input), tool, tool_input, calls=calls)
            case "Notification" if payload.get("notification_type") == "ToolPermission":
                return _prompt(as_object(payload.get("details")), text(payload, "message"), cwd)
            case "AfterTool":
                path = text(tool_input, "file_path")
                subject = text(tool_input, "command") or (path and os.path.normpath(os.path.join(cwd, path)))
                return Event(Kind.TOOL_DONE, calls=(fingerprint(subject or tool),))
            case "AfterAgent":
                reply = text(payload, "prompt_response")
                return describe.said(Kind.DONE, "" if reply == NO_REPLY else reply, "Its turn ended with no reply")
        return super().read(name, qualifier, payload)

    def runs_as(self, argv: tuple[str, ...]) -> bool:
        script = next((word for word in argv[1:] if not word.startswith("-")), "")
        return super().runs_as(argv) or (os.path.basename("".join(argv[:1])) == "node" and super().runs_as((script,)))

    def locate(self, envelope: Envelope, place: Place) -> Place:
        if not (process := self.own_process(envelope)):
            return place
        headless = has_option(process.argv, ("-p", "--prompt"), taking_any_text=("-i", "--prompt-interactive"))
        return replace(place, pid=process.pid, headless=headless)


def _prompt(details: Payload, message: str, cwd: str) -> Event:
    command, path = text(details, "command"), text(details, "filePath")
    if details.get("type") == QUESTION_TOOL:
        return describe.said(Kind.QUESTION, message, "Has a question", echo=True)
    if command:
        tool_input = {"command": command}
        return describe.asked(
            Kind.APPROVAL, describe.command(tool_input), "shell", tool_input, calls=(fingerprint(command),)
        )
    if path:
        description = f"Edit {describe.relative(path, cwd)}", (Block("diff", text(details, "fileDiff")),)
        return describe.asked(Kind.APPROVAL, description, "edit", None, calls=(fingerprint(path),))
    return describe.said(Kind.APPROVAL, message, "Needs approval")
