"""The phone's app, in a real browser."""

import json
import socket

import pytest
from playwright.sync_api import expect

from tests.support.browser import pair, phone_page
from tests.support.payloads import bash
from tests.support.waiting import until


@pytest.fixture
def page(sandbox, daemon):
    with socket.create_server(("127.0.0.1", 0)) as free:  # a fixed port, so that it is the same after a restart
        sandbox.configure(f"[web]\naddress = '{free.getsockname()[1]}'")
    with phone_page(sandbox) as opened:
        pair(sandbox, opened)
        yield opened


def tap(page, name):
    page.get_by_role("button", name=name, exact=True).first.tap()


def test_claudes_request_is_approved_and_its_turn_is_replied_to(sandbox, page, claude, model):
    sandbox.run("notifyd", "install")
    claude.start().say("Make it", claude.shell("touch made"), "It is made.", "You are welcome.")
    expect(page.get_by_role("article")).to_contain_text("touch made")
    tap(page, "Approve")
    expect(page.get_by_text("It was approved from the web app")).to_be_visible()
    page.get_by_label("Reply").fill("Thanks")
    assert (sandbox.project / "made").exists()
    page.get_by_role("article").get_by_role("button", name="Send").tap()
    expect(page.get_by_role("article").get_by_text("You are welcome.")).to_be_visible()


def test_markup_stays_text_and_a_denial_carries_its_reason(sandbox, page):
    command = "<img src=x onerror=alert(1)> \u202e世界"
    hook = sandbox.ask(**bash(command))
    expect(page.locator("article pre")).to_have_text(command.replace("\u202e", "\\u202e"))
    page.get_by_label("Reason").fill("Not that")
    sandbox.say("<script>x</script>")  # a redraw must not lose the draft
    expect(page.get_by_text("<script>x</script>")).to_be_visible()
    expect(page.get_by_role("button", name="Deny")).to_be_enabled()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert hook.decision == {"behavior": "deny", "message": "Not that"}
    assert page.locator("main img").count() == 0


def test_questions_are_answered_and_a_card_settled_elsewhere_says_so(sandbox, page):
    questions = sandbox.ask("claude/PermissionRequest.AskUserQuestion.multi")
    for label in ("SQLite", "Auth", "Cache"):
        page.get_by_label(label).check()
    tap(page, "Answer")
    assert list(questions.decision["updatedInput"]["answers"].values()) == ["SQLite", "Auth, Cache"]
    sandbox.ask(session="other")
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_visible()
    sandbox.hook("claude/PostToolUse", "other")
    expect(page.get_by_text("It was answered in the terminal.")).to_be_visible()
    expect(page.get_by_role("button", name="Approve", exact=True)).to_have_count(0)


def test_a_plan_is_read_and_sent_back_or_approved(sandbox, page):
    plan = "claude/PermissionRequest.ExitPlanMode"
    first = sandbox.ask(plan, tool_input={"plan": "1. Drop the table"})
    expect(page.get_by_role("article")).to_contain_text("1. Drop the table")
    page.get_by_label("Comment").fill("Back it up first")
    tap(page, "Send back")
    assert first.decision == {"behavior": "deny", "message": "Back it up first"}
    second = sandbox.ask(plan, tool_input={"plan": "1. Back it up"})
    page.get_by_role("article").filter(has_text="1. Back it up").get_by_role("button", name="Approve", exact=True).tap()
    assert second.decision == {"behavior": "allow", "updatedInput": {"plan": "1. Back it up"}}


def test_skip_ends_one_item_and_stop_ends_all(sandbox, ear, page):
    ear.hold()
    last = [sandbox.say(text)["id"] for text in ("one", "two", "three")][-1]
    ear.wait_for(1)
    tap(page, "Skip")
    ear.wait_for(2)
    tap(page, "Stop")
    until(lambda: sandbox.call("status")["last_played_id"] == last)
    assert ear.wait_for(2) == ["done. one", "done. two"]


def test_the_browser_accepts_the_manifest(page):
    manifest = page.context.new_cdp_session(page).send("Page.getAppManifest")
    assert (manifest["errors"], manifest["manifest"]["display"]) == ([], "kStandalone")
    assert page.request.get(manifest["manifest"]["icons"][0]["url"]).body().startswith(b"\x89PNG")


def test_the_switches_the_composer_and_the_filters(sandbox, page):
    sandbox.send("claude/Stop")
    for name in ("Away", "Mute", "Snooze shop for 30 minutes"):
        tap(page, name)
        expect(page.get_by_role("button", name=name)).to_have_attribute("aria-pressed", "true")
    assert sandbox.home.away.exists() and sandbox.home.muted.exists()
    page.get_by_label("Message to the agents").fill("Focus on auth")
    page.locator("#composer button").tap()
    expect(page.locator("#stream li")).to_have_count(2)
    page.get_by_label("Source").select_option("operator")
    expect(page.locator("#stream li")).to_contain_text(["Focus on auth"])
    tap(page, "Switch between dark and light")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_it_shows_a_lost_connection_catches_up_and_obeys_a_revocation(sandbox, page):
    sandbox.run("notifyd", "stop")
    expect(page.get_by_text("Disconnected")).to_be_visible()
    sandbox.hook("claude/Stop")
    expect(page.get_by_role("article")).to_contain_text("All 12 tests pass")
    sandbox.run("notifyd", "web", "--revoke", 1)
    page.get_by_label("Pairing code").fill(sandbox.call("invite")["code"])
    tap(page, "Pair")
    expect(page.get_by_text("Live")).to_be_visible()


def test_the_service_worker_shows_a_push_and_its_link_opens_the_request(sandbox, page):
    sandbox.send("claude/PermissionRequest.Bash")
    sandbox.send("claude/PostToolUse")
    page.context.grant_permissions(["notifications"])
    expect(page.get_by_role("button", name="Turn push on")).to_be_visible()
    devtools, workers = page.context.new_cdp_session(page), []
    devtools.on("ServiceWorker.workerRegistrationUpdated", lambda event: workers.extend(event["registrations"]))
    devtools.send("ServiceWorker.enable")
    until(lambda: page.title() and workers)
    push = json.dumps({"title": "Needs approval", "tag": "1", "data": {"url": "/#row=1"}})
    devtools.send(
        "ServiceWorker.deliverPushMessage",
        {"origin": page.url, "registrationId": workers[0]["registrationId"], "data": push},
    )
    shown = (
        "navigator.serviceWorker.ready.then(each => each.getNotifications()).then(all => all.map(each => each.title))"
    )
    assert until(lambda: page.evaluate(shown)) == ["Needs approval"]
    page.context.service_workers[0].evaluate(
        "registration.getNotifications().then(([notification]) =>"
        " dispatchEvent(Object.assign(new Event('notificationclick'), {notification, waitUntil() {}})))"
    )
    expect(page.locator("#row-1")).to_be_focused()
