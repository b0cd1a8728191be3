import { expect, test } from "vitest";
import { render } from "../../src/agent/template.ts";

const variables = {
  yes: true,
  nothing: null,
  n: 3,
  text: "abcdef",
  list: [1, "it's", null],
  map: { a: [false], k: { z: "a, \n b" } },
};

// The expected values are the output of Jinja2 3.1.6.
test.each([
  ["{{yes}} {{nothing}} {{ n == 3 }} {{n}} {{n / 2}} [{{unknown}}]", "True None True 3 1.5 []"],
  ["{{list}} {{map}}", "[1, \"it's\", None] {'a': [False], 'k': {'z': 'a, \\n b'}}"],
  ["{{map|tojson}} {{ 'é<'|tojson }}", '{"a": [false], "k": {"z": "a, \\n b"}} "\\u00e9\\u003c"'],
  ["{{list|tojson(indent=2)}}", '[\n  1,\n  "it\\u0027s",\n  null\n]'],
  [
    "{{text[-3:]}} {{text[-99:]}} {{text[- n // 2:]}} {{text[: n // 2]}} {{list[-9:]|length}} {{text[-0:]}}",
    "def abcdef ef a 3 abcdef",
  ],
  ["{% for x in list[-1:] -%}\n {{ loop.index0 }}{{- x }}\n{%- endfor %}\n", "0None"],
  ["{{ '}}[-1:]' }}{% raw %}{{yes}}{% endraw %}{# {{ #}{{ 'a' if not yes }}", "}}[-1:]{{yes}}"],
  ["{{ {'a': {'b': 1} } }}", "{'a': {'b': 1}}"],
])("%j renders as it does in Python", async (template, expected) => {
  expect(await render(template, variables)).toBe(expected);
});
