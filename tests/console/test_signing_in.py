"""Signing in and out, and what each key is shown."""

import re

from playwright.sync_api import expect

from tests.console.browser import make_key
from tests.harness import eventually


def link_to(server):
    return server.deployment.run("sign-in-link").stdout.strip()


def works(server, key):
    return server.client(key).get("/speakers").is_success


def test_a_link_signs_in_once_and_no_key_that_it_made_outlives_its_use(tab, server):
    link = link_to(server)
    tab.page.goto(link)
    expect(tab.page).to_have_title("Try it · Sayso")
    assert tab.page.url == f"{server.url}/#try"
    first = tab.stored_key()
    assert works(server, first)
    with tab.page.expect_response("**/admin/keys/*"):
        tab.page.goto(link_to(server))
    second = tab.stored_key()
    assert (works(server, first), works(server, second)) == (False, True)

    tab.hold("**/admin/keys/*")
    tab.button("Sign out").click()
    expect(tab.page).to_have_title("Sign in · Sayso")
    tab.sees("not revoked yet")
    tab.page.unroute_all(behavior="ignoreErrors")
    tab.sees("This tab's key is revoked")
    assert not works(server, second)
    tab.page.goto(link)
    tab.sees("This link has been used")


def test_a_key_given_up_during_an_outage_is_revoked_at_the_next_sign_in(tab, server):
    tab.page.goto(link_to(server))
    expect(tab.page).to_have_title("Try it · Sayso")
    key = tab.stored_key()
    tab.page.context.set_offline(True)
    tab.button("Sign out").click()
    tab.sees("not revoked yet")
    assert key not in tab.page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    tab.page.goto("about:blank")
    tab.page.context.set_offline(False)
    assert works(server, key)
    tab.sign_in()
    eventually(lambda: not works(server, key))


def test_only_a_valid_key_with_a_use_for_it_opens_the_console(tab, server):
    tab.visit("admin/keys")
    refusals = {
        "nonsense": "unknown",
        "ключ": "not a key",
        make_key(server, "verify")["key"]: "needs an admin, support or manage key",
    }
    for key, message in refusals.items():
        tab.field("key").fill(key)
        tab.button("Sign in").click()
        expect(tab.page.locator("main .status")).to_contain_text(message)

    admin = make_key(server, "admin")
    tab.sign_in(admin["key"])
    server.admin.delete(f"/admin/keys/{admin['id']}")
    tab.visit("admin/speakers")
    tab.sees("Your key has expired or was revoked.")


def test_a_help_desk_sees_why_tries_failed_and_only_what_it_may_use(tab, server, speaker_id):
    server.enroll(speaker_id).raise_for_status()
    for take in "alice-4", "alice-4", "bob-1", b"no audio":
        server.verify(speaker_id, take)
    refused = []
    tab.page.on("response", lambda reply: reply.status == 403 and refused.append(reply.url))
    tab.sign_in(make_key(server, "support")["key"])
    pages = ["Speakers", "Attempts", "Refused requests"]
    expect(tab.page.get_by_role("navigation").get_by_role("link")).to_have_text(pages)
    tab.field("search").fill(speaker_id)
    tab.page.get_by_role("link", name=speaker_id).click()

    expect(tab.page.locator(".history circle")).to_have_count(3)
    why = ["no audio at all", "voice is not close", "heard before", "match the enrolment"]
    expect(tab.page.locator("td[data-title=Why]")).to_contain_text(why)
    expect(tab.page.locator("td[data-title=SNR]")).to_have_text([re.compile(r"\d+ dB")] * 3)
    expect(tab.page.locator("main button, main .button")).to_have_text(["Unlock", "Suspend"])
    tab.button(f"Suspend {speaker_id}").click()
    tab.page.get_by_label("Reason").fill("A stolen telephone")
    tab.confirm("Suspend")
    expect(tab.page.locator(".lock")).to_contain_text("A stolen telephone")
    assert server.verify(speaker_id, "alice-5").json()["code"] == "suspended"
    tab.button(f"Unlock {speaker_id}").click()
    tab.confirm("Unlock")
    tab.sees("Tries left: 5")

    tab.visit(f"admin/refusals?speaker={speaker_id}")
    expect(tab.page.locator("td code")).to_have_text(["suspended", "unreadable_audio"])
    tab.visit(f"admin/attempts?speaker={speaker_id}")
    expect(tab.page.locator("tbody tr")).to_have_count(3)
    expect(tab.page.locator("tbody select")).to_have_count(0)
    assert refused == []


def test_the_page_is_public_under_a_strict_policy_and_the_docs_load_from_here(tab):
    policy = tab.page.goto("/").headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy
    tab.page.goto("/docs")
    tab.sees("/verify")
