import { quoteShell } from "../../sandbox/quote.ts";
import { parseFileDiffs } from "../../workspace/patch.ts";
import { END_MARKER, formatHeredoc, START_MARKER } from "../instance.ts";
import type { SweBenchRow } from "./swe-bench.ts";

interface TestConfig {
  parser: string;
  install?: string;
  test?: string;
  /** Converts a test file's path to the test runner's argument. */
  toTestTarget?: (path: string) => string;
}

const pipInstall = (options: string) => `python -m pip install ${options}`;
const EXPORT_UTF8 = "export LANG=en_US.UTF-8 LANGUAGE=en_US:en LC_ALL=en_US.UTF-8";
const DATA_FILE = /\.(json|png|csv|txt|md|jpe?g|pkl|ya?ml|toml)$/;

function getDjangoConfig(version: number): TestConfig {
  const generateLocale = "sed -i '/en_US.UTF-8/s/^# //g' /etc/locale.gen && locale-gen";
  const legacyInstall = `${EXPORT_UTF8} PYTHONIOENCODING=utf8\npython setup.py install`;
  const editableInstall = version < 4 ? `${generateLocale}\n${EXPORT_UTF8}\n${pipInstall("-e .")}` : undefined;
  return {
    parser: "django",
    install: version < 3 ? legacyInstall : editableInstall,
    test: `./tests/runtests.py --verbosity 2${version === 1.9 ? "" : " --settings=test_sqlite --parallel 1"}`,
    toTestTarget: (path) => path.replace(/^tests\/|\.py$/g, "").replaceAll("/", "."),
  };
}

const TEST_CONFIGS: Record<string, (version: number) => TestConfig> = {
  "astropy/astropy": (version) => ({
    parser: "astropy",
    install: pipInstall("-e .[test] --verbose"),
    test: version < 2 ? "pytest -rA -vv -o console_output_style=classic --tb=no" : undefined,
  }),
  "django/django": getDjangoConfig,
  "marshmallow-code/marshmallow": () => ({ parser: "marshmallow", install: pipInstall("-e '.[dev]'") }),
  "matplotlib/matplotlib": () => ({ parser: "matplotlib" }),
  "mwaskom/seaborn": () => ({ parser: "seaborn", install: pipInstall("-e .[dev]"), test: "pytest --no-header -rA" }),
  "pallets/flask": () => ({ parser: "flask" }),
  "psf/requests": () => ({ parser: "requests", install: pipInstall(".") }),
  "pvlib/pvlib-python": () => ({ parser: "pvlib", install: pipInstall("-e .[all]") }),
  "pydata/xarray": () => ({ parser: "xarray" }),
  "pydicom/pydicom": () => ({ parser: "pydicom" }),
  "pylint-dev/astroid": () => ({ parser: "astroid" }),
  "pylint-dev/pylint": () => ({ parser: "pylint" }),
  "pytest-dev/pytest": () => ({ parser: "pytest" }),
  "pyvista/pyvista": () => ({ parser: "pyvista" }),
  "scikit-learn/scikit-learn": () => ({
    parser: "scikit",
    install: pipInstall("-v --no-use-pep517 --no-build-isolation -e ."),
  }),
  "sphinx-doc/sphinx": () => ({
    parser: "sphinx",
    install: pipInstall("-e .[test]"),
    test: "tox --current-env -epy39 -v --",
  }),
  "sqlfluff/sqlfluff": () => ({ parser: "sqlfluff" }),
  "sympy/sympy": () => ({
    parser: "sympy",
    test: "PYTHONWARNINGS='ignore::UserWarning,ignore::SyntaxWarning' bin/test -C --verbose",
  }),
};

/** Derives the parser and script from `repo` and `version`, for rows that lack `log_parser` and `eval_script`. */
export function inferClassicTests(row: SweBenchRow): { parser: string; script?: string } | undefined {
  const testConfig = row.repo && Object.hasOwn(TEST_CONFIGS, row.repo) && TEST_CONFIGS[row.repo]?.(Number(row.version));
  if (!testConfig) return undefined;
  const { parser, install = pipInstall("-e ."), test = "pytest -rA", toTestTarget = (path) => path } = testConfig;
  if (!row.test_patch || !row.base_commit) return { parser };
  const base = quoteShell(row.base_commit);
  const changes = parseFileDiffs(row.test_patch).filter(({ path }) => path);
  const changedPaths = new Set(changes.flatMap(({ oldPath, path }) => [oldPath, path]));
  const targets = changes.map(({ path }) => path).filter((path) => !DATA_FILE.test(path));
  const lines = [
    "set -uxo pipefail",
    "source /opt/miniconda3/bin/activate",
    "conda activate testbed",
    install,
    // Reverts the prediction's changes to these files, so that only the benchmark's tests run.
    ...Array.from(changedPaths, quoteShell).map(
      (path) => `git checkout ${base} -- ${path} 2>/dev/null || rm -f -- ${path}`,
    ),
    `git apply -v - ${formatHeredoc(row.test_patch)}`,
    `: '${START_MARKER}'`,
    [test, ...targets.map((path) => quoteShell(toTestTarget(path)))].join(" "),
    `: '${END_MARKER}'`,
  ];
  return { parser, script: `${lines.join("\n")}\n` };
}
