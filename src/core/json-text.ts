import { orElse } from './errors.ts';

interface JsonSchema {
  type?: string | string[];
  anyOf?: JsonSchema[];
  oneOf?: JsonSchema[];
  items?: JsonSchema;
  properties?: Record<string, JsonSchema>;
}

function alternativesOf(schema: JsonSchema): JsonSchema[] {
  return (schema.anyOf ?? schema.oneOf)?.flatMap(alternativesOf) ?? [schema];
}

function typeOf(value: unknown): string {
  return value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
}

/**
 * Models sometimes send an array, an object or a number as its JSON text. Such a string is parsed once, where `schema`
 * wants the type that it holds. Anything else is left for validation to refuse.
 */
export function parseJsonText(value: unknown, schema: JsonSchema): unknown {
  const alternatives = alternativesOf(schema);
  const types = alternatives.flatMap(({ type = [] }) => type).map((type) => (type === 'integer' ? 'number' : type));
  if (typeof value === 'string') {
    const parsed: unknown = orElse(() => JSON.parse(value), value);
    const type = typeOf(parsed);
    // Where text is welcome, "2" and "null" are text.
    const isWanted = types.includes(type) && (type === 'array' || type === 'object' || !types.includes('string'));
    return isWanted ? parseJsonText(parsed, schema) : value;
  }
  if (Array.isArray(value)) {
    const anyOf = alternatives.flatMap(({ items }) => items ?? []);
    return value.map((item) => parseJsonText(item, { anyOf }));
  }
  if (typeOf(value) !== 'object') return value;
  return Object.fromEntries(
    Object.entries(value as object).map(([key, field]) => {
      const anyOf = alternatives.flatMap(({ properties }) => properties?.[key] ?? []);
      return [key, parseJsonText(field, { anyOf })];
    }),
  );
}
