import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, it } from 'vitest';
import type { Report } from '../../src/report/report.ts';
import { finding } from '../../src/rules/finding.ts';
import { launchBrowser } from '../support/browser.ts';
import { tempDir } from '../support/index.ts';
import { describeWith } from '../support/suite.ts';
import {
  entry,
  OUTLOOK_SAMPLES,
  rehearsalQuoting,
  rehearsed,
  rendered,
  report,
  reportQuoting,
  riskOf,
} from '../unit/report/fixtures.ts';

const SMALL = report([
  entry({ name: 'web' }),
  entry({ name: 'cart', status: 'waiting' }),
  entry({
    name: 'agent',
    kind: 'DaemonSet',
    namespace: 'edge',
    findings: [
      finding('rollout-stalled', 'Stuck on node-3.'),
      finding('sleep-no-room', 'No room.'),
      finding('surge-quota', 'Quota.'),
    ],
  }),
]);

describeWith(['chromium'], 'the HTML report', () => {
  let browser: Browser;
  let page: Page;
  /** Errors, refusals by the content policy, dialogs, and requests for anything but the page. */
  let faults: string[];

  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser?.close());
  afterEach(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });

  async function visit(source: Report, options = {}): Promise<void> {
    const url = pathToFileURL(join(tempDir({ 'report.html': await rendered(source, 'html') }), 'report.html')).href;
    faults = [];
    page = await browser.newPage(options);
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => faults.push(message.text()));
    page.on('dialog', (dialog) => faults.push(dialog.message()));
    page.on('request', (request) => request.url().startsWith(url) || faults.push(request.url()));
    await page.goto(url);
  }
  async function open(source: Report, options = {}): Promise<void> {
    await visit(source, options);
    for (const fold of await page.locator('.fold > summary').all()) await fold.click();
  }
  const names = () => page.locator('.who b').allTextContents();

  it('names what to act on, and folds the rest until a key or a link asks for it', async () => {
    await visit(report([...SMALL.workloads, ...OUTLOOK_SAMPLES]));
    expect(await page.locator('.actions b').allTextContents()).toEqual([
      'Deployment/paused',
      'Deployment/single',
      'DaemonSet/agent',
      'DaemonSet/agent',
    ]);
    expect(await page.innerText('main')).not.toMatch(/cart|By rule/);
    await page.keyboard.press('/');
    await page.keyboard.type('cart');
    await page.reload();
    expect(await page.innerText('main')).toContain('cart');
  });

  it('lists the gravest first, and filters by each menu and by words', async () => {
    await open(SMALL);
    expect(await names()).toEqual(['agent', 'web', 'cart']);
    for (const [menu, value, expected] of [
      ['namespace', 'shop', ['web', 'cart']],
      ['kind', 'DaemonSet', ['agent']],
      ['status', 'waiting', ['cart']],
      ['level', 'error', ['agent']],
      ['code', 'surge-added', ['web', 'cart']],
    ] as const) {
      await page.selectOption(`[name=${menu}]`, value);
      expect(await names()).toEqual(expected);
      await page.click('#clear');
    }
    await page.fill('[name=search]', 'SHOP deployment/c');
    expect(await names()).toEqual(['cart']);
    await page.selectOption('[name=kind]', 'DaemonSet');
    expect(await page.textContent('#rows')).toBe('No workload matches these filters.');
  });

  it('filters from the summaries, and keeps the view in the address', async () => {
    await open(SMALL);
    await page.getByRole('button', { name: '1 with errors' }).click();
    expect(await names()).toEqual(['agent']);
    await page.getByRole('button', { name: 'shop' }).click();
    await page.reload();
    expect(await names()).toEqual(['web', 'cart']);
  });

  it('opens a rehearsal with the verdict, and has the command on the first screen however much is wrong', async () => {
    const nodes = Array.from({ length: 40 }, (_, index) => `node-${index}`);
    const blocked = nodes.map((node) => ({
      node,
      blockers: [{ ...riskOf('bare-pod'), workload: `shop/Pod/${node}`, pod: node }],
    }));
    const steps = nodes.map((node) => ({ nodes: [node], evictions: 1, kubectlFlags: [] }));
    await visit(rehearsed(OUTLOOK_SAMPLES, { nodes, atOnce: 1, blocked, steps, sparesNeeded: 2 }), {
      viewport: { width: 1280, height: 720 },
    });
    expect(await page.locator('main h2').first().textContent()).toBe(
      'stuck 40 of 40 nodes will not empty; 1 workload will go dark.',
    );
    for (const text of [
      '2 spare nodes would make enough room',
      'Pod/node-0 in shop',
      'Deployment/single in shop',
      'kubectl drain node-0',
    ]) {
      const { y, height } = await page.locator('.verdict').getByText(text).boundingBox();
      expect(y + height, text).toBeLessThan(720);
    }
  });

  it("shows users' text in a verdict as text", async () => {
    const words = '<img src=x onerror=alert(1)>';
    await open(rehearsalQuoting(words));
    expect(await page.locator('img').count()).toBe(0);
    expect(await page.textContent('.command')).toBe(`kubectl drain '${words}' '${words}'`);
  });

  it('opens with the answer, and filters by outlook, need and gain', async () => {
    await open(report(OUTLOOK_SAMPLES));
    expect(await page.locator('main h2').first().textContent()).toMatch(
      /^With steadyroll, 2 of 6 workloads lose no request/,
    );
    expect((await names()).slice(0, 4)).toEqual(['paused', 'single', 'hidden', 'leaky']);
    for (const [button, expected] of [
      ['1 stuck', ['paused']],
      ['2 safe', ['saved', 'agent']],
      ['1 with only idle values', ['single']],
      ['no-sleep', ['leaky']],
    ] as const) {
      await page.getByRole('button', { name: button }).first().click();
      expect(await names()).toEqual(expected);
    }
    expect(await page.locator('.risks li').allTextContents()).toEqual([
      'lossyIn a deploy or a drain, Mend no-sleep. no-sleep',
    ]);
    await page.click('#clear');
    await page.selectOption('[name=drain]', 'safe');
    expect(await names()).toEqual(['paused', 'saved']);
  });

  it('keeps long paths out of its title, and to one line', async () => {
    await open({ ...SMALL, subject: 'some/long/path.yaml, '.repeat(9) }, { viewport: { width: 380, height: 800 } });
    expect(await page.textContent('h1')).toBe('Audit of 3 workloads');
    expect((await page.locator('.subject').boundingBox()).height).toBeLessThan(25);
  });

  it('opens a workload by keyboard, and draws its budget to scale beside its diff', async () => {
    await open(SMALL);
    await page.keyboard.press('/');
    await page.keyboard.type('shop');
    await page.focus('#clear');
    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    const opened = page.locator('#rows details[open]');
    expect(await opened.locator('.diff .added').innerText()).toMatch(/^\+ +terminationGracePeriodSeconds: 60$/);
    const widths = await opened.locator('.timeline rect').evaluateAll((bars) => bars.map((bar) => bar.getBBox().width));
    const whole = widths.reduce((sum, width) => sum + width);
    expect(whole).toBeGreaterThan(300);
    expect(widths.map((width) => Math.round((width / whole) * 60))).toEqual([5, 10, 30, 15]);
  });

  it("shows users' text as text", async () => {
    const words = `"'></script></title><!--<img src=x onerror=alert(1)>&amp;`;
    await open(reportQuoting(words));
    expect(await names()).toEqual([words]);
    expect(await page.textContent('.subject')).toBe(words);
    await page.locator('tbody button').click();
    expect(await page.locator('.findings').innerText()).toContain(words);
    expect(await page.locator('.risks').innerText()).toContain(words);
    expect(await page.locator('img').count()).toBe(0);
  });

  it.each(['light', 'dark'])('is readable in %s, and fits a phone', async (colorScheme) => {
    await open(report([...SMALL.workloads, ...OUTLOOK_SAMPLES]), {
      colorScheme,
      viewport: { width: 380, height: 800 },
    });
    await page.click('#rows summary');
    const { background, colours, overflow } = await page.evaluate(() => ({
      background: getComputedStyle(document.body).backgroundColor,
      colours: [...document.querySelectorAll('h1, small, .tag, .tile b, .needs b, .diff span')].map(
        (each) => getComputedStyle(each).color,
      ),
      overflow: document.documentElement.scrollWidth - innerWidth,
    }));
    expect(luminance(background) > 0.5).toBe(colorScheme === 'light');
    for (const colour of new Set(colours)) expect(contrast(colour, background), colour).toBeGreaterThanOrEqual(4.5);
    expect(overflow).toBe(0);
  });

  it('keeps one page of 10,000 workloads in the document, and finds any of them', async () => {
    await open(
      report(Array.from({ length: 10_000 }, (_, index) => entry({ name: `w${index}`, namespace: `n${index % 100}` }))),
    );
    expect(await page.textContent('#range')).toBe('1 to 50 of 10,000 workloads');
    expect(await page.locator('#rows details').count()).toBe(50);
    await page.click('#next');
    expect((await names())[0]).toBe('w50');
    await page.fill('[name=search]', 'w9999');
    expect(await names()).toEqual(['w9999']);
  });

  it('says so when there is no workload', async () => {
    await open(report([]));
    expect(await page.textContent('main')).toContain('No workloads found.');
  });
});

/** As WCAG defines them. */
function luminance(colour: string): number {
  const [red, green, blue] = (colour.match(/\d+/g) ?? []).map((value) => {
    const share = Number(value) / 255;
    return share <= 0.04045 ? share / 12.92 : ((share + 0.055) / 1.055) ** 2.4;
  });
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

function contrast(first: string, second: string): number {
  const [darker, lighter] = [luminance(first), luminance(second)].sort((left, right) => left - right);
  return (lighter + 0.05) / (darker + 0.05);
}
