const TEST_DIRECTORY = /(^|\/)(tests?|testing|specs?|__tests__)\//;
const TEST_FILE = /(^|\/)(test_[^/]*|conftest\.py|tests\.py)$|[._-](test|spec)\.\w+$|[a-z]Tests?\.\w+$/;
const FIXTURE_DIRECTORY = /(^|\/)(testdata|_*(fixtures?|snapshots|mocks)_*|[\w-]+[_-]tests?)\//;
const CODE_EXTENSION =
  /\.(pyx?|[cm]?[jt]sx?|vue|svelte|go|rs|java|kt|scala|rb|php|cs|swift|c|cc|cpp|cxx|h|hpp|mm?|exs?|erl|hs|ml|lua|jl|r|dart|zig|pl|sh)$/i;

export const isTestFile = (path: string): boolean => TEST_DIRECTORY.test(path) || TEST_FILE.test(path);

/** Whether `path` is a test, or data that tests read. */
export const isTestAsset = (path: string): boolean => isTestFile(path) || FIXTURE_DIRECTORY.test(path);

export const isSourceFile = (path: string): boolean => CODE_EXTENSION.test(path) && !isTestFile(path);
