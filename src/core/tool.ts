export interface ToolResult {
  text: string;
  images?: { mediaType: 'image/png' | 'image/jpeg'; base64: string }[];
  isError?: boolean;
  /** The conversation is over: no later call runs, and no further request is made. */
  ends?: boolean;
}

export interface Tool {
  name: string;
  description: string;
  /** JSON Schema, for an object. */
  inputSchema: Record<string, unknown>;
  run(input: unknown): Promise<ToolResult>;
}

export function refusal(text: string): ToolResult {
  return { text, isError: true };
}
