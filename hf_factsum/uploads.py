"""The one way to the Hub: named files, in one commit, with errors that say what to do."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.utils import validate_repo_id

from hf_factsum.errors import InputError

Files = Mapping[str, Path | bytes]
_LOG_IN = "Run `hf auth login`, or set HF_TOKEN, with a token that may write."


def check_repo_id(repo_id: str) -> str:
    try:
        validate_repo_id(repo_id)
    except ValueError as error:
        raise InputError(f"{repo_id!r} is no repo id, such as user/name. {error}") from error
    return repo_id


def public_name(name: str | None) -> str | None:
    """A Hub id as it is, and None for a local path, which is nobody else's business."""
    if not name or Path(name).expanduser().exists():
        return None
    try:
        return check_repo_id(name)
    except InputError:
        return None


@contextmanager
def hub_api(doing: str, token: str | None = None, kept: str = "") -> Iterator[HfApi]:
    """`kept` says what was not lost, should the block fail."""
    if not (token := token or get_token()):
        raise InputError(f"Cannot {doing}: there is no Hugging Face token. {_LOG_IN} {kept}".strip())
    try:
        yield HfApi(token=token)
    except InputError:
        raise
    except Exception as error:  # the client's network errors share no base class across its versions
        status = getattr(getattr(error, "response", None), "status_code", None)
        said = " ".join((getattr(error, "server_message", None) or str(error)).split()).rstrip(".")
        refused = isinstance(error, ValueError) or (status and status < 500)
        cause = (
            f"the Hub refused ({f'{status}: ' if status else ''}{said})." if refused else f"{said}. Try again later."
        )
        advice = f" {_LOG_IN}" if status in (401, 403) else ""
        raise InputError(f"Cannot {doing}: {cause}{advice} {kept}".strip()) from error


def upload(
    api: HfApi, repo_id: str, files: Files, *, repo_type: str = "model", replaces: Sequence[str] = (), **commit: Any
) -> Any:
    """Old files that match a pattern in `replaces` are deleted in the same commit."""
    old = api.list_repo_files(repo_id, repo_type=repo_type, revision=commit.get("revision")) if replaces else []
    stale = [name for name in old if name not in files and any(fnmatch(name, pattern) for pattern in replaces)]
    operations: list[Any] = [
        *map(CommitOperationDelete, stale),
        *(CommitOperationAdd(*file) for file in files.items()),
    ]
    commit["commit_message"] = commit.get("commit_message") or "Upload with hf_factsum"
    return api.create_commit(repo_id, operations, repo_type=repo_type, **commit)
