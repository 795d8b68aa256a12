"""A very large file is read in batches, and must give the table and the profile that reading it whole does."""

import json

import pytest

from orchestrator.data.readers import profile, stored
from orchestrator.data.readers.tables import batches
from orchestrator.data.readers.tables.reading import Reading

ROWS = 400


def sales(separator=",", day="2025-03-{:02}", amount="{}.25", late=None):
    rows = [[str(n * 7 + 3), day.format(n % 28 + 1), f"shop {n % 5}", amount.format(n % 90), ""] for n in range(ROWS)]
    for column, cell in (late or {}).items():
        rows[ROWS // 2][column] = cell
    return "".join(separator.join(row) + "\n" for row in [["id", "day", "shop", "amount", "remark"], *rows])


def with_subtotals():
    groups = ([n + 1.5, n + 2.25, n + 7] for n in range(ROWS // 4))
    return "shop,amount\n" + "".join(f"a,{a}\nb,{b}\nc,{c}\n,{a + b + c}\n" for a, b, c in groups)


REGULAR = {
    "plain": sales(),
    "german": sales(";", "{:02}.03.2025", "{},25"),
    "title and closing note": f"Sales of March\n\n{sales()}\nSource: the tills of all five shops,,,,\n",
    "a late gap": sales(late={0: ""}),
    "a late fraction": sales(amount="{}", late={3: "0.5"}),
    "a late time": sales(late={1: "2025-03-04 10:30:00"}),
    "a late remark": sales(late={4: " torn "}),
    "a late NA": sales(late={2: "NA"}),
    "long numbers": sales(amount="9007199254740993{:02}"),
    "joined files": sales() + sales(),
}
IRREGULAR = {
    "a late word": sales(late={3: "unknown"}),
    "late leading zeros": sales(late={0: "007"}),
    "a total": sales() + f",,,{sum(n % 90 + 0.25 for n in range(ROWS))},\n",
    "subtotals": with_subtotals(),
    "a short row": sales() + "9,2025-03-01\n" + sales().partition("\n")[2],
}


@pytest.mark.parametrize("name", REGULAR | IRREGULAR)
def test_batches_give_what_the_whole_file_does(name, tmp_path, monkeypatch):
    (file := tmp_path / "sales.csv").write_text((REGULAR | IRREGULAR)[name])
    (cache := tmp_path / "cache").mkdir()
    whole, described = stored.read(str(file), ""), profile.describe(file, cache)
    monkeypatch.setattr(batches, "LARGE_FILE", 0)
    monkeypatch.setattr(batches, "BATCH_BYTES", 2000)

    assert json.dumps(profile.describe(file, cache)) == json.dumps(described)
    assert len(list(cache.iterdir())) == (name in REGULAR)
    assert stored.kept(cache, str(file), "").to_table().to_pylist() == whole.to_pylist()
    if name in REGULAR:
        assert max(map(len, batches.frames(file, Reading()))) < ROWS / 2


def test_a_changed_file_replaces_its_copy(tmp_path):
    (cache := tmp_path / "cache").mkdir()
    for text in ("n\n1\n", "n\n1\n22\n"):
        (file := tmp_path / "t.csv").write_text(text)
        assert stored.kept(cache, str(file), "").count_rows() == text.count("\n") - 1
    assert len(list(cache.iterdir())) == 1
