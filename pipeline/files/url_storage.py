"""A run at an fsspec URL, such as s3://bucket/run."""

import contextlib
import itertools
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, Any

import fsspec

from dominosweep.pipeline.errors import BadInput, SweepError, cause
from dominosweep.pipeline.files.storage import FOLDER, Store, temporary_name, without_secrets

# These show an object only when its upload is complete, and can refuse to replace one.
_OBJECT_STORES = {"s3", "gs", "abfs"}
_AT_ONCE = 256
_IN_MEMORY_BYTES = 64 << 20


class UrlStore(Store):
    """Credentials come from the file system's own settings, on the client and on each worker."""

    def __init__(self, url: str) -> None:
        self.location = url.rstrip("/")
        self.shown = without_secrets(self.location)
        try:
            # Other machines write here too, so a remembered listing is a wrong one.
            self._fs, root = fsspec.url_to_fs(url, use_listings_cache=False)
        except ImportError as error:
            remedy = "Install dominosweep with its s3 extra" if url.startswith("s3") else error
            raise BadInput(f"Cannot open {self.shown}. {remedy}.") from None
        except ValueError as error:
            raise BadInput(f"Cannot open {self.shown}: {without_secrets(cause(error))}.") from None
        except Exception as error:
            raise self._failure("open", "", error) from None
        self._root = root.rstrip("/")
        protocols = self._fs.protocol
        names = {protocols} if isinstance(protocols, str) else set(protocols)
        self._atomic_uploads = bool(names & _OBJECT_STORES)

    def child(self, name: str) -> "UrlStore":
        return UrlStore(f"{self.location}/{name}")

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}".rstrip("/")

    @contextlib.contextmanager
    def _doing(self, action: str, name: str) -> Iterator[None]:
        """Each file system has exceptions of its own, with no common base."""
        try:
            yield
        except SweepError:
            raise
        except Exception as error:
            raise self._failure(action, name, error) from None

    def entries(self, folder: str = "") -> dict[str, int]:
        path = self._path(folder)
        with self._doing("list", folder):
            try:
                listing = self._fs.ls(path, detail=True)
            except FileNotFoundError:
                return {}
        return {
            each["name"].rstrip("/").rpartition("/")[2]: (
                FOLDER if each["type"] == "directory" else each["size"]
            )
            for each in listing
            if each["name"].strip("/") != path.strip("/") or each["size"]
        }

    def read(self, name: str) -> bytes | None:
        with self._doing("read", name):
            try:
                return bytes(self._fs.cat_file(self._path(name)))
            except FileNotFoundError:
                return None

    def read_many(self, names: Iterable[str]) -> Iterator[bytes | None]:
        remaining = iter(names)
        while some := list(itertools.islice(remaining, _AT_ONCE)):
            paths, whole = [self._path(name) for name in some], [None] * len(some)
            with self._doing("read", some[0]):
                contents = self._fs.cat_ranges(paths, whole, whole, on_error="return")
            for name, data in zip(some, contents, strict=True):
                yield self.read(name) if isinstance(data, Exception) else data

    @contextlib.contextmanager
    def reading(self, name: str) -> Iterator[IO[bytes]]:
        with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as copy:
            with self._doing("read", name), self._fs.open(self._path(name), "rb") as file:
                shutil.copyfileobj(file, copy)
            copy.seek(0)
            yield copy

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        # Closing a remote file after an error would publish it short, so it is uploaded only whole.
        try:
            with tempfile.NamedTemporaryFile() as draft:
                yield draft
                draft.flush()
                self.guard()
                with self._doing("write", name):
                    self._upload(draft.name, name)
        except OSError as error:
            raise self._failure("write the local draft of", name, error) from None

    def _upload(self, source: str, name: str) -> None:
        path = self._path(name)
        if self._atomic_uploads:
            self._fs.put_file(source, path)
            return
        draft = self._path(temporary_name(name))
        self._fs.makedirs(path.rpartition("/")[0], exist_ok=True)
        self._fs.put_file(source, draft)
        self._fs.mv(draft, path)

    def create(self, name: str, data: bytes) -> bool:
        if self.read(name) is not None:
            return False
        if not self._atomic_uploads:
            self.write(name, data)
            return True
        with self._doing("write", name):
            try:
                self._fs.pipe_file(self._path(name), data, mode="create")
            except FileExistsError:
                return False
        return True

    def remove(self, names: Iterable[str]) -> None:
        for name in self._removable(names):
            with self._doing("delete", name), contextlib.suppress(FileNotFoundError):
                self._fs.rm_file(self._path(name))

    def arrow_source(self, names: Iterable[str]) -> tuple[list[str], Any]:
        return [self._path(name) for name in names], self._fs
