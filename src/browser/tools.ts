import { execa } from 'execa';
import { messageOf, UsageError } from '../core/errors.ts';
import type { Tool } from '../core/tool.ts';
import { type BrowserInstall, INSTALL_PACKAGE } from './install.ts';

interface AllowedTool {
  /** The parameters that a model may give. None names a file. */
  parameters: string[];
  /** The tool can change the page, so its result shows the new one. */
  acts: boolean;
}

const ELEMENT = ['element', 'target'];

/** Playwright MCP's tools that a reviewer may call. None runs code. */
export const ALLOWED_TOOLS = new Map<string, AllowedTool>([
  ['browser_navigate', { parameters: ['url'], acts: true }],
  ['browser_navigate_back', { parameters: [], acts: true }],
  ['browser_click', { parameters: [...ELEMENT, 'doubleClick', 'button', 'modifiers'], acts: true }],
  ['browser_type', { parameters: [...ELEMENT, 'text', 'submit', 'slowly'], acts: true }],
  ['browser_select_option', { parameters: [...ELEMENT, 'values'], acts: true }],
  ['browser_press_key', { parameters: ['key'], acts: true }],
  ['browser_handle_dialog', { parameters: ['accept', 'promptText'], acts: true }],
  ['browser_wait_for', { parameters: ['time', 'text', 'textGone'], acts: true }],
  ['browser_resize', { parameters: ['width', 'height'], acts: true }],
  ['browser_snapshot', { parameters: ['target', 'depth'], acts: false }],
  ['browser_console_messages', { parameters: ['level', 'all'], acts: false }],
  ['browser_network_requests', { parameters: ['static', 'all'], acts: false }],
  ['browser_take_screenshot', { parameters: [...ELEMENT, 'fullPage'], acts: false }],
]);

type ToolDefinition = Omit<Tool, 'run'>;

/** Asks a temporary MCP server for its tools. Listing them starts no browser. */
async function listTools(install: BrowserInstall): Promise<ToolDefinition[]> {
  const { connect } = await import('./connection.ts');
  const options = { cwd: '/', env: {}, extendEnv: false, cleanup: false, buffer: false, reject: false } as const;
  const server = execa(process.execPath, [install.server, '--headless', '--isolated'], options);
  try {
    const { tools } = await (await connect(server)).listTools();
    return [...ALLOWED_TOOLS].map(([name, { parameters }]) => {
      const tool = tools.find((candidate) => candidate.name === name);
      if (!tool) throw new Error(`It has no tool named ${name}.`);
      const { properties = {}, required = [] } = tool.inputSchema;
      const inputSchema = {
        type: 'object',
        properties: Object.fromEntries(Object.entries(properties).filter(([key]) => parameters.includes(key))),
        required: required.filter((key) => parameters.includes(key)),
        additionalProperties: false,
      };
      return { name, description: tool.description ?? name, inputSchema };
    });
  } catch (error) {
    throw new UsageError(
      'browser-unusable',
      `Playwright's MCP server at ${install.server} does not work: ${messageOf(error)}`,
      INSTALL_PACKAGE,
    );
  } finally {
    server.kill('SIGKILL');
  }
}

/** Each run has its own BrowserInstall, so a failure is not cached for a later run. */
const definitions = new WeakMap<BrowserInstall, Promise<ToolDefinition[]>>();

/** The allowed tools as the installed server describes them. */
export function toolDefinitions(install: BrowserInstall): Promise<ToolDefinition[]> {
  const listed = definitions.get(install) ?? listTools(install);
  definitions.set(install, listed);
  return listed;
}
