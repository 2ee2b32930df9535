/**
 * Makes docs/images/report.png: the sample workloads, audited by the built program.
 *
 *     npm run build && npx tsx scripts/report-image.ts
 */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { launchBrowser } from '../test/support/browser.ts';
import { ROOT, runCli } from '../test/support/index.ts';

const { stdout } = await runCli(['audit', 'examples/workloads', '--format', 'html'], { cwd: ROOT });
const browser = await launchBrowser();
const dir = mkdtempSync(join(tmpdir(), 'steadyroll-report-'));
try {
  const file = join(dir, 'report.html');
  writeFileSync(file, stdout);
  const page = await browser.newPage({ viewport: { width: 1280, height: 600 }, deviceScaleFactor: 1.25 });
  await page.goto(`file://${file}`);
  await page.screenshot({ path: join(ROOT, 'docs', 'images', 'report.png'), fullPage: true });
} finally {
  await browser.close();
  rmSync(dir, { recursive: true });
}
