def test_an_upload_keeps_the_file_that_it_replaces(serve, home):
    before = (home.workspace / "sales.csv").read_text()
    assert serve("Echo").http.put("/api/uploads/sales.csv?replace=yes", content=b"new").status_code == 201
    assert (home.workspace / "sales.csv").read_text() == "new"
    assert [path.read_text() for path in home.sessions.glob(".replaced/*/sales.csv")] == [before]
