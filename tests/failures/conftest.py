import pytest

GOOD = "id,x,y,label\na,0,0,p\nb,0,1,p\nc,9,9,q\nd,9,8,q\n"


@pytest.fixture
def good(write):
    return write("good.csv", GOOD)


@pytest.fixture
def model(drive, good):
    return drive("kmeans", good, "-k", 2).folder / "model.json"


@pytest.fixture(params=["knn", "knn --train", "kmeans", "cltree", "predict"])
def command(request, good):
    """Each way of giving a table to a driver: the words that go before its path."""
    name = request.param.split()[0]
    if name == "predict":
        return [name, "--model", request.getfixturevalue("model")]
    words = {"knn": ["-k", 1, "--train", good], "knn --train": [good, "-k", 1, "--train"], "kmeans": ["-k", 2]}
    return [name, *words.get(request.param, [])]


@pytest.fixture
def snapshot():
    """All that a folder holds, hidden files included."""
    return lambda folder: {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}
