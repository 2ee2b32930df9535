/**
 * The model's time and memory on a large cluster. Each case has a process of its own, so that the peak is its own, and
 * is bundled as the program is. `NODES ROOM QUESTION`, such as `500 tight upgrade`, runs one case.
 */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type BuildOptions, build } from 'esbuild';
import { bundleOptions } from '../scripts/bundle-options.mjs';

const LIMITS = { seconds: 10, mebibytes: 512 };
const EVERY_CASE = ['upgrade', 'outlook'].flatMap((question) =>
  ['roomy', 'tight', 'preempting'].flatMap((room) => ['50', '500'].map((nodes) => [nodes, room, question])),
);

const outdir = mkdtempSync(join(tmpdir(), 'rehearsal-scale-'));
try {
  const entryPoints = { case: 'bench/rehearsal-case.ts' };
  await build({ ...(bundleOptions as BuildOptions), entryPoints, outdir, outExtension: { '.js': '.mjs' } });
  console.log(
    '| Question | Room | Nodes | Pods | Seconds | Of CPU, on all threads | Peak MiB | Workloads that go dark or stick |',
  );
  console.log('|---|---|---|---|---|---|---|---|');
  for (const [nodes, room, question] of process.argv.length > 2 ? [process.argv.slice(2)] : EVERY_CASE) {
    const output = execFileSync(process.execPath, [join(outdir, 'case.mjs'), nodes, room, question]);
    const { pods, seconds, cpuSeconds, mebibytes, alarms } = JSON.parse(String(output));
    console.log(
      `| ${[question, room, nodes, pods, seconds.toFixed(1), cpuSeconds.toFixed(1), mebibytes.toFixed(0), alarms].join(' | ')} |`,
    );
    if (seconds >= LIMITS.seconds || mebibytes >= LIMITS.mebibytes) process.exitCode = 1;
  }
} finally {
  rmSync(outdir, { recursive: true });
}
