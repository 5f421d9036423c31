import { expect, test } from 'vitest';
import { secretsIn } from '../../src/secrets/environment.ts';
import { createMasker, toReport } from '../../src/secrets/masker.ts';
import { noise } from '../support/secrets.ts';

const VALUE = noise(32);

test.each(['SECRET_KEY', 'STRIPE_KEY', 'DB_PASS', 'AWS_BEARER_TOKEN_BEDROCK', 'PGPASSWORD'])('%s is secret', (name) => {
  expect(secretsIn({ [name]: VALUE })).toEqual([VALUE]);
});

test('so are the values of custom headers, and a key that begins with a slash', () => {
  const ANTHROPIC_CUSTOM_HEADERS = `X-Gate: ${VALUE}\nAuthorization: Bearer ${VALUE}2`;
  expect(secretsIn({ ANTHROPIC_CUSTOM_HEADERS, A_KEY: `/${VALUE}` })).toEqual([`/${VALUE}`, VALUE, `${VALUE}2`]);
});

test('words, common passwords, paths and settings are not', () => {
  const words = { POSTGRES_PASSWORD: 'postgres', DB_PASSWORD: 'password123', USE_TOKEN: 'disabled' };
  const others = { SSH_KEY: '/home/someone/key.pem', TOKEN_TTL: '86400000', MONKEY: VALUE, NEXT_PUBLIC_KEY: VALUE };
  expect(secretsIn({ ...words, ...others })).toEqual([]);
});

test('a known value is always masked, but reported only if it looks like a secret', async () => {
  const masker = createMasker(['shop-database', VALUE]);
  expect(toReport(await masker.survey(`shop-database\n${VALUE}`))).toMatchObject([
    { line: 2, kind: 'credential in use' },
  ]);
  expect(masker.hideKnown('shop-database')).toMatch(/^\[masked/);
});
