"""Linting for bundles that edit Python. Runs the sandbox's flake8, and reports nothing if it is not installed."""
import re
import shlex
import subprocess
from collections import Counter

from registry import registry

_COMMAND = "flake8 --isolated --select=F821,F822,F831,E111,E112,E113,E999,E902 {file_path}"
_FINDING = re.compile(r"^.+?:(\d+):(\d+): (.+)$", re.MULTILINE)


def flake8(file_path):
    if not str(file_path).endswith(".py"):
        return ""
    command = (registry.get("LINT_COMMAND") or _COMMAND).replace("{file_path}", shlex.quote(str(file_path)))
    report = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout
    return report.decode("utf-8", "replace")


def format_flake8_output(
    input_string, show_line_numbers=False, *, previous_errors_string="", replacement_window=None, replacement_n_lines=None
):
    """Lists findings absent from previous_errors_string. Compares messages only, because an edit shifts lines."""
    baseline_counts = Counter(message for _, _, message in _FINDING.findall(previous_errors_string))
    findings = []
    for line, column, message in _FINDING.findall(input_string):
        baseline_counts[message] -= 1
        if baseline_counts[message] < 0:
            findings.append("- line %s col %s: %s" % (line, column, message) if show_line_numbers else "- " + message)
    return "\n".join(findings)
