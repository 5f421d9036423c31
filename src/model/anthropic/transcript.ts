import type { Anthropic } from '@anthropic-ai/sdk';
import { prompt } from '../../core/prompts.ts';
import type { ToolAnswer } from '../conversation.ts';
import type { Tokens } from '../prices.ts';
import { PromptLength } from '../size.ts';
import type { Conversation, Effort } from '../types.ts';
import { wellFormed } from '../well-formed.ts';
import { textBlocks } from './messages.ts';

type Block = Anthropic.ContentBlockParam;
type Turn = { role: 'user' | 'assistant'; content: Block[] };

const BREAKPOINT = { cache_control: { type: 'ephemeral' } } as const;

function resultBlock({ call, result: { text, images = [], isError } }: ToolAnswer): Block {
  const pictures = images.map(
    ({ mediaType, base64 }): Anthropic.ImageBlockParam => ({
      type: 'image',
      source: { type: 'base64', media_type: mediaType, data: base64 },
    }),
  );
  const words = text.trim() === '' ? prompt('model/no-output') : text;
  const content = pictures.length > 0 ? [...textBlocks(text), ...pictures] : words;
  return { type: 'tool_result', tool_use_id: call.id, content, ...(isError && { is_error: true }) };
}

/** A conversation in the API's format. It is append-only: a thinking block's signature covers all earlier content. */
export class Transcript {
  private readonly system: Anthropic.TextBlockParam[];
  private readonly tools: Anthropic.Tool[];
  private readonly turns: Turn[] = [];
  /** The last block of what concurrent conversations have in common. */
  private readonly endOfShared: Block | undefined;
  readonly length = new PromptLength();

  constructor(readonly conversation: Conversation) {
    const { system, tools, history = [], shared, opening } = conversation;
    this.system = wellFormed(textBlocks(system));
    this.tools = wellFormed(
      tools.map(({ name, description, inputSchema }) => ({
        name,
        description,
        input_schema: { ...inputSchema, type: 'object' as const },
      })),
    );
    this.length.add([this.system, this.tools]);
    for (const { role, text } of history) this.append(role, textBlocks(text));
    this.append('user', textBlocks(shared, opening));
    this.endOfShared = shared.trim() === '' ? undefined : this.turns.at(-1)?.content[0];
  }

  private append(role: Turn['role'], blocks: Block[]): void {
    const content = wellFormed(blocks.filter((block) => block.type !== 'text' || block.text.trim() !== ''));
    if (content.length === 0) return;
    this.turns.push({ role, content });
    this.length.add(content);
  }

  appendReply(content: Anthropic.ContentBlock[], used: Tokens): void {
    this.append('assistant', content as Block[]);
    this.length.correct(used);
  }

  appendAnswers(answers: ToolAnswer[], words: string[]): void {
    this.append('user', [...answers.map(resultBlock), ...textBlocks(...words)]);
  }

  request(
    model: string,
    maxTokens: number,
    without: ReadonlySet<string>,
    effort: Effort,
  ): Anthropic.MessageStreamParams {
    const marked = without.has('cache_control') ? new Set() : this.breakpoints();
    const mark = <Kind extends Block>(block: Kind): Kind => (marked.has(block) ? { ...block, ...BREAKPOINT } : block);
    return {
      model,
      max_tokens: maxTokens,
      ...(!without.has('thinking') && { thinking: { type: 'adaptive' } }),
      ...(!without.has('output_config') && { output_config: { effort } }),
      ...(this.system.length > 0 && { system: this.system.map(mark) }),
      ...(this.tools.length > 0 && { tools: this.tools }),
      messages: this.turns.map(({ role, content }) => ({ role, content: content.map(mark) })),
    };
  }

  /** The blocks to mark for caching, four at most. The previous user turn is marked because a cache lookup spans only 20 blocks. */
  private breakpoints(): Set<Block | undefined> {
    const ends = this.turns.filter((turn) => turn.role === 'user').map((turn) => turn.content.at(-1));
    // Writing to the cache costs extra, and a model with only the closing tool rarely needs a second turn.
    const growing = this.tools.length > 1 || ends.length > 1;
    return new Set([this.system[0], this.endOfShared, ...(growing ? ends.slice(-2) : [])]);
  }
}
