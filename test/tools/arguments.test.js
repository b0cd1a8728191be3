import { expect, test } from "vitest";
import * as z from "zod";
import { checkArguments, isRequired } from "../../src/tools/arguments.ts";
import { bindArguments } from "../../src/tools/text-command.ts";

const createTool = (schema) => ({ name: "probe", description: "", parameters: z.object({ value: schema }) });

test.each([
  ["a default", z.string().default("HEAD"), "1234567", "1234567"],
  ["nullable, then optional", z.string().nullable().optional(), "true", "true"],
  ["optional, then nullable", z.string().optional().nullable(), "null", "null"],
  ["a transform", z.string().transform((text) => text.length), "1234567", 7],
  ["a pipe", z.string().pipe(z.coerce.number()), "1e3", 1000],
  ["readonly", z.string().readonly(), '"a"', '"a"'],
  ["a string literal", z.literal("1"), "1", "1"],
  ["a number literal", z.literal(1), "1", 1],
  ["an enum with a default", z.enum(["1", "2"]).default("1"), "2", "2"],
  ["a union with string", z.union([z.number(), z.string()]), "1.10", "1.10"],
  ["a union of a literal and a number", z.union([z.literal("auto"), z.number()]), "5", 5],
  ["a union of a string and an array", z.union([z.string(), z.array(z.string())]), '["a"]', ["a"]],
  ["a registered id", z.string().meta({ id: "revision" }), "12", "12"],
  ["a number with a default", z.int().default(1), "12", 12],
  ["a boolean with a default", z.boolean().default(false), "True", true],
  ["a required nullable", z.string().nullable(), null, null],
  ["null for an absent value", z.string().default("HEAD"), null, "HEAD"],
])("a parameter with %s keeps its type", (_, schema, value, expected) => {
  expect(checkArguments(createTool(schema), { value })).toEqual({ args: { value: expected } });
});

test.each([
  [z.string(), true],
  [z.string().nullable(), true],
  [z.string().default("a"), false],
  [z.string().optional().nullable(), false],
  [z.string().optional().transform(String), false],
])("isRequired, case %#", (schema, expected) => {
  expect(isRequired(createTool(schema), "value")).toBe(expected);
});

test("a boolean with a default is a flag that takes no value", () => {
  expect(bindArguments(createTool(z.boolean().default(false)), ["--value"])).toEqual({ args: { value: true } });
});
