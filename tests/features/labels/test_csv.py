import pytest
from affordex.domain.errors import AffordexError
from affordex.features.labels import read_labels
from affordex.features.labels.wordings import read_wordings

HEADER = "file,task,x,y,w,h\n"
CLEAN = HEADER + "a.jpg,Cut,1.5,2,3,4\na.jpg,dig,,,,\nb.jpg,cut,,,,\n"
SAVED = {
    "clean": lambda text: text,
    "byte order mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "semicolons": lambda text: text.replace(",", ";").replace("1.5", "1,5"),
    "tabs": lambda text: text.replace(",", "\t"),
    "capitals": lambda text: text.replace("task", "TASK").replace("file", "File Name"),
    "spaces": lambda text: text.replace(",", " , "),
    "empty rows": lambda text: text.replace("\n", "\n\n,\n"),
    "title": lambda text: "Shed, task list; June\n\n" + text,
    "short rows": lambda text: text.replace(",,,,", ""),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_labels_judge_only_the_pairs_named_however_they_were_saved(write, saved):
    labels = read_labels(write("l.csv", saved(CLEAN)).parent)
    assert labels.photos.select("file_name", "tasks").rows() == [("a.jpg", ["cut", "dig"]), ("b.jpg", ["cut"])]
    assert labels.boxes.rows() == [("a.jpg", "cut", 1.5, 2, 3, 4, "cut", True, False, 12, None)]


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_wordings_are_task_names_however_they_were_saved(write, saved):
    path = write("w.csv", saved("number,task,text\n1,Saw,Cut  Wood\n2,saw,пилить\n"))
    assert read_wordings(path) == [("saw", "cut wood"), ("saw", "пилить")]


def test_a_box_may_have_a_class_and_be_not_preferred(write):
    labels = read_labels(write("l.csv", "file,task,x,y,w,h,class,preferred\na.jpg,cut,1,2,3,4,Spoon,FALSE\n"))
    assert labels.boxes.select("class", "preferred").rows() == [("spoon", False)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,task,x,y,width,height\n", "line 1: no column is named 'w' or 'h'"),
        ("file,task,x,y,w,h,X\n", "line 1: two columns"),
        (HEADER + "\na.jpg,cut,1,2,,\n", "line 3: give all"),
        (HEADER + "a.jpg,cut,1,2,3,NaN\n", "line 2, column 'h': 'NaN'"),
        (HEADER + "a.jpg,cut,1,two,3,4\n", "line 2, column 'y': 'two'"),
        (HEADER + 'a.jpg,cut,"1,234",2,3,4\n', "line 2, column 'x'.*thousands"),
        (HEADER + 'a.jpg,cut,1.234,"2,5",3,4\n', "line 2, column 'x'.*thousands"),
        (HEADER + "a.jpg,,1,2,3,4\n", "line 2, column 'task'"),
        (HEADER + ",cut,1,2,3,4\n", "line 2: the file is missing"),
        (HEADER + "a.jpg,cut, slice,1,2,3,4\n", "line 2: 7 values"),
        (HEADER + 'a.jpg,"cut,1,2,3,4\nb.jpg,cut,1,2,3,4\n', "line 2.*quotation mark"),
        (HEADER + "a.jpg,cut,1,2,3,4\na.jpg,CUT,,,,\n", "line 3.*another row gives a box"),
        ((HEADER + "é.jpg,cut,,,,\n").encode("cp1252"), "line 2.*UTF-8"),
    ],
)
def test_an_error_names_the_file_and_the_line(write, content, message):
    with pytest.raises(AffordexError, match=f"l.csv, {message}"):
        read_labels(write("l.csv", content))


@pytest.mark.parametrize(
    ("content", "message"),
    [("task,words\n", "no column is named 'text'"), ("task,text\n", "no rows"), ("task,text\nsaw,\n", "line 2")],
)
def test_wordings_without_text_are_refused(write, content, message):
    with pytest.raises(AffordexError, match=f"w.csv.*{message}"):
        read_wordings(write("w.csv", content))


def test_a_missing_file_is_a_message(tmp_path):
    with pytest.raises(AffordexError, match=r"w\.csv"):
        read_wordings(tmp_path / "w.csv")
