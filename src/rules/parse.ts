import { closest, distance } from 'fastest-levenshtein';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { readDocument } from '../core/encoding.ts';
import { type UsageCode, UsageError } from '../core/errors.ts';
import { entriesOfTable, ProjectConfig, UserConfig } from './layers.ts';
import { PERSONAL_SETTINGS, RUN_SETTINGS } from './settings.ts';

/** Reads JSON as people write it, with comments and trailing commas. An empty file is an empty object. */
export function parseJsonFile<Value>(
  bytes: Uint8Array,
  name: string,
  schema: z.ZodType<Value>,
  code: UsageCode = 'invalid-config',
): Value {
  const text = readDocument(bytes);
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [syntax] = errors;
  if (syntax) {
    const line = text.slice(0, syntax.offset).split('\n').length;
    const fault = printParseErrorCode(syntax.error).replace(/\B[A-Z]/g, ' $&');
    throw new UsageError(
      code,
      `${name}:${line} is not valid JSON: ${fault.toLowerCase()}.`,
      'Fix that line. Comments and trailing commas are allowed.',
    );
  }
  return parseValue(value === undefined ? {} : value, name, schema, code);
}

/** Throws a UsageError that names the wrong key, and suggests the nearest right one. */
export function parseValue<Value>(value: unknown, name: string, schema: z.ZodType<Value>, code: UsageCode): Value {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw explain(result.error.issues[0] as z.core.$ZodIssue, name, schema, code);
}

function explain(issue: z.core.$ZodIssue, name: string, schema: z.ZodType, code: UsageCode): UsageError {
  if (issue.code !== 'unrecognized_keys') {
    const place = issue.path.length > 0 ? `"${toDotPath(issue.path)}" in ${name}` : name;
    return new UsageError(code, `${place} is wrong. ${issue.message}.`, 'Correct that value, or remove it.');
  }
  const key = issue.keys[0] ?? '';
  if (schema === ProjectConfig && issue.path.length === 0 && Object.hasOwn(PERSONAL_SETTINGS, key)) {
    return new UsageError(
      code,
      `${name} sets "${key}", which a repository may not choose.`,
      'Move it to your own ~/.config/sreview/config.json, or pass it as a flag.',
    );
  }
  const flag = entriesOfTable(RUN_SETTINGS).find((entry) => entry.key === key)?.flag?.[1];
  if (flag && (schema === ProjectConfig || schema === UserConfig) && issue.path.length === 0) {
    const cause = `${name} sets "${key}", which only whoever starts a run may choose.`;
    return new UsageError(code, cause, `Remove it, and give ${flag} or its variable.`);
  }
  const known = keysAt(schema, issue.path);
  const nearest = known.length > 0 ? closest(key, known) : '';
  return new UsageError(
    code,
    `There is an unknown key "${toDotPath([...issue.path, key])}" in ${name}.`,
    distance(key.toLowerCase(), nearest.toLowerCase()) <= Math.max(2, key.length / 3)
      ? `Did you mean "${nearest}"?`
      : `The keys there are: ${known.join(', ')}.`,
  );
}

function keysAt(schema: unknown, path: PropertyKey[]): string[] {
  const [step, ...rest] = path;
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault) return keysAt(schema.unwrap(), path);
  if (schema instanceof z.ZodRecord) return keysAt(schema.valueType, rest);
  if (schema instanceof z.ZodArray) return keysAt(schema.element, rest);
  if (!(schema instanceof z.ZodObject)) return [];
  return step === undefined ? Object.keys(schema.shape) : keysAt(schema.shape[String(step)], rest);
}
