import { readFileSync } from 'node:fs';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { locateBrowser } from '../../../src/browser/install.ts';
import { renderPage } from '../../../src/report/html/page.ts';
import { hasChromium } from '../../support/programs.ts';
import { aCheck, aFinding, aReport, aRepro } from '../../support/reports.ts';
import { anAddedFile, anEscalation, viewOf } from './views.ts';

describe.skipIf(!hasChromium())('the page in Chromium', () => {
  let browser = null;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: (await locateBrowser(null, process.env)).executable });
  });
  afterAll(() => browser?.close());

  async function open(view, options = {}) {
    const page = await browser.newPage({ offline: true, ...options });
    const complaints = [];
    page.on('console', (message) => complaints.push(message.text()));
    page.on('request', (request) => complaints.push(request.url()));
    await page.setContent(renderPage(view));
    return { page, complaints, texts: (selector) => page.locator(selector).allTextContents() };
  }
  const unfold = (page) => page.$$eval('details', (folds) => folds.map((fold) => fold.toggleAttribute('open', true)));

  test('an escalation has its verdict first, a timeline, findings in place and pictures', async () => {
    const screenshots = new Map([['cart.png', await (await browser.newPage()).screenshot()]]);
    const { page, texts, complaints } = await open(viewOf(anEscalation(), { screenshots }));
    expect(await page.innerText('main > :first-child')).toMatch(/Escalated.*Still blocked after 3 rounds/s);
    expect(await texts('tbody tr:first-child td')).toEqual(['found', 'fixed', 'brought back']);
    expect(await page.innerText('#round-1 .line:has(+ .finding)')).toContain('prices.reduce');
    expect(await texts('#round-1 .runs pre')).toEqual(['0\n', aFinding().repro.after.output]);
    expect(await texts('#round-1 section:last-child pre')).toEqual([
      'You review changes.',
      '\nThe criteria.',
      'The diff.',
    ]);
    expect(await page.$eval('img', (image) => image.decode().then(() => image.naturalWidth))).toBe(1280);
    expect(complaints).toEqual([]);
  });

  test('code is coloured, a fix is a diff, long output is folded, and what was fixed is listed', async () => {
    const output = readFileSync('fixtures/output/node-20-spec.txt', 'utf8');
    const patch = 'diff --git a/a.py b/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-return "<b>"\n+return None # fine\n';
    const repro = aRepro({ expect: 'BUG', after: { exitCode: 1, output } });
    const report = aReport({
      findings: [aFinding({ repro, fix: { status: 'verified', patch } })],
      checks: [aCheck({ status: 'failed', exitCode: 1, output })],
      fixed: [{ id: 'abc', path: 'src/tax.js', title: 'Tax was doubled' }],
    });
    const { page, texts, complaints } = await open(viewOf(report));
    expect(await texts('.patch .line > span')).toEqual(['return "<b>"', 'return None # fine']);
    const colours = await page.$$eval('.patch :is(.k, .s, .c)', (all) => all.map((one) => getComputedStyle(one).color));
    expect(new Set(colours).size).toBe(3);
    expect(await texts('.file > .line .k')).toContain('return');
    const visible = await page.innerText('main');
    expect(visible.match(/3 !== 4|node:internal/g)).toEqual(['3 !== 4', '3 !== 4']);
    expect(visible).toMatch(/Fixed since the last review\s+Tax was doubled/);
    await unfold(page);
    expect(await page.innerText('main')).toContain('node:internal');
    expect(complaints).toEqual([]);
  });

  test('the keyboard leads from the timeline into a folded round', async () => {
    const { page } = await open(viewOf(anEscalation()));
    const finding = page.locator(`#round-3-${aFinding().id}`);
    expect(await finding.isVisible()).toBe(false);
    await page.getByRole('link', { name: 'brought back' }).press('Enter');
    await expect.poll(() => finding.isVisible(), { timeout: 30_000 }).toBe(true);
  });

  test('an unfinished review does not look clean', async () => {
    const { page } = await open(viewOf(aReport({ verdict: 'incomplete', gaps: ['The service failed.'] })));
    expect(await page.innerText('.verdict.warn')).toMatch(/not a pass.*The service failed/s);
    expect(await page.innerText('main')).toContain('was not finished, so there may be some');
  });

  test('markup in any text stays text, and long text fits a phone', async () => {
    const odd = `"'></pre><marquee>\`<marquee>\`\u202e${'w'.repeat(200)}`;
    const enums = ['kind', 'status', 'coverage', 'verdict', 'outcome', 'proof', 'side', 'severity'];
    const spoil = (key, value) => (typeof value === 'string' && !enums.includes(key) ? value + odd : value);
    const view = JSON.parse(JSON.stringify(viewOf(anEscalation(), { task: 'Tidy up.' }), spoil));
    const { page } = await open({ ...view, screenshots: new Map() }, { viewport: { width: 360, height: 700 } });
    await unfold(page);
    expect(await page.locator('marquee').count()).toBe(0);
    expect(await page.innerText('.task')).toContain('</pre><marquee><marquee>\\u202e');
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
  });

  test('it follows the colour scheme, and its policy stops scripts', async () => {
    const { page } = await open(viewOf(aReport()));
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.emulateMedia({ colorScheme: 'dark' });
    expect(await background()).not.toBe(light);
    await expect(page.addScriptTag({ content: 'document.title = "ran"' })).rejects.toThrow('Content Security Policy');
  });

  test('of 300 files only the one with a finding is unfolded, and its lines survive the cut', async () => {
    const lines = (length) => Array.from({ length }, (_, index) => `line ${index + 1}`);
    const files = lines(300).map((_, index) => anAddedFile(`f${index}.js`, lines(index === 299 ? 5000 : 10)));
    const findings = [
      aFinding({ path: 'f299.js', line: 4000, endLine: 4000 }),
      aFinding({ id: 'x', path: 'caller.js' }),
    ];
    const { page, texts } = await open(
      viewOf(aReport({ files, findings }), { rounds: [{ round: 1, files, packets: [] }] }),
    );
    expect(await page.locator('.file').count()).toBe(301);
    expect(await texts('.file[open] > summary .path')).toEqual(['f299.js', 'caller.js']);
    expect(await texts('.line:has(+ .finding) > span')).toEqual(['line 4000']);
    expect(await page.innerText('.file[open]')).toContain('992 lines left out of this page');
    expect(await page.innerText('#round-1-x')).toContain('prices.reduce');
  });
});
