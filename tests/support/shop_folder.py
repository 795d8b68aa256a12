"""A workspace under the ORCHESTRATOR.yaml of the fixture. Every address and wage here is made up."""

from support.home import TESTS

PRIVATE = ("zq7ann", "zq7bob", "zq7cy", "zq7dee", "wv3host")
_HEAD = "Export,of,the,shop,by,month,now\nmade,on,a,day,by,the,till\norder_id,day,region,status,qty,amt,email\n"
SEPTEMBER = (
    f"{_HEAD}7001,01/09/2026,north,paid,2,10,zq7ann@wv3host.example\n"
    "7002,02/09/2026,south,returned,1,50,zq7bob@wv3host.example\n"
    "7003,03/09/2026,south,test,9,900,zq7cy@wv3host.example\n"
    "7004,04/09/2026,south,paid,3,5,zq7dee@wv3host.example\n"
)
OCTOBER = (
    f"{_HEAD}7005,01/10/2026,north,paid,1,7,zq7ann@wv3host.example\n"
    "7006,02/10/2026,east,test,1,1,zq7cy@wv3host.example\n"
)


def with_folder_file(home):
    files = {
        "ORCHESTRATOR.yaml": (TESTS / "data" / "fixtures" / "folder-file-1.yaml").read_text(),
        "orders_2026-09.csv": SEPTEMBER,
        "orders_2026-10.csv": OCTOBER,
        "refunds.csv": "ref,paid_back\n7002,50\n9998,1\n9999,2\n9999,3\n",
        "hr/wages.csv": "name,wage\nzq7ann,1\n",
    }
    (home.workspace / "hr").mkdir()
    for name, text in files.items():
        (home.workspace / name).write_text(text)
    return home


def edit_folder_file(home, old, new):
    path = home.workspace / "ORCHESTRATOR.yaml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def leaks_in(value):
    return [word for word in PRIVATE if word in str(value).lower()]
