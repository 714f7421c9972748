"""Manifests, folders and zips. No speech is decoded here, so the recordings are stand-ins."""

import struct
import unicodedata
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import SaysoError
from core.evaluation.corpora import files as limits
from core.evaluation.corpora.files import Zip
from core.evaluation.corpora.manifest import Selection, limited_to, load_corpus, read_corpus
from tests.evaluation.corpora import spoken_corpus, written, zipped

ROWS = [
    [f"audio/{number}-{take}.wav", speaker, "porte d'entrée", "enroll" if take < 4 else "probe"]
    for number, speaker in enumerate(["Zoé", "007"])
    for take in (1, 2, 3, 4)
]
HEADER = ["path", "speaker", "phrase", "role"]
AUDIO = {row[0]: b"" for row in ROWS}


def sheet(rows=ROWS, header=HEADER, separator=",", newline="\n"):
    return "".join(separator.join(row) + newline for row in [header, *rows])


PLAIN = sheet()


def read(manifest, audio=AUDIO, **options):
    data = manifest.encode() if isinstance(manifest, str) else manifest
    return read_corpus(Zip(zipped({"phrases.csv": data, **audio})), Selection(**options))


def refusal(reading, *arguments, **options):
    with pytest.raises(SaysoError) as caught:
        reading(*arguments, **options)
    return caught.value


def test_roles_decide_what_enrols_and_what_is_tried():
    corpus = read(PLAIN)
    assert [(take.speaker, take.name) for take in corpus.probes] == [
        ("Zoé", "audio/0-4.wav"),
        ("007", "audio/1-4.wav"),
    ]
    assert [take.name for take in corpus.enrolments[1].takes] == [row[0] for row in ROWS[4:7]]


SAVED_AS = {
    "UTF-8 with a BOM and CRLF": sheet(newline="\r\n").encode("utf-8-sig"),
    "UTF-16 with tabs": sheet(separator="\t", newline="\r\n").encode("utf-16"),
    "Windows-1252 with semicolons": sheet(separator=";").encode("cp1252"),
    "old Mac line ends": sheet(newline="\r"),
    "decomposed accents": unicodedata.normalize("NFD", PLAIN),
    "a title above": "Recordings, spring\n,,,\n" + PLAIN,
    "Excel's sep line": "sep=;\n" + sheet(separator=";"),
    "empty rows and columns": sheet(newline=",,\n") + ",,,,,\n\n",
    "all quoted": sheet([[f'"{cell}"' for cell in row] for row in ROWS]),
    "spaces and capitals": sheet(header=[name.title() for name in HEADER], separator=" , "),
    "Windows paths": PLAIN.replace("audio/", ".\\audio\\"),
    "sorted otherwise": sheet(ROWS[::-1]),
    "other columns": sheet([["x", *row[::-1]] for row in ROWS], ["note", *HEADER[::-1]]),
    "no roles": sheet([row[:3] for row in ROWS], HEADER[:3]),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_manifest_reads_alike_however_it_was_saved(form):
    saved, plain = read(SAVED_AS[form]), read(PLAIN)
    assert (saved.enrolments, saved.probes) == (plain.enrolments, plain.probes)


@pytest.mark.parametrize("name", ["镜境矾策镜境矾策镜境矾策", "محمد علي", "Ærø Łódź", "凳肛竿井"])
def test_utf_8_is_never_taken_for_another_encoding(name):
    assert read(PLAIN.replace("Zoé", name)).probes[0].speaker == name


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ("", "no column named path"),
        (sheet([]), "no rows"),
        (PLAIN.replace("speaker", "person"), "no column named speaker"),
        (PLAIN.replace("role", "phrase"), "two columns named phrase"),
        (zipped({"xl/workbook.xml": b""}), "workbook"),
        (PLAIN.replace("007", "", 1), "Line 6 of the manifest has no speaker"),
        (PLAIN.replace("007", "Bond, J", 1), "Line 6 of the manifest has more cells"),
        (PLAIN.replace("007", "x" * 129), "over 128 characters"),
        (PLAIN.replace("Zoé", "ZOÉ", 1), "Spell them alike"),
        (PLAIN.replace("'", "\u2019", 1), "Spell them alike"),
        (PLAIN.replace("probe", "test", 1), "Line 5 of the manifest has the role 'test'"),
        (sheet([*ROWS, ROWS[0]]), "repeats 'audio/0-1.wav' from line 2"),
        (PLAIN.replace("1-4", "1-5"), "Line 9 of the manifest names 'audio/1-5.wav', which is"),
        (PLAIN.replace("audio/1-4.wav", "../secret.wav"), "which is missing"),
        (PLAIN.replace("probe", "enroll"), "No recording is left"),
        (sheet(ROWS[:4]), "no impostor trials"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_faulty_manifest_is_refused_with_the_cause(manifest, cause):
    assert cause in refusal(read, manifest).detail


def test_reporting_and_tuning_hear_different_speech_and_noises():
    rows = [[f"{split}/{row[0]}", *row[1:], split] for split in ("dev", "test") for row in ROWS]
    noises = {"noise/train/hum.wav": b"", "noise/test/hiss.wav": b""}
    given = sheet(rows, [*HEADER, "split"]), {row[0]: b"" for row in rows} | noises
    for options, split, noise in [({}, "test", "hiss"), ({"tuning": True}, "dev", "hum")]:
        corpus = read(*given, **options)
        assert {take.name.split("/")[0] for take in corpus.probes} == {split}
        assert list(corpus.noises) == [noise]
    assert "Choose one of: dev, test" in refusal(read, *given, split="eval").detail


def test_a_folder_and_its_zip_read_alike_whatever_a_file_manager_added(tmp_path):
    files = {f"{who}/door/{take}.WAV": b"" for who in ("ann", "ben") for take in range(5)}
    clutter = {".DS_Store": b"", "ann/door/._0.WAV": b"", "ann/door/Thumbs.db": b""}
    wrapped = {f"My corpus/{name}": b"" for name in files | clutter} | {"__MACOSX/x/._y": b""}
    folder = load_corpus(written(files | clutter, tmp_path))
    archive = read_corpus(Zip(zipped(wrapped)))
    assert (folder.enrolments, folder.probes) == (archive.enrolments, archive.probes)
    assert [take.name for take in folder.probes][:2] == ["ann/door/3.WAV", "ann/door/4.WAV"]


def test_of_only_three_takes_each_is_left_out_in_turn():
    files = {f"{who}/door/{take}.wav": b"" for who in ("ann", "ben") for take in range(3)}
    corpus = read_corpus(Zip(zipped(files)))
    assert len(corpus.probes) == len(set(corpus.enrolments)) == 6
    assert {len(enrolment.takes) for enrolment in corpus.enrolments} == {2}


def declaring(size, members=1):
    """A zip whose directory states this size for each member, whatever it holds."""
    data = zipped({f"{number}.wav": b"\0" * 12345 for number in range(members)})
    return data.replace(struct.pack("<I", 12345), struct.pack("<I", size))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a zip"),
        (zipped(AUDIO)[:-30], "damaged"),
        (zipped({"../x.wav": b""}), "leads outside"),
        (zipped({"/etc/x.wav": b""}), "leads outside"),
        (zipped({"C:\\x.wav": b""}), "leads outside"),
        (zipped({"a\nb.wav": b""}), "control character"),
        (zipped({"x" * 256: b""}), "characters in one name"),
        (zipped({"a/b.wav": b"", "a\\b.wav": b""}), "twice"),
        (zipped(AUDIO, zipfile.ZIP_BZIP2), "compression"),
        (zipped({str(n): b"" for n in range(limits.MAX_MEMBERS + 1)}, 0), "files and folders"),
        (declaring(limits.MAX_BYTES + 1), "bytes in '0.wav'"),
        (declaring(limits.MAX_BYTES, members=30), "bytes unpacked"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_zip_past_a_limit_is_refused_when_opened(data, cause):
    assert cause in refusal(Zip, data).detail


def test_a_zip_file_past_the_limit_is_not_read(tmp_path):
    path = tmp_path / "corpus.zip"
    with path.open("wb") as file:
        file.truncate(2**40)  # sparse, and more than any memory
    refused = refusal(load_corpus, path)
    path.unlink()
    assert refused.code == "corpus_too_large"


def test_a_manifest_is_not_read_past_its_limit_on_rows(monkeypatch):
    monkeypatch.setattr("core.evaluation.corpora.sheet.MAX_ROWS", len(ROWS))
    assert read(PLAIN).probes
    assert refusal(read, sheet([*ROWS, ROWS[0], ["a faulty row"]])).code == "corpus_too_large"


def test_a_member_larger_than_it_declares_is_not_inflated():
    assert "damaged" in refusal(Zip(declaring(10)).read, "0.wav").detail


def test_decoding_stops_past_the_limit_on_hours():
    corpus = limited_to(read_corpus(Zip(zipped(spoken_corpus(), 0))), hours=5 / 3600)
    first, second = corpus.probes
    assert len(first.load()) == len(first.load()) > 0
    assert refusal(second.load).code == "corpus_too_large"


def damaged(data):
    """Up to four stretches of `data` overwritten, cut out or lengthened."""

    def apply(edits):
        result = bytearray(data)
        for start, length, new in edits:
            result[start : start + length] = new
        return bytes(result)

    place = st.integers(0, len(data))
    overwrite = st.tuples(place, st.just(1), st.binary(min_size=1, max_size=1))
    splice = st.tuples(place, st.integers(0, 8), st.binary(max_size=8))
    return st.lists(overwrite | splice, min_size=1, max_size=4).map(apply)


def assert_read_or_refused(data):
    try:
        archive = Zip(data)
        corpus = read_corpus(archive)
        contents = [archive.read(take.name) for take in corpus.probes]
    except SaysoError as error:
        outcome = error.detail
    else:
        outcome = str(contents)
        assert corpus.enrolments
    assert 0 < len(outcome.encode()) < 2000


@settings(max_examples=400)
@given(damaged(zipped({"phrases.csv": PLAIN.encode(), **AUDIO})))
def test_a_damaged_zip_is_read_or_refused(data):
    assert_read_or_refused(data)


@settings(max_examples=150)
@given(damaged(PLAIN.encode()) | st.text(',;\t"\r\n\0ab/.', max_size=60).map(PLAIN.__add__))
def test_a_damaged_manifest_is_read_or_refused(manifest):
    assert_read_or_refused(zipped({"phrases.csv": manifest, **AUDIO}))
