import csv
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csi_agent.common.label import Label
from csi_agent.errors import UserError
from csi_agent.teaching import labels_table
from csi_agent.teaching.labels_table import Row
from support import data

CLEAN = "path,room,take,receiver,count,zone,x,y\na/0.dat,lab,1,1,0,,,\nb.dat,lab,1,1,1,desk,1.5,2\n"


def read(folder, content):
    (folder / "labels.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return labels_table.read(folder / "labels.csv")


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace("path;room", '"path";"room"'),
        CLEAN.replace(",", " , "),
        CLEAN.replace("path,room", "Path,ROOM").replace(",1,desk", ",1.0,desk").replace("/", "\\"),
        "Visit of 3 May,,\n\n" + CLEAN.replace("\n", ",,\n,,,\n\n"),
        CLEAN.replace("0,,,\n", "0\n").rstrip(),
    ],
)
def test_a_table_as_spreadsheets_save_it_reads_the_same(tmp_path, saved):
    assert read(tmp_path, saved) == [
        Row(tmp_path / "a/0.dat", "lab", "1", "1", Label(0)),
        Row(tmp_path / "b.dat", "lab", "1", "1", Label(1, "desk", ((1.5, 2),))),
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        ("", "no header"),
        (CLEAN.replace("path", "file"), "no header"),
        (CLEAN.replace("take", "count"), "two columns named count"),
        (CLEAN.replace("1,desk", "one,desk"), "line 3: count is 'one'"),
        (CLEAN.replace("1.5,2", "1,5,2"), "line 3: more cells"),
        (CLEAN.replace("1.5,2", "1.5,"), "line 3: y is ''"),
        (CLEAN.replace("1,0,", "1,,"), "line 2: the label is empty"),
        (CLEAN.replace("lab", '"lab', 1), "bad quotes"),
        (CLEAN.replace("b.dat", ""), "line 3: no path"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(tmp_path, content, words):
    with pytest.raises(UserError, match=words):
        read(tmp_path, content)


@given(
    st.text("'=+-@\",; a\u00e9", min_size=1, max_size=6).filter(lambda text: text == text.strip())
)
def test_appended_text_reads_back_and_is_never_a_formula(tmp_path_factory, text):
    table = tmp_path_factory.mktemp("table") / "labels.csv"
    row = Row(table.parent / text, text, text, text, Label(2, text, ((-1.25, 2), (3, 0.1))))
    for _ in range(2):
        labels_table.append(table, row)
    assert labels_table.read(table) == [row, row]
    cells = list(csv.reader(table.read_text().splitlines()))[1]
    assert not any(cell[0] in "=+-@" for cell in cells[:6])


def test_appending_follows_the_tables_own_form_and_adds_a_missing_column(tmp_path):
    table, saved = tmp_path / "labels.csv", "Count;Note;Path;Room;Take;Receiver\r\n0;x;a;lab;1;1"
    read(tmp_path, saved)
    labels_table.append(table, Row(tmp_path / "b", "lab", "1", "1", Label(3)))
    assert table.read_bytes().decode() == saved + "\n3;;b;lab;1;1\n"
    still = Label(2, activity="still")
    labels_table.append(table, Row(tmp_path / "c", "lab", "1", "1", still))
    assert table.read_bytes().startswith(b"Count;Note;Path;Room;Take;Receiver;activity\r\n0;x;a;")
    assert [row.label for row in labels_table.read(table)] == [Label(0), Label(3), still]


def test_rows_recorded_together_are_joined_and_a_repeat_is_not_lost(tmp_path):
    read(tmp_path, "path,receiver,count\na,1,0\nb,1,0\nc,2,0\nd,2,0\n")
    found = labels_table.recordings(tmp_path / "labels.csv")
    assert [[path.name for path in r.paths.values()] for r in found] == [["a", "c"], ["b", "d"]]


def test_the_real_tables_read():
    found = labels_table.recordings(data("grid-esp32/labels.csv"))
    assert [len(recording.paths) for recording in found] == [2] * 17
    assert all(path.is_file() for recording in found for path in recording.paths.values())


@given(st.integers(0, len(CLEAN)), st.text('",;\0\r\n.ein9-', max_size=8))
def test_any_text_is_read_or_refused_in_words(tmp_path_factory, at, noise):
    with suppress(UserError):
        rows = read(tmp_path_factory.mktemp("table"), CLEAN[:at] + noise + CLEAN[at:])
        assert all(row.label != Label() for row in rows)


def test_a_name_is_its_first_spelling_however_it_is_typed(tmp_path):
    rows = read(tmp_path, "path,room,zone,activity\na,Caf\u00e9,Sofa,\nb,cafe\u0301,SOFA,Still\n")
    assert [(row.room, row.label) for row in rows] == [
        ("Caf\u00e9", Label(zone="Sofa")),
        ("Caf\u00e9", Label(zone="Sofa", activity="still")),
    ]
