import type { ChooserSettings, ReviewerSettings } from "../../agent/strategy-settings.ts";
import { render, type Variables } from "../../agent/template.ts";
import { TextFile } from "../../tools/text-file.ts";
import { listHunkRanges, parseFileDiffs } from "../../workspace/patch.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { formatExcerpt, formatFileTag } from "../excerpt.ts";
import { getExitStatus } from "../strategy.ts";
import type { Attempt, TaskContext } from "./attempt.ts";
import { withPatch } from "./candidate-tests.ts";

/** `edited_filesN` is the patched code with N context lines. It needs a sandbox, so it is built only if referenced. */
export async function buildSubmissionVariables(
  { outcome }: Attempt,
  {
    submission_template,
    max_len_submission: limit,
  }: Pick<ChooserSettings, "submission_template" | "max_len_submission">,
  context: TaskContext,
): Promise<Variables> {
  const truncate = (text: string) =>
    limit > 0 && text.length > limit ? `${text.slice(0, limit).toWellFormed()}\n[the rest is left out]` : text;
  const variables: Variables = { submission: truncate(outcome.textPatch), exit_status: getExitStatus(outcome) };
  const references = [...(submission_template ?? "").matchAll(/edited_files(\d+)/g)];
  if (references.length === 0) return variables;
  return withPatch(outcome.patch, context, async (workspace) => {
    for (const [name, margin] of references)
      variables[name] = await formatEditedFiles(outcome.textPatch, Number(margin), workspace);
    return variables;
  });
}

async function formatEditedFiles(patch: string, margin: number, { shell, root }: Workspace): Promise<string> {
  const sections = [];
  for (const fileDiff of parseFileDiffs(patch)) {
    const { path } = fileDiff;
    const ranges = listHunkRanges(fileDiff);
    const result = await shell.read(`${root}/${path}`);
    if (result.kind !== "file" || ranges.length === 0) continue;
    const file = new TextFile(path, result.bytes);
    sections.push(formatFileTag(path, formatExcerpt(file, ranges, { margin, numbered: true })));
  }
  return sections.join("\n");
}

export async function formatTrajectory(
  { store }: Attempt,
  formatter: ReviewerSettings["traj_formatter"],
): Promise<string> {
  const startsWithAny = (action: string, prefixes: string[]) =>
    prefixes.some((prefix) => action.trim().startsWith(prefix));
  const steps = [];
  let thought = "";
  for (const event of store.log.events) {
    if (event.type === "reply") thought = event.thought;
    if (event.type !== "observation" || startsWithAny(event.action, formatter.filter)) continue;
    steps.push({ thought, response: thought, action: event.action, observation: event.output });
  }
  const firstOutputIndex = formatter.only_show_last_n_output > 0 ? steps.length - formatter.only_show_last_n_output : 0;
  const items = steps.map((step, i_step) => {
    const isHidden = i_step < firstOutputIndex || startsWithAny(step.action, formatter.output_filter);
    const observation = isHidden ? "(left out)" : step.observation;
    return render(formatter.item_template, { ...step, observation, i_step, i_traj: 1 });
  });
  return (await Promise.all(items)).join("\n\n");
}
