"""A page of the first release stays open through an upgrade, and goes on reading these fields until it is reloaded."""

READ = {
    "overview": "now away muted held sessions stream",
    "session": "id agent project state marker since summary row takes_reply stale snoozed",
    "record": "source header message timestamp",
    "row": "id ts session kind title cwd summary detail cut request tool warning is_plan questions grants",
}


def test_the_first_releases_page_finds_all_that_it_reads_and_can_approve(sandbox, web):
    hook, headers = sandbox.ask(), web.authorised()
    assert hook.id
    overview = web.json("GET", "/api/overview", headers=headers)
    row = web.json("GET", f"/api/rows/{overview['held'][0]}", headers=headers)
    given = {"overview": overview, "session": overview["sessions"][0], "record": overview["stream"][0], "row": row}
    assert [f"{name}.{key}" for name, keys in READ.items() for key in keys.split() if key not in given[name]] == []
    # That page sends neither a deadline nor an Idempotency-Key.
    assert web.json("POST", "/api/decide", {"id": row["request"], "decision": "approve"}, headers)["matched"]
    assert hook.decision == {"behavior": "allow"}
