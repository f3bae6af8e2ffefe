import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attention_mnist.core.errors import UserError
from attention_mnist.core.fieldwork import read_roster, roster_file

BOTH = [("Ann Lee", "ann@uni.example"), ("Zoë O'Neil", "zoe@uni.example")]
TURNED = [("Lee, Ann", "ann@uni.example"), ("O'Neil, Zoë", "zoe@uni.example")]
NAMES = [("Ann Lee", ""), ("Zoë O'Neil", "")]
BRIGHTSPACE = (
    "OrgDefinedId,Username,Last Name,First Name,End-of-Line Indicator\n"
    "#0900011,#ann@uni.example,Lee,Ann,#\n#0900012,#zoe@uni.example,O'Neil,Zoë,#\n"
)
FORMS = {
    "plain": ("name,email\nAnn Lee,ann@uni.example\nZoë O'Neil,zoe@uni.example", BOTH),
    "Excel": (
        "\ufeffsep=;\r\nPSY 101, autumn;;\r\n;;\r\nE-mail ; Full Name;\r\n"
        "ann@uni.example; Ann\xa0 Lee ;\r\n;;\r\n"
        "mailto:zoe@uni.example;Zoe\u0308 O'Neil;\r\nTotal: 2;;\r\n",
        BOTH,
    ),
    "Canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Quiz 1 (17)\n,,,,,Manual Posting\n"
        "    Points Possible,,,,,10\n"
        '"Lee, Ann",11,900011,ann@uni.example,A,9\n"O\'Neil, Zoë",12,900012,zoe@uni.example,B,8\n'
        '"Student, Test",13,,5d1f0c,A,\n',
        TURNED,
    ),
    "Canvas, with names apart and a login that is no address": (
        "LastName,FirstName,ID,SIS Login ID,Section\n    Points Possible,,,,\n"
        "Lee,Ann,11,ann@uni.example,A\nO'Neil,Zoë,12,zoe@uni.example,A\nEk,Bo,13,bek,A\n",
        [*BOTH, ("Bo Ek", "")],
    ),
    "Brightspace": (BRIGHTSPACE, BOTH),
    "Moodle's page of participants": (
        "First name / Last name\tEmail address\nAnn Lee\tann@uni.example\nZoë O'Neil\tzoe@uni.example",
        BOTH,
    ),
    "Moodle": (
        '"First name",Surname,"ID number",Institution,"Email address"\n'
        "Ann,Lee,,,ann@uni.example\nZoë,O'Neil,,,zoe@uni.example\n",
        BOTH,
    ),
    "German": ("Name;Vorname;E-Mail-Adresse\nLee;Ann;ann@uni.example\nO'Neil;Zoë;zoe@uni.example\n", BOTH),
    "Blackboard": (
        '"Last Name"\t"First Name"\t"Username"\t"Student ID"\t"Availability"\nLee\tAnn\talee\t900011\tYes\n'
        "O'Neil\tZoë\tzoneil\t900012\tYes\nDay_PreviewUser\tSam\tsday_previewuser\t\tYes\n",
        NAMES,
    ),
    "no header": ("Ann Lee,ann@uni.example,Student\nZoë O'Neil,zoe@uni.example,Student\n", BOTH),
    "no header, names apart": ("ann@uni.example\tAnn\tLee\t3\nzoe@uni.example\tZoë\tO'Neil\t3\n", BOTH),
    "a header in another language": ("Nimi;Posti\nAnn Lee;ann@uni.example\nZoë O'Neil;zoe@uni.example", BOTH),
    "names alone": ("Ann Lee\n\nZoë O'Neil\n", NAMES),
    "one column with commas": ("Name\nLee, Ann\nO'Neil, Zoë\n", [("Lee, Ann", ""), ("O'Neil, Zoë", "")]),
    "addresses alone": ("ann@uni.example\nzoe@uni.example;\n", [("", email) for _, email in BOTH]),
    "from a message": ("Ann Lee <ann@uni.example>; Zoë O'Neil <zoe@uni.example>", BOTH),
    "joined files": (
        "name,email\nAnn Lee,ann@uni.example\nname,email\nZoë O'Neil,zoe@uni.example\n"
        "LEE ANN,Ann@uni.example",
        BOTH,
    ),
    "two of one name": (
        "name,email\nAnn Lee,ann@uni.example\nAnn Lee,ann2@uni.example",
        [BOTH[0], ("Ann Lee", "ann2@uni.example")],
    ),
}


def read(folder, content, *parameters):
    (folder / "class.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_roster(folder / "class.csv", parameters)


@pytest.mark.parametrize("form", FORMS)
def test_a_list_is_read_as_people_save_it(tmp_path, form):
    text, people = FORMS[form]
    assert [(each.name, each.email) for each in read(tmp_path, text).members] == people


def test_the_parts_of_a_name_the_id_and_named_parameters_are_kept(tmp_path):
    ann = read(tmp_path, FORMS["Canvas"][0], "section", "wave").members[0]
    assert (ann.first_name, ann.last_name, ann.student_id) == ("Ann", "Lee", "900011")
    assert ann.parameters == {"section": "A"}
    assert read(tmp_path, BRIGHTSPACE).members[0].student_id == "0900011"


@pytest.mark.parametrize("column", ["sis_login_id", "given_name", "netid"])
def test_no_part_of_who_someone_is_can_be_a_parameter(tmp_path, column):
    with pytest.raises(UserError, match="must stay out of the data"):
        read(tmp_path, f"name,student id,{column}\nAnn Lee,900011,ann", column)


def test_whatever_was_passed_over_or_lacking_is_told_by_line(tmp_path):
    notices = read(tmp_path, "Bo Ek,\nAnn Lee,a@uni.example\nAnn Lee,a@uni.example\nCy Ng,n/a\n").notices
    assert [each.rpartition(": ")[2] for each in notices[1:]] == ["line 1.", "line 3.", "line 4."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "lists nobody"),
        ("name,email\n", "lists nobody"),
        ("name\nAnn Lee\nBo Ek\nann lee\n", "lines 2 and 4 have one name"),
        ("name,email\nAnn Lee,a@uni.example\nBo Ek,A@uni.example\n", "lines 2 and 3 have one address"),
        ("name,email\nAnn Lee,ann at uni\n", "line 2: 'ann at uni' is not one e-mail address"),
        ("name,email\nAnn Lee,ann lee@uni.example\n", "not one e-mail address"),
        ("name,email\nLee, Ann,ann@uni.example\n", "line 2: 3 values under 2"),
        ('name,email\n"Ann Lee,ann@uni.example\nBo Ek,bo@uni.example\n', "cut short or damaged"),
        ("name\nZoë\n".encode("cp1252"), "CSV UTF-8"),
        ("name\nAnn\n".encode("utf-16-le"), "CSV UTF-8"),
        ("Ann,Lee,Tuesday\nBo,Ek,Friday\n", "has no header"),
        ("name,student id\nAnn Lee,2.02701E+11\n", "line 2: a spreadsheet has rounded"),
        ("name\n" + "x" * 201, "over 200 characters"),
        ("name\nAa\nBb\nCc\nDd\n", "over 3 people"),
    ],
)
def test_a_list_in_doubt_is_refused_with_its_remedy(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(roster_file, "MOST_PEOPLE", 3)
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(
        st.from_regex(r"[A-ZÖ李][a-zé,;|\"'-]{0,6}x( [A-Z][a-z]{1,4})?", fullmatch=True),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(",;\t|"),
    st.permutations(["name", "email", "grade"]),
)
def test_any_names_come_back_in_any_layout(tmp_path_factory, names, delimiter, columns):
    rows = [{"name": name, "email": f"s{at}@uni.example", "grade": "1,5"} for at, name in enumerate(names)]
    writer = csv.DictWriter(text := io.StringIO(), columns, delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows + rows[:1])
    found = read(tmp_path_factory.getbasetemp(), text.getvalue()).members
    assert [(each.name, each.email) for each in found] == [(row["name"], row["email"]) for row in rows]
