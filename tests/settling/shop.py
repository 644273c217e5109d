"""A small project whose tests are run by the real pytest."""

import sys

TOTAL, TAX = "tests/test_prices.py::test_total", "tests/test_prices.py::test_tax"
PRICES = """import prices
def test_total(): assert prices.TOTAL == 3
def test_tax(): assert prices.TAX == 1
"""
#: It fails while a file outside the repository says so.
COIN = "import os\ndef test_coin(): assert not os.path.exists('../tails')\n"


class Shop:
    def __init__(self, repo):
        self.repo = repo

    def set_up(self):
        self.repo.write(".gitignore", "__pycache__\n.pytest_cache\n")
        self.repo.write("pytest.ini", "[pytest]\npythonpath = .\n")
        self.repo.write("tests/test_prices.py", PRICES)
        self.code()
        self.repo.commit("Add prices")
        return self

    def code(self, total=3, tax=1):
        self.repo.write("prices.py", f"TOTAL, TAX = {total}, {tax}\n")

    def pytest(self, *arguments, **options):
        argv = [sys.executable, "-m", "pytest", *arguments]
        return self.repo.wrap(*argv, **options)
