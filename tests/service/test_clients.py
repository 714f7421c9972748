"""Requests as HTTP clients send them, rightly and wrongly."""

import base64
import re
import subprocess

import pytest

from tests.harness import EXAMPLES, audio_bytes, outcome

ACCEPTED = ("accept", None)
INVALID = (422, "invalid_request")
MALFORMED = (400, "malformed_request")
MULTIPART = "multipart/form-data; boundary=edge"
URLENCODED = "application/x-www-form-urlencoded"
END = b"--edge--\r\n"
TAKE = audio_bytes("alice-5")


def part(name, content, options=""):
    head = f'--edge\r\nContent-Disposition: form-data; name="{name}"{options}\r\n\r\n'
    return head.encode() + content + b"\r\n"


ALICE = part("speaker_id", b"alice")
FILE = part("file", TAKE, '; filename="take"')


def post(server, content_type, body, route="/verify"):
    headers = {"Content-Type": content_type} if content_type else {}
    return server.admin.post(route, content=body, headers=headers)


@pytest.mark.parametrize("options", ["", '; filename=""', "; filename*=UTF-8''d%C3%A9but.wav"])
def test_a_file_needs_no_name(lenient, options, speaker_id):
    assert outcome(post(lenient, MULTIPART, ALICE + part("file", TAKE, options) + END)) == ACCEPTED
    takes = b"".join(part("files", audio_bytes(f"bob-{n}"), options) for n in (1, 2, 3))
    body = takes + part("speaker_id", speaker_id.encode()) + END
    assert post(lenient, MULTIPART, body, "/enroll").status_code == 201


NOT_FORMS = {
    "json": ("application/json", b'{"file": "%s"}' % base64.b64encode(TAKE), INVALID),
    "raw": ("audio/wav", TAKE, INVALID),
    "unlabelled": (None, ALICE + FILE + END, INVALID),
    "raw as urlencoded": (URLENCODED, TAKE, INVALID),
    "short raw as urlencoded": (URLENCODED, TAKE[:100], INVALID),
    "multipart as urlencoded": (URLENCODED, ALICE + FILE + END, INVALID),
    "raw as multipart": (MULTIPART, TAKE, MALFORMED),
    "no boundary": ("multipart/form-data", ALICE + FILE + END, MALFORMED),
    "another boundary": ("multipart/form-data; boundary=other", ALICE + FILE + END, MALFORMED),
    "cut off": (MULTIPART, ALICE + FILE, MALFORMED),
}


@pytest.mark.parametrize("route", ["/verify", "/admin/evaluations"])
@pytest.mark.parametrize(("content_type", "body", "refusal"), NOT_FORMS.values(), ids=NOT_FORMS)
def test_any_other_body_is_told_to_be_multipart(lenient, route, content_type, body, refusal):
    response = post(lenient, content_type, body, route)
    assert outcome(response) == refusal
    assert "multipart/form-data" in response.json()["detail"]
    assert not re.search("RIFF|WAVE|UklGR", response.text)


@pytest.mark.parametrize(
    ("content_type", "body", "mistake"),
    [
        (MULTIPART, ALICE + FILE + FILE + END, "`file`: sent 2 times"),
        (MULTIPART, part("speaker_id", b"bob") + ALICE + FILE + END, "`speaker_id`: sent 2 times"),
        (MULTIPART, ALICE + part("audio", TAKE, '; filename="a"') + END, "`audio`: no such field"),
        (MULTIPART, ALICE + part("file", b"take.wav") + END, "-F file=@FILE"),
        (URLENCODED, b"speaker_id=alice&file=take.wav", "-F file=@FILE"),
    ],
    ids=["two files", "two speakers", "wrong name", "a path", "a path, urlencoded"],
)
def test_a_mistake_in_a_form_is_named(lenient, content_type, body, mistake):
    response = post(lenient, content_type, body)
    assert outcome(response) == INVALID
    assert mistake in response.json()["detail"]


def test_json_labelled_as_a_form_is_told_its_type(lenient):
    response = post(lenient, URLENCODED, b'{"scopes": ["verify"]}', "/admin/keys")
    assert outcome(response) == INVALID
    assert "application/json" in response.json()["detail"]


def test_every_route_refuses_an_unknown_query_parameter(lenient):
    for path, methods in lenient.admin.get("/openapi.json").json()["paths"].items():
        for method in methods:
            response = lenient.admin.request(method, re.sub(r"\{\w+\}", "x", path) + "?surprise=1")
            assert outcome(response) == INVALID, (method, path)
            assert "`surprise`: no such query parameter" in response.json()["detail"]


@pytest.mark.parametrize("stray", ["params", "json", "data"])
def test_a_stray_phrase_id_does_not_erase_the_person(lenient, stray):
    response = lenient.admin.request("DELETE", "/speakers/alice", **{stray: {"phrase_id": "pay"}})
    assert outcome(response) == INVALID
    assert lenient.admin.request("GET", "/speakers/alice", json={}).status_code == 200


def test_a_repeated_filter_is_refused(lenient):
    assert outcome(lenient.admin.get("/admin/attempts?speaker_id=a&speaker_id=b")) == INVALID


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("/verify", "POST"),
        ("/admin/keys", "GET, HEAD, POST"),
        ("/speakers/x", "DELETE, GET, HEAD"),
        ("/console/files/main.js", "GET, HEAD"),
    ],
)
def test_a_405_lists_every_method_of_the_path(lenient, path, allowed):
    response = lenient.admin.patch(path)
    assert (outcome(response), response.headers["Allow"]) == ((405, "method_not_allowed"), allowed)


@pytest.mark.parametrize(
    ("route", "options", "expected"),
    [
        ("/verify", ["-F", "speaker_id=alice", "-F", "file=@alice-5.wav"], '"decision":"accept"'),
        ("/admin/evaluations", ["-F", "corpus=@alice-5.wav"], '"code":"bad_corpus"'),
        ("/admin/keys", ["--json", '{"name": "h2c", "scopes": ["verify"]}'], '"name":"h2c"'),
    ],
)
def test_an_offer_of_http2_loses_no_body(lenient, route, options, expected):
    command = [
        "curl",
        "--silent",
        "--http2",
        "--noproxy",
        "*",
        "--oauth2-bearer",
        lenient.admin_key,
    ]
    twice = [lenient.url + route] * 2  # on one connection
    sent = subprocess.run(
        [*command, *options, *twice], cwd=EXAMPLES, capture_output=True, text=True
    )
    assert sent.stdout.count(expected) == 2
    assert "upgrade" not in lenient.log
