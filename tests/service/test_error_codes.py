"""The list of error codes agrees with the source."""

import ast

from app.routes.codes import ERROR_CODES
from tests.harness import ROOT

# Only commands, jobs and the start raise the errors in these files, or with these codes.
FILES_BESIDE_HTTP = (
    "app/cli/",
    "app/runtime/installation.py",
    "app/server.py",
    "app/storage/backup_files.py",
    "app/storage/copying.py",
    "app/storage/migrate.py",
    "app/usecases/admin/backups.py",
    "app/usecases/admin/rotation.py",
    "core/training/",
)
CODES_BESIDE_HTTP = {
    "bad_encoder",
    "bad_models",
    "bad_setting",
    "encoder_not_found",
    "interrupted_too_often",
    "missing_program",
    "models_changed",
}


def codes_in(file):
    """The code comes just before the detail: in an error, in a fault, or in a pair of the two."""
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        match node:
            case ast.Call(func, [*_, ast.Constant(str(code)), _]) if is_error(func):
                yield code
            case ast.Call(func, [ast.Constant(str(code)), _, _]) if is_error(func):
                yield code
            case ast.Tuple([ast.Constant(str(code)), detail]) if (
                code.isidentifier() and is_sentence(detail)
            ):
                yield code


def is_error(func):
    return ast.unparse(func).endswith(("Error", "Fault", "__init__"))


def is_sentence(node):
    return isinstance(node, ast.Constant | ast.JoinedStr) and ast.unparse(node)[:-1].endswith(".")


def test_every_code_that_http_can_return_is_listed_and_no_other():
    files = [file for package in ("app", "core") for file in (ROOT / package).rglob("*.py")]
    served = [f for f in files if not f.relative_to(ROOT).as_posix().startswith(FILES_BESIDE_HTTP)]
    assert {code for file in served for code in codes_in(file)} - CODES_BESIDE_HTTP == set(
        ERROR_CODES
    )
