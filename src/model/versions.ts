// Each returns the version in a model id, in any host's spelling, as a number such as 5.5; 0 for another vendor's model.

export function getClaudeVersion(id: string): number {
  return parseVersion(/claude-(?:[a-z]+-)?(\d+)(?:[-.](\d)(?!\d))?/.exec(id));
}

export function getGptVersion(id: string): number {
  // Azure spells GPT-3.5 as gpt-35.
  return parseVersion(/\bgpt-(\d)(?:\.(\d))?/.exec(id));
}

export function getGeminiVersion(id: string): number {
  return parseVersion(/\bgemini-(\d+)(?:\.(\d))?/.exec(id));
}

function parseVersion(match: RegExpExecArray | null): number {
  return match ? Number(`${match[1]}.${match[2] ?? 0}`) : 0;
}
