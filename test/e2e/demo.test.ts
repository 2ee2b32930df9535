import { readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { Daemon, ROOT, run, runOk, tempDir, waitFor } from '../support/index.ts';
import { describeWith } from '../support/suite.ts';

// Not through `npm run demo`, whose rebuild would take dist away from the tests that run beside this one.
const DEMO = ['--import', 'tsx', 'demo/main.ts'];

const foldersIn = (dir: string): string[] => readdirSync(dir).filter((name) => name.startsWith('steadyroll-'));

/** Every process that the demo starts has a path under its temporary folder in its arguments. */
async function processesIn(dir: string): Promise<string[]> {
  const { stdout } = await runOk('ps', ['-A', '-ww', '-o', 'args=']);
  return stdout.split('\n').filter((line) => line.includes(dir));
}

describeWith(['control-plane'], 'the demo', () => {
  it('shows each rule in an enforcing namespace, warnings in an auditing one, a roll being freed, a held eviction, and cleans up', async () => {
    const TMPDIR = tempDir();
    const { code, stdout, stderr } = await run(process.execPath, DEMO, { cwd: ROOT, env: { TMPDIR, NO_COLOR: '1' } });
    expect(code, stderr).toBe(0);
    const [, enforcing, auditing, unlabelled, optedIn, hooked, freed, held] = stdout.split('\n\n');

    expect(enforcing).toMatch(/maxUnavailable +25% -> 0/);
    expect(enforcing).toMatch(/maxSurge +0 -> 1/);
    expect(enforcing).toMatch(/topologySpreadConstraints +kubernetes.io\/hostname/);
    expect(enforcing).toMatch(/preStop +\{ sleep: \{ seconds: 5 \} \}/);
    expect(enforcing).toMatch(/terminationGracePeriodSeconds +30 -> 60/);
    expect(enforcing).toContain('SPRING_LIFECYCLE_TIMEOUTPERSHUTDOWNPHASE=30s');
    expect(enforcing).toContain('# surge-host-port');

    for (const untouched of [auditing, unlabelled]) expect(untouched.match(/stored as sent/g)).toHaveLength(4);
    expect(auditing).toContain('Warning: steadyroll (audit');
    expect(unlabelled).not.toContain('Warning');
    expect(optedIn).toMatch(/stored as sent\n.*next rollout/);
    expect(hooked).toContain('# sleep-owner-hook');
    expect(hooked).not.toContain('+ containers');

    expect(freed.split('\n').slice(1)).toEqual([
      '  With a new image: 4 old pods ready, 0 new, 1 unschedulable; maxUnavailable 0',
      expect.stringMatching(/Event SurgeYielded: .*Insufficient cpu/),
      '  After the guard: 0 old pods ready, 4 new, 0 unschedulable; maxUnavailable 0',
    ]);

    expect(held.split('\n').slice(1)).toEqual([
      expect.stringContaining('Without: for a time no pod was ready; the drain ended'),
      expect.stringContaining('With steadyroll: a pod was ready throughout; the drain ended'),
      expect.stringMatching(/429: .* until its replacement is ready/),
    ]);

    expect([...foldersIn(TMPDIR), ...(await processesIn(TMPDIR))]).toEqual([]);
  });

  it('leaves no process and no folder when it is killed', async () => {
    const TMPDIR = tempDir();
    const demo = new Daemon(process.execPath, DEMO, { cwd: ROOT, env: { TMPDIR } });
    await waitFor('etcd and the API server', async () => (await processesIn(TMPDIR)).length >= 2, {
      giveUp: demo.whyDead,
    });
    await demo.stop('SIGKILL');
    await waitFor('the clean-up', async () => foldersIn(TMPDIR).length + (await processesIn(TMPDIR)).length === 0);
  });
});
