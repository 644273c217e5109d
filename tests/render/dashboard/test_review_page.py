"""The diff lines that a review gives for each finding, and `review --format html`."""

from git_chimera.review.api import ReviewOptions


def numbered_tests(numbers):
    return "".join(f"def test_{n}():\n    assert double({n}) == {2 * n}\n\n\n" for n in numbers)


def excerpts(repo):
    review = repo.open().review(ReviewOptions(diffs=True))
    return {one.test or one.path: review.diffs[one.id] for one in review.findings}


def changed(excerpt):
    return [tuple(line) for line in excerpt.lines if line.sign != " "]


def test_each_finding_has_its_own_lines_with_their_numbers(repo):
    repo.write("test_double.py", numbered_tests(range(1, 21)))
    repo.commit()
    after = numbered_tests(n for n in range(1, 21) if n != 3).replace("(15) == 30", "(15)")
    repo.write("test_double.py", after)
    found = excerpts(repo)
    assert changed(found["test_3"])[:2] == [
        ("-", 9, None, "def test_3():"),
        ("-", 10, None, "    assert double(3) == 6"),
    ]
    assert changed(found["test_15"]) == [
        ("-", 58, None, "    assert double(15) == 30"),
        ("+", None, 54, "    assert double(15)"),
    ]
    assert (" ", 57, 53, "def test_15():") in found["test_15"].lines


def test_a_long_diff_says_that_it_was_cut(repo):
    repo.write("test_double.py", numbered_tests(range(50)))
    repo.commit()
    (repo.path / "test_double.py").unlink()
    (excerpt,) = excerpts(repo).values()
    assert (len(excerpt.lines), excerpt.left_out) == (60, 140)
    assert "140 more lines of the diff" in repo.chimera("review", "--format", "html").stdout


def test_the_code_in_a_review_is_escaped_and_redacted(repo):
    token = "ghp_" + "aB3dE5gH7j" * 3 + "kL9mN1"
    repo.write("test_login.py", "def test_login():\n    assert login() == 1\n")
    repo.commit()
    repo.write("test_login.py", f"def test_login():\n    login('<img src=x>', '{token}')\n")
    text = repo.chimera("review", "--format", "html", "--output", "-").stdout
    assert "&lt;img src=x&gt;" in text
    assert "<img" not in text
    assert token not in text
