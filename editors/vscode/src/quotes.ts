// The server puts code between backticks. VS Code shows messages and titles as plain text, so they get quotes.

const PLAIN_TEXT_KEYS = new Set(["message", "title"]);

/** Changes, in place, every message and title within a message of the protocol. */
export function replaceBackticks(value: unknown): void {
  if (typeof value !== "object" || value === null) return;
  if (Array.isArray(value)) {
    value.forEach(replaceBackticks);
    return;
  }
  const fields = value as Record<string, unknown>;
  for (const [key, field] of Object.entries(fields)) {
    if (typeof field !== "string") replaceBackticks(field);
    else if (PLAIN_TEXT_KEYS.has(key)) fields[key] = field.replace(/`([^`\n]+)`/g, "'$1'");
  }
}
