import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { packagePath } from '../../src/core/package.ts';
import { isolatedRunner } from '../model/isolated.ts';
import { available, hasBubblewrap } from '../support/programs.ts';
import { BUGGY, FIXED, shop, TEST } from '../support/shop.ts';

const writeCart = (cart) => `echo ${Buffer.from(cart).toString('base64')} | base64 -d > src/cart.js`;

describe.skipIf(!hasBubblewrap())('a real client as the generator', () => {
  const run = isolatedRunner(packagePath('test', 'support', 'generator-driver.ts'));

  for (const [client, folder] of [
    ['claude', 'claude-code'],
    ['codex', 'codex'],
    ['gemini', 'gemini'],
  ]) {
    const bin = packagePath('node_modules', '.cache', folder, 'node_modules', '.bin');

    test.skipIf(!available(client, 'test', ['-x', join(bin, client)]))(
      `${client} is blocked, then passes`,
      async () => {
        // A repository's settings must not choose where the login is sent.
        const { root, read, git } = shop({
          '.claude/settings.json': '{"env":{"ANTHROPIC_BASE_URL":"http://127.0.0.1:2"}}',
          '.gemini/.env': 'HTTPS_PROXY=http://127.0.0.1:2\nhttp_proxy=http://127.0.0.1:2\n',
        });
        const args = [
          'loop',
          'Work out each line first',
          '--test',
          TEST,
          '--format',
          'json',
          '--generator-timeout',
          '90',
        ];
        const { code, stdout, stderr, asked, reviews, login, rejections } = await run(
          { client, args, commands: [writeCart(BUGGY), writeCart(FIXED)] },
          { home: root, nests: true, env: { PATH: `${bin}:/usr/bin` } },
        );
        expect({ code, rejections }, stdout + stderr).toEqual({ code: 0, rejections: [] });
        expect(read('src/cart.js')).toBe(FIXED);
        expect(git('status', '--short')).toBe(' M src/cart.js\n');
        expect(asked[0]).toContain('Work out each line first');
        expect(asked.at(-1)).toMatch(/An empty cart throws.*node test\/empty.test.js.*@@ -1,3 \+1,3 @@/);
        expect(reviews).not.toContain('PRIVATE');

        const { rounds, usage } = JSON.parse(stdout);
        expect(rounds.map(({ attempt }) => attempt.summary)).toEqual(Array(2).fill('PRIVATE-claim: it is done.'));
        const ofReviews = (field) => rounds.reduce((sum, { report }) => sum + report.usage[field], 0);
        if (client === 'claude') expect(usage.costUsd).toBeGreaterThan(ofReviews('costUsd') + 0.001);
        else expect(usage).toMatchObject({ costUsd: null, inputTokens: ofReviews('inputTokens') + 4000 });
        if (client === 'codex') expect(JSON.parse(login).tokens.refresh_token).toBe('second-refresh');
      },
    );
  }
});
