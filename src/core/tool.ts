import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { parseJsonText } from './json-text.ts';
import { prompt } from './prompts.ts';

export interface ToolResult {
  text: string;
  images?: { mediaType: 'image/png' | 'image/jpeg'; base64: string }[];
  isError?: boolean;
  /** The conversation is over: no later call runs, and no further request is made. */
  ends?: boolean;
  /** For our own record: the project's file that was read, however its path was spelled. */
  file?: string;
}

export interface Tool {
  name: string;
  description: string;
  /** JSON Schema, for an object. */
  inputSchema: Record<string, unknown>;
  /** It is refused after a call that failed in the same turn, whose result the model has not seen yet. */
  needsEarlierCalls?: boolean;
  run(input: unknown): Promise<ToolResult>;
}

export function refusal(text: string): ToolResult {
  return { text, isError: true };
}

/** Cached, because every part of a large change converts the same schemas. */
const converted = new WeakMap<z.ZodType, Record<string, unknown>>();

export function jsonSchemaOf(schema: z.ZodType): Record<string, unknown> {
  const { $schema: _dialect, ...rest } = converted.get(schema) ?? z.toJSONSchema(schema, { io: 'input' });
  converted.set(schema, rest);
  return rest;
}

export function describeIssues(error: z.ZodError): string[] {
  return error.issues.map((issue) => `${toDotPath(issue.path) || 'input'}: ${issue.message}`);
}

/** A tool described by `prompts/tools/NAME.md`, which runs only on input that fits its schema. */
export function defineTool<Input>(
  name: string,
  schema: z.ZodType<Input>,
  run: (input: Input) => Promise<ToolResult>,
  description: string = prompt(`tools/${name}`),
): Tool {
  return {
    name,
    description,
    inputSchema: jsonSchemaOf(schema),
    async run(input: unknown): Promise<ToolResult> {
      const parsed = schema.safeParse(input);
      return parsed.success ? run(parsed.data) : refusal(describeIssues(parsed.error).join('\n'));
    },
  };
}

export async function runTool(tools: Tool[], name: string, input: unknown): Promise<ToolResult> {
  const tool = tools.find((candidate) => candidate.name === name);
  if (tool) return tool.run(parseJsonText(input, tool.inputSchema));
  return refusal(
    prompt('model/tool-errors#unknown-tool', { name, tools: tools.map((known) => known.name).join(', ') }),
  );
}
