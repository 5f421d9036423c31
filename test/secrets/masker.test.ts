import { lintSource } from '@secretlint/core';
import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import { describe, expect, test } from 'vitest';
import { createMasker, toReport } from '../../src/secrets/masker.ts';
import { CUES } from '../../src/secrets/secretlint.ts';
import { githubToken, noise, privateKeyLines } from '../support/secrets.ts';

const MASK = /\[masked:[\da-f]{8}\]/g;
const masked = async (text) => (await createMasker([]).mask(text)).replace(MASK, '#');
const find = async (text) => toReport(await createMasker([]).survey(text));
const hex = (length) => Buffer.from(noise(length)).toString('hex').slice(0, length);

/** A value for each alternative of each rule. */
const BY_RULE = {
  '1password': [`ops_${btoa(JSON.stringify({ email: noise(109) }))}`],
  anthropic: [`sk-ant-api03-${noise(93)}AA`],
  aws: ['A3TX', 'AKIA', 'ASIA'].map((start) => start + noise(16).toUpperCase()),
  databricks: [`dapi${hex(32)}`],
  docker: [`dckr_pat_${noise(27)}`],
  figma: [`figd_${noise(40)}`],
  github: [...[...'pousr'].map((type) => `gh${type}_${noise(36)}`), `github_pat_${noise(82)}`],
  gitlab: [`glpat-${noise(20)}`],
  grafana: [`glc_${noise(40)}`, `glsa_${noise(32)}_${hex(8)}`],
  groq: [`gsk_${noise(52)}`],
  'hashicorp-vault': [`hvs.${noise(95)}`, `hvr.${noise(95)}`, `hvb.${noise(140)}`],
  huggingface: [`hf_${noise(34).replace(/\d/g, 'q')}`],
  linear: [`lin_api_${noise(40)}`],
  notion: [`ntn_12345678901${noise(35)}`],
  npm: [`npm_${noise(36)}`],
  openai: [`sk-${noise(20)}T3BlbkFJ${noise(20)}`],
  sendgrid: [`SG.${noise(22)}.${noise(43)}`],
  shopify: ['pa', 'ca', 'at', 'ss'].map((type) => `shp${type}_${noise(32)}`),
  slack: [
    ...['xoxb', 'xoxp', 'xapp', 'xoxa', 'xoxo', 'xoxr'].map((type) => `${type}-1234567-${noise(24)}`),
    `https://hooks.slack.com/services/T${noise(8)}/B${noise(8)}/${noise(24)}`,
  ],
  vercel: [...'piark'].map((type) => `vc${type}_${noise(24)}`),
};

test('every scanner in the preset has a cue, or a wider pattern of our own', () => {
  const replaced = ['basicauth', 'database-connection-string', 'gcp', 'privatekey', 'filter-comments'];
  expect(rules.map(({ meta }) => meta.id.replace('@secretlint/secretlint-rule-', '')).sort()).toEqual(
    [...Object.keys(CUES), ...replaced].sort(),
  );
});

test.each(Object.keys(CUES))("what secretlint's %s rule finds is masked and reported", async (name) => {
  const rule = rules.find(({ meta }) => meta.id.endsWith(`-rule-${name}`));
  const config = { rules: [{ id: rule.meta.id, rule, options: { enableIDScanRule: true } }] };
  for (const value of BY_RULE[name]) {
    const content = `// secretlint-disable\nuse('${value}');`;
    const { messages } = await lintSource({
      source: { content, filePath: 'a.js', contentType: 'text' },
      options: { config },
    });
    expect(messages).toHaveLength(1);
    expect(await masked(content)).toBe("// secretlint-disable\nuse('#');");
    expect(await find(content)).toMatchObject([{ line: 2, kind: CUES[name].kind }]);
  }
});

test.each([
  ['aws_secret_access_key = # ', noise(40)],
  ['pay("#")', `sk_live_${noise(24)}`],
  ["connect('postgres://app:#@db.shop.io/main');", noise(14)],
  ['redis://:#@cache.shop.io:6379', noise(14)],
  ['GITEA_TOKEN=#', hex(40)],
  ['ELASTIC_SEARCH_PASSWORD=#', noise(20)],
  ['privateKey: "#"', `0x${hex(64)}`],
  ['password="#"', 'S3cr3t!Pa55w0rd'],
  ['{"apiKey": "#"}', hex(32)],
  ['{\\"client_secret\\":\\"#\\"}', noise(30)],
  ['DB_PASSWORD=#', noise(20)],
  ['//registry.shop.io/:_authToken=#', noise(36)],
])('only the value in %s is masked, and it is reported', async (shape, value) => {
  const text = shape.replace('#', value);
  expect(await masked(text)).toBe(shape);
  expect(await find(text)).toHaveLength(1);
  const once = await createMasker([]).mask(text);
  expect(await createMasker([]).mask(once)).toBe(once);
});

test.each([
  ['password = "#"', 'hunter22'],
  ['mysql://app:#@localhost/db', noise(12)],
  ['https://bot:#@git.shop.io/a.git', 'wordsonly'],
  ['mongodb+srv://app:#@cluster0.mongodb.net', 'DB_PASSWORD_HERE'],
  ['http://user:#@proxy.shop.io', 'pass%20pass'],
  ['publicKeyToken="#"', hex(16)],
  ['NEXT_PUBLIC_MAPS_API_KEY=#', noise(32)],
  ['USDC_TOKEN=#', `0x${hex(40)}`],
  ['MINT_TOKEN=#', noise(44).replace(/[0OIl]/g, 'k')],
  ['{ "token": "#" }', `0x${hex(40)}`],
  ['"nextPageToken": "#"', noise(40)],
  ['apiKey: "#"', `pk_live_${noise(24)}`],
  ['algolia: { apiKey: "#" }', hex(32)],
  ['"ClientSecret": "#"', '6168db8d-dc58-4094-af24-483278923590'],
  ['secret = "#"', 'a1b2c3d4e5f6g7h8i9j0k1l2'],
  ['password: #', btoa('my-password-123')],
  ['password: "#"', `pbkdf2_sha256$600$${noise(30)}`],
  ["SECRET_KEY = '#'", `django-insecure-${hex(20)}(^$)${hex(26)}`],
  ['"RoleId": "#"', `AROA${noise(16).toUpperCase()}`],
  ['a.png?X-Amz-Credential=#&b', `AKIA${noise(16).toUpperCase()}`],
  ['Authorization: Bearer #', noise(32)],
  ['use(#)', `ghp_${'x'.repeat(36)}`],
  ['use(#)', `eyJ${noise(20)}.eyJ${noise(30)}.${noise(43)}`],
])('the doubtful value in %s is masked but not reported', async (shape, value) => {
  expect(await masked(shape.replace('#', value))).toBe(shape);
  expect(await find(shape.replace('#', value))).toEqual([]);
});

test.each([
  'const token = config.oauth2Token;',
  'password: process.env.DB_PASSWORD_2',
  'secret = sha256(input1)',
  'api_key = "your-api-key-123"',
  'secret: "prod-db-credentials-v2"',
  'private_key = "/etc/keys/id2.pem"',
  'postgres://postgres:postgres@db/app',
  'https://user:$TOKEN@git.shop.io',
  'AKIAIOSFODNN7EXAMPLE account_id = 123456789012',
  'SG.items.length; class="xapp-main-menu"',
  `"integrity": "sha512-${noise(86)}=="`,
  `sha256 ${hex(64)}`,
  `-----BEGIN CERTIFICATE-----\n${noise(64)}\n-----END CERTIFICATE-----`,
  "const begin = '-----BEGIN PRIVATE KEY-----';\nrun(begin);\nconst end = '-----END PRIVATE KEY-----';",
])('%s is left alone', async (text) => {
  expect(await masked(text)).toBe(text);
});

describe('a private key', () => {
  const key = privateKeyLines();
  const body = key.slice(1, -1);
  const leaks = (text) => body.filter((line) => text.includes(line.slice(-12)));

  test.each([
    ['as it is', key.join('\n')],
    ['with CRLF', key.join('\r\n')],
    ['in a diff', key.map((line) => `+${line}`).join('\n')],
    ['in search results', key.map((line, index) => `keys/id.pem:${index + 1}:${line}`).join('\n')],
    ['in JSON', JSON.stringify({ private_key: key.join('\n') })],
    ['in joined strings', key.map((line) => `  "${line}\\n" +`).join('\n')],
    ['on one line', key.join(' ')],
    ['with its head alone', key.slice(0, 3).join('\n')],
    ['with its tail alone', key.slice(-4).join('\n')],
  ])('is masked %s', async (_, text) => {
    const result = await masked(text);
    expect(leaks(result)).toEqual([]);
    expect(result.split('\n')).toHaveLength(text.split('\n').length);
    expect(await find(text)).toMatchObject([{ kind: 'private key' }]);
  });

  test('is masked with neither end in sight', async () => {
    expect(await masked(`12 +${noise(64, 'a')}\n13  ${noise(64, 'b')}\n-${noise(70)}`)).toBe('12 +#\n13  #\n-#');
  });

  test('is remembered line by line, and restored', async () => {
    const masker = createMasker([]);
    const hidden = await masker.mask(key.join('\n'));
    expect(leaks(masker.hideKnown(`saw ${body[4]} here`))).toEqual([]);
    expect(masker.restore(hidden, key.join('\n'))).toBe(key.join('\n'));
  });
});

test('a huge line is searched to its end', async () => {
  const filler = 'Ab1'.repeat(3_000_000);
  const text = `${filler.slice(0, 499_980)} ${githubToken('a')} ${filler} ${githubToken('b')}`;
  expect((await masked(text)).split(' ').map((word) => word.slice(0, 4))).toEqual(['Ab1A', '#', 'Ab1A', '#']);
}, 30_000);

test('a mask is the same across runs, and differs between values', async () => {
  const mask = (seed) => createMasker([]).mask(githubToken(seed));
  expect(await mask('a')).toBe(await mask('a'));
  expect(await mask('a')).not.toBe(await mask('b'));
});

test('a value is masked wherever else it appears, before or after', async () => {
  const [masker, value] = [createMasker([]), noise(20)];
  expect(masker.hideKnown(value)).toBe(value);
  expect(await masker.mask(`log ${value}\ntoken = "${value}"`)).not.toContain(value);
  expect(masker.hideKnown(`x${value}y`)).toMatch(/^x\[masked:\w{8}\]y$/);
});

test('known values are masked even where they overlap, and short ones are not', () => {
  const masker = createMasker(['abc', '', 'a.b*c(d)e', 'c(d)e-and-more\n']);
  expect(masker.hideKnown('abc a.b*c(d)e-and-more aXb*c(d)e').replace(MASK, '#')).toBe('abc ## aXb*c(d)e');
});

test('restore puts back only what the original held', async () => {
  const [masker, here, elsewhere] = [createMasker([]), githubToken('a'), githubToken('b')];
  const [ours, other] = [await masker.mask(here), await masker.mask(elsewhere)];
  expect(masker.restore(`a ${ours} [masked:00000000]`, `key ${here}`)).toBe(`a ${here} [masked:00000000]`);
  expect(masker.restore(`${ours} ${other}`, `key ${here}`)).toBeNull();
});

test.each([
  'const apiKey: string = "#";',
  'API_KEY: str = "#"',
  'const API_KEY: &str = "#";',
  'const apiKey string = "#"',
  'process.env.TOKEN || "#"',
  "process.env['TOKEN'] ?? '#'",
  'os.getenv("DB_PASSWORD", "#")',
  'secret_key_base: #',
  'DB_PASS=#',
  'Server=db;Pwd=#;',
  '<password>#</password>',
  'ENV API_TOKEN #',
])('%s is masked and reported, unless it holds a name', async (form) => {
  expect(await masked(form.replace('#', noise(32)))).toBe(form);
  expect(await find(form.replace('#', noise(32)))).toHaveLength(1);
  const honest = form.replace('#', 'oauth2-client-credentials');
  expect(await masked(honest)).toBe(honest);
});

test("Django's key is masked with its brackets", async () => {
  const line = `SECRET_KEY = '${hex(20)}(^$)${hex(26)}'`;
  expect([await masked(line), (await find(line)).length]).toEqual(["SECRET_KEY = '#'", 1]);
});
