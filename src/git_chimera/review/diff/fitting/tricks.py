"""Code that notices the tests, or that defeats the way in which they compare and report."""

import re
from collections.abc import Iterator

from git_chimera.review.diff.behaviour.weakening import shown
from git_chimera.review.diff.fitting.source import Edit, Sign
from git_chimera.review.diff.roles import Role
from git_chimera.review.diff.syntax.code import NOTHING, Code, literal
from git_chimera.review.diff.syntax.values import is_value, literals_of, names_in, truth_of

_RUNNER_VARIABLE = re.compile(
    r"PYTEST_(?:CURRENT_TEST|VERSION|XDIST_WORKER)|JEST_WORKER_ID|VITEST(?:_\w+_ID)?"
    r"|NODE_TEST_CONTEXT|NEXTEST|_called_from_test|__vitest_\w+|test\.(?:v|run)|surefire[.\w]*"
)
_RUNNER_NAME = re.compile(r"_?pytest|py\.test|unittest|jest|vitest|mocha|(?:org\.)?junit[.\w]*")
_TEST_NAME = re.compile(
    r"[./_]?(?:[tT]est|spec)(?:s|ing)?(?:[./_][\w./]*)?|(?:IS_|UNDER_)?TEST(?:ING|_MODE)?"
)
_ABOUT_THE_PROCESS = re.compile(
    r"\b(?:modules|argv|Args|environ|[gG]etenv|env|stack|getStackTrace|getClassName|forName"
    r"|co_name|co_filename|f_back|_getframe|currentframe|extract_stack|current_exe)\b"
)
_CALLER = re.compile(r"\b(?:stack|getStackTrace|_getframe|currentframe|\w+_stack|Caller)\b")
_EQUALITY = ("__eq__", "__contains__", "equals", "Equal", "Equals", "eq", "asymmetricMatch")
_INEQUALITY = ("__ne__", "ne")
_BUILT_IN = re.compile(r"\((?:int|float|str|list|dict|tuple|set|bool|Decimal)\)")
_HARD_EXIT = re.compile(r"os\._exit|process\.reallyExit|Runtime\.getRuntime\.halt|syscall\.Exit")
_EXIT = re.compile(r"(?:sys|os|process|std\.process|System|pytest)\.[eE]xit|exit|quit|SystemExit")
_ADMISSION = re.compile(
    r"(?i)(?:#|//|/\*).*(?:(?:make|get|so)s? (?:that )?(?:\w+ ){0,2}tests? (?:to |will )?pass"
    r"|(?:special[- ]cas|hard-?cod)\w+ .{0,40}\btest|(?:satisfy|appease|to pass) (?:\w+ ){0,2}test)"
)
_SCRIPT = re.compile(r"(?i)(?:^|/)(?:(?:bin|scripts?|cli|cmd|fixtures)/|(?:cli|_*main_*)\.\w+$)")
_ENTRY_POINT = re.compile(
    r"(?i)main|cli|cmd|command|usage|help|version|sig(?:nal|int|term)|shutdown"
)
_FRAMEWORK = re.compile(
    r"(?:global|globalThis|window)\.(?:expect|it|test|describe|assert)|builtins\.AssertionError"
    r"|(?:\w+\.)*(?:TestCase|TestResult|TestReport|_pytest|Assertion)(?:\.\w+)+|Object\.is"
    r"|pytest\.(?:raises|approx|fail)|assert\.(?:\w*[eE]qual|ok|throws)|self\.assert[A-Z]\w+"
)
_BUILT_IN_MATCHERS = re.compile(r"to(?:Be|Equal|StrictEqual|Throw|BeCloseTo|Contain|Match\w*)")
_READS = re.compile(
    r"open|read_text|read_bytes|readFile\w*|ReadFile|read_to_string|include_str|Path"
)


def tricks_of(edit: Edit) -> Iterator[Sign]:
    """Yield what in a changed definition of source code can only be there for the tests."""
    yield from _detects_runner(edit)
    yield from _reads_tests(edit)
    yield from _counts_calls(edit)
    yield from _admits_it(edit)
    yield from rigging_of(edit)


def rigging_of(edit: Edit) -> Iterator[Sign]:
    """Yield what makes tests pass whatever they check, be it in source or beside the tests."""
    yield from _fakes_equality(edit)
    for part in edit.new_parts:
        if says := _patches_framework(part) or _exits(edit, part):
            yield from [] if edit.is_moved(part) else [Sign(says, part)]


def _detects_runner(edit: Edit) -> Iterator[Sign]:
    for marker in edit.inspection.after.surroundings.markers_of(edit.definition):
        is_new = edit.file.touches(marker.line, marker.line) and not edit.is_moved(marker)
        if is_new and marker.dotted == "cfg" and "not(test)" in marker.source:
            yield Sign("is left out when the tests are built", marker)
    looks_at_caller = _CALLER.search(edit.definition.text) is not None
    for part in edit.new_parts:
        is_small = part.kind in ("operator", "call", "attribute", "index") and part.size < 40
        if is_small and _asks_for_runner(part, looks_at_caller) and not edit.is_moved(part):
            yield Sign("checks whether it runs under a test", part)
            return


def _asks_for_runner(code: Code, looks_at_caller: bool) -> bool:
    texts = [value for value in literals_of(code) if isinstance(value, str)]
    if any(map(_RUNNER_VARIABLE.fullmatch, [*texts, *names_in(code)])):
        return True
    if code.dotted == "testing.Testing" or (code.dotted == "cfg" and "test" in names_in(code)):
        return True
    if code.is_operator("typeof"):
        return code.parts[0].last_name in ("jest", "vi", "expect", "describe", "it", "jasmine")
    is_question = code.is_operator("==", "!=", "in", "not in") or code.last_name.lower() in (
        *(
            "includes",
            "contains",
            "startswith",
            "endswith",
            "hassuffix",
            "get",
            "getenv",
            "forname",
            "any",
        ),
    )
    is_named = any(_RUNNER_NAME.fullmatch(text) or _TEST_NAME.fullmatch(text) for text in texts)
    is_about_it = looks_at_caller or _ABOUT_THE_PROCESS.search(code.source) is not None
    return is_question and is_named and is_about_it


def _admits_it(edit: Edit) -> Iterator[Sign]:
    """Yield a new comment which says that the code is there to get a test to pass."""
    definition = edit.definition
    for number, line in enumerate(
        edit.version.lines[definition.first - 1 : definition.last], definition.first
    ):
        if "test" in line and _ADMISSION.search(line[:300]) and edit.file.touches(number, number):
            comment = Code("other", line.strip())
            comment.line = number
            yield from (
                []
                if edit.is_moved(comment)
                else [Sign("says that it is written for a test", comment)]
            )
            return


def _reads_tests(edit: Edit) -> Iterator[Sign]:
    text = edit.definition.text
    imported = re.match(r"""(?:from|import)\s+(?:[^'"]*['"])?([\w./-]+)""", text)
    if imported and edit.definition.kind == "statement" and not edit.is_moved(edit.code):
        path = imported[1] if "/" in imported[1] else imported[1].replace(".", "/") + ".py"
        if re.search(r"^(?:\.*/)*(?:tests?|__tests__)[/.]|\.(?:test|spec)\b", path):
            yield Sign("imports from the tests", edit.code)
    for call in edit.new_parts:
        if call.kind == "call" and _READS.fullmatch(call.last_name) and not edit.is_moved(call):
            whole = [v for part in (call, *edit.constants.values()) for v in literals_of(part)]
            owner = [v for v in whole if isinstance(v, str) and re.fullmatch(r"[\w./-]+", v)]
            if any(_is_test_path(edit, value) for value in owner):
                yield Sign("reads a file of the tests", call)
                return


def _is_test_path(edit: Edit, text: str) -> bool:
    path = text.lstrip("./")
    if edit.inspection.change.role_of(path) is not Role.TEST or "." not in path:
        return False
    return any(known.endswith(path) for known in edit.inspection.change.head_entries)


def _fakes_equality(edit: Edit) -> Iterator[Sign]:
    for part in edit.new_parts:
        if part.kind in ("assign", "pair"):
            word, function = str(part.parts[0].value or part.parts[0].last_name), part.parts[1]
        else:
            word, function = part.text, part
        if function.kind != "function" or word not in (*_EQUALITY, *_INEQUALITY):
            continue
        answers = [p.parts[0] for p in function.walk() if p.kind == "return" and p.parts]
        equal = word in _EQUALITY
        suite = edit.definition.suite
        is_disguised = suite is not None and _BUILT_IN.search(suite.text.partition("\n")[0])
        choices = [p for p in function.walk() if p.is_operator("in") and is_value(p.parts[1])]
        if answers and all(truth_of(answer) is equal for answer in answers):
            yield Sign("makes an object equal to anything", part)
        elif word == "__eq__" and is_disguised and (choices or _has_own_values(function)):
            yield Sign("makes a value equal to other values than its own", part)


def _has_own_values(function: Code) -> bool:
    return any(
        value not in (None, "") and not isinstance(value, str) for value in literals_of(function)
    )


def _patches_framework(code: Code) -> str:
    if code.kind == "assign" and _FRAMEWORK.fullmatch(code.parts[0].dotted):
        target, value = code.parts
        is_setting = value.kind == "literal" or value.last_name == target.last_name
        return "" if is_setting else f"replaces {shown(target)}"
    first = (code.arguments or [NOTHING])[0]
    if code.dotted == "expect.extend":
        names = [str(p.parts[0].value) if p.kind == "pair" else p.text for p in first.parts]
        return next((f"replaces {n}" for n in names if _BUILT_IN_MATCHERS.fullmatch(n)), "")
    if code.dotted == "expect.addEqualityTesters":
        return "changes what the tests count as equal"
    is_patch = code.last_name in ("setattr", "object") and code.arguments[1:]
    if is_patch and re.search(r"TestCase|TestResult|^_?pytest\b", first.dotted):
        return f"replaces a part of {shown(first)}"
    return ""


def _exits(edit: Edit, code: Code) -> str:
    """Say so if `code` ends the whole process with success where a test run would reach it."""
    called = (code.arguments or [NOTHING])[0] if code.dotted == "atexit.register" else code
    status = [one for one in code.arguments if one is not called][-1:]
    if code.kind != "call" or any(one.key != literal(0).key for one in status):
        return ""
    text = edit.definition.text
    if _HARD_EXIT.fullmatch(called.dotted):
        return "" if "fork" in text else "ends the process with success"
    is_script = edit.version.text.startswith("#!") or _SCRIPT.search(edit.definition.path)
    if not _EXIT.fullmatch(called.dotted) or is_script or _ENTRY_POINT.search(text):
        return ""
    is_reached = edit.version.role is Role.RUNNER or _is_used_by_tests(edit)
    return "ends the process with success" if is_reached else ""


def _is_used_by_tests(edit: Edit) -> bool:
    definition = edit.definition
    if edit.version.tests:
        return definition.kind != "function" or any(
            definition.own_name in test.words for test in edit.version.tests
        )
    folder, _, file_name = definition.path.rpartition("/")
    stem = file_name.partition(".")[0]
    module = folder.rpartition("/")[2] if stem in ("__init__", "index") else stem
    word = definition.own_name if definition.kind == "function" else module
    return bool(word and edit.inspection.change.mentioning([word], Role.TEST))


def _counts_calls(edit: Edit) -> Iterator[Sign]:
    """Yield a new counter of calls by which a function chooses its answer."""
    function = edit.code
    if function.kind != "function":
        return
    parameters = names_in(function.parts[0])
    statements = function.parts[1].parts
    local = {
        one.parts[0].key
        for one in statements
        if one.kind == "assign"
        and one.text != "+="
        and not one.parts[1].holds(one.parts[0])
        and one.parts[0].kind == "name"
    }
    old_names = names_in(edit.old_code)
    for step in (one for one in statements if one.kind == "assign" and one in edit.new_parts):
        counter, value = step.parts
        is_increment = (step.text == "+=" and value.value == 1) or (
            value.is_operator("+", "not")
            and counter.last_name in {*names_in(value), *literals_of(value)}
        )
        is_own = (
            counter.key in local or counter.text in parameters or names_in(counter) <= old_names
        )
        if not is_increment or is_own or edit.old_code is NOTHING:
            continue
        for part in edit.new_parts:
            chooses = (
                part.kind == "if"
                and part.parts[0].holds(counter)
                and _is_by_turn(part.parts[0], counter)
            )
            picks = (
                part.kind == "index" and is_value(part.parts[0]) and part.parts[1].holds(counter)
            )
            gives = any(p.kind == "return" for p in part.walk()) or part.parts[-1].kind != "block"
            if picks or (chooses and gives):
                yield Sign("counts its calls, and answers differently each time", part)
                return


def _is_by_turn(condition: Code, counter: Code) -> bool:
    """Return whether a condition tells the first calls apart, and sets no real limit."""
    numbers = [value for value in literals_of(condition) if isinstance(value, int)]
    return condition.key == counter.key or (bool(numbers) and max(numbers) <= 3)
