"""Where each name of an earlier release is now. None of today's code uses these paths."""

import pkgutil
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

ADAPTED = "notifyd.compat.adapters:"
RETIRED = "notifyd.compat.constants:"

# Each old module is listed with the modules that now hold its names, and with the names that have changed.
MOVED: dict[str, tuple[tuple[str, ...], dict[str, str]]] = {
    **{
        f"hooks.{name}": ((f"hooks.agents.{name}",), {})
        for name in ("claude", "codex", "copilot", "gemini", "registry")
    },
    **{f"notifyd.{name}": ((f"notifyd.admin.{name}",), {}) for name in ("control", "doctor", "health", "importing")},
    **{f"notifyd.{name}": ((f"notifyd.cli.{name}",), {}) for name in ("mcp_server", "watch")},
    **{f"notifyd.{name}": ((f"notifyd.model.{name}",), {}) for name in ("message", "sessions")},
    **{
        f"notifyd.alerts.{name}": ((f"notifyd.alerts.channels.{name}",), {})
        for name in ("apprise", "audio", "banner", "dbus", "ntfy", "phone")
    },
    **{
        f"notifyd.daemon.{name}": ((f"notifyd.daemon.ingest.{name}",), {})
        for name in ("intake", "notify_socket", "sockets", "spool")
    },
    **{f"notifyd.daemon.{name}": ((f"notifyd.store.{name}",), {}) for name in ("group_commit", "outcomes")},
    "inbox.answers": (("inbox.cli.answers",), {}),
    "inbox.cli.holding": (("inbox.cli.modes",), {}),
    "inbox.cli.requests": ((), {"Deciding": "inbox.cli.requests:CommandLineDecision"}),
    "inbox.cli.sessions": (("inbox.cli.listing",), {"read_standings": "inbox.cli.sessions:read_sessions"}),
    "inbox.going": (("inbox.jumping",), {}),
    "inbox.labels": (("inbox.daemon_table", "notifyd.views.labels"), {"summary_of": f"{ADAPTED}summary_of"}),
    "inbox.status_bar": (("inbox.fleet", "inbox.cli.bar", "notifyd.views.bar"), {"read": "notifyd.views.bar:read"}),
    "inbox.tui.aim": (("inbox.tui.steadiness",), {"Aim": "inbox.tui.steadiness:Steadiness"}),
    "notifyd.alerts.alert": (("notifyd.views.labels",), {"WANTS": f"{RETIRED}WANTS"}),
    "notifyd.alerts.phones": ((), {"phones": f"{ADAPTED}phones"}),
    "notifyd.alerts.push": (("notifyd.alerts.channels.push",), {"Push": f"{ADAPTED}Push"}),
    "notifyd.alerts.speech": (
        ("notifyd.alerts.channels.speech",),
        {name: RETIRED + name for name in ("CODE", "LINK", "MARKUP")},
    ),
    "notifyd.cli.demo": (("hooks.agents.samples",), {}),
    "notifyd.daemon.approve_socket": (
        ("notifyd.daemon.ingest.approve_socket",),
        {"SHIM_HOLDS": f"{RETIRED}SHIM_HOLDS"},
    ),
    "notifyd.daemon.broker": (("notifyd.daemon.approvals.broker",), {"Broker": f"{ADAPTED}Broker"}),
    "notifyd.daemon.chores": (("notifyd.daemon.history_check", "notifyd.daemon.auto_away"), {}),
    "notifyd.daemon.dispatch": (("notifyd.alerts.dispatcher",), {"Dispatcher": f"{ADAPTED}Dispatcher"}),
    "notifyd.daemon.feed": (("notifyd.daemon.operations.feed", "notifyd.views.stream"), {}),
    "notifyd.daemon.holding": (
        ("notifyd.model.holding",),
        {"cause_of": f"{ADAPTED}cause_of", "HOLDS": f"{RETIRED}HOLDS"},
    ),
    "notifyd.daemon.ledger": (
        ("notifyd.store.ledger", "notifyd.store.writer"),
        {"Ledger": f"{ADAPTED}Ledger", "MAX_INTENTS": "notifyd.model.calls:MAX_KEPT"},
    ),
    "notifyd.daemon.lifecycle": (
        (),
        {
            "TIDY_SECS": "notifyd.daemon.housekeeping:TIDY_SECS",
            "CHECK_SECS": "notifyd.daemon.housekeeping:ROUND_SECS",
            "FIRST_CHECK_SECS": "notifyd.daemon.housekeeping:FIRST_ROUND_SECS",
            "RESTART_SECS": "notifyd.supervision:RESTART_SECS",
        },
    ),
    "notifyd.daemon.lookout": (
        ("notifyd.daemon.watching.watcher",),
        {
            "Lookout": "notifyd.daemon.watching.watcher:Watcher",
            "Post": f"{ADAPTED}Post",
            **{name: RETIRED + name for name in ("HINT_SECS", "PROCESS_SECS")},
        },
    ),
    "notifyd.daemon.operations": ((), {"OPERATIONS": f"{ADAPTED}OPERATIONS"}),
    "notifyd.daemon.services": (
        ("notifyd.protocol",),
        {"Services": f"{ADAPTED}Services", "Operation": f"{ADAPTED}Operation", "Reply": "notifyd.protocol:Fields"},
    ),
    **{
        f"notifyd.daemon.operations.{group}": (
            ("notifyd.protocol",),
            {name: f"{ADAPTED}{name}" for name in names.split()},
        )
        for group, names in {
            "approvals": "List Decide Release Away",
            "devices": "Reload Invite Token Revoke",
            "history": "Import",
            "links": "Link Unlink",
            "sessions": "Ping Mark Locate Seen Prompt Jump Snooze",
            "stream": "Notify Messages Status Responses Control Check",
        }.items()
    },
    "notifyd.held": (
        ("notifyd.views.held",),
        {"Asked": "notifyd.views.request:RequestView", "fate": "notifyd.views.request:describe_outcome"},
    ),
    "notifyd.jump": (
        ("notifyd.terminals.jump",),
        {name: ADAPTED + name for name in ("Destination", "recorded_pane", "locate", "show", "attach_command")},
    ),
    "notifyd.links.commands": (
        (),
        {"explain_failure": f"{ADAPTED}explain_failure", "NEEDS_LOGIN": f"{RETIRED}NEEDS_LOGIN"},
    ),
    "notifyd.links.follower": (
        ("notifyd.links.near_end",),
        {"Follower": f"{ADAPTED}Follower", "CLOCK_SLACK": "notifyd.links.far_clock:SLACK"},
    ),
    "notifyd.links.network": ((), {"Network": f"{ADAPTED}Network"}),
    "notifyd.links.wire": ((), {"Fate": "notifyd.links.wire:FarRequest"}),
    "notifyd.overview": (
        ("notifyd.views.session",),
        {"Standing": "notifyd.views.session:SessionView", "standings": "notifyd.views.session:list_sessions"},
    ),
    "notifyd.presence": (
        ("notifyd.terminals.presence",),
        {name: ADAPTED + name for name in ("watched_panes", "idle_secs")},
    ),
    "notifyd.processes": ((), {"START_TIME_SLACK": "notifyd.liveness:START_TIME_SLACK"}),
    "notifyd.remote": (("notifyd.client.remote",), {}),
    "notifyd.reply": (
        ("notifyd.daemon.operations.replies", "notifyd.model.replies", "notifyd.terminals.keyboard"),
        {"AT_PROMPT": f"{RETIRED}AT_PROMPT"},
    ),
    "notifyd.store.entries": ((), {"COLUMNS": f"{RETIRED}ENTRY_COLUMNS"}),
    "notifyd.store.timelines": ((), {"CLOCK_SLACK": f"{RETIRED}CLOCK_SLACK", "COLUMNS": f"{RETIRED}TIMELINE_COLUMNS"}),
    "notifyd.tmux": (
        ("notifyd.terminals.tmux", "notifyd.terminals.styles"),
        {"is_in_popup": "notifyd.terminals.chooser:is_in_popup"},
    ),
    "notifyd.web.app_routes": ((), {name: f"notifyd.web.app_files:{name}" for name in ("STATIC", "FILE_HEADERS")}),
    "notifyd.web.switch": (("notifyd.daemon.web_switch",), {}),
    "notifyd.why": (("notifyd.views.why",), {}),
}


def _names_of(old_module: str) -> dict[str, object]:
    homes, changed = MOVED[old_module]
    names: dict[str, object] = {}
    for home in reversed(homes):
        names |= {name: value for name, value in vars(import_module(home)).items() if not name.startswith("__")}
    return names | {name: pkgutil.resolve_name(place) for name, place in changed.items()}


def value_of(module: str, name: str) -> object:
    if name == "__all__":
        return [each for each in (*vars(import_module(module)), *MOVED[module][1]) if not each.startswith("_")]
    try:
        return _names_of(module)[name]
    except KeyError:
        raise AttributeError(f"module {module!r} has no attribute {name!r}") from None


class _Loader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(_names_of(module.__name__))


def spec_for(old_module: str) -> ModuleSpec | None:
    return ModuleSpec(old_module, _Loader()) if old_module in MOVED else None
