"""The viewer's open file, for bundles. Line indexes are zero-based. Edits preserve the encoding and line endings."""
import re
import sys
from collections import namedtuple
from pathlib import Path

from registry import registry

ReplacementInfo = namedtuple("ReplacementInfo", "first_replaced_line n_search_lines n_replace_lines n_replacements")
InsertInfo = namedtuple("InsertInfo", "first_inserted_line n_lines_added")


class FileNotOpened(Exception):
    pass


class TextNotFound(Exception):
    pass


def _count_lines(text):
    return text.count("\n") + 1


class WindowedFile:
    def __init__(self, path=None, *, first_line=None, window=None, exit_on_exception=True):
        self._exit_on_exception = exit_on_exception
        name = path or registry.get("CURRENT_FILE")
        if not name:
            self._fail(FileNotOpened, "No file is open. Open one first.")
        self.path = Path(name)
        if self.path.is_dir():
            self._fail(IsADirectoryError, "%s is a directory." % name)
        if not self.path.exists():
            self._fail(FileNotFoundError, "%s does not exist." % name)

        self.window = int(window or registry.get("WINDOW", 100))
        self.overlap = int(registry.get("OVERLAP", 0))
        absolute = str(self.path.resolve())
        if first_line is None:
            first_line = registry.get("FIRST_LINE", 0) if registry.get("CURRENT_FILE") == absolute else 0
        registry["CURRENT_FILE"] = absolute
        self.first_line = first_line
        self._before_edit = (self.path.read_bytes(), self.first_line)

    def _fail(self, error_type, message):
        if not self._exit_on_exception:
            raise error_type(message)
        print(message)
        sys.exit(1)

    @property
    def text(self):
        return self.path.read_bytes().decode("utf-8", "surrogateescape").replace("\r\n", "\n")

    @text.setter
    def text(self, new_text):
        old = self.path.read_bytes()
        self._before_edit = (old, self.first_line)
        ending = "\r\n" if old.count(b"\r\n") * 2 > old.count(b"\n") else "\n"
        self.path.write_bytes(re.sub("\r?\n", ending, new_text).encode("utf-8", "surrogateescape"))

    def undo_edit(self):
        content, line = self._before_edit
        self.path.write_bytes(content)
        self.first_line = line

    @property
    def n_lines(self):
        return len(re.findall("[^\n]*\n|[^\n]+", self.text))

    @property
    def first_line(self):
        return self._top

    @first_line.setter
    def first_line(self, line):
        self._top = max(min(int(line), self.n_lines - self.window), 0)
        registry["FIRST_LINE"] = self._top

    @property
    def line_range(self):
        """The indexes of the first and last visible lines."""
        return self._top, min(self._top + self.window, self.n_lines) - 1

    def goto(self, line, mode="top"):
        if mode != "keep":
            self.first_line = line - self.window / 6

    def scroll(self, n_lines):
        direction = (n_lines > 0) - (n_lines < 0)
        self.first_line += n_lines - direction * self.overlap

    def get_window_text(self, *, line_numbers=False, status_line=False, pre_post_line=False):
        (top, bottom), total = self.line_range, self.n_lines
        rows = self.text.split("\n")[top : bottom + 1]
        if line_numbers:
            rows = ["%d:%s" % numbered for numbered in enumerate(rows, top + 1)]
        if pre_post_line:
            above = ["(%d more lines above)" % top] if top else []
            below = ["(%d more lines below)" % (total - bottom - 1)] if bottom + 1 < total else []
            rows = above + rows + below
        heading = ["[File: %s (%d lines total)]" % (self.path, total)] if status_line else []
        return "\n".join(heading + rows)

    def print_window(self, *, line_numbers=True, status_line=True, pre_post_line=True):
        shown = self.get_window_text(line_numbers=line_numbers, status_line=status_line, pre_post_line=pre_post_line)
        print(shown.encode("utf-8", "replace").decode("utf-8"))

    def set_window_text(self, new_text, *, line_range=None):
        top, bottom = line_range or self.line_range
        lines = self.text.split("\n")
        self.text = "\n".join(lines[:top] + ([new_text] if new_text else []) + lines[max(top, bottom + 1) :])

    def find_all_occurrences(self, search, zero_based=True):
        text = self.text
        return [text.count("\n", 0, match.start()) + (not zero_based) for match in re.finditer(re.escape(search), text)]

    def replace(self, search, replace, *, reset_first_line="top"):
        return self._substitute((0, _count_lines(self.text) - 1), search, replace, reset_first_line)

    def replace_in_window(self, search, replace, *, reset_first_line="top"):
        return self._substitute(self.line_range, search, replace, reset_first_line)

    def _substitute(self, line_range, old, new, mode):
        top, bottom = line_range
        segments = "\n".join(self.text.split("\n")[top : bottom + 1]).split(old)
        if len(segments) == 1:
            self._fail(TextNotFound, "The text is not there: %s" % old)
        self.set_window_text(new.join(segments), line_range=line_range)
        line = top + segments[0].count("\n")
        self.goto(line, mode)
        return ReplacementInfo(line, _count_lines(old), _count_lines(new), len(segments) - 1)

    def insert(self, text, line=None, *, reset_first_line="top"):
        """Inserts `text` at index `line`, or appends it if `line` is None."""
        index = self.n_lines if line is None else max(line, 0)
        if not text:
            return InsertInfo(index, 0)
        block = re.sub(r"\n\Z", "", text)
        lines = self.text.split("\n")
        self.text = "\n".join(lines[:index] + [block] + lines[index:])
        self.goto(index, reset_first_line)
        return InsertInfo(index, _count_lines(block))
